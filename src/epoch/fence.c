/*
 * A fence completes the caller's operations and then runs a barrier. A rank that refuses the call
 * still takes part, and the barrier carries its verdict, so the call fails on all ranks or none.
 *
 * The ranks of each node meet in shared memory. The first of each then meet over the network, and
 * release the others.
 *
 * Between two ranks, the barrier's one cue can trail the operations instead, which saves the round
 * trip that would complete them. No third rank can then find them missing.
 */
#include "epoch/access.h"
#include "epoch/cue.h"
#include "node/bell.h"
#include "team/rounds.h"
#include "window/device.h"

/*
 * Up to here, ranks on one node meet at one counter. Each needs the CPU once, where rounds would
 * need it several times, which matters when ranks outnumber cores.
 */
#define CENTRAL_RANKS 32

#define RANK_BITS 27 /* A verdict is a status above a rank, or 0 to go ahead. */

/*
 * This verdict, between two ranks, goes ahead too. It says that one of them has memory on a device,
 * where operations land late, so the other must not leave its own trailing.
 */
#define HAS_DEVICE (UINT32_C(1) << (RANK_BITS - 1))

/* The barrier's words are sequentially consistent: they publish stores, and fence for the bell. */
#define SC memory_order_seq_cst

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

static void ring_neighbours(const struct fs_window *window)
{
    const struct fs_circle *neighbours = fs_window_neighbours(window);
    for (int i = 0; i < neighbours->count; i++)
        fs_bell_ring(fs_window_member(window, neighbours->members[i]));
}

static uint32_t arrivals_due(const struct fs_window *window, const struct barrier *barrier)
{
    return barrier->fence * (uint32_t)fs_window_neighbours(window)->count;
}

static bool all_have_arrived(struct fs_wait *base)
{
    const struct barrier *barrier = (struct barrier *)base;
    const struct fs_window *window = barrier->wait.window;
    return fs_reached(atomic_load_explicit(&window->node->arrivals, SC),
                      arrivals_due(window, barrier));
}

/* A rank that is going to wait for its release need not wait here too. */
static farside_status_t meet_centrally(struct fs_window *window, struct barrier *barrier,
                                       bool awaits_release)
{
    _Atomic uint64_t *refusal = &window->node->refusals[barrier->fence % 2];
    if (barrier->verdict != 0)
        atomic_store_explicit(refusal, word_of(barrier), SC);

    const bool is_last = atomic_fetch_add_explicit(&window->node->arrivals, 1, SC) + 1 ==
                         arrivals_due(window, barrier);
    if (is_last && window->team.roster->leaders.count == 1)
        ring_neighbours(window);
    else if (is_last)
        fs_bell_ring(fs_window_member(window, fs_window_neighbours(window)->members[0]));
    if (awaits_release)
        return FARSIDE_OK;

    barrier->wait =
        fs_window_wait_for(&window->view, -1, "every rank to reach the fence", all_have_arrived);
    const farside_status_t status = fs_window_wait_unlocked(&barrier->wait);

    /* An old refusal is cleared, or it would come true again when the numbers wrap. */
    uint64_t word = atomic_load_explicit(refusal, SC);
    if (word >> 32 == barrier->fence)
        barrier->verdict = (uint32_t)word;
    else if (word != 0)
        atomic_compare_exchange_strong_explicit(refusal, &word, 0, SC, SC);
    return status;
}

static bool round_has_come(struct fs_wait *base)
{
    const struct barrier *barrier = (struct barrier *)base;
    return atomic_load_explicit(barrier->round, SC) >> 32 == barrier->fence;
}

static farside_status_t await_word(struct fs_window *window, struct barrier *barrier, int from,
                                   _Atomic uint64_t *word)
{
    barrier->round = word;
    barrier->wait =
        fs_window_wait_for(&window->view, from,
                           "every rank to reach the fence, with no word yet from", round_has_come);
    const farside_status_t status = fs_window_wait_unlocked(&barrier->wait);
    if (status == FARSIDE_OK)
        barrier->verdict =
            (uint32_t)fs_max(barrier->verdict, (uint32_t)atomic_load_explicit(word, SC));
    return status;
}

static farside_status_t meet_in_rounds(struct fs_window *window, struct barrier *barrier,
                                       enum fs_cue_kind kind, bool trailing)
{
    const struct fs_roster *roster = window->team.roster;
    const struct fs_circle *circle =
        kind == FS_CUE_NEAR_ROUND ? &roster->neighbours : &roster->leaders;
    farside_status_t status = FARSIDE_OK;
    for (unsigned round = 0; 1U << round < (unsigned)circle->count && status == FARSIDE_OK;
         round++) {
        const struct fs_round partners = fs_round_partners(circle->own, circle->count, round);
        const int to = circle->members[partners.to];
        const struct fs_cue cue = {kind, round, word_of(barrier)};
        status =
            trailing ? fs_cue_send_behind(window, to, cue, true) : fs_cue_send(window, to, cue);
        if (status == FARSIDE_OK)
            status = await_word(window, barrier, circle->members[partners.from],
                                fs_cue_round(window, window->team.rank, cue));
    }
    return status;
}

