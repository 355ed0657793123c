/**
 * @file farside.h
 * Farside: one-sided communication with the semantics of MPI-RMA.
 *
 * Conventions that hold for every call:
 *
 * - A call that can fail returns a status. farside_last_error() then has the cause, with the
 *   values. A refused call changes nothing, and leaves its outputs untouched.
 * - A collective call is made by every rank of a team or window, in the same order. Unless a rank
 *   dies or times out, it fails on all of them or on none.
 * - The object comes first, then the target rank and displacement, and outputs come last.
 * - A struct that starts with `size` can grow. Zero it, and set `size` to its `sizeof`. A zero
 *   field means the default, and a null pointer to options means all defaults.
 * - The origin is the rank that issues an operation. The target is the rank whose memory it
 *   reaches.
 */
#ifndef FARSIDE_H
#define FARSIDE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FARSIDE_VERSION_MAJOR 0
#define FARSIDE_VERSION_MINOR 1
#define FARSIDE_VERSION_PATCH 0

#if defined(__GNUC__)
#define FARSIDE_API __attribute__((visibility("default")))
#define FARSIDE_NORETURN __attribute__((noreturn))
#else
#define FARSIDE_API
#define FARSIDE_NORETURN
#endif

#if defined(__cplusplus) && defined(__GNUC__)
/* Some structs are made by a function of the same name, which C++ takes to hide a constructor. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
#endif

/* ---- Statuses ------------------------------------------------------------------------------- */

/** The outcome of a call. The values are stable, and later releases may add more. */
typedef enum farside_status {
    FARSIDE_OK = 0,
    FARSIDE_ERR_ARG = 1,          /**< A null pointer, an unknown flag or another bad argument. */
    FARSIDE_ERR_STATE = 2,        /**< The call does not fit what Farside is doing. */
    FARSIDE_ERR_SETTING = 3,      /**< A FARSIDE_* variable has a bad value. */
    FARSIDE_ERR_LAUNCH = 4,       /**< The launcher or the caller's bootstrap is unusable. */
    FARSIDE_ERR_RANK = 5,         /**< A rank is outside the team, or is listed twice. */
    FARSIDE_ERR_RANGE = 6,        /**< An access falls outside the target's memory. */
    FARSIDE_ERR_EPOCH = 7,        /**< The call does not fit the window's current epoch. */
    FARSIDE_ERR_TYPE = 8,         /**< A datatype is invalid, uncommitted or does not match. */
    FARSIDE_ERR_OP = 9,           /**< The op is unknown, or not defined for the type. */
    FARSIDE_ERR_FLAVOR = 10,      /**< The call needs another flavour of window. */
    FARSIDE_ERR_REGION = 11,      /**< Regions overlap, or one is missing or went while in use. */
    FARSIDE_ERR_MISMATCH = 12,    /**< The ranks of a collective call disagree. */
    FARSIDE_ERR_FORMAT = 13,      /**< Serialised data is damaged, or from a later release. */
    FARSIDE_ERR_LIMIT = 14,       /**< A documented limit was passed. */
    FARSIDE_ERR_NO_MEMORY = 15,   /**< Memory or mappings ran out. */
    FARSIDE_ERR_SYSTEM = 16,      /**< A system call failed. */
    FARSIDE_ERR_UNREACHABLE = 17, /**< No driver reaches a peer. */
    FARSIDE_ERR_TRANSPORT = 18,   /**< A network library reported a failure. */
    FARSIDE_ERR_PEER_FAILED = 19, /**< A rank that the call depends on has died. */
    FARSIDE_ERR_TIMEOUT = 20      /**< A wait outlasted its time limit. */
} farside_status_t;

/** The constant's name, such as "FARSIDE_ERR_RANGE". Usable at any time. */
FARSIDE_API const char *farside_status_name(farside_status_t status);

/**
 * Why the calling thread's latest failed call failed, or "" if none has. The text lasts until the
 * thread's next failure. Usable at any time.
 */
FARSIDE_API const char *farside_last_error(void);

/** The version of the library in use, such as "0.1.0". Usable at any time. */
FARSIDE_API const char *farside_version(void);

/* ---- Start-up ------------------------------------------------------------------------------- */

/** How the application's threads call Farside. The levels are those of MPI. */
typedef enum farside_thread_level {
    FARSIDE_THREAD_SINGLE = 0,     /**< The application has one thread. */
    FARSIDE_THREAD_FUNNELED = 1,   /**< Only the thread that called farside_init() makes calls. */
    FARSIDE_THREAD_SERIALIZED = 2, /**< Any thread makes calls, one at a time. */
    FARSIDE_THREAD_MULTIPLE = 3    /**< Any thread makes calls, at any time. */
} farside_thread_level_t;

/**
 * The caller's own way to start a job, in place of a launcher. The functions return 0 on success.
 * Apart from `abort`, they run only inside the farside_init() that starts Farside and the first
 * farside_finalize() after it, on the calling thread.
 */
typedef struct farside_bootstrap {
    size_t size;
    int rank;  /**< This process, from 0. */
    int ranks; /**< The number of processes. */
    /** Gathers `bytes` bytes from each rank into `all`, in rank order, on every rank. */
    int (*allgather)(void *arg, const void *mine, size_t bytes, void *all);
    /** Returns once every rank has called it. */
    int (*barrier)(void *arg);
    void *arg;
    /** Ends the job for farside_abort(), on that call's thread. It may be null. */
    void (*abort)(int status);
} farside_bootstrap_t;

typedef enum farside_init_flag {
    /**
     * When Farside stops, the memory of farside_mem_alloc() and of the windows that remain stays
     * valid, with its contents. farside_mem_free() still frees the former.
     */
    FARSIDE_INIT_KEEP_MEMORY = 1 << 0
} farside_init_flag_t;

typedef struct farside_init_options {
    size_t size;
    farside_thread_level_t thread_level;
    /** Null starts through PMIx or PMI, or as a job of one rank where there is no launcher. */
    const farside_bootstrap_t *bootstrap;
    /**
     * Called at least every few milliseconds while a call waits for another rank to act, or while
     * the program keeps polling a window, so that another runtime can make progress. A wait for the
     * end of a neighbour's accumulate doesn't count. It runs on the calling thread with no lock
     * held, until Farside stops. The only Farside calls that it may make are farside_progress() and
     * farside_request_test().
     */
    void (*idle)(void *arg);
    void *idle_arg;
    uint64_t flags; /**< Any of farside_init_flag_t, joined with `|`. */
    /**
     * Lets a runtime that is built on Farside put each message in its own terms, just before it is
     * printed. `text` has room for `capacity` bytes, and is dropped if it is left empty. This runs
     * on the thread that has the message, until Farside stops, and makes no Farside call.
     */
    void (*reword)(bool is_error, char *text, size_t capacity);
} farside_init_options_t;

/**
 * Starts Farside, and reads the FARSIDE_* settings. Collective over the job.
 *
 * Inits are counted, so that each library can make its own, and each needs a finalize. One that
 * finds Farside running only adds its thread level, flags and functions; there can be 16 different
 * functions of each kind. If it has a bootstrap, that must give the same rank and ranks, or the
 * result is FARSIDE_ERR_STATE. Once Farside has stopped, it can start again.
 */
FARSIDE_API farside_status_t farside_init(const farside_init_options_t *options);

/**
 * Ends one farside_init(). Collective over the world team. Active messages that are on their way
 * run first. A process may exit after any finalize, even if it has made more inits.
 *
 * The last one stops Farside. It frees the windows, teams and farside_mem_alloc() memory that
 * remain, and forgets the handlers. If this rank left an epoch open, its locks are released and
 * Farside still stops, but the result on this rank is FARSIDE_ERR_EPOCH, with a message that names
 * the window. If other ranks have made more inits, this one serves them until it exits, and the
 * finalizes that they have left are local.
 */
FARSIDE_API farside_status_t farside_finalize(void);

/**
 * The collective half of farside_finalize(), for a host runtime that has to stop in between. Once
 * it has returned on any rank, no rank's bootstrap is called again, and after the last finalize no
 * idle function either. The caller then calls farside_finalize(), which has become local. It makes
 * no other call meanwhile. A barrier of its own in between lets the slower ranks finish sooner.
 */
FARSIDE_API farside_status_t farside_finalize_begin(void);

/**
 * Lets the process exit without a finalize, for a runtime whose ranks have no last point at which
 * they all meet. Local. Farside keeps running, and the next init takes this back. By the time of
 * the exit, no other rank may need this one's windows or handlers.
 */
FARSIDE_API farside_status_t farside_finalize_at_exit(void);

/**
 * Ends the whole job at once: it asks the launcher or the bootstrap to kill all ranks and to exit
 * with `status`, and then ends this process as _exit() does. Any thread may call it, at any time.
 * If Farside is not running, it does only the latter.
 */
FARSIDE_API FARSIDE_NORETURN void farside_abort(int status);

