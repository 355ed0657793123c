#include "transfer.h"

#include <limits.h>

#include "error.h"
#include "op.h"
#include "recast.h"
#include "request.h"
#include "type.h"
#include "window.h"

enum end {
    AT_TARGET,
    AT_ORIGIN,
    AT_RESULT,
    ENDS
};

/* What the four transfers have in common, in Farside's terms. */
struct call {
    MPI_Win win;
    struct fs_mpi_handle handle;
    int rank;
    uint64_t disp;
    farside_layout_t layouts[ENDS];
    const farside_type_t *elements[ENDS];
    farside_request_t *operation;
    farside_request_t **request; /* &operation, or null. */
};

static inline __attribute__((always_inline)) int read_end(struct call *call, enum end end,
                                                          MPI_Count count, MPI_Datatype handle)
{
    if (count < 0)
        return FS_MPI_REFUSE(MPI_ERR_COUNT, "a count is %lld", (long long)count);

    call->layouts[end] = farside_layout((size_t)count, FARSIDE_UINT8);
    call->elements[end] = FARSIDE_UINT8;
    if (count == 0 && handle == MPI_DATATYPE_NULL)
        return MPI_SUCCESS;

    const struct fs_mpi_type *type;
    const int error = fs_mpi_type_of(handle, call->win, &type);
    if (error == MPI_SUCCESS) {
        call->layouts[end].type = type->type;
        call->elements[end] = type->element;
    }
    return error;
}

