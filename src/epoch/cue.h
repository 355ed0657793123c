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
    /* `index` is the round, and `value` has the fence's number in its high half. */
    FS_CUE_NEAR_ROUND, /* Among the ranks of a node. */
    FS_CUE_FAR_ROUND   /* Among the nodes' first ranks. */
};

/* The body of FS_KIND_LANE_CUE. That of FS_KIND_CUE has the window's 64-bit id in front. */
struct fs_cue {
    uint32_t kind, index;
    uint64_t value;
};

/* The word of a rank on this node that a round's cue sets. */
static inline _Atomic uint64_t *fs_cue_round(const struct fs_window *window, int rank,
                                             struct fs_cue cue)
{
    _Atomic uint64_t *words = cue.kind == FS_CUE_NEAR_ROUND ? fs_window_words(window, rank)
                                                            : &window->node->words[fs_node.members];
    /* A rank can be one fence ahead of another, so odd and even fences have a word each. */
    return &words[2 * (size_t)cue.index + (cue.value >> 32) % 2];
}

/* The word of a rank on this node that has the bit for the posts of the node's `member`. */
static inline _Atomic uint64_t *fs_cue_posts(const struct fs_window *window, int rank, int member)
{
    return fs_window_words(window, rank) + fs_round_words(fs_window_neighbours(window)) +
           member / 64;
}

/* Asks for the cache line that a cue to a neighbour will change, so that it crosses meanwhile. */
static inline void fs_cue_prepare(const struct fs_window *window, int rank, enum fs_cue_kind kind)
{
    const struct fs_control *control = fs_window_control(window, rank);
    if (control != NULL && kind == FS_CUE_COMPLETE)
        fs_prefetch_to_write(&control->completes);
    else if (control != NULL)
        fs_prefetch_to_write(kind == FS_CUE_POST ? fs_cue_posts(window, rank, fs_node.own)
                                                 : fs_window_words(window, rank));
}

/* Whether `poster` has posted to this rank. If so, its earlier stores can be seen. */
bool fs_cue_has_post(const struct fs_window *window, int poster);

/* Takes back a post that has come. */
void fs_cue_clear_post(const struct fs_window *window, int poster);

void fs_cues_setup(void);

/* The cue may overtake operations. */
farside_status_t fs_cue_send(struct fs_window *window, int rank, struct fs_cue cue);

/* The cue arrives after the first view's operations on `rank`. See fs_route_send_behind(). */
farside_status_t fs_cue_send_behind(struct fs_window *window, int rank, struct fs_cue cue,
                                    bool trailing);

#endif
