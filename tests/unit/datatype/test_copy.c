/* The copy kernels, and the layouts that other runtimes have got wrong. */
#include <stdlib.h>
#include <sys/mman.h>

#include "types.h"

#define GAP 0xee

TestSuite(copy, .fini = free_types);

static unsigned char *numbered(size_t bytes)
{
    unsigned char *data = must_allocate(bytes, 1);
    for (size_t i = 0; i < bytes; i++)
        data[i] = (unsigned char)(i % 199);
    return data;
}

/* Packs, unpacks and copies the blocks, which ascend, and checks every byte of their span. */
static void check_moves(farside_type_t *type, size_t count, const size_t *lengths,
                        const int64_t *disps)
{
    OK(farside_type_commit(type));
    struct fs_layout layout = layout_of(1, type);
    size_t span = (size_t)layout.high + 1;
    unsigned char *source = numbered(span);
    unsigned char *expected = memset(must_allocate(span, 1), GAP, span);
    unsigned char *sink = must_allocate(span, 1);
    unsigned char *packed = must_allocate(layout.bytes, 1);

    fs_layout_pack(&layout, 0, layout.bytes, source, packed);
    for (size_t i = 0, position = 0; i < count; position += lengths[i++]) {
        CHECK(memcmp(packed + position, source + disps[i], lengths[i]) == 0);
        memcpy(expected + disps[i], source + disps[i], lengths[i]);
    }
    fs_layout_unpack(&layout, 0, layout.bytes, packed, memset(sink, GAP, span));
    CHECK(memcmp(sink, expected, span) == 0);
    fs_layout_copy(&layout, source, &layout, memset(sink, GAP, span), layout.bytes);
    CHECK(memcmp(sink, expected, span) == 0);

    free(packed);
    free(sink);
    free(expected);
    free(source);
    OK(farside_type_free(type));
}

Test(copy, every_block_size_moves_in_strides_and_lists)
{
    size_t lengths[7];
    int64_t disps[FS_COUNT_OF(lengths)];
    for (size_t bytes = 1; bytes <= 300; bytes++) {
        /* Even, then uneven gaps, then uneven lengths too. */
        for (size_t form = 0; form < 3; form++) {
            size_t next = 1;
            for (size_t i = 0; i < FS_COUNT_OF(lengths); i++) {
                lengths[i] = bytes + (form == 2 ? i % 2 : 0);
                disps[i] = (int64_t)next;
                next += lengths[i] + 1 + (form > 0 ? i : 0);
            }
            farside_type_t *type;
            OK(farside_type_hindexed(FS_COUNT_OF(lengths), lengths, disps, FARSIDE_BYTE, &type));
            check_moves(type, FS_COUNT_OF(lengths), lengths, disps);
        }
    }
}

Test(copy, vast_copies_of_rows_move_exactly_their_blocks)
{
    const size_t sizes[] = {FS_LONG_COPY_BYTES / 4 + 3, FS_LONG_COPY_BYTES + 37};
    for (size_t turn = 0; turn < 2 * FS_COUNT_OF(sizes); turn++) {
        const size_t bytes = sizes[turn / 2], count = FS_VAST_COPY_BYTES / bytes + 1;
        size_t *lengths = must_allocate(count, sizeof *lengths);
        int64_t *disps = must_allocate(count, sizeof *disps);
        for (size_t i = 0; i < count; i++) {
            lengths[i] = bytes;
            disps[i] = (int64_t)(1 + i * (bytes + 8) + turn % 2 * (i * i % 7));
        }
        farside_type_t *type;
        OK(farside_type_hindexed(count, lengths, disps, FARSIDE_BYTE, &type));
        check_moves(type, count, lengths, disps);
        free(disps);
        free(lengths);
    }
}

Test(copy, a_type_that_starts_at_byte_four_gives_the_second_int)
{
    const int32_t source[] = {11, 22};
    int32_t sink[] = {0, 0};
    struct fs_layout second = layout_of(1, MAKE(hindexed_block, 1, 1, DISPS(4), FARSIDE_INT32));
    struct fs_layout plain = layout_of(1, FARSIDE_INT32);
    fs_layout_copy(&second, source, &plain, sink, sizeof *sink);
    cr_assert(sink[0] == 22 && sink[1] == 0);
    fs_layout_copy(&plain, source, &second, sink, sizeof *sink);
    cr_assert(sink[0] == 22 && sink[1] == 11);
}

