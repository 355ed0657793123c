/* The backend's record of its windows, and the calls that change or end one. */
#include "window.h"

#include <stdlib.h>

#include "error.h"
#include "life.h"
#include "notify.h"
#include "proxy.h"

struct fs_mpi_registry fs_mpi_windows, fs_mpi_cores;

struct fs_mpi_window_counts fs_mpi_window_counts;

/* A query shows only how this rank reaches the others. On Farside's own memory, that is mutual. */
static bool is_all_mapped(const struct fs_mpi_window *window, const farside_win_t *core)
{
    if (window->flavor != MPI_WIN_FLAVOR_ALLOCATE && window->flavor != MPI_WIN_FLAVOR_SHARED)
        return false;
    for (int rank = 0; rank < farside_team_ranks(window->team->core); rank++) {
        farside_segment_t segment = {.size = sizeof segment};
        if (farside_win_query(core, rank, &segment) != FARSIDE_OK ||
            segment.route != FARSIDE_ROUTE_MAPPED)
            return false;
    }
    return true;
}

void fs_mpi_window_enter(MPI_Win proxy, farside_win_t *core)
{
    struct fs_mpi_window *window = fs_mpi_window(proxy);
    window->counted_in =
        is_all_mapped(window, core) ? &fs_mpi_window_counts.mapped : &fs_mpi_window_counts.served;
    fs_mpi_registry_set(&fs_mpi_cores, FS_MPI_KEY(proxy), core);
    atomic_fetch_add_explicit(window->counted_in, 1, memory_order_relaxed);
}

void fs_mpi_window_remove(MPI_Win proxy, const struct fs_mpi_window *window, const void *core)
{
    fs_mpi_registry_remove(&fs_mpi_cores, FS_MPI_KEY(proxy), core);
    fs_mpi_registry_remove(&fs_mpi_windows, FS_MPI_KEY(proxy), window);
}

void fs_mpi_window_release(struct fs_mpi_window *window)
{
    if (window->group != MPI_GROUP_NULL && fs_mpi_host_is_open())
        fs_mpi_host()->Group_free(&window->group);
    pthread_mutex_destroy(&window->hints_lock);
    fs_mpi_team_release(window->team);
    free(window);
}

static void close_counters(void *window)
{
    fs_mpi_counters_close(window);
}

static void release(void *window)
{
    fs_mpi_window_release(window);
}

void fs_mpi_windows_disown(void)
{
    atomic_store_explicit(&fs_mpi_window_counts.mapped, 0, memory_order_relaxed);
    atomic_store_explicit(&fs_mpi_window_counts.served, 0, memory_order_relaxed);
    fs_mpi_registry_clear(&fs_mpi_cores, NULL);
    fs_mpi_registry_each(&fs_mpi_windows, close_counters);
}

void fs_mpi_windows_forget(void)
{
    fs_mpi_registry_clear(&fs_mpi_windows, release);
}

/*
 * Waits for all ranks and their operations. The hosts let a program leave lock_all or a fence's
 * epoch open, so those are closed for it. A broken window has nothing to wait for.
 */
static farside_status_t settle(farside_win_t *core)
{
    fs_mpi_hush(true);
    farside_status_t status = farside_win_settle(core);
    if (status == FARSIDE_ERR_EPOCH) { /* All ranks have that status. */
        farside_win_unlock_all(core);
        farside_win_fence(core, FARSIDE_MODE_NOSUCCEED);
        status = farside_win_settle(core);
    }
    fs_mpi_hush(false);
    if (status == FARSIDE_OK || status == FARSIDE_ERR_PEER_FAILED || status == FARSIDE_ERR_TIMEOUT)
        return FARSIDE_OK;
    fs_mpi_complain("%s", farside_last_error());
    return status;
}

/*
 * Freeing the proxy runs the delete callbacks of its attributes. They may still use the window, and
 * they may free its memory, so that comes after the other ranks have finished with it.
 */
int PMPI_Win_free(MPI_Win *win)
{
    FS_MPI_ENTER();
    struct fs_mpi_window *window = win != NULL ? fs_mpi_window(*win) : NULL;
    farside_win_t *core = window != NULL ? fs_mpi_core(*win) : NULL;
    if (core == NULL)
        return fs_mpi_host()->Win_free(win);

    MPI_Win proxy = *win;
    int error = fs_mpi_result(proxy, settle(core));
    if (error == MPI_SUCCESS)
        error = fs_mpi_proxy_free(window, win);
    if (error != MPI_SUCCESS)
        return error;

    fs_mpi_call = __func__; /* A callback's own calls have cleared it. */
    fs_mpi_window_remove(proxy, window, core);
    farside_status_t status = farside_win_free(core);
    if (status == FARSIDE_OK)
        status = fs_mpi_counters_free(window);
    atomic_fetch_sub_explicit(window->counted_in, 1, memory_order_relaxed);
    fs_mpi_window_release(window);
    return fs_mpi_raise_on_nothing(fs_mpi_class_of(status));
}

int PMPI_Win_attach(MPI_Win win, void *base, MPI_Aint size)
{
    FS_MPI_ENTER();
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return fs_mpi_host()->Win_attach(win, base, size);
    if (size < 0)
        return fs_mpi_raise(
            win, FS_MPI_REFUSE(MPI_ERR_SIZE, "a region can't have %lld bytes", (long long)size));
    return fs_mpi_result(win, farside_win_attach(core, base, (size_t)size));
}

int PMPI_Win_detach(MPI_Win win, const void *base)
{
    FS_MPI_ENTER();
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return fs_mpi_host()->Win_detach(win, base);

    farside_status_t status = farside_win_detach(core, base);
    return fs_mpi_raise(win, status == FARSIDE_ERR_REGION ? MPI_ERR_BASE : fs_mpi_class_of(status));
}
