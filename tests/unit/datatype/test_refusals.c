/* Bad arguments get their own status and message, and change nothing. */
#include "types.h"

static farside_type_t *made;

TestSuite(refusals, .fini = free_types);

Test(refusals, a_null_or_unknown_old_type)
{
    const farside_type_t *const olds[] = {NULL, FARSIDE_PREDEFINED_TYPE(TYPEMAP_ELEMENTS + 1)};
    const farside_dimension_t whole = {1, FARSIDE_DISTRIBUTE_NONE, 1, 0};
    const size_t one[] = {1};
    for (size_t i = 0; i < FS_COUNT_OF(olds); i++) {
        const farside_type_t *old = olds[i];
        REFUSED(farside_type_contiguous(0, old, &made), FARSIDE_ERR_TYPE,
                "farside_type_contiguous");
        REFUSED(farside_type_vector(1, 1, 1, old, &made), FARSIDE_ERR_TYPE, "old type is null");
        REFUSED(farside_type_indexed(0, NULL, NULL, old, &made), FARSIDE_ERR_TYPE, "null");
        REFUSED(farside_type_struct(2, SIZES(1, 0), DISPS(0, 0), TYPES(FARSIDE_BYTE, old), &made),
                FARSIDE_ERR_TYPE, "block 1");
        REFUSED(farside_type_subarray(1, one, one, SIZES(0), FARSIDE_ORDER_C, old, &made),
                FARSIDE_ERR_TYPE, "null");
        REFUSED(farside_type_darray(0, 1, &whole, FARSIDE_ORDER_C, old, &made), FARSIDE_ERR_TYPE,
                "null");
        REFUSED(farside_type_resized(0, 1, old, &made), FARSIDE_ERR_TYPE, "null");
        REFUSED(farside_type_dup(old, &made), FARSIDE_ERR_TYPE, "null");
    }
    cr_assert_null(made);
}

Test(refusals, null_arrays_and_outputs)
{
    REFUSED(farside_type_indexed(2, NULL, DISPS(0, 1), FARSIDE_BYTE, &made), FARSIDE_ERR_ARG,
            "2 lengths");
    REFUSED(farside_type_hindexed_block(2, 1, NULL, FARSIDE_BYTE, &made), FARSIDE_ERR_ARG,
            "2 displacements");
    REFUSED(farside_type_struct(1, SIZES(1), DISPS(0), NULL, &made), FARSIDE_ERR_ARG, "1 types");
    REFUSED(farside_type_darray(0, 1, NULL, FARSIDE_ORDER_C, FARSIDE_BYTE, &made), FARSIDE_ERR_ARG,
            "null");
    REFUSED(farside_type_vector(2, 2, 3, FARSIDE_SHORT_INT, NULL), FARSIDE_ERR_ARG, "new type");
    REFUSED(farside_type_dup(FARSIDE_BYTE, NULL), FARSIDE_ERR_ARG, "new type");
    REFUSED(farside_type_info(FARSIDE_BYTE, NULL), FARSIDE_ERR_ARG, "null");
    REFUSED(farside_type_info(FARSIDE_BYTE, &(farside_type_info_t){0}), FARSIDE_ERR_ARG, "sizeof");
    cr_assert_null(made);
}

static farside_status_t subarray(size_t dims, size_t subsize, size_t start, int order)
{
    return farside_type_subarray(dims, SIZES(4, 8), SIZES(4, subsize), SIZES(0, start),
                                 (farside_order_t)order, FARSIDE_BYTE, &made);
}

Test(refusals, a_subarray_outside_its_array)
{
    REFUSED(subarray(2, 9, 0, 0), FARSIDE_ERR_ARG,
            "dimension 1, 9 elements from 0 do not fit in 8");
    REFUSED(subarray(2, 4, 5, 0), FARSIDE_ERR_ARG, "4 elements from 5");
    REFUSED(subarray(2, 2, SIZE_MAX, 0), FARSIDE_ERR_ARG, "do not fit");
    REFUSED(subarray(0, 1, 0, 0), FARSIDE_ERR_ARG, "no dimensions");
    REFUSED(subarray(2, 1, 0, 2), FARSIDE_ERR_ARG, "order 2");
    cr_assert_null(made);
}

static farside_status_t darray(int rank, int distribution, int ranks, size_t block)
{
    const farside_dimension_t grid[] = {{10, FARSIDE_DISTRIBUTE_CYCLIC, 2, 0},
                                        {10, (farside_distribution_t)distribution, ranks, block}};
    return farside_type_darray(rank, 2, grid, FARSIDE_ORDER_C, FARSIDE_BYTE, &made);
}

