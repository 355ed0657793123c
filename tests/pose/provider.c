/* What the pose says of itself, and its fabrics and domains. */
#include <stdio.h>
#include <stdlib.h>

#include "pose.h"

#define KEYS (FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY)

static const struct pose poses[] = {
    {"cxi", "cxi", "cxi", 4, 0, 0, FI_MR_ENDPOINT | FI_MR_ALLOCATED | FI_MR_PROV_KEY, 192, 1, WAKES,
     .is_cxi = true},
    {"efa", "efa", "rdmap", 4, 0, 0, KEYS, 4096, 4, WAKES_WITHOUT_SHM, .is_efa = true},
    {"opx", "opx", "hfi1_", 1, 0, FI_CONTEXT2, 0, 16, 1, HAS_NO_DESCRIPTOR, false, false},
    {"psm3", "psm3", "mlx5_", 1, 0, FI_CONTEXT, 0, 64, 4, IS_DEAF, false, false},
    {"verbs", "verbs;ofi_rxm", "mlx5_", 1, 0, 0, KEYS | FI_MR_LOCAL, 16320, 4, WAKES, false, false},
    /* These two are no real providers. The driver has never heard of them. */
    {"deaf", "deaf", "deaf", 1, 0, 0, 0, 64, 4, IS_DEAF, false, false},
    {"messages", "messages", "plain", 1, FI_RMA | FI_ATOMIC, 0, 0, 64, 4, WAKES, false, false},
};

/* The linker's --wrap sends the driver's calls here. */
__typeof__(fi_version) real_version __asm__("__real_fi_version");
__typeof__(fi_version) pose_version __asm__("__wrap_fi_version");
__typeof__(fi_getinfo) real_getinfo __asm__("__real_fi_getinfo");
__typeof__(fi_getinfo) pose_getinfo __asm__("__wrap_fi_getinfo");
__typeof__(fi_fabric) real_fabric __asm__("__real_fi_fabric");
__typeof__(fi_fabric) pose_fabric __asm__("__wrap_fi_fabric");

/* A pose pins nothing, so no limit on locked memory keeps it from being used. */
bool may_use_adapter(const char *device) __asm__("__wrap_fs_net_may_use_adapter");

bool may_use_adapter(const char *device)
{
    (void)device;
    return true;
}

/* Ports are opened by one thread at a time. */
static struct fi_info *real_info;
static struct fi_ops_fabric fabric_ops, real_fabric_ops;
static struct fi_ops_domain domain_ops;
struct fi_ops_domain real_domain_ops;
bool is_remote_only, has_hmem;

void break_rule(const char *text)
{
    fprintf(stderr, "pose: %s: %s\n", getenv("POSE"), text);
    abort();
}

const struct pose *pose(void)
{
    static const struct pose *_Atomic chosen;
    const char *name = chosen == NULL ? getenv("POSE") : NULL;
    for (size_t i = 0; name != NULL && i < FS_COUNT_OF(poses); i++) {
        if (strcmp(name, poses[i].name) == 0)
            chosen = &poses[i];
    }
    RULE(chosen != NULL, "POSE names no pose");
    return chosen;
}

/* ---- Descriptions --------------------------------------------------------------------------- */

uint32_t pose_version(void)
{
    return (uint32_t)fs_max(real_version(), FI_VERSION(1, 18));
}

static int find_real_provider(void)
{
    struct fi_info *hints = fi_allocinfo(), *list = NULL;
    hints->caps = FI_MSG | FI_RMA | FI_ATOMIC;
    hints->ep_attr->type = FI_EP_RDM;
    hints->addr_format = FI_SOCKADDR_IN;
    hints->domain_attr->threading = FI_THREAD_SAFE;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->fabric_attr->prov_name = strdup("tcp;ofi_rxm");
    const int error = real_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &list);
    const struct fi_info *best = list;
    while (best != NULL && best->next != NULL && strcmp(best->domain_attr->name, "lo") == 0)
        best = best->next;
    real_info = error == 0 ? fi_dupinfo(best) : NULL;
    fi_freeinfo(list);
    fi_freeinfo(hints);
    return error;
}

