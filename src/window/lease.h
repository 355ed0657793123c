/*
 * A lease lets an origin on another node reach one region of a dynamic window with the network's
 * own puts and gets. It also lets an origin on this node open a region that is on a device, in a
 * window of any flavour. This is the owner's side, which the home context guards.
 *
 * The origin asks with FS_KIND_ASK_LEASE. The owner registers the region, or a part of a long one,
 * and answers FS_KIND_LEASE. Before the region goes, the owner sends FS_KIND_RECALL to each holder.
 * That answers FS_KIND_RETURN once the transfers that it had begun have landed. The `id` of the
 * other records is the lane's.
 */
#ifndef FS_WINDOW_LEASE_H
#define FS_WINDOW_LEASE_H

#include "base/list.h"
#include "base/range.h"
#include "device/module.h"

/* The body of all but the request. A lease's key follows it, and a refusal has none. */
struct fs_lease_name {
    struct fs_range range;
    uint64_t number; /* No other registration of the window has had it. */
    uint64_t window; /* Its id. */
    uint64_t holder; /* Among those of the region. */
};

/* The key to a region on a device. The owner itself gets one with no handle. */
struct fs_device_key {
    uint64_t base; /* Of the allocation that the handle opens, in the owner's process. */
    struct fs_device_handle handle;
};

struct fs_leases {
    void *tree;   /* The registered parts of regions that are still attached, */
    size_t count; /* and how many those are. */
    struct fs_list recalled;
    uint64_t made;
};

struct fs_link;
struct fs_window;

void fs_leases_setup(void);

/* Answers the request of a lane from the window's `rank`, for the region that has `offset`. */
void fs_lease_grant(struct fs_window *window, struct fs_link *link, uint32_t lane, int rank,
                    uint64_t offset);

/* Takes back the leases on a range, however long that takes. It may let go of the context. */
void fs_leases_recall(struct fs_window *window, struct fs_range range);

/* Withdraws all registrations, once no origin will use them again. */
void fs_leases_clear(struct fs_window *window);

#endif
