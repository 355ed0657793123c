#include "request.h"

#include <stdlib.h>

#include "error.h"
#include "window.h"

/* A request whose generalized request is not complete: it is under way, or it failed. */
struct unsettled {
    farside_request_t *operation;
    MPI_Win win;
    int error;
    MPI_Request handle;
    bool is_spare;
    struct unsettled *next_spare;
};

#define MOST_SPARES 1024

/*
 * Starting and ending a generalized request takes about as long as a short operation. So a wait
 * that the host need not see leaves the request open and listed, for a later operation.
 */
static struct {
    pthread_mutex_t lock;
    struct unsettled *first;
    size_t count;
} spares = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct fs_mpi_registry unsettled_requests;

atomic_size_t fs_mpi_unsettled_count;

struct fs_mpi_done fs_mpi_done;

/* MPICH marks the handles of its built-in objects. Any other might have a count of references. */
static bool is_constant(MPI_Request request)
{
    return fs_mpi_host()->is_open_mpi || FS_MPI_KEY(request) >> 30 == 1;
}

static int receive_nothing(MPI_Comm self, MPI_Request *request)
{
    return fs_mpi_host()->Irecv(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, self, request);
}

void fs_mpi_requests_start(MPI_Comm self)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    const bool is_made = receive_nothing(self, &requests[0]) == MPI_SUCCESS &&
                         receive_nothing(self, &requests[1]) == MPI_SUCCESS;
    fs_mpi_done.request = requests[0];
    fs_mpi_done.null = MPI_REQUEST_NULL;
    fs_mpi_done.is_known = is_made && requests[0] == requests[1] && is_constant(requests[0]);
    fs_mpi_host()->Wait(&requests[0], MPI_STATUS_IGNORE);
    fs_mpi_host()->Wait(&requests[1], MPI_STATUS_IGNORE);
}

static int report_empty(void *state, MPI_Status *status)
{
    (void)state;
    status->MPI_SOURCE = MPI_ANY_SOURCE;
    status->MPI_TAG = MPI_ANY_TAG;
    status->MPI_ERROR = MPI_SUCCESS;
    fs_mpi_host()->Status_set_cancelled(status, 0);
    return fs_mpi_host()->Status_set_elements(status, MPI_BYTE, 0);
}

