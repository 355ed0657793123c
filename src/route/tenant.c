#include "route/tenant.h"

#include "link/thread.h"
#include "route/inbox.h"
#include "route/order.h"
#include "route/transfer.h"

/*
 * A lease costs its owner a registration, and a round trip at the detach. So a lane asks only at
 * every so many misses, which picks the regions that it uses most. Each refusal doubles that.
 */
#define MISSES_PER_REQUEST 8
#define MOST_DOUBLINGS 16

struct fs_lease *fs_lease_find(struct fs_lane *lane, struct fs_range range)
{
    struct fs_lease *lease = (struct fs_lease *)fs_range_find(&lane->tenancy.tree, range.start, 1);
    return lease != NULL && fs_range_holds(&lease->name.range, range.start, range.bytes) ? lease
                                                                                         : NULL;
}

/* ---- Asking --------------------------------------------------------------------------------- */

void fs_lease_note_miss(struct fs_lane *lane, uint64_t offset)
{
    struct fs_tenancy *tenancy = &lane->tenancy;
    const unsigned due = fs_settings.rma == FS_RMA_NATIVE ? 1 : MISSES_PER_REQUEST;
    /* Without a progress thread, a recall would wait for this rank's next call. */
    if (tenancy->is_asking || ++tenancy->misses < due << tenancy->refusals ||
        !fs_thread_is_running() || fs_range_find(&tenancy->tree, offset, 1) != NULL)
        return;

    void *body = fs_link_try(lane->link, FS_KIND_ASK_LEASE, lane->id, sizeof offset);
    if (body != NULL) {
        memcpy(body, &offset, sizeof offset);
        fs_order_note_write(lane);
        tenancy->is_asking = true;
        tenancy->misses = 0;
    }
}

static bool is_answered(struct fs_wait *wait)
{
    return !((struct fs_lane_wait *)wait)->lane->tenancy.is_asking;
}

static farside_status_t await_answer(struct fs_lane *lane)
{
    fs_link_ship(lane->link);
    return fs_lane_wait(&(struct fs_lane_wait){.lane = lane}, is_answered);
}

/* A refusal holds for good unless the window has regions. Asking costs far less than staging does.
 */
farside_status_t fs_lease_obtain(struct fs_lane *lane, struct fs_range range,
                                 struct fs_lease **lease)
{
    struct fs_tenancy *tenancy = &lane->tenancy;
    farside_status_t status = FARSIDE_OK;
    if (fs_range_find(&tenancy->tree, range.start, 1) == NULL && fs_thread_is_running() &&
        (tenancy->refusals == 0 || fs_lane_segment(lane)->has_regions)) {
        if (!tenancy->is_asking) {
            memcpy(fs_link_post(lane->link, FS_KIND_ASK_LEASE, lane->id, sizeof range.start),
                   &range.start, sizeof range.start);
            fs_lane_touch(lane);
            tenancy->is_asking = true;
        }
        status = await_answer(lane);
    }
    *lease = fs_lease_find(lane, range);
    return status;
}

/* It can take milliseconds. Other threads meanwhile find a handle that has not opened. */
static void import(struct fs_lease *lease, struct fs_device *device)
{
    const struct fs_lane *lane = lease->lane;
    void *opened = NULL;
    lease->device = device;
    fs_unlock(&lane->view->context->lock);
    const bool muted = fs_error_mute(true);
    if (device->module->import(device->queue, &lease->device_key.handle, &opened) != FARSIDE_OK)
        fs_log(FS_LOG_INFO, "window \"%s\" reaches the device of rank %d by messages: %s",
               lane->view->window->name, lane->rank, farside_last_error());
    fs_error_mute(muted);
    fs_lock(&lane->view->context->lock);
    lease->opened = opened;
}

bool fs_lease_open(struct fs_lease *lease, struct fs_device *device, char **base)
{
    const struct fs_window *window = lease->lane->view->window;
    const struct fs_segment *segment = fs_lane_segment(lease->lane);
    if (segment == window->self) {
        *base = segment->base;
        return fs_window_device_part(window)->device == device;
    }

    if (lease->device == NULL)
        import(lease, device);
    *base = fs_address(lease->opened, (int64_t)((uintptr_t)segment->base - lease->device_key.base));
    return lease->device == device && lease->opened != NULL;
}

static bool serve_request(struct fs_origin *origin, const struct fs_record *record)
{
    const struct fs_inbox *inbox = fs_inbox_of(origin);
    uint64_t offset;
    if (!(inbox->segment->has_regions || inbox->segment->is_on_device) ||
        !fs_record_read(record, &offset, sizeof offset))
        return false;
    fs_lease_grant(origin->window, inbox->link, inbox->id, origin->claim.origin, offset);
    return true;
}

