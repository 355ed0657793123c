/*
 * A cue tells another rank how far an active-target epoch has got. It changes the receiver's
 * control block: the sender does that itself on one node, and otherwise the receiver's handler
 * does.
 */
#ifndef FS_EPOCH_CUE_H
#define FS_EPOCH_CUE_H

#include "route/route.h"

enum fs_cue_kind {
    FS_CUE_POST = 1, /* `index` is the rank that posted. */
    FS_CUE_COMPLETE,
    FS_CUE_ROUND /* `index` is the round, and `value` has the fence's number in its high half. */
};

/* The body of FS_KIND_CUE, whose id is the window's, and of FS_KIND_LANE_CUE. */
struct fs_cue {
    uint32_t kind, index;
    uint64_t value;
};

/* A rank can be one fence ahead of another, so odd and even fences have a word each. */
static inline _Atomic uint64_t *fs_cue_round(const struct fs_segment *segment, unsigned round,
                                             uint32_t fence)
{
    return &fs_control_words(segment->control, segment->striping)[2 * round + fence % 2];
}

/* The word whose bit `poster % 64` says that this rank has posted. */
static inline _Atomic uint64_t *fs_cue_posts(const struct fs_window *window,
                                             const struct fs_segment *segment, int poster)
{
    return &fs_control_words(segment->control,
                             segment->striping)[2 * window->rounds + (unsigned)poster / 64];
}

void fs_cues_setup(void);

/* The cue may overtake operations. */
farside_status_t fs_cue_send(struct fs_window *window, int rank, struct fs_cue cue);

/* The cue arrives after the first view's operations on `rank`. See fs_route_send_behind(). */
farside_status_t fs_cue_send_behind(struct fs_window *window, int rank, struct fs_cue cue,
                                    bool trailing);

#endif
