#include "annotation.h"

static VALUE sym_name;

void
span_name_from(struct span_name *name, VALUE given)
{
    if (SYMBOL_P(given)) given = rb_sym2str(given);
    name->size = 0;
    span_name_append(name, StringValue(given));
}

static int
read_keyword(VALUE key, VALUE value, VALUE data)
{
    struct annotation *annotation = (struct annotation *)data;

    if (key != sym_name) {
        attributes_set(&annotation->attributes, key, value);
    }
    else if (!NIL_P(value)) {
        span_name_from(&annotation->name, value);
        annotation->named = true;
    }
    return ST_CONTINUE;
}

void
annotation_read(struct annotation *annotation, const struct span *span, VALUE keywords)
{
    annotation->named = false;
    annotation->attributes.size = span ? span->attributes.size : 0;
    if (span) memcpy(annotation->attributes.bytes, span->attributes.bytes, span->attributes.size);
    if (!NIL_P(keywords)) rb_hash_foreach(keywords, read_keyword, (VALUE)annotation);
}

/* Another Ractor may be making a dump. */
void
annotation_apply(const struct annotation *annotation, struct span *span)
{
    logs_lock();
    span->attributes.size = annotation->attributes.size;
    memcpy(span->attributes.bytes, annotation->attributes.bytes, annotation->attributes.size);
    if (annotation->named) {
        span->renamed = true;
        span->name.size = annotation->name.size;
        memcpy(span->name.bytes, annotation->name.bytes, annotation->name.size);
    }
    logs_unlock();
}

VALUE
annotate(struct span *span, int count, const VALUE *arguments)
{
    const bool has_keywords = count > 0 && rb_keyword_given_p();
    const uint64_t use = span ? span->use : 0;
    struct annotation annotation;

    rb_check_arity(count - has_keywords, 0, 0);
    annotation_read(&annotation, span, has_keywords ? arguments[0] : Qnil);

    /* Converting a name can run Ruby code, in which the span may end. */
    if (!span || span->use != use) return Qfalse;
    annotation_apply(&annotation, span);
    return Qtrue;
}

void
annotation_init(void)
{
    sym_name = ID2SYM(rb_intern("name"));
}