/**
 * Whether Farside is running. If so, it sets `*level`, unless that is null, to the highest thread
 * level that any init has asked for. Usable at any time.
 */
FARSIDE_API bool farside_running(farside_thread_level_t *level);

/**
 * Whether a setting counts, traces or reroutes operations, or leaves the network to be served
 * inside calls. A runtime that would load and store its neighbours' memory by itself should then
 * make Farside's calls instead.
 */
FARSIDE_API bool farside_wants_calls(void);

/** This process's rank in the job, or -1 while Farside is not running. */
FARSIDE_API int farside_rank(void);

/** The number of ranks in the job, or 0 while Farside is not running. */
FARSIDE_API int farside_ranks(void);

/**
 * Sends what is batched, serves what has arrived and runs handlers, without waiting. RMA does not
 * need it, but in a host runtime's own wait loops it answers sooner than the progress thread. Any
 * thread may call it at any thread level, between farside_init() and farside_finalize().
 */
FARSIDE_API farside_status_t farside_progress(void);

/* ---- Datatypes ------------------------------------------------------------------------------ */

/**
 * The layout of data in memory, with the rules of MPI's datatypes. The datatype calls are local,
 * and work before farside_init() too. A committed type never changes, so threads may share it.
 */
typedef struct farside_type farside_type_t;

#define FARSIDE_PREDEFINED_TYPE(number) ((const farside_type_t *)(number))

/* The predefined types. They are committed already, and are never freed. */
#define FARSIDE_BYTE FARSIDE_PREDEFINED_TYPE(1)
#define FARSIDE_BOOL FARSIDE_PREDEFINED_TYPE(2)
#define FARSIDE_INT8 FARSIDE_PREDEFINED_TYPE(3)
#define FARSIDE_UINT8 FARSIDE_PREDEFINED_TYPE(4)
#define FARSIDE_INT16 FARSIDE_PREDEFINED_TYPE(5)
#define FARSIDE_UINT16 FARSIDE_PREDEFINED_TYPE(6)
#define FARSIDE_INT32 FARSIDE_PREDEFINED_TYPE(7)
#define FARSIDE_UINT32 FARSIDE_PREDEFINED_TYPE(8)
#define FARSIDE_INT64 FARSIDE_PREDEFINED_TYPE(9)
#define FARSIDE_UINT64 FARSIDE_PREDEFINED_TYPE(10)
#define FARSIDE_FLOAT FARSIDE_PREDEFINED_TYPE(11)
#define FARSIDE_DOUBLE FARSIDE_PREDEFINED_TYPE(12)
#define FARSIDE_LONG_DOUBLE FARSIDE_PREDEFINED_TYPE(13)
#define FARSIDE_FLOAT128 FARSIDE_PREDEFINED_TYPE(14) /**< IEEE binary128: Fortran's REAL*16. */
#define FARSIDE_FLOAT_COMPLEX FARSIDE_PREDEFINED_TYPE(15)
#define FARSIDE_DOUBLE_COMPLEX FARSIDE_PREDEFINED_TYPE(16)
#define FARSIDE_LONG_DOUBLE_COMPLEX FARSIDE_PREDEFINED_TYPE(17)
#define FARSIDE_FLOAT128_COMPLEX FARSIDE_PREDEFINED_TYPE(18)

/*
 * The pairs for FARSIDE_OP_MINLOC and FARSIDE_OP_MAXLOC, each laid out as a C struct of a value
 * and an index. The struct's padding is no part of the type, and is never read or written.
 */
#define FARSIDE_SHORT_INT FARSIDE_PREDEFINED_TYPE(19)
#define FARSIDE_INT_INT FARSIDE_PREDEFINED_TYPE(20)
#define FARSIDE_LONG_INT FARSIDE_PREDEFINED_TYPE(21)
#define FARSIDE_FLOAT_INT FARSIDE_PREDEFINED_TYPE(22)
#define FARSIDE_DOUBLE_INT FARSIDE_PREDEFINED_TYPE(23)
#define FARSIDE_LONG_DOUBLE_INT FARSIDE_PREDEFINED_TYPE(24)
#define FARSIDE_FLOAT_FLOAT FARSIDE_PREDEFINED_TYPE(25)
#define FARSIDE_DOUBLE_DOUBLE FARSIDE_PREDEFINED_TYPE(26)

/**
 * The predefined type of a name such as "FARSIDE_INT64", for languages that cannot use the macros.
 * The case of the letters doesn't matter, and the prefix may be left out.
 */
FARSIDE_API farside_status_t farside_type_named(const char *name, const farside_type_t **type);

/** `count` instances of `type`, each one extent after the last. */
typedef struct farside_layout {
    size_t count;
    const farside_type_t *type;
} farside_layout_t;

/** Makes a layout inside an expression, in C or C++. */
static inline farside_layout_t farside_layout(size_t count, const farside_type_t *type)
{
    farside_layout_t layout = {count, type};
    return layout;
}

/*
 * Each constructor makes a new, uncommitted type, which does not need `old` to stay alive.
 * Strides and displacements count extents of `old`, or bytes in the forms that start with "h" and
 * in farside_type_struct(). They may be negative.
 */

/** `count` instances of `old` in a row. */
FARSIDE_API farside_status_t farside_type_contiguous(size_t count, const farside_type_t *old,
                                                     farside_type_t **type);

/** `count` blocks of `length` instances, whose starts are `stride` extents apart. */
FARSIDE_API farside_status_t farside_type_vector(size_t count, size_t length, int64_t stride,
                                                 const farside_type_t *old, farside_type_t **type);

/** As farside_type_vector(), with `stride` in bytes. */
FARSIDE_API farside_status_t farside_type_hvector(size_t count, size_t length, int64_t stride,
                                                  const farside_type_t *old, farside_type_t **type);

/** `count` blocks, each with its own length and displacement. */
FARSIDE_API farside_status_t farside_type_indexed(size_t count, const size_t *lengths,
                                                  const int64_t *disps, const farside_type_t *old,
                                                  farside_type_t **type);

/** As farside_type_indexed(), with `disps` in bytes. */
FARSIDE_API farside_status_t farside_type_hindexed(size_t count, const size_t *lengths,
                                                   const int64_t *disps, const farside_type_t *old,
                                                   farside_type_t **type);

/** `count` blocks of one length, each with its own displacement. */
FARSIDE_API farside_status_t farside_type_indexed_block(size_t count, size_t length,
                                                        const int64_t *disps,
                                                        const farside_type_t *old,
                                                        farside_type_t **type);

/** As farside_type_indexed_block(), with `disps` in bytes. */
FARSIDE_API farside_status_t farside_type_hindexed_block(size_t count, size_t length,
                                                         const int64_t *disps,
                                                         const farside_type_t *old,
                                                         farside_type_t **type);

/**
 * `count` blocks, each with its own length, byte displacement and type. The extent is padded to
 * the strictest alignment inside, as a C struct's is, unless a part has been resized.
 */
FARSIDE_API farside_status_t farside_type_struct(size_t count, const size_t *lengths,
                                                 const int64_t *disps,
                                                 const farside_type_t *const *olds,
                                                 farside_type_t **type);

/** Which index of an array varies fastest in memory. */
typedef enum farside_order {
    FARSIDE_ORDER_C = 0,      /**< The last. */
    FARSIDE_ORDER_FORTRAN = 1 /**< The first. */
} farside_order_t;

/** A box inside an array of `dims` dimensions. The extent is that of the whole array. */
FARSIDE_API farside_status_t farside_type_subarray(size_t dims, const size_t *sizes,
                                                   const size_t *subsizes, const size_t *starts,
                                                   farside_order_t order, const farside_type_t *old,
                                                   farside_type_t **type);

typedef enum farside_distribution {
    FARSIDE_DISTRIBUTE_NONE = 0,
    FARSIDE_DISTRIBUTE_BLOCK = 1,
    FARSIDE_DISTRIBUTE_CYCLIC = 2
} farside_distribution_t;

/** One dimension of a distributed array. */
typedef struct farside_dimension {
    size_t length; /**< Elements in the whole array. */
    farside_distribution_t distribution;
    int ranks;    /**< The side of the grid of ranks. */
    size_t block; /**< Elements per block. 0 means an even share, or 1 if cyclic. */
} farside_dimension_t;

/**
 * The part of a distributed array that `rank` holds, where ranks fill their grid in C order. The
 * extent is that of the whole array.
 */
FARSIDE_API farside_status_t farside_type_darray(int rank, size_t dims,
                                                 const farside_dimension_t *dimensions,
                                                 farside_order_t order, const farside_type_t *old,
                                                 farside_type_t **type);

/** The data of `old`, with another lower bound and extent. */
FARSIDE_API farside_status_t farside_type_resized(int64_t lower_bound, int64_t extent,
                                                  const farside_type_t *old, farside_type_t **type);

