/* Global Arrays on ARMCI-MPI. It prints "right answers" on rank 0, or aborts. */
#include <ga.h>
#include <macdecls.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>

#define SIDE 48
#define TICKETS 50

static void check(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "wrong answer: %s\n", what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* Every rank adds to all of a matrix, which is then multiplied by itself. */
static void check_matrices(int ranks)
{
    static double local[SIDE][SIDE];
    int dims[] = {SIDE, SIDE}, low[] = {0, 0}, high[] = {SIDE - 1, SIDE - 1}, stride = SIDE;
    int matrix = NGA_Create(C_DBL, 2, dims, (char[]){"matrix"}, NULL);
    int square = GA_Duplicate(matrix, (char[]){"square"});

    for (int i = 0; i < SIDE * SIDE; i++)
        local[i / SIDE][i % SIDE] = i % 7;
    if (GA_Nodeid() == ranks - 1)
        NGA_Put(matrix, low, high, local, &stride);
    GA_Sync();
    double factor = 2;
    NGA_Acc(matrix, low, high, local, &stride, &factor);
    GA_Sync();
    GA_Dgemm('n', 'n', SIDE, SIDE, SIDE, 1, matrix, matrix, 0, square);

    NGA_Get(square, low, high, local, &stride);
    int scale = 1 + 2 * ranks;
    for (int row = 0; row < SIDE; row++) {
        for (int column = 0; column < SIDE; column++) {
            int sum = 0;
            for (int k = 0; k < SIDE; k++)
                sum += (row * SIDE + k) % 7 * ((k * SIDE + column) % 7);
            check(local[row][column] == sum * scale * scale, "matrix product");
        }
    }
    GA_Destroy(square);
    GA_Destroy(matrix);
}

/* The shared counter by which such programs hand out work. */
static void check_counter(int ranks)
{
    int one = 1, first = 0;
    int counter = NGA_Create(C_LONG, 1, &one, (char[]){"counter"}, NULL);
    GA_Zero(counter);
    long sum = 0, tickets = (long)TICKETS * ranks;
    for (int i = 0; i < TICKETS; i++)
        sum += NGA_Read_inc(counter, &first, 1);
    GA_Lgop(&sum, 1, (char[]){"+"});
    check(sum == tickets * (tickets - 1) / 2, "sum of the tickets");
    GA_Destroy(counter);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    GA_Initialize();
    check(MA_init(C_DBL, 1000000, 1000000), "MA_init");
    check_matrices(GA_Nnodes());
    check_counter(GA_Nnodes());
    if (GA_Nodeid() == 0)
        puts("right answers");
    GA_Terminate();
    MPI_Finalize();
    return 0;
}
