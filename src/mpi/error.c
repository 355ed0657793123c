#include "error.h"

#include "life.h"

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
    case FARSIDE_ERR_PEER_FAILED: /* The class came with MPI 4, as sessions did. */
        return fs_mpi_host()->Session_init != NULL ? FS_MPI_ERR_PROC_ABORTED : MPI_ERR_OTHER;
    default:
        return MPI_ERR_OTHER;
    }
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
 * before. Programs of both kinds get the handler that they set. One with only sessions has neither,
 * and just gets the class.
 */
int fs_mpi_fail_on_nothing(int error)
{
    if (!fs_mpi_world_is_open())
        return error;

    MPI_Errhandler handler;
    fs_mpi_host()->Comm_get_errhandler(MPI_COMM_SELF, &handler);
    bool untouched = handler == MPI_ERRORS_ARE_FATAL;
    fs_mpi_host()->Errhandler_free(&handler);
    return fs_mpi_raise_on_comm(untouched ? MPI_COMM_WORLD : MPI_COMM_SELF, error);
}

int fs_mpi_unsupported(void)
{
    return fs_mpi_raise_on_nothing(
        FS_MPI_REFUSE(MPI_ERR_UNSUPPORTED_OPERATION, "the host MPI is too old to have this call"));
}

int fs_mpi_leave_to_host(MPI_Comm comm, const char *what, const char *why)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    static const char *const on[] = {"1", "on", "yes", "true", NULL};
    if (fs_mpi_setting_is("FARSIDE_MPI_STRICT", on))
        return fs_mpi_raise_on_comm(
            comm,
            FS_MPI_REFUSE(MPI_ERR_OTHER,
                          "FARSIDE_MPI_STRICT forbids leaving %s to the host MPI: %s", what, why));

    int rank = 0;
    fs_mpi_host()->Comm_rank(comm, &rank);
    if (!atomic_flag_test_and_set_explicit(&has_warned, memory_order_relaxed) && rank == 0)
        fs_mpi_warn("the host MPI carries %s, not Farside: %s", what, why);
    return MPI_SUCCESS;
}
