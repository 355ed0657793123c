/* Random nested types against the reference typemap. */
#include <stdlib.h>

#include "types.h"

static const struct random_type_options any = {0};
static const struct random_type_options writable = {.writable = true};

static void *random_bytes(uint64_t *state, size_t bytes)
{
    unsigned char *data = must_allocate(bytes, 1);
    for (size_t i = 0; i < bytes; i += sizeof(uint64_t)) {
        uint64_t word = random_below(state, 0);
        memcpy(data + i, &word, fs_min(sizeof word, bytes - i));
    }
    return data;
}

/* Exactly the memory that a layout spans, so that the sanitiser sees any access outside it. */
struct buffer {
    unsigned char *memory, *expected;
    size_t bytes;
    void *base;
};

static struct buffer buffer_for(uint64_t *state, const struct byte_map *map)
{
    struct buffer buffer = {.bytes = (size_t)(map->high - map->low)};
    buffer.memory = random_bytes(state, buffer.bytes);
    buffer.expected = memcpy(must_allocate(buffer.bytes, 1), buffer.memory, buffer.bytes);
    buffer.base = fs_address(buffer.memory, -map->low);
    return buffer;
}

static unsigned char *expected_byte(const struct buffer *buffer, const struct byte_map *map,
                                    size_t position)
{
    return &buffer->expected[map->offsets[position] - map->low];
}

static void check_and_free(struct buffer *buffer)
{
    CHECK(memcmp(buffer->memory, buffer->expected, buffer->bytes) == 0);
    free(buffer->memory);
    free(buffer->expected);
}

/* Often an end of the range, and otherwise anywhere in it. */
static size_t up_to(uint64_t *state, size_t limit, size_t favourite)
{
    return random_below(state, 3) == 0 ? favourite : random_below(state, limit + 1);
}

static void check_info(const farside_type_t *type, const struct random_type *random)
{
    farside_type_info_t info = info_of(type);
    CHECK(info.bytes == random->info.bytes);
    CHECK(info.lower_bound == random->info.lower_bound);
    CHECK(info.extent == random->info.extent);
    CHECK(info.true_lower_bound == random->info.true_lower_bound);
    CHECK(info.true_extent == random->info.true_extent);
    CHECK(info.element == random->info.element);

    const struct byte_map *map = &random->map;
    struct fs_layout layout = layout_of(random->count, type);
    CHECK(layout.bytes == map->bytes && layout.low == map->low && layout.high == map->high);

    bool one_block = true;
    for (size_t i = 0; i < map->bytes; i++)
        one_block = one_block && map->offsets[i] == map->low + (int64_t)i;
    CHECK(layout.dense == one_block);
}

static void check_blocks(uint64_t *state, const farside_type_t *type,
                         const struct random_type *random)
{
    const struct byte_map *map = &random->map;
    farside_block_t blocks[9];
    size_t capacity = 1 + random_below(state, FS_COUNT_OF(blocks));
    size_t position = up_to(state, map->bytes, 0);
    size_t count;
    do {
        size_t at = position;
        OK(farside_type_blocks(farside_layout(random->count, type), &position, capacity, blocks,
                               &count));
        for (size_t i = 0; i < count; i++) {
            CHECK(blocks[i].bytes > 0 && blocks[i].bytes <= map->bytes - at);
            int64_t offset = blocks[i].offset;
            for (size_t j = 0; j < blocks[i].bytes; j++)
                CHECK(map->offsets[at++] == offset++);
            CHECK(at == map->bytes || map->offsets[at] != offset);
        }
        CHECK(at == position);
    } while (count == capacity);
    CHECK(position == map->bytes);
}

static void describe(uint64_t *state)
{
    struct random_type random = random_type_make(state, any);
    check_info(random.type, &random);
    check_blocks(state, random.type, &random);
    random_type_free(&random);
}

Test(random_types, bounds_and_blocks_match_the_typemap)
{
    for_seeds(10000, describe);
}

static void pack(uint64_t *state)
{
    struct random_type random = random_type_make(state, any);
    struct buffer buffer = buffer_for(state, &random.map);
    for (int turn = 0; turn < 4; turn++) {
        size_t position = up_to(state, random.map.bytes, 0);
        size_t bytes = up_to(state, random.map.bytes - position, random.map.bytes - position);
        unsigned char *packed = must_allocate(bytes + 1, 1);
        OK(farside_type_pack(farside_layout(random.count, random.type), position, bytes,
                             buffer.base, packed));
        for (size_t i = 0; i < bytes; i++)
            CHECK(packed[i] == *expected_byte(&buffer, &random.map, position + i));
        CHECK(packed[bytes] == 0);
        free(packed);
    }
    check_and_free(&buffer);
    random_type_free(&random);
}

Test(random_types, any_range_packs)
{
    for_seeds(6000, pack);
}

