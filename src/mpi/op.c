#include "op.h"

#include "error.h"

struct fs_mpi_registry fs_mpi_ops;

int fs_mpi_ops_start(void)
{
    const struct {
        MPI_Op handle;
        farside_op_t op;
    } ops[] = {
        {MPI_SUM, FARSIDE_OP_SUM},         {MPI_PROD, FARSIDE_OP_PROD},
        {MPI_MIN, FARSIDE_OP_MIN},         {MPI_MAX, FARSIDE_OP_MAX},
        {MPI_LAND, FARSIDE_OP_LAND},       {MPI_LOR, FARSIDE_OP_LOR},
        {MPI_LXOR, FARSIDE_OP_LXOR},       {MPI_BAND, FARSIDE_OP_BAND},
        {MPI_BOR, FARSIDE_OP_BOR},         {MPI_BXOR, FARSIDE_OP_BXOR},
        {MPI_MINLOC, FARSIDE_OP_MINLOC},   {MPI_MAXLOC, FARSIDE_OP_MAXLOC},
        {MPI_REPLACE, FARSIDE_OP_REPLACE}, {MPI_NO_OP, FARSIDE_OP_NO_OP},
    };

    for (size_t i = 0; i < FS_MPI_COUNT_OF(ops); i++) {
        void *value = (void *)(uintptr_t)ops[i].op;
        if (!fs_mpi_registry_set(&fs_mpi_ops, FS_MPI_KEY(ops[i].handle), value))
            return FS_MPI_REFUSE(MPI_ERR_NO_MEM, "no memory for the table of ops");
    }
    return MPI_SUCCESS;
}
