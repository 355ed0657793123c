/* Passive-target epochs: lock and lock_all. */
#include "epoch/far.h"
#include "epoch/turnstile.h"
#include "node/bell.h"
#include "window/watchers.h"

#define HANG_BACK_NS 100000

/* ---- Locks on this node --------------------------------------------------------------------- */

struct claim_wait {
    struct fs_window_wait wait;
    struct fs_claim *claim;
    bool held;
};

static bool is_held(struct fs_wait *base)
{
    struct claim_wait *wait = (struct claim_wait *)base;
    wait->held = wait->held || fs_turnstile_try(wait->wait.window, wait->claim);
    base->unannounced = wait->claim->yielding;
    return wait->held;
}

static void ask_for_nudge(struct fs_wait *base)
{
    const struct claim_wait *wait = (struct claim_wait *)base;
    fs_turnstile_listen(wait->wait.window, wait->claim);
}

static void name_holders(struct fs_wait *base)
{
    struct claim_wait *wait = (struct claim_wait *)base;
    const struct fs_window *window = wait->wait.window;
    const int written =
        wait->claim->hold == FS_HOLD_NODE ? fs_node_lock_find_writer(window, -1) : -1;
    wait->wait.rank = written >= 0 ? written : wait->claim->target;
    wait->wait.holders = fs_window_holders(window, wait->wait.rank);
}

static farside_status_t await_claim(struct fs_window *window, struct fs_claim *claim)
{
    struct claim_wait wait = {
        fs_window_wait_for(&window->view, claim->target, "the lock of", is_held), claim, false};
    wait.wait.wait.before_sleep = ask_for_nudge;
    wait.wait.wait.inquire = name_holders;
    name_holders(&wait.wait.wait);

    const farside_status_t status = fs_window_wait_unlocked(&wait.wait);
    if (!wait.held)
        fs_turnstile_give_up(window, claim);
    else if (status != FARSIDE_OK && claim->hold == FS_HOLD_NODE)
        fs_node_lock_leave(window);
    else if (status != FARSIDE_OK)
        fs_turnstile_leave(window, claim->hold, claim->origin, claim->target);
    return status;
}

/*
 * Where ranks outnumber cores, a queue makes each hand-over wait for one certain rank to get a
 * core, and so never drains. A claim therefore waits a little for a free lock before it joins.
 */
static void hang_back(const struct fs_window *window, const struct fs_claim *claim)
{
    for (uint64_t end = 0; fs_turnstile_is_busy(window, claim); fs_pause(fs_home())) {
        const uint64_t now = fs_now_ns();
        end = end != 0 ? end : now + HANG_BACK_NS;
        if (now >= end)
            return;
    }
}

static FS_NOINLINE farside_status_t take(struct fs_window *window, enum fs_hold hold, int rank)
{
    struct fs_claim claim = {hold, window->team.rank, .target = rank};
    if (FS_UNLIKELY(fs_node.oversubscribed))
        hang_back(window, &claim);
    return FS_LIKELY(fs_turnstile_try(window, &claim)) ? FARSIDE_OK : await_claim(window, &claim);
}

static inline farside_status_t lock_target(struct fs_window *window, int rank, enum fs_hold hold)
{
    struct fs_segment *segment = fs_window_segment(window, rank);
    if (segment->control == NULL) {
        fs_far_want(window, rank);
        return FARSIDE_OK;
    }

    /* After a failure the gate stays as it is, and the broken window refuses operations. */
    const bool is_in = hold != FS_HOLD_ALL && fs_turnstile_walk_in(window, &segment->control->lock,
                                                                   hold, window->team.rank, rank);
    const farside_status_t status = is_in ? FARSIDE_OK : take(window, hold, rank);
    if (FS_LIKELY(status == FARSIDE_OK))
        fs_access_open(segment, hold);
    return status;
}

