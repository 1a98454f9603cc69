/* What keywords say of a span: its attributes, and under :name its name. */
#ifndef VMSCOPE_ANNOTATION_H
#define VMSCOPE_ANNOTATION_H

#include "span.h"

struct annotation {
    bool named;
    struct span_name name;
    struct attributes attributes;
};

void annotation_init(void);

/* What the span has, which may be NULL, with the changes of a Hash or nil.  This raises for a wrong one. */
void annotation_read(struct annotation *annotation, const struct span *span, VALUE keywords);
void annotation_apply(const struct annotation *annotation, struct span *span);

/* Does both with a method's arguments.  Returns whether there is a span. */
VALUE annotate(struct span *span, int count, const VALUE *arguments);

/* Takes a String or a Symbol. */
void span_name_from(struct span_name *name, VALUE given);

#endif
