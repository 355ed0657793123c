/*
 * Who waits for whom. A test holds stripes in the name of another rank, and gives up at the first
 * question, so a call that would wait fails instead.
 */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "segment.h"

#define OTHER_RANK 6
#define SLICE (64 * FS_KIB)

static char ones[4 * SLICE];

static farside_status_t give_up(int holder_rank, uint64_t waited_ns)
{
    (void)waited_ns;
    return holder_rank == OTHER_RANK ? FARSIDE_ERR_PEER_FAILED : FARSIDE_ERR_RANK;
}

static void set_up(void)
{
    memset(ones, 1, sizeof ones);
    fs_atomic_setup(0, give_up);
}

TestSuite(stripe, .init = set_up);

static uint64_t take_as_other(const struct fs_striped *striped, uint64_t offset, size_t bytes)
{
    uint64_t set = fs_stripes_of(striped->striping, offset, bytes);
    fs_atomic_setup(OTHER_RANK, give_up);
    cr_assert_eq(fs_stripes_take(striped, set), FARSIDE_OK);
    fs_atomic_setup(0, give_up);
    return set;
}

static farside_status_t add(const struct fs_striped *striped, uint64_t offset, size_t bytes)
{
    struct fs_layout target = layout_of(bytes / 8, FARSIDE_INT64);
    return segment_accumulate(striped, offset, &target, FARSIDE_OP_SUM, ones, NULL);
}

static bool is_zero(const char *data, size_t bytes)
{
    return data[0] == 0 && memcmp(data, data + 1, bytes - 1) == 0;
}

Test(stripe, their_number_grows_with_the_segment)
{
    const struct {
        size_t bytes, stripes, granule;
    } rows[] = {
        {0, 1, 4096},           {8, 1, 4096},
        {4096, 1, 4096},        {4097, 2, 4096},
        {32 * FS_KIB, 8, 4096}, {256 * FS_KIB, 8, 32768},
        {FS_MIB, 16, 65536},    {4 * FS_MIB, 64, 65536},
        {SIZE_MAX, 64, 65536},
    };
    for (size_t i = 0; i < FS_COUNT_OF(rows); i++) {
        struct fs_striping striping = fs_striping_for(rows[i].bytes);
        cr_expect_eq(striping.mask + 1U, rows[i].stripes, "for %zu bytes", rows[i].bytes);
        cr_expect_eq((size_t)1 << striping.shift, rows[i].granule, "for %zu bytes", rows[i].bytes);
    }
}

Test(stripe, disjoint_slices_do_not_wait_for_each_other)
{
    const struct {
        size_t slices, distance;
    } rows[] = {{2, SLICE}, {3, SLICE}, {8, SLICE}, {64, SLICE}, {64, FS_MIB}, {16, 4 * FS_MIB}};
    for (size_t i = 0; i < FS_COUNT_OF(rows); i++) {
        struct fs_striped striped = segment_new(rows[i].slices * rows[i].distance);
        for (size_t mine = 0; mine < rows[i].slices; mine++) {
            uint64_t others = 0;
            for (size_t other = 0; other < rows[i].slices; other++) {
                if (other != mine)
                    others |= fs_stripes_of(striped.striping, other * rows[i].distance, SLICE);
            }
            cr_assert_eq(fs_stripes_take(&striped, others), FARSIDE_OK);
            cr_assert_eq(add(&striped, mine * rows[i].distance, SLICE), FARSIDE_OK,
                         "slice %zu of %zu waited", mine, rows[i].slices);
            fs_stripes_release(striped.stripes, others);
        }
        segment_free(&striped);
    }
}

