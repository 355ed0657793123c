/* MPI's rules for typemaps and bounds, on cases worked out from the definitions. */
#include <pthread.h>

#include "types.h"

TestSuite(construct, .fini = free_types);

/* A double and a char: 9 bytes, padded to 16. */
static farside_type_t *padded(void)
{
    return MAKE(struct, 2, SIZES(1, 1), DISPS(0, 8), TYPES(FARSIDE_DOUBLE, FARSIDE_INT8));
}

Test(construct, a_struct_is_padded_to_its_strictest_member)
{
    farside_type_t *old = padded();
    check_bounds(old, 9, 0, 16);
    cr_assert_eq(info_of(old).true_extent, 9);
    cr_assert_null(info_of(old).element);

    farside_type_t *type =
        MAKE(struct, 3, SIZES(2, 1, 3), DISPS(0, 16, 26), TYPES(FARSIDE_FLOAT, old, FARSIDE_INT8));
    check_bounds(type, 20, 0, 32);
    CHECK_BLOCKS(1, type, 0, {0, 8}, {16, 9}, {26, 3});
}

Test(construct, a_negative_stride_keeps_the_order_of_the_blocks)
{
    farside_type_t *old = padded();
    farside_type_t *type = MAKE(vector, 3, 1, -2, old);
    check_bounds(type, 27, -64, 80);
    CHECK_BLOCKS(2, type, 0, {0, 9}, {-32, 9}, {-64, 9}, {80, 9}, {48, 9}, {16, 9});
}

Test(construct, markers_are_inherited_and_override_the_data)
{
    farside_type_t *old = MAKE(resized, -3, 9, FARSIDE_INT32);
    farside_type_t *two = MAKE(contiguous, 2, old);
    check_bounds(two, 8, -3, 18);
    CHECK_BLOCKS(1, two, 0, {0, 4}, {9, 4});
    check_bounds(MAKE(struct, 2, SIZES(1, 1), DISPS(0, 100), TYPES(old, FARSIDE_DOUBLE)), 12, -3,
                 9);
    check_bounds(MAKE(resized, 1, 2, two), 8, 1, 2);
}

Test(construct, an_extent_may_be_negative_or_zero)
{
    farside_type_t *backwards = MAKE(resized, 0, -4, FARSIDE_INT32);
    farside_type_t *still = MAKE(resized, 0, 0, FARSIDE_INT32);
    CHECK_BLOCKS(3, backwards, 0, {0, 4}, {-4, 4}, {-8, 4});
    CHECK_BLOCKS(2, still, 0, {0, 4}, {0, 4});
}

Test(construct, empty_blocks_leave_no_trace)
{
    farside_type_t *type = MAKE(struct, 3, SIZES(0, 1, 0), DISPS(-100, 2, INT64_MAX),
                                TYPES(FARSIDE_DOUBLE, FARSIDE_INT16, FARSIDE_BYTE));
    check_bounds(type, 2, 2, 2);
    cr_assert_eq(info_of(type).element, FARSIDE_INT16);
    check_bounds(MAKE(vector, 0, SIZE_MAX, INT64_MAX, FARSIDE_INT32), 0, 0, 0);
    check_bounds(MAKE(vector, SIZE_MAX, 0, INT64_MAX, FARSIDE_INT32), 0, 0, 0);
    check_bounds(MAKE(struct, 0, NULL, NULL, NULL), 0, 0, 0);
}

Test(construct, a_type_without_data_keeps_its_markers)
{
    farside_type_t *empty = MAKE(contiguous, 0, FARSIDE_INT32);
    farside_type_t *spacer = MAKE(resized, 4, 10, empty);
    check_bounds(MAKE(contiguous, 3, spacer), 0, 4, 30);
    check_block_list(farside_layout(SIZE_MAX, spacer), 0, NULL, 0);
    OK(farside_type_pack(farside_layout(3, spacer), 0, 0, NULL, NULL));
}

Test(construct, a_subarray_spans_the_whole_array_in_either_order)
{
    const size_t sizes[] = {4, 6};
    const size_t subsizes[] = {2, 3};
    const size_t starts[] = {1, 2};
    farside_type_t *c = MAKE(subarray, 2, sizes, subsizes, starts, FARSIDE_ORDER_C, FARSIDE_BYTE);
    farside_type_t *fortran =
        MAKE(subarray, 2, sizes, subsizes, starts, FARSIDE_ORDER_FORTRAN, FARSIDE_BYTE);
    check_bounds(c, 6, 0, 24);
    CHECK_BLOCKS(1, c, 0, {8, 3}, {14, 3});
    CHECK_BLOCKS(1, fortran, 0, {9, 2}, {13, 2}, {17, 2});
}

