/* A request's path, as a span's name has it. */
#ifndef VMSCOPE_PATH_H
#define VMSCOPE_PATH_H

#include "span.h"

/* Adds a String to the name, with ":id" in place of each id or token. */
void span_name_append_path(struct span_name *name, VALUE path);

#endif
