/* Requests of one-sided operations, mixed with the host's. */
#include <sched.h>
#include <stdlib.h>

#include "harness.h"

/* A get, a receive, a null request, a send and a fetching add. */
#define MIXED 5
#define RECEIVE 1

/* Each completes all the requests, and fills in their statuses, through one family of calls. */
typedef void finisher_t(MPI_Request *requests, MPI_Status *statuses);

static void by_wait(MPI_Request *requests, MPI_Status *statuses)
{
    for (int i = 0; i < MIXED; i++)
        MPI_Wait(&requests[i], &statuses[i]);
}

static void by_test(MPI_Request *requests, MPI_Status *statuses)
{
    for (int i = 0, done; i < MIXED; i += done, sched_yield())
        MPI_Test(&requests[i], &done, &statuses[i]);
}

static void free_all(MPI_Request *requests)
{
    for (int i = 0; i < MIXED; i++) {
        if (requests[i] != MPI_REQUEST_NULL)
            MPI_Request_free(&requests[i]);
    }
}

static void by_get_status(MPI_Request *requests, MPI_Status *statuses)
{
    for (int i = 0, done; i < MIXED; i += done, sched_yield())
        MPI_Request_get_status(requests[i], &done, &statuses[i]);
    free_all(requests);
}

static void by_waitall(MPI_Request *requests, MPI_Status *statuses)
{
    MPI_Waitall(MIXED, requests, statuses);
}

static void by_testall(MPI_Request *requests, MPI_Status *statuses)
{
    for (int done = 0; !done; sched_yield())
        MPI_Testall(MIXED, requests, &done, statuses);
}

static void by_any(MPI_Request *requests, MPI_Status *statuses, bool wait)
{
    for (int reported = 0;; sched_yield()) {
        int index, done = 1;
        MPI_Status status;
        if (wait)
            MPI_Waitany(MIXED, requests, &index, &status);
        else
            MPI_Testany(MIXED, requests, &index, &done, &status);
        if (done && index == MPI_UNDEFINED) {
            CHECK_EQ(reported, MIXED - 1);
            return;
        }
        if (done) {
            statuses[index] = status;
            reported++;
        }
    }
}

static void by_waitany(MPI_Request *requests, MPI_Status *statuses)
{
    by_any(requests, statuses, true);
}

static void by_testany(MPI_Request *requests, MPI_Status *statuses)
{
    by_any(requests, statuses, false);
}

static void by_some(MPI_Request *requests, MPI_Status *statuses, bool wait)
{
    for (int reported = 0;; sched_yield()) {
        int count, indices[MIXED];
        MPI_Status found[MIXED];
        (wait ? MPI_Waitsome : MPI_Testsome)(MIXED, requests, &count, indices, found);
        if (count == MPI_UNDEFINED) {
            CHECK_EQ(reported, MIXED - 1);
            return;
        }
        CHECK(count > 0 || !wait);
        for (int i = 0; i < count; i++)
            statuses[indices[i]] = found[i];
        reported += count;
    }
}

static void by_waitsome(MPI_Request *requests, MPI_Status *statuses)
{
    by_some(requests, statuses, true);
}

static void by_testsome(MPI_Request *requests, MPI_Status *statuses)
{
    by_some(requests, statuses, false);
}

#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
static void by_get_status_all(MPI_Request *requests, MPI_Status *statuses)
{
    for (int done = 0; !done; sched_yield())
        MPI_Request_get_status_all(MIXED, requests, &done, statuses);
    MPI_Waitall(MIXED, requests, statuses);
}

static void by_get_status_any_and_some(MPI_Request *requests, MPI_Status *statuses)
{
    int index, indices[1];
    for (int done = 0; !done; sched_yield())
        MPI_Request_get_status_any(1, &requests[0], &index, &done, statuses);
    for (int count = 0; count == 0; sched_yield())
        MPI_Request_get_status_some(1, &requests[MIXED - 1], &count, indices, statuses);
    MPI_Waitall(MIXED, requests, statuses);
}
#endif

