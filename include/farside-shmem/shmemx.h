/*
 * The header for a library's extensions. Farside's has only the names under which other libraries
 * offered some routines before 1.6 took them in, for programs that still use those.
 */
#ifndef FARSIDE_SHMEMX_H
#define FARSIDE_SHMEMX_H

#include "shmem.h"

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */
#define FARSIDE_SHMEMX_BLOCKS(name, T, N)                                                          \
    static inline void shmemx##N##name(T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst,     \
                                       size_t bsize, size_t nblocks, int pe)                       \
    {                                                                                              \
        shmem##N##name(dest, source, dst, sst, bsize, nblocks, pe);                                \
    }                                                                                              \
    static inline void shmemx_ctx##N##name(shmem_ctx_t ctx, T *dest, const T *source,              \
                                           ptrdiff_t dst, ptrdiff_t sst, size_t bsize,             \
                                           size_t nblocks, int pe)                                 \
    {                                                                                              \
        shmem_ctx##N##name(ctx, dest, source, dst, sst, bsize, nblocks, pe);                       \
    }

#define FARSIDE_SHMEMX_SCAN(name, T, N)                                                            \
    __extension__ static inline int shmemx##N##name(shmem_team_t team, T *dest, const T *source,   \
                                                    size_t nelems)                                 \
    {                                                                                              \
        return shmem##N##name(team, dest, source, nelems);                                         \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_RMA, ALL, FARSIDE_SHMEMX_BLOCKS, _ibput)
FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_RMA, ALL, FARSIDE_SHMEMX_BLOCKS, _ibget)
FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_SUM, ALL, FARSIDE_SHMEMX_SCAN, _sum_inscan)
FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_SUM, ALL, FARSIDE_SHMEMX_SCAN, _sum_exscan)
/* clang-format on */

#define shmemx_ibput shmem_ibput
#define shmemx_ibget shmem_ibget
#define shmemx_sum_inscan shmem_sum_inscan
#define shmemx_sum_exscan shmem_sum_exscan
#define shmemx_signal_add shmem_signal_add
#define shmemx_signal_set shmem_signal_set
#define shmemx_ctx_signal_add shmem_ctx_signal_add
#define shmemx_ctx_signal_set shmem_ctx_signal_set

#endif
