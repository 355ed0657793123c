#include "rma/operation.h"

#include <inttypes.h>

#include "atomic/atomic.h"
#include "epoch/access.h"
#include "epoch/flush.h"
#include "rma/direct.h"
#include "rma/nic.h"
#include "rma/send.h"

/* ---- Checks --------------------------------------------------------------------------------- */

static inline farside_status_t check_end(const struct fs_window *window, const char *role,
                                         const void *buffer, farside_layout_t given,
                                         struct fs_layout *layout)
{
    farside_status_t status = fs_layout_check(role, given, layout);
    if (status == FARSIDE_OK && buffer == NULL && layout->bytes > 0 &&
        layout->low < FS_FIRST_ADDRESS)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_ARG, "the %s is null, for %zu bytes", role,
                              layout->bytes);
    return status;
}

static farside_status_t check_room(const struct fs_window *window, const char *from, size_t bytes,
                                   const char *to, size_t room)
{
    if (FS_UNLIKELY(bytes > room))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_TYPE, "the %s has %zu bytes, and the %s only %zu",
                              from, bytes, to, room);
    return FARSIDE_OK;
}

static bool has_source(const struct fs_operation *operation)
{
    return fs_operand_bytes(operation->action, operation->op, 1) != 0;
}

static farside_status_t check_layouts(const struct fs_window *window,
                                      const struct fs_call_arguments *arguments,
                                      struct fs_operation *operation)
{
    farside_status_t status = fs_layout_check("target", arguments->target, &operation->target);
    if (status != FARSIDE_OK)
        return status;

    const size_t room = operation->target.bytes;
    operation->bytes = room;
    if (has_source(operation)) {
        status = check_end(window, "source", arguments->source, arguments->source_layout,
                           &operation->source_layout);
        if (status != FARSIDE_OK)
            return status;
        operation->bytes = operation->source_layout.bytes;
        status = check_room(window, "source", operation->bytes, "target", room);
    }
    if (status != FARSIDE_OK || !fs_action_asks(operation->action))
        return status;

    status = check_room(window, "target", room, "source", operation->bytes);
    if (status == FARSIDE_OK)
        status = check_end(window, "result", arguments->result, arguments->result_layout,
                           &operation->result_layout);
    if (status == FARSIDE_OK)
        status = check_room(window, "target", room, "result", operation->result_layout.bytes);
    return status;
}

static farside_status_t check_element(const struct fs_window *window, const char *role,
                                      const struct fs_layout *layout, enum fs_element element)
{
    if (FS_UNLIKELY(layout->type->element == FS_ELEMENT_NONE))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_TYPE, "the %s mixes several predefined types",
                              role);
    if (FS_UNLIKELY(layout->type->element != element))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_TYPE,
                              "the %s consists of %s, and the target of %s", role,
                              fs_element_name(layout->type->element), fs_element_name(element));
    return FARSIDE_OK;
}

static farside_status_t check_atomic(const struct fs_window *window, const struct fs_peer *peer,
                                     const struct fs_operation *operation)
{
    const enum fs_element element = operation->target.type->element;
    farside_status_t status = check_element(window, "target", &operation->target, element);
    if (status == FARSIDE_OK && has_source(operation))
        status = check_element(window, "source", &operation->source_layout, element);
    if (status == FARSIDE_OK && fs_action_asks(operation->action))
        status = check_element(window, "result", &operation->result_layout, element);
    if (status == FARSIDE_OK)
        status = fs_op_check(operation->op, element);
    if (status != FARSIDE_OK || !(window->hints & FARSIDE_HINT_SINGLE_INTEGERS))
        return status;

    uint64_t address = (uintptr_t)fs_block_of(peer->base, &operation->target) + operation->offset;
    if (!fs_is_single_integer(element, operation->target.bytes, address))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_TYPE,
                              "FARSIDE_HINT_SINGLE_INTEGERS allows one aligned 32- or 64-bit "
                              "integer, not %zu bytes of %s at offset %" PRIu64,
                              operation->target.bytes, fs_element_name(element), operation->offset);
    return FARSIDE_OK;
}

static farside_status_t check_range(const struct fs_window *window, int rank, uint64_t disp,
                                    struct fs_operation *operation)
{
    const struct fs_peer *peer = &window->view.peers[rank];
    const struct fs_layout *target = &operation->target;
    if (FS_LIKELY(!__builtin_mul_overflow(disp, peer->unit, &operation->offset) &&
                  fs_peer_holds(peer, operation->offset, target)))
        return FARSIDE_OK;

