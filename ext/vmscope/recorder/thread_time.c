/* VMScope::ThreadTime: the accounts, as Ruby sees them. */
#include "recorder.h"
#include "thread_time.h"
#include "ruby/ractor.h"

static VALUE cThreadTime, never_blocked;
static VALUE reason_symbols[REASON_COUNT];

void
totals_subtract(struct totals *totals, const struct totals *earlier)
{
    for (int i = 0; i < BUCKET_COUNT; i++) totals->ns[i] -= earlier->ns[i];
    totals->releases -= earlier->releases;
    totals->preemptions -= earlier->preemptions;
    if (totals->releases == 0) totals->last_gvl_wait = 0;
}

uint64_t
totals_blocked(const struct totals *totals)
{
    uint64_t blocked = 0;

    for (int i = BUCKET_BLOCKED; i < BUCKET_COUNT; i++) blocked += totals->ns[i];
    return blocked;
}

static VALUE
blocked_by(const struct totals *totals)
{
    if (!totals_blocked(totals)) return never_blocked;

    VALUE hash = rb_hash_new();

    for (int reason = 1; reason < REASON_COUNT; reason++) {
        uint64_t ns = totals->ns[BUCKET_BLOCKED + reason];
        if (ns) rb_hash_aset(hash, reason_symbols[reason], ULL2NUM(ns));
    }
    return rb_obj_freeze(hash);
}

VALUE
totals_to_data(VALUE klass, const struct totals *totals)
{
    const uint64_t running = totals->ns[BUCKET_RUNNING], gc = totals->ns[BUCKET_GC];
    const uint64_t gvl_wait = totals->ns[BUCKET_GVL_WAIT], blocked = totals_blocked(totals);
    const VALUE members[] = {
        ULL2NUM(running), ULL2NUM(gc), ULL2NUM(gvl_wait), ULL2NUM(blocked), ULL2NUM(running + gc + gvl_wait + blocked),
        blocked_by(totals), ULL2NUM(totals->last_gvl_wait), ULL2NUM(totals->releases), ULL2NUM(totals->preemptions),
    };
    VALUE data = rb_struct_alloc_noinit(klass);

    for (int i = 0; i < (int)(sizeof(members) / sizeof(*members)); i++) RSTRUCT_SET(data, i, members[i]);
    return data;
}

static VALUE
thread_time_enable(VALUE klass)
{
    return accounting_enable() ? Qtrue : Qfalse;
}

static VALUE
thread_time_disable(VALUE klass)
{
    return accounting_disable() ? Qtrue : Qfalse;
}

static VALUE
thread_time_enabled_p(VALUE klass)
{
    return accounting_enabled() ? Qtrue : Qfalse;
}

static void
require_accounting(bool available)
{
    if (!available) rb_raise(vmscope_eError, "thread time is off: call VMScope::ThreadTime.enable first");
}

static VALUE
thread_time_of(VALUE klass, VALUE thread)
{
    struct totals totals;

    if (!RTEST(rb_obj_is_kind_of(thread, rb_cThread))) {
        rb_raise(rb_eTypeError, "wrong argument type %"PRIsVALUE" (expected Thread)", rb_obj_class(thread));
    }
    require_accounting(accounting_ever_enabled());
    accounting_read(thread, &totals);
    return rb_obj_freeze(totals_to_data(cThreadTime, &totals));
}

static VALUE
thread_time_measure(VALUE klass)
{
    VALUE thread = rb_thread_current();
    struct totals before, after;

    rb_need_block();
    require_accounting(accounting_enabled());
    accounting_read(thread, &before);
    rb_yield_values(0);
    accounting_read(thread, &after);
    totals_subtract(&after, &before);
    return rb_obj_freeze(totals_to_data(cThreadTime, &after));
}

void
define_thread_time(VALUE vmscope)
{
    accounting_init();
    for (int reason = 1; reason < REASON_COUNT; reason++) {
        reason_symbols[reason] = ID2SYM(rb_intern(rb_internal_thread_reason_name(reason)));
    }

    never_blocked = rb_ractor_make_shareable(rb_hash_new());
    rb_gc_register_mark_object(never_blocked);

    cThreadTime = rb_data_define(rb_path2class("Data"), TOTALS_MEMBERS, NULL);
    rb_gc_register_mark_object(cThreadTime);
    rb_define_const(vmscope, "ThreadTime", cThreadTime);

    rb_ext_ractor_safe(false);
    rb_define_singleton_method(cThreadTime, "enable", thread_time_enable, 0);
    rb_define_singleton_method(cThreadTime, "disable", thread_time_disable, 0);
    rb_ext_ractor_safe(true);
    rb_define_singleton_method(cThreadTime, "enabled?", thread_time_enabled_p, 0);
    rb_define_singleton_method(cThreadTime, "of", thread_time_of, 1);
    rb_define_singleton_method(cThreadTime, "measure", thread_time_measure, 0);
}
