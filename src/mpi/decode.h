/* Builds the Farside type for an MPI datatype, by repeating the calls that constructed it. */
#ifndef FS_MPI_DECODE_H
#define FS_MPI_DECODE_H

#include <farside.h>

#include "host.h"

struct fs_mpi_decoded {
    const farside_type_t *type;
    farside_type_t *owned; /* `type` again if it is new. The caller commits and frees it. */
    bool derived;          /* The MPI type is one that the user may free. */
};

int fs_mpi_decode(MPI_Datatype handle, struct fs_mpi_decoded *decoded);

#endif
