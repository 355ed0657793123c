#include "route/device.h"

#include "link/thread.h"
#include "route/order.h"
#include "route/routes.h"
#include "route/shortcut.h"
#include "route/tenant.h"
#include "route/transfer.h"

farside_status_t fs_operation_locate(const struct fs_operation *operation,
                                     struct fs_whereabouts *where)
{
    struct fs_allocation allocation = {0};
    farside_status_t status = FARSIDE_OK;
    if (operation->action == FS_ACTION_SWAP) {
        const struct fs_layout one = fs_layout_of_bytes(operation->bytes);
        status =
            fs_device_find("expected value", operation->expected, &one, &where->expected, NULL);
    }
    if (status == FARSIDE_OK && fs_action_has_source(operation->action, operation->op)) {
        const struct fs_layout layout = fs_operation_layout(operation, FS_SOURCE);
        status = fs_device_find("source", operation->source, &layout, &where->source, &allocation);
    }
    if (status == FARSIDE_OK && fs_action_fetches(operation->action)) {
        const struct fs_layout layout = fs_operation_layout(operation, FS_RESULT);
        status = fs_device_find("result", operation->result, &layout, &where->result, &allocation);
    }
    where->is_managed = allocation.is_managed;
    return status;
}

/* ---- Copies that finish later --------------------------------------------------------------- */

/* A put or get that a device is working on is a transfer, and this is in its stage. */
struct flight {
    struct fs_list node;
    struct fs_device *device;
    uint64_t ticket;
};

struct fs_flights {
    struct fs_chore chore;
    struct fs_list list; /* Oldest first. */
};

static struct flight *first_of(const struct fs_flights *flights)
{
    return fs_list_empty(&flights->list) ? NULL
                                         : FS_CONTAINER_OF(flights->list.next, struct flight, node);
}

static bool land_flights(struct fs_chore *chore)
{
    struct fs_flights *flights = (struct fs_flights *)chore;
    bool has_landed = false;
    for (struct flight *flight; (flight = first_of(flights)) != NULL &&
                                fs_device_has_done(flight->device, flight->ticket);) {
        struct fs_transfer *transfer = FS_CONTAINER_OF(flight, struct fs_transfer, stage);
        fs_list_remove(&flight->node);
        if (fs_device_fault(flight->device) != NULL)
            transfer->loan.status = FARSIDE_ERR_SYSTEM;
        fs_loan_close(&transfer->loan);
        has_landed = true;
    }
    if (first_of(flights) == NULL)
        fs_list_remove(&chore->node);
    else if (has_landed)
        chore->since_ns = fs_now_ns();
    return has_landed;
}

static farside_status_t begin_flight(struct fs_lane *lane, struct fs_operation *operation,
                                     struct flight **flight)
{
    struct fs_flights *flights = lane->transfers.flights;
    if (flights == NULL) {
        if ((flights = lane->transfers.flights = malloc(sizeof *flights)) == NULL)
            return FS_FAIL_MEMORY("the state of a target");
        flights->chore.run = land_flights;
        fs_list_init(&flights->chore.node);
        fs_list_init(&flights->list);
    }
    if (lane->transfers.count >= FS_MOST_TRANSFERS && first_of(flights) != NULL)
        land_flights(&flights->chore);

    struct fs_transfer *transfer;
    _Static_assert(sizeof **flight <= FS_POOLED_STAGE_BYTES, "a transfer in place has room");
    const farside_status_t status = fs_transfer_begin(lane, operation, FS_IN_PLACE, &transfer);
    if (status == FARSIDE_OK)
        *flight = (struct flight *)(void *)transfer->stage;
    return status;
}

static farside_status_t fly(struct fs_lane *lane, struct fs_operation *operation,
                            struct fs_device *device, struct fs_work *work)
{
    struct fs_context *context = lane->view->context;
    struct flight *flight = NULL;
    const farside_status_t status = begin_flight(lane, operation, &flight);
    if (status != FARSIDE_OK)
        return status;

    if (!fs_device_add(device, work)) {
        fs_unlock(&context->lock);
        fs_device_feed(device, work);
        fs_lock(&context->lock);
    }
    *flight = (struct flight){.device = device, work->ticket};
    fs_list_append(&lane->transfers.flights->list, &flight->node);
    fs_chore_add(context, &lane->transfers.flights->chore);
    return operation->paired ? fs_order_await_copies(lane) : FARSIDE_OK;
}

void fs_lane_clear_devices(struct fs_lane *lane)
{
    struct fs_flights *flights = lane->transfers.flights;
    for (struct flight *flight; flights != NULL && (flight = first_of(flights)) != NULL;) {
        fs_device_finish(flight->device, flight->ticket);
        land_flights(&flights->chore);
    }
    free(flights);
}

/* ---- Work that is over when the call returns ------------------------------------------------ */

static farside_status_t run(struct fs_lane *lane, struct fs_device *device, struct fs_work work)
{
    fs_unlock(&lane->view->context->lock);
    const farside_status_t status = fs_device_run(device, work);
    fs_lock(&lane->view->context->lock);
    return fs_window_break(lane->view->window, status);
}

struct lock_wait {
    struct fs_window_wait wait;
    struct fs_control *control;
    bool is_held;
};

static bool is_held(struct fs_wait *base)
{
    struct lock_wait *wait = (struct lock_wait *)base;
    wait->is_held = wait->is_held || fs_device_lock_try(wait->control, wait, &(int){0});
    return wait->is_held;
}

