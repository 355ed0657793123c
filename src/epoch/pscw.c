/*
 * Post, start, complete and wait. A post sets the target's bit at each origin, and a complete
 * clears it and counts itself at the target. A target posts again only after all have completed, so
 * one bit is enough, and an origin completes only what has been posted, so one count is.
 */
#include "epoch/access.h"
#include "epoch/flush.h"
#include "epoch/signal.h"

/* The caller has the guard. */
static farside_status_t check_group(struct fs_window *window, int count, const int *ranks)
{
    if (count < 0 || (count > 0 && ranks == NULL))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_ARG, "the list is %s, with a count of %d",
                              ranks == NULL ? "null" : "given", count);

    struct fs_peer *peers = window->view.peers;
    farside_status_t status = FARSIDE_OK;
    int checked = 0;
    for (; checked < count; checked++) {
        int rank = ranks[checked];
        status = fs_window_check_rank(window, rank);
        if (status == FARSIDE_OK && peers[rank].listed)
            status = FS_WINDOW_FAIL(window, FARSIDE_ERR_RANK, "rank %d is listed twice", rank);
        if (status != FARSIDE_OK)
            break;
        peers[rank].listed = true;
    }
    while (checked-- > 0)
        peers[ranks[checked]].listed = false;
    return status == FARSIDE_OK ? fs_window_health(window) : status;
}

static void set_exposed(struct fs_window *window, bool exposed)
{
    if (fs_tracing())
        fs_timeline_exposure(window, exposed);
    window->epoch.exposed = exposed;
}

/* The caller has the guard. */
static farside_status_t expose(struct fs_window *window, int count, const int *origins)
{
    if (window->epoch.exposed)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "the last post has not been waited for");
    if (fs_epoch_mode(window) == FS_EPOCH_FENCE)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "%s", fs_epoch_describe(window));
    farside_status_t status = check_group(window, count, origins);
    if (status != FARSIDE_OK)
        return status;

    if (fs_epoch_mode(window) == FS_EPOCH_FENCE_IDLE)
        fs_epoch_set_mode(window, FS_EPOCH_NONE);
    set_exposed(window, true);
    window->epoch.completes_due += (uint32_t)count;
    return FARSIDE_OK;
}

farside_status_t farside_win_post(farside_win_t *win, int count, const int *origins, unsigned mode)
{
    farside_status_t status = fs_window_enter(__func__, win);
    if (status == FARSIDE_OK)
        status = fs_epoch_check_mode(
            win->window, mode, FARSIDE_MODE_NOCHECK | FARSIDE_MODE_NOSTORE | FARSIDE_MODE_NOPUT);
    if (status != FARSIDE_OK)
        return status;

    struct fs_window *window = win->window;
    fs_window_guard(window);
    status = expose(window, count, origins);
    fs_window_unguard(window);
    if (mode & FARSIDE_MODE_NOCHECK) {
        fs_full_fence();
        return status;
    }

    struct fs_signal post = {FS_SIGNAL_POST, (uint32_t)window->team.rank, 0};
    for (int i = 0; status == FARSIDE_OK && i < count; i++)
        status = fs_signal_send(window, origins[i], post);
    return status;
}

farside_status_t farside_win_start(farside_win_t *win, int count, const int *targets, unsigned mode)
{
    farside_status_t status = fs_window_enter(__func__, win);
    if (status == FARSIDE_OK)
        status = fs_epoch_check_mode(win->window, mode, FARSIDE_MODE_NOCHECK);
    if (status != FARSIDE_OK)
        return status;

    struct fs_window *window = win->window;
    fs_window_guard(window);
    status = fs_epoch_is_vacant(window)
                 ? check_group(window, count, targets)
                 : FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "%s", fs_epoch_describe(window));
    if (status == FARSIDE_OK) {
        window->epoch.hold = mode & FARSIDE_MODE_NOCHECK ? FS_HOLD_ASSUMED : FS_HOLD_NONE;
        fs_epoch_set_mode(window, FS_EPOCH_START);
        for (int i = 0; i < count; i++)
            fs_access_add(window, targets[i], FS_HOLD_NONE);
    }
    fs_window_unguard(window);
    return status;
}

