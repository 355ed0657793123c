/*
 * The node's part in the agreement that ends start-up. Each member tells the leader that it is
 * ready, or stops listening for the handover without a word. The leader agrees with those of the
 * other nodes, and gives the verdict.
 */
#ifndef FS_NODE_MUSTER_H
#define FS_NODE_MUSTER_H

#include <farside.h>

#include <stdbool.h>

enum fs_verdict {
    FS_VERDICT_GO = 1,
    FS_VERDICT_AGAIN, /* Some rank is not ready, and all will meet at the launcher. */
    FS_VERDICT_LOST   /* The agreement itself has failed. */
};

/* A member that is ready says so, and waits for the verdict. FS_VERDICT_LOST is an error. */
farside_status_t fs_muster_report(enum fs_verdict *verdict);

/* The leader waits until all are ready, or one never will be. */
farside_status_t fs_muster_collect(bool *all_are_ready);

void fs_muster_announce(enum fs_verdict verdict);

#endif
