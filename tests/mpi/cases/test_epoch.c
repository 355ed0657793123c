/* The kinds of epoch, and progress between Farside and the host. */
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "harness.h"

/* Farside's counters start just below their limit, so this many epochs take them across it. */
#define EPOCHS 50

static MPI_Group group_of(int rank)
{
    MPI_Group world, group;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &rank, &group);
    MPI_Group_free(&world);
    return group;
}

static void put_right(const struct window *window, const int *value)
{
    MPI_Put(value, 1, MPI_INT, job.right, at(window, job.right, 0), 1, MPI_INT, window->win);
}

WINDOW_CASE(calls, fence_takes_its_assertions)
{
    struct window window = window_open(flavor, sizeof(int));
    for (int i = 1; i <= EPOCHS; i++) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE | MPI_MODE_NOSTORE, window.win);
        put_right(&window, &i);
        MPI_Win_fence(MPI_MODE_NOSUCCEED | MPI_MODE_NOPUT, window.win);
        CHECK_EQ(*(int *)window.base, i);
    }
    window_close(&window);
}

WINDOW_CASE(calls, post_and_start_pair_by_group)
{
    struct window window = window_open(flavor, sizeof(int));
    MPI_Group left = group_of(job.left), right = group_of(job.right);
    for (int i = 1; i <= EPOCHS; i++) {
        MPI_Win_post(left, 0, window.win);
        MPI_Win_start(right, 0, window.win);
        put_right(&window, &i);
        MPI_Win_complete(window.win);
        if (i % 2 == 0)
            MPI_Win_wait(window.win);
        for (int done = i % 2 == 0; !done; sched_yield())
            MPI_Win_test(window.win, &done);
        CHECK_EQ(*(int *)window.base, i);
    }

    MPI_Win_post(MPI_GROUP_EMPTY, 0, window.win);
    MPI_Win_start(MPI_GROUP_EMPTY, 0, window.win);
    MPI_Win_complete(window.win);
    MPI_Win_wait(window.win);
    MPI_Group_free(&left);
    MPI_Group_free(&right);
    window_close(&window);
}

WINDOW_CASE(calls, exclusive_lock_guards_a_read_and_write)
{
    struct window window = window_open(flavor, sizeof(int));
    int value;
    for (int i = 0; i < EPOCHS; i++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win);
        MPI_Get(&value, 1, MPI_INT, 0, at(&window, 0, 0), 1, MPI_INT, window.win);
        MPI_Win_flush_local_all(window.win);
        value++;
        MPI_Put(&value, 1, MPI_INT, 0, at(&window, 0, 0), 1, MPI_INT, window.win);
        MPI_Win_unlock(0, window.win);
    }
    meet();
    MPI_Win_lock(MPI_LOCK_SHARED, 0, MPI_MODE_NOCHECK, window.win);
    MPI_Get(&value, 1, MPI_INT, 0, at(&window, 0, 0), 1, MPI_INT, window.win);
    MPI_Win_unlock(0, window.win);
    CHECK_EQ(value, EPOCHS * job.ranks);
    window_close(&window);
}

static void add_one(const struct window *window, int rank)
{
    static const int one = 1;
    MPI_Accumulate(&one, 1, MPI_INT, rank, at(window, rank, 0), 1, MPI_INT, MPI_SUM, window->win);
}

WINDOW_CASE(calls, polling_starves_no_one)
{
    struct window window = window_open_locked(flavor, sizeof(int));
    if (job.rank != 0) {
        add_one(&window, 0);
        MPI_Win_flush(0, window.win);
    }
    int seen = 0;
    while (job.rank == 0 && seen < job.ranks - 1) {
        MPI_Fetch_and_op(NULL, &seen, MPI_INT, 0, at(&window, 0, 0), MPI_NO_OP, window.win);
        MPI_Win_flush_local(0, window.win);
    }
    CHECK_EQ(seen, job.rank == 0 ? job.ranks - 1 : 0);
    window_close_locked(&window);
}

