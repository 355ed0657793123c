/* The way to a route for an operation whose gate is not ready, such as the first of an epoch. */
#include "base/trace.h"
#include "epoch/epoch.h"
#include "rma/operation.h"
#include "route/device.h"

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

farside_status_t fs_prepare_and_issue(struct farside_win *win, struct fs_operation *operation)
{
    const uint64_t start_ns = fs_trace_now();
    farside_status_t status = win->single_integers && fs_action_is_atomic(operation->action)
                                  ? fs_check_single_integer(win->window, operation)
                                  : FARSIDE_OK;
    struct fs_whereabouts where = {0};
    if (status == FARSIDE_OK && fs_window_inspects_buffers(win->window))
        status = fs_operation_locate(operation, &where);
    if (status != FARSIDE_OK)
        return status;
    status = fs_epoch_admit(win, operation->rank);
    if (status != FARSIDE_OK)
        return status;

    if (FS_UNLIKELY(fs_is_on_any_device(&where)))
        status = fs_device_issue(win, operation, &where);
    else if (FS_UNLIKELY(fs_checker != NULL))
        status = fs_checker->issue(win, operation);
    else
        status = fs_route_issue(win, operation);
    if (FS_UNLIKELY(start_ns != 0) && status == FARSIDE_OK)
        trace(win->window, operation, start_ns);
    return status;
}
