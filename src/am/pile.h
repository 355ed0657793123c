/*
 * Handlers cannot wait, so what they send is copied to the heap while its link has no room. That is
 * the pile. It is bounded by not running the messages that feed it: once it is over its limit, a
 * flow is held for as long as it has caused any of it. The home context guards all of this.
 *
 * The pile waits only for other ranks to run handlers' messages, and those overtake a user flow
 * that is held. So holding a user flow cannot deadlock.
 *
 * Holding a handlers' flow could, if ranks held each other in a circle. The holder therefore tells
 * the source how large its pile is, in an FS_KIND_HOLDING record. A rank's limit for these flows is
 * a step above the size that any target of its pile has told it. Sizes cannot rise all the way
 * round a circle, so some rank in it is below its limit, and runs. Limits grow only as piles really
 * do.
 */
#ifndef FS_AM_PILE_H
#define FS_AM_PILE_H

#include "am/exchange.h"

#define FS_PILE_LIMIT (4 * FS_MIB)

struct fs_pile {
    size_t bytes;
    size_t handlers_limit;
    struct fs_list targets; /* The exchanges that any of it is for. */

    /* These belong to the thread that runs the handlers. */
    struct fs_flow *running; /* Whose message it is handling. */
    bool overflowed;         /* That has added to a pile that is over FS_PILE_LIMIT. */
};

extern FS_HIDDEN struct fs_pile fs_pile;

/* One message's share of the pile. A zeroed one is none. */
struct fs_pile_share {
    struct fs_flow *cause;
    struct fs_exchange *target;
    size_t bytes;
};

void fs_pile_setup(void);

/* Counts what the running handler keeps on the heap for `target`. */
struct fs_pile_share fs_pile_add(struct fs_exchange *target, size_t bytes);
void fs_pile_remove(struct fs_pile_share *share);

void fs_pile_review_targets(void);

/* Drops what waits for lost ranks, and sets the limit, before a pass over the flows. */
static inline void fs_pile_review(void)
{
    fs_pile.handlers_limit = FS_PILE_LIMIT;
    if (FS_UNLIKELY(fs_pile.bytes > FS_PILE_LIMIT))
        fs_pile_review_targets();
}

bool fs_pile_decide(struct fs_exchange *source, enum fs_channel channel);

static inline bool fs_pile_is_no_concern(struct fs_exchange *source, enum fs_channel channel)
{
    return fs_pile.bytes <= FS_PILE_LIMIT && fs_flow_of(source, channel)->held_since_ns == 0;
}

/* Decides whether a flow's next message may run. If so, the caller must go on to run it. */
static inline bool fs_pile_admits(struct fs_exchange *source, enum fs_channel channel)
{
    return FS_LIKELY(fs_pile_is_no_concern(source, channel)) || fs_pile_decide(source, channel);
}

#endif
