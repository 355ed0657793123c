/*
 * The wait and test calls. Each settles the one-sided requests that it is given, and leaves the
 * rest to the host. A failed one is reported by itself, with all the others left as they are.
 */
#include <sched.h>

#include "error.h"
#include "order.h"
#include "request.h"

/* Whether a call on several requests frees those that it reports. */
enum use {
    CONSUME,
    INSPECT
};

static int fail_one(const MPI_Request *request, enum use use, int *flag)
{
    int error = fs_mpi_request_raise(*request);
    if (use == CONSUME)
        fs_mpi_request_free((MPI_Request *)request);
    if (flag != NULL)
        *flag = 1;
    return error;
}

static int fail_in_all(int count, const MPI_Request *requests, int failed, enum use use,
                       MPI_Status *statuses)
{
    int error = fail_one(&requests[failed], use, NULL);
    for (int i = 0; i < count && statuses != MPI_STATUSES_IGNORE; i++) {
        int other = requests[i] == MPI_REQUEST_NULL ? MPI_SUCCESS : MPI_ERR_PENDING;
        statuses[i].MPI_ERROR = i == failed ? error : other;
    }
    return MPI_ERR_IN_STATUS;
}

static int fail_in_any(const MPI_Request *requests, int failed, enum use use, int *index, int *flag)
{
    *index = failed;
    return fail_one(&requests[failed], use, flag);
}

static int fail_in_some(const MPI_Request *requests, int failed, enum use use, int *done,
                        int *indices, MPI_Status *statuses)
{
    *done = 1;
    indices[0] = failed;
    return fail_in_all(1, &requests[failed], 0, use, statuses);
}

/* Programs spin on the commonest calls between their messages, so those go straight to the host. */
static inline bool is_hosts_alone(void)
{
    return FS_MPI_LIKELY(fs_mpi_requests_are_settled() && fs_mpi_order_state() != FS_MPI_CHECKED);
}

int PMPI_Wait(MPI_Request *request, MPI_Status *status)
{
    if (status == MPI_STATUS_IGNORE && fs_mpi_requests_drop_done(1, request))
        return MPI_SUCCESS;
    if (is_hosts_alone())
        return fs_mpi_host()->Wait(request, status);
    FS_MPI_ENTER_WAIT(1, request);
    fs_mpi_requests_recycle(1, request);
    if (status == MPI_STATUS_IGNORE && fs_mpi_requests_drop_done(1, request))
        return MPI_SUCCESS;
    if (fs_mpi_requests_settle(1, request, FS_MPI_WAIT_FOR_EACH).failed >= 0)
        return fail_one(request, CONSUME, NULL);
    return fs_mpi_host()->Wait(request, status);
}

int PMPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    if (is_hosts_alone())
        return fs_mpi_host()->Test(request, flag, status);
    FS_MPI_ENTER_WAIT(1, request);
    if (fs_mpi_requests_settle(1, request, FS_MPI_TEST_EACH).failed >= 0)
        return fail_one(request, CONSUME, flag);
    return fs_mpi_host()->Test(request, flag, status);
}

int PMPI_Request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
    FS_MPI_ENTER_WAIT(1, &request);
    if (fs_mpi_requests_settle(1, &request, FS_MPI_TEST_EACH).failed >= 0)
        return fail_one(&request, INSPECT, flag);
    return fs_mpi_host()->Request_get_status(request, flag, status);
}

int PMPI_Request_free(MPI_Request *request)
{
    FS_MPI_ENTER_WAIT(1, request);
    return fs_mpi_request_free(request);
}

int PMPI_Waitall(int count, MPI_Request requests[], MPI_Status *statuses)
{
    if (statuses == MPI_STATUSES_IGNORE && fs_mpi_requests_drop_done(count, requests))
        return MPI_SUCCESS;
    if (is_hosts_alone())
        return fs_mpi_host()->Waitall(count, requests, statuses);
    FS_MPI_ENTER_WAIT(count, requests);
    fs_mpi_requests_recycle(count, requests);
    if (statuses == MPI_STATUSES_IGNORE && fs_mpi_requests_drop_done(count, requests))
        return MPI_SUCCESS;
    int failed = fs_mpi_requests_settle(count, requests, FS_MPI_WAIT_FOR_EACH).failed;
    if (failed >= 0)
        return fail_in_all(count, requests, failed, CONSUME, statuses);
    return fs_mpi_host()->Waitall(count, requests, statuses);
}

