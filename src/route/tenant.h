/* The origin's side of leases (window/lease.h). A lane holds its own, and its context guards them.
 */
#ifndef FS_ROUTE_TENANT_H
#define FS_ROUTE_TENANT_H

#include "route/lane.h"
#include "window/device.h"

struct fs_lease {
    struct fs_lease_name name;
    struct fs_remote_key *key;
    unsigned users; /* Operations that may still begin transfers with it. */

    /* These stand in for the key, if the region is on a device of this node. */
    struct fs_device_key device_key;
    struct fs_device *device; /* The first that tried to open it. */
    void *opened;             /* Null if that failed. */

    /* These are in use once it has been recalled. */
    struct fs_lane *lane;
    struct fs_chore returning;
    struct fs_list in_recalled;
    bool is_flushed;
    uint64_t last_transfer;
};

void fs_tenants_setup(void);

/* The lease that holds all of a range, or null. */
struct fs_lease *fs_lease_find(struct fs_lane *lane, struct fs_range range);

/* Notes an operation that has none, and may ask for one. Send the operation's records next. */
void fs_lease_note_miss(struct fs_lane *lane, uint64_t offset);

/* Gives the lease on a range of this node's devices, or null. It may ask for that, and wait. */
farside_status_t fs_lease_obtain(struct fs_lane *lane, struct fs_range range,
                                 struct fs_lease **lease);

/*
 * Returns whether `device` reaches its region, and if so sets `*base` to the segment's start there.
 * The caller is one of its users, since this may let go of the context.
 */
bool fs_lease_open(struct fs_lease *lease, struct fs_device *device, char **base);

void fs_tenancy_clear(struct fs_lane *lane);

#endif
