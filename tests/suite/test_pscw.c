/* Post, start, complete and wait: epochs that are matched by rank, with no barrier to lean on. */
#include "harness/suite.h"

static void wait_by_testing(const struct window *w)
{
    for (bool done = false; !done; yield_core())
        MUST(farside_win_test(w->win, &done));
}

WINDOW_CASE(ring_of_epochs_stays_in_step)
{
    for (int64_t round = 1; round <= (int64_t)larger(scaled(w, 4000), 100); round++) {
        int64_t fetched = -1;
        w->words[1] = -round;
        MUST(farside_win_post(w->win, 1, &w->left, 0));
        MUST(farside_win_start(w->win, 1, &w->right, 0));
        MUST(farside_put(w->win, w->right, word_at(w, w->right, 0), &round, WORD));
        MUST(farside_get(w->win, w->right, word_at(w, w->right, 1), &fetched, WORD));
        MUST(farside_win_complete(w->win));
        CHECK_EQ(fetched, -round);
        if (round % 3 == 0)
            wait_by_testing(w);
        else
            MUST(farside_win_wait(w->win));
        CHECK_EQ(w->words[0], round);
    }
}

WINDOW_CASE(operations_wait_for_a_late_post, .bytes = 512 * KIB, .ranks = 2)
{
    const int origin = 0;
    const int target = w->ranks - 1;
    for (size_t bytes = WORD; bytes <= w->bytes; bytes *= 16) {
        note("%zu bytes", bytes);
        if (w->rank == origin) {
            unsigned char *source = new_filled(bytes, bytes);
            MUST(farside_win_start(w->win, 1, &target, 0));
            MUST(farside_put(w->win, target, at(w, target, 0), source, bytes));
            MUST(farside_win_complete(w->win));
            free(source);
        } else if (w->rank == target) {
            memset(w->data, 0, bytes);
            dawdle(2000);
            CHECK_EACH_BYTE(w->data, 0, bytes);
            MUST(farside_win_post(w->win, 1, &origin, 0));
            MUST(farside_win_wait(w->win));
            CHECK_FILLED(w->data, bytes, bytes);
        }
    }
}

/* A count of posts would take the early one, which belongs to the next epoch, for the late one. */
WINDOW_CASE(posts_are_matched_by_rank, .ranks = 3)
{
    const int origin = 0;
    for (int turn = 0; turn < 2; turn++) {
        const int late = turn == 0 ? 1 : w->ranks - 1;
        const int early = w->ranks - late;
        if (w->rank == early)
            MUST(farside_win_post(w->win, 1, &origin, 0));
        MUST(farside_team_barrier(w->team));

        if (w->rank == origin) {
            for (int i = 0; i < 2; i++) {
                const int target = i == 0 ? late : early;
                MUST(farside_win_start(w->win, 1, &target, 0));
                add_one(w, target, turn);
                MUST(farside_win_complete(w->win));
            }
        } else if (w->rank == late) {
            dawdle(3000);
            CHECK_EQ(peek(w, turn), 0);
            MUST(farside_win_post(w->win, 1, &origin, 0));
        }
        if (w->rank == late || w->rank == early) {
            MUST(farside_win_wait(w->win));
            CHECK_EQ(w->words[turn], 1);
        }
    }
}

/* An origin with nothing to send may complete early, and that must not end another's exposure. */
WINDOW_CASE(completions_are_matched_by_rank, .ranks = 3)
{
    const int target = 0;
    for (int turn = 0; turn < 2; turn++) {
        const int slow = turn == 0 ? 1 : w->ranks - 1;
        const int hasty = w->ranks - slow;
        if (w->rank == target) {
            MUST(farside_win_post(w->win, 1, &slow, 0));
            MUST(farside_win_wait(w->win));
            CHECK_EQ(w->words[turn], 1);
            for (int i = 0; i < 3; i++) {
                MUST(farside_win_post(w->win, 1, &hasty, 0));
                MUST(farside_win_wait(w->win));
                CHECK_EQ(w->words[turn], i == 2 ? 2 : 1);
            }
        }
        for (int i = 0; w->rank == hasty && i < 3; i++) {
            MUST(farside_win_start(w->win, 1, &target, 0));
            if (i == 2)
                add_one(w, target, turn);
            MUST(farside_win_complete(w->win));
        }
        if (w->rank == slow) {
            MUST(farside_win_start(w->win, 1, &target, 0));
            dawdle(3000);
            add_one(w, target, turn);
            MUST(farside_win_complete(w->win));
        }
    }
}

