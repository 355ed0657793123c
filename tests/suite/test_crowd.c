/* What a rank costs does not grow with the number of its neighbours, or of other ranks. */
#include <stdio.h>

#include "harness/statistics.h"
#include "harness/suite.h"

#define WINDOWS 20

static size_t count_mappings(void)
{
    size_t count = 0;
    FILE *maps = fopen("/proc/self/maps", "re");
    for (int letter; maps != NULL && (letter = getc(maps)) != EOF;)
        count += letter == '\n';
    CHECK(maps != NULL && fclose(maps) == 0);
    return count;
}

static void check_rings_stay_small(void)
{
    const size_t bytes = 24 * KIB, rounds = 4;
    unsigned char *payload = new_zeroed(bytes);
    atomic_size_t count = 0;
    MUST(farside_am_register(FIRST, count_message, &count, 0));
    for (int step = 1; step < suite.ranks; step++) {
        for (size_t round = 0; round < rounds; round++)
            MUST(farside_am_send(NULL, (suite.rank + step) % suite.ranks, FIRST, NULL, 0, payload,
                                 bytes));
    }
    finish_messages();
    CHECK_EQ(count, rounds * (size_t)(suite.ranks - 1));

    const size_t each = node_file_bytes() / (size_t)suite.ranks;
    CHECK_THAT(each > MIB && each < 5 * MIB / 2, "the node has %zu KiB for each rank", each / KIB);
    free(payload);
}

static void check_windows_take_few_mappings(void)
{
    farside_win_t *wins[WINDOWS];
    void *base;
    MUST(farside_team_barrier(suite.world));
    const size_t before = count_mappings();
    for (size_t i = 0; i < WINDOWS; i++)
        MUST(farside_win_allocate(suite.world, 8 * MIB, 1, NULL, &base, &wins[i]));
    const size_t added = count_mappings() - before;
    CHECK_THAT(added / WINDOWS < 4, "%d windows took %zu mappings", WINDOWS, added);
    for (size_t i = 0; i < WINDOWS; i++)
        MUST(farside_win_free(wins[i]));
}

/* It is for a launch of many ranks on one node. */
CASE(a_crowded_node_costs_each_rank_little, .needs = NEEDS_OWN_LAUNCH, .ranks = 16)
{
    check_rings_stay_small();
    check_windows_take_few_mappings();
}

/* Each rank adds to a rank that is far round the ring, and all meet in every short way. */
static void meet_in_every_way(const struct window *w, int64_t round)
{
    const int64_t one = 1;
    int64_t told = suite.rank == round % suite.ranks ? round : -1;
    if (round == 0)
        MUST(farside_accumulate(w->win, (w->rank + w->ranks / 2) % w->ranks, 0, &one, 1,
                                FARSIDE_INT64, FARSIDE_OP_SUM));
    MUST(farside_win_fence(w->win, 0));
    CHECK_EQ(*(int64_t *)(void *)w->data, 1);
    MUST(farside_team_barrier(suite.world));
    MUST(farside_team_broadcast(suite.world, (int)(round % suite.ranks), &told, sizeof told));
    CHECK_EQ(told, round);
    CHECK_EQ(sum_over(suite.world, round), round * suite.ranks);
}

static void meet_often(int64_t rounds)
{
    struct window *w = window_open((struct window_spec){.flavor = ALLOCATED, .bytes = WORD});
    MUST(farside_win_fence(w->win, 0));
    for (int64_t round = 0; round < rounds; round++)
        meet_in_every_way(w, round);
    window_close(w);
}

CASE(a_large_job_meets_in_every_way, .needs = NEEDS_OWN_LAUNCH, .ranks = 256)
{
    meet_often(2);
}

/* It is for a launch on several hosts. Any rank sends a few packets to make the window, and pings.
 */
CASE(only_the_first_rank_of_a_node_sends_packets_to_meet, .needs = NEEDS_OWN_LAUNCH, .ranks = 4,
     .prepare = ask_for_statistics)
{
    const int64_t rounds = 300;
    const bool leads = farside_team_rank(suite.node) == 0;
    meet_often(rounds);
    const int64_t packets = finalize_and_count_packets();
    CHECK_THAT(leads ? packets >= 4 * rounds : packets < rounds, "it sent %lld packets",
               (long long)packets);
}
