/*
 * The cross-memory route reaches a neighbour's private memory. The kernel copies long blocks if the
 * neighbour is busy, or if that has proved quicker (race.h). Everything else goes as messages.
 */
#include "node/cross.h"

#include "link/thread.h"
#include "route/order.h"
#include "route/routes.h"
#include "route/spans.h"

/* The kernel pins pages for each span of each call, so its copies pay only for long ones. */
#define LEAST_BUSY_BYTES (16 * FS_KIB) /* From here on, it spares a neighbour that is busy. */
#define LEAST_SPAN_BYTES (2 * FS_KIB)
#define SPANS_PER_CALL 128

/* If the neighbour is moving its pages, this only marks the operation as one for messages. */
static farside_status_t copy_by_kernel(struct farside_win *view, struct fs_operation *operation)
{
    const int rank = fs_window_job_rank(view->window, operation->rank);
    if (fs_cross_is_barred(rank)) {
        operation->counted_as = FARSIDE_ROUTE_MESSAGE;
        return FARSIDE_OK;
    }

    struct fs_spans spans;
    farside_status_t status = FARSIDE_OK;
    fs_spans_start(&spans, operation, view->segments[operation->rank].base);
    while (spans.left > 0 && status == FARSIDE_OK) {
        struct iovec local[SPANS_PER_CALL];
        struct iovec remote[SPANS_PER_CALL];
        size_t count = 0;
        for (; count < SPANS_PER_CALL && spans.left > 0; count++) {
            const struct fs_span span = fs_spans_next(&spans, SIZE_MAX);
            local[count] = (struct iovec){span.local, span.bytes};
            remote[count] = (struct iovec){span.remote, span.bytes};
        }
        status = fs_cross_copy(rank, operation->action == FS_ACTION_PUT, local, remote, count);
    }
    if (status == FARSIDE_ERR_PEER_FAILED)
        fs_failure_report(rank, status, "its process has exited");
    return fs_window_break(view->window, status);
}

/* An owner weighs its traffic when a record comes, so one that may adopt gets the next flush. */
static void report_copy(struct fs_lane *lane, size_t bytes)
{
    const struct fs_segment *segment = fs_lane_segment(lane);
    if (!atomic_load_explicit(&segment->control->weighs_copies, memory_order_relaxed))
        return;
    atomic_fetch_add_explicit(&segment->control->copied_bytes, bytes, memory_order_relaxed);
    if (segment->takes_shortcuts)
        fs_order_note_write(lane);
}

static farside_status_t go_by_kernel(struct fs_lane *lane, struct fs_operation *operation)
{
    fs_unlock(&lane->view->context->lock);
    const farside_status_t status = fs_visit(lane->view, operation, copy_by_kernel);
    fs_lock(&lane->view->context->lock);
    if (status == FARSIDE_OK && operation->counted_as == FARSIDE_ROUTE_MESSAGE)
        return fs_message_send(lane, operation);
    if (status == FARSIDE_OK)
        report_copy(lane, operation->bytes);
    return status;
}

static farside_status_t time_kernel(struct fs_lane *lane, struct fs_operation *operation,
                                    struct fs_race *race)
{
    const uint64_t start = fs_now_ns();
    const farside_status_t status = go_by_kernel(lane, operation);
    if (status == FARSIDE_OK && operation->counted_as != FARSIDE_ROUTE_MESSAGE)
        fs_race_report(race, FS_BY_KERNEL, operation->bytes, fs_now_ns() - start);
    return status;
}

/*
 * A copy through the rings is timed until it has landed, as the kernel's has when it returns. The
 * call must not depend on the neighbour, which may have stopped, so it only waits for a while.
 */
static farside_status_t time_rings(struct fs_lane *lane, struct fs_operation *operation,
                                   struct fs_race *race)
{
    const uint64_t patience = fs_race_patience_ns(race, operation->bytes);
    farside_status_t status = fs_order_await_landing(lane, fs_now_ns() + patience);
    const bool is_alone = fs_order_is_idle(lane);
    const uint64_t start = fs_now_ns();
    if (status == FARSIDE_OK)
        status = fs_message_send(lane, operation);
    if (status != FARSIDE_OK || !is_alone)
        return status;

    status = fs_order_await_landing(lane, start + patience);
    /* The time of a copy that has not landed only says that it is slower than the kernel's. */
    if (fs_order_is_idle(lane) || race->costs[FS_BY_KERNEL] != 0)
        fs_race_report(race, FS_BY_RINGS, operation->bytes, fs_now_ns() - start);
    return status;
}

static farside_status_t carry_cross(struct fs_lane *lane, struct fs_operation *operation)
{
    if (lane->may_cross == 0)
        lane->may_cross = fs_cross_allowed(lane->link->rank) ? 1 : -1;
    if (lane->may_cross < 0 || (fs_order_is_trailing(lane) && operation->bytes < FS_WORTH_A_WAIT))
        return fs_message_send(lane, operation);

    /* Without progress threads, the rings' time would depend on when the neighbour polls. */
    struct fs_race *race =
        &lane->races[operation->action == FS_ACTION_PUT][fs_race_class(operation->bytes)];
    enum fs_way_across way = FS_BY_RINGS;
    bool is_timed = false;
    if (fs_settings.cross_memory == FS_CROSS_MEMORY_ALWAYS)
        way = FS_BY_KERNEL;
    else if (fs_thread_is_running())
        way = fs_race_choose(race, &is_timed);

    if (way == FS_BY_RINGS && (is_timed || operation->bytes >= LEAST_BUSY_BYTES) &&
        !fs_cross_peer_is_idle(lane->link->rank)) {
        way = FS_BY_KERNEL;
        is_timed = false;
    }
    const farside_status_t status = way == FS_BY_KERNEL ? fs_order_await_records(lane) : FARSIDE_OK;
    if (status != FARSIDE_OK)
        return status;
    if (is_timed)
        return (way == FS_BY_KERNEL ? time_kernel : time_rings)(lane, operation, race);
    return way == FS_BY_KERNEL ? go_by_kernel(lane, operation) : fs_message_send(lane, operation);
}

static FS_NOINLINE farside_status_t issue_long(struct farside_win *view,
                                               struct fs_operation *operation)
{
    const bool suits = !fs_action_is_atomic(operation->action) &&
                       fs_settings.cross_memory != FS_CROSS_MEMORY_NEVER &&
                       fs_spans_typical_bytes(operation) >= LEAST_SPAN_BYTES;
    return suits ? fs_lane_issue(view, operation, carry_cross) : fs_message_issue(view, operation);
}

farside_status_t fs_cross_issue(struct farside_win *view, struct fs_operation *operation)
{
    return operation->bytes < FS_RACE_LEAST_BYTES ? fs_message_issue(view, operation)
                                                  : issue_long(view, operation);
}
