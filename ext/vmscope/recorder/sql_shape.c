/*
 * VMScope::SQL.shape: a statement without its literals and comments, which can hold secrets.  It is in C as it
 * runs for every query.  Where dialects disagree on the end of a literal, the rest of the statement is left out.
 */
#include "attributes.h"
#include "../core/native.h"
#include "ruby/encoding.h"
#include <stdbool.h>
#include <string.h>
#include <zlib.h>

#define MAX_SHAPE_BYTES 8192
#define CUT " ..."

/* A longer shape loses most of its list of columns, and then its end. */
#define SHOWN_BYTES 480
#define SHOWN_COLUMNS_BYTES 60

/* In MySQL double quotes enclose a string, and in SQLite they can. */
enum dialect { STANDARD, MYSQL, SQLITE };

struct shaper {
    const char *at, *end;
    enum dialect dialect;
    bool cut;
    int depth;
    size_t size;
    size_t from, first_string; /* where the statement's own FROM is, and where its first string ends; or 0 */
    char shape[MAX_SHAPE_BYTES];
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

static bool
ends_with(const struct shaper *shaper, const char *text)
{
    const size_t size = strlen(text);

    return shaper->size >= size && st_locale_insensitive_strncasecmp(shaper->shape + shaper->size - size, text, size) == 0;
}

/* Takes the text off the end of the shape, if it is there. */
static bool
take_back(struct shaper *shaper, const char *text)
{
    if (!ends_with(shaper, text)) return false;

    shaper->size -= strlen(text);
    return true;
}

/* Whether the shape ends with one of these, or with that and a space. */
static bool
comes_after(const struct shaper *shaper, const char *const *texts)
{
    const size_t size = shaper->size - ends_with(shaper, " ");

    for (; *texts; texts++) {
        const size_t length = strlen(*texts);
        if (size >= length && st_locale_insensitive_strncasecmp(shaper->shape + size - length, *texts, length) == 0) return true;
    }
    return false;
}

#define AFTER(shaper, ...) comes_after(shaper, (const char *const[]){__VA_ARGS__, NULL})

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
    if (shaper->size > 0 && !ends_with(shaper, " ") && !ends_with(shaper, "(")) put(shaper, " ", 1);
}

/* A list of values is one, whatever its length, and a sign is part of its number. */
static void
put_value(struct shaper *shaper)
{
    if (shaper->size > 1 && shaper->shape[shaper->size - 2] && strchr(" (,=<>", shaper->shape[shaper->size - 2])) take_back(shaper, "-");
    (void)(take_back(shaper, "?, ") || take_back(shaper, "?,") || take_back(shaper, "? , "));
    put(shaper, "?", 1);
}

