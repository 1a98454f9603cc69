#include "recording.h"
#include "location.h"
#include "thread_record.h"
#include "ruby/debug.h"
#include <pthread.h>
#include <sched.h>

/* After a shorter hold of the GVL, a whole location would cost more than it explains. */
#define LONG_HOLD_NS (200 * NS_PER_US)
#define FEW_FRAMES 3

/* A thread that blocks for this long gets a whole location when it comes back. */
#define LONG_BLOCK_NS NS_PER_MS

/* Only the main Ractor writes these, with its GVL. */
static struct ring *_Atomic current;
static uint32_t session; /* changes only while there is no writer */
static rb_internal_thread_event_hook_t *hook;

/* How many threads use the ring outside of the hook, whose removal waits for its own. */
static atomic_uint users;

static VALUE sym_major_by;

static struct ring *
borrow_ring(void)
{
    if (!recording_running()) return NULL;

    atomic_fetch_add(&users, 1);
    struct ring *ring = atomic_load(&current);
    if (!ring) atomic_fetch_sub(&users, 1);
    return ring;
}

static void
return_ring(void)
{
    atomic_fetch_sub(&users, 1);
}

/* A dump needs this for a thread whose events have all been dropped. */
static inline uint64_t
timeline_status(enum thread_state state, rb_internal_thread_reason_t reason)
{
    return (uint64_t)session << 32 | (unsigned int)reason << 8 | state;
}

/* It comes after the event, so a status that a dump has read is never ahead of its events. */
static inline void
set_status(struct thread_record *record, enum thread_state state, rb_internal_thread_reason_t reason)
{
    atomic_store_explicit(&record->status, timeline_status(state, reason), memory_order_release);
}

static void
on_ready(struct ring *ring, struct thread_record *record, const rb_internal_thread_event_data_t *data)
{
    const struct thread_record *waker = NIL_P(data->waker) ? NULL : thread_record_of(data->waker);
    const uint64_t now = now_ns();

    ring_event(ring, KIND_READY, data->reason | (data->contended ? DETAIL_FLAG : 0), now, record->id, waker ? waker->id : 0);
    record->held_since = data->contended ? 0 : now;
    if (now - record->unlocated_at < LONG_BLOCK_NS) record->unlocated = 0;
    set_status(record, STATE_READY, data->reason);
}

/* A free GVL is the thread's from its READY on, which saves reading the clock. */
static void
on_resumed(struct ring *ring, struct thread_record *record)
{
    const bool waited = !record->held_since;

    if (waited) record->held_since = now_ns();
    ring_event(ring, KIND_RESUMED, waited ? 0 : DETAIL_FLAG, record->held_since, record->id, 0);
    if (RB_UNLIKELY(record->unlocated) && record->unlocated_at >= ring->started_ns) {
        ring_amend(ring, record->unlocated, location_here(ring, MAX_FRAMES));
    }
    set_status(record, STATE_RUNNING, 0);
}

static void
on_suspended(struct ring *ring, struct thread_record *record, const rb_internal_thread_event_data_t *data)
{
    const uint64_t now = now_ns();
    ref_t location = 0;
    bool whole = data->reason == RUBY_INTERNAL_THREAD_REASON_PREEMPTED || data->reason == RUBY_INTERNAL_THREAD_REASON_MUTEX;

    if (whole || (data->contended && data->reason != RUBY_INTERNAL_THREAD_REASON_EXIT)) {
        whole |= now - record->held_since >= LONG_HOLD_NS;
        location = location_here(ring, whole ? MAX_FRAMES : FEW_FRAMES);
    }

    const uint64_t index = ring_event(ring, KIND_SUSPENDED, data->reason, now, record->id, location);
    record->unlocated = whole ? 0 : index;
    record->unlocated_at = now;
    record->held_since = 0;
    set_status(record, STATE_SUSPENDED, data->reason);
}

