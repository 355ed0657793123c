/* Puts with a signal, and the calls that order. */
#include <inttypes.h>

#include "epoch/epoch.h"
#include "rma/operation.h"

static inline FS_ALWAYS_INLINE bool resolve_signal(const struct farside_win *win, int rank,
                                                   farside_signal_t signal, uint64_t *offset)
{
    const struct fs_segment *segment =
        fs_resolve(win, rank, signal.disp, 0, sizeof signal.value, offset);
    return segment != NULL && fs_segment_has_signal(segment, *offset) &&
           (signal.op == FARSIDE_OP_SUM || signal.op == FARSIDE_OP_REPLACE);
}

/* Names the cause, unless that is only that the window has yet to meet the rank. */
static FS_COLD farside_status_t check_signal(const char *call, struct farside_win *win, int rank,
                                             farside_signal_t signal)
{
    farside_status_t status = fs_window_enter(call, win);
    if (status != FARSIDE_OK)
        return status;
    struct fs_window *window = win->window;
    status = fs_route_reach(window, rank);
    if (status == FARSIDE_OK)
        status = fs_window_health(window);
    if (status != FARSIDE_OK)
        return fs_route_leave(win, status);

    const struct fs_segment *segment = fs_window_segment(window, rank);
    if (signal.op != FARSIDE_OP_SUM && signal.op != FARSIDE_OP_REPLACE)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_OP,
                              "a signal is set or added to, and op %d does neither",
                              (int)signal.op);
    if (signal.disp > segment->bytes / segment->unit ||
        !fs_segment_holds(segment, signal.disp * segment->unit, sizeof(uint64_t)))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_RANGE,
                              "the signal at displacement %" PRIu64
                              " is outside rank %d's segment, which has %" PRIu64
                              " bytes in units of %" PRIu32,
                              signal.disp, rank, segment->bytes, segment->unit);
    if (fs_segment_has_signal(segment, signal.disp * segment->unit))
        return FARSIDE_OK;
    return FS_WINDOW_FAIL(window, FARSIDE_ERR_ARG,
                          "the signal at displacement %" PRIu64
                          " of rank %d is not aligned to 8 bytes",
                          signal.disp, rank);
}

/* The data has gone without its signal, so the call has stopped half-way. */
static FS_COLD farside_status_t fail_after_put(struct farside_win *win, farside_request_t *request,
                                               farside_status_t status)
{
    fs_window_break(win->window, status);
    farside_request_free(request);
    return fs_route_leave(win, status);
}

static inline FS_ALWAYS_INLINE farside_status_t put_and_signal(struct farside_win *win,
                                                               struct fs_arguments put,
                                                               farside_signal_t signal)
{
    uint64_t offset = 0;
    if (FS_UNLIKELY(!resolve_signal(win, put.rank, signal, &offset))) {
        const struct fs_arguments nowhere = put;
        if (put.rank == FARSIDE_NO_RANK)
            return fs_check_and_issue(win, &nowhere);
        const farside_status_t status = check_signal(put.call, win, put.rank, signal);
        if (status != FARSIDE_OK)
            return status;
        offset = signal.disp * fs_view_segment(win, put.rank)->unit;
    }

    farside_request_t **output = put.request;
    farside_request_t *request = NULL;
    put.request = output != NULL ? &request : NULL;
    put.paired = true;
    farside_status_t status = fs_issue_typed(win, put);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return status;

    const bool has_data = put.source_layout.count * fs_type_of(put.source_layout.type)->bytes > 0;
    const struct fs_operation update = {
        FS_ACTION_SIGNAL, signal.op,           FS_ELEMENT_UINT64, put.rank,
        offset,           sizeof signal.value, &signal.value,     .paired = has_data};
    if (!fs_try_plainly(win, fs_view_segment(win, put.rank), update))
        status = fs_issue_block(put.call, win, update, NULL);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return has_data ? fail_after_put(win, request, status) : status;
    if (output != NULL)
        *output = request;
    return FARSIDE_OK;
}

farside_status_t farside_put_signal(farside_win_t *win, int rank, uint64_t disp, const void *source,
                                    size_t bytes, farside_signal_t signal)
{
    const farside_layout_t layout = farside_layout(bytes, FARSIDE_BYTE);
    return put_and_signal(win,
                          (struct fs_arguments){__func__, FS_ACTION_PUT, 0, rank, disp, layout,
                                                layout, .source = source},
                          signal);
}

farside_status_t farside_put_signal_typed(farside_win_t *win, int rank, uint64_t disp,
                                          farside_layout_t target, const void *source,
                                          farside_layout_t source_layout, farside_signal_t signal,
                                          farside_request_t **request)
{
    return put_and_signal(win,
                          (struct fs_arguments){__func__, FS_ACTION_PUT, 0, rank, disp, target,
                                                source_layout, .source = source,
                                                .request = request},
                          signal);
}

static farside_status_t check_signals(const struct fs_window *window, int rank,
                                      const struct fs_window *signals)
{
    if (!fs_window_takes_notifications(signals, rank))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_FLAVOR,
                              "the signals' window \"%s\" must be allocated or shared, in the "
                              "host's memory, and must "
                              "not use the network's atomics",
                              signals->name);
    if (fs_window_job_rank(signals, rank) != fs_window_job_rank(window, rank))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_RANK,
                              "rank %d is another process in the signals' window \"%s\"", rank,
                              signals->name);
    return FARSIDE_OK;
}

farside_status_t farside_win_notify(farside_win_t *win, int rank, farside_win_t *signals,
                                    farside_signal_t signal)
{
    farside_status_t status = fs_window_enter(__func__, win);
    if (status != FARSIDE_OK || rank == FARSIDE_NO_RANK)
        return status;
    uint64_t offset = 0;
    if (!resolve_signal(signals, rank, signal, &offset)) {
        status = check_signal(__func__, signals, rank, signal);
        if (status != FARSIDE_OK)
            return status;
        offset = signal.disp * fs_view_segment(signals, rank)->unit;
    }

    struct fs_window *window = win->window;
    status = fs_route_reach(window, rank);
    if (status == FARSIDE_OK)
        status = fs_window_health(window);
    if (status == FARSIDE_OK)
        status = check_signals(window, rank, signals->window);
    if (status == FARSIDE_OK)
        status = fs_epoch_admit(win, rank);
    if (status == FARSIDE_OK) {
        FS_TELL_CHECKER(notifying, win, rank, signals, offset);
        status = fs_route_notify(win, rank, signals->window, offset, signal);
    }
    return fs_route_leave(win, status);
}

farside_status_t farside_win_order(farside_win_t *win, int rank)
{
    farside_status_t status = fs_window_enter(__func__, win);
    if (status != FARSIDE_OK || rank == FARSIDE_NO_RANK)
        return status;
    status = fs_route_reach(win->window, rank);
    if (status != FARSIDE_OK)
        return fs_route_leave(win, status);
    status = fs_epoch_check_access(win->window, rank);
    if (status != FARSIDE_OK)
        return fs_route_leave(win, status);
    FS_TELL_CHECKER(ordered, win, rank);
    return fs_route_leave(win, fs_route_order(win, rank));
}
