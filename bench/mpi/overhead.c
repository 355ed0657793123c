/*
 * What the MPI backend adds to an operation and its flush on the mapped route. Run it on two ranks
 * of one node. The backend is linked first and has started Farside, so the program can make one
 * window through each interface, and time the two in turns.
 */
#include <farside.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define TARGET 1
#define CALLS 10000
#define ROUNDS 1001

static MPI_Win mpi_win;
static farside_win_t *native_win;
static int64_t value;

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "overhead: %s\n", what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void put_natively(void)
{
    for (value = 0; value < CALLS; value++) {
        farside_put(native_win, TARGET, 0, &value, sizeof value);
        farside_win_flush(native_win, TARGET);
    }
}

static void put_through_mpi(void)
{
    for (value = 0; value < CALLS; value++) {
        MPI_Put(&value, 1, MPI_INT64_T, TARGET, 0, 1, MPI_INT64_T, mpi_win);
        MPI_Win_flush(TARGET, mpi_win);
    }
}

static void add_natively(void)
{
    const int64_t one = 1;
    for (int i = 0; i < CALLS; i++) {
        farside_fetch_and_op(native_win, TARGET, 1, &one, FARSIDE_INT64, FARSIDE_OP_SUM, &value);
        farside_win_flush(native_win, TARGET);
    }
}

static void add_through_mpi(void)
{
    const int64_t one = 1;
    for (int i = 0; i < CALLS; i++) {
        MPI_Fetch_and_op(&one, &value, MPI_INT64_T, TARGET, 1, MPI_SUM, mpi_win);
        MPI_Win_flush(TARGET, mpi_win);
    }
}

static double nanoseconds_per_call(void (*loop)(void))
{
    double start = MPI_Wtime();
    loop();
    return (MPI_Wtime() - start) * 1e9 / CALLS;
}

static int ascending(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static double median(double *times)
{
    qsort(times, ROUNDS, sizeof *times, ascending);
    return times[ROUNDS / 2];
}

static void compare(const char *name, void (*natively)(void), void (*through_mpi)(void))
{
    double native[ROUNDS], mpi[ROUNDS], added[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        native[round] = nanoseconds_per_call(natively);
        mpi[round] = nanoseconds_per_call(through_mpi);
        added[round] = mpi[round] - native[round];
    }
    printf("%-24s %8.1f %8.1f %8.1f\n", name, median(native), median(mpi), median(added));
}

static void check_words(const int64_t *words)
{
    require(words[0] == CALLS - 1 && words[1] == (int64_t)CALLS * ROUNDS, "the data is wrong");
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    require(farside_ranks() == 2, "it needs two ranks, and the backend");

    void *mpi_base, *native_base;
    farside_segment_t segment = {.size = sizeof segment};
    MPI_Win_allocate(2 * sizeof value, sizeof value, MPI_INFO_NULL, MPI_COMM_WORLD, &mpi_base,
                     &mpi_win);
    require(farside_win_allocate(farside_team_world(), 2 * sizeof value, sizeof value, NULL,
                                 &native_base, &native_win) == FARSIDE_OK &&
                farside_win_query(native_win, 1 - farside_rank(), &segment) == FARSIDE_OK,
            "Farside made no window");
    require(segment.route == FARSIDE_ROUTE_MAPPED, "the ranks must share a node");

    if (farside_rank() != TARGET) {
        MPI_Win_lock_all(0, mpi_win);
        require(farside_win_lock_all(native_win, 0) == FARSIDE_OK, "Farside gave no lock");
        printf("%-24s %8s %8s %8s\n", "ns, median", "native", "MPI", "added");
        compare("8-byte put + flush", put_natively, put_through_mpi);
        compare("fetch-and-add + flush", add_natively, add_through_mpi);
        require(farside_win_unlock_all(native_win) == FARSIDE_OK, "Farside kept the lock");
        MPI_Win_unlock_all(mpi_win);
    }
    require(farside_team_barrier(farside_team_world()) == FARSIDE_OK, "the barrier failed");
    if (farside_rank() == TARGET) {
        check_words(native_base);
        check_words(mpi_base);
    }

    require(farside_win_free(native_win) == FARSIDE_OK, "Farside kept the window");
    MPI_Win_free(&mpi_win);
    MPI_Finalize();
    return 0;
}