/* Rank 0 makes no MPI call until every origin has finished an epoch, and begun a second. */
WINDOW_CASE(calls, epochs_complete_while_the_target_computes)
{
    struct window window = window_open(flavor, sizeof(int));
    meet();
    for (int i = 0; i < 2 && job.rank != 0; i++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win);
        add_one(&window, 0);
        MPI_Win_unlock(0, window.win);
    }
    if (job.rank == 0) {
        atomic_int *word = window.base;
        for (time_t end = time(NULL) + 30; *word < 2 * (job.ranks - 1) && time(NULL) < end;)
            ;
        CHECK_EQ(*word, 2 * (job.ranks - 1));
    }
    window_close(&window);
}

WINDOW_CASE(calls, epochs_complete_while_the_target_is_inside_the_host)
{
    struct window window = window_open(flavor, sizeof(int));
    int last = job.ranks - 1;
    if (job.rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, last, 0, window.win);
        add_one(&window, last);
        MPI_Win_unlock(last, window.win);
        MPI_Send(NULL, 0, MPI_INT, last, 0, MPI_COMM_WORLD);
    } else if (job.rank == last) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(*(int *)window.base, 1);
    }
    window_close(&window);
}

enum waiting {
    IN_FENCE,
    IN_TEST,
    POLLING_WITH_SYNC,
    POLLING_WITH_FLUSH
};

static void wait_for_last(const struct window *window, enum waiting waiting)
{
    int done = 0;
    while (!done) {
        if (waiting == IN_TEST) {
            MPI_Win_test(window->win, &done);
        } else if (waiting == POLLING_WITH_SYNC) {
            MPI_Win_sync(window->win);
            done = *(atomic_int *)window->base;
        } else {
            MPI_Fetch_and_op(NULL, &done, MPI_INT, 0, at(window, 0, 0), MPI_NO_OP, window->win);
            MPI_Win_flush(0, window->win);
        }
    }
}

/*
 * Rank 0 starts a send that is too large and scattered to go without its help, and then waits in a
 * one-sided call. The last rank ends that wait only after it has received the message.
 */
static void check_send_finishes(enum waiting waiting)
{
    struct window window = window_open(ALLOCATED, sizeof(int));
    int last = job.ranks - 1, *buffer = zeroed(2 * MIB);
    MPI_Group peer = group_of(job.rank == 0 ? last : 0);
    MPI_Datatype scattered;
    MPI_Type_vector(MIB / KIB, KIB / sizeof(int), 2 * KIB / sizeof(int), MPI_INT, &scattered);
    MPI_Type_commit(&scattered);
    bool locked = waiting >= POLLING_WITH_SYNC;
    if (locked)
        MPI_Win_lock_all(0, window.win);

    MPI_Request send = MPI_REQUEST_NULL;
    if (job.rank == 0) {
        buffer[0] = 42;
        MPI_Isend(buffer, 1, scattered, last, 0, MPI_COMM_WORLD, &send);
        if (waiting == IN_TEST)
            MPI_Win_post(peer, 0, window.win);
        if (waiting != IN_FENCE)
            wait_for_last(&window, waiting);
    } else if (job.rank == last) {
        MPI_Recv(buffer, 1, scattered, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(buffer[0], 42);
        if (waiting == IN_TEST) {
            MPI_Win_start(peer, 0, window.win);
            MPI_Win_complete(window.win);
        } else if (locked) {
            add_one(&window, 0);
        }
    }
    if (locked)
        MPI_Win_unlock_all(window.win);
    MPI_Win_fence(0, window.win);

    MPI_Wait(&send, MPI_STATUS_IGNORE);
    MPI_Type_free(&scattered);
    MPI_Group_free(&peer);
    free(buffer);
    window_close(&window);
}

CASE(calls, send_finishes_while_its_sender_is_in_a_fence)
{
    check_send_finishes(IN_FENCE);
}

CASE(calls, send_finishes_while_its_sender_polls_a_window)
{
    check_send_finishes(IN_TEST);
    check_send_finishes(POLLING_WITH_SYNC);
    check_send_finishes(POLLING_WITH_FLUSH);
}
