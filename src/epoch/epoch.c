#include "epoch/epoch.h"

#include "epoch/access.h"
#include "epoch/grant.h"
#include "epoch/signal.h"

void fs_epochs_setup(void)
{
    fs_signals_setup();
    fs_grants_setup();
}

const char *fs_epoch_describe(const struct fs_window *window)
{
    static const char *const states[] = {
        [FS_EPOCH_NONE] = "no access epoch is open",
        [FS_EPOCH_FENCE_IDLE] = "a fence epoch is open",
        [FS_EPOCH_FENCE] = "a fence epoch with operations is open",
        [FS_EPOCH_START] = "a start epoch is open",
        [FS_EPOCH_LOCK] = "a lock epoch is open",
        [FS_EPOCH_LOCK_ALL] = "a lock_all epoch is open",
    };
    return states[fs_epoch_mode(window)];
}

farside_status_t fs_epoch_check_mode(const struct fs_window *window, unsigned mode,
                                     unsigned allowed)
{
    if (FS_UNLIKELY(mode & ~allowed))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_ARG, "the mode %#x has bits outside %#x", mode,
                              allowed);
    return FARSIDE_OK;
}

farside_status_t fs_epoch_check_closed(const struct fs_window *window)
{
    if (fs_epoch_mode(window) == FS_EPOCH_LOCK)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "a lock epoch is open, on rank %d",
                              window->epoch.targets[0]);
    if (!fs_epoch_is_vacant(window))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "%s", fs_epoch_describe(window));
    if (window->epoch.exposed)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "a post has not been waited for");
    return FARSIDE_OK;
}

farside_status_t fs_epoch_settle(struct fs_window *window)
{
    farside_status_t status = FARSIDE_OK;
    fs_lock(&fs_home()->lock);
    for (int rank = 0; window->view.lanes != NULL && rank < window->team.ranks; rank++) {
        struct fs_lane *lane = window->view.lanes[rank];
        if (lane != NULL && status == FARSIDE_OK)
            status = fs_lane_await_answer(lane, lane->trail_due, "the last epoch to end at");
    }
    fs_unlock(&fs_home()->lock);
    return status;
}

void fs_epoch_abandon(struct fs_window *window)
{
    /* The buffers of its operations may be gone, so their answers must be thrown away. */
    fs_window_break(window, FARSIDE_ERR_EPOCH);

    bool muted = fs_error_mute(true);
    for (int i = 0; i < window->epoch.count; i++) {
        int rank = window->epoch.targets[i];
        if (fs_epoch_mode(window) == FS_EPOCH_START)
            fs_signal_send(window, rank, (struct fs_signal){.what = FS_SIGNAL_COMPLETE});
        else
            fs_access_let_go(window, rank);
    }
    fs_error_mute(muted);
}
