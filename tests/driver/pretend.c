/*
 * Linked into a copy of the libfabric driver, this makes TCP pass for providers that no test
 * machine has. PRETEND picks one:
 *
 *     messages  has no RMA
 *     strict    has every registration mode, as cxi and efa between them do, and can't pin a large
 *               local buffer
 */
#include <rdma/fi_domain.h>
#include <rdma/fi_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

#define PIN_LIMIT (256 * FS_KIB)

/* The linker's --wrap sends the driver's calls here. */
__typeof__(fi_getinfo) real_getinfo __asm__("__real_fi_getinfo");
__typeof__(fi_getinfo) pretend_getinfo __asm__("__wrap_fi_getinfo");
__typeof__(fi_fabric) real_fabric __asm__("__real_fi_fabric");
__typeof__(fi_fabric) pretend_fabric __asm__("__wrap_fi_fabric");

struct region {
    struct fi_ops ops;
    struct fi_ops *real_ops;
    uint64_t key; /* Withheld until the region is enabled. */
    bool bound, enabled;
};

/* The rig opens ports on one thread. */
static struct fi_ops_fabric fabric_ops, *real_fabric_ops;
static struct fi_ops_mr memory_ops, *real_memory_ops;

static bool pretending(const char *kind)
{
    const char *chosen = getenv("PRETEND");
    return chosen != NULL && strcmp(chosen, kind) == 0;
}

static int bind_region(struct fid *fid, struct fid *endpoint, uint64_t flags)
{
    struct region *region = fid->context;
    region->bound = endpoint->fclass == FI_CLASS_EP && flags == 0;
    return region->bound ? 0 : -FI_EINVAL;
}

static int control_region(struct fid *fid, int command, void *arg)
{
    (void)arg;
    struct region *region = fid->context;
    if (command != FI_ENABLE || !region->bound)
        return -FI_EINVAL;
    region->enabled = true;
    ((struct fid_mr *)fid)->key = region->key;
    return 0;
}

static int close_region(struct fid *fid)
{
    struct region *region = fid->context;
    if (!region->enabled) {
        fputs("a region was never enabled\n", stderr);
        abort();
    }
    fid->ops = region->real_ops;
    free(region);
    return fi_close(fid);
}

static int register_region(struct fid *domain, const void *base, size_t bytes, uint64_t uses,
                           uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **result,
                           void *context)
{
    if ((uses & (FI_READ | FI_WRITE)) != 0 && bytes > PIN_LIMIT)
        return -FI_ENOMEM;
    struct region *region = calloc(1, sizeof *region);
    int error = region == NULL ? -FI_ENOMEM
                               : real_memory_ops->reg(domain, base, bytes, uses, offset, key, flags,
                                                      result, context);
    if (error != 0) {
        free(region);
        return error;
    }

    struct fid_mr *made = *result;
    region->ops = (struct fi_ops){.size = sizeof region->ops,
                                  .close = close_region,
                                  .bind = bind_region,
                                  .control = control_region};
    region->real_ops = made->fid.ops;
    region->key = made->key;
    made->fid.ops = &region->ops;
    made->fid.context = region;
    made->key = FI_KEY_NOTAVAIL;
    return 0;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain,
                       void *context)
{
    int error = real_fabric_ops->domain(fabric, info, domain, context);
    if (error != 0)
        return error;
    real_memory_ops = (*domain)->mr;
    memory_ops = *real_memory_ops;
    memory_ops.reg = register_region;
    (*domain)->mr = &memory_ops;
    return 0;
}

int pretend_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    int error = real_fabric(attr, fabric, context);
    if (error != 0 || !pretending("strict"))
        return error;
    real_fabric_ops = (*fabric)->ops;
    fabric_ops = *real_fabric_ops;
    fabric_ops.domain = open_domain;
    (*fabric)->ops = &fabric_ops;
    return 0;
}

int pretend_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
                    const struct fi_info *hints, struct fi_info **info)
{
    const int modes =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    bool strict = pretending("strict");
    if ((pretending("messages") && (hints->caps & (FI_RMA | FI_ATOMIC)) != 0) ||
        (strict && (hints->domain_attr->mr_mode & modes) != modes))
        return -FI_ENODATA;

    int error = real_getinfo(version, node, service, flags, hints, info);
    for (struct fi_info *each = error == 0 && strict ? *info : NULL; each; each = each->next)
        each->domain_attr->mr_mode = modes;
    return error;
}