Test(construct, a_darray_deals_out_short_and_missing_blocks)
{
    const farside_dimension_t cyclic = {11, FARSIDE_DISTRIBUTE_CYCLIC, 3, 2};
    const farside_dimension_t block = {5, FARSIDE_DISTRIBUTE_BLOCK, 4, 0};
    CHECK_BLOCKS(1, MAKE(darray, 2, 1, &cyclic, FARSIDE_ORDER_C, FARSIDE_BYTE), 0, {4, 2}, {10, 1});
    CHECK_BLOCKS(1, MAKE(darray, 2, 1, &block, FARSIDE_ORDER_C, FARSIDE_BYTE), 0, {4, 1});
    check_bounds(MAKE(darray, 3, 1, &block, FARSIDE_ORDER_C, FARSIDE_BYTE), 0, 0, 5);
}

Test(construct, a_darray_numbers_its_ranks_in_c_order_always)
{
    const farside_dimension_t grid[] = {{4, FARSIDE_DISTRIBUTE_BLOCK, 2, 0},
                                        {6, FARSIDE_DISTRIBUTE_BLOCK, 3, 0}};
    CHECK_BLOCKS(1, MAKE(darray, 1, 2, grid, FARSIDE_ORDER_C, FARSIDE_BYTE), 0, {2, 2}, {8, 2});
    CHECK_BLOCKS(1, MAKE(darray, 1, 2, grid, FARSIDE_ORDER_FORTRAN, FARSIDE_BYTE), 0, {8, 2},
                 {12, 2});
}

Test(construct, a_copy_is_committed_if_its_original_is)
{
    farside_type_t *old;
    farside_type_t *copy;
    size_t bytes;
    OK(farside_type_vector(2, 1, 2, FARSIDE_SHORT_INT, &old));
    OK(farside_type_dup(old, &copy));
    REFUSED(farside_type_serialize(copy, 0, NULL, &bytes), FARSIDE_ERR_TYPE, "not committed");
    OK(farside_type_free(copy));

    OK(farside_type_commit(old));
    OK(farside_type_commit(old));
    OK(farside_type_dup(old, &copy));
    OK(farside_type_free(old));
    CHECK_BLOCKS(1, copy, 0, {0, 2}, {4, 4}, {16, 2}, {20, 4});
    OK(farside_type_free(copy));
}

Test(construct, a_retained_type_outlives_its_handle)
{
    farside_type_t *type;
    OK(farside_type_hindexed(2, SIZES(1, 2), DISPS(5, 0), FARSIDE_BYTE, &type));
    OK(farside_type_commit(type));
    fs_type_retain(type);
    OK(farside_type_free(type));
    CHECK_BLOCKS(1, type, 0, {5, 1}, {0, 2});
    fs_type_release(type);
}

Test(construct, types_are_equal_by_description_and_not_by_constructor)
{
    farside_type_t *vector = MAKE(vector, 3, 2, 5, FARSIDE_INT32);
    farside_type_t *same = MAKE(indexed_block, 6, 1, DISPS(0, 1, 5, 6, 10, 11), FARSIDE_INT32);
    CHECK(fs_type_equal(vector, same) && vector->fingerprint == same->fingerprint);
    CHECK(!fs_type_equal(vector, MAKE(vector, 3, 2, 5, FARSIDE_FLOAT)));
    CHECK(!fs_type_equal(vector, MAKE(vector, 3, 2, 6, FARSIDE_INT32)));
    CHECK(!fs_type_equal(vector, MAKE(resized, 0, 52, vector)));

    farside_type_t *list = MAKE(indexed_block, 4, 1, DISPS(0, 2, 5, 9), FARSIDE_INT32);
    CHECK(!fs_type_equal(list, MAKE(indexed_block, 4, 1, DISPS(0, 2, 6, 9), FARSIDE_INT32)));
}

static void *build_on(void *shared)
{
    for (int i = 0; i < 20000; i++) {
        farside_type_t *type;
        OK(farside_type_vector(2, 1, 2, shared, &type));
        OK(farside_type_commit(type));
        CHECK(layout_of(1, type).bytes == 6);
        OK(farside_type_free(type));
    }
    fs_type_release(shared);
    return NULL;
}

Test(construct, threads_may_share_a_type_and_the_last_frees_it)
{
    pthread_t threads[3];
    farside_type_t *shared;
    OK(farside_type_hindexed(2, SIZES(1, 2), DISPS(5, 0), FARSIDE_BYTE, &shared));
    OK(farside_type_commit(shared));
    for (size_t i = 0; i < FS_COUNT_OF(threads); i++) {
        fs_type_retain(shared);
        CHECK(pthread_create(&threads[i], NULL, build_on, shared) == 0);
    }
    OK(farside_type_free(shared));
    for (size_t i = 0; i < FS_COUNT_OF(threads); i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}