static int check_disp(int rank, MPI_Aint disp)
{
    if (disp >= 0 || rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    return FS_MPI_REFUSE(MPI_ERR_DISP, "the displacement is %lld", (long long)disp);
}

static int op_of(MPI_Op handle, farside_op_t *op)
{
    *op = fs_mpi_op(handle);
    if (*op != 0)
        return MPI_SUCCESS;
    return FS_MPI_REFUSE(MPI_ERR_OP, "it takes only MPI's predefined ops");
}

/* Reads the target and the end `local`. */
static inline __attribute__((always_inline)) int begin(struct call *call, enum end local,
                                                       struct fs_mpi_buffer buffer,
                                                       struct fs_mpi_target target, MPI_Win win,
                                                       struct fs_mpi_handle handle)
{
    call->win = win;
    call->handle = handle;
    call->rank = fs_mpi_rank(target.rank);
    call->disp = (uint64_t)target.disp;
    call->operation = NULL;
    call->request = handle.wanted ? &call->operation : NULL;
    if (handle.wanted && handle.request == NULL)
        return FS_MPI_REFUSE(MPI_ERR_ARG, "the request has nowhere to go");

    int error = check_disp(target.rank, target.disp);
    if (error == MPI_SUCCESS)
        error = read_end(call, local, buffer.count, buffer.type);
    if (error == MPI_SUCCESS)
        error = read_end(call, AT_TARGET, target.count, target.type);
    return error;
}

static int end(const struct call *call, farside_status_t status)
{
    if (status != FARSIDE_OK || !call->handle.wanted)
        return fs_mpi_result(call->win, status);
    return fs_mpi_raise(call->win,
                        fs_mpi_request_create(call->win, call->operation, call->handle.request));
}

/* Makes the ends of an accumulate consist of one type, where the op allows that. */
static int match_ends(struct call *call, farside_op_t op, farside_type_t *made[ENDS])
{
    const farside_type_t *element = call->elements[AT_TARGET];
    if (FS_MPI_LIKELY(element != NULL && call->elements[AT_ORIGIN] == element &&
                      call->elements[AT_RESULT] == element))
        return MPI_SUCCESS;

    if (op != FARSIDE_OP_REPLACE && op != FARSIDE_OP_NO_OP) {
        const bool can_match = element != NULL && call->elements[AT_ORIGIN] == element;
        return can_match ? fs_mpi_recast(&call->layouts[AT_RESULT], element, &made[AT_RESULT])
                         : MPI_SUCCESS;
    }
    int error = MPI_SUCCESS;
    for (enum end each = AT_TARGET; each < ENDS && error == MPI_SUCCESS; each++)
        error = fs_mpi_recast(&call->layouts[each], FARSIDE_UINT8, &made[each]);
    return error;
}

/* Gives an end that the call doesn't have a layout that matches, and has no data. */
static void leave_out(struct call *call, enum end end)
{
    call->layouts[end] = farside_layout(0, FARSIDE_UINT8);
    call->elements[end] = call->elements[AT_TARGET];
}

static int issue_accumulate(struct call *call, const void *origin, farside_op_t op,
                            const struct fs_mpi_buffer *result)
{
    farside_win_t *core = fs_mpi_core(call->win);
    const farside_layout_t *layouts = call->layouts;
    farside_type_t *made[ENDS] = {NULL};
    farside_status_t status = FARSIDE_OK;
    const int error = match_ends(call, op, made);
    if (error == MPI_SUCCESS && result == NULL)
        status = farside_accumulate_typed(core, call->rank, call->disp, layouts[AT_TARGET], origin,
                                          layouts[AT_ORIGIN], op, call->request);
    else if (error == MPI_SUCCESS)
        status = farside_get_accumulate_typed(
            core, call->rank, call->disp, layouts[AT_TARGET], origin, layouts[AT_ORIGIN], op,
            (void *)result->address, layouts[AT_RESULT], call->request);
    for (enum end each = AT_TARGET; each < ENDS; each++) {
        if (made[each] != NULL)
            farside_type_free(made[each]);
    }
    return error == MPI_SUCCESS ? end(call, status) : fs_mpi_raise(call->win, error);
}

/* The arguments of the host's calls, and whether it has calls that can take them. */
#define BUFFER(buffer) (void *)(buffer).address, (buffer).count, (buffer).type
#define PLACE(target) (target).rank, (target).disp, (target).count, (target).type

static bool host_can_count(MPI_Count first, MPI_Count second, MPI_Count third)
{
    return fs_mpi_host()->Put_c != NULL ||
           (first == (int)first && second == (int)second && third == (int)third);
}

/* NOLINTBEGIN(bugprone-narrowing-conversions): host_can_count() has checked the counts. */

int fs_mpi_put(struct fs_mpi_buffer origin, struct fs_mpi_target target, MPI_Win win,
               struct fs_mpi_handle handle)
{
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL && !host_can_count(origin.count, 0, target.count))
        return fs_mpi_unsupported();
    if (core == NULL)
        return handle.wanted
                   ? FS_MPI_WIDEST(Rput, BUFFER(origin), PLACE(target), win, handle.request)
                   : FS_MPI_WIDEST(Put, BUFFER(origin), PLACE(target), win);

    struct call call;
    const int error = begin(&call, AT_ORIGIN, origin, target, win, handle);
    if (error != MPI_SUCCESS)
        return fs_mpi_raise(win, error);
    return end(&call, farside_put_typed(core, call.rank, call.disp, call.layouts[AT_TARGET],
                                        origin.address, call.layouts[AT_ORIGIN], call.request));
}

int fs_mpi_get(struct fs_mpi_buffer origin, struct fs_mpi_target target, MPI_Win win,
               struct fs_mpi_handle handle)
{
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL && !host_can_count(origin.count, 0, target.count))
        return fs_mpi_unsupported();
    if (core == NULL)
        return handle.wanted
                   ? FS_MPI_WIDEST(Rget, BUFFER(origin), PLACE(target), win, handle.request)
                   : FS_MPI_WIDEST(Get, BUFFER(origin), PLACE(target), win);

    struct call call;
    const int error = begin(&call, AT_RESULT, origin, target, win, handle);
    if (error != MPI_SUCCESS)
        return fs_mpi_raise(win, error);
    return end(&call,
               farside_get_typed(core, call.rank, call.disp, call.layouts[AT_TARGET],
                                 (void *)origin.address, call.layouts[AT_RESULT], call.request));
}

