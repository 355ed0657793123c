/*
 * The operations' entry points, and their fast paths. Where the types are known, a call is a few
 * lookups and one call of Farside's. All else, and every refusal of the backend's own, is in
 * transfer.c.
 */
#include "error.h"
#include "op.h"
#include "request.h"
#include "transfer.h"
#include "type.h"
#include "window.h"

#define INLINE static inline __attribute__((always_inline))
/* A way off the fast path that takes the same arguments, so that the fast path needs less stack. */
#define DETOUR static __attribute__((noinline))

/* Larger counts take the general path, so that a count times a size can't overflow. */
#define MAX_FAST_COUNT (INT64_MAX / 64)

/* Negative arguments are errors or MPI_PROC_NULL, which are both rare. */
INLINE bool is_ordinary(int rank, MPI_Aint disp, MPI_Count count)
{
    return (rank | count | disp) >= 0 && count <= MAX_FAST_COUNT;
}

/* ---- Any known types, and perhaps a request ------------------------------------------------- */

struct end {
    farside_layout_t layout;
    const farside_type_t *element;
};

INLINE bool is_known(MPI_Count count, MPI_Datatype handle, MPI_Win win, struct end *end)
{
    const struct fs_mpi_type *type = fs_mpi_known_type(handle);
    if (FS_MPI_UNLIKELY(type == NULL))
        type = fs_mpi_type_try(handle, win);
    if (FS_MPI_UNLIKELY(type == NULL || count < 0))
        return false;
    *end = (struct end){farside_layout((size_t)count, type->type), type->element};
    return true;
}

struct typed {
    farside_win_t *core;
    struct end target, local;
};

INLINE bool is_typed(struct fs_mpi_buffer local, struct fs_mpi_target target, MPI_Win win,
                     struct fs_mpi_handle handle, struct typed *typed)
{
    if (FS_MPI_UNLIKELY((target.rank | target.disp) < 0 ||
                        (handle.wanted && handle.request == NULL) ||
                        (typed->core = fs_mpi_core(win)) == NULL ||
                        !is_known(target.count, target.type, win, &typed->target)))
        return false;
    if (local.type != target.type || local.count != target.count)
        return FS_MPI_LIKELY(is_known(local.count, local.type, win, &typed->local));
    typed->local = typed->target;
    return true;
}

INLINE bool have_one_element(struct end target, struct end other)
{
    return FS_MPI_LIKELY(target.element != NULL && other.element == target.element);
}

/* `*operation` is read only now, after the call that has given `status`. */
INLINE int conclude(MPI_Win win, farside_status_t status, farside_request_t *const *operation,
                    struct fs_mpi_handle handle)
{
    if (!handle.wanted || FS_MPI_UNLIKELY(status != FARSIDE_OK))
        return fs_mpi_result(win, status);
    if (FS_MPI_UNLIKELY(*operation != NULL || !fs_mpi_done.is_known))
        return fs_mpi_raise(win, fs_mpi_request_create(win, *operation, handle.request));
    *handle.request = fs_mpi_done.request;
    return MPI_SUCCESS;
}

INLINE int put_typed(struct fs_mpi_buffer origin, struct fs_mpi_target target, MPI_Win win,
                     struct fs_mpi_handle handle)
{
    struct typed typed;
    farside_request_t *operation = NULL;
    if (!is_typed(origin, target, win, handle, &typed))
        return fs_mpi_put(origin, target, win, handle);
    return conclude(win,
                    farside_put_typed(typed.core, target.rank, (uint64_t)target.disp,
                                      typed.target.layout, origin.address, typed.local.layout,
                                      handle.wanted ? &operation : NULL),
                    &operation, handle);
}

INLINE int get_typed(struct fs_mpi_buffer origin, struct fs_mpi_target target, MPI_Win win,
                     struct fs_mpi_handle handle)
{
    struct typed typed;
    farside_request_t *operation = NULL;
    if (!is_typed(origin, target, win, handle, &typed))
        return fs_mpi_get(origin, target, win, handle);
    return conclude(win,
                    farside_get_typed(typed.core, target.rank, (uint64_t)target.disp,
                                      typed.target.layout, (void *)origin.address,
                                      typed.local.layout, handle.wanted ? &operation : NULL),
                    &operation, handle);
}

