#include "transfer.h"

#include "error.h"
#include "op.h"
#include "request.h"
#include "type.h"
#include "window.h"

static int layout_of(fs_mpi_count_t count, MPI_Datatype type, farside_layout_t *layout)
{
    if (count < 0)
        return FS_MPI_REFUSE(MPI_ERR_COUNT, "an operation got the count %lld", (long long)count);

    *layout = farside_layout((size_t)count, FARSIDE_BYTE);
    if (count == 0 && type == MPI_DATATYPE_NULL)
        return MPI_SUCCESS;
    return fs_mpi_type_of(type, &layout->type);
}

static int check_disp(int rank, MPI_Aint disp)
{
    if (disp >= 0 || rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    return FS_MPI_REFUSE(MPI_ERR_DISP, "an operation got the displacement %lld", (long long)disp);
}

static int op_of(MPI_Op handle, farside_op_t *op)
{
    *op = fs_mpi_op(handle);
    if (*op != 0)
        return MPI_SUCCESS;
    return FS_MPI_REFUSE(MPI_ERR_OP, "an accumulate takes only MPI's predefined ops");
}

/* What the four transfers have in common, in Farside's terms. */
struct call {
    int rank;
    uint64_t disp;
    farside_layout_t target, local; /* `local` is the result's if there is one. */
    farside_request_t *operation;
    farside_request_t **request; /* &operation, or null. */
};

static int begin(struct fs_mpi_buffer local, struct fs_mpi_target target,
                 struct fs_mpi_handle handle, struct call *call)
{
    if (handle.wanted && handle.request == NULL)
        return FS_MPI_REFUSE(MPI_ERR_ARG, "an operation's request has nowhere to go");

    call->rank = fs_mpi_rank(target.rank);
    call->disp = (uint64_t)target.disp;
    call->operation = NULL;
    call->request = handle.wanted ? &call->operation : NULL;

    int error = check_disp(target.rank, target.disp);
    if (error == MPI_SUCCESS)
        error = layout_of(local.count, local.type, &call->local);
    if (error == MPI_SUCCESS)
        error = layout_of(target.count, target.type, &call->target);
    return error;
}

static int end(farside_status_t status, const struct call *call, MPI_Win win,
               struct fs_mpi_handle handle)
{
    if (status != FARSIDE_OK || !handle.wanted)
        return fs_mpi_result(win, status);
    return fs_mpi_raise(win, fs_mpi_request_create(win, call->operation, handle.request));
}

/* The arguments of the host's calls. */
#define BUFFER(buffer) (void *)(buffer).address, (buffer).count, (buffer).type
#define TARGET(target) (target).rank, (target).disp, (target).count, (target).type

int fs_mpi_put(struct fs_mpi_buffer origin, struct fs_mpi_target target, MPI_Win win,
               struct fs_mpi_handle handle)
{
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL && handle.wanted)
        return fs_mpi_host()->Rput(BUFFER(origin), TARGET(target), win, handle.request);
    if (core == NULL)
        return fs_mpi_host()->Put(BUFFER(origin), TARGET(target), win);

    struct call call;
    int error = begin(origin, target, handle, &call);
    if (error != MPI_SUCCESS)
        return fs_mpi_raise(win, error);
    return end(farside_put_typed(core, call.rank, call.disp, call.target, origin.address,
                                 call.local, call.request),
               &call, win, handle);
}

int fs_mpi_get(struct fs_mpi_buffer origin, struct fs_mpi_target target, MPI_Win win,
               struct fs_mpi_handle handle)
{
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL && handle.wanted)
        return fs_mpi_host()->Rget(BUFFER(origin), TARGET(target), win, handle.request);
    if (core == NULL)
        return fs_mpi_host()->Get(BUFFER(origin), TARGET(target), win);

    struct call call;
    int error = begin(origin, target, handle, &call);
    if (error != MPI_SUCCESS)
        return fs_mpi_raise(win, error);
    return end(farside_get_typed(core, call.rank, call.disp, call.target, (void *)origin.address,
                                 call.local, call.request),
               &call, win, handle);
}

int fs_mpi_accumulate(struct fs_mpi_buffer origin, struct fs_mpi_target target, MPI_Op op,
                      MPI_Win win, struct fs_mpi_handle handle)
{
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL && handle.wanted)
        return fs_mpi_host()->Raccumulate(BUFFER(origin), TARGET(target), op, win, handle.request);
    if (core == NULL)
        return fs_mpi_host()->Accumulate(BUFFER(origin), TARGET(target), op, win);

    struct call call;
    farside_op_t core_op;
    int error = op_of(op, &core_op);
    if (error == MPI_SUCCESS)
        error = begin(origin, target, handle, &call);
    if (error != MPI_SUCCESS)
        return fs_mpi_raise(win, error);
    return end(farside_accumulate_typed(core, call.rank, call.disp, call.target, origin.address,
                                        call.local, core_op, call.request),
               &call, win, handle);
}

int fs_mpi_get_accumulate(struct fs_mpi_buffer origin, struct fs_mpi_buffer result,
                          struct fs_mpi_target target, MPI_Op op, MPI_Win win,
                          struct fs_mpi_handle handle)
{
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL && handle.wanted)
        return fs_mpi_host()->Rget_accumulate(BUFFER(origin), BUFFER(result), TARGET(target), op,
                                              win, handle.request);
    if (core == NULL)
        return fs_mpi_host()->Get_accumulate(BUFFER(origin), BUFFER(result), TARGET(target), op,
                                             win);

    struct call call;
    farside_op_t core_op;
    farside_layout_t source = farside_layout(0, FARSIDE_BYTE);
    int error = op_of(op, &core_op);
    if (error == MPI_SUCCESS)
        error = begin(result, target, handle, &call);
    if (error == MPI_SUCCESS && core_op != FARSIDE_OP_NO_OP)
        error = layout_of(origin.count, origin.type, &source);
    if (error != MPI_SUCCESS)
        return fs_mpi_raise(win, error);
    return end(farside_get_accumulate_typed(core, call.rank, call.disp, call.target, origin.address,
                                            source, core_op, (void *)result.address, call.local,
                                            call.request),
               &call, win, handle);
}

int fs_mpi_fetch_and_op(const void *origin, void *result, MPI_Datatype type, int rank,
                        MPI_Aint disp, MPI_Op op, MPI_Win win)
{
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return fs_mpi_host()->Fetch_and_op(origin, result, type, rank, disp, op, win);

    const farside_type_t *element;
    farside_op_t core_op;
    int error = op_of(op, &core_op);
    if (error == MPI_SUCCESS)
        error = check_disp(rank, disp);
    if (error == MPI_SUCCESS)
        error = fs_mpi_type_of(type, &element);
    if (error != MPI_SUCCESS)
        return fs_mpi_raise(win, error);
    return fs_mpi_result(win, farside_fetch_and_op(core, fs_mpi_rank(rank), (uint64_t)disp, origin,
                                                   element, core_op, result));
}

int fs_mpi_compare_and_swap(const void *origin, const void *expected, void *result,
                            MPI_Datatype type, int rank, MPI_Aint disp, MPI_Win win)
{
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return fs_mpi_host()->Compare_and_swap(origin, expected, result, type, rank, disp, win);

    const farside_type_t *element;
    int error = check_disp(rank, disp);
    if (error == MPI_SUCCESS)
        error = fs_mpi_type_of(type, &element);
    if (error != MPI_SUCCESS)
        return fs_mpi_raise(win, error);
    return fs_mpi_result(win, farside_compare_and_swap(core, fs_mpi_rank(rank), (uint64_t)disp,
                                                       expected, origin, element, result));
}
