#include "window/lease.h"

#include "link/offer.h"
#include "link/receive.h"
#include "window/wait.h"

/* Each takes pinned pages, and an entry in the adapter's tables. */
#define MOST_LEASED_REGIONS 4096

struct holder {
    struct fs_link *link;
    uint32_t lane;
    int rank; /* Of the window. */
    bool has_returned;
};

struct leased {
    struct fs_range range;
    uint64_t number;
    struct fs_list in_all;
    struct fs_registration *registrations[FS_DRIVERS];
    struct holder *holders;
    uint32_t count;
};

static struct fs_lease_name name_of(const struct fs_window *window, const struct leased *leased,
                                    uint32_t holder)
{
    return (struct fs_lease_name){leased->range, leased->number, window->id, holder};
}

static void destroy(struct fs_leases *leases, struct leased *leased)
{
    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++) {
        struct fs_domain *domain = fs_transport.domains[id];
        if (leased->registrations[id] != NULL)
            domain->driver->deregister_memory(domain, leased->registrations[id]);
    }
    fs_list_remove(&leased->in_all);
    leases->count--;
    free(leased->holders);
    free(leased);
}

/* ---- Granting ------------------------------------------------------------------------------- */

static struct leased *find_or_add(struct fs_leases *leases, struct fs_range region)
{
    /* One that only overlaps is of a region that another thread is detaching. */
    struct leased *leased =
        (struct leased *)fs_range_find(&leases->tree, region.start, region.bytes);
    if (leased != NULL)
        return memcmp(&leased->range, &region, sizeof region) == 0 ? leased : NULL;
    if (leases->count == MOST_LEASED_REGIONS || (leased = malloc(sizeof *leased)) == NULL)
        return NULL;

    *leased = (struct leased){region, .number = ++leases->made};
    if (tsearch(leased, &leases->tree, fs_range_compare) == NULL) {
        free(leased);
        return NULL;
    }
    fs_list_append(&leases->all, &leased->in_all);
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

void fs_lease_grant(struct fs_window *window, struct fs_link *link, uint32_t lane, int rank,
                    uint64_t offset)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    const struct fs_range *region =
        window->regions.closed ? NULL : fs_range_find(&window->regions.tree, offset, 1);
    struct leased *leased = region != NULL ? find_or_add(&window->leases, *region) : NULL;
    const struct fs_registration *key = leased != NULL ? register_for(leased, link) : NULL;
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

/* Those that are being recalled come first in the list. */
static bool on_return(struct fs_link *link, const struct fs_record *record)
{
    struct fs_lease_name name;
    if (link->context != fs_home() || !fs_record_read(record, &name, sizeof name))
        return false;

    /* The owner may have given up on a rank that it took for lost. */
    const struct fs_window *window = fs_window_find_any(record->id);
    if (window == NULL)
        return true;
    FS_LIST_EACH (node, &window->leases.all) {
        const struct leased *leased = FS_CONTAINER_OF(node, struct leased, in_all);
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
    fs_list_remove(&leased->in_all);
    fs_list_append(window->leases.all.next, &leased->in_all);
    for (uint32_t i = 0; i < leased->count; i++) {
        const struct holder *holder = &leased->holders[i];
        const struct fs_lease_name name = name_of(window, leased, i);
        memcpy(fs_link_post(holder->link, FS_KIND_RECALL, holder->lane, sizeof name), &name,
               sizeof name);
        fs_link_ship(holder->link);
    }

    const uint64_t since_ns = fs_now_ns();
    for (uint32_t i = 0; i < leased->count; i++) {
        const struct holder *holder = &leased->holders[i];
        fs_window_await_letting_go(window, holder->rank, holder->link, &holder->has_returned,
                                   since_ns, true);
    }
    destroy(&window->leases, leased);
}

void fs_leases_recall(struct fs_window *window, struct fs_range range)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    /* Another thread may attach the range again during a wait, and lease it anew. */
    const uint64_t newest = window->leases.made;
    for (struct leased *leased; (leased = (struct leased *)fs_range_find(
                                     &window->leases.tree, range.start, range.bytes)) != NULL &&
                                leased->number <= newest;)
        recall(window, leased);
}

void fs_leases_clear(struct fs_window *window)
{
    FS_LIST_EACH (node, &window->leases.all) {
        struct leased *leased = FS_CONTAINER_OF(node, struct leased, in_all);
        tdelete(leased, &window->leases.tree, fs_range_compare);
        destroy(&window->leases, leased);
    }
}

void fs_leases_setup(void)
{
    fs_handle(FS_KIND_RETURN, on_return);
}
