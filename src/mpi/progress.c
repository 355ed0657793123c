#include "progress.h"

#include <pthread.h>

#include "message.h"
#include "request.h"
#include "window.h"

/* ---- Farside drives the host ---------------------------------------------------------------- */

static struct {
    pthread_rwlock_t lock; /* It guards the rest, and its writer waits for those who drive. */
    bool is_open, allows_any_thread;
    pthread_t opener;
    MPI_Request endless; /* Asking about it makes the host look for news, on no communicator. */
} host = {.lock = PTHREAD_RWLOCK_INITIALIZER};

/* A thread that is not in an MPI call has come through the program's own use of Farside. */
void fs_mpi_progress_host(void *arg)
{
    (void)arg;
    if (pthread_rwlock_tryrdlock(&host.lock) != 0)
        return;
    int done;
    if (host.is_open && (fs_mpi_call != NULL || host.allows_any_thread ||
                         pthread_equal(pthread_self(), host.opener)))
        fs_mpi_host()->Request_get_status(host.endless, &done, MPI_STATUS_IGNORE);
    pthread_rwlock_unlock(&host.lock);
}

void fs_mpi_progress_note_level(void)
{
    int level = MPI_THREAD_SINGLE;
    fs_mpi_host()->Query_thread(&level);
    pthread_rwlock_wrlock(&host.lock);
    host.allows_any_thread = level == MPI_THREAD_MULTIPLE;
    /* At this level, any other thread might be inside the host. No thread has the id 0. */
    host.opener = level == MPI_THREAD_SERIALIZED ? (pthread_t)0 : pthread_self();
    pthread_rwlock_unlock(&host.lock);
}

/* ---- The host drives Farside ---------------------------------------------------------------- */

/*
 * A poll takes as long as the rest of a turn of the host's loop, and so delays the host's messages.
 * A mapped window needs one only for a share of a long copy, or for the program's active messages.
 */
#define TURNS_PER_MAPPED_POLL 16

static int poll_farside(void)
{
    static _Thread_local unsigned turns __attribute__((tls_model("initial-exec")));
    if (atomic_load_explicit(&fs_mpi_window_counts.served, memory_order_relaxed) > 0 ||
        (++turns % TURNS_PER_MAPPED_POLL == 0 &&
         atomic_load_explicit(&fs_mpi_window_counts.mapped, memory_order_relaxed) > 0))
        farside_progress();
    return 0;
}

static void call_open_mpi(const char *name)
{
    typedef int hook_t(int (*callback)(void));
    hook_t *hook = fs_mpi_host()->is_open_mpi ? (hook_t *)fs_mpi_host_function(name) : NULL;
    if (hook != NULL)
        hook(poll_farside);
}

/* MPICH has polled tasks since 4.3, though not in its library of the standard ABI. */
enum {
    MPICH_TASK_GOES_ON = 0,
    MPICH_TASK_IS_DONE = 1,
    MPICH_NO_STREAM = 0x3c000000
};

/* Relaxed: the host polls until it sees the flag, and nothing is published with it. */
static atomic_bool task_should_end;

static int poll_task(void *task)
{
    (void)task;
    if (atomic_load_explicit(&task_should_end, memory_order_relaxed))
        return MPICH_TASK_IS_DONE;
    poll_farside();
    return MPICH_TASK_GOES_ON;
}

static void start_mpich_task(void)
{
#ifndef MPI_ABI_VERSION
    typedef int start_t(int (*poll)(void *task), void *state, int stream);
    start_t *start = (start_t *)fs_mpi_host_function("PMPIX_Async_start");
    atomic_store_explicit(&task_should_end, false, memory_order_relaxed);
    if (start != NULL)
        start(poll_task, NULL, MPICH_NO_STREAM);
#else
    (void)poll_task;
#endif
}

void fs_mpi_progress_end_tasks(void)
{
    atomic_store_explicit(&task_should_end, true, memory_order_relaxed);
}

/* ---- Both ----------------------------------------------------------------------------------- */

int fs_mpi_progress_start(void)
{
    pthread_rwlock_wrlock(&host.lock);
    const int error = fs_mpi_request_start(&host.endless);
    host.is_open = error == MPI_SUCCESS;
    host.allows_any_thread = false;
    host.opener = pthread_self();
    pthread_rwlock_unlock(&host.lock);

    call_open_mpi("opal_progress_register");
    start_mpich_task();
    return error;
}

void fs_mpi_progress_stop(void)
{
    call_open_mpi("opal_progress_unregister");

    pthread_rwlock_wrlock(&host.lock);
    host.is_open = false;
    pthread_rwlock_unlock(&host.lock);
    fs_mpi_host()->Grequest_complete(host.endless);
    /* MPI_Request_free would make progress, which quirks.c says that MPICH must not do by now. */
    fs_mpi_host()->Wait(&host.endless, MPI_STATUS_IGNORE);
}
