/* FARSIDE_MODE_EAGER: an epoch covers loads and stores from the moment that it opens. */
#include "harness/suite.h"

/* Whether two ranks of the window share memory. Collective. */
static bool are_neighbours(const struct window *w, int one, int other)
{
    const bool near = shares_memory(farside_team_world_rank(w->team, other));
    return sum_over(w->team, w->rank == one && near) != 0;
}

/* Whether `origin` can load the memory of `target`. Collective. */
static bool can_load(const struct window *w, int origin, int target)
{
    return sum_over(w->team, w->rank == origin && segment_of(w, target).base != NULL) != 0;
}

static int64_t load_word(const struct window *w, int rank)
{
    return __atomic_load_n((const int64_t *)segment_of(w, rank).base, __ATOMIC_ACQUIRE);
}

/* The reader touches no rank until each has had time to take its own lock, if it could. */
static void keep_writers_out(const struct window *w, unsigned mode)
{
    for (int reader = 0; reader < w->ranks; reader += w->ranks - 1) {
        note("rank %d reads", reader);
        const int64_t before = w->words[0];
        if (w->rank == reader)
            MUST(farside_win_lock_all(w->win, mode));
        MUST(farside_team_barrier(w->team));
        if (w->rank == reader) {
            dawdle(2000);
            for (int rank = 0; rank < w->ranks; rank++) {
                if (shares_memory(farside_team_world_rank(w->team, rank)))
                    CHECK_EQ(get_word(w, rank, 0), before);
            }
            MUST(farside_win_unlock_all(w->win));
        }
        MUST(farside_win_lock(w->win, w->rank, FARSIDE_LOCK_EXCLUSIVE, 0));
        w->words[0]++;
        MUST(farside_win_unlock(w->win, w->rank));
        settle(w);
    }
}

WINDOW_CASE(eager_lock_all_holds_every_rank_of_the_node, .ranks = 2)
{
    keep_writers_out(w, FARSIDE_MODE_EAGER);
}

WINDOW_CASE(any_lock_all_holds_every_rank_of_a_shared_window, .ranks = 2, .flavors = SHARED)
{
    keep_writers_out(w, 0);
}

struct crossing {
    int reader, writer;
    int first, second; /* The writer's targets, which are on the reader's node. */
};

static void write_under_two_locks(const struct window *w, struct crossing crossing, int64_t value)
{
    MUST(farside_win_lock(w->win, crossing.first, FARSIDE_LOCK_EXCLUSIVE, 0));
    MUST(farside_win_flush(w->win, crossing.first));
    meet(w, crossing.reader, crossing.writer);
    dawdle(1000);
    MUST(farside_win_lock(w->win, crossing.second, FARSIDE_LOCK_EXCLUSIVE, 0));
    put_word(w, crossing.second, 0, value);
    put_word(w, crossing.first, 0, value);
    MUST(farside_win_unlock(w->win, crossing.second));
    MUST(farside_win_unlock(w->win, crossing.first));
}

static void read_both(const struct window *w, struct crossing crossing, int64_t value)
{
    const int targets[] = {crossing.second, crossing.first};
    meet(w, crossing.reader, crossing.writer);
    MUST(farside_win_lock_all(w->win, FARSIDE_MODE_EAGER));
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        const bool loads = segment_of(w, targets[i]).base != NULL;
        CHECK_EQ(loads ? load_word(w, targets[i]) : get_word(w, targets[i], 0), value);
    }
    MUST(farside_win_unlock_all(w->win));
}

