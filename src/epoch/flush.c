/* The flushes, which complete operations inside a passive epoch, and farside_win_sync(). */
#include "epoch/far.h"
#include "window/watchers.h"

#define MAPPED_AND_PASSIVE (FS_GATE_MAPPED | FS_GATE_PASSIVE)

/* A program may loop on these calls, so they make progress, and end the loop after a death. */
static FS_NOINLINE farside_status_t glance_and_check(const char *call, struct farside_win *view)
{
    fs_call = call;
    fs_view_glance(view);
    const farside_status_t status = fs_window_health(view->window);
    if (status != FARSIDE_OK)
        atomic_store_explicit(&view->until_glance, 0, memory_order_relaxed);
    return fs_route_leave(view, status);
}

static FS_COLD farside_status_t wake_and_check(const char *call, struct farside_win *view, int rank)
{
    fs_watchers_wake(view->window, rank);
    return fs_view_count_down(view) ? FARSIDE_OK : glance_and_check(call, view);
}

/*
 * Stores are complete locally at once, and remotely after a fence. A load is complete once no later
 * access can pass it, as the load of some data could pass that of its flag.
 */
static inline farside_status_t flush_memory(const char *call, struct farside_win *view, int rank,
                                            enum fs_where where)
{
    if (where == FS_REMOTELY)
        fs_full_fence();
    else
        fs_load_fence();
    if (fs_view_has_watchers(view))
        return wake_and_check(call, view, rank);
    return FS_LIKELY(fs_view_count_down(view)) ? FARSIDE_OK : glance_and_check(call, view);
}

static inline farside_status_t check_passive(struct fs_window *window)
{
    if (FS_UNLIKELY(fs_epoch_mode(window) < FS_EPOCH_LOCK))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "it needs a lock or lock_all, and %s",
                              fs_epoch_describe(window));
    return FS_UNLIKELY(fs_window_fault(window) != FARSIDE_OK) ? fs_window_diagnose(window)
                                                              : FARSIDE_OK;
}

/* A remote flush returns with its lock held, even if no operation has needed that yet. */
static farside_status_t complete_one(struct farside_win *view, int rank, enum fs_where where)
{
    farside_status_t status = fs_route_reach(view->window, rank);
    if (status != FARSIDE_OK)
        return status;
    status = check_passive(view->window);
    if (status != FARSIDE_OK)
        return status;
    status = where == FS_REMOTELY ? fs_epoch_admit(view, rank)
                                  : fs_epoch_check_access(view->window, rank);
    return status == FARSIDE_OK ? fs_route_complete(view, rank, where) : status;
}

static FS_NOINLINE farside_status_t flush_any(const char *call, farside_win_t *win, int rank,
                                              enum fs_where where)
{
    farside_status_t status = fs_window_enter(call, win);
    if (status != FARSIDE_OK || rank == FARSIDE_NO_RANK)
        return status;
    if (fs_is_checked() && rank >= 0)
        return fs_checker->flush(call, win, rank, where == FS_REMOTELY);
    status = complete_one(win, rank, where);
    return status == FARSIDE_OK ? flush_memory(call, win, rank, where)
                                : fs_route_leave(win, status);
}

static inline FS_ALWAYS_INLINE farside_status_t flush_one(const char *call, farside_win_t *win,
                                                          int rank, enum fs_where where)
{
    const struct fs_segment *segment;
    if (FS_LIKELY(win != NULL && fs_view_reaches(win, rank, &segment) && !fs_in_handler)) {
        const unsigned gate = fs_segment_gate(segment);
        if (FS_LIKELY((gate & MAPPED_AND_PASSIVE) == MAPPED_AND_PASSIVE) ||
            ((gate & FS_GATE_PASSIVE) && fs_route_is_at_rest(segment) && fs_checker == NULL))
            return flush_memory(call, win, rank, where);
    }
    return flush_any(call, win, rank, where);
}

farside_status_t farside_win_flush(farside_win_t *win, int rank)
{
    return flush_one(__func__, win, rank, FS_REMOTELY);
}

farside_status_t farside_win_flush_local(farside_win_t *win, int rank)
{
    return flush_one(__func__, win, rank, FS_LOCALLY);
}

static inline farside_status_t flush_all(const char *call, farside_win_t *win, enum fs_where where)
{
    farside_status_t status = fs_window_enter(call, win);
    if (status != FARSIDE_OK)
        return status;
    if (fs_is_checked())
        return fs_checker->flush(call, win, FS_ALL_RANKS, where == FS_REMOTELY);

    status = check_passive(win->window);
    if (status == FARSIDE_OK && where == FS_REMOTELY && fs_far_is_pending() &&
        fs_epoch_mode(win->window) == FS_EPOCH_LOCK)
        status = fs_far_claim_all(win);
    if (status == FARSIDE_OK)
        status = fs_route_complete(win, FS_ALL_RANKS, where);
    return status == FARSIDE_OK ? flush_memory(call, win, FS_ALL_RANKS, where)
                                : fs_route_leave(win, status);
}

farside_status_t fs_epoch_flush(const char *call, farside_win_t *win, int rank, enum fs_where where)
{
    return rank == FS_ALL_RANKS ? flush_all(call, win, where) : flush_any(call, win, rank, where);
}

farside_status_t farside_win_flush_all(farside_win_t *win)
{
    return flush_all(__func__, win, FS_REMOTELY);
}

farside_status_t farside_win_flush_local_all(farside_win_t *win)
{
    return flush_all(__func__, win, FS_LOCALLY);
}

farside_status_t farside_win_sync(farside_win_t *win)
{
    farside_status_t status = fs_window_enter(__func__, win);
    if (status != FARSIDE_OK)
        return status;

    if (fs_window_polls_often(win->window)) {
        fs_pause(win->context);
        status = fs_route_leave(win, fs_window_health(win->window));
    } else if (FS_UNLIKELY(!fs_view_count_down(win))) {
        status = glance_and_check(__func__, win);
    }
    fs_full_fence();
    FS_TELL_CHECKER(memory_seen, win);
    return status;
}
