/*
 * The routines of OpenSHMEM, as lists. Programs include <shmem.h>, and not this file.
 *
 * A typed list calls R(result, N, name, parameters, arguments) for shmem<N><name>, where N is the
 * name of the type T. Any other calls R(result, name, parameters) for shmem<name>.
 */
#ifndef FARSIDE_SHMEM_ROUTINES_H
#define FARSIDE_SHMEM_ROUTINES_H

#include "shmem_types.h"

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */

/* ---- Those that also have a form with a context --------------------------------------------- */

#define FARSIDE_SHMEM_BLOCKS(R, T, N, put, get)                                                    \
    R(void, N, put, (T *dest, const T *source, size_t nelems, int pe), (dest, source, nelems, pe)) \
    R(void, N, get, (T *dest, const T *source, size_t nelems, int pe), (dest, source, nelems, pe)) \
    R(void, N, put##_nbi, (T *dest, const T *source, size_t nelems, int pe),                       \
      (dest, source, nelems, pe))                                                                  \
    R(void, N, get##_nbi, (T *dest, const T *source, size_t nelems, int pe),                       \
      (dest, source, nelems, pe))                                                                  \
    R(void, N, put##_signal,                                                                       \
      (T *dest, const T *source, size_t nelems, uint64_t *sig_addr, uint64_t signal, int sig_op,   \
       int pe), (dest, source, nelems, sig_addr, signal, sig_op, pe))                              \
    R(void, N, put##_signal_nbi,                                                                   \
      (T *dest, const T *source, size_t nelems, uint64_t *sig_addr, uint64_t signal, int sig_op,   \
       int pe), (dest, source, nelems, sig_addr, signal, sig_op, pe))

#define FARSIDE_SHMEM_STRIDED(R, T, N, elements, blocks)                                           \
    R(void, N, elements,                                                                           \
      (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe),             \
      (dest, source, dst, sst, nelems, pe))                                                        \
    R(void, N, blocks,                                                                             \
      (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize, size_t nblocks,       \
       int pe), (dest, source, dst, sst, bsize, nblocks, pe))

#define FARSIDE_SHMEM_TRANSFERS(R, T, N)                                                           \
    R(void, N, _p, (T *dest, T value, int pe), (dest, value, pe))                                  \
    R(T, N, _g, (const T *source, int pe), (source, pe))                                           \
    FARSIDE_SHMEM_BLOCKS(R, T, N, _put, _get)                                                      \
    FARSIDE_SHMEM_STRIDED(R, T, N, _iput, _ibput)                                                  \
    FARSIDE_SHMEM_STRIDED(R, T, N, _iget, _ibget)

