/* Types at and past the limits. Any work in proportion to their blocks would never end. */
#include <stdlib.h>

#include "types.h"

#define BILLION ((size_t)1000000000)
#define HALF (INT64_C(1) << 62)
#define TOO_LARGE(call) REFUSED(call, FARSIDE_ERR_LIMIT, "64 signed bits")

TestSuite(limits, .fini = free_types, .timeout = 120);

/* The serialised form has a few words for each node and entry, so it measures the memory too. */
static size_t description_bytes(const farside_type_t *type)
{
    size_t bytes;
    OK(farside_type_serialize(type, 0, NULL, &bytes));
    return bytes;
}

Test(limits, a_billion_blocks_take_no_more_room_than_one)
{
    farside_type_t *vector = MAKE(vector, BILLION, 1, 2, FARSIDE_DOUBLE);
    check_bounds(vector, 8 * BILLION, 0, 15999999992);
    cr_assert_eq(description_bytes(vector), description_bytes(FARSIDE_DOUBLE));
    CHECK_BLOCKS(1, vector, 8 * BILLION - 11, {15999999973, 3}, {15999999984, 8});

    farside_type_t *nested = MAKE(vector, BILLION / 100, 1, -3, vector);
    cr_assert_lt(description_bytes(nested), 128);
    CHECK_BLOCKS(1, nested, info_of(nested).bytes - 1,
                 {INT64_C(9999999) * -3 * 15999999992 + 15999999991, 1});
}

Test(limits, vast_arrays_stay_small)
{
    const size_t side = 1000003;
    const farside_dimension_t cyclic = {side, FARSIDE_DISTRIBUTE_CYCLIC, 2, 4};
    const farside_dimension_t grid[] = {cyclic, cyclic, cyclic};
    farside_type_t *darray = MAKE(darray, 0, 3, grid, FARSIDE_ORDER_C, FARSIDE_BYTE);
    check_bounds(darray, (size_t)500003 * 500003 * 500003, 0, (int64_t)(side * side * side));
    cr_assert_lt(description_bytes(darray), 1024);

    farside_type_t *box = MAKE(subarray, 3, SIZES(side, side, side), SIZES(99999, 99999, 99999),
                               SIZES(1, 2, 3), FARSIDE_ORDER_C, FARSIDE_BYTE);
    cr_assert_lt(description_bytes(box), 128);
}

Test(limits, a_regular_list_becomes_loops_and_any_other_takes_a_word_a_block)
{
    const size_t count = 100000;
    int64_t *disps = must_allocate(count, sizeof *disps);
    for (size_t i = 0; i < count; i++)
        disps[i] = (int64_t)(i / 100 * 1000 + i % 100 * 3);
    cr_assert_lt(description_bytes(MAKE(indexed_block, count, 2, disps, FARSIDE_FLOAT)), 128);

    disps[count / 2] = -7;
    farside_type_t *list = MAKE(indexed_block, count, 2, disps, FARSIDE_FLOAT);
    cr_assert_lt(description_bytes(list), 8 * count + 128);
    farside_type_t *twice = MAKE(struct, 2, SIZES(1, 2), DISPS(0, 1), TYPES(list, list));
    cr_assert_lt(description_bytes(twice), 8 * count + 256);
    free(disps);
}

Test(limits, short_blocks_that_touch_here_and_there_stay_one_length)
{
    enum {
        COUNT = 1000
    };
    int64_t disps[COUNT];
    int32_t words[4 * COUNT], packed[2 * COUNT];
    for (size_t i = 0; i < FS_COUNT_OF(words); i++)
        words[i] = (int32_t)i;
    for (size_t i = 0; i < COUNT; i++)
        disps[i] = (int64_t)(4 * i + fs_hash(0, i) % 3);
    disps[0] = 2;
    disps[1] = 4;
    disps[2] = 9;
    farside_type_t *list = MAKE(indexed_block, COUNT, 2, disps, FARSIDE_INT32);
    cr_assert_lt(description_bytes(list), 8 * COUNT + 128);

    OK(farside_type_pack(farside_layout(1, list), 0, sizeof packed, words, packed));
    for (size_t i = 0; i < FS_COUNT_OF(packed); i++)
        cr_assert_eq(packed[i], disps[i / 2] + (int64_t)i % 2);
    farside_block_t first;
    OK(farside_type_blocks(farside_layout(1, list), &(size_t){0}, 1, &first, &(size_t){0}));
    CHECK(first.offset == 8 && first.bytes == 16);
}

