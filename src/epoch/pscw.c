/*
 * Post, start, complete and wait. A post sets the target's bit at each origin, and a complete
 * clears it and counts itself at the target. A target posts again only after all have completed, so
 * one bit is enough, and an origin completes only what has been posted, so one count is.
 */
#include "epoch/access.h"
#include "epoch/cue.h"

static farside_status_t check_group(struct fs_window *window, int count, const int *ranks)
{
    FS_ASSERT_GUARDED(window);
    if (count < 0 || (count > 0 && ranks == NULL))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_ARG, "the list is %s, with a count of %d",
                              ranks == NULL ? "null" : "given", count);

    farside_status_t status = FARSIDE_OK;
    int checked = 0;
    for (; checked < count; checked++) {
        const int rank = ranks[checked];
        status = fs_route_reach(window, rank);
        if (status == FARSIDE_OK && fs_window_segment(window, rank)->listed)
            status = FS_WINDOW_FAIL(window, FARSIDE_ERR_RANK, "rank %d is listed twice", rank);
        if (status != FARSIDE_OK)
            break;
        fs_window_segment(window, rank)->listed = true;
    }
    while (checked-- > 0)
        fs_window_segment(window, ranks[checked])->listed = false;
    return status == FARSIDE_OK ? fs_window_health(window) : status;
}

/* ---- The target ----------------------------------------------------------------------------- */

static void set_exposed(struct fs_window *window, bool exposed)
{
    FS_ASSERT_GUARDED(window);
    if (fs_tracing())
        fs_timeline_exposure(window, exposed);
    window->epoch.exposed = exposed;
}

static farside_status_t expose(struct fs_window *window, int count, const int *origins)
{
    if (window->epoch.exposed)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "the last post has not been waited for");
    if (fs_epoch_mode(window) == FS_EPOCH_FENCE)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "%s", fs_epoch_describe(window));
    const farside_status_t status = check_group(window, count, origins);
    if (status != FARSIDE_OK)
        return status;

    if (fs_epoch_mode(window) == FS_EPOCH_FENCE_IDLE)
        fs_epoch_set_mode(window, FS_EPOCH_NONE);
    set_exposed(window, true);
    window->epoch.completes_due += (uint32_t)count;
    return FARSIDE_OK;
}

static farside_status_t post(struct fs_window *window, int count, const int *origins, unsigned mode)
{
    farside_status_t status = fs_epoch_check_mode(
        window, mode, FARSIDE_MODE_NOCHECK | FARSIDE_MODE_NOSTORE | FARSIDE_MODE_NOPUT);
    if (status != FARSIDE_OK)
        return status;

    for (int i = 0; origins != NULL && !(mode & FARSIDE_MODE_NOCHECK) && i < count; i++) {
        if ((unsigned)origins[i] >= (unsigned)window->team.ranks)
            break;
        fs_cue_prepare(window, origins[i], FS_CUE_POST);
    }

    fs_window_guard(window);
    status = expose(window, count, origins);
    fs_window_unguard(window);
    if (mode & FARSIDE_MODE_NOCHECK) {
        fs_full_fence();
        return status;
    }

    const struct fs_cue cue = {FS_CUE_POST, (uint32_t)window->team.rank, 0};
    for (int i = 0; status == FARSIDE_OK && i < count; i++)
        status = fs_cue_send(window, origins[i], cue);
    return status;
}

farside_status_t farside_win_post(farside_win_t *win, int count, const int *origins, unsigned mode)
{
    if (fs_window_is_checked(win))
        return fs_checker->win_post(win, count, origins, mode);
    const farside_status_t status = fs_window_enter(__func__, win);
    return status == FARSIDE_OK ? fs_route_leave(win, post(win->window, count, origins, mode))
                                : status;
}

/* Acquire pairs with the cue, and so with the origins' stores. */
static bool all_have_completed(const struct fs_window *window)
{
    const struct fs_control *control = fs_window_self(window)->control;
    return fs_reached(atomic_load_explicit(&control->completes, memory_order_acquire),
                      window->epoch.completes_due);
}

static bool is_completed(struct fs_wait *wait)
{
    return all_have_completed(((struct fs_window_wait *)wait)->window);
}

static farside_status_t enter_exposed(const char *call, const farside_win_t *win)
{
    const farside_status_t status = fs_window_enter(call, win);
    if (status == FARSIDE_OK && !win->window->epoch.exposed)
        return FS_WINDOW_FAIL(win->window, FARSIDE_ERR_EPOCH, "there has been no post");
    return status;
}

static void end_exposure(struct fs_window *window)
{
    fs_window_guard(window);
    set_exposed(window, false);
    fs_window_unguard(window);
    FS_TELL_CHECKER(exposure_ended, &window->view);
}

farside_status_t farside_win_wait(farside_win_t *win)
{
    farside_status_t status = enter_exposed(__func__, win);
    if (status != FARSIDE_OK)
        return status;

    struct fs_window_wait wait = fs_window_wait_for(
        &win->window->view, -1, "the origins of its post to complete", is_completed);
    status = fs_window_wait_unlocked(&wait);
    end_exposure(win->window);
    fs_view_tick(win);
    return fs_route_leave(win, status);
}

farside_status_t farside_win_test(farside_win_t *win, bool *done)
{
    farside_status_t status = enter_exposed(__func__, win);
    if (status != FARSIDE_OK)
        return status;
    if (done == NULL)
        return FS_WINDOW_FAIL(win->window, FARSIDE_ERR_ARG, "the output is null");

    if (!all_have_completed(win->window))
        fs_pause(fs_home());
    if (all_have_completed(win->window)) {
        end_exposure(win->window);
        *done = true;
        return FARSIDE_OK;
    }
    status = fs_window_health(win->window);
    if (status == FARSIDE_OK)
        *done = false;
    return fs_route_leave(win, status);
}

