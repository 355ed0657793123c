/*
 * The harness of the backend's cases. They are plain MPI, and know nothing of Farside: the backend
 * is preloaded. Every rank runs each case, and rank 0 reports in TAP.
 */
#ifndef TESTS_MPI_HARNESS_H
#define TESTS_MPI_HARNESS_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

#if MPI_VERSION >= 4 && !defined(OPEN_MPI)
#define HAS_LARGE_COUNTS 1
#else
#define HAS_LARGE_COUNTS 0
#endif

/* The standard ABI leaves Fortran's integer out of C. */
#ifdef MPI_H_ABI
typedef int MPI_Fint;
#define MPI_Win_c2f MPI_Win_toint
#define MPI_Win_f2c MPI_Win_fromint
#endif

extern struct job {
    int rank, ranks;
    int left, right; /* The neighbours on a ring. */
    bool one_node;
    bool full; /* --full was given. */
} job;

enum flavor {
    ALLOCATED,
    CREATED,
    CREATED_ON_ALLOC_MEM,
    DYNAMIC,
    SHARED, /* Only where all ranks are on one node. */
    FLAVORS
};

/* A job runs the cases of one group, which its first argument names. */
struct test_case {
    const char *group, *name;
    void (*run)(void);
    void (*run_on)(enum flavor flavor);
    struct test_case *next;
};
void add_case(struct test_case *test);

#define REGISTER(group, name, member)                                                              \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        static struct test_case test = {#group, #name, .member = (name)};                          \
        add_case(&test);                                                                           \
    }

#define CASE(group, name)                                                                          \
    static void name(void);                                                                        \
    REGISTER(group, name, run)                                                                     \
    static void name(void)

/* A case that runs once for each flavour. */
#define WINDOW_CASE(group, name)                                                                   \
    static void name(enum flavor flavor);                                                          \
    REGISTER(group, name, run_on)                                                                  \
    static void name(enum flavor flavor)

/* A failed check fails the case, which goes on, so that the ranks stay in step. */
void check_equal(long long actual, long long expected, const char *what, const char *file,
                 int line);
#define CHECK_EQ(actual, expected)                                                                 \
    check_equal((long long)(actual), (long long)(expected), #actual, __FILE__, __LINE__)
#define CHECK(condition) CHECK_EQ(!!(condition), 1)

int class_of(int code);
#define CHECK_CLASS(call, expected) CHECK_EQ(class_of(call), expected)

/* Skips the case, which returns on every rank. */
void skip(const char *reason);

/* `count` with --full, and a tenth of it without. */
int rounds(int count);

/* A barrier that yields, since MPICH's spins and the ranks outnumber the cores. */
void meet(void);

/* Zeroed memory. The job ends if there is none. */
void *zeroed(size_t bytes);

/* The value of a key, or "". It lasts until the next call. */
const char *window_hint(MPI_Win win, const char *key);
MPI_Info info_with(const char *key, const char *value);

/* A zeroed window on MPI_COMM_WORLD, whose displacement unit is a byte. */
struct window {
    MPI_Win win;
    void *base;
    enum flavor flavor;
    MPI_Aint *starts;
};
struct window window_open(enum flavor flavor, size_t bytes);
void window_close(struct window *window);

/* The same, inside a lock_all epoch. */
struct window window_open_locked(enum flavor flavor, size_t bytes);
void window_close_locked(struct window *window);

/* Inside lock_all: makes every rank's operations and stores visible to every rank. */
void window_settle(const struct window *window);

/* The displacement of byte `offset` at `rank`. */
static inline MPI_Aint at(const struct window *window, int rank, size_t offset)
{
    return window->starts[rank] + (MPI_Aint)offset;
}

#endif
