/* The libfabric driver's table, and its domain. */
#include "transport/ofi/ofi.h"

extern FS_NET_EXPORT const struct fs_driver fs_driver_module;

static void add_optional_calls(struct fs_driver *driver, const struct fs_capabilities *can)
{
    if (can->max_rma == 0)
        return;
    driver->register_memory = fs_ofi_register_memory;
    driver->deregister_memory = fs_ofi_deregister_memory;
    driver->unpack_key = fs_ofi_unpack_key;
    driver->release_key = fs_ofi_release_key;
    driver->put = fs_net_put;
    driver->get = fs_net_get;
    driver->flush = fs_net_flush;
    if (can->atomics != 0)
        driver->atomic = fs_net_atomic;
}

static farside_status_t open_domain(const struct fs_services *services, struct fs_domain **result)
{
    fs_net_services = *services;
    struct fs_ofi_domain *domain = calloc(1, sizeof *domain);
    if (domain == NULL)
        return FS_NET_FAIL_MEMORY("the libfabric driver");

    farside_status_t status = fs_ofi_provider_open(domain);
    if (status != FARSIDE_OK) {
        free(domain);
        return status;
    }
    domain->driver = fs_driver_module;
    add_optional_calls(&domain->driver, &domain->base.capabilities);
    domain->base.driver = &domain->driver;
    *result = &domain->base;
    return FARSIDE_OK;
}

static void close_domain(struct fs_domain *base)
{
    struct fs_ofi_domain *domain = (struct fs_ofi_domain *)base;
    fs_ofi_access_close(&domain->shared);
    fi_freeinfo(domain->info);
    free(domain);
}

const struct fs_driver fs_driver_module = {
    .abi = FS_DRIVER_ABI,
    .open = open_domain,
    .close = close_domain,
    .open_port = fs_ofi_open_port,
    .close_port = fs_ofi_close_port,
    .unreachable = fs_ofi_unreachable,
    .connect = fs_ofi_connect,
    .lend = fs_net_lend,
    .send = fs_net_send,
    .progress = fs_net_progress,
    .arm = fs_net_arm,
};