INLINE int accumulate_typed(struct fs_mpi_buffer origin, struct fs_mpi_target target, MPI_Op op,
                            MPI_Win win, struct fs_mpi_handle handle)
{
    struct typed typed;
    farside_request_t *operation = NULL;
    const farside_op_t core_op = fs_mpi_op(op);
    if (core_op == 0 || !is_typed(origin, target, win, handle, &typed) ||
        !have_one_element(typed.target, typed.local))
        return fs_mpi_accumulate(origin, target, op, win, handle);
    return conclude(win,
                    farside_accumulate_typed(typed.core, target.rank, (uint64_t)target.disp,
                                             typed.target.layout, origin.address,
                                             typed.local.layout, core_op,
                                             handle.wanted ? &operation : NULL),
                    &operation, handle);
}

INLINE int get_accumulate_typed(struct fs_mpi_buffer origin, struct fs_mpi_buffer result,
                                struct fs_mpi_target target, MPI_Op op, MPI_Win win,
                                struct fs_mpi_handle handle)
{
    struct typed typed;
    struct end source = {farside_layout(0, FARSIDE_UINT8), NULL};
    farside_request_t *operation = NULL;
    const farside_op_t core_op = fs_mpi_op(op);
    if (core_op == 0 || !is_typed(result, target, win, handle, &typed) ||
        !have_one_element(typed.target, typed.local) ||
        (core_op != FARSIDE_OP_NO_OP && (!is_known(origin.count, origin.type, win, &source) ||
                                         !have_one_element(typed.target, source))))
        return fs_mpi_get_accumulate(origin, result, target, op, win, handle);
    return conclude(win,
                    farside_get_accumulate_typed(
                        typed.core, target.rank, (uint64_t)target.disp, typed.target.layout,
                        origin.address, source.layout, core_op, (void *)result.address,
                        typed.local.layout, handle.wanted ? &operation : NULL),
                    &operation, handle);
}

/* ---- The same count of the same type at every end, and no request --------------------------- */

/* A put or get of plain bytes. */
struct plain {
    farside_win_t *core;
    size_t bytes;
};

INLINE bool is_plain(int rank, MPI_Aint disp, MPI_Count count, MPI_Datatype type, MPI_Win win,
                     struct plain *plain)
{
    if (!is_ordinary(rank, disp, count) || (plain->core = fs_mpi_core(win)) == NULL)
        return false;
    size_t size = fs_mpi_plain_size(type);
    plain->bytes = (size_t)count * size;
    return size != 0;
}

DETOUR int put_generally(const void *origin, MPI_Count origin_count, MPI_Datatype origin_type,
                         int rank, MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type,
                         MPI_Win win)
{
    return put_typed(ORIGIN, TARGET, win, NO_REQUEST);
}

INLINE int put(const void *origin, MPI_Count origin_count, MPI_Datatype origin_type, int rank,
               MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type, MPI_Win win)
{
    struct plain plain;
    if (FS_MPI_UNLIKELY(origin_type != target_type || origin_count != target_count ||
                        !is_plain(rank, disp, target_count, target_type, win, &plain)))
        return put_generally(origin, origin_count, origin_type, rank, disp, target_count,
                             target_type, win);
    return fs_mpi_result(win, farside_put(plain.core, rank, (uint64_t)disp, origin, plain.bytes));
}

DETOUR int get_generally(void *origin, MPI_Count origin_count, MPI_Datatype origin_type, int rank,
                         MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type,
                         MPI_Win win)
{
    return get_typed(ORIGIN, TARGET, win, NO_REQUEST);
}

INLINE int get(void *origin, MPI_Count origin_count, MPI_Datatype origin_type, int rank,
               MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type, MPI_Win win)
{
    struct plain plain;
    if (FS_MPI_UNLIKELY(origin_type != target_type || origin_count != target_count ||
                        !is_plain(rank, disp, target_count, target_type, win, &plain)))
        return get_generally(origin, origin_count, origin_type, rank, disp, target_count,
                             target_type, win);
    return fs_mpi_result(win, farside_get(plain.core, rank, (uint64_t)disp, origin, plain.bytes));
}

/* A call of the accumulate family, with one type throughout. */
struct fast {
    farside_win_t *core;
    const struct fs_mpi_type *type;
};

INLINE bool is_fast(int rank, MPI_Aint disp, MPI_Count count, MPI_Datatype type, MPI_Win win,
                    struct fast *fast)
{
    *fast = (struct fast){fs_mpi_core(win), fs_mpi_known_type(type)};
    return FS_MPI_LIKELY(fast->core != NULL && fast->type != NULL && fast->type->element != NULL &&
                         is_ordinary(rank, disp, count));
}

INLINE bool is_single(int rank, MPI_Aint disp, MPI_Datatype type, MPI_Win win, struct fast *fast)
{
    return is_fast(rank, disp, 1, type, win, fast) && FS_MPI_LIKELY(fast->type->owned == NULL);
}

