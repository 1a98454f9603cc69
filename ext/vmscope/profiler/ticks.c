/*
 * The call profiler's clock.  Reading CLOCK_MONOTONIC would be a third of an event's cost, so where the kernel trusts
 * the CPU's time stamp counter, that is read in its place, and compared with CLOCK_MONOTONIC over the recording.
 */

#include <stdio.h>
#include <string.h>

#include "profiler.h"

bool clock_is_counter;

struct reading {
    uint64_t ticks, ns;
};

static struct reading first, last;

/* The narrowest of a few tries, as the thread may be preempted in one. */
static struct reading
read_both(void)
{
    struct reading best = {0, 0};
    uint64_t narrowest = UINT64_MAX;

    for (int i = 0; i < 4; i++) {
        uint64_t before = clock_ticks(), ns = now_ns(), width = clock_ticks() - before;
        if (width > narrowest) continue;
        narrowest = width;
        best = (struct reading){before + width / 2, ns};
    }
    return best;
}

/* Linux takes the counter off this list if it finds it unsteady, or different between CPUs. */
void
clock_init(void)
{
#ifdef __x86_64__
    FILE *sources = fopen("/sys/devices/system/clocksource/clocksource0/available_clocksource", "re");
    char name[32];

    if (!sources) return;
    while (fscanf(sources, "%31s", name) == 1) clock_is_counter |= strcmp(name, "tsc") == 0;
    fclose(sources);
#endif
}

void
clock_start(void)
{
    if (clock_is_counter) first = read_both();
}

void
clock_stop(void)
{
    if (clock_is_counter) last = read_both();
}

/* The ticks in a stretch of time since clock_start(), at the rate so far. */
uint64_t
clock_import(uint64_t ns)
{
#ifdef __x86_64__
    if (clock_is_counter && ns) {
        const struct reading latest = read_both();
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