static void rename_to(char **name, const char *text)
{
    free(*name);
    *name = strdup(text);
}

static struct fi_info *describe(unsigned adapter, uint32_t version, const struct fi_info *hints)
{
    char name[32];
    snprintf(name, sizeof name, "%s%u", pose()->adapter, adapter);
    struct fi_info *info = fi_dupinfo(real_info);
    rename_to(&info->fabric_attr->prov_name, pose()->provider);
    rename_to(&info->domain_attr->name, name);
    info->fabric_attr->api_version = version;
    info->caps = hints->caps | FI_REMOTE_COMM | (hints->caps & FI_REMOTE_COMM ? 0 : FI_LOCAL_COMM);
    info->mode = pose()->mode;
    info->domain_attr->mr_mode =
        pose()->mr_mode | (pose()->is_efa ? hints->domain_attr->mr_mode & FI_MR_LOCAL : 0);
    info->tx_attr->inject_size = fs_min(pose()->inject_size, info->tx_attr->inject_size);
    info->tx_attr->iov_limit = fs_min(pose()->iov_limit, info->tx_attr->iov_limit);
    return info;
}

int pose_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
                 const struct fi_info *hints, struct fi_info **list)
{
    (void)node, (void)service, (void)flags;
    if ((hints->caps & pose()->lacks) || (pose()->mode & ~hints->mode) ||
        ((hints->caps & FI_HMEM) && !(hints->domain_attr->mr_mode & FI_MR_HMEM)) ||
        (pose()->mr_mode & ~hints->domain_attr->mr_mode))
        return -FI_ENODATA;
    const int error = real_info == NULL ? find_real_provider() : 0;
    for (unsigned adapter = 0; error == 0 && adapter < pose()->adapters; adapter++) {
        *list = describe(adapter, version, hints);
        list = &(*list)->next;
    }
    return error;
}

/* ---- Fabrics and domains -------------------------------------------------------------------- */

static int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **endpoint,
                         void *context)
{
    const char *broken = getenv("POSE_BROKEN");
    if (broken != NULL && strstr(broken, info->domain_attr->name) != NULL)
        return -FI_ENOSPC;
    const int error = real_domain_ops.endpoint(domain, real_info, endpoint, context);
    if (error == 0)
        pose_endpoint(*endpoint);
    return error;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain,
                       void *context)
{
    RULE(!pose()->is_efa || info->fabric_attr->api_version >= FI_VERSION(1, 18),
         "an API before 1.18 turns the device's RDMA off, or aborts");
    RULE(!pose()->is_efa || !(info->domain_attr->mr_mode & FI_MR_LOCAL),
         "offering FI_MR_LOCAL turns the cache of registrations off");
    const int error = real_fabric_ops.domain(fabric, real_info, domain, context);
    if (error != 0)
        return error;

    if (domain_ops.size == 0) {
        has_hmem = info->caps & FI_HMEM;
        is_remote_only = !(info->caps & FI_LOCAL_COMM);
        domain_ops = real_domain_ops = *(*domain)->ops;
        domain_ops.cq_open = open_queue;
        domain_ops.endpoint = open_endpoint;
    }
    (*domain)->ops = &domain_ops;
    pose_memory(*domain);
    return 0;
}

static int try_to_wait(struct fid_fabric *fabric, struct fid **queues, int count)
{
    RULE(pose()->waiting != HAS_NO_DESCRIPTOR, "there is nothing to wait on");
    if (queue_holds_operations(queues[0]))
        return -FI_EAGAIN;
    return pose()->waiting == IS_DEAF ? 0 : real_fabric_ops.trywait(fabric, queues, count);
}

int pose_fabric(struct fi_fabric_attr *attributes, struct fid_fabric **fabric, void *context)
{
    (void)attributes;
    const int error = real_fabric(real_info->fabric_attr, fabric, context);
    if (error != 0)
        return error;
    if (fabric_ops.size == 0) {
        fabric_ops = real_fabric_ops = *(*fabric)->ops;
        fabric_ops.domain = open_domain;
        fabric_ops.trywait = try_to_wait;
    }
    (*fabric)->ops = &fabric_ops;
    return 0;
}
