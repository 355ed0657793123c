/* Every op on every type, with every kind of vector that this CPU has, against the model. */
#include <criterion/criterion.h>
#include <string.h>

#include "atomic/kernel.h"
#include "base/error.h"
#include "reference.h"

#define GUARD 0xa5
#define MARGIN 64
#define MAX_ROWS 5
#define SHORT_ROW_BYTES 320 /* Each length up to this is tried, and some beyond. */
#define MAX_ROW_BYTES 900
#define AREA_BYTES (2 * MARGIN + MAX_ROWS * (MAX_ROW_BYTES + MARGIN))

/* Rows at a random alignment, with striped bytes all around them. */
struct area {
    char bytes[AREA_BYTES];
    struct fs_rows rows;
};

static char *row_of(const struct area *area, size_t row)
{
    return area->rows.start + (int64_t)row * area->rows.stride;
}

static void lay_out(struct area *area, enum fs_element element, size_t count, size_t rows)
{
    memset(area->bytes, GUARD, sizeof area->bytes);
    area->rows.start = area->bytes + MARGIN + random_below(MARGIN);
    area->rows.stride = (int64_t)(count * reference_bytes(element) + random_below(MARGIN));
    if (rows > 0 && random_below(3) == 0)
        area->rows = (struct fs_rows){row_of(area, rows - 1), -area->rows.stride};
    for (size_t row = 0; row < rows; row++)
        reference_fill(element, row_of(area, row), count);
}

static bool matches_model(enum fs_simd simd, farside_op_t op, enum fs_element element, size_t count,
                          size_t rows)
{
    static struct area target;
    static struct area operand;
    static char expected[MAX_ROWS][MAX_ROW_BYTES];
    struct fs_shape shape = {count * reference_bytes(element), rows};
    lay_out(&target, element, count, rows);
    lay_out(&operand, element, count, rows);
    struct area operand_before = operand;
    for (size_t row = 0; row < rows; row++) {
        memcpy(expected[row], row_of(&target, row), shape.bytes);
        reference_reduce(op, element, expected[row], row_of(&operand, row), count);
    }

    fs_kernel_reduce_rows(simd, op, element, &target.rows, &operand.rows, shape);

    for (size_t row = 0; row < rows; row++) {
        if (!reference_equal(element, expected[row], row_of(&target, row), count))
            return false;
        memset(row_of(&target, row), GUARD, shape.bytes);
    }
    return target.bytes[0] == (char)GUARD &&
           memcmp(target.bytes, target.bytes + 1, AREA_BYTES - 1) == 0 &&
           memcmp(operand.bytes, operand_before.bytes, AREA_BYTES) == 0;
}

static void check_all_loops(enum fs_simd simd)
{
    if (simd > fs_simd_best())
        cr_skip_test("this CPU does not use %d-bit vectors", 64 << simd);

    size_t checked = 0;
    EACH_ELEMENT (element) {
        EACH_OP (op, element) {
            for (size_t count = 0; count * reference_bytes(element) <= MAX_ROW_BYTES;
                 count += count * reference_bytes(element) < SHORT_ROW_BYTES ? 1 : 1 + count / 16) {
                size_t rows = count < 4 ? MAX_ROWS : random_below(MAX_ROWS + 1);
                if (!matches_model(simd, op, element, count, 1) ||
                    !matches_model(simd, op, element, count, rows))
                    cr_assert_fail("op %d on %s: 1 or %zu rows of %zu", op,
                                   fs_element_name(element), rows, count);
            }
            checked++;
        }
    }
    cr_assert_eq(checked, 178, "the model knows %zu pairs of op and type", checked);
}

Test(kernel, scalar_loops_match_the_model)
{
    check_all_loops(FS_SIMD_NONE);
}

Test(kernel, loops_of_128_bits_match_the_model)
{
    check_all_loops(FS_SIMD_128);
}

Test(kernel, loops_of_256_bits_match_the_model)
{
    check_all_loops(FS_SIMD_256);
}

