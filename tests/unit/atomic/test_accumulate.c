/*
 * Accumulates with every mix of layouts at the target, the source and the result. The model packs
 * each of them, so it rests on the datatype layer's pack and unpack, which have their own tests.
 */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "reference.h"
#include "segment.h"

#define GUARD 0x5a
#define MARGIN ((size_t)64)

enum form {
    DENSE,
    SHIFTED,    /* One block, which does not start at 0. */
    FINE,       /* Every third element. */
    ROWS,       /* Blocks of 4. */
    OTHER_ROWS, /* Blocks of 6, which do not line up with those. */
    ARRAY,      /* Instances of the element's own type. */
    SPACED,     /* Instances of a resized block of 4. */
    BACKWARD,   /* Blocks of 4, from the highest address down. */
    HALVES,     /* Two blocks, a few granules apart. */
    SCATTERED,  /* Blocks of uneven lengths, in random order. */
    LISTED,     /* Blocks of 2, in random order. */
    RISING,     /* Blocks of 3, in order, with uneven gaps. */
    WIDE,       /* The same with blocks of 12. */
    FORMS,
    PACKED = FORMS, /* No layout. */
    ABSENT,
    SOURCE_ITSELF,
    LONG_ROWS /* Blocks of LONG_ROW, which only a count of whole rows can have. */
};

/* Counts are multiples of this, so that each form can hold them. */
#define UNIT ((size_t)12)
#define LONG_ROW ((size_t)259)

static farside_status_t make_scattered(size_t count, const farside_type_t *old,
                                       farside_type_t **type)
{
    size_t blocks = count / 3;
    size_t *lengths = calloc(blocks, sizeof *lengths);
    int64_t *disps = calloc(blocks, sizeof *disps);
    if (lengths == NULL || disps == NULL)
        abort();
    for (size_t i = 0; i < blocks; i++) {
        size_t other = random_below(i + 1);
        disps[i] = disps[other];
        disps[other] = 6 * (int64_t)i;
        lengths[i] = i % 2 == 0 ? 1 + random_below(5) : 6 - lengths[i - 1];
    }
    farside_status_t status = farside_type_indexed(blocks, lengths, disps, old, type);
    free(disps);
    free(lengths);
    return status;
}

static farside_status_t make_listed(size_t count, size_t length, bool shuffles,
                                    const farside_type_t *old, farside_type_t **type)
{
    int64_t *disps = calloc(count / length, sizeof *disps);
    if (disps == NULL)
        abort();
    for (size_t i = 0; i < count / length; i++) {
        const size_t other = shuffles ? random_below(i + 1) : i;
        disps[i] = disps[other];
        disps[other] = (int64_t)((length + 4) * i + random_below(4));
    }
    const farside_status_t status =
        farside_type_indexed_block(count / length, length, disps, old, type);
    free(disps);
    return status;
}

static farside_status_t make_spaced(const farside_type_t *old, int64_t extent,
                                    farside_type_t **type)
{
    farside_type_t *block;
    farside_status_t status = farside_type_hindexed_block(1, 4, &(int64_t){8}, old, &block);
    if (status != FARSIDE_OK)
        return status;
    status = farside_type_resized(0, 7 * extent, block, type);
    farside_type_free(block);
    return status;
}

static farside_status_t make_type(enum form form, size_t count, enum fs_element element,
                                  farside_type_t **type)
{
    const farside_type_t *old = FARSIDE_PREDEFINED_TYPE((uintptr_t)element);
    int64_t half = (int64_t)count / 2 * fs_predefined_types[element].extent;
    switch (form) {
    case SHIFTED:
        return farside_type_hindexed_block(1, count, &(int64_t){-21}, old, type);
    case FINE:
        return farside_type_vector(count, 1, 3, old, type);
    case ROWS:
        return farside_type_vector(count / 4, 4, 7, old, type);
    case LONG_ROWS:
        return farside_type_vector(count / LONG_ROW, LONG_ROW, LONG_ROW + 2, old, type);
    case OTHER_ROWS:
        return farside_type_vector(count / 6, 6, 8, old, type);
    case ARRAY:
        return farside_type_contiguous(1, old, type);
    case SPACED:
        return make_spaced(old, fs_predefined_types[element].extent, type);
    case BACKWARD:
        return farside_type_vector(count / 4, 4, -5, old, type);
    case HALVES:
        return farside_type_hvector(2, count / 2, half + 9001, old, type);
    case SCATTERED:
        return make_scattered(count, old, type);
    case LISTED:
        return make_listed(count, 2, true, old, type);
    case RISING:
    case WIDE:
        return make_listed(count, form == WIDE ? 12 : 3, false, old, type);
    default:
        return farside_type_contiguous(count, old, type);
    }
}

/* Random elements in some form, at a random alignment, among striped bytes. */
struct data {
    farside_type_t *type;
    struct fs_layout layout;
    struct fs_striped memory;
    size_t memory_bytes, offset;
    struct fs_operand operand;
    char *expected; /* Packed. */
};

