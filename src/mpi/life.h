/*
 * The start and end of MPI in this process. The host is open from the first MPI_Init or
 * MPI_Session_init until MPI_Finalize and the last MPI_Session_finalize have both been called.
 * What the backend keeps in the host, such as its keyvals, lasts just as long.
 */
#ifndef FS_MPI_LIFE_H
#define FS_MPI_LIFE_H

#include "host.h"

bool fs_mpi_host_is_open(void);

/* Whether MPI_COMM_WORLD and MPI_COMM_SELF can be used. */
bool fs_mpi_world_is_open(void);

/* The backend's part of MPI_Init, which follows the host's. It raises its own errors. */
int fs_mpi_world_open(void);

/*
 * A private copy of MPI_COMM_SELF that returns its errors, if it will last as long as `comm`. That
 * may belong to a session, in which case the result is MPI_COMM_NULL.
 */
MPI_Comm fs_mpi_self_for(MPI_Comm comm);

#endif
