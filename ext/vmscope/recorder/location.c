/* Puts where a thread is into the ring.  The text is copied, so the ring keeps no object alive. */
#include "location.h"
#include "ruby/debug.h"

#define MAX_PATH_BYTES 512

/* A frame that has been on a stack is freed or moved only after the next end of marking. */
static _Atomic uint64_t gc_phase;
static VALUE sym_state, sym_marking;

void
location_init(void)
{
    sym_state = ID2SYM(rb_intern("state"));
    sym_marking = ID2SYM(rb_intern("marking"));
}

void
location_after_gc_step(void)
{
    const bool marking = rb_gc_latest_gc_info(sym_state) == sym_marking;

    atomic_store_explicit(&gc_phase, (uint64_t)rb_gc_count() << 1 | marking, memory_order_relaxed);
}

ref_t
define_name(struct ring *ring, VALUE name)
{
    if (NIL_P(name)) return 0;

    long size = RSTRING_LEN(name);
    return (ref_t)ring_define(ring, RSTRING_PTR(name), size < MAX_NAME_BYTES ? (size_t)size : MAX_NAME_BYTES);
}

/* A path says most at its end. */
static ref_t
define_path(struct ring *ring, VALUE path)
{
    long skipped = RSTRING_LEN(path) > MAX_PATH_BYTES ? RSTRING_LEN(path) - MAX_PATH_BYTES : 0;

    return (ref_t)ring_define(ring, RSTRING_PTR(path) + skipped, (size_t)(RSTRING_LEN(path) - skipped));
}

static uint64_t
define_frames(struct ring *ring, const VALUE *frames, const int *lines, int count)
{
    struct frame defined[MAX_FRAMES];
    size_t size = 0;

    for (int i = 0; i < count; i++) {
        VALUE path = rb_profile_frame_path(frames[i]);
        if (NIL_P(path)) continue; /* a C method */

        defined[size++] = (struct frame){
            .path = define_path(ring, path),
            .label = define_name(ring, rb_profile_frame_label(frames[i])),
            .line = lines[i] > 0 ? (uint32_t)lines[i] : 0,
        };
    }
    return size ? ring_define(ring, defined, size * sizeof(*defined)) : 0;
}

static inline uint64_t
mix(uint64_t key, uint64_t number)
{
    key = (key ^ number) * UINT64_C(0x9e3779b97f4a7c15);
    return key ^ key >> 29;
}

ref_t
location_here(struct ring *ring, int limit)
{
    VALUE frames[MAX_FRAMES];
    int lines[MAX_FRAMES];
    const int count = rb_profile_frames(0, limit, frames, lines);
    if (count <= 0) return 0;

    /* That gives no line for a top frame that YJIT has run, as it can be asked at any moment. */
    if (lines[0] == 0 && !NIL_P(rb_profile_frame_path(frames[0]))) lines[0] = rb_sourceline();

    uint64_t key = mix(1, atomic_load_explicit(&gc_phase, memory_order_relaxed));
    for (int i = 0; i < count; i++) key = mix(mix(key, frames[i]), (uint64_t)lines[i]);

    uint64_t index = ring_recall(ring, key);
    if (!index && (index = define_frames(ring, frames, lines, count))) ring_remember(ring, key, index);
    return (ref_t)index;
}
