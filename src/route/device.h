/*
 * Operations whose buffers are on a device. Each takes the first of these ways that it can:
 *
 * 1. To a device's memory on this node, the origin's device does the work, through a lease.
 * 2. To another node, a long put or get goes to an adapter that reaches devices.
 * 3. The buffers are staged through the host's memory, and the segment's own route carries that.
 *
 * An operation whose buffers are all on the host needs none of this, wherever its target is. The
 * target's end is device_inbox.h.
 */
#ifndef FS_ROUTE_DEVICE_H
#define FS_ROUTE_DEVICE_H

#include "route/lane.h"
#include "window/device.h"

/* Each is null for a buffer on the host, or one that the operation does not have. */
struct fs_whereabouts {
    struct fs_device *source, *result, *expected;
    bool is_managed; /* Of a put's or a get's buffer. */
};

farside_status_t fs_operation_locate(const struct fs_operation *operation,
                                     struct fs_whereabouts *where);

static inline bool fs_is_on_any_device(const struct fs_whereabouts *where)
{
    return where->source != NULL || where->result != NULL || where->expected != NULL;
}

/* As fs_route_issue(), for an operation of which that is true. */
farside_status_t fs_device_issue(struct farside_win *view, struct fs_operation *operation,
                                 const struct fs_whereabouts *where);

/* The third way. The operation is complete locally when it returns. */
farside_status_t fs_stage_issue(struct farside_win *view, struct fs_operation *operation,
                                const struct fs_whereabouts *where);

/* Waits for a lane's work on devices, and frees what it has for that. */
void fs_lane_clear_devices(struct fs_lane *lane);

#endif
