/*
 * The host MPI, which does all but the one-sided calls. The backend is not linked to it, and looks
 * its symbols up on first use. So preloading the backend loads no MPI into a program that has none,
 * and no second MPI into a program of the other ABI.
 */
#ifndef FS_MPI_HOST_H
#define FS_MPI_HOST_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* Whatever the backend defines of mpi.h is exported. */
#pragma GCC visibility push(default)
#include <mpi.h>
#pragma GCC visibility pop

#define FS_MPI_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define FS_MPI_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define FS_MPI_HIDDEN __attribute__((visibility("hidden")))
#define FS_MPI_PUBLIC __attribute__((visibility("default")))
#define FS_MPI_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/*
 * The backend defines each call as PMPI_name, which is what the Fortran bindings and profiling
 * tools call, and makes MPI_name a weak alias with this.
 */
#define FS_MPI_ALIAS(name)                                                                         \
    extern __typeof__(PMPI_##name) MPI_##name __attribute__((weak, alias("PMPI_" #name)))

/* What only some hosts have. */
#if MPI_VERSION >= 4 && !defined(OPEN_MPI)
#define FS_MPI_HAS_LARGE_COUNTS 1
#else
#define FS_MPI_HAS_LARGE_COUNTS 0
#endif
#define FS_MPI_HAS_STATUS_ARRAYS (MPI_VERSION * 10 + MPI_SUBVERSION >= 41)

/* The widest count and displacement unit that the host has, and its calls that take them. */
#if FS_MPI_HAS_LARGE_COUNTS
typedef MPI_Count fs_mpi_count_t;
typedef MPI_Aint fs_mpi_unit_t;
#define FS_MPI_WIDEST(name) PMPI_##name##_c
#else
typedef int fs_mpi_count_t;
typedef int fs_mpi_unit_t;
#define FS_MPI_WIDEST(name) PMPI_##name
#endif

/* clang-format off */
#define FS_MPI_HOST_WIDE_CALLS(X)                                                                  \
    X(Win_create) X(Win_allocate) X(Win_allocate_shared) X(Win_shared_query)                       \
    X(Put) X(Get) X(Accumulate) X(Get_accumulate)                                                  \
    X(Rput) X(Rget) X(Raccumulate) X(Rget_accumulate)

#define FS_MPI_HOST_CALLS(X)                                                                       \
    X(Init) X(Init_thread) X(Query_thread) X(Finalize) X(Get_library_version)                      \
    X(Alloc_mem) X(Free_mem)                                                                       \
    X(Comm_rank) X(Comm_size) X(Comm_dup) X(Comm_free) X(Comm_group) X(Comm_test_inter)            \
    X(Comm_create_keyval) X(Comm_free_keyval) X(Comm_get_attr) X(Comm_set_attr)                    \
    X(Comm_call_errhandler) X(Comm_get_errhandler) X(Comm_set_errhandler) X(Errhandler_free)       \
    X(Allgather) X(Barrier) X(Bcast) X(Iprobe) X(Irecv) X(Send) X(Sendrecv)                        \
    X(Group_size) X(Group_free) X(Group_range_incl) X(Group_translate_ranks)                       \
    X(Info_create) X(Info_free) X(Info_get) X(Info_set)                                            \
    X(Type_size) X(Type_size_x) X(Type_get_extent_x) X(Type_free)                                  \
    X(Type_create_keyval) X(Type_free_keyval) X(Type_set_attr)                                     \
    X(Grequest_start) X(Grequest_complete) X(Request_free) X(Request_get_status)                   \
    X(Status_set_elements) X(Status_set_cancelled)                                                 \
    X(Wait) X(Waitall) X(Waitany) X(Waitsome) X(Test) X(Testall) X(Testany) X(Testsome)            \
    X(Win_create_dynamic) X(Win_attach) X(Win_detach) X(Win_free) X(Win_call_errhandler)           \
    X(Win_get_attr) X(Win_get_group) X(Win_get_info) X(Win_set_info) X(Win_set_name)               \
    X(Win_fence) X(Win_post) X(Win_start) X(Win_complete) X(Win_wait) X(Win_test)                  \
    X(Win_lock) X(Win_unlock) X(Win_lock_all) X(Win_unlock_all) X(Win_sync)                        \
    X(Win_flush) X(Win_flush_all) X(Win_flush_local) X(Win_flush_local_all)                        \
    X(Fetch_and_op) X(Compare_and_swap)                                                            \
    FS_MPI_HOST_TYPE_QUERIES(X) FS_MPI_HOST_STATUS_ARRAYS(X) FS_MPI_HOST_CONVERSIONS(X)
/* clang-format on */

#if FS_MPI_HAS_LARGE_COUNTS
#define FS_MPI_HOST_TYPE_QUERIES(X) X(Type_get_envelope_c) X(Type_get_contents_c)
#else
#define FS_MPI_HOST_TYPE_QUERIES(X) X(Type_get_envelope) X(Type_get_contents)
#endif

#if FS_MPI_HAS_STATUS_ARRAYS
#define FS_MPI_HOST_STATUS_ARRAYS(X)                                                               \
    X(Request_get_status_all) X(Request_get_status_any) X(Request_get_status_some)
#else
#define FS_MPI_HOST_STATUS_ARRAYS(X)
#endif

#ifdef OPEN_MPI
#define FS_MPI_HOST_CONVERSIONS(X) X(Win_f2c)
#else
#define FS_MPI_HOST_CONVERSIONS(X)
#endif

/* The host's own PMPI_ functions. */
struct fs_mpi_host {
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a member's name. */
#define FS_MPI_MEMBER(name) __typeof__(PMPI_##name) *name;
#define FS_MPI_WIDE_MEMBER(name) __typeof__(FS_MPI_WIDEST(name)) *name;
    /* NOLINTEND(bugprone-macro-parentheses) */
    FS_MPI_HOST_CALLS(FS_MPI_MEMBER)
    FS_MPI_HOST_WIDE_CALLS(FS_MPI_WIDE_MEMBER)
};

/* Ends the process, with a message, if it has no MPI of this ABI. */
const struct fs_mpi_host *fs_mpi_host(void);

/* A function of the host's, of any type, or null. It is never the backend's own. */
typedef void fs_mpi_function_t(void);
fs_mpi_function_t *fs_mpi_host_function(const char *name);

/* The same, but it ends the process with a message if there is none. */
fs_mpi_function_t *fs_mpi_host_require(const char *name);

#ifdef OPEN_MPI
/* The address of a variable of the host's, remembered in `*cache`. */
void *fs_mpi_host_variable(const char *name, void *_Atomic *cache);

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
