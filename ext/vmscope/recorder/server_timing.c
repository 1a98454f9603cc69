/* The value of a Server-Timing header.  Formatting four Floats would cost more than all else in a request. */
#include "../core/clock.h"
#include "../core/native.h"
#include <string.h>

#define METRICS 4
#define MAX_DIGITS 20

/* In milliseconds, to three places. */
static char *
put_duration(char *out, uint64_t ns)
{
    char digits[MAX_DIGITS];
    int count = 0;

    for (uint64_t us = (ns + NS_PER_US / 2) / NS_PER_US; us || count < 4; us /= 10) digits[count++] = (char)('0' + us % 10);
    while (count--) {
        *out++ = digits[count];
        if (count == 3) *out++ = '.';
    }
    return out;
}

static VALUE
server_timing_metrics(VALUE self, VALUE running, VALUE gc, VALUE gvl_wait, VALUE blocked)
{
    static const char labels[METRICS][16] = {"running;dur=", ", gc;dur=", ", gvl_wait;dur=", ", blocked;dur="};
    const VALUE times[METRICS] = {running, gc, gvl_wait, blocked};
    char text[METRICS * (sizeof(*labels) + MAX_DIGITS)], *end = text;

    for (int i = 0; i < METRICS; i++) end = put_duration(stpcpy(end, labels[i]), NUM2ULL(times[i]));
    return rb_utf8_str_new(text, end - text);
}

void
define_server_timing(VALUE request)
{
    rb_define_singleton_method(request, "server_timing", server_timing_metrics, 4);
}
