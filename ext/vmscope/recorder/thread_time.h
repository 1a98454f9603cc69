#ifndef VMSCOPE_THREAD_TIME_H
#define VMSCOPE_THREAD_TIME_H

#include "../core/account.h"

#define TOTALS_MEMBER_COUNT 9
#define TOTALS_MEMBERS "running", "gc", "gvl_wait", "blocked", "wall", "blocked_by", "last_gvl_wait", "releases", "preemptions"

bool thread_time_enabled(void);

/* An instance of a Data class that begins with TOTALS_MEMBERS and ends with "off_cpu", not frozen yet. */
VALUE totals_to_data(VALUE klass, const struct totals *totals);

#endif
