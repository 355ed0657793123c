/*
 * The native route: puts and gets are the driver's own, and need nothing of the target's CPU. What
 * the driver lacks, or would do more slowly, goes as messages.
 */
#include "route/keys.h"
#include "route/order.h"
#include "route/routes.h"
#include "route/spans.h"
#include "route/tenant.h"
#include "route/transfer.h"

/* Where the application's memory may not be lent, it goes through stages: 4 MiB of them at most. */
#define STAGE_BYTES (256 * FS_KIB)
#define MOST_STAGED_BYTES (4 * FS_MIB)

/* After this many puts with no flush, the short ones are better off in batches. */
#define BURST_PUTS 16
#define BURST_BYTES 256

/* A shorter buffer on a device is staged, which costs less than registering it. */
#define LEAST_DEVICE_BYTES (16 * FS_KIB)

static const struct fs_capabilities *capabilities_of(const struct fs_lane *lane)
{
    return &lane->link->endpoint->port->domain->capabilities;
}

/* The span that takes as long on the wire as its call does on the CPU. Finer ones are packed. */
static size_t least_span_bytes(const struct fs_lane *lane)
{
    const struct fs_cost *cost = &capabilities_of(lane)->put;
    return fs_min((size_t)cost->overhead_ns * cost->bytes_per_us / 1000, FS_PACKET_MIN);
}

static bool suits(const struct fs_lane *lane, const struct fs_operation *operation)
{
    if (fs_action_is_atomic(operation->action) ||
        (operation->layouts != NULL && fs_spans_typical_bytes(operation) < least_span_bytes(lane)))
        return false;
    if (operation->bytes < FS_WORTH_A_WAIT && (operation->paired || fs_order_is_trailing(lane)))
        return false;
    if (fs_settings.rma == FS_RMA_NATIVE)
        return true;

    /* Records can go with a claim, and so save the round trip for its grant. */
    if (!fs_order_is_granted(lane))
        return operation->bytes >= FS_LEAST_PARKING;
    return operation->action == FS_ACTION_GET || operation->bytes > BURST_BYTES ||
           fs_order_unflushed_puts(lane) < BURST_PUTS;
}

static inline FS_ALWAYS_INLINE farside_status_t copy_span(struct fs_lane *lane,
                                                          struct fs_operation *operation,
                                                          const struct fs_lease *lease,
                                                          struct fs_span span)
{
    const bool staged = !fs_may_lend();
    const bool put = operation->action == FS_ACTION_PUT;
    struct fs_transfer *transfer;
    farside_status_t status =
        fs_transfers_admit(lane, staged ? fs_min(MOST_STAGED_BYTES / span.bytes, FS_MOST_TRANSFERS)
                                        : FS_MOST_TRANSFERS);
    if (status == FARSIDE_OK)
        status = fs_transfer_begin(lane, operation, staged ? span.bytes : FS_IN_PLACE, &transfer);
    if (status != FARSIDE_OK)
        return status;

    if (staged && put)
        memcpy(transfer->stage, span.local, span.bytes);
    else if (staged)
        transfer->result = span.local;
    if (put)
        fs_order_note_put(lane);

    const struct fs_link *link = lane->link;
    const struct fs_remote remote = {lease != NULL ? lease->key : lane->transfers.key,
                                     (uintptr_t)span.remote + lane->transfers.shift};
    void *local = staged ? transfer->stage : span.local;
    struct fs_completion *completion = fs_loan_add_call(&transfer->loan);
    return fs_transfer_end(
        transfer, put ? link->driver->put(link->endpoint, remote, local, span.bytes, completion)
                      : link->driver->get(link->endpoint, remote, local, span.bytes, completion));
}

static FS_NOINLINE farside_status_t copy_each_span(struct fs_lane *lane,
                                                   struct fs_operation *operation,
                                                   const struct fs_lease *lease, size_t most)
{
    struct fs_spans spans;
    farside_status_t status = FARSIDE_OK;
    fs_spans_start(&spans, operation, fs_lane_segment(lane)->base);
    while (spans.left > 0 && status == FARSIDE_OK)
        status = copy_span(lane, operation, lease, fs_spans_next(&spans, most));
    return status;
}