/* Each level uses the last twice, with a byte between. */
static farside_type_t *doubled(int levels)
{
    farside_type_t *type = MAKE(dup, FARSIDE_BYTE);
    for (int i = 0; i < levels; i++) {
        int64_t extent = info_of(type).extent;
        type = MAKE(struct, 3, SIZES(1, 2, 1), DISPS(0, extent + 1, extent + 4),
                    TYPES(type, FARSIDE_BYTE, type));
    }
    return type;
}

Test(limits, shared_parts_are_stored_and_compared_once)
{
    farside_type_t *type = doubled(56);
    farside_type_t *restored;
    size_t bytes;
    unsigned char *data = serialized(type, &bytes);
    cr_assert_lt(bytes, 64 * FS_KIB);
    OK(farside_type_restore(data, bytes, &restored));
    CHECK(fs_type_equal(type, restored) && fs_type_equal(type, doubled(56)));
    CHECK_BLOCKS(1, restored, info_of(type).bytes - 1, {info_of(type).extent - 1, 1});
    OK(farside_type_free(restored));
    free(data);
}

Test(limits, constructors_that_add_no_loop_nest_without_limit)
{
    farside_type_t *type;
    OK(farside_type_vector(2, 1, 3, FARSIDE_BYTE, &type));
    for (int i = 0; i < 100000; i++) {
        farside_type_t *old = type;
        OK(i % 2 == 0 ? farside_type_hindexed_block(1, 1, DISPS(1), old, &type)
                      : farside_type_resized(0, 4, old, &type));
        OK(farside_type_free(old));
    }
    OK(farside_type_commit(type));
    CHECK_BLOCKS(1, type, 0, {50000, 1}, {50003, 1});
    OK(farside_type_free(type));
}

/* The lists are too long to be merged into each other, so each adds a level. */
static farside_status_t add_level(const farside_type_t *old, farside_type_t **type)
{
    size_t lengths[300];
    int64_t disps[FS_COUNT_OF(lengths)];
    const farside_type_t *types[FS_COUNT_OF(lengths)];
    for (size_t i = 0; i < FS_COUNT_OF(lengths); i++) {
        lengths[i] = 1 + i % 2;
        disps[i] = 3 * (int64_t)i;
        types[i] = FARSIDE_BYTE;
    }
    types[0] = old;
    disps[0] = 1000;
    return farside_type_struct(FS_COUNT_OF(lengths), lengths, disps, types, type);
}

Test(limits, the_deepest_type_works_and_a_deeper_one_is_refused)
{
    const farside_type_t *type = FARSIDE_BYTE;
    for (int level = 0; level < FS_MAX_DEPTH; level++)
        type = keep_type(add_level(type, next_type()));
    REFUSED(add_level(type, next_type()), FARSIDE_ERR_LIMIT, "more than 64 nested");

    size_t bytes;
    unsigned char *data = serialized(type, &bytes);
    farside_layout_t layout = farside_layout(2, MAKE(restore, data, bytes));
    free(data);

    farside_block_t first;
    size_t position = 0;
    OK(farside_type_blocks(layout, &position, 1, &first, &bytes));
    cr_assert(first.offset == INT64_C(1000) * FS_MAX_DEPTH && first.bytes == 1);

    char packed = 0;
    char *buffer = must_allocate((size_t)first.offset + 1, 1);
    buffer[first.offset] = 7;
    OK(farside_type_pack(layout, 0, 1, buffer, &packed));
    cr_assert_eq(packed, 7);
    free(buffer);
}

