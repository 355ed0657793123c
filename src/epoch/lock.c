/* Passive-target epochs: lock and lock_all. */
#include "epoch/access.h"
#include "epoch/flush.h"

static inline farside_status_t check_lockable(struct fs_window *window, unsigned mode)
{
    farside_status_t status = fs_epoch_check_mode(window, mode, FARSIDE_MODE_NOCHECK);
    if (status != FARSIDE_OK)
        return status;
    if (FS_UNLIKELY(window->hints & FARSIDE_HINT_NO_LOCKS))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "it was made with FARSIDE_HINT_NO_LOCKS");
    return fs_window_health(window);
}

farside_status_t farside_win_lock(farside_win_t *win, int rank, farside_lock_t lock, unsigned mode)
{
    farside_status_t status = fs_window_enter(__func__, win);
    if (status != FARSIDE_OK)
        return status;

    struct fs_window *window = win->window;
    if (lock != FARSIDE_LOCK_SHARED && lock != FARSIDE_LOCK_EXCLUSIVE)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_ARG, "%d is not a kind of lock", (int)lock);
    status = check_lockable(window, mode);
    if (status != FARSIDE_OK || rank == FARSIDE_NO_RANK)
        return status;
    status = fs_window_check_rank(window, rank);
    if (status != FARSIDE_OK)
        return status;

    enum fs_hold hold = lock == FARSIDE_LOCK_SHARED ? FS_HOLD_SHARED : FS_HOLD_EXCLUSIVE;
    bool must_lock = false;
    fs_window_guard(window);
    if (!fs_epoch_is_vacant(window) && fs_epoch_mode(window) != FS_EPOCH_LOCK) {
        status = FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "%s", fs_epoch_describe(window));
    } else if (fs_peer_hold(&win->peers[rank]) != FS_HOLD_NONE) {
        status = FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "rank %d is locked already", rank);
    } else {
        fs_epoch_set_mode(window, FS_EPOCH_LOCK);
        must_lock =
            fs_access_add(window, rank, mode & FARSIDE_MODE_NOCHECK ? FS_HOLD_ASSUMED : hold);
    }
    fs_window_unguard(window);
    return must_lock ? fs_access_lock(window, rank) : status;
}

/* A broken window completes nothing, so its operations could land under the next holder's lock. */
static inline bool may_release(const struct fs_window *window, int rank)
{
    return window->view.peers[rank].route == FARSIDE_ROUTE_MAPPED ||
           atomic_load(&window->broken) == FARSIDE_OK;
}

/* A remote unlock goes in one batch with the operations and the flush that confirms them. */
static farside_status_t begin_closing(struct fs_window *window, int rank)
{
    struct fs_lane *lane = fs_lane_find(&window->view, rank);
    farside_status_t status = FARSIDE_OK;
    if (window->view.peers[rank].control == NULL) {
        if (lane != NULL)
            status = fs_flush_unordered(lane);
        if (may_release(window, rank))
            fs_access_unlock_far(window, rank);
    }
    if (lane != NULL) {
        status = fs_latest(status, fs_lane_confirm(lane));
        fs_link_ship(lane->link);
    }
    return status;
}

static farside_status_t finish_closing(struct fs_window *window, int rank)
{
    struct fs_lane *lane = fs_lane_find(&window->view, rank);
    if (lane == NULL)
        return FARSIDE_OK;

    farside_status_t status = fs_lane_await(lane, fs_lane_mark(lane), "operations to complete at");
    if (status == FARSIDE_OK)
        status = fs_window_break(window, fs_wait_until_sent(lane->link, window->team.roster));
    return status == FARSIDE_OK ? fs_lane_report(lane) : status;
}

static FS_NOINLINE farside_status_t close_lanes(struct fs_window *window, const int *ranks,
                                                int count)
{
    farside_status_t status = fs_flush_other_views(window, count == 1 ? ranks[0] : -1);
    fs_lock(&fs_home()->lock);
    for (int i = 0; i < count; i++)
        status = fs_latest(status, begin_closing(window, ranks[i]));
    for (int i = 0; i < count; i++)
        status = fs_latest(status, finish_closing(window, ranks[i]));
    fs_unlock(&fs_home()->lock);
    return status;
}

farside_status_t farside_win_unlock(farside_win_t *win, int rank)
{
    farside_status_t status = fs_window_enter(__func__, win);
    if (status != FARSIDE_OK || rank == FARSIDE_NO_RANK)
        return status;

    struct fs_window *window = win->window;
    status = fs_window_check_rank(window, rank);
    if (status != FARSIDE_OK)
        return status;
    const struct fs_peer *peer = &win->peers[rank];
    if (fs_epoch_mode(window) != FS_EPOCH_LOCK || fs_peer_hold(peer) == FS_HOLD_NONE)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH,
                              "rank %d was not locked by farside_win_lock; %s", rank,
                              fs_epoch_describe(window));

    if (peer->route != FARSIDE_ROUTE_MAPPED)
        status = close_lanes(window, &rank, 1);
    if (peer->control != NULL && may_release(window, rank))
        fs_access_unlock_near(window, rank);

    fs_window_guard(window);
    fs_access_remove(window, rank);
    if (window->epoch.count == 0)
        fs_epoch_set_mode(window, FS_EPOCH_NONE);
    fs_window_unguard(window);
    fs_view_tick(win);
    return status;
}

farside_status_t farside_win_lock_all(farside_win_t *win, unsigned mode)
{
    farside_status_t status = fs_window_enter(__func__, win);
    if (status == FARSIDE_OK)
        status = check_lockable(win->window, mode);
    if (status != FARSIDE_OK)
        return status;

    struct fs_window *window = win->window;
    fs_window_guard(window);
    if (fs_epoch_is_vacant(window)) {
        window->epoch.hold = mode & FARSIDE_MODE_NOCHECK ? FS_HOLD_ASSUMED : FS_HOLD_ALL;
        fs_epoch_set_mode(window, FS_EPOCH_LOCK_ALL);
    } else {
        status = FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "%s", fs_epoch_describe(window));
    }
    fs_window_unguard(window);

    /* Loads and stores give no sign of a first use. */
    bool all = window->flavor == FARSIDE_FLAVOR_SHARED;
    int end = all ? win->ranks : window->team.rank + 1;
    for (int rank = all ? 0 : window->team.rank; rank < end && status == FARSIDE_OK; rank++)
        status = fs_access_open(win, rank, FS_NOT_PARKABLE);
    return status;
}

farside_status_t farside_win_unlock_all(farside_win_t *win)
{
    farside_status_t status = fs_window_enter(__func__, win);
    if (status != FARSIDE_OK)
        return status;

    struct fs_window *window = win->window;
    const struct fs_epoch *epoch = &window->epoch;
    if (fs_epoch_mode(window) != FS_EPOCH_LOCK_ALL)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "it needs a lock_all, and %s",
                              fs_epoch_describe(window));

    if (window->has_messages)
        status = close_lanes(window, epoch->targets, epoch->count);
    for (int i = 0; i < epoch->count; i++) {
        if (win->peers[epoch->targets[i]].control != NULL && may_release(window, epoch->targets[i]))
            fs_access_unlock_near(window, epoch->targets[i]);
    }
    fs_access_remove_all(window, FS_EPOCH_NONE);
    fs_view_tick(win);
    return status;
}
