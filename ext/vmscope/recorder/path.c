/*
 * Ids would give each request a name of its own, and tokens are secrets.  A segment of a path is taken for one if it:
 *
 *   - is a number, or begins with one and a hyphen                   42, 42-nuts-and-bolts
 *   - has three digits                                               a1b2c3, 550e8400-e29b-41d4-a716-446655440000
 *   - has a digit in a word of 16 characters or more                 abcdefghijk7mnop, but not oauth2callback
 *   - is 16 or more long, and has a capital after its first letter   xKqpzrtw-mnbvcdfg, but not Terms-and-conditions
 *   - has a character that routes do not                             ann@example.com, %E2%9C%93
 *
 * An extension of up to five letters stays, as in /items/:id.json, except after such a character.
 */
#include "path.h"

#define ID ":id"
#define MANY_DIGITS 3
#define LONG_WORD 16
#define MAX_EXTENSION 5

static size_t
size_without_extension(const char *segment, size_t size)
{
    size_t stem = size;

    while (stem > 0 && size - stem < MAX_EXTENSION && rb_isalpha(segment[stem - 1])) stem--;
    return stem > 1 && stem < size && segment[stem - 1] == '.' ? stem - 1 : size;
}

static bool
is_separator(char c)
{
    return c == '-' || c == '_' || c == '.';
}

static bool
is_plain(const char *segment, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (!rb_isalnum(segment[i]) && !is_separator(segment[i])) return false;
    }
    return true;
}

static bool
is_id(const char *stem, size_t size)
{
    size_t leading = 0, digits = 0, capitals = 0, word = 0;
    bool mixed = false;

    while (leading < size && rb_isdigit(stem[leading])) leading++;
    if (leading > 0 && (leading == size || stem[leading] == '-')) return true;

    for (size_t i = 0; i < size; i++) {
        digits += rb_isdigit(stem[i]) != 0;
        capitals += i > 0 && rb_isupper(stem[i]);
        word = is_separator(stem[i]) ? 0 : word + 1;
        mixed = word > 0 && (mixed || rb_isdigit(stem[i]));
        if (mixed && word >= LONG_WORD) return true;
    }
    return digits >= MANY_DIGITS || (size >= LONG_WORD && capitals > 0);
}

void
span_name_append_path(struct span_name *name, VALUE path)
{
    VALUE text = recorded_text(path);
    const char *at = RSTRING_PTR(text), *const end = RSTRING_END(text);

    while (at < end && name->size < sizeof(name->bytes)) {
        const char *const slash = memchr(at, '/', (size_t)(end - at));
        const size_t size = (size_t)((slash ? slash : end) - at), stem = size_without_extension(at, size);
        const size_t folded = !is_plain(at, size) ? size : is_id(at, stem) ? stem : 0;

        if (folded) span_name_append_bytes(name, ID, sizeof(ID) - 1);
        span_name_append_bytes(name, at + folded, size - folded + (slash != NULL));
        at += size + (slash != NULL);
    }
    RB_GC_GUARD(text);
}