Test(copy, absolute_addresses_work_from_a_null_buffer)
{
    static int32_t far = 33;
    int32_t near[] = {11, 22};
    int32_t packed[2] = {0};
    const int64_t addresses[] = {(intptr_t)&near[1], (intptr_t)&far};
    farside_type_t *one = MAKE(hindexed_block, 1, 1, addresses, FARSIDE_INT32);
    farside_type_t *both = MAKE(hindexed_block, 2, 1, addresses, FARSIDE_INT32);

    OK(farside_type_pack(farside_layout(1, one), 0, 4, NULL, packed));
    cr_assert(packed[0] == 22 && packed[1] == 0);
    OK(farside_type_pack(farside_layout(1, both), 0, 8, NULL, packed));
    cr_assert(packed[0] == 22 && packed[1] == 33);
    OK(farside_type_unpack(farside_layout(1, both), 0, 8, (int32_t[]){44, 55}, NULL));
    cr_assert(near[0] == 11 && near[1] == 44 && far == 55);
}

static void check_pairs(const farside_type_t *type, size_t value_bytes, size_t index_at,
                        size_t extent)
{
    unsigned char sink[9 * 32];
    unsigned char *source = numbered(sizeof sink);
    struct fs_layout layout = layout_of(8, type);
    fs_layout_copy(&layout, source, &layout, memset(sink, GAP, sizeof sink), layout.bytes);
    for (size_t i = 0; i < sizeof sink; i++) {
        bool is_data = i % extent < value_bytes || i % extent - index_at < sizeof(int);
        CHECK(sink[i] == (i < 8 * extent && is_data ? source[i] : GAP));
    }
    free(source);
}

Test(copy, the_padding_of_pairs_is_left_alone)
{
    check_pairs(FARSIDE_SHORT_INT, 2, 4, 8);
    check_pairs(FARSIDE_LONG_INT, 8, 8, 16);
    check_pairs(FARSIDE_DOUBLE_INT, 8, 8, 16);
    check_pairs(FARSIDE_LONG_DOUBLE_INT, 16, 16, 32);
}

Test(copy, a_subarray_transposes_through_resized_columns)
{
    const size_t side = 512;
    const size_t row = 520;
    uint32_t *source = must_allocate(row * row, sizeof *source);
    uint32_t *sink = must_allocate(side * side, sizeof *sink);
    for (size_t i = 0; i < row * row; i++)
        source[i] = (uint32_t)i;

    farside_type_t *column = MAKE(vector, side, 1, (int64_t)side, FARSIDE_UINT32);
    struct fs_layout to = layout_of(side, MAKE(resized, 0, sizeof *sink, column));
    struct fs_layout from = layout_of(1, MAKE(subarray, 2, SIZES(row, row), SIZES(side, side),
                                              SIZES(3, 5), FARSIDE_ORDER_C, FARSIDE_UINT32));
    fs_layout_copy(&from, source, &to, sink, from.bytes);
    for (size_t i = 0; i < side * side; i++)
        CHECK(sink[i] == (3 + i % side) * row + 5 + i / side);
    free(source);
    free(sink);
}

/* Only the pages that are touched take memory. */
Test(copy, positions_and_offsets_pass_two_and_four_gibibytes)
{
    const size_t block = 4096;
    const size_t stride = block + 8;
    farside_layout_t layout =
        farside_layout(1, MAKE(hvector, FS_MIB + 1, block, (int64_t)stride, FARSIDE_BYTE));
    size_t span = (size_t)info_of(layout.type).true_extent;
    unsigned char *buffer = mmap(NULL, span, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(buffer != MAP_FAILED);

    unsigned char *packed = numbered(2 * block);
    unsigned char *again = must_allocate(2, block);
    for (size_t edge = (size_t)1 << 31; edge <= (size_t)1 << 32; edge *= 2) {
        const size_t positions[] = {edge - block - 3, edge / stride * block - 3};
        for (size_t i = 0; i < FS_COUNT_OF(positions); i++) {
            OK(farside_type_unpack(layout, positions[i], 2 * block, packed, buffer));
            for (size_t j = 0, at = positions[i]; j < 2 * block; j++, at++)
                CHECK(buffer[at / block * stride + at % block] == packed[j]);
            OK(farside_type_pack(layout, positions[i], 2 * block, buffer, again));
            CHECK(memcmp(again, packed, 2 * block) == 0);
        }
    }
    free(again);
    free(packed);
    munmap(buffer, span);
}