static farside_status_t meet(struct fs_window *window, struct barrier *barrier, bool trailing)
{
    const struct fs_circle *neighbours = fs_window_neighbours(window);
    const bool has_other_nodes = window->team.roster->leaders.count > 1;
    const bool awaits_release = has_other_nodes && neighbours->own != 0;
    farside_status_t status =
        window->team.ranks > 2 && neighbours->count > 1 && neighbours->count <= CENTRAL_RANKS
            ? meet_centrally(window, barrier, awaits_release)
            : meet_in_rounds(window, barrier, FS_CUE_NEAR_ROUND, trailing);
    if (status != FARSIDE_OK || !has_other_nodes)
        return status;
    if (awaits_release)
        return await_word(window, barrier, neighbours->members[0], &window->node->release);

    status = meet_in_rounds(window, barrier, FS_CUE_FAR_ROUND, trailing);
    if (status == FARSIDE_OK && neighbours->count > 1) {
        atomic_store_explicit(&window->node->release, word_of(barrier), SC);
        ring_neighbours(window);
    }
    return status;
}

farside_status_t fs_epoch_admit_view(struct fs_window *window)
{
    return window->team.ranks == 2 ? fs_routes_settle(window) : FARSIDE_OK;
}

/* The cue has trailed the operations, so those that fetch may not be complete yet. */
static farside_status_t finish_trailing(struct fs_window *window, enum fs_where where)
{
    const farside_status_t status = fs_route_complete(&window->view, FS_ALL_RANKS, where);
    /* A view that another thread made during the fence found nothing to wait for yet. */
    if (fs_view_next(&window->view) != NULL)
        return fs_latest(status, fs_epoch_admit_view(window));
    return status;
}

static farside_status_t check_fence(const struct fs_window *window, unsigned mode)
{
    const farside_status_t status =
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

static farside_status_t fence(struct fs_window *window, unsigned mode)
{
    const int rank = window->team.rank;
    /* More ranks meet at one counter, whose line they would only take from each other. */
    if (window->team.ranks == 2 && !window->has_messages)
        fs_cue_prepare(window, 1 - rank, FS_CUE_NEAR_ROUND);

    struct barrier barrier;
    barrier.fence = ++window->epoch.fences;
    barrier.verdict = 0;

    const farside_status_t refusal = check_fence(window, mode);
    if (refusal != FARSIDE_OK) {
        barrier.verdict = (uint32_t)refusal << RANK_BITS | (uint32_t)rank;
        return fs_latest(refusal, meet(window, &barrier, false));
    }

    /* What a target has refused is reported, but does not stop the fence. */
    const bool trailing = window->team.ranks == 2 && fs_route_can_trail(window, 1 - rank);
    farside_status_t outcome =
        fs_route_complete_views(&window->view, trailing ? rank : FS_ALL_RANKS);
    if (fs_window_fault(window) != FARSIDE_OK)
        return outcome != FARSIDE_OK ? outcome : fs_window_diagnose(window);
    if (window->team.ranks == 2) {
        fs_routes_catch_up(window);
        barrier.verdict = fs_window_device_part(window) != NULL ? HAS_DEVICE : 0;
    }
    const farside_status_t status = meet(window, &barrier, trailing);
    if (status != FARSIDE_OK)
        return status;
    if (trailing)
        outcome =
            fs_latest(outcome, finish_trailing(window, barrier.verdict == HAS_DEVICE ? FS_REMOTELY
                                                                                     : FS_LOCALLY));

    if (barrier.verdict > HAS_DEVICE) {
        const farside_status_t theirs = (farside_status_t)(barrier.verdict >> RANK_BITS);
        return FS_WINDOW_FAIL(window, theirs, "rank %u refused it, with %s",
                              barrier.verdict & ((1U << RANK_BITS) - 1),
                              farside_status_name(theirs));
    }
    fs_access_remove_all(window,
                         mode & FARSIDE_MODE_NOSUCCEED ? FS_EPOCH_NONE : FS_EPOCH_FENCE_IDLE);
    return outcome;
}

farside_status_t farside_win_fence(farside_win_t *win, unsigned mode)
{
    if (fs_window_is_checked(win))
        return fs_checker->win_fence(win, mode);
    farside_status_t status = fs_window_enter(__func__, win);
    if (status != FARSIDE_OK)
        return status;

    status = fs_window_health(win->window);
    if (status == FARSIDE_OK)
        status = fence(win->window, mode);
    if (status == FARSIDE_OK)
        fs_view_tick(win);
    return fs_route_leave(win, status);
}
