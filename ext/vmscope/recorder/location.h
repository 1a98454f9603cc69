#ifndef VMSCOPE_LOCATION_H
#define VMSCOPE_LOCATION_H

#include "ring.h"

#define MAX_FRAMES 24
#define MAX_NAME_BYTES 256

/* A location is defined as an array of these, innermost first. */
struct frame {
    ref_t path, label;
    uint32_t line;
};

void location_init(void);

/* Defines the current thread's innermost frames.  A callback for SUSPENDED, RESUMED or GC_ENTER may call it. */
ref_t location_here(struct ring *ring, int limit);

/* To be called after each step of the GC, which can free or move the frames. */
void location_after_gc_step(void);

/* Defines the start of a String, or gives 0 for nil. */
ref_t define_name(struct ring *ring, VALUE name);

#endif