static farside_status_t complete_at(struct fs_window *window, int rank)
{
    farside_status_t status = fs_access_open(&window->view, rank, 0);
    if (status != FARSIDE_OK)
        return status;

    if (window->epoch.hold != FS_HOLD_ASSUMED)
        atomic_fetch_and(fs_control_posts(fs_window_self(window)->control, window->plan, rank),
                         ~(UINT64_C(1) << rank % 64));
    return fs_signal_send_behind(window, rank, (struct fs_signal){.what = FS_SIGNAL_COMPLETE},
                                 false);
}

farside_status_t farside_win_complete(farside_win_t *win)
{
    farside_status_t status = fs_window_enter(__func__, win);
    if (status != FARSIDE_OK)
        return status;

    struct fs_window *window = win->window;
    struct fs_epoch *epoch = &window->epoch;
    if (fs_epoch_mode(window) != FS_EPOCH_START)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "it needs a start, and %s",
                              fs_epoch_describe(window));

    /* Targets that are known to have posted go first, so that a late one holds up none of them. */
    farside_status_t refusal = fs_flush_other_views(window, -1);
    for (int i = epoch->count - 1; i >= 0 && status == FARSIDE_OK; i--) {
        int rank = epoch->targets[i];
        if (fs_peer_access(&win->peers[rank]) == FS_ACCESS_AWAIT_POST)
            continue;
        status = complete_at(window, rank);
        fs_window_guard(window);
        fs_access_remove(window, rank);
        fs_window_unguard(window);
    }
    for (int i = 0; i < epoch->count && status == FARSIDE_OK; i++)
        status = complete_at(window, epoch->targets[i]);

    if (status == FARSIDE_OK)
        status = fs_flush_all(&window->view, FS_LOCALLY);
    fs_access_remove_all(window, FS_EPOCH_NONE);
    return fs_latest(refusal, status);
}

static bool all_have_completed(struct fs_wait *base)
{
    const struct fs_window *window = ((struct fs_window_wait *)base)->window;
    return fs_reached(atomic_load(&fs_window_self(window)->control->completes),
                      window->epoch.completes_due);
}

static farside_status_t enter_exposed(const char *call, farside_win_t *win,
                                      struct fs_window_wait *wait)
{
    farside_status_t status = fs_window_enter(call, win);
    if (status != FARSIDE_OK)
        return status;
    if (!win->window->epoch.exposed)
        return FS_WINDOW_FAIL(win->window, FARSIDE_ERR_EPOCH, "there has been no post");
    *wait = fs_window_wait_for(&win->window->view, -1, "the origins of its post to complete",
                               all_have_completed);
    return FARSIDE_OK;
}

static void end_exposure(struct fs_window *window)
{
    fs_window_guard(window);
    set_exposed(window, false);
    fs_window_unguard(window);
}

farside_status_t farside_win_wait(farside_win_t *win)
{
    struct fs_window_wait wait;
    farside_status_t status = enter_exposed(__func__, win, &wait);
    if (status != FARSIDE_OK)
        return status;

    status = fs_window_watch(&wait);
    end_exposure(win->window);
    return status;
}

farside_status_t farside_win_test(farside_win_t *win, bool *done)
{
    struct fs_window_wait wait;
    farside_status_t status = enter_exposed(__func__, win, &wait);
    if (status != FARSIDE_OK)
        return status;
    if (done == NULL)
        return FS_WINDOW_FAIL(win->window, FARSIDE_ERR_ARG, "the output is null");

    if (!all_have_completed(&wait.wait))
        fs_pause(fs_home());
    if (all_have_completed(&wait.wait)) {
        end_exposure(win->window);
        *done = true;
        return FARSIDE_OK;
    }
    status = fs_window_health(win->window);
    if (status == FARSIDE_OK)
        *done = false;
    return status;
}
