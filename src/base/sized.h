/* Public structs that start with their size, so that either side can be the newer one. */
#ifndef FS_BASE_SIZED_H
#define FS_BASE_SIZED_H

#include <farside.h>

/*
 * Copies the caller's struct into `ours`, with zeroes for what it lacks, or for all of it if
 * `theirs` is null. A set field that this release does not know is an error.
 */
farside_status_t fs_sized_read(const char *name, const void *theirs, size_t our_size, void *ours);

/* Fills as much of the caller's struct as it has, and zeroes what this release does not know. */
farside_status_t fs_sized_write(const char *name, const void *ours, size_t our_size, void *theirs);

#endif