WINDOW_CASE(calls, requests_mix_with_the_hosts_in_every_wait_and_test)
{
    static finisher_t *const finishers[] = {
        by_wait,
        by_test,
        by_get_status,
        by_waitall,
        by_testall,
        by_waitany,
        by_testany,
        by_waitsome,
        by_testsome,
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
        by_get_status_all,
        by_get_status_any_and_some,
#endif
    };
    struct window window = window_open_locked(flavor, sizeof(int[2]));
    *(int *)window.base = 100 + job.rank;
    window_settle(&window);

    for (int i = 0; i < (int)COUNT_OF(finishers); i++) {
        int got = -1, received = -1, old = -1, one = 1, to = job.right;
        MPI_Request requests[MIXED];
        MPI_Status statuses[MIXED] = {0};
        MPI_Rget(&got, 1, MPI_INT, to, at(&window, to, 0), 1, MPI_INT, window.win, &requests[0]);
        MPI_Irecv(&received, 1, MPI_INT, job.left, 9, MPI_COMM_WORLD, &requests[RECEIVE]);
        requests[2] = MPI_REQUEST_NULL;
        MPI_Isend(&i, 1, MPI_INT, to, 9, MPI_COMM_WORLD, &requests[3]);
        MPI_Rget_accumulate(&one, 1, MPI_INT, &old, 1, MPI_INT, to, at(&window, to, sizeof(int)), 1,
                            MPI_INT, MPI_SUM, window.win, &requests[4]);

        finishers[i](requests, statuses);
        CHECK_EQ(got, 100 + to);
        CHECK_EQ(received, i);
        CHECK_EQ(old, i);
        CHECK(statuses[RECEIVE].MPI_SOURCE == job.left && statuses[RECEIVE].MPI_TAG == 9);
        for (int k = 0; k < MIXED; k++)
            CHECK(requests[k] == MPI_REQUEST_NULL);
    }
    window_close_locked(&window);
}

/* The last rank holds its own lock until rank 0 has seen that the get is still under way. */
CASE(calls, waitany_returns_a_message_while_a_get_is_held_up)
{
    if (job.one_node) {
        skip("on one node, MPI_Win_lock itself waits for the lock");
        return;
    }
    struct window window = window_open(ALLOCATED, sizeof(int));
    int last = job.ranks - 1, got = 0, index = -1, done = 1;
    if (job.rank == last)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, last, 0, window.win);
    meet();

    if (job.rank == last) {
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        *(int *)window.base = 42;
        MPI_Win_unlock(last, window.win);
    } else if (job.rank == 0) {
        MPI_Request requests[2];
        MPI_Win_lock(MPI_LOCK_SHARED, last, 0, window.win);
        MPI_Rget(&got, 1, MPI_INT, last, 0, 1, MPI_INT, window.win, &requests[0]);
        MPI_Irecv(NULL, 0, MPI_INT, last, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
        CHECK_EQ(index, 1);
        MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
        CHECK(!done);
        MPI_Send(NULL, 0, MPI_INT, last, 0, MPI_COMM_WORLD);
        MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
        CHECK(index == 0 && got == 42);
        MPI_Win_unlock(last, window.win);
    }
    window_close(&window);
}

WINDOW_CASE(calls, request_outlives_its_window_or_is_freed_early)
{
    struct window window = window_open_locked(flavor, sizeof(int));
    *(int *)window.base = 100 + job.rank;
    window_settle(&window);

    int got[2] = {0, 0};
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++)
        MPI_Rget(&got[i], 1, MPI_INT, job.right, at(&window, job.right, 0), 1, MPI_INT, window.win,
                 &requests[i]);
    MPI_Request_free(&requests[0]);
    window_close_locked(&window);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    CHECK(got[0] == 100 + job.right && got[1] == got[0]);
}

