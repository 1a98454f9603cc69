#ifndef VMSCOPE_TIMELINE_H
#define VMSCOPE_TIMELINE_H

#include "location.h"
#include "recording.h"

/* A span keeps its name, as it can outlast the ring's copy. */
struct named_span {
    struct span span;
    size_t size;
    char name[MAX_NAME_BYTES];
};

/* Adds a String to the name, in UTF-8 if it can be converted, as far as there is room. */
void named_span_append(struct named_span *span, VALUE text);

#endif
