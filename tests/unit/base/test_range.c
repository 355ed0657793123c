/* Ranges, at both ends of the address space. */
#include "../check.h"
#include "base/range.h"

#define SPAN 6

/* A bit for each byte. */
static unsigned bits_of(uint64_t start, uint64_t bytes)
{
    return ((1U << fs_max(bytes, 1)) - 1) << start;
}

static void check_pair(uint64_t base, struct fs_range a, struct fs_range b)
{
    bool overlap = (bits_of(a.start, a.bytes) & bits_of(b.start, b.bytes)) != 0;
    bool holds = b.start >= a.start && b.start + b.bytes <= a.start + a.bytes;
    a.start += base;
    b.start += base;
    CHECK(fs_range_compare(&a, &b) == (overlap ? 0 : a.start < b.start ? -1 : 1));
    CHECK(fs_range_holds(&a, b.start, b.bytes) == holds);
    CHECK(!fs_range_holds(&a, b.start, UINT64_MAX - b.bytes));
}

Test(range, every_small_pair_compares_and_nests_as_its_bytes_do)
{
    for (uint64_t n = 0; n < (uint64_t)SPAN * SPAN * SPAN * SPAN; n++) {
        struct fs_range a = {n % SPAN, n / SPAN % SPAN};
        struct fs_range b = {n / SPAN / SPAN % SPAN, n / SPAN / SPAN / SPAN};
        check_pair(0, a, b);
        check_pair(UINT64_MAX - 2 * (uint64_t)(SPAN - 1) + 1, a, b);
    }
}

static void keep(void *range)
{
    (void)range;
}

Test(range, a_tree_finds_what_overlaps_and_not_what_adjoins)
{
    struct fs_range ranges[] = {{100, 10}, {110, 10}, {130, 0}, {0, 1}};
    void *tree = NULL;
    CHECK(fs_range_find(&tree, 0, UINT64_MAX) == NULL);
    for (size_t i = 0; i < FS_COUNT_OF(ranges); i++)
        CHECK(tsearch(&ranges[i], &tree, fs_range_compare) != NULL);

    CHECK(fs_range_find(&tree, 109, 1) == &ranges[0]);
    CHECK(fs_range_find(&tree, 110, 0) == &ranges[1]);
    CHECK(fs_range_find(&tree, 120, UINT64_MAX) == &ranges[2]);
    CHECK(fs_range_find(&tree, 1, 99) == NULL && fs_range_find(&tree, 120, 10) == NULL);
    tdestroy(tree, keep);
}
