/*
 * Locks: who is kept out, and who gets in. A flush is how a rank makes sure that it holds a remote
 * lock. Where a promise is that a rank gets in, breaking it is a hang.
 */
#include "harness/suite.h"

static void acquire(const struct window *w, int rank, farside_lock_t lock)
{
    MUST(farside_win_lock(w->win, rank, lock, 0));
    MUST(farside_win_flush(w->win, rank));
}

/* A get and a put are not atomic, so only the lock keeps the count. */
WINDOW_CASE(exclusive_lock_guards_a_counter)
{
    const size_t rounds = larger(scaled(w, 4000), 60);
    for (size_t round = 0; round < rounds; round++) {
        const int target = round < rounds / 2 ? 0 : w->ranks - 1;
        MUST(farside_win_lock(w->win, target, FARSIDE_LOCK_EXCLUSIVE, 0));
        int64_t value = target == w->rank ? w->words[0] : get_word(w, target, 0);
        if (round % 8 == 0)
            yield_core();
        value++;
        if (target == w->rank)
            w->words[0] = value;
        else
            MUST(farside_put(w->win, target, word_at(w, target, 0), &value, WORD));
        MUST(farside_win_unlock(w->win, target));
    }
    settle(w);
    CHECK_EQ(sum_over(w->team, w->words[0]), rounds * w->ranks);
}

/* Each epoch goes out with no flush inside, and may be long enough to take several packets. */
WINDOW_CASE(readers_never_see_half_a_write, .bytes = 144 * KIB, .ranks = 2)
{
    struct dice dice = dice_for(w->rank);
    int64_t *buffer = new_zeroed(w->bytes);
    for (size_t round = 0; round < scaled(w, 3000); round++) {
        const int target = roll_below(&dice, 2) == 0 ? 0 : w->ranks - 1;
        const size_t role = roll_below(&dice, 3);
        /* Each length has a range of its own, which starts where the shorter ones end. */
        const size_t ends[] = {0, 2, 2000, w->bytes / WORD};
        const size_t length = roll_below(&dice, 4) == 0 ? 1 + roll_below(&dice, 2) : 0;
        const size_t first = ends[length], count = ends[length + 1] - first;
        const size_t half = count / 2;

        if (role == 2)
            MUST(farside_win_lock_all(w->win, 0));
        else
            MUST(farside_win_lock(w->win, target,
                                  role == 0 ? FARSIDE_LOCK_EXCLUSIVE : FARSIDE_LOCK_SHARED, 0));
        for (size_t i = 0; i < count; i++)
            buffer[i] = role == 0 ? (int64_t)mix(round, w->rank) : (int64_t)i;
        for (size_t part = 0; part < count; part += half) {
            uint64_t disp = word_at(w, target, first + part);
            if (role == 0)
                MUST(farside_put(w->win, target, disp, buffer + part, half * WORD));
            else
                MUST(farside_get(w->win, target, disp, buffer + part, half * WORD));
            yield_core();
        }
        MUST(role == 2 ? farside_win_unlock_all(w->win) : farside_win_unlock(w->win, target));
        CHECK_EACH_WORD(buffer, buffer[0], count);
    }
    free(buffer);
}

WINDOW_CASE(all_ranks_hold_shared_locks_at_once)
{
    if (w->rank % 2 == 0) {
        for (int target = 0; target < w->ranks; target++)
            acquire(w, target, FARSIDE_LOCK_SHARED);
    } else {
        MUST(farside_win_lock_all(w->win, 0));
    }
    for (int target = 0; target < w->ranks; target++)
        fetch_word(w, target, 0, FARSIDE_OP_SUM, 1);
    settle(w);
    CHECK_EQ(w->words[0], w->ranks);
    epoch_close(w, w->rank % 2 == 0 ? EPOCH_LOCK : EPOCH_LOCK_ALL);
}

WINDOW_CASE(each_target_and_window_has_its_own_lock)
{
    struct window *other = window_open((struct window_spec){.flavor = w->flavor, .bytes = WORD});
    acquire(w, w->right, FARSIDE_LOCK_EXCLUSIVE);
    acquire(other, w->left, FARSIDE_LOCK_EXCLUSIVE);
    put_word(w, w->right, 0, 1);
    put_word(other, w->left, 0, 2);
    settle(w);
    CHECK_EQ(w->words[0], 1);
    CHECK_EQ(other->words[0], 2);
    MUST(farside_win_unlock(w->win, w->right));
    MUST(farside_win_unlock(other->win, w->left));
    window_close(other);
}

