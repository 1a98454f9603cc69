/* Turns a copy of the ring into the sections of a dump. */
#include "location.h"
#include "snapshot.h"
#include "ruby/thread.h"
#include <string.h>
#include <unistd.h>

#define LONG_DELTA UINT32_MAX
#define LONG_DETAIL 15
#define MAX_THREADS 0xffffff
#define NOWHERE SIZE_MAX

struct translation {
    struct snapshot *snapshot;
    struct ring_copy *ring;
    struct listed_thread *threads; /* by id */
    size_t thread_count;
    uint32_t locations;
    uint64_t anchor, time, start_ns, events;
};

/* The position of the slot that the one at `from` refers to, if it is still there. */
static size_t
resolve(const struct ring_copy *ring, size_t from, ref_t ref, enum kind kind)
{
    const uint32_t distance = (uint32_t)(ring->first_index + from) - ref;

    if (!ref || distance == 0 || distance > from - ring->valid) return NOWHERE;
    return MARK_KIND(ring->marks[from - distance]) == kind ? from - distance : NOWHERE;
}

static size_t
resolve_definition(const struct ring_copy *ring, size_t from, ref_t ref)
{
    const size_t at = resolve(ring, from, ref, KIND_DEFINITION);

    return at != NOWHERE && ring->slots[at].value <= (from - at - 1) * sizeof(struct slot) ? at : NOWHERE;
}

static uint64_t
number_after(const struct ring_copy *ring, size_t at)
{
    return at + 1 < ring->count ? number_of_slot(&ring->slots[at + 1]) : 0;
}

/* A definition keeps its number as a string in `time`, and as a location in `thread`. */
static uint32_t
string_number(struct translation *t, size_t from, ref_t ref)
{
    const size_t at = resolve_definition(t->ring, from, ref);
    if (at == NOWHERE) return 0;

    struct slot *slot = &t->ring->slots[at];
    if (!slot->time) slot->time = snapshot_add_string(t->snapshot, (const char *)(slot + 1), slot->value);
    return slot->time;
}

static uint32_t
location_number(struct translation *t, size_t from, ref_t ref)
{
    const size_t at = resolve_definition(t->ring, from, ref);
    if (at == NOWHERE) return 0;

    struct slot *slot = &t->ring->slots[at];
    if (slot->thread) return slot->thread;

    slot->thread = ++t->locations;
    for (size_t done = 0; done + sizeof(struct frame) <= slot->value; done += sizeof(struct frame)) {
        struct frame frame;
        memcpy(&frame, (const char *)(slot + 1) + done, sizeof(frame));
        snapshot_put(t->snapshot, SECTION_FRAMES, slot->thread, 4);
        snapshot_put(t->snapshot, SECTION_FRAMES, string_number(t, at, frame.path), 4);
        snapshot_put(t->snapshot, SECTION_FRAMES, frame.line, 4);
        snapshot_put(t->snapshot, SECTION_FRAMES, string_number(t, at, frame.label), 4);
    }
    return slot->thread;
}

static int
compare_threads(const void *a, const void *b)
{
    const uint32_t first = ((const struct listed_thread *)a)->id, second = ((const struct listed_thread *)b)->id;

    return (first > second) - (first < second);
}

static struct listed_thread *
find_thread(const struct translation *t, uint32_t id)
{
    return id ? bsearch(&(struct listed_thread){.id = id}, t->threads, t->thread_count, sizeof(*t->threads), compare_threads) : NULL;
}

static uint32_t
thread_number(const struct translation *t, const struct listed_thread *thread)
{
    return thread ? (uint32_t)(thread - t->threads) + 1 : 0;
}

/* The flag on a SUSPENDED says that its value is a location's number already. */
static void
amend(struct translation *t, size_t at)
{
    struct ring_copy *ring = t->ring;
    const size_t suspended = resolve(ring, at, ring->slots[at].time, KIND_SUSPENDED);
    if (suspended == NOWHERE || suspended < ring->window) return;

    ring->slots[suspended].value = location_number(t, at, ring->slots[at].value);
    ring->marks[suspended] |= DETAIL_FLAG << 4;
}

