/*
 * Ids would give each request a name of its own, and tokens are secrets.  A segment of a path is taken for one if it:
 *
 *   - is a number, or begins with one and a hyphen        42, 42-nuts-and-bolts
 *   - has three digits, and is no version                 550e8400-e29b-41d4, user123, but not v1.0.2
 *   - has a word with digits in two places                a1fbc2d, but not i18n
 *   - has a word of 16 or more with a digit               abcdefghijk7mnop, but not oauth2callback
 *   - is 6 or more long, with capitals as no name has     xKmPqz, but not getUserPreferences or zh-Hant-TW
 *   - has a character that is not a letter, a digit, `-`, `_` or `.`       ann@example.com, caf%C3%A9
 *
 * An extension stays, as in /items/:id.json, except after such a character.  A short token can look like a word.
 */
#include "path.h"

#define ID ":id"
#define DIGITS "0123456789"
#define MANY_DIGITS 3
#define LONG_WORD 16
#define LEAST_MIXED 6
#define MAX_EXTENSION 12

/* Such as .json, .turbo_stream and .mp4. */
static size_t
size_without_extension(const char *segment, size_t size)
{
    const size_t last = size - (size > 0 && rb_isdigit(segment[size - 1]));
    size_t stem = last;

    while (stem > 0 && size - stem < MAX_EXTENSION && (rb_islower(segment[stem - 1]) || segment[stem - 1] == '_')) stem--;
    return stem > 1 && stem < last && segment[stem - 1] == '.' ? stem - 1 : size;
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

static size_t
count_leading(const char *text, size_t size, const char *characters)
{
    size_t count = 0;

    while (count < size && strchr(characters, text[count])) count++;
    return count;
}

static bool
has_random_word(const char *stem, size_t size)
{
    size_t word = 0, numbers = 0;

    for (size_t i = 0; i < size; i++) {
        word = is_separator(stem[i]) ? 0 : word + 1;
        numbers = word == 0 ? 0 : numbers + (rb_isdigit(stem[i]) && (word == 1 || !rb_isdigit(stem[i - 1])));
        if (numbers > 1 || (numbers && word >= LONG_WORD)) return true;
    }
    return false;
}

/* In a name, a capital next to a small letter or a digit begins a word of three letters or more. */
static bool
has_random_capital(const char *stem, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        const char before = i > 0 ? stem[i - 1] : '-', after = i + 1 < size ? stem[i + 1] : '-';

        if (!rb_isupper(stem[i]) || (rb_islower(after) && i + 2 < size && rb_islower(stem[i + 2]) && !rb_isupper(before))) continue;
        if (rb_islower(before) || rb_isdigit(before) || rb_islower(after) || rb_isdigit(after)) return true;
    }
    return false;
}

static bool
is_id(const char *stem, size_t size)
{
    const size_t leading = count_leading(stem, size, DIGITS);
    size_t digits = 0;

    if (leading > 0 && (leading == size || stem[leading] == '-')) return true;
    if (size < LONG_WORD && size > 1 && stem[0] == 'v' && stem[size - 1] != '.' && memchr(stem, '.', size) &&
        count_leading(stem + 1, size - 1, DIGITS ".") == size - 1) {
        return false;
    }
    for (size_t i = 0; i < size; i++) digits += rb_isdigit(stem[i]) != 0;
    return digits >= MANY_DIGITS || has_random_word(stem, size) || (size >= LEAST_MIXED && has_random_capital(stem, size));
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
