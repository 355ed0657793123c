/* The UCX driver's table, its domain, and registered memory. */
#include "transport/module/port.h"
#include "transport/ucx/ucx.h"

struct registration {
    struct fs_registration base;
    ucp_mem_h memory;
};

extern FS_NET_EXPORT const struct fs_driver fs_driver_module;

static ucp_context_h context_of(struct fs_domain *domain)
{
    return ((struct fs_ucx_domain *)domain)->context;
}

static farside_status_t open_domain(const struct fs_services *services, struct fs_domain **result)
{
    fs_net_services = *services;
    struct fs_ucx_domain *domain = calloc(1, sizeof(*domain));
    if (domain == NULL)
        return FS_NET_FAIL_MEMORY("the UCX driver");

    farside_status_t status = fs_ucx_context_open(domain);
    if (status != FARSIDE_OK) {
        free(domain);
        return status;
    }
    domain->base.driver = &fs_driver_module;
    *result = &domain->base;
    return FARSIDE_OK;
}

static void close_domain(struct fs_domain *domain)
{
    /* Dropped operations may still hold cached registrations, which UCX would warn of. */
    fs_ucx_hush(true);
    ucp_cleanup(context_of(domain));
    fs_ucx_hush(false);
    free(domain);
}

static farside_status_t register_memory(struct fs_domain *domain, void *base, size_t bytes,
                                        struct fs_registration **result)
{
    struct registration *registration = calloc(1, sizeof(*registration));
    if (registration == NULL)
        return FS_NET_FAIL_MEMORY("a registration");

    ucp_mem_map_params_t params = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
        .address = base,
        .length = bytes,
    };
    if (fs_net_device_of(domain, base) >= 0) {
        params.field_mask |= UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE;
        params.memory_type = UCS_MEMORY_TYPE_CUDA;
    }
    /* The caller may have a fallback, so whether to speak of a failure is its decision. */
    fs_ucx_hush(true);
    ucs_status_t error = ucp_mem_map(context_of(domain), &params, &registration->memory);
    fs_ucx_hush(false);
    if (error != UCS_OK)
        goto err_free;

    void *key;
    error = ucp_rkey_pack(context_of(domain), registration->memory, &key,
                          &registration->base.key_bytes);
    if (error != UCS_OK)
        goto err_unmap;
    registration->base.key = key;
    *result = &registration->base;
    return FARSIDE_OK;

err_unmap:
    (void)ucp_mem_unmap(context_of(domain), registration->memory);
err_free:
    free(registration);
    return FS_NET_FAIL(FARSIDE_ERR_TRANSPORT, "UCX cannot register %zu bytes at %p: %s%s", bytes,
                       base, ucs_status_string(error), fs_net_lock_limit());
}

static void deregister_memory(struct fs_domain *domain, struct fs_registration *base)
{
    ucp_rkey_buffer_release((void *)base->key);
    (void)ucp_mem_unmap(context_of(domain), ((struct registration *)base)->memory);
    free(base);
}

static void release_key(struct fs_endpoint *endpoint, struct fs_remote_key *remote_key)
{
    (void)endpoint;
    ucp_rkey_destroy((ucp_rkey_h)remote_key);
}

const struct fs_driver fs_driver_module = {
    .abi = FS_DRIVER_ABI,
    .open = open_domain,
    .close = close_domain,
    .open_port = fs_ucx_open_port,
    .close_port = fs_ucx_close_port,
    .unreachable = fs_ucx_unreachable,
    .connect = fs_ucx_connect,
    .lend = fs_net_lend,
    .send = fs_net_send,
    .progress = fs_net_progress,
    .arm = fs_net_arm,
    .is_settled = fs_ucx_is_settled,
    .register_memory = register_memory,
    .deregister_memory = deregister_memory,
    .unpack_key = fs_ucx_unpack_key,
    .release_key = release_key,
    .put = fs_net_put,
    .get = fs_net_get,
    .atomic = fs_net_atomic,
    .flush = fs_net_flush,
};
