/* A dump in the making.  docs/dump-format.md describes the file. */
#ifndef VMSCOPE_SNAPSHOT_H
#define VMSCOPE_SNAPSHOT_H

#include "log.h"
#include "stacks.h"

struct buffer {
    char *bytes;
    size_t size;
};

struct snapshot {
    uint64_t started_ns, started_epoch_ns, ended_ns, max_bytes, sample_interval;
    struct log_copy events, history, present;
    struct generation stacks[GENERATIONS];
    struct buffer properties; /* those that Ruby code knows */
    struct buffer file;       /* no bytes if there was no memory */
};

/* snapshot.c: fills in a zeroed snapshot, unless nothing is being recorded. */
bool snapshot_take(struct snapshot *snapshot);
void snapshot_free(struct snapshot *snapshot);

/* dump_file.c: the first takes an Array of keys and values.  The second makes the file, and needs no GVL. */
void snapshot_describe(struct snapshot *snapshot, VALUE properties);
void snapshot_write(struct snapshot *snapshot);

#endif
