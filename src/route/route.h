/*
 * Routes carry operations, and own all of their order and completion. The layers above use four
 * verbs, and never ask which route a segment is on:
 *
 *     issue     starts an operation
 *     order     keeps later operations behind earlier ones
 *     complete  waits until operations are done, here or at their targets
 *     abandon   makes sure that the caller's buffers are never touched again
 *
 * Each route has an `issue` of its own. Whatever outlasts that is kept in a lane (lane.h), so the
 * other three verbs are written once, for all routes.
 */
#ifndef FS_ROUTE_ROUTE_H
#define FS_ROUTE_ROUTE_H

#include "link/receive.h"
#include "route/operation.h"
#include "window/wait.h"

/* ---- The life of a window's routes ---------------------------------------------------------- */

/* Registers the handlers of lanes and inboxes. */
void fs_routes_setup(void);

/* What each rank tells all others, so that they can choose their routes to it. */
struct fs_route_card {
    uint32_t key_bytes[FS_DRIVERS]; /* 0 if its segment is not registered with that driver. */
    uint16_t nic;                   /* The driver whose atomics it could use, or FS_DRIVER_SHM. */
    bool needs_messages; /* It sends them to all, or has bytes that its neighbours cannot map. */
    bool adopts;         /* It may give such bytes a shortcut later. */
    bool is_on_device;
};

/* Registers this rank's memory with the networks that could reach it natively, and fills a card. */
void fs_routes_prepare(struct fs_window *window, void *base, size_t bytes,
                       struct fs_route_card *card);

/*
 * Chooses the route to each segment of a table, whose other fields are filled in. The cards are
 * `stride` bytes apart. It is collective on `team`, but its own failures are local: it takes a
 * status, and returns one for the caller to agree on.
 */
farside_status_t fs_routes_connect(struct fs_window *window, struct farside_team *team,
                                   const struct fs_route_card *cards, size_t stride,
                                   farside_status_t status);

/* Whether others could not reach a rank with this card unless they had a table. */
bool fs_routes_need_table(const struct fs_route_card *card);

/* Segments are alike only if their addresses are equal modulo this, which checks rely on. */
#define FS_ALIKE_ALIGNMENT 8

/* The local counterpart for a window with no table. `needs_messages` is true if any card's is. */
farside_status_t fs_routes_connect_alike(struct fs_window *window, const struct fs_route_card *own,
                                         bool needs_messages);

/*
 * Works out the segment of another rank in such a window. That must not be broken, or a neighbour
 * might have freed its control block.
 */
void fs_route_describe(const struct fs_window *window, int rank, struct fs_segment *segment);

farside_status_t fs_route_meet(struct fs_window *window, int rank);

/* Fails unless `rank` is one of the window's. From then on, the window has that rank's segment. */
static inline farside_status_t fs_route_reach(struct fs_window *window, int rank)
{
    if (FS_UNLIKELY((unsigned)rank >= (unsigned)window->team.ranks))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_RANK, "there is no rank %d among its %d", rank,
                              window->team.ranks);
    return FS_LIKELY(window->view.table != NULL) ? FARSIDE_OK : fs_route_meet(window, rank);
}

/* Leaves no operation inline on the windows that there are, since buffers may now be on a device.
 */
void fs_routes_inspect_buffers(void);

/* Why a segment is on its route. */
const char *fs_route_reason(const struct fs_segment *segment);

/* Takes this rank's memory back from the others, so that a broken window can be freed. */
void fs_routes_revoke(struct fs_window *window);

/* The same for all windows, as far as neighbours go. Closing the ports stops the other ranks. */
void fs_routes_revoke_from_neighbours(void);

/* Frees what the routes have of a window. No rank will use it again, or no context will poll. */
void fs_routes_clear(struct fs_window *window);

/* ---- Issue ---------------------------------------------------------------------------------- */

enum fs_route_id {
    FS_ROUTE_MAPPED = FARSIDE_ROUTE_MAPPED,
    FS_ROUTE_CROSS_MEMORY = FARSIDE_ROUTE_CROSS_MEMORY,
    FS_ROUTE_NATIVE = FARSIDE_ROUTE_NATIVE,
    FS_ROUTE_MESSAGE = FARSIDE_ROUTE_MESSAGE,
    FS_ROUTE_DEVICE = FARSIDE_ROUTE_DEVICE, /* Messages, unless route/device.h has a quicker way. */
    FS_ROUTE_NIC,       /* No segment is on it, but a window's whole accumulate family can be. */
    FS_ROUTE_REGIONS,   /* A neighbour's shortcuts, and else the cross-memory route. */
    FS_ROUTE_ADOPTABLE, /* The same on a created window, which reports the cross-memory route. */
    FS_ROUTE_LEASED,    /* The native route where the lane has a lease, and else messages. */
    FS_ROUTES
};

