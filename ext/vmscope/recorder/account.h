/* A thread's time, split by what it was doing.  Each nanosecond goes to one bucket. */
#ifndef VMSCOPE_ACCOUNT_H
#define VMSCOPE_ACCOUNT_H

#include "ruby/ruby.h"
#include "ruby/thread.h"
#include "clock.h"

#define REASON_COUNT (RUBY_INTERNAL_THREAD_REASON_EXIT + 1)

enum bucket {
    BUCKET_NONE, /* before the thread first wants the GVL, and after its end */
    BUCKET_RUNNING,
    BUCKET_GC,
    BUCKET_GVL_WAIT,
    BUCKET_BLOCKED, /* plus the reason */
    BUCKET_COUNT = BUCKET_BLOCKED + REASON_COUNT
};

struct totals {
    uint64_t ns[BUCKET_COUNT];
    uint64_t last_gvl_wait, releases, preemptions;
};

struct account {
    struct totals totals;   /* up to `since` */
    unsigned int session;   /* of ThreadTime.enable; the rest means nothing in another */
    unsigned int alive_in;  /* a session at whose start the thread was alive */
    enum bucket bucket, before_gc;
    uint64_t since;
    uint64_t forked_at;     /* the first fork after `since`, if it is greater */
    uint64_t wait_at_ready; /* the total wait for the GVL at the last READY */

    /* The lead-in: the waits for the GVL since the thread was last idle or busy. */
    uint64_t lead_in_from;  /* 0 if there has been none */
    uint64_t wait_at_lead_in;
};

#endif
