/* Operations on one element: inline and not, aligned and not, under stripes and lock-free. */
#include <criterion/criterion.h>

#include "reference.h"
#include "segment.h"

#define SEGMENT_BYTES (16 * FS_KIB)
#define EDGE (4 * FS_KIB) /* Between two granules. */
#define NEIGHBOURHOOD ((size_t)4 * MAX_ELEMENT_BYTES)

/* Whether the bytes around the edge are all zero once the element at `offset` is. */
static bool neighbours_untouched(const struct fs_striped *striped, size_t offset, size_t bytes)
{
    static const char zeroes[NEIGHBOURHOOD];
    memset(striped->base + offset, 0, bytes);
    return memcmp(striped->base + EDGE - NEIGHBOURHOOD / 2, zeroes, NEIGHBOURHOOD) == 0;
}

static bool update_is_right(const struct fs_striped *striped, size_t offset,
                            enum fs_element element, farside_op_t op)
{
    size_t bytes = reference_bytes(element);
    char buffers[2][MAX_ELEMENT_BYTES + 2] = {0};
    char *operand = buffers[0] + 1;
    char *results[] = {buffers[1] + 1, operand, NULL};
    char *result = results[random_below(FS_COUNT_OF(results))];
    char old[MAX_ELEMENT_BYTES];
    char expected[MAX_ELEMENT_BYTES];
    reference_fill(element, operand, 1);
    reference_fill(element, old, 1);
    reference_reduce(op, element, memcpy(expected, old, bytes), operand, 1);
    memcpy(striped->base + offset, old, bytes);

    return fs_atomic_one(striped, offset, element, op, op == FARSIDE_OP_NO_OP ? NULL : operand,
                         result) == FARSIDE_OK &&
           reference_equal(element, striped->base + offset, expected, 1) &&
           (result == NULL || (memcmp(result, old, bytes) == 0 && result[bytes] == 0)) &&
           neighbours_untouched(striped, offset, bytes);
}

/* The expected value differs from the target in the byte `differs`, if the element has one. */
static bool swap_is_right(const struct fs_striped *striped, size_t offset, enum fs_element element,
                          size_t differs)
{
    size_t bytes = reference_bytes(element);
    char old[8];
    char buffers[3][9] = {0};
    char *expected = buffers[0];
    char *desired = buffers[1];
    char *result = buffers[random_below(3)];
    reference_fill(element, old, 1);
    reference_fill(element, desired, 1);
    memcpy(striped->base + offset, old, bytes);
    memcpy(expected, old, bytes);
    expected[differs] ^= 1;
    char after[8];
    memcpy(after, differs < bytes ? old : desired, bytes);
    char beyond = result[bytes];

    return fs_atomic_compare_and_swap(striped, offset, element, expected, desired, result) ==
               FARSIDE_OK &&
           memcmp(striped->base + offset, after, bytes) == 0 && memcmp(result, old, bytes) == 0 &&
           result[bytes] == beyond && neighbours_untouched(striped, offset, bytes);
}

static void check_element(const struct fs_striped *striped, size_t offset, enum fs_element element)
{
    for (size_t round = 0; round < 18; round++) {
        EACH_OP (op, element) {
            if (!update_is_right(striped, offset, element, op))
                cr_assert_fail("op %d on %s at %zu", op, fs_element_name(element), offset);
        }
        if (fs_element_is_comparable(element) &&
            !swap_is_right(striped, offset, element, round / 2))
            cr_assert_fail("swap of %s at %zu", fs_element_name(element), offset);
    }
}

Test(single, every_op_is_right_at_every_alignment)
{
    struct fs_striped striped = segment_new(SEGMENT_BYTES);
    EACH_ELEMENT (element) {
        for (size_t offset = EDGE - MAX_ELEMENT_BYTES;
             offset <= EDGE && fs_predefined_types[element].dense; offset++)
            check_element(&striped, offset, element);
    }
    segment_free(&striped);
}

Test(single, every_op_is_right_without_stripes)
{
    struct fs_striped striped = segment_new(SEGMENT_BYTES);
    struct fs_striped lock_free = {.base = striped.base};
    for (enum fs_element element = FS_ELEMENT_INT32; element <= FS_ELEMENT_UINT64; element++) {
        for (size_t offset = EDGE - 16; offset <= EDGE; offset += reference_bytes(element))
            check_element(&lock_free, offset, element);
    }
    segment_free(&striped);
}

Test(single, offsets_are_addresses_without_a_base)
{
    struct fs_striped striped = segment_new(SEGMENT_BYTES);
    struct fs_striped dynamic = {NULL, striped.stripes, striped.striping, .blocker = NULL};
    int64_t word = 40;
    int64_t old = 0;
    cr_assert_eq(fs_atomic_one(&dynamic, (uintptr_t)&word, FS_ELEMENT_INT64, FARSIDE_OP_SUM,
                               &(int64_t){2}, &old),
                 FARSIDE_OK);
    cr_assert_eq(old, 40);
    cr_assert_eq(word, 42);
    segment_free(&striped);
}