Test(stripe, an_element_on_an_edge_needs_both_granules)
{
    struct fs_striped striped = segment_new(16 * FS_KIB);
    struct fs_layout pair = layout_of(1, FARSIDE_SHORT_INT);
    const uint64_t edge = 8 * FS_KIB;
    int64_t old = 0;
    for (uint64_t held = edge - 1; held <= edge; held++) {
        uint64_t set = take_as_other(&striped, held, 1);
        cr_expect_eq(
            fs_atomic_one(&striped, edge - 4, FS_ELEMENT_INT64, FARSIDE_OP_SUM, ones, &old),
            FARSIDE_ERR_PEER_FAILED);
        cr_expect_eq(
            fs_atomic_compare_and_swap(&striped, edge - 1, FS_ELEMENT_INT32, &old, ones, &old),
            FARSIDE_ERR_PEER_FAILED);
        cr_expect_eq(add(&striped, edge - 7, 8), FARSIDE_ERR_PEER_FAILED);
        cr_expect_eq(segment_accumulate(&striped, edge - 4, &pair, FARSIDE_OP_MAXLOC, ones, NULL),
                     FARSIDE_ERR_PEER_FAILED);
        fs_stripes_release(striped.stripes, set);
    }
    cr_assert(is_zero(striped.base, 16 * FS_KIB));
    segment_free(&striped);
}

Test(stripe, a_word_waits_for_its_own_stripe_alone)
{
    struct fs_striped striped = segment_new(16 * FS_KIB);
    uint64_t set = take_as_other(&striped, 4096, 4096);
    for (uint64_t offset = 4088; offset <= 8192; offset += 8) {
        if (offset == 4104)
            offset = 8184;
        farside_status_t expected = offset / 4096 == 1 ? FARSIDE_ERR_PEER_FAILED : FARSIDE_OK;
        int64_t old = 0;
        cr_expect_eq(
            fs_atomic_one(&striped, offset, FS_ELEMENT_DOUBLE, FARSIDE_OP_NO_OP, NULL, &old),
            expected);
        cr_expect_eq(
            fs_atomic_compare_and_swap(&striped, offset, FS_ELEMENT_INT64, &old, ones, &old),
            expected);
    }
    fs_stripes_release(striped.stripes, set);
    segment_free(&striped);
}

/* Rows of 3 words, whose strides are below and above a granule, in both directions. */
Test(stripe, no_row_is_written_without_its_stripe)
{
    const int64_t strides[] = {40, 4099, -4099, 70001, -70001};
    const size_t bytes = 8 * FS_MIB;
    for (size_t i = 0; i < FS_COUNT_OF(strides); i++) {
        farside_type_t *rows = NULL;
        size_t count = fs_min(5000, 2 * FS_MIB / (size_t)llabs(strides[i]));
        cr_assert_eq(farside_type_hvector(count, 3, strides[i], FARSIDE_INT64, &rows), FARSIDE_OK);
        cr_assert_eq(farside_type_commit(rows), FARSIDE_OK);
        struct fs_layout target = layout_of(1, rows);

        for (size_t row = 0; row < count; row += count / 7) {
            struct fs_striped striped = segment_new(bytes);
            uint64_t held = (bytes / 2 + row * (uint64_t)strides[i]) / SLICE * SLICE;
            uint64_t set = take_as_other(&striped, held, SLICE);
            cr_expect_eq(
                segment_accumulate(&striped, bytes / 2, &target, FARSIDE_OP_SUM, ones, NULL),
                FARSIDE_ERR_PEER_FAILED);
            cr_expect(is_zero(striped.base + held, SLICE), "stride %lld", (long long)strides[i]);
            fs_stripes_release(striped.stripes, set);
            segment_free(&striped);
        }
        farside_type_free(rows);
    }
}

Test(stripe, a_long_accumulate_does_not_take_all_stripes_at_once)
{
    struct fs_striped striped = segment_new(4 * SLICE);
    uint64_t set = take_as_other(&striped, 3 * SLICE, SLICE);
    cr_assert_eq(add(&striped, 0, 4 * SLICE), FARSIDE_ERR_PEER_FAILED);
    cr_assert_arr_eq(striped.base, ones, 3 * SLICE);
    cr_assert(is_zero(striped.base + 3 * SLICE, SLICE));
    fs_stripes_release(striped.stripes, set);
    segment_free(&striped);
}

Test(stripe, a_waiter_that_is_gone_delays_no_one_for_good)
{
    struct fs_striped striped = segment_new(4096);
    uint64_t set = take_as_other(&striped, 0, 1);
    cr_assert_eq(add(&striped, 0, 8), FARSIDE_ERR_PEER_FAILED);
    cr_assert(atomic_load(&striped.stripes[0].wanted));
    fs_stripes_release(striped.stripes, set);

    cr_assert_eq(add(&striped, 0, 4096), FARSIDE_OK);
    cr_assert_not(atomic_load(&striped.stripes[0].wanted));
    segment_free(&striped);
}

