/*
 * The order of locks: epoch/far.c, the rules of route/order.h on claims, and the parking of
 * route/inbox.c. Each of the RANKS takes lock 0 and then lock 1, shared or exclusive. It may
 * operate on a target at any time while that is locked, and it unlocks in either order.
 *
 * Each lock is near to some ranks and far from the others, in every combination. With APART, it is
 * near only to the rank of the same number. A turnstile is just a queue here, since lock.pml has
 * the rest. A lane stands for the wire and the parked records together. An operation is a record,
 * or a copy that the target does not see.
 *
 * Planted bugs:
 *   NO_WAIT       a lock does not wait for the pending one, so claims go in the order of first use
 *   NEAR_AT_ONCE  only a far lock waits for it
 *   NO_PARKING    records run although the claim before them has not been granted
 *   EARLY_COPY    a copy does not wait for the grant
 */
#define LOCKS 2
#define SEATS (RANKS * LOCKS)

mtype = { CLOSED, WANTED, CLAIMED, OPEN, LOCK, OPERATION, FLUSH, UNLOCK };

/* A seat is one rank's dealings with one lock. */
#define seat_of(lock) (rank * LOCKS + (lock))
#define lock_of(seat) ((seat) % LOCKS)

chan tickets[LOCKS] = [RANKS] of { byte };
byte holders[LOCKS];
bool is_exclusive[LOCKS];

mtype gate[SEATS] = CLOSED;
chan lane[SEATS] = [5] of { mtype };
bool far[SEATS], excludes[SEATS], held[SEATS], blocked[SEATS], answered[SEATS], used[SEATS];

/* ---- The turnstiles ------------------------------------------------------------------------- */

#define may_enter(seat) \
    (tickets[lock_of(seat)] ? [eval(seat)] && \
     (holders[lock_of(seat)] == 0 || !excludes[seat] && !is_exclusive[lock_of(seat)]))

inline enter(seat) {
    tickets[lock_of(seat)] ? _;
    holders[lock_of(seat)]++;
    is_exclusive[lock_of(seat)] = excludes[seat];
    held[seat] = true
}

inline leave(seat) {
    assert(held[seat]);
    holders[lock_of(seat)]--;
    is_exclusive[lock_of(seat)] = false;
    held[seat] = false;
    excludes[seat] = false
}

/* ---- The target ----------------------------------------------------------------------------- */

#ifdef NO_PARKING
#define runs(record) lane[seat] ? [record]
#else
#define runs(record) (!blocked[seat] && lane[seat] ? [record])
#endif

proctype inbox(byte seat) {
end:
    do
    :: d_step { runs(LOCK) -> lane[seat] ? _; tickets[lock_of(seat)] ! seat; blocked[seat] = true }
    :: d_step { blocked[seat] && may_enter(seat) -> enter(seat); blocked[seat] = false }
    :: d_step { runs(OPERATION) -> lane[seat] ? _; assert(held[seat]) }
    :: d_step { runs(FLUSH) -> lane[seat] ? _; answered[seat] = true }
    :: d_step { runs(UNLOCK) -> lane[seat] ? _; leave(seat) }
    od
}

/* ---- The origin ----------------------------------------------------------------------------- */

#define is_pending(seat) (gate[seat] == WANTED || gate[seat] == CLAIMED)

inline claim(seat) {
    if
    :: gate[seat] == WANTED -> lane[seat] ! LOCK; gate[seat] = CLAIMED
    :: else
    fi
}

/* The target sends no word of a grant, but any answer implies it. */
inline await_answer(seat, next_gate) {
    lane[seat] ! FLUSH;
    answered[seat];
    answered[seat] = false;
    gate[seat] = next_gate
}

inline await_grant(seat) {
    claim(seat);
    if
    :: gate[seat] == CLAIMED -> await_answer(seat, OPEN)
    :: else
    fi
}

inline lock(seat) {
    if
    :: excludes[seat] = true
    :: true
    fi;
    if
    :: far[seat] -> gate[seat] = WANTED
    :: else -> tickets[lock_of(seat)] ! seat; may_enter(seat); enter(seat); gate[seat] = OPEN
    fi
}

inline operate(seat) {
    gate[seat] != CLOSED && !used[seat];
    used[seat] = true;
    claim(seat);
    if
    :: far[seat] -> lane[seat] ! OPERATION
    :: true ->
#ifndef EARLY_COPY
        await_grant(seat);
#endif
        assert(held[seat])
    fi
}

/* A lock that was never claimed needs no release. */
inline unlock(seat) {
    gate[seat] != CLOSED;
    used[seat] = false;
    if
    :: !far[seat] -> leave(seat); gate[seat] = CLOSED
    :: gate[seat] == WANTED -> excludes[seat] = false; gate[seat] = CLOSED
    :: else -> lane[seat] ! UNLOCK; await_answer(seat, CLOSED)
    fi
}

inline await_own() {
#if defined(NEAR_AT_ONCE)
    if
    :: far[seat_of(1)] -> await_grant(seat_of(0))
    :: else
    fi
#elif defined(NO_WAIT)
    skip
#else
    await_grant(seat_of(0))
#endif
}

proctype origin(byte rank) {
    atomic { lock(seat_of(0)) }
    if
    :: atomic { operate(seat_of(0)) }
    :: true
    fi;
    atomic { await_own() }
    atomic { lock(seat_of(1)) }
    do
    :: atomic { operate(seat_of(0)) }
    :: atomic { operate(seat_of(1)) }
    :: atomic { unlock(seat_of(0)) }
    :: atomic { unlock(seat_of(1)) }
    :: gate[seat_of(0)] == CLOSED && gate[seat_of(1)] == CLOSED -> break
    od
}

init {
    byte index;
    atomic {
        for (index : 0 .. SEATS - 1) {
#ifdef APART
            far[index] = index / LOCKS != lock_of(index);
#else
            if
            :: far[index] = true
            :: true
            fi;
#endif
            run inbox(index)
        }
        for (index : 0 .. RANKS - 1) {
            run origin(index)
        }
    }
}
