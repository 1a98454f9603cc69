#include <ruby.h>
#include <ruby/debug.h>
#include <ruby/thread.h>
#include <dlfcn.h>

#ifdef HAVE_RB_INTERNAL_THREAD_LAST_EVENT
#error "this extension must be compiled against stock's headers"
#endif

/* The file that the dynamic linker took this extension's Ruby functions from. */
static VALUE
libruby(VALUE self)
{
    Dl_info info;

    if (!dladdr((void *)rb_thread_call_without_gvl, &info)) rb_raise(rb_eRuntimeError, "dladdr failed");
    return rb_str_new_cstr(info.dli_fname);
}

struct gvl_log {
    VALUE thread;
    int length;
    rb_event_flag_t events[8];
};

static void
on_thread_event(rb_event_flag_t event, const rb_internal_thread_event_data_t *data, void *pointer)
{
    struct gvl_log *seen = pointer;

    if (data->thread == seen->thread && seen->length < 8) seen->events[seen->length++] = event;
}

static void *
do_nothing(void *data)
{
    return data;
}

/* The events of one release of the GVL. */
static VALUE
gvl_events(VALUE self)
{
    struct gvl_log seen = {.thread = rb_thread_current()};
    VALUE names = rb_ary_new();
    rb_internal_thread_event_hook_t *hook =
        rb_internal_thread_add_event_hook(on_thread_event, RUBY_INTERNAL_THREAD_EVENT_MASK, &seen);

    rb_thread_call_without_gvl(do_nothing, NULL, RUBY_UBF_IO, NULL);
    rb_internal_thread_remove_event_hook(hook);

    for (int i = 0; i < seen.length; i++) {
        rb_ary_push(names, rb_str_new_cstr(
            seen.events[i] == RUBY_INTERNAL_THREAD_EVENT_SUSPENDED ? "suspended" :
            seen.events[i] == RUBY_INTERNAL_THREAD_EVENT_READY ? "ready" :
            seen.events[i] == RUBY_INTERNAL_THREAD_EVENT_RESUMED ? "resumed" : "other"));
    }
    return names;
}

static void
on_trace_event(VALUE tracepoint, void *events)
{
    rb_ary_push((VALUE)events, rb_tracearg_event(rb_tracearg_from_tracepoint(tracepoint)));
}

static VALUE
yield_successor(RB_BLOCK_CALL_FUNC_ARGLIST(number, unused))
{
    VALUE successor = LONG2NUM(NUM2LONG(number) + 1);

    return rb_fiber_yield(1, &successor);
}

/* What a C fiber yields for the number, then all that stock's widest mask gets meanwhile. */
static VALUE
fiber_events(VALUE self, VALUE number)
{
    VALUE events = rb_ary_new();
    VALUE fiber = rb_fiber_new(yield_successor, Qnil);
    VALUE tracepoint = rb_tracepoint_new(Qnil, RUBY_EVENT_TRACEPOINT_ALL, on_trace_event, (void *)events);

    rb_tracepoint_enable(tracepoint);
    VALUE result = rb_fiber_resume(fiber, 1, &number);
    rb_tracepoint_disable(tracepoint);
    return rb_ary_unshift(events, result);
}

void
Init_stock_built(void)
{
    VALUE module = rb_define_module("StockBuilt");

    rb_define_module_function(module, "libruby", libruby, 0);
    rb_define_module_function(module, "gvl_events", gvl_events, 0);
    rb_define_module_function(module, "fiber_events", fiber_events, 1);
}
