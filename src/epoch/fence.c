/*
 * A fence completes the caller's operations and then runs a barrier. A rank that refuses the call
 * still takes part, and the barrier carries its verdict, so the call fails on all ranks or none.
 */
#include "epoch/access.h"
#include "epoch/flush.h"
#include "epoch/signal.h"
#include "node/bell.h"

/*
 * Up to here, ranks on one node meet at one counter. Each needs the CPU once, where rounds would
 * need it several times, which matters when ranks outnumber cores.
 */
#define CENTRAL_RANKS 32

#define RANK_BITS 27 /* A verdict is a status above a rank, or 0 to go ahead. */

struct barrier {
    struct fs_window_wait wait;
    uint32_t fence;
    uint32_t verdict;
    _Atomic uint64_t *round;
};

static uint64_t word_of(const struct barrier *barrier)
{
    return (uint64_t)barrier->fence << 32 | barrier->verdict;
}

static bool all_have_arrived(struct fs_wait *base)
{
    const struct barrier *barrier = (struct barrier *)base;
    const struct farside_win *view = &barrier->wait.window->view;
    return fs_reached(atomic_load(&view->peers[0].control->arrivals),
                      barrier->fence * (uint32_t)view->ranks);
}

static farside_status_t meet_centrally(struct fs_window *window, struct barrier *barrier)
{
    struct fs_control *centre = window->view.peers[0].control;
    _Atomic uint64_t *refusal = &centre->refusals[barrier->fence % 2];
    if (barrier->verdict != 0)
        atomic_store(refusal, word_of(barrier));

    if (atomic_fetch_add(&centre->arrivals, 1) + 1 ==
        barrier->fence * (uint32_t)window->team.ranks) {
        for (int rank = 0; rank < window->team.ranks; rank++)
            fs_bell_ring(fs_node_member(fs_node.member_of[fs_window_job_rank(window, rank)]));
    }
    barrier->wait =
        fs_window_wait_for(&window->view, -1, "every rank to reach the fence", all_have_arrived);
    farside_status_t status = fs_window_watch(&barrier->wait);

    /* An old refusal is cleared, or it would come true again when the numbers wrap. */
    uint64_t word = atomic_load(refusal);
    if (word >> 32 == barrier->fence)
        barrier->verdict = (uint32_t)word;
    else if (word != 0)
        atomic_compare_exchange_strong(refusal, &word, 0);
    return status;
}

static bool round_has_come(struct fs_wait *base)
{
    const struct barrier *barrier = (struct barrier *)base;
    return atomic_load(barrier->round) >> 32 == barrier->fence;
}

/* With `merged`, the signal follows the operations on the one other rank, and saves a flush. */
static farside_status_t meet_in_rounds(struct fs_window *window, struct barrier *barrier,
                                       bool merged)
{
    const int64_t rank = window->team.rank;
    const int64_t ranks = window->team.ranks;
    farside_status_t status = FARSIDE_OK;
    for (unsigned round = 0; round < window->plan.rounds && status == FARSIDE_OK; round++) {
        int to = (int)((rank + (INT64_C(1) << round)) % ranks);
        int from = (int)((rank + ranks - (INT64_C(1) << round)) % ranks);
        struct fs_signal signal = {FS_SIGNAL_ROUND, round, word_of(barrier)};
        status = merged ? fs_signal_send_behind(window, to, signal, true)
                        : fs_signal_send(window, to, signal);

        barrier->round = fs_control_round(fs_window_self(window)->control, round, barrier->fence);
        barrier->wait = fs_window_wait_for(&window->view, from,
                                           "every rank to reach the fence, with no word yet from",
                                           round_has_come);
        if (status == FARSIDE_OK)
            status = fs_window_watch(&barrier->wait);
        barrier->verdict =
            (uint32_t)fs_max(barrier->verdict, (uint32_t)atomic_load(barrier->round));
    }
    return status;
}

static farside_status_t check_fence(const struct fs_window *window, unsigned mode)
{
    farside_status_t status =
        fs_epoch_check_mode(window, mode,
                            FARSIDE_MODE_NOSTORE | FARSIDE_MODE_NOPUT | FARSIDE_MODE_NOPRECEDE |
                                FARSIDE_MODE_NOSUCCEED);
    if (status != FARSIDE_OK)
        return status;
    if (fs_epoch_mode(window) != FS_EPOCH_FENCE)
        return fs_epoch_check_closed(window);
    if (mode & FARSIDE_MODE_NOPRECEDE)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH,
                              "FARSIDE_MODE_NOPRECEDE was given, but operations precede it");
    return FARSIDE_OK;
}

/* Loads, and other views, would not keep behind messages that are still on their way. */
static bool can_merge(const struct fs_window *window)
{
    return window->team.ranks == 2 && window->has_messages &&
           !window->view.peers[1 - window->team.rank].loadable &&
           atomic_load(&window->view.next) == NULL;
}

static farside_status_t complete_own(struct fs_window *window, bool merged)
{
    if (merged)
        return fs_flush(&window->view, window->team.rank, FS_REMOTELY);
    farside_status_t status = fs_flush_other_views(window, -1);
    return fs_latest(status, fs_flush_all(&window->view, FS_REMOTELY));
}

farside_status_t farside_win_fence(farside_win_t *win, unsigned mode)
{
    farside_status_t status = fs_window_enter(__func__, win);
    if (status == FARSIDE_OK)
        status = fs_window_health(win->window);
    if (status != FARSIDE_OK)
        return status;

    struct fs_window *window = win->window;
    struct barrier barrier;
    farside_status_t refusal = check_fence(window, mode);
    barrier.fence = ++window->epoch.fences;
    barrier.verdict =
        refusal != FARSIDE_OK ? (uint32_t)refusal << RANK_BITS | (uint32_t)window->team.rank : 0;

    bool merged = refusal == FARSIDE_OK && can_merge(window);
    farside_status_t outcome = refusal == FARSIDE_OK ? complete_own(window, merged) : refusal;
    if (atomic_load(&window->broken) != FARSIDE_OK)
        return fs_window_diagnose(window);

    if (window->on_one_node && win->ranks > 2 && win->ranks <= CENTRAL_RANKS)
        status = meet_centrally(window, &barrier);
    else
        status = meet_in_rounds(window, &barrier, merged);
    if (status != FARSIDE_OK || refusal != FARSIDE_OK)
        return fs_latest(refusal, status);
    if (merged)
        outcome = fs_latest(outcome, fs_flush_all(&window->view, FS_LOCALLY));
    /* A view that another thread made during the fence found nothing to wait for yet. */
    if (merged && atomic_load(&window->view.next) != NULL)
        outcome = fs_latest(outcome, fs_epoch_settle(window));

    if (barrier.verdict != 0)
        return FS_WINDOW_FAIL(
            window, (farside_status_t)(barrier.verdict >> RANK_BITS), "rank %u refused it, with %s",
            barrier.verdict & ((1U << RANK_BITS) - 1),
            farside_status_name((farside_status_t)(barrier.verdict >> RANK_BITS)));
    fs_access_remove_all(window,
                         mode & FARSIDE_MODE_NOSUCCEED ? FS_EPOCH_NONE : FS_EPOCH_FENCE_IDLE);
    fs_view_tick(win);
    return outcome;
}
