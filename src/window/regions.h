/* The memory that is attached to a dynamic window. A zeroed set is empty. */
#ifndef FS_WINDOW_REGIONS_H
#define FS_WINDOW_REGIONS_H

#include "base/range.h"
#include "datatype/type.h"

struct fs_regions {
    void *tree;                    /* Of fs_range. */
    const struct fs_range *recent; /* The last one found, or null. */
    struct fs_empty_region *empty; /* Regions of no bytes, which overlap nothing. */
    size_t in_use;                 /* Copies that the network is making to or from any of them. */
};

void fs_regions_clear(struct fs_regions *regions);

bool fs_regions_search(struct fs_regions *regions, uint64_t start, uint64_t bytes);

/* Whether every byte of a range is attached. */
static inline bool fs_regions_hold(struct fs_regions *regions, uint64_t start, uint64_t bytes)
{
    return (regions->recent != NULL && fs_range_holds(regions->recent, start, bytes)) ||
           fs_regions_search(regions, start, bytes);
}

/*
 * The same for `bytes` bytes of a layout at `address`, from `position` on. If not, it sets
 * `*missing` to a block that is not wholly attached.
 */
bool fs_regions_hold_layout(struct fs_regions *regions, uint64_t address,
                            const struct fs_layout *layout, size_t position, size_t bytes,
                            struct fs_range *missing);

#endif
