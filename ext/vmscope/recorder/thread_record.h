/* What the recorder keeps on each thread.  A record is freed with its Thread. */
#ifndef VMSCOPE_THREAD_RECORD_H
#define VMSCOPE_THREAD_RECORD_H

#include "ruby/ruby.h"
#include "ruby/thread.h"
#include "account.h"
#include <stdatomic.h>

#define GC_THREAD_EVENTS (RUBY_INTERNAL_THREAD_EVENT_GC_ENTER | RUBY_INTERNAL_THREAD_EVENT_GC_EXIT | \
                          RUBY_INTERNAL_THREAD_EVENT_GC_STOP | RUBY_INTERNAL_THREAD_EVENT_GC_CONTINUE)
#define FIBER_IDS 16

/*
 * The VM delivers one event of a thread at a time, so its callbacks and the thread itself write
 * to its record with no lock.
 */
struct thread_record {
    struct thread_record *previous, *next; /* under the list's lock */
    VALUE thread;                          /* valid only until the thread exits */
    uint32_t id;

    /* ThreadTime's.  The version is odd while the account is being written. */
    atomic_uint account_version;
    struct account account;

    /* The timeline's */
    _Atomic uint64_t status;               /* see timeline_status() */
    uint64_t held_since;                   /* 0 while it waits for the GVL */
    uint64_t unlocated, unlocated_at;      /* the index and time of a SUSPENDED without a whole location */
    uint32_t fiber_ids[FIBER_IDS];         /* by depth */
};

extern rb_internal_thread_specific_key_t thread_record_key;

void thread_record_init(void);
struct thread_record *thread_record_create(VALUE thread);

/* The function must neither allocate from Ruby nor raise. */
void thread_record_each(void (*func)(struct thread_record *, void *), void *data);

/* For each living thread of the current Ractor. */
void thread_record_each_listed(void (*func)(struct thread_record *));

static inline struct thread_record *
thread_record_find(VALUE thread)
{
    return rb_internal_thread_specific_get(thread, thread_record_key);
}

/* Allocates at a thread's first event only.  NULL if that fails. */
static inline struct thread_record *
thread_record_of(VALUE thread)
{
    struct thread_record *record = thread_record_find(thread);

    return RB_LIKELY(record) ? record : thread_record_create(thread);
}

#endif
