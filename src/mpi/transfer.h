/* A put, get or accumulate in its general form: with any datatypes, and perhaps a request. */
#ifndef FS_MPI_TRANSFER_H
#define FS_MPI_TRANSFER_H

#include "host.h"

struct fs_mpi_buffer {
    const void *address;
    MPI_Count count;
    MPI_Datatype type;
};

struct fs_mpi_target {
    int rank;
    MPI_Aint disp;
    MPI_Count count;
    MPI_Datatype type;
};

/* Where a call puts its request. That can be null by mistake, so `wanted` tells the forms apart. */
struct fs_mpi_handle {
    bool wanted;
    MPI_Request *request;
};

/*
 * An entry point's arguments, gathered for the general path. The fast path keeps them apart, or the
 * compiler would store every one of them on the way in, and the flush's fence would wait for those
 * stores.
 */
#define ORIGIN ((struct fs_mpi_buffer){origin, origin_count, origin_type})
#define RESULT ((struct fs_mpi_buffer){result, result_count, result_type})
#define TARGET ((struct fs_mpi_target){rank, disp, target_count, target_type})
#define REQUEST ((struct fs_mpi_handle){true, request})
#define NO_REQUEST ((struct fs_mpi_handle){false, NULL})

/* Each does all of its MPI call, on a window of Farside's or the host's. */
int fs_mpi_put(struct fs_mpi_buffer origin, struct fs_mpi_target target, MPI_Win win,
               struct fs_mpi_handle handle);
int fs_mpi_get(struct fs_mpi_buffer origin, struct fs_mpi_target target, MPI_Win win,
               struct fs_mpi_handle handle);
int fs_mpi_accumulate(struct fs_mpi_buffer origin, struct fs_mpi_target target, MPI_Op op,
                      MPI_Win win, struct fs_mpi_handle handle);
int fs_mpi_get_accumulate(struct fs_mpi_buffer origin, struct fs_mpi_buffer result,
                          struct fs_mpi_target target, MPI_Op op, MPI_Win win,
                          struct fs_mpi_handle handle);
int fs_mpi_fetch_and_op(const void *origin, void *result, MPI_Datatype type, int rank,
                        MPI_Aint disp, MPI_Op op, MPI_Win win);
int fs_mpi_compare_and_swap(const void *origin, const void *expected, void *result,
                            MPI_Datatype type, int rank, MPI_Aint disp, MPI_Win win);

#endif
