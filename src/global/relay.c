/*
 * Operations that handlers start. A handler can't wait, so it can't use the window's lanes. It
 * loads and stores what it can map, and otherwise has the owner do that, in a remote call.
 */
#include <inttypes.h>

#include "device/kinds.h"
#include "global/space.h"
#include "route/mapped.h"
#include "route/routes.h"

/* The preface of that call. Its arguments are the source, and its result is the operation's. */
struct order {
    farside_ptr_t target;
    uint64_t bytes; /* It is 0 for a signal alone. */
    uint64_t expected;
    farside_signal_t signal; /* Its `disp` is 0 if there is none. */
    uint8_t action, op, element, unused[5];
};

_Static_assert(sizeof(struct order) <= FS_MOST_PREFACE_BYTES, "an order is a preface");

static farside_status_t carry(struct fs_operation block, char *mapped)
{
    block.rank = farside_ptr_rank(block.offset);
    block.offset = fs_ptr_disp(block.offset);
    char *base = fs_address(mapped, -(int64_t)block.offset);
    if (fs_action_is_atomic(block.action))
        return fs_mapped_carry(fs_global.win, base, &block);
    fs_mapped_copy(base, &block);
    return FARSIDE_OK;
}

/* It does nothing and returns false unless it can map all that is involved. */
static bool try_mapped(const struct fs_operation *block, const farside_signal_t *signal,
                       farside_status_t *status)
{
    char *data = block->bytes > 0 ? fs_ptr_map(block->offset, block->bytes) : NULL;
    char *word = signal != NULL ? fs_ptr_map(signal->disp, sizeof signal->value) : NULL;
    if ((block->bytes > 0 && data == NULL) || (signal != NULL && word == NULL))
        return false;

    *status = data != NULL ? carry(*block, data) : FARSIDE_OK;
    if (*status == FARSIDE_OK && signal != NULL)
        *status = carry((struct fs_operation){FS_ACTION_SIGNAL, signal->op, FS_ELEMENT_UINT64, 0,
                                              signal->disp, sizeof signal->value,
                                              .source = &signal->value},
                        word);
    return true;
}

farside_status_t fs_relay(const struct fs_operation *block, const farside_signal_t *signal,
                          farside_request_t **request)
{
    struct fs_window *window = fs_global.win->window;
    farside_status_t status = fs_window_health(window);
    if (status != FARSIDE_OK ||
        (status = fs_check_on_host("source", block->source, block->bytes)) != FARSIDE_OK ||
        (status = fs_check_on_host("result", block->result, block->bytes)) != FARSIDE_OK ||
        (status = fs_check_on_host("expected value", block->expected, block->bytes)) != FARSIDE_OK)
        return status;

    const int rank = farside_ptr_rank(signal != NULL ? signal->disp : block->offset);
    const bool is_near = fs_global.owners[rank].granules != NULL;
    if (is_near && !fs_global.relays_nearby && fs_checker == NULL &&
        fs_window_segment(window, rank)->takes_shortcuts && try_mapped(block, signal, &status)) {
        if (status == FARSIDE_OK && request != NULL)
            *request = NULL;
        return status;
    }

    fs_global.relays_nearby |= is_near;
    struct order order;
    memset(&order, 0, sizeof order); /* Its padding travels. */
    order.target = block->offset;
    order.bytes = block->bytes;
    order.action = (uint8_t)block->action;
    order.op = (uint8_t)block->op;
    order.element = (uint8_t)block->element;
    if (block->action == FS_ACTION_SWAP)
        memcpy(&order.expected, block->expected, block->bytes);
    if (signal != NULL) {
        order.signal.disp = signal->disp;
        order.signal.op = signal->op;
        order.signal.value = signal->value;
    }
    return fs_service_call(
        fs_global.service,
        &(struct fs_calling){rank, 0, block->source,
                             fs_action_has_source(block->action, block->op) ? block->bytes : 0,
                             block->result, fs_action_fetches(block->action) ? block->bytes : 0,
                             request, &order, sizeof order});
}

static bool is_own(farside_ptr_t ptr)
{
    return fs_ptr_is_in_space(ptr) && farside_ptr_rank(ptr) == fs_global.win->window->team.rank;
}

static bool is_sound(const struct order *order, const farside_call_t *call)
{
    const enum fs_action action = order->action;
    const enum fs_element element = order->element;
    if (action < FS_ACTION_PUT || action > FS_ACTION_SWAP ||
        call->argument_bytes != (fs_action_has_source(action, order->op) ? order->bytes : 0) ||
        call->result_bytes != (fs_action_fetches(action) ? order->bytes : 0) ||
        (order->bytes > 0 && !is_own(order->target)))
        return false;
    if (order->signal.disp != 0 &&
        (!is_own(order->signal.disp) || order->signal.disp % sizeof(uint64_t) != 0 ||
         (order->signal.op != FARSIDE_OP_SUM && order->signal.op != FARSIDE_OP_REPLACE)))
        return false;
    if (!fs_action_is_atomic(action))
        return true;
    return fs_op_defined(order->op, element) && fs_predefined_types[element].dense &&
           order->bytes % fs_predefined_types[element].bytes == 0 &&
           (action != FS_ACTION_SWAP || (fs_element_is_comparable(element) &&
                                         order->bytes == fs_predefined_types[element].bytes));
}

void fs_relay_serve(void *arg, const farside_call_t *call)
{
    (void)arg;
    struct order order;
    if (!fs_call_read_preface(call, &order, sizeof order) || !is_sound(&order, call)) {
        fs_call_refuse(call, FS_FAIL(FARSIDE_ERR_TRANSPORT,
                                     "rank %d has sent a malformed operation", call->source));
        return;
    }

    const struct fs_operation block = {order.action,
                                       order.op,
                                       order.element,
                                       0,
                                       order.target,
                                       order.bytes,
                                       call->arguments,
                                       call->result,
                                       .expected = &order.expected};
    farside_status_t status;
    if (!try_mapped(&block, order.signal.disp != 0 ? &order.signal : NULL, &status))
        status =
            FS_FAIL(FARSIDE_ERR_RANGE,
                    "a handler's operation on %" PRIu64 " bytes at %#" PRIx64
                    "%s is outside the global heap",
                    order.bytes, order.target, order.signal.disp != 0 ? ", or its signal," : "");
    if (status != FARSIDE_OK)
        fs_call_refuse(call, status);
}
