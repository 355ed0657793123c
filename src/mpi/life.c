#include "life.h"

#include <pthread.h>
#include <stdlib.h>

#include "error.h"
#include "job.h"
#include "op.h"
#include "order.h"
#include "progress.h"
#include "proxy.h"
#include "quirks.h"
#include "request.h"
#include "team.h"
#include "type.h"
#include "window.h"

/* The calls that change these take turns. Others only read them, while they can't change. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool host_is_open, world_is_open, has_had_session;
static size_t sessions;
static MPI_Comm self;
static bool awaits_callback; /* From MPI_Init until the host calls close_world(). */

static bool is_set(atomic_bool *flag)
{
    return atomic_load_explicit(flag, memory_order_acquire);
}

static void set(atomic_bool *flag, bool value)
{
    atomic_store_explicit(flag, value, memory_order_release);
}

bool fs_mpi_host_is_open(void)
{
    return is_set(&host_is_open);
}

bool fs_mpi_world_is_open(void)
{
    return is_set(&world_is_open);
}

MPI_Comm fs_mpi_self_for(MPI_Comm comm)
{
    const bool is_of_world =
        !is_set(&has_had_session) || comm == MPI_COMM_WORLD || comm == MPI_COMM_SELF;
    return is_of_world ? self : MPI_COMM_NULL;
}

static int open_host(void)
{
    if (fs_mpi_host_is_open())
        return MPI_SUCCESS;
    int error = fs_mpi_ops_start();
    if (error == MPI_SUCCESS)
        error = fs_mpi_types_start();
    if (error == MPI_SUCCESS)
        error = fs_mpi_teams_start();
    if (error == MPI_SUCCESS)
        error = fs_mpi_progress_start();
    set(&host_is_open, error == MPI_SUCCESS);
    return error;
}

/* Farside's last wait still drives the host, so the host's side is closed after it. */
static void close_host(void)
{
    fs_mpi_requests_stop();
    fs_mpi_windows_disown();
    fs_mpi_job_end_begin();

    set(&host_is_open, false);
    fs_mpi_progress_stop();
    fs_mpi_teams_stop();
    fs_mpi_types_stop();
}

/* What is left to do when one of the host's finalize calls has returned. */
static void after_host_finalize(void)
{
    fs_mpi_job_end();
    if (!fs_mpi_host_is_open())
        fs_mpi_windows_forget();
}

/* Starts Farside early, so that MPI_Alloc_mem can use it. If it can't start, the host takes over.
 */
static int start_farside(MPI_Comm comm, enum fs_mpi_occasion occasion)
{
    struct fs_mpi_meeting meeting;
    int error = fs_mpi_job_meet(comm, occasion, &meeting);
    free(meeting.ranks);
    if (meeting.job != 0)
        fs_mpi_job_unpin();
    if (meeting.start_failed)
        error = fs_mpi_leave_to_host(comm, "all windows", meeting.obstacle);
    return error;
}

/* ---- The world ------------------------------------------------------------------------------ */

/*
 * MPI_Finalize begins by deleting attributes, newest first. Ours is the last to go, so libraries
 * that use their windows in such a callback still find Farside running. If sessions are open, MPICH
 * puts all that off until the last of them ends.
 */
static int close_world(MPI_Comm comm, int keyval, void *value, void *state)
{
    (void)comm, (void)keyval, (void)value, (void)state;
    fs_mpi_call = "MPI_Finalize";
    fs_mpi_order_stop();
    fs_mpi_proxies_stop();
    awaits_callback = false;
    if (sessions == 0)
        close_host();
    else
        fs_mpi_job_end_begin();
    return fs_mpi_host()->Comm_free(&self);
}

/* MPICH deletes those of MPI_COMM_WORLD after those of MPI_COMM_SELF, while calls still work. */
static int close_world_at_finalize(void)
{
    const struct fs_mpi_host *host = fs_mpi_host();
    int keyval;
    int error = host->Comm_create_keyval(fs_mpi_copy_nothing, close_world, &keyval, NULL);
    if (error != MPI_SUCCESS)
        return error;
    error = host->Comm_set_attr(host->is_open_mpi ? MPI_COMM_SELF : MPI_COMM_WORLD, keyval, NULL);
    host->Comm_free_keyval(&keyval);
    return error;
}

