/*
 * The operations' entry points, and their fast path. Where both ends have the same count of the
 * same known type, a call is two or three lookups and one call of Farside's. All else, and every
 * refusal of the backend's own, is in transfer.c.
 */
#include "error.h"
#include "op.h"
#include "transfer.h"
#include "type.h"
#include "window.h"

#define INLINE static inline __attribute__((always_inline))

#define NO_REQUEST ((struct fs_mpi_handle){false, NULL})

/* Larger counts take the general path, so that a count times a size can't overflow. */
#define MAX_FAST_COUNT (INT64_MAX / 64)

struct fast {
    farside_win_t *core;
    const struct fs_mpi_type *type;
};

INLINE bool is_fast(struct fs_mpi_target target, MPI_Win win, struct fast *fast)
{
    const struct fs_mpi_window *window = fs_mpi_window(win);
    fast->type = fs_mpi_known_type(target.type);
    if (FS_MPI_UNLIKELY(window == NULL || fast->type == NULL))
        return false;
    fast->core = window->core;
    return FS_MPI_LIKELY((target.rank | target.disp) >= 0 &&
                         (uint64_t)target.count <= MAX_FAST_COUNT);
}

INLINE bool matches(struct fs_mpi_buffer buffer, struct fs_mpi_target target)
{
    return FS_MPI_LIKELY(buffer.type == target.type && buffer.count == target.count);
}

INLINE int put(struct fs_mpi_buffer origin, struct fs_mpi_target target, MPI_Win win)
{
    struct fast fast;
    if (!matches(origin, target) || !is_fast(target, win, &fast) ||
        FS_MPI_UNLIKELY(fast.type->plain_bytes == 0))
        return fs_mpi_put(origin, target, win, NO_REQUEST);
    return fs_mpi_result(win,
                         farside_put(fast.core, target.rank, (uint64_t)target.disp, origin.address,
                                     (size_t)target.count * fast.type->plain_bytes));
}

INLINE int get(struct fs_mpi_buffer origin, struct fs_mpi_target target, MPI_Win win)
{
    struct fast fast;
    if (!matches(origin, target) || !is_fast(target, win, &fast) ||
        FS_MPI_UNLIKELY(fast.type->plain_bytes == 0))
        return fs_mpi_get(origin, target, win, NO_REQUEST);
    return fs_mpi_result(win, farside_get(fast.core, target.rank, (uint64_t)target.disp,
                                          (void *)origin.address,
                                          (size_t)target.count * fast.type->plain_bytes));
}

INLINE int accumulate(struct fs_mpi_buffer origin, struct fs_mpi_target target, MPI_Op op,
                      MPI_Win win)
{
    struct fast fast;
    farside_op_t core_op = fs_mpi_op(op);
    if (FS_MPI_UNLIKELY(core_op == 0) || !matches(origin, target) || !is_fast(target, win, &fast))
        return fs_mpi_accumulate(origin, target, op, win, NO_REQUEST);
    return fs_mpi_result(win, farside_accumulate(fast.core, target.rank, (uint64_t)target.disp,
                                                 origin.address, (size_t)target.count,
                                                 fast.type->type, core_op));
}

INLINE int get_accumulate(struct fs_mpi_buffer origin, struct fs_mpi_buffer result,
                          struct fs_mpi_target target, MPI_Op op, MPI_Win win)
{
    struct fast fast;
    farside_op_t core_op = fs_mpi_op(op);
    if (FS_MPI_UNLIKELY(core_op == 0) || !matches(result, target) ||
        (core_op != FARSIDE_OP_NO_OP && !matches(origin, target)) || !is_fast(target, win, &fast))
        return fs_mpi_get_accumulate(origin, result, target, op, win, NO_REQUEST);
    return fs_mpi_result(win,
                         farside_get_accumulate(fast.core, target.rank, (uint64_t)target.disp,
                                                origin.address, (size_t)target.count,
                                                fast.type->type, core_op, (void *)result.address));
}

int PMPI_Fetch_and_op(const void *origin, void *result, MPI_Datatype type, int rank, MPI_Aint disp,
                      MPI_Op op, MPI_Win win)
{
    struct fast fast;
    farside_op_t core_op = fs_mpi_op(op);
    if (FS_MPI_UNLIKELY(core_op == 0) ||
        !is_fast((struct fs_mpi_target){rank, disp, 1, type}, win, &fast))
        return fs_mpi_fetch_and_op(origin, result, type, rank, disp, op, win);
    return fs_mpi_result(win, farside_fetch_and_op(fast.core, rank, (uint64_t)disp, origin,
                                                   fast.type->type, core_op, result));
}
FS_MPI_ALIAS(Fetch_and_op);

int PMPI_Compare_and_swap(const void *origin, const void *expected, void *result, MPI_Datatype type,
                          int rank, MPI_Aint disp, MPI_Win win)
{
    struct fast fast;
    if (!is_fast((struct fs_mpi_target){rank, disp, 1, type}, win, &fast))
        return fs_mpi_compare_and_swap(origin, expected, result, type, rank, disp, win);
    return fs_mpi_result(win, farside_compare_and_swap(fast.core, rank, (uint64_t)disp, expected,
                                                       origin, fast.type->type, result));
}
FS_MPI_ALIAS(Compare_and_swap);

/* The calls below only gather their arguments, which MPI names alike in all of them. */
#define ORIGIN ((struct fs_mpi_buffer){origin, origin_count, origin_type})
#define RESULT ((struct fs_mpi_buffer){result, result_count, result_type})
#define TARGET ((struct fs_mpi_target){rank, disp, target_count, target_type})
#define REQUEST ((struct fs_mpi_handle){true, request})

