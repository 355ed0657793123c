/*
 * crowd fence|lock: for more ranks than cores. Prints the seconds that all ranks take for rounds of
 * a put and a fence, or of an increment under rank 0's exclusive lock.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define FENCES 5000L
#define LOCKS 100000L

int main(int argc, char **argv)
{
    int rank, ranks;
    long *word;
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Win_allocate(sizeof *word, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &word, &win);
    *word = 0;

    const bool locks = argc > 1 && strcmp(argv[1], "lock") == 0;
    MPI_Win_fence(locks ? MPI_MODE_NOSUCCEED : 0, win);
    double seconds = -MPI_Wtime();
    for (long round = 1, value; round <= (locks ? LOCKS : FENCES); round++) {
        if (locks) {
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
            MPI_Get(&value, 1, MPI_LONG, 0, 0, 1, MPI_LONG, win);
            MPI_Win_flush(0, win);
            value++;
            MPI_Put(&value, 1, MPI_LONG, 0, 0, 1, MPI_LONG, win);
            MPI_Win_unlock(0, win);
        } else {
            MPI_Put(&round, 1, MPI_LONG, (rank + 1) % ranks, 0, 1, MPI_LONG, win);
            MPI_Win_fence(0, win);
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
    seconds += MPI_Wtime();

    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    const bool wrong = rank == 0 && *word != (locks ? LOCKS * ranks : FENCES);
    if (rank == 0 && !wrong)
        printf("seconds %.4f\n", seconds);
    MPI_Win_free(&win);
    MPI_Finalize();
    return wrong;
}