/* Nothing is undone after a failure, since a job whose MPI_Init failed can only end. */
int fs_mpi_world_open(void)
{
    fs_mpi_call = "MPI_Init";
    pthread_mutex_lock(&turn);
    int error = open_host();
    if (error == MPI_SUCCESS)
        error = fs_mpi_host()->Comm_dup(MPI_COMM_SELF, &self);
    if (error == MPI_SUCCESS)
        error = fs_mpi_host()->Comm_set_errhandler(self, MPI_ERRORS_RETURN);
    if (error == MPI_SUCCESS)
        error = close_world_at_finalize();
    awaits_callback = true;
    set(&world_is_open, true);
    pthread_mutex_unlock(&turn);

    if (error == MPI_SUCCESS) {
        fs_mpi_progress_note_level();
        if (!is_set(&has_had_session)) /* Or else other threads may be making requests. */
            fs_mpi_requests_start(self);
        fs_mpi_greet_if_needed();
        error = start_farside(MPI_COMM_WORLD, FS_MPI_AT_INIT);
    } else {
        fs_mpi_raise_on_comm(MPI_COMM_WORLD, error);
    }
    if (error == MPI_SUCCESS)
        error = fs_mpi_order_start(fs_mpi_job_is_fixed());
    fs_mpi_call = NULL;
    return error;
}

int PMPI_Init(int *argc, char ***argv)
{
    const struct fs_mpi_components components = fs_mpi_before_host_init();
    const int error = fs_mpi_host()->Init(argc, argv);
    fs_mpi_after_host_init(components);
    return error == MPI_SUCCESS ? fs_mpi_world_open() : error;
}

int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    const struct fs_mpi_components components = fs_mpi_before_host_init();
    const int error = fs_mpi_host()->Init_thread(argc, argv, required, provided);
    fs_mpi_after_host_init(components);
    return error == MPI_SUCCESS ? fs_mpi_world_open() : error;
}

int PMPI_Finalize(void)
{
    FS_MPI_ENTER();
    if (!fs_mpi_world_is_open())
        return fs_mpi_host()->Finalize();

    if (sessions == 0)
        fs_mpi_progress_end_tasks();
    const int error = fs_mpi_host()->Finalize();
    set(&world_is_open, false);
    after_host_finalize();
    return error;
}

/* ---- Sessions ------------------------------------------------------------------------------- */

static int count_world(MPI_Session session, int *size)
{
    MPI_Group world;
    const int error = fs_mpi_host()->Group_from_session_pset(session, "mpi://WORLD", &world);
    if (error != MPI_SUCCESS)
        return error;
    fs_mpi_host()->Group_size(world, size);
    return fs_mpi_host()->Group_free(&world);
}

static int open_session(MPI_Info info, MPI_Errhandler handler, MPI_Session *session)
{
    const struct fs_mpi_components components = fs_mpi_before_host_init();
    int error = fs_mpi_host()->Session_init(info, handler, session);
    fs_mpi_after_host_init(components);
    if (error != MPI_SUCCESS)
        return error;

    sessions++;
    if (getenv("FARSIDE_CHECK") == NULL) /* Or else MPI_Init may yet come, and be checked. */
        fs_mpi_order_start(false);
    error = open_host();
    if (error != MPI_SUCCESS || is_set(&has_had_session))
        return error;

    int world_size;
    error = count_world(*session, &world_size);
    if (error == MPI_SUCCESS) {
        fs_mpi_job_add_session(world_size);
        set(&has_had_session, true);
    }
    return error;
}

int PMPI_Session_init(MPI_Info info, MPI_Errhandler handler, MPI_Session *session)
{
    FS_MPI_ENTER();
    if (fs_mpi_host()->Session_init == NULL)
        return fs_mpi_unsupported();
    pthread_mutex_lock(&turn);
    const int error = open_session(info, handler, session);
    pthread_mutex_unlock(&turn);
    return error;
}

int PMPI_Session_finalize(MPI_Session *session)
{
    FS_MPI_ENTER();
    if (fs_mpi_host()->Session_finalize == NULL)
        return fs_mpi_unsupported();

    pthread_mutex_lock(&turn);
    if (sessions != 1 || fs_mpi_world_is_open()) {
        /* The host may wait for other processes, so other threads must be free to go on. */
        sessions -= sessions > 0;
        pthread_mutex_unlock(&turn);
        return fs_mpi_host()->Session_finalize(session);
    }

    sessions = 0;
    fs_mpi_progress_end_tasks();
    if (!awaits_callback)
        close_host();
    const int error = fs_mpi_host()->Session_finalize(session);
    after_host_finalize();
    pthread_mutex_unlock(&turn);
    return error;
}

int PMPI_Comm_create_from_group(MPI_Group group, const char *tag, MPI_Info info,
                                MPI_Errhandler handler, MPI_Comm *comm)
{
    FS_MPI_ENTER();
    if (fs_mpi_host()->Comm_create_from_group == NULL)
        return fs_mpi_unsupported();
    const int error = fs_mpi_host()->Comm_create_from_group(group, tag, info, handler, comm);
    if (error != MPI_SUCCESS || *comm == MPI_COMM_NULL || !fs_mpi_host_is_open())
        return error;
    return start_farside(*comm, FS_MPI_AT_COMMUNICATOR);
}
