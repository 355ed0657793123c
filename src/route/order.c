/* The rules of order.h, and the calls of route.h that put them together. */
#include "route/order.h"

#include "device/kinds.h"
#include "link/thread.h"
#include "route/transfer.h"

/* ---- Waiting for a point in a lane's history ------------------------------------------------ */

struct mark_wait {
    struct fs_lane_wait wait;
    uint64_t answers, transfers;
};

static bool has_reached(const struct fs_lane *lane, uint64_t answers, uint64_t transfers)
{
    return lane->questions.answered >= answers && fs_transfers_have_ended(lane, transfers);
}

static bool is_reached(struct fs_wait *base)
{
    const struct mark_wait *wait = (struct mark_wait *)base;
    return has_reached(wait->wait.lane, wait->answers, wait->transfers);
}

static farside_status_t flush(struct fs_lane *lane)
{
    lane->dues.unflushed = false;
    return fs_lane_ask_for_flush(lane);
}

/* It first asks for the answer, if no question has that number yet. */
static farside_status_t await(struct fs_lane *lane, uint64_t answers, uint64_t transfers)
{
    if (has_reached(lane, answers, transfers))
        return fs_window_health(lane->view->window);
    const farside_status_t status = lane->questions.asked < answers ? flush(lane) : FARSIDE_OK;
    if (status != FARSIDE_OK)
        return status;

    struct mark_wait wait;
    wait.wait.lane = lane;
    wait.answers = answers;
    wait.transfers = transfers;
    fs_link_ship(lane->link);
    return fs_lane_wait(&wait.wait, is_reached);
}

farside_status_t fs_order_await_all(struct fs_lane *lane)
{
    return await(lane, lane->questions.asked, lane->transfers.begun);
}

/* ---- Confirming ----------------------------------------------------------------------------- */

/* The answer that shows that the target has run every record so far that matters. */
static uint64_t last_due(const struct fs_lane *lane)
{
    return fs_max(lane->questions.asked, lane->dues.write);
}

/* Whether the target may have refused a write, which only a flush reports. */
static bool may_be_refused(const struct fs_lane *lane)
{
    return lane->dues.unflushed && fs_lane_segment(lane)->has_regions;
}

farside_status_t fs_order_confirm_puts(struct fs_lane *lane)
{
    if (FS_LIKELY(lane->dues.unflushed_puts == 0))
        return FARSIDE_OK;

    struct fs_transfer *transfer;
    const farside_status_t status = fs_transfer_begin(lane, NULL, 0, &transfer);
    if (status != FARSIDE_OK)
        return fs_window_break(lane->view->window, status);
    lane->dues.unflushed_puts = 0;
    return fs_transfer_end(transfer, lane->link->driver->flush(lane->link->endpoint,
                                                               fs_loan_add_call(&transfer->loan)));
}

farside_status_t fs_order_confirm(struct fs_lane *lane)
{
    const farside_status_t status = fs_order_confirm_puts(lane);
    if (status != FARSIDE_OK)
        return status;
    return lane->questions.asked < lane->dues.write || may_be_refused(lane) ? flush(lane)
                                                                            : FARSIDE_OK;
}

struct landing_wait {
    struct mark_wait mark;
    uint64_t deadline_ns;
};

static bool is_reached_or_late(struct fs_wait *base)
{
    base->unannounced = true;
    return is_reached(base) || fs_now_ns() > ((struct landing_wait *)base)->deadline_ns;
}

farside_status_t fs_order_await_landing(struct fs_lane *lane, uint64_t deadline_ns)
{
    const farside_status_t status = fs_order_confirm(lane);
    if (status != FARSIDE_OK)
        return status;

    struct landing_wait wait = {{{.lane = lane}, lane->questions.asked, lane->transfers.begun},
                                deadline_ns};
    fs_link_ship(lane->link);
    return fs_lane_wait(&wait.mark.wait, is_reached_or_late);
}

bool fs_order_is_idle(const struct fs_lane *lane)
{
    return has_reached(lane, last_due(lane), lane->transfers.begun) && !may_be_refused(lane) &&
           lane->dues.unflushed_puts == 0;
}

bool fs_order_is_alone(struct fs_lane *lane)
{
    const uint32_t trails = lane->dues.link_trails;
    lane->dues.link_trails = lane->link->trails;
    return trails == lane->link->trails && fs_order_is_idle(lane);
}

