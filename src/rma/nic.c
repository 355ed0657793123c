#include "rma/nic.h"

#include "atomic/kernel.h"
#include "link/thread.h"

#define NEEDED_HINTS (FARSIDE_HINT_SINGLE_INTEGERS | FARSIDE_HINT_ANY_ORDER)
#define ALL_ATOMICS ((1U << (FS_DRIVER_COMPARE_AND_SWAP + 1)) - 1)
#define MOST_IN_FLIGHT 64

enum fs_driver_id fs_nic_choose(const struct fs_window *window, size_t own_bytes)
{
    const struct farside_team *team = &window->team;
    if ((window->hints & NEEDED_HINTS) != NEEDED_HINTS || team->ranks == 1 ||
        window->flavor == FARSIDE_FLAVOR_DYNAMIC)
        return FS_DRIVER_SHM;

    enum fs_driver_id id = fs_transport.driver_of[fs_window_job_rank(window, team->rank == 0)];
    for (int rank = 0; rank < team->ranks; rank++) {
        if (rank != team->rank && fs_transport.driver_of[fs_window_job_rank(window, rank)] != id)
            return FS_DRIVER_SHM;
    }
    const struct fs_domain *domain = fs_transport.domains[id];
    bool usable = fs_domain_is_native(domain) && domain->capabilities.atomics == ALL_ATOMICS &&
                  (own_bytes == 0 || window->keys[id].registration != NULL);
    return usable ? id : FS_DRIVER_SHM;
}

/* One call on the driver. Its old value reaches `result`, which may be null, on completion. */
static farside_status_t start(struct fs_lane *lane, const struct fs_operation *operation,
                              struct fs_driver_update update, void *result)
{
    struct fs_transfer *transfer;
    farside_status_t status = fs_lane_await_room(lane, MOST_IN_FLIGHT);
    if (status == FARSIDE_OK)
        status = fs_transfer_begin(lane, operation->request, &transfer);
    if (status != FARSIDE_OK)
        return status;

    const struct fs_peer *peer = &lane->view->peers[lane->rank];
    struct fs_remote remote = {lane->key, (uintptr_t)fs_block_of(peer->base, &operation->target) +
                                              operation->offset};
    update.bytes = operation->bytes;
    update.result = &transfer->fetched;
    status = lane->endpoint->port->domain->driver->atomic(lane->endpoint, remote, &update,
                                                          fs_transfer_add(transfer));
    status = fs_link_blame(lane->link, status);
    if (status == FARSIDE_OK) {
        transfer->result = result;
        transfer->result_bytes = operation->bytes;
    } else {
        fs_transfer_end(transfer);
    }
    fs_transfer_end(transfer);
    fs_thread_time_batch(lane->link->context);
    return status;
}

static farside_status_t finish(struct fs_lane *lane)
{
    farside_status_t status =
        fs_lane_await(lane, (struct fs_mark){0, lane->transfers_begun}, "an atomic to complete at");
    return status == FARSIDE_OK ? fs_lane_report(lane) : status;
}

/* For the ops that the network lacks. The first guess at the old value is 0. */
static farside_status_t loop_on_swaps(struct fs_lane *lane, const struct fs_operation *operation,
                                      uint64_t operand, void *result)
{
    uint64_t seen = 0;
    struct fs_driver_update update = {.op = FS_DRIVER_COMPARE_AND_SWAP};
    do {
        update.expected = update.operand = seen;
        fs_kernel_reduce(operation->op, operation->target.type->element, &update.operand, &operand,
                         1);
        farside_status_t status = start(lane, operation, update, &seen);
        if (status == FARSIDE_OK)
            status = finish(lane);
        if (status != FARSIDE_OK)
            return fs_window_break(lane->view->window, status);
    } while (seen != update.expected);

    if (result != NULL)
        memcpy(result, &seen, operation->bytes);
    return FARSIDE_OK;
}

static uint64_t load(const void *operands, size_t index, size_t bytes)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a short integer starts a long one");
    uint64_t value = 0;
    memcpy(&value, (const char *)operands + index * bytes, bytes);
    return value;
}

static farside_status_t issue(struct fs_lane *lane, const struct fs_operation *operation)
{
    const void *operands = operation->op != FARSIDE_OP_NO_OP
                               ? fs_block_of(operation->source, &operation->source_layout)
                               : NULL;
    void *result = fs_action_asks(operation->action)
                       ? fs_block_of(operation->result, &operation->result_layout)
                       : NULL;
    struct fs_driver_update update = {
        FS_DRIVER_ADD, .operand = operands != NULL ? load(operands, 0, operation->bytes) : 0};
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
    if (operation->action == FS_ACTION_SWAP && operands != NULL)
        update = (struct fs_driver_update){FS_DRIVER_COMPARE_AND_SWAP, .expected = update.operand,
                                           .operand = load(operands, 1, operation->bytes)};

    /* A flush of the caller's own rank looks at no lane. */
    farside_status_t status = start(lane, operation, update, result);
    return status == FARSIDE_OK && lane->rank == lane->view->window->team.rank ? finish(lane)
                                                                               : status;
}

farside_status_t fs_nic_update(struct fs_lane *lane, const struct fs_operation *operation)
{
    farside_status_t status = fs_lane_unpack_key(lane);
    /* Puts that an ordering call or the last fence has put first may still be in messages. */
    if (status == FARSIDE_OK)
        status = fs_lane_await_answer(lane, lane->trail_due, "operations to complete at");
    return status == FARSIDE_OK ? issue(lane, operation) : status;
}
