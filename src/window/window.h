/*
 * A window's data. The public handle is a view: the window as seen through one context. The first
 * view is part of the window, and uses the home context.
 *
 * Who guards what:
 *   the epoch state     fs_window_guard(). Handlers never touch it.
 *   a view's lanes      that view's context
 *   inboxes, regions    the home context
 * The rest is constant once the window is made.
 */
#ifndef FS_WINDOW_WINDOW_H
#define FS_WINDOW_WINDOW_H

#include "link/failure.h"
#include "link/wait.h"
#include "team/team.h"
#include "window/control.h"
#include "window/regions.h"
#include "window/stats.h"

#define FS_NAME_BYTES 64

/* How far the access epoch on one target has got. */
enum fs_access {
    FS_ACCESS_CLOSED,     /* Or not used yet, under fence and lock_all. */
    FS_ACCESS_AWAIT_POST, /* Started, and the target's post has not been seen. */
    FS_ACCESS_LOCKING,    /* A thread is taking its lock in shared memory. */
    FS_ACCESS_WANTED,     /* Its lock is remote, and has not been asked for. */
    FS_ACCESS_ASKED,      /* The request is on its way, and messages may follow it. */
    FS_ACCESS_OPEN,
    FS_ACCESS_MESSAGES, /* Open, and short operations can go straight into the batch. */
    FS_ACCESS_MAPPED    /* Open, and operations are plain loads and stores. */
};

/* The lock that goes with an access epoch. The values travel. */
enum fs_hold {
    FS_HOLD_NONE,
    FS_HOLD_SHARED,
    FS_HOLD_EXCLUSIVE,
    FS_HOLD_ALL,    /* Shared, for lock_all. */
    FS_HOLD_ASSUMED /* FARSIDE_MODE_NOCHECK: nothing is taken. */
};

enum fs_reason {
    FS_REASON_OWN,
    FS_REASON_HEAP,
    FS_REASON_EMPTY,
    FS_REASON_PRIVATE,
    FS_REASON_OFFLOAD,
    FS_REASON_FORCED_NATIVE,
    FS_REASON_FORCED_AM,
    FS_REASON_DYNAMIC,
    FS_REASON_NO_OFFLOAD,
    FS_REASON_NO_RMA,
    FS_REASON_NO_KEY
};

struct fs_peer {
    char *base;                 /* Here if `loadable`, and otherwise in the peer's process. */
    uint64_t bytes;             /* INT64_MAX on a dynamic window. */
    struct fs_control *control; /* Null for a rank on another node. */
    uint32_t unit;
    uint32_t id;   /* The window's, at the peer. */
    int32_t place; /* In the epoch's list of targets, while it is there. */
    struct fs_striping striping;
    uint8_t route, reason; /* A farside_route_t and an fs_reason. */
    bool loadable;
    bool has_mapping; /* `base` is to be released. A neighbour's `control` always is. */
    bool listed;      /* Scratch for checking a group, under the guard. */
    /* Operations read these without the guard. A release store of `access` opens the epoch. */
    _Atomic uint8_t access, hold;
};

_Static_assert(sizeof(struct fs_peer) <= 48, "a window has one of these for every rank");

struct farside_win {
    struct fs_peer *peers; /* The window's, repeated here for the fast paths. */
    int ranks;
    atomic_uint until_pause; /* Counts down the calls that poll by loads. Relaxed. */
    struct fs_window *window;
    struct fs_context *context;
    struct fs_lane **lanes; /* By rank. The array and its entries are made on first use. */
    struct fs_list busy;    /* Lanes that may have something to complete or report. */
    struct fs_list pending; /* Lanes that a flush of all is waiting for. */
    uint64_t drains;        /* How often `pending` has been seen empty. */
    struct farside_win *_Atomic next; /* Views last as long as the window. */
};

