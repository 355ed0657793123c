/* What particular hosts need, for the backend to work in them. */
#ifndef FS_MPI_QUIRKS_H
#define FS_MPI_QUIRKS_H

#include "host.h"

/* What OMPI_MCA_osc held before the backend changed it. */
struct fs_mpi_components {
    bool was_changed;
    char *original; /* Null if it was not set. */
};

/* These go around each call that may start the host. Only Open MPI needs them. */
struct fs_mpi_components fs_mpi_before_host_init(void);
void fs_mpi_after_host_init(struct fs_mpi_components components);

/* Collective over MPI_COMM_WORLD, inside MPI_Init. */
void fs_mpi_greet_if_needed(void);

/* Whether the host has room for one more window on `self`. */
bool fs_mpi_has_room_for_window(MPI_Comm self);

#endif