/** A copy of `old`, which is committed if `old` is. */
FARSIDE_API farside_status_t farside_type_dup(const farside_type_t *old, farside_type_t **type);

/** Readies a type for transfers and flattening. Committing again does nothing. */
FARSIDE_API farside_status_t farside_type_commit(farside_type_t *type);

/** Gives up a type. Operations that still use it finish normally. A null type is ignored. */
FARSIDE_API farside_status_t farside_type_free(farside_type_t *type);

typedef struct farside_type_info {
    size_t size;
    size_t bytes; /**< The data in one instance. */
    int64_t lower_bound;
    int64_t extent;
    int64_t true_lower_bound; /**< The offset of the lowest byte of data. */
    int64_t true_extent;      /**< From the lowest byte of data to just past the highest. */
    /** The predefined type that all of the data has, or null if there are several or none. */
    const farside_type_t *element;
} farside_type_info_t;

/** Describes a type, committed or not. */
FARSIDE_API farside_status_t farside_type_info(const farside_type_t *type,
                                               farside_type_info_t *info);

/*
 * The packed form of a layout is its data in the type's order, without gaps. `position` is a byte
 * offset in that form, and may fall inside an element.
 */

/** A stretch of adjacent bytes, at `offset` from the start of the buffer. */
typedef struct farside_block {
    int64_t offset;
    size_t bytes;
} farside_block_t;

/**
 * Lists the blocks of a layout from `*position` on, with adjacent ones merged, and advances
 * `*position` past them. `*count` is below `capacity` only at the end of the layout.
 */
FARSIDE_API farside_status_t farside_type_blocks(farside_layout_t layout, size_t *position,
                                                 size_t capacity, farside_block_t *blocks,
                                                 size_t *count);

/** Copies `bytes` bytes of the packed form, from `position` on, out of `buffer`. */
FARSIDE_API farside_status_t farside_type_pack(farside_layout_t layout, size_t position,
                                               size_t bytes, const void *buffer, void *packed);

/** Copies `bytes` bytes of the packed form, from `position` on, into `buffer`. */
FARSIDE_API farside_status_t farside_type_unpack(farside_layout_t layout, size_t position,
                                                 size_t bytes, const void *packed, void *buffer);

/**
 * Writes a committed type in a versioned form that every later release reads, and sets `*bytes`
 * to its length. With a null `data`, it only sets `*bytes`.
 */
FARSIDE_API farside_status_t farside_type_serialize(const farside_type_t *type, size_t capacity,
                                                    void *data, size_t *bytes);

/** Makes a committed type from the output of farside_type_serialize(), which it checks in full. */
FARSIDE_API farside_status_t farside_type_restore(const void *data, size_t bytes,
                                                  farside_type_t **type);

/* ---- Ops ------------------------------------------------------------------------------------ */

/** How an element at the target is combined with the origin's. */
typedef enum farside_op {
    FARSIDE_OP_SUM = 1,      /**< Integers, which wrap; floating point; complex. */
    FARSIDE_OP_PROD = 2,     /**< The same. */
    FARSIDE_OP_MIN = 3,      /**< Integers; floating point. */
    FARSIDE_OP_MAX = 4,      /**< The same. */
    FARSIDE_OP_LAND = 5,     /**< Integers; bool. */
    FARSIDE_OP_LOR = 6,      /**< The same. */
    FARSIDE_OP_LXOR = 7,     /**< The same. */
    FARSIDE_OP_BAND = 8,     /**< Integers; byte. */
    FARSIDE_OP_BOR = 9,      /**< The same. */
    FARSIDE_OP_BXOR = 10,    /**< The same. */
    FARSIDE_OP_MINLOC = 11,  /**< Pairs. Of equal values, the lower index wins. */
    FARSIDE_OP_MAXLOC = 12,  /**< The same. */
    FARSIDE_OP_REPLACE = 13, /**< Any type: an atomic write. */
    FARSIDE_OP_NO_OP = 14    /**< Any type, in the calls that fetch: an atomic read. */
} farside_op_t;

/* ---- Requests ------------------------------------------------------------------------------- */

/**
 * Something that has been started, and completes later: an operation, a message, a remote call or a
 * barrier. Null is a request that is complete already, which is what most operations give.
 */
typedef struct farside_request farside_request_t;

/**
 * Waits until the request is complete, frees it and sets `*request` to null. An operation is then
 * complete locally. It returns the operation's own error, if the target refused to fetch. A request
 * stays valid after its epoch has closed, and after its window is freed.
 */
FARSIDE_API farside_status_t farside_request_wait(farside_request_t **request);

/** As farside_request_wait() if that would return at once. Otherwise it sets `*done` to false. */
FARSIDE_API farside_status_t farside_request_test(farside_request_t **request, bool *done);

/** As farside_request_wait() on each of `count` requests. It returns the last error, if any. */
FARSIDE_API farside_status_t farside_request_wait_all(size_t count, farside_request_t **requests);

/**
 * Waits until one of `count` requests is complete, sets `*index` to its place, and does to it what
 * farside_request_wait() does. A null request counts as complete, so take that one out of the list
 * before the next call. If the wait itself fails, `*index` is set to `count`.
 */
FARSIDE_API farside_status_t farside_request_wait_any(size_t count, farside_request_t **requests,
                                                      size_t *index);

/** Gives up a request. Its operation goes on, and completes with its epoch or a flush. */
FARSIDE_API farside_status_t farside_request_free(farside_request_t *request);

/* ---- Teams ---------------------------------------------------------------------------------- */

/**
 * An ordered set of ranks, numbered from 0. One thread at a time makes a team's collective calls,
 * which include creating windows on it.
 */
typedef struct farside_team farside_team_t;

/** The team of the whole job, or null while Farside is not running. */
FARSIDE_API farside_team_t *farside_team_world(void);

/**
 * Makes a team of the `count` listed ranks of `parent`, in that order. Collective over those
 * ranks alone, which pass the same list and tag. A bad list is refused at once, since it doesn't
 * say whom to tell. Calls that run at the same time on different threads, with the same parent
 * and list, need different tags. So does a second attempt after a timeout.
 */
FARSIDE_API farside_status_t farside_team_create(farside_team_t *parent, int count,
                                                 const int *ranks, uint64_t tag,
                                                 farside_team_t **team);

/**
 * Makes one team for each `color`, ordered by `key` and then by rank. Collective over `parent`. A
 * rank with a negative colour joins none, and gets null.
 */
FARSIDE_API farside_status_t farside_team_split(farside_team_t *parent, int color, int key,
                                                farside_team_t **team);

/** Makes one team for each set of ranks that share memory. Collective over `parent`. */
FARSIDE_API farside_status_t farside_team_split_shared(farside_team_t *parent,
                                                       farside_team_t **team);

/** Gives up a team. Local: windows on it keep working. A null team is ignored. */
FARSIDE_API farside_status_t farside_team_free(farside_team_t *team);

/** This process's rank in the team, or -1 for a null team. */
FARSIDE_API int farside_team_rank(const farside_team_t *team);

/** The number of ranks in the team, or 0 for a null team. */
FARSIDE_API int farside_team_ranks(const farside_team_t *team);

/** The job's rank for `rank` of the team, or -1 if there is no such rank. */
FARSIDE_API int farside_team_world_rank(const farside_team_t *team, int rank);

/** Returns once every rank has called it. It completes no operation: flush first. */
FARSIDE_API farside_status_t farside_team_barrier(farside_team_t *team);

/**
 * Enters a barrier without waiting. The request completes once every rank has entered it. A team's
 * barriers of this kind are matched in their own order, and several may be under way.
 */
FARSIDE_API farside_status_t farside_team_barrier_start(farside_team_t *team,
                                                        farside_request_t **request);

/** Copies `bytes` bytes from the `buffer` of `root` to that of every rank. Collective. */
FARSIDE_API farside_status_t farside_team_broadcast(farside_team_t *team, int root, void *buffer,
                                                    size_t bytes);

/** Gathers `bytes` bytes from each rank into `result`, in rank order, on all. Collective. */
FARSIDE_API farside_status_t farside_team_allgather(farside_team_t *team, const void *source,
                                                    size_t bytes, void *result);

/**
 * As farside_team_allgather(), where rank `r` gives `bytes[r]` bytes. All ranks pass the same list.
 * The parts lie in `result` with no gaps between them.
 */
FARSIDE_API farside_status_t farside_team_allgatherv(farside_team_t *team, const void *source,
                                                     const size_t *bytes, void *result);

/**
 * Sends each rank its part of `source`, and gathers the parts for the caller into `result`. Both
 * hold `bytes` bytes for each rank, in rank order, and they must not overlap. Collective.
 */
FARSIDE_API farside_status_t farside_team_alltoall(farside_team_t *team, const void *source,
                                                   size_t bytes, void *result);

/**
 * As farside_team_alltoall(), with `sent[r]` bytes for rank `r` and `received[r]` bytes from it,
 * and no gaps between the parts. If two ranks differ on a length, all get FARSIDE_ERR_MISMATCH.
 */
