/* The work on plain MPI: an allocated window, a message for each call and answer, and collectives.
 */
#include <mpi.h>

#include "pgas.h"

/* MPI matches slowly when many receives are pending, so only so many calls are open at a time. */
#define OPEN_CALLS 64

enum tag {
    CALL,
    ANSWER
};

static size_t ranks;
static int64_t *table;
static MPI_Win win;

void start(struct job *job)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &job->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job->ranks);
    MPI_Win_allocate(TABLE_WORDS * sizeof *table, sizeof *table, MPI_INFO_NULL, MPI_COMM_WORLD,
                     &table, &win);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
    job->table = table;
    ranks = (size_t)job->ranks;
}

void stop(void)
{
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    MPI_Finalize();
}

void meet(void)
{
    MPI_Win_sync(win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(win);
}

void add_ones(const size_t *indices)
{
    static const int64_t one = 1;
    for (size_t i = 0; i < BATCH; i++)
        MPI_Accumulate(&one, 1, MPI_INT64_T, (int)(indices[i] % ranks),
                       (MPI_Aint)(indices[i] / ranks), 1, MPI_INT64_T, MPI_SUM, win);
    MPI_Win_flush_all(win);
}

void fetch_words(const size_t *indices, int64_t *words)
{
    for (size_t i = 0; i < BATCH; i++)
        MPI_Get(&words[i], 1, MPI_INT64_T, (int)(indices[i] % ranks),
                (MPI_Aint)(indices[i] / ranks), 1, MPI_INT64_T, win);
    MPI_Win_flush_all(win);
}

/* Answers the calls that come until the requests are complete. */
static void serve_until(int count, MPI_Request *requests)
{
    for (int is_done = 0; !is_done;) {
        int has_call;
        MPI_Status status;
        MPI_Iprobe(MPI_ANY_SOURCE, CALL, MPI_COMM_WORLD, &has_call, &status);
        if (!has_call) {
            for (is_done = 1; count > 0 && is_done; count -= is_done)
                MPI_Test(&requests[count - 1], &is_done, MPI_STATUS_IGNORE);
            continue;
        }
        uint64_t word;
        MPI_Recv(&word, 1, MPI_UINT64_T, status.MPI_SOURCE, CALL, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        MPI_Send(&table[word], 1, MPI_INT64_T, status.MPI_SOURCE, ANSWER, MPI_COMM_WORLD);
    }
}

void call_for_words(const size_t *indices, int64_t *words)
{
    static MPI_Request requests[2 * OPEN_CALLS];
    uint64_t arguments[OPEN_CALLS];
    for (size_t done = 0; done < BATCH; done += OPEN_CALLS) {
        for (size_t i = 0; i < OPEN_CALLS; i++) {
            const int rank = (int)(indices[done + i] % ranks);
            arguments[i] = indices[done + i] / ranks;
            MPI_Irecv(&words[done + i], 1, MPI_INT64_T, rank, ANSWER, MPI_COMM_WORLD,
                      &requests[2 * i]);
            MPI_Isend(&arguments[i], 1, MPI_UINT64_T, rank, CALL, MPI_COMM_WORLD,
                      &requests[2 * i + 1]);
        }
        serve_until(2 * OPEN_CALLS, requests);
    }
    MPI_Ibarrier(MPI_COMM_WORLD, requests);
    serve_until(1, requests);
}

void run_collective(enum collective collective, int64_t *source, size_t count, int64_t *result)
{
    const int words = (int)count;
    switch (collective) {
    case BROADCAST:
        MPI_Bcast(source, words, MPI_INT64_T, 0, MPI_COMM_WORLD);
        break;
    case ALLGATHER:
        MPI_Allgather(source, words, MPI_INT64_T, result, words, MPI_INT64_T, MPI_COMM_WORLD);
        break;
    case ALLTOALL:
        MPI_Alltoall(source, words, MPI_INT64_T, result, words, MPI_INT64_T, MPI_COMM_WORLD);
        break;
    case ALLREDUCE:
        MPI_Allreduce(source, result, words, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
        break;
    case REDUCE:
        MPI_Reduce(source, result, words, MPI_INT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
        break;
    case SCAN:
        MPI_Scan(source, result, words, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
        break;
    default:
        MPI_Barrier(MPI_COMM_WORLD);
    }
}
