/* Communicators as teams. A team is made for a communicator's first window, and is kept on it. */
#ifndef FS_MPI_TEAM_H
#define FS_MPI_TEAM_H

#include <farside.h>

#include "host.h"

int fs_mpi_teams_start(void);
void fs_mpi_teams_stop(void);

/*
 * Collective over `comm`, and raises its own errors. The team is null if the window must be left
 * to the host, because the communicator has processes that Farside doesn't run on.
 */
int fs_mpi_team_of(MPI_Comm comm, farside_team_t **team);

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

/* MPI_COMM_NULL_COPY_FN, which is a symbol of the host's. */
int fs_mpi_copy_nothing(MPI_Comm comm, int keyval, void *state, void *value, void *copy, int *flag);

#endif
