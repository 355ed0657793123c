/* Completing the operations of one lane, or of all of a view's. */
#include "link/thread.h"
#include "route/order.h"
#include "route/shortcut.h"

void fs_lane_stir(struct fs_lane *lane)
{
    struct fs_segment *segment = fs_view_segment(lane->view, lane->rank);
    lane->is_stirred = true;
    lane->swept = lane->view->lanes->sweeps;
    fs_list_append(&lane->view->lanes->busy, &lane->in_busy);
    if (segment->takes_shortcuts)
        atomic_fetch_add_explicit(&segment->busy_lanes, 1, memory_order_relaxed);
}

bool fs_lane_rest(struct fs_lane *lane)
{
    struct fs_segment *segment = fs_view_segment(lane->view, lane->rank);
    if (!lane->is_stirred)
        return true;
    if (!fs_order_is_idle(lane) || lane->error != NULL)
        return false;

    lane->is_stirred = false;
    fs_list_remove(&lane->in_busy);
    if (segment->takes_shortcuts)
        atomic_fetch_sub_explicit(&segment->busy_lanes, 1, memory_order_release);
    return true;
}

/* A local completion leaves the batch open for more, if the progress thread will send it. */
static farside_status_t begin(struct fs_lane *lane, enum fs_where where)
{
    const struct fs_link *link = lane->link;
    if (where == FS_REMOTELY && link->batch != NULL &&
        link->cursor - link->batch <= FS_MOST_CLAIMING_BYTES)
        fs_link_claim_line(link);
    const farside_status_t status = where == FS_REMOTELY ? fs_order_confirm(lane) : FARSIDE_OK;
    if (where == FS_REMOTELY || !fs_thread_is_running())
        fs_link_ship(lane->link);
    return status;
}

static inline FS_ALWAYS_INLINE farside_status_t finish(struct fs_lane *lane, enum fs_where where)
{
    struct fs_window *window = lane->view->window;
    farside_status_t status = fs_order_await_all(lane);

    /* No answer follows a release that trails a get, and another rank may be waiting for it. */
    if (status == FARSIDE_OK && where == FS_REMOTELY && fs_order_is_trailing(lane))
        status = fs_window_break(window, fs_wait_until_sent(lane->link, window->team.roster));
    return status == FARSIDE_OK ? fs_lane_report(lane) : status;
}

static farside_status_t complete_one(struct fs_lane *lane, enum fs_where where)
{
    farside_status_t status = begin(lane, where);
    if (status == FARSIDE_OK)
        status = finish(lane, where);
    if (fs_segment_has_shortcuts(fs_lane_segment(lane)))
        fs_lane_rest(lane);
    return status;
}

static struct fs_lane *first_unswept(struct fs_lanes *lanes, uint64_t sweep)
{
    FS_LIST_EACH (node, &lanes->busy) {
        struct fs_lane *lane = FS_CONTAINER_OF(node, struct fs_lane, in_busy);
        if (lane->swept < sweep)
            return lane;
    }
    return NULL;
}

/*
 * Starts on every busy lane, and then waits for each one once. Other threads may change the list
 * during a wait, and go on issuing, but they cannot make the sweep return to a lane.
 */
static FS_NOINLINE farside_status_t sweep_all(struct fs_lanes *lanes, enum fs_where where)
{
    const uint64_t sweep = ++lanes->sweeps;
    FS_LIST_EACH (node, &lanes->busy) {
        const farside_status_t status =
            begin(FS_CONTAINER_OF(node, struct fs_lane, in_busy), where);
        if (status != FARSIDE_OK)
            return status;
    }

    farside_status_t refusal = FARSIDE_OK;
    for (struct fs_lane *lane; (lane = first_unswept(lanes, sweep)) != NULL;) {
        const farside_status_t status = finish(lane, where);
        if (status != FARSIDE_OK && fs_window_fault(lane->view->window) != FARSIDE_OK)
            return status;
        refusal = fs_latest(refusal, status);

        lane->swept = fs_max(lane->swept, sweep);
        if (!fs_lane_rest(lane)) {
            fs_list_remove(&lane->in_busy);
            fs_list_append(&lanes->busy, &lane->in_busy);
        }
    }
    return refusal;
}

farside_status_t fs_lanes_complete(struct farside_win *view, int rank, enum fs_where where)
{
    farside_status_t status = FARSIDE_OK;
    fs_lock(&view->context->lock);
    if (rank == FS_ALL_RANKS && view->lanes != NULL)
        status = sweep_all(view->lanes, where);
    else if (rank != FS_ALL_RANKS && fs_lane_find(view, rank) != NULL)
        status = complete_one(fs_lane_find(view, rank), where);
    fs_unlock(&view->context->lock);
    return status;
}

/* ---- Across windows ------------------------------------------------------------------------- */

static farside_status_t land_at(struct farside_win *view, int job_rank)
{
    struct fs_lane *found = NULL;
    fs_lock(&view->context->lock);
    if (view->lanes != NULL) {
        FS_LIST_EACH (node, &view->lanes->busy) {
            struct fs_lane *lane = FS_CONTAINER_OF(node, struct fs_lane, in_busy);
            found = lane->link->rank == job_rank ? lane : found;
        }
    }
    const farside_status_t status = found != NULL && !fs_order_is_idle(found)
                                        ? fs_order_await_landing(found, UINT64_MAX)
                                        : FARSIDE_OK;
    fs_unlock(&view->context->lock);
    return fs_route_leave(view, status);
}

farside_status_t fs_routes_order(struct fs_context *context, int job_rank)
{
    /* No region is at this offset, so a pin on it only keeps other threads from freeing a window.
     */
    const struct fs_range nowhere = {UINT64_MAX - 1, 1};
    farside_status_t status = FARSIDE_OK;
    fs_lock(&fs_home()->lock);
    for (struct fs_window *window = NULL;
         status == FARSIDE_OK && (window = fs_windows_next(window)) != NULL;) {
        if (!window->served || !window->has_messages || fs_window_fault(window) != FARSIDE_OK)
            continue;
        struct farside_win *view = &window->view;
        while (view != NULL && view->context != context)
            view = fs_view_next(view);
        if (view == NULL)
            continue;

        struct fs_pin pin;
        fs_pin(&window->regions, &pin, nowhere);
        fs_unlock(&fs_home()->lock);
        status = land_at(view, job_rank);
        fs_lock(&fs_home()->lock);
        fs_unpin(&pin);
    }
    fs_unlock(&fs_home()->lock);
    fs_full_fence();
    fs_bell_ring(fs_node_member(fs_node.own));
    return status;
}
