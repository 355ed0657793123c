/*
 * The kinds of memory, and which of them a buffer is in.
 *
 * A process can have a device's memory only once it has loaded the vendor's library. Farside looks
 * for that when it starts, when a window is made and when a region is attached. Until it finds one,
 * it loads no module and asks about no pointer.
 */
#ifndef FS_DEVICE_KINDS_H
#define FS_DEVICE_KINDS_H

#include <farside_info.h>

#include "device/device.h"

/* It is never cleared while Farside runs. Its release store publishes the kinds' modules. */
extern FS_HIDDEN atomic_bool fs_kinds_are_loaded;

/* Whether a buffer might be on a device. */
static inline bool fs_devices_are_in_use(void)
{
    return FS_UNLIKELY(atomic_load_explicit(&fs_kinds_are_loaded, memory_order_acquire));
}

/* The first look, before the network drivers are loaded. */
farside_status_t fs_kinds_open(void);

/*
 * Follows the drivers, which may have loaded a vendor's library for themselves. That one counts
 * only once the program shows that it uses it. `on_first_use` runs if devices come into use later.
 */
void fs_kinds_settle(void (*on_first_use)(void));

/* Looks again. That is quick unless a library has been loaded since. No lock may be held. */
void fs_kinds_look(void);

/* Loads and starts a kind, whether or not the program has. The module is null for "host". */
farside_status_t fs_kind_start(const char *name, const struct fs_device_module **module);

size_t fs_kinds_count(void);
farside_memory_kind_info_t fs_kind_describe(size_t index);

/* The part of fs_device_find() that asks the drivers. */
farside_status_t fs_device_ask(const char *role, const void *buffer, const struct fs_layout *layout,
                               struct fs_device **device, struct fs_allocation *allocation);

/*
 * Finds the device that holds the data of a layout, or gives null for the host. It refuses data
 * that lies partly on each, or in a kind that has no module. `role` names the buffer in an error.
 * `allocation` may be null, and is set only if a driver has been asked.
 */
static inline farside_status_t fs_device_find(const char *role, const void *buffer,
                                              const struct fs_layout *layout,
                                              struct fs_device **device,
                                              struct fs_allocation *allocation)
{
    *device = NULL;
    return fs_devices_are_in_use() && layout->bytes > 0
               ? fs_device_ask(role, buffer, layout, device, allocation)
               : FARSIDE_OK;
}

farside_status_t fs_refuse_device(const char *role, const void *buffer) FS_COLD;

/* For a buffer that only the CPU can use. That can use managed memory too. */
static inline farside_status_t fs_check_on_host(const char *role, const void *buffer, size_t bytes)
{
    return fs_devices_are_in_use() && buffer != NULL && bytes > 0 ? fs_refuse_device(role, buffer)
                                                                  : FARSIDE_OK;
}

/* These are the network drivers' services: see transport/driver.h. */
int fs_cuda_device_of(const void *address);
farside_status_t fs_copy_with_device(void *on_device, void *on_host, size_t bytes, bool to_device);

#endif
