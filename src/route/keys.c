#include "route/keys.h"

#include "window/device.h"

/* ---- The owner ------------------------------------------------------------------------------ */

static bool is_reached_by(const struct fs_window *window, enum fs_driver_id id)
{
    for (int rank = 0; rank < window->team.ranks; rank++) {
        if (fs_transport.driver_of[fs_window_job_rank(window, rank)] == id)
            return true;
    }
    return false;
}

static farside_status_t make_room(struct fs_window *window)
{
    if (window->keys == NULL)
        window->keys = calloc(FS_DRIVERS, sizeof *window->keys);
    return window->keys != NULL ? FARSIDE_OK : FS_FAIL_MEMORY("the keys of a window");
}

void fs_keys_register(struct fs_window *window, void *base, size_t bytes,
                      struct fs_route_card *card)
{
    const struct fs_device_part *part = fs_window_device_part(window);
    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++) {
        struct fs_domain *domain = fs_transport.domains[id];
        /* No network can register a range that starts at address 0. */
        if (bytes == 0 || base == NULL || !fs_domain_is_native(domain) ||
            !is_reached_by(window, id) ||
            (part != NULL && (part->is_managed || !domain->capabilities.reaches_devices)))
            continue;

        struct fs_registration *registration;
        const bool muted = fs_error_mute(true);
        farside_status_t status = make_room(window);
        if (status == FARSIDE_OK)
            status = domain->driver->register_memory(domain, base, bytes, &registration);
        fs_error_mute(muted);
        if (status == FARSIDE_OK) {
            window->keys[id].registration = registration;
            window->registered |= (uint8_t)(1U << id);
            card->key_bytes[id] = (uint32_t)registration->key_bytes;
        } else {
            fs_log(FS_LOG_WARN, "window \"%s\" will be reached by messages: %s", window->name,
                   farside_last_error());
        }
    }
}

farside_status_t fs_keys_gather(struct fs_window *window, struct farside_team *team,
                                enum fs_driver_id id, size_t longest, farside_status_t status)
{
    const size_t stride = sizeof(uint32_t) + longest;
    if (status == FARSIDE_OK)
        status = make_room(window);
    char *entries = status == FARSIDE_OK ? calloc((size_t)team->ranks, stride) : NULL;
    if (entries == NULL)
        return fs_team_concur(
            team, status != FARSIDE_OK ? status : FS_FAIL_MEMORY("the keys of a window"),
            FS_COLLECTIVE_WIN_CREATE);

    struct fs_keys *keys = &window->keys[id];
    const uint32_t bytes = keys->registration != NULL ? (uint32_t)keys->registration->key_bytes : 0;
    keys->entries = entries;
    keys->stride = stride;
    char *entry = keys->entries + (size_t)window->team.rank * keys->stride;
    memcpy(entry, &bytes, sizeof bytes);
    if (bytes > 0)
        memcpy(entry + sizeof bytes, keys->registration->key, bytes);
    return fs_team_agree_and_gather(team, FARSIDE_OK,
                                    &(struct fs_agreement){.call = FS_COLLECTIVE_WIN_CREATE}, entry,
                                    stride, entries);
}

void fs_keys_withdraw(struct fs_window *window)
{
    for (enum fs_driver_id id = FS_DRIVER_UCX; window->keys != NULL && id < FS_DRIVERS; id++) {
        struct fs_domain *domain = fs_transport.domains[id];
        if (window->keys[id].registration != NULL)
            domain->driver->deregister_memory(domain, window->keys[id].registration);
        window->keys[id].registration = NULL;
    }
}

bool *fs_key_holder(const struct fs_window *window, int rank)
{
    return window->view.table != NULL ? &window->view.table[rank].has_let_go
                                      : fs_map_find(&window->key_holders, rank);
}

/* An answer with no key is a refusal. */
static bool on_ask(struct fs_link *link, const struct fs_record *record)
{
    struct fs_window_name name;
    if (link->context != fs_home() || !fs_record_read(record, &name, sizeof name))
        return false;
    struct fs_window *window = fs_window_find(name.window);
    if (window != NULL &&
        (window->view.table != NULL || !fs_window_has_rank(window, name.rank, link->rank)))
        return false;

    const struct fs_registration *registration =
        window != NULL && !window->regions.closed
            ? fs_window_registration(window, fs_key_driver(window, link->rank))
            : NULL;
    if (registration == NULL) {
        fs_link_post(link, FS_KIND_KEY, record->id, 0);
    } else if (fs_map_make(&window->key_holders, (int)name.rank, sizeof(bool)) == NULL) {
        fs_link_fail(link, FARSIDE_ERR_NO_MEMORY, "out of memory for the state of an origin");
    } else {
        const uint64_t address = (uintptr_t)fs_window_self(window)->base;
        char *body =
            fs_link_post(link, FS_KIND_KEY, record->id, sizeof address + registration->key_bytes);
        memcpy(body, &address, sizeof address);
        memcpy(body + sizeof address, registration->key, registration->key_bytes);
    }
    return true;
}

/* ---- The origin ----------------------------------------------------------------------------- */

static farside_status_t unpack(struct fs_lane *lane, const void *key, size_t bytes)
{
    struct fs_transfers *transfers = &lane->transfers;
    const enum fs_driver_id id = fs_key_driver(lane->view->window, lane->link->rank);
    transfers->endpoint = lane->link->endpoint;
    if (fs_node_has(lane->link->rank)) {
        const farside_status_t status = fs_link_detour(lane->link, id, &transfers->endpoint);
        if (status != FARSIDE_OK)
            return status;
    }
    return fs_link_blame(lane->link, fs_transport.domains[id]->driver->unpack_key(
                                         transfers->endpoint, key, bytes, &transfers->key));
}

/* A lane that gets no key that it can use stays with messages, which bring any refusal's cause. */
static bool on_key(struct fs_link *link, const struct fs_record *record)
{
    struct fs_lane *lane = fs_lane_by_id(link, record->id);
    if (lane != NULL && (!lane->transfers.has_asked_for_key || lane->transfers.key != NULL))
        return false;

    uint64_t address;
    if (lane != NULL && fs_record_read(record, &address, sizeof address)) {
        lane->transfers.shift = address - (uintptr_t)fs_lane_segment(lane)->base;
        unpack(lane, record->body + sizeof address, record->bytes - sizeof address);
    }
    return true;
}

void fs_key_ask(struct fs_lane *lane)
{
    if (!lane->transfers.has_asked_for_key)
        fs_lane_post_name(lane, FS_KIND_ASK_KEY);
    lane->transfers.has_asked_for_key = true;
}

farside_status_t fs_key_unpack(struct fs_lane *lane)
{
    const struct fs_window *window = lane->view->window;
    const struct fs_keys *keys = &window->keys[fs_key_driver(window, lane->link->rank)];
    const char *entry = keys->entries + (size_t)lane->rank * keys->stride;
    uint32_t bytes;
    memcpy(&bytes, entry, sizeof bytes);
    return unpack(lane, entry + sizeof bytes, bytes);
}

void fs_keys_setup(void)
{
    fs_handle(FS_KIND_ASK_KEY, on_ask);
    fs_handle(FS_KIND_KEY, on_key);
}
