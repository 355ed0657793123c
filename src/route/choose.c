/* The table of routes, and the choice of one for each segment of a new window. */
#include "base/trace.h"
#include "link/thread.h"
#include "route/inbox.h"
#include "route/routes.h"
#include "route/tenant.h"
#include "route/types.h"

const struct fs_route fs_routes[FS_ROUTES] = {
    [FS_ROUTE_MAPPED] = {fs_mapped_issue, FARSIDE_ROUTE_MAPPED, .has_lanes = false},
    [FS_ROUTE_CROSS_MEMORY] = {fs_cross_issue, FARSIDE_ROUTE_CROSS_MEMORY, .has_lanes = true,
                               .batches = true},
    [FS_ROUTE_NATIVE] = {fs_native_issue, FARSIDE_ROUTE_NATIVE, .has_lanes = true},
    [FS_ROUTE_MESSAGE] = {fs_message_issue, FARSIDE_ROUTE_MESSAGE, .has_lanes = true,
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
    NO_KEY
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
};

const char *fs_route_reason(const struct fs_segment *segment)
{
    return reasons[segment->reason].text;
}

static enum reason choose(const struct fs_window *window, int rank,
                          const struct fs_route_card *card)
{
    const struct fs_segment *segment = fs_window_segment(window, rank);
    const enum fs_driver_id id = fs_transport.driver_of[fs_window_job_rank(window, rank)];
    const struct fs_domain *domain = fs_transport.domains[id];
    if (segment->has_regions && segment->control != NULL)
        return fs_settings.rma != FS_RMA_AM ? DYNAMIC_NEARBY : DYNAMIC;
    if (segment->has_regions)
        return fs_domain_is_native(domain) ? DYNAMIC_NATIVE : DYNAMIC;
    if (fs_settings.rma == FS_RMA_AM)
        return FORCED_AM;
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

/* A trace times each operation, so it leaves none inline. */
static uint8_t open_gate_of(const struct fs_window *window, const struct fs_segment *segment)
{
    if (fs_tracing())
        return FS_GATE_OPEN;
    const uint8_t gate = FS_GATE_OPEN | (window->view.single_integers ? 0 : FS_GATE_READY);
    if (segment->route != FS_ROUTE_MAPPED || window->nic != FS_DRIVER_SHM)
        return gate;
    if (fs_settings.stats || (segment->revocable && segment != fs_window_self(window)))
        return gate | FS_GATE_MAPPED;
    return gate | FS_GATE_MAPPED | FS_GATE_PLAIN;
}

/* ---- Keys ----------------------------------------------------------------------------------- */

static bool is_reached_by(const struct fs_window *window, enum fs_driver_id id)
{
    for (int rank = 0; rank < window->team.ranks; rank++) {
        if (fs_transport.driver_of[fs_window_job_rank(window, rank)] == id)
            return true;
    }
    return false;
}

void fs_routes_prepare(struct fs_window *window, void *base, size_t bytes,
                       struct fs_route_card *card)
{
    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++) {
        struct fs_domain *domain = fs_transport.domains[id];
        /* No network can register a range that starts at address 0. */
        if (bytes == 0 || base == NULL || !fs_domain_is_native(domain) ||
            !is_reached_by(window, id))
            continue;

        struct fs_registration *registration;
        const bool muted = fs_error_mute(true);
        const farside_status_t status =
            domain->driver->register_memory(domain, base, bytes, &registration);
        fs_error_mute(muted);
        if (status == FARSIDE_OK) {
            window->keys[id].registration = registration;
            card->key_bytes[id] = (uint32_t)registration->key_bytes;
        } else {
            fs_log(FS_LOG_WARN, "window \"%s\" will be reached by messages: %s", window->name,
                   farside_last_error());
        }
    }
    card->forces_messages = fs_settings.rma == FS_RMA_AM;
    card->adopts = window->candidates.may_move;
    card->nic = (uint16_t)fs_nic_choose(window, bytes);
}

static farside_status_t gather_keys(struct fs_window *window, enum fs_driver_id id, size_t longest,
                                    farside_status_t status)
{
    struct fs_keys *keys = &window->keys[id];
    const uint32_t bytes = keys->registration != NULL ? (uint32_t)keys->registration->key_bytes : 0;
    keys->stride = sizeof bytes + longest;
    keys->entries = calloc((size_t)window->team.ranks, keys->stride);
    if (status == FARSIDE_OK && keys->entries == NULL)
        status = FS_FAIL_MEMORY("the keys of a window");
    status = fs_team_concur(&window->team, status, FS_COLLECTIVE_WIN_CREATE);
    if (status != FARSIDE_OK || keys->entries == NULL)
        return status;

    char *entry = keys->entries + (size_t)window->team.rank * keys->stride;
    memcpy(entry, &bytes, sizeof bytes);
    if (bytes > 0)
        memcpy(entry + sizeof bytes, keys->registration->key, bytes);
    return fs_team_allgather(&window->team, keys->entries, keys->stride);
}

/* ---- A window's routes ---------------------------------------------------------------------- */

farside_status_t fs_routes_connect(struct fs_window *window, const struct fs_route_card *cards,
                                   size_t stride, farside_status_t status)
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
        segment->reason = (uint8_t)choose(window, rank, card);
        segment->route = (uint8_t)reasons[segment->reason].route;
        segment->open_gate = open_gate_of(window, segment);
        segment->has_lanes = fs_routes[segment->route].has_lanes;
        segment->batches = fs_routes[segment->route].batches;
        segment->takes_shortcuts = fs_routes[segment->route].takes_shortcuts;
        window->has_messages |= segment->has_lanes || card->forces_messages || card->hidden;
    }
    if (status == FARSIDE_OK && window->has_messages)
        status = fs_thread_start();

    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++) {
        if (longest[id] > 0)
            status = gather_keys(window, id, longest[id], status);
    }
    return status;
}

void fs_routes_deregister(struct fs_window *window)
{
    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++) {
        struct fs_domain *domain = fs_transport.domains[id];
        if (window->keys[id].registration != NULL)
            domain->driver->deregister_memory(domain, window->keys[id].registration);
        window->keys[id].registration = NULL;
    }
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

    fs_routes_deregister(window);
    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++)
        free(window->keys[id].entries);
}

void fs_routes_setup(void)
{
    fs_lanes_setup();
    fs_inboxes_setup();
    fs_serve_setup();
    fs_types_setup();
    fs_notify_setup();
    fs_revoke_setup();
    fs_tenants_setup();
}
