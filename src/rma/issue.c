/* From a resolved operation to its route. */
#include "base/trace.h"
#include "epoch/epoch.h"
#include "rma/operation.h"

static FS_COLD void trace(const struct fs_window *window, const struct fs_operation *operation,
                          uint64_t start_ns)
{
    const bool is_signal = operation->action == FS_ACTION_SIGNAL;
    if (!is_signal || !operation->paired)
        fs_trace_slice(
            "transfer", fs_call, start_ns,
            (struct fs_trace_field[]){{"window", .text = window->name},
                                      {"target", .number = (uint64_t)operation->rank},
                                      {"bytes", .number = is_signal ? 0 : operation->bytes},
                                      {"route", .text = farside_route_name(operation->counted_as)},
                                      {0}});
}

static inline farside_status_t issue(struct farside_win *win, struct fs_operation *operation)
{
    farside_status_t status = FARSIDE_OK;
    if (FS_UNLIKELY(win->single_integers) && fs_action_is_atomic(operation->action))
        status = fs_check_single_integer(win->window, operation);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return status;
    status = fs_epoch_admit(win, operation->rank);
    return FS_LIKELY(status == FARSIDE_OK) ? fs_route_issue(win, operation) : status;
}

farside_status_t fs_issue(const char *call, struct farside_win *win, struct fs_operation *operation,
                          farside_request_t **request)
{
    const uint64_t start_ns = fs_trace_now();
    fs_call = call;
    operation->wants_request = request != NULL;
    const farside_status_t status = issue(win, operation);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return fs_route_leave(win, status);

    fs_count(win, operation->counted_as, operation);
    if (FS_UNLIKELY(start_ns != 0))
        trace(win->window, operation, start_ns);
    if (request != NULL && operation->counted_as == FARSIDE_ROUTE_MAPPED)
        return fs_complete_at_once(win, request);
    if (request != NULL)
        *request = operation->request;
    return FARSIDE_OK;
}