farside_status_t fs_access_lock(struct fs_window *window, int rank)
{
    const farside_status_t status = lock_target(window, rank, FS_HOLD_ALL);
    if (fs_threads_multiple) {
        /* Other threads may have made their first use of the target meanwhile. */
        fs_full_fence();
        fs_bell_ring(fs_node_member(fs_node.own));
    }
    return status;
}

/* Origins on other nodes may be next, and without a progress thread only a poll grants to them. */
static FS_COLD void hand_over(void)
{
    if (fs_transport.networked)
        fs_pause(fs_home());
}

/* The operations have been completed, or will never be. */
static inline void release_near(struct fs_window *window, int rank)
{
    const struct fs_segment *segment = fs_window_segment(window, rank);
    const enum fs_hold hold = fs_access_hold(segment);
    if (fs_hold_is_taken(hold) && fs_segment_gate(segment) >= FS_GATE_OPEN &&
        fs_turnstile_leave(window, hold, window->team.rank, rank))
        hand_over();
}

static void release_node(struct fs_window *window)
{
    if (window->epoch.holds_node && fs_node_lock_leave(window))
        hand_over();
}

void fs_locks_drop(struct fs_window *window)
{
    for (int i = 0; i < window->epoch.count; i++) {
        const int rank = window->epoch.targets[i];
        if (fs_window_segment(window, rank)->control != NULL)
            release_near(window, rank);
        else
            fs_far_release(window, rank, true);
    }
    release_node(window);
}

/* ---- Lock and unlock ------------------------------------------------------------------------ */

static inline farside_status_t check_lockable(struct fs_window *window, unsigned mode,
                                              unsigned allowed)
{
    const farside_status_t status = fs_epoch_check_mode(window, mode, allowed);
    if (status != FARSIDE_OK)
        return status;
    if (FS_UNLIKELY(window->hints & FARSIDE_HINT_NO_LOCKS))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "it was made with FARSIDE_HINT_NO_LOCKS");
    return fs_window_health(window);
}

static inline farside_status_t check_unlocked(const struct fs_window *window, int rank)
{
    if (FS_UNLIKELY(!fs_epoch_is_vacant(window) && fs_epoch_mode(window) != FS_EPOCH_LOCK))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "%s", fs_epoch_describe(window));
    if (FS_UNLIKELY(fs_access_hold(fs_window_segment(window, rank)) != FS_HOLD_NONE))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "rank %d is locked already", rank);
    return FARSIDE_OK;
}

static inline farside_status_t lock_one(struct fs_window *window, int rank, farside_lock_t lock,
                                        unsigned mode)
{
    if (lock != FARSIDE_LOCK_SHARED && lock != FARSIDE_LOCK_EXCLUSIVE)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_ARG, "%d is not a kind of lock", (int)lock);
    farside_status_t status = check_lockable(window, mode, FARSIDE_MODE_NOCHECK);
    if (status != FARSIDE_OK || rank == FARSIDE_NO_RANK)
        return status;
    status = fs_route_reach(window, rank);
    if (status != FARSIDE_OK)
        return status;

    enum fs_hold hold = lock == FARSIDE_LOCK_SHARED ? FS_HOLD_SHARED : FS_HOLD_EXCLUSIVE;
    if (mode & FARSIDE_MODE_NOCHECK)
        hold = FS_HOLD_ASSUMED;
    /* A call that is going to be refused does not wait first. */
    if (fs_far_is_pending() && hold != FS_HOLD_ASSUMED) {
        status = check_unlocked(window, rank);
        if (status != FARSIDE_OK || (status = fs_far_before_lock(window)) != FARSIDE_OK)
            return status;
    }

    fs_window_guard(window);
    status = check_unlocked(window, rank);
    if (status == FARSIDE_OK)
        status = fs_access_reserve(window, 1);
    if (status == FARSIDE_OK) {
        fs_epoch_set_mode(window, FS_EPOCH_LOCK);
        fs_access_add(window, rank, hold);
    }
    fs_window_unguard(window);
    return status == FARSIDE_OK && hold != FS_HOLD_ASSUMED ? lock_target(window, rank, hold)
                                                           : status;
}

