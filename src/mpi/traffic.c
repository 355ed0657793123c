/*
 * The host's messages and collectives, which the backend defines only so that the race checker can
 * see them. Without the checker, each is one jump to the host's function, or to a profiling tool's.
 *
 * All their parameters are integers or pointers, which the supported ABIs pass alike, in a word
 * each. So they are defined here by their number of words, and one definition fits every mpi.h.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "error.h"
#include "order.h"

typedef uintptr_t word;

enum form {
    BLOCKING,
    IMMEDIATE, /* These two have the request last. */
    PERSISTENT
};

/* A position counts from 1, and is 0 if the call has no such argument. A tag follows its rank. */
struct shape {
    unsigned char comm, destination, source;
    unsigned char counts[2]; /* Those that are MPI_Counts in its form with _c. */
    bool is_synchronous;
    enum fs_mpi_flow flow; /* A root comes just before the communicator. */
    enum form form;
};

/* Relaxed order will do for these: every thread would find the same functions. */
struct route {
    fs_mpi_function_t *_Atomic named, *_Atomic profiled;  /* Where MPI_ and PMPI_ lead. */
    fs_mpi_function_t *_Atomic host, *_Atomic substitute; /* The second if the first is missing. */
    const char *symbol;                                   /* The name with PMPI_. */
};

static fs_mpi_function_t *load(fs_mpi_function_t *_Atomic *function)
{
    return atomic_load_explicit(function, memory_order_relaxed);
}

static void store(fs_mpi_function_t *_Atomic *place, fs_mpi_function_t *function)
{
    atomic_store_explicit(place, function, memory_order_relaxed);
}

/*
 * A program that looks for a call finds it here even if its host is too old. A call with _c then
 * becomes the one without, as the program would have made it, and any other is refused.
 */
static void look_up(struct route *route)
{
    char name[64];
    const int stem = (int)strlen(route->symbol) - 2;
    fs_mpi_function_t *host = fs_mpi_host_function(route->symbol);
    store(&route->host, host);
    if (host != NULL)
        return;
    snprintf(name, sizeof name, "%.*s", stem, route->symbol);
    host = strcmp(route->symbol + stem, "_c") == 0 ? fs_mpi_host_function(name) : NULL;
    store(&route->substitute, host != NULL ? host : (fs_mpi_function_t *)fs_mpi_unsupported);
}

/* Gives the host's function, or null. PMPI_ leads there once it is known that nothing checks. */
static fs_mpi_function_t *find_host(struct route *route)
{
    if (load(&route->host) == NULL && load(&route->substitute) == NULL)
        look_up(route);
    fs_mpi_function_t *host = load(&route->host);
    if (host != NULL && fs_mpi_order_state() == FS_MPI_UNCHECKED)
        store(&route->profiled, host);
    return host;
}

static fs_mpi_function_t *find_callee(struct route *route, const struct shape *shape,
                                      const word *arguments)
{
    fs_mpi_function_t *host = find_host(route);
    for (size_t i = 0; host == NULL && i < FS_MPI_COUNT_OF(shape->counts); i++) {
        if (shape->counts[i] != 0 && (MPI_Count)arguments[shape->counts[i] - 1] > INT_MAX)
            return (fs_mpi_function_t *)fs_mpi_unsupported;
    }
    return host != NULL ? host : load(&route->substitute);
}

static fs_mpi_function_t *find_named(struct route *route)
{
    const bool is_decided = fs_mpi_order_state() != FS_MPI_UNDECIDED;
    fs_mpi_function_t *function = fs_mpi_tool_function(route->symbol + 1);
    if (function == NULL) {
        find_host(route);
        function = load(&route->profiled);
    }
    if (is_decided)
        store(&route->named, function);
    return function;
}

/* ---- With the checker ----------------------------------------------------------------------- */

struct call {
    bool is_checked;
    struct fs_mpi_passage passage;
};

static struct call begin(const struct shape *shape, const word *arguments)
{
    struct call call = {.is_checked = fs_mpi_order_state() == FS_MPI_CHECKED};
    if (!call.is_checked)
        return call;

    struct fs_mpi_traffic traffic = {
        (MPI_Comm)arguments[shape->comm - 1], .destination = MPI_PROC_NULL,
        .is_synchronous = shape->is_synchronous, .source = MPI_PROC_NULL, .flow = shape->flow};
    if (shape->destination != 0) {
        traffic.destination = (int)arguments[shape->destination - 1];
        traffic.send_tag = (int)arguments[shape->destination];
    }
    if (shape->source != 0) {
        traffic.source = (int)arguments[shape->source - 1];
        traffic.receive_tag = (int)arguments[shape->source];
    }
    if (shape->flow == FS_MPI_FROM_ROOT || shape->flow == FS_MPI_TO_ROOT)
        traffic.root = (int)arguments[shape->comm - 2];

