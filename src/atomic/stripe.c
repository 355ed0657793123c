/* How many stripes a segment gets, the waiting for one, and its splitting and joining. */
#include "atomic/stripe.h"

#include "base/lock.h"

#define MIN_GRANULE_SHIFT 12
#define MAX_GRANULE_SHIFT 16
/* A segment gets this many stripes before its granules grow, and more once they are full-grown. */
#define FEW_STRIPES_BITS 3

#define PATIENT_TURNS 16   /* A single element's holder is gone by then. */
#define QUIET_TURNS 64     /* From then on a turn yields, which on a busy machine takes long. */
#define HAND_OVER_TURNS 72 /* Enough to yield a few times, to a waiter that shares the core. */

/*
 * Each look takes the stripe's line from its holder. Between early looks, a holder of single
 * elements has time for several more while both of its lines are in its cache.
 */
#define PATIENT_PAUSES 16

/* These cost about as much as joining the stripe again would. */
#define HANDOVERS_TO_SPLIT 32

uint32_t fs_stripe_token = 1;
struct fs_line_locks fs_line_locks;
static farside_status_t (*ask_to_give_up)(int holder_rank, uint64_t waited_ns);

void fs_atomic_setup(int rank, farside_status_t (*give_up)(int holder_rank, uint64_t waited_ns))
{
    fs_stripe_token = (uint32_t)rank + 1;
    ask_to_give_up = give_up;
}

void fs_line_locks_setup(struct fs_stripe *locks, size_t count)
{
    fs_line_locks = (struct fs_line_locks){locks, ((size_t)1 << fs_log2_ceil(count + 1)) / 2 - 1};
}

struct fs_striping fs_striping_for(size_t bytes)
{
    size_t size_bits = fs_max(fs_log2_ceil(bytes), MIN_GRANULE_SHIFT);
    size_t shift =
        fs_min(fs_max(size_bits - FEW_STRIPES_BITS, MIN_GRANULE_SHIFT), MAX_GRANULE_SHIFT);
    size_t stripe_bits = fs_min(size_bits - shift, FS_STRIPE_BITS);
    return (struct fs_striping){(uint8_t)shift, (uint8_t)((1U << stripe_bits) - 1)};
}

static bool is_wanted(const struct fs_stripe *stripe)
{
    return atomic_load_explicit(&stripe->wanted, memory_order_relaxed) != 0;
}

/* It writes only to change the hint, since a write takes the line from the holder. */
static void set_wanted(struct fs_stripe *stripe, bool wanted)
{
    if (is_wanted(stripe) != wanted)
        atomic_store_explicit(&stripe->wanted, wanted, memory_order_relaxed);
}

/* ---- Waiting -------------------------------------------------------------------------------- */

struct waiter {
    int *blocker;
    unsigned turn;
    uint64_t since;
};

static void pause_for_turn(const struct waiter *waiter)
{
    for (unsigned i = 0; waiter->turn < PATIENT_TURNS && i < PATIENT_PAUSES; i++)
        fs_cpu_relax();
    fs_back_off(waiter->turn);
}

/* Ends a turn that found a lock with this `holder`, and says whether to give up. */
static farside_status_t end_turn(struct waiter *waiter, uint64_t holder)
{
    const int rank = (int)((uint32_t)holder - 1);
    const unsigned turn = waiter->turn++;
    if (rank >= 0 && waiter->blocker != NULL && turn >= QUIET_TURNS - 1) {
        *waiter->blocker = rank;
        return FARSIDE_ERR_TIMEOUT;
    }
    if (rank < 0 || ask_to_give_up == NULL || turn < QUIET_TURNS)
        return FARSIDE_OK;
    const uint64_t now = fs_now_ns();
    waiter->since = waiter->since != 0 ? waiter->since : now;
    return ask_to_give_up(rank, now - waiter->since);
}

/* Other stripes use the same line locks, and their holders are no concern of this one. */
static farside_status_t await_lines(uint64_t split, const struct waiter *joiner)
{
    for (uint64_t step = 0; step < FS_LOCKS_PER_SPLIT; step++) {
        const struct fs_stripe *lock =
            &fs_line_locks.at[((split >> 32) + step) & fs_line_locks.mask];
        struct waiter waiter = {joiner->blocker, .since = joiner->since};
        for (uint64_t holder;
             (holder = atomic_load_explicit(&lock->holder, memory_order_seq_cst)) >> 32 ==
             split >> 32;) {
            pause_for_turn(&waiter);
            const farside_status_t status = end_turn(&waiter, holder);
            if (status != FARSIDE_OK)
                return status;
        }
    }
    return FARSIDE_OK;
}

