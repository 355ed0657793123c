/* The serialised form: what version 1 means, for good, and what is not a type. */
#include <stdlib.h>

#include "datatype/serial.h"
#include "types.h"

/* Users hold files like this one. It must never be changed to suit the code. */
static const unsigned char version_1[] = {
    0x46, 0x53, 0x44, 0x54, 0x01, 0x00, 0x00, 0x00, 0x00, 0x08, 0x01, 0x00, 0x03, 0x00, 0x00, 0x00,
    0xf0, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x90, 0x01, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x02, 0x00, 0x00, 0x00, 0x02, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x02, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x04, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x04, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x01, 0x00, 0x00, 0x00, 0x03, 0x00, 0x00, 0x00,
    0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x01, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x08, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x28, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x10, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x03, 0x00, 0x00, 0x00, 0x03, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x08, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x02, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x64, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x01, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0xfe, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x3c, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0xfb, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x03, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x01, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0xf8, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff,
    0xc8, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x02, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0xfd, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xbf, 0xa6, 0x47, 0x3c, 0x96, 0xae, 0x24, 0x0e,
};

TestSuite(serial, .fini = free_types);

Test(serial, a_stored_type_of_version_1_still_means_the_same)
{
    farside_type_t *type = MAKE(restore, version_1, sizeof version_1);
    check_bounds(type, 78, -16, 400);
    cr_assert_null(info_of(type).element);
    CHECK_BLOCKS(1, type, 0, {-8, 2}, {-4, 6}, {4, 4}, {92, 8}, {132, 8}, {108, 8}, {52, 1},
                 {47, 1}, {42, 1}, {192, 2}, {196, 6}, {204, 4}, {292, 8}, {332, 8}, {308, 8},
                 {252, 1}, {247, 1}, {242, 1});

    size_t bytes;
    unsigned char *again = serialized(type, &bytes);
    cr_assert(bytes == sizeof version_1 && memcmp(again, version_1, bytes) == 0);
    free(again);
}

Test(serial, predefined_types_come_back_as_copies_from_any_alignment)
{
    for (uintptr_t number = 1; number <= TYPEMAP_ELEMENTS; number++) {
        const farside_type_t *type = FARSIDE_PREDEFINED_TYPE(number);
        char data[256];
        size_t bytes;
        OK(farside_type_serialize(type, sizeof data - number, data + number, &bytes));
        farside_type_t *restored = MAKE(restore, data + number, bytes);
        CHECK(info_of(restored).element == type && fs_type_equal(restored, fs_type_of(type)));
        CHECK(restored->fingerprint == fs_type_of(type)->fingerprint);
    }
}

Test(serial, a_restored_type_nests_as_its_original_does)
{
    const farside_type_t *const olds[] = {FARSIDE_DOUBLE_INT, MAKE(resized, 0, 3, FARSIDE_INT16)};
    const int64_t extents[] = {24, 3};
    for (size_t i = 0; i < FS_COUNT_OF(olds); i++) {
        size_t bytes;
        unsigned char *data = serialized(olds[i], &bytes);
        farside_type_t *restored = MAKE(restore, data, bytes);
        farside_type_t *outer =
            MAKE(struct, 2, SIZES(1, 1), DISPS(0, 16), TYPES(restored, FARSIDE_BYTE));
        cr_assert_eq(info_of(outer).extent, extents[i]);
        free(data);
    }
}

/* From memory of the exact length, so that the sanitiser sees a read past it. */
static farside_status_t restore_copy(const void *data, size_t bytes)
{
    farside_type_t *type = NULL;
    void *copy = memcpy(must_allocate(bytes, 1), data, bytes);
    farside_status_t status = farside_type_restore(copy, bytes, &type);
    CHECK((type != NULL) == (status == FARSIDE_OK));
    OK(farside_type_free(type));
    free(copy);
    return status;
}