enum fs_epoch_mode {
    FS_EPOCH_NONE,
    FS_EPOCH_FENCE_IDLE, /* After a fence, before the first operation. */
    FS_EPOCH_FENCE,
    FS_EPOCH_START,
    FS_EPOCH_LOCK,
    FS_EPOCH_LOCK_ALL
};

struct fs_epoch {
    _Atomic uint8_t mode; /* An fs_epoch_mode. */
    uint8_t hold;         /* What lock_all takes on each target. */
    bool exposed;         /* Between post and wait. */
    int *targets;         /* Those that are not closed, in no order. */
    int count;
    uint32_t completes_due;
    uint32_t fences;
};

/* What the native route needs on one driver. */
struct fs_keys {
    struct fs_registration *registration;
    char *entries; /* By rank, `stride` apart: a 32-bit length and a key. */
    size_t stride;
};

struct fs_window {
    struct farside_win view;
    struct farside_team team; /* Its own, so that it has its own sequence of collectives. */
    uint32_t id;
    farside_flavor_t flavor;
    unsigned hints;
    struct fs_control_plan plan;
    enum fs_driver_id nic; /* Whose atomics it uses, or FS_DRIVER_SHM for the CPU's. */
    bool on_one_node;
    bool served;           /* Records may name it. Guarded by the home context. */
    bool has_messages;     /* Some rank reaches this one, or is reached, by messages. */
    unsigned pause_period; /* For until_pause. */
    atomic_int broken;     /* A farside_status_t, once a wait has failed. */

    struct fs_lock lock;
    struct fs_epoch epoch;

    struct fs_regions regions;
    struct fs_list inboxes;
    struct fs_list claimants; /* Inboxes that wait for this rank's lock, oldest first. */
    bool granting;

    void *memory;   /* What this rank allocated for the window, if anything. */
    void *borrowed; /* Its mapping of adjoining segments that another rank allocated. */
    struct fs_keys keys[FS_DRIVERS];
    struct fs_stats stats;
    struct fs_list in_all;
    char name[FS_NAME_BYTES];
};

/* Whether the application's threads may call at the same time. Set at start-up. */
extern FS_HIDDEN bool fs_threads_multiple;

static inline void fs_window_guard(struct fs_window *window)
{
    if (fs_threads_multiple)
        fs_lock(&window->lock);
}

static inline void fs_window_unguard(struct fs_window *window)
{
    if (fs_threads_multiple)
        fs_unlock(&window->lock);
}

static inline struct fs_peer *fs_window_self(const struct fs_window *window)
{
    return &window->view.peers[window->team.rank];
}

static inline int fs_window_job_rank(const struct fs_window *window, int rank)
{
    return window->team.roster->ranks[rank];
}

static inline enum fs_access fs_peer_access(const struct fs_peer *peer)
{
    return (enum fs_access)atomic_load_explicit(&peer->access, memory_order_acquire);
}

static inline enum fs_hold fs_peer_hold(const struct fs_peer *peer)
{
    return (enum fs_hold)atomic_load_explicit(&peer->hold, memory_order_relaxed);
}

/* What keeps accumulates on a segment atomic. The peer's control block is mapped. */
static inline struct fs_guard fs_peer_guard(const struct fs_window *window,
                                            const struct fs_peer *peer)
{
    struct fs_stripe *stripes = fs_address(peer->control, (int64_t)window->plan.stripes_offset);
    return (struct fs_guard){
        peer->base, window->hints & FARSIDE_HINT_SINGLE_INTEGERS ? NULL : stripes, peer->striping};
}

/* Whether the data of a layout at `offset` lies in a segment. Offsets wrap, as addresses do. */
static inline bool fs_peer_holds(const struct fs_peer *peer, uint64_t offset,
                                 const struct fs_layout *layout)
{
    uint64_t start = offset + (uint64_t)layout->low;
    return start <= peer->bytes &&
           (uint64_t)layout->high - (uint64_t)layout->low <= peer->bytes - start;
}

void fs_windows_open(bool threads_multiple);

/* Destroys the windows that remain. */
void fs_windows_close(void);

