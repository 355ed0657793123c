/*
 * A call that hands the memory on to other ranks first completes its operations locally and
 * releases. Only then is it made, so whoever it lets in finds the results and the clock in place.
 */
#include "epochs.h"

#include "origin.h"
#include "report.h"
#include "table.h"
#include "target.h"
#include "window/window.h"

/* What the open lock_all or start of a window has seen. */
struct epoch {
    const struct fs_site *assertion; /* The call, if it has asserted FARSIDE_MODE_NOCHECK. */
    struct fs_table met;             /* By the window's rank. */
};

static struct fs_table epochs; /* By window. One that has been freed leaves an empty one. */

static struct epoch *epoch_of(const struct fs_window *window)
{
    void **place = fs_table_place(&epochs, (uintptr_t)window);
    return *place != NULL ? *place : (*place = fs_check_allocate(1, sizeof(struct epoch)));
}

static void clear(struct epoch *epoch)
{
    fs_table_clear(&epoch->met, NULL);
    epoch->assertion = NULL;
}

static void destroy(void *epoch)
{
    clear(epoch);
    free(epoch);
}

void fs_epochs_close_window(const struct fs_window *window)
{
    struct epoch *epoch = fs_table_find(&epochs, (uintptr_t)window);
    if (epoch != NULL)
        clear(epoch);
}

void fs_epochs_close(void)
{
    fs_table_clear(&epochs, destroy);
}

static const struct fs_site *site_of(const char *call)
{
    struct fs_stack stack;
    fs_stack_take(&stack);
    return fs_site_of(&stack, call);
}

static bool has_rank(const struct fs_window *window, int rank)
{
    return rank >= 0 && rank < window->team.ranks;
}

static uint64_t key_of(enum fs_place_kind kind, const struct fs_window *window, uint64_t part)
{
    return fs_key(kind, window->team.id, part);
}

/* Makes a call of Farside's without the lock, and sets `status` to its result. */
#define CALL(status, ...) (fs_check_pause(), (status) = fs_host->__VA_ARGS__, fs_check_resume())

static farside_status_t conclude(farside_status_t earlier, farside_status_t status)
{
    fs_check_leave();
    return status != FARSIDE_OK ? status : earlier;
}

/* ---- Completing ----------------------------------------------------------------------------- */

static enum fs_completion_kind kind_of(const struct fs_window *window, bool is_remote)
{
    return fs_window_fault(window) != FARSIDE_OK ? FS_ABANDONED
           : is_remote                           ? FS_DONE_REMOTELY
                                                 : FS_DONE_LOCALLY;
}

/* Ends the operations of an epoch that is about to be closed. It returns what targets have refused.
 */
static farside_status_t end_operations(const char *call, farside_win_t *win, int rank)
{
    const struct fs_window *window = win->window;
    const struct fs_selection all = {
        window, .rank = rank >= 0 ? fs_window_job_rank(window, rank) : -1, fs_origin_mark()};
    farside_status_t status;
    CALL(status, complete_locally(win, rank));
    fs_origin_complete(all, kind_of(window, true), call);
    return status;
}

/* A flush that is refused has completed nothing, but one that reports a target's refusal has. */
farside_status_t fs_check_flush(const char *call, farside_win_t *win, int rank, bool is_remote)
{
    const struct fs_window *window = win->window;
    farside_status_t status;
    fs_check_enter();
    const uint64_t mark = fs_origin_mark();
    CALL(status, flush(call, win, rank, is_remote));
    if (status != FARSIDE_ERR_EPOCH && status != FARSIDE_ERR_RANK)
        fs_origin_complete(
            (struct fs_selection){
                .view = win, .rank = rank >= 0 ? fs_window_job_rank(window, rank) : -1, mark},
            kind_of(window, is_remote), call);
    return conclude(FARSIDE_OK, status);
}

farside_status_t fs_check_ctx_order(farside_ctx_t *ctx, int rank)
{
    farside_status_t status;
    fs_check_enter();
    const struct fs_selection all = {.context = fs_host->context_of(ctx), rank, fs_origin_mark()};
    CALL(status, ctx_order(ctx, rank));
    if (status == FARSIDE_OK)
        fs_origin_complete(all, FS_DONE_REMOTELY, "farside_ctx_order");
    return conclude(FARSIDE_OK, status);
}

/* ---- Fences --------------------------------------------------------------------------------- */

farside_status_t fs_check_fence(farside_win_t *win, unsigned mode)
{
    const struct fs_window *window = win->window;
    const uint32_t number = window->epoch.fences + 1;
    const uint64_t key = key_of(FS_PLACE_FENCE, window, number % 2);
    farside_status_t refusal = FARSIDE_OK, status;
    fs_check_enter();
    if (fs_epoch_mode(window) == FS_EPOCH_FENCE)
        refusal = end_operations("farside_win_fence", win, -1);
    fs_target_assert_no_put(window->team.id, false, number,
                            mode & FARSIDE_MODE_NOPUT ? site_of("farside_win_fence") : NULL);
    fs_mail_confirm_all();
    fs_release(fs_window_job_rank(window, 0), key, 0);

    CALL(status, win_fence(win, mode));
    fs_acquire(fs_window_job_rank(window, 0), key);
    return conclude(refusal, status);
}

