#include "rma/peers.h"

#include "link/offer.h"
#include "link/thread.h"
#include "memory/mapping.h"

/* The calls between two polls, in a loop that needs none itself. A network's poll is a system call.
 */
#define PAUSE_WITH_NEIGHBOURS 32
#define PAUSE_OTHERWISE 256

static bool is_reached_by(const struct fs_window *window, enum fs_driver_id id)
{
    for (int rank = 0; rank < window->team.ranks; rank++) {
        if (fs_transport.driver_of[fs_window_job_rank(window, rank)] == id)
            return true;
    }
    return false;
}

void fs_peers_register(struct fs_window *window, struct fs_card *card)
{
    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++) {
        struct fs_domain *domain = fs_transport.domains[id];
        if (card->bytes == 0 || window->flavor == FARSIDE_FLAVOR_DYNAMIC ||
            !fs_domain_is_native(domain) || !is_reached_by(window, id))
            continue;

        struct fs_registration *registration;
        bool muted = fs_error_mute(true);
        farside_status_t status = domain->driver->register_memory(
            domain, (void *)(uintptr_t)card->address, card->bytes, &registration);
        fs_error_mute(muted);
        if (status == FARSIDE_OK) {
            window->keys[id].registration = registration;
            card->key_bytes[id] = (uint32_t)registration->key_bytes;
        } else {
            fs_log(FS_LOG_WARN, "window \"%s\" will be reached by messages: %s", window->name,
                   farside_last_error());
        }
    }
}

/* ---- Routes --------------------------------------------------------------------------------- */

struct choice {
    farside_route_t route;
    enum fs_reason reason;
};

static struct choice choose_far(const struct fs_card *card, enum fs_driver_id id)
{
    const struct fs_domain *domain = fs_transport.domains[id];
    if (!fs_domain_is_native(domain))
        return (struct choice){FARSIDE_ROUTE_MESSAGE, domain->capabilities.max_rma > 0
                                                          ? FS_REASON_NO_OFFLOAD
                                                          : FS_REASON_NO_RMA};
    if (card->key_bytes[id] == 0)
        return (struct choice){FARSIDE_ROUTE_MESSAGE, FS_REASON_NO_KEY};
    return (struct choice){FARSIDE_ROUTE_NATIVE, domain->capabilities.offload
                                                     ? FS_REASON_OFFLOAD
                                                     : FS_REASON_FORCED_NATIVE};
}

static struct choice choose(const struct fs_window *window, int rank, const struct fs_card *card)
{
    int job_rank = fs_window_job_rank(window, rank);
    if (window->flavor == FARSIDE_FLAVOR_DYNAMIC)
        return (struct choice){FARSIDE_ROUTE_MESSAGE, FS_REASON_DYNAMIC};
    if (fs_settings.rma == FS_RMA_AM)
        return (struct choice){FARSIDE_ROUTE_MESSAGE, FS_REASON_FORCED_AM};
    if (rank == window->team.rank)
        return (struct choice){FARSIDE_ROUTE_MAPPED, FS_REASON_OWN};
    if (!fs_node_has(job_rank))
        return choose_far(card, fs_transport.driver_of[job_rank]);
    if (card->bytes == 0)
        return (struct choice){FARSIDE_ROUTE_MAPPED, FS_REASON_EMPTY};
    if (window->view.peers[rank].loadable)
        return (struct choice){FARSIDE_ROUTE_MAPPED, FS_REASON_HEAP};
    return (struct choice){FARSIDE_ROUTE_CROSS_MEMORY, FS_REASON_PRIVATE};
}

static farside_status_t map_neighbour(struct fs_peer *peer, const struct fs_card *card)
{
    void *address;
    farside_status_t status = fs_mapping_acquire(card->control, &address);
    if (status != FARSIDE_OK)
        return status;
    peer->control = address;
    if (peer->loadable || card->memory.extent.bytes == 0)
        return FARSIDE_OK;

    status = fs_mapping_acquire(card->memory, &address);
    if (status == FARSIDE_OK) {
        peer->base = address;
        peer->loadable = peer->has_mapping = true;
    }
    return status;
}

static farside_status_t fill_peer(struct fs_window *window, int rank, const struct fs_card *card)
{
    struct fs_peer *peer = &window->view.peers[rank];
    const bool dynamic = window->flavor == FARSIDE_FLAVOR_DYNAMIC;
    const bool own = rank == window->team.rank;
    if (!peer->loadable)
        peer->base = (char *)(uintptr_t)card->address;
    peer->loadable |= own && !dynamic;
    peer->bytes = dynamic ? INT64_MAX : card->bytes;
    peer->unit = card->unit;
    peer->id = card->id;
    peer->striping = fs_striping_for(dynamic ? SIZE_MAX : card->bytes);

    farside_status_t status = FARSIDE_OK;
    if (!own && fs_node_has(fs_window_job_rank(window, rank)))
        status = map_neighbour(peer, card);
    struct choice choice = choose(window, rank, card);
    peer->route = (uint8_t)choice.route;
    peer->reason = (uint8_t)choice.reason;
    window->has_messages |= choice.route != FARSIDE_ROUTE_MAPPED || card->forces_messages;
    return status;
}

/* Whether neighbours have no way to map this rank's own segment. */
static bool is_private(const struct fs_window *window, const struct fs_card *own)
{
    return window->flavor == FARSIDE_FLAVOR_CREATED && own->bytes > 0 &&
           own->memory.extent.bytes == 0 && window->team.ranks > 1;
}

/* ---- Keys ----------------------------------------------------------------------------------- */

static farside_status_t gather_keys(struct fs_window *window, const struct fs_card *cards,
                                    enum fs_driver_id id, farside_status_t status)
{
    struct fs_keys *keys = &window->keys[id];
    size_t longest = 0;
    for (int rank = 0; rank < window->team.ranks; rank++)
        longest = fs_max(longest, cards[rank].key_bytes[id]);
    if (longest == 0)
        return status;

    const uint32_t bytes = cards[window->team.rank].key_bytes[id];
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

farside_status_t fs_peers_connect(struct fs_window *window, const struct fs_card *cards,
                                  farside_status_t status)
{
    window->nic = (enum fs_driver_id)cards[0].nic;
    for (int rank = 0; rank < window->team.ranks && status == FARSIDE_OK; rank++) {
        status = fill_peer(window, rank, &cards[rank]);
        if (cards[rank].nic != window->nic)
            window->nic = FS_DRIVER_SHM;
    }
    window->has_messages |= is_private(window, &cards[window->team.rank]);
    window->pause_period =
        window->has_messages && !fs_transport.networked ? PAUSE_WITH_NEIGHBOURS : PAUSE_OTHERWISE;
    if (status == FARSIDE_OK && window->has_messages)
        status = fs_thread_start();

    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++)
        status = gather_keys(window, cards, id, status);
    return status;
}
