/* The spans of each name, from the quickest to the slowest. */
#include "trace.h"

struct timed_span {
    uint64_t wall;
    uint32_t span;
};

/* Of equal spans the first counts as the slowest. */
#define QUICKER(one, other) ((one)->wall != (other)->wall ? (one)->wall < (other)->wall : (one)->span > (other)->span)
DEFINE_SORT(sort_timed_spans, struct timed_span, QUICKER)

struct range
group_of(const struct trace *trace, uint32_t name)
{
    return (struct range){trace->name_ends.at[name - 1], trace->name_ends.at[name]};
}

static uint64_t
wall_at(const struct trace *trace, uint64_t place)
{
    return span_wall(trace_span(trace, trace->spans_by_name.at[place]));
}

void
build_groups(struct trace *trace, struct scratch *scratch)
{
    RESERVE(trace->spans_by_name, trace->spans.size);
    RESERVE(trace->name_ends, trace->names.size + 2);

    uint32_t *order = trace->spans_by_name.at, *ends = trace->name_ends.at, largest = 0;
    MEMZERO(ends, uint32_t, trace->names.size + 2);
    for (size_t i = 0; i < trace->spans.size; i++) largest = (uint32_t)most(largest, ++ends[trace->spans.at[i].name + 1]);
    for (size_t name = 1; name <= trace->names.size; name++) ends[name] += ends[name - 1];
    for (uint32_t span = 1; span <= trace->spans.size; span++) order[ends[trace_span(trace, span)->name]++] = span;

    struct timed_span *timed = scratch->memory = xrealloc2(scratch->memory, (size_t)largest + 1, sizeof(*timed));
    for (uint32_t name = 1; name <= trace->names.size; name++) {
        const struct range group = group_of(trace, name);
        const uint32_t count = group.end - group.begin;

        for (uint32_t i = 0; i < count; i++) timed[i] = (struct timed_span){wall_at(trace, group.begin + i), order[group.begin + i]};
        sort_timed_spans(timed, count);
        for (uint32_t i = 0; i < count; i++) order[group.begin + i] = timed[i].span;
    }
}

/* By nearest rank. */
uint64_t
group_percentile(const struct trace *trace, struct range group, unsigned int percent)
{
    return wall_at(trace, group.begin + ((uint64_t)(group.end - group.begin) * percent - 1) / 100);
}

uint64_t
group_wall(const struct trace *trace, struct range group)
{
    uint64_t sum = 0;

    for (uint32_t place = group.begin; place < group.end; place++) sum = plus(sum, wall_at(trace, place));
    return sum;
}

/* Those at least half as long as the slowest, unless most of the time of the slowest 1% is in others. */
struct range
group_slow(const struct trace *trace, struct range group)
{
    const uint64_t half = wall_at(trace, group.end - 1) / 2;
    const struct range tail = {group.end - (group.end - group.begin) / 100, group.end};
    struct range outliers = {group.end - 1, group.end};

    while (outliers.begin > group.begin && wall_at(trace, outliers.begin - 1) >= half) outliers.begin--;
    return times(group_wall(trace, outliers), 2) >= group_wall(trace, tail) ? outliers : tail;
}
