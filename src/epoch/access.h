/*
 * The state of an access epoch, and of each target in it. Much of a target's opening is put off
 * until its first operation, so that an epoch costs nothing on the ranks that it doesn't touch.
 */
#ifndef FS_EPOCH_ACCESS_H
#define FS_EPOCH_ACCESS_H

#include "base/trace.h"
#include "epoch/epoch.h"
#include "epoch/timeline.h"

/* The values of a gate between closed and open. Fence and lock_all leave unused targets closed. */
enum fs_step {
    FS_STEP_POST = 1, /* The target's post has not been seen. */
    FS_STEP_LOCKING,  /* A thread is taking its lock. */
    FS_STEP_WANTED,   /* Its lock is on another node, and no claim has been sent. */
    FS_STEP_CLAIMED   /* The claim is on its way. Only the first view's operations may follow it. */
};

_Static_assert((int)FS_STEP_CLAIMED < (int)FS_GATE_OPEN, "no step counts as open");

static inline void fs_epoch_set_mode(struct fs_window *window, enum fs_epoch_mode mode)
{
    FS_ASSERT_GUARDED(window);
    if (fs_tracing())
        fs_timeline_access(window, mode);
    atomic_store_explicit(&window->epoch.mode, (uint8_t)mode, memory_order_relaxed);
}

/* Whether a lock or a start may open an epoch. */
static inline bool fs_epoch_is_vacant(const struct fs_window *window)
{
    return fs_epoch_mode(window) <= FS_EPOCH_FENCE_IDLE;
}

/* Such as "a lock_all epoch is open". */
const char *fs_epoch_describe(const struct fs_window *window);

/* Starts a public call that takes a mode, of which `allowed` has the bits that make sense. */
static inline farside_status_t fs_epoch_check_mode(const struct fs_window *window, unsigned mode,
                                                   unsigned allowed)
{
    if (FS_UNLIKELY(mode & ~allowed))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_ARG, "the mode %#x has bits outside %#x", mode,
                              allowed);
    return FARSIDE_OK;
}

static inline enum fs_hold fs_access_hold(const struct fs_segment *segment)
{
    return (enum fs_hold)atomic_load_explicit(&segment->access.hold, memory_order_relaxed);
}

/* Whether a hold has to be taken from the target. */
static inline bool fs_hold_is_taken(enum fs_hold hold)
{
    return hold != FS_HOLD_NONE && hold != FS_HOLD_ASSUMED;
}

static inline void fs_access_set(struct fs_segment *segment, unsigned gate)
{
    atomic_store_explicit(&segment->access.gate, (uint8_t)gate, memory_order_release);
}

static inline void fs_access_open(struct fs_segment *segment, enum fs_hold hold)
{
    fs_access_set(segment, segment->open_gate | (hold != FS_HOLD_NONE ? FS_GATE_PASSIVE : 0));
}

farside_status_t fs_access_grow(struct fs_window *window, int more) FS_COLD;

/* Makes room for `more` more targets. */
static inline farside_status_t fs_access_reserve(struct fs_window *window, int more)
{
    return FS_LIKELY(more <= window->epoch.capacity - window->epoch.count)
               ? FARSIDE_OK
               : fs_access_grow(window, more);
}

/* Puts a target in the epoch's list, which has room for it, and leaves its gate closed. */
static inline void fs_access_list(struct fs_window *window, int rank, struct fs_segment *segment,
                                  enum fs_hold hold)
{
    struct fs_epoch *epoch = &window->epoch;
    FS_ASSERT_GUARDED(window);
    const int place = epoch->count++;
    segment->access.place = place;
    epoch->targets[place] = rank;
    atomic_store_explicit(&segment->access.hold, (uint8_t)hold, memory_order_relaxed);
}

/*
 * Adds a target to the epoch, which has room for it. If its hold has to be taken, the caller does
 * that without the guard.
 */
static inline void fs_access_add(struct fs_window *window, int rank, enum fs_hold hold)
{
    struct fs_segment *segment = fs_window_segment(window, rank);
    fs_access_list(window, rank, segment, hold);
    if (fs_hold_is_taken(hold))
        fs_access_set(segment, FS_STEP_LOCKING);
    else
        fs_access_open(segment, hold);
}

static inline void fs_access_close(struct fs_segment *segment)
{
    atomic_store_explicit(&segment->access.hold, FS_HOLD_NONE, memory_order_relaxed);
    fs_access_set(segment, FS_GATE_CLOSED);
}

static inline void fs_access_remove(struct fs_window *window, struct fs_segment *segment)
{
    struct fs_epoch *epoch = &window->epoch;
    FS_ASSERT_GUARDED(window);
    const int place = segment->access.place, end = --epoch->count;
    if (place != end) {
        epoch->targets[place] = epoch->targets[end];
        fs_window_segment(window, epoch->targets[end])->access.place = place;
    }
    fs_access_close(segment);
}

/* Closes every target, and leaves the window in `mode`. It takes the guard. */
void fs_access_remove_all(struct fs_window *window, enum fs_epoch_mode mode);

/* Takes lock_all's lock on a rank of this node, or notes that one elsewhere is wanted. */
farside_status_t fs_access_lock(struct fs_window *window, int rank);

/* Releases the locks of an epoch that cannot be completed. */
void fs_locks_drop(struct fs_window *window);

/* Waits for the post of a target in a start epoch. */
farside_status_t fs_post_await(struct fs_window *window, int rank);

#endif
