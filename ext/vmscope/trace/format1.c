/* Reads format 1, which has 13 sections in a fixed order and its events in columns.  These lists never change. */
#include "dump.h"

#define LONG_DELTA UINT32_MAX
#define LONG_DETAIL 15
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

enum section {
    PROCESS, COMMAND, RUBY_VERSION_TEXT, STRING_SIZES, STRINGS, THREADS, FRAMES, SPANS,
    DELTAS, HEADS, VALUES, LONG_DELTAS, LONG_DETAILS, SECTION_COUNT
};

static const char *const section_names[SECTION_COUNT] = {
    "process", "command", "ruby", "string_sizes", "strings", "threads", "frames", "spans",
    "deltas", "heads", "values", "long_deltas", "long_details",
};

static const char *const reasons[] = {
    "preempted", "pass", "sleep", "io", "mutex", "queue", "condvar", "join", "process", "ractor", "native", "exit",
};

/* Each code's kind, where its value and its detail go, and the greatest detail that it can have. */
static const struct code {
    enum event_kind kind;
    enum field value, detail;
    unsigned int greatest;
} codes[] = {
    {KIND_STARTED, FIELD_COUNT, FIELD_COUNT, 0},
    {KIND_READY, FIELD_WAKER, FIELD_CONTENDED, 1},
    {KIND_RESUMED, FIELD_COUNT, FIELD_COUNT, 0},
    {KIND_SUSPENDED, FIELD_STACK, FIELD_REASON, COUNT_OF(reasons)},
    {KIND_EXITED, FIELD_COUNT, FIELD_COUNT, 0},
    {KIND_GC_ENTER, FIELD_STACK, FIELD_COUNT, 0},
    {KIND_GC_EXIT, FIELD_RUN, FIELD_MAJOR, 1},
    {KIND_GC_STOP, FIELD_COUNT, FIELD_COUNT, 0},
    {KIND_GC_CONTINUE, FIELD_COUNT, FIELD_COUNT, 0},
    {KIND_FIBER_CALL, FIELD_FIBER, FIELD_DEPTH, LONG_DETAIL},
    {KIND_FIBER_RETURN, FIELD_FIBER, FIELD_DEPTH, LONG_DETAIL},
    {KIND_SPAN_BEGIN, FIELD_SPAN, FIELD_LEAD_IN, LONG_DETAIL},
    {KIND_SPAN_END, FIELD_SPAN, FIELD_COUNT, 0},
};

static uint32_t
word(const uint8_t *words, size_t index)
{
    const uint8_t *at = words + 4 * index;

    return at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static uint64_t
long_word(const uint8_t *words, size_t index)
{
    return word(words, 2 * index) | (uint64_t)word(words, 2 * index + 1) << 32;
}

static void
split(const uint8_t *at, size_t size, struct text *sections)
{
    for (int i = 0; i < SECTION_COUNT; i++) {
        if (size < 4 || word(at, 0) > size - 4) corrupt("the %s section is cut off", section_names[i]);
        sections[i] = (struct text){at + 4, word(at, 0)};
        at += 4 + sections[i].size;
        size -= 4 + sections[i].size;
    }
    if (size) corrupt("there are bytes after the last section");
}

static size_t
count_rows(const struct text *sections, enum section section, unsigned int words)
{
    if (sections[section].size % (4 * words)) corrupt("the %s section ends inside a row", section_names[section]);
    return sections[section].size / (4 * words);
}

static void
read_process(struct dump *dump, const struct text *sections)
{
    const uint8_t *process = sections[PROCESS].at;

    if (sections[PROCESS].size != 40) corrupt("the process section has the wrong size");
    dump->pid = long_word(process, 0);
    dump->started_ns = dump->start_ns = dump->logs[LOG_EVENTS].from_ns = long_word(process, 1);
    dump->end_ns = long_word(process, 2);
    dump->epoch_ns = long_word(process, 3);
    dump->logs[LOG_EVENTS].dropped = long_word(process, 4);
    dump->script = sections[COMMAND];
    dump->ruby = sections[RUBY_VERSION_TEXT];
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        PUSH(dump->reasons, (struct text){(const uint8_t *)reasons[i], (uint32_t)strlen(reasons[i])});
    }
}