Test(kernel, loops_of_512_bits_match_the_model)
{
    check_all_loops(FS_SIMD_512);
}

Test(kernel, a_buffer_can_be_combined_with_itself)
{
    char data[40 * MAX_ELEMENT_BYTES];
    char operand[sizeof data];
    char expected[sizeof data];
    EACH_ELEMENT (element) {
        EACH_OP (op, element) {
            for (size_t count = 1; count <= 40; count += 13) {
                size_t bytes = count * reference_bytes(element);
                reference_fill(element, data, count);
                reference_reduce(op, element, memcpy(expected, data, bytes),
                                 memcpy(operand, data, bytes), count);
                fs_kernel_reduce(op, element, data, data, count);
                cr_assert(reference_equal(element, data, expected, count), "op %d on %zu of %s", op,
                          count, fs_element_name(element));
            }
        }
    }
}

Test(kernel, integers_wrap)
{
    int64_t sum = INT64_MAX;
    uint16_t product = UINT16_MAX;
    fs_kernel_reduce(FARSIDE_OP_SUM, FS_ELEMENT_INT64, &sum, &(int64_t){1}, 1);
    fs_kernel_reduce(FARSIDE_OP_PROD, FS_ELEMENT_UINT16, &product, &(uint16_t){UINT16_MAX}, 1);
    cr_assert_eq(sum, INT64_MIN);
    cr_assert_eq(product, 1);
}

Test(kernel, the_lower_index_wins_a_tie)
{
    int pairs[2][2] = {{7, 3}, {7, 1}};
    fs_kernel_reduce(FARSIDE_OP_MAXLOC, FS_ELEMENT_INT_INT, pairs, (int[]){7, 2, 7, 2}, 2);
    cr_assert_eq(pairs[0][1], 2);
    cr_assert_eq(pairs[1][1], 1);
}

Test(kernel, ops_are_defined_where_mpi_defines_them)
{
    EACH_ELEMENT (element) {
        for (int op = -2; op < 40; op++)
            cr_assert_eq(fs_op_defined(op, element), reference_defined(op, element), "op %d on %s",
                         op, fs_element_name(element));
        cr_assert_eq(fs_element_is_comparable(element),
                     reference_defined(FARSIDE_OP_BAND, element) ||
                         reference_defined(FARSIDE_OP_LAND, element));
    }
    const int no_types[] = {-1, FS_ELEMENT_NONE, FS_ELEMENTS, 255};
    for (size_t i = 0; i < FS_COUNT_OF(no_types); i++) {
        cr_assert_not(fs_op_defined(FARSIDE_OP_REPLACE, no_types[i]));
        cr_assert_not(fs_element_is_comparable(no_types[i]));
    }
}

Test(kernel, a_refusal_names_the_op_and_the_type)
{
    fs_error_mute(true);
    cr_assert_eq(fs_op_check(FARSIDE_OP_SUM, FS_ELEMENT_DOUBLE), FARSIDE_OK);
    cr_assert_eq(fs_op_check(FARSIDE_OP_SUM, FS_ELEMENT_BYTE), FARSIDE_ERR_OP);
    cr_assert_str_eq(farside_last_error(), "FARSIDE_OP_SUM is not defined for FARSIDE_BYTE");
    cr_assert_eq(fs_op_check(FARSIDE_OP_REPLACE, FS_ELEMENT_NONE), FARSIDE_ERR_OP);
    cr_assert_str_eq(farside_last_error(), "FARSIDE_OP_REPLACE needs data of one predefined type");
    cr_assert_eq(fs_op_check(0, FS_ELEMENT_INT32), FARSIDE_ERR_OP);
    cr_assert_eq(fs_op_check(99, FS_ELEMENT_INT32), FARSIDE_ERR_OP);
    cr_assert_str_eq(farside_last_error(), "99 is not an op: use a FARSIDE_OP_* constant");
}
