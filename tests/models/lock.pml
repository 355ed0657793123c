/*
 * The locks of one node. NEAR ranks work on turnstile.pml themselves, as in epoch/lock.c. The FAR
 * ones are numbered after them, and the first target's handlers serve them, as in epoch/grant.c.
 *
 * Ranks take any number of turns, or with ONCE just one. They may stop after any, so a claim that
 * is forgotten shows as a deadlock. With two TARGETS, a near rank takes either or both, in order.
 * To make a search smaller, one rank can be the WRITER, which takes only exclusive locks.
 *
 * The code's naps cover one thing here: nobody announces the end of a spell. So a claim that has
 * yielded looks again by itself, and every other wake-up has to come from a ring or a nudge. The
 * time limits that the code has on all other sleeps, the handlers' included, are left out.
 *
 * A rank that is WATCHED for starvation takes one turn. Spells have then grown so long that one
 * ends only when no rank can move. A lazy lock_all is watched once it has counted itself in. Until
 * then it has no age, and depends on looking while there is no spell.
 *
 * Starvation is checked with two ranks, so `queued_writers` is left out. It takes a third for a holder
 * to queue behind a claim that stands back.
 *
 * Planted bugs:
 *   NO_SECOND_LOOK  a writer that has entered does not look at the node lock again
 *   LATE_FLAG       a writer sets `has_writers` only once it holds the lock
 *   NO_LAST_LOOK    a waiter does not look again after setting its bit in the sleepers
 *   NO_NUDGE        a wake rings the bell, but does not nudge the handlers
 *   BARGING         a new claim tries to enter although others hold tickets
 *   NO_PLEA         a writer pleads with the node, but not with its turnstile
 */
#define RANKS (NEAR + FAR)

#ifndef TARGETS
#define TARGETS 1
#endif

#ifndef WATCHED
#define WATCHED RANKS
#endif

#ifndef WRITER
#define WRITER RANKS
#endif

#ifdef ONCE
#define LAST_TURN true
#else
#define LAST_TURN (rank == WATCHED)
#endif

bool lull;    /* No plea is in a spell. */
byte napping; /* A bit for each sleeper that has yielded. */
byte looking; /* A bit for each sleeper whose nap has ended, and that has yet to look. */
byte stopped; /* A bit for each rank that takes no more turns. */

#include "turnstile.pml"

/* ---- The checks ----------------------------------------------------------------------------- */

/* These have a bit for each rank that may touch a target's memory, and for each that excludes. */
byte inside[TARGETS], exclusive[TARGETS];
bool waiting;

#define is_waiting (waiting && (hold[WATCHED] != ALL || begun[WATCHED]))

inline begin_claim(kind) {
    rank != WRITER || kind == EXCLUSIVE;
    hold[rank] = kind;
    waiting = waiting || rank == WATCHED
}

inline begin_access() {
    for (index : 0 .. TARGETS - 1) {
        if
        :: index == at || hold[rank] == NODE ->
            assert(exclusive[index] == 0 && (hold[rank] != EXCLUSIVE || inside[index] == 0));
            inside[index] = inside[index] | bit(rank);
            exclusive[index] = hold[rank] == EXCLUSIVE
        :: else
        fi
    }
    waiting = waiting && rank != WATCHED;
    index = 0;
    held = false;
    begun[rank] = false;
    yielding[rank] = false
}

inline release(place) {
    if
    :: d_step { exclusive[place] -> inside[place] = 0; exclusive[place] = false }
        leave_exclusive(place)
    :: d_step { !exclusive[place] -> inside[place] = inside[place] & ~bit(rank) }
        leave_shared(place)
    fi
}

/* ---- epoch/lock.c --------------------------------------------------------------------------- */

inline sleep(member, has_yielded) {
#if WATCHED < RANKS
    napping = napping & ~bit(member) | (has_yielded -> bit(member) : 0);
    looking = looking & ~bit(member)
#else
    asleep = asleep & ~(has_yielded -> bit(member) : 0)
#endif
}

inline take() {
    do
    :: try();
        if
        :: d_step { held -> begin_access(); asleep = asleep & ~bit(rank); sleep(rank, false) }
            break
        :: else
        fi;
#ifdef NO_LAST_LOOK
        d_step { asleep = asleep | bit(rank); listen(rank) }
#endif
        d_step { sleep(rank, yielding[rank]) }
        d_step { !(asleep & bit(rank)) -> asleep = asleep | bit(rank); listen(rank) }
    od
}

