#include "ring.h"
#include "clock.h"
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#define REACHES 32
#define BYTES_PER_CACHE_ENTRY 1024

struct ring *
ring_create(size_t max_bytes)
{
    /* cppcheck-suppress invalidFunctionArg ; -1 is the descriptor of an anonymous mapping */
    struct ring *ring = mmap(NULL, max_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (ring == MAP_FAILED) return NULL;

    ring->bytes = max_bytes;
    ring->cache_size = max_bytes / BYTES_PER_CACHE_ENTRY;
    ring->cache = (struct cache_entry *)(ring + 1);
    ring->slots = (struct slot *)(ring->cache + ring->cache_size);
    ring->capacity = (max_bytes - (size_t)((char *)ring->slots - (char *)ring)) / (sizeof(*ring->slots) + sizeof(*ring->marks));
    ring->marks = (_Atomic uint16_t *)(ring->slots + ring->capacity);
    ring->reach = ring->capacity / REACHES;

    /* Fresh memory has the marks of lap 0. */
    atomic_store(&ring->head, ring->capacity);
    ring_restart(ring);
    return ring;
}

void
ring_destroy(struct ring *ring)
{
    munmap(ring, ring->bytes);
}

/* Forgets what has been written, and touches none of it.  There must be no writer. */
void
ring_restart(struct ring *ring)
{
    ring->first = ring_head(ring);
    ring->started_ns = now_ns();
    ring->started_epoch_ns = clock_ns(CLOCK_REALTIME);
    atomic_store(&ring->non_events, 0);
    ring_anchor(ring, ring->started_ns);
}

static uint64_t
reserve(struct ring *ring, uint64_t count, uint64_t non_events)
{
    uint64_t index = atomic_fetch_add(&ring->head, count);

    atomic_fetch_add(&ring->non_events, non_events);
    return index;
}

void
ring_anchor(struct ring *ring, uint64_t now)
{
    uint64_t index = reserve(ring, 1, 1);

    ring_put(ring, index, KIND_ANCHOR, 0, slot_of_number(now));
    atomic_store(&ring->anchor_index, index);
    atomic_store(&ring->anchor_time, now);
}

uint64_t
ring_event_and_number(struct ring *ring, enum kind kind, unsigned int detail, uint64_t now, uint32_t thread, uint32_t value, uint64_t number)
{
    ring_prepare(ring, now);

    uint64_t index = reserve(ring, 2, 1);
    ring_put(ring, index, kind, detail, (struct slot){(uint32_t)now, thread, value});
    ring_put(ring, index + 1, KIND_MORE, 0, slot_of_number(number));
    return index;
}

void
ring_amend(struct ring *ring, uint64_t index, ref_t location)
{
    ring_put(ring, reserve(ring, 1, 1), KIND_MORE, DETAIL_FLAG, (struct slot){.time = (ref_t)index, .value = location});
}

static struct cache_entry *
cache_entry(struct ring *ring, uint64_t key)
{
    return &ring->cache[(key >> 32) * ring->cache_size >> 32];
}

uint64_t
ring_recall(struct ring *ring, uint64_t key)
{
    struct cache_entry *entry = cache_entry(ring, key);
    uint64_t index = atomic_load_explicit(&entry->index, memory_order_acquire);

    if ((atomic_load_explicit(&entry->key_xor_index, memory_order_relaxed) ^ index) != key) return 0;
    return index >= ring->first && ring_head(ring) - index < ring->reach ? index : 0;
}

void
ring_remember(struct ring *ring, uint64_t key, uint64_t index)
{
    struct cache_entry *entry = cache_entry(ring, key);

    atomic_store_explicit(&entry->key_xor_index, key ^ index, memory_order_relaxed);
    atomic_store_explicit(&entry->index, index, memory_order_release);
}

uint64_t
ring_define(struct ring *ring, const void *bytes, size_t size)
{
    const uint64_t key = rb_memhash(bytes, (long)size);
    uint64_t index = ring_recall(ring, key);
    if (index) return index;

    const size_t count = 1 + (size + sizeof(struct slot) - 1) / sizeof(struct slot);
    index = reserve(ring, count, count);
    ring_put(ring, index, KIND_DEFINITION, 0, (struct slot){.value = (uint32_t)size});
    for (size_t i = 1, done = 0; i < count; i++, done += sizeof(struct slot)) {
        struct slot slot = {0};
        memcpy(&slot, (const char *)bytes + done, size - done < sizeof(slot) ? size - done : sizeof(slot));
        ring_put(ring, index + i, KIND_MORE, 0, slot);
    }
    ring_remember(ring, key, index);
    return index;
}

/* Slots before this index cannot be trusted. */
static uint64_t
oldest_good_index(struct ring *ring)
{
    uint64_t spoiled = atomic_load(&ring->spoiled), oldest = atomic_load(&ring->head) - ring->capacity;

    return spoiled > oldest ? spoiled : oldest;
}

/* A writer that has reserved a slot waits for nothing before it fills it. */
static void
copy_slots(struct ring *ring, struct ring_copy *copy)
{
    uint64_t lap = copy->first_index / ring->capacity, position = copy->first_index % ring->capacity;

    for (size_t i = 0; i < copy->count; i++) {
        uint16_t mark;
        while ((mark = atomic_load_explicit(&ring->marks[position], memory_order_acquire)) >> LAP_SHIFT != (uint16_t)(lap << LAP_SHIFT) >> LAP_SHIFT &&
               copy->first_index + i >= oldest_good_index(ring)) {
            sched_yield();
        }
        copy->marks[i] = mark;
        copy->slots[i] = ring->slots[position];
        if (++position == ring->capacity) {
            position = 0;
            lap++;
        }
    }
    atomic_thread_fence(memory_order_acquire);
}

static size_t
position_in(const struct ring_copy *copy, uint64_t index)
{
    if (index <= copy->first_index) return 0;
    return index - copy->first_index < copy->count ? (size_t)(index - copy->first_index) : copy->count;
}

bool
ring_copy(struct ring *ring, struct ring_copy *copy)
{
    const uint64_t non_events = atomic_load(&ring->non_events), head = atomic_load(&ring->head);

    copy->ended_ns = now_ns();
    copy->started_ns = ring->started_ns;
    copy->started_epoch_ns = ring->started_epoch_ns;
    copy->events = head - ring->first - non_events;
    copy->first_index = head - ring->first > ring->capacity ? head - ring->capacity : ring->first;
    copy->count = (size_t)(head - copy->first_index);
    copy->slots = malloc(copy->count * sizeof(*copy->slots));
    copy->marks = malloc(copy->count * sizeof(*copy->marks));
    if (!copy->slots || !copy->marks) return false;

    copy_slots(ring, copy);

    const uint64_t oldest = oldest_good_index(ring);
    copy->whole = oldest <= ring->first;
    copy->valid = position_in(copy, oldest);
    copy->window = copy->whole ? 0 : position_in(copy, oldest + 2 * ring->reach);
    return true;
}