DETOUR int accumulate_generally(const FS_MPI_ORIGIN(MPI_Count), FS_MPI_TARGET(MPI_Count), MPI_Op op,
                                MPI_Win win)
{
    return accumulate_typed(ORIGIN, TARGET, op, win, NO_REQUEST);
}

INLINE int accumulate(const void *origin, MPI_Count origin_count, MPI_Datatype origin_type,
                      int rank, MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type,
                      MPI_Op op, MPI_Win win)
{
    struct fast fast;
    farside_op_t core_op;
    if (FS_MPI_UNLIKELY(origin_type != target_type || origin_count != target_count ||
                        (core_op = fs_mpi_op(op)) == 0 ||
                        !is_fast(rank, disp, target_count, target_type, win, &fast)))
        return accumulate_generally(FS_MPI_ORIGIN_ARGS, FS_MPI_TARGET_ARGS, op, win);
    return fs_mpi_result(win, farside_accumulate(fast.core, rank, (uint64_t)disp, origin,
                                                 (size_t)target_count, fast.type->type, core_op));
}

DETOUR int get_accumulate_generally(const FS_MPI_ORIGIN(MPI_Count), void *result,
                                    MPI_Count result_count, MPI_Datatype result_type,
                                    FS_MPI_TARGET(MPI_Count), MPI_Op op, MPI_Win win)
{
    return get_accumulate_typed(ORIGIN, RESULT, TARGET, op, win, NO_REQUEST);
}

INLINE int get_accumulate(const void *origin, MPI_Count origin_count, MPI_Datatype origin_type,
                          void *result, MPI_Count result_count, MPI_Datatype result_type, int rank,
                          MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type,
                          MPI_Op op, MPI_Win win)
{
    struct fast fast;
    farside_op_t core_op = fs_mpi_op(op);
    bool origin_fits =
        core_op == FARSIDE_OP_NO_OP || (origin_type == target_type && origin_count == target_count);
    if (FS_MPI_UNLIKELY(core_op == 0 || !origin_fits || result_type != target_type ||
                        result_count != target_count ||
                        !is_fast(rank, disp, target_count, target_type, win, &fast)))
        return get_accumulate_generally(FS_MPI_ORIGIN_ARGS, result, result_count, result_type,
                                        FS_MPI_TARGET_ARGS, op, win);
    return fs_mpi_result(win, farside_get_accumulate(fast.core, rank, (uint64_t)disp, origin,
                                                     (size_t)target_count, fast.type->type, core_op,
                                                     result));
}

/* ---- The entry points ----------------------------------------------------------------------- */

int PMPI_Fetch_and_op(const void *origin, void *result, MPI_Datatype type, int rank, MPI_Aint disp,
                      MPI_Op op, MPI_Win win)
{
    FS_MPI_ENTER();
    struct fast fast;
    farside_op_t core_op = fs_mpi_op(op);
    if (FS_MPI_UNLIKELY(core_op == 0) || !is_single(rank, disp, type, win, &fast))
        return fs_mpi_fetch_and_op(origin, result, type, rank, disp, op, win);
    return fs_mpi_result(win, farside_fetch_and_op(fast.core, rank, (uint64_t)disp, origin,
                                                   fast.type->type, core_op, result));
}

int PMPI_Compare_and_swap(const void *origin, const void *expected, void *result, MPI_Datatype type,
                          int rank, MPI_Aint disp, MPI_Win win)
{
    FS_MPI_ENTER();
    struct fast fast;
    if (!is_single(rank, disp, type, win, &fast))
        return fs_mpi_compare_and_swap(origin, expected, result, type, rank, disp, win);
    return fs_mpi_result(win, farside_compare_and_swap(fast.core, rank, (uint64_t)disp, expected,
                                                       origin, fast.type->type, result));
}

int PMPI_Put(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
             MPI_Aint disp, int target_count, MPI_Datatype target_type, MPI_Win win)
{
    FS_MPI_ENTER();
    return put(origin, origin_count, origin_type, rank, disp, target_count, target_type, win);
}

int PMPI_Get(void *origin, int origin_count, MPI_Datatype origin_type, int rank, MPI_Aint disp,
             int target_count, MPI_Datatype target_type, MPI_Win win)
{
    FS_MPI_ENTER();
    return get(origin, origin_count, origin_type, rank, disp, target_count, target_type, win);
}

int PMPI_Accumulate(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                    MPI_Aint disp, int target_count, MPI_Datatype target_type, MPI_Op op,
                    MPI_Win win)
{
    FS_MPI_ENTER();
    return accumulate(origin, origin_count, origin_type, rank, disp, target_count, target_type, op,
                      win);
}

