/*
 * A clock for profiler_clock_test.rb, which both preloads and requires this.  The profiler's reads of it move it
 * by a set tick, and otherwise it moves only when told to.  The rest of the process gets the real clocks.
 */

#include "ruby/ruby.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static _Atomic uint64_t now = 1, tick;

int
clock_gettime(clockid_t clock, struct timespec *time)
{
    Dl_info caller;

    if (!dladdr(__builtin_return_address(0), &caller) || !strstr(caller.dli_fname, "/native.")) {
        return (int)syscall(SYS_clock_gettime, clock, time);
    }

    uint64_t reading = now += tick;
    *time = (struct timespec){(time_t)(reading / 1000000000), (long)(reading % 1000000000)};
    return 0;
}

/* With no list of clock sources, the profiler does not read the CPU's counter. */
FILE *
fopen(const char *path, const char *mode)
{
    FILE *(*real)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");

    return strstr(path, "/available_clocksource") ? NULL : real(path, mode);
}

static VALUE
advance(VALUE self, VALUE ns)
{
    now += NUM2ULL(ns);
    return Qnil;
}

static VALUE
set_tick(VALUE self, VALUE ns)
{
    tick = NUM2ULL(ns);
    return Qnil;
}

void
Init_profiler_clock(void)
{
    VALUE module = rb_define_module("Clock");

    rb_define_singleton_method(module, "advance", advance, 1);
    rb_define_singleton_method(module, "tick=", set_tick, 1);
}
