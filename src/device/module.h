/*
 * The interface of a memory kind's module, such as CUDA's. Any thread may make these calls, and
 * none of them changes the thread's current device. The caller serialises those on one queue.
 *
 * A call that fails has recorded why.
 */
#ifndef FS_DEVICE_MODULE_H
#define FS_DEVICE_MODULE_H

#include "base/util.h"
#include "device/launch.h"

/* A module exports one `const struct fs_device_module` by this name. */
#define FS_DEVICE_SYMBOL "fs_device_module"
#define FS_DEVICE_ABI 1

/* The block of a device's memory that an address lies in. */
struct fs_allocation {
    void *context;       /* Kernels reach all the blocks that have the same one. */
    uint64_t context_id; /* A context that has been reset or made anew has another. */
    char *base;
    size_t bytes;
    int ordinal;     /* The device's number, as the network libraries count. */
    bool is_managed; /* Its pages move, so neither a neighbour nor an adapter can be given them. */
};

/* What lets another process on the node open an allocation. */
struct fs_device_handle {
    char bytes[64];
};

/* How many marks a queue has. */
#define FS_QUEUE_MARKS 4

/*
 * A queue runs its copies and launches in order, beside the application's own kernels. It lasts as
 * long as the process. A module's own struct starts with this.
 */
struct fs_device_queue {
    char *pinned;  /* Host memory that the device can reach. */
    char *scratch; /* The device's memory. */
};

struct fs_device_module {
    unsigned abi;

    /* Loads the vendor's library, and starts nothing in it. `error` is like fs_error_record(). */
    farside_status_t (*load)(void (*error)(const char *format, ...));
    /* Null if the module has all that it needs, or else why it can do no more than classify. */
    const char *(*handicap)(void);
    /* Starts the library, and fails unless there is a device. */
    farside_status_t (*start)(void);
    /* Whether the calling thread has a current device. */
    bool (*is_active)(void);

    /* Returns false for the host's memory, and while the library has not been started. */
    bool (*classify)(const void *address, struct fs_allocation *allocation);
    /* Gives zeroed memory on the thread's current device, or else on the first. */
    farside_status_t (*allocate)(size_t bytes, void **base);
    void (*release)(void *base);

    /* This may wait for the application's kernels, as the two above may. */
    farside_status_t (*open_queue)(const struct fs_allocation *allocation, size_t pinned_bytes,
                                   size_t scratch_bytes, struct fs_device_queue **queue);

    /* These two finish later. Each address is the queue's device's, or is in its pinned memory. */
    farside_status_t (*copy)(struct fs_device_queue *queue, uint64_t to, uint64_t from,
                             size_t bytes);
    farside_status_t (*launch)(struct fs_device_queue *queue, const struct fs_launch *launch);
    /* Sets a mark behind what has been queued so far, and tells whether the queue has passed it. */
    farside_status_t (*mark)(struct fs_device_queue *queue, unsigned mark);
    farside_status_t (*test)(struct fs_device_queue *queue, unsigned mark, bool *has_passed);

    /*
     * These need no serialising, and all but the first may wait for the application's kernels. An
     * allocation must outlast its imports.
     */
    farside_status_t (*share)(struct fs_device_queue *queue, void *base,
                              struct fs_device_handle *handle);
    farside_status_t (*import)(struct fs_device_queue *queue, const struct fs_device_handle *handle,
                               void **base);
    void (*close_import)(struct fs_device_queue *queue, void *base);
};

#endif