#define FARSIDE_SHMEM_SIZED_TRANSFERS(R, bits)                                                     \
    FARSIDE_SHMEM_BLOCKS(R, void, , _put##bits, _get##bits)                                        \
    FARSIDE_SHMEM_STRIDED(R, void, , _iput##bits, _ibput##bits)                                    \
    FARSIDE_SHMEM_STRIDED(R, void, , _iget##bits, _ibget##bits)

#define FARSIDE_SHMEM_UPDATES(R, T, N, op)                                                         \
    R(void, N, _atomic##op, (T *dest, T value, int pe), (dest, value, pe))                         \
    R(T, N, _atomic_fetch##op, (T *dest, T value, int pe), (dest, value, pe))                      \
    R(void, N, _atomic_fetch##op##_nbi, (T *fetch, T *dest, T value, int pe),                      \
      (fetch, dest, value, pe))

#define FARSIDE_SHMEM_ARITHMETIC_ATOMICS(R, T, N)                                                  \
    FARSIDE_SHMEM_UPDATES(R, T, N, _add)                                                           \
    R(void, N, _atomic_inc, (T *dest, int pe), (dest, pe))                                         \
    R(T, N, _atomic_fetch_inc, (T *dest, int pe), (dest, pe))                                      \
    R(void, N, _atomic_fetch_inc_nbi, (T *fetch, T *dest, int pe), (fetch, dest, pe))              \
    R(T, N, _atomic_compare_swap, (T *dest, T cond, T value, int pe), (dest, cond, value, pe))     \
    R(void, N, _atomic_compare_swap_nbi, (T *fetch, T *dest, T cond, T value, int pe),             \
      (fetch, dest, cond, value, pe))

#define FARSIDE_SHMEM_COPYING_ATOMICS(R, T, N)                                                     \
    R(T, N, _atomic_fetch, (const T *source, int pe), (source, pe))                                \
    R(void, N, _atomic_fetch_nbi, (T *fetch, const T *source, int pe), (fetch, source, pe))        \
    R(void, N, _atomic_set, (T *dest, T value, int pe), (dest, value, pe))                         \
    R(T, N, _atomic_swap, (T *dest, T value, int pe), (dest, value, pe))                           \
    R(void, N, _atomic_swap_nbi, (T *fetch, T *dest, T value, int pe), (fetch, dest, value, pe))

#define FARSIDE_SHMEM_BITWISE_ATOMICS(R, T, N)                                                     \
    FARSIDE_SHMEM_UPDATES(R, T, N, _and)                                                           \
    FARSIDE_SHMEM_UPDATES(R, T, N, _or)                                                            \
    FARSIDE_SHMEM_UPDATES(R, T, N, _xor)

#define FARSIDE_SHMEM_SIGNALS(R)                                                                   \
    R(void, , _signal_add, (uint64_t *sig_addr, uint64_t signal, int pe), (sig_addr, signal, pe))  \
    R(void, , _signal_set, (uint64_t *sig_addr, uint64_t signal, int pe), (sig_addr, signal, pe))

#define FARSIDE_SHMEM_TYPED_WITH_CONTEXT(R, which)                                                 \
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_RMA, which, FARSIDE_SHMEM_TRANSFERS, R)                       \
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_AMO, which, FARSIDE_SHMEM_ARITHMETIC_ATOMICS, R)              \
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_EXT, which, FARSIDE_SHMEM_COPYING_ATOMICS, R)                 \
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_MASK, which, FARSIDE_SHMEM_BITWISE_ATOMICS, R)

#define FARSIDE_SHMEM_WITH_CONTEXT(R)                                                              \
    FARSIDE_SHMEM_TYPED_WITH_CONTEXT(R, ALL)                                                       \
    FARSIDE_SHMEM_EACH_SIZE(FARSIDE_SHMEM_SIZED_TRANSFERS, R)                                      \
    FARSIDE_SHMEM_BLOCKS(R, void, , _putmem, _getmem)                                              \
    FARSIDE_SHMEM_SIGNALS(R)                                                                       \
    R(void, , _pe_quiet, (const int *target_pes, size_t npes), (target_pes, npes))

/* ---- The other typed ones ------------------------------------------------------------------- */

/* `V` is what the variables are compared with: a value, or an array of them. */
#define FARSIDE_SHMEM_SETS(R, T, N, all, verb, form, V)                                            \
    R(all, N, verb##_all##form, (T *ivars, size_t nelems, const int *status, int cmp, V cmp_value),\
      (ivars, nelems, status, cmp, cmp_value))                                                     \
    R(size_t, N, verb##_any##form,                                                                 \
      (T *ivars, size_t nelems, const int *status, int cmp, V cmp_value),                          \
      (ivars, nelems, status, cmp, cmp_value))                                                     \
    R(size_t, N, verb##_some##form,                                                                \
      (T *ivars, size_t nelems, size_t *indices, const int *status, int cmp, V cmp_value),         \
      (ivars, nelems, indices, status, cmp, cmp_value))

#define FARSIDE_SHMEM_WAITS(R, T, N)                                                               \
    R(void, N, _wait_until, (T *ivar, int cmp, T cmp_value), (ivar, cmp, cmp_value))               \
    R(int, N, _test, (T *ivar, int cmp, T cmp_value), (ivar, cmp, cmp_value))                      \
    FARSIDE_SHMEM_SETS(R, T, N, void, _wait_until, , T)                                            \
    FARSIDE_SHMEM_SETS(R, T, N, void, _wait_until, _vector, const T *)                             \
    FARSIDE_SHMEM_SETS(R, T, N, int, _test, , T)                                                   \
    FARSIDE_SHMEM_SETS(R, T, N, int, _test, _vector, const T *)

#define FARSIDE_SHMEM_COLLECTIVE(R, T, N, name)                                                    \
    R(int, N, name, (shmem_team_t team, T *dest, const T *source, size_t nelems),                  \
      (team, dest, source, nelems))

#define FARSIDE_SHMEM_MOVES(R, T, N, form)                                                         \
    R(int, N, _broadcast##form,                                                                    \
      (shmem_team_t team, T *dest, const T *source, size_t nelems, int PE_root),                   \
      (team, dest, source, nelems, PE_root))                                                       \
    FARSIDE_SHMEM_COLLECTIVE(R, T, N, _collect##form)                                              \
    FARSIDE_SHMEM_COLLECTIVE(R, T, N, _fcollect##form)                                             \
    FARSIDE_SHMEM_COLLECTIVE(R, T, N, _alltoall##form)                                             \
    R(int, N, _alltoalls##form,                                                                    \
      (shmem_team_t team, T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems),  \
      (team, dest, source, dst, sst, nelems))

#define FARSIDE_SHMEM_COLLECTIVES(R, T, N)                                                         \
    FARSIDE_SHMEM_MOVES(R, T, N, )                                                                 \
    FARSIDE_SHMEM_COLLECTIVE(R, T, N, _min_reduce)                                                 \
    FARSIDE_SHMEM_COLLECTIVE(R, T, N, _max_reduce)

#define FARSIDE_SHMEM_SUMS(R, T, N)                                                                \
    FARSIDE_SHMEM_COLLECTIVE(R, T, N, _sum_reduce)                                                 \
    FARSIDE_SHMEM_COLLECTIVE(R, T, N, _prod_reduce)                                                \
    FARSIDE_SHMEM_COLLECTIVE(R, T, N, _sum_inscan)                                                 \
    FARSIDE_SHMEM_COLLECTIVE(R, T, N, _sum_exscan)

#define FARSIDE_SHMEM_BITWISE_REDUCTIONS(R, T, N)                                                  \
    FARSIDE_SHMEM_COLLECTIVE(R, T, N, _and_reduce)                                                 \
    FARSIDE_SHMEM_COLLECTIVE(R, T, N, _or_reduce)                                                  \
    FARSIDE_SHMEM_COLLECTIVE(R, T, N, _xor_reduce)

#define FARSIDE_SHMEM_TYPED(R, which)                                                              \
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_WAIT, which, FARSIDE_SHMEM_WAITS, R)                          \
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_RMA, which, FARSIDE_SHMEM_COLLECTIVES, R)                     \
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_SUM, which, FARSIDE_SHMEM_SUMS, R)                            \
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_BITS, which, FARSIDE_SHMEM_BITWISE_REDUCTIONS, R)

