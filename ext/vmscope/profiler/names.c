/*
 * Which method or line an event is about.
 *
 * A method is its name and its place.  So a module's method is one however often the module is included, and so
 * is a singleton method that is defined on many objects.
 */

#include "profiler.h"

/* The cache keeps its keys alive, and a singleton class keeps its object, so it is emptied at this size. */
#define CACHE_LIMIT 32768

/* Keys are the VM's objects: (frame), (frame, class, name), (class, name) or (path, line). */
static struct table cache;
static struct table places, methods;

/* A word that the GC takes for a Fixnum. */
#define ID_KEY(id) ((VALUE)(id) << 1 | RUBY_FIXNUM_FLAG)

static void
remember(VALUE a, VALUE b, VALUE c, void *value)
{
    if (cache.size >= CACHE_LIMIT) table_clear(&cache);
    table_add(&cache, a, b, c, value);
}

static struct place *
intern_place(VALUE path, int line)
{
    VALUE interned = rb_str_to_interned_str(path);
    struct place *place = table_get(&places, interned, (uintptr_t)line, 0);

    if (!place) {
        place = arena_alloc(sizeof(*place));
        *place = (struct place){interned, line};
        table_add(&places, interned, (uintptr_t)line, 0, place);
    }
    return place;
}

static bool
is_singleton_class(VALUE object)
{
    return RB_TYPE_P(object, T_CLASS) && RB_FL_TEST(object, RUBY_FL_SINGLETON);
}

static VALUE
module_name(VALUE object)
{
    return RB_TYPE_P(object, T_CLASS) || RB_TYPE_P(object, T_MODULE) ? rb_mod_name(object) : Qnil;
}

static VALUE
nearest_class_name(VALUE object)
{
    VALUE klass = rb_obj_class(object);

    while (NIL_P(rb_mod_name(klass))) klass = rb_class_superclass(klass);
    return rb_mod_name(klass);
}

static struct method *
intern_method(VALUE klass, ID name, const struct place *place, VALUE seen)
{
    bool singleton = is_singleton_class(klass);
    VALUE object = singleton ? rb_class_attached_object(klass) : klass;
    VALUE owner = module_name(object);
    enum owner_kind kind = singleton ? OWNER_MODULE_SINGLETON : OWNER_MODULE;

    if (NIL_P(owner)) {
        owner = nearest_class_name(object);
        kind = singleton ? OWNER_OBJECT_SINGLETON : OWNER_ANONYMOUS;
    }
    owner = rb_str_to_interned_str(owner);

    /* An object's address has room for the kind in its low bits. */
    struct method *method = table_get(&methods, owner | kind, name, (uintptr_t)place);
    if (!method) {
        method = arena_alloc(sizeof(*method));
        *method = (struct method){owner, kind, name, place, seen, (long)methods.size};
        table_add(&methods, owner | kind, name, (uintptr_t)place, method);
    }
    return method;
}

/* For a method that is not cached by its frame alone. */
static const struct method *
find_ruby_method(VALUE frame, bool *slow)
{
    VALUE klass;
    ID name;

    if (!rb_frame_method_id_and_class(&name, &klass)) return NULL;

    struct method *method = table_get(&cache, frame, klass, ID_KEY(name));
    if (method) return method;

    *slow = true;
    int line = NUM2INT(rb_profile_frame_first_lineno(frame));
    method = intern_method(klass, name, intern_place(rb_profile_frame_path(frame), line), frame);

    /* The frame of a method from define_method is its block, which has no class and may be many methods' body. */
    if (NIL_P(rb_profile_frame_classpath(frame))) {
        remember(frame, klass, ID_KEY(name), method);
    }
    else {
        remember(frame, 0, 0, method);
    }
    return method;
}

/* For the top frame.  NULL if that is no method, as for a `return` at the top level. */
const struct method *
names_ruby_method(VALUE frame, bool *slow)
{
    const struct method *method = table_get(&cache, frame, 0, 0);

    return RB_LIKELY(method) ? method : find_ruby_method(frame, slow);
}

const struct method *
names_c_method(VALUE klass, ID name, bool *slow)
{
    struct method *method = table_get(&cache, klass, ID_KEY(name), 0);

    if (RB_UNLIKELY(!method)) {
        *slow = true;
        method = intern_method(klass, name, NULL, klass);
        remember(klass, ID_KEY(name), 0, method);
    }
    return method;
}

const struct place *
names_place(VALUE path, int line, bool *slow)
{
    struct place *place = table_get(&cache, path, INT2FIX(line), 0);

    if (RB_UNLIKELY(!place)) {
        *slow = true;
        place = intern_place(path, line);
        remember(path, INT2FIX(line), 0, place);
    }
    return place;
}

/* Whether a frame from rb_profile_frames() runs the method, or a block in it. */
bool
names_match_frame(const struct method *method, VALUE frame)
{
    VALUE path = rb_profile_frame_path(frame);

    if (NIL_P(path)) return !method->place && rb_profile_frame_method_name(frame) == rb_id2str(method->name);
    return method->place && rb_profile_frame_first_lineno(frame) == INT2FIX(method->place->line) &&
        RTEST(rb_str_equal(path, method->place->path));
}

/* [[owner, owner_kind, name, path, line, class], ...], by index */
VALUE
names_export(void)
{
    VALUE rows = rb_ary_new_capa((long)methods.size);

    for (size_t i = 0; i < methods.capacity; i++) {
        const struct method *method = methods.slots[i].value;
        if (!method) continue;

        const struct place *place = method->place;
        rb_ary_store(rows, method->index,
                     rb_ary_new_from_args(6, method->owner, INT2FIX(method->owner_kind), ID2SYM(method->name),
                                          place ? place->path : Qnil, place ? INT2FIX(place->line) : Qnil,
                                          place ? Qnil : method->first_seen));
    }
    return rows;
}

/* Marking pins, which keeps the keys right through compaction. */
void
names_mark(void)
{
    for (size_t i = 0; i < cache.capacity; i++) {
        if (!cache.slots[i].value) continue;
        for (int word = 0; word < 3; word++) rb_gc_mark(cache.slots[i].key[word]);
    }
    for (size_t i = 0; i < places.capacity; i++) {
        const struct place *place = places.slots[i].value;
        if (place) rb_gc_mark(place->path);
    }
    for (size_t i = 0; i < methods.capacity; i++) {
        const struct method *method = methods.slots[i].value;
        if (!method) continue;
        rb_gc_mark(method->owner);
        rb_gc_mark(method->first_seen);
    }
}

void
names_clear(void)
{
    table_clear(&cache);
    table_clear(&places);
    table_clear(&methods);
}
