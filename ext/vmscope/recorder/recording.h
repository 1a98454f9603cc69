/* The timeline's recording: what goes into the ring, and when. */
#ifndef VMSCOPE_RECORDING_H
#define VMSCOPE_RECORDING_H

#include "snapshot.h"

/* A span that has begun.  If its session is not the present one, it ends with no event. */
struct span {
    uint32_t session, thread;
    uint64_t index;
};

/* Only the main Ractor may call these three. */
void recording_init(void);
void recording_start(size_t max_bytes);
void recording_stop(void);

bool recording_running(void);

/* Fills in a zeroed snapshot, unless nothing is being recorded. */
bool recording_snapshot(struct snapshot *snapshot);

/* The name must be at most MAX_NAME_BYTES long. */
struct span recording_span_begin(const char *name, size_t size, uint64_t now, uint64_t lead_in);
void recording_span_end(struct span span, const char *name, size_t size, uint64_t now);

#endif
