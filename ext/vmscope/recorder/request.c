/* VMScope::Request: the span and the time breakdown of one Rack request. */
#include "recorder.h"
#include "thread_time.h"
#include "timeline.h"

struct request {
    VALUE thread;
    bool timed, finished;
    uint64_t waited_before;
    struct totals start;
    struct named_span span;
};

static VALUE cRequestTime;
static VALUE key_method, key_script_name, key_path_info;

static void
request_mark(void *data)
{
    rb_gc_mark(((const struct request *)data)->thread);
}

static const rb_data_type_t request_type = {
    .wrap_struct_name = "VMScope::Request",
    .function = {.dmark = request_mark, .dfree = RUBY_TYPED_DEFAULT_FREE},
    .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED | RUBY_TYPED_EMBEDDABLE,
};

static void
append_from_env(struct named_span *span, VALUE env, VALUE key)
{
    VALUE text = rb_hash_lookup(env, key);

    if (RB_TYPE_P(text, T_STRING)) named_span_append(span, text);
}

/* The query is left out, as it can hold secrets. */
static void
name_by_path(struct named_span *span, VALUE env)
{
    Check_Type(env, T_HASH);
    append_from_env(span, env, key_method);
    if (span->size < sizeof(span->name)) span->name[span->size++] = ' ';
    append_from_env(span, env, key_script_name);
    append_from_env(span, env, key_path_info);
}

static VALUE
request_start(VALUE klass, VALUE env, VALUE name)
{
    struct request *request;
    VALUE self = TypedData_Make_Struct(klass, struct request, &request_type, request);

    RB_OBJ_WRITE(self, &request->thread, rb_thread_current());
    if (NIL_P(name)) name_by_path(&request->span, env);
    else named_span_append(&request->span, StringValue(name));

    const uint64_t now = accounting_read(request->thread, &request->start);
    const struct lead_in lead_in = accounting_take_lead_in(request->thread, now);
    request->timed = accounting_enabled();
    request->waited_before = lead_in.gvl_wait;
    request->span.span = recording_span_begin(request->span.name, request->span.size, now, lead_in.elapsed);
    return self;
}

/* Returns the time of the reading. */
static uint64_t
read_totals(const struct request *request, struct totals *totals)
{
    const uint64_t now = accounting_read(request->thread, totals);

    totals_subtract(totals, &request->start);
    totals->ns[BUCKET_GVL_WAIT] += request->waited_before;
    if (totals->releases == 0 && request->waited_before) totals->last_gvl_wait = request->start.last_gvl_wait;
    return now;
}

static VALUE
to_request_time(const struct request *request, const struct totals *totals)
{
    if (!request->timed) return Qnil;

    const uint64_t waited_before = request->waited_before;
    VALUE time = totals_to_data(cRequestTime, totals);
    RSTRUCT_SET(time, (int)RSTRUCT_LEN(time) - 1, ULL2NUM(waited_before));
    return rb_obj_freeze(time);
}

/* The time so far, or nil if thread time was off. */
static VALUE
request_time(VALUE self)
{
    const struct request *request = rb_check_typeddata(self, &request_type);
    struct totals totals;

    read_totals(request, &totals);
    return to_request_time(request, &totals);
}

static VALUE
request_finish(VALUE self)
{
    struct request *request = rb_check_typeddata(self, &request_type);
    struct totals totals;

    if (request->finished) return Qnil;
    request->finished = true;

    const uint64_t now = read_totals(request, &totals);
    recording_span_end(request->span.span, request->span.name, request->span.size, now);
    accounting_take_lead_in(rb_thread_current(), now); /* this request's waits are not the next one's */
    return to_request_time(request, &totals);
}

static VALUE
env_key(const char *name)
{
    VALUE key = rb_interned_str_cstr(name);

    rb_gc_register_mark_object(key);
    return key;
}

void
define_request(VALUE vmscope)
{
    VALUE request = rb_define_class_under(vmscope, "Request", rb_cObject);

    key_method = env_key("REQUEST_METHOD");
    key_script_name = env_key("SCRIPT_NAME");
    key_path_info = env_key("PATH_INFO");

    cRequestTime = rb_data_define(rb_path2class("Data"), TOTALS_MEMBERS, "waited_before", NULL);
    rb_gc_register_mark_object(cRequestTime);
    rb_define_const(vmscope, "RequestTime", cRequestTime);

    rb_ext_ractor_safe(true);
    rb_undef_alloc_func(request);
    rb_define_singleton_method(request, "start", request_start, 2);
    rb_define_method(request, "time", request_time, 0);
    rb_define_method(request, "finish", request_finish, 0);
    define_server_timing(request);
    rb_funcall(vmscope, rb_intern("private_constant"), 1, ID2SYM(rb_intern("Request")));
}
