/*
 * with_mpi ORDER: OpenSHMEM and MPI in one program. The letters of ORDER start (M, S) and stop
 * (m, s) them. Each is used, with a window or a put, after every step at which it runs. X is
 * a global exit.
 */
#include <mpi.h>
#include <shmem.h>
#include <stdbool.h>
#include <stdio.h>

/* Plain MPICH 4.0 puts to the wrong place in a window that is less aligned. */
static _Alignas(16) long by_mpi;
static long by_shmem;

/* The window lies on a variable that is symmetric too. */
static bool use_mpi(long value)
{
    int rank, ranks;
    MPI_Win win;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Win_create(&by_mpi, sizeof by_mpi, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_fence(0, win);
    MPI_Put(&value, 1, MPI_LONG, (rank + 1) % ranks, 0, 1, MPI_LONG, win);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
    return by_mpi == value;
}

static bool use_shmem(long value)
{
    shmem_barrier_all();
    shmem_long_p(&by_shmem, value, (shmem_my_pe() + 1) % shmem_n_pes());
    shmem_long_wait_until(&by_shmem, SHMEM_CMP_GE, value);
    return by_shmem == value && shmem_ptr(&by_shmem, shmem_my_pe() ^ 1) != NULL;
}

int main(int argc, char **argv)
{
    bool has_mpi = false, has_shmem = false, is_right = argc == 2;
    for (long step = 0; argc == 2 && argv[1][step] != '\0'; step++) {
        const char letter = argv[1][step];
        if (letter == 'X')
            shmem_my_pe() == 0 ? shmem_global_exit(0) : shmem_barrier_all();
        else if (letter == 'M' || letter == 'm')
            (has_mpi = letter == 'M') ? MPI_Init(NULL, NULL) : MPI_Finalize();
        else
            (has_shmem = letter == 'S') ? shmem_init() : shmem_finalize();
        is_right &= !has_mpi || use_mpi(step + 1);
        is_right &= !has_shmem || use_shmem(step + 1);
    }
    fputs(is_right ? "right\n" : "wrong\n", stdout);
    return 0;
}
