#include "clock.h"
#include <stdio.h>
#include <string.h>

/* A reading of both clocks that took longer than this was interrupted. */
#define WIDEST_READING_TICKS 1000

/* Over this long, the rate is known to within a few nanoseconds in QUICK_TICKS. */
#define LEAST_BASE_NS (16 * NS_PER_MS)

bool clock_has_counter;

/* Linux takes the counter off this list if it finds it unsteady, or different between CPUs. */
void
clock_init(void)
{
#ifdef __x86_64__
    FILE *sources = fopen("/sys/devices/system/clocksource/clocksource0/available_clocksource", "re");
    char name[32];

    if (!sources) return;
    while (fscanf(sources, "%31s", name) == 1) clock_has_counter |= strcmp(name, "tsc") == 0;
    fclose(sources);
#endif
}

/* The counter is read last, so that a time told from it is never ahead of the clock. */
uint64_t
quick_clock_set(struct quick_clock *clock)
{
    if (!clock_has_counter) return now_ns();

    const uint64_t before = counter_ticks(), ns = now_ns(), ticks = counter_ticks();
    if (ticks - before > WIDEST_READING_TICKS) return ns;

    const uint64_t elapsed = ns - clock->base.ns, counted = time_between(clock->base.ticks, ticks);
    clock->latest = (struct clock_reading){ticks, ns};
    if (elapsed >= LEAST_BASE_NS) {
        clock->rate = elapsed < NS_PER_S && counted ? (elapsed << 32) / counted : 0;
        clock->base = clock->latest;
    }
    return ns;
}
