/*
 * A rank may sleep while it waits for a word of its own segment to change. A signal wakes it. A
 * neighbour's plain put or accumulate is only a store, so the call that completes it does the
 * waking.
 *
 * The sleeper sets a flag in its control block and adds to a count for the node, and then looks at
 * its words once more. The completing call fences and then loads that count, which is nearly always
 * 0.
 */
#ifndef FS_WINDOW_WATCHERS_H
#define FS_WINDOW_WATCHERS_H

#include "window/window.h"

void fs_watchers_join(const struct fs_window *window);
void fs_watchers_leave(const struct fs_window *window);

/* Wakes one rank if it is watching, or with -1 each that this rank has an epoch open on. */
void fs_watchers_wake(const struct fs_window *window, int rank) FS_COLD;

static inline bool fs_view_has_watchers(const struct farside_win *view)
{
    return FS_UNLIKELY(atomic_load_explicit(view->watchers, memory_order_seq_cst) != 0);
}

static inline void fs_view_wake_watchers(const struct farside_win *view, int rank)
{
    if (fs_view_has_watchers(view))
        fs_watchers_wake(view->window, rank);
}

#endif