    if (window->flavor == FARSIDE_FLAVOR_DYNAMIC)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_RANGE,
                              "bytes %" PRId64 " to %" PRId64 " from displacement %" PRIu64
                              " are outside any memory of rank %d",
                              target->low, target->high, disp, rank);
    return FS_WINDOW_FAIL(window, FARSIDE_ERR_RANGE,
                          "bytes %" PRId64 " to %" PRId64 " from displacement %" PRIu64
                          " are outside rank %d's segment, which has %" PRIu64
                          " bytes in units of %" PRIu32,
                          target->low, target->high, disp, rank, peer->bytes, peer->unit);
}

static farside_status_t check(struct fs_window *window, const struct fs_call_arguments *arguments,
                              struct fs_operation *operation)
{
    const bool atomic = fs_action_is_atomic(operation->action);
    farside_status_t status = fs_window_check_rank(window, arguments->rank);
    if (status == FARSIDE_OK)
        status = fs_window_health(window);
    if (status == FARSIDE_OK)
        status = fs_access_check(window, arguments->rank);
    if (status == FARSIDE_OK && atomic && (unsigned)operation->op - 1 >= FARSIDE_OP_NO_OP)
        status = FS_WINDOW_FAIL(window, FARSIDE_ERR_OP, "%d is not an op", (int)operation->op);
    if (status == FARSIDE_OK && operation->action == FS_ACTION_ACCUMULATE &&
        operation->op == FARSIDE_OP_NO_OP)
        status = FS_WINDOW_FAIL(window, FARSIDE_ERR_OP, "FARSIDE_OP_NO_OP is for calls that fetch");
    if (status == FARSIDE_OK)
        status = check_layouts(window, arguments, operation);
    if (status != FARSIDE_OK || operation->bytes == 0)
        return status;

    status = check_range(window, arguments->rank, arguments->disp, operation);
    if (status == FARSIDE_OK && atomic)
        status = check_atomic(window, &window->view.peers[arguments->rank], operation);
    return status;
}

/* ---- The mapped route ----------------------------------------------------------------------- */

static farside_status_t update_mapped(const struct fs_guard *guard,
                                      const struct fs_operation *operation)
{
    const struct fs_layout *target = &operation->target;
    if (operation->action == FS_ACTION_SWAP)
        return fs_atomic_compare_and_swap_general(
            guard, operation->offset, target->type->element, operation->source,
            (const char *)operation->source + operation->bytes, operation->result);

    struct fs_operand source = {(void *)operation->source, &operation->source_layout};
    struct fs_operand result = {operation->result, &operation->result_layout};
    return fs_atomic_accumulate(
        guard, &(struct fs_accumulate){operation->offset, target, 0, operation->bytes,
                                       operation->op, has_source(operation) ? &source : NULL,
                                       fs_action_asks(operation->action) ? &result : NULL});
}

static farside_status_t run_mapped(struct fs_window *window, int rank,
                                   const struct fs_operation *operation)
{
    const struct fs_peer *peer = &window->view.peers[rank];
    void *target = fs_address(peer->base, (int64_t)operation->offset);
    farside_status_t status = FARSIDE_OK;
    if (operation->action == FS_ACTION_PUT) {
        fs_layout_copy(&operation->source_layout, operation->source, &operation->target, target,
                       operation->bytes);
    } else if (operation->action == FS_ACTION_GET) {
        fs_layout_copy(&operation->target, target, &operation->result_layout, operation->result,
                       operation->bytes);
    } else {
        struct fs_guard guard = fs_peer_guard(window, peer);
        status = update_mapped(&guard, operation);
    }
    if (fs_stats_are_wanted() && status == FARSIDE_OK)
        fs_stats_record(window, rank, FARSIDE_ROUTE_MAPPED, operation->bytes, operation->start_ns);
    return status;
}

/* ---- The other routes ----------------------------------------------------------------------- */

static bool is_for_nic(const struct farside_win *win, const struct fs_operation *operation)
{
    return FS_UNLIKELY(win->window->nic != FS_DRIVER_SHM) && fs_action_is_atomic(operation->action);
}