/* A reader that kept some locks while it waited for the rest would deadlock with the writer. */
WINDOW_CASE(eager_lock_all_takes_all_or_none, .ranks = 2)
{
    int64_t value = 0;
    int last = w->ranks - 1; /* Of rank 0's node. */
    while (!are_neighbours(w, 0, last))
        last--;
    if (last == 0) {
        suite.skipped = "needs two ranks that share memory";
        return;
    }

    for (int reader = 0; reader <= last; reader += last) {
        const int writers[] = {last - reader, w->ranks - 1};
        for (size_t i = 0; i < (last < w->ranks - 1 ? 2 : 1); i++) {
            for (int first = 0; first <= last; first += last) {
                const struct crossing crossing = {reader, writers[i], first, last - first};
                note("%d reads, and %d locks %d first", reader, crossing.writer, first);
                value++;
                if (w->rank == crossing.writer)
                    write_under_two_locks(w, crossing, value);
                else if (w->rank == reader)
                    read_both(w, crossing, value);
                MUST(farside_team_barrier(w->team));
            }
        }
    }
}

/* The target stores a value, and posts only after `origin` is past its start if that is to be. */
static void start_before_a_post(const struct window *w, int origin, int target, unsigned mode)
{
    const bool waits = mode == FARSIDE_MODE_EAGER && can_load(w, origin, target);
    const int64_t value = 1 + origin;
    note("rank %d starts on rank %d, and %s", origin, target, waits ? "waits" : "does not wait");
    if (w->rank == origin) {
        MUST(farside_win_start(w->win, 1, &target, mode));
        if (waits)
            CHECK_EQ(load_word(w, target), value);
        else
            meet(w, origin, target);
        MUST(farside_win_complete(w->win));
    } else if (w->rank == target) {
        if (waits)
            dawdle(1000);
        else
            meet(w, origin, target);
        __atomic_store_n(&w->words[0], value, __ATOMIC_RELAXED);
        MUST(farside_win_post(w->win, 1, &origin, 0));
        MUST(farside_win_wait(w->win));
    }
    MUST(farside_team_barrier(w->team));
}

static void start_on_each_rank(const struct window *w, unsigned mode)
{
    for (int origin = 0; origin < w->ranks; origin += w->ranks - 1) {
        for (int step = 1; step < w->ranks; step++)
            start_before_a_post(w, origin, (origin + step) % w->ranks, mode);
    }
}

WINDOW_CASE(eager_start_waits_for_just_the_targets_that_it_can_load, .ranks = 2)
{
    start_on_each_rank(w, FARSIDE_MODE_EAGER);
}

WINDOW_CASE(plain_start_waits_for_no_target, .ranks = 2)
{
    start_on_each_rank(w, 0);
}

WINDOW_CASE(eager_start_does_not_wait_for_the_callers_own_post)
{
    MUST(farside_win_start(w->win, 1, &w->rank, FARSIDE_MODE_EAGER));
    MUST(farside_win_post(w->win, 1, &w->rank, 0));
    add_one(w, w->rank, 0);
    MUST(farside_win_complete(w->win));
    MUST(farside_win_wait(w->win));
    CHECK_EQ(w->words[0], 1);
}

/* Such a post sends nothing, and such a lock_all must leave the real locks free. */
WINDOW_CASE(eager_epochs_wait_for_nothing_if_unchecked)
{
    const unsigned mode = FARSIDE_MODE_EAGER | FARSIDE_MODE_NOCHECK;
    MUST(farside_win_post(w->win, 1, &w->left, FARSIDE_MODE_NOCHECK));
    MUST(farside_team_barrier(w->team));
    MUST(farside_win_start(w->win, 1, &w->right, mode));
    add_one(w, w->right, 0);
    MUST(farside_win_complete(w->win));
    MUST(farside_win_wait(w->win));
    settle(w);

    MUST(farside_win_lock_all(w->win, mode));
    add_one(w, w->right, 0);
    MUST(farside_win_unlock_all(w->win));
    settle(w);
    MUST(farside_win_lock(w->win, w->right, FARSIDE_LOCK_EXCLUSIVE, 0));
    CHECK_EQ(get_word(w, w->right, 0), 2);
    MUST(farside_win_unlock(w->win, w->right));
}
