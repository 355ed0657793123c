/*
 * The accumulate family on the driver's own atomics. These are atomic only against each other, so a
 * window uses them for every origin or for none, and the owner goes through its own port. They have
 * no order. So they serve a window that has FARSIDE_HINT_SINGLE_INTEGERS and
 * FARSIDE_HINT_ANY_ORDER, where one driver reaches all ranks natively. Ranks that share a node are
 * faster with the CPU's.
 */
#ifndef FS_RMA_NIC_H
#define FS_RMA_NIC_H

#include "rma/operation.h"
#include "window/lane.h"

/* The driver whose atomics this rank could use, or FS_DRIVER_SHM for none. It has registered. */
enum fs_driver_id fs_nic_choose(const struct fs_window *window, size_t own_bytes);

/* Issues a checked operation. The caller holds the context. */
farside_status_t fs_nic_update(struct fs_lane *lane, const struct fs_operation *operation);

#endif
