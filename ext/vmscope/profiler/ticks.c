/*
 * The call profiler's clock.  Reading CLOCK_MONOTONIC would be a third of an event's cost, so where the kernel trusts
 * the CPU's time stamp counter, that is read in its place, and compared with CLOCK_MONOTONIC over the recording.
 */

#include "profiler.h"

static struct clock_reading first, last;

/* The narrowest of a few tries, as the thread may be preempted in one. */
static struct clock_reading
read_both(void)
{
    struct clock_reading best = {0, 0};
    uint64_t narrowest = UINT64_MAX;

    for (int i = 0; i < 4; i++) {
        uint64_t before = clock_ticks(), ns = now_ns(), width = clock_ticks() - before;
        if (width > narrowest) continue;
        narrowest = width;
        best = (struct clock_reading){before + width / 2, ns};
    }
    return best;
}

void
clock_start(void)
{
    if (clock_has_counter) first = read_both();
}

void
clock_stop(void)
{
    if (clock_has_counter) last = read_both();
}

/* The ticks in a stretch of time since clock_start(), at the rate so far. */
uint64_t
clock_import(uint64_t ns)
{
#ifdef __x86_64__
    if (clock_has_counter && ns) {
        const struct clock_reading latest = read_both();
        if (latest.ns > first.ns) return (uint64_t)((unsigned __int128)ns * (latest.ticks - first.ticks) / (latest.ns - first.ns));
    }
#endif
    return ns;
}

/* For a time between clock_start() and clock_stop().  It rounds down, so parts never exceed their whole. */
VALUE
clock_export(uint64_t ticks)
{
#ifdef __x86_64__
    if (last.ticks > first.ticks) {
        return ULL2NUM((uint64_t)((unsigned __int128)ticks * (last.ns - first.ns) / (last.ticks - first.ticks)));
    }
#endif
    return ULL2NUM(ticks);
}
