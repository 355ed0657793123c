/* The order in which locks are granted: a thread's own, and that among the ranks that queue. */
#include <unistd.h>

#include "harness/suite.h"

/* One of the locks of two windows. */
struct place {
    const struct window *w;
    int rank;
};

struct pursuit {
    int holder, follower;
    struct place first, second;
    farside_lock_t lock; /* The follower's. */
    bool uses_first;     /* Whether it has an operation there before it asks for the second. */
};

static struct pursuit roll_pursuit(struct dice *dice, const struct window *const windows[2])
{
    const int ranks = windows[0]->ranks;
    const size_t first = roll_below(dice, 2 * (size_t)ranks);
    const size_t second =
        (first + 1 + roll_below(dice, 2 * (size_t)ranks - 1)) % (2 * (size_t)ranks);
    struct pursuit pursuit = {.holder = (int)roll_below(dice, ranks),
                              .first = {windows[first % 2], (int)(first / 2)},
                              .second = {windows[second % 2], (int)(second / 2)}};
    pursuit.follower = (pursuit.holder + 1 + (int)roll_below(dice, ranks - 1)) % ranks;
    pursuit.lock = roll_below(dice, 2) == 0 ? FARSIDE_LOCK_SHARED : FARSIDE_LOCK_EXCLUSIVE;
    pursuit.uses_first = roll_below(dice, 2) == 0;
    return pursuit;
}

static void lock_place(struct place place, farside_lock_t lock)
{
    MUST(farside_win_lock(place.w->win, place.rank, lock, 0));
}

static void unlock_place(struct place place)
{
    MUST(farside_win_unlock(place.w->win, place.rank));
}

static void lead(struct pursuit pursuit, int64_t round)
{
    lock_place(pursuit.first, FARSIDE_LOCK_EXCLUSIVE);
    MUST(farside_win_flush(pursuit.first.w->win, pursuit.first.rank));
    meet(pursuit.first.w, pursuit.holder, pursuit.follower);
    dawdle(1000);
    lock_place(pursuit.second, FARSIDE_LOCK_EXCLUSIVE);
    put_word(pursuit.second.w, pursuit.second.rank, 0, round);
    unlock_place(pursuit.second);
    unlock_place(pursuit.first);
}

static void follow(struct pursuit pursuit, int64_t round)
{
    meet(pursuit.first.w, pursuit.holder, pursuit.follower);
    lock_place(pursuit.first, pursuit.lock);
    if (pursuit.uses_first)
        add_one(pursuit.first.w, pursuit.first.rank, 1);
    lock_place(pursuit.second, pursuit.lock);
    CHECK_EQ(get_word(pursuit.second.w, pursuit.second.rank, 0), round);
    unlock_place(pursuit.second);
    unlock_place(pursuit.first);
}

/* Two ranks take the same two locks. The one that is behind at the first must not get ahead. */
WINDOW_CASE(a_later_lock_does_not_pass_an_earlier_one, .ranks = 2)
{
    struct window *other = window_open((struct window_spec){.flavor = w->flavor, .bytes = KIB});
    const struct window *const windows[] = {w, other};
    struct dice dice = dice_for(0);
    for (int64_t round = 1; round <= (suite.full ? 400 : 16); round++) {
        const struct pursuit pursuit = roll_pursuit(&dice, windows);
        note("%d follows %d through %d and then %d, on %s", pursuit.follower, pursuit.holder,
             pursuit.first.rank, pursuit.second.rank,
             pursuit.first.w == pursuit.second.w ? "one window" : "two windows");
        if (w->rank == pursuit.holder)
            lead(pursuit, round);
        else if (w->rank == pursuit.follower)
            follow(pursuit, round);
        MUST(farside_team_barrier(w->team));
    }
    window_close(other);
}

