/* A slot gathers pieces of work into one launch. Its device's mutex guards it. */
#ifndef FS_DEVICE_SLOT_H
#define FS_DEVICE_SLOT_H

#include "base/range.h"
#include "device/device.h"

#define FS_SLOT_DATA_BYTES FS_MIB /* Of sources on the host, and of results. */
#define FS_SLOT_RUNS 8192         /* For each end. */
#define FS_SLOT_PIECES 256

/* What a slot takes of the queue's memory. All slots share the scratch, one after another. */
#define FS_SLOT_SCRATCH_BYTES (3 * sizeof(struct fs_launch_run) * FS_SLOT_RUNS)
#define FS_SLOT_PINNED_BYTES (FS_SLOT_SCRATCH_BYTES + 2 * FS_SLOT_DATA_BYTES)

struct fs_slot {
    struct fs_launch launch;
    char *pinned;
    enum fs_element element;
    bool is_full; /* It has a piece that should go at once, and alone. */
    size_t count;
    struct fs_slot_piece {
        struct fs_range reach; /* In the target. */
        size_t position, bytes;
        struct fs_work_end result;
    } pieces[FS_SLOT_PIECES];
};

/* Whether a device's kernel has the arithmetic. It lacks long doubles, and complex products. */
bool fs_slot_computes(farside_op_t op, enum fs_element element);

/* Takes the next part of the work, and returns false if it can take none. An empty one always can.
 */
bool fs_slot_take(struct fs_slot *slot, struct fs_work *work);

/* Gives a slot that is not empty to the device's queue. */
farside_status_t fs_slot_launch(struct fs_slot *slot, const struct fs_device *device);

/* Empties a slot that is done, and unless it has failed, copies its results to the host's buffers.
 */
void fs_slot_clear(struct fs_slot *slot, bool has_failed);

#endif