/* ---- Those with no type --------------------------------------------------------------------- */

#define FARSIDE_SHMEM_UNTYPED(R)                                                                   \
    R(void, _init, (void))                                                                         \
    R(int, _init_thread, (int requested, int *provided))                                           \
    R(void, _finalize, (void))                                                                     \
    R(FARSIDE_SHMEM_NORETURN void, _global_exit, (int status))                                     \
    R(void, _query_initialized, (int *initialized))                                                \
    R(void, _query_thread, (int *provided))                                                        \
    R(int, _my_pe, (void))                                                                         \
    R(int, _n_pes, (void))                                                                         \
    R(int, _pe_accessible, (int pe))                                                               \
    R(int, _addr_accessible, (const void *addr, int pe))                                           \
    R(void *, _ptr, (const void *dest, int pe))                                                    \
    R(void *, _team_ptr, (shmem_team_t team, const void *dest, int pe))                            \
    R(void, _info_get_version, (int *major, int *minor))                                           \
    R(void, _info_get_name, (char *name))                                                          \
    R(void, _pcontrol, (int level, ...))                                                           \
                                                                                                   \
    R(void *, _malloc, (size_t size))                                                              \
    R(void *, _malloc_with_hints, (size_t size, long hints))                                       \
    R(void *, _calloc, (size_t count, size_t size))                                                \
    R(void *, _align, (size_t alignment, size_t size))                                             \
    R(void *, _realloc, (void *ptr, size_t size))                                                  \
    R(void, _free, (void *ptr))                                                                    \
                                                                                                   \
    R(int, _team_my_pe, (shmem_team_t team))                                                       \
    R(int, _team_n_pes, (shmem_team_t team))                                                       \
    R(int, _team_get_config, (shmem_team_t team, long config_mask, shmem_team_config_t *config))   \
    R(int, _team_translate_pe, (shmem_team_t src_team, int src_pe, shmem_team_t dest_team))        \
    R(int, _team_split_strided,                                                                    \
      (shmem_team_t parent_team, int start, int stride, int size,                                  \
       const shmem_team_config_t *config, long config_mask, shmem_team_t *new_team))               \
    R(int, _team_split_2d,                                                                         \
      (shmem_team_t parent_team, int xrange, const shmem_team_config_t *xaxis_config,              \
       long xaxis_mask, shmem_team_t *xaxis_team, const shmem_team_config_t *yaxis_config,         \
       long yaxis_mask, shmem_team_t *yaxis_team))                                                 \
    R(void, _team_destroy, (shmem_team_t team))                                                    \
                                                                                                   \
    R(int, _ctx_create, (long options, shmem_ctx_t *ctx))                                          \
    R(int, _team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t *ctx))                  \
    R(void, _ctx_destroy, (shmem_ctx_t ctx))                                                       \
    R(int, _ctx_get_team, (shmem_ctx_t ctx, shmem_team_t *team))                                   \
    R(void, _ctx_session_start,                                                                    \
      (shmem_ctx_t ctx, long options, const shmem_ctx_session_config_t *config, long config_mask)) \
    R(void, _ctx_session_stop, (shmem_ctx_t ctx))                                                  \
                                                                                                   \
    R(void, _fence, (void))                                                                        \
    R(void, _ctx_fence, (shmem_ctx_t ctx))                                                         \
    R(void, _quiet, (void))                                                                        \
    R(void, _ctx_quiet, (shmem_ctx_t ctx))                                                         \
    R(void, _barrier_all, (void))                                                                  \
    R(void, _sync_all, (void))                                                                     \
    R(int, _team_sync, (shmem_team_t team))                                                        \
    R(uint64_t, _signal_fetch, (const uint64_t *sig_addr))                                         \
    R(uint64_t, _signal_wait_until, (uint64_t *sig_addr, int cmp, uint64_t cmp_value))             \
    R(void, _set_lock, (long *lock))                                                               \
    R(int, _test_lock, (long *lock))                                                               \
    R(void, _clear_lock, (long *lock))

