#include "window/lease.h"

#include "boot/boot.h"
#include "link/offer.h"
#include "link/receive.h"
#include "window/device.h"
#include "window/wait.h"

/*
 * Registering pins every page, and holds up the handler that does it. So a long region is leased
 * in parts, as they are used. Each part also takes an entry in the adapter's tables.
 */
#define PART_BYTES (16 * FS_MIB)
#define MOST_PARTS 4096

struct holder {
    struct fs_link *link;
    uint32_t lane;
    int rank; /* Of the window. */
    bool has_returned;
};

struct leased {
    struct fs_range range;
    uint64_t number;
    struct fs_list in_recalled;
    unsigned waiters; /* The threads that wait for its holders. The last one frees it. */
    struct fs_registration *registrations[FS_DRIVERS];
    struct holder *holders;
    uint32_t count;
};

static struct fs_lease_name name_of(const struct fs_window *window, const struct leased *leased,
                                    uint32_t holder)
{
    return (struct fs_lease_name){leased->range, leased->number, window->team.id, holder};
}

static void destroy(void *pointer)
{
    struct leased *leased = pointer;
    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++) {
        struct fs_domain *domain = fs_transport.domains[id];
        if (leased->registrations[id] != NULL)
            domain->driver->deregister_memory(domain, leased->registrations[id]);
    }
    free(leased->holders);
    free(leased);
}

/* ---- Granting ------------------------------------------------------------------------------- */

static struct fs_range part_of(struct fs_range region, uint64_t offset)
{
    const uint64_t skipped = (offset - region.start) / PART_BYTES * PART_BYTES;
    return (struct fs_range){region.start + skipped, fs_min(region.bytes - skipped, PART_BYTES)};
}

static struct leased *find_or_add(struct fs_leases *leases, struct fs_range part)
{
    /* One that only overlaps is of a region that another thread is detaching. */
    struct leased *leased = (struct leased *)fs_range_find(&leases->tree, part.start, part.bytes);
    if (leased != NULL)
        return memcmp(&leased->range, &part, sizeof part) == 0 ? leased : NULL;
    if (leases->count == MOST_PARTS || (leased = malloc(sizeof *leased)) == NULL)
        return NULL;

    *leased = (struct leased){part, .number = ++leases->made};
    if (tsearch(leased, &leases->tree, fs_range_compare) == NULL) {
        free(leased);
        return NULL;
    }
    leases->count++;
    return leased;
}

static const struct fs_registration *register_for(struct leased *leased, const struct fs_link *link)
{
    const enum fs_driver_id id = fs_transport.driver_of[link->rank];
    if (leased->registrations[id] == NULL)
        leased->registrations[id] =
            fs_offer_make(link, (void *)(uintptr_t)leased->range.start, leased->range.bytes)
                .registration;
    return leased->registrations[id];
}

static bool add_holder(struct leased *leased, struct holder holder)
{
    if (leased->count == 0 || fs_is_power_of_two(leased->count)) {
        struct holder *holders =
            reallocarray(leased->holders, fs_max(2 * (size_t)leased->count, 1), sizeof *holders);
        if (holders == NULL)
            return false;
        leased->holders = holders;
    }
    leased->holders[leased->count++] = holder;
    return true;
}

static const struct fs_registration *lease_to_adapter(struct fs_window *window,
                                                      const struct fs_link *link, uint64_t offset,
                                                      struct leased **leased)
{
    const struct fs_range *region =
        window->regions.closed ? NULL : fs_range_find(&window->regions.tree, offset, 1);
    *leased = region != NULL ? find_or_add(&window->leases, part_of(*region, offset)) : NULL;
    return *leased != NULL ? register_for(*leased, link) : NULL;
}

/* A handle opens one allocation, and only of some kinds. It is as hard to take back as a loan. */
static bool make_key(const struct fs_device *device, char *start, size_t bytes,
                     struct fs_device_key *key)
{
    struct fs_allocation allocation;
    if (!fs_may_lend() || !device->module->classify(start, &allocation) || allocation.is_managed ||
        bytes > allocation.bytes - (size_t)(start - allocation.base))
        return false;
    key->base = (uintptr_t)allocation.base;
    const bool muted = fs_error_mute(true);
    const farside_status_t status =
        device->module->share(device->queue, allocation.base, &key->handle);
    fs_error_mute(muted);
    return status == FARSIDE_OK;
}

