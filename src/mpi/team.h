/* Communicators as teams. A team is made for a communicator's first window, and is kept on it. */
#ifndef FS_MPI_TEAM_H
#define FS_MPI_TEAM_H

#include <farside.h>

#include "host.h"

struct fs_mpi_team {
    farside_team_t *core;
    uint64_t job;
    uint64_t last_tag; /* Each window takes the next, in case it needs a team of its own. */
    MPI_Comm self;     /* This process alone. It returns its errors. */
    bool owns_self;
    atomic_size_t users; /* The communicator and its windows. */
};

int fs_mpi_teams_start(void);
void fs_mpi_teams_stop(void);

/*
 * Collective over `comm`, and raises its own errors. The team is null if the window is left to the
 * host. Otherwise it pins the job until it is released.
 */
int fs_mpi_team_acquire(MPI_Comm comm, struct fs_mpi_team **team);
void fs_mpi_team_release(struct fs_mpi_team *team);

/* MPI_COMM_NULL_COPY_FN, which is a symbol of the host's. */
int fs_mpi_copy_nothing(MPI_Comm comm, int keyval, void *state, void *value, void *copy, int *flag);

#endif
