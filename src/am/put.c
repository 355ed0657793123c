/* A put into a window, and an active message that runs once its data has landed. */
#include "am/send.h"
#include "rma/operation.h"

farside_status_t farside_am_put(farside_win_t *win, int rank, uint64_t disp,
                                farside_layout_t target, const void *source,
                                farside_layout_t source_layout, unsigned handler,
                                const void *header, size_t header_bytes)
{
    farside_status_t status = fs_window_enter(__func__, win);
    if (status != FARSIDE_OK || rank == FARSIDE_NO_RANK)
        return status;
    status = fs_window_check_rank(win->window, rank);
    if (status != FARSIDE_OK)
        return status;

    struct fs_layout layout;
    struct fs_sending sending = {
        __func__,     win->context, fs_window_job_rank(win->window, rank),    handler, header,
        header_bytes, NULL,         .layout = farside_layout(0, FARSIDE_BYTE)};
    status = fs_send_check(&sending, &layout);
    if (status == FARSIDE_OK)
        status = fs_put_ahead_of_link(
            win, &(struct fs_call_arguments){__func__, FS_ACTION_PUT, .rank = rank, .disp = disp,
                                             .target = target, .source_layout = source_layout,
                                             .source = source});
    if (status != FARSIDE_OK)
        return status;

    const struct fs_peer *peer = &win->peers[rank];
    sending.landed =
        (struct fs_long_head){source_layout.count * fs_type_of(source_layout.type)->bytes,
                              disp * peer->unit, FS_FORM_LANDED, peer->id};
    return fs_send_checked(&sending, &layout);
}
