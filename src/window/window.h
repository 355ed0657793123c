/*
 * A window's data. The public handle is a view: the window as seen through one context. The first
 * view is part of the window, and uses the home context.
 *
 * A window of a few ranks, or of ranks whose segments differ, has a table of all its segments. Any
 * other has none, and works each one out from its own when it first meets that rank.
 *
 * A window breaks when a member is lost, or when a call on it stops half-way. It then refuses
 * everything but being freed. Other ranks and the drivers may still name a broken window, so its
 * data stays until finalize.
 */
#ifndef FS_WINDOW_WINDOW_H
#define FS_WINDOW_WINDOW_H

#include "base/map.h"
#include "link/call.h"
#include "link/context.h"
#include "link/failure.h"
#include "team/team.h"
#include "window/adoption.h"
#include "window/lease.h"
#include "window/regions.h"
#include "window/segment.h"
#include "window/stats.h"

#define FS_NAME_BYTES 64

struct farside_win {
    /* These four repeat what the window has, so that an operation need not look there. */
    struct fs_segment *table;
    atomic_uint
        usable_ranks; /* Those in the table. It drops to 0 when the window breaks. Relaxed. */
    bool single_integers;
    _Atomic uint32_t *watchers; /* See watchers.h. */

    atomic_uint until_glance, glances; /* These pace the calls that poll by loads. Relaxed. */
    struct fs_window *window;
    struct fs_context *context;
    struct fs_lanes *lanes; /* These belong to src/route, and are guarded by the context. */
    struct fs_stats *stats; /* Null without FARSIDE_STATS. */
    struct farside_win *_Atomic next; /* Views last as long as the window. */
};

/* The lock that goes with an access epoch. The values travel. */
enum fs_hold {
    FS_HOLD_NONE,
    FS_HOLD_SHARED,
    FS_HOLD_EXCLUSIVE,
    FS_HOLD_ALL,    /* Shared, for lock_all. */
    FS_HOLD_NODE,   /* The node lock, which shares all the ranks on this node at once. */
    FS_HOLD_ASSUMED /* Nothing is taken, since the caller or the node lock vouches for it. */
};

/* A request for a lock, while it is pending or held. See epoch/turnstile.h. */
struct fs_claim {
    enum fs_hold hold;
    int origin, target; /* Ranks of the window. */
    uint32_t ticket;
    bool begun;        /* It has a ticket, or for lock_all has counted itself in. */
    bool yielding;     /* Its last try gave way to a plea. */
    bool urgent;       /* It is counted in `queued_writers`. */
    uint64_t since_ns; /* When it first had to wait for a holder, or 0. */
};

enum fs_epoch_mode {
    FS_EPOCH_NONE,
    FS_EPOCH_FENCE_IDLE, /* After a fence, before the first operation. */
    FS_EPOCH_FENCE,
    FS_EPOCH_START,
    FS_EPOCH_LOCK,
    FS_EPOCH_LOCK_ALL
};

/* Only src/epoch writes this. */
struct fs_epoch {
    /* These are under fs_window_guard(), and handlers never touch them. */
    _Atomic uint8_t mode; /* An fs_epoch_mode. Relaxed, since it publishes nothing. */
    uint8_t hold;         /* What lock_all takes on each target. */
    bool holds_node;      /* lock_all has the node lock. */
    bool always_eager; /* lock_all takes that in any mode, since the window is for direct access. */
    bool exposed;      /* Between post and wait. */
    int *targets;      /* Those that are not closed, in no order. */
    int count, capacity;
    int last_target; /* One more than that of the last lock_all, or 0. */
    uint32_t completes_due;
    uint32_t fences;

    /* These are guarded by the home context. */
    int pending; /* Locks on other nodes that this rank has asked for, and not seen granted. */
    struct fs_list in_pending;
    struct fs_list claimants; /* Origins on other nodes that wait for this rank's lock. */
    struct fs_chore granting;
    struct fs_map posts; /* Words of a bit for each rank on another node. See epoch/cue.h. */
};

/* What the native route needs on one driver. */
struct fs_keys {
    struct fs_registration *registration;
    char *entries; /* With a table: by rank, `stride` apart, a 32-bit length and a key. */
    size_t stride;
};

/* What has no comment on its guard is constant once the window is made. */
struct fs_window {
    struct farside_win view;
    /* Its own, so that it has its own sequence of collectives. Records name it by the team's id. */
    struct farside_team team;
    farside_flavor_t flavor;
    unsigned hints;
    atomic_int broken;     /* A farside_status_t. */
    bool is_compact;       /* Its short segment lies in the block of its control block instead. */
    bool keeps_memory;     /* The application may use its segments after it has been destroyed. */
    bool has_host_buffers; /* See FARSIDE_WIN_HOST_BUFFERS. */
    bool is_global; /* It is the global heap's, and stays in its epoch until Farside stops. */

