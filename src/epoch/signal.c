#include "epoch/signal.h"

#include "epoch/epoch.h"
#include "epoch/flush.h"
#include "link/thread.h"
#include "node/bell.h"
#include "window/inbox.h"

/* The updates are sequentially consistent: they publish the sender's stores, and fence for the
 * bell. */
static bool apply(const struct fs_window *window, struct fs_control *control,
                  struct fs_signal signal)
{
    if (signal.what == FS_SIGNAL_POST && signal.index < (uint32_t)window->team.ranks)
        atomic_fetch_or(fs_control_posts(control, window->plan, (int)signal.index),
                        UINT64_C(1) << signal.index % 64);
    else if (signal.what == FS_SIGNAL_COMPLETE)
        atomic_fetch_add(&control->completes, 1);
    else if (signal.what == FS_SIGNAL_ROUND && signal.index < window->plan.rounds)
        atomic_store(fs_control_round(control, signal.index, (uint32_t)(signal.value >> 32)),
                     signal.value);
    else
        return false;
    return true;
}

static bool apply_record(const struct fs_window *window, const struct fs_record *record)
{
    struct fs_signal signal;
    return window != NULL && fs_record_read(record, &signal, sizeof signal) &&
           apply(window, fs_window_self(window)->control, signal);
}

static bool on_signal(struct fs_link *link, const struct fs_record *record)
{
    return link->context == fs_home() && apply_record(fs_window_find(record->id), record);
}

static bool serve_signal(struct fs_inbox *inbox, const struct fs_record *record,
                         const struct farside_type *type)
{
    (void)type;
    return apply_record(inbox->window, record);
}

static bool on_lane_signal(struct fs_link *link, const struct fs_record *record)
{
    return fs_inbox_serve(link, serve_signal, record, NULL);
}

void fs_signals_setup(void)
{
    fs_handle(FS_KIND_SIGNAL, on_signal);
    fs_handle(FS_KIND_LANE_SIGNAL, on_lane_signal);
}

farside_status_t fs_signal_send(struct fs_window *window, int rank, struct fs_signal signal)
{
    const struct fs_peer *peer = &window->view.peers[rank];
    int job_rank = fs_window_job_rank(window, rank);
    if (peer->control != NULL) {
        apply(window, peer->control, signal);
        fs_bell_ring(fs_node_member(fs_node.member_of[job_rank]));
        return FARSIDE_OK;
    }

    struct fs_link *link;
    fs_lock(&fs_home()->lock);
    farside_status_t status = fs_link_to_waiter(fs_home(), job_rank, &link);
    if (status == FARSIDE_OK) {
        memcpy(fs_link_post(link, FS_KIND_SIGNAL, peer->id, sizeof signal), &signal, sizeof signal);
        fs_link_ship(link);
        /* A post must not wait, and the calls that have to follow it all poll. */
        if (signal.what != FS_SIGNAL_POST)
            status = fs_wait_until_sent(link, window->team.roster);
    }
    fs_unlock(&fs_home()->lock);
    return fs_window_break(window, status);
}

/* Whether an answer that is still to come will be written into this rank's part of the window. */
static bool fetches_into_window(const struct fs_lane *lane)
{
    const struct fs_window *window = lane->view->window;
    const struct fs_peer *self = fs_window_self(window);
    const struct fs_range segment = {(uintptr_t)self->base, self->bytes};
    for (const struct fs_question *asked = lane->first; asked != NULL; asked = asked->next) {
        struct fs_range result = {(uintptr_t)asked->buffer + asked->position, asked->left};
        if (asked->layout.type != NULL)
            result = (struct fs_range){(uintptr_t)asked->buffer + (uint64_t)asked->layout.low,
                                       (uint64_t)asked->layout.high - (uint64_t)asked->layout.low};
        if (window->flavor == FARSIDE_FLAVOR_DYNAMIC
                ? fs_range_find(&window->regions.tree, result.start, result.bytes) != NULL
                : fs_range_compare(&result, &segment) == 0)
            return true;
    }
    return false;
}

/*
 * The signal lets the target go on. After a fence it may then use this rank's memory. Without a
 * progress thread, it may also leave the library with answers that it has found no room for.
 */
static farside_status_t prepare_to_signal(struct fs_lane *lane, bool fence)
{
    farside_status_t status = fs_flush_unordered(lane);
    if (status == FARSIDE_OK && lane->fallible)
        status = fs_lane_confirm(lane);
    if (status == FARSIDE_OK && (!fs_thread_is_running() || (fence && fetches_into_window(lane))))
        status = fs_lane_await(lane, fs_lane_mark(lane), "operations to complete at");
    return status;
}

farside_status_t fs_signal_send_behind(struct fs_window *window, int rank, struct fs_signal signal,
                                       bool trail)
{
    if (window->view.peers[rank].route == FARSIDE_ROUTE_MAPPED)
        return fs_signal_send(window, rank, signal);

    fs_lock(&fs_home()->lock);
    struct fs_lane *lane = fs_lane_find(&window->view, rank);
    farside_status_t status = lane != NULL ? prepare_to_signal(lane, trail) : FARSIDE_OK;
    bool ordered = status == FARSIDE_OK && lane != NULL && fs_lane_is_unsettled(lane);
    if (ordered) {
        if (trail)
            fs_lane_trail(lane);
        memcpy(fs_link_post(lane->link, FS_KIND_LANE_SIGNAL, lane->id, sizeof signal), &signal,
               sizeof signal);
        status = fs_wait_until_sent(lane->link, window->team.roster);
    }
    fs_unlock(&fs_home()->lock);

    if (status != FARSIDE_OK || ordered)
        return fs_window_break(window, status);
    return fs_signal_send(window, rank, signal);
}
