/*
 * randomaccess [UPDATES [WORDS]]
 *
 * Each rank holds WORDS 64-bit words of a table, and adds UPDATES random values to random words of
 * the whole table. It prints the rate, having checked that every update landed exactly once.
 *
 * It shows: an allocated window with hints, one lock_all epoch, and many accumulates in flight.
 */
#include <inttypes.h>

#include "example.h"

#define BATCH 1024

struct update {
    int rank;
    uint64_t index;
    uint64_t value;
};

/* The update that `origin` makes at `step`. Any rank can work it out, which the check relies on. */
static struct update update_at(uint64_t origin, uint64_t step, uint32_t ranks, uint32_t words)
{
    uint64_t bits = scramble(((origin << 40) + step) * 0x9e3779b97f4a7c15U);

    /* Each half of the bits is scaled to its range, which is cheaper than a division. */
    return (struct update){.rank = (int)((bits >> 32) * ranks >> 32),
                           .index = (bits & UINT32_MAX) * words >> 32,
                           .value = bits};
}

static void make_updates(farside_win_t *win, size_t updates, uint32_t words)
{
    uint64_t self = (uint64_t)farside_rank();
    uint32_t ranks = (uint32_t)farside_ranks();
    struct update batch[BATCH];

    check(farside_win_lock_all(win, 0));
    for (size_t step = 0; step < updates; step++) {
        struct update *update = &batch[step % BATCH];
        *update = update_at(self, step, ranks, words);
        check(farside_accumulate(win, update->rank, update->index, &update->value, 1,
                                 FARSIDE_UINT64, FARSIDE_OP_SUM));
        /* A source may be reused only once its operation is complete locally. */
        if (update == &batch[BATCH - 1])
            check(farside_win_flush_local_all(win));
    }
    check(farside_win_unlock_all(win));
}

/* Takes every rank's updates back out of this rank's words, and counts those not left at zero. */
static uint64_t count_wrong_words(uint64_t *table, size_t updates, uint32_t words)
{
    int self = farside_rank();
    uint32_t ranks = (uint32_t)farside_ranks();
    for (uint32_t origin = 0; origin < ranks; origin++) {
        for (size_t step = 0; step < updates; step++) {
            struct update update = update_at(origin, step, ranks, words);
            if (update.rank == self)
                table[update.index] -= update.value;
        }
    }

    uint64_t wrong = 0;
    for (size_t i = 0; i < words; i++)
        wrong += table[i] != 0;
    return wrong;
}

int main(int argc, char **argv)
{
    check(farside_init(NULL));
    stop_if_any(argc > 3 ? "usage: randomaccess [UPDATES [WORDS]]" : NULL);
    size_t updates = argc > 1 ? parse_count("UPDATES", argv[1], 1000000000000) : 4000000;
    uint32_t words = argc > 2 ? (uint32_t)parse_count("WORDS", argv[2], UINT32_MAX) : 1U << 20;

    /* These promises let Farside use lock-free atomics. */
    farside_win_options_t options = {
        .size = sizeof options,
        .name = "table",
        .hints = FARSIDE_HINT_SINGLE_INTEGERS | FARSIDE_HINT_ANY_ORDER,
    };
    farside_team_t *world = farside_team_world();
    farside_win_t *win;
    void *table;
    check(farside_win_allocate(world, words * sizeof(uint64_t), sizeof(uint64_t), &options, &table,
                               &win));

    check(farside_team_barrier(world));
    double start = seconds();
    make_updates(win, updates, words);
    check(farside_team_barrier(world));
    double elapsed = seconds() - start;

    check(farside_win_sync(win)); /* Before plain loads of what other ranks have written. */
    uint64_t wrong = sum_of_all(count_wrong_words(table, updates, words));

    if (farside_rank() == 0) {
        farside_segment_t last = {.size = sizeof last};
        check(farside_win_query(win, farside_ranks() - 1, &last));
        uint64_t total = updates * (uint64_t)farside_ranks();
        printf("%" PRIu64 " updates in %.3f s: %.2f million a second\n", total, elapsed,
               (double)total / elapsed / 1e6);
        printf("route to rank %d: %s (%s)\n", last.rank, farside_route_name(last.route),
               last.driver);
        printf("%" PRIu64 " words are wrong\n", wrong);
    }

    check(farside_win_free(win));
    check(farside_finalize());
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
