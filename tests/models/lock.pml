/*
 * One target's lock: epoch/turnstile.h, with epoch/access.c for the NEAR ranks that share its
 * memory, and epoch/grant.c and window/inbox.c for the FAR ones, which are numbered after them.
 *
 * A step is one atomic operation of the code, or one loop of compare-and-swap. The tickets that are
 * out are a queue. Claimants take any number of turns, or with ONCE just one. They may stop after
 * any, so a claim that is forgotten shows as a deadlock.
 *
 * Locks of lock_all may starve others, by design. So only the WATCHED claimant takes those, if one
 * is watched for starvation.
 *
 * Planted bugs:
 *   NO_LAST_LOOK  a waiter does not look again after setting its bit in `sleepers`
 *   NO_RETRY      whoever finds the owner's bit does not tell it
 *   NO_PARKING    records run although the lock before them has not been granted
 *   BARGING       a new claim tries to enter although others hold tickets
 */
#define RANKS (NEAR + FAR)
#define REMOTE_BIT (1 << NEAR)

#ifndef WATCHED
#define WATCHED RANKS
#endif

#ifdef ONCE
#define end_turn break
#else
#define end_turn skip
#endif

mtype = { SHARED, EXCLUSIVE, ALL, FLUSH, UNLOCK }; /* A hold stands for its FS_KIND_LOCK. */

/* struct fs_turnstile. `writer` and `readers` are the halves of `holders`. */
bool writer;
byte readers, sleepers;
chan tickets = [RANKS] of { byte };

mtype hold[RANKS];
byte asleep; /* A bit for each bell. No sleep has a time limit. */

/* The owner's home context. Any order of arrival from different ranks is an order of sending. */
chan wire = [4 * FAR] of { mtype, byte };
bool retry_sent;
chan claimants = [FAR] of { byte };
chan parked[FAR] = [2] of { mtype };
bool blocked[FAR], answered[FAR];

/* Only for the checks: a bit for each rank that may run operations, and for those that exclude. */
byte inside, exclusive;
bool waiting;

/* ---- epoch/turnstile.h ---------------------------------------------------------------------- */

#define may_enter(rank) (!writer && (hold[rank] != EXCLUSIVE || readers == 0))
#define may_pass(rank) (hold[rank] == ALL -> !writer : (tickets ? [eval(rank)] && may_enter(rank)))

#ifdef BARGING
#define no_tickets true
#else
#define no_tickets (len(tickets) == 0)
#endif

inline enter() {
    assert(exclusive == 0 && (hold[rank] != EXCLUSIVE || inside == 0));
    if
    :: hold[rank] == EXCLUSIVE -> writer = true; exclusive = 1 << rank
    :: hold[rank] == SHARED -> readers++
    :: hold[rank] == ALL /* It has counted itself in. */
    fi;
    inside = inside | 1 << rank;
    waiting = waiting && rank != WATCHED;
    held = true
}

inline enter_if(condition) {
    atomic {
        if
        :: condition -> enter()
        :: else
        fi
    }
}

/* The test for tickets takes two loads, so it can also fail when there are none. */
inline claim() {
    if
    :: atomic { hold[rank] == ALL -> readers++; enter_if(!writer) }
    :: hold[rank] != ALL && no_tickets ->
        enter_if(may_enter(rank));
        if
        :: atomic { !held -> tickets ! rank }
        :: held
        fi
    :: atomic { hold[rank] != ALL -> tickets ! rank }
    fi
}

inline serve_next_ticket() {
    atomic {
        if
        :: hold[rank] != ALL -> tickets ? eval(rank)
        :: else
        fi
    }
}

inline leave() {
    atomic {
        assert(inside & 1 << rank);
        if
        :: hold[rank] == EXCLUSIVE -> writer = false; exclusive = 0
        :: else -> readers--
        fi;
        inside = inside & ~(1 << rank);
        hold[rank] = 0;
        held = false
    }
}

inline wake(prompt) {
    atomic { taken = sleepers; sleepers = 0 }
    atomic {
        asleep = asleep & ~taken;
        retry_sent = retry_sent || (prompt && taken & REMOTE_BIT);
        taken = 0
    }
}

inline choose(kind) {
    if
    :: kind = SHARED
    :: kind = EXCLUSIVE
    :: WATCHED == rank || WATCHED == RANKS -> kind = ALL
    fi;
    waiting = waiting || rank == WATCHED
}

