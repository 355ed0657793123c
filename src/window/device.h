/*
 * The part of this rank's segment that is on a device. Its regions are kept apart from the others,
 * so code that copies with the CPU finds them missing, and can never touch them.
 *
 * Kernels are not atomic with those of another process, and stripes may not be held while a device
 * works. So an update of such memory holds the device lock, in the owner's control block, until its
 * kernel has finished.
 */
#ifndef FS_WINDOW_DEVICE_H
#define FS_WINDOW_DEVICE_H

#include "device/kinds.h"
#include "window/window.h"

struct fs_device_part {
    struct fs_device *device;
    struct fs_regions
        regions;     /* It has no pins, and is never closed: the window's stand for both. */
    void *memory;    /* What the window has allocated, if anything. */
    bool is_managed; /* Of a window that is not dynamic. */
};

/* Whether its operations have to find out where their buffers are. */
static inline bool fs_window_inspects_buffers(const struct fs_window *window)
{
    return fs_devices_are_in_use() && !window->has_host_buffers;
}

/*
 * Finds the device of memory that is to be a segment or a region, or gives null. It gives the
 * window its part on that device, and refuses a second device. No lock may be held.
 */
farside_status_t fs_window_find_device(struct fs_window *window, void *base, size_t bytes,
                                       struct fs_device **device);

/* Allocates the window's segment with a kind's module. */
farside_status_t fs_window_allocate_on_device(struct fs_window *window,
                                              const struct fs_device_module *module, size_t bytes,
                                              size_t alignment, void **base);

/* Null unless some of the window has been on a device. Acquire pairs with the store that sets it.
 */
static inline struct fs_device_part *fs_window_device_part(const struct fs_window *window)
{
    return atomic_load_explicit(&window->device_part, memory_order_acquire);
}

/* Its regions on a device, or null if it has none that may be reached. It needs the home context.
 */
static inline struct fs_regions *fs_window_device_regions(const struct fs_window *window)
{
    struct fs_device_part *part = fs_window_device_part(window);
    return part != NULL && !window->regions.closed ? &part->regions : NULL;
}

/* Waits until the device has done all work so far. It lets go of the home context meanwhile. */
void fs_window_await_device(const struct fs_window *window);

/* The window is being destroyed. */
void fs_window_clear_device(struct fs_window *window);

/* ---- The device lock ------------------------------------------------------------------------ */

/*
 * Takes the lock, or sets `*holder` to the job's rank that has it, or to -1. A contender is any
 * address that stays the same while it tries. The first to be refused gets the lock next.
 */
bool fs_device_lock_try(struct fs_control *control, const void *contender, int *holder);

/* Whether a contender is waiting, so that the holder should add no more work. */
bool fs_device_lock_is_wanted(const struct fs_control *control);

void fs_device_unlock(struct fs_control *control);

#endif