/* ---- The three rules ------------------------------------------------------------------------ */

farside_status_t fs_order_await_copies(struct fs_lane *lane)
{
    /* A message that is sent in place is a transfer too, but keeps its place among the records. */
    const bool native = lane->transfers.endpoint != NULL || lane->transfers.flights != NULL;
    const farside_status_t status = fs_order_confirm_puts(lane);
    if (status != FARSIDE_OK)
        return status;
    return await(lane, lane->dues.copy, native ? lane->transfers.begun : 0);
}

farside_status_t fs_order_await_records(struct fs_lane *lane)
{
    return await(lane, fs_max(lane->dues.trail, lane->dues.grant), 0);
}

farside_status_t fs_order_reserve_parking(struct fs_lane *lane, size_t bytes)
{
    const size_t parked = lane->dues.parked + fs_min(bytes, FS_MOST_PARKING) + FS_PARKING_CHARGE;
    if (parked > fs_parking_limit(lane->view->window->team.ranks))
        return await(lane, lane->dues.grant, 0);
    lane->dues.parked = parked;
    return FARSIDE_OK;
}

/* ---- Ordering calls ------------------------------------------------------------------------- */

/* Runs `step` on a view's lane to `rank`, if it has one. */
static farside_status_t on_lane(struct farside_win *view, int rank,
                                farside_status_t (*step)(struct fs_lane *lane))
{
    if (!fs_route_may_defer(view->window, rank))
        return FARSIDE_OK;

    fs_lock(&view->context->lock);
    struct fs_lane *lane = fs_lane_find(view, rank);
    const farside_status_t status = lane != NULL ? step(lane) : FARSIDE_OK;
    fs_unlock(&view->context->lock);
    return status;
}

static farside_status_t order(struct fs_lane *lane)
{
    const farside_status_t status = fs_order_await_copies(lane);
    if (status != FARSIDE_OK)
        return status;

    if (lane->dues.unordered && lane->questions.answered < lane->dues.write) {
        fs_link_post(lane->link, FS_KIND_ORDER, lane->id, 0);
        fs_order_note_write(lane);
    }
    lane->dues.unordered = false;
    lane->dues.trail = fs_max(lane->dues.trail, last_due(lane));
    return FARSIDE_OK;
}

farside_status_t fs_route_order(struct farside_win *view, int rank)
{
    fs_store_fence();
    return on_lane(view, rank, order);
}

/* Messages are in another channel, so they would pass records that are parked behind a claim. */
static farside_status_t order_before_messages(struct fs_lane *lane)
{
    const bool fallible = fs_lane_segment(lane)->has_regions;
    farside_status_t status = fallible ? fs_order_confirm(lane) : fs_order_confirm_puts(lane);
    if (status != FARSIDE_OK)
        return status;

    const uint64_t due = fallible ? lane->questions.asked : lane->dues.copy;
    status = await(lane, fs_max(due, lane->dues.grant), lane->transfers.begun);
    return status == FARSIDE_OK ? fs_lane_report(lane) : status;
}

farside_status_t fs_route_order_before_messages(struct farside_win *view, int rank)
{
    return on_lane(view, rank, order_before_messages);
}

static farside_status_t report_refusals(struct fs_lane *lane)
{
    return may_be_refused(lane) || lane->error != NULL ? order_before_messages(lane) : FARSIDE_OK;
}

farside_status_t fs_route_report_refusals(struct farside_win *view, int rank)
{
    return fs_view_segment(view, rank)->has_regions ? on_lane(view, rank, report_refusals)
                                                    : FARSIDE_OK;
}

/* ---- Records that end an epoch -------------------------------------------------------------- */

/* Whether an answer that is still to come will be written into this rank's part of the window. */
static bool fetches_into_window(const struct fs_lane *lane)
{
    const struct fs_window *window = lane->view->window;
    const uint64_t base = (uintptr_t)fs_window_self(window)->base;
    for (const struct fs_question *asked = lane->questions.first; asked; asked = asked->next) {
        const struct fs_layout *layout = &asked->layout;
        const bool typed = layout->type != NULL;
        const uint64_t start =
            (uintptr_t)asked->buffer + (typed ? (uint64_t)layout->low : asked->position);
        const uint64_t end = start + (typed ? (uint64_t)(layout->high - layout->low) : asked->left);
        if (end > base && fs_range_find(&window->regions.tree, fs_max(start, base) - base,
                                        end - fs_max(start, base)) != NULL)
            return true;
    }
    return false;
}

