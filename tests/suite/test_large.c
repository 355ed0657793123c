/* Sizes, counts and displacements that 32 bits cannot hold. */
#include <sys/mman.h>
#include <unistd.h>

#include "harness/suite.h"

#define PAST_31_BITS (2 * GIB + 4 * KIB)
#define PAST_32_BITS (4 * GIB + 4 * KIB)

/* Only a few pages of the window are ever touched. */
CASE(displacements_and_strides_reach_past_32_bits)
{
    const int right = (suite.rank + 1) % suite.ranks;
    const size_t last = PAST_32_BITS / WORD - 1;
    int64_t *words = mmap(NULL, PAST_32_BITS, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (words == MAP_FAILED)
        bail_out(PLACE("mmap"), "cannot reserve %zu bytes of addresses", PAST_32_BITS);

    farside_win_t *win;
    farside_type_t *ends = new_vector(2, 1, (int64_t)last - 1, FARSIDE_INT64);
    const int64_t source[] = {5, 6};
    int64_t old = 0;
    MUST(farside_win_create(suite.world, words, PAST_32_BITS, WORD, NULL, &win));
    MUST(farside_win_fence(win, 0));
    MUST(farside_put(win, right, last, source, WORD));
    MUST(farside_put_typed(win, right, 0, farside_layout(1, ends), source,
                           farside_layout(2, FARSIDE_INT64), NULL));
    MUST(farside_win_fence(win, 0));
    MUST(farside_fetch_and_op(win, right, last, source, FARSIDE_INT64, FARSIDE_OP_SUM, &old));
    MUST(farside_win_fence(win, 0));
    MUST(farside_win_free(win));

    CHECK_EQ(old, 5);
    CHECK_EQ(words[0], 5);
    CHECK_EACH_WORD(words + 1, 0, KIB);
    CHECK_EQ(words[last - 1], 6);
    CHECK_EQ(words[last], 10);
    MUST(farside_type_free(ends));
    munmap(words, PAST_32_BITS);
}

/* The first rank writes the end of the last one's window, reads it, clears it and reads again. */
static void move_in_one_piece(const struct window *w, size_t window_bytes, size_t bytes)
{
    const int target = w->ranks - 1;
    const size_t offset = window_bytes - bytes;
    struct window *big = window_open(
        (struct window_spec){.flavor = w->flavor, .bytes = w->rank == target ? window_bytes : 0});
    const uint64_t disp = at(big, target, offset);
    unsigned char *buffer = new_filled(w->rank == 0 ? bytes : 0, 0);

    for (int stage = 0; stage < 3; stage++) {
        note("stage %d", stage);
        epoch_open(big, EPOCH_FENCE);
        if (w->rank == 0 && stage == 0)
            MUST(farside_put(big->win, target, disp, buffer, bytes));
        else if (w->rank == 0 && stage == 1)
            MUST(farside_get(big->win, target, disp, memset(buffer, POISON, bytes), bytes));
        else if (w->rank == 0)
            MUST(farside_accumulate(big->win, target, disp, buffer, bytes, FARSIDE_BYTE,
                                    FARSIDE_OP_BXOR));
        epoch_close(big, EPOCH_FENCE);

        if (w->rank == target && stage == 0)
            CHECK_FILLED(big->data + offset, bytes, 0);
        else if (w->rank == 0 && stage == 1)
            CHECK_FILLED(buffer, bytes, 0);
        else if (w->rank == target && stage == 2)
            CHECK_EACH_BYTE(big->data, 0, window_bytes);
    }
    window_close(big);
    free(buffer);
}

WINDOW_CASE(a_transfer_may_be_larger_than_any_buffer)
{
    move_in_one_piece(w, 20 * MIB, 18 * MIB + 3);
}

WINDOW_CASE(a_transfer_may_pass_2_gib, .needs = NEEDS_OWN_LAUNCH)
{
    const size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
    if (memory < 12 * GIB)
        suite.skipped = "needs a machine with 12 GiB of memory";
    else
        move_in_one_piece(w, PAST_32_BITS, PAST_31_BITS);
}