static void
read_strings(struct dump *dump, const struct text *sections)
{
    const size_t count = count_rows(sections, STRING_SIZES, 1);
    uint64_t total = 0;

    for (size_t i = 0; i < count; i++) {
        const uint32_t size = word(sections[STRING_SIZES].at, i);
        if (total + size <= sections[STRINGS].size) PUSH(dump->strings, (struct text){sections[STRINGS].at + total, size});
        total += size;
    }
    if (total != sections[STRINGS].size) corrupt("the strings do not match their sizes");
}

static uint32_t
checked_string(const struct dump *dump, uint32_t number)
{
    if (number > dump->strings.size) corrupt("there is no string %u", number);
    return number;
}

static void
read_threads(struct dump *dump, const struct text *sections)
{
    for (size_t i = 0, count = count_rows(sections, THREADS, 4); i < count; i++) {
        const uint8_t *row = sections[THREADS].at + 16 * i;
        const uint32_t id = word(row, 0), state = word(row, 3) & 0xff, reason = word(row, 3) >> 8;

        if (map_get(&dump->thread_numbers, id)) corrupt("thread %u is listed twice", id);
        const uint32_t name = checked_string(dump, word(row, 1));
        if (state > STATE_SUSPENDED) corrupt("there is no thread state %u", state);
        if (reason > COUNT_OF(reasons)) corrupt("there is no reason %u", reason);
        PUSH(dump->threads, (struct thread){
            .id = id, .ractor = word(row, 2), .name = name ? dump->strings.at[name - 1] : (struct text){0},
            .state = (uint8_t)state, .reason = (uint8_t)reason, .listed = true,
        });
        map_put(&dump->thread_numbers, id, (uint32_t)dump->threads.size);
    }
}

/* Many frames can name one long string, so each is hashed once. */
static uint32_t
frame_text(struct dump *dump, uint32_t string)
{
    if (!checked_string(dump, string)) return 0;

    while (dump->text_numbers.size < dump->strings.size) PUSH(dump->text_numbers, 0);
    uint32_t *number = &dump->text_numbers.at[string - 1];
    if (!*number) *number = stacks_text(dump, dump->strings.at[string - 1]);
    return *number;
}

/* A location's rows need not be together.  So each frame's number gets four bytes, and can be put straight in place. */
static void
read_locations(struct dump *dump, const struct text *sections)
{
    const size_t count = count_rows(sections, FRAMES, 4);

    for (size_t i = 0; i < count; i++) {
        const uint8_t *row = sections[FRAMES].at + 16 * i;
        const uint32_t id = word(row, 0);

        if (id == 0) corrupt("a frame belongs to no location");
        const uint32_t path = frame_text(dump, word(row, 1)), label = frame_text(dump, word(row, 3));
        stacks_define_frame(dump, (struct frame){FRAME_RUBY, path, label, word(row, 2)});
        if (!stack_number(dump, id)) {
            PUSH(dump->stacks, (struct stack){0});
            PUSH(dump->stack_ids, id);
            map_put(&dump->stack_numbers, id, (uint32_t)dump->stacks.size);
        }
        dump->stacks.at[stack_number(dump, id) - 1].depth++;
    }

    uint32_t end = 0;
    for (size_t i = 0; i < dump->stacks.size; i++) {
        dump->stacks.at[i].offset = end += 4 * dump->stacks.at[i].depth;
        dump->greatest_depth = (uint32_t)most(dump->greatest_depth, dump->stacks.at[i].depth);
    }
    RESERVE(dump->own_frame_lists, end);
    dump->frame_lists = dump->own_frame_lists.at;
    for (size_t i = 0; i < count; i++) {
        struct stack *stack = &dump->stacks.at[stack_number(dump, word(sections[FRAMES].at, 4 * i)) - 1];
        uint8_t *at = dump->own_frame_lists.at + (stack->offset -= 4);

        for (unsigned int byte = 0; byte < 4; byte++) at[byte] = (((i + 1) >> (7 * byte)) & 127) | (byte < 3 ? 128 : 0);
    }
}

