/* MPI's groups, as lists of ranks. */
#ifndef FS_MPI_RANKS_H
#define FS_MPI_RANKS_H

#include "host.h"

/*
 * The rank in one group of each member of another, or MPI_UNDEFINED for one that is not there. A
 * short list lies in `room`, so that a post or start allocates nothing.
 */
struct fs_mpi_ranks {
    int count;
    int *list;
    int room[64];
};

int fs_mpi_ranks_of(MPI_Group group, MPI_Group whole, struct fs_mpi_ranks *ranks);
bool fs_mpi_ranks_are_defined(const struct fs_mpi_ranks *ranks);
void fs_mpi_ranks_free(struct fs_mpi_ranks *ranks);

#endif
