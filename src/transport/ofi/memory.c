/*
 * Registration, in every mode that a provider may require. Those that need local buffers registered
 * cache them, and drop them when the memory is unmapped, so nothing is cached here.
 */
#include <string.h>

#include "transport/ofi/ofi.h"

struct registration {
    struct fs_registration base;
    struct fid_mr *region;
    struct fs_remote_key key;
};

/* For providers that let us choose. A key of 32 bits or fewer may come round again. */
static uint64_t next_key(struct fs_ofi_domain *domain)
{
    size_t bytes = domain->info->domain_attr->mr_key_size;
    uint64_t key = atomic_fetch_add_explicit(&domain->keys, 1, memory_order_relaxed);
    return bytes > 0 && bytes < sizeof key ? key % (UINT64_C(1) << 8 * bytes) : key;
}

static int register_once(struct fs_ofi_port *port, struct iovec memory, uint64_t uses,
                         struct fid_mr **region)
{
    struct fs_ofi_domain *domain = fs_ofi_domain_of(port);
    const int device = fs_net_device_of(&domain->base, memory.iov_base);
    const struct fi_mr_attr attributes = {.mr_iov = &memory,
                                          .iov_count = 1,
                                          .access = uses,
                                          .requested_key = next_key(domain),
                                          .iface = device >= 0 ? FI_HMEM_CUDA : FI_HMEM_SYSTEM,
                                          .device.cuda = device >= 0 ? device : 0};
    return fi_mr_regattr(port->access.domain, &attributes, 0, region);
}

int fs_ofi_register(struct fs_ofi_port *port, void *base, size_t bytes, uint64_t uses,
                    struct fid_mr **region)
{
    struct fs_ofi_domain *domain = fs_ofi_domain_of(port);
    struct fid_mr *made;
    int error = -FI_ENOKEY;
    for (unsigned tries = 0; error == -FI_ENOKEY && tries <= UINT16_MAX; tries++)
        error = (int)FS_OFI_GUARDED(&port->access,
                                    register_once(port, (struct iovec){base, bytes}, uses, &made));
    if (error != 0)
        return error;

    if (fs_ofi_needs(domain, FI_MR_ENDPOINT)) {
        error = fi_mr_bind(made, &port->ep->fid, 0);
        if (error == 0)
            error = fi_mr_enable(made);
    }
    if (error == 0)
        *region = made;
    else
        FS_OFI_CLOSE(made);
    return error;
}

bool fs_ofi_pin(struct fs_net_port *port, struct fs_net_buffer *buffer)
{
    const struct fs_capabilities *can = &port->base.domain->capabilities;
    uint64_t uses = FI_SEND | (can->max_rma > 0 ? FI_READ | FI_WRITE : 0);
    struct fid_mr *region = NULL;
    int error =
        fs_ofi_register((struct fs_ofi_port *)port, buffer->data, can->max_packet, uses, &region);
    buffer->pin = region;
    return error == 0;
}

void fs_ofi_unpin(struct fs_net_buffer *buffer)
{
    struct fid_mr *region = buffer->pin;
    FS_OFI_CLOSE(region);
}

farside_status_t fs_ofi_register_memory(struct fs_domain *domain, void *base, size_t bytes,
                                        struct fs_registration **result)
{
    struct fs_ofi_domain *ours = (struct fs_ofi_domain *)domain;
    struct fs_ofi_port *port = atomic_load_explicit(&ours->first, memory_order_acquire);
    if (port == NULL)
        return FS_NET_FAIL(FARSIDE_ERR_STATE, "memory can't be registered before a port is open");
    struct registration *registration = calloc(1, sizeof *registration);
    if (registration == NULL)
        return FS_NET_FAIL_MEMORY("a registration");

    int error =
        fs_ofi_register(port, base, bytes, FI_REMOTE_READ | FI_REMOTE_WRITE, &registration->region);
    if (error != 0) {
        free(registration);
        return FS_NET_FAIL(FARSIDE_ERR_TRANSPORT, "libfabric cannot register %zu bytes at %p: %s%s",
                           bytes, base, fi_strerror(-error), fs_net_lock_limit());
    }
    registration->key.key = fi_mr_key(registration->region);
    registration->key.origin = fs_ofi_needs(ours, FI_MR_VIRT_ADDR) ? 0 : (uintptr_t)base;
    registration->base = (struct fs_registration){&registration->key, sizeof registration->key};
    *result = &registration->base;
    return FARSIDE_OK;
}

void fs_ofi_deregister_memory(struct fs_domain *domain, struct fs_registration *base)
{
    const struct fs_ofi_access *shared = &((struct fs_ofi_domain *)domain)->shared;
    struct registration *registration = (struct registration *)base;
    (void)FS_OFI_GUARDED(shared, fi_close(&registration->region->fid));
    free(registration);
}

farside_status_t fs_ofi_unpack_key(struct fs_endpoint *endpoint, const void *key, size_t bytes,
                                   struct fs_remote_key **result)
{
    (void)endpoint;
    if (bytes != sizeof **result)
        return FS_NET_FAIL(FARSIDE_ERR_TRANSPORT, "a key of %zu bytes is not one of libfabric",
                           bytes);
    struct fs_remote_key *unpacked = malloc(bytes);
    if (unpacked == NULL)
        return FS_NET_FAIL_MEMORY("a remote key");
    *result = memcpy(unpacked, key, bytes);
    return FARSIDE_OK;
}

void fs_ofi_release_key(struct fs_endpoint *endpoint, struct fs_remote_key *key)
{
    (void)endpoint;
    free(key);
}
