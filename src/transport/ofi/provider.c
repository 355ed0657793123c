/* Chooses libfabric's provider and device, and says what they can do. */
#include <netinet/in.h>
#include <rdma/fi_atomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "transport/ofi/ofi.h"

#define API_VERSION FI_VERSION(1, 17)
#define MAX_RMA (1024 * FS_MIB)
#define PATH_LENGTH 128

/* From worst to best. */
enum medium {
    MEDIUM_OTHER, /* Used only if FI_PROVIDER leaves nothing else. */
    MEDIUM_LAYERED_TCP,
    MEDIUM_TCP,
    MEDIUM_FABRIC, /* A fast network, on which the provider may emulate RMA. */
    MEDIUM_RDMA
};

struct profile {
    size_t max_packet, max_tail;
    unsigned receives;
    struct fs_cost send, transfer; /* Zero for an adapter, whose link speed decides. */
};

/*
 * Without rxm, TCP moves a packet of any size straight between the socket and our buffers. rxm
 * turns to a rendezvous above 16 KiB, which pays on TCP only for a long tail.
 */
static const struct profile profiles[] = {
    [MEDIUM_OTHER] = {16 * FS_KIB, 0, 64, {10000, 20000, 500}, {10000, 50000, 500}},
    [MEDIUM_LAYERED_TCP] = {16 * FS_KIB, 256 * FS_KIB, 16, {6500, 7000, 2500}, {6500, 22000, 3000}},
    [MEDIUM_TCP] = {64 * FS_KIB, 256 * FS_KIB, 16, {6000, 6500, 4000}, {6000, 20000, 4000}},
    [MEDIUM_FABRIC] = {.max_packet = 8 * FS_KIB, .receives = 128},
    [MEDIUM_RDMA] = {.max_packet = 16 * FS_KIB, .receives = 64},
};

struct candidate {
    struct fi_info *info;
    enum medium medium;
    bool loopback;
    unsigned scope; /* How likely its address is to reach other hosts. Higher is better. */
    double gigabits;
    unsigned distance;
};

static enum medium medium_of(const struct fi_info *info)
{
    static const struct {
        const char *provider;
        enum medium medium;
    } known[] = {
        {"verbs;ofi_rxm", MEDIUM_RDMA},
        {"cxi", MEDIUM_RDMA},
        {"efa", MEDIUM_FABRIC},
        {"opx", MEDIUM_FABRIC},
        {"psm2", MEDIUM_FABRIC},
        {"net", MEDIUM_TCP},
        {"tcp", MEDIUM_TCP},
        {"tcp;ofi_rxm", MEDIUM_LAYERED_TCP},
        {"net;ofi_rxm", MEDIUM_LAYERED_TCP},
    };
    for (size_t i = 0; i < FS_COUNT_OF(known); i++)
        if (strcmp(info->fabric_attr->prov_name, known[i].provider) == 0)
            return known[i].medium;
    return MEDIUM_OTHER;
}

/*
 * A bridge mostly leads to containers, and a link-local address is valid only with its interface.
 */
static unsigned scope_of(const struct fi_info *info, bool loopback)
{
    char path[PATH_LENGTH];
    (void)snprintf(path, sizeof path, "/sys/class/net/%s/bridge", info->domain_attr->name);
    bool six = info->addr_format == FI_SOCKADDR_IN6 && info->src_addr != NULL;
    if (six && IN6_IS_ADDR_LINKLOCAL(&((const struct sockaddr_in6 *)info->src_addr)->sin6_addr))
        return 0;
    unsigned place = loopback ? 1 : access(path, F_OK) == 0 ? 2 : 3;
    return 2 * place + !six;
}

static struct candidate assess(struct fi_info *info)
{
    const char *device = info->domain_attr->name;
    struct candidate candidate = {
        .info = info, .medium = medium_of(info), .loopback = strcmp(device, "lo") == 0};
    candidate.scope = scope_of(info, candidate.loopback);

