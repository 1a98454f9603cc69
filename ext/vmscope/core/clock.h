#ifndef VMSCOPE_CLOCK_H
#define VMSCOPE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

static inline uint64_t
clock_ns(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

/* With a clock source such as tsc, this is no system call. */
static inline uint64_t
now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

/* Two threads may read the clock in one order and use it in the other. */
static inline uint64_t
time_between(uint64_t earlier, uint64_t later)
{
    return later > earlier ? later - earlier : 0;
}

#endif
