#include <ruby.h>
#include <ruby/debug.h>
#include <ruby/thread.h>

static void *
do_nothing(void *data)
{
    return data;
}

static void
on_thread_event(rb_event_flag_t event, const rb_internal_thread_event_data_t *event_data, void *data)
{
}

static void
on_allocation(VALUE tracepoint, void *data)
{
}

/* The loop is in C, so that no interpreter work dilutes a difference. */
static VALUE
release_gvl(VALUE self, VALUE times)
{
    for (long i = NUM2LONG(times); i > 0; i--) rb_thread_call_without_gvl(do_nothing, NULL, RUBY_UBF_IO, NULL);
    return Qnil;
}

static VALUE
hook_gvl(VALUE self)
{
    rb_internal_thread_add_event_hook(on_thread_event, RUBY_INTERNAL_THREAD_EVENT_MASK, NULL);
    return Qnil;
}

static VALUE
hook_allocation(VALUE self)
{
    rb_tracepoint_enable(rb_tracepoint_new(Qnil, RUBY_INTERNAL_EVENT_NEWOBJ, on_allocation, NULL));
    return Qnil;
}

/* Callgrind is told to write out its counts whenever this function is entered. */
static VALUE
bench_mark(VALUE self)
{
    return self;
}

void
Init_bench_native(void)
{
    VALUE native = rb_define_module("BenchNative");

    rb_define_module_function(native, "release_gvl", release_gvl, 1);
    rb_define_module_function(native, "hook_gvl", hook_gvl, 0);
    rb_define_module_function(native, "hook_allocation", hook_allocation, 0);
    rb_define_module_function(native, "mark", bench_mark, 0);
}
