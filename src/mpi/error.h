/*
 * Errors, as MPI's error classes. Inner functions print the cause and return a class. Only the MPI
 * call itself raises it, on the error handler of the object that the standard names.
 */
#ifndef FS_MPI_ERROR_H
#define FS_MPI_ERROR_H

#include <farside.h>

#include "message.h"

/* The class for a status, whose cause Farside has printed. MPI_SUCCESS for FARSIDE_OK. */
int fs_mpi_class_of(farside_status_t status);

/* Prints the cause of an error that the backend itself found, and gives its class. */
#define FS_MPI_REFUSE(error, ...) (fs_mpi_complain(__VA_ARGS__), (error))

/* Each calls an error handler, unless `error` is MPI_SUCCESS, and returns `error`. */
int fs_mpi_raise(MPI_Win win, int error);
int fs_mpi_raise_on_comm(MPI_Comm comm, int error);

/* The class is not MPI_SUCCESS. */
__attribute__((cold)) int fs_mpi_fail_on_nothing(int error);

static inline int fs_mpi_raise_on_nothing(int error)
{
    return error == MPI_SUCCESS ? error : fs_mpi_fail_on_nothing(error);
}

/* Refuses a call that the backend has, and that needs a newer host. */
int fs_mpi_unsupported(void);

/*
 * Warns that the host carries `what`, unless this process has been part of such a warning before.
 * With FARSIDE_MPI_STRICT it raises an error instead. All ranks of `comm` call it.
 */
int fs_mpi_leave_to_host(MPI_Comm comm, const char *what, const char *why);

__attribute__((cold)) int fs_mpi_raise_status(MPI_Win win, farside_status_t status);

/* The result of an MPI call on `win` that came down to one call of Farside's. */
static inline int fs_mpi_result(MPI_Win win, farside_status_t status)
{
    if (FS_MPI_LIKELY(status == FARSIDE_OK))
        return MPI_SUCCESS;
    return fs_mpi_raise_status(win, status);
}

#endif
