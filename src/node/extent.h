/*
 * Runs of whole pages in the node's file. Farside commits its own pages before use, so that a lack
 * of memory is an error here and never a SIGBUS later. All of this is thread-safe.
 */
#ifndef FS_NODE_EXTENT_H
#define FS_NODE_EXTENT_H

#include <farside.h>

struct fs_extent {
    uint64_t offset, bytes;
};

size_t fs_page_bytes(void);

/* Takes a new extent of at least `bytes` bytes, and maps it. Its pages are not committed yet. */
farside_status_t fs_extent_create(size_t bytes, size_t alignment, struct fs_extent *extent,
                                  void **base);

/* Gives the pages back, and unmaps them. */
void fs_extent_destroy(struct fs_extent extent, void *base);

/*
 * Commits the pages that hold `bytes` bytes at `address`, which is `offset` in the file, near this
 * process. They read as zeroes at first.
 */
farside_status_t fs_extent_commit(void *address, uint64_t offset, size_t bytes);

/* Fails unless `bytes` bytes could be committed now. It commits nothing. */
farside_status_t fs_extent_check_room(size_t bytes);

/* Commits pages that need not be mapped, and grows the file to hold them. */
farside_status_t fs_extent_allocate(struct fs_extent extent);

/* Maps any rank's extent. Undo it with munmap(). */
farside_status_t fs_extent_map(struct fs_extent extent, size_t alignment, void **base);

#endif