/* ---- Post and start ------------------------------------------------------------------------- */

farside_status_t fs_check_post(farside_win_t *win, int count, const int *origins, unsigned mode)
{
    const struct fs_window *window = win->window;
    farside_status_t status;
    fs_check_enter();
    if (!window->epoch.exposed)
        fs_target_assert_no_put(window->team.id, true, 0,
                                mode & FARSIDE_MODE_NOPUT ? site_of("farside_win_post") : NULL);
    for (int i = 0; origins != NULL && i < count; i++) {
        if (has_rank(window, origins[i]))
            fs_release(fs_window_job_rank(window, origins[i]),
                       key_of(FS_PLACE_POST, window, (uint64_t)window->team.rank), 0);
    }
    CALL(status, win_post(win, count, origins, mode));
    return conclude(FARSIDE_OK, status);
}

void fs_check_exposure_ended(farside_win_t *win)
{
    fs_check_enter();
    fs_target_assert_no_put(win->window->team.id, true, 0, NULL);
    fs_acquire(fs_host->rank, key_of(FS_PLACE_COMPLETE, win->window, 0));
    fs_check_leave();
}

static void report_assertion(const struct fs_window *window, const struct fs_site *site, int rank,
                             const char *advice)
{
    char place[128];
    snprintf(place, sizeof place, "window \"%s\" of rank %d", window->name,
             fs_window_job_rank(window, rank));
    if (fs_report_is_new(site, NULL))
        fs_report(place, (struct fs_party){site, fs_host->rank, "asserts NOCHECK"},
                  (struct fs_party){0}, advice);
}

/* Returns whether the post was news to this rank. */
static bool acquire_post(const struct fs_window *window, int rank)
{
    fs_acquire(fs_host->rank, key_of(FS_PLACE_POST, window, (uint64_t)rank));
    const bool is_news = fs_check_pause();
    fs_check_resume();
    return is_news;
}

farside_status_t fs_check_start(farside_win_t *win, int count, const int *targets, unsigned mode)
{
    const struct fs_window *window = win->window;
    farside_status_t status;
    fs_check_enter();
    CALL(status, win_start(win, count, targets, mode));
    for (int i = 0; status == FARSIDE_OK && i < count; i++) {
        const bool has_posted =
            fs_place_is_fresh(key_of(FS_PLACE_POST, window, (uint64_t)targets[i]), false);
        if ((acquire_post(window, targets[i]) || !has_posted) && (mode & FARSIDE_MODE_NOCHECK))
            report_assertion(window, site_of("farside_win_start"), targets[i],
                             "The target is not known to have posted by then. Synchronise with it "
                             "after its post, or take the assertion out on both sides.");
    }
    return conclude(FARSIDE_OK, status);
}

/* The operations count as complete from here on, though only their targets know when they are. */
farside_status_t fs_check_complete(farside_win_t *win)
{
    const struct fs_window *window = win->window;
    farside_status_t refusal = FARSIDE_OK, status;
    fs_check_enter();
    const int count = fs_epoch_mode(window) == FS_EPOCH_START ? window->epoch.count : 0;
    int *targets = fs_check_allocate((size_t)count + 1, sizeof *targets);
    if (count > 0)
        refusal = end_operations("farside_win_complete", win, -1);
    for (int i = 0; i < count; i++) {
        targets[i] = window->epoch.targets[i];
        fs_place_is_fresh(key_of(FS_PLACE_POST, window, (uint64_t)targets[i]), true);
        fs_release(fs_window_job_rank(window, targets[i]), key_of(FS_PLACE_COMPLETE, window, 0), 0);
    }

    CALL(status, win_complete(win));
    for (int i = 0; i < count; i++)
        acquire_post(window, targets[i]);
    free(targets);
    return conclude(refusal, status);
}

/* ---- Locks ---------------------------------------------------------------------------------- */

/* The lock is held by now, or `assertion` says that it is as good as held. */
static void acquire_lock(const struct fs_window *window, int rank, bool is_exclusive,
                         const struct fs_site *assertion)
{
    fs_acquire(fs_window_job_rank(window, rank), key_of(FS_PLACE_WRITERS, window, 0));
    if (is_exclusive)
        fs_acquire(fs_window_job_rank(window, rank), key_of(FS_PLACE_READERS, window, 0));
    const bool is_news = fs_check_pause();
    fs_check_resume();
    if (is_news && assertion != NULL)
        report_assertion(window, assertion, rank,
                         "Another rank has held a lock that conflicts, and nothing orders the two "
                         "epochs. Take the assertion out.");
}

static void release_lock(const struct fs_window *window, int rank, bool is_exclusive)
{
    fs_release(fs_window_job_rank(window, rank),
               key_of(is_exclusive ? FS_PLACE_WRITERS : FS_PLACE_READERS, window, 0), 0);
}

