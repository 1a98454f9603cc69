/* A piece is a head, its length, and then those of its numbers that the head says it has. */
#include "track.h"

#define PIECES_A_MILESTONE 16

/* The bits that are most often set fit in the first byte. */
enum head {
    ACTIVITY_BITS = 7,
    NEW_NAME = 8,
    HAS_THREAD = 16,
    HAS_PLACE = 32,
    CONTINUES = 64,
    UNSAMPLED = 128,
    SUMMARISED = 256,
    UNFINISHED = 512,
};

static void
append(struct track *track, const struct piece *piece)
{
    const bool milestone = track->pieces++ % PIECES_A_MILESTONE == 0;
    const bool new_name = milestone || piece->name != track->name;

    if (milestone) PUSH(track->index, (struct milestone){track->end, track->bytes.size});
    put_number(&track->bytes, piece->activity | new_name * NEW_NAME | (piece->thread != 0) * HAS_THREAD |
               (piece->place != 0) * HAS_PLACE | piece->continues * CONTINUES | piece->unsampled * UNSAMPLED |
               piece->summarised * SUMMARISED | piece->unfinished * UNFINISHED);
    put_number(&track->bytes, piece->to - track->end);
    if (new_name) put_number(&track->bytes, piece->name);
    if (piece->thread) put_number(&track->bytes, piece->thread);
    if (piece->place) put_number(&track->bytes, piece->place);
    if (piece->activity == ACTIVITY_BLOCKED) put_number(&track->bytes, piece->reason);
    track->end = piece->to;
    track->name = piece->name;
}

void
track_add(struct track *track, const struct piece *piece)
{
    if (piece->from > track->end) append(track, &(struct piece){.to = piece->from, .name = track->name});
    if (piece->to >= track->end) append(track, piece);
}

void
track_join(struct track *track, struct track *later)
{
    const size_t bytes = track->bytes.size, milestones = track->index.size;

    if (later->bytes.size == 0) return;

    /* The later one is the larger, so its memory is kept. */
    if (bytes) {
        RESERVE(later->bytes, bytes);
        RESERVE(later->index, milestones);
        for (size_t i = 0; i < later->index.size; i++) later->index.at[i].offset += bytes;
        MEMMOVE(later->bytes.at + bytes, later->bytes.at, uint8_t, later->bytes.size);
        MEMCPY(later->bytes.at, track->bytes.at, uint8_t, bytes);
        MEMMOVE(later->index.at + milestones, later->index.at, struct milestone, later->index.size);
        MEMCPY(later->index.at, track->index.at, struct milestone, milestones);
        later->bytes.size += bytes;
        later->index.size += milestones;
    }
    track_release(track);
    *track = *later;
    *later = (struct track){0};
}

void
track_release(struct track *track)
{
    RELEASE(track->bytes);
    RELEASE(track->index);
}

bool
track_next(struct track_cursor *cursor)
{
    const bytes_t *bytes = &cursor->track->bytes;
    struct piece *piece = &cursor->piece;

    if (cursor->offset == bytes->size) {
        *piece = (struct piece){.from = cursor->track->end, .to = UINT64_MAX};
        return false;
    }

    const uint8_t *at = bytes->at + cursor->offset;
    const uint64_t head = take_number(&at);
    piece->from = piece->to;
    piece->to += take_number(&at);
    piece->activity = head & ACTIVITY_BITS;
    if (head & NEW_NAME) piece->name = (uint32_t)take_number(&at);
    piece->thread = head & HAS_THREAD ? (uint32_t)take_number(&at) : 0;
    piece->place = head & HAS_PLACE ? (uint32_t)take_number(&at) : 0;
    piece->reason = piece->activity == ACTIVITY_BLOCKED ? *at++ : 0;
    piece->continues = head & CONTINUES;
    piece->unsampled = head & UNSAMPLED;
    piece->summarised = head & SUMMARISED;
    piece->unfinished = head & UNFINISHED;
    cursor->offset = (size_t)(at - bytes->at);
    return true;
}

void
track_seek(struct track_cursor *cursor, uint64_t time)
{
    const struct milestone *index = cursor->track->index.at;
    size_t low = cursor->milestone, high = cursor->track->index.size;

    if (cursor->piece.to > time) return;

    if (low + 1 < high && index[low + 1].time <= time) {
        while (high - low > 1) {
            const size_t middle = low + (high - low) / 2;
            *(index[middle].time <= time ? &low : &high) = middle;
        }
        cursor->milestone = low;
        if (index[low].offset > cursor->offset) {
            cursor->offset = index[low].offset;
            cursor->piece.to = index[low].time;
        }
    }
    while (cursor->piece.to <= time && track_next(cursor));
}
