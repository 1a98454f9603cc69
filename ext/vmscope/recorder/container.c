/* The sections of a dump as they grow, and the header and checksum around them. */
#include "snapshot.h"
#include <zlib.h>

#define MAGIC "\x89VMSCOPE"
#define FORMAT_VERSION 1

static bool
open_buffer(struct buffer *buffer)
{
    return (buffer->stream = open_memstream(&buffer->bytes, &buffer->size)) != NULL;
}

bool
snapshot_open(struct snapshot *snapshot)
{
    for (int i = 0; i < SECTION_COUNT; i++) {
        if (!open_buffer(&snapshot->sections[i])) return false;
    }
    return open_buffer(&snapshot->threads);
}

/* Numbers in a dump are little-endian. */
static const unsigned char *
encode(unsigned char *encoded, uint64_t number, int bytes)
{
    for (int i = 0; i < bytes; i++) encoded[i] = (unsigned char)(number >> 8 * i);
    return encoded;
}

void
snapshot_put(struct snapshot *snapshot, enum section section, uint64_t number, int bytes)
{
    unsigned char encoded[8];

    encode(encoded, number, bytes);
    for (int i = 0; i < bytes; i++) {
        if (putc_unlocked(encoded[i], snapshot->sections[section].stream) == EOF) snapshot->failed = true;
    }
}

uint32_t
snapshot_add_string(struct snapshot *snapshot, const char *bytes, size_t size)
{
    snapshot_put(snapshot, SECTION_STRING_SIZES, size, 4);
    if (fwrite(bytes, 1, size, snapshot->sections[SECTION_STRINGS].stream) != size) snapshot->failed = true;
    return ++snapshot->strings;
}

void
snapshot_add_thread(struct snapshot *snapshot, struct listed_thread thread)
{
    if (fwrite(&thread, sizeof(thread), 1, snapshot->threads.stream) != 1) snapshot->failed = true;
}

void
snapshot_close_buffer(struct snapshot *snapshot, struct buffer *buffer)
{
    if (buffer->stream && (fclose(buffer->stream) != 0 || !buffer->bytes)) snapshot->failed = true;
    buffer->stream = NULL;
}

void
snapshot_close(struct snapshot *snapshot)
{
    unsigned char encoded[4];
    uLong checksum = 0;

    for (int i = 0; i < SECTION_COUNT; i++) {
        struct buffer *section = &snapshot->sections[i];
        snapshot_close_buffer(snapshot, section);
        if (snapshot->failed) return;

        checksum = crc32(checksum, encode(encoded, section->size, 4), 4);
        checksum = crc32(checksum, (const Bytef *)section->bytes, (uInt)section->size);
    }
    snapshot->checksum = (uint32_t)checksum;
}

static void
free_buffer(struct snapshot *snapshot, struct buffer *buffer)
{
    snapshot_close_buffer(snapshot, buffer);
    free(buffer->bytes);
}

void
snapshot_free(struct snapshot *snapshot)
{
    for (int i = 0; i < SECTION_COUNT; i++) free_buffer(snapshot, &snapshot->sections[i]);
    free_buffer(snapshot, &snapshot->threads);
    free(snapshot->ring.slots);
    free(snapshot->ring.marks);
}

static void
append_number(VALUE string, uint64_t number, int bytes)
{
    unsigned char encoded[8];

    rb_str_cat(string, (const char *)encode(encoded, number, bytes), bytes);
}

VALUE
snapshot_to_string(const struct snapshot *snapshot)
{
    size_t size = 0;

    if (snapshot->failed) rb_memerror();
    for (int i = 0; i < SECTION_COUNT; i++) size += 4 + snapshot->sections[i].size;

    VALUE string = rb_str_buf_new((long)size + 24);
    rb_str_cat_cstr(string, MAGIC);
    append_number(string, FORMAT_VERSION, 4);
    append_number(string, snapshot->checksum, 4);
    append_number(string, size, 8);
    for (int i = 0; i < SECTION_COUNT; i++) {
        append_number(string, snapshot->sections[i].size, 4);
        rb_str_cat(string, snapshot->sections[i].bytes, (long)snapshot->sections[i].size);
    }
    return rb_obj_freeze(string);
}
