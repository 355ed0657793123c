#include "ranks.h"

#include <stdlib.h>

#include "error.h"

int fs_mpi_ranks_of(MPI_Group group, MPI_Group whole, struct fs_mpi_ranks *ranks)
{
    int count;
    int error = fs_mpi_host()->Group_size(group, &count);
    if (error != MPI_SUCCESS)
        return error;

    /* The second half holds the question, and the first the answer. */
    size_t length = 2 * (size_t)count;
    int *list = ranks->room;
    if (length > FS_MPI_COUNT_OF(ranks->room) && (list = malloc(length * sizeof *list)) == NULL)
        return FS_MPI_REFUSE(MPI_ERR_NO_MEM, "no memory for a list of %d ranks", count);
    ranks->count = count;
    ranks->list = list;
    if (count == 0)
        return MPI_SUCCESS;

    for (int i = 0; i < count; i++)
        list[count + i] = i;
    error = fs_mpi_host()->Group_translate_ranks(group, count, list + count, whole, list);
    if (error != MPI_SUCCESS)
        fs_mpi_ranks_free(ranks);
    return error;
}

bool fs_mpi_ranks_are_defined(const struct fs_mpi_ranks *ranks)
{
    for (int i = 0; i < ranks->count; i++) {
        if (ranks->list[i] == MPI_UNDEFINED)
            return false;
    }
    return true;
}

void fs_mpi_ranks_free(struct fs_mpi_ranks *ranks)
{
    if (ranks->list != ranks->room)
        free(ranks->list);
}