static void unpack(uint64_t *state)
{
    struct random_type random = random_type_make(state, writable);
    for (int turn = 0; turn < 3; turn++) {
        struct buffer buffer = buffer_for(state, &random.map);
        size_t position = up_to(state, random.map.bytes, 0);
        size_t bytes = up_to(state, random.map.bytes - position, random.map.bytes - position);
        unsigned char *packed = random_bytes(state, bytes);
        OK(farside_type_unpack(farside_layout(random.count, random.type), position, bytes, packed,
                               buffer.base));
        for (size_t i = 0; i < bytes; i++)
            *expected_byte(&buffer, &random.map, position + i) = packed[i];
        free(packed);
        check_and_free(&buffer);
    }
    random_type_free(&random);
}

Test(random_types, any_range_unpacks_and_leaves_the_gaps)
{
    for_seeds(5000, unpack);
}

static void check_copy(uint64_t *state, const struct random_type *from,
                       const struct random_type *to)
{
    struct fs_layout from_layout = layout_of(from->count, from->type);
    struct fs_layout to_layout = layout_of(to->count, to->type);
    struct buffer source = buffer_for(state, &from->map);
    struct buffer sink = buffer_for(state, &to->map);
    size_t most = fs_min(from->map.bytes, to->map.bytes);
    size_t bytes = up_to(state, most, most);

    fs_layout_copy(&from_layout, source.base, &to_layout, sink.base, bytes);
    for (size_t i = 0; i < bytes; i++)
        *expected_byte(&sink, &to->map, i) = *expected_byte(&source, &from->map, i);
    check_and_free(&source);
    check_and_free(&sink);
}

static void copy(uint64_t *state)
{
    struct random_type_options options = {.max_elements = 3000};
    if (random_below(state, 2) == 0)
        options.element = FARSIDE_PREDEFINED_TYPE(1 + random_below(state, TYPEMAP_ELEMENTS));
    struct random_type from = random_type_make(state, options);
    options.writable = true;
    struct random_type to = random_type_make(state, options);

    check_copy(state, &from, &to);
    check_copy(state, &to, &to);
    random_type_free(&from);
    random_type_free(&to);
}

Test(random_types, copies_between_like_and_unlike_types)
{
    for_seeds(5000, copy);
}

/* With whole elements as the position and the limits, every block must be whole elements too. */
static void walk(uint64_t *state)
{
    struct random_type_options options = {0};
    if (random_below(state, 2) == 0)
        options.element = FARSIDE_PREDEFINED_TYPE(1 + random_below(state, TYPEMAP_ELEMENTS));
    bool whole = options.element != NULL && options.element != FARSIDE_SHORT_INT;
    size_t grain = whole ? info_of(options.element).bytes : 1;
    struct random_type random = random_type_make(state, options);
    struct fs_layout layout = layout_of(random.count, random.type);

    struct fs_cursor cursor;
    struct fs_run run;
    size_t position = grain * up_to(state, layout.bytes / grain, 0);
    fs_cursor_init(&cursor, &layout, position);
    CHECK(!fs_cursor_next(&cursor, 0, &run));
    while (position < layout.bytes) {
        size_t limit =
            random_below(state, 4) == 0 ? SIZE_MAX : grain * (1 + random_below(state, 40));
        CHECK(fs_cursor_next(&cursor, limit, &run));
        CHECK(run.count > 0 && run.bytes > 0 && run.bytes % grain == 0);
        CHECK(run.count * run.bytes <= fs_min(limit, layout.bytes - position));
        for (int64_t i = 0; i < (int64_t)run.count; i++) {
            for (int64_t j = 0; j < (int64_t)run.bytes; j++)
                CHECK(random.map.offsets[position++] == run.offset + i * run.stride + j);
        }
    }
    CHECK(!fs_cursor_next(&cursor, SIZE_MAX, &run));
    random_type_free(&random);
}

Test(random_types, the_cursor_keeps_to_limits_and_elements)
{
    for_seeds(8000, walk);
}

static void round_trip(uint64_t *state)
{
    struct random_type random = random_type_make(state, any);
    size_t bytes;
    size_t again_bytes;
    farside_type_t *restored;
    unsigned char *data = serialized(random.type, &bytes);
    OK(farside_type_restore(data, bytes, &restored));
    check_info(restored, &random);
    check_blocks(state, restored, &random);
    CHECK(fs_type_equal(restored, random.type));
    CHECK(restored->fingerprint == random.type->fingerprint);

    unsigned char *again = serialized(restored, &again_bytes);
    CHECK(again_bytes == bytes && memcmp(again, data, bytes) == 0);
    free(data);
    free(again);
    OK(farside_type_free(restored));
    random_type_free(&random);
}

Test(random_types, restoring_gives_an_equal_type)
{
    for_seeds(6000, round_trip);
}
