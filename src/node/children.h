/*
 * The forked children of the node's ranks. A child keeps its parent's shared mappings, so shared
 * memory that was in use at a fork must not serve another purpose while that child lives.
 *
 * Forks are numbered across the node. Each child holds a lock on the byte of the node's file that
 * has its number, and the kernel drops that lock when the child exits or runs another program.
 */
#ifndef FS_NODE_CHILDREN_H
#define FS_NODE_CHILDREN_H

#include "base/util.h"

/* The number that the next fork will get. */
uint64_t fs_children_count(void);

/* Whether the child of fork `first`, or of a later one before `end`, still lives. */
bool fs_children_live(uint64_t first, uint64_t end);

/* Call it before a fork. It returns a descriptor or -1, for both sides to pass to the next. */
int fs_children_expect(void);
void fs_children_part(int fd, bool in_child);

#endif