int fs_mpi_accumulate(struct fs_mpi_buffer origin, struct fs_mpi_target target, MPI_Op op,
                      MPI_Win win, struct fs_mpi_handle handle)
{
    const bool is_hosts = fs_mpi_core(win) == NULL;
    if (is_hosts && !host_can_count(origin.count, 0, target.count))
        return fs_mpi_unsupported();
    if (is_hosts)
        return handle.wanted ? FS_MPI_WIDEST(Raccumulate, BUFFER(origin), PLACE(target), op, win,
                                             handle.request)
                             : FS_MPI_WIDEST(Accumulate, BUFFER(origin), PLACE(target), op, win);

    struct call call;
    farside_op_t core_op;
    int error = op_of(op, &core_op);
    if (error == MPI_SUCCESS)
        error = begin(&call, AT_ORIGIN, origin, target, win, handle);
    if (error != MPI_SUCCESS)
        return fs_mpi_raise(win, error);
    leave_out(&call, AT_RESULT);
    return issue_accumulate(&call, origin.address, core_op, NULL);
}

int fs_mpi_get_accumulate(struct fs_mpi_buffer origin, struct fs_mpi_buffer result,
                          struct fs_mpi_target target, MPI_Op op, MPI_Win win,
                          struct fs_mpi_handle handle)
{
    const bool is_hosts = fs_mpi_core(win) == NULL;
    if (is_hosts && !host_can_count(origin.count, result.count, target.count))
        return fs_mpi_unsupported();
    if (is_hosts)
        return handle.wanted ? FS_MPI_WIDEST(Rget_accumulate, BUFFER(origin), BUFFER(result),
                                             PLACE(target), op, win, handle.request)
                             : FS_MPI_WIDEST(Get_accumulate, BUFFER(origin), BUFFER(result),
                                             PLACE(target), op, win);

    struct call call;
    farside_op_t core_op;
    int error = op_of(op, &core_op);
    if (error == MPI_SUCCESS)
        error = begin(&call, AT_RESULT, result, target, win, handle);
    if (error == MPI_SUCCESS && core_op == FARSIDE_OP_NO_OP)
        leave_out(&call, AT_ORIGIN);
    else if (error == MPI_SUCCESS)
        error = read_end(&call, AT_ORIGIN, origin.count, origin.type);
    if (error != MPI_SUCCESS)
        return fs_mpi_raise(win, error);
    return issue_accumulate(&call, origin.address, core_op, &result);
}

/* NOLINTEND(bugprone-narrowing-conversions) */

int fs_mpi_fetch_and_op(const void *origin, void *result, MPI_Datatype type, int rank,
                        MPI_Aint disp, MPI_Op op, MPI_Win win)
{
    if (fs_mpi_core(win) == NULL)
        return fs_mpi_host()->Fetch_and_op(origin, result, type, rank, disp, op, win);
    return fs_mpi_get_accumulate(
        (struct fs_mpi_buffer){origin, 1, type}, (struct fs_mpi_buffer){result, 1, type},
        (struct fs_mpi_target){rank, disp, 1, type}, op, win, (struct fs_mpi_handle){false, NULL});
}

/* A derived type that is only another name for a predefined one counts as that. */
static const farside_type_t *single_element(const struct fs_mpi_type *type)
{
    farside_type_info_t whole = {.size = sizeof whole}, one = {.size = sizeof one};
    if (type->element == NULL)
        return type->type;
    farside_type_info(type->type, &whole);
    farside_type_info(type->element, &one);
    return whole.bytes == one.bytes && whole.true_lower_bound == 0 ? type->element : type->type;
}

int fs_mpi_compare_and_swap(const void *origin, const void *expected, void *result,
                            MPI_Datatype type, int rank, MPI_Aint disp, MPI_Win win)
{
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return fs_mpi_host()->Compare_and_swap(origin, expected, result, type, rank, disp, win);

    const struct fs_mpi_type *known;
    int error = check_disp(rank, disp);
    if (error == MPI_SUCCESS)
        error = fs_mpi_type_of(type, win, &known);
    if (error != MPI_SUCCESS)
        return fs_mpi_raise(win, error);
    return fs_mpi_result(win,
                         farside_compare_and_swap(core, fs_mpi_rank(rank), (uint64_t)disp, expected,
                                                  origin, single_element(known), result));
}
