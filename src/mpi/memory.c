/* MPI_Alloc_mem and MPI_Free_mem, on memory that ranks of the same node can map. */
#include <string.h>

#include "error.h"
#include "hints.h"
#include "job.h"
#include "registry.h"

/* What the host gave out while Farside was not running. */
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
    return FS_MPI_REFUSE(MPI_ERR_NO_MEM, "no memory to keep track of the block");
}

static int allocate(MPI_Aint size, MPI_Info info, void *base_pointer)
{
    if (size < 0)
        return FS_MPI_REFUSE(MPI_ERR_ARG, "a block can't have %lld bytes", (long long)size);
    if (base_pointer == NULL)
        return FS_MPI_REFUSE(MPI_ERR_ARG, "the block's address has nowhere to go");

    struct fs_mpi_memory_hints hints;
    const int error = fs_mpi_memory_hints_read(info, &hints);
    if (error != MPI_SUCCESS)
        return error;

    void *base;
    farside_status_t status = farside_mem_alloc((size_t)size, hints.alignment, &base);
    if (status == FARSIDE_OK && hints.commit &&
        (status = farside_mem_commit(base, (size_t)size)) != FARSIDE_OK)
        farside_mem_free(base);
    if (status != FARSIDE_OK)
        return fs_mpi_class_of(status);
    memcpy(base_pointer, &base, sizeof base);
    return MPI_SUCCESS;
}

int PMPI_Alloc_mem(MPI_Aint size, MPI_Info info, void *base_pointer)
{
    FS_MPI_ENTER();
    const bool needs_pin = !fs_mpi_job_is_fixed();
    if (needs_pin && !fs_mpi_job_pin(0))
        return allocate_from_host(size, info, base_pointer);
    const int error = allocate(size, info, base_pointer);
    if (needs_pin)
        fs_mpi_job_unpin();
    return fs_mpi_raise_on_nothing(error);
}

/* Farside frees its blocks even after it has stopped. */
int PMPI_Free_mem(void *base)
{
    FS_MPI_ENTER();
    if (fs_mpi_registry_get(&host_blocks, FS_MPI_KEY(base)) != NULL) {
        fs_mpi_registry_remove(&host_blocks, FS_MPI_KEY(base), base);
        return fs_mpi_host()->Free_mem(base);
    }
    const bool is_pinned = !fs_mpi_job_is_fixed() && fs_mpi_job_pin(0);
    const farside_status_t status = base != NULL ? farside_mem_free(base) : FARSIDE_OK;
    if (is_pinned)
        fs_mpi_job_unpin();
    return status == FARSIDE_OK ? MPI_SUCCESS : fs_mpi_raise_on_nothing(MPI_ERR_BASE);
}
