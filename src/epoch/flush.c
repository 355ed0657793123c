#include "epoch/flush.h"

#include "epoch/access.h"
#include "link/thread.h"

#define OPERATIONS "operations to complete at"

farside_status_t fs_flush_unordered(struct fs_lane *lane)
{
    farside_status_t status = fs_lane_confirm_native(lane);
    if (status != FARSIDE_OK)
        return status;
    return fs_lane_await(lane, (struct fs_mark){lane->stream_due, lane->transfers_begun},
                         OPERATIONS);
}

/* A local flush leaves the batch open for more, if the progress thread will send it. */
static farside_status_t begin(struct fs_lane *lane, enum fs_completeness how)
{
    farside_status_t status = how == FS_REMOTELY ? fs_lane_confirm(lane) : FARSIDE_OK;
    if (how == FS_REMOTELY || !fs_thread_is_running())
        fs_link_ship(lane->link);
    return status;
}

farside_status_t fs_flush(struct farside_win *win, int rank, enum fs_completeness how)
{
    if (win->peers[rank].route == FARSIDE_ROUTE_MAPPED)
        return FARSIDE_OK;

    fs_lock(&win->context->lock);
    struct fs_lane *lane = fs_lane_find(win, rank);
    farside_status_t status = lane != NULL ? begin(lane, how) : FARSIDE_OK;
    if (lane != NULL && status == FARSIDE_OK)
        status = fs_lane_await(lane, fs_lane_mark(lane), OPERATIONS);
    if (lane != NULL && status == FARSIDE_OK)
        status = fs_lane_report(lane);
    fs_unlock(&win->context->lock);
    return status;
}

struct drain_wait {
    struct fs_window_wait wait;
    struct farside_win *view;
    uint64_t drains;
};

/* Other threads add to the list, so it is enough that it has been empty at some time. */
static bool has_drained(struct fs_wait *base)
{
    struct drain_wait *wait = (struct drain_wait *)base;
    struct farside_win *view = wait->view;
    if (view->drains != wait->drains)
        return true;

    FS_LIST_EACH (node, &view->pending) {
        const struct fs_lane *lane = FS_CONTAINER_OF(node, struct fs_lane, in_pending);
        if (!fs_lane_has_reached(lane, lane->goal)) {
            wait->wait.rank = lane->rank;
            wait->wait.what = lane->answered < lane->grant_due ? "the lock of" : OPERATIONS;
            base->awaited = lane->link->rank;
            return false;
        }
        fs_list_remove(node);
    }
    view->drains++;
    return true;
}

static farside_status_t drain(struct farside_win *win, enum fs_completeness how)
{
    FS_LIST_EACH (node, &win->busy) {
        struct fs_lane *lane = FS_CONTAINER_OF(node, struct fs_lane, in_busy);
        farside_status_t status = begin(lane, how);
        if (status != FARSIDE_OK)
            return status;
        lane->goal = fs_lane_mark(lane);
        if (fs_list_empty(&lane->in_pending))
            fs_list_append(&win->pending, &lane->in_pending);
    }
    struct drain_wait wait = {fs_window_wait_for(win, -1, OPERATIONS, has_drained), win,
                              win->drains};
    return fs_window_wait(&wait.wait);
}

static farside_status_t report_all(struct farside_win *win)
{
    farside_status_t status = FARSIDE_OK;
    FS_LIST_EACH (node, &win->busy) {
        struct fs_lane *lane = FS_CONTAINER_OF(node, struct fs_lane, in_busy);
        status = fs_latest(status, fs_lane_report(lane));
        if (!fs_lane_is_unsettled(lane) && !lane->fallible && lane->unflushed_puts == 0 &&
            fs_list_empty(&lane->transfers))
            fs_list_remove(node);
    }
    return status;
}

farside_status_t fs_flush_all(struct farside_win *win, enum fs_completeness how)
{
    if (!win->window->has_messages)
        return FARSIDE_OK;

    fs_lock(&win->context->lock);
    farside_status_t status = fs_list_empty(&win->busy) ? FARSIDE_OK : drain(win, how);
    if (status == FARSIDE_OK)
        status = report_all(win);
    fs_unlock(&win->context->lock);
    return status;
}

/* ---- The public calls ----------------------------------------------------------------------- */

/*
 * Stores on the mapped route are complete locally already, and remotely after a fence. A get is
 * complete once no later access can pass its loads, as that of data could pass that of its flag.
 */