int PMPI_Get_accumulate(const void *origin, int origin_count, MPI_Datatype origin_type,
                        void *result, int result_count, MPI_Datatype result_type, int rank,
                        MPI_Aint disp, int target_count, MPI_Datatype target_type, MPI_Op op,
                        MPI_Win win)
{
    FS_MPI_ENTER();
    return get_accumulate(origin, origin_count, origin_type, result, result_count, result_type,
                          rank, disp, target_count, target_type, op, win);
}

int PMPI_Rput(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
              MPI_Aint disp, int target_count, MPI_Datatype target_type, MPI_Win win,
              MPI_Request *request)
{
    FS_MPI_ENTER();
    return put_typed(ORIGIN, TARGET, win, REQUEST);
}

int PMPI_Rget(void *origin, int origin_count, MPI_Datatype origin_type, int rank, MPI_Aint disp,
              int target_count, MPI_Datatype target_type, MPI_Win win, MPI_Request *request)
{
    FS_MPI_ENTER();
    return get_typed(ORIGIN, TARGET, win, REQUEST);
}

int PMPI_Raccumulate(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                     MPI_Aint disp, int target_count, MPI_Datatype target_type, MPI_Op op,
                     MPI_Win win, MPI_Request *request)
{
    FS_MPI_ENTER();
    return accumulate_typed(ORIGIN, TARGET, op, win, REQUEST);
}

int PMPI_Rget_accumulate(const void *origin, int origin_count, MPI_Datatype origin_type,
                         void *result, int result_count, MPI_Datatype result_type, int rank,
                         MPI_Aint disp, int target_count, MPI_Datatype target_type, MPI_Op op,
                         MPI_Win win, MPI_Request *request)
{
    FS_MPI_ENTER();
    return get_accumulate_typed(ORIGIN, RESULT, TARGET, op, win, REQUEST);
}

int PMPI_Put_c(const void *origin, MPI_Count origin_count, MPI_Datatype origin_type, int rank,
               MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type, MPI_Win win)
{
    FS_MPI_ENTER();
    return put(origin, origin_count, origin_type, rank, disp, target_count, target_type, win);
}

int PMPI_Get_c(void *origin, MPI_Count origin_count, MPI_Datatype origin_type, int rank,
               MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type, MPI_Win win)
{
    FS_MPI_ENTER();
    return get(origin, origin_count, origin_type, rank, disp, target_count, target_type, win);
}

int PMPI_Accumulate_c(const void *origin, MPI_Count origin_count, MPI_Datatype origin_type,
                      int rank, MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type,
                      MPI_Op op, MPI_Win win)
{
    FS_MPI_ENTER();
    return accumulate(origin, origin_count, origin_type, rank, disp, target_count, target_type, op,
                      win);
}

int PMPI_Get_accumulate_c(const void *origin, MPI_Count origin_count, MPI_Datatype origin_type,
                          void *result, MPI_Count result_count, MPI_Datatype result_type, int rank,
                          MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type,
                          MPI_Op op, MPI_Win win)
{
    FS_MPI_ENTER();
    return get_accumulate(origin, origin_count, origin_type, result, result_count, result_type,
                          rank, disp, target_count, target_type, op, win);
}

int PMPI_Rput_c(const void *origin, MPI_Count origin_count, MPI_Datatype origin_type, int rank,
                MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type, MPI_Win win,
                MPI_Request *request)
{
    FS_MPI_ENTER();
    return put_typed(ORIGIN, TARGET, win, REQUEST);
}

int PMPI_Rget_c(void *origin, MPI_Count origin_count, MPI_Datatype origin_type, int rank,
                MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type, MPI_Win win,
                MPI_Request *request)
{
    FS_MPI_ENTER();
    return get_typed(ORIGIN, TARGET, win, REQUEST);
}

int PMPI_Raccumulate_c(const void *origin, MPI_Count origin_count, MPI_Datatype origin_type,
                       int rank, MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type,
                       MPI_Op op, MPI_Win win, MPI_Request *request)
{
    FS_MPI_ENTER();
    return accumulate_typed(ORIGIN, TARGET, op, win, REQUEST);
}

int PMPI_Rget_accumulate_c(const void *origin, MPI_Count origin_count, MPI_Datatype origin_type,
                           void *result, MPI_Count result_count, MPI_Datatype result_type, int rank,
                           MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type,
                           MPI_Op op, MPI_Win win, MPI_Request *request)
{
    FS_MPI_ENTER();
    return get_accumulate_typed(ORIGIN, RESULT, TARGET, op, win, REQUEST);
}