static FS_NOINLINE farside_status_t lock_any(const char *call, farside_win_t *win, int rank,
                                             farside_lock_t lock, unsigned mode)
{
    if (fs_window_is_checked(win))
        return fs_checker->win_lock(win, rank, lock, mode);
    const farside_status_t status = fs_window_enter(call, win);
    return status == FARSIDE_OK ? fs_route_leave(win, lock_one(win->window, rank, lock, mode))
                                : status;
}

/*
 * The segment of a neighbour whose lock can be taken or released with nothing else to see to, or
 * else null. No trace or checker is on if its gate gets ready.
 */
static inline FS_ALWAYS_INLINE struct fs_segment *plain_neighbour(farside_win_t *win, int rank)
{
    const struct fs_segment *segment;
    if (FS_UNLIKELY(win == NULL || !fs_view_reaches(win, rank, &segment) || fs_in_handler))
        return NULL;
    const bool is_plain = segment->control != NULL && (segment->open_gate & FS_GATE_READY) &&
                          !fs_far_is_pending() &&
                          atomic_load_explicit(&fs_failures, memory_order_relaxed) == 0;
    return FS_LIKELY(is_plain) ? (struct fs_segment *)segment : NULL;
}

/* It does nothing, and returns false, if the call would have to wait or be refused. */
static inline bool lock_at_once(struct fs_window *window, int rank, struct fs_segment *segment,
                                enum fs_hold hold)
{
    fs_window_guard(window);
    const bool is_locked = FS_LIKELY(
        (fs_epoch_is_vacant(window) || fs_epoch_mode(window) == FS_EPOCH_LOCK) &&
        fs_access_hold(segment) == FS_HOLD_NONE && window->epoch.count < window->epoch.capacity &&
        !(window->hints & FARSIDE_HINT_NO_LOCKS) &&
        fs_turnstile_walk_in(window, &segment->control->lock, hold, window->team.rank, rank));
    if (is_locked) {
        fs_epoch_set_mode(window, FS_EPOCH_LOCK);
        fs_access_list(window, rank, segment, hold);
        fs_access_open(segment, hold);
    }
    fs_window_unguard(window);
    return is_locked;
}

farside_status_t farside_win_lock(farside_win_t *win, int rank, farside_lock_t lock, unsigned mode)
{
    struct fs_segment *segment = plain_neighbour(win, rank);
    if (FS_LIKELY(segment != NULL && mode == 0 &&
                  (lock == FARSIDE_LOCK_SHARED || lock == FARSIDE_LOCK_EXCLUSIVE) &&
                  lock_at_once(win->window, rank, segment,
                               lock == FARSIDE_LOCK_SHARED ? FS_HOLD_SHARED : FS_HOLD_EXCLUSIVE)))
        return FARSIDE_OK;
    return lock_any(__func__, win, rank, lock, mode);
}

/* A release to another node goes in one batch with the operations and the flush behind them. */
static FS_NOINLINE farside_status_t complete_and_release_far(struct fs_window *window,
                                                             const int *ranks, int count)
{
    const int which = count == 1 ? ranks[0] : FS_ALL_RANKS;
    farside_status_t status = fs_route_complete_views(fs_view_next(&window->view), which);
    for (int i = 0; i < count; i++) {
        if (fs_window_segment(window, ranks[i])->control == NULL)
            status = fs_latest(status, fs_far_release(window, ranks[i], false));
    }
    return fs_latest(status, fs_route_complete(&window->view, which, FS_REMOTELY));
}

