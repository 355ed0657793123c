#include "progress.h"

#include "job.h"
#include "window.h"

void fs_mpi_progress_host(void *arg)
{
    (void)arg;
    int found; /* Never, as nothing is sent with this tag. So the host has to look. */
    fs_mpi_host()->Iprobe(MPI_ANY_SOURCE, 0, fs_mpi_job.world, &found, MPI_STATUS_IGNORE);
}

#if defined(OPEN_MPI)

typedef int opal_hook_t(int (*callback)(void));

static int poll_farside(void)
{
    if (fs_mpi_has_windows())
        farside_progress();
    return 0;
}

static void call_opal(const char *name)
{
    opal_hook_t *hook = (opal_hook_t *)fs_mpi_host_function(name);
    if (hook != NULL)
        hook(poll_farside);
}

void fs_mpi_progress_start(void)
{
    call_opal("opal_progress_register");
}

void fs_mpi_progress_stop(void)
{
    call_opal("opal_progress_unregister");
}

#elif defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 50000000

/* Relaxed: the host polls until it sees the flag, and nothing is published with it. */
static atomic_bool stopped;

static int poll_farside(MPIX_Async_thing task)
{
    (void)task;
    if (atomic_load_explicit(&stopped, memory_order_relaxed))
        return MPIX_ASYNC_DONE;
    if (fs_mpi_has_windows())
        farside_progress();
    return MPIX_ASYNC_NOPROGRESS;
}

void fs_mpi_progress_start(void)
{
    typedef __typeof__(PMPIX_Async_start) start_t;
    start_t *start = (start_t *)fs_mpi_host_function("PMPIX_Async_start");
    if (start != NULL)
        start(poll_farside, NULL, MPIX_STREAM_NULL);
}

void fs_mpi_progress_stop(void)
{
    atomic_store_explicit(&stopped, true, memory_order_relaxed);
}

#else

void fs_mpi_progress_start(void)
{
}

void fs_mpi_progress_stop(void)
{
}

#endif
