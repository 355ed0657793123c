/* Where the job's ranks are. A node is a set of ranks that are expected to share memory. */
#ifndef FS_BOOT_PLACEMENT_H
#define FS_BOOT_PLACEMENT_H

#include <farside.h>

#include "base/util.h"

struct fs_placement {
    int *leader_of;  /* By rank: the lowest rank of its node. */
    int *host_ranks; /* Those on this host, in order. They may be on several nodes. */
    int host_count;
};

/* Constant from the call that finds it until fs_placement_close(). */
extern FS_HIDDEN struct fs_placement fs_placement;

farside_status_t fs_placement_open(void);
void fs_placement_close(void);

/*
 * Takes the launcher's word, with no exchange: each host is a node, or with `apart` each rank is.
 * It returns false if the launcher does not say.
 */
bool fs_placement_ask(bool apart);

/*
 * Collective. Ranks that pass the same `host` are on one host, and likewise for `node`. A rank
 * whose fs_placement_open() has failed still takes part.
 */
farside_status_t fs_placement_gather(uint64_t host, uint64_t node);

#endif
