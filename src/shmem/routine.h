/*
 * How a routine is defined. Its body has the profiling name, and its public name is a weak alias of
 * that. A body passes ROUTINE_NAME to whatever may have to name the routine in a message.
 */
#ifndef FS_SHMEM_ROUTINE_H
#define FS_SHMEM_ROUTINE_H

#include <farside.h>
#include <pshmem.h>
#include <stdatomic.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define INLINE static inline __attribute__((always_inline))
#define HIDDEN __attribute__((visibility("hidden")))
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#define ROUTINE_NAME (&__func__[sizeof "p" - 1])

/* NOLINTBEGIN(bugprone-macro-parentheses): these take types, names and lists of parameters. */

/* The body follows this. */
#define ROUTINE(result, name, parameters)                                                          \
    extern __typeof__(p##name)(name) __attribute__((weak, alias("p" #name)));                      \
    result(p##name) parameters

/* Defines shmem<name>, whose short body is the last argument. */
#define DEFINE(result, name, parameters, ...)                                                      \
    ROUTINE(result, shmem##name, parameters)                                                       \
    {                                                                                              \
        __VA_ARGS__;                                                                               \
    }

/* The same for a body that needs a context, which it finds as `ctx`. */
#define DEFINE_ON_DEFAULT_CTX(result, name, parameters, ...)                                       \
    DEFINE(result, name, parameters, shmem_ctx_t ctx = SHMEM_CTX_DEFAULT; __VA_ARGS__)

/* The same, and also the form of the routine that takes a context. */
#define DEFINE_WITH_CTX(result, name, parameters, ...)                                             \
    DEFINE_ON_DEFAULT_CTX(result, name, parameters, __VA_ARGS__)                                   \
    DEFINE(result, _ctx##name, (shmem_ctx_t ctx, FARSIDE_SHMEM_LIST parameters), __VA_ARGS__)

/* NOLINTEND(bugprone-macro-parentheses) */

/* A product that overflows becomes a length that nothing has. */
INLINE size_t fs_shmem_product(size_t count, size_t bytes)
{
    size_t product;
    return __builtin_mul_overflow(count, bytes, &product) ? SIZE_MAX : product;
}

#endif