/* Each pair is linked or not by chance, and a linked origin sends something or not. */
WINDOW_CASE(groups_may_change_every_epoch)
{
    int *origins = new_rank_list(w->ranks);
    int *targets = new_rank_list(w->ranks);
    int64_t expected = 0;
    for (size_t round = 0; round < scaled(w, 4000); round++) {
        note("round %zu", round);
        const uint64_t graph = mix(suite.seed, round);
        int origin_count = 0;
        int target_count = 0;
        for (int rank = w->ranks - 1; rank >= 0; rank--) {
            uint64_t inward = mix(graph, mix(rank, w->rank)) % 4;
            if (inward >= 2)
                origins[origin_count++] = rank;
            expected += inward == 3;
            if (mix(graph, mix(w->rank, rank)) % 4 >= 2)
                targets[target_count++] = rank;
        }

        MUST(farside_win_post(w->win, origin_count, origins, 0));
        MUST(farside_win_start(w->win, target_count, targets, 0));
        for (int i = 0; i < target_count; i++) {
            if (mix(graph, mix(w->rank, targets[i])) % 4 == 3)
                add_one(w, targets[i], 0);
        }
        MUST(farside_win_complete(w->win));
        MUST(farside_win_wait(w->win));
        CHECK_EQ(w->words[0], expected);
    }
    free(origins);
    free(targets);
}

WINDOW_CASE(test_is_false_until_every_origin_completes, .ranks = 2)
{
    const int target = 0;
    int *all = new_rank_list(w->ranks);
    if (w->rank == target)
        MUST(farside_win_post(w->win, w->ranks - 1, all + 1, 0));

    for (int origin = 1; origin < w->ranks; origin++) {
        bool done = true;
        if (w->rank == target) {
            MUST(farside_win_test(w->win, &done));
            CHECK(!done);
        }
        MUST(farside_team_barrier(w->team));
        if (w->rank == origin) {
            MUST(farside_win_start(w->win, 1, &target, 0));
            add_one(w, target, 0);
            MUST(farside_win_complete(w->win));
        }
        MUST(farside_team_barrier(w->team));
    }
    if (w->rank == target) {
        wait_by_testing(w);
        CHECK_EQ(w->words[0], w->ranks - 1);
    }
    free(all);
}

/* An unchecked epoch must leave the counts right for the checked one after it. */
WINDOW_CASE(nocheck_epochs_mix_with_checked_ones)
{
    for (int64_t round = 1; round <= 6; round++) {
        const unsigned mode = round % 2 != 0 ? FARSIDE_MODE_NOCHECK : 0;
        if (mode == 0 && w->rank == 0)
            dawdle(1000);
        CHECK_EQ(peek(w, 0), round - 1);
        MUST(farside_win_post(w->win, 1, &w->left, mode | FARSIDE_MODE_NOSTORE));
        if (mode != 0)
            MUST(farside_team_barrier(w->team));
        MUST(farside_win_start(w->win, 1, &w->right, mode));
        add_one(w, w->right, 0);
        MUST(farside_win_complete(w->win));
        MUST(farside_win_wait(w->win));
        CHECK_EQ(w->words[0], round);
    }
}

WINDOW_CASE(start_may_come_before_the_callers_own_post)
{
    MUST(farside_win_start(w->win, 1, &w->right, 0));
    MUST(farside_win_post(w->win, 1, &w->left, 0));
    add_one(w, w->right, 0);
    MUST(farside_win_complete(w->win));
    MUST(farside_win_wait(w->win));
    CHECK_EQ(w->words[0], 1);
}

/* The origin frees its source after complete, and the target its memory after wait. */
WINDOW_CASE(complete_and_wait_release_the_buffers, .bytes = 2 * MIB, .ranks = 2)
{
    const size_t half = w->bytes / 2;
    unsigned char *source = new_zeroed(half);
    unsigned char *result = new_zeroed(half);
    for (size_t bytes = half; bytes >= KIB; bytes /= 8) {
        note("%zu bytes", bytes);
        fill(source, bytes, mix(bytes, w->rank));
        fill(w->data + half, bytes, mix(w->rank, bytes));
        MUST(farside_win_post(w->win, 1, &w->left, 0));
        MUST(farside_win_start(w->win, 1, &w->right, 0));
        MUST(farside_put(w->win, w->right, at(w, w->right, 0), source, bytes));
        MUST(farside_get(w->win, w->right, at(w, w->right, half), result, bytes));
        MUST(farside_win_complete(w->win));
        memset(source, POISON, bytes);
        CHECK_FILLED(result, bytes, mix(w->right, bytes));
        MUST(farside_win_wait(w->win));
        memset(w->data + half, POISON, bytes);
        CHECK_FILLED(w->data, bytes, mix(bytes, w->left));
    }
    free(source);
    free(result);
}