static void data_init(struct data *data, enum form form, size_t count, enum fs_element element)
{
    const bool is_packed = form >= PACKED && form != LONG_ROWS;
    if (is_packed) {
        data->type = NULL;
        data->layout = fs_layout_of_bytes(count * reference_bytes(element));
    } else if (make_type(form, count, element, &data->type) == FARSIDE_OK &&
               farside_type_commit(data->type) == FARSIDE_OK) {
        data->layout = layout_of(form == ARRAY    ? count
                                 : form == SPACED ? count / 4
                                                  : 1,
                                 data->type);
    } else {
        abort();
    }
    data->memory_bytes = (size_t)(data->layout.high - data->layout.low) + 3 * MARGIN;
    data->memory = segment_new(data->memory_bytes);
    data->offset = MARGIN + random_below(MARGIN) - (size_t)data->layout.low;
    data->operand = (struct fs_operand){fs_address(data->memory.base, (int64_t)data->offset),
                                        is_packed ? NULL : &data->layout};
    data->expected = malloc(data->layout.bytes);
    memset(data->memory.base, GUARD, data->memory_bytes);
    reference_fill(element, data->expected, count);
    fs_layout_unpack(&data->layout, 0, data->layout.bytes, data->expected, data->operand.buffer);
}

/* Whether the elements were as expected, and all other bytes untouched. */
static bool data_check_and_free(struct data *data, enum fs_element element)
{
    size_t bytes = data->layout.bytes;
    char *found = malloc(bytes);
    fs_layout_pack(&data->layout, 0, bytes, data->operand.buffer, found);
    bool right = reference_equal(element, found, data->expected, bytes / reference_bytes(element));

    fs_layout_unpack(&data->layout, 0, bytes, memset(found, GUARD, bytes), data->operand.buffer);
    right = right && data->memory.base[0] == GUARD &&
            memcmp(data->memory.base, data->memory.base + 1, data->memory_bytes - 1) == 0;

    free(found);
    free(data->expected);
    segment_free(&data->memory);
    farside_type_free(data->type);
    return right;
}

struct trial {
    enum fs_element element;
    farside_op_t op;
    enum form target, source, result;
    size_t count;         /* The elements to update, */
    size_t before, after; /* and those of the target to leave alone. */
};

static void check(struct trial trial)
{
    enum fs_element element = trial.element;
    size_t position = trial.before * reference_bytes(element);
    size_t bytes = trial.count * reference_bytes(element);
    struct data target;
    struct data source;
    struct data result;
    data_init(&target, trial.target, trial.before + trial.count + trial.after, element);
    data_init(&source, trial.source, trial.count, element);
    data_init(&result, trial.result, trial.count, element);

    struct data *fetched = trial.result == SOURCE_ITSELF ? &source : &result;
    char *old = memcpy(malloc(bytes), target.expected + position, bytes);
    reference_reduce(trial.op, element, target.expected + position, source.expected, trial.count);
    if (trial.result != ABSENT)
        memcpy(fetched->expected, old, bytes);
    free(old);

    struct fs_accumulate accumulate = {
        .offset = target.offset,
        .target = &target.layout,
        .position = position,
        .bytes = bytes,
        .op = trial.op,
        .source = trial.op == FARSIDE_OP_NO_OP ? NULL : &source.operand,
        .result = trial.result == ABSENT ? NULL : &fetched->operand,
    };
    farside_status_t status = fs_atomic_accumulate(&target.memory, &accumulate);

    bool target_right = data_check_and_free(&target, element);
    bool source_right = data_check_and_free(&source, element);
    bool result_right = data_check_and_free(&result, element);
    if (status != FARSIDE_OK || !target_right || !source_right || !result_right)
        cr_assert_fail("op %d on %zu of %s from %zu on, in forms %d, %d, %d: status %d, right "
                       "%d, %d, %d",
                       trial.op, trial.count, fs_element_name(element), trial.before, trial.target,
                       trial.source, trial.result, status, target_right, source_right,
                       result_right);
}

static void check_all_forms(enum fs_element element, farside_op_t op, size_t count)
{
    for (enum form target = DENSE; target < FORMS; target++) {
        for (enum form source = DENSE; source <= PACKED; source++) {
            for (enum form result = DENSE; result <= SOURCE_ITSELF; result++)
                check((struct trial){element, op, target, source, result, count, 0, 0});
        }
    }
}

static struct trial random_trial(enum fs_element element, farside_op_t op, size_t max_units)
{
    struct trial trial = {.element = element, .op = op};
    trial.target = random_below(FORMS);
    trial.source = random_below(2) == 0 ? trial.target : random_below(PACKED + 1);
    trial.result = random_below(2) == 0 ? trial.target : random_below(SOURCE_ITSELF + 1);
    trial.count = UNIT * (1 + random_below(max_units));
    return trial;
}

Test(accumulate, sums_in_every_mix_of_layouts)
{
    check_all_forms(FS_ELEMENT_INT64, FARSIDE_OP_SUM, 240);
}

Test(accumulate, replaces_and_reads_in_every_mix_of_layouts)
{
    check_all_forms(FS_ELEMENT_BYTE, FARSIDE_OP_REPLACE, 360);
    check_all_forms(FS_ELEMENT_INT32, FARSIDE_OP_NO_OP, 120);
}

