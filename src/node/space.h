/*
 * Shares out the offsets of the node's file. They are used again once given back, since the file's
 * length counts against `ulimit -f` however few pages it has. Any rank and thread may call.
 */
#ifndef FS_NODE_SPACE_H
#define FS_NODE_SPACE_H

#include <pthread.h>

#include "base/util.h"

struct fs_extent {
    uint64_t offset, bytes;
};

/* If more gaps than this open up, the smallest are lost. */
#define FS_SPACE_GAPS 255

/* It lies in the node's header. */
struct fs_space {
    _Atomic uint64_t end;  /* Relaxed: it shares out offsets, and publishes no data. */
    pthread_mutex_t mutex; /* Guards the gaps. */
    size_t gap_count;
    struct fs_extent gaps[FS_SPACE_GAPS]; /* In no order. None adjoins another. */
};

void fs_space_init(struct fs_space *space, uint64_t start);

/* Sets the offset of `extent`, or returns false if it can't end at or below `limit`. */
bool fs_space_take(struct fs_space *space, uint64_t limit, struct fs_extent *extent);

/* The extent has no pages any more, and no process will touch it through an old mapping. */
void fs_space_give(struct fs_space *space, struct fs_extent extent);

#endif