    call.passage = fs_mpi_passage_of(&traffic);
    if (shape->form != PERSISTENT)
        fs_mpi_passage_begin(&call.passage);
    return call;
}

static int end(const struct call *call, enum form form, word last, int error)
{
    if (call->is_checked && form == BLOCKING)
        fs_mpi_passage_end(&call->passage);
    else if (call->is_checked && error == MPI_SUCCESS)
        fs_mpi_passage_defer(&call->passage, *(MPI_Request *)last);
    return error;
}

static void start(word count, word requests)
{
    if (fs_mpi_order_state() == FS_MPI_CHECKED)
        fs_mpi_passages_start((int)count, (const MPI_Request *)requests);
}

/* ---- The calls ------------------------------------------------------------------------------ */

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names. */

#define WORDS_1(T) T w1
#define WORDS_2(T) WORDS_1(T), T w2
#define WORDS_3(T) WORDS_2(T), T w3
#define WORDS_4(T) WORDS_3(T), T w4
#define WORDS_5(T) WORDS_4(T), T w5
#define WORDS_6(T) WORDS_5(T), T w6
#define WORDS_7(T) WORDS_6(T), T w7
#define WORDS_8(T) WORDS_7(T), T w8
#define WORDS_9(T) WORDS_8(T), T w9
#define WORDS_10(T) WORDS_9(T), T w10
#define WORDS_11(T) WORDS_10(T), T w11
#define WORDS_12(T) WORDS_11(T), T w12

#define FORWARD(function, n) ((int (*)(WORDS_##n(word)))(function))(WORDS_##n())

/* Defines the two names, and is followed by the body of the call while it may be checked. */
#define NAMES(name, n)                                                                             \
    static int first_##name(WORDS_##n(word)), checked_##name(WORDS_##n(word));                     \
    static struct route route_##name = {.named = (fs_mpi_function_t *)first_##name,                \
                                        .profiled = (fs_mpi_function_t *)checked_##name,           \
                                        .symbol = "PMPI_" #name};                                  \
    FS_MPI_PUBLIC __attribute__((weak)) int named_##name(WORDS_##n(word)) __asm__("MPI_" #name);   \
    FS_MPI_PUBLIC int profiled_##name(WORDS_##n(word)) __asm__("PMPI_" #name);                     \
    int named_##name(WORDS_##n(word)) { return FORWARD(load(&route_##name.named), n); }            \
    int profiled_##name(WORDS_##n(word)) { return FORWARD(load(&route_##name.profiled), n); }      \
    static int first_##name(WORDS_##n(word)) { return FORWARD(find_named(&route_##name), n); }     \
    static int checked_##name(WORDS_##n(word))

