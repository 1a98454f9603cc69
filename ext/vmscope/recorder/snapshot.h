/* A dump in the making.  docs/dump-format.md describes the file. */
#ifndef VMSCOPE_SNAPSHOT_H
#define VMSCOPE_SNAPSHOT_H

#include "ring.h"
#include <stdio.h>

enum thread_state { STATE_ABSENT, STATE_STARTED, STATE_READY, STATE_RUNNING, STATE_SUSPENDED };

enum section {
    SECTION_PROCESS, SECTION_COMMAND, SECTION_RUBY, SECTION_STRING_SIZES, SECTION_STRINGS, SECTION_THREADS,
    SECTION_FRAMES, SECTION_SPANS, SECTION_DELTAS, SECTION_HEADS, SECTION_VALUES, SECTION_LONG_DELTAS,
    SECTION_LONG_DETAILS, SECTION_COUNT
};

struct listed_thread {
    uint32_t id, name, ractor;
    uint8_t state, reason; /* at the start of the dump, once `seen` or all events are read */
    bool seen;
};

struct buffer {
    FILE *stream; /* NULL once it is closed */
    char *bytes;
    size_t size;
};

struct snapshot {
    struct ring_copy ring;
    struct buffer sections[SECTION_COUNT];
    struct buffer threads; /* struct listed_thread */
    uint32_t strings;
    uint32_t checksum;
    bool failed;           /* for want of memory */
};

/* container.c: none of these needs the GVL but the last. */
bool snapshot_open(struct snapshot *snapshot);
void snapshot_put(struct snapshot *snapshot, enum section section, uint64_t number, int bytes);
uint32_t snapshot_add_string(struct snapshot *snapshot, const char *bytes, size_t size);
void snapshot_add_thread(struct snapshot *snapshot, struct listed_thread thread);
void snapshot_close_buffer(struct snapshot *snapshot, struct buffer *buffer);
void snapshot_close(struct snapshot *snapshot);
void snapshot_free(struct snapshot *snapshot);
VALUE snapshot_to_string(const struct snapshot *snapshot);

/* translate.c: fills in the sections from the slots.  It does not need the GVL. */
void snapshot_translate(struct snapshot *snapshot);

#endif
