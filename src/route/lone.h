/*
 * Finds out whether a lane's short copies to a neighbour should go by the kernel. Messages cost far
 * less to issue, and one round trip completes any number of them. But a program that waits for each
 * copy alone pays a round trip each time. The kernel is quicker than that if the two cores are far
 * apart, or the neighbour is busy.
 *
 * So after every few waits, the lane's operations are looked at for a while. Two copies go as
 * *probes*: they are messages whose waits are timed. If each is alone and slower than the kernel,
 * the kernel gets an allowance of copies, and then two more probes follow. The allowance starts
 * small and doubles, so a change to batches costs no more copies than have just gone alone.
 */
#ifndef FS_ROUTE_LONE_H
#define FS_ROUTE_LONE_H

#include "base/util.h"

#define FS_LONE_WAITS_PER_LOOK 32
#define FS_LONE_MOST_ALLOWANCE 256

/* All zeroes is a lane that never looks. */
struct fs_lone {
    bool may_look;
    bool is_looking; /* No operation goes inline meanwhile. */
    bool is_probing; /* A probe has been issued, and not waited for. */
    uint8_t waits, slow_probes, others;
    uint16_t allowance, used;
    uint32_t kernel_ns; /* 0 until it has been timed. */
};

enum fs_lone_way {
    FS_LONE_MESSAGE,
    FS_LONE_KERNEL,
    FS_LONE_TIMED_KERNEL /* The caller reports how long it takes. */
};

/* The way for an operation while the lane is looking. `suits` says that the kernel could copy it.
 */
enum fs_lone_way fs_lone_choose(struct fs_lone *lone, bool lane_is_idle, bool suits);

void fs_lone_stop_looking(struct fs_lone *lone);
void fs_lone_report_kernel(struct fs_lone *lone, uint64_t ns);

/* Reports a wait that has begun while `is_probing` was set. */
void fs_lone_report_probe(struct fs_lone *lone, uint64_t ns);

/* Reports any other wait. */
static inline void fs_lone_count_wait(struct fs_lone *lone)
{
    if (++lone->waits % FS_LONE_WAITS_PER_LOOK == 0)
        lone->is_looking = lone->may_look;
}

#endif