Test(limits, a_list_that_is_too_long_is_refused_unread)
{
    REFUSED(
        farside_type_indexed((size_t)INT32_MAX + 1, SIZES(1), DISPS(0), FARSIDE_BYTE, next_type()),
        FARSIDE_ERR_LIMIT, "2147483648 blocks");
}

Test(limits, sizes_and_bounds_reach_the_ends_of_64_bits)
{
    check_bounds(MAKE(contiguous, INT64_MAX, FARSIDE_BYTE), INT64_MAX, 0, INT64_MAX);
    check_bounds(MAKE(hvector, 2, 1, -(INT64_MAX - 1), FARSIDE_BYTE), 2, -(INT64_MAX - 1),
                 INT64_MAX);
    check_bounds(MAKE(vector, 1, 1, INT64_MAX, FARSIDE_DOUBLE), 8, 0, 8);
    CHECK_BLOCKS(1, MAKE(hindexed_block, 1, 1, DISPS(INT64_MIN), FARSIDE_BYTE), 0, {INT64_MIN, 1});
    CHECK_BLOCKS(1, MAKE(hindexed_block, 2, 1, DISPS(INT64_MAX - 1, 0), FARSIDE_BYTE), 0,
                 {INT64_MAX - 1, 1}, {0, 1});
}

Test(limits, a_type_past_64_bits_is_refused)
{
    farside_type_t *type = NULL;
    TOO_LARGE(farside_type_contiguous((size_t)INT64_MAX + 1, FARSIDE_BYTE, &type));
    TOO_LARGE(farside_type_contiguous(SIZE_MAX / 8 + 2, FARSIDE_DOUBLE, &type));
    TOO_LARGE(farside_type_vector((size_t)1 << 32, (size_t)1 << 32, 0, FARSIDE_BYTE, &type));
    TOO_LARGE(farside_type_vector(2, 1, HALF, FARSIDE_INT32, &type));
    TOO_LARGE(farside_type_hvector(2, 1, INT64_MIN, FARSIDE_BYTE, &type));
    TOO_LARGE(farside_type_indexed(1, SIZES(1), DISPS(HALF), FARSIDE_INT32, &type));
    TOO_LARGE(farside_type_hindexed(1, SIZES(1), DISPS(INT64_MAX), FARSIDE_BYTE, &type));
    TOO_LARGE(farside_type_hindexed(2, SIZES(HALF, HALF), DISPS(0, 0), FARSIDE_BYTE, &type));
    TOO_LARGE(farside_type_hindexed_block(2, 1, DISPS(-HALF, HALF), FARSIDE_BYTE, &type));
    TOO_LARGE(farside_type_resized(1, INT64_MAX, FARSIDE_BYTE, &type));
    TOO_LARGE(farside_type_subarray(2, SIZES(HALF, 4), SIZES(1, 1), SIZES(0, 0), FARSIDE_ORDER_C,
                                    FARSIDE_BYTE, &type));
    const farside_dimension_t vast = {SIZE_MAX, FARSIDE_DISTRIBUTE_CYCLIC, 2, 0};
    TOO_LARGE(farside_type_darray(0, 1, &vast, FARSIDE_ORDER_C, FARSIDE_BYTE, &type));
    /* Only the padding overflows. */
    TOO_LARGE(farside_type_struct(2, SIZES(1, 1), DISPS(0, INT64_MAX - 2),
                                  TYPES(FARSIDE_DOUBLE, FARSIDE_BYTE), &type));
    cr_assert_null(type);
}

static farside_status_t check_count(size_t count, const farside_type_t *type)
{
    struct fs_layout layout;
    return fs_layout_check("target", farside_layout(count, type), &layout);
}