/* ---- epoch/access.c ------------------------------------------------------------------------- */

#ifdef NO_RETRY
#define wake_waiters() wake(false)
#else
#define wake_waiters() wake(true)
#endif

proctype near(byte rank) {
    bool held;
    byte taken;
    do
    :: break
    :: atomic { choose(hold[rank]) }
        claim();
        if
        :: held
        :: else ->
            do
            :: atomic { may_pass(rank) -> enter() } break
            :: atomic { !may_pass(rank) -> asleep = asleep | 1 << rank }
                sleepers = sleepers | 1 << rank;
#ifndef NO_LAST_LOOK
                enter_if(may_pass(rank));
#endif
                if
                :: held -> break
                :: else -> !(asleep & 1 << rank)
                fi
            od;
            serve_next_ticket();
            wake_waiters()
        fi;
        leave();
        wake_waiters();
        end_turn
    od
}

inline await_answer() {
    atomic { answered[rank - NEAR] -> answered[rank - NEAR] = false }
}

/*
 * The unlock goes in the batch, or follows a flush and is not confirmed. It stands for the epoch's
 * operations too, which run just before it.
 */
proctype far(byte rank) {
    mtype kind;
    do
    :: break
    :: atomic { choose(kind); wire ! kind, rank; kind = 0 }
        if
        :: atomic { wire ! UNLOCK, rank; wire ! FLUSH, rank }
            await_answer()
        :: wire ! FLUSH, rank;
            await_answer();
            atomic { assert(inside & 1 << rank); wire ! UNLOCK, rank }
        fi;
        end_turn
    od
}

/* ---- epoch/grant.c -------------------------------------------------------------------------- */

/* It sets `grant` where the code calls grant_all_possible(), which does nothing inside itself. */
inline serve() {
    if
    :: atomic { record == FLUSH -> answered[rank - NEAR] = true; record = 0 }
    :: atomic { record == UNLOCK -> leave(); grant = true; record = 0 }
        wake(false)
    :: atomic { record != FLUSH && record != UNLOCK -> hold[rank] = record; record = 0 }
        claim();
        if
        :: atomic { held -> held = false }
        :: atomic { !held -> blocked[rank - NEAR] = true; claimants ! rank; grant = true }
        fi
    fi
}

/* It goes once round the list, which keeps its order, and takes out the first claim to enter. */
inline next_granted() {
    do
    :: atomic {
           left > 0 ->
           claimants ? rank;
           left--;
           if
           :: !held && may_pass(rank) -> enter(); granted = rank
           :: else -> claimants ! rank
           fi
       }
    :: atomic { left == 0 -> rank = granted; granted = 0 } break
    od
}

#ifdef NO_PARKING
#define parks(rank) false
#else
#define parks(rank) blocked[rank - NEAR]
#endif

proctype owner() {
    mtype record;
    byte rank, taken, left, granted;
    bool held, grant;
end:
    do
    :: if
        :: atomic { retry_sent -> retry_sent = false; grant = true }
        :: wire ? record, rank;
            if
            :: atomic { parks(rank) -> parked[rank - NEAR] ! record; record = 0 }
            :: !parks(rank) -> serve()
            fi
        fi;
        do
        :: atomic {
               grant && len(claimants) > 0 ->
               sleepers = sleepers | REMOTE_BIT;
               left = len(claimants)
           }
            next_granted();
            if
            :: !held -> break
            :: atomic { held -> held = false; serve_next_ticket(); blocked[rank - NEAR] = false }
            fi;
            wake(false);
            do
            :: atomic {
                   !blocked[rank - NEAR] && len(parked[rank - NEAR]) > 0 ->
                   parked[rank - NEAR] ? record
               }
                serve()
            :: blocked[rank - NEAR] || len(parked[rank - NEAR]) == 0 -> break
            od
        :: !grant || len(claimants) == 0 -> break
        od;
        atomic { grant = false; rank = 0 }
    od
}

init {
    byte rank;
    atomic {
        run owner();
        for (rank : 0 .. RANKS - 1) {
            if
            :: rank < NEAR -> run near(rank)
            :: else -> run far(rank)
            fi
        }
    }
}

#if WATCHED < RANKS
ltl no_starvation { [] (waiting -> <> !waiting) }
#endif