/* Taken in the order of rank, and made sure of one by one, locks cannot deadlock. */
WINDOW_CASE(two_exclusive_locks_make_a_transfer_atomic, .ranks = 2)
{
    struct dice dice = dice_for(w->rank);
    int64_t *moved = new_words(w->ranks, 0);
    for (size_t round = 0; round < scaled(w, 1500); round++) {
        const int low = (int)roll_below(&dice, w->ranks - 1);
        const int high = low + 1 + (int)roll_below(&dice, w->ranks - 1 - low);
        const int64_t amount = (int64_t)roll_below(&dice, 1000);
        acquire(w, low, FARSIDE_LOCK_EXCLUSIVE);
        acquire(w, high, FARSIDE_LOCK_EXCLUSIVE);
        put_word(w, low, 0, get_word(w, low, 0) - amount);
        put_word(w, high, 0, get_word(w, high, 0) + amount);
        MUST(farside_win_unlock(w->win, low));
        MUST(farside_win_unlock(w->win, high));
        moved[low] -= amount;
        moved[high] += amount;
    }
    MUST(farside_team_allreduce(w->team, moved, w->ranks, FARSIDE_INT64, FARSIDE_OP_SUM, moved));
    settle(w);
    CHECK_EQ(w->words[0], moved[w->rank]);
    free(moved);
}

struct contest {
    int holder, waiter, target;
    bool holder_is_writer, waiter_locks_all;
    size_t count; /* Of the words that the waiter adds to. */
};

static void hold_and_watch(const struct window *w, struct contest contest)
{
    const int target = contest.target;
    acquire(w, target, contest.holder_is_writer ? FARSIDE_LOCK_EXCLUSIVE : FARSIDE_LOCK_SHARED);
    meet(w, contest.holder, contest.waiter);
    for (int look = 0; look < 2; look++) {
        dawdle(500);
        CHECK_EQ(get_word(w, target, 0), 0);
        CHECK_EQ(get_word(w, target, contest.count - 1), 0);
    }
    if (contest.holder_is_writer)
        put_word(w, target, contest.count, 7);
    MUST(farside_win_unlock(w->win, target));
}

static void queue_and_add(const struct window *w, struct contest contest)
{
    const int target = contest.target;
    int64_t *ones = new_words(contest.count, 1);
    int64_t seen = -1;
    meet(w, contest.holder, contest.waiter);
    if (contest.waiter_locks_all)
        MUST(farside_win_lock_all(w->win, 0));
    else
        MUST(farside_win_lock(w->win, target, FARSIDE_LOCK_EXCLUSIVE, 0));
    MUST(farside_get(w->win, target, word_at(w, target, contest.count), &seen, WORD));
    if (contest.count % 2 == 0)
        MUST(farside_put(w->win, target, at(w, target, 0), ones, contest.count * WORD));
    for (size_t i = 0; contest.count % 2 != 0 && i < contest.count; i++)
        add_one(w, target, i);
    MUST(contest.waiter_locks_all ? farside_win_unlock_all(w->win)
                                  : farside_win_unlock(w->win, target));
    CHECK_EQ(seen, contest.holder_is_writer ? 7 : 0);
    free(ones);
}

/* One operation, more small ones than a batch holds, or one that is large or too large to park;
 * near and far. */
WINDOW_CASE(operations_park_behind_a_held_lock, .bytes = 576 * KIB, .ranks = 2)
{
    const size_t counts[] = {1, 2, 5001, 50000, 70000};
    struct dice dice = dice_for(0);
    for (size_t round = 0; round < larger(scaled(w, 120), 15); round++) {
        struct contest contest = {.holder = (int)roll_below(&dice, w->ranks),
                                  .holder_is_writer = round % 3 != 0,
                                  .waiter_locks_all = round % 3 == 2,
                                  .count = counts[round % COUNT_OF(counts)]};
        contest.waiter = (contest.holder + 1 + (int)roll_below(&dice, w->ranks - 1)) % w->ranks;
        contest.target = (int)roll_below(&dice, w->ranks);
        note("round %zu: %d waits for %d at %d", round, contest.waiter, contest.holder,
             contest.target);

        if (w->rank == contest.holder)
            hold_and_watch(w, contest);
        else if (w->rank == contest.waiter)
            queue_and_add(w, contest);
        settle(w);
        CHECK_EACH_WORD(w->words, w->rank == contest.target, contest.count);
        memset(w->words, 0, (contest.count + 1) * WORD);
        settle(w);
    }
}

/* The holder lets go only when the waiter has got through to the same rank on another window. */
WINDOW_CASE(parked_operations_hold_up_no_other_window, .ranks = 2, .flavors = ALL_FLAVORS & ~SHARED)
{
    const int waiter = 0;
    const int target = w->ranks - 1;
    if (sum_over(w->team, w->rank == waiter && shares_memory(target)) != 0) {
        suite.skipped = "a lock on the same node is held when the call returns";
        return;
    }

    struct window *other = window_open((struct window_spec){.flavor = w->flavor, .bytes = WORD});
    if (w->rank == target)
        acquire(w, target, FARSIDE_LOCK_EXCLUSIVE);
    epoch_open(other, EPOCH_LOCK_ALL);
    if (w->rank == waiter) {
        MUST(farside_win_lock(w->win, target, FARSIDE_LOCK_EXCLUSIVE, 0));
        add_one(w, target, 0);
        MUST(farside_progress());
        fetch_word(other, target, 0, FARSIDE_OP_SUM, 1);
        MUST(farside_win_unlock(w->win, target));
    } else if (w->rank == target) {
        await_word(other, 0, 1);
        CHECK_EQ(peek(w, 0), 0);
        MUST(farside_win_unlock(w->win, target));
    }
    epoch_close(other, EPOCH_LOCK_ALL);
    CHECK_EQ(peek(w, 0), w->rank == target);
    window_close(other);
}

