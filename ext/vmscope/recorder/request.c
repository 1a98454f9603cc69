/* VMScope::Request: the span and the time breakdown of one Rack request. */
#include "annotation.h"
#include "arrival.h"
#include "entries.h"
#include "path.h"
#include "thread_time.h"
#include "../core/accounting.h"
#include "../core/native.h"

struct request {
    VALUE thread;
    bool timed, finished;
    uint64_t waited_before;
    uint64_t queued; /* plus 1, or 0 if it is not known */
    struct totals start;
    struct span *span; /* NULL if it is not being recorded */
};

static VALUE cRequestTime;

static void
request_mark(void *data)
{
    rb_gc_mark(((const struct request *)data)->thread);
}

static void
request_free(void *data)
{
    span_withdraw(((struct request *)data)->span);
}

static const rb_data_type_t request_type = {
    .wrap_struct_name = "VMScope::Request",
    .function = {.dmark = request_mark, .dfree = request_free},
    .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED | RUBY_TYPED_EMBEDDABLE,
};

/* What the thread waited for before the request had come is not the request's. */
static struct lead_in
since_arrival(struct lead_in lead_in, struct age age)
{
    if (lead_in.elapsed <= age.most) return lead_in;

    /* It may have run since the arrival, for as long as it did in all of the lead-in. */
    return (struct lead_in){age.least, time_between(lead_in.elapsed - lead_in.gvl_wait, age.least)};
}

/* The parts are a name, or else the method and the parts of the path.  Joining those in Ruby would make a String. */
static VALUE
start(VALUE klass, VALUE socket, VALUE proxy_age, int count, const VALUE *parts)
{
    struct request *request;
    VALUE self = TypedData_Make_Struct(klass, struct request, &request_type, request);
    struct thread_record *record = thread_record_own();
    struct span_name name;

    RB_OBJ_WRITE(self, &request->thread, rb_thread_current());
    entries_meet_fibers(record);
    name.size = 0;
    for (int i = 0; i < count; i++) {
        if (i == 1 && (RTEST(parts[1]) || RTEST(parts[count - 1]))) span_name_append_bytes(&name, " ", 1);
        if (RB_TYPE_P(parts[i], T_STRING)) (i == 0 ? span_name_append : span_name_append_path)(&name, parts[i]);
    }

    struct age age = {.most = UINT64_MAX};
    const bool known = arrival_age(socket, &age) || !NIL_P(proxy_age);
    const uint64_t since_proxy = NIL_P(proxy_age) ? 0 : NUM2ULL(proxy_age);
    const uint64_t now = accounting_read_own(record, &request->start);
    const struct lead_in lead_in = since_arrival(accounting_take_lead_in(record, now), age);

    request->timed = thread_time_enabled();
    request->waited_before = lead_in.gvl_wait;
    request->queued = known ? time_between(lead_in.elapsed, since_proxy > age.least ? since_proxy : age.least) + 1 : 0;
    request->span = span_begin(record, &name, now, &request->start, lead_in.elapsed, request->queued);
    return self;
}

static VALUE
request_start(VALUE klass, VALUE name)
{
    return start(klass, Qnil, Qnil, 1, &name);
}

/* Takes the connection and the nanoseconds since a proxy had the request, each of which may be nil, and then the parts. */
static VALUE
request_receive(int count, const VALUE *arguments, VALUE klass)
{
    rb_check_arity(count, 3, UNLIMITED_ARGUMENTS);
    return start(klass, arguments[0], arguments[1], count - 2, arguments + 2);
}

/* The account of the request's thread, which need not be the current one.  Returns the time of the reading. */
static uint64_t
read_totals(const struct request *request, struct totals *totals)
{
    if (request->thread == rb_thread_current()) return accounting_read_own(thread_record_own(), totals);

    const uint64_t now = now_ns();
    struct account account;
    accounting_read(thread_record_find(request->thread), request->thread, now, &account);
    *totals = account.totals;
    return now;
}

static VALUE
to_request_time(const struct request *request, struct totals *totals)
{
    if (!request->timed) return Qnil;

    const uint64_t waited_before = request->waited_before;
    totals_subtract(totals, &request->start);
    totals->ns[BUCKET_GVL_WAIT] += waited_before;
    if (totals->releases == 0 && waited_before) totals->last_gvl_wait = request->start.last_gvl_wait;

    VALUE time = totals_to_data(cRequestTime, totals);
    RSTRUCT_SET(time, TOTALS_MEMBER_COUNT, ULL2NUM(waited_before));
    RSTRUCT_SET(time, TOTALS_MEMBER_COUNT + 1, ULL2NUM(totals_off_cpu(totals)));
    if (request->queued) RSTRUCT_SET(time, TOTALS_MEMBER_COUNT + 2, ULL2NUM(request->queued - 1));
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
request_annotate(int count, const VALUE *arguments, VALUE self)
{
    return annotate(((struct request *)rb_check_typeddata(self, &request_type))->span, count, arguments);
}

/* Its span's, or nil if that has ended or is not recorded. */
static VALUE
request_name(VALUE self)
{
    const struct span *span = ((const struct request *)rb_check_typeddata(self, &request_type))->span;

    return span ? rb_utf8_str_new(span->name.bytes, (long)span->name.size) : Qnil;
}

static VALUE
request_finish(VALUE self)
{
    struct request *request = rb_check_typeddata(self, &request_type);
    struct thread_record *record = thread_record_own();
    struct totals totals;

    if (request->finished) return Qnil;
    request->finished = true;

    const uint64_t now = read_totals(request, &totals);
    if (request->thread == rb_thread_current()) span_end(request->span, record, now, &totals);
    else span_withdraw(request->span);
    request->span = NULL;
    accounting_take_lead_in(record, now); /* this request's waits are not the next one's */
    return to_request_time(request, &totals);
}

void
define_request(VALUE vmscope)
{
    VALUE request = rb_define_class_under(vmscope, "Request", rb_cObject);

    cRequestTime = rb_data_define(rb_path2class("Data"), TOTALS_MEMBERS, "waited_before", "off_cpu", "queued", NULL);
    rb_gc_register_mark_object(cRequestTime);
    rb_define_const(vmscope, "RequestTime", cRequestTime);

    rb_ext_ractor_safe(true);
    rb_undef_alloc_func(request);
    rb_define_singleton_method(request, "start", request_start, 1);
    rb_define_singleton_method(request, "receive", request_receive, -1);
    rb_define_method(request, "time", request_time, 0);
    rb_define_method(request, "annotate", request_annotate, -1);
    rb_define_method(request, "name", request_name, 0);
    rb_define_method(request, "finish", request_finish, 0);
    define_server_timing(request);
    rb_funcall(vmscope, rb_intern("private_constant"), 1, ID2SYM(rb_intern("Request")));
}