/* Takes in what later slots say of earlier ones: exited threads, withdrawn spans and late locations. */
static void
look_ahead(struct translation *t)
{
    struct ring_copy *ring = t->ring;

    for (size_t at = ring->window; at < ring->count; at++) {
        const struct slot *slot = &ring->slots[at];

        if (MARK_KIND(ring->marks[at]) == KIND_EXITED) {
            snapshot_add_thread(t->snapshot, (struct listed_thread){
                .id = slot->thread, .name = string_number(t, at, slot->value), .ractor = (uint32_t)number_after(ring, at),
            });
        }
        else if (MARK_KIND(ring->marks[at]) == KIND_SPAN_END && MARK_DETAIL(ring->marks[at]) & 1) {
            const size_t begin = resolve(ring, at, slot->value, KIND_SPAN_BEGIN);
            if (begin != NOWHERE) ring->marks[begin] = KIND_MORE;
            ring->marks[at] = KIND_MORE;
        }
        else if (MARK_KIND(ring->marks[at]) == KIND_MORE && MARK_DETAIL(ring->marks[at]) == DETAIL_FLAG) {
            amend(t, at);
        }
    }
}

/* A thread that exited while the snapshot was taken is there twice. */
static void
sort_threads(struct translation *t)
{
    const size_t count = t->snapshot->threads.size / sizeof(*t->threads);

    t->threads = (struct listed_thread *)(void *)t->snapshot->threads.bytes;
    qsort(t->threads, count, sizeof(*t->threads), compare_threads);
    for (size_t i = 0; i < count && t->thread_count < MAX_THREADS; i++) {
        if (i == 0 || t->threads[i].id != t->threads[t->thread_count - 1].id) t->threads[t->thread_count++] = t->threads[i];
    }
}

/* A thread's first event tells its state at the start of the dump. */
static void
infer_state(struct listed_thread *thread, enum kind kind, unsigned int detail)
{
    thread->seen = true;
    thread->reason = 0;
    switch (kind) {
      case KIND_STARTED:
        thread->state = STATE_ABSENT;
        break;
      case KIND_READY:
      case KIND_EXITED:
        thread->reason = detail & ~DETAIL_FLAG;
        thread->state = thread->reason == RUBY_INTERNAL_THREAD_REASON_NONE ? STATE_STARTED : STATE_SUSPENDED;
        break;
      case KIND_RESUMED:
        thread->state = STATE_READY;
        break;
      case KIND_GC_STOP:
      case KIND_GC_CONTINUE:
        thread->state = detail & DETAIL_FLAG ? STATE_READY : STATE_RUNNING;
        break;
      default:
        thread->state = STATE_RUNNING;
    }
}

/* Writers read the clock before they take their place, so a time can be a little out of order. */
static void
put_time(struct translation *t, const struct slot *slot, bool untimed)
{
    const uint32_t after_anchor = slot->time - (uint32_t)t->anchor;
    uint64_t time = t->anchor;

    if (!untimed && after_anchor < ANCHOR_SPAN_NS) time += after_anchor;
    if (t->events++ == 0 && !t->ring->whole) t->start_ns = t->time = time;
    if (time < t->time) time = t->time;

    const uint64_t delta = time - t->time;
    if (delta >= LONG_DELTA) snapshot_put(t->snapshot, SECTION_LONG_DELTAS, delta, 8);
    snapshot_put(t->snapshot, SECTION_DELTAS, delta < LONG_DELTA ? delta : LONG_DELTA, 4);
    t->time = time;
}

static unsigned int
put_detail(struct translation *t, uint64_t detail)
{
    if (detail < LONG_DETAIL) return (unsigned int)detail;

    snapshot_put(t->snapshot, SECTION_LONG_DETAILS, detail, 8);
    return LONG_DETAIL;
}

static void
put_span(struct translation *t, uint32_t id, uint32_t name)
{
    snapshot_put(t->snapshot, SECTION_SPANS, id, 4);
    snapshot_put(t->snapshot, SECTION_SPANS, name, 4);
}

