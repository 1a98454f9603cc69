/* Follows the profiled threads through GVL waits and GC pauses, and to their ends. */

#include "profiler.h"

#define EVENTS (RUBY_INTERNAL_THREAD_EVENT_READY | RUBY_INTERNAL_THREAD_EVENT_RESUMED | \
                RUBY_INTERNAL_THREAD_EVENT_EXITED | \
                RUBY_INTERNAL_THREAD_EVENT_GC_ENTER | RUBY_INTERNAL_THREAD_EVENT_GC_EXIT | \
                RUBY_INTERNAL_THREAD_EVENT_GC_STOP | RUBY_INTERNAL_THREAD_EVENT_GC_CONTINUE)

atomic_bool thread_switched;

static rb_internal_thread_specific_key_t key;
static rb_internal_thread_event_hook_t *hook;

static void
end_state(uint64_t *since, uint64_t *total, uint64_t now)
{
    if (*since) *total += clock_between(*since, now);
    *since = 0;
}

/* Runs for the threads of every Ractor, under the scheduler's locks, and READY on any native thread. */
static void
on_thread_event(rb_event_flag_t event, const rb_internal_thread_event_data_t *data, void *unused)
{
    struct thread *thread = waits_followed(data->thread);

    if (event == RUBY_INTERNAL_THREAD_EVENT_RESUMED) {
        atomic_store_explicit(&thread_switched, true, memory_order_relaxed);
    }
    if (!thread) return;

    switch (event) {
      case RUBY_INTERNAL_THREAD_EVENT_READY:
        if (data->contended) thread->waiting_since = clock_ticks();
        break;
      case RUBY_INTERNAL_THREAD_EVENT_RESUMED:
        if (thread->waiting_since) end_state(&thread->waiting_since, &thread->gvl_wait, clock_ticks());
        break;
      case RUBY_INTERNAL_THREAD_EVENT_GC_ENTER:
      case RUBY_INTERNAL_THREAD_EVENT_GC_STOP:
        thread->in_gc_since = clock_ticks();
        break;
      case RUBY_INTERNAL_THREAD_EVENT_GC_EXIT:
      case RUBY_INTERNAL_THREAD_EVENT_GC_CONTINUE:
        end_state(&thread->in_gc_since, &thread->gc, clock_ticks());
        break;
      case RUBY_INTERNAL_THREAD_EVENT_EXITED:
        thread->ended_at = clock_ticks();
        break;
    }
}

void
waits_init(void)
{
    key = rb_internal_thread_specific_key_create();
}

void
waits_start(void)
{
    hook = rb_internal_thread_add_event_hook(on_thread_event, EVENTS, NULL);
}

void
waits_stop(void)
{
    rb_internal_thread_remove_event_hook(hook);
    hook = NULL;
}

void
waits_follow(struct thread *thread)
{
    rb_internal_thread_specific_set(thread->self, key, thread);
}

struct thread *
waits_followed(VALUE thread)
{
    return rb_internal_thread_specific_get(thread, key);
}

/* After waits_stop(): lets go of the thread, ends a wait that is under way, and returns when its profile ends. */
uint64_t
waits_finish(struct thread *thread, uint64_t now)
{
    rb_internal_thread_specific_set(thread->self, key, NULL);
    if (thread->ended_at) return thread->ended_at < now ? thread->ended_at : now;

    /* It vanished in a fork, at a time that no event tells. */
    if (rb_internal_thread_last_event(thread->self) == RUBY_INTERNAL_THREAD_EVENT_EXITED) return thread->charged_until;

    end_state(&thread->waiting_since, &thread->gvl_wait, now);
    return now;
}
