/* Runs of whole pages in the node's file. All of this is thread-safe. */
#ifndef FS_NODE_EXTENT_H
#define FS_NODE_EXTENT_H

#include <farside.h>

#include "node/space.h"

size_t fs_page_bytes(void);

/* The length that `ulimit -f` allows the file. */
uint64_t fs_extent_limit(void);

/* Takes the offsets for at least `bytes` bytes, which end at or below `limit`. */
farside_status_t fs_extent_take(size_t bytes, uint64_t limit, struct fs_extent *extent);

/*
 * Takes a new extent in that way, and maps it: over what is at `*base`, or anywhere if that is
 * null. It reads as zeroes, and has no pages yet.
 */
farside_status_t fs_extent_create(size_t bytes, uint64_t limit, struct fs_extent *extent,
                                  void **base);

/* Unmaps an extent, and gives its pages and offsets back. */
void fs_extent_destroy(struct fs_extent extent, void *base);

/* The same for one that is no longer mapped. */
void fs_extent_release(struct fs_extent extent);

/* Gives an extent its pages without mapping them, and grows the file to hold it. */
farside_status_t fs_extent_allocate(struct fs_extent extent);

/* Maps any rank's extent, with `*base` as above. Undo it with munmap(). */
farside_status_t fs_extent_map(struct fs_extent extent, void **base);

/* Fails for an mmap() of `bytes` bytes that has just set errno. */
farside_status_t fs_extent_refuse_mapping(size_t bytes);

#endif