/* A span whose begin is not in the dump is named at its end. */
static void
name_ended_span(struct translation *t, size_t at, bool has_name)
{
    const struct ring_copy *ring = t->ring;
    const ref_t id = ring->slots[at].value;
    const size_t begin = resolve(ring, at, id, KIND_SPAN_BEGIN);

    if (begin != NOWHERE && begin >= ring->window) return;
    if (has_name) put_span(t, id, string_number(t, at, (ref_t)number_after(ring, at)));
    else if (begin != NOWHERE) put_span(t, id, string_number(t, begin, ring->slots[begin].value));
}

static void
put_event(struct translation *t, size_t at, struct listed_thread *thread)
{
    const struct slot *slot = &t->ring->slots[at];
    const enum kind kind = MARK_KIND(t->ring->marks[at]);
    const bool flag = MARK_DETAIL(t->ring->marks[at]) & DETAIL_FLAG;
    unsigned int detail = MARK_DETAIL(t->ring->marks[at]);
    uint32_t value = slot->value;

    if (!thread->seen) infer_state(thread, kind, detail);
    put_time(t, slot, kind == KIND_RESUMED && flag && t->events > 0);

    switch (kind) {
      case KIND_READY:
        detail = flag;
        value = thread_number(t, find_thread(t, value));
        break;
      case KIND_SUSPENDED:
      case KIND_GC_ENTER:
        detail &= ~DETAIL_FLAG;
        if (!flag) value = location_number(t, at, value);
        break;
      case KIND_GC_EXIT:
        break;
      case KIND_FIBER_CALL:
      case KIND_FIBER_RETURN:
        detail = put_detail(t, flag ? number_after(t->ring, at) : detail);
        break;
      case KIND_SPAN_BEGIN:
        detail = put_detail(t, flag ? number_after(t->ring, at) : 0);
        value = (ref_t)(t->ring->first_index + at);
        put_span(t, value, string_number(t, at, slot->value));
        break;
      case KIND_SPAN_END:
        detail = 0;
        name_ended_span(t, at, flag);
        break;
      default:
        detail = value = 0;
    }
    snapshot_put(t->snapshot, SECTION_HEADS, thread_number(t, thread) << 8 | detail << 4 | kind, 4);
    snapshot_put(t->snapshot, SECTION_VALUES, value, 4);
}

static void
put_events(struct translation *t)
{
    const struct ring_copy *ring = t->ring;

    for (size_t at = ring->valid; at < ring->count; at++) {
        const enum kind kind = MARK_KIND(ring->marks[at]);

        if (kind == KIND_ANCHOR) {
            const uint64_t anchor = number_of_slot(&ring->slots[at]);
            if (anchor > t->anchor) t->anchor = anchor;
        }
        else if (kind < KIND_MORE && at >= ring->window && t->anchor) {
            /* A thread whose first event came while the snapshot was taken is left out. */
            struct listed_thread *thread = find_thread(t, ring->slots[at].thread);
            if (thread) put_event(t, at, thread);
        }
    }
}

static void
put_threads(struct translation *t)
{
    for (size_t i = 0; i < t->thread_count; i++) {
        const struct listed_thread *thread = &t->threads[i];
        const uint32_t row[] = {thread->id, thread->name, thread->ractor, (uint32_t)thread->reason << 8 | thread->state};

        for (int j = 0; j < 4; j++) snapshot_put(t->snapshot, SECTION_THREADS, row[j], 4);
    }
}

static void
put_process(struct translation *t)
{
    const struct ring_copy *ring = t->ring;
    const uint64_t row[] = {
        (uint64_t)getpid(),
        t->start_ns,
        ring->ended_ns > t->time ? ring->ended_ns : t->time,
        ring->started_epoch_ns + (t->start_ns - ring->started_ns),
        ring->whole || ring->events < t->events ? 0 : ring->events - t->events,
    };

    for (int i = 0; i < 5; i++) snapshot_put(t->snapshot, SECTION_PROCESS, row[i], 8);
}

void
snapshot_translate(struct snapshot *snapshot)
{
    struct translation t = {.snapshot = snapshot, .ring = &snapshot->ring};

    t.start_ns = t.time = t.ring->whole ? t.ring->started_ns : t.ring->ended_ns;
    look_ahead(&t);
    snapshot_close_buffer(snapshot, &snapshot->threads);
    if (snapshot->failed) return;

    sort_threads(&t);
    put_events(&t);
    put_threads(&t);
    put_process(&t);
}
