#ifndef VMSCOPE_THREAD_TIME_H
#define VMSCOPE_THREAD_TIME_H

#include "account.h"

#define TOTALS_MEMBERS "running", "gc", "gvl_wait", "blocked", "wall", "blocked_by", "last_gvl_wait", "releases", "preemptions"

struct lead_in {
    uint64_t elapsed, gvl_wait;
};

/* accounting.c */
void accounting_init(void);
bool accounting_enable(void);
bool accounting_disable(void);
bool accounting_enabled(void);
bool accounting_ever_enabled(void);

/* Any thread's totals up to now, which it returns. */
uint64_t accounting_read(VALUE thread, struct totals *totals);

/* Ends the current thread's lead-in, and returns it. */
struct lead_in accounting_take_lead_in(VALUE thread, uint64_t now);

/* thread_time.c */
void totals_subtract(struct totals *totals, const struct totals *earlier);
uint64_t totals_blocked(const struct totals *totals);

/* An instance of a Data class that begins with TOTALS_MEMBERS, not frozen yet. */
VALUE totals_to_data(VALUE klass, const struct totals *totals);

#endif
