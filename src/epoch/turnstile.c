#include "epoch/turnstile.h"

#include "link/thread.h"
#include "node/bell.h"

/* A claim pleads once it has waited this long, which is also about its first spell. */
#define PLEAD_AFTER_NS 100000

#define SLEEPER_BITS 64 /* Each stands for the members that are equal to it modulo this. */

/* A plea is the time at which its claim began to wait, with this bit set if that is a writer's. */
#define BY_WRITER 1

/* ---- Sleepers ------------------------------------------------------------------------------- */

static void add_sleeper(_Atomic uint64_t *sleepers)
{
    const uint64_t bit = UINT64_C(1) << fs_node.own % SLEEPER_BITS;
    if (!(atomic_load_explicit(sleepers, FS_SC) & bit))
        atomic_fetch_or_explicit(sleepers, bit, FS_SC);
}

void fs_turnstile_listen(const struct fs_window *window, const struct fs_claim *claim)
{
    if (claim->hold == FS_HOLD_NODE)
        add_sleeper(&window->node->lock.sleeping_sharers);
    else
        add_sleeper(&fs_turnstile_of(window, claim->target)->sleepers);
    if (claim->hold == FS_HOLD_EXCLUSIVE)
        add_sleeper(&window->node->lock.sleeping_writers);
}

/* A member may be waiting itself, or for an origin elsewhere, which takes a poll of its home. */
void fs_turnstile_wake(_Atomic uint64_t *sleepers)
{
    const uint64_t bits = atomic_exchange_explicit(sleepers, 0, FS_SC);
    const bool polls_next = fs_transport.networked && fs_on_progress_thread;
    for (int index = 0; index < fs_node.members; index++) {
        struct fs_member *member = fs_node_member(index);
        if (!(bits >> index % SLEEPER_BITS & 1))
            continue;
        if (fs_transport.networked && !(index == fs_node.own && polls_next))
            fs_bell_nudge(member, &member->doors[0]);
        else
            fs_bell_ring(member);
    }
}

/* ---- Pleas ---------------------------------------------------------------------------------- */

static uint64_t plea_of(const struct fs_claim *claim)
{
    return (claim->since_ns & ~(uint64_t)BY_WRITER) | (claim->hold == FS_HOLD_EXCLUSIVE);
}

/* A word keeps the oldest plea. */
static void post_plea(_Atomic uint64_t *word, uint64_t plea)
{
    uint64_t seen = atomic_load_explicit(word, FS_SC);
    while ((seen == 0 || seen > plea) &&
           !atomic_compare_exchange_weak_explicit(word, &seen, plea, FS_SC, FS_SC))
        continue;
}

static bool withdraw_plea(_Atomic uint64_t *word, uint64_t plea)
{
    return atomic_load_explicit(word, FS_SC) == plea &&
           atomic_compare_exchange_strong_explicit(word, &plea, 0, FS_SC, FS_SC);
}

/* Notes that the holders have kept a writer or an eager lock_all out. It returns false. */
static bool plead(const struct fs_window *window, struct fs_claim *claim)
{
    const uint64_t now = fs_now_ns();
    if (claim->since_ns == 0)
        claim->since_ns = now;
    if (now - claim->since_ns >= PLEAD_AFTER_NS) {
        post_plea(&window->node->lock.plea, plea_of(claim));
        if (claim->hold == FS_HOLD_EXCLUSIVE)
            post_plea(&fs_turnstile_of(window, claim->target)->plea, plea_of(claim));
    }
    return false;
}

/* Those who stood back go on, and younger claims post their own pleas. */
static void withdraw_pleas(const struct fs_window *window, const struct fs_claim *claim)
{
    struct fs_node_lock *node = &window->node->lock;
    if (claim->since_ns == 0)
        return;
    if (claim->hold == FS_HOLD_EXCLUSIVE)
        withdraw_plea(&fs_turnstile_of(window, claim->target)->plea, plea_of(claim));
    if (withdraw_plea(&node->plea, plea_of(claim))) {
        fs_turnstile_wake_any(&node->sleeping_sharers);
        fs_turnstile_wake_any(&node->sleeping_writers);
    }
}

/*
 * A spell takes half of each doubling of the plea's age. Where it starts differs from plea to plea,
 * or two holders that stand back at each other's ranks might always do so together.
 */
