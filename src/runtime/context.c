/* The application's contexts, and its views of windows through them. */
#include "am/exchange.h"
#include "epoch/epoch.h"

farside_status_t farside_ctx_create(farside_ctx_t **ctx)
{
    farside_status_t status = fs_message_enter(__func__);
    if (status != FARSIDE_OK)
        return status;
    if (ctx == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the output is null", __func__);

    struct fs_context *context;
    status = fs_context_acquire(&context);
    if (status == FARSIDE_OK)
        *ctx = (farside_ctx_t *)context;
    return status;
}

/* It stays connected for its next user, and what it has in flight goes on. */
farside_status_t farside_ctx_free(farside_ctx_t *ctx)
{
    farside_status_t status = ctx != NULL ? fs_message_enter(__func__) : FARSIDE_OK;
    if (status != FARSIDE_OK || ctx == NULL)
        return status;

    struct fs_context *context = fs_context_of(ctx);
    fs_lock(&context->lock);
    fs_context_poll(context);
    fs_unlock(&context->lock);
    if (!fs_context_release(context))
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the context is free already", __func__);
    return FARSIDE_OK;
}

farside_status_t farside_win_view(farside_win_t *win, farside_ctx_t *ctx, farside_win_t **view)
{
    farside_status_t status = fs_window_enter(__func__, win);
    if (status != FARSIDE_OK)
        return status;
    if (view == NULL)
        return FS_WINDOW_FAIL(win->window, FARSIDE_ERR_ARG, "the output is null");

    farside_win_t *found;
    status = fs_window_view(win->window, fs_context_of(ctx), &found);
    if (status == FARSIDE_OK)
        status = fs_epoch_admit_view(win->window);
    if (status == FARSIDE_OK)
        *view = found;
    return fs_route_leave(win, status);
}

farside_status_t farside_ctx_order(farside_ctx_t *ctx, int rank)
{
    const farside_status_t status = fs_message_enter(__func__);
    if (status != FARSIDE_OK || rank == FARSIDE_NO_RANK)
        return status;
    if (rank < 0 || rank >= farside_ranks())
        return FS_FAIL(FARSIDE_ERR_RANK, "%s: there is no rank %d among the job's %d", __func__,
                       rank, farside_ranks());
    return fs_is_checked() ? fs_checker->ctx_order(ctx, rank)
                           : fs_routes_order(fs_context_of(ctx), rank);
}
