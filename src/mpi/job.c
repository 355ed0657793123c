#include "job.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "error.h"
#include "op.h"
#include "progress.h"
#include "request.h"
#include "team.h"
#include "type.h"
#include "window.h"

#define GREETING_TAG 1 /* fs_mpi_progress_host() must find nothing with its own. */

struct fs_mpi_job fs_mpi_job;

static int allgather(void *arg, const void *mine, size_t bytes, void *all)
{
    (void)arg;
    if (bytes > INT_MAX)
        return MPI_ERR_COUNT;
    return fs_mpi_host()->Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE,
                                    fs_mpi_job.world);
}

static int barrier(void *arg)
{
    (void)arg;
    return fs_mpi_host()->Barrier(fs_mpi_job.world);
}

static farside_thread_level_t thread_level(void)
{
    int provided = MPI_THREAD_MULTIPLE;
    fs_mpi_host()->Query_thread(&provided);
    switch (provided) {
    case MPI_THREAD_SINGLE:
        return FARSIDE_THREAD_SINGLE;
    case MPI_THREAD_FUNNELED:
        return FARSIDE_THREAD_FUNNELED;
    case MPI_THREAD_SERIALIZED:
        return FARSIDE_THREAD_SERIALIZED;
    default:
        return FARSIDE_THREAD_MULTIPLE;
    }
}

static int start_farside(void)
{
    static farside_bootstrap_t bootstrap = {
        .size = sizeof bootstrap, .allgather = allgather, .barrier = barrier};
    fs_mpi_host()->Comm_rank(fs_mpi_job.world, &bootstrap.rank);
    fs_mpi_host()->Comm_size(fs_mpi_job.world, &bootstrap.ranks);

    farside_init_options_t options = {
        .size = sizeof options,
        .thread_level = thread_level(),
        .bootstrap = &bootstrap,
        .idle = fs_mpi_progress_host,
    };
    return fs_mpi_class_of(farside_init(&options));
}

/*
 * MPICH before 4.2 can hang in MPI_Finalize on UCX over TCP. Each rank awaits an answer from those
 * that it has sent to, and then stops answering. So it must have sent to all that have sent to it,
 * and none may answer before it has asked for its own answers, as it would in a last barrier. So
 * there, all pairs talk at the start, the last exchange is Farside's own, and the barrier that
 * Farside needs after it is the launcher's, which ends the host's finalize.
 */
static bool host_must_stop_first(void)
{
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40200000
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    return fs_mpi_host()->Get_library_version(version, &length) == MPI_SUCCESS &&
           strstr(version, "ch4:ucx") != NULL;
#else
    return false;
#endif
}

static void greet_every_rank(void)
{
    const int rank = farside_rank();
    const int ranks = farside_ranks();
    for (int step = 1; step < ranks; step++)
        fs_mpi_host()->Sendrecv(NULL, 0, MPI_BYTE, (rank + step) % ranks, GREETING_TAG, NULL, 0,
                                MPI_BYTE, (rank + ranks - step) % ranks, GREETING_TAG,
                                fs_mpi_job.world, MPI_STATUS_IGNORE);
}

/*
 * MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, newest first. Ours is the
 * oldest, so libraries that free their windows in the same way still find Farside running.
 */
static int stop(MPI_Comm comm, int keyval, void *value, void *state)
{
    (void)comm, (void)keyval, (void)value, (void)state;

    fs_mpi_progress_stop();
    fs_mpi_requests_stop();
    fs_mpi_windows_stop();
    fs_mpi_teams_stop();
    /* An epoch that was left open gets Farside's message, and is no reason to fail the job. */
    if (host_must_stop_first())
        farside_finalize_begin();
    else
        farside_finalize();
    fs_mpi_job.running = false;
    fs_mpi_types_stop();
    fs_mpi_ops_stop();
    fs_mpi_host()->Comm_free(&fs_mpi_job.self);
    return fs_mpi_host()->Comm_free(&fs_mpi_job.world);
}

static int stop_at_finalize(void)
{
    int keyval;
    int error = fs_mpi_host()->Comm_create_keyval(fs_mpi_copy_nothing, stop, &keyval, NULL);
    if (error != MPI_SUCCESS)
        return error;
    error = fs_mpi_host()->Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
    fs_mpi_host()->Comm_free_keyval(&keyval);
    return error;
}

static int copy_comm(MPI_Comm comm, MPI_Comm *copy)
{
    int error = fs_mpi_host()->Comm_dup(comm, copy);
    if (error != MPI_SUCCESS)
        return error;
    return fs_mpi_host()->Comm_set_errhandler(*copy, MPI_ERRORS_RETURN);
}

/* Nothing is undone after a failure, since a job whose MPI_Init failed can only end. */
static int start(void)
{
    int error = copy_comm(MPI_COMM_WORLD, &fs_mpi_job.world);
    if (error == MPI_SUCCESS)
        error = copy_comm(MPI_COMM_SELF, &fs_mpi_job.self);
    if (error == MPI_SUCCESS)
        error = fs_mpi_ops_start();
    if (error == MPI_SUCCESS)
        error = fs_mpi_types_start();
    if (error == MPI_SUCCESS)
        error = fs_mpi_teams_start();
    if (error == MPI_SUCCESS)
        error = start_farside();
    if (error == MPI_SUCCESS)
        error = stop_at_finalize();
    if (error != MPI_SUCCESS)
        return fs_mpi_raise_on_comm(MPI_COMM_WORLD, error);

    if (host_must_stop_first())
        greet_every_rank();
    fs_mpi_progress_start();
    fs_mpi_job.running = true;
    return MPI_SUCCESS;
}

/*
 * Open MPI 5 tries its UCX component for every window, our empty proxies too. Where there is no
 * RDMA device, that takes a millisecond and prints an error each time. Unless the user has chosen
 * components, it is left out while the host starts. Returns whether the variable was set for that.
 */
#define COMPONENTS_VARIABLE "OMPI_MCA_osc"

static bool choose_components(void)
{
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5
    return getenv(COMPONENTS_VARIABLE) == NULL && setenv(COMPONENTS_VARIABLE, "^ucx", 0) == 0;
#else
    return false;
#endif
}

static int after_host_init(int error, bool chose_components)
{
    if (chose_components)
        unsetenv(COMPONENTS_VARIABLE);
    return error == MPI_SUCCESS ? start() : error;
}

int PMPI_Init(int *argc, char ***argv)
{
    bool chose = choose_components();
    return after_host_init(fs_mpi_host()->Init(argc, argv), chose);
}
FS_MPI_ALIAS(Init);

int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    bool chose = choose_components();
    return after_host_init(fs_mpi_host()->Init_thread(argc, argv, required, provided), chose);
}
FS_MPI_ALIAS(Init_thread);

int PMPI_Finalize(void)
{
    bool was_running = fs_mpi_job.running;
#if defined(MPICH_NUMVERSION)
    fs_mpi_progress_stop(); /* It waits for its hooks to end before it deletes any attribute. */
#endif
    int error = fs_mpi_host()->Finalize();
    if (was_running && !fs_mpi_job.running && farside_rank() >= 0)
        farside_finalize();
    return error;
}
FS_MPI_ALIAS(Finalize);
