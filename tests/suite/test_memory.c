/* farside_mem_alloc(): aligned, disjoint, reused, and mapped by neighbours. */
#include "harness/suite.h"

CASE(blocks_are_aligned_and_disjoint)
{
    struct {
        void *base;
        size_t bytes;
    } blocks[64] = {{NULL, 0}};
    struct dice dice = dice_for(suite.rank);
    for (size_t round = 0; round < (suite.full ? 5000 : 300); round++) {
        const size_t i = roll_below(&dice, COUNT_OF(blocks));
        CHECK_FILLED(blocks[i].base, blocks[i].bytes, i);
        MUST(farside_mem_free(blocks[i].base));

        const size_t alignment = ((size_t)1 << roll_below(&dice, 18)) / 2;
        blocks[i].bytes = roll_below(&dice, MIB >> roll_below(&dice, 21));
        note("%zu bytes aligned to %zu", blocks[i].bytes, alignment);
        MUST(farside_mem_alloc(blocks[i].bytes, alignment, &blocks[i].base));
        CHECK_EQ((uintptr_t)blocks[i].base % (alignment != 0 ? alignment : 64), 0);
        fill(blocks[i].base, blocks[i].bytes, i);
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        CHECK_FILLED(blocks[i].base, blocks[i].bytes, i);
        MUST(farside_mem_free(blocks[i].base));
    }
}

CASE(more_blocks_fit_than_a_process_has_mappings)
{
    const size_t count = 70000;
    void **blocks = new_zeroed(count * sizeof *blocks);
    for (size_t i = 0; i < count; i++) {
        MUST(farside_mem_alloc(sizeof i, 0, &blocks[i]));
        *(size_t *)blocks[i] = i;
    }
    for (size_t i = 0; i < count; i++) {
        CHECK_EQ(*(size_t *)blocks[i], i);
        MUST(farside_mem_free(blocks[i]));
    }
    free(blocks);
}

/* A neighbour that kept its mapping of an earlier block would write to the wrong pages. */
CASE(a_window_on_part_of_a_block_reaches_that_part)
{
    const int right = (suite.rank + 1) % suite.ranks;
    struct dice dice = dice_for(suite.rank);
    for (int64_t round = 1; round <= 12; round++) {
        const size_t bytes = round % 4 == 0 ? 40 * MIB / suite.ranks : MIB >> roll_below(&dice, 16);
        const size_t index = roll_below(&dice, bytes / WORD);
        void *block;
        farside_win_t *win;
        MUST(farside_mem_alloc(bytes, 0, &block));
        int64_t *word = (int64_t *)block + index;
        *word = 0;

        MUST(farside_win_create(suite.world, word, WORD, 1, NULL, &win));
        MUST(farside_win_fence(win, 0));
        MUST(farside_put(win, right, 0, &round, WORD));
        MUST(farside_win_fence(win, 0));
        MUST(farside_win_free(win));
        CHECK_EQ(*word, round);
        MUST(farside_mem_free(block));
    }
}

CASE(bad_requests_and_pointers_are_refused)
{
    void *base = NULL;
    REFUSED(FARSIDE_ERR_ARG, farside_mem_alloc(WORD, 0, NULL));
    REFUSED(FARSIDE_ERR_ARG, farside_mem_alloc(WORD, 24, &base));
    MENTIONS("24");
    REFUSED(FARSIDE_ERR_NO_MEMORY, farside_mem_alloc(GIB << 16, 0, &base));
    REFUSED(FARSIDE_ERR_NO_MEMORY, farside_mem_alloc(SIZE_MAX, 0, &base));
    CHECK(base == NULL);

    MUST(farside_mem_alloc(KIB, 0, &base));
    REFUSED(FARSIDE_ERR_ARG, farside_mem_free(&base));
    REFUSED(FARSIDE_ERR_ARG, farside_mem_free((char *)base + 64));
    MUST(farside_mem_free(base));
    REFUSED(FARSIDE_ERR_ARG, farside_mem_free(base));
}

WINDOW_CASE(a_windows_own_memory_cannot_be_freed, .flavors = ALLOCATED | SHARED)
{
    REFUSED(FARSIDE_ERR_ARG, farside_mem_free(w->data));
    check_untouched_and_usable(w);
}
