/* Notified RMA. The calls are the preloaded backend's, so their symbols are weak here. */
#include <farside_mpix.h>
#include <sched.h>
#include <stdlib.h>

#include "harness.h"

#pragma weak MPIX_Win_set_num_notify
#pragma weak MPIX_Win_get_num_notify
#pragma weak MPIX_Win_get_notify_value
#pragma weak MPIX_Win_reset_notify_value
#pragma weak MPIX_Put_notify
#pragma weak MPIX_Get_notify
#pragma weak MPIX_Accumulate_notify
#pragma weak MPIX_Get_accumulate_notify
#pragma weak MPIX_Rput_notify
#pragma weak MPIX_Rget_notify
#pragma weak MPIX_Raccumulate_notify
#pragma weak MPIX_Rget_accumulate_notify

enum counter {
    WRITTEN,
    READ,
    COUNTERS
};

static void await(MPI_Win win, enum counter counter, MPI_Count least)
{
    MPI_Count value;
    while (MPIX_Win_get_notify_value(win, counter, &value) == MPI_SUCCESS && value < least)
        sched_yield();
}

#define ALL(buffer) (buffer), count, MPI_INT
#define AT(rank) (rank), at(window, (rank), 0), count, MPI_INT

static void write_right(const struct window *window, int form, const int *data, int *old, int count,
                        MPI_Request *request)
{
    MPI_Win win = window->win;
    if (form == 0)
        MPIX_Put_notify(ALL(data), AT(job.right), WRITTEN, win);
    else if (form == 1)
        MPIX_Rput_notify(ALL(data), AT(job.right), WRITTEN, win, request);
    else if (form == 2)
        MPIX_Accumulate_notify(ALL(data), AT(job.right), MPI_REPLACE, WRITTEN, win);
    else if (form == 3)
        MPIX_Raccumulate_notify(ALL(data), AT(job.right), MPI_REPLACE, WRITTEN, win, request);
    else if (form == 4)
        MPIX_Get_accumulate_notify(ALL(data), ALL(old), AT(job.right), MPI_REPLACE, WRITTEN, win);
    else
        MPIX_Rget_accumulate_notify(ALL(data), ALL(old), AT(job.right), MPI_REPLACE, WRITTEN, win,
                                    request);
}

static bool all_are(const int *data, int count, int value)
{
    while (count > 0 && data[count - 1] == value)
        count--;
    return count == 0;
}

/* No rank flushes before its neighbour has acted on the notification, so only that orders them. */
WINDOW_CASE(calls, notification_follows_its_access)
{
    const int most = 300000;
    struct window window = window_open_locked(flavor, most * sizeof(int));
    int *own = window.base, *data = zeroed(most * sizeof(int)), *copy = zeroed(most * sizeof(int));
    MPIX_Win_set_num_notify(window.win, MPI_INFO_NULL, COUNTERS);

    for (int round = 1, count = 1; round <= 42; round++, count = count > most / 7 ? 1 : count * 7) {
        MPI_Request request = MPI_REQUEST_NULL;
        for (int i = 0; i < count; i++)
            data[i] = round;
        write_right(&window, round % 6, data, copy, count, &request);
        await(window.win, WRITTEN, round);
        CHECK(all_are(own, count, round));
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        window_settle(&window);

        const MPI_Aint disp = at(&window, job.right, 0);
        if (round % 4 < 2)
            MPIX_Get_notify(ALL(copy), job.right, disp, count, MPI_INT, READ, window.win);
        else
            MPIX_Rget_notify(ALL(copy), job.right, disp, count, MPI_INT, READ, window.win,
                             &request);
        await(window.win, READ, round);
        for (int i = count - 1; i >= 0; i--)
            own[i] = -1;
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        window_settle(&window);
        CHECK(all_are(copy, count, round));
    }
    free(copy);
    free(data);
    window_close_locked(&window);
}

WINDOW_CASE(calls, reset_loses_no_notification)
{
    const int each = 500;
    struct window window = window_open(flavor, 8);
    MPIX_Win_set_num_notify(window.win, MPI_INFO_NULL, job.rank == 0);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win);
    for (int i = 0; i < each; i++)
        MPIX_Put_notify(NULL, 0, MPI_INT, 0, at(&window, 0, 0), 0, MPI_INT, 0, window.win);
    MPI_Win_unlock(0, window.win);

    MPI_Count sum = 0, value;
    for (; job.rank == 0 && sum < (MPI_Count)each * job.ranks; sum += value) {
        MPIX_Win_reset_notify_value(window.win, 0, &value);
        sched_yield();
    }
    meet();
    if (job.rank == 0) {
        MPIX_Win_get_notify_value(window.win, 0, &value);
        CHECK_EQ(sum + value, each * job.ranks);
    }
    window_close(&window);
}

CASE(calls, counters_are_sized_by_each_rank_and_checked)
{
    struct window window = window_open_locked(ALLOCATED, sizeof(int));
    MPI_Win win = window.win;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Count value = -1;
    int count = -1;
    MPIX_Win_get_num_notify(win, job.right, &count);
    CHECK_EQ(count, 0);

    for (int base = 1; base < 3; base++) {
        MPIX_Win_set_num_notify(win, MPI_INFO_NULL, base + job.rank);
        MPIX_Win_get_num_notify(win, job.right, &count);
        CHECK_EQ(count, base + job.right);
        MPIX_Win_get_notify_value(win, 0, &value);
        CHECK_EQ(value, 0);
        meet();
        MPIX_Get_notify(NULL, 0, MPI_INT, job.right, 0, 0, MPI_INT, 0, win);
    }
    CHECK_CLASS(MPIX_Win_set_num_notify(win, MPI_INFO_NULL, job.rank - 1), MPI_ERR_ARG);

    CHECK_CLASS(MPIX_Put_notify(&count, 1, MPI_INT, job.right, 0, 1, MPI_INT, count, win),
                MPIX_ERR_RMA_NOTIFICATION);
    CHECK_CLASS(MPIX_Put_notify(&count, 1, MPI_INT, job.right, 0, 1, MPI_INT, -1, win),
                MPIX_ERR_RMA_NOTIFICATION);
    CHECK_CLASS(MPIX_Put_notify(&count, 1, MPI_INT, job.right, 4, 1, MPI_INT, 0, win),
                MPI_ERR_RMA_RANGE);
    CHECK_CLASS(MPIX_Put_notify(&count, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, 99, win),
                MPI_SUCCESS);
    CHECK_CLASS(MPIX_Win_reset_notify_value(win, 2 + job.rank, &value), MPIX_ERR_RMA_NOTIFICATION);
    CHECK_CLASS(MPIX_Win_get_num_notify(win, job.ranks, &count), MPI_ERR_RANK);
    window_settle(&window);
    MPIX_Win_get_notify_value(win, 0, &value);
    CHECK_EQ(value, 1);
    CHECK_EQ(*(int *)window.base, 0);
    window_close_locked(&window);
}
