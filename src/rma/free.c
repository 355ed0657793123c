/* The end of a window: when it is freed, and at finalize. */
#include "epoch/epoch.h"
#include "rma/rma.h"
#include "window/device.h"

void fs_rma_open(bool threads_multiple)
{
    fs_threads_multiple = threads_multiple;
    fs_routes_setup();
    fs_epochs_setup();
}

static void destroy(struct fs_window *window)
{
    fs_epoch_end_trace(window);
    fs_routes_clear(window);
    FS_TELL_CHECKER(window_closing, window);
    fs_epoch_clear(window);
    fs_window_destroy(window);
}

void fs_rma_dispose(struct fs_window *window)
{
    /* Other ranks may be using a broken window that has been served, so it stays until finalize. */
    if (fs_window_fault(window) != FARSIDE_OK && window->served) {
        fs_epoch_end_trace(window);
        fs_routes_revoke(window);
        return;
    }

    fs_lock(&fs_home()->lock);
    window->served = false;
    /* Memory on a device must not be freed while a neighbour has it open. */
    if (fs_window_device_part(window) != NULL)
        fs_leases_recall(window, FS_EVERYWHERE);
    fs_pins_await(window, FS_EVERYWHERE);
    fs_unlock(&fs_home()->lock);
    destroy(window);
}

static farside_status_t agree_to_free(struct fs_window *window)
{
    farside_status_t status = fs_epoch_check_closed(window);
    if (status == FARSIDE_OK)
        status = fs_routes_settle(window);
    status = fs_team_concur(&window->team, status, FS_COLLECTIVE_WIN_FREE);
    fs_window_break(window, window->team.broken);
    return status;
}

farside_status_t farside_win_settle(farside_win_t *win)
{
    const farside_status_t status = fs_window_enter(__func__, win);
    if (status != FARSIDE_OK)
        return status;
    return fs_route_leave(win, fs_window_is_broken(win->window) ? fs_window_diagnose(win->window)
                                                                : agree_to_free(win->window));
}

farside_status_t farside_win_free(farside_win_t *win)
{
    farside_status_t status = fs_window_enter(__func__, win);
    if (status != FARSIDE_OK)
        return status;

    if (win->window->is_global)
        return FS_WINDOW_FAIL(win->window, FARSIDE_ERR_ARG, "it lasts until Farside stops");
    status = fs_window_is_broken(win->window) ? FARSIDE_OK : agree_to_free(win->window);
    if (status != FARSIDE_OK)
        return fs_route_leave(win, status);
    fs_rma_dispose(win->window);
    return FARSIDE_OK;
}

void fs_rma_drop_epochs(struct fs_error *error)
{
    /* The epochs of a broken window cannot be closed, so they are no mistake. */
    for (struct fs_window *window = NULL; (window = fs_windows_next(window)) != NULL;) {
        const farside_status_t status = window->is_global || fs_window_is_broken(window)
                                            ? FARSIDE_OK
                                            : fs_epoch_check_closed(window);
        if (status != FARSIDE_OK) {
            fs_error_keep(error, status, "%s", farside_last_error());
            fs_epoch_drop(window);
        }
        fs_epoch_end_trace(window);
    }
}

void fs_rma_close(bool keep_memory)
{
    for (struct fs_window *window; (window = fs_windows_next(NULL)) != NULL;) {
        window->keeps_memory = keep_memory;
        destroy(window);
    }
    fs_windows_close();
}