/* Earlier accumulates may have gone as records, and this one must not overtake them. */
static farside_status_t update(struct fs_lane *lane, struct fs_device *device, struct fs_work work)
{
    farside_status_t status =
        fs_order_is_idle(lane) ? FARSIDE_OK : fs_order_await_landing(lane, UINT64_MAX);
    if (status != FARSIDE_OK)
        return status;

    struct lock_wait wait = {
        fs_window_wait_for(lane->view, lane->rank, "other accumulates to the device of", is_held),
        fs_lane_segment(lane)->control, false};
    wait.wait.wait.unannounced = true;
    status = fs_window_wait(&wait.wait);
    if (status == FARSIDE_OK)
        status = run(lane, device, work);
    if (wait.is_held)
        fs_device_unlock(wait.control);
    return status;
}

/* ---- Through a lease ------------------------------------------------------------------------ */

/* The segment starts at `base` in this process. */
static farside_status_t carry_at(struct fs_lane *lane, struct fs_operation *operation,
                                 const struct fs_whereabouts *where, struct fs_device *device,
                                 char *base)
{
    const struct fs_layout *layouts = operation->layouts;
    struct fs_work work = {fs_device_op(operation->action, operation->op),
                           operation->element,
                           operation->bytes,
                           {fs_address(base, (int64_t)operation->offset), .is_on_host = false},
                           {(void *)operation->source, .is_on_host = where->source == NULL},
                           {operation->result, .is_on_host = where->result == NULL},
                           fs_action_fetches(operation->action),
                           .expected =
                               operation->action == FS_ACTION_SWAP ? operation->expected : NULL};
    if (layouts != NULL) {
        work.target.layout = &layouts[FS_TARGET];
        work.source.layout = &layouts[FS_SOURCE];
        work.result.layout = &layouts[FS_RESULT];
    }

    operation->counted_as = FARSIDE_ROUTE_DEVICE;
    if (fs_action_is_atomic(operation->action))
        return update(lane, device, work);
    const farside_status_t status = fs_order_await_records(lane);
    if (status != FARSIDE_OK)
        return status;
    return fs_may_lend() ? fly(lane, operation, device, &work) : run(lane, device, work);
}

/* A range that a neighbour has listed for loads and stores is on no device. */
static bool may_be_on_device(const struct fs_segment *segment, uint64_t offset)
{
    if (!segment->has_regions)
        return segment->route == FS_ROUTE_DEVICE;
    return segment->takes_shortcuts &&
           (!fs_segment_has_shortcuts(segment) ||
            fs_directory_find(&segment->control->directories[FS_MAPPED_RANGES], offset) == NULL);
}

/* A device's copy is undefined if its ends overlap, as those within one's own segment may. */
static bool overlaps_itself(const struct fs_operation *operation, const char *base)
{
    return operation->layouts == NULL && !fs_action_is_atomic(operation->action) &&
           fs_overlap(fs_local_buffer(operation), fs_address(base, (int64_t)operation->offset),
                      operation->bytes);
}

static farside_status_t try_lease(struct fs_lane *lane, struct fs_operation *operation,
                                  const struct fs_whereabouts *where, bool *is_carried)
{
    struct fs_device *device = where->source != NULL ? where->source : where->result;
    if (device == NULL || (where->result != NULL && where->result != device))
        return FARSIDE_OK;

    struct fs_lease *lease;
    farside_status_t status = fs_lease_obtain(lane, fs_operation_reach(operation), &lease);
    if (status != FARSIDE_OK || lease == NULL)
        return status;

    char *base;
    lease->users++;
    *is_carried = fs_lease_open(lease, device, &base) && !overlaps_itself(operation, base);
    if (*is_carried)
        status = carry_at(lane, operation, where, device, base);
    lease->users--;
    return status;
}

/* ---- The choice ----------------------------------------------------------------------------- */

static farside_status_t try_without_host(struct farside_win *view, struct fs_operation *operation,
                                         const struct fs_whereabouts *where, bool *is_carried)
{
    const struct fs_segment *segment = fs_view_segment(view, operation->rank);
    const bool is_nearby = may_be_on_device(segment, fs_operation_reach(operation).start);
    if (!is_nearby && (segment->route != FS_ROUTE_NATIVE || where->is_managed))
        return FARSIDE_OK;

    struct fs_lane *lane;
    fs_lock(&view->context->lock);
    farside_status_t status = fs_lane_to(view, operation->rank, &lane);
    if (status == FARSIDE_OK)
        status = is_nearby ? try_lease(lane, operation, where, is_carried)
                           : fs_native_try_device(lane, operation, is_carried);
    if (operation->request != NULL)
        fs_request_hand_over(&operation->request, status);
    fs_unlock(&view->context->lock);
    return status;
}

farside_status_t fs_device_issue(struct farside_win *view, struct fs_operation *operation,
                                 const struct fs_whereabouts *where)
{
    const void *given = operation->expected;
    uint64_t expected;
    if (where->expected != NULL) {
        const struct fs_layout one = fs_layout_of_bytes(operation->bytes);
        const farside_status_t status =
            fs_device_pack(where->expected, &one, 0, one.bytes, given, &expected);
        if (status != FARSIDE_OK)
            return status;
        operation->expected = &expected;
    }

    bool is_carried = false;
    const bool was_in_operation = fs_operation_begin(fs_view_segment(view, operation->rank));
    farside_status_t status = try_without_host(view, operation, where, &is_carried);
    if (status == FARSIDE_OK && !is_carried)
        status = fs_stage_issue(view, operation, where);
    fs_in_operation = was_in_operation;
    operation->expected = given;
    return status;
}
