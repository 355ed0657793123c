/* Puts with a signal, and the ordering call: both ends. */
#include "rma/notify.h"

#include <inttypes.h>

#include "epoch/access.h"
#include "epoch/flush.h"
#include "node/bell.h"
#include "rma/send.h"
#include "window/inbox.h"

static inline farside_status_t notify_mapped(const struct farside_win *win, int rank,
                                             uint64_t offset, farside_signal_t signal)
{
    farside_status_t status =
        fs_signal_update(win->window, &win->peers[rank], offset, signal.op, signal.value);
    fs_bell_ring(fs_node_member(fs_node.member_of[fs_window_job_rank(win->window, rank)]));
    return status;
}

static farside_status_t notify_by_message(struct farside_win *win, int rank,
                                          struct fs_notify_body body)
{
    const struct fs_roster *roster = win->window->team.roster;
    struct fs_lane *lane;
    fs_lock(&win->context->lock);
    farside_status_t status = fs_lane_to(win, rank, &lane);
    if (status == FARSIDE_OK)
        status = fs_wait_to_send(
            lane->link, &(struct fs_record){FS_KIND_NOTIFY, lane->id, sizeof body, (char *)&body},
            roster);
    if (status == FARSIDE_OK) {
        fs_send_note_write(lane);
        status = fs_wait_until_sent(lane->link, roster);
    }
    fs_unlock(&win->context->lock);
    return fs_window_break(win->window, status);
}

/* The network's atomics have no order, so the data has to be there first. */
static farside_status_t notify_by_nic(struct farside_win *win, int rank, farside_signal_t signal)
{
    const farside_layout_t word = farside_layout(1, FARSIDE_UINT64);
    farside_status_t status = fs_flush(win, rank, FS_REMOTELY);
    fs_full_fence();
    if (status != FARSIDE_OK)
        return status;
    return fs_operate(win, &(struct fs_call_arguments){fs_call, FS_ACTION_ACCUMULATE, signal.op,
                                                       rank, signal.disp, word, word,
                                                       .source = &signal.value});
}

static farside_status_t check_signal(const struct fs_window *window, int rank,
                                     farside_signal_t signal, uint64_t *offset)
{
    const struct fs_peer *peer = &window->view.peers[rank];
    if (!__builtin_mul_overflow(signal.disp, peer->unit, offset) &&
        fs_signal_is_sound(peer, *offset, signal.op))
        return FARSIDE_OK;

    if (signal.op != FARSIDE_OP_SUM && signal.op != FARSIDE_OP_REPLACE)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_OP,
                              "a signal is set or added to, and op %d does neither",
                              (int)signal.op);
    if (signal.disp > peer->bytes / peer->unit || peer->bytes - *offset < sizeof(uint64_t))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_RANGE,
                              "the signal at displacement %" PRIu64
                              " is outside rank %d's segment, which has %" PRIu64
                              " bytes in units of %" PRIu32,
                              signal.disp, rank, peer->bytes, peer->unit);
    return FS_WINDOW_FAIL(window, FARSIDE_ERR_ARG,
                          "the signal at displacement %" PRIu64
                          " of rank %d is not aligned to 8 bytes",
                          signal.disp, rank);
}

static FS_NOINLINE farside_status_t put_and_notify(farside_win_t *win,
                                                   struct fs_call_arguments *put,
                                                   farside_signal_t signal)
{
    const int rank = put->rank;
    uint64_t offset = 0;
    farside_status_t status = fs_window_enter(put->call, win);
    if (status == FARSIDE_OK && rank != FARSIDE_NO_RANK)
        status = fs_window_check_rank(win->window, rank);
    if (status == FARSIDE_OK && rank != FARSIDE_NO_RANK)
        status = check_signal(win->window, rank, signal, &offset);

    put->leads = FS_LEADS_LANE;
    if (status == FARSIDE_OK)
        status = fs_operate(win, put);
    if (status == FARSIDE_OK && rank != FARSIDE_NO_RANK)
        status = fs_access_open(win, rank, 0);
    if (status != FARSIDE_OK || rank == FARSIDE_NO_RANK)
        return status;

    if (win->window->nic != FS_DRIVER_SHM)
        return notify_by_nic(win, rank, signal);

    const bool mapped = win->peers[rank].route == FARSIDE_ROUTE_MAPPED;
    if (fs_stats_are_wanted() && put->source_layout.count == 0)
        fs_stats_record(win->window, rank, mapped ? FARSIDE_ROUTE_MAPPED : FARSIDE_ROUTE_MESSAGE, 0,
                        fs_trace_now());
    return mapped ? notify_mapped(win, rank, offset, signal)
                  : notify_by_message(win, rank,
                                      (struct fs_notify_body){offset, signal.value, signal.op, 0});
}