static void
on_rare_event(struct ring *ring, struct thread_record *record, rb_event_flag_t event, const rb_internal_thread_event_data_t *data)
{
    const uint64_t now = now_ns();
    enum thread_state state = STATE_RUNNING;

    switch (event) {
      case RUBY_INTERNAL_THREAD_EVENT_STARTED:
        ring_event(ring, KIND_STARTED, 0, now, record->id, 0);
        state = STATE_STARTED;
        break;
      case RUBY_INTERNAL_THREAD_EVENT_EXITED:
        ring_event_and_number(ring, KIND_EXITED, data->reason, now, record->id,
                              define_name(ring, rb_internal_thread_name(data->thread)), rb_internal_thread_ractor_id(data->thread));
        state = STATE_ABSENT;
        break;
      case RUBY_INTERNAL_THREAD_EVENT_GC_ENTER:
        ring_event(ring, KIND_GC_ENTER, 0, now, record->id, location_here(ring, MAX_FRAMES));
        break;
      case RUBY_INTERNAL_THREAD_EVENT_GC_EXIT:
        location_after_gc_step();
        ring_event(ring, KIND_GC_EXIT, RTEST(rb_gc_latest_gc_info(sym_major_by)), now, record->id, (uint32_t)rb_gc_count());
        break;
      default:
        if (rb_internal_thread_last_event(data->thread) == RUBY_INTERNAL_THREAD_EVENT_READY) state = STATE_READY;
        ring_event(ring, event == RUBY_INTERNAL_THREAD_EVENT_GC_STOP ? KIND_GC_STOP : KIND_GC_CONTINUE,
                   state == STATE_READY ? DETAIL_FLAG : 0, now, record->id, 0);
    }
    set_status(record, state, 0);
}

static void
on_thread_event(rb_event_flag_t event, const rb_internal_thread_event_data_t *data, void *unused)
{
    struct ring *ring = atomic_load_explicit(&current, memory_order_acquire);
    struct thread_record *record = thread_record_of(data->thread);
    if (RB_UNLIKELY(!ring || !record)) return;

    switch (event) {
      case RUBY_INTERNAL_THREAD_EVENT_READY: on_ready(ring, record, data); break;
      case RUBY_INTERNAL_THREAD_EVENT_RESUMED: on_resumed(ring, record); break;
      case RUBY_INTERNAL_THREAD_EVENT_SUSPENDED: on_suspended(ring, record, data); break;
      default: on_rare_event(ring, record, event, data);
    }
}

/* A fiber goes by its address at the call, as an object id would cost an entry in a table. */
static void
on_fiber_event(VALUE unused, rb_trace_arg_t *arg)
{
    struct ring *ring = atomic_load(&current); /* this runs in the main Ractor only */
    struct thread_record *record = thread_record_of(rb_thread_current());
    if (!ring || !record) return;

    const enum kind kind = rb_tracearg_event_flag(arg) == RUBY_EVENT_FIBER_CALL ? KIND_FIBER_CALL : KIND_FIBER_RETURN;
    const unsigned long depth = NUM2ULONG(rb_tracearg_fiber_depth(arg));

    if (depth < FIBER_IDS) {
        uint32_t *id = &record->fiber_ids[depth];
        if (kind == KIND_FIBER_CALL || !*id) *id = (uint32_t)(rb_tracearg_fiber(arg) / sizeof(VALUE));
        ring_event(ring, kind, (unsigned int)depth, now_ns(), record->id, *id);
        if (kind == KIND_FIBER_RETURN) *id = 0;
    }
    else {
        ring_event_and_number(ring, kind, DETAIL_FLAG, now_ns(), record->id, 0, depth);
    }
}

struct span
recording_span_begin(const char *name, size_t size, uint64_t now, uint64_t lead_in)
{
    struct span span = {0};
    struct ring *ring = borrow_ring();
    if (!ring) return span;

    const struct thread_record *record = thread_record_of(rb_thread_current());
    if (record) {
        const ref_t ref = (ref_t)ring_define(ring, name, size);
        span = (struct span){session, record->id, lead_in ?
            ring_event_and_number(ring, KIND_SPAN_BEGIN, DETAIL_FLAG, now, record->id, ref, lead_in) :
            ring_event(ring, KIND_SPAN_BEGIN, 0, now, record->id, ref)};
    }
    return_ring();
    return span;
}

void
recording_span_end(struct span span, const char *name, size_t size, uint64_t now)
{
    struct ring *ring = borrow_ring();
    if (!ring) return;

    if (span.session == session) {
        const struct thread_record *record = thread_record_find(rb_thread_current());
        const bool withdrawn = !record || record->id != span.thread;

        if (ring_head(ring) - span.index < ring->reach) {
            ring_event(ring, KIND_SPAN_END, withdrawn, now, span.thread, (ref_t)span.index);
        }
        else {
            ring_event_and_number(ring, KIND_SPAN_END, withdrawn | DETAIL_FLAG, now, span.thread, (ref_t)span.index, ring_define(ring, name, size));
        }
    }
    return_ring();
}

