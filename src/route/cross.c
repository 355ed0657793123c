/*
 * The cross-memory route reaches a neighbour's private memory. The kernel copies long blocks while
 * the neighbour is busy, and everything else goes as messages.
 */
#include "node/cross.h"

#include "route/order.h"
#include "route/routes.h"
#include "route/spans.h"

/* The kernel pins pages for each span of each call, so its copies pay only for long ones. */
#define LEAST_BYTES (16 * FS_KIB)
#define LEAST_SPAN_BYTES (2 * FS_KIB)
#define SPANS_PER_CALL 128

static farside_status_t copy_by_kernel(struct farside_win *view, struct fs_operation *operation)
{
    const int rank = fs_window_job_rank(view->window, operation->rank);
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

static farside_status_t carry_cross(struct fs_lane *lane, struct fs_operation *operation)
{
    if (lane->may_cross == 0)
        lane->may_cross = fs_cross_allowed(lane->link->rank) ? 1 : -1;
    if (lane->may_cross < 0 || (fs_order_is_trailing(lane) && operation->bytes < FS_WORTH_A_WAIT))
        return fs_message_send(lane, operation);

    farside_status_t status = fs_order_await_records(lane);
    if (status != FARSIDE_OK)
        return status;
    fs_unlock(&lane->view->context->lock);
    status = fs_visit(lane->view, operation, copy_by_kernel);
    fs_lock(&lane->view->context->lock);
    return status;
}

static FS_NOINLINE farside_status_t issue_long(struct farside_win *view,
                                               struct fs_operation *operation)
{
    const bool suits = !fs_action_is_atomic(operation->action) &&
                       fs_settings.cross_memory != FS_CROSS_MEMORY_NEVER &&
                       fs_spans_typical_bytes(operation) >= LEAST_SPAN_BYTES &&
                       (fs_settings.cross_memory == FS_CROSS_MEMORY_ALWAYS ||
                        !fs_cross_peer_is_idle(fs_window_job_rank(view->window, operation->rank)));
    return suits ? fs_lane_issue(view, operation, carry_cross) : fs_message_issue(view, operation);
}

farside_status_t fs_cross_issue(struct farside_win *view, struct fs_operation *operation)
{
    return operation->bytes < LEAST_BYTES ? fs_message_issue(view, operation)
                                          : issue_long(view, operation);
}
