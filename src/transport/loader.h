/* Loads a network driver's module. Merely loading their libraries costs time and takes signals. */
#ifndef FS_TRANSPORT_LOADER_H
#define FS_TRANSPORT_LOADER_H

#include "base/settings.h"
#include "transport/driver.h"

/* The module stays loaded for good: these libraries leave hooks and threads behind. */
farside_status_t fs_driver_load(enum fs_driver_id id, const struct fs_driver **driver);

#endif
