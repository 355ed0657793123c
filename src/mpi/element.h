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

/* Visits each named type of the host's that Farside has too, until a visit returns an error. */
int fs_mpi_elements_each(int (*visit)(MPI_Datatype handle, const farside_type_t *element));

#endif
