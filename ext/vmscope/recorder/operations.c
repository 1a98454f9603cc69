#include "operations.h"

/* A loop that begins late in a span is light at first, so its operations stay while they keep coming. */
#define RECENT_TURNS 12
_Static_assert(RECENT_TURNS < MAX_OPERATIONS, "one must be free to go");

bool
operations_have(const struct operations *operations, uint64_t what)
{
    for (unsigned int i = 0; i < operations->count; i++) {
        if (operations->slots[i].what == what) return true;
    }
    return false;
}

static bool
is_recent(const struct operations *operations, const struct operation *slot)
{
    return slot->turn + RECENT_TURNS > operations->turns;
}

/* Frees the lightest.  Its figures go to another with its text, if it has no stack to contradict that one's. */
static struct operation *
make_room(struct operations *operations)
{
    struct operation *const first = operations->slots, *const end = first + MAX_OPERATIONS, *found = first;

    for (struct operation *slot = first + 1; slot < end; slot++) {
        if (!is_recent(operations, slot) && (is_recent(operations, found) || slot->ns < found->ns)) found = slot;
    }
    for (struct operation *slot = first; !found->stack && slot < end; slot++) {
        if (slot == found || slot->what != found->what) continue;

        slot->count += found->count;
        slot->ns += found->ns;
        break;
    }
    return found;
}

void
operations_add(struct operations *operations, uint64_t what, uint64_t stack, uint64_t ns)
{
    struct operation *slot = operations->slots, *const end = slot + operations->count;

    while (slot < end && !(slot->what == what && slot->stack == stack)) slot++;
    if (slot == end) {
        if (operations->count == MAX_OPERATIONS) slot = make_room(operations);
        else operations->count++;
        *slot = (struct operation){.what = what, .stack = stack};
    }
    slot->count++;
    slot->ns += ns;
    slot->turn = ++operations->turns;
}

/* Moves the heaviest to the front, and returns how many of those there are. */
static unsigned int
choose(struct operation *all, unsigned int count, uint64_t least_ns)
{
    unsigned int chosen = 0;

    for (; chosen < WRITTEN_OPERATIONS && chosen < count; chosen++) {
        unsigned int heaviest = chosen;

        for (unsigned int i = chosen + 1; i < count; i++) {
            if (all[i].ns > all[heaviest].ns) heaviest = i;
        }
        if (all[heaviest].ns < least_ns) break;

        const struct operation passed = all[chosen];
        all[chosen] = all[heaviest];
        all[heaviest] = passed;
    }
    return chosen;
}

uint8_t *
put_operations(uint8_t *out, const struct operations *operations, uint64_t own_ns, uint64_t least_ns)
{
    const struct open_operation *open = &operations->open;
    struct operation all[MAX_OPERATIONS + 1];
    unsigned int count = operations->count;

    memcpy(all, operations->slots, count * sizeof(*all));
    all[count] = (struct operation){.what = open->what, .count = 1, .ns = time_between(open->since, own_ns)};
    count += open->what != 0;

    const unsigned int heavy = choose(all, count, least_ns);
    unsigned int written = heavy;

    for (unsigned int i = heavy; i < count && written < 2 * WRITTEN_OPERATIONS; i++) {
        unsigned int same = 0;

        while (same < heavy && all[same].what != all[i].what) same++;
        if (same < heavy && !all[i].stack) all[written++] = all[i];
    }

    out = put_number(out, 4 * written);
    for (const struct operation *one = all; one < all + written; one++) {
        out = put_number(put_number(put_number(put_number(out, one->what), one->stack), one->count), one->ns);
    }
    return out;
}