/* ---- Line locks ----------------------------------------------------------------------------- */

static farside_status_t count(const struct fs_striped *striped, uint64_t offset)
{
    return fs_atomic_one(striped, offset, FS_ELEMENT_INT64, FARSIDE_OP_SUM, &(int64_t){1}, NULL);
}

static bool is_split(const struct fs_striped *striped)
{
    return atomic_load(&striped->stripes[0].holder) & FS_SPLIT;
}

/* Two ranks take turns at counters of their own, and then the other stops inside an update. */
static struct fs_short_hold fight_and_hold(const struct fs_striped *striped, uint64_t offset)
{
    struct fs_short_hold hold;
    for (int turn = 0; turn < 40; turn++) {
        fs_atomic_setup(turn % 2 * OTHER_RANK, give_up);
        cr_assert_eq(count(striped, (uint64_t)turn % 2 * FS_CACHE_LINE), FARSIDE_OK);
    }
    cr_assert_eq(fs_stripes_take_short(striped, offset, 8, &hold), FARSIDE_OK);
    fs_atomic_setup(0, give_up);
    return hold;
}

Test(stripe, updates_to_different_lines_do_not_meet)
{
    const uint64_t lines = FS_LOCKS_PER_SPLIT - 1;
    for (uint64_t held = 0; held < lines; held += 50) {
        struct fs_striped striped = segment_new(FS_MIB);
        const struct fs_short_hold hold = fight_and_hold(&striped, held * FS_CACHE_LINE + 8);
        for (uint64_t line = 0; line < lines; line++) {
            const farside_status_t expected = line == held ? FARSIDE_ERR_PEER_FAILED : FARSIDE_OK;
            int64_t old;
            cr_assert_eq(count(&striped, line * FS_CACHE_LINE), expected);
            cr_assert_eq(add(&striped, line * FS_CACHE_LINE + 16, 48), expected);
            cr_assert_eq(fs_atomic_compare_and_swap(&striped, line * FS_CACHE_LINE + 3,
                                                    FS_ELEMENT_INT16, ones, ones, &old),
                         expected);
        }
        fs_stripes_release(hold.locks, hold.set);
        segment_free(&striped);
    }
}

Test(stripe, one_rank_alone_never_splits_a_stripe)
{
    struct fs_striped striped = segment_new(4096);
    for (uint64_t turn = 0; turn < 1000; turn++)
        cr_assert_eq(count(&striped, turn % 512 * 8), FARSIDE_OK);
    cr_assert_not(is_split(&striped));
    segment_free(&striped);
}

Test(stripe, a_longer_update_waits_for_the_lines_of_its_own_stripe_alone)
{
    struct fs_striped striped = segment_new(4096), other = segment_new(4096);
    const struct fs_short_hold hold = fight_and_hold(&striped, 1024);
    cr_expect_eq(add(&striped, 1000, 64), FARSIDE_ERR_PEER_FAILED);
    cr_expect_eq(count(&striped, 1020), FARSIDE_ERR_PEER_FAILED);
    cr_expect(is_zero(striped.base + 1000, 64) && is_split(&striped));

    /* The table is so small that one of the other segment's lines has the lock that is held. */
    atomic_store(&other.stripes[0].holder,
                 atomic_load(&striped.stripes[0].holder) ^ (uint64_t)FS_LOCKS_PER_SPLIT << 32);
    cr_expect_eq(count(&other, 1024), FARSIDE_OK);

    /* A handler cannot wait, so it keeps further lines from being locked until it has had its turn.
     */
    int blocker = -1;
    striped.blocker = &blocker;
    cr_expect_eq(add(&striped, 0, 4096), FARSIDE_ERR_TIMEOUT);
    cr_expect_eq(blocker, OTHER_RANK);
    striped.blocker = NULL;
    cr_expect_eq(count(&striped, 0), FARSIDE_ERR_PEER_FAILED);

    fs_stripes_release(hold.locks, hold.set);
    cr_expect_eq(add(&striped, 1000, 64), FARSIDE_OK);
    cr_expect_not(is_split(&striped));
    segment_free(&striped);
    segment_free(&other);
}
