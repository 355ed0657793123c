/*
 * A device is one GPU, as this process uses it. All that Farside does to its memory goes through
 * its one queue, in the order in which it was added. These calls are thread-safe, and may be made
 * with a context locked, unless they wait. Two rare cases do wait so: an op that only the CPU
 * computes, and the copy of a buffer that an adapter has refused.
 *
 * Work gathers in a slot until someone asks whether it is done, so that short pieces share a
 * launch. The slots are numbered from 1, and that number is the ticket of the work in it. Data in
 * the host's memory passes through the slot's pinned buffers: a source when it is added, and a
 * result when its slot is found to be done.
 */
#ifndef FS_DEVICE_DEVICE_H
#define FS_DEVICE_DEVICE_H

#include "datatype/type.h"
#include "device/module.h"

/* It lasts as long as the process. The rest of it belongs to device.c. */
struct fs_device {
    const char *kind; /* Such as "cuda". */
    const struct fs_device_module *module;
    struct fs_device_queue *queue;
    uint64_t context_id;
    struct fs_device *next;
};

/* Finds the device of an allocation, and opens it on first use. That may wait for its kernels. */
farside_status_t fs_device_open(const char *kind, const struct fs_device_module *module,
                                const struct fs_allocation *allocation, struct fs_device **device);

struct fs_work_end {
    void *buffer;
    const struct fs_layout *layout; /* Null if the buffer is packed. */
    size_t position;                /* Where the work starts in its packed form. */
    bool is_on_host;                /* It is never so for the target. */
};

/*
 * An accumulate on a device's memory, or with FARSIDE_OP_REPLACE or FARSIDE_OP_NO_OP a copy. A
 * result on the host, and its layout, must last until the work is done. So must any end on the
 * device.
 */
struct fs_work {
    farside_op_t op;
    enum fs_element element;
    size_t bytes;
    struct fs_work_end target, source, result;
    bool fetches;
    const void *expected; /* On the host, for a compare-and-swap. Otherwise it is null. */

    size_t added;    /* It starts at 0. */
    uint64_t ticket; /* Of the last part that has been added. */
};

/* The copies between a part of a device's memory and a packed buffer on the host. */
static inline struct fs_work fs_work_to_host(struct fs_work_end from, size_t bytes, void *packed)
{
    return (struct fs_work){
        FARSIDE_OP_NO_OP, FS_ELEMENT_BYTE, bytes, from, .result = {packed, .is_on_host = true},
        .fetches = true};
}

static inline struct fs_work fs_work_from_host(struct fs_work_end to, size_t bytes, void *packed)
{
    return (struct fs_work){FARSIDE_OP_REPLACE, FS_ELEMENT_BYTE, bytes, to,
                            .source = {packed, .is_on_host = true}};
}

/*
 * Adds as much as the slots have room for, and returns whether that was all. It does not wait,
 * unless the op is one that only the CPU can compute.
 */
bool fs_device_add(struct fs_device *device, struct fs_work *work);

/* Whether all work up to a ticket is done, or has failed. */
bool fs_device_has_done(struct fs_device *device, uint64_t ticket);

/* The ticket of the last work that anyone has added. */
uint64_t fs_device_last_ticket(struct fs_device *device);

/* Why the device has failed, or null. After a failure it drops all work, for good. */
const char *fs_device_fault(const struct fs_device *device);

/*
 * These wait, and nothing but the device ends that, since it cannot be made to let go of memory.
 * The first adds all of the work, the second waits for a ticket, and the third does both.
 */
void fs_device_feed(struct fs_device *device, struct fs_work *work);
void fs_device_finish(struct fs_device *device, uint64_t ticket);
farside_status_t fs_device_run(struct fs_device *device, struct fs_work work);

/* As fs_layout_pack() and fs_layout_unpack(), for a buffer on a device, or with null on the host.
 */
farside_status_t fs_device_pack(struct fs_device *device, const struct fs_layout *layout,
                                size_t position, size_t bytes, const void *buffer, void *packed);
farside_status_t fs_device_unpack(struct fs_device *device, const struct fs_layout *layout,
                                  size_t position, size_t bytes, void *packed, void *buffer);

#endif
