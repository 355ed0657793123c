/*
 * Whatever farside_type_restore() accepts must keep to the bounds that it reports, since those are
 * all that a target checks. The input is a serialised type without its checksum.
 */
#include "base/log.h"
#include "datatype/cursor.h"
#include "datatype/serial.h"
#include "fuzz.h"

#define MAX_MOVED 512
#define MAX_SPAN (64 * FS_KIB)

static farside_type_t *restore(const uint8_t *data, size_t size)
{
    unsigned char *sealed = memcpy(must_allocate(size + FS_WORD, 1), data, size);
    unsigned char *end = sealed + size;
    fs_put_word(&end, fs_serial_checksum(sealed, size / FS_WORD));

    farside_type_t *type = NULL;
    farside_status_t status = farside_type_restore(sealed, size + FS_WORD, &type);
    REQUIRE(status == (type == NULL ? FARSIDE_ERR_FORMAT : FARSIDE_OK));
    free(sealed);
    return type;
}

static void check_round_trip(const farside_type_t *type, size_t size)
{
    size_t bytes;
    farside_type_t *again;
    unsigned char *data = must_allocate(size, 1);
    REQUIRE(farside_type_serialize(type, size, data, &bytes) == FARSIDE_OK && bytes == size);
    REQUIRE(farside_type_restore(data, bytes, &again) == FARSIDE_OK);
    REQUIRE(fs_type_equal(type, again) && type->fingerprint == again->fingerprint);
    farside_type_free(again);
    free(data);
}

/* The cursor and the kernels walk a shape each in its own way, and must agree. */
static void check_range(const struct fs_layout *layout, size_t position)
{
    int64_t offsets[MAX_MOVED];
    size_t bytes = fs_min(layout->bytes - position, MAX_MOVED);
    struct fs_cursor cursor;
    fs_cursor_init(&cursor, layout, position);
    for (size_t i = 0; i < bytes; i++) {
        struct fs_run run;
        REQUIRE(fs_cursor_next(&cursor, 1, &run));
        REQUIRE(run.offset >= layout->low && run.offset < layout->high);
        offsets[i] = run.offset - layout->low;
    }

    size_t span = (size_t)(layout->high - layout->low);
    if (span > MAX_SPAN)
        return;
    unsigned char *memory = must_allocate(span, 1);
    unsigned char *packed = must_allocate(bytes, 1);
    void *buffer = (void *)((uintptr_t)memory - (uintptr_t)layout->low);
    for (size_t i = 0; i < bytes; i++)
        memory[offsets[i]] = (unsigned char)(1 + offsets[i] % 251);

    fs_layout_pack(layout, position, bytes, buffer, packed);
    memset(memory, 0, span);
    fs_layout_unpack(layout, position, bytes, packed, buffer);
    for (size_t i = 0; i < bytes; i++)
        REQUIRE(packed[i] == 1 + offsets[i] % 251 && memory[offsets[i]] == packed[i]);
    free(packed);
    free(memory);
}

static void check_layout(size_t count, const farside_type_t *type)
{
    struct fs_layout layout;
    if (fs_layout_check("fuzzed", farside_layout(count, type), &layout) != FARSIDE_OK)
        return;
    check_range(&layout, 0);
    check_range(&layout, layout.bytes / 2);
    check_range(&layout, layout.bytes - fs_min(layout.bytes, MAX_MOVED));
}

/* A restored type may be the old type of any constructor. */
static void check_nested(const farside_type_t *type)
{
    const size_t lengths[] = {1, 2, 1};
    const int64_t disps[] = {0, 7, -5};
    const farside_type_t *const olds[] = {type, type, FARSIDE_BYTE};
    farside_type_t *outer;
    farside_status_t status = farside_type_struct(FS_COUNT_OF(olds), lengths, disps, olds, &outer);
    if (status == FARSIDE_ERR_LIMIT)
        return;
    REQUIRE(status == FARSIDE_OK && farside_type_commit(outer) == FARSIDE_OK);
    check_layout(1, outer);
    farside_type_free(outer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fs_log_set_level(FS_LOG_NONE);
    farside_type_t *type = restore(data, size);
    if (type == NULL)
        return 0;

    check_round_trip(type, size + FS_WORD);
    check_layout(1, type);
    check_layout(5, type);
    check_nested(type);
    farside_type_free(type);
    return 0;
}
