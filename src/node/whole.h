/*
 * One mapping of all of the node's file, through which a rank reaches any place in it with no
 * record of its own. It takes only addresses, and is made when it is first needed.
 */
#ifndef FS_NODE_WHOLE_H
#define FS_NODE_WHOLE_H

#include "base/util.h"

struct fs_whole {
    char *base;
    uint64_t bytes; /* The file may outgrow this. */
};

/* Valid once fs_whole_open() has returned true on some thread that this one has heard from. */
extern FS_HIDDEN struct fs_whole fs_whole;

/* The most to reserve for memory that may be barely used, within 1 / `divisor` of `ulimit -v`. */
uint64_t fs_addresses_to_spare(unsigned divisor);

/* How much of the file such a mapping may cover. */
uint64_t fs_whole_reach(void);

/* Returns whether there is such a mapping, and this rank's visits can be ended quickly. */
bool fs_whole_open(void);
void fs_whole_close(void);

#endif
