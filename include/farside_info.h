/**
 * @file farside_info.h
 * What Farside has found and chosen: the topology, the drivers, the kinds of memory and the
 * settings. For the route to a rank, see farside_win_query().
 *
 * The conventions of farside.h hold. These calls are local, and work between farside_init() and
 * farside_finalize(). The strings that they return last until farside_finalize().
 */
#ifndef FARSIDE_INFO_H
#define FARSIDE_INFO_H

#include <farside.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__cplusplus) && defined(__GNUC__)
/* Each struct is filled by a function of the same name, which C++ takes to hide a constructor. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
#endif

/* ---- Topology ------------------------------------------------------------------------------- */

/** This process's machine, and its place on it. */
typedef struct farside_topology_info {
    size_t size;
    const char *host;
    const char *start; /**< How the job started: "pmix", "pmi", "singleton" or "caller". */
    unsigned packages;
    unsigned numa_nodes;
    unsigned cpus; /**< Hardware threads. */
    uint64_t memory_bytes;
    const char *binding; /**< The CPUs that this process may run on, such as "0-3,8". */
    int node_ranks;      /**< The ranks that share memory with this one, itself included. */
    bool oversubscribed; /**< Whether another rank of the job has to share this one's CPU. */
} farside_topology_info_t;

/** Describes this process's machine. */
FARSIDE_API farside_status_t farside_topology_info(farside_topology_info_t *info);

/* ---- Drivers -------------------------------------------------------------------------------- */

/**
 * An operation takes about overhead + latency + bytes / bandwidth. These are typical figures for
 * the kind of device, and are not measured.
 */
typedef struct farside_cost {
    uint32_t overhead_ns; /**< Of the caller's CPU. */
    uint32_t latency_ns;
    uint32_t bytes_per_us;
} farside_cost_t;

/** For a driver that is unavailable, all that follows `reason` is zero. */
typedef struct farside_driver_info {
    size_t size;
    const char *name;   /**< As in FARSIDE_TRANSPORT. */
    const char *reason; /**< Why it is unavailable, or null if it is available. */
    const char *device; /**< What carries its traffic, such as "rc_mlx5/mlx5_0:1". */
    int peers;          /**< The other ranks that this one reaches through it. */
    size_t max_packet;  /**< The largest packet that it sends from a buffer of its own. */
    size_t max_tail;    /**< What it can add to a packet without a copy. */
    size_t max_rma;     /**< The largest single put or get, or 0 if it has only messages. */
    bool offload;       /**< Whether put and get complete without the target's CPU. */
    bool atomics;       /**< Whether it has any atomic operation on integers. */
    bool wakes;         /**< Whether traffic can wake a sleeping thread, with no timer. */
    farside_cost_t send;
    farside_cost_t put; /**< Until the data is at the target. */
    farside_cost_t get;
} farside_driver_info_t;

/** The number of drivers that Farside knows, available or not. Usable at any time. */
FARSIDE_API size_t farside_driver_count(void);

/**
 * Describes a driver, numbered from 0. If FARSIDE_TRANSPORT allows it and the job has not needed
 * it, the first call tries it out. That loads its library, which can take half a second and sets
 * variables, so no other thread may use the environment meanwhile.
 */
FARSIDE_API farside_status_t farside_driver_info(size_t index, farside_driver_info_t *info);

/* ---- Kinds of memory ------------------------------------------------------------------------ */

typedef struct farside_memory_kind_info {
    size_t size;
    const char *name;   /**< "host", "cuda", "rocm" or "level_zero". */
    const char *reason; /**< Why windows and buffers cannot be in it, or null if they can. */
    bool in_use;        /**< The process has loaded its library, so Farside looks out for it. */
} farside_memory_kind_info_t;

/** The number of kinds that Farside knows of, supported or not. Usable at any time. */
FARSIDE_API size_t farside_memory_kind_count(void);

/** Describes a kind, numbered from 0. It loads no library that the process does not have. */
FARSIDE_API farside_status_t farside_memory_kind_info(size_t index,
                                                      farside_memory_kind_info_t *info);

/**
 * Loads and starts a kind's library. If there is no such memory here, it returns FARSIDE_ERR_SYSTEM
 * and logs nothing. Farside notices that library by itself when it starts, when a window is made
 * and when a region is attached. A program that first uses it after those calls this, before it
 * passes a buffer of that kind. No other thread may be in a call on a window meanwhile.
 */
FARSIDE_API farside_status_t farside_memory_kind_start(const char *name);

/* ---- Settings ------------------------------------------------------------------------------- */

typedef struct farside_setting_info {
    size_t size;
    const char *name;    /**< The variable, such as "FARSIDE_RMA". */
    const char *value;   /**< What farside_init() found in it, or else the default. */
    const char *initial; /**< The default. */
    const char *help;
} farside_setting_info_t;

/** The number of FARSIDE_* settings. Usable at any time. */
FARSIDE_API size_t farside_setting_count(void);

/** Describes a setting, numbered from 0. */
FARSIDE_API farside_status_t farside_setting_info(size_t index, farside_setting_info_t *info);

#if defined(__cplusplus) && defined(__GNUC__)
#pragma GCC diagnostic pop
#endif

#ifdef __cplusplus
}
#endif

#endif