/* All ranks keep to one order, so no cycle can form. No rank makes sure of a lock by a flush. */
WINDOW_CASE(locks_in_one_order_never_deadlock, .ranks = 2)
{
    struct window *other = window_open((struct window_spec){.flavor = w->flavor, .bytes = WORD});
    const int last = w->ranks - 1;
    const struct place places[] = {{w, 0}, {other, last}, {w, last}, {other, 0}};
    const size_t rounds = larger(scaled(w, 600), 16);
    for (size_t round = 0; round < rounds; round++) {
        int64_t counts[COUNT_OF(places)];
        for (size_t i = 0; i < COUNT_OF(places); i++)
            lock_place(places[i], FARSIDE_LOCK_EXCLUSIVE);
        for (size_t i = COUNT_OF(places); i-- > 0;)
            counts[i] = fetch_word(places[i].w, places[i].rank, 0, FARSIDE_OP_SUM, 1);
        for (size_t i = 0; i < COUNT_OF(places); i++)
            unlock_place(places[i]);
        CHECK_EACH_WORD(counts, counts[0], COUNT_OF(counts));
    }
    settle(w);
    CHECK_EQ(w->words[0], w->rank == 0 || w->rank == last ? rounds * w->ranks : 0);
    window_close(other);
}

static const struct window *other_window;
static _Atomic pid_t blocked_thread;

static void block_or_pass(const struct window *w, int thread)
{
    const int holder = w->ranks - 1;
    if (thread == 0) {
        blocked_thread = gettid();
        MUST(farside_win_lock(w->win, holder, FARSIDE_LOCK_EXCLUSIVE, 0));
        add_one(w, holder, 0);
        MUST(farside_win_unlock(w->win, holder));
        return;
    }

    while (blocked_thread == 0)
        yield_core();
    await_sleep(blocked_thread);
    const struct place places[] = {{w, w->rank}, {other_window, holder}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        lock_place(places[i], FARSIDE_LOCK_EXCLUSIVE);
        add_one(places[i].w, places[i].rank, 0);
        unlock_place(places[i]);
    }
}

/* The holder lets the first thread in only when the second has had two locks of its own. */
WINDOW_CASE(a_threads_pending_lock_holds_up_no_other_thread, .ranks = 2, .needs = NEEDS_THREADS)
{
    struct window *other = window_open((struct window_spec){.flavor = w->flavor, .bytes = WORD});
    const int holder = w->ranks - 1;
    other_window = other;
    blocked_thread = 0;
    if (w->rank == holder)
        MUST(farside_win_lock(w->win, holder, FARSIDE_LOCK_EXCLUSIVE, 0));
    MUST(farside_team_barrier(w->team));
    if (w->rank == 0) {
        run_threads(w, 2, block_or_pass);
    } else if (w->rank == holder) {
        await_word(other, 0, 1);
        CHECK_EQ(peek(w, 0), 0);
        MUST(farside_win_unlock(w->win, holder));
    }
    settle(w);
    CHECK_EQ(w->words[0], w->rank == 0 || w->rank == holder);
    window_close(other);
}

/* Each rank asks once the one before it has gone to sleep in the queue. Rank 0 holds the lock. */
CASE(queued_locks_are_granted_in_order_of_arrival, .ranks = 3)
{
    struct window *w = window_open((struct window_spec){.flavor = SHARED, .bytes = WORD});
    struct window *steps = window_open((struct window_spec){.flavor = SHARED, .bytes = WORD});
    pid_t *threads = new_zeroed((size_t)w->ranks * sizeof *threads);
    MUST(farside_team_allgather(w->team, &(pid_t){gettid()}, sizeof *threads, threads));
    if (w->rank == 0)
        MUST(farside_win_lock(w->win, 0, FARSIDE_LOCK_EXCLUSIVE, 0));
    MUST(farside_team_barrier(w->team));

    /* The queue fills from the highest rank down, so the order of rank does not pass for it. */
    const int ahead = w->ranks - 1 - w->rank;
    if (ahead > 0) {
        await_step(steps, ahead);
        await_sleep(threads[w->rank + 1]);
    }
    if (w->rank != 0) {
        reach_step(steps, ahead + 1);
        MUST(farside_win_lock(w->win, 0, FARSIDE_LOCK_EXCLUSIVE, 0));
        CHECK_EQ(fetch_word(w, 0, 0, FARSIDE_OP_SUM, 1), ahead);
    }
    MUST(farside_win_unlock(w->win, 0));
    free(threads);
    window_close(steps);
    window_close(w);
}