/* ---- Deprecated ----------------------------------------------------------------------------- */

#define FARSIDE_SHMEM_ACTIVE_SET int PE_start, int logPE_stride, int PE_size

#define FARSIDE_SHMEM_OLD_ARITHMETIC_ATOMICS(R, T, N)                                              \
    R(T, N, _cswap, (T *dest, T cond, T value, int pe), (dest, cond, value, pe))                   \
    R(T, N, _finc, (T *dest, int pe), (dest, pe))                                                  \
    R(void, N, _inc, (T *dest, int pe), (dest, pe))                                                \
    R(T, N, _fadd, (T *dest, T value, int pe), (dest, value, pe))                                  \
    R(void, N, _add, (T *dest, T value, int pe), (dest, value, pe))

#define FARSIDE_SHMEM_OLD_COPYING_ATOMICS(R, T, N)                                                 \
    R(T, N, _fetch, (const T *source, int pe), (source, pe))                                       \
    R(void, N, _set, (T *dest, T value, int pe), (dest, value, pe))                                \
    R(T, N, _swap, (T *dest, T value, int pe), (dest, value, pe))

#define FARSIDE_SHMEM_OLD_ATOMICS(R, which)                                                        \
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_AMO, which, FARSIDE_SHMEM_OLD_ARITHMETIC_ATOMICS, R)          \
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_EXT, which, FARSIDE_SHMEM_OLD_COPYING_ATOMICS, R)

#define FARSIDE_SHMEM_TO_ALL(R, T, name)                                                           \
    R(void, name##_to_all,                                                                         \
      (T *dest, const T *source, int nreduce, FARSIDE_SHMEM_ACTIVE_SET, T *pWrk, long *pSync))

