/* Locks: their order, their fairness, and that epochs cover loads and stores as they do puts. */
#include <sched.h>
#include <unistd.h>

#include "harness.h"

static int fetch(const struct window *window, int rank, size_t index, MPI_Op op, int value)
{
    int old = -1;
    MPI_Fetch_and_op(&value, &old, MPI_INT, rank, at(window, rank, index * sizeof(int)), op,
                     window->win);
    MPI_Win_flush(rank, window->win);
    return old;
}

/* The memory of `rank`, or null if this rank cannot load it. */
static const volatile int *memory_of(const struct window *window, int rank)
{
    MPI_Aint bytes = 0;
    int unit, *base = NULL;
    if (window->flavor != DYNAMIC)
        MPI_Win_shared_query(window->win, rank, &bytes, &unit, &base);
    return bytes > 0 ? base : NULL;
}

/* It makes an order of events likely. A case must pass whether or not that comes about. */
static void dawdle(void)
{
    usleep(3000);
}

/* All ranks keep to one order, so no cycle can form. None makes sure of a lock by a flush. */
WINDOW_CASE(calls, locks_in_one_order_never_deadlock)
{
    struct window windows[] = {window_open(flavor, sizeof(int)), window_open(flavor, sizeof(int))};
    const int last = job.ranks - 1, targets[] = {0, last, last, 0};
    for (int round = 0; round < rounds(100); round++) {
        int counts[COUNT_OF(targets)];
        for (size_t i = 0; i < COUNT_OF(targets); i++)
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, targets[i], 0, windows[i % 2].win);
        for (size_t i = COUNT_OF(targets); i-- > 0;)
            counts[i] = fetch(&windows[i % 2], targets[i], 0, MPI_SUM, 1);
        for (size_t i = 0; i < COUNT_OF(targets); i++) {
            MPI_Win_unlock(targets[i], windows[i % 2].win);
            CHECK_EQ(counts[i], counts[0]);
        }
    }
    window_close(&windows[0]);
    window_close(&windows[1]);
}

static void check_loadable(const struct window *window, int expected)
{
    MPI_Win_sync(window->win);
    for (int rank = 1; rank < job.ranks; rank++) {
        const volatile int *word = memory_of(window, rank);
        if (word != NULL)
            CHECK_EQ(*word, expected);
    }
}

static void store_exclusively(const struct window *window, int value)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, job.rank, 0, window->win);
    *(int *)window->base = value;
    MPI_Win_unlock(job.rank, window->win);
}

/* Rank 0 only loads, so nothing but MPI_Win_lock_all itself can take its locks. */
WINDOW_CASE(calls, lock_all_keeps_writers_from_what_it_can_load)
{
    struct window window = window_open(flavor, sizeof(int));
    if (job.rank == 0)
        MPI_Win_lock_all(0, window.win);
    meet();
    if (job.rank == 0) {
        dawdle();
        check_loadable(&window, 0);
        MPI_Win_unlock_all(window.win);
    } else {
        store_exclusively(&window, 1);
    }
    window_close(&window);
}

/* The writer takes its second lock while rank 0 waits, so that must not hold any meanwhile. */
WINDOW_CASE(calls, lock_all_waits_for_a_writer_and_holds_nothing_meanwhile)
{
    struct window window = window_open(flavor, sizeof(int));
    const int writer = job.ranks - 1;
    for (int first = 0; first < 2; first++) {
        if (job.rank == writer) {
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, first, 0, window.win);
            MPI_Win_flush(first, window.win);
        }
        meet();
        if (job.rank == writer) {
            dawdle();
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1 - first, 0, window.win);
            for (int rank = 0; rank < 2; rank++)
                fetch(&window, rank, 0, MPI_SUM, 1);
            for (int rank = 0; rank < 2; rank++)
                MPI_Win_unlock(rank, window.win);
        } else if (job.rank == 0) {
            MPI_Win_lock_all(0, window.win);
            for (int rank = 0; rank < 2; rank++) {
                const volatile int *word = memory_of(&window, rank);
                if (word != NULL && memory_of(&window, 1) != NULL)
                    CHECK_EQ(*word, first + 1);
            }
            MPI_Win_unlock_all(window.win);
        }
        meet();
    }
    window_close(&window);
}