FARSIDE_API farside_status_t farside_team_alltoallv(farside_team_t *team, const void *source,
                                                    const size_t *sent, void *result,
                                                    const size_t *received);

/**
 * Combines `count` elements of a predefined type across the ranks. Every rank gets the same bits.
 * Collective. `source` may equal `result`. Replace and no-op are not reductions.
 */
FARSIDE_API farside_status_t farside_team_allreduce(farside_team_t *team, const void *source,
                                                    size_t count, const farside_type_t *type,
                                                    farside_op_t op, void *result);

/** As farside_team_allreduce(), but only `root` gets the result. The others' may be null. */
FARSIDE_API farside_status_t farside_team_reduce(farside_team_t *team, int root, const void *source,
                                                 size_t count, const farside_type_t *type,
                                                 farside_op_t op, void *result);

/** As farside_team_allreduce(), but each rank's result combines the ranks from 0 to itself. */
FARSIDE_API farside_status_t farside_team_scan(farside_team_t *team, const void *source,
                                               size_t count, const farside_type_t *type,
                                               farside_op_t op, void *result);

/** As farside_team_scan(), without the rank itself. Rank 0's result is left as it is. */
FARSIDE_API farside_status_t farside_team_exscan(farside_team_t *team, const void *source,
                                                 size_t count, const farside_type_t *type,
                                                 farside_op_t op, void *result);

/* ---- Memory --------------------------------------------------------------------------------- */

/**
 * Allocates memory that ranks on the same node can map, so that a window created on it is as fast
 * as an allocated one. Local. The contents are undefined. `alignment` is a power of two, or 0 for
 * a cache line. Zero bytes give a pointer that can be freed.
 *
 * The memory behaves as malloc()'s does. Its pages come when they are first touched, it is refused
 * where the kernel would refuse malloc(), and a child of fork() gets a copy of its own. Stores that
 * other threads make while fork() runs may or may not be in that copy.
 */
FARSIDE_API farside_status_t farside_mem_alloc(size_t bytes, size_t alignment, void **base);

/**
 * Gives a range its pages now, so that a lack of memory is FARSIDE_ERR_NO_MEMORY here, and not the
 * end of the process later. Local. The range lies in one block that this rank has allocated.
 */
FARSIDE_API farside_status_t farside_mem_commit(void *base, size_t bytes);

/** Frees memory from farside_mem_alloc(). Free its windows first. A null pointer is ignored. */
FARSIDE_API farside_status_t farside_mem_free(void *base);

/* ---- Windows -------------------------------------------------------------------------------- */

/**
 * Memory that each rank of a team opens to the others. Its ranks are the team's. The memory model
 * is MPI's unified one.
 */
typedef struct farside_win farside_win_t;

/** A target that makes an operation, lock or flush do nothing, as at the edge of a grid. */
#define FARSIDE_NO_RANK (-2147483647 - 1)

/** Promises about how a window will be used. One takes effect only if every rank makes it. */
typedef enum farside_hint {
    /** No rank will lock the window. Locks are then refused. */
    FARSIDE_HINT_NO_LOCKS = 1 << 0,
    /** The segments of a shared window need not adjoin, so each is aligned and near its rank. */
    FARSIDE_HINT_NONCONTIGUOUS = 1 << 1,
    /** Accumulates from one origin to one target need not be applied in order. */
    FARSIDE_HINT_ANY_ORDER = 1 << 2,
    /**
     * Every call of the accumulate family is on one aligned 32- or 64-bit integer, so lock-free
     * atomics can serve. Other accumulates are then refused. With FARSIDE_HINT_ANY_ORDER too, and
     * the native route between all ranks, those are the network's own.
     */
    FARSIDE_HINT_SINGLE_INTEGERS = 1 << 3
} farside_hint_t;

/** Choices about one rank's own segment, which ranks may make differently. */
typedef enum farside_win_flag {
    /** Allocated memory gets its pages at once, as by farside_mem_commit(). */
    FARSIDE_WIN_COMMIT = 1 << 0,
    /** A created segment may start at a null address, and so take addresses as displacements. */
    FARSIDE_WIN_FROM_ZERO = 1 << 1,
    /**
     * As FARSIDE_ADOPT=1, for this segment or its regions: once they are busy, their pages may move
     * into shared memory, at the same address. The program must not unmap, remap or discard them
     * until the window is freed or the region detached.
     */
    FARSIDE_WIN_ADOPT = 1 << 2,
    /**
     * This rank's operations on the window have all their buffers in the host's memory. They then
     * stay as quick in a process that uses a GPU as in any other.
     */
    FARSIDE_WIN_HOST_BUFFERS = 1 << 3
} farside_win_flag_t;

typedef struct farside_win_options {
    size_t size;
    const char *name; /**< Names the window in messages. Its first 63 bytes are copied. */
    size_t alignment; /**< For allocated memory: a power of two. It is at least a cache line. */
    unsigned hints;   /**< Any of farside_hint_t, joined with `|`. */
    uint64_t flags;   /**< Any of farside_win_flag_t, joined with `|`. */
    /**
     * Where farside_win_allocate() puts this rank's segment: "host", or "cuda" for the calling
     * thread's current device. The other flavours find out where their memory is.
     */
    const char *memory_kind;
} farside_win_options_t;

/*
 * The calls that make a window are collective over the team. `bytes` may be 0, and may differ by
 * rank. So may `unit`: the number of bytes in one step of a displacement that targets this rank.
 */

/**
 * Makes a window on new, zeroed memory, and sets `*base` to it. This is the fastest flavour. Its
 * pages come when they are first touched.
 */
FARSIDE_API farside_status_t farside_win_allocate(farside_team_t *team, size_t bytes, size_t unit,
                                                  const farside_win_options_t *options, void **base,
                                                  farside_win_t **win);

/**
 * As farside_win_allocate(), for ranks that all share memory. Each segment starts where that of
 * the rank before ends, so only the first that is not empty is aligned, unless the hints say
 * otherwise. If the ranks are on several nodes, the result is FARSIDE_ERR_FLAVOR.
 */
FARSIDE_API farside_status_t farside_win_allocate_shared(farside_team_t *team, size_t bytes,
                                                         size_t unit,
                                                         const farside_win_options_t *options,
                                                         void **base, farside_win_t **win);

/** Makes a window on the caller's memory, which must stay valid until the window is freed. */
FARSIDE_API farside_status_t farside_win_create(farside_team_t *team, void *base, size_t bytes,
                                                size_t unit, const farside_win_options_t *options,
                                                farside_win_t **win);

/** Makes a window with no memory yet. Its displacements are addresses at the target. */
FARSIDE_API farside_status_t farside_win_create_dynamic(farside_team_t *team,
                                                        const farside_win_options_t *options,
                                                        farside_win_t **win);

/**
 * Adds a region to a dynamic window. Local. Regions must not overlap, and one operation may span
 * several.
 */
FARSIDE_API farside_status_t farside_win_attach(farside_win_t *win, void *base, size_t bytes);

/**
 * Removes the region attached at `base`. No other rank has to make a call. No operation touches
 * the region after the call returns, so the call waits for any copy or handler that is using it
 * just then. On the native route it also waits for the progress threads of ranks that have used the
 * region often. It can cut a long
 * operation short. A put or a get then fails with FARSIDE_ERR_RANGE, and may be repeated. An
 * accumulate fails with FARSIDE_ERR_REGION, and breaks the window at its origin.
 */
FARSIDE_API farside_status_t farside_win_detach(farside_win_t *win, const void *base);

/**
 * Returns once every rank has called it, and all their operations on the window have landed.
 * Collective, and no epoch may be open. It is farside_win_free() without the freeing.
 */
FARSIDE_API farside_status_t farside_win_settle(farside_win_t *win);

/**
 * Frees a window, and its memory if it allocated that. Collective, and no epoch may be open. No
 * operation touches the memory after the call returns.
 *
 * A broken window is freed in any epoch, and without the other ranks' calls. If it is on the
 * caller's memory, the call still waits for a rank that is in the middle of copying there, or that
 * could reach it through a network library that emulates RMA. FARSIDE_TIMEOUT does not end that
 * wait.
 */
FARSIDE_API farside_status_t farside_win_free(farside_win_t *win);

/** Renames a window on this rank. */
FARSIDE_API farside_status_t farside_win_set_name(farside_win_t *win, const char *name);

typedef enum farside_flavor {
    FARSIDE_FLAVOR_ALLOCATED = 1,
    FARSIDE_FLAVOR_SHARED = 2,
    FARSIDE_FLAVOR_CREATED = 3,
    FARSIDE_FLAVOR_DYNAMIC = 4
} farside_flavor_t;

typedef struct farside_win_info {
    size_t size;
    const char *name; /**< Valid until the window is renamed or freed. */
    farside_flavor_t flavor;
    unsigned hints; /**< The hints in effect. */
    int rank;       /**< This process, in the window's team. */
    int ranks;
} farside_win_info_t;

