#include "epoch/access.h"

#include "epoch/cue.h"
#include "epoch/far.h"
#include "epoch/grant.h"

void fs_epochs_setup(void)
{
    fs_cues_setup();
    fs_grants_setup();
}

const char *fs_epoch_describe(const struct fs_window *window)
{
    static const char *const states[] = {
        [FS_EPOCH_NONE] = "no access epoch is open",
        [FS_EPOCH_FENCE_IDLE] = "a fence epoch is open",
        [FS_EPOCH_FENCE] = "a fence epoch with operations is open",
        [FS_EPOCH_START] = "a start epoch is open",
        [FS_EPOCH_LOCK] = "a lock epoch is open",
        [FS_EPOCH_LOCK_ALL] = "a lock_all epoch is open",
    };
    return states[fs_epoch_mode(window)];
}

farside_status_t fs_access_grow(struct fs_window *window, int more)
{
    struct fs_epoch *epoch = &window->epoch;
    FS_ASSERT_GUARDED(window);
    const size_t capacity = fs_min(2 * ((size_t)epoch->count + (size_t)more), INT32_MAX);
    int *targets = realloc(epoch->targets, capacity * sizeof *targets);
    if (targets == NULL)
        return FS_FAIL_MEMORY("the targets of an epoch");
    epoch->targets = targets;
    epoch->capacity = (int)capacity;
    return FARSIDE_OK;
}

/* ---- The first operation on a target -------------------------------------------------------- */

farside_status_t fs_epoch_check_access(const struct fs_window *window, int rank)
{
    const enum fs_epoch_mode mode = fs_epoch_mode(window);
    if (fs_segment_gate(fs_window_segment(window, rank)) != FS_GATE_CLOSED ||
        mode == FS_EPOCH_FENCE_IDLE || mode == FS_EPOCH_FENCE || mode == FS_EPOCH_LOCK_ALL)
        return FARSIDE_OK;
    return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "no epoch covers rank %d; %s", rank,
                          fs_epoch_describe(window));
}

/* Adds a target to an epoch that covers all ranks, unless another thread just has. */
static farside_status_t use_first(struct fs_window *window, int rank)
{
    const struct fs_segment *segment = fs_window_segment(window, rank);
    enum fs_hold hold = FS_HOLD_NONE;
    fs_window_guard(window);
    farside_status_t status = fs_epoch_check_access(window, rank);
    if (status == FARSIDE_OK)
        status = fs_access_reserve(window, 1);
    if (status == FARSIDE_OK && fs_segment_gate(segment) == FS_GATE_CLOSED) {
        if (fs_epoch_mode(window) != FS_EPOCH_LOCK_ALL)
            fs_epoch_set_mode(window, FS_EPOCH_FENCE);
        else if (window->epoch.holds_node && segment->control != NULL)
            hold = FS_HOLD_ASSUMED;
        else
            hold = window->epoch.hold;
        fs_access_add(window, rank, hold);
    }
    fs_window_unguard(window);
    return fs_hold_is_taken(hold) ? fs_access_lock(window, rank) : status;
}

unsigned fs_epoch_try_admit(struct fs_window *window, int rank)
{
    const struct fs_segment *segment = fs_window_segment(window, rank);
    fs_window_guard(window);
    const enum fs_epoch_mode mode = fs_epoch_mode(window);
    if (fs_segment_gate(segment) == FS_GATE_CLOSED &&
        window->epoch.count < window->epoch.capacity &&
        atomic_load_explicit(&fs_failures, memory_order_relaxed) == 0) {
        if (mode == FS_EPOCH_FENCE_IDLE || mode == FS_EPOCH_FENCE) {
            fs_epoch_set_mode(window, FS_EPOCH_FENCE);
            fs_access_add(window, rank, FS_HOLD_NONE);
        } else if (mode == FS_EPOCH_LOCK_ALL &&
                   (window->epoch.holds_node || window->epoch.hold == FS_HOLD_ASSUMED)) {
            fs_access_add(window, rank, FS_HOLD_ASSUMED);
        }
    }
    fs_window_unguard(window);
    return fs_segment_gate(segment);
}

static bool has_locked(struct fs_wait *base)
{
    const struct fs_window_wait *wait = (struct fs_window_wait *)base;
    return fs_segment_gate(fs_window_segment(wait->window, wait->rank)) != FS_STEP_LOCKING ||
           fs_window_fault(wait->window) != FARSIDE_OK;
}

static farside_status_t await_other_thread(struct farside_win *view, int rank)
{
    struct fs_window_wait wait =
        fs_window_wait_for(view, rank, "another thread to lock", has_locked);
    const farside_status_t status = fs_window_wait_unlocked(&wait);
    return status == FARSIDE_OK ? fs_window_health(view->window) : status;
}

farside_status_t fs_access_prepare(struct farside_win *view, int rank)
{
    farside_status_t status = fs_window_health(view->window);
    for (unsigned gate; status == FARSIDE_OK &&
                        (gate = fs_segment_gate(fs_view_segment(view, rank))) < FS_GATE_OPEN;) {
        if (gate == FS_GATE_CLOSED)
            status = use_first(view->window, rank);
        else if (gate == FS_STEP_POST)
            status = fs_post_await(view->window, rank);
        else if (gate == FS_STEP_LOCKING)
            status = await_other_thread(view, rank);
        else
            return fs_far_claim(view, rank);
    }
    return status;
}

/* ---- Ending --------------------------------------------------------------------------------- */

void fs_access_remove_all(struct fs_window *window, enum fs_epoch_mode mode)
{
    fs_window_guard(window);
    for (int left = window->epoch.count; left > 0; left--)
        fs_access_close(fs_window_segment(window, window->epoch.targets[left - 1]));
    window->epoch.count = 0;
    fs_epoch_set_mode(window, mode);
    fs_window_unguard(window);
}

farside_status_t fs_epoch_check_closed(const struct fs_window *window)
{
    if (fs_epoch_mode(window) == FS_EPOCH_LOCK)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "a lock epoch is open, on rank %d",
                              window->epoch.targets[0]);
    if (!fs_epoch_is_vacant(window))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "%s", fs_epoch_describe(window));
    if (window->epoch.exposed)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "a post has not been waited for");
    return FARSIDE_OK;
}

void fs_epoch_drop(struct fs_window *window)
{
    /* The buffers of its operations may be gone, so their answers must be thrown away. */
    fs_window_break(window, FARSIDE_ERR_EPOCH);

    const bool muted = fs_error_mute(true);
    if (fs_epoch_mode(window) != FS_EPOCH_START)
        fs_locks_drop(window);
    for (int i = 0; fs_epoch_mode(window) == FS_EPOCH_START && i < window->epoch.count; i++)
        fs_cue_send(window, window->epoch.targets[i], (struct fs_cue){.kind = FS_CUE_COMPLETE});
    fs_error_mute(muted);
}

void fs_epoch_end_trace(struct fs_window *window)
{
    if (!fs_tracing())
        return;
    fs_window_guard(window);
    fs_epoch_set_mode(window, FS_EPOCH_NONE);
    if (window->epoch.exposed)
        fs_timeline_exposure(window, false);
    window->epoch.exposed = false;
    fs_window_unguard(window);
}

void fs_epoch_clear(struct fs_window *window)
{
    fs_lock(&fs_home()->lock);
    fs_far_forget(window);
    fs_list_remove(&window->epoch.granting.node);
    fs_unlock(&fs_home()->lock);
}