/* It returns null unless it has filled in the key. */
static struct leased *lease_to_neighbour(struct fs_window *window, const struct fs_link *link,
                                         uint64_t offset, struct fs_device_key *key)
{
    const struct fs_regions *regions = fs_window_device_regions(window);
    const struct fs_range *region =
        regions != NULL ? fs_range_find(&regions->tree, offset, 1) : NULL;
    if (region == NULL ||
        (link->rank != fs_job.rank &&
         !make_key(fs_window_device_part(window)->device,
                   fs_segment_address(window->self, region->start), region->bytes, key)))
        return NULL;
    return find_or_add(&window->leases, *region);
}

void fs_lease_grant(struct fs_window *window, struct fs_link *link, uint32_t lane, int rank,
                    uint64_t offset)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    struct fs_device_key device_key = {0};
    const struct fs_registration for_device = {&device_key, sizeof device_key};
    const struct fs_registration *key = NULL;
    struct leased *leased = NULL;
    if (!fs_node_has(link->rank))
        key = lease_to_adapter(window, link, offset, &leased);
    else if ((leased = lease_to_neighbour(window, link, offset, &device_key)) != NULL)
        key = &for_device;
    if (key == NULL || !add_holder(leased, (struct holder){link, lane, rank, false})) {
        memset(fs_link_post(link, FS_KIND_LEASE, lane, sizeof(struct fs_lease_name)), 0,
               sizeof(struct fs_lease_name));
        return;
    }

    const struct fs_lease_name name = name_of(window, leased, leased->count - 1);
    char *body = fs_link_post(link, FS_KIND_LEASE, lane, sizeof name + key->key_bytes);
    memcpy(body, &name, sizeof name);
    memcpy(body + sizeof name, key->key, key->key_bytes);
}

/* ---- Recalling ------------------------------------------------------------------------------ */

static bool on_return(struct fs_link *link, const struct fs_record *record)
{
    struct fs_lease_name name;
    if (link->context != fs_home() || !fs_record_read(record, &name, sizeof name))
        return false;

    /* The owner may have given up on a rank that it took for lost. */
    const struct fs_window *window = fs_window_find_any(name.window);
    if (window == NULL)
        return true;
    FS_LIST_EACH (node, &window->leases.recalled) {
        const struct leased *leased = FS_CONTAINER_OF(node, struct leased, in_recalled);
        if (leased->number != name.number)
            continue;
        if (name.holder >= leased->count || leased->holders[name.holder].link != link)
            return false;
        leased->holders[name.holder].has_returned = true;
        break;
    }
    return true;
}

static void recall(struct fs_window *window, struct leased *leased)
{
    tdelete(leased, &window->leases.tree, fs_range_compare);
    window->leases.count--;
    fs_list_append(&window->leases.recalled, &leased->in_recalled);
    for (uint32_t i = 0; i < leased->count; i++) {
        const struct holder *holder = &leased->holders[i];
        const struct fs_lease_name name = name_of(window, leased, i);
        memcpy(fs_link_post(holder->link, FS_KIND_RECALL, holder->lane, sizeof name), &name,
               sizeof name);
        fs_link_has_run_dry(holder->link); /* So the dead holders' times run together. */
    }
}

static struct leased *find_recalled(const struct fs_leases *leases, struct fs_range range,
                                    uint64_t newest)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a lease leaves the list before it is freed. */
    FS_LIST_EACH (node, &leases->recalled) {
        struct leased *leased = FS_CONTAINER_OF(node, struct leased, in_recalled);
        if (leased->number <= newest && fs_range_compare(&leased->range, &range) == 0)
            return leased;
    }
    return NULL;
}

/* During its waits, other threads may recall the same range, or attach it and lease it anew. */
void fs_leases_recall(struct fs_window *window, struct fs_range range)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    struct fs_leases *leases = &window->leases;
    for (struct fs_range *found; (found = fs_range_find(&leases->tree, range.start, range.bytes));)
        recall(window, (struct leased *)found);
    if (fs_list_empty(&leases->recalled))
        return;

    const uint64_t newest = leases->made, since_ns = fs_now_ns();
    for (struct leased *leased; (leased = find_recalled(leases, range, newest)) != NULL;) {
        leased->waiters++;
        for (uint32_t i = 0; i < leased->count; i++) {
            const struct holder *holder = &leased->holders[i];
            fs_window_await_letting_go(window, holder->rank, holder->link, &holder->has_returned,
                                       since_ns, true);
        }
        fs_list_remove(&leased->in_recalled);
        if (--leased->waiters == 0)
            destroy(leased);
    }
}

void fs_leases_clear(struct fs_window *window)
{
    FS_ASSERT(fs_list_empty(&window->leases.recalled));
    tdestroy(window->leases.tree, destroy);
    window->leases.tree = NULL;
}

void fs_leases_setup(void)
{
    fs_handle(FS_KIND_RETURN, on_return);
}
