/* The table of routes, and the choice of one for each segment. */
#include "base/trace.h"
#include "link/thread.h"
#include "route/inbox.h"
#include "route/keys.h"
#include "route/routes.h"
#include "route/tenant.h"
#include "route/types.h"
#include "window/device.h"

const struct fs_route fs_routes[FS_ROUTES] = {
    [FS_ROUTE_MAPPED] = {fs_mapped_issue, FARSIDE_ROUTE_MAPPED, .has_lanes = false},
    [FS_ROUTE_CROSS_MEMORY] = {fs_cross_issue, FARSIDE_ROUTE_CROSS_MEMORY, .has_lanes = true,
                               .batches = true},
    [FS_ROUTE_NATIVE] = {fs_native_issue, FARSIDE_ROUTE_NATIVE, .has_lanes = true},
    [FS_ROUTE_MESSAGE] = {fs_message_issue, FARSIDE_ROUTE_MESSAGE, .has_lanes = true,
                          .batches = true},
    [FS_ROUTE_DEVICE] = {fs_message_issue, FARSIDE_ROUTE_DEVICE, .has_lanes = true,
                         .batches = true},
    [FS_ROUTE_NIC] = {fs_nic_issue, FARSIDE_ROUTE_NATIVE, .has_lanes = true},
    [FS_ROUTE_REGIONS] = {fs_shortcut_issue, FARSIDE_ROUTE_MESSAGE, .has_lanes = true,
                          .batches = true, .takes_shortcuts = true},
    [FS_ROUTE_ADOPTABLE] = {fs_shortcut_issue, FARSIDE_ROUTE_CROSS_MEMORY, .has_lanes = true,
                            .batches = true, .takes_shortcuts = true},
    [FS_ROUTE_LEASED] = {fs_leased_issue, FARSIDE_ROUTE_NATIVE, .has_lanes = true},
};

enum reason {
    OWN,
    HEAP,
    EMPTY,
    PRIVATE,
    ADOPTABLE,
    OFFLOAD,
    FORCED_NATIVE,
    FORCED_AM,
    DYNAMIC,
    DYNAMIC_NEARBY,
    DYNAMIC_NATIVE,
    NO_OFFLOAD,
    NO_RMA,
    NO_KEY,
    DEVICE_NEARBY,
    DEVICE_DIRECT,
    DEVICE_STAGED
};

static const struct {
    enum fs_route_id route;
    const char *text;
} reasons[] = {
    [OWN] = {FS_ROUTE_MAPPED, "it is the caller's own memory"},
    [HEAP] = {FS_ROUTE_MAPPED, "the rank is on this node, and Farside allocated the memory"},
    [EMPTY] = {FS_ROUTE_MAPPED, "the rank is on this node, and its segment is empty"},
    [PRIVATE] = {FS_ROUTE_CROSS_MEMORY,
                 "the rank is on this node, but the memory is not from farside_mem_alloc, or a "
                 "ulimit keeps it from being mapped"},
    [ADOPTABLE] = {FS_ROUTE_ADOPTABLE,
                   "the rank is on this node, and its private memory is mapped once it has been "
                   "adopted; FARSIDE_LOG=info says when, or why not"},
    [OFFLOAD] = {FS_ROUTE_NATIVE, "the network moves the data without the target's CPU"},
    [FORCED_NATIVE] = {FS_ROUTE_NATIVE, "FARSIDE_RMA=native"},
    [FORCED_AM] = {FS_ROUTE_MESSAGE, "FARSIDE_RMA=am"},
    [DYNAMIC] = {FS_ROUTE_MESSAGE, "only the target knows the regions of a dynamic window"},
    [DYNAMIC_NEARBY] = {FS_ROUTE_REGIONS, "only the target knows the regions of a dynamic window, "
                                          "but those in memory that Farside gave out are mapped, "
                                          "and the kernel can copy long blocks to the rest"},
    [DYNAMIC_NATIVE] = {FS_ROUTE_LEASED, "the network reaches the regions of a dynamic window that "
                                         "are used often, and messages reach the rest"},
    [NO_OFFLOAD] = {FS_ROUTE_MESSAGE, "the driver only emulates RMA on this network"},
    [NO_RMA] = {FS_ROUTE_MESSAGE, "the driver has no RMA on this network"},
    [NO_KEY] = {FS_ROUTE_MESSAGE, "the rank has not registered the memory with the network"},
    [DEVICE_NEARBY] =
        {FS_ROUTE_DEVICE,
         "the memory is on a device of this node: buffers on a device reach it by an "
         "IPC handle if there is one, and the rest through the owner's pinned buffers"},
    [DEVICE_DIRECT] = {FS_ROUTE_NATIVE,
                       "the memory is on a device, which the network's adapter reaches directly"},
    [DEVICE_STAGED] = {FS_ROUTE_MESSAGE, "the memory is on a device, which the network does not "
                                         "reach, so it goes through the owner's pinned buffers"},
};

