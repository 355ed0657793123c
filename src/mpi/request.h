/*
 * Requests of one-sided operations, as requests of the host's, so that a program can mix the two.
 * Most operations are complete at once, and get a request that is too. Any other gets a generalized
 * request, which the wait and test calls settle before the host sees it.
 */
#ifndef FS_MPI_REQUEST_H
#define FS_MPI_REQUEST_H

#include <farside.h>

#include "host.h"

/* Most hosts have one constant request for a receive from nobody, which is complete already. */
struct fs_mpi_done {
    bool is_known;
    MPI_Request request;
    MPI_Request null; /* MPI_REQUEST_NULL, which in Open MPI takes a lookup. */
};

/* It is written only while the host opens and closes. */
extern FS_MPI_HIDDEN struct fs_mpi_done fs_mpi_done;

void fs_mpi_requests_start(MPI_Comm self);

/* If every request is that constant, it frees them all and returns true. */
static inline bool fs_mpi_requests_drop_done(int count, MPI_Request *requests)
{
    if (!fs_mpi_done.is_known || count <= 0 || requests == NULL)
        return false;
    for (int i = 0; i < count; i++) {
        if (requests[i] != fs_mpi_done.request)
            return false;
    }
    for (int i = 0; i < count; i++)
        requests[i] = fs_mpi_done.null;
    return true;
}

/* Relaxed: whoever holds one of our requests has synchronised with the thread that counted it. */
extern FS_MPI_HIDDEN atomic_size_t fs_mpi_unsettled_count;

/* Whether the host can be given any request as it is. */
static inline bool fs_mpi_requests_are_settled(void)
{
    return atomic_load_explicit(&fs_mpi_unsettled_count, memory_order_relaxed) == 0;
}

/* Starts a generalized request whose status is empty. */
int fs_mpi_request_start(MPI_Request *request);

/* Takes over `operation`, which may be null, and sets `*request` to stand for it. */
int fs_mpi_request_create(MPI_Win win, farside_request_t *operation, MPI_Request *request);

/* It has no padding, so that it is put together in a register, and not through the stack. */
struct fs_mpi_outcome {
    int pending; /* Whether some operation is still under way. */
    int failed;  /* The index of an operation that failed, or -1. */
};

enum fs_mpi_patience {
    FS_MPI_WAIT_FOR_EACH,
    FS_MPI_TEST_EACH,
    FS_MPI_TEST_UNTIL_PENDING /* For calls that have nothing to report until all are complete. */
};

/*
 * Completes the host's request for each finished operation among `requests`, and stops at one that
 * failed. The host's own requests are left alone.
 */
struct fs_mpi_outcome fs_mpi_requests_settle(int count, const MPI_Request *requests,
                                             enum fs_mpi_patience patience);

/*
 * For a call that waits for all of its requests. If all are of one-sided operations, and none of
 * those fails, it replaces them by the constant request, and keeps them for later operations.
 */
void fs_mpi_requests_recycle(int count, MPI_Request *requests);

/* Raises the error of a failed request on its window, and returns it. */
int fs_mpi_request_raise(MPI_Request request);

/* Frees a request of either kind. Its operation goes on. */
int fs_mpi_request_free(MPI_Request *request);

void fs_mpi_requests_stop(void);

#endif
