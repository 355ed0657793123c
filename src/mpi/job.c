#include "job.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#include "error.h"
#include "life.h"
#include "progress.h"

/* Each hold is one farside_init(). */
static struct {
    pthread_mutex_t lock; /* It guards the rest. */
    uint64_t id;          /* 0 without a hold. */
    atomic_bool has_world_hold;
    bool has_session_hold, is_ending;
    size_t pins;
    int world_size; /* 0 until a session is opened. */
    bool has_failed;
    char failure[512];
} job = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* What each process tells the others at a meeting. */
struct card {
    uint64_t job, tag;
    int rank, ranks; /* They are Farside's, which the program may have started by itself. */
};

/* The worst of the processes' obstacles decides. */
enum obstacle {
    NO_OBSTACLE,
    TOO_FEW,
    IN_USE,
    STRANGERS,
    FOREIGN_JOB,
    FAILED_BEFORE
};

static const char *const obstacles[] = {
    [TOO_FEW] = "its communicator lacks some processes",
    [IN_USE] = "Farside has windows on another set of processes",
    [STRANGERS] = "its communicator reaches outside MPI_COMM_WORLD",
    [FOREIGN_JOB] = "the program has started Farside itself, with other ranks",
    [FAILED_BEFORE] = "Farside could not start",
};

/* ---- Starting ------------------------------------------------------------------------------- */

static int allgather(void *comm, const void *mine, size_t bytes, void *all)
{
    if (bytes > INT_MAX)
        return MPI_ERR_COUNT;
    return fs_mpi_host()->Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE,
                                    *(MPI_Comm *)comm);
}

static int barrier(void *comm)
{
    return fs_mpi_host()->Barrier(*(MPI_Comm *)comm);
}

static void abort_job(int status)
{
    if (fs_mpi_world_is_open())
        fs_mpi_host()->Abort(MPI_COMM_WORLD, status);
}