const char *fs_route_reason(const struct fs_segment *segment)
{
    return reasons[segment->reason].text;
}

static enum reason choose(const struct fs_window *window, int rank,
                          const struct fs_segment *segment, const struct fs_route_card *card)
{
    const enum fs_driver_id id = fs_transport.driver_of[fs_window_job_rank(window, rank)];
    const struct fs_domain *domain = fs_transport.domains[id];
    if (segment->has_regions && segment->control != NULL)
        return fs_settings.rma != FS_RMA_AM ? DYNAMIC_NEARBY : DYNAMIC;
    if (segment->has_regions)
        return fs_domain_is_native(domain) ? DYNAMIC_NATIVE : DYNAMIC;
    if (fs_settings.rma == FS_RMA_AM)
        return FORCED_AM;
    if (segment->is_on_device && segment->control != NULL)
        return DEVICE_NEARBY;
    if (segment->is_on_device)
        return fs_domain_is_native(domain) && domain->capabilities.reaches_devices &&
                       card->key_bytes[id] > 0
                   ? DEVICE_DIRECT
                   : DEVICE_STAGED;
    if (rank == window->team.rank)
        return OWN;
    if (segment->control != NULL && card->adopts && !segment->loadable)
        return ADOPTABLE;
    if (segment->control != NULL)
        return segment->bytes == 0 ? EMPTY : segment->loadable ? HEAP : PRIVATE;

    if (!fs_domain_is_native(domain))
        return domain->capabilities.max_rma > 0 ? NO_OFFLOAD : NO_RMA;
    if (card->key_bytes[id] == 0)
        return NO_KEY;
    return domain->capabilities.offload ? OFFLOAD : FORCED_NATIVE;
}

/* A trace, the checker and the search for devices see each operation, so they leave none inline. */
static uint8_t open_gate_of(const struct fs_window *window, const struct fs_segment *segment)
{
    if (fs_tracing() || fs_checker != NULL || fs_window_inspects_buffers(window))
        return FS_GATE_OPEN;
    const uint8_t gate = FS_GATE_OPEN | (window->view.single_integers ? 0 : FS_GATE_READY);
    if (segment->route != FS_ROUTE_MAPPED || window->nic != FS_DRIVER_SHM)
        return gate;
    if (fs_settings.stats || (segment->revocable && segment != fs_window_self(window)))
        return gate | FS_GATE_MAPPED;
    return gate | FS_GATE_MAPPED | FS_GATE_PLAIN;
}

void fs_route_choose(const struct fs_window *window, int rank, struct fs_segment *segment,
                     const struct fs_route_card *card)
{
    segment->reason = (uint8_t)choose(window, rank, segment, card);
    segment->route = (uint8_t)reasons[segment->reason].route;
    segment->open_gate = open_gate_of(window, segment);
    segment->has_lanes = fs_routes[segment->route].has_lanes;
    segment->batches = fs_routes[segment->route].batches;
    segment->takes_shortcuts = fs_routes[segment->route].takes_shortcuts;
}

static void lower_gate(struct fs_segment *segment)
{
    segment->open_gate = FS_GATE_OPEN;
    atomic_fetch_and_explicit(&segment->access.gate,
                              (uint8_t) ~(FS_GATE_READY | FS_GATE_MAPPED | FS_GATE_PLAIN),
                              memory_order_relaxed);
}

