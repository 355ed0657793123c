/*
 * The profiling interface of OpenSHMEM: each routine under its name with a "p" in front. A tool
 * defines the routine itself, and calls that. No routine calls another through its public name.
 */
#ifndef FARSIDE_PSHMEM_H
#define FARSIDE_PSHMEM_H

#include "shmem.h"

#ifdef __cplusplus
extern "C" {
#endif

#define FARSIDE_PSHMEM_AS_TYPED(result, N, name, parameters, arguments)                            \
    FARSIDE_SHMEM_API result pshmem##N##name parameters;
#define FARSIDE_PSHMEM_AS_CONTEXT(result, N, name, parameters, arguments)                          \
    FARSIDE_SHMEM_API result pshmem_ctx##N##name(shmem_ctx_t ctx, FARSIDE_SHMEM_LIST parameters);
#define FARSIDE_PSHMEM_AS_UNTYPED(result, name, parameters)                                        \
    FARSIDE_SHMEM_API result pshmem##name parameters;
#define FARSIDE_PSHMEM_AS_UNPREFIXED(result, name, parameters)                                     \
    FARSIDE_SHMEM_API result p##name parameters;

FARSIDE_SHMEM_DECLARE(FARSIDE_PSHMEM_AS_TYPED, FARSIDE_PSHMEM_AS_CONTEXT, FARSIDE_PSHMEM_AS_UNTYPED,
                      FARSIDE_PSHMEM_AS_UNPREFIXED)
FARSIDE_SHMEM_DEPRECATED_IN_C(FARSIDE_PSHMEM_AS_UNTYPED)

#ifdef __cplusplus
}
#endif

#endif
