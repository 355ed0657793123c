#include "epoch/far.h"

atomic_bool fs_far_any_pending;

/*
 * The windows that have pending locks. The home context guards this, and the steps of those locks.
 */
static struct fs_list pending = {&pending, &pending};

/*
 * Tells threads apart where they run at once. Two that share a number only wait more than needed.
 */
static uint16_t own_number(void)
{
    static atomic_uint threads;
    static FS_THREAD_LOCAL uint16_t number;
    while (fs_threads_multiple && number == 0)
        number = (uint16_t)atomic_fetch_add_explicit(&threads, 1, memory_order_relaxed);
    return number;
}

static bool is_pending(unsigned gate)
{
    return gate == FS_STEP_WANTED || gate == FS_STEP_CLAIMED;
}

void fs_far_forget(struct fs_window *window)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    fs_list_remove(&window->epoch.in_pending);
    atomic_store_explicit(&fs_far_any_pending, !fs_list_empty(&pending), memory_order_relaxed);
}

static void end_pending(struct fs_window *window)
{
    if (--window->epoch.pending == 0)
        fs_far_forget(window);
}

void fs_far_want(struct fs_window *window, int rank)
{
    struct fs_segment *segment = fs_window_segment(window, rank);
    fs_lock(&fs_home()->lock);
    segment->access.asker = own_number();
    fs_access_set(segment, FS_STEP_WANTED);
    if (window->epoch.pending++ == 0) {
        fs_list_append(&pending, &window->epoch.in_pending);
        atomic_store_explicit(&fs_far_any_pending, true, memory_order_relaxed);
    }
    fs_unlock(&fs_home()->lock);
}

/* Opens the gate if the claim has been granted. */
static void notice_grant(struct fs_window *window, int rank)
{
    struct fs_segment *segment = fs_window_segment(window, rank);
    if (fs_segment_gate(segment) == FS_STEP_CLAIMED && fs_route_is_granted(window, rank)) {
        fs_access_open(segment, fs_access_hold(segment));
        end_pending(window);
    }
}

static farside_status_t claim(struct fs_window *window, int rank, bool wait)
{
    struct fs_segment *segment = fs_window_segment(window, rank);
    FS_ASSERT_HELD(&fs_home()->lock);
    if (fs_segment_gate(segment) == FS_STEP_WANTED) {
        const farside_status_t status = fs_route_claim(window, rank, fs_access_hold(segment));
        if (status != FARSIDE_OK)
            return status;
        fs_access_set(segment, FS_STEP_CLAIMED);
    }
    if (wait && fs_segment_gate(segment) == FS_STEP_CLAIMED) {
        const farside_status_t status = fs_route_await_grant(window, rank);
        if (status != FARSIDE_OK)
            return status;
    }
    notice_grant(window, rank);
    return FARSIDE_OK;
}

farside_status_t fs_far_claim(struct farside_win *view, int rank)
{
    fs_lock(&fs_home()->lock);
    const farside_status_t status = claim(view->window, rank, view != &view->window->view);
    fs_unlock(&fs_home()->lock);
    return status;
}

/*
 * Steps down through the epoch's targets from `*place`, and gives the next that is pending, or -1.
 * Other threads may unlock meanwhile. That only moves entries down, so none is missed.
 */
static int next_pending(struct fs_window *window, int *place)
{
    const struct fs_epoch *epoch = &window->epoch;
    int found = -1;
    fs_window_guard(window);
    for (*place = *place < epoch->count ? *place : epoch->count;
         found < 0 && *place > 0 && epoch->pending > 0;) {
        const int rank = epoch->targets[--*place];
        if (is_pending(fs_segment_gate(fs_window_segment(window, rank))))
            found = rank;
    }
    fs_window_unguard(window);
    return found;
}

farside_status_t fs_far_claim_all(struct farside_win *view)
{
    struct fs_window *window = view->window;
    farside_status_t status = FARSIDE_OK;
    fs_lock(&fs_home()->lock);
    for (int place = INT32_MAX, rank;
         status == FARSIDE_OK && (rank = next_pending(window, &place)) >= 0;)
        status = claim(window, rank, view != &window->view);
    fs_unlock(&fs_home()->lock);
    return status;
}

