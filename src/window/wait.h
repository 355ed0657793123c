/* Waiting on a window, and making progress in the calls that programs poll with. */
#ifndef FS_WINDOW_WAIT_H
#define FS_WINDOW_WAIT_H

#include "link/wait.h"
#include "window/window.h"

/* The waiter's own struct starts with this. */
struct fs_window_wait {
    struct fs_wait wait;
    struct fs_window *window;
    int rank;         /* Of the window, or -1 for several. */
    const char *what; /* Completes "waiting for ... rank N". */
    uint64_t holders; /* Of the lock that it waits for, by fs_window_holders(); or else 0. */
};

struct fs_window_wait fs_window_wait_for(struct farside_win *view, int rank, const char *what,
                                         bool (*done)(struct fs_wait *wait));

/* Who keeps others from the lock of a rank on this node, in the form of a turnstile's `holders`. */
uint64_t fs_window_holders(const struct fs_window *window, int rank);

/* As fs_wait(). A failure breaks the window, and it fails on a window that is broken. */
farside_status_t fs_window_wait(struct fs_window_wait *wait);

/* The same for a caller that does not hold the context, and whose `done` does not need it. */
farside_status_t fs_window_wait_unlocked(struct fs_window_wait *wait);

/* As fs_wait(), for a wait that nothing but `done` may end. It keeps the thread's last error. */
void fs_window_wait_endlessly(struct fs_window_wait *wait);

/* Waits in that way until no rank of this node visits `place`. The home context is locked. */
void fs_window_await_visits(struct fs_window *window, uint64_t place);

/*
 * Waits until `rank`, which can reach this rank's memory natively, has answered a request to stop
 * that was sent at `since_ns`; or until it is cut off. `link` is the one to it, and may be null.
 * Unless the wait is `endless`, the time limit ends it too.
 */
void fs_window_await_letting_go(struct fs_window *window, int rank, struct fs_link *link,
                                const bool *has_answered, uint64_t since_ns, bool endless);

/* Whether a call on a window hands itself to the checker. One that is refused at once does not. */
static inline bool fs_window_is_checked(const struct farside_win *view)
{
    return fs_is_checked() && view != NULL && !fs_in_handler;
}

/* Makes progress if it is time for that, and starts the view's count of calls anew. */
void fs_view_glance(struct farside_win *view);

/* Counts a call that needs no progress itself, and returns false if it is time for a glance. */
static inline bool fs_view_count_down(struct farside_win *view)
{
    const unsigned left = atomic_load_explicit(&view->until_glance, memory_order_relaxed);
    if (FS_LIKELY(left > 0))
        atomic_store_explicit(&view->until_glance, left - 1, memory_order_relaxed);
    return left > 0;
}

static inline void fs_view_tick(struct farside_win *view)
{
    if (FS_UNLIKELY(!fs_view_count_down(view)))
        fs_view_glance(view);
}

/* Whether other ranks wait for this one's polls, and a poll is too cheap to need a system call. */
static inline bool fs_window_polls_often(const struct fs_window *window)
{
    return window->has_messages && !fs_transport.networked;
}

#endif