/** Describes a window. Local. */
FARSIDE_API farside_status_t farside_win_info(const farside_win_t *win, farside_win_info_t *info);

/** How operations reach a target. */
typedef enum farside_route {
    FARSIDE_ROUTE_MAPPED = 0,       /**< Loads and stores. */
    FARSIDE_ROUTE_CROSS_MEMORY = 1, /**< Shared-memory messages, or copies by the kernel. */
    FARSIDE_ROUTE_NATIVE = 2,       /**< The driver's own put and get. */
    FARSIDE_ROUTE_MESSAGE = 3,      /**< Messages that the target applies. */
    FARSIDE_ROUTE_DEVICE = 4        /**< A GPU's copies and kernels, on this node. */
} farside_route_t;

/** The route's name: "mapped", "cross-memory", "native", "message" or "device". */
FARSIDE_API const char *farside_route_name(farside_route_t route);

/** One rank's part of a window, as the calling rank sees it. */
typedef struct farside_segment {
    size_t size;
    int rank;
    farside_route_t route;
    const char *reason; /**< Why the route was chosen. */
    const char *driver; /**< The driver that carries messages to the rank, such as "shm". */
    void *base;         /**< Where the caller can load and store it, or null if it can't. */
    size_t bytes;
    size_t unit;
    bool is_on_device; /**< It is in a GPU's memory. That is never said of a dynamic window. */
} farside_segment_t;

/**
 * Describes the segment of `rank`, on a window of any flavour. For FARSIDE_NO_RANK, it describes
 * the first segment that is not empty and that the caller can load and store, or else the
 * caller's own.
 */
FARSIDE_API farside_status_t farside_win_query(const farside_win_t *win, int rank,
                                               farside_segment_t *segment);

/** What the calling rank has issued on one route of a window, through all of its views. */
typedef struct farside_stats {
    size_t size;
    uint64_t operations; /**< One that is refused, or has no data and no signal, doesn't count. */
    uint64_t bytes;      /**< Of the target's memory. */
} farside_stats_t;

/**
 * Reads a window's counts. Local. Counting adds a few nanoseconds to an operation, so it needs
 * FARSIDE_STATS=1; otherwise the result is FARSIDE_ERR_STATE.
 */
FARSIDE_API farside_status_t farside_win_stats(const farside_win_t *win, farside_route_t route,
                                               farside_stats_t *stats);

/* ---- Epochs --------------------------------------------------------------------------------- */

/*
 * An operation needs an access epoch on its target. It is complete locally when its buffers may be
 * reused and its result has arrived, and complete remotely when the target's memory has changed.
 *
 * An error that only the target can find, such as a range outside the regions of a dynamic window,
 * is returned by the next flush or closing call. That call still does its work.
 */

/*
 * If a rank of the window dies, or a call on it gives up half-way after FARSIDE_TIMEOUT, the window
 * is broken on this rank. Its calls then fail with that status, and farside_win_free() becomes
 * local. Once a call has failed on a broken window, the buffers of all its operations are the
 * caller's again: nothing reads or writes them later.
 */

/** What the caller asserts about an epoch, as in MPI. Join them with `|`, or pass 0. */
typedef enum farside_mode {
    FARSIDE_MODE_NOCHECK = 1 << 0,   /**< Post, start, lock, lock_all: there is no need to wait. */
    FARSIDE_MODE_NOSTORE = 1 << 1,   /**< Fence, post: no local store since the last sync. */
    FARSIDE_MODE_NOPUT = 1 << 2,     /**< Fence, post: no put or accumulate will arrive. */
    FARSIDE_MODE_NOPRECEDE = 1 << 3, /**< Fence: it completes no operation of the caller's. */
    FARSIDE_MODE_NOSUCCEED = 1 << 4, /**< Fence: it opens no epoch. */
    /** Start, lock_all: the epoch covers loads and stores at any address of farside_win_query(). */
    FARSIDE_MODE_EAGER = 1 << 5
} farside_mode_t;

/**
 * Completes every rank's operations, and opens an epoch on all ranks. Collective, and always a
 * barrier. Until its first operation, that epoch gives way to a lock or start.
 */
FARSIDE_API farside_status_t farside_win_fence(farside_win_t *win, unsigned mode);

/** Exposes the caller's memory to `count` origins. It does not wait. */
FARSIDE_API farside_status_t farside_win_post(farside_win_t *win, int count, const int *origins,
                                              unsigned mode);

/**
 * Opens an epoch on `count` targets. The first operation on each waits for its post. With
 * FARSIDE_MODE_EAGER, this call waits for the posts of the other ranks whose memory the caller can
 * load and store.
 */
FARSIDE_API farside_status_t farside_win_start(farside_win_t *win, int count, const int *targets,
                                               unsigned mode);

/** Closes the epoch of farside_win_start(). Its operations are then complete locally. */
FARSIDE_API farside_status_t farside_win_complete(farside_win_t *win);

/** Waits until every origin of the post has completed, and its operations have landed. */
FARSIDE_API farside_status_t farside_win_wait(farside_win_t *win);

/** As farside_win_wait() if that would return at once. Otherwise it sets `*done` to false. */
FARSIDE_API farside_status_t farside_win_test(farside_win_t *win, bool *done);

typedef enum farside_lock {
    FARSIDE_LOCK_SHARED = 1,
    FARSIDE_LOCK_EXCLUSIVE = 2
} farside_lock_t;

/**
 * Opens an epoch on one target, which need not take part. Requests queue, so none
 * starves. A lock on a rank that shares memory with the caller is held when the call returns; any
 * other is held before its first operation takes effect, and when a flush returns.
 *
 * A thread's locks are taken in the order of its calls, on all windows. So this call first waits
 * for the thread's earlier locks, and farside_win_unlock() waits for its later ones.
 */
FARSIDE_API farside_status_t farside_win_lock(farside_win_t *win, int rank, farside_lock_t lock,
                                              unsigned mode);

/**
 * Completes the operations on `rank` remotely, and releases its lock. After a timeout, a lock stays
 * held if its operations could still land under the next holder.
 */
FARSIDE_API farside_status_t farside_win_unlock(farside_win_t *win, int rank);

/**
 * Opens an epoch with a shared lock on every rank. Not collective. The caller's own rank is locked
 * at once. So are all ranks of its node, with FARSIDE_MODE_EAGER or on a shared window. The others
 * are locked when first used, and so in no fixed order. These locks take turns with exclusive ones,
 * so neither kind starves.
 */
FARSIDE_API farside_status_t farside_win_lock_all(farside_win_t *win, unsigned mode);

/** Completes all operations remotely, and closes the epoch of farside_win_lock_all(). */
FARSIDE_API farside_status_t farside_win_unlock_all(farside_win_t *win);

/* The flushes need a lock or lock_all epoch, which stays open. */

/** Completes the operations on `rank` remotely. */
FARSIDE_API farside_status_t farside_win_flush(farside_win_t *win, int rank);

/** Completes all operations remotely. */
FARSIDE_API farside_status_t farside_win_flush_all(farside_win_t *win);

/** Completes the operations on `rank` locally. */
FARSIDE_API farside_status_t farside_win_flush_local(farside_win_t *win, int rank);

/** Completes all operations locally. */
FARSIDE_API farside_status_t farside_win_flush_local_all(farside_win_t *win);

/**
 * Orders the caller's own loads and stores of window memory against operations on it. Call it in
 * a loop that polls the window. It needs no epoch.
 */
FARSIDE_API farside_status_t farside_win_sync(farside_win_t *win);

/* ---- Operations ----------------------------------------------------------------------------- */

/*
 * An operation reaches the window of `rank` at `disp` units from its start. Leave its buffers
 * alone until it is complete locally. Puts and gets are neither ordered nor atomic. A buffer may be
 * in a GPU's memory, once the kernels that use it have finished.
 *
 * The accumulate family (accumulate, get_accumulate, fetch_and_op and compare_and_swap) is atomic
 * per element against all of that family on the window, whatever the op, origin, route or length.
 * Those from one origin to one target are applied in order.
 */

/** Copies `bytes` bytes to the target. */
FARSIDE_API farside_status_t farside_put(farside_win_t *win, int rank, uint64_t disp,
                                         const void *source, size_t bytes);

/** Copies `bytes` bytes from the target. */
FARSIDE_API farside_status_t farside_get(farside_win_t *win, int rank, uint64_t disp, void *result,
                                         size_t bytes);

/** Combines `count` instances of `type` into the target, which has the same layout. */
FARSIDE_API farside_status_t farside_accumulate(farside_win_t *win, int rank, uint64_t disp,
                                                const void *source, size_t count,
                                                const farside_type_t *type, farside_op_t op);

