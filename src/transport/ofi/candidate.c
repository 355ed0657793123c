#include "transport/ofi/candidate.h"

#include <netinet/in.h>
#include <rdma/fi_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "transport/module/module.h"

/* Below this version, efa leaves the RDMA of some devices unused, and aborts on others. */
#define API_VERSION FI_VERSION(1, 18)
#define PATH_LENGTH 128

/* ---- Judging one ---------------------------------------------------------------------------- */

static const struct {
    const char *provider;
    enum fs_ofi_medium medium;
    unsigned traits;
} known[] = {
    {"verbs;ofi_rxm", FS_OFI_RDMA, 0},
    {"cxi", FS_OFI_RDMA, FS_OFI_ONE_NETWORK},
    {"efa", FS_OFI_FABRIC, FS_OFI_ONE_NETWORK | FS_OFI_LEAN},
    {"opx", FS_OFI_FABRIC, 0},
    {"psm2", FS_OFI_FABRIC, FS_OFI_DEAF},
    {"psm3", FS_OFI_OTHER, FS_OFI_DEAF},
    {"net", FS_OFI_TCP, 0},
    {"tcp", FS_OFI_TCP, 0},
    {"tcp;ofi_rxm", FS_OFI_LAYERED_TCP, 0},
    {"net;ofi_rxm", FS_OFI_LAYERED_TCP, 0},
};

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

/* hwloc knows some adapters only by their place on the bus. */
static unsigned distance_of(const struct fi_info *info)
{
    const struct fid_nic *nic = info->nic;
    if (nic != NULL && nic->bus_attr != NULL && nic->bus_attr->bus_type == FI_BUS_PCI) {
        const struct fi_pci_attr *pci = &nic->bus_attr->attr.pci;
        char place[PATH_LENGTH];
        (void)snprintf(place, sizeof place, "%04x:%02x:%02x.%x", pci->domain_id, pci->bus_id,
                       pci->device_id, pci->function_id);
        return fs_net_services.distance(place);
    }
    const bool has_name = nic != NULL && nic->device_attr != NULL && nic->device_attr->name != NULL;
    return fs_net_services.distance(has_name ? nic->device_attr->name : info->domain_attr->name);
}

static struct fs_ofi_candidate assess(struct fi_info *info)
{
    const char *device = info->domain_attr->name;
    struct fs_ofi_candidate candidate = {.info = info, .loopback = strcmp(device, "lo") == 0};
    candidate.scope = scope_of(info, candidate.loopback);
    for (size_t i = 0; i < FS_COUNT_OF(known); i++) {
        if (strcmp(info->fabric_attr->prov_name, known[i].provider) == 0) {
            candidate.medium = known[i].medium;
            candidate.traits = known[i].traits;
        }
    }
    if (candidate.medium == FS_OFI_RDMA && fs_net_is_omni_path(device))
        candidate.medium = FS_OFI_DETOUR;

    /* TCP interfaces keep libfabric's order: a nearer one may well lead to another network. */
    if (!fs_ofi_is_adapter(&candidate))
        return candidate;
    const struct fi_link_attr *link = info->nic != NULL ? info->nic->link_attr : NULL;
    if (link != NULL)
        candidate.gigabits = (double)link->speed / 1e9;
    /* The fabric's name is then its subnet. On Ethernet, nothing says which adapters can meet. */
    if (link != NULL && link->network_type != NULL && strcmp(link->network_type, "InfiniBand") == 0)
        candidate.traits |= FS_OFI_ONE_NETWORK;
    candidate.distance = distance_of(info);
    return candidate;
}

/* Speed comes before distance, or a near management port would beat the cluster's network. */
static bool better(const struct fs_ofi_candidate *a, const struct fs_ofi_candidate *b)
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

/* ---- The list ------------------------------------------------------------------------------- */

/* Lists what offers the capabilities, in a way that this driver can use. */
static int ask(uint64_t capabilities, bool lean, struct fi_info **list)
{
    struct fi_info *hints = fi_allocinfo();
    if (hints == NULL)
        return -FI_ENOMEM;
    /* FI_REMOTE_COMM would hide the loopback interface from any other provider. */
    hints->caps = capabilities | (lean ? FI_REMOTE_COMM : 0);
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    /* Memory is registered on the first port's domain while that port is in use. */
    hints->domain_attr->threading = FI_THREAD_SAFE;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
                                  FI_MR_ENDPOINT | (lean ? 0 : FI_MR_LOCAL) |
                                  (capabilities & FI_HMEM ? FI_MR_HMEM : 0);
    if (capabilities & FI_RMA)
        hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;

    const uint32_t version = (uint32_t)fs_min(fi_version(), API_VERSION);
    const int error = fi_getinfo(version, NULL, NULL, 0, hints, list);
    fi_freeinfo(hints);
    return error;
}