/* A flush returns with the lock held. */
farside_status_t fs_check_lock(farside_win_t *win, int rank, farside_lock_t lock, unsigned mode)
{
    farside_status_t status;
    fs_check_enter();
    CALL(status, win_lock(win, rank, lock, mode));
    if (status == FARSIDE_OK && rank != FARSIDE_NO_RANK)
        CALL(status, flush("farside_win_lock", win, rank, true));
    if (status == FARSIDE_OK && rank != FARSIDE_NO_RANK)
        acquire_lock(win->window, rank, lock == FARSIDE_LOCK_EXCLUSIVE,
                     mode & FARSIDE_MODE_NOCHECK ? site_of("farside_win_lock") : NULL);
    return conclude(FARSIDE_OK, status);
}

farside_status_t fs_check_unlock(farside_win_t *win, int rank)
{
    const struct fs_window *window = win->window;
    const struct fs_segment *segment =
        has_rank(window, rank) ? fs_window_find_segment(window, rank) : NULL;
    const enum fs_hold hold =
        segment != NULL && fs_epoch_mode(window) == FS_EPOCH_LOCK
            ? atomic_load_explicit(&segment->access.hold, memory_order_relaxed)
            : FS_HOLD_NONE;
    farside_status_t refusal = FARSIDE_OK, status;
    fs_check_enter();
    if (hold != FS_HOLD_NONE)
        refusal = end_operations("farside_win_unlock", win, rank);
    if (hold == FS_HOLD_SHARED || hold == FS_HOLD_EXCLUSIVE)
        release_lock(window, rank, hold == FS_HOLD_EXCLUSIVE);
    CALL(status, win_unlock(win, rank));
    return conclude(refusal, status);
}

/* Acquires a rank's lock once in a lock_all. Other threads do so too until one has finished. */
static farside_status_t meet(farside_win_t *win, int rank)
{
    farside_status_t status = FARSIDE_OK;
    if (fs_table_find(&epoch_of(win->window)->met, (uint64_t)rank) != NULL)
        return status;
    CALL(status, flush(NULL, win, rank, true));
    if (status == FARSIDE_OK) {
        acquire_lock(win->window, rank, false, epoch_of(win->window)->assertion);
        *fs_table_place(&epoch_of(win->window)->met, (uint64_t)rank) = win;
    }
    return status;
}

farside_status_t fs_check_lock_all(farside_win_t *win, unsigned mode)
{
    const struct fs_window *window = win->window;
    const struct fs_circle *neighbours = fs_window_neighbours(window);
    farside_status_t status;
    fs_check_enter();
    CALL(status, win_lock_all(win, mode));
    if (status != FARSIDE_OK)
        return conclude(FARSIDE_OK, status);

    clear(epoch_of(window));
    if (mode & FARSIDE_MODE_NOCHECK)
        epoch_of(window)->assertion = site_of("farside_win_lock_all");
    for (int i = 0; i < neighbours->count && status == FARSIDE_OK; i++) {
        if (window->epoch.holds_node || i == neighbours->own)
            status = meet(win, neighbours->members[i]);
    }
    return conclude(FARSIDE_OK, status);
}

farside_status_t fs_check_unlock_all(farside_win_t *win)
{
    const struct fs_window *window = win->window;
    farside_status_t refusal = FARSIDE_OK, status;
    fs_check_enter();
    if (fs_epoch_mode(window) == FS_EPOCH_LOCK_ALL && !window->is_global) {
        refusal = end_operations("farside_win_unlock_all", win, -1);
        const struct epoch *epoch = epoch_of(window);
        for (size_t i = 0; epoch->assertion == NULL && i < epoch->met.capacity; i++) {
            if (epoch->met.slots[i].object != NULL)
                release_lock(window, (int)epoch->met.slots[i].key, false);
        }
    }
    CALL(status, win_unlock_all(win));
    return conclude(refusal, status);
}

/* ---- Operations ----------------------------------------------------------------------------- */

farside_status_t fs_check_issue(farside_win_t *win, struct fs_operation *operation)
{
    const struct fs_window *window = win->window;
    farside_status_t status = FARSIDE_OK;
    struct fs_stack stack;
    fs_stack_take_some(&stack, FS_FRAMES_OF_OPERATION);
    fs_check_enter();
    const struct fs_site *site = fs_site_of(&stack, NULL);
    if (site->frames[0].file[0] == '\0') { /* The library was built with less inlining. */
        fs_stack_take(&stack);
        site = fs_site_of(&stack, NULL);
    }
    if (fs_epoch_mode(window) == FS_EPOCH_START)
        acquire_post(window, operation->rank);
    else if (fs_epoch_mode(window) == FS_EPOCH_LOCK_ALL && !window->is_global)
        status = meet(win, operation->rank);
    return conclude(FARSIDE_OK,
                    status == FARSIDE_OK ? fs_origin_issue(win, operation, site) : status);
}