/* The reader waits for the passer, so a passer that queued behind the writer would deadlock. */
static void pass_a_queued_writer(const struct window *w, unsigned mode)
{
    for (int round = 0; round < 2 * w->ranks; round++) {
        const int target = round < w->ranks ? 0 : w->ranks - 1;
        const int reader = round % w->ranks;
        const int writer = (round + 1) % w->ranks;
        const int passer = (round + 2) % w->ranks;
        note("reader %d, writer %d, passer %d, target %d", reader, writer, passer, target);

        if (w->rank == reader)
            acquire(w, target, FARSIDE_LOCK_SHARED);
        MUST(farside_team_barrier(w->team));
        if (w->rank == writer) {
            MUST(farside_win_lock(w->win, target, FARSIDE_LOCK_EXCLUSIVE, 0));
            CHECK_EQ(fetch_word(w, target, round, FARSIDE_OP_SUM, 1), 1);
            MUST(farside_win_unlock(w->win, target));
        } else if (w->rank == passer) {
            dawdle(1500);
            MUST(farside_win_lock_all(w->win, mode));
            CHECK_EQ(fetch_word(w, target, round, FARSIDE_OP_SUM, 1), 0);
            MUST(farside_win_unlock_all(w->win));
        }
        meet(w, reader, passer);
        if (w->rank == reader)
            MUST(farside_win_unlock(w->win, target));
        MUST(farside_team_barrier(w->team));
    }
}

WINDOW_CASE(lock_all_passes_a_queued_writer, .ranks = 3)
{
    pass_a_queued_writer(w, 0);
}

WINDOW_CASE(eager_lock_all_passes_a_queued_writer, .ranks = 3, .flavors = ALLOCATED)
{
    pass_a_queued_writer(w, FARSIDE_MODE_EAGER);
}

WINDOW_CASE(lock_all_leaves_untouched_ranks_unlocked, .ranks = 2, .flavors = ALL_FLAVORS & ~SHARED)
{
    if (w->rank == 0) {
        MUST(farside_win_lock_all(w->win, 0));
        MUST(farside_win_flush_all(w->win));
    }
    MUST(farside_team_barrier(w->team));
    if (w->rank != 0) {
        acquire(w, w->rank, FARSIDE_LOCK_EXCLUSIVE);
        w->words[0] = 9;
        MUST(farside_win_unlock(w->win, w->rank));
    }
    MUST(farside_team_barrier(w->team));
    if (w->rank == 0) {
        CHECK_EQ(get_word(w, w->left, 0), 9);
        MUST(farside_win_unlock_all(w->win));
    }
}

/* The lock is taken by the call itself, with no operation, since loads and stores follow. */
WINDOW_CASE(lock_all_guards_the_callers_own_loads, .ranks = 2)
{
    const int writer = w->ranks - 1;
    if (w->rank == writer)
        acquire(w, 0, FARSIDE_LOCK_EXCLUSIVE);
    MUST(farside_team_barrier(w->team));
    if (w->rank == writer) {
        dawdle(2000);
        put_word(w, 0, 0, 3);
        MUST(farside_win_unlock(w->win, 0));
    } else if (w->rank == 0) {
        MUST(farside_win_lock_all(w->win, 0));
        CHECK_EQ(peek(w, 0), 3);
        MUST(farside_win_unlock_all(w->win));
    }
}

/* Neither kind may leave a count behind that blocks the real lock which follows. */
WINDOW_CASE(empty_and_unchecked_epochs_leave_the_lock_free)
{
    for (size_t round = 0; round < 12; round++) {
        const farside_lock_t lock = round % 2 == 0 ? FARSIDE_LOCK_SHARED : FARSIDE_LOCK_EXCLUSIVE;
        const unsigned mode = round % 4 < 2 ? FARSIDE_MODE_NOCHECK : 0;
        const bool all = round >= 8;
        MUST(all ? farside_win_lock_all(w->win, mode)
                 : farside_win_lock(w->win, w->right, lock, mode));
        if (mode != 0)
            add_one(w, w->right, 0);
        MUST(all ? farside_win_unlock_all(w->win) : farside_win_unlock(w->win, w->right));
        MUST(farside_team_barrier(w->team));
    }
    acquire(w, w->left, FARSIDE_LOCK_EXCLUSIVE);
    CHECK_EQ(get_word(w, w->left, 0), 6);
    MUST(farside_win_unlock(w->win, w->left));
}

WINDOW_CASE(no_locks_hint_refuses_locks, .hints = FARSIDE_HINT_NO_LOCKS)
{
    REFUSED(FARSIDE_ERR_EPOCH, farside_win_lock(w->win, w->right, FARSIDE_LOCK_SHARED, 0));
    MENTIONS("fixture");
    REFUSED(FARSIDE_ERR_EPOCH, farside_win_lock_all(w->win, 0));
    check_untouched_and_usable(w);
}