farside_status_t farside_put_signal(farside_win_t *win, int rank, uint64_t disp, const void *source,
                                    size_t bytes, farside_signal_t signal)
{
    uint64_t offset;
    uint64_t signal_offset;
    if (FS_LIKELY(fs_locate(win, rank, disp, bytes, &offset) == FS_ACCESS_MAPPED &&
                  source != NULL && win->window->nic == FS_DRIVER_SHM &&
                  !__builtin_mul_overflow(signal.disp, win->peers[rank].unit, &signal_offset) &&
                  fs_signal_is_sound(&win->peers[rank], signal_offset, signal.op))) {
        fs_copy(win->peers[rank].base + offset, source, bytes);
        return notify_mapped(win, rank, signal_offset, signal);
    }

    farside_layout_t layout = farside_layout(bytes, FARSIDE_BYTE);
    return put_and_notify(win,
                          &(struct fs_call_arguments){__func__, FS_ACTION_PUT, .rank = rank,
                                                      .disp = disp, .target = layout,
                                                      .source_layout = layout, .source = source},
                          signal);
}

farside_status_t farside_put_signal_typed(farside_win_t *win, int rank, uint64_t disp,
                                          farside_layout_t target, const void *source,
                                          farside_layout_t source_layout, farside_signal_t signal,
                                          farside_request_t **request)
{
    return put_and_notify(win,
                          &(struct fs_call_arguments){
                              __func__, FS_ACTION_PUT, .rank = rank, .disp = disp, .target = target,
                              .source_layout = source_layout, .source = source, .request = request},
                          signal);
}

static farside_status_t order_lane(struct fs_lane *lane)
{
    farside_status_t status = FARSIDE_OK;
    if (lane->view->peers[lane->rank].route == FARSIDE_ROUTE_NATIVE ||
        lane->answered < lane->stream_due)
        status = fs_flush_unordered(lane);
    if (status == FARSIDE_OK && lane->answered < lane->write_due) {
        fs_link_post(lane->link, FS_KIND_ORDER, lane->id, 0);
        fs_lane_wrote(lane);
    }
    fs_lane_trail(lane);
    return status;
}

farside_status_t farside_win_order(farside_win_t *win, int rank)
{
    farside_status_t status = fs_window_enter(__func__, win);
    if (status != FARSIDE_OK || rank == FARSIDE_NO_RANK)
        return status;
    status = fs_window_check_rank(win->window, rank);
    if (status == FARSIDE_OK)
        status = fs_access_check(win->window, rank);
    if (status != FARSIDE_OK)
        return status;

    fs_store_fence();
    if (win->peers[rank].route != FARSIDE_ROUTE_MAPPED) {
        fs_lock(&win->context->lock);
        struct fs_lane *lane = fs_lane_find(win, rank);
        if (lane != NULL)
            status = order_lane(lane);
        fs_unlock(&win->context->lock);
    }
    return status;
}

/* ---- The target ----------------------------------------------------------------------------- */

static bool serve_notify(struct fs_inbox *inbox, const struct fs_record *record,
                         const struct farside_type *type)
{
    (void)type;
    struct fs_window *window = inbox->window;
    struct fs_notify_body body;
    if (!fs_record_read(record, &body, sizeof body) ||
        !fs_signal_is_sound(inbox->self, body.offset, (farside_op_t)body.op))
        return false;

    /* The data that it vouches for may be what was refused. */
    if (FS_UNLIKELY(inbox->error != NULL))
        return true;
    if (window->flavor == FARSIDE_FLAVOR_DYNAMIC &&
        !fs_regions_hold(&window->regions, body.offset, sizeof body.value)) {
        struct fs_error error = {FARSIDE_OK, ""};
        fs_error_keep(&error, FARSIDE_ERR_RANGE,
                      "a signal: the 8 bytes at %#" PRIx64 " are not attached", body.offset);
        fs_inbox_keep(inbox, &error);
    } else {
        fs_inbox_check(inbox, fs_signal_update(window, inbox->self, body.offset,
                                               (farside_op_t)body.op, body.value));
    }
    return true;
}

static bool on_notify(struct fs_link *link, const struct fs_record *record)
{
    return fs_inbox_serve(link, serve_notify, record, NULL);
}

/* Records run in order, but other threads might see their stores in another. */
static bool serve_order(struct fs_inbox *inbox, const struct fs_record *record,
                        const struct farside_type *type)
{
    (void)inbox, (void)record, (void)type;
    fs_store_fence();
    return true;
}

static bool on_order(struct fs_link *link, const struct fs_record *record)
{
    return fs_inbox_serve(link, serve_order, record, NULL);
}

void fs_notify_setup(void)
{
    fs_handle(FS_KIND_NOTIFY, on_notify);
    fs_handle(FS_KIND_ORDER, on_order);
}
