/* The Server-Timing header.  In Ruby, formatting it and looking for it would cost more than all else in a request. */
#include "../core/clock.h"
#include "../core/native.h"
#include "ruby/encoding.h"
#include <string.h>

#define NAME "server-timing"
#define MAX_DIGITS 20
#define PUT_TEXT(out, text) ((char *)memcpy(out, text, sizeof(text) - 1) + sizeof(text) - 1)

/* In milliseconds, to three places. */
static char *
put_duration(char *out, VALUE ns)
{
    char digits[MAX_DIGITS];
    int count = 0;

    for (uint64_t us = (NUM2ULL(ns) + NS_PER_US / 2) / NS_PER_US; us || count < 4; us /= 10) digits[count++] = (char)('0' + us % 10);
    while (count--) {
        *out++ = digits[count];
        if (count == 3) *out++ = '.';
    }
    return out;
}

static VALUE
server_timing_metrics(VALUE self, VALUE running, VALUE gc, VALUE gvl_wait, VALUE blocked)
{
    char text[4 * (sizeof(", gvl_wait;dur=.") + MAX_DIGITS)], *end = text;

    end = put_duration(PUT_TEXT(end, "running;dur="), running);
    end = put_duration(PUT_TEXT(end, ", gc;dur="), gc);
    end = put_duration(PUT_TEXT(end, ", gvl_wait;dur="), gvl_wait);
    end = put_duration(PUT_TEXT(end, ", blocked;dur="), blocked);

    VALUE metrics = rb_utf8_str_new(text, end - text);
    RB_ENC_CODERANGE_SET(metrics, RUBY_ENC_CODERANGE_7BIT); /* or the server would scan it */
    return metrics;
}

/* Rack 2 allows a name in any case. */
static int
find_name(VALUE key, VALUE value, VALUE found)
{
    if (!RB_TYPE_P(key, T_STRING) || RSTRING_LEN(key) != sizeof(NAME) - 1 || st_locale_insensitive_strncasecmp(RSTRING_PTR(key), NAME, sizeof(NAME) - 1)) {
        return ST_CONTINUE;
    }
    *(VALUE *)found = key;
    return ST_STOP;
}

/* The name that these headers have for it, or nil. */
static VALUE
server_timing_name(VALUE self, VALUE headers)
{
    VALUE name = Qnil;

    Check_Type(headers, T_HASH);
    rb_hash_foreach(headers, find_name, (VALUE)&name);
    return name;
}

void
define_server_timing(VALUE request)
{
    rb_define_singleton_method(request, "server_timing", server_timing_metrics, 4);
    rb_define_singleton_method(request, "server_timing_name", server_timing_name, 1);
}