static bool is_same_kind(const struct fi_info *a, const struct fi_info *b)
{
    return strcmp(a->fabric_attr->prov_name, b->fabric_attr->prov_name) == 0 &&
           a->addr_format == b->addr_format;
}

/* It goes behind those that are as good, and not in at all if its device is there already. */
static int insert(struct fs_ofi_candidates *candidates, struct fs_ofi_candidate candidate)
{
    size_t place = 0;
    for (; place < candidates->count && !better(&candidate, &candidates->at[place]); place++) {
        const struct fi_info *other = candidates->at[place].info;
        if (is_same_kind(other, candidate.info) &&
            strcmp(other->domain_attr->name, candidate.info->domain_attr->name) == 0)
            return 0;
    }

    struct fs_ofi_candidate *at = reallocarray(candidates->at, candidates->count + 1, sizeof *at);
    if (at != NULL)
        candidates->at = at;
    if (at == NULL || (candidate.info = fi_dupinfo(candidate.info)) == NULL)
        return -FI_ENOMEM;
    memmove(&at[place + 1], &at[place], (candidates->count++ - place) * sizeof *at);
    at[place] = candidate;
    return 0;
}

/*
 * Providers with FS_OFI_LEAN need hints of their own. This adds either those or the others, and
 * sets
 * `*has_passed` if the answer had some of the other kind.
 */
static int add(struct fs_ofi_candidates *candidates, uint64_t capabilities, bool lean,
               bool *has_passed)
{
    struct fi_info *list = NULL;
    int error = ask(capabilities, lean, &list);
    for (struct fi_info *info = list; info != NULL && error == 0; info = info->next) {
        const struct fs_ofi_candidate candidate = assess(info);
        if (lean != !!(candidate.traits & FS_OFI_LEAN))
            *has_passed = true;
        else if (!ruled_out(info))
            error = insert(candidates, candidate);
    }
    fi_freeinfo(list);
    return error;
}

static bool can_stand_in(const struct fs_ofi_candidate *a, const struct fs_ofi_candidate *best)
{
    return (a->traits & best->traits & FS_OFI_ONE_NETWORK) && !better(best, a) &&
           is_same_kind(a->info, best->info) &&
           strcmp(a->info->fabric_attr->name, best->info->fabric_attr->name) == 0;
}

/* The ranks of a node take turns at the adapters that are equally good. */
static void spread(struct fs_ofi_candidates *candidates)
{
    struct fs_ofi_candidate *at = candidates->at;
    const struct fs_ofi_candidate best = at[0];
    size_t equals = 0;
    for (size_t i = 0; i < candidates->count; i++)
        equals += can_stand_in(&at[i], &best);

    size_t turn = equals > 0 ? (size_t)fs_net_services.place % equals : 0;
    for (size_t i = 0; i < candidates->count; i++) {
        if (can_stand_in(&at[i], &best) && turn-- == 0) {
            at[0] = at[i];
            at[i] = best;
            return;
        }
    }
}

/* It asks for ever less. So an extra is used where a provider has it, and costs no better one. */
int fs_ofi_candidates_list(struct fs_ofi_candidates *candidates)
{
    static const uint64_t wishes[] = {FI_MSG | FI_RMA | FI_ATOMIC | FI_HMEM,
                                      FI_MSG | FI_RMA | FI_HMEM, FI_MSG | FI_RMA | FI_ATOMIC,
                                      FI_MSG | FI_RMA, FI_MSG};
    int error = -FI_ENODATA;
    *candidates = (struct fs_ofi_candidates){0};
    for (size_t i = 0; i < FS_COUNT_OF(wishes); i++) {
        bool has_lean = false;
        if ((wishes[i] & FI_HMEM) && fs_net_services.cuda_device_of == NULL)
            continue;
        int result = add(candidates, wishes[i], false, &has_lean);
        if (has_lean)
            result = add(candidates, wishes[i], true, &has_lean);
        error = result != 0 ? result : error;
    }
    if (candidates->count == 0)
        return error;
    spread(candidates);
    return 0;
}

void fs_ofi_candidates_free(struct fs_ofi_candidates *candidates)
{
    for (size_t i = 0; i < candidates->count; i++)
        fi_freeinfo(candidates->at[i].info);
    free(candidates->at);
}
