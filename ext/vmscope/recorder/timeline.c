/* The methods of VMScope::Timeline that are in C.  lib/vmscope/timeline.rb has the rest. */
#include "recorder.h"
#include "clock.h"
#include "location.h"
#include "recording.h"
#include "timeline.h"
#include "ruby/encoding.h"
#include "ruby/thread.h"
#include <pthread.h>

/* Frozen Strings, which only the main Ractor sets. */
static VALUE command = Qnil, stopped_dump = Qnil;

static void *
finish_snapshot(void *snapshot)
{
    snapshot_translate(snapshot);
    snapshot_close(snapshot);
    return NULL;
}

static void
put_text(struct snapshot *snapshot, enum section section, VALUE text)
{
    for (long i = 0; i < RSTRING_LEN(text); i++) snapshot_put(snapshot, section, (unsigned char)RSTRING_PTR(text)[i], 1);
}

static bool
take_snapshot(struct snapshot *snapshot)
{
    if (!recording_snapshot(snapshot)) return false;

    put_text(snapshot, SECTION_COMMAND, command);
    put_text(snapshot, SECTION_RUBY, rb_const_get(rb_cObject, rb_intern("RUBY_DESCRIPTION")));
    return true;
}

static VALUE
dump_and_go_on(VALUE data)
{
    struct snapshot *snapshot = (struct snapshot *)data;

    if (!take_snapshot(snapshot)) return stopped_dump;
    rb_thread_call_without_gvl(finish_snapshot, snapshot, NULL, NULL);
    return snapshot_to_string(snapshot);
}

/* It keeps the GVL, so that no other thread finds neither a recording nor its dump. */
static VALUE
dump_and_stop(VALUE data)
{
    struct snapshot *snapshot = (struct snapshot *)data;

    if (!take_snapshot(snapshot)) return Qfalse;
    finish_snapshot(snapshot);
    stopped_dump = snapshot_to_string(snapshot);
    recording_stop();
    return Qtrue;
}

static VALUE
free_snapshot(VALUE snapshot)
{
    snapshot_free((struct snapshot *)snapshot);
    return Qnil;
}

static VALUE
with_snapshot(VALUE (*func)(VALUE))
{
    struct snapshot snapshot = {0};

    return rb_ensure(func, (VALUE)&snapshot, free_snapshot, (VALUE)&snapshot);
}

static VALUE
timeline_start_recording(VALUE self, VALUE max_bytes, VALUE command_line)
{
    const size_t bytes = NUM2SIZET(max_bytes);
    const VALUE frozen = rb_str_new_frozen(StringValue(command_line));

    if (recording_running()) return Qfalse;
    recording_start(bytes);
    command = frozen;
    stopped_dump = Qnil;
    return Qtrue;
}

static VALUE
timeline_stop_recording(VALUE self)
{
    return with_snapshot(dump_and_stop);
}

static VALUE
timeline_dump_bytes(VALUE self)
{
    return with_snapshot(dump_and_go_on);
}

static VALUE
timeline_running_p(VALUE self)
{
    return recording_running() ? Qtrue : Qfalse;
}

void
named_span_append(struct named_span *span, VALUE text)
{
    VALUE utf8 = rb_str_conv_enc(text, NULL, rb_utf8_encoding());
    const size_t room = sizeof(span->name) - span->size, size = (size_t)RSTRING_LEN(utf8);

    memcpy(span->name + span->size, RSTRING_PTR(utf8), size < room ? size : room);
    span->size += size < room ? size : room;
    RB_GC_GUARD(utf8);
}

static VALUE
span_body(VALUE unused)
{
    return rb_yield_values(0);
}

static VALUE
span_end(VALUE data)
{
    const struct named_span *span = (const struct named_span *)data;

    recording_span_end(span->span, span->name, span->size, now_ns());
    return Qnil;
}

static VALUE
timeline_span(VALUE self, VALUE name)
{
    struct named_span span;

    if (SYMBOL_P(name)) name = rb_sym2str(name);
    StringValue(name);
    rb_need_block();
    if (!recording_running()) return span_body(Qnil);

    span.size = 0;
    named_span_append(&span, name);
    span.span = recording_span_begin(span.name, span.size, now_ns(), 0);
    return rb_ensure(span_body, Qnil, span_end, (VALUE)&span);
}

static void
after_fork_in_child(void)
{
    stopped_dump = Qnil;
}

void
define_timeline(VALUE vmscope)
{
    VALUE timeline = rb_define_module_under(vmscope, "Timeline"), singleton = rb_singleton_class(timeline);

    recording_init();
    pthread_atfork(NULL, NULL, after_fork_in_child);
    rb_gc_register_address(&command);
    rb_gc_register_address(&stopped_dump);

    rb_ext_ractor_safe(false);
    rb_define_private_method(singleton, "start_recording", timeline_start_recording, 2);
    rb_define_private_method(singleton, "stop_recording", timeline_stop_recording, 0);
    rb_ext_ractor_safe(true);
    rb_define_private_method(singleton, "dump_bytes", timeline_dump_bytes, 0);
    rb_define_method(singleton, "running?", timeline_running_p, 0);
    rb_define_method(singleton, "span", timeline_span, 1);
}