static void destroy(void *pointer)
{
    struct fs_lease *lease = pointer;
    const struct fs_link *link = lease->lane->link;
    if (lease->key != NULL)
        link->driver->release_key(link->endpoint, lease->key);
    if (lease->opened != NULL)
        lease->device->module->close_import(lease->device->queue, lease->opened);
    fs_list_remove(&lease->returning.node);
    fs_list_remove(&lease->in_recalled);
    free(lease);
}

static bool take_key(struct fs_lease *lease, const char *key, size_t bytes)
{
    const struct fs_link *link = lease->lane->link;
    if (fs_node_has(link->rank)) {
        memcpy(&lease->device_key, key, fs_min(bytes, sizeof lease->device_key));
        return bytes == sizeof lease->device_key;
    }

    const bool muted = fs_error_mute(true);
    if (link->driver->unpack_key == NULL ||
        link->driver->unpack_key(link->endpoint, key, bytes, &lease->key) != FARSIDE_OK)
        lease->key = NULL;
    fs_error_mute(muted);
    if (lease->key != NULL)
        lease->lane->transfers.endpoint = link->endpoint;
    return lease->key != NULL;
}

/* A lease that cannot be kept is never used, and its recall is answered at once. */
static bool keep(struct fs_lane *lane, struct fs_lease_name name, const char *key, size_t bytes)
{
    struct fs_tenancy *tenancy = &lane->tenancy;
    if (bytes == 0 || name.range.bytes == 0 ||
        fs_range_find(&tenancy->tree, name.range.start, name.range.bytes) != NULL)
        return false;
    struct fs_lease *lease = malloc(sizeof *lease);
    if (lease == NULL)
        return false;

    *lease = (struct fs_lease){name, .lane = lane};
    fs_list_init(&lease->returning.node);
    fs_list_init(&lease->in_recalled);
    if (take_key(lease, key, bytes) && tsearch(lease, &tenancy->tree, fs_range_compare) != NULL)
        return true;
    destroy(lease);
    return false;
}

static bool on_lease(struct fs_link *link, const struct fs_record *record)
{
    struct fs_lane *lane = fs_lane_by_id(link, record->id);
    struct fs_lease_name name;
    if (lane == NULL || !lane->tenancy.is_asking || !fs_record_read(record, &name, sizeof name))
        return false;

    struct fs_tenancy *tenancy = &lane->tenancy;
    tenancy->is_asking = false;
    if (keep(lane, name, record->body + sizeof name, record->bytes - sizeof name))
        tenancy->refusals = 0;
    else if (tenancy->refusals < MOST_DOUBLINGS)
        tenancy->refusals++;
    return true;
}

/* ---- Returning ------------------------------------------------------------------------------ */

static void give_back(struct fs_link *link, struct fs_lease_name name)
{
    memcpy(fs_link_post(link, FS_KIND_RETURN, 0, sizeof name), &name, sizeof name);
}

/* It waits only for the transfers so far, so traffic to other regions cannot hold it up. */
static bool try_to_return(struct fs_chore *chore)
{
    struct fs_lease *lease = FS_CONTAINER_OF(chore, struct fs_lease, returning);
    struct fs_lane *lane = lease->lane;
    if (!lease->is_flushed) {
        if (lease->users > 0 || fs_order_confirm_puts(lane) != FARSIDE_OK)
            return false;
        lease->is_flushed = true;
        lease->last_transfer = lane->transfers.begun;
    }
    if (!fs_transfers_have_ended(lane, lease->last_transfer))
        return false;

    /* The owner may free its memory as soon as it hears, so that is closed first. */
    const struct fs_lease_name name = lease->name;
    destroy(lease);
    give_back(lane->link, name);
    fs_link_ship(lane->link);
    return true;
}

static bool on_recall(struct fs_link *link, const struct fs_record *record)
{
    struct fs_lease_name name;
    if (!fs_record_read(record, &name, sizeof name))
        return false;
    struct fs_lane *lane = fs_lane_by_id(link, record->id);
    struct fs_lease *lease = lane != NULL ? fs_lease_find(lane, name.range) : NULL;
    if (lease == NULL || memcmp(&lease->name, &name, sizeof name) != 0) {
        give_back(link, name);
        return true;
    }

    tdelete(lease, &lane->tenancy.tree, fs_range_compare);
    fs_list_append(&lane->tenancy.recalled, &lease->in_recalled);
    lease->returning.run = try_to_return;
    fs_chore_add(link->context, &lease->returning);
    return true;
}

void fs_tenancy_clear(struct fs_lane *lane)
{
    tdestroy(lane->tenancy.tree, destroy);
    FS_LIST_EACH (node, &lane->tenancy.recalled)
        destroy(FS_CONTAINER_OF(node, struct fs_lease, in_recalled));
}

void fs_tenants_setup(void)
{
    fs_route_handle(FS_KIND_ASK_LEASE, serve_request);
    fs_handle(FS_KIND_LEASE, on_lease);
    fs_handle(FS_KIND_RECALL, on_recall);
    fs_leases_setup();
}
