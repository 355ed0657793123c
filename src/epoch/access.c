#include "epoch/access.h"

#include "epoch/grant.h"
#include "epoch/turnstile.h"
#include "window/holder.h"
#include "window/lane.h"

#define HANG_BACK_NS 100000

/* Release pairs with fs_peer_access(), and passes on what taking the lock has acquired. */
static void set_access(struct fs_peer *peer, enum fs_access access)
{
    atomic_store_explicit(&peer->access, (uint8_t)access, memory_order_release);
}

static void set_open(struct fs_peer *peer)
{
    if (fs_stats_are_wanted() || peer->route == FARSIDE_ROUTE_NATIVE)
        set_access(peer, FS_ACCESS_OPEN);
    else
        set_access(peer,
                   peer->route == FARSIDE_ROUTE_MAPPED ? FS_ACCESS_MAPPED : FS_ACCESS_MESSAGES);
}

static bool is_real(enum fs_hold hold)
{
    return hold != FS_HOLD_NONE && hold != FS_HOLD_ASSUMED;
}

bool fs_access_add(struct fs_window *window, int rank, enum fs_hold hold)
{
    struct fs_epoch *epoch = &window->epoch;
    struct fs_peer *peer = &window->view.peers[rank];
    peer->place = epoch->count;
    epoch->targets[epoch->count++] = rank;
    atomic_store_explicit(&peer->hold, (uint8_t)hold, memory_order_relaxed);

    if (is_real(hold))
        set_access(peer, peer->control != NULL ? FS_ACCESS_LOCKING : FS_ACCESS_WANTED);
    else if (fs_epoch_mode(window) == FS_EPOCH_START && epoch->hold != FS_HOLD_ASSUMED)
        set_access(peer, FS_ACCESS_AWAIT_POST);
    else
        set_open(peer);
    return is_real(hold) && peer->control != NULL;
}

void fs_access_remove(struct fs_window *window, int rank)
{
    struct fs_epoch *epoch = &window->epoch;
    struct fs_peer *peer = &window->view.peers[rank];
    int last = epoch->targets[--epoch->count];
    epoch->targets[peer->place] = last;
    window->view.peers[last].place = peer->place;
    atomic_store_explicit(&peer->hold, FS_HOLD_NONE, memory_order_relaxed);
    set_access(peer, FS_ACCESS_CLOSED);
}

void fs_access_remove_all(struct fs_window *window, enum fs_epoch_mode mode)
{
    fs_window_guard(window);
    while (window->epoch.count > 0)
        fs_access_remove(window, window->epoch.targets[window->epoch.count - 1]);
    fs_epoch_set_mode(window, mode);
    fs_window_unguard(window);
}

/* ---- Locks on this node --------------------------------------------------------------------- */

struct claim_wait {
    struct fs_window_wait wait;
    struct fs_turnstile *lock;
    struct fs_claim claim;
    bool held;
    void (*describe_window)(const struct fs_wait *wait, char *text, size_t capacity);
};

static bool claim_is_held(struct fs_wait *base)
{
    struct claim_wait *wait = (struct claim_wait *)base;
    wait->held = wait->held || fs_turnstile_retry(wait->lock, &wait->claim);
    return wait->held;
}

static void note_sleeper(struct fs_wait *base)
{
    fs_turnstile_note_sleeper(((struct claim_wait *)base)->lock,
                              (unsigned)fs_node.own % FS_REMOTE_SLEEPERS);
}

static void describe_claim(const struct fs_wait *base, char *text, size_t capacity)
{
    const struct claim_wait *wait = (const struct claim_wait *)base;
    wait->describe_window(base, text, capacity);
    fs_holders_describe(atomic_load(&wait->lock->holders), text, capacity);
}

static void wake_waiters(struct fs_window *window, int rank)
{
    if (fs_turnstile_wake(&window->view.peers[rank].control->lock))
        fs_grants_prompt(window, rank);
}

static FS_NOINLINE farside_status_t await_claim(struct fs_window *window, int rank,
                                                struct fs_claim claim)
{
    struct claim_wait wait = {fs_window_wait_for(&window->view, rank, "the lock of", claim_is_held),
                              &window->view.peers[rank].control->lock, claim, false, NULL};
    wait.describe_window = wait.wait.wait.describe;
    wait.wait.wait.describe = describe_claim;
    wait.wait.wait.before_sleep = note_sleeper;