/* A thread with no status has had no thread event, so it has been in one state all along. */
static void
give_status(struct thread_record *record)
{
    uint64_t status = atomic_load(&record->status);
    if (status >> 32 == session) return;

    enum thread_state state;
    switch (rb_internal_thread_last_event(record->thread)) {
      case RUBY_INTERNAL_THREAD_EVENT_STARTED: state = STATE_STARTED; break;
      case RUBY_INTERNAL_THREAD_EVENT_READY: state = STATE_READY; break;
      case RUBY_INTERNAL_THREAD_EVENT_RESUMED: state = STATE_RUNNING; break;
      case RUBY_INTERNAL_THREAD_EVENT_SUSPENDED: state = STATE_SUSPENDED; break;
      default: return;
    }
    atomic_compare_exchange_strong(&record->status, &status, timeline_status(state, rb_internal_thread_last_reason(record->thread)));
}

/* No GC can run while we hold a GVL and do not allocate, so a thread that exits now stays readable. */
static void
add_living_thread(struct thread_record *record, void *snapshot)
{
    const uint64_t status = atomic_load(&record->status);
    const enum thread_state state = status & 0xff;
    if (status >> 32 != session || state == STATE_ABSENT) return;

    const VALUE name = rb_internal_thread_name(record->thread);
    snapshot_add_thread(snapshot, (struct listed_thread){
        .id = record->id,
        .name = NIL_P(name) ? 0 : snapshot_add_string(snapshot, RSTRING_PTR(name), (size_t)RSTRING_LEN(name)),
        .ractor = rb_internal_thread_ractor_id(record->thread),
        .state = state,
        .reason = state == STATE_SUSPENDED ? (status >> 8) & 0xff : 0,
    });
}

bool
recording_snapshot(struct snapshot *snapshot)
{
    if (!recording_running()) return false;
    thread_record_each_listed(give_status);

    struct ring *ring = borrow_ring();
    if (!ring) return false;

    bool copied = snapshot_open(snapshot);
    if (copied) {
        thread_record_each(add_living_thread, snapshot);
        copied = ring_copy(ring, &snapshot->ring);
    }
    return_ring();
    if (!copied) rb_memerror();
    return true;
}

bool
recording_running(void)
{
    return atomic_load_explicit(&current, memory_order_relaxed) != NULL;
}

static void
forget_fibers(struct thread_record *record, void *unused)
{
    MEMZERO(record->fiber_ids, uint32_t, FIBER_IDS);
}

void
recording_start(size_t max_bytes)
{
    struct ring *ring = ring_create(max_bytes);
    if (!ring) rb_memerror();

    session++;
    thread_record_each(forget_fibers, NULL);
    rb_add_event_hook2((rb_event_hook_func_t)(void (*)(void))on_fiber_event, RUBY_EVENT_FIBER_CALL | RUBY_EVENT_FIBER_RETURN, Qnil,
                       RUBY_EVENT_HOOK_FLAG_SAFE | RUBY_EVENT_HOOK_FLAG_RAW_ARG);
    hook = rb_internal_thread_add_event_hook(on_thread_event, RUBY_INTERNAL_THREAD_EVENT_MASK | GC_THREAD_EVENTS, NULL);
    atomic_store(&current, ring);
}

void
recording_stop(void)
{
    struct ring *ring = atomic_exchange(&current, NULL);
    if (!ring) return;

    rb_remove_event_hook((rb_event_hook_func_t)(void (*)(void))on_fiber_event);
    rb_internal_thread_remove_event_hook(hook);
    while (atomic_load(&users)) sched_yield();
    ring_destroy(ring);
}

static void
after_fork_in_child(void)
{
    struct ring *ring = atomic_load(&current);

    atomic_store(&users, 0);
    session++;
    if (ring) ring_restart(ring);
}

void
recording_init(void)
{
    location_init();
    sym_major_by = ID2SYM(rb_intern("major_by"));
    rb_gc_latest_gc_info(sym_major_by); /* its first call allocates */
    pthread_atfork(NULL, NULL, after_fork_in_child);
}
