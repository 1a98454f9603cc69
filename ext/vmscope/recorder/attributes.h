/* A span's attributes, as a dump has them: pairs of texts, a key and its value.  A value begins with a letter for its type. */
#ifndef VMSCOPE_ATTRIBUTES_H
#define VMSCOPE_ATTRIBUTES_H

#include "ruby/ruby.h"
#include <stdint.h>

#define MAX_ATTRIBUTES_BYTES 384

struct attributes {
    size_t size;
    uint8_t bytes[MAX_ATTRIBUTES_BYTES];
};

/* Sets a Symbol's value, or removes it for nil.  One that does not fit is left out.  This raises for other types. */
void attributes_set(struct attributes *attributes, VALUE key, VALUE value);

/* A String as UTF-8, if it can be converted. */
VALUE recorded_text(VALUE text);

#endif
