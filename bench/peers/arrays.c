/* Prints the seconds in which every rank adds a tile to each part of a Global Array, many times. */
#include <ga.h>
#include <macdecls.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>

#define SIDE 1024
#define TILE 64
#define SWEEPS 40

int main(int argc, char **argv)
{
    static double tile[TILE * TILE];
    int dims[] = {SIDE, SIDE}, stride = TILE;
    double factor = 1;
    MPI_Init(&argc, &argv);
    GA_Initialize();
    MA_init(C_DBL, 1000000, 1000000);
    int array = NGA_Create(C_DBL, 2, dims, (char[]){"array"}, NULL);
    GA_Zero(array);
    for (int i = 0; i < TILE * TILE; i++)
        tile[i] = 1;

    double seconds = -MPI_Wtime();
    for (int i = 0; i < SWEEPS * (SIDE / TILE) * (SIDE / TILE); i++) {
        int low[] = {i / (SIDE / TILE) * TILE % SIDE, i * TILE % SIDE};
        int high[] = {low[0] + TILE - 1, low[1] + TILE - 1};
        NGA_Acc(array, low, high, tile, &stride, &factor);
    }
    GA_Sync();
    seconds += MPI_Wtime();

    const double each = (double)SWEEPS * GA_Nnodes();
    const bool wrong = GA_Ddot(array, array) != each * each * SIDE * SIDE;
    if (GA_Nodeid() == 0 && !wrong)
        printf("seconds %.4f\n", seconds);
    GA_Terminate();
    MPI_Finalize();
    return wrong;
}