/* The lease is null unless the target has regions. */
static farside_status_t copy_spans(struct fs_lane *lane, struct fs_operation *operation,
                                   const struct fs_lease *lease)
{
    const size_t most =
        fs_min(capabilities_of(lane)->max_rma, fs_may_lend() ? SIZE_MAX : STAGE_BYTES);
    const struct fs_span whole = {(void *)fs_local_buffer(operation),
                                  fs_segment_address(fs_lane_segment(lane), operation->offset),
                                  operation->bytes};
    farside_status_t status = operation->layouts == NULL && whole.bytes <= most
                                  ? copy_span(lane, operation, lease, whole)
                                  : copy_each_span(lane, operation, lease, most);
    if (status == FARSIDE_OK && operation->paired)
        status = fs_order_await_copies(lane);
    return fs_window_break(lane->view->window, status);
}

static farside_status_t send_instead(struct fs_lane *lane, struct fs_operation *operation)
{
    operation->counted_as = FARSIDE_ROUTE_MESSAGE;
    return fs_message_send(lane, operation);
}

static farside_status_t carry_native(struct fs_lane *lane, struct fs_operation *operation)
{
    if (!suits(lane, operation))
        return send_instead(lane, operation);
    if (!fs_key_is_at_hand(lane)) {
        fs_key_ask(lane);
        return send_instead(lane, operation);
    }
    const farside_status_t status = fs_order_await_records(lane);
    return status == FARSIDE_OK ? copy_spans(lane, operation, NULL) : status;
}

static farside_status_t carry_leased(struct fs_lane *lane, struct fs_operation *operation)
{
    if (!suits(lane, operation))
        return send_instead(lane, operation);

    /*
     * This may wait for the owner to release the window's lock, while the owner waits in a detach
     * for the lease. So the lease is taken into use only afterwards.
     */
    const struct fs_range reach = fs_operation_reach(operation);
    farside_status_t status =
        fs_lease_find(lane, reach) != NULL ? fs_order_await_records(lane) : FARSIDE_OK;
    if (status != FARSIDE_OK)
        return status;

    struct fs_lease *lease = fs_lease_find(lane, reach);
    if (lease == NULL) {
        fs_lease_note_miss(lane, reach.start);
        return send_instead(lane, operation);
    }
    lease->users++;
    status = copy_spans(lane, operation, lease);
    lease->users--;
    return status;
}

/* A driver could not report that it has failed to register a buffer, but by failing the link. */
static bool can_register(const struct fs_lane *lane, const struct fs_operation *operation)
{
    struct fs_offer trial = fs_offer_make(lane->link, fs_local_buffer(operation), operation->bytes);
    const bool can = trial.registration != NULL;
    fs_offer_withdraw(&trial);
    return can;
}

farside_status_t fs_native_try_device(struct fs_lane *lane, struct fs_operation *operation,
                                      bool *is_carried)
{
    if (!capabilities_of(lane)->reaches_devices || fs_action_is_atomic(operation->action) ||
        operation->layouts != NULL || operation->bytes < LEAST_DEVICE_BYTES)
        return FARSIDE_OK;
    if (!fs_key_is_at_hand(lane)) {
        fs_key_ask(lane);
        return FARSIDE_OK;
    }
    if (!can_register(lane, operation))
        return FARSIDE_OK;

    *is_carried = true;
    operation->counted_as = FARSIDE_ROUTE_NATIVE;
    const farside_status_t status = fs_order_await_records(lane);
    return status == FARSIDE_OK ? copy_spans(lane, operation, NULL) : status;
}

farside_status_t fs_leased_issue(struct farside_win *view, struct fs_operation *operation)
{
    return fs_lane_issue(view, operation, carry_leased);
}

farside_status_t fs_native_issue(struct farside_win *view, struct fs_operation *operation)
{
    return fs_lane_issue(view, operation, carry_native);
}