/* An operation that fails has done nothing, or has broken the window. */
typedef farside_status_t fs_issuer(struct farside_win *view, struct fs_operation *operation);

struct fs_route {
    fs_issuer *issue;
    farside_route_t counted_as;
    bool has_lanes; /* Its operations can be incomplete when `issue` returns. */
    bool batches;   /* All of its short operations go as messages, unless they take a shortcut. */
    bool takes_shortcuts;
};

extern FS_HIDDEN const struct fs_route fs_routes[FS_ROUTES];

/*
 * Sets `fs_in_operation`, and returns what that was. Until a lock is granted, its holder may be
 * waiting for one of this rank's handlers.
 */
static inline bool fs_operation_begin(const struct fs_segment *segment)
{
    const bool was_in_operation = fs_in_operation;
    fs_in_operation = fs_segment_gate(segment) >= FS_GATE_OPEN;
    return was_in_operation;
}

/* The epoch on the target lets the operation go. */
static inline farside_status_t fs_route_issue(struct farside_win *view,
                                              struct fs_operation *operation)
{
    FS_ASSERT_UNLOCKED();
    const struct fs_segment *segment = fs_view_segment(view, operation->rank);
    const struct fs_route *route = &fs_routes[segment->route];
    if (FS_UNLIKELY(view->single_integers) && view->window->nic != FS_DRIVER_SHM &&
        fs_action_is_atomic(operation->action))
        route = &fs_routes[FS_ROUTE_NIC];
    operation->counted_as = route->counted_as;

    const bool was_in_operation = fs_operation_begin(segment);
    const farside_status_t status = route->issue(view, operation);
    fs_in_operation = was_in_operation;
    return status;
}

/* ---- Order ---------------------------------------------------------------------------------- */

/* Keeps the view's writes to `rank` so far ahead of its later operations there. */
farside_status_t fs_route_order(struct farside_win *view, int rank);

/* Waits until all that a context has issued to a rank of the job, on any window, has landed. */
farside_status_t fs_routes_order(struct fs_context *context, int job_rank);

/*
 * Keeps them ahead of the active messages that its context sends to `rank` from now on, and
 * completes them locally. It returns what the target has refused.
 */
farside_status_t fs_route_order_before_messages(struct farside_win *view, int rank);

/*
 * Updates the signal at `offset` of `rank` in `signals`, after the view's operations there so far
 * have read and written its memory. It counts as one of them. The epoch lets operations go.
 */
farside_status_t fs_route_notify(struct farside_win *view, int rank,
                                 const struct fs_window *signals, uint64_t offset,
                                 farside_signal_t signal);

/* Waits until `rank` can refuse none of the view's writes so far, and returns what it has. */
farside_status_t fs_route_report_refusals(struct farside_win *view, int rank);

/* Where the target stands in serving what has arrived, for fs_route_has_served(). */
uint64_t fs_route_arrivals(void);

/*
 * Whether the operations on a window that had come by `link` at that point have all been applied.
 */
bool fs_route_has_served(const struct fs_window *window, const struct fs_link *link,
                         uint64_t arrivals);

/*
 * Sends a record that the target handles only after the first view's operations on it have landed,
 * or clears `*sent` if they have landed already. They may not be complete locally yet.
 *
 * With `trailing`, the record stands in for their remote completion: later operations stay behind
 * them, and none of them still writes to this rank's own segment. That needs fs_route_can_trail().
 */
farside_status_t fs_route_send_behind(struct fs_window *window, int rank,
                                      const struct fs_record *record, bool trailing, bool *sent);

/* Whether all that this rank does to the memory of `rank` goes through the first view's lane. */
bool fs_route_can_trail(const struct fs_window *window, int rank);

/*
 * Applies the operations that have arrived and wait for a stripe which this rank held. Their origin
 * may be leaving them trailing, and then relies on their running before its next records.
 */
void fs_routes_catch_up(const struct fs_window *window);

/* Waits until the targets have run whatever the first view has left trailing. */
farside_status_t fs_routes_settle(struct fs_window *window);

/* ---- Complete ------------------------------------------------------------------------------- */

enum fs_where {
    FS_LOCALLY,
    FS_REMOTELY
};

#define FS_ALL_RANKS (-1)

