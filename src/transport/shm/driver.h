/*
 * The shared-memory driver: one ring for each endpoint, made on first use. A port's address is
 * its member slot and its door. It has no RMA calls, since windows map memory directly.
 */
#ifndef FS_TRANSPORT_SHM_DRIVER_H
#define FS_TRANSPORT_SHM_DRIVER_H

#include "transport/driver.h"

struct fs_shm_address {
    uint32_t member, door;
};

extern const struct fs_driver fs_shm_driver;

#endif
