/* farside_mem_alloc(): aligned, disjoint, reused, and mapped by neighbours. */
#include <sys/mman.h>
#include <unistd.h>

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

static size_t resident_part(void *base, size_t bytes)
{
    const size_t page = (size_t)getpagesize(), lead = (uintptr_t)base % page;
    const size_t pages = (lead + bytes + page - 1) / page;
    unsigned char *states = new_zeroed(pages);
    CHECK_EQ(mincore((char *)base - lead, lead + bytes, states), 0);
    size_t resident = 0;
    for (size_t i = 0; i < pages; i++)
        resident += states[i] & 1 ? page : 0;
    free(states);
    return resident;
}

CASE(pages_come_when_touched_unless_they_are_committed, .needs = NEEDS_HOST_WINDOWS)
{
    const size_t bytes = 16 * MIB;
    char *block;
    MUST(farside_mem_alloc(bytes, 0, (void **)&block));
    CHECK(resident_part(block, bytes) < bytes / 4);
    block[1] = 7;
    MUST(farside_mem_commit(block, bytes));
    CHECK(resident_part(block, bytes) >= bytes);
    CHECK_EQ(block[1], 7);
    MUST(farside_mem_free(block));

    for (unsigned i = 0; i < 4; i++) {
        const uint64_t flags = i / 2 ? FARSIDE_WIN_COMMIT : 0;
        struct window *w = window_open((struct window_spec){
            .flavor = i % 2 ? SHARED : ALLOCATED, .bytes = bytes, .options = {.flags = flags}});
        const size_t resident = resident_part(w->data, bytes);
        CHECK(flags != 0 ? resident >= bytes : resident < bytes / 4);
        window_close(w);
    }
}

CASE(a_huge_block_gives_its_pages_back_each_time, .needs = NEEDS_HOST_WINDOWS)
{
    const size_t bytes = 48 * MIB, touched = 4 * MIB;
    for (size_t round = 0; round < 3; round++) {
        char *block;
        MUST(farside_mem_alloc(bytes, 0, (void **)&block));
        CHECK(resident_part(block, bytes) < touched);
        memset(block, 1, touched);
        memset(block + bytes - touched, 1, touched);
        MUST(farside_mem_free(block));
        REFUSED(FARSIDE_ERR_ARG, farside_mem_free(block));
    }
}

CASE(a_window_may_start_at_address_zero_if_asked)
{
    const farside_win_options_t options = {sizeof options, .flags = FARSIDE_WIN_FROM_ZERO};
    const int right = (suite.rank + 1) % suite.ranks;
    int64_t *word = new_zeroed(WORD), mine = suite.rank + 1;
    uint64_t *addresses = new_zeroed(suite.ranks * sizeof *addresses);
    MUST(farside_team_allgather(suite.world, &word, sizeof word, addresses));

    farside_win_t *win;
    MUST(farside_win_create(suite.world, NULL, INT64_MAX, 1, &options, &win));
    MUST(farside_win_fence(win, 0));
    MUST(farside_put(win, right, addresses[right], &mine, WORD));
    MUST(farside_win_fence(win, 0));
    MUST(farside_accumulate(win, right, addresses[right], &mine, 1, FARSIDE_INT64, FARSIDE_OP_SUM));
    MUST(farside_win_fence(win, FARSIDE_MODE_NOSUCCEED));
    CHECK_EQ(*word, 2 * ((suite.rank + suite.ranks - 1) % suite.ranks + 1));
    MUST(farside_win_free(win));
    free(addresses);
    free(word);
}

WINDOW_CASE(settling_waits_for_all_ranks_and_keeps_the_window)
{
    dawdle((unsigned)(mix(w->rank, suite.seed) % 20000));
    MUST(farside_win_lock(w->win, w->right, FARSIDE_LOCK_SHARED, 0));
    put_word(w, w->right, 0, 5);
    MUST(farside_win_unlock(w->win, w->right));
    MUST(farside_win_settle(w->win));
    CHECK_EQ(w->words[0], 5);
    w->words[0] = 0;
    check_untouched_and_usable(w);
}