/** As farside_accumulate(), and fetches the old values. A no-op ignores `source`. */
FARSIDE_API farside_status_t farside_get_accumulate(farside_win_t *win, int rank, uint64_t disp,
                                                    const void *source, size_t count,
                                                    const farside_type_t *type, farside_op_t op,
                                                    void *result);

/** As farside_get_accumulate(), on one element of a predefined type. */
FARSIDE_API farside_status_t farside_fetch_and_op(farside_win_t *win, int rank, uint64_t disp,
                                                  const void *source, const farside_type_t *type,
                                                  farside_op_t op, void *result);

/**
 * Replaces one integer, bool or byte with `*desired` if it equals `*expected`, and fetches the old
 * value either way.
 */
FARSIDE_API farside_status_t farside_compare_and_swap(farside_win_t *win, int rank, uint64_t disp,
                                                      const void *expected, const void *desired,
                                                      const farside_type_t *type, void *result);

/*
 * The typed forms give each end its own layout. The end that receives data must have room for all
 * that the other sends. In the accumulate family, all layouts consist of one predefined type. A
 * buffer may be null where its type holds absolute addresses.
 *
 * They are the request-based forms too: unless `request` is null, `*request` is set to a request,
 * which the caller waits for, tests or frees.
 */

/** Copies the data of `source_layout` into the layout `target`. */
FARSIDE_API farside_status_t farside_put_typed(farside_win_t *win, int rank, uint64_t disp,
                                               farside_layout_t target, const void *source,
                                               farside_layout_t source_layout,
                                               farside_request_t **request);

/** Copies the data of the layout `target` into `result_layout`. */
FARSIDE_API farside_status_t farside_get_typed(farside_win_t *win, int rank, uint64_t disp,
                                               farside_layout_t target, void *result,
                                               farside_layout_t result_layout,
                                               farside_request_t **request);

/**
 * Applies `op` to each element of the layout `target` and the matching one of `source_layout`. A
 * shorter source updates only the first elements.
 */
FARSIDE_API farside_status_t farside_accumulate_typed(farside_win_t *win, int rank, uint64_t disp,
                                                      farside_layout_t target, const void *source,
                                                      farside_layout_t source_layout,
                                                      farside_op_t op, farside_request_t **request);

/**
 * As farside_accumulate_typed(), and fetches the old values. A no-op ignores `source` and its
 * layout. Otherwise the source is as long as the target.
 */
FARSIDE_API farside_status_t farside_get_accumulate_typed(
    farside_win_t *win, int rank, uint64_t disp, farside_layout_t target, const void *source,
    farside_layout_t source_layout, farside_op_t op, void *result, farside_layout_t result_layout,
    farside_request_t **request);

/**
 * As farside_accumulate_typed() with FARSIDE_OP_SUM, after multiplying each element of the source
 * by
 * `*scale`, which has their predefined type. The source is not changed, and may be reused when the
 * call returns.
 */
FARSIDE_API farside_status_t farside_accumulate_scaled(farside_win_t *win, int rank, uint64_t disp,
                                                       farside_layout_t target, const void *source,
                                                       farside_layout_t source_layout,
                                                       const void *scale);

/* ---- Signals -------------------------------------------------------------------------------- */

/*
 * A signal is an aligned uint64_t in a window. Updates of it are atomic with the accumulate family.
 * A rank that sees an update through the calls below also sees the data that came with it.
 */

/** An update of the signal at `disp` in the target's segment. */
typedef struct farside_signal {
    uint64_t disp;
    farside_op_t op; /**< FARSIDE_OP_REPLACE or FARSIDE_OP_SUM. */
    uint64_t value;
} farside_signal_t;

/** Makes a signal's update inside an expression, in C or C++. */
static inline farside_signal_t farside_signal(uint64_t disp, farside_op_t op, uint64_t value)
{
    farside_signal_t signal = {disp, op, value};
    return signal;
}

/**
 * As farside_put(), and then updates a signal. It leaves at once, with no flush. `bytes` may be 0.
 * Once a dynamic window has refused a write, it withholds the origin's signals until a flush has
 * reported that.
 */
FARSIDE_API farside_status_t farside_put_signal(farside_win_t *win, int rank, uint64_t disp,
                                                const void *source, size_t bytes,
                                                farside_signal_t signal);

/** As farside_put_signal(), with the layouts and the request of farside_put_typed(). */
FARSIDE_API farside_status_t farside_put_signal_typed(farside_win_t *win, int rank, uint64_t disp,
                                                      farside_layout_t target, const void *source,
                                                      farside_layout_t source_layout,
                                                      farside_signal_t signal,
                                                      farside_request_t **request);

/**
 * Updates a signal in another window, once all operations so far on `rank` of `win` have written
 * or read the target's memory. It leaves at once, and is one more operation of `win`: it needs an
 * epoch only there, and is completed with the others. `signals` is an allocated or shared window
 * in the host's memory that doesn't use the network's atomics, and `rank` is the same process in
 * both.
 */
FARSIDE_API farside_status_t farside_win_notify(farside_win_t *win, int rank,
                                                farside_win_t *signals, farside_signal_t signal);

/**
 * Keeps the puts and accumulates issued so far on `rank` ahead of the later ones, and of later
 * signals, on this window alone: farside_ctx_order() covers all. It needs an epoch on `rank`, and
 * completes nothing. It waits only for transfers that have no order of their own: those that the
 * network carries natively, and long gets.
 */
FARSIDE_API farside_status_t farside_win_order(farside_win_t *win, int rank);

/** How a signal compares with a value. Both are unsigned and have 64 bits, unless flags say not. */
typedef enum farside_compare {
    FARSIDE_COMPARE_EQ = 1,
    FARSIDE_COMPARE_NE = 2,
    FARSIDE_COMPARE_LT = 3,
    FARSIDE_COMPARE_LE = 4,
    FARSIDE_COMPARE_GT = 5,
    FARSIDE_COMPARE_GE = 6,
    /** A flag: both are signed, and are given as their conversions to uint64_t. */
    FARSIDE_COMPARE_SIGNED = 1 << 8,
    /** A flag: the word has 32 bits, and is aligned to 4 bytes. Any accumulate or put may set it.
     */
    FARSIDE_COMPARE_32_BITS = 1 << 9
} farside_compare_t;

/** A condition on the signal at `disp` in the caller's own segment. */
typedef struct farside_watch {
    uint64_t disp;
    farside_compare_t compare; /**< The signal is on the left, and `value` on the right. */
    uint64_t value;
    uint64_t seen; /**< Set to what the signal held. */
    bool met;      /**< Set to whether that meets the condition. */
} farside_watch_t;

/** Makes a condition that has not been tested yet. */
static inline farside_watch_t farside_watch(uint64_t disp, farside_compare_t compare,
                                            uint64_t value)
{
    farside_watch_t watch = {disp, compare, value, 0, false};
    return watch;
}

/** As farside_watch(), with flags of farside_compare_t, joined with `|`. */
static inline farside_watch_t farside_watch_as(uint64_t disp, farside_compare_t compare,
                                               unsigned flags, uint64_t value)
{
    return farside_watch(disp, (farside_compare_t)((unsigned)compare | flags), value);
}

/** A time limit that is never reached. FARSIDE_TIMEOUT still applies. */
#define FARSIDE_FOREVER UINT64_MAX

/** Reads `count` signals, and sets `*met` to how many meet their conditions. It needs no epoch. */
FARSIDE_API farside_status_t farside_signal_test(farside_win_t *win, size_t count,
                                                 farside_watch_t *watches, size_t *met);

/**
 * Waits until at least `needed` of `count` signals meet their conditions. It needs no epoch. After
 * `timeout_ns` it returns FARSIDE_ERR_TIMEOUT, with the watches set and the window still usable.
 */
FARSIDE_API farside_status_t farside_signal_wait(farside_win_t *win, size_t count,
                                                 farside_watch_t *watches, size_t needed,
                                                 uint64_t timeout_ns);

/* ---- Contexts ------------------------------------------------------------------------------- */

/**
 * A thread's own path to the other ranks: its connections, batches and counts of completion.
 * Threads on different contexts share no lock, after an epoch's first operation on a target. Null
 * stands for the default context, which is the one that a window's own handle uses.
 */
typedef struct farside_ctx farside_ctx_t;

/** Makes a context. Local. A rank can have 255 at a time. */
FARSIDE_API farside_status_t farside_ctx_create(farside_ctx_t **ctx);

/**
 * Gives up a context and its views. Local. What it has sent still arrives, and its operations
 * complete with their epochs. A null context is ignored.
 */
FARSIDE_API farside_status_t farside_ctx_free(farside_ctx_t *ctx);

/**
 * Gives a handle to the same window whose operations go through `ctx`. Local, but on a window of
 * two ranks it may wait for earlier operations to land. The handle lasts until the window or the
 * context is freed, and is not freed by itself.
 *
 * A flush of a view completes only that view's operations, and accumulates are ordered only within
 * a view. Epochs belong to the window: any view opens one for all, and closing it completes the
 * operations of all.
 */
