#include "window/wait.h"

#include <stdio.h>

#include "node/visit.h"

/*
 * The calls between two looks at the clock, in a quick loop that needs no progress itself. And the
 * looks between two pauses, if other ranks wait for those, and if not.
 */
#define CALLS_PER_GLANCE 16
#define OFTEN 2
#define SELDOM 16

uint64_t fs_window_holders(const struct fs_window *window, int rank)
{
    const struct fs_turnstile *lock = &fs_window_control(window, rank)->lock;
    return atomic_load_explicit(&lock->holders, memory_order_relaxed) +
           atomic_load_explicit(&window->node->lock.sharers, memory_order_relaxed);
}

static void describe(const struct fs_wait *base, char *text, size_t capacity)
{
    static const char *const epochs[] = {
        [FS_EPOCH_NONE] = "no access", [FS_EPOCH_FENCE_IDLE] = "a fence",
        [FS_EPOCH_FENCE] = "a fence",  [FS_EPOCH_START] = "a start",
        [FS_EPOCH_LOCK] = "a lock",    [FS_EPOCH_LOCK_ALL] = "a lock_all"};
    const struct fs_window_wait *wait = (const struct fs_window_wait *)base;
    const unsigned writer = (unsigned)(wait->holders >> 32);
    char rank[32] = "";
    char holders[48] = "";
    if (wait->rank >= 0)
        snprintf(rank, sizeof rank, " rank %d", wait->rank);
    if (writer != 0)
        snprintf(holders, sizeof holders, "; rank %u holds it", writer - 1);
    else if (wait->holders != 0)
        snprintf(holders, sizeof holders, "; %u ranks share it", (unsigned)wait->holders);
    snprintf(text, capacity, "%s%s, in %s epoch on window \"%s\"%s", wait->what, rank,
             epochs[fs_epoch_mode(wait->window)], wait->window->name, holders);
}

struct fs_window_wait fs_window_wait_for(struct farside_win *view, int rank, const char *what,
                                         bool (*done)(struct fs_wait *wait))
{
    struct fs_window *window = view->window;
    const int awaited = rank >= 0 ? fs_window_job_rank(window, rank) : -1;
    return (struct fs_window_wait){
        {view->context, done, describe, .roster = window->team.roster, .awaited = awaited},
        window,
        rank,
        what,
        0};
}

farside_status_t fs_window_wait(struct fs_window_wait *wait)
{
    struct fs_window *window = wait->window;
    farside_status_t status = fs_window_health(window);
    if (status != FARSIDE_OK)
        return status;

    /* If the window has broken meanwhile, the results that were awaited have been thrown away. */
    status = fs_window_break(window, fs_wait(&wait->wait));
    return status == FARSIDE_OK && fs_window_fault(window) != FARSIDE_OK
               ? fs_window_diagnose(window)
               : status;
}

farside_status_t fs_window_wait_unlocked(struct fs_window_wait *wait)
{
    FS_ASSERT_UNLOCKED();
    if (wait->wait.done(&wait->wait))
        return FARSIDE_OK;

    fs_lock(&wait->wait.context->lock);
    const farside_status_t status = fs_window_wait(wait);
    fs_unlock(&wait->wait.context->lock);
    return status;
}

void fs_window_wait_endlessly(struct fs_window_wait *wait)
{
    if (wait->wait.done(&wait->wait))
        return;

    char error[FS_ERROR_LENGTH];
    snprintf(error, sizeof error, "%s", farside_last_error());
    wait->wait.endless = true;
    fs_wait(&wait->wait);
    fs_error_restore(error);
}

struct visit_wait {
    struct fs_window_wait wait;
    uint64_t place;
};

static bool has_left(struct fs_wait *base)
{
    const struct visit_wait *wait = (struct visit_wait *)base;
    return !fs_visits_find(fs_window_member(wait->wait.window, wait->wait.rank), wait->place);
}

void fs_window_await_visits(struct fs_window *window, uint64_t place)
{
    for (int i = 0; i < fs_window_neighbours(window)->count; i++) {
        if (!fs_visits_find(fs_window_member(window, fs_window_neighbours(window)->members[i]),
                            place))
            continue;
        struct visit_wait wait = {
            fs_window_wait_for(&window->view, fs_window_neighbours(window)->members[i],
                               "its memory, which is in the middle of a copy by", has_left),
            place};
        wait.wait.wait.unannounced = true;
        fs_window_wait_endlessly(&wait.wait);
    }
}

struct letting_go_wait {
    struct fs_window_wait wait;
    struct fs_link *link;
    const bool *has_answered;
    uint64_t drained_ns; /* For a rank that has no link. */
};

static bool has_let_go(struct fs_wait *base)
{
    const struct letting_go_wait *wait = (struct letting_go_wait *)base;
    base->unannounced = wait->link == NULL || fs_link_is_cut_off(wait->link);
    return *wait->has_answered ||
           (wait->link != NULL ? fs_link_has_run_dry(wait->link) : fs_now_ns() >= wait->drained_ns);
}

void fs_window_await_letting_go(struct fs_window *window, int rank, struct fs_link *link,
                                const bool *has_answered, uint64_t since_ns, bool endless)
{
    struct letting_go_wait wait = {fs_window_wait_for(&window->view, rank,
                                                      "its memory, which can still be reached by",
                                                      has_let_go),
                                   link, has_answered, since_ns + FS_DRAIN_NS};
    wait.wait.wait.roster = NULL;
    if (endless)
        fs_window_wait_endlessly(&wait.wait);
    else
        fs_wait(&wait.wait.wait);
}

void fs_view_glance(struct farside_win *view)
{
    const bool slow = fs_pace_is_slow();
    const unsigned glances = atomic_load_explicit(&view->glances, memory_order_relaxed) + 1;
    atomic_store_explicit(&view->glances, glances, memory_order_relaxed);
    atomic_store_explicit(&view->until_glance, slow ? 0 : CALLS_PER_GLANCE - 1,
                          memory_order_relaxed);
    if (slow || glances % (fs_window_polls_often(view->window) ? OFTEN : SELDOM) == 0)
        fs_pause(view->context);
    /* A loop of requests that are complete at once has no other call that would notice a death. */
    if (FS_UNLIKELY(atomic_load_explicit(&fs_failures, memory_order_relaxed) != 0))
        fs_window_is_broken(view->window);
}