farside_status_t fs_lanes_complete(struct farside_win *view, int rank, enum fs_where where);

/* Whether operations on one rank or FS_ALL_RANKS can be incomplete once they have been issued. */
static inline bool fs_route_may_defer(const struct fs_window *window, int rank)
{
    return rank == FS_ALL_RANKS ? window->has_messages : fs_window_segment(window, rank)->has_lanes;
}

/*
 * Whether a segment that takes shortcuts has nothing under way in any lane. Acquire pairs with
 * fs_lane_rest(), so what the lanes have carried has landed.
 */
static inline bool fs_route_is_at_rest(const struct fs_segment *segment)
{
    return segment->takes_shortcuts &&
           atomic_load_explicit(&segment->busy_lanes, memory_order_acquire) == 0;
}

/*
 * Completes a view's operations on one rank or FS_ALL_RANKS, and returns what the targets have
 * refused. Loads and stores are complete once issued, so they need only the caller's own fence.
 */
static inline farside_status_t fs_route_complete(struct farside_win *view, int rank,
                                                 enum fs_where where)
{
    FS_ASSERT_UNLOCKED();
    if (!fs_route_may_defer(view->window, rank) ||
        (rank != FS_ALL_RANKS && fs_route_is_at_rest(fs_view_segment(view, rank))))
        return FARSIDE_OK;
    return fs_lanes_complete(view, rank, where);
}

/* Completes remotely what the views from `view` on have issued. `view` may be null. */
static inline farside_status_t fs_route_complete_views(struct farside_win *view, int rank)
{
    farside_status_t status = FARSIDE_OK;
    for (; view != NULL; view = fs_view_next(view))
        status = fs_latest(status, fs_route_complete(view, rank, FS_REMOTELY));
    return status;
}

/* Whether operations on `rank`, or on any with FS_ALL_RANKS, can outlast a failed wait. */
static inline bool fs_route_may_stray(const struct fs_window *window, int rank)
{
    return fs_route_may_defer(window, rank) || window->nic != FS_DRIVER_SHM;
}

/* After an attempt to complete them: whether operations on `rank` might land all the same. */
static inline bool fs_route_has_strays(const struct fs_window *window, int rank)
{
    return FS_UNLIKELY(fs_window_fault(window) != FARSIDE_OK) && fs_route_may_stray(window, rank);
}

/* ---- Abandon -------------------------------------------------------------------------------- */

/*
 * If the window is broken, makes sure that no operation that has been issued on it touches its
 * buffers again. It waits for those that a driver is using in place.
 */
void fs_routes_abandon(struct fs_window *window) FS_COLD;

/* Every call on a window returns through this, since a failure hands the buffers back. */
static inline farside_status_t fs_route_leave(struct farside_win *view, farside_status_t status)
{
    if (FS_UNLIKELY(status != FARSIDE_OK))
        fs_routes_abandon(view->window);
    return status;
}

/* ---- Locks on other nodes ------------------------------------------------------------------- */

/*
 * A claim travels in the first view's lane, ahead of the operations that need it. The target keeps
 * those back until it grants the claim, and sends no word of the grant: any answer implies it.
 * These calls need the home context.
 */

farside_status_t fs_route_claim(struct fs_window *window, int rank, enum fs_hold hold);
bool fs_route_is_granted(const struct fs_window *window, int rank);
farside_status_t fs_route_await_grant(struct fs_window *window, int rank);

/* Waits for the operations that a release could overtake. */
farside_status_t fs_route_prepare_release(struct fs_window *window, int rank);

/* Adds the release to the lane, and ships it if `now`. Otherwise completing the lane does. */
void fs_route_release(struct fs_window *window, int rank, bool now);

/* ---- The target's end ----------------------------------------------------------------------- */

/* What the layers above see of the inbox of one origin. The home context guards it. */
struct fs_origin {
    struct fs_window *window;
    struct fs_claim claim;
    struct fs_list in_claimants;
};

/* Runs a record of a lane, in its turn. It returns false if the record is malformed. */
typedef bool fs_server(struct fs_origin *origin, const struct fs_record *record);

/* Called during start-up alone. */
void fs_route_handle(enum fs_kind kind, fs_server *server);

/* A target's type that has lately come by a link, or null. It lasts until the handler returns. */
const struct farside_type *fs_route_find_type(const struct fs_link *link, uint64_t fingerprint);

/* Keeps the origin's later records back, until it is unblocked. That runs them. */
void fs_origin_block(struct fs_origin *origin);
void fs_origin_unblock(struct fs_origin *origin);

#endif
