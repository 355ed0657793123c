/*
 * OpenSHMEM 1.6 on Farside. The specification says what each routine does, shmem_routines.h lists
 * them, and docs/shmem.md has what is particular to this library.
 */
#ifndef FARSIDE_SHMEM_H
#define FARSIDE_SHMEM_H

#include <stddef.h>
#include <stdint.h>

#include "shmem_routines.h"

#define SHMEM_MAJOR_VERSION 1
#define SHMEM_MINOR_VERSION 6
#define SHMEM_MAX_NAME_LEN 256
#define SHMEM_VENDOR_STRING "Farside"

#define SHMEM_THREAD_SINGLE 0
#define SHMEM_THREAD_FUNNELED 1
#define SHMEM_THREAD_SERIALIZED 2
#define SHMEM_THREAD_MULTIPLE 3

#define SHMEM_CMP_EQ 1
#define SHMEM_CMP_NE 2
#define SHMEM_CMP_LT 3
#define SHMEM_CMP_LE 4
#define SHMEM_CMP_GT 5
#define SHMEM_CMP_GE 6

#define SHMEM_SIGNAL_SET 0
#define SHMEM_SIGNAL_ADD 1

#define SHMEM_MALLOC_ATOMICS_REMOTE 1L
#define SHMEM_MALLOC_SIGNAL_REMOTE 2L

typedef struct farside_shmem_team *shmem_team_t;

#define SHMEM_TEAM_INVALID ((shmem_team_t)0)
#define SHMEM_TEAM_WORLD ((shmem_team_t)1)
#define SHMEM_TEAM_SHARED ((shmem_team_t)2)

typedef struct {
    int num_contexts;
} shmem_team_config_t;

#define SHMEM_TEAM_NUM_CONTEXTS 1L

typedef struct farside_shmem_ctx *shmem_ctx_t;

#define SHMEM_CTX_INVALID ((shmem_ctx_t)0)
#define SHMEM_CTX_DEFAULT ((shmem_ctx_t)1)

#define SHMEM_CTX_SERIALIZED 1L
#define SHMEM_CTX_PRIVATE 2L
#define SHMEM_CTX_NOSTORE 4L

typedef struct {
    size_t total_ops;
} shmem_ctx_session_config_t;

#define SHMEM_CTX_SESSION_TOTAL_OPS 1L
#define SHMEM_CTX_SESSION_BATCH 1L

/* The routines on active sets never touch their work arrays. */
#define SHMEM_SYNC_VALUE 0L
#define SHMEM_SYNC_SIZE 1
#define SHMEM_BARRIER_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_BCAST_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_COLLECT_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_REDUCE_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_ALLTOALL_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_ALLTOALLS_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_REDUCE_MIN_WRKDATA_SIZE 1

/* NOLINTBEGIN(bugprone-reserved-identifier): the specification has these deprecated names. */
#define _SHMEM_MAJOR_VERSION SHMEM_MAJOR_VERSION
#define _SHMEM_MINOR_VERSION SHMEM_MINOR_VERSION
#define _SHMEM_MAX_NAME_LEN SHMEM_MAX_NAME_LEN
#define _SHMEM_VENDOR_STRING SHMEM_VENDOR_STRING
#define _SHMEM_CMP_EQ SHMEM_CMP_EQ
#define _SHMEM_CMP_NE SHMEM_CMP_NE
#define _SHMEM_CMP_LT SHMEM_CMP_LT
#define _SHMEM_CMP_LE SHMEM_CMP_LE
#define _SHMEM_CMP_GT SHMEM_CMP_GT
#define _SHMEM_CMP_GE SHMEM_CMP_GE
#define _SHMEM_SYNC_VALUE SHMEM_SYNC_VALUE
#define _SHMEM_BARRIER_SYNC_SIZE SHMEM_BARRIER_SYNC_SIZE
#define _SHMEM_BCAST_SYNC_SIZE SHMEM_BCAST_SYNC_SIZE
#define _SHMEM_COLLECT_SYNC_SIZE SHMEM_COLLECT_SYNC_SIZE
#define _SHMEM_REDUCE_SYNC_SIZE SHMEM_REDUCE_SYNC_SIZE
#define _SHMEM_REDUCE_MIN_WRKDATA_SIZE SHMEM_REDUCE_MIN_WRKDATA_SIZE
/* NOLINTEND(bugprone-reserved-identifier) */

/* __extension__ lets C++ have C's complex types. Where it can, a call skips the linker's stub. */
#define FARSIDE_SHMEM_NORETURN __attribute__((noreturn))
#if __has_attribute(noplt)
#define FARSIDE_SHMEM_API __extension__ __attribute__((visibility("default"), noplt))
#else
#define FARSIDE_SHMEM_API __extension__ __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define FARSIDE_SHMEM_AS_TYPED(result, N, name, parameters, arguments)                             \
    FARSIDE_SHMEM_API result shmem##N##name parameters;
#define FARSIDE_SHMEM_AS_CONTEXT(result, N, name, parameters, arguments)                           \
    FARSIDE_SHMEM_API result shmem_ctx##N##name(shmem_ctx_t ctx, FARSIDE_SHMEM_LIST parameters);
#define FARSIDE_SHMEM_AS_UNTYPED(result, name, parameters)                                         \
    FARSIDE_SHMEM_API result shmem##name parameters;
#define FARSIDE_SHMEM_AS_UNPREFIXED(result, name, parameters)                                      \
    FARSIDE_SHMEM_API result name parameters;

FARSIDE_SHMEM_DECLARE(FARSIDE_SHMEM_AS_TYPED, FARSIDE_SHMEM_AS_CONTEXT, FARSIDE_SHMEM_AS_UNTYPED,
                      FARSIDE_SHMEM_AS_UNPREFIXED)

#ifdef __cplusplus
}
#else
FARSIDE_SHMEM_DEPRECATED_IN_C(FARSIDE_SHMEM_AS_UNTYPED)
#endif

#include "shmem_generic.h"

#ifdef _CFFI_
#include "shmem_python.h"
#endif

#endif
