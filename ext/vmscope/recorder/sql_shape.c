/*
 * VMScope::SQL.shape: a statement without its literals and comments, which can hold secrets.  It is in C as it
 * runs for every query.  Where dialects disagree on the end of a literal, the rest of the statement is left out.
 */
#include "attributes.h"
#include "../core/native.h"
#include <stdbool.h>
#include <string.h>

#define MAX_SHAPE_BYTES 480
#define CUT " ..."

struct shaper {
    const char *at, *end;
    bool mysql, cut;
    size_t size;
    char shape[MAX_SHAPE_BYTES + sizeof(CUT)];
};

static bool
is_word(char c)
{
    return rb_isalnum(c) || c == '_' || c == '$' || (unsigned char)c >= 0x80;
}

static bool
is_next(const struct shaper *shaper, const char *text, size_t size)
{
    return (size_t)(shaper->end - shaper->at) >= size && memcmp(shaper->at, text, size) == 0;
}

/* Takes the text off the end of the shape, if it is there. */
static bool
take_back(struct shaper *shaper, const char *text)
{
    const size_t size = strlen(text);
    if (shaper->size < size || memcmp(shaper->shape + shaper->size - size, text, size) != 0) return false;

    shaper->size -= size;
    return true;
}

static void
put(struct shaper *shaper, const char *bytes, size_t size)
{
    if (size > MAX_SHAPE_BYTES - shaper->size) shaper->cut = true;
    if (shaper->cut) return;

    memcpy(shaper->shape + shaper->size, bytes, size);
    shaper->size += size;
}

static void
put_space(struct shaper *shaper)
{
    if (shaper->size > 0 && shaper->shape[shaper->size - 1] != ' ') put(shaper, " ", 1);
}

/* A list of values is one, whatever its length, and a sign is part of its number. */
static void
put_value(struct shaper *shaper)
{
    if (shaper->size > 1 && shaper->shape[shaper->size - 2] && strchr(" (,=<>", shaper->shape[shaper->size - 2])) take_back(shaper, "-");
    (void)(take_back(shaper, "?, ") || take_back(shaper, "?,"));
    put(shaper, "?", 1);
}

/* So is a list of rows. */
static void
put_closing(struct shaper *shaper)
{
    if (take_back(shaper, "(?), (?") || take_back(shaper, "(?),(?")) put(shaper, "(?", 2);
    put(shaper, ")", 1);
}

/* A doubled quote stands for itself.  One after a backslash does so in some dialects and settings, and not in others. */
static void
pass_quoted(struct shaper *shaper)
{
    const char quote = *shaper->at++;

    for (bool escaped = false; shaper->at < shaper->end; shaper->at++) {
        if (*shaper->at != quote) {
            escaped = *shaper->at == '\\' && !escaped;
        }
        else if (escaped) {
            break;
        }
        else if (++shaper->at == shaper->end || *shaper->at != quote) {
            return;
        }
    }
    shaper->cut = true;
}

static void
pass_value(struct shaper *shaper)
{
    put_value(shaper);
    pass_quoted(shaper);
}

/* PostgreSQL nests them, and the others do not. */
static void
pass_comment(struct shaper *shaper)
{
    for (shaper->at += 2; shaper->at < shaper->end && !is_next(shaper, "/*", 2); shaper->at++) {
        if (!is_next(shaper, "*/", 2)) continue;

        shaper->at += 2;
        put_space(shaper);
        return;
    }
    shaper->cut = true;
}

static void
pass_line(struct shaper *shaper)
{
    while (shaper->at < shaper->end && *shaper->at != '\n') shaper->at++;
}

/* It takes in 1.5e-3, 0xFF and $1. */
static void
pass_number(struct shaper *shaper)
{
    for (shaper->at++; shaper->at < shaper->end; shaper->at++) {
        const bool exponent = (*shaper->at == '-' || *shaper->at == '+') && rb_tolower(shaper->at[-1]) == 'e' &&
            shaper->at + 1 < shaper->end && rb_isdigit(shaper->at[1]);
        if (!rb_isalnum(*shaper->at) && *shaper->at != '.' && *shaper->at != '_' && !exponent) break;
    }
    put_value(shaper);
}

/* PostgreSQL's $tag$text$tag$.  Returns false if this is not one. */
static bool
pass_dollar_quoted(struct shaper *shaper)
{
    const char *const tag = shaper->at, *last = tag + 1;

    while (last < shaper->end && *last != '$' && is_word(*last)) last++;
    if (last == shaper->end || *last != '$') return false;

    const size_t size = (size_t)(last + 1 - tag);
    put_value(shaper);
    for (shaper->at = last + 1; shaper->at < shaper->end && !(*shaper->at == '$' && is_next(shaper, tag, size));) shaper->at++;
    if (shaper->at == shaper->end) shaper->cut = true;
    else shaper->at += size;
    return true;
}

static void
copy_name(struct shaper *shaper)
{
    const char *const first = shaper->at;

    if (is_word(*first)) while (shaper->at < shaper->end && is_word(*shaper->at)) shaper->at++;
    else pass_quoted(shaper);
    put(shaper, first, (size_t)(shaper->at - first));
}

static void
read_token(struct shaper *shaper)
{
    const char c = *shaper->at, next = shaper->at + 1 < shaper->end ? shaper->at[1] : ' ';

    if (c == '\'' || (c == '"' && shaper->mysql)) {
        pass_value(shaper);
    }
    else if (rb_isdigit(c) || ((c == '$' || c == '.') && rb_isdigit(next))) {
        pass_number(shaper);
    }
    else if (c == '"' || c == '`' || (is_word(c) && c != '$')) {
        copy_name(shaper);
    }
    else if (c == '/' && next == '*') {
        pass_comment(shaper);
    }
    else if (shaper->mysql ? c == '#' || is_next(shaper, "-- ", 3) || is_next(shaper, "--\t", 3) : c == '-' && next == '-') {
        pass_line(shaper);
    }
    else if (c != '$' || shaper->mysql || !pass_dollar_quoted(shaper)) {
        shaper->at++;
        if (rb_isspace(c)) put_space(shaper);
        else if (c == '?') put_value(shaper);
        else if (c == ')') put_closing(shaper);
        else put(shaper, &c, 1);
    }
}

/* With `mysql`, double quotes enclose a string and not a name. */
static VALUE
sql_shape(VALUE self, VALUE sql, VALUE mysql)
{
    VALUE text = recorded_text(StringValue(sql));
    struct shaper shaper;

    shaper.at = RSTRING_PTR(text);
    shaper.end = RSTRING_END(text);
    shaper.mysql = RTEST(mysql);
    shaper.cut = false;
    shaper.size = 0;
    while (shaper.at < shaper.end && !shaper.cut) read_token(&shaper);
    RB_GC_GUARD(text);

    take_back(&shaper, " ");
    if (shaper.cut) memcpy(shaper.shape + shaper.size, CUT, sizeof(CUT) - 1);
    return rb_utf8_str_new(shaper.shape, (long)(shaper.size + (shaper.cut ? sizeof(CUT) - 1 : 0)));
}

void
define_sql_shape(VALUE vmscope)
{
    rb_ext_ractor_safe(true);
    rb_define_singleton_method(rb_define_module_under(vmscope, "SQL"), "shape", sql_shape, 2);
    rb_funcall(vmscope, rb_intern("private_constant"), 1, ID2SYM(rb_intern("SQL")));
}
