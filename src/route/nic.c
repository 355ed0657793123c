/*
 * The accumulate family on the network's own atomics. These are atomic only against each other, so
 * a window uses them for every origin or for none, and the owner and its neighbours go through the
 * network too. They have no order. So they serve a window that has FARSIDE_HINT_SINGLE_INTEGERS and
 * FARSIDE_HINT_ANY_ORDER, where one driver reaches all other nodes natively.
 */
#include "atomic/kernel.h"
#include "datatype/cursor.h"
#include "route/order.h"
#include "route/routes.h"
#include "route/transfer.h"

#define NEEDED_HINTS (FARSIDE_HINT_SINGLE_INTEGERS | FARSIDE_HINT_ANY_ORDER)
#define ALL_ATOMICS ((1U << (FS_DRIVER_COMPARE_AND_SWAP + 1)) - 1)
#define MOST_TRANSFERS 64

enum fs_driver_id fs_nic_choose(const struct fs_window *window, size_t own_bytes)
{
    const struct farside_team *team = &window->team;
    if ((window->hints & NEEDED_HINTS) != NEEDED_HINTS || team->ranks == 1 ||
        window->flavor == FARSIDE_FLAVOR_DYNAMIC)
        return FS_DRIVER_SHM;

    enum fs_driver_id id = FS_DRIVER_SHM;
    for (int rank = 0; rank < team->ranks; rank++) {
        const enum fs_driver_id its = fs_transport.driver_of[fs_window_job_rank(window, rank)];
        if (its != FS_DRIVER_SHM && id != FS_DRIVER_SHM && its != id)
            return FS_DRIVER_SHM;
        id = its != FS_DRIVER_SHM ? its : id;
    }
    const struct fs_domain *domain = fs_transport.domains[id];
    const bool usable = fs_domain_is_native(domain) &&
                        domain->capabilities.atomics == ALL_ATOMICS &&
                        (own_bytes == 0 || fs_window_registration(window, id) != NULL);
    return usable ? id : FS_DRIVER_SHM;
}

/* Where the one integer of a role is. Its layout may have room for more. */
static void *integer_of(const struct fs_operation *operation, enum fs_role role, const void *base)
{
    struct fs_run run = {0};
    if (operation->layouts != NULL) {
        struct fs_cursor cursor;
        fs_cursor_init(&cursor, &operation->layouts[role], 0);
        fs_cursor_next(&cursor, operation->bytes, &run);
    }
    return fs_address(base, run.offset);
}

static uint64_t load(const void *integer, size_t bytes)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a short integer starts a long one");
    uint64_t value = 0;
    memcpy(&value, integer, bytes);
    return value;
}

/* Makes one call on the driver. Its old value reaches `result`, which may be null, at the end. */
static farside_status_t start(struct fs_lane *lane, struct fs_operation *operation,
                              struct fs_driver_update update, void *result)
{
    struct fs_transfer *transfer;
    farside_status_t status = fs_transfers_admit(lane, MOST_TRANSFERS);
    if (status == FARSIDE_OK)
        status = fs_transfer_begin(lane, operation, operation->bytes, &transfer);
    if (status != FARSIDE_OK)
        return status;

    struct fs_endpoint *endpoint = lane->transfers.endpoint;
    const char *target = fs_segment_owners_address(fs_lane_segment(lane), operation->offset);
    const struct fs_remote remote = {lane->transfers.key,
                                     (uintptr_t)integer_of(operation, FS_TARGET, target)};
    transfer->result = result;
    update.bytes = operation->bytes;
    update.result = transfer->stage;
    return fs_transfer_end(
        transfer, endpoint->port->domain->driver->atomic(endpoint, remote, &update,
                                                         fs_loan_add_call(&transfer->loan)));
}

/* For the ops that the network lacks. The first guess at the old value is 0. */
static farside_status_t loop_on_swaps(struct fs_lane *lane, struct fs_operation *operation,
                                      uint64_t operand, void *result)
{
    uint64_t seen = 0;
    struct fs_driver_update update = {.op = FS_DRIVER_COMPARE_AND_SWAP};
    do {
        update.expected = update.operand = seen;
        fs_kernel_reduce(operation->op, operation->element, &update.operand, &operand, 1);
        farside_status_t status = start(lane, operation, update, &seen);
        if (status == FARSIDE_OK)
            status = fs_order_await_copies(lane);
        if (status != FARSIDE_OK)
            return fs_window_break(lane->view->window, status);
    } while (seen != update.expected);

    if (result != NULL)
        memcpy(result, &seen, operation->bytes);
    return FARSIDE_OK;
}

static farside_status_t carry_nic(struct fs_lane *lane, struct fs_operation *operation)
{
    farside_status_t status = fs_order_await_records(lane);
    if (status != FARSIDE_OK)
        return status;

    struct fs_driver_update update = {.op = FS_DRIVER_ADD};
    void *result = NULL;
    if (fs_action_has_source(operation->action, operation->op))
        update.operand =
            load(integer_of(operation, FS_SOURCE, operation->source), operation->bytes);
    if (fs_action_fetches(operation->action))
        result = integer_of(operation, FS_RESULT, operation->result);

    switch (operation->op) {
    case FARSIDE_OP_SUM:
    case FARSIDE_OP_NO_OP:
        break;
    case FARSIDE_OP_BAND:
        update.op = FS_DRIVER_AND;
        break;
    case FARSIDE_OP_BOR:
        update.op = FS_DRIVER_OR;
        break;
    case FARSIDE_OP_BXOR:
        update.op = FS_DRIVER_XOR;
        break;
    case FARSIDE_OP_REPLACE:
        update.op = FS_DRIVER_SWAP;
        break;
    default:
        return loop_on_swaps(lane, operation, update.operand, result);
    }
    if (operation->action == FS_ACTION_SWAP) {
        update.op = FS_DRIVER_COMPARE_AND_SWAP;
        update.expected = load(operation->expected, operation->bytes);
    }

    /* No flush will look at the lane to a segment that is mapped, so this waits. */
    status = start(lane, operation, update, result);
    return status == FARSIDE_OK && !fs_lane_segment(lane)->has_lanes ? fs_order_await_copies(lane)
                                                                     : status;
}

farside_status_t fs_nic_issue(struct farside_win *view, struct fs_operation *operation)
{
    /* The data that a signal vouches for has to be there first. */
    if (operation->action == FS_ACTION_SIGNAL) {
        const farside_status_t status = fs_route_complete(view, operation->rank, FS_REMOTELY);
        if (status != FARSIDE_OK)
            return status;
        fs_full_fence();
    }
    return fs_lane_issue(view, operation, carry_nic);
}