int PMPI_Put(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
             MPI_Aint disp, int target_count, MPI_Datatype target_type, MPI_Win win)
{
    return put(ORIGIN, TARGET, win);
}
FS_MPI_ALIAS(Put);

int PMPI_Get(void *origin, int origin_count, MPI_Datatype origin_type, int rank, MPI_Aint disp,
             int target_count, MPI_Datatype target_type, MPI_Win win)
{
    return get(ORIGIN, TARGET, win);
}
FS_MPI_ALIAS(Get);

int PMPI_Accumulate(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                    MPI_Aint disp, int target_count, MPI_Datatype target_type, MPI_Op op,
                    MPI_Win win)
{
    return accumulate(ORIGIN, TARGET, op, win);
}
FS_MPI_ALIAS(Accumulate);

int PMPI_Get_accumulate(const void *origin, int origin_count, MPI_Datatype origin_type,
                        void *result, int result_count, MPI_Datatype result_type, int rank,
                        MPI_Aint disp, int target_count, MPI_Datatype target_type, MPI_Op op,
                        MPI_Win win)
{
    return get_accumulate(ORIGIN, RESULT, TARGET, op, win);
}
FS_MPI_ALIAS(Get_accumulate);

int PMPI_Rput(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
              MPI_Aint disp, int target_count, MPI_Datatype target_type, MPI_Win win,
              MPI_Request *request)
{
    return fs_mpi_put(ORIGIN, TARGET, win, REQUEST);
}
FS_MPI_ALIAS(Rput);

int PMPI_Rget(void *origin, int origin_count, MPI_Datatype origin_type, int rank, MPI_Aint disp,
              int target_count, MPI_Datatype target_type, MPI_Win win, MPI_Request *request)
{
    return fs_mpi_get(ORIGIN, TARGET, win, REQUEST);
}
FS_MPI_ALIAS(Rget);

int PMPI_Raccumulate(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                     MPI_Aint disp, int target_count, MPI_Datatype target_type, MPI_Op op,
                     MPI_Win win, MPI_Request *request)
{
    return fs_mpi_accumulate(ORIGIN, TARGET, op, win, REQUEST);
}
FS_MPI_ALIAS(Raccumulate);

int PMPI_Rget_accumulate(const void *origin, int origin_count, MPI_Datatype origin_type,
                         void *result, int result_count, MPI_Datatype result_type, int rank,
                         MPI_Aint disp, int target_count, MPI_Datatype target_type, MPI_Op op,
                         MPI_Win win, MPI_Request *request)
{
    return fs_mpi_get_accumulate(ORIGIN, RESULT, TARGET, op, win, REQUEST);
}
FS_MPI_ALIAS(Rget_accumulate);

#if FS_MPI_HAS_LARGE_COUNTS
int PMPI_Put_c(const void *origin, MPI_Count origin_count, MPI_Datatype origin_type, int rank,
               MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type, MPI_Win win)
{
    return put(ORIGIN, TARGET, win);
}
FS_MPI_ALIAS(Put_c);

int PMPI_Get_c(void *origin, MPI_Count origin_count, MPI_Datatype origin_type, int rank,
               MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type, MPI_Win win)
{
    return get(ORIGIN, TARGET, win);
}
FS_MPI_ALIAS(Get_c);

int PMPI_Accumulate_c(const void *origin, MPI_Count origin_count, MPI_Datatype origin_type,
                      int rank, MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type,
                      MPI_Op op, MPI_Win win)
{
    return accumulate(ORIGIN, TARGET, op, win);
}
FS_MPI_ALIAS(Accumulate_c);

int PMPI_Get_accumulate_c(const void *origin, MPI_Count origin_count, MPI_Datatype origin_type,
                          void *result, MPI_Count result_count, MPI_Datatype result_type, int rank,
                          MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type,
                          MPI_Op op, MPI_Win win)
{
    return get_accumulate(ORIGIN, RESULT, TARGET, op, win);
}
FS_MPI_ALIAS(Get_accumulate_c);

int PMPI_Rput_c(const void *origin, MPI_Count origin_count, MPI_Datatype origin_type, int rank,
                MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type, MPI_Win win,
                MPI_Request *request)
{
    return fs_mpi_put(ORIGIN, TARGET, win, REQUEST);
}
FS_MPI_ALIAS(Rput_c);

int PMPI_Rget_c(void *origin, MPI_Count origin_count, MPI_Datatype origin_type, int rank,
                MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type, MPI_Win win,
                MPI_Request *request)
{
    return fs_mpi_get(ORIGIN, TARGET, win, REQUEST);
}
FS_MPI_ALIAS(Rget_c);

int PMPI_Raccumulate_c(const void *origin, MPI_Count origin_count, MPI_Datatype origin_type,
                       int rank, MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type,
                       MPI_Op op, MPI_Win win, MPI_Request *request)
{
    return fs_mpi_accumulate(ORIGIN, TARGET, op, win, REQUEST);
}
FS_MPI_ALIAS(Raccumulate_c);

int PMPI_Rget_accumulate_c(const void *origin, MPI_Count origin_count, MPI_Datatype origin_type,
                           void *result, MPI_Count result_count, MPI_Datatype result_type, int rank,
                           MPI_Aint disp, MPI_Count target_count, MPI_Datatype target_type,
                           MPI_Op op, MPI_Win win, MPI_Request *request)
{
    return fs_mpi_get_accumulate(ORIGIN, RESULT, TARGET, op, win, REQUEST);
}
FS_MPI_ALIAS(Rget_accumulate_c);
#endif