    farside_status_t status = fs_window_watch(&wait.wait);
    if (wait.held)
        wake_waiters(window, rank);
    return status;
}

/*
 * Where ranks outnumber cores, a queue makes each hand-over wait for one certain rank to get a
 * core, and so never drains. A claim therefore waits a little for a free lock before it joins.
 */
static FS_NOINLINE void hang_back(struct fs_turnstile *lock, enum fs_hold hold)
{
    for (uint64_t end = 0; fs_turnstile_is_busy(lock, hold); fs_pause(fs_home())) {
        const uint64_t now = fs_now_ns();
        end = end != 0 ? end : now + HANG_BACK_NS;
        if (now >= end)
            return;
    }
}

static void ring_own_bell(void)
{
    if (fs_threads_multiple) {
        fs_full_fence();
        fs_bell_ring(fs_node_member(fs_node.own));
    }
}

farside_status_t fs_access_lock(struct fs_window *window, int rank)
{
    struct fs_peer *peer = &window->view.peers[rank];
    struct fs_claim claim = {.hold = fs_peer_hold(peer), .rank = window->team.rank};
    farside_status_t status = FARSIDE_OK;
    if (FS_UNLIKELY(fs_node.oversubscribed))
        hang_back(&peer->control->lock, claim.hold);
    if (FS_UNLIKELY(!fs_turnstile_claim(&peer->control->lock, &claim)))
        status = await_claim(window, rank, claim);

    /* After a failure it stays in this state, in which the broken window refuses operations. */
    if (status == FARSIDE_OK)
        set_open(peer);
    if (claim.hold == FS_HOLD_ALL)
        ring_own_bell(); /* Other threads may have made their first use of it meanwhile. */
    return status;
}

void fs_access_unlock_near(struct fs_window *window, int rank)
{
    struct fs_peer *peer = &window->view.peers[rank];
    enum fs_hold hold = fs_peer_hold(peer);
    if (!is_real(hold) || fs_peer_access(peer) < FS_ACCESS_OPEN) {
        fs_full_fence();
        return;
    }
    fs_turnstile_leave(&peer->control->lock, hold, window->team.rank);
    wake_waiters(window, rank);
}

/* ---- Locks elsewhere ------------------------------------------------------------------------ */

static void request_lock(struct fs_lane *lane, struct fs_peer *peer)
{
    uint32_t hold = fs_peer_hold(peer);
    memcpy(fs_link_post(lane->link, FS_KIND_LOCK, lane->id, sizeof hold), &hold, sizeof hold);
    fs_lane_wrote(lane);
    lane->grant_due = lane->write_due;
    lane->parked = 0;
    lane->holders = 0;
    set_access(peer, FS_ACCESS_ASKED);
}

static farside_status_t ask(struct fs_lane *lane, struct fs_peer *peer, size_t bytes)
{
    farside_status_t status = FARSIDE_OK;
    while (status == FARSIDE_OK) {
        if (fs_peer_access(peer) == FS_ACCESS_WANTED)
            request_lock(lane, peer);
        if (fs_peer_access(peer) != FS_ACCESS_ASKED)
            break;

        if (lane->answered >= lane->grant_due) {
            set_open(peer);
        } else if (bytes < FS_PARKING_LIMIT &&
                   lane->parked + bytes + FS_PARKING_CHARGE <= FS_PARKING_LIMIT) {
            lane->parked += bytes + FS_PARKING_CHARGE;
            break;
        } else {
            status = fs_lane_await_answer(lane, lane->grant_due, "the lock of");
        }
    }
    return status;
}

farside_status_t fs_access_ask(struct farside_win *win, int rank, size_t bytes)
{
    /* The request goes by the first view's lane. Only what follows it there can be parked. */
    struct farside_win *first = &win->window->view;
    struct fs_lane *lane;
    fs_lock(&fs_home()->lock);
    farside_status_t status = fs_lane_to(first, rank, &lane);
    if (status == FARSIDE_OK)
        status = ask(lane, &first->peers[rank], win == first ? bytes : FS_NOT_PARKABLE);
    fs_unlock(&fs_home()->lock);
    return status;
}