FARSIDE_API farside_status_t farside_win_view(farside_win_t *win, farside_ctx_t *ctx,
                                              farside_win_t **view);

/**
 * Keeps all operations that have gone through `ctx` to a rank of the job, on any window or global
 * pointer, ahead of later operations and messages to it. It waits until those have landed, and
 * leaves what the rank has refused for the flushes to report.
 */
FARSIDE_API farside_status_t farside_ctx_order(farside_ctx_t *ctx, int rank);

/* ---- Active messages ------------------------------------------------------------------------ */

/*
 * A message runs a handler on its target, which is a rank of the job. Messages from one context to
 * one target run in the order sent. So do those that a rank's handlers send to one target. Short
 * messages are batched, and leave within about a millisecond, or at the sender's next call that
 * waits or polls.
 *
 * A rank runs one handler at a time, inside those of its calls that wait or poll, unless it holds
 * them. Puts, gets and accumulates run only those that are for any thread, except while they wait
 * for a lock or a post. A window's operations that give a request count as polls.
 *
 * A handler may call the sends and farside_am_reply(), which then never wait and ignore their
 * context. It may also make remote calls, answer them, and use the global heap. And it may make the
 * datatype and memory calls, and those that only describe something. Any other call returns
 * FARSIDE_ERR_STATE, and so does asking a send for a request. farside_progress() does nothing
 * there.
 *
 * A C++ exception that leaves a handler ends the process if the thread has no `catch` for it.
 * Otherwise it is dropped there and logged, and is never destroyed. The message counts as run,
 * and the next farside_am_quiesce() returns FARSIDE_ERR_STATE on all ranks. A remote call that
 * throws gives that error to its caller, or if it has no answer to the service's next quiescence.
 */

#define FARSIDE_HANDLERS 1024   /**< Handlers are numbered from 0, and below this. */
#define FARSIDE_HEADER_MAX 1024 /**< The longest header, in bytes. A payload has no limit. */

/** What a handler is given. It lasts until the handler returns. */
typedef struct farside_message {
    size_t size;
    int source; /**< The sender's rank in the job. */
    unsigned handler;
    const void *header; /**< Aligned to 8 bytes. */
    size_t header_bytes;
    /** Packed, and aligned to 8 bytes; or for farside_am_put(), the address of its displacement. */
    void *payload;
    size_t payload_bytes;
    farside_win_t *win; /**< The window of a farside_am_put(), or null. */
} farside_message_t;

typedef void farside_handler_t(void *arg, const farside_message_t *message);

typedef enum farside_handler_flag {
    /** The progress thread may run it too, so it runs while the application computes. */
    FARSIDE_HANDLER_ANY_THREAD = 1 << 0
} farside_handler_flag_t;

/**
 * Sets the function for a handler's number, or with null takes it away. Local. A message for a
 * number that has none waits, and so do those behind it from the same context. In that, what
 * handlers send counts as the default context's. The whole process shares these numbers, so it
 * warns when one function replaces another. A library should open a service instead.
 */
FARSIDE_API farside_status_t farside_am_register(unsigned handler, farside_handler_t *function,
                                                 void *arg, unsigned flags);

/**
 * Sends a message, and returns once its buffers may be reused. It waits while the target has a
 * megabyte from this context that it has not run. A payload above 256 KiB moves only when it is
 * next to run.
 */
FARSIDE_API farside_status_t farside_am_send(farside_ctx_t *ctx, int rank, unsigned handler,
                                             const void *header, size_t header_bytes,
                                             const void *payload, size_t payload_bytes);

/**
 * As farside_am_send(), but it never waits. If earlier messages leave no room, it makes progress,
 * sends nothing and sets `*sent` to false. A long payload is copied.
 */
FARSIDE_API farside_status_t farside_am_try_send(farside_ctx_t *ctx, int rank, unsigned handler,
                                                 const void *header, size_t header_bytes,
                                                 const void *payload, size_t payload_bytes,
                                                 bool *sent);

/**
 * As farside_am_send(), with a payload that has a layout. Unless `request` is null, it does not
 * wait for a long payload to move: that may be reused once the request is complete.
 */
FARSIDE_API farside_status_t farside_am_send_typed(farside_ctx_t *ctx, int rank, unsigned handler,
                                                   const void *header, size_t header_bytes,
                                                   const void *payload, farside_layout_t layout,
                                                   farside_request_t **request);

/** Sends a message to the source of the one being handled. Only a handler calls it. */
FARSIDE_API farside_status_t farside_am_reply(const farside_message_t *message, unsigned handler,
                                              const void *header, size_t header_bytes,
                                              const void *payload, size_t payload_bytes);

/**
 * As farside_put_typed(), and then sends a message through the window's context, which runs once
 * the data has landed. `rank` is the window's. The source may be reused when the call returns.
 * Don't free the window or detach the region until the message has run: it would be dropped, with
 * a warning.
 */
FARSIDE_API farside_status_t farside_am_put(farside_win_t *win, int rank, uint64_t disp,
                                            farside_layout_t target, const void *source,
                                            farside_layout_t source_layout, unsigned handler,
                                            const void *header, size_t header_bytes);

/**
 * Waits until `rank` has run all the messages that were sent to it through `ctx`. It does not cover
 * those that handlers have sent: farside_am_quiesce() does.
 */
FARSIDE_API farside_status_t farside_am_flush(farside_ctx_t *ctx, int rank);

/** Waits until every rank has run all the messages that were sent to it through `ctx`. */
FARSIDE_API farside_status_t farside_am_flush_all(farside_ctx_t *ctx);

/**
 * Runs handlers until `done` returns true, or for `timeout_ns`, which gives FARSIDE_ERR_TIMEOUT.
 * `done` never runs at the same time as a handler, and makes no Farside call.
 */
FARSIDE_API farside_status_t farside_am_wait(bool (*done)(void *arg), void *arg,
                                             uint64_t timeout_ns);

/**
 * Returns once every message has run, including those that handlers send. Collective over the world
 * team, and no other thread may be sending. A message that is sent after it has returned on one
 * rank does not run inside it on another. If a message waits for a handler that is not registered,
 * the result is FARSIDE_ERR_STATE on all ranks.
 */
FARSIDE_API farside_status_t farside_am_quiesce(void);

/**
 * Keeps all of this rank's handlers and functions from running, on any thread, until a matching
 * farside_am_release(). Holds are counted. It waits for a handler that is running.
 *
 * A held rank's sends and calls never wait. What has no room is copied and queued, up to 1 GiB, and
 * past that is refused with FARSIDE_ERR_LIMIT. A call that waits for handlers to run returns
 * FARSIDE_ERR_STATE, unless the thread level lets another thread release them. A finalize ends all
 * holds.
 */
FARSIDE_API farside_status_t farside_am_hold(void);

/** Ends one farside_am_hold(). It runs no handler itself. */
FARSIDE_API farside_status_t farside_am_release(void);

/* ---- Remote calls --------------------------------------------------------------------------- */

/*
 * A service is a named set of functions that the ranks of a team call on each other. Its numbers
 * and its quiescence are its own, so each library can have one. Ranks are the team's.
 *
 * Calls and answers travel as active messages of the default context, and a function runs as a
 * handler does, under the same rules. So calls to one rank run in the order that they were made.
 */

typedef struct farside_service farside_service_t;

#define FARSIDE_FUNCTIONS 255 /**< The most functions in a service. */

/** What a function is given. It lasts until the function returns. */
typedef struct farside_call {
    size_t size;
    farside_service_t *service;
    int source;      /**< The caller's rank in the service's team. */
    void *arguments; /**< Aligned to 8 bytes. */
    size_t argument_bytes;
    /** Zeroed room for the result that the caller expects, which is sent when the function returns.
     */
    void *result;
    size_t result_bytes;
} farside_call_t;

typedef void farside_function_t(void *arg, const farside_call_t *call);

/**
 * Opens a service of `count` functions, which are numbered from 0 and are given `arg`. Collective:
 * the ranks pass the same name and count. `flags` is 0 or FARSIDE_HANDLER_ANY_THREAD. A rank can
 * have 252 services open, of which the global heap is one. The team may be freed afterwards.
 */
FARSIDE_API farside_status_t farside_service_open(farside_team_t *team, const char *name,
                                                  size_t count,
                                                  farside_function_t *const *functions, void *arg,
                                                  unsigned flags, farside_service_t **service);

/**
 * Calls a function on `rank`, and returns once the arguments may be reused. The call is complete
 * when the function has answered, and `result` then has `result_bytes` bytes, which are at most
 * 1 GiB. Unless `request` is null, `*request` is set to a request for that. A call with no result
 * and no request gets no answer, and so costs half as much.
 */
FARSIDE_API farside_status_t farside_service_call(farside_service_t *service, int rank,
                                                  unsigned function, const void *arguments,
                                                  size_t argument_bytes, void *result,
                                                  size_t result_bytes, farside_request_t **request);