int PMPI_Testall(int count, MPI_Request requests[], int *flag, MPI_Status *statuses)
{
    FS_MPI_ENTER_WAIT(count, requests);
    int failed = fs_mpi_requests_settle(count, requests, FS_MPI_TEST_UNTIL_PENDING).failed;
    if (failed < 0)
        return fs_mpi_host()->Testall(count, requests, flag, statuses);
    *flag = 0;
    return fail_in_all(count, requests, failed, CONSUME, statuses);
}

int PMPI_Testany(int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status)
{
    FS_MPI_ENTER_WAIT(count, requests);
    int failed = fs_mpi_requests_settle(count, requests, FS_MPI_TEST_EACH).failed;
    if (failed >= 0)
        return fail_in_any(requests, failed, CONSUME, index, flag);
    return fs_mpi_host()->Testany(count, requests, index, flag, status);
}

int PMPI_Testsome(int count, MPI_Request requests[], int *done, int indices[], MPI_Status *statuses)
{
    FS_MPI_ENTER_WAIT(count, requests);
    int failed = fs_mpi_requests_settle(count, requests, FS_MPI_TEST_EACH).failed;
    if (failed >= 0)
        return fail_in_some(requests, failed, CONSUME, done, indices, statuses);
    return fs_mpi_host()->Testsome(count, requests, done, indices, statuses);
}

/* While an operation is under way, these two can't let the host wait, and poll both sides. */

int PMPI_Waitany(int count, MPI_Request requests[], int *index, MPI_Status *status)
{
    FS_MPI_ENTER_WAIT(count, requests);
    for (;; sched_yield()) {
        struct fs_mpi_outcome outcome = fs_mpi_requests_settle(count, requests, FS_MPI_TEST_EACH);
        if (outcome.failed >= 0)
            return fail_in_any(requests, outcome.failed, CONSUME, index, NULL);
        if (!outcome.pending)
            return fs_mpi_host()->Waitany(count, requests, index, status);

        int flag;
        int error = fs_mpi_host()->Testany(count, requests, index, &flag, status);
        if (error != MPI_SUCCESS || flag)
            return error;
    }
}

int PMPI_Waitsome(int count, MPI_Request requests[], int *done, int indices[], MPI_Status *statuses)
{
    FS_MPI_ENTER_WAIT(count, requests);
    for (;; sched_yield()) {
        struct fs_mpi_outcome outcome = fs_mpi_requests_settle(count, requests, FS_MPI_TEST_EACH);
        if (outcome.failed >= 0)
            return fail_in_some(requests, outcome.failed, CONSUME, done, indices, statuses);
        if (!outcome.pending)
            return fs_mpi_host()->Waitsome(count, requests, done, indices, statuses);

        int error = fs_mpi_host()->Testsome(count, requests, done, indices, statuses);
        if (error != MPI_SUCCESS || *done != 0)
            return error;
    }
}

int PMPI_Request_get_status_all(int count, FS_MPI_INSPECTED requests[], int *flag,
                                MPI_Status *statuses)
{
    FS_MPI_ENTER_WAIT(count, requests);
    if (fs_mpi_host()->Request_get_status_all == NULL)
        return fs_mpi_unsupported();
    int failed = fs_mpi_requests_settle(count, requests, FS_MPI_TEST_UNTIL_PENDING).failed;
    if (failed < 0)
        return fs_mpi_host()->Request_get_status_all(count, requests, flag, statuses);
    *flag = 0;
    return fail_in_all(count, requests, failed, INSPECT, statuses);
}

int PMPI_Request_get_status_any(int count, FS_MPI_INSPECTED requests[], int *index, int *flag,
                                MPI_Status *status)
{
    FS_MPI_ENTER_WAIT(count, requests);
    if (fs_mpi_host()->Request_get_status_any == NULL)
        return fs_mpi_unsupported();
    int failed = fs_mpi_requests_settle(count, requests, FS_MPI_TEST_EACH).failed;
    if (failed >= 0)
        return fail_in_any(requests, failed, INSPECT, index, flag);
    return fs_mpi_host()->Request_get_status_any(count, requests, index, flag, status);
}

int PMPI_Request_get_status_some(int count, FS_MPI_INSPECTED requests[], int *done, int indices[],
                                 MPI_Status *statuses)
{
    FS_MPI_ENTER_WAIT(count, requests);
    if (fs_mpi_host()->Request_get_status_some == NULL)
        return fs_mpi_unsupported();
    int failed = fs_mpi_requests_settle(count, requests, FS_MPI_TEST_EACH).failed;
    if (failed >= 0)
        return fail_in_some(requests, failed, INSPECT, done, indices, statuses);
    return fs_mpi_host()->Request_get_status_some(count, requests, done, indices, statuses);
}