    struct fs_segment *self; /* In the table, or else `own`. */
    struct fs_segment own;
    struct fs_map
        met;    /* With no table: the segments that it has used, by rank. See route/meet.c. */
    char *file; /* With no table: the node's file, if it has neighbours. */
    struct fs_node_control *node;

    struct fs_lock guard;
    struct fs_epoch epoch;

    enum fs_driver_id nic; /* Whose atomics it uses, or FS_DRIVER_SHM for the CPU's. */
    bool has_messages;     /* Some rank reaches this one, or is reached, by messages. */
    uint8_t registered;    /* A bit for each driver with which this rank has registered. */
    bool served;           /* Records may name it. The home context guards this. */
    struct fs_keys *keys;  /* By driver. It is null unless some rank has registered. */

    /* These are guarded by the home context. */
    struct fs_regions regions;
    struct fs_device_part *_Atomic device_part;    /* See device.h. */
    struct fs_shortcut *shortcuts[FS_DIRECTORIES]; /* The tables of its own, or null. */
    struct fs_leases leases;
    struct fs_map key_holders; /* With no table: by rank, whether each has let go. */
    struct fs_candidates candidates;
    struct fs_list inboxes;

    void *memory;   /* What this rank allocated for the window, if anything. */
    void *borrowed; /* Its mapping of adjoining segments that another rank allocated. */
    char name[FS_NAME_BYTES];
};

/* Whether the application's threads may call at the same time. Set at start-up. */
extern FS_HIDDEN bool fs_threads_multiple;

/* The guard keeps the application's threads apart in a window's epoch state. */
static inline void fs_window_guard(struct fs_window *window)
{
    if (fs_threads_multiple)
        fs_lock(&window->guard);
}

static inline void fs_window_unguard(struct fs_window *window)
{
    if (fs_threads_multiple)
        fs_unlock(&window->guard);
}

#define FS_ASSERT_GUARDED(window)                                                                  \
    FS_ASSERT(!fs_threads_multiple || fs_lock_is_mine(&(window)->guard))

static inline struct fs_segment *fs_window_self(const struct fs_window *window)
{
    return window->self;
}

/* Null if the window has no table, and has not met that rank. */
static inline struct fs_segment *fs_window_find_segment(const struct fs_window *window, int rank)
{
    if (FS_LIKELY(window->view.table != NULL))
        return &window->view.table[rank];
    return rank == window->team.rank ? window->self : fs_map_find(&window->met, rank);
}

/* The window has met that rank. See fs_route_reach(). */
static inline __attribute__((returns_nonnull)) struct fs_segment *
fs_window_segment(const struct fs_window *window, int rank)
{
    FS_ASSERT(fs_window_find_segment(window, rank) != NULL);
    return fs_window_find_segment(window, rank);
}

static inline struct fs_segment *fs_view_segment(const struct farside_win *view, int rank)
{
    return FS_LIKELY(view->table != NULL) ? &view->table[rank]
                                          : fs_window_segment(view->window, rank);
}

static inline int fs_window_job_rank(const struct fs_window *window, int rank)
{
    return window->team.roster->ranks[rank];
}

/* Whether a rank that a record names is one of the window's, and is that rank of the job. */
static inline bool fs_window_has_rank(const struct fs_window *window, uint64_t rank, int job_rank)
{
    return rank < (uint64_t)window->team.ranks && fs_window_job_rank(window, (int)rank) == job_rank;
}

/* Its ranks that are on this node, this one included. */
static inline const struct fs_circle *fs_window_neighbours(const struct fs_window *window)
{
    return &window->team.roster->neighbours;
}

/* The control block of any rank, whether or not it has been met. Null if it is on another node. */
static inline struct fs_control *fs_window_control(const struct fs_window *window, int rank)
{
    if (FS_LIKELY(window->view.table != NULL))
        return window->view.table[rank].control;
    const int member = fs_node.member_of[fs_window_job_rank(window, rank)];
    if (member < 0 || rank == window->team.rank)
        return member < 0 ? NULL : window->self->control;
    return (struct fs_control *)(void *)(window->file +
                                         atomic_load_explicit(&window->node->words[member],
                                                              memory_order_relaxed));
}

/* The words that follow the control block of a rank on this node. */
static inline _Atomic uint64_t *fs_window_words(const struct fs_window *window, int rank)
{
    const struct fs_segment *like =
        window->view.table != NULL ? &window->view.table[rank] : window->self;
    return fs_control_words(fs_window_control(window, rank), like->striping);
}

/* `rank` is on this node. */
static inline struct fs_member *fs_window_member(const struct fs_window *window, int rank)
{
    return fs_node_member(fs_node.member_of[fs_window_job_rank(window, rank)]);
}

static inline enum fs_epoch_mode fs_epoch_mode(const struct fs_window *window)
{
    return (enum fs_epoch_mode)atomic_load_explicit(&window->epoch.mode, memory_order_relaxed);
}

/* Acquire pairs with the store in fs_window_view(). */
static inline struct farside_win *fs_view_next(const struct farside_win *view)
{
    return atomic_load_explicit(&view->next, memory_order_acquire);
}

