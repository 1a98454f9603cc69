#include "attributes.h"
#include "log.h"
#include "ruby/encoding.h"

/* So that each size is one byte. */
#define MAX_KEY_BYTES 64
#define MAX_VALUE_BYTES 126

/* A server's strings are binary, and a conversion would only copy them. */
VALUE
recorded_text(VALUE text)
{
    const int encoding = RB_ENCODING_GET_INLINED(text);

    return encoding == rb_ascii8bit_encindex() || encoding == rb_usascii_encindex() ? text : rb_str_conv_enc(text, NULL, rb_utf8_encoding());
}

static size_t
size_within(VALUE text, size_t most)
{
    return (size_t)RSTRING_LEN(text) < most ? (size_t)RSTRING_LEN(text) : most;
}

static void
remove_key(struct attributes *attributes, const char *key, size_t key_size)
{
    uint8_t *const end = attributes->bytes + attributes->size;

    for (uint8_t *pair = attributes->bytes, *next; pair < end; pair = next) {
        next = pair + 1 + *pair;
        next += 1 + *next;
        if (*pair != key_size || memcmp(pair + 1, key, key_size) != 0) continue;

        memmove(pair, next, (size_t)(end - next));
        attributes->size -= (size_t)(next - pair);
        return;
    }
}

static enum attribute_type
to_text(VALUE key, VALUE *value)
{
    switch (rb_type(*value)) {
      case T_STRING: *value = recorded_text(*value); return ATTRIBUTE_STRING;
      case T_SYMBOL: *value = recorded_text(rb_sym2str(*value)); return ATTRIBUTE_STRING;
      case T_FIXNUM: *value = rb_fix2str(*value, 10); return ATTRIBUTE_INTEGER;
      case T_BIGNUM: *value = rb_big2str(*value, 10); return RSTRING_LEN(*value) > MAX_VALUE_BYTES ? ATTRIBUTE_STRING : ATTRIBUTE_INTEGER;
      case T_FLOAT: *value = rb_obj_as_string(*value); return ATTRIBUTE_FLOAT;
      case T_TRUE:
      case T_FALSE: *value = rb_obj_as_string(*value); return ATTRIBUTE_BOOLEAN;
      default:
        rb_raise(rb_eTypeError, "the attribute %"PRIsVALUE" must be a String, a Symbol, an Integer, a Float, true, false or nil, not %"PRIsVALUE,
                 key, rb_obj_class(*value));
    }
}

void
attributes_set(struct attributes *attributes, VALUE key, VALUE value)
{
    if (!SYMBOL_P(key)) rb_raise(rb_eTypeError, "an attribute's key must be a Symbol, not %+"PRIsVALUE, key);

    const enum attribute_type type = NIL_P(value) ? ATTRIBUTE_STRING : to_text(key, &value);
    VALUE name = recorded_text(rb_sym2str(key));
    const size_t key_size = size_within(name, MAX_KEY_BYTES);

    remove_key(attributes, RSTRING_PTR(name), key_size);
    if (NIL_P(value)) return;

    const size_t value_size = size_within(value, MAX_VALUE_BYTES);
    if (3 + key_size + value_size > sizeof(attributes->bytes) - attributes->size) return;

    uint8_t *out = put_number(put_text(attributes->bytes + attributes->size, RSTRING_PTR(name), key_size), 1 + value_size);
    *out++ = (uint8_t)type;
    memcpy(out, RSTRING_PTR(value), value_size);
    attributes->size = (size_t)(out + value_size - attributes->bytes);
    RB_GC_GUARD(name);
    RB_GC_GUARD(value);
}
