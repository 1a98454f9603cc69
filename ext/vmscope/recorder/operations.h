/*
 * What a span did, such as its queries, added up by text and stack.  So a thousand of one kind take no more
 * room than one.  All of this is written with the logs' lock.
 */
#ifndef VMSCOPE_OPERATIONS_H
#define VMSCOPE_OPERATIONS_H

#include "log.h"

#define MAX_OPERATIONS 24

/* The heaviest are written, each with one more for the same text on no stack. */
#define WRITTEN_OPERATIONS 6
#define OPERATIONS_ROOM ((1 + 2 * WRITTEN_OPERATIONS * 4) * NUMBER_ROOM)

/* `what` is the id of its kind and text in the table of stacks. */
struct operation {
    uint64_t what, stack, count, ns;
    uint64_t turn; /* when it was last added to */
};

/* `since` is the thread's own time at its start. */
struct open_operation {
    uint64_t what, since;
};

struct operations {
    unsigned int count;
    uint64_t turns;
    struct open_operation open; /* the innermost, or all zero */
    struct operation slots[MAX_OPERATIONS];
};

bool operations_have(const struct operations *operations, uint64_t what);
void operations_add(struct operations *operations, uint64_t what, uint64_t stack, uint64_t ns);

/* Writes them as a list, without those under `least_ns`.  One that is open counts up to the thread's `own_ns`. */
uint8_t *put_operations(uint8_t *out, const struct operations *operations, uint64_t own_ns, uint64_t least_ns);

#endif