/*
 * The record lets the target go on. If it trails, the target may then use this rank's memory. And
 * without a progress thread, the target may leave the library with answers that it has yet to send.
 */
static farside_status_t prepare_to_end(struct fs_lane *lane, bool trailing)
{
    farside_status_t status = fs_order_await_copies(lane);
    if (status == FARSIDE_OK && may_be_refused(lane))
        status = flush(lane);
    if (status != FARSIDE_OK)
        return status;
    if (!fs_thread_is_running() || (trailing && fetches_into_window(lane)))
        return fs_order_await_all(lane);
    return FARSIDE_OK;
}

static farside_status_t send_behind(struct fs_lane *lane, const struct fs_record *record,
                                    bool trailing, bool *sent)
{
    const farside_status_t status = prepare_to_end(lane, trailing);
    if (status != FARSIDE_OK || lane->questions.answered >= last_due(lane))
        return status;

    if (trailing) {
        lane->dues.trail = last_due(lane);
        lane->link->trails += lane->questions.answered < lane->dues.write;
    }
    memcpy(fs_link_post(lane->link, record->kind, lane->id, record->bytes), record->body,
           record->bytes);
    *sent = true;
    return fs_wait_until_sent(lane->link, lane->view->window->team.roster);
}

farside_status_t fs_route_send_behind(struct fs_window *window, int rank,
                                      const struct fs_record *record, bool trailing, bool *sent)
{
    *sent = false;
    if (!fs_route_may_defer(window, rank))
        return FARSIDE_OK;

    fs_lock(&fs_home()->lock);
    struct fs_lane *lane = fs_lane_find(&window->view, rank);
    const farside_status_t status =
        lane != NULL ? send_behind(lane, record, trailing, sent) : FARSIDE_OK;
    fs_unlock(&fs_home()->lock);
    return fs_window_break(window, status);
}

/* Later records of other lanes would overtake an operation that waits for the target's device. */
bool fs_route_can_trail(const struct fs_window *window, int rank)
{
    const struct fs_segment *segment = fs_window_segment(window, rank);
    return window->has_messages && !segment->loadable && !segment->is_on_device &&
           !(segment->has_regions && fs_devices_are_in_use()) &&
           fs_view_next(&window->view) == NULL;
}

farside_status_t fs_routes_settle(struct fs_window *window)
{
    farside_status_t status = FARSIDE_OK;
    fs_lock(&fs_home()->lock);
    struct fs_map_walk walk = fs_lanes_walk(&window->view);
    for (struct fs_lane *lane; status == FARSIDE_OK && (lane = fs_map_next(&walk)) != NULL;)
        status = await(lane, lane->dues.trail, 0);
    fs_unlock(&fs_home()->lock);
    return status;
}

/* ---- Claims --------------------------------------------------------------------------------- */

farside_status_t fs_route_claim(struct fs_window *window, int rank, enum fs_hold hold)
{
    struct fs_lane *lane;
    const farside_status_t status = fs_lane_to(&window->view, rank, &lane);
    if (status != FARSIDE_OK)
        return status;

    const uint32_t body = hold;
    memcpy(fs_link_post(lane->link, FS_KIND_LOCK, lane->id, sizeof body), &body, sizeof body);
    lane->dues.grant = lane->dues.write = lane->questions.asked + 1;
    lane->dues.parked = 0;
    lane->holders = 0;
    fs_lane_touch(lane);
    return FARSIDE_OK;
}

bool fs_route_is_granted(const struct fs_window *window, int rank)
{
    return fs_order_is_granted(fs_lane_find(&window->view, rank));
}

farside_status_t fs_route_await_grant(struct fs_window *window, int rank)
{
    struct fs_lane *lane = fs_lane_find(&window->view, rank);
    return await(lane, lane->dues.grant, 0);
}

farside_status_t fs_route_prepare_release(struct fs_window *window, int rank)
{
    return fs_order_await_copies(fs_lane_find(&window->view, rank));
}

void fs_route_release(struct fs_window *window, int rank, bool now)
{
    struct fs_lane *lane = fs_lane_find(&window->view, rank);
    fs_link_post(lane->link, FS_KIND_UNLOCK, lane->id, 0);
    lane->dues.trail = lane->questions.asked + 1;
    fs_lane_touch(lane);
    if (now)
        fs_link_ship(lane->link);
}
