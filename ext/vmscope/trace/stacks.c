/* The table of stacks.  A stack keeps only the frames that it does not share, as the file does. */
#include "dump.h"

uint32_t
stacks_text(struct dump *dump, struct text text)
{
    return text.size ? pool_number(&dump->texts, &text) : 0;
}

void
stacks_define_frame(struct dump *dump, struct frame frame)
{
    PUSH(dump->frame_numbers, pool_number(&dump->frames, &frame));
}

uint32_t
stack_number(const struct dump *dump, uint64_t id)
{
    if (id == 0) return 0;
    if (dump->version == 1) return map_get(&dump->stack_numbers, id);

    for (unsigned int i = 0; i < dump->stack_range_count; i++) {
        const struct stack_range *range = &dump->stack_ranges[i];
        if (id - range->first_id < range->count) return range->before + (uint32_t)(id - range->first_id) + 1;
    }
    return 0;
}

uint64_t
stack_id(const struct dump *dump, uint32_t number)
{
    if (number == 0) return 0;
    if (dump->version == 1) return dump->stack_ids.at[number - 1];

    const struct stack_range *range = dump->stack_ranges;
    while (number > range->before + range->count) range++;
    return range->first_id + (number - range->before - 1);
}

void
stack_frames(const struct dump *dump, uint32_t number, VALUE *frames)
{
    const uint32_t count = dump->stacks.at[number - 1].depth;

    for (uint32_t needed = count; needed > 0;) {
        const struct stack *stack = &dump->stacks.at[number - 1];
        const uint8_t *at = dump->frame_lists + stack->offset;

        for (uint32_t depth = stack->shared; depth < needed; depth++) {
            frames[count - 1 - depth] = UINT2NUM(dump->frame_numbers.at[stack->frame_base + take_number(&at) - 1]);
        }
        needed = stack->shared;
        number = stack->parent;
    }
}
