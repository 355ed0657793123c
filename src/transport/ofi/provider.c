/* Opens the first of libfabric's providers and devices that works, and says what it can do. */
#include <rdma/fi_atomic.h>
#include <stdio.h>

#include "transport/ofi/candidate.h"
#include "transport/ofi/ofi.h"

#define MAX_RMA (1024 * FS_MIB)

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
    [FS_OFI_OTHER] = {16 * FS_KIB, 0, 64, {10000, 20000, 500}, {10000, 50000, 500}},
    [FS_OFI_LAYERED_TCP] = {16 * FS_KIB, 256 * FS_KIB, 16, {6500, 7000, 2500}, {6500, 22000, 3000}},
    [FS_OFI_TCP] =
        {FS_NET_TCP_PACKET, FS_NET_TCP_TAIL, 16, {6000, 6500, 4000}, {6000, 20000, 4000}},
    [FS_OFI_DETOUR] = {.max_packet = 16 * FS_KIB, .receives = 64},
    [FS_OFI_FABRIC] = {.max_packet = 8 * FS_KIB, .receives = 128},
    [FS_OFI_RDMA] = {.max_packet = 16 * FS_KIB, .receives = 64},
};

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

static void describe(const struct fs_ofi_candidate *chosen, struct fs_ofi_domain *domain)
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
        can->offload = chosen->medium == FS_OFI_RDMA;
        can->reaches_devices = (info->caps & FI_HMEM) && fs_ofi_is_adapter(chosen) &&
                               fs_net_services.cuda_device_of != NULL;
        can->atomics = info->caps & FI_ATOMIC ? find_atomics(domain->shared.domain) : 0;
    }

    can->is_adapter = fs_ofi_is_adapter(chosen);
    can->send = profile->send;
    can->put = can->get = profile->transfer;
    if (can->is_adapter)
        fs_net_estimate_fabric(chosen->gigabits, can);
    domain->receives = (unsigned)fs_min(profile->receives, info->rx_attr->size);
    /* The buffers take turns, so fewer stay in the cache. A stalled peer can hold one. */
    if (chosen->medium == FS_OFI_TCP)
        domain->receives = (unsigned)fs_min(domain->receives, (size_t)fs_net_services.ranks + 2);
    domain->loopback = chosen->loopback;
    domain->is_deaf = chosen->traits & FS_OFI_DEAF;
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

/* An adapter may refuse only the endpoint, as when its contexts have run out. */
static int try_a_port(struct fs_ofi_domain *domain)
{
    struct fs_ofi_port *port;
    const int error = fs_ofi_port_open(domain, &(struct fs_receiver){0}, &port);
    if (error == 0)
        fs_ofi_close_port(&port->net.base);
    return error;
}

/* If it succeeds, the domain takes over the candidate's `info`. */
static int open_candidate(struct fs_ofi_candidate *candidate, struct fs_ofi_domain *domain)
{
    struct fi_info *info = domain->info = candidate->info;
    struct fs_capabilities *can = &domain->base.capabilities;
    *can = (struct fs_capabilities){0};
    (void)snprintf(can->device, sizeof can->device, "%s/%s", info->fabric_attr->prov_name,
                   info->domain_attr->name);
    /* The hint only weeded out providers. As a default, it would slow every send. */
    info->tx_attr->op_flags = 0;

    int error = info->ep_attr->max_msg_size < FS_PACKET_MIN
                    ? -FI_EMSGSIZE
                    : fs_ofi_access_open(info, &domain->shared);
    if (error != 0)
        return error;
    const char *provider = info->fabric_attr->prov_name;
    const bool is_tcp = strcmp(provider, "net") == 0 || strcmp(provider, "tcp") == 0;
    domain->guard = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    domain->shared.guard = is_tcp && fi_version() < FI_VERSION(1, 19) ? &domain->guard : NULL;
    describe(candidate, domain);
    error = can->is_adapter ? try_a_port(domain) : 0;
    if (error == 0)
        candidate->info = NULL;
    else
        fs_ofi_access_close(&domain->shared);
    return error;
}

/* It tries every adapter, and then one TCP interface. */
static farside_status_t open_first(const struct fs_ofi_candidates *candidates,
                                   struct fs_ofi_domain *domain)
{
    const struct fs_ofi_candidate *best = candidates->at;
    const char *device = domain->base.capabilities.device;
    const bool has_adapter = fs_ofi_is_adapter(best);
    const bool may_use = has_adapter && fs_net_may_use_adapter(best->info->domain_attr->name);
    int error = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        struct fs_ofi_candidate *candidate = &candidates->at[i];
        const bool is_adapter = fs_ofi_is_adapter(candidate);
        /* An unknown provider would be one more way to the same adapter. */
        if (is_adapter ? !may_use : has_adapter && candidate->medium == FS_OFI_OTHER)
            continue;
        error = open_candidate(candidate, domain);
        if (error == 0)
            return FARSIDE_OK;
        fs_net_services.log(FS_LOG_WARN, "%s goes unused, since libfabric cannot open it: %s",
                            device, fi_strerror(-error));
        if (!is_adapter)
            break;
    }
    if (error == 0)
        return FS_NET_FAIL(FARSIDE_ERR_TRANSPORT, "libfabric has only adapters%s",
                           fs_net_lock_limit());
    return FS_NET_FAIL(FARSIDE_ERR_TRANSPORT, "libfabric cannot open %s: %s", device,
                       fi_strerror(-error));
}

farside_status_t fs_ofi_provider_open(struct fs_ofi_domain *domain)
{
    struct fs_ofi_candidates candidates;
    const int error = fs_ofi_candidates_list(&candidates);
    const farside_status_t status =
        error == 0
            ? open_first(&candidates, domain)
            : FS_NET_FAIL(FARSIDE_ERR_TRANSPORT,
                          "libfabric %u.%u has no provider for reliable messages between hosts: "
                          "%s (see FI_PROVIDER and FI_TCP_IFACE)",
                          FI_MAJOR(fi_version()), FI_MINOR(fi_version()), fi_strerror(-error));
    fs_ofi_candidates_free(&candidates);
    return status;
}
