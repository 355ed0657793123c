/* An ordered list of the job's ranks: the members of a team. It never changes, and is counted. */
#ifndef FS_LINK_ROSTER_H
#define FS_LINK_ROSTER_H

#include <stdlib.h>

#include "base/util.h"

/* Some of a roster's members, by their places in it, in order. */
struct fs_circle {
    const int *members;
    int count;
    int own; /* This rank's index among them, or -1. */
};

struct fs_roster {
    atomic_size_t references;
    struct fs_circle neighbours; /* Those on this node, this rank included. */
    struct fs_circle leaders;    /* The first on each node. */
    int count;
    int ranks[];
};

/* Has one reference, and room for up to `count` ranks. Null if memory has run out. */
struct fs_roster *fs_roster_new(int count);

/* Finds the circles, once the count and the ranks are filled in. The roster may move. */
struct fs_roster *fs_roster_finish(struct fs_roster *roster);

static inline struct fs_roster *fs_roster_retain(struct fs_roster *roster)
{
    atomic_fetch_add_explicit(&roster->references, 1, memory_order_relaxed);
    return roster;
}

static inline void fs_roster_release(struct fs_roster *roster)
{
    /* Acquire and release put every holder's last use before the free. */
    if (roster != NULL &&
        atomic_fetch_sub_explicit(&roster->references, 1, memory_order_acq_rel) == 1)
        free(roster);
}

#endif