/* An epoch that ends on a broken window has not done all that it was asked to. */
static inline farside_status_t conclude(struct farside_win *view, farside_status_t status)
{
    if (FS_UNLIKELY(fs_window_fault(view->window) != FARSIDE_OK) && status == FARSIDE_OK)
        status = fs_window_diagnose(view->window);
    fs_view_tick(view);
    return fs_route_leave(view, status);
}

/* The lock has been released. */
static inline FS_ALWAYS_INLINE farside_status_t end_lock(farside_win_t *win, int rank,
                                                         struct fs_segment *segment,
                                                         farside_status_t status)
{
    struct fs_window *window = win->window;
    fs_view_wake_watchers(win, rank);
    fs_window_guard(window);
    fs_access_remove(window, segment);
    if (window->epoch.count == 0)
        fs_epoch_set_mode(window, FS_EPOCH_NONE);
    fs_window_unguard(window);
    return conclude(win, status);
}

static FS_NOINLINE farside_status_t unlock_any(const char *call, farside_win_t *win, int rank)
{
    if (fs_window_is_checked(win))
        return fs_checker->win_unlock(win, rank);
    farside_status_t status = fs_window_enter(call, win);
    if (status != FARSIDE_OK || rank == FARSIDE_NO_RANK)
        return status;

    struct fs_window *window = win->window;
    status = fs_route_reach(window, rank);
    if (status != FARSIDE_OK)
        return fs_route_leave(win, status);
    struct fs_segment *segment = fs_view_segment(win, rank);
    const enum fs_hold hold = fs_access_hold(segment);
    if (fs_epoch_mode(window) != FS_EPOCH_LOCK || hold == FS_HOLD_NONE)
        return fs_route_leave(win, FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH,
                                                  "rank %d was not locked by farside_win_lock; %s",
                                                  rank, fs_epoch_describe(window)));

    if (fs_far_is_pending() && hold != FS_HOLD_ASSUMED)
        status = fs_far_before_unlock(window, rank);
    if (status != FARSIDE_OK && fs_window_fault(window) == FARSIDE_OK)
        return status; /* The wait was on another window, so this call has done nothing. */
    if (fs_route_may_defer(window, rank) && !fs_route_is_at_rest(segment))
        status = fs_latest(status, complete_and_release_far(window, &rank, 1));
    if (hold == FS_HOLD_ASSUMED)
        fs_full_fence();
    else if (segment->control != NULL && !fs_route_has_strays(window, rank))
        release_near(window, rank);
    return end_lock(win, rank, segment, status);
}

farside_status_t farside_win_unlock(farside_win_t *win, int rank)
{
    struct fs_segment *segment = plain_neighbour(win, rank);
    const enum fs_hold hold = segment != NULL ? fs_access_hold(segment) : FS_HOLD_NONE;
    if (FS_UNLIKELY((hold != FS_HOLD_SHARED && hold != FS_HOLD_EXCLUSIVE) ||
                    fs_segment_gate(segment) < FS_GATE_OPEN ||
                    (segment->has_lanes && !fs_route_is_at_rest(segment))))
        return unlock_any(__func__, win, rank);

    fs_call = __func__;
    if (fs_turnstile_release(win->window, &segment->control->lock, hold, win->window->team.rank))
        hand_over();
    return end_lock(win, rank, segment, FARSIDE_OK);
}

/* ---- Lock all ------------------------------------------------------------------------------- */

/*
 * Epochs tend to repeat, and to open a gate here is much cheaper than in a first operation. A
 * neighbour that could have strays is left shut: unused, it must not keep the node lock held.
 */
static inline void open_last_target(struct fs_window *window)
{
    const int rank = window->epoch.last_target - 1;
    struct fs_segment *segment = fs_window_segment(window, rank);
    fs_window_guard(window);
    if (segment->control != NULL && !fs_route_may_stray(window, rank) && window->epoch.count == 0) {
        fs_access_list(window, rank, segment, FS_HOLD_ASSUMED);
        fs_access_open(segment, FS_HOLD_ASSUMED);
    }
    fs_window_unguard(window);
}