/** Stands for a call that has yet to be answered. It is a plain value, and may be sent on. */
typedef struct farside_ticket {
    size_t result_bytes;
    int rank;    /**< The caller's. */
    uint32_t id; /**< It is 0 if the caller wants no answer. */
} farside_ticket_t;

/** Lets the running function return without answering its call, and gives the call's ticket. */
FARSIDE_API farside_status_t farside_call_defer(const farside_call_t *call,
                                                farside_ticket_t *ticket);

/** Answers a deferred call, once, from any rank of the service. `result` has the ticket's length.
 */
FARSIDE_API farside_status_t farside_service_answer(farside_service_t *service,
                                                    farside_ticket_t ticket, const void *result);

/**
 * Waits until the calls that this rank has made so far are complete, apart from those that get no
 * answer. It returns the error of any that had no request.
 */
FARSIDE_API farside_status_t farside_service_flush(farside_service_t *service);

/**
 * As farside_am_quiesce(), for one service, and collective over its ranks alone. All of its calls
 * have then run, all answers that were given have arrived, and what its functions started on global
 * pointers has landed. Other messages may go on meanwhile.
 */
FARSIDE_API farside_status_t farside_service_quiesce(farside_service_t *service);

/**
 * Quiesces a service and frees it. Collective. Meanwhile only its own functions may call or answer,
 * and calls that are still unanswered at the end fail. If a rank has died or timed out, the call
 * returns that error, and still frees the service.
 */
FARSIDE_API farside_status_t farside_service_close(farside_service_t *service);

/* ---- Global pointers ------------------------------------------------------------------------ */

/*
 * The global heap is memory that any rank of the job reaches through a global pointer, with no
 * window and no epoch. It grows as it is used, and lasts until Farside stops.
 *
 * The operations follow the rules of a window's. Each is complete after farside_global_flush().
 * Unless `request` is null, `*request` is also set to a request for its local completion. Their
 * types are predefined ones with no padding. A range outside the heap is refused, by the call or by
 * the flush. They run only the handlers that are for any thread.
 *
 * An update of one aligned 32- or 64-bit integer that comes from another node is also atomic with
 * the CPU's own atomics. So the ranks of a word's node may use those in place of these calls, if
 * all of them do. An update of one element has read its operands when it returns. Both of these
 * hold for all operations on farside_global_window().
 *
 * A handler may start all of them. They then never wait, and the source may be reused at once. What
 * a handler starts on one rank takes effect before the messages, calls and answers that it sends
 * there later. Where it cannot map the memory, the operation travels as one of those messages. So
 * only a flush orders it with the operations that the application starts.
 */

/**
 * A byte of the global heap, or 0 for none. Adding to it moves it by bytes within its block, and
 * the atomics take it as a FARSIDE_UINT64. Its bits from FARSIDE_PTR_RANK_SHIFT up are the owner's
 * rank.
 */
typedef uint64_t farside_ptr_t;

#define FARSIDE_PTR_RANK_SHIFT 44

/** The job's rank that owns the memory. */
static inline int farside_ptr_rank(farside_ptr_t ptr)
{
    return (int)(ptr >> FARSIDE_PTR_RANK_SHIFT);
}

/** The same place in the block that `rank` has, for a pointer into a symmetric allocation. */
static inline farside_ptr_t farside_ptr_on(farside_ptr_t ptr, int rank)
{
    const farside_ptr_t step = (farside_ptr_t)1 << FARSIDE_PTR_RANK_SHIFT;
    return (farside_ptr_t)rank * step + ptr % step;
}

/** Where the caller can load and store the byte, if that is its own or a neighbour's; or else null.
 */
FARSIDE_API void *farside_ptr_local(farside_ptr_t ptr);

/**
 * Gives the chunk that a pointer of the caller's lies in. The heap grows by chunks, and each stays
 * until Farside stops. A rank that can load and store one byte of a chunk can do so with all, at
 * consecutive addresses. All ranks have the same chunk around a symmetric block.
 */
FARSIDE_API farside_status_t farside_ptr_chunk(farside_ptr_t ptr, farside_ptr_t *start,
                                               size_t *bytes);

/**
 * Makes the global heap, unless an earlier call has. Collective over the world team. It comes
 * before any other call of this section.
 */
FARSIDE_API farside_status_t farside_global_start(void);

/**
 * Allocates zeroed memory on the calling rank. Local. `alignment` is a power of two, or 0 for that
 * of malloc(). One above 4 MiB may be refused as a lack of memory. The pages come when they are
 * first touched.
 */
FARSIDE_API farside_status_t farside_global_alloc(size_t bytes, size_t alignment,
                                                  farside_ptr_t *ptr);

/** Frees a block of the caller's, once all operations on it are complete. A 0 is ignored. */
FARSIDE_API farside_status_t farside_global_free(farside_ptr_t ptr);

/**
 * Allocates a zeroed block on every rank, and gives the caller's own. farside_ptr_on() gives the
 * others, which may be used at once. Collective over the world team, with the same arguments.
 */
FARSIDE_API farside_status_t farside_global_alloc_symmetric(size_t bytes, size_t alignment,
                                                            farside_ptr_t *ptr);

/** Flushes, and frees every rank's block of a symmetric allocation, or none for 0. Collective. */
FARSIDE_API farside_status_t farside_global_free_symmetric(farside_ptr_t ptr);

/** Copies `bytes` bytes to the target. */
FARSIDE_API farside_status_t farside_global_put(farside_ptr_t target, const void *source,
                                                size_t bytes, farside_request_t **request);

/** Copies `bytes` bytes from the target. */
FARSIDE_API farside_status_t farside_global_get(farside_ptr_t target, void *result, size_t bytes,
                                                farside_request_t **request);

/** Combines `count` elements into the target, as farside_accumulate() does. */
FARSIDE_API farside_status_t farside_global_accumulate(farside_ptr_t target, const void *source,
                                                       size_t count, const farside_type_t *type,
                                                       farside_op_t op,
                                                       farside_request_t **request);

/** Updates one element and fetches its old value, as farside_fetch_and_op() does. */
FARSIDE_API farside_status_t farside_global_fetch_and_op(farside_ptr_t target, const void *source,
                                                         const farside_type_t *type,
                                                         farside_op_t op, void *result,
                                                         farside_request_t **request);

/** Replaces one element if it is as expected, as farside_compare_and_swap() does. */
FARSIDE_API farside_status_t farside_global_compare_and_swap(
    farside_ptr_t target, const void *expected, const void *desired, const farside_type_t *type,
    void *result, farside_request_t **request);

/**
 * As farside_put_signal(). The signal's `disp` is a global pointer, on the same rank as the target.
 * With no bytes, the target is ignored.
 */
FARSIDE_API farside_status_t farside_global_put_signal(farside_ptr_t target, const void *source,
                                                       size_t bytes, farside_signal_t signal,
                                                       farside_request_t **request);

/** As farside_signal_wait(), where each watch's `disp` is a global pointer of the caller's. */
FARSIDE_API farside_status_t farside_global_signal_wait(size_t count, farside_watch_t *watches,
                                                        size_t needed, uint64_t timeout_ns);

/**
 * Completes remotely all that this rank and its handlers have started on global pointers. It also
 * orders the caller's own loads and stores of the heap, as farside_win_sync() does.
 */
FARSIDE_API farside_status_t farside_global_flush(void);

/**
 * The heap as a dynamic window of the whole job, or null before farside_global_start(). That gives
 * it datatypes, views and a flush of one rank. It is always in a lock_all epoch, and cannot be
 * unlocked or freed. Attach only memory that is not the heap's.
 */
FARSIDE_API farside_win_t *farside_global_window(void);

/** The displacement of a global pointer in that window, or 0 if it is not in the heap. */
FARSIDE_API uint64_t farside_ptr_disp(farside_ptr_t ptr);

/* ---- The race checker ----------------------------------------------------------------------- */

/*
 * With FARSIDE_CHECK set, Farside reports operations that conflict with nothing to order them. It
 * sees all of its own calls. A program or runtime that also synchronises in other ways tells it so:
 * all that a rank has completed before a release comes before all that another starts after an
 * acquire of the same place. A place is any `key` at any `rank` of the job. Without the checker,
 * both calls do nothing.
 */

/** Whether the checker is on. Usable at any time. */
FARSIDE_API bool farside_checking(void);

/** Comes just before the step that lets another rank go on, such as a send. */
FARSIDE_API farside_status_t farside_check_release(int rank, uint64_t key);

/** Comes just after the step that has waited for that, such as a receive. */
FARSIDE_API farside_status_t farside_check_acquire(int rank, uint64_t key);

#if defined(__cplusplus) && defined(__GNUC__)
#pragma GCC diagnostic pop
#endif

#ifdef __cplusplus
}
#endif

#endif /* FARSIDE_H */