Test(refusals, a_darray_with_a_bad_grid)
{
    REFUSED(darray(6, FARSIDE_DISTRIBUTE_BLOCK, 3, 0), FARSIDE_ERR_RANK, "outside a grid of 6");
    REFUSED(darray(-1, FARSIDE_DISTRIBUTE_BLOCK, 3, 0), FARSIDE_ERR_RANK, "rank -1");
    REFUSED(darray(0, FARSIDE_DISTRIBUTE_BLOCK, 3, 3), FARSIDE_ERR_ARG, "do not cover 10");
    REFUSED(darray(0, FARSIDE_DISTRIBUTE_BLOCK, 0, 0), FARSIDE_ERR_ARG, "has 0 ranks");
    REFUSED(darray(0, FARSIDE_DISTRIBUTE_CYCLIC, INT32_MAX, 0), FARSIDE_ERR_ARG, "more ranks");
    REFUSED(darray(0, 3, 1, 0), FARSIDE_ERR_ARG, "unknown distribution 3");
    cr_assert_null(made);
}

Test(refusals, predefined_and_null_types_keep_their_state)
{
    farside_type_t *predefined = (farside_type_t *)FARSIDE_DOUBLE;
    REFUSED(farside_type_free(predefined), FARSIDE_ERR_TYPE, "FARSIDE_DOUBLE is predefined");
    OK(farside_type_commit(predefined));
    check_bounds(predefined, 8, 0, 8);
    OK(farside_type_free(NULL));
    REFUSED(farside_type_commit(NULL), FARSIDE_ERR_TYPE, "null");
    REFUSED(farside_type_info(NULL, &(farside_type_info_t){0}), FARSIDE_ERR_TYPE, "null");
}

Test(refusals, flattening_needs_a_committed_type)
{
    char byte = 0;
    size_t position = 0;
    farside_type_t *type;
    OK(farside_type_contiguous(1, FARSIDE_BYTE, &type));
    for (size_t count = 0; count < 2; count++) {
        farside_layout_t layout = farside_layout(count, type);
        REFUSED(farside_type_pack(layout, 0, count, "x", &byte), FARSIDE_ERR_TYPE, "not committed");
        REFUSED(farside_type_unpack(layout, 0, count, "x", &byte), FARSIDE_ERR_TYPE, "committed");
        layout.type = NULL;
        REFUSED(farside_type_blocks(layout, &position, 0, NULL, &position), FARSIDE_ERR_TYPE,
                "null");
    }
    cr_assert_eq(byte, 0);
    OK(farside_type_free(type));
}

Test(refusals, flattening_keeps_to_the_packed_form)
{
    farside_layout_t layout = farside_layout(2, MAKE(vector, 2, 1, 2, FARSIDE_BYTE));
    char data[] = "unspoilt";
    REFUSED(farside_type_pack(layout, 0, 5, "abcdef", data), FARSIDE_ERR_ARG, "form of 4 bytes");
    REFUSED(farside_type_unpack(layout, 3, 2, "abcdef", data), FARSIDE_ERR_ARG, "from position 3");
    REFUSED(farside_type_unpack(layout, 2, SIZE_MAX, "abcdef", data), FARSIDE_ERR_ARG, "outside");
    REFUSED(farside_type_unpack(layout, 0, 1, NULL, data), FARSIDE_ERR_ARG, "null");
    REFUSED(farside_type_pack(layout, 0, 1, NULL, data), FARSIDE_ERR_ARG, "not an address");
    cr_assert_str_eq(data, "unspoilt");

    farside_block_t block;
    size_t position = 5;
    size_t count = 9;
    REFUSED(farside_type_blocks(layout, &position, 1, &block, &count), FARSIDE_ERR_ARG, "outside");
    REFUSED(farside_type_blocks(layout, &position, 1, NULL, &count), FARSIDE_ERR_ARG, "room");
    REFUSED(farside_type_blocks(layout, NULL, 1, &block, &count), FARSIDE_ERR_ARG, "position");
    REFUSED(farside_type_blocks(layout, &position, 1, &block, NULL), FARSIDE_ERR_ARG, "count");
    cr_assert(position == 5 && count == 9);
}

Test(refusals, serialising_needs_room)
{
    char data[71] = {0};
    size_t bytes = 9;
    REFUSED(farside_type_serialize(FARSIDE_BYTE, sizeof data, data, &bytes), FARSIDE_ERR_ARG,
            "takes 72 bytes, and there is room for 71");
    REFUSED(farside_type_serialize(FARSIDE_BYTE, 0, NULL, NULL), FARSIDE_ERR_ARG, "length");
    REFUSED(farside_type_restore(NULL, 72, &made), FARSIDE_ERR_ARG, "data is null");
    REFUSED(farside_type_restore(data, sizeof data, NULL), FARSIDE_ERR_ARG, "new type");
    cr_assert(data[0] == 0 && bytes == 9);
    cr_assert_null(made);
}