static int free_nothing(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int never_cancel(void *state, int complete)
{
    (void)state, (void)complete;
    return MPI_SUCCESS;
}

int fs_mpi_request_start(MPI_Request *request)
{
    return fs_mpi_host()->Grequest_start(report_empty, free_nothing, never_cancel, NULL, request);
}

static struct unsettled *start_unsettled(void)
{
    const struct fs_mpi_host *host = fs_mpi_host();
    MPI_Request handle;
    if (fs_mpi_request_start(&handle) != MPI_SUCCESS)
        return NULL;

    struct unsettled *unsettled = malloc(sizeof *unsettled);
    if (unsettled != NULL) {
        *unsettled = (struct unsettled){.handle = handle};
        if (fs_mpi_registry_set(&unsettled_requests, FS_MPI_KEY(handle), unsettled))
            return unsettled;
    }
    free(unsettled);
    host->Grequest_complete(handle);
    host->Request_free(&handle);
    return NULL;
}

static struct unsettled *take_spare(void)
{
    pthread_mutex_lock(&spares.lock);
    struct unsettled *spare = spares.first;
    if (spare != NULL) {
        spares.first = spare->next_spare;
        spares.count--;
    }
    pthread_mutex_unlock(&spares.lock);
    return spare;
}

static bool track(MPI_Win win, farside_request_t *operation, MPI_Request *request)
{
    struct unsettled *unsettled = take_spare();
    if (unsettled == NULL && (unsettled = start_unsettled()) == NULL)
        return false;
    *request = unsettled->handle;
    *unsettled = (struct unsettled){operation, win, MPI_SUCCESS, .handle = *request};
    atomic_fetch_add_explicit(&fs_mpi_unsettled_count, 1, memory_order_relaxed);
    return true;
}

int fs_mpi_request_create(MPI_Win win, farside_request_t *operation, MPI_Request *request)
{
    if (operation != NULL) {
        if (track(win, operation, request))
            return MPI_SUCCESS;
        /* The operation is issued, so with no means to track it we see it through. */
        farside_status_t status = farside_request_wait(&operation);
        if (status != FARSIDE_OK)
            return fs_mpi_class_of(status);
    }
    if (!fs_mpi_done.is_known)
        return receive_nothing(fs_mpi_self(win), request);
    *request = fs_mpi_done.request;
    return MPI_SUCCESS;
}

static struct unsettled *find(MPI_Request request)
{
    struct unsettled *unsettled = fs_mpi_registry_get(&unsettled_requests, FS_MPI_KEY(request));
    return unsettled != NULL && !unsettled->is_spare ? unsettled : NULL;
}

static void release(void *value)
{
    struct unsettled *unsettled = value;
    if (unsettled->operation != NULL)
        farside_request_free(unsettled->operation);
    if (!unsettled->is_spare)
        atomic_fetch_sub_explicit(&fs_mpi_unsettled_count, 1, memory_order_relaxed);
    free(unsettled);
}

static void hand_to_host(MPI_Request request, struct unsettled *unsettled)
{
    fs_mpi_registry_remove(&unsettled_requests, FS_MPI_KEY(request), unsettled);
    release(unsettled);
    fs_mpi_host()->Grequest_complete(request);
}

/* Waits for an operation, or with `done` tests it. Returns false if it has ever failed. */
static bool follow(struct unsettled *unsettled, bool *done)
{
    if (unsettled->error == MPI_SUCCESS)
        unsettled->error =
            fs_mpi_class_of(done == NULL ? farside_request_wait(&unsettled->operation)
                                         : farside_request_test(&unsettled->operation, done));
    return unsettled->error == MPI_SUCCESS;
}

struct fs_mpi_outcome fs_mpi_requests_settle(int count, const MPI_Request *requests,
                                             enum fs_mpi_patience patience)
{
    struct fs_mpi_outcome outcome = {.failed = -1};
    if (fs_mpi_requests_are_settled() || requests == NULL)
        return outcome;

    for (int i = 0; i < count; i++) {
        struct unsettled *unsettled = find(requests[i]);
        if (unsettled == NULL)
            continue;

        bool done = true;
        if (!follow(unsettled, patience == FS_MPI_WAIT_FOR_EACH ? NULL : &done)) {
            outcome.failed = i;
            break;
        }
        if (done)
            hand_to_host(requests[i], unsettled);
        else
            outcome.pending = true;
        if (!done && patience == FS_MPI_TEST_UNTIL_PENDING)
            break;
    }
    return outcome;
}

/* Waits for the operations, if all the requests are for those, and returns whether none failed. */
static bool await_all(int count, const MPI_Request *requests)
{
    for (int i = 0; i < count; i++) {
        if (requests[i] != fs_mpi_done.request && requests[i] != fs_mpi_done.null &&
            find(requests[i]) == NULL)
            return false;
    }
    for (int i = 0; i < count; i++) {
        struct unsettled *unsettled = find(requests[i]);
        if (unsettled != NULL && !follow(unsettled, NULL))
            return false;
    }
    return true;
}

void fs_mpi_requests_recycle(int count, MPI_Request *requests)
{
    if (requests == NULL || !fs_mpi_done.is_known || !await_all(count, requests))
        return;

    pthread_mutex_lock(&spares.lock);
    const size_t before = spares.count;
    for (int i = 0; i < count && spares.count < MOST_SPARES; i++) {
        struct unsettled *unsettled = find(requests[i]);
        if (unsettled == NULL)
            continue;
        unsettled->is_spare = true;
        unsettled->next_spare = spares.first;
        spares.first = unsettled;
        spares.count++;
        requests[i] = fs_mpi_done.request;
    }
    atomic_fetch_sub_explicit(&fs_mpi_unsettled_count, spares.count - before, memory_order_relaxed);
    pthread_mutex_unlock(&spares.lock);
}

int fs_mpi_request_raise(MPI_Request request)
{
    const struct unsettled *unsettled = find(request);
    if (fs_mpi_window(unsettled->win) == NULL)
        return fs_mpi_raise_on_nothing(unsettled->error);
    return fs_mpi_raise(unsettled->win, unsettled->error);
}

int fs_mpi_request_free(MPI_Request *request)
{
    struct unsettled *unsettled = request != NULL ? find(*request) : NULL;
    if (unsettled != NULL)
        hand_to_host(*request, unsettled);
    return fs_mpi_host()->Request_free(request);
}

void fs_mpi_requests_stop(void)
{
    fs_mpi_done.is_known = false;
    for (struct unsettled *spare; (spare = take_spare()) != NULL;) {
        MPI_Request handle = spare->handle;
        hand_to_host(handle, spare);
        /* MPI_Request_free would make progress: see fs_mpi_progress_stop(). */
        fs_mpi_host()->Wait(&handle, MPI_STATUS_IGNORE);
    }
    fs_mpi_registry_clear(&unsettled_requests, release);
}