/* ---- The origin ----------------------------------------------------------------------------- */

static bool has_posted(struct fs_wait *base)
{
    const struct fs_window_wait *wait = (struct fs_window_wait *)base;
    return fs_cue_has_post(wait->window, wait->rank);
}

farside_status_t fs_post_await(struct fs_window *window, int rank)
{
    struct fs_window_wait wait = fs_window_wait_for(&window->view, rank, "the post of", has_posted);
    const farside_status_t status = fs_window_wait_unlocked(&wait);
    if (status == FARSIDE_OK)
        fs_access_open(fs_window_segment(window, rank), FS_HOLD_NONE);
    return status;
}

static farside_status_t open_start(struct fs_window *window, int count, const int *targets,
                                   bool assumed)
{
    if (!fs_epoch_is_vacant(window))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "%s", fs_epoch_describe(window));
    farside_status_t status = check_group(window, count, targets);
    if (status == FARSIDE_OK)
        status = fs_access_reserve(window, count);
    if (status != FARSIDE_OK)
        return status;

    window->epoch.hold = assumed ? FS_HOLD_ASSUMED : FS_HOLD_NONE;
    fs_epoch_set_mode(window, FS_EPOCH_START);
    for (int i = 0; i < count; i++) {
        fs_access_add(window, targets[i], FS_HOLD_NONE);
        if (!assumed)
            fs_access_set(fs_window_segment(window, targets[i]), FS_STEP_POST);
    }
    return FARSIDE_OK;
}

static farside_status_t start(struct farside_win *view, int count, const int *targets,
                              unsigned mode)
{
    struct fs_window *window = view->window;
    farside_status_t status =
        fs_epoch_check_mode(window, mode, FARSIDE_MODE_NOCHECK | FARSIDE_MODE_EAGER);
    if (status != FARSIDE_OK)
        return status;

    fs_window_guard(window);
    status = open_start(window, count, targets, mode & FARSIDE_MODE_NOCHECK);
    fs_window_unguard(window);

    /* Loads and stores give no sign of a first use. The caller's own post may be yet to come. */
    for (int i = 0; (mode & FARSIDE_MODE_EAGER) && status == FARSIDE_OK && i < count; i++) {
        if (fs_view_segment(view, targets[i])->loadable && targets[i] != window->team.rank)
            status = fs_epoch_admit(view, targets[i]);
    }
    return status;
}

farside_status_t farside_win_start(farside_win_t *win, int count, const int *targets, unsigned mode)
{
    if (fs_window_is_checked(win))
        return fs_checker->win_start(win, count, targets, mode);
    const farside_status_t status = fs_window_enter(__func__, win);
    return status == FARSIDE_OK ? fs_route_leave(win, start(win, count, targets, mode)) : status;
}

static farside_status_t complete_at(struct fs_window *window, int rank)
{
    const farside_status_t status = fs_epoch_admit(&window->view, rank);
    if (status != FARSIDE_OK)
        return status;

    /* The target posts again only after the cue, which publishes this too. */
    if (window->epoch.hold != FS_HOLD_ASSUMED)
        fs_cue_clear_post(window, rank);
    return fs_cue_send_behind(window, rank, (struct fs_cue){.kind = FS_CUE_COMPLETE}, false);
}

/* Targets that are known to have posted go first, so that a late one holds up none of them. */
static farside_status_t complete_each(struct fs_window *window)
{
    const struct fs_epoch *epoch = &window->epoch;
    farside_status_t status = FARSIDE_OK;
    for (int i = epoch->count - 1; i >= 0 && status == FARSIDE_OK; i--) {
        const int rank = epoch->targets[i];
        if (fs_segment_gate(fs_window_segment(window, rank)) == FS_STEP_POST)
            continue;
        status = complete_at(window, rank);
        fs_window_guard(window);
        fs_access_remove(window, fs_window_segment(window, rank));
        fs_window_unguard(window);
    }
    for (int i = 0; i < epoch->count && status == FARSIDE_OK; i++)
        status = complete_at(window, epoch->targets[i]);
    return status == FARSIDE_OK ? fs_route_complete(&window->view, FS_ALL_RANKS, FS_LOCALLY)
                                : status;
}

farside_status_t farside_win_complete(farside_win_t *win)
{
    if (fs_window_is_checked(win))
        return fs_checker->win_complete(win);
    farside_status_t status = fs_window_enter(__func__, win);
    if (status != FARSIDE_OK)
        return status;

    struct fs_window *window = win->window;
    if (fs_epoch_mode(window) != FS_EPOCH_START)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "it needs a start, and %s",
                              fs_epoch_describe(window));

    /* A cue that follows operations in their lane is applied by its target. */
    for (int i = 0; i < window->epoch.count; i++) {
        if (!fs_route_may_defer(window, window->epoch.targets[i]))
            fs_cue_prepare(window, window->epoch.targets[i], FS_CUE_COMPLETE);
    }

    /* The targets of a broken window are not told that all has landed, since it may not have. */
    const farside_status_t refusal =
        fs_route_complete_views(fs_view_next(&window->view), FS_ALL_RANKS);
    status =
        fs_window_fault(window) == FARSIDE_OK ? complete_each(window) : fs_window_diagnose(window);
    fs_access_remove_all(window, FS_EPOCH_NONE);
    fs_view_tick(win);
    return fs_route_leave(win, fs_latest(refusal, status));
}
