/* What a program asks or tells about a window, where the proxy's own answer would be wrong. */
#include <limits.h>
#include <string.h>

#include "error.h"
#include "life.h"
#include "proxy.h"

static int null_output(MPI_Win win)
{
    return fs_mpi_raise(win, FS_MPI_REFUSE(MPI_ERR_ARG, "the answer has nowhere to go"));
}

/*
 * MPI_PROC_NULL means the lowest rank that gave any bytes, whether or not the caller can map them.
 */
static farside_status_t query_first_with_bytes(const farside_win_t *core,
                                               farside_segment_t *segment)
{
    farside_win_info_t info = {.size = sizeof info};
    farside_status_t status = farside_win_info(core, &info);
    for (int rank = 0; rank < info.ranks && status == FARSIDE_OK && segment->bytes == 0; rank++)
        status = farside_win_query(core, rank, segment);
    return status;
}

static int query_on_host(MPI_Win win, int rank, MPI_Aint *size, MPI_Aint *unit, void *base)
{
    if (fs_mpi_host()->Win_shared_query_c != NULL)
        return fs_mpi_host()->Win_shared_query_c(win, rank, size, unit, base);
    int narrow = 0;
    int error = fs_mpi_host()->Win_shared_query(win, rank, size, unit ? &narrow : NULL, base);
    if (error == MPI_SUCCESS && unit != NULL)
        *unit = narrow;
    return error;
}

static int shared_query(MPI_Win win, int rank, MPI_Aint *size, MPI_Aint *unit, void *base)
{
    struct fs_mpi_window *window = fs_mpi_window(win);
    if (window == NULL)
        return query_on_host(win, rank, size, unit, base);
    if (size == NULL || unit == NULL || base == NULL)
        return null_output(win);
    if (window->flavor == MPI_WIN_FLAVOR_DYNAMIC)
        return fs_mpi_raise(
            win, FS_MPI_REFUSE(MPI_ERR_RMA_FLAVOR, "a dynamic window has no segments to query"));

    farside_segment_t segment = {.size = sizeof segment};
    farside_status_t status =
        rank == MPI_PROC_NULL ? query_first_with_bytes(fs_mpi_core(win), &segment)
                              : farside_win_query(fs_mpi_core(win), fs_mpi_rank(rank), &segment);
    if (status != FARSIDE_OK)
        return fs_mpi_result(win, status);

    *size = segment.base != NULL ? (MPI_Aint)segment.bytes : 0;
    *unit = (MPI_Aint)segment.unit;
    memcpy(base, &segment.base, sizeof segment.base);
    return MPI_SUCCESS;
}

int PMPI_Win_shared_query(MPI_Win win, int rank, MPI_Aint *size, int *unit, void *base)
{
    FS_MPI_ENTER();
    MPI_Aint wide = 0;
    int error = shared_query(win, rank, size, unit != NULL ? &wide : NULL, base);
    if (error == MPI_SUCCESS && unit != NULL)
        *unit = wide > INT_MAX ? MPI_UNDEFINED : (int)wide;
    return error;
}

int PMPI_Win_shared_query_c(MPI_Win win, int rank, MPI_Aint *size, MPI_Aint *unit, void *base)
{
    FS_MPI_ENTER();
    return shared_query(win, rank, size, unit, base);
}

int PMPI_Win_get_group(MPI_Win win, MPI_Group *group)
{
    FS_MPI_ENTER();
    struct fs_mpi_window *window = fs_mpi_window(win);
    if (window == NULL)
        return fs_mpi_host()->Win_get_group(win, group);
    if (group == NULL)
        return null_output(win);

    /*
     * OpenCoarrays asks in every access. MPI has no call that shares a group, and a copy costs time
     * for each rank. But a copy of MPI_COMM_WORLD mostly has that one's group, which lasts.
     */
    if (!window->team->owns_self && fs_mpi_world_is_open() &&
        fs_mpi_host()->Comm_group(MPI_COMM_WORLD, group) == MPI_SUCCESS) {
        if (*group == window->group)
            return MPI_SUCCESS;
        fs_mpi_host()->Group_free(group);
    }

    int ranks;
    fs_mpi_host()->Group_size(window->group, &ranks);
    int everyone[1][3] = {{0, ranks - 1, 1}};
    return fs_mpi_host()->Group_range_incl(window->group, 1, everyone, group);
}

int PMPI_Win_set_name(MPI_Win win, const char *name)
{
    FS_MPI_ENTER();
    fs_mpi_proxy_mark(win);
    int error = fs_mpi_host()->Win_set_name(win, name);
    farside_win_t *core = fs_mpi_core(win);
    if (error != MPI_SUCCESS || core == NULL)
        return error;
    return fs_mpi_result(win, farside_win_set_name(core, name));
}

int PMPI_Win_get_info(MPI_Win win, MPI_Info *info)
{
    FS_MPI_ENTER();
    struct fs_mpi_window *window = fs_mpi_window(win);
    if (window == NULL)
        return fs_mpi_host()->Win_get_info(win, info);
    if (info == NULL)
        return null_output(win);

    pthread_mutex_lock(&window->hints_lock);
    struct fs_mpi_hints hints = window->hints;
    pthread_mutex_unlock(&window->hints_lock);
    return fs_mpi_hints_report(&hints, info);
}

int PMPI_Win_set_info(MPI_Win win, MPI_Info info)
{
    FS_MPI_ENTER();
    struct fs_mpi_window *window = fs_mpi_window(win);
    if (window == NULL)
        return fs_mpi_host()->Win_set_info(win, info);

    farside_win_info_t core = {.size = sizeof core};
    farside_status_t status = farside_win_info(fs_mpi_core(win), &core);
    if (status != FARSIDE_OK)
        return fs_mpi_result(win, status);

    pthread_mutex_lock(&window->hints_lock);
    int error = fs_mpi_hints_update(&window->hints, info, core.hints);
    pthread_mutex_unlock(&window->hints_lock);
    return error;
}
