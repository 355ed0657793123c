/* Updates a signal in one window, once the operations on another have reached the target. */
#include "atomic/word.h"
#include "node/bell.h"
#include "route/inbox.h"
#include "route/order.h"
#include "route/routes.h"

/* The window is allocated or shared, so its memory is never taken back. `rank` is on this node. */
static farside_status_t update(const struct fs_window *signals, int rank, int *blocker,
                               const struct fs_notification *notification)
{
    const struct fs_segment *segment = fs_window_segment(signals, rank);
    struct fs_striped striped = fs_view_striped(&signals->view, segment, segment->base);
    striped.blocker = blocker;
    fs_load_fence(); /* Earlier gets have read the memory that the signal may hand back. */
    const farside_status_t status = fs_atomic_signal(
        &striped, notification->offset, (farside_op_t)notification->op, notification->value);
    fs_bell_ring(fs_window_member(signals, rank));
    return status;
}

static farside_status_t send_in_lane(struct farside_win *view, int rank,
                                     const struct fs_notification *notification)
{
    struct fs_lane *lane;
    farside_status_t status = fs_lane_to(view, rank, &lane);
    if (status == FARSIDE_OK)
        status = fs_order_await_copies(lane);
    if (status == FARSIDE_OK)
        status = fs_order_admit(lane, sizeof *notification);
    if (status != FARSIDE_OK)
        return status;

    const struct fs_roster *roster = view->window->team.roster;
    const struct fs_record record = {FS_KIND_NOTIFY, lane->id, sizeof *notification,
                                     (const char *)notification};
    status = fs_wait_to_send(lane->link, &record, roster);
    if (status == FARSIDE_OK) {
        fs_order_note_write(lane);
        status = fs_wait_until_sent(lane->link, roster);
    }
    return fs_window_break(view->window, status);
}

farside_status_t fs_route_notify(struct farside_win *view, int rank,
                                 const struct fs_window *signals, uint64_t offset,
                                 farside_signal_t signal)
{
    const struct fs_notification notification = {offset, signal.value, signals->team.id, signal.op};
    if (!fs_route_may_defer(view->window, rank) || fs_route_is_at_rest(fs_view_segment(view, rank)))
        return update(signals, rank, NULL, &notification);

    fs_lock(&view->context->lock);
    const farside_status_t status = send_in_lane(view, rank, &notification);
    fs_unlock(&view->context->lock);
    return status;
}

static bool serve_notification(struct fs_origin *origin, const struct fs_record *record)
{
    struct fs_inbox *inbox = fs_inbox_of(origin);
    struct fs_notification notification;
    if (!fs_record_read(record, &notification, sizeof notification) ||
        (notification.op != FARSIDE_OP_SUM && notification.op != FARSIDE_OP_REPLACE))
        return false;

    const struct fs_window *signals = fs_window_find(notification.window);
    if (signals == NULL || !fs_window_takes_notifications(signals, signals->team.rank) ||
        !fs_segment_has_signal(fs_window_self(signals), notification.offset))
        return false;

    /* The data that it vouches for may be what was refused. */
    if (inbox->error == NULL && !inbox->regions->closed &&
        update(signals, signals->team.rank, &inbox->blocker, &notification) != FARSIDE_OK)
        fs_inbox_stall(inbox, 0);
    return true;
}

void fs_notify_setup(void)
{
    fs_route_handle(FS_KIND_NOTIFY, serve_notification);
}