/* Sets `*segment`, unless `rank` is not one of the window's or not met, or the window is broken. */
static inline FS_ALWAYS_INLINE bool fs_view_reaches(const struct farside_win *view, int rank,
                                                    const struct fs_segment **segment)
{
    if (FS_LIKELY((unsigned)rank <
                  atomic_load_explicit(&view->usable_ranks, memory_order_relaxed))) {
        *segment = &view->table[rank];
        return true;
    }
    *segment = fs_map_find(&view->window->met, rank);
    return *segment != NULL &&
           atomic_load_explicit(&view->window->broken, memory_order_relaxed) == FARSIDE_OK;
}

/* What keeps accumulates atomic on a segment of this node, which starts at `base` in this process.
 */
static inline struct fs_striped fs_view_striped(const struct farside_win *view,
                                                const struct fs_segment *segment, char *base)
{
    return (struct fs_striped){base, view->single_integers ? NULL : segment->control->stripes,
                               segment->striping, NULL, false};
}

/* This rank's registration with a driver, or null. */
static inline struct fs_registration *fs_window_registration(const struct fs_window *window,
                                                             enum fs_driver_id id)
{
    return window->keys != NULL ? window->keys[id].registration : NULL;
}

/* Whether any CPU on the node of `rank` can update its signals, with no further check. */
static inline bool fs_window_takes_notifications(const struct fs_window *window, int rank)
{
    return (window->flavor == FARSIDE_FLAVOR_ALLOCATED ||
            window->flavor == FARSIDE_FLAVOR_SHARED) &&
           window->nic == FS_DRIVER_SHM && !fs_window_segment(window, rank)->is_on_device;
}

/* Makes a window with no memory, no table and a blank segment of its own. */
farside_status_t fs_window_create(const struct farside_team *team, farside_flavor_t flavor,
                                  const char *name, struct fs_window **created);

/* Gives a window that is in the making its id, by which it can then be found. */
farside_status_t fs_window_enlist(struct fs_window *window, uint64_t id);

/* Gives it a table, with its own segment and blank others. That moves its own. */
farside_status_t fs_window_lay_table(struct fs_window *window);

/* What a rank tells the others of its segment. */
struct fs_segment_facts {
    uint64_t address, bytes;
    uint32_t unit;
    bool is_on_device;
};

static inline struct fs_striping fs_window_striping(const struct fs_window *window, size_t bytes)
{
    return fs_striping_for(window->flavor == FARSIDE_FLAVOR_DYNAMIC ? SIZE_MAX : bytes);
}

/* Fills in what follows from those facts. A segment that is loadable has its base already. */
void fs_segment_fill(const struct fs_window *window, struct fs_segment *segment,
                     struct fs_segment_facts facts);

/* Frees the window and all that it has been given. Its epochs and routes have been cleared. */
void fs_window_destroy(struct fs_window *window);

/* The oldest window that has not been destroyed, or with `after` the next; or null. */
struct fs_window *fs_windows_next(const struct fs_window *after);

/* All windows have been destroyed. */
void fs_windows_close(void);

/* Finds a window that may still be in the making, or gives null. */
struct fs_window *fs_window_find_any(uint64_t id);

/* Finds a window that records may name, or gives null. */
struct fs_window *fs_window_find(uint64_t id);

/* The window's view through a context, made on first use. */
farside_status_t fs_window_view(struct fs_window *window, struct fs_context *context,
                                struct farside_win **found);

/* ---- Errors --------------------------------------------------------------------------------- */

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

/* Why the window is broken, or FARSIDE_OK. The order pairs with fs_window_mark_broken(). */
static inline farside_status_t fs_window_fault(const struct fs_window *window)
{
    return (farside_status_t)atomic_load_explicit(&window->broken, memory_order_seq_cst);
}

/* Breaks the window if a member has been lost, and returns whether it is broken. It is silent. */
bool fs_window_is_broken(struct fs_window *window);

farside_status_t fs_window_diagnose(struct fs_window *window) FS_COLD;

/* Fails, with the cause, if the window is broken or has lost a member. */
static inline farside_status_t fs_window_health(struct fs_window *window)
{
    if (FS_LIKELY(fs_window_fault(window) == FARSIDE_OK &&
                  atomic_load_explicit(&fs_failures, memory_order_relaxed) == 0))
        return FARSIDE_OK;
    return fs_window_diagnose(window);
}

void fs_window_mark_broken(struct fs_window *window, farside_status_t status) FS_COLD;

/* Breaks the window, unless `status` is FARSIDE_OK. It returns `status`. */
static inline farside_status_t fs_window_break(struct fs_window *window, farside_status_t status)
{
    if (FS_UNLIKELY(status != FARSIDE_OK))
        fs_window_mark_broken(window, status);
    return status;
}

/* For calls that go on after an error. They return the last, since its text is the one kept. */
static inline farside_status_t fs_latest(farside_status_t before, farside_status_t now)
{
    return now != FARSIDE_OK ? now : before;
}

#endif
