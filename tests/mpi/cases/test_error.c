/* Wrong calls: each gets its class, on the right handler, and changes nothing. */
#include <limits.h>

#include "harness.h"

static struct {
    int calls, class;
    MPI_Win win;
} handled;

/* NOLINTNEXTLINE(readability-non-const-parameter,cert-dcl50-cpp): MPI fixes the signature. */
static void note_error(MPI_Win *win, int *code, ...)
{
    handled.calls++;
    handled.class = class_of(*code);
    handled.win = *win;
}

static struct window window_with_handler(enum flavor flavor)
{
    struct window window = window_open(flavor, sizeof(int[4]));
    MPI_Errhandler handler;
    MPI_Win_create_errhandler(note_error, &handler);
    MPI_Win_set_errhandler(window.win, handler);
    MPI_Errhandler_free(&handler);
    handled.calls = 0;
    return window;
}

/* The call must return the class, and give it to the handler of `win` once. */
#define REFUSED(call, expected)                                                                    \
    do {                                                                                           \
        CHECK_CLASS(call, expected);                                                               \
        CHECK(handled.calls == 1 && handled.class == (expected) && handled.win == win);            \
        handled.calls = 0;                                                                         \
    } while (0)

/* Nothing has been written, and the window works. */
static void check_usable_and_close(struct window *window)
{
    const int *words = window->base, five = 5;
    meet();
    for (int i = 0; i < 4; i++)
        CHECK_EQ(words[i], 0);
    MPI_Win_fence(0, window->win);
    MPI_Put(&five, 1, MPI_INT, job.right, at(window, job.right, 0), 1, MPI_INT, window->win);
    MPI_Win_fence(0, window->win);
    CHECK_EQ(words[0], 5);
    CHECK_EQ(handled.calls, 0);
    window_close(window);
}

WINDOW_CASE(calls, calls_in_the_wrong_epoch_are_refused)
{
    struct window window = window_with_handler(flavor);
    MPI_Win win = window.win;
    int one = 1, to = job.right;

    REFUSED(MPI_Put(&one, 1, MPI_INT, to, at(&window, to, 0), 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_unlock(to, win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_unlock_all(win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_flush(to, win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_wait(win), MPI_ERR_RMA_SYNC);

    MPI_Win_lock(MPI_LOCK_SHARED, to, 0, win);
    REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, to, 0, win), MPI_ERR_RMA_SYNC);
    REFUSED(MPI_Win_free(&window.win), MPI_ERR_RMA_SYNC);
    MPI_Win_unlock(to, win);
    check_usable_and_close(&window);
}

CASE(calls, bad_arguments_of_epochs_are_refused)
{
    struct window window = window_with_handler(ALLOCATED);
    MPI_Win win = window.win;

    REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, job.ranks, 0, win), MPI_ERR_RANK);
    REFUSED(MPI_Win_lock(-5, 0, 0, win), MPI_ERR_LOCKTYPE);
    REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, 0, MPI_MODE_NOPUT, win), MPI_ERR_ASSERT);
    REFUSED(MPI_Win_lock_all(MPI_MODE_NOSTORE, win), MPI_ERR_ASSERT);
    REFUSED(MPI_Win_fence(MPI_MODE_NOCHECK, win), MPI_ERR_ASSERT);
    REFUSED(MPI_Win_post(MPI_GROUP_EMPTY, MPI_MODE_NOSUCCEED, win), MPI_ERR_ASSERT);
    REFUSED(MPI_Win_start(MPI_GROUP_NULL, 0, win), MPI_ERR_GROUP);
    REFUSED(MPI_Win_attach(win, &handled, sizeof handled), MPI_ERR_RMA_FLAVOR);
    REFUSED(MPI_Win_get_group(win, NULL), MPI_ERR_ARG);
    check_usable_and_close(&window);

    void *base;
    MPI_Group world;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Win_allocate(0, 1, MPI_INFO_NULL, MPI_COMM_SELF, &base, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Win_post(world, 0, win), MPI_ERR_GROUP);
    MPI_Win_free(&win);
    MPI_Group_free(&world);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature. */
