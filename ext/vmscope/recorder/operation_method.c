/* VMScope::Timeline.operation. */
#include "span.h"
#include "stacks.h"
#include "../core/native.h"

/* A stack is dear, so a quicker one has its stack taken only once its span has had another like it. */
#define LONG_NS NS_PER_MS

struct block_operation {
    struct thread_record *record;
    struct span *span;
    uint64_t use;
    struct open_operation own, outer;
};

static uint64_t
own_time(struct thread_record *record)
{
    struct totals totals;

    accounting_read_own(record, &totals);
    return totals_own(&totals);
}

static VALUE
run_block(VALUE unused)
{
    return rb_yield_values(0);
}

static VALUE
end_block(VALUE data)
{
    const struct block_operation *block = (const struct block_operation *)data;
    struct operations *operations = &block->span->operations;
    if (block->span->use != block->use) return Qnil; /* it has ended meanwhile */

    const uint64_t ns = time_between(block->own.since, own_time(block->record));
    const uint64_t stack = ns >= LONG_NS || operations_have(operations, block->own.what) ? stacks_own(block->record->thread) : 0;

    logs_lock();
    operations->open = block->outer;
    operations_add(operations, block->own.what, stack, ns);
    logs_unlock();
    return Qnil;
}

static VALUE
timeline_operation(VALUE self, VALUE kind, VALUE text)
{
    Check_Type(kind, T_SYMBOL);
    text = recorded_text(StringValue(text));
    kind = rb_sym2str(kind);
    if (memchr(RSTRING_PTR(kind), ' ', (size_t)RSTRING_LEN(kind))) rb_raise(rb_eArgError, "an operation's kind must be one word, not %+"PRIsVALUE, kind);
    rb_need_block();
    if (!recording_running()) return run_block(Qnil);

    struct block_operation block = {.record = thread_record_own()};
    if (!(block.span = span_current(block.record)) || !(block.own.what = stacks_words(kind, text))) return run_block(Qnil);

    block.use = block.span->use;
    block.own.since = own_time(block.record);
    logs_lock();
    block.outer = block.span->operations.open;
    block.span->operations.open = block.own;
    logs_unlock();
    return rb_ensure(run_block, Qnil, end_block, (VALUE)&block);
}

void
define_operation(VALUE timeline)
{
    rb_ext_ractor_safe(true);
    rb_define_singleton_method(timeline, "operation", timeline_operation, 2);
}
