/* VMScope::CallRecorder, the private module through which Ruby drives the recorder. */

#include "profiler.h"
#include "../core/native.h"
#include "ruby/atomic.h"

/* The Thread that has claimed the recorder, or 0.  Any Ractor may swap itself in. */
static VALUE claimant;

static void
mark(void *unused)
{
    rb_gc_mark(claimant);
    names_mark();
    tree_mark();
}

static const rb_data_type_t roots_type = {
    .wrap_struct_name = "VMScope::CallRecorder",
    .function = {.dmark = mark},
};

static void
discard(void)
{
    tree_stop();
    tree_clear();
    names_clear();
    arena_clear();
}

static VALUE
release(VALUE unused)
{
    discard();
    RUBY_ATOMIC_VALUE_EXCHANGE(claimant, 0);
    return Qnil;
}

/*
 * CallRecorder.claim { ... }: the block may use the other methods.  With no block, the claim is for good.
 *
 * There is one claim a process, because the VM has one set of flags for which events its code fires.
 */
static VALUE
recorder_claim(VALUE self)
{
    VALUE holder = RUBY_ATOMIC_VALUE_CAS(claimant, 0, rb_thread_current());

    /* A holder that vanished in a fork cannot let go. */
    if (holder && (rb_internal_thread_last_event(holder) != RUBY_INTERNAL_THREAD_EVENT_EXITED ||
                   RUBY_ATOMIC_VALUE_CAS(claimant, holder, rb_thread_current()) != holder)) {
        rb_raise(rb_path2class("VMScope::Error"), "a profile is already being taken in this process");
    }
    return rb_block_given_p() ? rb_ensure(rb_yield, Qnil, release, Qnil) : Qnil;
}

static void
start(VALUE lines, bool all_threads)
{
    discard();
    tree_start(RTEST(lines), all_threads);
}

static void
stop_at_exit(VALUE unused)
{
    tree_stop();
}

/* CallRecorder.start_until_exit(lines): the recording covers the at_exit handlers that are added from now on. */
static VALUE
recorder_start_until_exit(VALUE self, VALUE lines)
{
    rb_set_end_proc(stop_at_exit, Qnil);
    start(lines, true);
    return Qnil;
}

/* CallRecorder.stop -> [methods, threads] */
static VALUE
recorder_stop(VALUE self)
{
    tree_stop();

    VALUE recording = rb_assoc_new(names_export(), tree_export());
    discard();
    return recording;
}

/* CallRecorder.record(lines, all_threads) { ... } -> [methods, threads], with no event of the caller's. */
static VALUE
recorder_record(VALUE self, VALUE lines, VALUE all_threads)
{
    start(lines, RTEST(all_threads));
    rb_yield_values(0);
    return recorder_stop(self);
}

/* CallRecorder.time { ... } -> nanoseconds, with no hook. */
static VALUE
recorder_time(VALUE self)
{
    uint64_t began = now_ns();

    rb_yield_values(0);
    return ULL2NUM(now_ns() - began);
}

void
define_profiler(VALUE vmscope)
{
    rb_ext_ractor_safe(true);

    VALUE recorder = rb_define_module_under(vmscope, "CallRecorder");
    rb_funcall(vmscope, rb_intern("private_constant"), 1, ID2SYM(rb_intern("CallRecorder")));

    rb_define_singleton_method(recorder, "claim", recorder_claim, 0);
    rb_define_singleton_method(recorder, "start_until_exit", recorder_start_until_exit, 1);
    rb_define_singleton_method(recorder, "stop", recorder_stop, 0);
    rb_define_singleton_method(recorder, "record", recorder_record, 2);
    rb_define_singleton_method(recorder, "time", recorder_time, 0);

    rb_gc_register_mark_object(TypedData_Wrap_Struct(0, &roots_type, &claimant));
}