static farside_status_t run_on_lane(struct fs_lane *lane, const struct fs_operation *operation,
                                    bool direct)
{
    struct fs_window *window = lane->view->window;
    farside_route_t route = (farside_route_t)lane->view->peers[lane->rank].route;
    farside_status_t status = FARSIDE_OK;
    if (is_for_nic(lane->view, operation)) {
        status = fs_nic_update(lane, operation);
        route = FARSIDE_ROUTE_NATIVE;
    } else if (direct) {
        status = fs_direct_run(lane, operation, &direct);
    }
    if (status == FARSIDE_OK && !direct) {
        bool by_rdma = false;
        status = fs_send(lane, operation, &by_rdma);
        if (route != FARSIDE_ROUTE_CROSS_MEMORY)
            route = by_rdma ? FARSIDE_ROUTE_NATIVE : FARSIDE_ROUTE_MESSAGE;
    }
    if (status == FARSIDE_OK && (operation->leads == FS_LEADS_LINK || (operation->leads && direct)))
        status = fs_flush_unordered(lane);
    if (fs_stats_are_wanted() && status == FARSIDE_OK)
        fs_stats_record(window, lane->rank, route, operation->bytes, operation->start_ns);
    return status;
}

struct request_wait {
    struct fs_window_wait wait;
    const struct farside_request *request;
};

static bool is_complete(struct fs_wait *wait)
{
    return ((struct request_wait *)wait)->request->holds == 0;
}

static farside_status_t attend(struct farside_request *request, bool block)
{
    const struct fs_lane *lane = request->owner;
    struct request_wait wait = {
        fs_window_wait_for(lane->view, lane->rank, "an operation to complete at", is_complete),
        request};
    return block ? fs_window_wait(&wait.wait) : fs_window_health(lane->view->window);
}

static farside_status_t run_unmapped(struct farside_win *win, int rank,
                                     struct fs_operation *operation, farside_request_t **request)
{
    bool direct = is_for_nic(win, operation) || fs_direct_suits(win, rank, operation);
    farside_status_t status = fs_access_open(
        win, rank,
        direct || operation->leads == FS_LEADS_LINK ? FS_NOT_PARKABLE : operation->bytes);
    if (status != FARSIDE_OK)
        return status;
    if (request != NULL) {
        operation->request = malloc(sizeof *operation->request);
        if (operation->request == NULL)
            return FS_FAIL_MEMORY("a request");
    }

    struct fs_lane *lane = NULL;
    fs_lock(&win->context->lock);
    status = fs_lane_to(win, rank, &lane);
    if (request != NULL)
        *operation->request = (struct farside_request){win->context, attend, lane, .holds = 1};
    if (status == FARSIDE_OK)
        status = run_on_lane(lane, operation, direct);
    if (request != NULL)
        fs_request_hand_over(&operation->request, status);
    if (request != NULL && status == FARSIDE_OK)
        *request = operation->request;
    fs_unlock(&win->context->lock);
    return status;
}

farside_status_t fs_operate(struct farside_win *win, const struct fs_call_arguments *arguments)
{
    farside_status_t status = fs_window_enter(arguments->call, win);
    if (status != FARSIDE_OK)
        return status;

    struct fs_operation operation;
    operation.action = arguments->action;
    operation.op = arguments->op;
    operation.bytes = 0;
    operation.source = arguments->source;
    operation.result = arguments->result;
    operation.request = NULL;
    operation.leads = arguments->leads;
    operation.start_ns = fs_trace_now();
    const int rank = arguments->rank;
    if (rank != FARSIDE_NO_RANK)
        status = check(win->window, arguments, &operation);

    if (status == FARSIDE_OK && operation.bytes > 0) {
        if (win->peers[rank].route != FARSIDE_ROUTE_MAPPED || is_for_nic(win, &operation))
            return run_unmapped(win, rank, &operation, arguments->request);
        status = fs_access_open(win, rank, FS_NOT_PARKABLE);
        if (status == FARSIDE_OK)
            status = run_mapped(win->window, rank, &operation);
    }
    if (status == FARSIDE_OK && arguments->request != NULL) {
        /* This stands in for a local flush: a program may poll with it, and act on what it read. */
        fs_load_fence();
        fs_view_tick(win);
        *arguments->request = NULL;
    }
    return status;
}

farside_status_t fs_put_ahead_of_link(struct farside_win *win, struct fs_call_arguments *put)
{
    put->leads = FS_LEADS_LINK;
    farside_status_t status = fs_operate(win, put);
    if (status == FARSIDE_OK && win->window->flavor == FARSIDE_FLAVOR_DYNAMIC)
        status = fs_flush(win, put->rank, FS_REMOTELY); /* It may have been refused. */
    return status;
}
