/*
 * Windows. The handle that the program holds is a proxy (proxy.h), whose data the host never sees.
 * A call on any other handle is passed on, so the host reports a bad one.
 */
#ifndef FS_MPI_WINDOW_H
#define FS_MPI_WINDOW_H

#include <farside.h>
#include <pthread.h>

#include "hints.h"
#include "registry.h"
#include "team.h"

struct fs_mpi_window {
    struct fs_mpi_team *team;
    uint64_t tag; /* It is the same on all ranks, and no other window has it. */
    MPI_Group group;

    /* The predefined attributes, which MPI hands out by address. */
    void *base;
    MPI_Aint size;
    int unit, flavor, model;

    pthread_mutex_t hints_lock;
    struct fs_mpi_hints hints;

    farside_win_t *counters; /* Of the notifications, or null. */
    atomic_size_t *counted_in;
    atomic_bool is_marked; /* See fs_mpi_proxy_mark(). Relaxed: the free follows all other calls. */
};

/* How many windows are open. Relaxed: they only say how often polling Farside is worth the time. */
extern FS_MPI_HIDDEN struct fs_mpi_window_counts {
    atomic_size_t mapped; /* All of their ranks load and store each other's memory. */
    atomic_size_t served; /* The others, whose targets have work to do. */
} fs_mpi_window_counts;

extern FS_MPI_HIDDEN struct fs_mpi_registry fs_mpi_windows, fs_mpi_cores;

/* Null if the handle is not a proxy. */
static inline struct fs_mpi_window *fs_mpi_window(MPI_Win win)
{
    return fs_mpi_registry_get(&fs_mpi_windows, FS_MPI_KEY(win));
}

/* The same for Farside's window. It has a registry of its own, which saves operations a load. */
static inline farside_win_t *fs_mpi_core(MPI_Win win)
{
    return fs_mpi_registry_get(&fs_mpi_cores, FS_MPI_KEY(win));
}

/* A communicator of this process alone, which lasts as long as the proxy `win`. */
static inline MPI_Comm fs_mpi_self(MPI_Win win)
{
    return fs_mpi_window(win)->team->self;
}

static inline int fs_mpi_rank(int rank)
{
    if (FS_MPI_LIKELY(rank >= 0))
        return rank;
    if (rank == MPI_PROC_NULL)
        return FARSIDE_NO_RANK;
    return rank == FARSIDE_NO_RANK ? rank + 1 : rank; /* A bad rank stays bad. */
}

/* Enters a window, once room has been made for both of its entries. */
void fs_mpi_window_enter(MPI_Win proxy, farside_win_t *core);

/* Removes what a freed proxy's entries hold, unless the handle has been reused. */
void fs_mpi_window_remove(MPI_Win proxy, const struct fs_mpi_window *window, const void *core);

/* Frees the record, and releases its team. */
void fs_mpi_window_release(struct fs_mpi_window *window);

/*
 * What happens to the windows that the program didn't free. They lose Farside's part just before
 * the host closes. They keep their attributes until it has closed, since its callbacks may ask.
 */
void fs_mpi_windows_disown(void);
void fs_mpi_windows_forget(void);

#endif