proctype near(byte rank) {
    bool held;
    byte index;
    do
    :: atomic {
           !(stopped & bit(rank)) ->
           if
           :: begin_claim(SHARED)
           :: begin_claim(EXCLUSIVE)
           :: begin_claim(ALL)
           :: at == 0 && rank != WRITER -> begin_claim(NODE)
           fi;
#if TARGETS > 1
           if
           :: hold[rank] != NODE -> at = 1
           :: true
           fi
#endif
       }
        take();
        if
#if TARGETS > 1
        :: d_step { at == 0 && hold[rank] != NODE -> at = 1 }
#endif
        :: d_step {
               hold[rank] == NODE ->
               hold[rank] = 0;
               inside[0] = inside[0] & ~bit(rank);
               inside[TARGETS - 1] = inside[TARGETS - 1] & ~bit(rank);
               stopped = stopped | LAST_TURN << rank
           }
            leave_node()
        :: d_step { hold[rank] != NODE -> hold[rank] = 0; stopped = stopped | LAST_TURN << rank }
            do
            :: inside[at] & bit(rank) -> release(at)
            :: d_step { !(inside[at] & bit(rank)) && at > 0 -> at-- }
            :: else -> break
            od
        fi
    :: d_step { at == 0 -> stopped = stopped | bit(rank) } break
    od
}

/* ---- epoch/grant.c -------------------------------------------------------------------------- */

/*
 * An origin's next record may arrive at any time: a release if it holds the lock, and otherwise a
 * claim. Nothing runs behind a claim that waits, which order.pml checks.
 */
#if FAR > 0
chan claimants = [FAR] of { byte };

#define may_claim(origin) (hold[origin] == 0 && !(stopped & bit(origin)))
#define holds(origin) (inside[0] & bit(origin))
#define LAST (RANKS - 1)

/* It goes once round the claimants, which keep their order, and stops trying once one enters. */
inline next_granted() {
    do
    :: d_step { left > 0 && !granted -> claimants ? rank; left--; listen(HANDLERS) }
        try();
        d_step {
            if
            :: held -> begin_access(); granted = true
            :: else -> claimants ! rank
            fi
        }
    :: d_step { left > 0 && granted -> claimants ? rank; left--; claimants ! rank }
    :: else -> break
    od
}

proctype handlers() {
    bool held, granted;
    byte rank, index, left;
    do
    :: if
        :: atomic {
               if
               :: may_claim(NEAR) -> rank = NEAR
               :: may_claim(LAST) -> rank = LAST
               fi;
               if
               :: begin_claim(SHARED)
               :: begin_claim(EXCLUSIVE)
               :: begin_claim(ALL)
               :: stopped = stopped | bit(rank); rank = 0; goto idle
               fi
           }
            try();
            d_step {
                if
                :: held -> begin_access()
                :: else -> claimants ! rank
                fi
            }
        :: d_step { holds(NEAR) -> rank = NEAR } goto unlock
        :: d_step { holds(LAST) -> rank = LAST }
unlock:
            release(0);
            d_step { hold[rank] = 0; stopped = stopped | LAST_TURN << rank }
        :: len(claimants) > 0 && !(asleep & bit(HANDLERS))
        :: stopped >> NEAR == bit(FAR) - 1 -> break
        fi;
        do
        :: d_step { asleep = asleep | bit(HANDLERS); left = len(claimants); granted = false }
            next_granted();
            if
            :: granted
            :: d_step { !granted -> rank = 0; sleep(HANDLERS, (yielding[NEAR] || yielding[LAST])) }
                break
            fi
        od;
idle:
    od
}
#endif

/* ---- Time ----------------------------------------------------------------------------------- */

#if WATCHED < RANKS
/* The lull lasts at least until those who napped have looked again. */
proctype clock() {
    do
    :: atomic {
           timeout && napping != 0 ->
           lull = true;
           looking = napping;
           asleep = asleep & ~napping
       }
        d_step { looking == 0 -> lull = false }
    od
}

ltl no_starvation { [] (is_waiting -> <> !waiting) }
#endif

init {
    byte rank;
    atomic {
        for (rank : 0 .. NEAR - 1) {
            run near(rank)
        }
#if FAR > 0
        run handlers();
#endif
#if WATCHED < RANKS
        run clock()
#endif
    }
}