static bool is_in_spell(uint64_t plea)
{
    const uint64_t age = fs_now_ns() - plea;
    if (age < 2 || age > INT64_MAX)
        return false;
    const uint64_t half = UINT64_C(1) << (62 - __builtin_clzll(age));
    const uint64_t start = 2 * half + (half >> 8) * (fs_hash(0, plea) >> 56);
    return age - start < half;
}

/* Whether the claim stands back for an older rival. */
static inline FS_ALWAYS_INLINE bool yields(_Atomic uint64_t *word, struct fs_claim *claim)
{
    const uint64_t plea = atomic_load_explicit(word, FS_SC);
    claim->yielding = FS_UNLIKELY(plea != 0) &&
                      (plea & BY_WRITER) != (claim->hold == FS_HOLD_EXCLUSIVE) &&
                      (claim->since_ns == 0 || plea < claim->since_ns) && is_in_spell(plea);
    return claim->yielding;
}

/* ---- Entering ------------------------------------------------------------------------------- */

static int writer_of(struct fs_turnstile *lock)
{
    return (int)(atomic_load_explicit(&lock->holders, FS_SC) >> 32) - 1;
}

int fs_node_lock_find_writer(const struct fs_window *window, int origin)
{
    if (!atomic_load_explicit(&window->node->lock.has_writers, FS_SC))
        return -1;
    for (int i = 0; i < fs_window_neighbours(window)->count; i++) {
        const int writer =
            writer_of(fs_turnstile_of(window, fs_window_neighbours(window)->members[i]));
        if (writer >= 0 && (origin < 0 || writer == origin))
            return fs_window_neighbours(window)->members[i];
    }
    return -1;
}

static inline bool enter_node(const struct fs_window *window)
{
    atomic_fetch_add_explicit(&window->node->lock.sharers, 1, FS_SC);
    if (FS_LIKELY(fs_node_lock_find_writer(window, -1) < 0))
        return true;
    fs_node_lock_leave(window);
    return false;
}

bool fs_node_lock_walk_in(const struct fs_window *window)
{
    return FS_LIKELY(atomic_load_explicit(&window->node->lock.plea, FS_SC) == 0) &&
           enter_node(window);
}

static bool share_node(const struct fs_window *window, struct fs_claim *claim)
{
    struct fs_node_lock *node = &window->node->lock;
    if (yields(&node->plea, claim) ||
        (claim->since_ns != 0 && fs_node_lock_find_writer(window, -1) >= 0) || !enter_node(window))
        return plead(window, claim);
    if (FS_UNLIKELY(claim->since_ns != 0))
        withdraw_pleas(window, claim);
    return true;
}

static bool share_without_ticket(struct fs_turnstile *lock, struct fs_claim *claim)
{
    if (claim->begun)
        return writer_of(lock) < 0;
    if (yields(&lock->plea, claim))
        return false;
    claim->begun = true;
    return atomic_fetch_add_explicit(&lock->holders, 1, FS_SC) >> 32 == 0;
}

static bool enter_shared(struct fs_turnstile *lock)
{
    for (uint64_t seen = atomic_load_explicit(&lock->holders, FS_SC); seen >> 32 == 0;) {
        if (atomic_compare_exchange_weak_explicit(&lock->holders, &seen, seen + 1, FS_SC, FS_SC))
            return true;
    }
    return false;
}

/*
 * An eager lock_all pleads for the node's writers to leave. So a claim does not stand back if its
 * own rank is one of them, or if one of them is queued behind it.
 */
static FS_NOINLINE bool delays_a_writer(const struct fs_window *window, struct fs_turnstile *lock,
                                        int origin)
{
    return atomic_load_explicit(&lock->queued_writers, FS_SC) != 0 ||
           fs_node_lock_find_writer(window, origin) >= 0;
}