WINDOW_CASE(calls, start_waits_for_the_posts_of_what_it_can_load)
{
    struct window window = window_open(flavor, sizeof(int));
    MPI_Group world, peers;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    (job.rank == 0 ? MPI_Group_excl : MPI_Group_incl)(world, 1, &(int){0}, &peers);
    if (job.rank == 0) {
        MPI_Win_start(peers, 0, window.win);
        check_loadable(&window, 1);
        MPI_Win_complete(window.win);
    } else {
        dawdle();
        *(int *)window.base = 1;
        MPI_Win_post(peers, 0, window.win);
        MPI_Win_wait(window.win);
    }
    MPI_Group_free(&peers);
    MPI_Group_free(&world);
    window_close(&window);
}

/* ---- Starvation ----------------------------------------------------------------------------- */

#define EVERY_RANK (-1) /* In place of the target of an exclusive lock, it means lock_all. */

/* The words of the board, on rank 0 of a window of its own. */
enum {
    STEP, /* It is 2n + 1 once the crowd's turn n is asking, and 2n + 2 once that is in. */
    SERVED
};

static void take(const struct window *window, int target)
{
    if (target == EVERY_RANK)
        MPI_Win_lock_all(0, window->win);
    else
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window->win);
    fetch(window, target == EVERY_RANK ? 0 : target, 0, MPI_NO_OP, 0);
}

static void let_go(const struct window *window, int target)
{
    if (target == EVERY_RANK)
        MPI_Win_unlock_all(window->win);
    else
        MPI_Win_unlock(target, window->win);
}

static bool has_reached(const struct window *board, int step)
{
    sched_yield();
    return fetch(board, 0, STEP, MPI_NO_OP, 0) >= step;
}

/*
 * Two ranks take turns, hand over hand. Each keeps its lock until the other has asked, and then
 * until that is in too, or seems to be held back. They go on until the loner has had its turn.
 */
static void be_in_the_crowd(const struct window *window, const struct window *board, int target)
{
    bool served = false;
    for (int turn = job.rank - 1; !served; turn += 2) {
        while (!has_reached(board, 2 * turn))
            continue;
        fetch(board, 0, STEP, MPI_SUM, 1);
        take(window, target);
        served = fetch(board, 0, SERVED, MPI_NO_OP, 0) != 0;
        fetch(board, 0, STEP, MPI_SUM, 1);

        while (!served && !has_reached(board, 2 * turn + 3))
            continue;
        for (int look = 0; !served && look < 5 && !has_reached(board, 2 * turn + 4); look++)
            usleep(100);
        let_go(window, target);
    }
}

/* Rank 0 is the loner, and ranks 1 and 2 are the crowd. Each has its entry in `targets`. */
static void outlast_a_crowd(enum flavor flavor, const int targets[3])
{
    if (job.ranks < 3) {
        skip("it needs three ranks");
        return;
    }
    struct window window = window_open(flavor, sizeof(int));
    struct window board = window_open_locked(ALLOCATED, 2 * sizeof(int));
    if (job.rank == 0) {
        while (!has_reached(&board, 2))
            continue;
        take(&window, targets[0]);
        let_go(&window, targets[0]);
        fetch(&board, 0, SERVED, MPI_SUM, 1);
    } else if (job.rank < 3) {
        be_in_the_crowd(&window, &board, targets[job.rank]);
    }
    window_close_locked(&board);
    window_close(&window);
}

WINDOW_CASE(calls, lock_all_does_not_starve_a_writer)
{
    outlast_a_crowd(flavor, (int[]){0, EVERY_RANK, EVERY_RANK});
}

WINDOW_CASE(calls, writers_on_different_ranks_do_not_starve_lock_all)
{
    outlast_a_crowd(flavor, (int[]){EVERY_RANK, 0, 1});
}