static void users_op(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)out, (void)count, (void)type;
    CHECK(false);
}

WINDOW_CASE(calls, bad_arguments_of_operations_are_refused)
{
    struct window window = window_with_handler(flavor);
    MPI_Win win = window.win;
    int data[2] = {1, 1}, old, to = job.right;
    MPI_Aint disp = at(&window, to, 0);
    MPI_Datatype raw;
    MPI_Op op;
    MPI_Type_contiguous(1, MPI_INT, &raw);
    MPI_Op_create(users_op, 1, &op);
    MPI_Win_lock_all(0, win);

    REFUSED(MPI_Put(data, 1, MPI_INT, job.ranks, disp, 1, MPI_INT, win), MPI_ERR_RANK);
    REFUSED(MPI_Put(data, 1, MPI_INT, INT_MIN, disp, 1, MPI_INT, win), MPI_ERR_RANK);
    REFUSED(MPI_Put(data, 1, MPI_INT, to, -4, 1, MPI_INT, win), MPI_ERR_DISP);
    REFUSED(MPI_Put(data, -1, MPI_INT, to, disp, -1, MPI_INT, win), MPI_ERR_COUNT);
    REFUSED(MPI_Put(data, 2, MPI_INT, to, disp, 1, MPI_INT, win), MPI_ERR_TYPE);
    REFUSED(MPI_Put(data, 1, MPI_DATATYPE_NULL, to, disp, 1, MPI_INT, win), MPI_ERR_TYPE);
    REFUSED(MPI_Put(data, 1, MPI_INT, to, disp, 1, raw, win), MPI_ERR_TYPE);
    REFUSED(MPI_Rput(data, 1, MPI_INT, to, disp, 1, MPI_INT, win, NULL), MPI_ERR_ARG);
    REFUSED(MPI_Accumulate(data, 1, MPI_INT, to, disp, 1, MPI_INT, op, win), MPI_ERR_OP);
    REFUSED(MPI_Accumulate(data, 1, MPI_INT, to, disp, 1, MPI_INT, MPI_NO_OP, win), MPI_ERR_OP);
    REFUSED(MPI_Accumulate(data, 1, MPI_INT, to, disp, 1, MPI_FLOAT, MPI_SUM, win), MPI_ERR_TYPE);
    REFUSED(MPI_Fetch_and_op(data, &old, MPI_FLOAT, to, disp, MPI_BOR, win), MPI_ERR_OP);
    REFUSED(MPI_Fetch_and_op(data, &old, MPI_INT, to, disp, MPI_OP_NULL, win), MPI_ERR_OP);
    REFUSED(MPI_Compare_and_swap(data, data, &old, MPI_FLOAT, to, disp, win), MPI_ERR_TYPE);

    /*
     * Only the target knows the regions of a dynamic window, so the flush may be the one to tell.
     */
    int error = MPI_Put(data, 2, MPI_INT, to, disp + 12, 2, MPI_INT, win);
    REFUSED(flavor == DYNAMIC && error == MPI_SUCCESS ? MPI_Win_flush(to, win) : error,
            MPI_ERR_RMA_RANGE);

    MPI_Win_unlock_all(win);
    MPI_Op_free(&op);
    MPI_Type_free(&raw);
    check_usable_and_close(&window);
}

/* Starts a get from outside the regions of the left neighbour, which can't be refused at once. */
static MPI_Request doomed_get(const struct window *window)
{
    static int nothing;
    MPI_Request request = MPI_REQUEST_NULL;
    CHECK_CLASS(MPI_Rget(&nothing, 1, MPI_INT, job.left, at(window, job.left, 64), 1, MPI_INT,
                         window->win, &request),
                MPI_SUCCESS);
    return request;
}

