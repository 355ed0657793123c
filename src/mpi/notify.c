#include "notify.h"

#include <stdlib.h>

#include "error.h"
#include "transfer.h"

#pragma GCC visibility push(default)
#include <farside_mpix.h>
#pragma GCC visibility pop

void fs_mpi_counters_close(struct fs_mpi_window *window)
{
    fs_mpi_hush(true); /* If the window is broken, the program has heard of it. */
    if (window->counters != NULL)
        farside_win_unlock_all(window->counters);
    fs_mpi_hush(false);
}

farside_status_t fs_mpi_counters_free(struct fs_mpi_window *window)
{
    if (window->counters == NULL)
        return FARSIDE_OK;
    fs_mpi_counters_close(window);
    const farside_status_t status = farside_win_free(window->counters);
    window->counters = NULL;
    return status;
}

/* Another thread may be using the communicator's team, so each call makes one for the window. */
static farside_status_t make_team(const struct fs_mpi_window *window, farside_team_t **team)
{
    const int count = farside_team_ranks(window->team->core);
    int *ranks = calloc((size_t)count, sizeof *ranks);
    if (ranks == NULL)
        return FS_MPI_REFUSE(FARSIDE_ERR_NO_MEMORY, "no memory for a list of %d ranks", count);
    for (int i = 0; i < count; i++)
        ranks[i] = i;
    const farside_status_t status =
        farside_team_create(window->team->core, count, ranks, window->tag, team);
    free(ranks);
    return status;
}

/* The old counters stay unless every rank has new ones. */
static farside_status_t replace_counters(struct fs_mpi_window *window, farside_team_t *team,
                                         int count)
{
    int32_t least = count;
    farside_status_t status =
        farside_team_allreduce(team, &least, 1, FARSIDE_INT32, FARSIDE_OP_MIN, &least);
    if (status != FARSIDE_OK)
        return status;
    if (least < 0)
        return FS_MPI_REFUSE(FARSIDE_ERR_ARG, "a rank has asked for %d counters", (int)least);

    const farside_win_options_t options = {.size = sizeof options, .name = "notifications"};
    farside_win_t *counters;
    void *base;
    status = farside_win_allocate(team, (size_t)count * sizeof(uint64_t), sizeof(uint64_t),
                                  &options, &base, &counters);
    if (status != FARSIDE_OK)
        return status;
    status = fs_mpi_counters_free(window);
    window->counters = counters;
    return status == FARSIDE_OK ? farside_win_lock_all(counters, FARSIDE_MODE_NOCHECK) : status;
}

static int check_carried(MPI_Win win)
{
    if (fs_mpi_core(win) != NULL)
        return MPI_SUCCESS;
    return FS_MPI_REFUSE(MPI_ERR_UNSUPPORTED_OPERATION, "Farside doesn't carry this window");
}

int MPIX_Win_set_num_notify(MPI_Win win, MPI_Info info, int count)
{
    FS_MPI_ENTER();
    (void)info;
    const int error = check_carried(win);
    if (error != MPI_SUCCESS)
        return fs_mpi_raise(win, error);

    /* Notifications that are on their way must land before their counters go. */
    fs_mpi_hush(true);
    if (fs_mpi_window(win)->counters != NULL)
        farside_win_flush_all(fs_mpi_core(win));
    fs_mpi_hush(false);

    farside_team_t *team;
    farside_status_t status = make_team(fs_mpi_window(win), &team);
    if (status == FARSIDE_OK) {
        status = replace_counters(fs_mpi_window(win), team, count);
        farside_team_free(team);
    }
    return fs_mpi_result(win, status);
}

static int count_counters(MPI_Win win, int rank, int *count)
{
    const int error = check_carried(win);
    if (error != MPI_SUCCESS)
        return error;
    if (rank == MPI_PROC_NULL)
        return FS_MPI_REFUSE(MPI_ERR_RANK, "MPI_PROC_NULL has no counters");

    const farside_win_t *counters = fs_mpi_window(win)->counters;
    farside_segment_t segment = {.size = sizeof segment};
    const farside_status_t status = farside_win_query(
        counters != NULL ? counters : fs_mpi_core(win), fs_mpi_rank(rank), &segment);
    if (status == FARSIDE_OK)
        *count = counters != NULL ? (int)(segment.bytes / sizeof(uint64_t)) : 0;
    return fs_mpi_class_of(status);
}

static int check_index(MPI_Win win, int rank, int index)
{
    int count = 0;
    const int error = count_counters(win, rank, &count);
    if (error != MPI_SUCCESS || (index >= 0 && index < count))
        return error;
    return FS_MPI_REFUSE(MPIX_ERR_RMA_NOTIFICATION, "rank %d has no counter %d among its %d", rank,
                         index, count);
}

int MPIX_Win_get_num_notify(MPI_Win win, int rank, int *count)
{
    FS_MPI_ENTER();
    if (count == NULL)
        return fs_mpi_raise(win, FS_MPI_REFUSE(MPI_ERR_ARG, "the answer has nowhere to go"));
    return fs_mpi_raise(win, count_counters(win, rank, count));
}