    /* TCP interfaces keep libfabric's order: a nearer one may well lead to another network. */
    if (candidate.medium < MEDIUM_FABRIC)
        return candidate;
    const struct fid_nic *nic = info->nic;
    if (nic != NULL && nic->link_attr != NULL)
        candidate.gigabits = (double)nic->link_attr->speed / 1e9;
    if (nic != NULL && nic->device_attr != NULL && nic->device_attr->name != NULL)
        device = nic->device_attr->name;
    candidate.distance = fs_net_services.distance(device);
    return candidate;
}

/* Speed comes before distance, or a near management port would beat the cluster's network. */
static bool better(const struct candidate *a, const struct candidate *b)
{
    if (a->medium != b->medium)
        return a->medium > b->medium;
    if (a->scope != b->scope)
        return a->scope > b->scope;
    if (a->gigabits != b->gigabits)
        return a->gigabits > b->gigabits;
    return a->distance < b->distance;
}

static bool ruled_out(const struct fi_info *info)
{
    /* Providers for shared memory, which are no network. */
    if (info->addr_format == FI_ADDR_STR && !(info->domain_attr->caps & FI_REMOTE_COMM))
        return true;

    /* The net provider became tcp in libfabric 1.18, and until then ignores that one's setting. */
    const char *wanted = getenv("FI_TCP_IFACE");
    return wanted != NULL && getenv("FI_NET_IFACE") == NULL &&
           strncmp(info->fabric_attr->prov_name, "net", strlen("net")) == 0 &&
           strcmp(info->domain_attr->name, wanted) != 0;
}

/* Lists what offers the capabilities, in a way that this driver can use. */
static int list_providers(uint64_t capabilities, struct fi_info **list)
{
    struct fi_info *hints = fi_allocinfo();
    if (hints == NULL)
        return -FI_ENOMEM;
    hints->caps = capabilities; /* FI_REMOTE_COMM would hide the loopback interface. */
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    /* Memory is registered on the first port's domain while that port is in use. */
    hints->domain_attr->threading = FI_THREAD_SAFE;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    if (capabilities & FI_RMA)
        hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;

    int error = fi_getinfo(API_VERSION, NULL, NULL, 0, hints, list);
    fi_freeinfo(hints);
    return error;
}

/*
 * Asks for ever less, and keeps the best of all answers. So an extra is used where the best
 * provider has it, and never leads to a worse one.
 */
static int choose(enum medium ceiling, struct candidate *best)
{
    static const uint64_t wishes[] = {FI_MSG | FI_RMA | FI_ATOMIC, FI_MSG | FI_RMA, FI_MSG};
    int error = -FI_ENODATA;
    for (size_t i = 0; i < FS_COUNT_OF(wishes) && best->medium != MEDIUM_RDMA; i++) {
        struct fi_info *list = NULL;
        int result = list_providers(wishes[i], &list);
        if (result != 0) {
            error = result;
            continue;
        }
        for (struct fi_info *info = list; info != NULL; info = info->next) {
            struct candidate candidate = assess(info);
            if (ruled_out(info) || candidate.medium > ceiling ||
                (best->info != NULL && !better(&candidate, best)))
                continue;
            candidate.info = fi_dupinfo(info);
            fi_freeinfo(best->info);
            *best = candidate;
        }
        fi_freeinfo(list);
    }
    return best->info != NULL ? 0 : error;
}

/* A provider may accept FI_ATOMIC and then have no operation at all. */
static unsigned find_atomics(struct fid_domain *domain)
{
    unsigned atomics = 0;
    for (unsigned op = 0; op < FS_COUNT_OF(fs_ofi_atomic_ops); op++) {
        struct fi_atomic_attr attributes;
        uint64_t form = op == FS_DRIVER_COMPARE_AND_SWAP ? FI_COMPARE_ATOMIC : FI_FETCH_ATOMIC;
        if (fi_query_atomic(domain, FI_UINT32, fs_ofi_atomic_ops[op], &attributes, form) == 0 &&
            fi_query_atomic(domain, FI_UINT64, fs_ofi_atomic_ops[op], &attributes, form) == 0)
            atomics |= 1U << op;
    }
    return atomics;
}

