/* A span's attributes and operations, as Ruby's objects. */
#include "dump.h"
#include <math.h>

/* The recorder writes none longer, and the time to convert one grows faster than its length. */
#define LONGEST_NUMBER 127

static struct text
take_text(const uint8_t **at)
{
    const uint32_t size = (uint32_t)take_number(at);

    *at += size;
    return (struct text){*at - size, size};
}

/* JSON has no NaN or Infinity, so those stay text, as a value of an unknown type does. */
static VALUE
value_of(struct text value)
{
    const VALUE text = text_string((struct text){value.at + 1, value.size - 1});

    switch (value.size <= LONGEST_NUMBER ? *value.at : ATTRIBUTE_STRING) {
      case ATTRIBUTE_INTEGER:
        return rb_str_to_inum(text, 10, false);
      case ATTRIBUTE_BOOLEAN:
        return value.size > 1 && value.at[1] == 't' ? Qtrue : Qfalse;
      case ATTRIBUTE_FLOAT: {
        const double number = value.size > 1 && rb_isdigit(value.at[value.size - 1]) ? rb_str_to_dbl(text, false) : NAN;
        return isfinite(number) ? DBL2NUM(number) : text;
      }
      default:
        return text;
    }
}

/* They were checked when the dump was read. */
VALUE
attributes_hash(struct text attributes)
{
    const VALUE hash = rb_hash_new();

    if (attributes.size == 0) return rb_obj_freeze(hash);
    for (const uint8_t *at = attributes.at; at < attributes.at + attributes.size;) {
        const VALUE key = text_string(take_text(&at));
        rb_hash_aset(hash, key, value_of(take_text(&at)));
    }
    return rb_obj_freeze(hash);
}

VALUE
operations_array(const struct dump *dump, struct list operations, bool numbers)
{
    const VALUE all = rb_ary_new();

    for (uint64_t i = 0; i < operations.count; i++) {
        const uint64_t number = take_number(&operations.at);

        if (i % OPERATION_NUMBERS == 0) rb_ary_push(all, rb_ary_new_capa(OPERATION_NUMBERS));
        rb_ary_push(rb_ary_entry(all, -1), ULL2NUM(numbers && i % OPERATION_NUMBERS >= OPERATION_FIGURES ? stack_number(dump, number) : number));
    }
    return all;
}
