/* MPI 4.1's keys for the kinds of memory that a window may be given, and Farside's own. */
#ifndef FS_MPI_KINDS_H
#define FS_MPI_KINDS_H

#include <farside.h>

#include "host.h"

#define FS_MPI_KINDS_LENGTH 128

struct fs_mpi_kinds {
    char asserted[FS_MPI_KINDS_LENGTH]; /* It is empty unless the assertion is honoured. */
    char allocated[FS_MPI_KINDS_LENGTH];
    bool are_foreign; /* The program uses one that only the host may know. */
};

/* Reads the keys of a new window, and adds to Farside's options. Those then point into `kinds`. */
int fs_mpi_kinds_read(MPI_Info info, struct fs_mpi_kinds *kinds, farside_win_options_t *options);

/* Adds the keys to what MPI_Win_get_info gives. */
int fs_mpi_kinds_report(const struct fs_mpi_kinds *kinds, MPI_Info report);

#endif
