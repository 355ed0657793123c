/*
 * Rank 0 and then rank 1 put to one word, with each of MPI's ways to order them in between. The
 * last way gives no order, so it must be the only report.
 */
#include <mpi.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define INT(variable) &(variable), 1, MPI_INT

static int rank, sent, received[2];
static MPI_Comm comm; /* Its ranks are those of the world in reverse. */
static MPI_Request request;

#define FIRST 1
#define SECOND 0

static void by_message(void)
{
    if (rank == 0)
        MPI_Send(INT(sent), SECOND, 3, comm);
    else
        MPI_Recv(INT(*received), FIRST, 3, comm, MPI_STATUS_IGNORE);
}

static void by_wildcards_and_tests(void)
{
    if (rank == 0)
        MPI_Isend(INT(sent), SECOND, 4, comm, &request);
    else
        MPI_Irecv(INT(*received), MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
    for (int done = 0, index; !done;)
        MPI_Testany(1, &request, &index, &done, MPI_STATUS_IGNORE);
}

static void by_persistent_requests(void)
{
    if (rank == 0)
        MPI_Send_init(INT(sent), SECOND, 5, comm, &request);
    else
        MPI_Recv_init(INT(*received), FIRST, 5, comm, &request);
    MPI_Startall(1, &request);
    MPI_Waitall(1, &request, &(MPI_Status){0});
    MPI_Request_free(&request);
}

static void by_matched_probe(void)
{
    MPI_Message message;
    if (rank == 0) {
        MPI_Send(INT(sent), SECOND, 6, comm);
    } else {
        MPI_Mprobe(FIRST, 6, comm, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(INT(*received), &message, MPI_STATUS_IGNORE);
    }
}

static void by_synchronous_send_back(void)
{
    if (rank == 0)
        MPI_Recv(INT(*received), SECOND, 7, comm, MPI_STATUS_IGNORE);
    else
        MPI_Ssend(INT(sent), FIRST, 7, comm);
}

static void by_exchange(void)
{
    MPI_Sendrecv(INT(sent), rank, 8, INT(*received), rank, 8, comm, MPI_STATUS_IGNORE);
}

static void by_broadcast(void)
{
    MPI_Bcast(INT(sent), FIRST, comm);
}

static void by_gather(void)
{
    MPI_Gather(INT(sent), received, 1, MPI_INT, SECOND, comm);
}

static void by_started_reduction(void)
{
    MPI_Iallreduce(&sent, INT(*received), MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void by_intercommunicator(void)
{
    static MPI_Comm across;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - rank, 9, &across);
    MPI_Barrier(across);
    MPI_Comm_free(&across);
}

static void by_broadcast_back(void)
{
    MPI_Bcast(INT(sent), SECOND, comm);
}

static void put(MPI_Win win, int origin)
{
    if (rank == origin)
        MPI_Put(INT(rank), 0, 0, 1, MPI_INT, win);
    MPI_Win_flush(0, win);
}

int main(int argc, char **argv)
{
    static void (*const ways[])(void) = {by_message,
                                         by_wildcards_and_tests,
                                         by_persistent_requests,
                                         by_matched_probe,
                                         by_synchronous_send_back,
                                         by_exchange,
                                         by_broadcast,
                                         by_gather,
                                         by_started_reduction,
                                         by_intercommunicator,
                                         by_broadcast_back};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        MPI_Win win;
        int *base;
        MPI_Win_allocate(sizeof *base, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
        MPI_Win_set_name(win, i + 1 < COUNT_OF(ways) ? "right" : "wrong");
        MPI_Win_lock_all(0, win);
        put(win, 0);
        ways[i]();
        put(win, 1);
        MPI_Win_unlock_all(win);
        MPI_Win_free(&win);
    }
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
