/*
 * The node's part in the agreement that ends start-up. Each member tells the leader that it is
 * ready, or stops listening for the handover without a word. The leader agrees with those of the
 * other nodes, and gives the verdict.
 */
#ifndef FS_NODE_MUSTER_H
#define FS_NODE_MUSTER_H

#include <stdbool.h>

/* A member that is ready says so, and returns the verdict. It is false if none comes. */
bool fs_muster_report(void);

/* The leader waits until all members are ready, and returns false if one never will be. */
bool fs_muster_collect(void);

void fs_muster_announce(bool all_are_ready);

#endif