/* ---- The order of locks --------------------------------------------------------------------- */

/* Which pending locks a call on `window` has to wait for. */
struct errand {
    struct fs_window *window;
    bool unlocks;
    int rank; /* What it unlocks. */
};

static bool is_due(const struct errand *errand, const struct fs_window *window, int rank)
{
    return fs_window_segment(window, rank)->access.asker == own_number() &&
           !(errand->unlocks && window == errand->window && rank == errand->rank);
}

/* Finds one of them on a window that is not broken, or gives null. */
static struct fs_window *find_due(const struct errand *errand, int *place, int *rank)
{
    FS_LIST_EACH (node, &pending) {
        struct fs_window *window = FS_CONTAINER_OF(node, struct fs_window, epoch.in_pending);
        if (fs_window_fault(window) != FARSIDE_OK)
            fs_far_forget(window);
        if (fs_window_fault(window) != FARSIDE_OK ||
            (errand->unlocks && fs_epoch_mode(window) != FS_EPOCH_LOCK))
            continue;
        for (*place = INT32_MAX; (*rank = next_pending(window, place)) >= 0;) {
            if (is_due(errand, window, *rank))
                return window;
            notice_grant(window, *rank);
        }
    }
    return NULL;
}

/* The pin is on no memory. It keeps the window in being, should another thread try to free it. */
static farside_status_t await_from(const struct errand *errand, struct fs_window *window, int place,
                                   int rank)
{
    struct fs_pin pin;
    farside_status_t status = FARSIDE_OK;
    fs_pin(&window->regions, &pin, (struct fs_range){UINT64_MAX - 1, 1});
    for (; rank >= 0 && status == FARSIDE_OK; rank = next_pending(window, &place)) {
        if (is_due(errand, window, rank))
            status = claim(window, rank, true);
    }
    fs_unpin(&pin);
    return status;
}

static farside_status_t await_due(struct errand errand)
{
    farside_status_t status = FARSIDE_OK;
    struct fs_window *other = NULL;
    const bool muted = fs_error_mute(true);
    fs_lock(&fs_home()->lock);
    for (int place, rank; status == FARSIDE_OK && (other = find_due(&errand, &place, &rank));) {
        status = await_from(&errand, other, place, rank);
        /* The loss of a rank from another window is no concern of this one. */
        if (other != errand.window && status != FARSIDE_ERR_TIMEOUT &&
            fs_window_fault(other) != FARSIDE_OK)
            status = FARSIDE_OK;
    }
    fs_unlock(&fs_home()->lock);
    fs_error_mute(muted);
    if (status == FARSIDE_OK)
        return FARSIDE_OK;

    /* The wait has broken the window that it was on, which therefore lasts. */
    if (status == FARSIDE_ERR_TIMEOUT)
        fs_routes_abandon(other);
    return FS_FAIL(status, "%s", farside_last_error());
}

farside_status_t fs_far_before_lock(struct fs_window *window)
{
    return await_due((struct errand){window, false, 0});
}

farside_status_t fs_far_before_unlock(struct fs_window *window, int rank)
{
    return await_due((struct errand){window, true, rank});
}

/* ---- Releasing ------------------------------------------------------------------------------ */

farside_status_t fs_far_release(struct fs_window *window, int rank, bool regardless)
{
    struct fs_segment *segment = fs_window_segment(window, rank);
    farside_status_t status = FARSIDE_OK;
    fs_lock(&fs_home()->lock);
    const unsigned gate = fs_segment_gate(segment);
    if (is_pending(gate))
        end_pending(window);
    fs_access_set(segment, FS_GATE_CLOSED); /* So that another thread's flush claims no more. */

    if (fs_hold_is_taken(fs_access_hold(segment)) && gate >= FS_STEP_CLAIMED) {
        status = regardless ? FARSIDE_OK : fs_route_prepare_release(window, rank);
        if (status == FARSIDE_OK)
            fs_route_release(window, rank, regardless);
    }
    fs_unlock(&fs_home()->lock);
    return status;
}