bool fs_access_unlock_far(struct fs_window *window, int rank)
{
    struct fs_peer *peer = &window->view.peers[rank];
    bool asked = is_real(fs_peer_hold(peer)) && fs_peer_access(peer) >= FS_ACCESS_ASKED;
    set_access(peer, FS_ACCESS_CLOSED); /* So that another thread's flush asks no more. */
    if (asked) {
        struct fs_lane *lane = window->view.lanes[rank];
        fs_link_post(lane->link, FS_KIND_UNLOCK, lane->id, 0);
        lane->trail_due = lane->asked + 1;
    }
    return asked;
}

void fs_access_let_go(struct fs_window *window, int rank)
{
    if (window->view.peers[rank].control != NULL) {
        fs_access_unlock_near(window, rank);
        return;
    }
    fs_lock(&fs_home()->lock);
    if (fs_access_unlock_far(window, rank))
        fs_link_ship(window->view.lanes[rank]->link);
    fs_unlock(&fs_home()->lock);
}

/* ---- The first operation -------------------------------------------------------------------- */

static bool covers_all(enum fs_epoch_mode mode)
{
    return mode == FS_EPOCH_FENCE_IDLE || mode == FS_EPOCH_FENCE || mode == FS_EPOCH_LOCK_ALL;
}

farside_status_t fs_access_check(const struct fs_window *window, int rank)
{
    if (fs_peer_access(&window->view.peers[rank]) != FS_ACCESS_CLOSED ||
        covers_all(fs_epoch_mode(window)))
        return FARSIDE_OK;
    return FS_WINDOW_FAIL(window, FARSIDE_ERR_EPOCH, "no epoch covers rank %d; %s", rank,
                          fs_epoch_describe(window));
}

static farside_status_t use_first(struct fs_window *window, int rank)
{
    bool must_lock = false;
    fs_window_guard(window);
    farside_status_t status = fs_access_check(window, rank);
    if (status == FARSIDE_OK && fs_peer_access(&window->view.peers[rank]) == FS_ACCESS_CLOSED) {
        bool passive = fs_epoch_mode(window) == FS_EPOCH_LOCK_ALL;
        if (!passive)
            fs_epoch_set_mode(window, FS_EPOCH_FENCE);
        must_lock = fs_access_add(window, rank, passive ? window->epoch.hold : FS_HOLD_NONE);
    }
    fs_window_unguard(window);
    return must_lock ? fs_access_lock(window, rank) : status;
}

static bool has_posted(struct fs_wait *base)
{
    const struct fs_window_wait *wait = (struct fs_window_wait *)base;
    const struct fs_window *window = wait->window;
    return atomic_load(
               fs_control_posts(fs_window_self(window)->control, window->plan, wait->rank)) >>
               wait->rank % 64 &
           1;
}

static bool is_locked(struct fs_wait *base)
{
    const struct fs_window_wait *wait = (struct fs_window_wait *)base;
    return fs_peer_access(&wait->window->view.peers[wait->rank]) != FS_ACCESS_LOCKING ||
           atomic_load(&wait->window->broken) != FARSIDE_OK;
}

farside_status_t fs_access_prepare(struct farside_win *win, int rank, size_t bytes)
{
    struct fs_window *window = win->window;
    struct fs_window_wait wait;
    farside_status_t status = FARSIDE_OK;
    while (status == FARSIDE_OK) {
        switch (fs_peer_access(&win->peers[rank])) {
        case FS_ACCESS_CLOSED:
            status = use_first(window, rank);
            break;
        case FS_ACCESS_AWAIT_POST:
            wait = fs_window_wait_for(&window->view, rank, "the post of", has_posted);
            status = fs_window_watch(&wait);
            if (status == FARSIDE_OK)
                set_open(&win->peers[rank]);
            break;
        case FS_ACCESS_LOCKING:
            wait = fs_window_wait_for(win, rank, "another thread to lock", is_locked);
            status = fs_window_watch(&wait);
            if (status == FARSIDE_OK)
                status = fs_window_health(window);
            break;
        case FS_ACCESS_WANTED:
        case FS_ACCESS_ASKED:
            return fs_access_ask(win, rank, bytes);
        default:
            return FARSIDE_OK;
        }
    }
    return status;
}