static inline FS_ALWAYS_INLINE bool
enter_exclusive(const struct fs_window *window, struct fs_turnstile *lock, struct fs_claim *claim)
{
    struct fs_node_lock *node = &window->node->lock;
    uint64_t nobody = 0;
    if (FS_UNLIKELY(!atomic_load_explicit(&node->has_writers, FS_SC)))
        atomic_store_explicit(&node->has_writers, 1, FS_SC);
    if ((yields(&node->plea, claim) && !delays_a_writer(window, lock, claim->origin)) ||
        atomic_load_explicit(&node->sharers, FS_SC) != 0 ||
        (claim->begun && atomic_load_explicit(&lock->holders, FS_SC) != 0) ||
        !atomic_compare_exchange_strong_explicit(
            &lock->holders, &nobody, fs_turnstile_share(claim->hold, claim->origin), FS_SC, FS_SC))
        return false;
    if (FS_LIKELY(atomic_load_explicit(&node->sharers, FS_SC) == 0))
        return true;
    fs_turnstile_leave(window, claim->hold, claim->origin, claim->target);
    return false;
}

static inline FS_ALWAYS_INLINE bool enter(const struct fs_window *window, struct fs_turnstile *lock,
                                          struct fs_claim *claim)
{
    return claim->hold == FS_HOLD_EXCLUSIVE ? enter_exclusive(window, lock, claim)
                                            : enter_shared(lock);
}

static bool has_queue(struct fs_turnstile *lock)
{
    return atomic_load_explicit(&lock->serving, FS_SC) !=
           atomic_load_explicit(&lock->next_ticket, FS_SC);
}

/*
 * Tells the claims ahead, once there is a plea, if this one's rank is a writer. It returns false.
 */
static bool wait_in_queue(const struct fs_window *window, struct fs_turnstile *lock,
                          struct fs_claim *claim)
{
    const uint64_t plea = atomic_load_explicit(&window->node->lock.plea, FS_SC);
    if (plea != 0 && !(plea & BY_WRITER) && !claim->urgent &&
        fs_node_lock_find_writer(window, claim->origin) >= 0) {
        claim->urgent = true;
        atomic_fetch_add_explicit(&lock->queued_writers, 1, FS_SC);
    }
    return false;
}

static bool enter_in_turn(const struct fs_window *window, struct fs_turnstile *lock,
                          struct fs_claim *claim)
{
    if (!claim->begun)
        claim->ticket = atomic_fetch_add_explicit(&lock->next_ticket, 1, FS_SC);
    claim->begun = true;
    claim->yielding = false;
    if (atomic_load_explicit(&lock->serving, FS_SC) != claim->ticket)
        return wait_in_queue(window, lock, claim);
    if (!enter(window, lock, claim))
        return claim->hold == FS_HOLD_EXCLUSIVE && plead(window, claim);

    if (claim->urgent)
        atomic_fetch_sub_explicit(&lock->queued_writers, 1, FS_SC);
    withdraw_pleas(window, claim);
    atomic_fetch_add_explicit(&lock->serving, 1, FS_SC);
    fs_turnstile_wake_any(&lock->sleepers);
    return true;
}

bool fs_turnstile_walk_in(const struct fs_window *window, struct fs_turnstile *lock,
                          enum fs_hold hold, int origin, int target)
{
    struct fs_claim claim = {hold, origin, .target = target};
    return FS_LIKELY(!has_queue(lock) && enter(window, lock, &claim));
}

bool fs_turnstile_try(const struct fs_window *window, struct fs_claim *claim)
{
    if (claim->hold == FS_HOLD_NODE)
        return share_node(window, claim);

    struct fs_turnstile *lock = fs_turnstile_of(window, claim->target);
    if (claim->hold == FS_HOLD_ALL)
        return share_without_ticket(lock, claim);
    if (!claim->begun &&
        fs_turnstile_walk_in(window, lock, claim->hold, claim->origin, claim->target))
        return true;
    return enter_in_turn(window, lock, claim);
}

void fs_turnstile_give_up(const struct fs_window *window, const struct fs_claim *claim)
{
    withdraw_pleas(window, claim);
    if (claim->hold == FS_HOLD_ALL && claim->begun)
        fs_turnstile_leave(window, claim->hold, claim->origin, claim->target);
}

bool fs_turnstile_is_busy(const struct fs_window *window, const struct fs_claim *claim)
{
    if (claim->hold != FS_HOLD_SHARED && claim->hold != FS_HOLD_EXCLUSIVE)
        return false;
    struct fs_turnstile *lock = fs_turnstile_of(window, claim->target);
    const uint64_t holders = atomic_load_explicit(&lock->holders, FS_SC);
    return has_queue(lock) || (claim->hold == FS_HOLD_EXCLUSIVE ? holders : holders >> 32) != 0;
}