/* Each session has a level of its own, so a process with sessions takes the highest. */
static farside_thread_level_t thread_level(void)
{
    int provided = MPI_THREAD_MULTIPLE;
    if (job.world_size == 0)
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

static farside_status_t hold(const farside_bootstrap_t *bootstrap)
{
    const farside_init_options_t options = {
        .size = sizeof options,
        .thread_level = thread_level(),
        .bootstrap = bootstrap,
        .idle = fs_mpi_progress_host,
        .flags = FARSIDE_INIT_KEEP_MEMORY,
        .reword = fs_mpi_reword,
    };
    return farside_init(&options);
}

static void hold_for_sessions(void)
{
    if (job.id != 0 && job.world_size != 0 && !job.has_session_hold)
        job.has_session_hold = hold(NULL) == FARSIDE_OK;
    if (job.has_session_hold)
        farside_finalize_at_exit();
}

/*
 * Stops Farside wherever the backend holds it, and sets `*worst` if the program's own
 * farside_init() keeps it running. Collective, and the caller has the lock. Ending by halves needs
 * no bootstrap.
 */
static int leave_old_jobs(MPI_Comm comm, int *worst)
{
    if (job.has_session_hold) {
        farside_finalize_begin();
        farside_finalize();
    }
    const int own = job.has_session_hold && farside_rank() >= 0 ? FOREIGN_JOB : NO_OBSTACLE;
    job.has_session_hold = false;
    job.id = 0;
    return fs_mpi_host()->Allreduce(&own, worst, 1, MPI_INT, MPI_MAX, comm);
}

/* The caller has the lock. */
static farside_status_t start(MPI_Comm comm, enum fs_mpi_occasion occasion, uint64_t id)
{
    farside_bootstrap_t bootstrap = {.size = sizeof bootstrap,
                                     .allgather = allgather,
                                     .barrier = barrier,
                                     .arg = &comm,
                                     .abort = abort_job};
    fs_mpi_host()->Comm_rank(comm, &bootstrap.rank);
    fs_mpi_host()->Comm_size(comm, &bootstrap.ranks);
    fs_mpi_hush(true);
    const farside_status_t status = hold(&bootstrap);
    fs_mpi_hush(false);
    if (status != FARSIDE_OK) {
        job.has_failed = true;
        snprintf(job.failure, sizeof job.failure, "%s: %s", obstacles[FAILED_BEFORE],
                 farside_last_error());
        return status;
    }

    job.id = id;
    atomic_store_explicit(&job.has_world_hold, occasion == FS_MPI_AT_INIT, memory_order_release);
    job.has_session_hold = occasion != FS_MPI_AT_INIT;
    hold_for_sessions();
    return FARSIDE_OK;
}

/* ---- Meetings ------------------------------------------------------------------------------- */

/* What keeps this process from starting Farside with those of `cards`. The caller has the lock. */
static enum obstacle find_obstacle(const struct card *cards, int count,
                                   enum fs_mpi_occasion occasion)
{
    int fellows = 0, in_place = 0;
    for (int i = 0; i < count; i++) {
        fellows += cards[i].job == job.id;
        in_place += cards[i].job == 0 && cards[i].rank == i && cards[i].ranks == count;
    }
    if (job.has_failed)
        return FAILED_BEFORE;
    if (job.id == 0 && farside_rank() >= 0 && in_place < count)
        return FOREIGN_JOB;
    if (fs_mpi_job_is_fixed())
        return STRANGERS;
    if (job.pins > 1 || (job.id != 0 && fellows < farside_ranks()))
        return IN_USE;
    return occasion == FS_MPI_AT_COMMUNICATOR && count < job.world_size ? TOO_FEW : NO_OBSTACLE;
}

/*
 * The processes have all arrived, so other threads wait only briefly for the lock. No two threads
 * keep it for a vote at the same time, since each would see the other's pin.
 */
static int try_to_start(MPI_Comm comm, enum fs_mpi_occasion occasion, const struct card *cards,
                        struct fs_mpi_meeting *meeting)
{
    pthread_mutex_lock(&job.lock);
    const int own = (int)find_obstacle(cards, meeting->count, occasion);
    if (own != NO_OBSTACLE)
        pthread_mutex_unlock(&job.lock);

    int worst = own;
    int error = fs_mpi_host()->Allreduce(&own, &worst, 1, MPI_INT, MPI_MAX, comm);
    bool has_old_jobs = false;
    for (int i = 0; i < meeting->count; i++)
        has_old_jobs |= cards[i].job != 0;
    if (error == MPI_SUCCESS && worst == NO_OBSTACLE && has_old_jobs)
        error = leave_old_jobs(comm, &worst);

    farside_status_t status = FARSIDE_OK;
    if (error == MPI_SUCCESS && worst == NO_OBSTACLE)
        status = start(comm, occasion, cards[0].tag);
    if (own == NO_OBSTACLE)
        pthread_mutex_unlock(&job.lock);
    if (error != MPI_SUCCESS)
        return error;

    if (status == FARSIDE_ERR_SETTING)
        return fs_mpi_raise_on_comm(comm, FS_MPI_REFUSE(MPI_ERR_OTHER, "%s", farside_last_error()));
    meeting->start_failed = status != FARSIDE_OK;
    meeting->obstacle =
        meeting->start_failed || own == FAILED_BEFORE ? job.failure : obstacles[worst];
    if (meeting->obstacle == NULL)
        meeting->job = cards[0].tag;
    for (int i = 0; i < meeting->count; i++)
        meeting->ranks[i] = i;
    return MPI_SUCCESS;
}

static int exchange_cards(MPI_Comm comm, struct card *cards)
{
    pthread_mutex_lock(&job.lock);
    job.pins++;
    struct card mine = {job.id, 0, farside_rank(), farside_ranks()};
    pthread_mutex_unlock(&job.lock);

    while (getrandom(&mine.tag, sizeof mine.tag, 0) != sizeof mine.tag)
        continue;
    mine.tag |= 1;
    return allgather(&comm, &mine, sizeof mine, cards);
}

int fs_mpi_job_meet(MPI_Comm comm, enum fs_mpi_occasion occasion, struct fs_mpi_meeting *meeting)
{
    *meeting = (struct fs_mpi_meeting){0};
    fs_mpi_host()->Comm_size(comm, &meeting->count);
    struct card *cards = calloc((size_t)meeting->count, sizeof *cards);
    meeting->ranks = calloc((size_t)meeting->count, sizeof *meeting->ranks);
    if (cards == NULL || meeting->ranks == NULL) {
        free(cards);
        return fs_mpi_raise_on_comm(
            comm,
            FS_MPI_REFUSE(MPI_ERR_NO_MEM, "no memory for a list of %d ranks", meeting->count));
    }

    int error = exchange_cards(comm, cards);
    bool have_one_job = cards[0].job != 0;
    for (int i = 0; i < meeting->count; i++) {
        have_one_job &= cards[i].job == cards[0].job;
        meeting->ranks[i] = cards[i].rank;
    }
    meeting->tag = cards[0].tag;
    if (error == MPI_SUCCESS && have_one_job)
        meeting->job = cards[0].job;
    else if (error == MPI_SUCCESS)
        error = try_to_start(comm, occasion, cards, meeting);

    if (meeting->job == 0)
        fs_mpi_job_unpin();
    free(cards);
    return error;
}

/* ---- Pins and holds ------------------------------------------------------------------------- */

bool fs_mpi_job_pin(uint64_t id)
{
    pthread_mutex_lock(&job.lock);
    const bool is_running = job.id != 0 && (id == 0 || id == job.id);
    job.pins += is_running;
    pthread_mutex_unlock(&job.lock);
    return is_running;
}

void fs_mpi_job_unpin(void)
{
    pthread_mutex_lock(&job.lock);
    job.pins--;
    pthread_mutex_unlock(&job.lock);
}

/* Acquire pairs with the release in start(). */
bool fs_mpi_job_is_fixed(void)
{
    return atomic_load_explicit(&job.has_world_hold, memory_order_acquire);
}

void fs_mpi_job_add_session(int world_size)
{
    pthread_mutex_lock(&job.lock);
    job.world_size = world_size;
    hold_for_sessions();
    pthread_mutex_unlock(&job.lock);
}

/* An epoch that was left open gets Farside's message, and is no reason to fail the job. */
void fs_mpi_job_end_begin(void)
{
    if (!fs_mpi_job_is_fixed())
        return;
    pthread_mutex_lock(&job.lock);
    atomic_store_explicit(&job.has_world_hold, false, memory_order_release);
    if (!job.has_session_hold)
        job.id = 0;
    job.is_ending = true;
    pthread_mutex_unlock(&job.lock);
    farside_finalize_begin();
}

void fs_mpi_job_end(void)
{
    pthread_mutex_lock(&job.lock);
    if (job.is_ending)
        farside_finalize();
    job.is_ending = false;
    pthread_mutex_unlock(&job.lock);
}
