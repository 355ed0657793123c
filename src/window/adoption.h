/*
 * When the private memory under a created window or an attached region is adopted (memory/adopt.h),
 * and when it goes back. A region is adopted once its neighbours' traffic has cost about as much as
 * moving it there and back will. It then gets a shortcut. The home context guards all of this.
 *
 * Any page may hold other objects too, such as the allocator's own, which a forked child changes
 * before any handler runs. So all pages go back before a fork, and have to earn their place anew.
 */
#ifndef FS_WINDOW_ADOPTION_H
#define FS_WINDOW_ADOPTION_H

#include "base/range.h"

struct fs_window;

struct fs_candidates {
    /* These are constant once the window is made. */
    bool are_metered; /* Traffic is weighed, if only for FARSIDE_STATS. */
    bool may_move;

    void *tree;                  /* The regions that have had traffic. */
    struct fs_candidate *recent; /* The last of them, or null. */
};

/* Sets up a new window whose own memory may be private. It takes the context itself. */
void fs_adoption_offer(struct fs_window *window, bool is_wanted);

/* What `bytes` bytes cost as messages or as a kernel's copy, beyond what loads and stores would. */
static inline uint64_t fs_adoption_cost_ns(uint64_t bytes)
{
    return bytes / 16;
}

/* Charges traffic to the region that was last served, and adopts that if the time has come. */
void fs_adoption_charge(struct fs_window *window, uint64_t cost_ns);

/* Before a region goes: counts for FARSIDE_STATS the kernel's copies that no record has followed.
 */
void fs_adoption_tally(struct fs_window *window);

/* Gives back the pages of a region that has been detached. It may let go of the context. */
void fs_adoption_end(struct fs_window *window, struct fs_range region);

/* The same for all regions, once neighbours have left the window for good. */
void fs_adoption_end_all(struct fs_window *window);

#endif