#define CALL(name, n, ...)                                                                         \
    NAMES(name, n)                                                                                 \
    {                                                                                              \
        static const struct shape shape = {__VA_ARGS__};                                           \
        const word arguments[] = {WORDS_##n()};                                                    \
        fs_mpi_function_t *callee = find_callee(&route_##name, &shape, arguments);                 \
        const struct call call = begin(&shape, arguments);                                         \
        return end(&call, shape.form, w##n, FORWARD(callee, n));                                   \
    }

/* Arrays of MPI_Counts can't be passed to an older host. The standard ABI has no such host. */
#define BOTH(name, ...) CALL(name, __VA_ARGS__) CALL(name##_c, __VA_ARGS__)
#if defined(MPI_ABI_VERSION)
#define COUNTED BOTH
#define LISTED BOTH
#elif defined(OPEN_MPI)
#define COUNTED CALL
#define LISTED CALL
#else
#define COUNTED BOTH
#define LISTED CALL
#endif

#define SENDS .comm = 6, .destination = 4, .counts = {2}
#define RECEIVES .comm = 6, .source = 4, .counts = {2}
#define EXCHANGES .comm = 11, .destination = 4, .source = 9, .counts = {2, 7}
#define REPLACES .comm = 8, .destination = 4, .source = 6, .counts = {2}

#define SEND(name, immediate, synchronous)                                                         \
    COUNTED(name, 6, SENDS, .is_synchronous = synchronous)                                         \
    COUNTED(immediate, 7, SENDS, .is_synchronous = synchronous, .form = IMMEDIATE)                 \
    COUNTED(name##_init, 7, SENDS, .is_synchronous = synchronous, .form = PERSISTENT)

/* The numbers are those of the words of its three forms, and then the positions of its counts. */
#define COLLECTIVE(AS, name, immediate, how, n, n_immediate, n_persistent, ...)                    \
    AS(name, n, .comm = n, .counts = {__VA_ARGS__}, .flow = FS_MPI_##how)                          \
    AS(immediate, n_immediate, .comm = n, .counts = {__VA_ARGS__}, .flow = FS_MPI_##how,           \
       .form = IMMEDIATE)                                                                          \
    AS(name##_init, n_persistent, .comm = n, .counts = {__VA_ARGS__}, .flow = FS_MPI_##how,        \
       .form = PERSISTENT)

SEND(Send, Isend, false)
SEND(Bsend, Ibsend, false)
SEND(Rsend, Irsend, false)
SEND(Ssend, Issend, true)

COUNTED(Recv, 7, RECEIVES)
COUNTED(Irecv, 7, RECEIVES, .form = IMMEDIATE)
COUNTED(Recv_init, 7, RECEIVES, .form = PERSISTENT)
COUNTED(Sendrecv, 12, EXCHANGES)
COUNTED(Isendrecv, 12, EXCHANGES, .form = IMMEDIATE)
COUNTED(Sendrecv_replace, 9, REPLACES)
COUNTED(Isendrecv_replace, 9, REPLACES, .form = IMMEDIATE)
CALL(Probe, 4, .comm = 3, .source = 1)
CALL(Iprobe, 5, .comm = 3, .source = 1)
CALL(Mprobe, 5, .comm = 3, .source = 1)
CALL(Improbe, 6, .comm = 3, .source = 1)

COLLECTIVE(CALL, Barrier, Ibarrier, ALL_TO_ALL, 1, 2, 3, 0)
COLLECTIVE(COUNTED, Bcast, Ibcast, FROM_ROOT, 5, 6, 7, 2)
COLLECTIVE(COUNTED, Scatter, Iscatter, FROM_ROOT, 8, 9, 10, 2, 5)
COLLECTIVE(LISTED, Scatterv, Iscatterv, FROM_ROOT, 9, 10, 11, 0)
COLLECTIVE(COUNTED, Gather, Igather, TO_ROOT, 8, 9, 10, 2, 5)
COLLECTIVE(LISTED, Gatherv, Igatherv, TO_ROOT, 9, 10, 11, 0)
COLLECTIVE(COUNTED, Reduce, Ireduce, TO_ROOT, 7, 8, 9, 3)
COLLECTIVE(COUNTED, Allgather, Iallgather, ALL_TO_ALL, 7, 8, 9, 2, 5)
COLLECTIVE(LISTED, Allgatherv, Iallgatherv, ALL_TO_ALL, 8, 9, 10, 0)
COLLECTIVE(COUNTED, Alltoall, Ialltoall, ALL_TO_ALL, 7, 8, 9, 2, 5)
COLLECTIVE(LISTED, Alltoallv, Ialltoallv, ALL_TO_ALL, 9, 10, 11, 0)
COLLECTIVE(LISTED, Alltoallw, Ialltoallw, ALL_TO_ALL, 9, 10, 11, 0)
COLLECTIVE(COUNTED, Allreduce, Iallreduce, ALL_TO_ALL, 6, 7, 8, 3)
COLLECTIVE(LISTED, Reduce_scatter, Ireduce_scatter, ALL_TO_ALL, 6, 7, 8, 0)
COLLECTIVE(COUNTED, Reduce_scatter_block, Ireduce_scatter_block, ALL_TO_ALL, 6, 7, 8, 3)
COLLECTIVE(COUNTED, Scan, Iscan, ALL_TO_ALL, 6, 7, 8, 3)
COLLECTIVE(COUNTED, Exscan, Iexscan, ALL_TO_ALL, 6, 7, 8, 3)
COLLECTIVE(COUNTED, Neighbor_allgather, Ineighbor_allgather, ALL_TO_ALL, 7, 8, 9, 2, 5)
COLLECTIVE(LISTED, Neighbor_allgatherv, Ineighbor_allgatherv, ALL_TO_ALL, 8, 9, 10, 0)
COLLECTIVE(COUNTED, Neighbor_alltoall, Ineighbor_alltoall, ALL_TO_ALL, 7, 8, 9, 2, 5)
COLLECTIVE(LISTED, Neighbor_alltoallv, Ineighbor_alltoallv, ALL_TO_ALL, 9, 10, 11, 0)
COLLECTIVE(LISTED, Neighbor_alltoallw, Ineighbor_alltoallw, ALL_TO_ALL, 9, 10, 11, 0)

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

NAMES(Start, 1)
{
    start(1, w1);
    return FORWARD(find_host(&route_Start), 1);
}

NAMES(Startall, 2)
{
    start(w1, w2);
    return FORWARD(find_host(&route_Startall), 2);
}
