/* Loads a network driver's module. Merely loading their libraries costs time and takes signals. */
#ifndef FS_TRANSPORT_LOADER_H
#define FS_TRANSPORT_LOADER_H

#include <limits.h>

#include "base/settings.h"
#include "transport/driver.h"

/* Modules lie beside the library, wherever it has moved: as installed, or as built in `layer`. */
bool fs_module_find(const char *name, const char *layer, char path[PATH_MAX]);

/* The module stays loaded for good: these libraries leave hooks and threads behind. */
farside_status_t fs_driver_load(enum fs_driver_id id, const struct fs_driver **driver);

#endif
