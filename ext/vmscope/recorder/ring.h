/*
 * The timeline's memory: a ring of slots that any native thread appends to with no lock.
 *
 * A slot's index counts from the ring's creation, and never wraps.  A writer reserves indexes with
 * one atomic add, fills the slots, and then sets each one's mark, which holds the lap.  So the order
 * of the slots is the order of delivery, and a reader can tell a slot that is not filled yet.
 *
 * Events refer to definitions and anchors in earlier slots, directly or through one definition, and
 * no reference is longer than the ring's reach.  Once the ring has wrapped, its oldest two reaches
 * serve only for that.
 */
#ifndef VMSCOPE_RING_H
#define VMSCOPE_RING_H

#include "ruby/ruby.h"
#include <stdatomic.h>

/* Those of events are the dump format's. */
enum kind {
    KIND_STARTED,
    KIND_READY,        /* detail: reason, DETAIL_FLAG if contended; value: the waker */
    KIND_RESUMED,      /* detail: DETAIL_FLAG if it has the time of the event before */
    KIND_SUSPENDED,    /* detail: reason; value: location */
    KIND_EXITED,       /* detail: reason; value: name; then the Ractor */
    KIND_GC_ENTER,     /* value: location */
    KIND_GC_EXIT,      /* detail: 1 if major; value: GC.count */
    KIND_GC_STOP,      /* detail: DETAIL_FLAG if the thread is not resumed yet */
    KIND_GC_CONTINUE,  /* the same */
    KIND_FIBER_CALL,   /* detail: depth, or DETAIL_FLAG and then the depth; value: fiber */
    KIND_FIBER_RETURN, /* the same */
    KIND_SPAN_BEGIN,   /* value: name; if DETAIL_FLAG, then the lead-in */
    KIND_SPAN_END,     /* detail: 1 to withdraw the span; value: its begin; if DETAIL_FLAG, then its name */
    KIND_MORE,         /* goes on from the slot before; or if DETAIL_FLAG, time: a SUSPENDED; value: its location */
    KIND_DEFINITION,   /* value: how many bytes follow, of a string or of a location's frames */
    KIND_ANCHOR        /* a time in full */
};

#define DETAIL_FLAG 16
#define MARK_KIND(mark) ((enum kind)((mark) & 15))
#define MARK_DETAIL(mark) ((unsigned int)(mark) >> 4 & 31)
#define LAP_SHIFT 9

/* An event's time is the low bits of one that is at most this long after an anchor. */
#define ANCHOR_SPAN_NS (UINT64_C(1) << 30)

/* The low bits of a slot's index.  0 is none. */
typedef uint32_t ref_t;

struct slot {
    uint32_t time, thread, value;
};

/* Remembers a definition.  A torn entry does not match its key. */
struct cache_entry {
    _Atomic uint64_t key_xor_index, index;
};

struct ring {
    size_t bytes;
    uint64_t capacity, reach, cache_size;
    struct cache_entry *cache;
    struct slot *slots;
    _Atomic uint16_t *marks;

    /* Set at the start, and again in a forked child. */
    uint64_t first, started_ns, started_epoch_ns;

    _Atomic uint64_t head;        /* the next index */
    _Atomic uint64_t non_events;  /* how many slots since `first` begin no event */
    _Atomic uint64_t spoiled;     /* a writer that was lapped may have overwritten slots before this */
    _Atomic uint64_t anchor_time, anchor_index;
};

/* The slots that were in a ring at one moment. */
struct ring_copy {
    struct slot *slots;
    uint16_t *marks;
    uint64_t first_index;
    size_t count;
    size_t valid, window; /* the positions of the first good slot, and of the first to report */
    bool whole;           /* nothing has been dropped */
    uint64_t events;      /* ever written */
    uint64_t started_ns, started_epoch_ns, ended_ns;
};

/* NULL if there is no memory.  Pages are taken as they are first written. */
struct ring *ring_create(size_t max_bytes);
void ring_destroy(struct ring *ring);
void ring_restart(struct ring *ring);

/* Returns false if there is no memory.  The caller frees the two arrays in either case. */
bool ring_copy(struct ring *ring, struct ring_copy *copy);

void ring_anchor(struct ring *ring, uint64_t now);

/* An event with a second slot. */
uint64_t ring_event_and_number(struct ring *ring, enum kind kind, unsigned int detail, uint64_t now, uint32_t thread, uint32_t value, uint64_t number);

/* Gives the SUSPENDED at this index a location. */
void ring_amend(struct ring *ring, uint64_t index, ref_t location);

/* The index of the definition with this key, or 0 if none is within reach. */
uint64_t ring_recall(struct ring *ring, uint64_t key);
void ring_remember(struct ring *ring, uint64_t key, uint64_t index);

/* Returns the index of a definition of these bytes, which it writes unless it recalls one. */
uint64_t ring_define(struct ring *ring, const void *bytes, size_t size);

static inline struct slot
slot_of_number(uint64_t number)
{
    return (struct slot){.time = (uint32_t)number, .thread = (uint32_t)(number >> 32)};
}

static inline uint64_t
number_of_slot(const struct slot *slot)
{
    return (uint64_t)slot->thread << 32 | slot->time;
}

static inline uint64_t
ring_head(struct ring *ring)
{
    return atomic_load_explicit(&ring->head, memory_order_relaxed);
}

static inline void
ring_put(struct ring *ring, uint64_t index, enum kind kind, unsigned int detail, struct slot slot)
{
    const uint64_t lap = index / ring->capacity, position = index % ring->capacity;

    ring->slots[position] = slot;
    atomic_store_explicit(&ring->marks[position], (uint16_t)(lap << LAP_SHIFT | detail << 4 | kind), memory_order_release);
    if (RB_UNLIKELY(ring_head(ring) - index > ring->capacity)) atomic_store(&ring->spoiled, ring_head(ring));
}

/* Makes sure that an event of this time has an anchor. */
static inline void
ring_prepare(struct ring *ring, uint64_t now)
{
    if (RB_UNLIKELY(now >= atomic_load_explicit(&ring->anchor_time, memory_order_acquire) + ANCHOR_SPAN_NS ||
                    ring_head(ring) > atomic_load_explicit(&ring->anchor_index, memory_order_relaxed) + ring->reach)) {
        ring_anchor(ring, now);
    }
}

static inline uint64_t
ring_event(struct ring *ring, enum kind kind, unsigned int detail, uint64_t now, uint32_t thread, uint32_t value)
{
    ring_prepare(ring, now);

    uint64_t index = atomic_fetch_add(&ring->head, 1);
    ring_put(ring, index, kind, detail, (struct slot){(uint32_t)now, thread, value});
    return index;
}

#endif