/* It sets `*status` if it has taken the stripe. After a failure that is split again. */
static bool join(struct fs_stripe *stripe, uint64_t holder, const struct waiter *joiner,
                 farside_status_t *status)
{
    const uint64_t split = holder & ~FS_DRAINING;
    if (!atomic_compare_exchange_strong_explicit(&stripe->holder, &holder, fs_stripe_token,
                                                 memory_order_seq_cst, memory_order_relaxed))
        return false;
    *status = await_lines(split, joiner);
    if (*status != FARSIDE_OK)
        atomic_store_explicit(&stripe->holder, split | (joiner->blocker != NULL ? FS_DRAINING : 0),
                              memory_order_release);
    return true;
}

/*
 * Takes the stripe, or the lock of the line at `*offset` unless that is null. A line lock that
 * stays held is left to a join, which knows whom to blame.
 */
static farside_status_t wait_for(struct fs_stripe *stripe, const uint64_t *offset, int *blocker,
                                 struct fs_stripe **taken)
{
    farside_status_t status = FARSIDE_OK;
    for (struct waiter waiter = {.blocker = blocker}; status == FARSIDE_OK;) {
        /* Relaxed: only a compare-and-swap gives access. */
        const uint64_t holder = atomic_load_explicit(&stripe->holder, memory_order_relaxed);
        *taken = offset != NULL ? fs_line_try(stripe, *offset) : NULL;
        if (*taken != NULL)
            return FARSIDE_OK;

        *taken = stripe;
        const bool joins = (holder & FS_SPLIT) && (offset == NULL || (holder & FS_DRAINING) ||
                                                   waiter.turn >= QUIET_TURNS - 1);
        if (joins ? join(stripe, holder, &waiter, &status) : holder == 0 && fs_stripe_try(stripe)) {
            set_wanted(stripe, false);
            return status;
        }
        if (waiter.turn >= PATIENT_TURNS)
            set_wanted(stripe, true);
        pause_for_turn(&waiter);
        status = end_turn(&waiter, holder);
    }
    return status;
}

farside_status_t fs_stripe_wait(struct fs_stripe *stripe, int *blocker)
{
    return wait_for(stripe, NULL, blocker, &(struct fs_stripe *){NULL});
}

/* ---- Splitting ------------------------------------------------------------------------------ */

/* Counts a short update that holds the stripe, and returns whether the time has come to split it.
 */
static bool is_fought_over(struct fs_stripe *stripe, bool has_waited)
{
    const bool is_handover =
        has_waited || atomic_load_explicit(&stripe->taker, memory_order_relaxed) != fs_stripe_token;
    const uint32_t handovers =
        atomic_load_explicit(&stripe->handovers, memory_order_relaxed) + is_handover;
    const bool splits = handovers >= HANDOVERS_TO_SPLIT && fs_line_locks.at != NULL;
    atomic_store_explicit(&stripe->handovers, splits ? 0 : handovers, memory_order_relaxed);
    atomic_store_explicit(&stripe->taker, splits ? 0 : fs_stripe_token, memory_order_relaxed);
    return splits;
}

/* Stripes whose tags are alike by chance only wait for each other a little more. */
static void split(struct fs_stripe *stripe)
{
    if (stripe->tag == 0)
        stripe->tag = (uint32_t)(fs_hash(fs_now_ns(), (uintptr_t)stripe + fs_stripe_token) >> 34);
    atomic_store_explicit(&stripe->holder, FS_SPLIT | (uint64_t)stripe->tag << 32,
                          memory_order_release);
}

farside_status_t fs_stripes_take_short(const struct fs_striped *striped, uint64_t offset,
                                       size_t bytes, struct fs_short_hold *hold)
{
    if (!fs_is_in_one_line(offset, bytes)) {
        *hold = (struct fs_short_hold){striped->stripes,
                                       fs_stripes_of(striped->striping, offset, bytes)};
        return fs_stripes_take(striped, hold->set);
    }

    struct fs_stripe *stripe = fs_stripe_at(striped, offset);
    for (;; split(stripe)) {
        *hold = (struct fs_short_hold){stripe, 1};
        const bool waits = atomic_load_explicit(&stripe->holder, memory_order_relaxed) != 0 ||
                           !fs_stripe_try(stripe);
        const farside_status_t status =
            waits ? wait_for(stripe, &offset, striped->blocker, &hold->locks) : FARSIDE_OK;
        if (status != FARSIDE_OK || hold->locks != stripe || !is_fought_over(stripe, waits))
            return status;
    }
}

void fs_stripes_await_takers(struct fs_stripe *stripes, uint64_t set)
{
    for (unsigned turn = 0; set != 0; set &= set - 1) {
        struct fs_stripe *stripe = &stripes[__builtin_ctzll(set)];
        while (is_wanted(stripe) && turn < HAND_OVER_TURNS)
            fs_back_off(turn++);
        set_wanted(stripe, false); /* The waiter may be gone. If not, it will ask again. */
    }
}
