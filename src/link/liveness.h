/*
 * Finds the ranks that have died. notice.h tells the others.
 *
 * A rank on this node is looked at through the kernel. One elsewhere is pinged, since only traffic
 * shows that a connection has been reset. Each rank checks on the next few, so the job forms a ring
 * in which every death is seen, whoever waits for it, with few connections.
 */
#ifndef FS_LINK_LIVENESS_H
#define FS_LINK_LIVENESS_H

#include <farside.h>

#include "base/util.h"

#define FS_LIVENESS_AFTER_NS 100000000 /* A shorter wait makes no check. */
#define FS_LIVENESS_PERIOD_NS 500000000

/* Before this, a check covers only the rank that is awaited. */
void fs_liveness_begin(void);
void fs_liveness_end(void);

/* From here on the ring is pinged only for a wait on no rank, since a close could cut that short.
 */
void fs_liveness_wind_down(void);

/* Looks for deaths now. `awaited` is a rank of the job to look at as well, or -1. */
void fs_liveness_check(int awaited);

/* For loops that poll: checks once a period on each thread, and costs a look at the clock. */
void fs_liveness_check_if_due(void);

/*
 * What a wait for a neighbour's accumulate lock asks, as fs_atomic_setup() describes. It takes no
 * context, so the caller may hold one.
 */
farside_status_t fs_liveness_holder(int rank, uint64_t waited_ns);

#endif
