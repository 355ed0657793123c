/* Linked into the plain-MPI benchmark, this loses its accumulates, which it has to notice. */
#include <mpi.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): each MPI has its own. */
int MPI_Accumulate(const void *source, int source_count, MPI_Datatype source_type, int rank,
                   MPI_Aint disp, int count, MPI_Datatype type, MPI_Op op, MPI_Win win)
{
    (void)source_count, (void)count;
    return PMPI_Accumulate(source, 0, source_type, rank, disp, 0, type, op, win);
}
