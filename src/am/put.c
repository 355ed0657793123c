/* A put into a window, and an active message that runs once its data has landed. */
#include "am/parcel.h"
#include "am/send.h"
#include "rma/operation.h"
#include "window/device.h"

/* Where a put that has been accepted has gone. */
static struct fs_long_head landing_of(const struct farside_win *win, const struct fs_arguments *put)
{
    const size_t bytes = put->source_layout.count * fs_type_of(put->source_layout.type)->bytes;
    struct fs_long_head head = {bytes, put->disp * fs_view_segment(win, put->rank)->unit,
                                FS_FORM_LANDED, .window = win->window->team.id};
    struct fs_layout target;
    if (bytes == 0 || fs_layout_check("target", put->target, &target) != FARSIDE_OK)
        return head;

    head.span = (struct fs_range){head.offset + (uint64_t)target.low,
                                  target.dense ? bytes : (uint64_t)(target.high - target.low)};
    head.count = target.dense ? 0 : target.count;
    head.fingerprint = target.type->fingerprint;
    return head;
}

farside_status_t farside_am_put(farside_win_t *win, int rank, uint64_t disp,
                                farside_layout_t target, const void *source,
                                farside_layout_t source_layout, unsigned handler,
                                const void *header, size_t header_bytes)
{
    farside_status_t status = fs_window_enter(__func__, win);
    if (status != FARSIDE_OK || rank == FARSIDE_NO_RANK)
        return status;
    status = fs_route_reach(win->window, rank);
    if (status != FARSIDE_OK)
        return fs_route_leave(win, status);

    struct fs_layout layout;
    struct fs_sending sending = {
        __func__,     win->context, fs_window_job_rank(win->window, rank),    handler, header,
        header_bytes, NULL,         .layout = farside_layout(0, FARSIDE_BYTE)};
    /* An earlier put's refusal must not come to light between this one's data and its message. */
    status = fs_send_check(&sending, &layout);
    if (status == FARSIDE_OK)
        status = fs_route_report_refusals(win, rank);
    if (status != FARSIDE_OK)
        return fs_route_leave(win, status);

    const struct fs_arguments put = {
        __func__,         FS_ACTION_PUT, 0, rank, disp, target, source_layout,
        .source = source, .paired = true};
    status = fs_accept_or_check(win, &put);
    if (status != FARSIDE_OK)
        return status;
    status = fs_route_order_before_messages(win, rank);
    if (status != FARSIDE_OK)
        return fs_route_leave(win, status);

    FS_TELL_CHECKER(source_returned, win, rank);

    /* Data without its message is a call that has stopped half-way. */
    sending.landed = landing_of(win, &put);
    return fs_route_leave(win, fs_window_break(win->window, fs_send_checked(&sending, &layout)));
}

/* ---- The target ----------------------------------------------------------------------------- */

void fs_parcel_land(struct fs_parcel *parcel)
{
    const struct fs_long_head *head = &parcel->head;
    const struct farside_type *type =
        head->count > 0 ? fs_route_find_type(parcel->exchange->link, head->fingerprint) : NULL;
    struct fs_layout target;
    if (type != NULL && fs_layout_check_any("target", type, head->count, &target) == FARSIDE_OK &&
        head->bytes <= target.bytes) {
        fs_type_retain(type);
        parcel->target = target;
    }
    parcel->behind = fs_route_arrivals();
    parcel->state = FS_PARCEL_LANDED;
}

bool fs_parcel_has_data(const struct fs_parcel *parcel)
{
    return fs_route_has_served(fs_window_find(parcel->head.window), parcel->exchange->link,
                               parcel->behind);
}

/* The gaps of a layout need not be attached. Without its type, only its two ends are sure data. */
static bool is_attached(struct fs_regions *regions, const struct fs_parcel *parcel)
{
    const struct fs_long_head *head = &parcel->head;
    const struct fs_range span = head->span;
    struct fs_range missing;
    if (span.bytes == 0)
        return true;
    if (head->count == 0)
        return fs_regions_hold(regions, span.start, span.bytes);
    if (parcel->target.type != NULL)
        return fs_regions_hold_layout(regions, head->offset, &parcel->target, 0, head->bytes,
                                      &missing);
    return fs_regions_hold(regions, span.start, 1) &&
           fs_regions_hold(regions, span.start + span.bytes - 1, 1);
}

/* Null if the data is in the window, and else what has become of that. */
static const char *find_loss(struct fs_window *window, const struct fs_parcel *parcel)
{
    if (window == NULL || window->regions.closed)
        return "a window that has been freed";
    if (is_attached(&window->regions, parcel))
        return NULL;
    struct fs_device_part *part = fs_window_device_part(window);
    if (part == NULL || !is_attached(&part->regions, parcel))
        return "a region that has been detached";
    return fs_device_fault(part->device) != NULL ? "a device that has failed" : NULL;
}

void fs_parcel_locate(struct fs_parcel *parcel)
{
    struct fs_window *window = fs_window_find(parcel->head.window);
    const char *loss = find_loss(window, parcel);
    if (loss != NULL) {
        fs_log(FS_LOG_WARN, "dropped a message from rank %d into %s", parcel->exchange->link->rank,
               loss);
        parcel->state = FS_PARCEL_VOID;
        return;
    }
    parcel->state = FS_PARCEL_READY;
    parcel->win = &window->view;
    parcel->payload = fs_segment_address(fs_window_self(window), parcel->head.offset);
    fs_pin(&window->regions, &parcel->pin, parcel->head.span);
}