static farside_status_t lock_all(struct farside_win *view, unsigned mode)
{
    struct fs_window *window = view->window;
    const bool assumed = mode & FARSIDE_MODE_NOCHECK;
    farside_status_t status =
        check_lockable(window, mode, FARSIDE_MODE_NOCHECK | FARSIDE_MODE_EAGER);
    if (status == FARSIDE_OK && fs_far_is_pending() && !assumed && fs_epoch_is_vacant(window))
        status = fs_far_before_lock(window);
    if (status != FARSIDE_OK)
        return status;

    fs_window_guard(window);
    status = fs_epoch_is_vacant(window)
                 ? fs_access_reserve(window, 1)
                 : FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "%s", fs_epoch_describe(window));
    if (status == FARSIDE_OK) {
        window->epoch.hold = assumed ? FS_HOLD_ASSUMED : FS_HOLD_ALL;
        fs_epoch_set_mode(window, FS_EPOCH_LOCK_ALL);
    }
    fs_window_unguard(window);
    if (status != FARSIDE_OK || assumed)
        return status;

    /* Loads and stores give no sign of a first use. */
    if (!(mode & FARSIDE_MODE_EAGER) && !window->epoch.always_eager)
        return fs_epoch_admit(view, window->team.rank);
    if (!fs_node_lock_walk_in(window))
        status = take(window, FS_HOLD_NODE, window->team.rank);
    window->epoch.holds_node = status == FARSIDE_OK;
    if (status == FARSIDE_OK && window->epoch.last_target != 0)
        open_last_target(window);
    return status;
}

farside_status_t farside_win_lock_all(farside_win_t *win, unsigned mode)
{
    if (fs_window_is_checked(win))
        return fs_checker->win_lock_all(win, mode);
    const farside_status_t status = fs_window_enter(__func__, win);
    return status == FARSIDE_OK ? fs_route_leave(win, lock_all(win, mode)) : status;
}

/* It keeps a lock under which operations might still land, and then returns false. */
static inline bool release_neighbours(struct fs_window *window)
{
    bool has_strays = false;
    for (int i = 0; i < window->epoch.count; i++) {
        const int rank = window->epoch.targets[i];
        const bool is_near = fs_window_segment(window, rank)->control != NULL;
        if (is_near && fs_route_has_strays(window, rank))
            has_strays = true;
        else if (is_near)
            release_near(window, rank);
    }
    return !has_strays;
}

farside_status_t farside_win_unlock_all(farside_win_t *win)
{
    if (fs_window_is_checked(win))
        return fs_checker->win_unlock_all(win);
    farside_status_t status = fs_window_enter(__func__, win);
    if (status != FARSIDE_OK)
        return status;

    struct fs_window *window = win->window;
    struct fs_epoch *epoch = &window->epoch;
    if (FS_UNLIKELY(window->is_global))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "its epoch never closes");
    if (fs_epoch_mode(window) != FS_EPOCH_LOCK_ALL)
        return fs_route_leave(win, FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH,
                                                  "it needs a lock_all, and %s",
                                                  fs_epoch_describe(window)));

    if (fs_route_may_defer(window, FS_ALL_RANKS))
        status = complete_and_release_far(window, epoch->targets, epoch->count);
    if (epoch->hold == FS_HOLD_ASSUMED)
        fs_full_fence();

    /* Under the node lock, no neighbour has a lock of its own to release. */
    if ((epoch->holds_node && !fs_route_may_stray(window, FS_ALL_RANKS)) ||
        release_neighbours(window))
        release_node(window);
    epoch->holds_node = false;
    epoch->last_target = epoch->count > 0 ? epoch->targets[epoch->count - 1] + 1 : 0;
    fs_view_wake_watchers(win, FS_ALL_RANKS);
    fs_access_remove_all(window, FS_EPOCH_NONE);
    return conclude(win, status);
}
