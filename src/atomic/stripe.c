/* How many stripes a segment gets, and the waiting for one. */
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

uint32_t fs_stripe_token = 1;
static farside_status_t (*ask_to_give_up)(int holder_rank, uint64_t waited_ns);

void fs_atomic_setup(int rank, farside_status_t (*give_up)(int holder_rank, uint64_t waited_ns))
{
    fs_stripe_token = (uint32_t)rank + 1;
    ask_to_give_up = give_up;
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

farside_status_t fs_stripe_wait(struct fs_stripe *stripe, int *blocker)
{
    uint64_t since = 0;
    for (unsigned turn = 0;; turn++) {
        for (unsigned i = 0; turn < PATIENT_TURNS && i < PATIENT_PAUSES; i++)
            fs_cpu_relax();
        fs_back_off(turn);
        /* Relaxed: only fs_stripe_try() gives access. */
        uint32_t holder = atomic_load_explicit(&stripe->holder, memory_order_relaxed);
        if (holder == 0 && fs_stripe_try(stripe)) {
            set_wanted(stripe, false);
            return FARSIDE_OK;
        }
        if (turn >= PATIENT_TURNS)
            set_wanted(stripe, true);
        if (holder != 0 && blocker != NULL && turn >= QUIET_TURNS - 1) {
            *blocker = (int)(holder - 1);
            return FARSIDE_ERR_TIMEOUT;
        }
        if (holder != 0 && ask_to_give_up != NULL && turn >= QUIET_TURNS) {
            uint64_t now = fs_now_ns();
            since = since != 0 ? since : now;
            farside_status_t status = ask_to_give_up((int)(holder - 1), now - since);
            if (status != FARSIDE_OK)
                return status;
        }
    }
}

void fs_stripes_hand_over(struct fs_stripe *stripes, uint64_t set)
{
    fs_stripes_release(stripes, set);
    for (unsigned turn = 0; set != 0; set &= set - 1) {
        struct fs_stripe *stripe = &stripes[__builtin_ctzll(set)];
        while (is_wanted(stripe) && turn < HAND_OVER_TURNS)
            fs_back_off(turn++);
        set_wanted(stripe, false); /* The waiter may be gone. If not, it will ask again. */
    }
}