static inline farside_status_t flush_memory(struct farside_win *win, enum fs_completeness how)
{
    if (how == FS_REMOTELY)
        fs_full_fence();
    else
        fs_load_fence();
    return fs_view_poll(win);
}

static farside_status_t enter_passive(const char *call, const farside_win_t *win)
{
    farside_status_t status = fs_window_enter(call, win);
    if (status == FARSIDE_OK && fs_epoch_mode(win->window) < FS_EPOCH_LOCK)
        return FS_WINDOW_FAIL(win->window, FARSIDE_ERR_EPOCH, "it needs a lock or lock_all, and %s",
                              fs_epoch_describe(win->window));
    return status;
}

static FS_NOINLINE farside_status_t flush_any(const char *call, farside_win_t *win, int rank,
                                              enum fs_completeness how)
{
    farside_status_t status = fs_window_enter(call, win);
    if (status != FARSIDE_OK || rank == FARSIDE_NO_RANK)
        return status;

    status = fs_window_check_rank(win->window, rank);
    if (status == FARSIDE_OK)
        status = enter_passive(call, win);
    if (status == FARSIDE_OK)
        status = fs_access_check(win->window, rank);
    if (status == FARSIDE_OK && how == FS_REMOTELY)
        status = fs_access_open(win, rank, 0);
    if (status == FARSIDE_OK)
        status = fs_flush(win, rank, how);
    return status == FARSIDE_OK ? flush_memory(win, how) : status;
}

static inline FS_ALWAYS_INLINE farside_status_t flush_one(const char *call, farside_win_t *win,
                                                          int rank, enum fs_completeness how)
{
    if (FS_LIKELY(win != NULL && (unsigned)rank < (unsigned)win->ranks &&
                  fs_peer_access(&win->peers[rank]) == FS_ACCESS_MAPPED &&
                  fs_peer_hold(&win->peers[rank]) != FS_HOLD_NONE && !fs_in_handler))
        return flush_memory(win, how);
    return flush_any(call, win, rank, how);
}

farside_status_t farside_win_flush(farside_win_t *win, int rank)
{
    return flush_one(__func__, win, rank, FS_REMOTELY);
}

farside_status_t farside_win_flush_local(farside_win_t *win, int rank)
{
    return flush_one(__func__, win, rank, FS_LOCALLY);
}

/* A flush returns with its locks held, even those that no operation has needed yet. */
static farside_status_t ask_for_locks(struct farside_win *win)
{
    struct fs_window *window = win->window;
    farside_status_t status = FARSIDE_OK;

    /* Other threads may unlock meanwhile. That moves entries down, so none is missed. */
    for (int next = INT32_MAX; next > 0 && status == FARSIDE_OK;) {
        fs_window_guard(window);
        next = (next < window->epoch.count ? next : window->epoch.count) - 1;
        int rank = next >= 0 ? window->epoch.targets[next] : window->team.rank;
        fs_window_unguard(window);

        enum fs_access access = fs_peer_access(&win->peers[rank]);
        if (access == FS_ACCESS_WANTED || (access == FS_ACCESS_ASKED && win != &window->view))
            status = fs_access_ask(win, rank, 0);
    }
    return status;
}

static farside_status_t flush_every(const char *call, farside_win_t *win, enum fs_completeness how)
{
    farside_status_t status = enter_passive(call, win);
    if (status == FARSIDE_OK && how == FS_REMOTELY && !win->window->on_one_node &&
        fs_epoch_mode(win->window) == FS_EPOCH_LOCK)
        status = ask_for_locks(win);
    if (status == FARSIDE_OK)
        status = fs_flush_all(win, how);
    return status == FARSIDE_OK ? flush_memory(win, how) : status;
}

farside_status_t farside_win_flush_all(farside_win_t *win)
{
    return flush_every(__func__, win, FS_REMOTELY);
}

farside_status_t farside_win_flush_local_all(farside_win_t *win)
{
    return flush_every(__func__, win, FS_LOCALLY);
}

farside_status_t farside_win_sync(farside_win_t *win)
{
    farside_status_t status = fs_window_enter(__func__, win);
    if (status != FARSIDE_OK)
        return status;

    if (win->window->has_messages && !fs_transport.networked)
        status = fs_view_pause_and_check(win);
    else
        status = fs_view_poll(win);
    fs_full_fence();
    return status;
}