Test(limits, a_count_past_64_bits_is_refused)
{
    farside_type_t *high = MAKE(hindexed_block, 1, 3, DISPS(INT64_MAX - 30), FARSIDE_BYTE);
    farside_type_t *sparse = MAKE(resized, 0, -HALF, FARSIDE_BYTE);
    OK(check_count(INT64_MAX / 8, FARSIDE_DOUBLE));
    TOO_LARGE(check_count(INT64_MAX / 8 + 1, FARSIDE_DOUBLE));
    TOO_LARGE(check_count(SIZE_MAX, FARSIDE_BYTE));
    OK(check_count(10, high));
    TOO_LARGE(check_count(11, high));
    OK(check_count(2, sparse));
    TOO_LARGE(check_count(3, sparse));
}

static int64_t extreme(uint64_t *state)
{
    uint64_t power = UINT64_C(1) << random_below(state, random_below(state, 2) == 0 ? 64 : 3);
    uint64_t value = power + random_below(state, 3) - 1;
    return (int64_t)(random_below(state, 4) == 0 ? -value : value);
}

static farside_status_t make_extreme(uint64_t *state, const farside_type_t *old,
                                     farside_type_t **type)
{
    size_t sizes[3];
    int64_t disps[FS_COUNT_OF(sizes)];
    for (size_t i = 0; i < FS_COUNT_OF(sizes); i++) {
        sizes[i] = (size_t)extreme(state);
        disps[i] = extreme(state);
    }
    farside_dimension_t cyclic = {sizes[0], FARSIDE_DISTRIBUTE_CYCLIC, 3, sizes[1]};

    switch (random_below(state, 7)) {
    case 0:
        return farside_type_vector(sizes[0], sizes[1], disps[0], old, type);
    case 1:
        return farside_type_hvector(sizes[0], sizes[1], disps[0], old, type);
    case 2:
        return farside_type_indexed_block(3, sizes[0], disps, old, type);
    case 3:
        return farside_type_struct(3, sizes, disps, TYPES(old, FARSIDE_SHORT_INT, old), type);
    case 4:
        return farside_type_subarray(1, sizes, sizes + 1, sizes + 2, FARSIDE_ORDER_C, old, type);
    case 5:
        return farside_type_darray((int)(sizes[2] % 3), 1, &cyclic, FARSIDE_ORDER_C, old, type);
    default:
        return farside_type_resized(disps[0], disps[1], old, type);
    }
}

/*
 * Restoring works the size and bounds out afresh from the description, so it is a second opinion.
 */
static void nest_extremes(uint64_t *state)
{
    const farside_type_t *old = FARSIDE_PREDEFINED_TYPE(1 + random_below(state, TYPEMAP_ELEMENTS));
    for (int level = 0; level < 8; level++) {
        farside_status_t status = make_extreme(state, old, next_type());
        if (status == FARSIDE_ERR_LIMIT || status == FARSIDE_ERR_ARG)
            continue;
        old = keep_type(status);

        size_t bytes;
        unsigned char *data = serialized(old, &bytes);
        farside_type_t *restored = MAKE(restore, data, bytes);
        free(data);
        CHECK(fs_type_equal(old, restored) && old->true_lower_bound == restored->true_lower_bound &&
              old->true_extent == restored->true_extent);

        struct fs_layout layout;
        if (fs_layout_check("test", farside_layout((size_t)extreme(state), old), &layout) !=
            FARSIDE_OK)
            continue;
        struct fs_cursor cursor;
        struct fs_run run;
        fs_cursor_init(&cursor, &layout, layout.bytes - random_below(state, layout.bytes + 1));
        for (int i = 0; i < 8 && fs_cursor_next(&cursor, 1, &run); i++)
            CHECK(run.offset >= layout.low && run.offset < layout.high);
    }
    free_types();
}

Test(limits, extreme_arguments_give_a_sound_type_or_an_error)
{
    fs_error_mute(true);
    for_seeds(50000, nest_extremes);
}