/* So is a list of rows. */
static void
put_closing(struct shaper *shaper)
{
    shaper->depth--;
    take_back(shaper, " ");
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

/*
 * A value with an apostrophe that nobody escaped turns the statement inside out, so that later strings seem to be SQL.
 * Then a word follows a closing quote, or a quote is never closed.
 */
static void
pass_value(struct shaper *shaper)
{
    put_value(shaper);
    if (!shaper->first_string) shaper->first_string = shaper->size;
    pass_quoted(shaper);
    if (shaper->at == shaper->end ? !shaper->cut : shaper->cut || !is_word(*shaper->at)) return;

    shaper->cut = true;
    if (shaper->size > shaper->first_string) shaper->size = shaper->first_string;
    if (shaper->from >= shaper->size) shaper->from = 0;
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

/* It takes in 1.5e-3, 0xFF, $1 and ?1. */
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

static bool
is_keyword(const char *word, size_t size, const char *keyword)
{
    return size == strlen(keyword) && st_locale_insensitive_strncasecmp(word, keyword, size) == 0;
}

static void
read_word(struct shaper *shaper)
{
    const char *const word = shaper->at;

    while (shaper->at < shaper->end && is_word(*shaper->at)) shaper->at++;

    const size_t size = (size_t)(shaper->at - word);
    if (is_keyword(word, size, "true") || is_keyword(word, size, "false") || (is_keyword(word, size, "null") && AFTER(shaper, "(", ",", "="))) {
        put_value(shaper);
        return;
    }
    if (!shaper->from && shaper->depth == 0 && is_keyword(word, size, "from")) shaper->from = shaper->size;
    put(shaper, word, size);
}

/* SQLite takes one that names no column for a string. */
static void
read_quoted_name(struct shaper *shaper)
{
    const char *const first = shaper->at;

    pass_quoted(shaper);
    if (shaper->dialect == SQLITE && !is_next(shaper, ".", 1) &&
        AFTER(shaper, "=", "<", ">", "||", "?,", " like", " glob", " between", "? and", " then", " else", " in (", "values (", "?), (")) {
        put_value(shaper);
    }
    else {
        put(shaper, first, (size_t)(shaper->at - first));
    }
}

static void
read_bracketed_name(struct shaper *shaper)
{
    const char *const last = memchr(shaper->at, ']', (size_t)(shaper->end - shaper->at));

    if (!last) shaper->cut = true;
    else if (memchr(shaper->at, '\'', (size_t)(last - shaper->at))) put(shaper, "[?]", 3);
    else put(shaper, shaper->at, (size_t)(last + 1 - shaper->at));
    shaper->at = last ? last + 1 : shaper->end;
}

static bool
is_line_comment(const struct shaper *shaper)
{
    if (shaper->dialect != MYSQL) return is_next(shaper, "--", 2);

    return *shaper->at == '#' || (is_next(shaper, "--", 2) && (shaper->at + 2 == shaper->end || (unsigned char)shaper->at[2] <= ' '));
}

static void
read_token(struct shaper *shaper)
{
    const char c = *shaper->at, next = shaper->at + 1 < shaper->end ? shaper->at[1] : ' ';

    if (c == '\'' || (c == '"' && shaper->dialect == MYSQL)) {
        pass_value(shaper);
    }
    else if (rb_isdigit(c) || ((c == '$' || c == '.' || c == '?') && rb_isdigit(next))) {
        pass_number(shaper);
    }
    else if (is_word(c) && c != '$') {
        read_word(shaper);
    }
    else if (c == '"' || c == '`') {
        read_quoted_name(shaper);
    }
    else if (c == '[' && shaper->dialect == SQLITE) {
        read_bracketed_name(shaper);
    }
    else if (c == '/' && next == '*') {
        pass_comment(shaper);
    }
    else if (is_line_comment(shaper)) {
        pass_line(shaper);
    }
    else if (c != '$' || !pass_dollar_quoted(shaper)) {
        shaper->at++;
        shaper->depth += c == '(';
        if (rb_isspace(c)) put_space(shaper);
        else if (c == '?') put_value(shaper);
        else if (c == ')') put_closing(shaper);
        else put(shaper, &c, 1);
    }
}

/* Where its end is left out, a hash tells it from others that begin alike. */
static VALUE
shortened(const struct shaper *shaper)
{
    const size_t from = shaper->from > SHOWN_COLUMNS_BYTES + sizeof(CUT) ? shaper->from : 0;
    VALUE shape = rb_utf8_str_new(shaper->shape, from ? SHOWN_COLUMNS_BYTES : 0);

    if (from) rb_str_cat_cstr(shape, CUT " ");

    const size_t room = SHOWN_BYTES - (size_t)RSTRING_LEN(shape), rest = shaper->size - from;
    rb_str_cat(shape, shaper->shape + from, (long)(rest < room ? rest : room));
    if (rest > room) return rb_str_catf(shape, CUT " #%08lx", crc32(0, (const Bytef *)shaper->shape, (uInt)shaper->size));
    return shaper->cut ? rb_str_cat_cstr(shape, CUT) : shape;
}

static VALUE
sql_shape(VALUE self, VALUE sql, VALUE dialect)
{
    VALUE text = recorded_text(StringValue(sql));
    struct shaper shaper;

    shaper.at = RSTRING_PTR(text);
    shaper.end = RSTRING_END(text);
    shaper.dialect = dialect == ID2SYM(rb_intern("mysql")) ? MYSQL : dialect == ID2SYM(rb_intern("sqlite")) ? SQLITE : STANDARD;
    shaper.cut = !rb_enc_asciicompat(rb_enc_get(text));
    shaper.size = shaper.from = shaper.first_string = 0;
    shaper.depth = 0;
    while (shaper.at < shaper.end && !shaper.cut) read_token(&shaper);
    RB_GC_GUARD(text);

    take_back(&shaper, " ");
    if (shaper.size > SHOWN_BYTES) return shortened(&shaper);

    VALUE shape = rb_utf8_str_new(shaper.shape, (long)shaper.size);
    return shaper.cut ? rb_str_cat_cstr(shape, CUT) : shape;
}

void
define_sql_shape(VALUE vmscope)
{
    rb_ext_ractor_safe(true);
    rb_define_singleton_method(rb_define_module_under(vmscope, "SQL"), "shape", sql_shape, 2);
    rb_funcall(vmscope, rb_intern("private_constant"), 1, ID2SYM(rb_intern("SQL")));
}