#define FARSIDE_SHMEM_OLD_SUMS(R, T, N)                                                            \
    FARSIDE_SHMEM_TO_ALL(R, T, N##_sum) FARSIDE_SHMEM_TO_ALL(R, T, N##_prod)

#define FARSIDE_SHMEM_OLD_EXTREMES(R, T, N)                                                        \
    FARSIDE_SHMEM_TO_ALL(R, T, N##_min) FARSIDE_SHMEM_TO_ALL(R, T, N##_max)

#define FARSIDE_SHMEM_OLD_INTEGERS(R, T, N)                                                        \
    FARSIDE_SHMEM_TO_ALL(R, T, N##_and)                                                            \
    FARSIDE_SHMEM_TO_ALL(R, T, N##_or)                                                             \
    FARSIDE_SHMEM_TO_ALL(R, T, N##_xor)                                                            \
    R(void, N##_wait, (T *ivar, T cmp_value))

#define FARSIDE_SHMEM_OLD_MOVES(R, bits)                                                           \
    R(void, _broadcast##bits,                                                                      \
      (void *dest, const void *source, size_t nelems, int PE_root, FARSIDE_SHMEM_ACTIVE_SET,       \
       long *pSync))                                                                               \
    R(void, _collect##bits,                                                                        \
      (void *dest, const void *source, size_t nelems, FARSIDE_SHMEM_ACTIVE_SET, long *pSync))      \
    R(void, _fcollect##bits,                                                                       \
      (void *dest, const void *source, size_t nelems, FARSIDE_SHMEM_ACTIVE_SET, long *pSync))      \
    R(void, _alltoall##bits,                                                                       \
      (void *dest, const void *source, size_t nelems, FARSIDE_SHMEM_ACTIVE_SET, long *pSync))      \
    R(void, _alltoalls##bits,                                                                      \
      (void *dest, const void *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems,                \
       FARSIDE_SHMEM_ACTIVE_SET, long *pSync))

#define FARSIDE_SHMEM_DEPRECATED(R)                                                                \
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_SUM, OLD, FARSIDE_SHMEM_OLD_SUMS, R)                          \
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_RMA, OLD, FARSIDE_SHMEM_OLD_EXTREMES, R)                      \
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_WAIT, OLD, FARSIDE_SHMEM_OLD_INTEGERS, R)                     \
    FARSIDE_SHMEM_OLD_MOVES(R, 32)                                                                 \
    FARSIDE_SHMEM_OLD_MOVES(R, 64)                                                                 \
    R(void, _barrier, (FARSIDE_SHMEM_ACTIVE_SET, long *pSync))                                     \
    R(void, _sync, (FARSIDE_SHMEM_ACTIVE_SET, long *pSync))                                        \
    R(void, _wait, (long *ivar, long cmp_value))

/* In C++, the generic routines of these names stand in for them. */
#define FARSIDE_SHMEM_DEPRECATED_IN_C(R)                                                           \
    R(void, _wait_until, (long *ivar, int cmp, long cmp_value))                                    \
    R(long, _swap, (long *dest, long value, int pe))

/* These have their whole names. */
#define FARSIDE_SHMEM_UNPREFIXED(R)                                                                \
    R(void, start_pes, (int npes))                                                                 \
    R(int, _my_pe, (void))                                                                         \
    R(int, _num_pes, (void))                                                                       \
    R(void *, shmalloc, (size_t size))                                                             \
    R(void *, shmemalign, (size_t alignment, size_t size))                                         \
    R(void *, shrealloc, (void *ptr, size_t size))                                                 \
    R(void, shfree, (void *ptr))

/* NOLINTEND(bugprone-macro-parentheses) */

/* Declares all routines, given a macro for each form of list. */
#define FARSIDE_SHMEM_DECLARE(TYPED, WITH_CONTEXT, UNTYPED, UNPREFIXED)                            \
    FARSIDE_SHMEM_WITH_CONTEXT(TYPED)                                                              \
    FARSIDE_SHMEM_WITH_CONTEXT(WITH_CONTEXT)                                                       \
    FARSIDE_SHMEM_TYPED(TYPED, ALL)                                                                \
    FARSIDE_SHMEM_MOVES(TYPED, void, , mem)                                                        \
    FARSIDE_SHMEM_UNTYPED(UNTYPED)                                                                 \
    FARSIDE_SHMEM_OLD_ATOMICS(TYPED, ALL)                                                          \
    FARSIDE_SHMEM_DEPRECATED(UNTYPED)                                                              \
    FARSIDE_SHMEM_UNPREFIXED(UNPREFIXED)
/* clang-format on */

#endif
