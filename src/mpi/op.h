/* MPI's predefined ops, as Farside's. */
#ifndef FS_MPI_OP_H
#define FS_MPI_OP_H

#include <farside.h>

#include "registry.h"

extern FS_MPI_HIDDEN struct fs_mpi_registry fs_mpi_ops;

int fs_mpi_ops_start(void);

/* 0, which is no op, for a user's own op and for MPI_OP_NULL. */
static inline farside_op_t fs_mpi_op(MPI_Op op)
{
    return (farside_op_t)(uintptr_t)fs_mpi_registry_get(&fs_mpi_ops, FS_MPI_KEY(op));
}

#endif