static int check_own_counter(MPI_Win win, int index, const MPI_Count *value)
{
    const int error = check_carried(win);
    if (error != MPI_SUCCESS)
        return error;
    if (value == NULL)
        return FS_MPI_REFUSE(MPI_ERR_ARG, "the answer has nowhere to go");
    return check_index(win, farside_team_rank(fs_mpi_window(win)->team->core), index);
}

int MPIX_Win_get_notify_value(MPI_Win win, int index, MPI_Count *value)
{
    FS_MPI_ENTER();
    const int error = check_own_counter(win, index, value);
    if (error != MPI_SUCCESS)
        return fs_mpi_raise(win, error);

    farside_watch_t watch = farside_watch((uint64_t)index, FARSIDE_COMPARE_EQ, UINT64_MAX);
    size_t met;
    const farside_status_t status =
        farside_signal_test(fs_mpi_window(win)->counters, 1, &watch, &met);
    if (status == FARSIDE_OK)
        *value = (MPI_Count)watch.seen;
    return fs_mpi_result(win, status);
}

int MPIX_Win_reset_notify_value(MPI_Win win, int index, MPI_Count *value)
{
    FS_MPI_ENTER();
    const int error = check_own_counter(win, index, value);
    if (error != MPI_SUCCESS)
        return fs_mpi_raise(win, error);

    const struct fs_mpi_window *window = fs_mpi_window(win);
    const int rank = farside_team_rank(window->team->core);
    const uint64_t zero = 0;
    uint64_t seen = 0;
    farside_status_t status = farside_fetch_and_op(window->counters, rank, (uint64_t)index, &zero,
                                                   FARSIDE_UINT64, FARSIDE_OP_REPLACE, &seen);
    if (status == FARSIDE_OK)
        status = farside_win_flush(window->counters, rank);
    if (status == FARSIDE_OK)
        *value = (MPI_Count)seen;
    return fs_mpi_result(win, status);
}

/* ---- Operations ----------------------------------------------------------------------------- */

static int before(MPI_Win win, int rank, int index)
{
    return fs_mpi_raise(win,
                        rank == MPI_PROC_NULL ? check_carried(win) : check_index(win, rank, index));
}

static int after(int error, MPI_Win win, int rank, int index)
{
    if (error != MPI_SUCCESS || rank == MPI_PROC_NULL)
        return error;
    return fs_mpi_result(win,
                         farside_win_notify(fs_mpi_core(win), rank, fs_mpi_window(win)->counters,
                                            farside_signal((uint64_t)index, FARSIDE_OP_SUM, 1)));
}

/* The body of each call, in which `operation` has raised its own errors. */
#define NOTIFIED(operation)                                                                        \
    FS_MPI_ENTER();                                                                                \
    const int error = before(win, rank, index);                                                    \
    return error != MPI_SUCCESS ? error : after((operation), win, rank, index)

int MPIX_Put_notify(const FS_MPI_ORIGIN(int), FS_MPI_TARGET(int), int index, MPI_Win win)
{
    NOTIFIED(fs_mpi_put(ORIGIN, TARGET, win, NO_REQUEST));
}

int MPIX_Get_notify(FS_MPI_ORIGIN(int), FS_MPI_TARGET(int), int index, MPI_Win win)
{
    NOTIFIED(fs_mpi_get(ORIGIN, TARGET, win, NO_REQUEST));
}

int MPIX_Accumulate_notify(const FS_MPI_ORIGIN(int), FS_MPI_TARGET(int), MPI_Op op, int index,
                           MPI_Win win)
{
    NOTIFIED(fs_mpi_accumulate(ORIGIN, TARGET, op, win, NO_REQUEST));
}

int MPIX_Get_accumulate_notify(const FS_MPI_ORIGIN(int), FS_MPI_RESULT(int), FS_MPI_TARGET(int),
                               MPI_Op op, int index, MPI_Win win)
{
    NOTIFIED(fs_mpi_get_accumulate(ORIGIN, RESULT, TARGET, op, win, NO_REQUEST));
}

int MPIX_Rput_notify(const FS_MPI_ORIGIN(int), FS_MPI_TARGET(int), int index, MPI_Win win,
                     MPI_Request *request)
{
    NOTIFIED(fs_mpi_put(ORIGIN, TARGET, win, REQUEST));
}

int MPIX_Rget_notify(FS_MPI_ORIGIN(int), FS_MPI_TARGET(int), int index, MPI_Win win,
                     MPI_Request *request)
{
    NOTIFIED(fs_mpi_get(ORIGIN, TARGET, win, REQUEST));
}

int MPIX_Raccumulate_notify(const FS_MPI_ORIGIN(int), FS_MPI_TARGET(int), MPI_Op op, int index,
                            MPI_Win win, MPI_Request *request)
{
    NOTIFIED(fs_mpi_accumulate(ORIGIN, TARGET, op, win, REQUEST));
}

/* NOLINTNEXTLINE(readability-function-size): the draft fixes the parameters. */
int MPIX_Rget_accumulate_notify(const FS_MPI_ORIGIN(int), FS_MPI_RESULT(int), FS_MPI_TARGET(int),
                                MPI_Op op, int index, MPI_Win win, MPI_Request *request)
{
    NOTIFIED(fs_mpi_get_accumulate(ORIGIN, RESULT, TARGET, op, win, REQUEST));
}
