#include "error.h"

#include <stdarg.h>
#include <stdio.h>

int fs_mpi_class_of(farside_status_t status)
{
    switch (status) {
    case FARSIDE_OK:
        return MPI_SUCCESS;
    case FARSIDE_ERR_ARG:
    case FARSIDE_ERR_MISMATCH:
        return MPI_ERR_ARG;
    case FARSIDE_ERR_RANK:
        return MPI_ERR_RANK;
    case FARSIDE_ERR_RANGE:
        return MPI_ERR_RMA_RANGE;
    case FARSIDE_ERR_EPOCH:
        return MPI_ERR_RMA_SYNC;
    case FARSIDE_ERR_TYPE:
        return MPI_ERR_TYPE;
    case FARSIDE_ERR_OP:
        return MPI_ERR_OP;
    case FARSIDE_ERR_FLAVOR:
        return MPI_ERR_RMA_FLAVOR;
    case FARSIDE_ERR_REGION:
        return MPI_ERR_RMA_ATTACH;
    case FARSIDE_ERR_NO_MEMORY:
        return MPI_ERR_NO_MEM;
#ifdef MPI_ERR_PROC_ABORTED
    case FARSIDE_ERR_PEER_FAILED:
        return MPI_ERR_PROC_ABORTED;
#endif
    default:
        return MPI_ERR_OTHER;
    }
}

void fs_mpi_log(const char *level, const char *format, ...)
{
    char text[512];
    va_list args;
    va_start(args, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): wrongly, in a file built twice. */
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    int rank = farside_rank();
    if (rank < 0)
        fprintf(stderr, "farside: %s: %s\n", level, text);
    else
        fprintf(stderr, "farside: %s on rank %d: %s\n", level, rank, text);
}

int fs_mpi_raise(MPI_Win win, int error)
{
    if (error != MPI_SUCCESS)
        fs_mpi_host()->Win_call_errhandler(win, error);
    return error;
}

int fs_mpi_raise_status(MPI_Win win, farside_status_t status)
{
    return fs_mpi_raise(win, fs_mpi_class_of(status));
}

int fs_mpi_raise_on_comm(MPI_Comm comm, int error)
{
    if (error != MPI_SUCCESS)
        fs_mpi_host()->Comm_call_errhandler(comm, error);
    return error;
}

/*
 * An error without an object goes to MPI_COMM_SELF since MPI 4.0, and went to MPI_COMM_WORLD
 * before. Programs of both kinds get the handler that they set.
 */
int fs_mpi_raise_on_nothing(int error)
{
    if (error == MPI_SUCCESS)
        return error;

    MPI_Errhandler handler;
    fs_mpi_host()->Comm_get_errhandler(MPI_COMM_SELF, &handler);
    bool untouched = handler == MPI_ERRORS_ARE_FATAL;
    fs_mpi_host()->Errhandler_free(&handler);
    return fs_mpi_raise_on_comm(untouched ? MPI_COMM_WORLD : MPI_COMM_SELF, error);
}