CASE(calls, failed_request_is_raised_on_its_window)
{
    struct window window = window_with_handler(DYNAMIC);
    MPI_Win win = window.win;
    MPI_Win_lock_all(0, win);

    MPI_Request requests[2] = {MPI_REQUEST_NULL, doomed_get(&window)};
    REFUSED(MPI_Wait(&requests[1], MPI_STATUS_IGNORE), MPI_ERR_RMA_RANGE);
    CHECK(requests[1] == MPI_REQUEST_NULL);

    int index = -1, count = -1;
    requests[1] = doomed_get(&window);
    REFUSED(MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE), MPI_ERR_RMA_RANGE);
    CHECK(index == 1 && requests[1] == MPI_REQUEST_NULL);

    MPI_Status statuses[2];
    int indices[2];
    requests[1] = doomed_get(&window);
    CHECK_CLASS(MPI_Waitsome(2, requests, &count, indices, statuses), MPI_ERR_IN_STATUS);
    CHECK(count == 1 && indices[0] == 1);
    CHECK_CLASS(statuses[0].MPI_ERROR, MPI_ERR_RMA_RANGE);

    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
    requests[1] = doomed_get(&window);
    CHECK_CLASS(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
    CHECK_CLASS(statuses[0].MPI_ERROR, MPI_ERR_PENDING);
    CHECK_CLASS(statuses[1].MPI_ERROR, MPI_ERR_RMA_RANGE);
    CHECK_EQ(handled.calls, 2);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

    MPI_Win_unlock_all(win);
    handled.calls = 0;
    check_usable_and_close(&window);
}

/* Only the last rank errs. */
CASE(calls, failed_creation_fails_on_every_rank)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    bool errs = job.rank == job.ranks - 1;
    MPI_Win win = MPI_WIN_NULL;
    void *base;

    CHECK_CLASS(MPI_Win_allocate(errs ? -1 : 8, 1, MPI_INFO_NULL, comm, &base, &win), MPI_ERR_SIZE);
    CHECK_CLASS(MPI_Win_create(NULL, 0, !errs, MPI_INFO_NULL, comm, &win), MPI_ERR_DISP);
    CHECK_CLASS(MPI_Win_allocate(errs ? (MPI_Aint)1 << 46 : 8, 1, MPI_INFO_NULL, comm, &base, &win),
                MPI_ERR_NO_MEM);
    if (!job.one_node)
        CHECK_CLASS(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, comm, &base, &win),
                    MPI_ERR_RMA_SHARED);
    CHECK(win == MPI_WIN_NULL);

    CHECK_CLASS(MPI_Win_allocate(8, 1, MPI_INFO_NULL, comm, &base, &win), MPI_SUCCESS);
    MPI_Win_free(&win);
    MPI_Comm_free(&comm);
}

CASE(calls, intercommunicator_is_refused)
{
    MPI_Comm half, inter;
    MPI_Comm_split(MPI_COMM_WORLD, job.rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - job.rank % 2, 0, &inter);
    MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
    MPI_Win win;
    CHECK_CLASS(MPI_Win_create_dynamic(MPI_INFO_NULL, inter, &win), MPI_ERR_COMM);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

CASE(calls, errors_without_a_window_reach_either_predefined_communicator)
{
    const MPI_Comm comms[] = {MPI_COMM_WORLD, MPI_COMM_SELF};
    for (int i = 0; i < 2; i++) {
        void *base;
        MPI_Comm_set_errhandler(comms[i], MPI_ERRORS_RETURN);
        CHECK_CLASS(MPI_Alloc_mem((MPI_Aint)1 << 46, MPI_INFO_NULL, &base), MPI_ERR_NO_MEM);
        CHECK_CLASS(MPI_Alloc_mem(-1, MPI_INFO_NULL, &base), MPI_ERR_ARG);
        CHECK_CLASS(MPI_Free_mem(&handled), MPI_ERR_BASE);
        MPI_Comm_set_errhandler(comms[i], MPI_ERRORS_ARE_FATAL);
    }
}

CASE(calls, null_window_is_the_hosts_to_report)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Win_fence(0, MPI_WIN_NULL), MPI_ERR_WIN);
    CHECK_CLASS(MPI_Win_flush(0, MPI_WIN_NULL), MPI_ERR_WIN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}