void fs_routes_inspect_buffers(void)
{
    fs_lock(&fs_home()->lock);
    for (struct fs_window *window = NULL; (window = fs_windows_next(window)) != NULL;) {
        if (!window->served || !fs_window_inspects_buffers(window))
            continue;
        struct fs_map_walk walk = fs_map_walk(&window->met);
        fs_window_guard(window);
        lower_gate(window->self);
        for (struct fs_segment *segment; (segment = fs_map_next(&walk)) != NULL;)
            lower_gate(segment);
        for (int rank = 0; window->view.table != NULL && rank < window->team.ranks; rank++)
            lower_gate(&window->view.table[rank]);
        fs_window_unguard(window);
    }
    fs_unlock(&fs_home()->lock);
}

/* ---- A window's routes ---------------------------------------------------------------------- */

void fs_routes_prepare(struct fs_window *window, void *base, size_t bytes,
                       struct fs_route_card *card)
{
    fs_keys_register(window, base, bytes, card);
    card->is_on_device = fs_window_device_part(window) != NULL;
    card->needs_messages |= fs_settings.rma == FS_RMA_AM || card->is_on_device;
    card->adopts = window->candidates.may_move;
    card->nic = (uint16_t)(card->is_on_device ? FS_DRIVER_SHM : fs_nic_choose(window, bytes));
}

/* Without a thread to answer, a key that has to be asked for would make the target take part. */
bool fs_routes_need_table(const struct fs_route_card *card)
{
    bool needs = card->nic != FS_DRIVER_SHM || card->is_on_device;
    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++)
        needs |= card->key_bytes[id] > (fs_settings.progress_thread ? FS_MOST_ASKED_KEY_BYTES : 0);
    return needs;
}

farside_status_t fs_routes_connect_alike(struct fs_window *window, const struct fs_route_card *own,
                                         bool needs_messages)
{
    fs_route_choose(window, window->team.rank, window->self, own);
    window->has_messages =
        needs_messages || window->self->has_lanes || window->team.roster->leaders.count > 1;
    return window->has_messages ? fs_thread_start() : FARSIDE_OK;
}

farside_status_t fs_routes_connect(struct fs_window *window, struct farside_team *team,
                                   const struct fs_route_card *cards, size_t stride,
                                   farside_status_t status)
{
    size_t longest[FS_DRIVERS] = {0};
    window->nic = (enum fs_driver_id)cards->nic;
    for (int rank = 0; rank < window->team.ranks; rank++) {
        const struct fs_route_card *card = fs_address(cards, (int64_t)((size_t)rank * stride));
        for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++)
            longest[id] = fs_max(longest[id], card->key_bytes[id]);
        if (card->nic != window->nic)
            window->nic = FS_DRIVER_SHM;
    }

    for (int rank = 0; rank < window->team.ranks && status == FARSIDE_OK; rank++) {
        const struct fs_route_card *card = fs_address(cards, (int64_t)((size_t)rank * stride));
        struct fs_segment *segment = fs_window_segment(window, rank);
        fs_route_choose(window, rank, segment, card);
        window->has_messages |= segment->has_lanes || card->needs_messages;
    }
    if (status == FARSIDE_OK && window->has_messages)
        status = fs_thread_start();

    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++) {
        if (longest[id] > 0)
            status = fs_keys_gather(window, team, id, longest[id], status);
    }
    return status;
}

void fs_routes_clear(struct fs_window *window)
{
    struct farside_win *view = &window->view;
    do {
        fs_lock(&view->context->lock);
        fs_lanes_destroy(view);
        fs_unlock(&view->context->lock);
    } while ((view = fs_view_next(view)) != NULL);
    fs_lock(&fs_home()->lock);
    window->served = false;
    fs_leases_clear(window);
    fs_adoption_end_all(window);
    fs_inboxes_destroy(window);
    fs_revocations_clear(window);
    fs_unlock(&fs_home()->lock);

    fs_keys_withdraw(window);
    for (enum fs_driver_id id = FS_DRIVER_UCX; window->keys != NULL && id < FS_DRIVERS; id++)
        free(window->keys[id].entries);
    free(window->keys);
}

void fs_routes_setup(void)
{
    fs_lanes_setup();
    fs_keys_setup();
    fs_inboxes_setup();
    fs_serve_setup();
    fs_types_setup();
    fs_notify_setup();
    fs_revoke_setup();
    fs_tenants_setup();
}
