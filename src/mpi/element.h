/* MPI's predefined datatypes, as Farside's. Their sizes are the host's to tell. */
#ifndef FS_MPI_ELEMENT_H
#define FS_MPI_ELEMENT_H

#include <farside.h>

#include "host.h"

enum fs_mpi_kind {
    FS_MPI_BYTES,
    FS_MPI_BOOL,
    FS_MPI_SIGNED,
    FS_MPI_UNSIGNED,
    FS_MPI_REAL,    /* In IEEE's formats. */
    FS_MPI_COMPLEX, /* The same. */
    FS_MPI_SIGNED_PAIR,
    FS_MPI_REAL_PAIR
};

/* The predefined type of that kind and size, or null if Farside has none. */
const farside_type_t *fs_mpi_element(enum fs_mpi_kind kind, size_t bytes);

/* The counterpart of a named type of `bytes` bytes, or null if Farside has none. */
const farside_type_t *fs_mpi_named_element(MPI_Datatype handle, size_t bytes);

#endif
