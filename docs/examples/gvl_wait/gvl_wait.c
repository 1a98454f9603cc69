#include <ruby.h>
#include <ruby/thread.h>
#include <stdatomic.h>
#include <time.h>

/* One for each measured thread.  An array of them ends with a zeroed one. */
struct waiter {
    VALUE thread;
    atomic_ullong since; /* when the present wait began, or 0; READY comes without the GVL */
    unsigned long long waits, total_ns;
};

static unsigned long long
now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void
end_wait(struct waiter *waiter)
{
    unsigned long long since = atomic_exchange(&waiter->since, 0);
    if (!since) return;
    waiter->waits++;
    waiter->total_ns += now_ns() - since;
}

/* Runs under the scheduler's lock, and maybe on another native thread: it calls no Ruby. */
static void
on_event(rb_event_flag_t event, const rb_internal_thread_event_data_t *data, void *waiters)
{
    for (struct waiter *waiter = waiters; waiter->thread; waiter++) {
        if (waiter->thread != data->thread) continue;
        if (event == RUBY_INTERNAL_THREAD_EVENT_READY) waiter->since = now_ns();
        if (event == RUBY_INTERNAL_THREAD_EVENT_RESUMED) end_wait(waiter);
    }
}

/* GVLWait.measure(*threads) { ... } -> {thread => [waits, nanoseconds]}, for threads of this Ractor */
static VALUE
measure(int argc, const VALUE *argv, VALUE self)
{
    rb_need_block();
    for (int i = 0; i < argc; i++) {
        if (!RTEST(rb_obj_is_kind_of(argv[i], rb_cThread))) rb_raise(rb_eTypeError, "expected a Thread");
    }

    struct waiter *waiters = ZALLOC_N(struct waiter, argc + 1);
    for (int i = 0; i < argc; i++) waiters[i].thread = argv[i];

    rb_internal_thread_event_hook_t *hook = rb_internal_thread_add_event_hook(
        on_event, RUBY_INTERNAL_THREAD_EVENT_READY | RUBY_INTERNAL_THREAD_EVENT_RESUMED, waiters);

#ifdef HAVE_RB_INTERNAL_THREAD_LAST_EVENT
    /* A thread that is waiting already had its READY before the hook was there. */
    for (int i = 0; i < argc; i++) {
        if (rb_internal_thread_last_event(argv[i]) == RUBY_INTERNAL_THREAD_EVENT_READY) waiters[i].since = now_ns();
    }
#endif

    int state;
    rb_protect(rb_yield, Qnil, &state);
    rb_internal_thread_remove_event_hook(hook); /* from here on, no callback uses the waiters */

    VALUE result = rb_hash_new();
    for (int i = 0; i < argc; i++) {
        end_wait(&waiters[i]);
        rb_hash_aset(result, argv[i], rb_assoc_new(ULL2NUM(waiters[i].waits), ULL2NUM(waiters[i].total_ns)));
    }
    xfree(waiters);
    if (state) rb_jump_tag(state);
    return result;
}

void
Init_gvl_wait(void)
{
    rb_define_singleton_method(rb_define_module("GVLWait"), "measure", measure, -1);
}
