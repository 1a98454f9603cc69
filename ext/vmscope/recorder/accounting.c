/* Keeps each thread's account from the thread events. */
#include "thread_record.h"
#include "thread_time.h"
#include <pthread.h>
#include <sched.h>

/* A lead-in ends where the thread runs or blocks for this long. */
#define BUSY_NS (10 * NS_PER_MS)
#define IDLE_NS NS_PER_MS

/* Only the main Ractor writes these, with its GVL. */
static rb_internal_thread_event_hook_t *hook;
static atomic_uint session; /* 0 while disabled */
static unsigned int last_session;
static uint64_t enabled_at;

static void
begin_write(struct thread_record *record)
{
    unsigned int version = atomic_load_explicit(&record->account_version, memory_order_relaxed);

    atomic_store_explicit(&record->account_version, version + 1, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
}

static void
end_write(struct thread_record *record)
{
    unsigned int version = atomic_load_explicit(&record->account_version, memory_order_relaxed);

    atomic_store_explicit(&record->account_version, version + 1, memory_order_release);
}

static void
copy_account(struct thread_record *record, struct account *copy)
{
    for (;; sched_yield()) {
        unsigned int version = atomic_load_explicit(&record->account_version, memory_order_acquire);
        *copy = record->account;
        atomic_thread_fence(memory_order_acquire);
        if (version % 2 == 0 && version == atomic_load_explicit(&record->account_version, memory_order_relaxed)) return;
    }
}

static enum bucket
bucket_after(rb_event_flag_t event, rb_internal_thread_reason_t reason)
{
    switch (event) {
      case RUBY_INTERNAL_THREAD_EVENT_READY: return BUCKET_GVL_WAIT;
      case RUBY_INTERNAL_THREAD_EVENT_RESUMED: return BUCKET_RUNNING;
      case RUBY_INTERNAL_THREAD_EVENT_SUSPENDED:
        return reason == RUBY_INTERNAL_THREAD_REASON_NONE || reason == RUBY_INTERNAL_THREAD_REASON_EXIT ?
            BUCKET_NONE : BUCKET_BLOCKED + reason;
      default: return BUCKET_NONE;
    }
}

static enum bucket
present_bucket(VALUE thread)
{
    return bucket_after(rb_internal_thread_last_event(thread), rb_internal_thread_last_reason(thread));
}

static enum bucket
bucket_before(rb_event_flag_t event, const rb_internal_thread_event_data_t *data)
{
    switch (event) {
      case RUBY_INTERNAL_THREAD_EVENT_READY: return bucket_after(RUBY_INTERNAL_THREAD_EVENT_SUSPENDED, data->reason);
      case RUBY_INTERNAL_THREAD_EVENT_RESUMED: return BUCKET_GVL_WAIT;
      case RUBY_INTERNAL_THREAD_EVENT_SUSPENDED: return BUCKET_RUNNING;
      case RUBY_INTERNAL_THREAD_EVENT_GC_EXIT:
      case RUBY_INTERNAL_THREAD_EVENT_GC_CONTINUE: return BUCKET_GC;
      default: return present_bucket(data->thread);
    }
}

/* A thread that has had no event in this session has been in one bucket all along. */
static void
open_account(struct account *account, enum bucket bucket)
{
    account->session = last_session;
    account->bucket = bucket;
    account->before_gc = BUCKET_RUNNING;
    account->since = enabled_at;
    account->wait_at_ready = account->totals.ns[BUCKET_GVL_WAIT];
    account->lead_in_from = 0;
}

/* Returns how long the thread was in its last bucket. */
static inline uint64_t
move(struct account *account, enum bucket bucket, uint64_t now)
{
    uint64_t elapsed = now > account->since ? now - account->since : 0;

    account->totals.ns[account->bucket] += elapsed;
    account->since += elapsed;
    account->bucket = bucket;
    return elapsed;
}

static inline void
on_ready(struct account *account, const rb_internal_thread_event_data_t *data)
{
    uint64_t now = now_ns();
    uint64_t blocked = move(account, data->contended ? BUCKET_GVL_WAIT : BUCKET_RUNNING, now);

    switch (data->reason) {
      case RUBY_INTERNAL_THREAD_REASON_PREEMPTED:
      case RUBY_INTERNAL_THREAD_REASON_PASS:
        break;
      case RUBY_INTERNAL_THREAD_REASON_QUEUE:
      case RUBY_INTERNAL_THREAD_REASON_CONDVAR:
        account->lead_in_from = 0; /* a worker is given a job */
        break;
      default:
        if (blocked >= IDLE_NS) account->lead_in_from = 0;
    }

    account->wait_at_ready = account->totals.ns[BUCKET_GVL_WAIT];
    if (data->contended && !account->lead_in_from) {
        account->lead_in_from = now;
        account->wait_at_lead_in = account->wait_at_ready;
    }
}

static void
on_event(rb_event_flag_t event, const rb_internal_thread_event_data_t *data, void *unused)
{
    struct thread_record *record = thread_record_of(data->thread);
    if (RB_UNLIKELY(!record)) return;

    struct account *account = &record->account;
    begin_write(record);
    if (RB_UNLIKELY(account->session != last_session)) open_account(account, bucket_before(event, data));

    switch (event) {
      case RUBY_INTERNAL_THREAD_EVENT_READY:
        on_ready(account, data);
        break;
      case RUBY_INTERNAL_THREAD_EVENT_RESUMED:
        if (account->bucket != BUCKET_RUNNING) move(account, BUCKET_RUNNING, now_ns());
        account->totals.last_gvl_wait = account->totals.ns[BUCKET_GVL_WAIT] - account->wait_at_ready;
        break;
      case RUBY_INTERNAL_THREAD_EVENT_SUSPENDED:
        if (move(account, bucket_after(event, data->reason), now_ns()) >= BUSY_NS) account->lead_in_from = 0;
        account->totals.releases += data->reason != RUBY_INTERNAL_THREAD_REASON_EXIT;
        account->totals.preemptions += data->reason == RUBY_INTERNAL_THREAD_REASON_PREEMPTED;
        break;
      case RUBY_INTERNAL_THREAD_EVENT_GC_ENTER:
      case RUBY_INTERNAL_THREAD_EVENT_GC_STOP:
        account->before_gc = account->bucket;
        move(account, BUCKET_GC, now_ns());
        break;
      case RUBY_INTERNAL_THREAD_EVENT_GC_EXIT:
      case RUBY_INTERNAL_THREAD_EVENT_GC_CONTINUE:
        move(account, account->before_gc, now_ns());
        break;
    }
    end_write(record);
}

uint64_t
accounting_read(VALUE thread, struct totals *totals)
{
    struct thread_record *record = thread_record_find(thread);
    struct account account = {0};

    if (record) copy_account(record, &account);

    uint64_t now = now_ns();
    if (accounting_enabled()) {
        if (account.session != last_session) open_account(&account, present_bucket(thread));

        bool vanished = account.forked_at > account.since && rb_internal_thread_last_event(thread) == RUBY_INTERNAL_THREAD_EVENT_EXITED;
        move(&account, BUCKET_NONE, vanished ? account.forked_at : now);
    }
    *totals = account.totals;
    return now;
}

struct lead_in
accounting_take_lead_in(VALUE thread, uint64_t now)
{
    struct thread_record *record = thread_record_find(thread);
    struct lead_in lead_in = {0};

    if (!record || !accounting_enabled()) return lead_in;

    struct account *account = &record->account;
    if (account->session == last_session && account->lead_in_from && now - account->since < BUSY_NS) {
        lead_in.elapsed = now - account->lead_in_from;
        lead_in.gvl_wait = account->totals.ns[BUCKET_GVL_WAIT] - account->wait_at_lead_in;
    }
    account->lead_in_from = 0;
    return lead_in;
}

bool
accounting_enabled(void)
{
    return atomic_load_explicit(&session, memory_order_acquire) != 0;
}

bool
accounting_ever_enabled(void)
{
    return last_session != 0;
}

static void
note_alive(struct thread_record *record)
{
    record->account.alive_in = last_session + 1;
}

bool
accounting_enable(void)
{
    thread_record_each_listed(note_alive); /* other threads can run in here */
    if (hook) return false;

    enabled_at = now_ns();
    last_session++;
    hook = rb_internal_thread_add_event_hook(on_event, RUBY_INTERNAL_THREAD_EVENT_MASK | GC_THREAD_EVENTS, NULL);
    atomic_store(&session, last_session);
    return true;
}

static void
open_idle_account(struct thread_record *record)
{
    begin_write(record);
    if (record->account.session != last_session) open_account(&record->account, present_bucket(record->thread));
    record->account.forked_at = 0; /* it is alive */
    end_write(record);
}

static void
close_account(struct thread_record *record, void *now)
{
    struct account *account = &record->account;

    begin_write(record);
    move(account, BUCKET_NONE, account->forked_at > account->since ? account->forked_at : *(uint64_t *)now);
    end_write(record);
}

bool
accounting_disable(void)
{
    if (!hook) return false;

    rb_internal_thread_remove_event_hook(hook);
    hook = NULL;

    uint64_t now = now_ns();
    thread_record_each_listed(open_idle_account);
    thread_record_each(close_account, &now);
    atomic_store(&session, 0);
    return true;
}

/* The thread that forked has an event before it can vanish, which makes this count for nothing. */
static void
note_fork(struct thread_record *record, void *now)
{
    atomic_store(&record->account_version, 0); /* its writer may be gone */
    if (record->account.alive_in == last_session && record->account.session != last_session) open_idle_account(record);
    if (record->account.forked_at <= record->account.since) record->account.forked_at = *(uint64_t *)now;
}

static void
after_fork_in_child(void)
{
    uint64_t now = now_ns();

    if (hook) thread_record_each(note_fork, &now);
}

void
accounting_init(void)
{
    pthread_atfork(NULL, NULL, after_fork_in_child);
}