Test(accumulate, leaves_the_padding_of_pairs_alone)
{
    check_all_forms(FS_ELEMENT_SHORT_INT, FARSIDE_OP_MAXLOC, 24);
    check_all_forms(FS_ELEMENT_LONG_DOUBLE_INT, FARSIDE_OP_MINLOC, 12);
}

Test(accumulate, applies_every_op_to_every_type)
{
    EACH_ELEMENT (element) {
        EACH_OP (op, element) {
            for (int round = 0; round < 8; round++)
                check(random_trial(element, op, 20));
        }
    }
}

Test(accumulate, updates_only_the_part_that_a_fragment_names)
{
    EACH_ELEMENT (element) {
        EACH_OP (op, element) {
            for (size_t count = 1; count < UNIT; count++) {
                size_t before = random_below(2 * UNIT);
                check((struct trial){element, op, random_below(FORMS), PACKED,
                                     PACKED + random_below(3), count, before,
                                     3 * UNIT - before - count});
            }
        }
    }
}

Test(accumulate, is_right_across_many_holds_and_buffers)
{
    const struct trial kinds[] = {
        {.element = FS_ELEMENT_INT64, .op = FARSIDE_OP_SUM},
        {.element = FS_ELEMENT_UINT64, .op = FARSIDE_OP_NO_OP},
        {.element = FS_ELEMENT_INT_INT, .op = FARSIDE_OP_REPLACE},
        {.element = FS_ELEMENT_SHORT_INT, .op = FARSIDE_OP_MINLOC},
    };
    for (size_t i = 0; i < FS_COUNT_OF(kinds); i++) {
        for (int round = 0; round < 24; round++)
            check(random_trial(kinds[i].element, kinds[i].op, 2500));
    }
}

Test(accumulate, replaces_and_reads_more_rows_than_the_caches_hold)
{
    const size_t count = (FS_VAST_COPY_BYTES / sizeof(int64_t) / LONG_ROW + 1) * LONG_ROW;
    check((struct trial){FS_ELEMENT_INT64, FARSIDE_OP_REPLACE, LONG_ROWS, PACKED, ABSENT, count, 0,
                         0});
    check(
        (struct trial){FS_ELEMENT_INT64, FARSIDE_OP_NO_OP, LONG_ROWS, PACKED, PACKED, count, 0, 0});
}

/* A short list is updated at once, and a long one a granule at a time. */
Test(accumulate, fetches_an_element_that_is_listed_again_after_its_last_update)
{
    for (size_t span = 8; span <= 64 * FS_KIB; span *= 8) {
        enum {
            BLOCKS = 300
        };
        int64_t disps[BLOCKS], ones[BLOCKS], fetched[BLOCKS];
        for (size_t i = 0; i < BLOCKS; i++) {
            disps[i] = i % 3 == 2 ? disps[i - 1] : 2 * (int64_t)random_below(span / 2);
            ones[i] = 1;
        }
        farside_type_t *type = NULL;
        cr_assert_eq(farside_type_indexed_block(BLOCKS, 1, disps, FARSIDE_INT64, &type),
                     FARSIDE_OK);
        cr_assert_eq(farside_type_commit(type), FARSIDE_OK);
        const struct fs_layout target = layout_of(1, type);
        struct fs_striped striped = segment_new(span * sizeof(int64_t));
        cr_assert_eq(segment_accumulate(&striped, 0, &target, FARSIDE_OP_SUM, ones, fetched),
                     FARSIDE_OK);

        for (size_t i = 0; i < BLOCKS; i++) {
            int64_t earlier = 0;
            for (size_t j = 0; j < i; j++)
                earlier += disps[j] == disps[i];
            cr_assert_eq(fetched[i], earlier, "block %zu of a span of %zu", i, span);
        }
        segment_free(&striped);
        farside_type_free(type);
    }
}

Test(accumulate, of_nothing_touches_nothing)
{
    struct fs_striped nowhere = {0};
    struct fs_layout empty = layout_of(0, FARSIDE_DOUBLE);
    cr_assert_eq(segment_accumulate(&nowhere, 0, &empty, FARSIDE_OP_SUM, NULL, NULL), FARSIDE_OK);
}

Test(accumulate, takes_a_typed_integer_without_stripes)
{
    int32_t words[3] = {1, 2, 3};
    struct fs_striped lock_free = {.base = (char *)words};
    farside_type_t *second = NULL;
    cr_assert_eq(farside_type_indexed_block(1, 1, &(int64_t){1}, FARSIDE_INT32, &second),
                 FARSIDE_OK);
    cr_assert_eq(farside_type_commit(second), FARSIDE_OK);
    struct fs_layout target = layout_of(1, second);

    int32_t old = 0;
    cr_assert_eq(segment_accumulate(&lock_free, 4, &target, FARSIDE_OP_PROD, &(int32_t){-5}, &old),
                 FARSIDE_OK);
    cr_assert_eq(old, 3);
    cr_assert_arr_eq(words, ((int32_t[]){1, 2, -15}), sizeof words);
    farside_type_free(second);
}
