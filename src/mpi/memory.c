/* MPI_Alloc_mem and MPI_Free_mem, on memory that ranks of the same node can map. */
#include <string.h>

#include "error.h"
#include "hints.h"
#include "job.h"
#include "registry.h"

/* What the host gave out while Farside was not running, which a program with sessions can cause. */
static struct fs_mpi_registry host_blocks;

static int allocate_from_host(MPI_Aint size, MPI_Info info, void *base_pointer)
{
    int error = fs_mpi_host()->Alloc_mem(size, info, base_pointer);
    if (error != MPI_SUCCESS)
        return error;

    void *base;
    memcpy(&base, base_pointer, sizeof base);
    if (base == NULL || fs_mpi_registry_set(&host_blocks, FS_MPI_KEY(base), base))
        return MPI_SUCCESS;
    fs_mpi_host()->Free_mem(base);
    return FS_MPI_REFUSE(MPI_ERR_NO_MEM, "no memory to keep track of MPI_Alloc_mem");
}

static int allocate(MPI_Aint size, MPI_Info info, void *base_pointer)
{
    if (size < 0)
        return FS_MPI_REFUSE(MPI_ERR_ARG, "MPI_Alloc_mem got the size %lld", (long long)size);

    size_t alignment;
    int error = fs_mpi_alignment_of(info, &alignment);
    if (error != MPI_SUCCESS)
        return error;
    return fs_mpi_class_of(farside_mem_alloc((size_t)size, alignment, base_pointer));
}

int PMPI_Alloc_mem(MPI_Aint size, MPI_Info info, void *base_pointer)
{
    if (!fs_mpi_job.running)
        return allocate_from_host(size, info, base_pointer);
    return fs_mpi_raise_on_nothing(allocate(size, info, base_pointer));
}
FS_MPI_ALIAS(Alloc_mem);

int PMPI_Free_mem(void *base)
{
    if (fs_mpi_registry_get(&host_blocks, FS_MPI_KEY(base)) != NULL) {
        fs_mpi_registry_remove(&host_blocks, FS_MPI_KEY(base), base);
        return fs_mpi_host()->Free_mem(base);
    }
    if (!fs_mpi_job.running)
        return MPI_SUCCESS; /* farside_finalize() has freed it. */
    return fs_mpi_raise_on_nothing(farside_mem_free(base) == FARSIDE_OK ? MPI_SUCCESS
                                                                        : MPI_ERR_BASE);
}
FS_MPI_ALIAS(Free_mem);