WINDOW_CASE(calls, strided_get_is_whole_after_its_wait)
{
    const int blocks = 20000;
    size_t bytes = 3 * (size_t)blocks * sizeof(int);
    struct window window = window_open_locked(flavor, bytes);
    for (int i = 0; i < 3 * blocks; i++)
        ((int *)window.base)[i] = i + 1;
    window_settle(&window);

    MPI_Datatype types[3];
    for (int stride = 1; stride <= 3; stride++) {
        MPI_Type_vector(blocks, 1, stride, MPI_INT, &types[stride - 1]);
        MPI_Type_commit(&types[stride - 1]);
    }
    const int strides[][2] = {{2, 1}, {1, 3}, {2, 3}};
    for (size_t k = 0; k < COUNT_OF(strides); k++) {
        int here = strides[k][0], there = strides[k][1], *result = zeroed(bytes);
        MPI_Request request;
        MPI_Rget(result, 1, types[here - 1], job.right, at(&window, job.right, 0), 1,
                 types[there - 1], window.win, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int i = 0; i < here * blocks; i++)
            CHECK_EQ(result[i], i % here == 0 ? i / here * there + 1 : 0);
        free(result);
    }
    for (int i = 0; i < 3; i++)
        MPI_Type_free(&types[i]);
    window_close_locked(&window);
}

/* The backend reuses the requests that a wait has ended, and a later one may be tested or freed. */
WINDOW_CASE(calls, each_request_stands_for_its_own_operation)
{
    enum {
        MOST = 9
    };
    struct window window = window_open_locked(flavor, sizeof(int[MOST]));
    for (int i = 0; i < MOST; i++)
        ((int *)window.base)[i] = 100 * job.rank + i;
    window_settle(&window);

    for (int round = 0; round < 4 * MOST; round++) {
        const int count = 1 + round % MOST;
        MPI_Request requests[MOST];
        MPI_Status statuses[MOST];
        int values[MOST];
        for (int i = 0; i < count; i++) {
            values[i] = -1;
            MPI_Rget(&values[i], 1, MPI_INT, job.right, at(&window, job.right, i * sizeof(int)), 1,
                     MPI_INT, window.win, &requests[i]);
        }
        if (round % 4 == 0)
            MPI_Waitall(count, requests, statuses);
        for (int done = 0; round % 4 == 1 && !done; sched_yield())
            MPI_Testall(count, requests, &done, statuses);
        for (int i = count - 1; i >= 0; i--) {
            MPI_Wait(&requests[i], round % 4 == 2 ? MPI_STATUS_IGNORE : &statuses[i]);
            CHECK(requests[i] == MPI_REQUEST_NULL);
            CHECK_EQ(values[i], 100 * job.right + i);
        }
    }
    window_close_locked(&window);
}

WINDOW_CASE(load, many_requests_before_the_first_wait)
{
    const int count = 70000;
    struct window window = window_open_locked(flavor, (size_t)count * sizeof(int));
    MPI_Request *requests = zeroed((size_t)count * sizeof(MPI_Request));
    MPI_Status *statuses = zeroed((size_t)count * sizeof *statuses);
    int *values = zeroed((size_t)count * sizeof *values);

    for (int i = 0; i < count; i++) {
        values[i] = i;
        MPI_Rput(&values[i], 1, MPI_INT, job.right, at(&window, job.right, (size_t)i * sizeof(int)),
                 1, MPI_INT, window.win, &requests[i]);
    }
    MPI_Waitall(count, requests, statuses);
    window_settle(&window);

    for (int i = 0; i < count; i++) {
        CHECK_EQ(((int *)window.base)[i], i);
        MPI_Rget(&values[count - 1 - i], 1, MPI_INT, job.right,
                 at(&window, job.right, (size_t)i * sizeof(int)), 1, MPI_INT, window.win,
                 &requests[i]);
    }
    MPI_Waitall(count, requests, statuses);
    for (int i = 0; i < count; i++)
        CHECK_EQ(values[count - 1 - i], i);
    free(values);
    free(statuses);
    free(requests);
    window_close_locked(&window);
}