static void describe(const struct candidate *chosen, struct fs_ofi_domain *domain)
{
    const struct fi_info *info = chosen->info;
    const struct profile *profile = &profiles[chosen->medium];
    struct fs_capabilities *can = &domain->base.capabilities;
    size_t largest = info->ep_attr->max_msg_size;

    can->max_packet = fs_min(profile->max_packet, largest);
    if (info->tx_attr->iov_limit >= 2 && !fs_ofi_needs(domain, FI_MR_LOCAL))
        can->max_tail = fs_min(profile->max_tail, largest - can->max_packet);
    if (info->caps & FI_RMA) {
        can->max_rma = fs_min(MAX_RMA, largest);
        can->offload = chosen->medium == MEDIUM_RDMA;
        can->atomics = info->caps & FI_ATOMIC ? find_atomics(domain->shared.domain) : 0;
    }

    can->send = profile->send;
    can->put = can->get = profile->transfer;
    if (chosen->medium >= MEDIUM_FABRIC)
        fs_net_estimate_fabric(chosen->gigabits, can);
    domain->receives = (unsigned)fs_min(profile->receives, info->rx_attr->size);
    /* The buffers take turns, so fewer stay in the cache. A stalled peer can hold one. */
    if (chosen->medium == MEDIUM_TCP)
        domain->receives = (unsigned)fs_min(domain->receives, (size_t)fs_net_services.ranks + 2);
    domain->loopback = chosen->loopback;
}

int fs_ofi_access_open(struct fi_info *info, struct fs_ofi_access *access)
{
    struct fs_ofi_access opened = {0};
    int error = fi_fabric(info->fabric_attr, &opened.fabric, NULL);
    if (error != 0)
        return error;
    error = fi_domain(opened.fabric, info, &opened.domain, NULL);
    if (error == 0)
        *access = opened;
    else
        FS_OFI_CLOSE(opened.fabric);
    return error;
}

void fs_ofi_access_close(struct fs_ofi_access *access)
{
    FS_OFI_CLOSE(access->domain);
    FS_OFI_CLOSE(access->fabric);
}

farside_status_t fs_ofi_provider_open(struct fs_ofi_domain *domain)
{
    struct candidate best = {0};
    int error = choose(MEDIUM_RDMA, &best);
    if (best.info != NULL && best.medium >= MEDIUM_FABRIC &&
        !fs_net_may_use_adapter(best.info->domain_attr->name)) {
        fi_freeinfo(best.info);
        best = (struct candidate){0};
        (void)choose(MEDIUM_TCP, &best);
        /* Any other provider would be one more way to the same adapter. */
        if (best.medium == MEDIUM_OTHER) {
            fi_freeinfo(best.info);
            return FS_NET_FAIL(FARSIDE_ERR_TRANSPORT, "libfabric has only adapters%s",
                               fs_net_lock_limit());
        }
    }
    if (best.info == NULL)
        return FS_NET_FAIL(FARSIDE_ERR_TRANSPORT,
                           "libfabric %u.%u has no provider for reliable messages between hosts: "
                           "%s (see FI_PROVIDER and FI_TCP_IFACE)",
                           FI_MAJOR(fi_version()), FI_MINOR(fi_version()), fi_strerror(-error));

    char *device = domain->base.capabilities.device;
    (void)snprintf(device, sizeof domain->base.capabilities.device, "%s/%s",
                   best.info->fabric_attr->prov_name, best.info->domain_attr->name);
    /* The hint only weeded out providers. As a default, it would slow every send. */
    best.info->tx_attr->op_flags = 0;

    error = best.info->ep_attr->max_msg_size < FS_PACKET_MIN
                ? -FI_EMSGSIZE
                : fs_ofi_access_open(best.info, &domain->shared);
    if (error != 0) {
        fi_freeinfo(best.info);
        return FS_NET_FAIL(FARSIDE_ERR_TRANSPORT, "libfabric cannot open %s: %s", device,
                           fi_strerror(-error));
    }
    domain->info = best.info;
    describe(&best, domain);
    return FARSIDE_OK;
}