static void
read_span_names(struct dump *dump, const struct text *sections)
{
    for (size_t i = 0, count = count_rows(sections, SPANS, 2); i < count; i++) {
        const uint8_t *row = sections[SPANS].at + 8 * i;
        map_put(&dump->span_names, word(row, 0), checked_string(dump, word(row, 1)));
    }
    dump->has_span_names = true;
}

static void
check_times(const struct dump *dump, size_t long_deltas)
{
    size_t used = 0;
    uint64_t time = dump->start_ns;
    bool past_the_end = time > dump->end_ns;

    for (size_t i = 0; i < dump->event_count; i++) {
        uint64_t delta = word(dump->deltas, i);
        if (delta == LONG_DELTA && used++ < long_deltas) delta = long_word(dump->long_deltas, used - 1);
        past_the_end |= delta > dump->end_ns - time;
        time += delta;
    }
    if (used != long_deltas) corrupt("the long deltas do not match the events");
    if (past_the_end) corrupt("its times run past its end");
}

static void
check_heads(const struct dump *dump, size_t long_details)
{
    size_t used = 0;

    for (size_t i = 0; i < dump->event_count; i++) {
        const uint32_t head = word(dump->heads, i), thread = head >> 8, detail = (head >> 4) & 15;

        if (thread == 0 || thread > dump->threads.size) corrupt("an event belongs to no thread");
        if ((head & 15) >= COUNT_OF(codes)) corrupt("there is no kind of event %u", head & 15);

        const struct code *code = &codes[head & 15];
        if (detail > code->greatest || (code->kind == KIND_SUSPENDED && detail == 0)) {
            const struct text name = kind_name(code->kind);
            corrupt("a %.*s event cannot have detail %u", (int)name.size, name.at, detail);
        }
        used += detail == LONG_DETAIL;
    }
    if (used != long_details) corrupt("the long details do not match the events");
}

static void
read_events(struct dump *dump, const struct text *sections)
{
    dump->event_count = sections[HEADS].size / 4;
    for (int column = DELTAS; column <= VALUES; column++) {
        if (sections[column].size != 4 * dump->event_count) corrupt("the columns of its events differ in length");
    }
    dump->deltas = sections[DELTAS].at;
    dump->heads = sections[HEADS].at;
    dump->values = sections[VALUES].at;
    dump->long_deltas = sections[LONG_DELTAS].at;
    dump->long_details = sections[LONG_DETAILS].at;
    check_times(dump, sections[LONG_DELTAS].size / 8);
    check_heads(dump, sections[LONG_DETAILS].size / 8);
}

void
format1_read(struct dump *dump, size_t size)
{
    struct text sections[SECTION_COUNT];

    split(dump->bytes, size, sections);
    read_process(dump, sections);
    read_strings(dump, sections);
    read_threads(dump, sections);
    read_locations(dump, sections);
    read_span_names(dump, sections);
    read_events(dump, sections);
}

static uint64_t
take_long_word(const uint8_t **at)
{
    *at += 8;
    return long_word(*at - 8, 0);
}

bool
format1_next(struct cursor *cursor)
{
    const struct dump *dump = cursor->dump;
    struct entry *entry = &cursor->entry;

    if (cursor->count == dump->event_count) return false;

    const uint32_t delta = word(dump->deltas, cursor->count), head = word(dump->heads, cursor->count);
    const uint32_t value = word(dump->values, cursor->count), detail = (head >> 4) & 15;
    const struct code *code = &codes[head & 15];

    entry->time += delta == LONG_DELTA ? take_long_word(&cursor->long_delta) : delta;
    entry->kind = code->kind;
    entry->thread = head >> 8;
    entry->field[FIELD_REASON] = 0;
    entry->field[code->value] = code->value == FIELD_WAKER && value > dump->threads.size ? 0 : value;
    entry->field[code->detail] = detail == LONG_DETAIL ? take_long_word(&cursor->long_detail) : detail;
    if (code->value == FIELD_STACK) {
        entry->location_id = value;
        entry->place = (struct place){.stack = stack_number(dump, value), .known = true};
    }
    if (code->kind == KIND_SPAN_BEGIN) entry->name = dump_span_name(dump, value);
    return true;
}
