/*
 * The host MPI, which does all but the one-sided calls. The backend is not linked to it, and looks
 * its symbols up on first use. So preloading the backend loads no MPI into a program that has none,
 * and no second MPI into a program of another ABI.
 */
#ifndef FS_MPI_HOST_H
#define FS_MPI_HOST_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "calls.h"

/* Whatever the backend defines of MPI is exported. */
#pragma GCC visibility push(default)
#include <mpi.h>

/* What newer hosts of each ABI have, and an older mpi.h doesn't name. */
#if defined(MPI_ABI_VERSION)
#define FS_MPI_ERR_PROC_ABORTED MPI_ERR_PROC_ABORTED
#define FS_MPI_COMBINER_VALUE_INDEX MPI_COMBINER_VALUE_INDEX
#elif defined(OPEN_MPI)
#define FS_MPI_ERR_PROC_ABORTED 74
#define FS_MPI_COMBINER_VALUE_INDEX (-1) /* No release has it. */
typedef struct ompi_instance_t *MPI_Session;
#else
#define FS_MPI_ERR_PROC_ABORTED 76
#define FS_MPI_COMBINER_VALUE_INDEX 20
typedef int MPI_Session;
#endif

/* MPICH 4.2 declares the calls that only inspect requests without the const. */
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION / 100000 == 402
#define FS_MPI_INSPECTED MPI_Request
#else
#define FS_MPI_INSPECTED const MPI_Request
#endif

/*
 * The calls that change a proxy, and that the backend defines for no other reason. Open MPI's
 * Fortran bindings change only windows whose handles they have got from MPI_Win_c2f.
 */
#ifdef OPEN_MPI
#define FS_MPI_SEES_PROXY_CALLS true
#define FS_MPI_PROXY_CALLS(X)                                                                      \
    X(Win_set_attr, (MPI_Win win, int keyval, void *value), (win, keyval, value))                  \
    X(Win_set_errhandler, (MPI_Win win, MPI_Errhandler handler), (win, handler))                   \
    X(Win_c2f, (MPI_Win win), (win))
#else
#define FS_MPI_SEES_PROXY_CALLS false
#define FS_MPI_PROXY_CALLS(X)
#endif

#define FS_MPI_DECLARE(name, parameters, arguments)                                                \
    int PMPI_##name parameters, MPI_##name parameters;
FS_MPI_DEFINED_CALLS(FS_MPI_DECLARE)
#pragma GCC visibility pop

#define FS_MPI_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define FS_MPI_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define FS_MPI_HIDDEN __attribute__((visibility("hidden")))
#define FS_MPI_PUBLIC __attribute__((visibility("default")))
#define FS_MPI_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration. */
#define FS_MPI_MEMBER(name, parameters, arguments) int(*name) parameters;

/* The host's own PMPI_ functions. An optional one is null if the host is too old to have it. */
struct fs_mpi_host {
    FS_MPI_REQUIRED_CALLS(FS_MPI_MEMBER)
    FS_MPI_OPTIONAL_CALLS(FS_MPI_MEMBER)
    bool is_open_mpi; /* Or else it is MPICH, or is derived from it. */
};

extern FS_MPI_HIDDEN struct fs_mpi_host fs_mpi_host_calls;
extern FS_MPI_HIDDEN atomic_bool fs_mpi_host_is_loaded;
__attribute__((cold)) void fs_mpi_host_load(void);

/* Ends the process, with a message, if it has no MPI of this ABI. */
static inline const struct fs_mpi_host *fs_mpi_host(void)
{
    if (FS_MPI_UNLIKELY(!atomic_load_explicit(&fs_mpi_host_is_loaded, memory_order_acquire)))
        fs_mpi_host_load();
    return &fs_mpi_host_calls;
}

/* Calls the host's _c form if it has one. Otherwise the caller has checked that ints will do. */
#define FS_MPI_WIDEST(name, ...)                                                                   \
    (fs_mpi_host()->name##_c != NULL ? fs_mpi_host()->name##_c(__VA_ARGS__)                        \
                                     : fs_mpi_host()->name(__VA_ARGS__))

/* A function of the host's, of any type, or null. It is never the backend's own. */
typedef void fs_mpi_function_t(void);
fs_mpi_function_t *fs_mpi_host_function(const char *name);

/* The same, remembered in `*cache`. It ends the process with a message if there is none. */
fs_mpi_function_t *fs_mpi_host_remember(const char *name, fs_mpi_function_t *_Atomic *cache);

/* Whether the address lies in the host's own library. */
bool fs_mpi_is_in_host(const void *address);

/* The function of that name in a library that is loaded between the backend and the host, or null.
 */
fs_mpi_function_t *fs_mpi_tool_function(const char *name);

#ifdef OPEN_MPI
__attribute__((cold)) void *fs_mpi_host_find_variable(const char *name, void *_Atomic *cache);

/* The address of a variable of the host's. `*cache` is relaxed: all threads would find the same. */
static inline void *fs_mpi_host_variable(const char *name, void *_Atomic *cache)
{
    void *address = atomic_load_explicit(cache, memory_order_relaxed);
    return FS_MPI_LIKELY(address != NULL) ? address : fs_mpi_host_find_variable(name, cache);
}

/*
 * Open MPI's predefined handles, such as MPI_INT, are addresses of variables in its library. This
 * makes each use look the variable up, so they can't initialise static data.
 */
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global)                                                       \
    __extension__({                                                                                \
        static void *_Atomic cache;                                                                \
        (type) fs_mpi_host_variable(#global, &cache);                                              \
    })
#endif

#endif