/* The oldest window that has not been destroyed, or with `after` the next; or null. */
struct fs_window *fs_windows_next(const struct fs_window *after);

/* Makes a window with no memory and blank peers, and gives it an id. */
farside_status_t fs_window_create(const struct farside_team *team, farside_flavor_t flavor,
                                  const char *name, struct fs_window **created);

/* Local. It frees all that the window has been given. */
void fs_window_destroy(struct fs_window *window);

/* Null unless the window is served. The caller holds the home context. */
struct fs_window *fs_window_find(uint32_t id);

/* The window's view through a context, made on first use. */
farside_status_t fs_window_view(struct fs_window *window, struct fs_context *context,
                                struct farside_win **found);

/* Starts a public call on a window. */
static inline farside_status_t fs_window_enter(const char *call, const struct farside_win *win)
{
    if (FS_UNLIKELY(win == NULL))
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the window is null", call);
    return fs_enter(call);
}

void fs_window_record_error(const struct fs_window *window, const char *format, ...) FS_PRINTF(2)
    FS_COLD;

/* FS_FAIL, with the call and the window's name in front. */
#define FS_WINDOW_FAIL(window, status, ...) (fs_window_record_error(window, __VA_ARGS__), (status))

static inline farside_status_t fs_window_check_rank(const struct fs_window *window, int rank)
{
    if (FS_UNLIKELY((unsigned)rank >= (unsigned)window->team.ranks))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_RANK, "there is no rank %d among its %d", rank,
                              window->team.ranks);
    return FARSIDE_OK;
}

farside_status_t fs_window_diagnose(struct fs_window *window) FS_COLD;

/* Fails if a member has died, or an earlier wait has failed. */
static inline farside_status_t fs_window_health(struct fs_window *window)
{
    if (FS_LIKELY(atomic_load_explicit(&window->broken, memory_order_relaxed) == FARSIDE_OK &&
                  atomic_load_explicit(&fs_failures, memory_order_relaxed) == 0))
        return FARSIDE_OK;
    return fs_window_diagnose(window);
}

/* Marks the window as unusable, unless `status` is FARSIDE_OK. Returns `status`. */
farside_status_t fs_window_break(struct fs_window *window, farside_status_t status);

/* A wait on a window. The waiter's own struct starts with this. */
struct fs_window_wait {
    struct fs_wait wait;
    struct fs_window *window;
    int rank;         /* Of the window, or -1 for several. */
    const char *what; /* Completes "waiting for ... rank N". */
};

struct fs_window_wait fs_window_wait_for(struct farside_win *win, int rank, const char *what,
                                         bool (*done)(struct fs_wait *wait));

/* As fs_wait(). A failure breaks the window. */
farside_status_t fs_window_wait(struct fs_window_wait *wait);

/* The same for a caller that does not hold the context, and whose `done` does not need it. */
farside_status_t fs_window_watch(struct fs_window_wait *wait);

void fs_view_pause(struct farside_win *win);

/* As fs_view_pause(), and then as fs_window_health(). */
farside_status_t fs_view_pause_and_check(struct farside_win *win);

static inline bool fs_view_count_down(struct farside_win *win)
{
    unsigned left = atomic_load_explicit(&win->until_pause, memory_order_relaxed);
    if (FS_LIKELY(left > 0))
        atomic_store_explicit(&win->until_pause, left - 1, memory_order_relaxed);
    return left > 0;
}

/* For calls that need no progress themselves, but that a program may loop on. */
static inline void fs_view_tick(struct farside_win *win)
{
    if (FS_UNLIKELY(!fs_view_count_down(win)))
        fs_view_pause(win);
}

/* The same for flush and sync, which end such a loop if the window has lost a rank. */
static inline farside_status_t fs_view_poll(struct farside_win *win)
{
    return FS_LIKELY(fs_view_count_down(win)) ? FARSIDE_OK : fs_view_pause_and_check(win);
}

#endif
