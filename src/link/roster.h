/* An ordered list of the job's ranks: the members of a team. It never changes, and is counted. */
#ifndef FS_LINK_ROSTER_H
#define FS_LINK_ROSTER_H

#include <stdlib.h>

#include "base/util.h"

struct fs_roster {
    atomic_size_t references;
    int count;
    int ranks[];
};

/* Has one reference, and room for its ranks. Null if memory has run out. */
static inline struct fs_roster *fs_roster_new(int count)
{
    struct fs_roster *roster = malloc(sizeof *roster + (size_t)count * sizeof(int));
    if (roster != NULL) {
        atomic_init(&roster->references, 1);
        roster->count = count;
    }
    return roster;
}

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