Test(serial, any_flipped_bit_and_any_other_length_is_refused)
{
    unsigned char data[sizeof version_1 + 16] = {0};
    memcpy(data, version_1, sizeof version_1);
    for (size_t bit = 0; bit < 8 * sizeof version_1; bit++) {
        data[bit / 8] ^= 1U << bit % 8;
        REFUSED(restore_copy(data, sizeof version_1), FARSIDE_ERR_FORMAT, "serialised datatype");
        data[bit / 8] ^= 1U << bit % 8;
    }
    for (size_t bytes = 0; bytes <= sizeof data; bytes++) {
        if (bytes != sizeof version_1)
            REFUSED(restore_copy(data, bytes), FARSIDE_ERR_FORMAT, "serialised datatype");
    }
}

Test(serial, other_data_and_later_versions_are_named)
{
    REFUSED(restore_copy("some text, of no type", 21), FARSIDE_ERR_FORMAT, "are not a serialised");
    REFUSED(restore_copy("FSDT\2\0\0\0", 8), FARSIDE_ERR_FORMAT, "has version 2");
}

/* Puts the words between a good first word and a good checksum. */
static farside_status_t restore_words(const int64_t *words, size_t count)
{
    unsigned char *data = must_allocate(count + 2, FS_WORD);
    unsigned char *at = data;
    fs_put_word(&at, FS_SERIAL_MAGIC | UINT64_C(1) << 32);
    for (size_t i = 0; i < count; i++)
        fs_put_word(&at, (uint64_t)words[i]);
    fs_put_word(&at, fs_serial_checksum(data, count + 1));
    farside_status_t status = restore_copy(data, (size_t)(at - data));
    free(data);
    return status;
}

#define FORGED(...) restore_words(DISPS(__VA_ARGS__), FS_COUNT_OF(DISPS(__VA_ARGS__)))
#define UNSOUND(words, ...) REFUSED(FORGED(__VA_ARGS__), FARSIDE_ERR_FORMAT, words)

