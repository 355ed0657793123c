/*
 * Registration in the pose's modes. The real provider needs none of them, and counts offsets from a
 * region's start. So where addresses are virtual, that start travels in the key.
 */
#include <dlfcn.h>
#include <stdlib.h>

#include "../cuda/stand_in.h"
#include "pose.h"

#define NUMBER_BITS 16
#define NUMBERS (UINT64_C(1) << NUMBER_BITS)

/* No longer local buffer can be pinned, as under a low `ulimit -l`. */
#define PIN_LIMIT (256 * FS_KIB)

struct region {
    struct fid_mr base;
    struct fid_mr *real;
    uintptr_t start, end;
    uint64_t uses, key;
    bool is_bound, is_enabled;
};

static struct fi_ops_mr memory_ops, real_memory_ops;

static bool needs(int mode)
{
    return pose()->mr_mode & mode;
}

static void enable(struct region *region)
{
    region->is_enabled = true;
    region->base.key = region->key;
}

static int bind_region(struct fid *fid, struct fid *endpoint, uint64_t flags)
{
    RULE(needs(FI_MR_ENDPOINT) && endpoint->fclass == FI_CLASS_EP && flags == 0,
         "a region is bound to something that it can't be");
    ((struct region *)fid)->is_bound = true;
    return 0;
}

static int control_region(struct fid *fid, int command, void *arg)
{
    (void)arg;
    RULE(command == FI_ENABLE && ((struct region *)fid)->is_bound, "an unbound region is enabled");
    enable((struct region *)fid);
    return 0;
}

static int close_region(struct fid *fid)
{
    struct region *region = (struct region *)fid;
    RULE(region->is_enabled, "a region was never enabled");
    const int error = fi_close(&region->real->fid);
    free(region);
    return error;
}

void *reach_through_adapter(const void *address)
{
    const struct stand_in *cuda = dlsym(RTLD_DEFAULT, "stand_in");
    return cuda != NULL ? cuda->alias(address) : (void *)address;
}

static int register_region(struct fid *domain, const struct fi_mr_attr *asked, uint64_t flags,
                           struct fid_mr **result)
{
    const void *start = asked->mr_iov->iov_base, *alias = reach_through_adapter(start);
    const size_t bytes = asked->mr_iov->iov_len;
    const uint64_t uses = asked->access;
    uint64_t key = asked->requested_key;
    void *context = asked->context;
    RULE(asked->iov_count == 1, "a region has several parts");
    RULE((asked->iface == FI_HMEM_CUDA) == (alias != start),
         "a region names the wrong kind of memory");
    RULE(alias == start || has_hmem, "a device's memory is registered without FI_HMEM");

    static struct fi_ops ops = {
        .size = sizeof ops, .close = close_region, .bind = bind_region, .control = control_region};
    static _Atomic uint64_t numbers;
    if ((uses & (FI_READ | FI_WRITE)) && bytes > PIN_LIMIT)
        return -FI_ENOMEM;

    struct fid_mr *real;
    int error;
    do {
        key = needs(FI_MR_PROV_KEY) ? numbers++ % NUMBERS : key;
        error = real_memory_ops.reg(domain, alias, bytes, uses, asked->offset, key, flags, &real,
                                    context);
    } while (error == -FI_ENOKEY && needs(FI_MR_PROV_KEY));
    struct region *region = error == 0 ? malloc(sizeof *region) : NULL;
    if (region == NULL)
        return error != 0 ? error : -FI_ENOMEM;

    *region = (struct region){{{FI_CLASS_MR, context, &ops}, region, FI_KEY_NOTAVAIL},
                              real,
                              (uintptr_t)start,
                              (uintptr_t)start + bytes,
                              uses,
                              .key = key};
    if (needs(FI_MR_VIRT_ADDR))
        region->key |= (uint64_t)(uintptr_t)start << NUMBER_BITS;
    if (!needs(FI_MR_ENDPOINT))
        enable(region);
    *result = &region->base;
    return 0;
}

void pose_memory(struct fid_domain *domain)
{
    if (memory_ops.size == 0) {
        memory_ops = real_memory_ops = *domain->mr;
        memory_ops.reg = NULL;
        memory_ops.regattr = register_region;
    }
    domain->mr = &memory_ops;
}

void check_local(void *const *descriptors, size_t index, const void *base, size_t bytes,
                 uint64_t use)
{
    if (!needs(FI_MR_LOCAL) && reach_through_adapter(base) == base) {
        RULE(descriptors == NULL, "a list of no descriptors would be read as a region");
        return;
    }
    const struct region *region = descriptors != NULL ? descriptors[index] : NULL;
    RULE(region != NULL && region->is_enabled, "a local buffer is not registered");
    RULE((uintptr_t)base >= region->start && (uintptr_t)base + bytes <= region->end,
         "a local buffer lies outside its region");
    RULE(region->uses & use, "a region is used in a way that it was not registered for");
}

void translate_remote(uint64_t *address, uint64_t *key)
{
    RULE(*key != FI_KEY_NOTAVAIL, "a key was taken before its region was enabled");
    if (!needs(FI_MR_VIRT_ADDR))
        return;
    RULE(*address >= *key >> NUMBER_BITS, "an offset is given where an address is needed");
    *address -= *key >> NUMBER_BITS;
    *key %= NUMBERS;
}
