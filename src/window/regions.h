/*
 * The offsets of this rank's segment that others may reach: the attached regions of a dynamic
 * window, or one region that is all of any other. They are guarded by the home context.
 *
 * Most accesses are over before the handler that checked them returns. One that goes on without the
 * context holds a pin, and whoever takes the memory away waits for the pins that are on it.
 */
#ifndef FS_WINDOW_REGIONS_H
#define FS_WINDOW_REGIONS_H

#include "base/list.h"
#include "base/range.h"
#include "datatype/type.h"

struct fs_regions {
    struct fs_range recent; /* A copy of the last one found. It may be empty. */
    void *tree;             /* Of fs_range. */
    void *empty;            /* A tree of the regions of no bytes, which overlap nothing. */
    bool closed;            /* The window is broken, and nothing may be reached any more. */
    struct fs_list pins;    /* Oldest first. */
    uint64_t pins_made;
};

struct fs_pin {
    struct fs_list node;
    struct fs_range range;
    uint64_t number;
};

struct fs_window;

/* Adds a region of at least one byte. */
farside_status_t fs_regions_add(struct fs_window *window, struct fs_range range);

/* The same for one whose place in the node's file is known. It is 0 for private memory. */
farside_status_t fs_regions_add_at(struct fs_window *window, struct fs_range range, uint64_t place);

/* The same for one that is on the window's device. See device.h. */
farside_status_t fs_regions_add_on_device(struct fs_window *window, struct fs_range range);

/* Takes out the region at `start`, and waits until nothing uses it. It may let go of the context.
 */
farside_status_t fs_regions_remove(struct fs_window *window, uint64_t start);

void fs_regions_close(struct fs_regions *regions);
void fs_regions_clear(struct fs_regions *regions);

bool fs_regions_search(struct fs_regions *regions, uint64_t start, uint64_t bytes);

/* Whether every byte of a range may be reached. It has at least one. */
static inline bool fs_regions_hold(struct fs_regions *regions, uint64_t start, uint64_t bytes)
{
    return fs_range_holds(&regions->recent, start, bytes) ||
           fs_regions_search(regions, start, bytes);
}

/*
 * The same for `bytes` bytes of a layout at `offset`, from `position` on. If not, it sets
 * `*missing` to a block that is not wholly attached.
 */
bool fs_regions_hold_layout(struct fs_regions *regions, uint64_t offset,
                            const struct fs_layout *layout, size_t position, size_t bytes,
                            struct fs_range *missing);

static inline void fs_pin(struct fs_regions *regions, struct fs_pin *pin, struct fs_range range)
{
    *pin = (struct fs_pin){.range = range, .number = ++regions->pins_made};
    fs_list_append(&regions->pins, &pin->node);
}

/* Unless this is inside a poll, ring the rank's bell afterwards. */
static inline void fs_unpin(struct fs_pin *pin)
{
    fs_list_remove(&pin->node);
}

/* Waits, however long it takes, until the pins that are now on a range have gone. */
void fs_pins_await(struct fs_window *window, struct fs_range range);

#define FS_EVERYWHERE ((struct fs_range){0, UINT64_MAX})

#endif