#define TRAITS(element, alignment, flags, nodes)                                                   \
    (FS_ELEMENT_##element | (alignment) << 8 | (flags) << 16 | (int64_t)(nodes) << 32)
/* The header of bytes with markers, which fits any data. */
#define HEADER(nodes) TRAITS(BYTE, 1, 1, nodes), 0, 0
#define NODE(kind, entries) (FS_NODE_##kind | (int64_t)(entries) << 32)
#define ONE(item) 0, 0, 1, item

Test(serial, a_header_that_contradicts_the_data_is_refused)
{
    OK(FORGED(TRAITS(INT32, 4, 0, 0), 0, 8, ONE(8)));
    UNSOUND("extent 8, not 0 and 4", TRAITS(INT32, 4, 0, 0), 0, 4, ONE(8));
    UNSOUND("lower bound 0", TRAITS(INT32, 4, 0, 0), 4, 8, ONE(8));
    UNSOUND("multiple of 4", TRAITS(INT32, 4, 0, 0), 0, 8, ONE(6));
    UNSOUND("whole number of FARSIDE_SHORT_INT", TRAITS(SHORT_INT, 4, 0, 0), 0, 8, ONE(8));
    UNSOUND("no data", TRAITS(INT32, 4, 0, 0), 0, 0, 0, 0, 0, 0);
    UNSOUND("alignment 8", TRAITS(INT32, 8, 0, 0), 0, 8, ONE(8));
    UNSOUND("alignment 0", TRAITS(NONE, 0, 0, 0), 0, 8, ONE(8));
    UNSOUND("alignment 32", TRAITS(NONE, 32, 0, 0), 0, 32, ONE(32));
    UNSOUND("flags 0x2", TRAITS(BYTE, 1, 2, 0), 0, 8, ONE(8));
    UNSOUND("element 27", TRAITS(NONE, 1, 0, 0) + FS_ELEMENTS, 0, 8, ONE(8));
}

Test(serial, counts_beyond_the_data_are_refused_before_any_allocation)
{
    OK(FORGED(HEADER(1), NODE(BLOCKS, 2), 0, 1, 2, 1, ONE(-1)));
    UNSOUND("too soon for 2147483647 nodes", HEADER(INT32_MAX), ONE(1));
    UNSOUND("too soon for a node", HEADER(1), NODE(BLOCKS, INT32_MAX), 0, 1, 2, 1, ONE(-1));
    UNSOUND("too soon for a node", HEADER(1), NODE(BLOCKS, 3), 0, 1, 2, 1, ONE(-1));
    UNSOUND("0 entries", HEADER(1), NODE(LIST, 0), 0, 1, 2, 1, ONE(-1));
    UNSOUND("kind 4", HEADER(1), NODE(PARTS, 1) + 1, 0, 1, 2, 1, ONE(-1));
    UNSOUND("40 bytes remain", HEADER(0), ONE(1), 0);
}

Test(serial, cycles_and_stray_nodes_are_refused)
{
    UNSOUND("node 1 is used before", HEADER(1), NODE(LIST, 1), ONE(-1), ONE(-1));
    UNSOUND("node 2 is used before", HEADER(1), NODE(BLOCKS, 2), 0, 1, 2, 1, ONE(-2));
    UNSOUND("used before", HEADER(0), ONE(INT64_MIN));
    UNSOUND("node 1 is not used", HEADER(1), NODE(BLOCKS, 2), 0, 1, 2, 1, ONE(1));
}

Test(serial, descriptions_that_the_kernels_do_not_expect_are_refused)
{
    UNSOUND("block of 0 bytes", HEADER(0), ONE(0));
    UNSOUND("block of -1 bytes", HEADER(1), NODE(BLOCKS, 2), 0, 1, 2, -1, ONE(-1));
    UNSOUND("not reduced", HEADER(0), 0, 0, 0, 1);
    UNSOUND("not reduced", HEADER(0), 0, 5, 1, 1);
    UNSOUND("not reduced", HEADER(0), 0, 4, 2, 4);
    UNSOUND("starts at 1", HEADER(1), NODE(BLOCKS, 2), 1, 1, 3, 1, ONE(-1));
    UNSOUND("one block of 3", HEADER(1), NODE(BLOCKS, 2), 0, 1, 1, 2, ONE(-1));
}

Test(serial, sizes_and_bounds_that_overflow_are_refused)
{
    UNSOUND("overflows", HEADER(0), INT64_MAX, 0, 1, 1);
    UNSOUND("overflows", HEADER(0), 0, 0, -1, 1);
    UNSOUND("overflows", HEADER(0), 0, INT64_MIN, 3, 1);
    UNSOUND("overflows", TRAITS(BYTE, 1, 1, 0), 1, INT64_MAX, ONE(1));
    UNSOUND("entry 1 of a node overflows", HEADER(1), NODE(LIST, 2), ONE(INT64_MAX), 0, ONE(-1));
    UNSOUND("entry 1 of a node overflows", HEADER(1), NODE(LIST, 2), ONE(1), INT64_MIN, ONE(-1));
}

static farside_status_t restore_chain(int64_t depth)
{
    int64_t words[5 * (FS_MAX_DEPTH + 3)] = {HEADER(depth), NODE(LIST, 1), 0, 2, 2, 1};
    size_t count = 8;
    for (int64_t node = 1; node <= depth; node++, count += FS_PART_WORDS) {
        if (node < depth)
            words[count++] = NODE(LIST, 1);
        memcpy(&words[count], DISPS(ONE(-node)), FS_PART_WORDS * FS_WORD);
    }
    return restore_words(words, count);
}

Test(serial, nesting_past_the_limit_is_refused)
{
    OK(restore_chain(FS_MAX_DEPTH));
    REFUSED(restore_chain(FS_MAX_DEPTH + 1), FARSIDE_ERR_FORMAT, "more than 64 deep");
}
