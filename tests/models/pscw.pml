/*
 * Post, start, complete and wait: epoch/pscw.c and epoch/signal.c, between ORIGINS ranks and
 * TARGETS others. They run rounds for ever. Each round has its own groups, and each side may be a
 * round ahead. Each pair keeps one route, which is any of these unless ROUTE names it:
 *
 *   MAPPED     operations and signals are stores
 *   NEIGHBOUR  operations are messages, and signals are stores unless they follow those
 *   REMOTE     all are messages, and the two channels keep no order between them
 *
 * Exclusion means that an operation lands only inside the exposure that it was meant for, and that
 * a wait returns only when its own origins have completed.
 *
 * Planted bugs:
 *   NO_RING      a complete does not ring the target's bell
 *   LATE_CLEAR   an origin clears the post's bit after it has sent the complete
 *   OVERTAKE     a complete never follows the operations in their lane
 *   UNTOUCHED    an origin completes a target that it has not used without awaiting its post
 */
#define PAIRS (ORIGINS * TARGETS)
#define RANKS (ORIGINS + TARGETS)
#define PAIR (origin * TARGETS + target)
#define WRAP 8

#define MAPPED 0
#define NEIGHBOUR 1
#define REMOTE 2
#define route (routes >> 2 * PAIR & 3)

/* Takes the lowest of at most two ranks out of `left`. */
#define take(rank) atomic { left != 0 -> rank = !(left & 1); left = left & (left - 1) }

mtype = { PUT, POST, COMPLETE };

chan groups[RANKS] = [1] of { byte }; /* A bit for each peer. The origins come first. */

/* The control blocks and bells. No sleep has a time limit. */
byte posts[ORIGINS], completes[TARGETS];
bool asleep[RANKS];

/* For each pair: the origin's lane, and the control channel in each direction. */
#define LANE (3 * PAIR)
#define TO_TARGET (3 * PAIR + 1)
#define TO_ORIGIN (3 * PAIR + 2)
chan channels[3 * PAIRS] = [2] of { mtype };

/* Only for the checks. */
bool exposed[PAIRS], completed[PAIRS], in_flight[PAIRS];
bool lap[RANKS];

/* fs_wait(). */
inline await(rank, condition) {
    do
    :: condition -> break
    :: atomic { !(condition) -> asleep[rank] = true }
        if
        :: atomic { condition -> asleep[rank] = false } break
        :: !(condition) -> !asleep[rank]
        fi
    od
}

inline apply_post() {
    posts[origin] = posts[origin] | 1 << target;
    asleep[origin] = false
}

inline apply_complete() {
    atomic { completes[target] = (completes[target] + 1) % WRAP; completed[PAIR] = true }
#ifndef NO_RING
    asleep[ORIGINS + target] = false
#endif
}

inline land() {
    assert(exposed[PAIR] && !completed[PAIR]);
    in_flight[PAIR] = false
}

inline finish_round(rank) {
#ifdef WATCHED
    lap[rank] = (rank == WATCHED && !lap[rank])
#else
    skip
#endif
}

#define await_post() await(origin, posts[origin] & 1 << target)
#define clear_post() posts[origin] = posts[origin] & ~(1 << target)

/* fs_signal_send_behind(). A lane may count as unsettled long after its records have run. */
inline send_complete() {
    if
#ifndef OVERTAKE
    :: route != MAPPED -> channels[LANE] ! COMPLETE
    :: !in_flight[PAIR] && route == REMOTE -> channels[TO_TARGET] ! COMPLETE
    :: !in_flight[PAIR] && route != REMOTE -> apply_complete()
#else
    :: route == REMOTE -> channels[TO_TARGET] ! COMPLETE
    :: route != REMOTE -> apply_complete()
#endif
    fi
}

inline complete_at() {
#ifdef LATE_CLEAR
    send_complete();
    clear_post()
#else
    clear_post();
    send_complete()
#endif
}

proctype as_origin(byte origin, routes) {
    byte left, used, unused, target;
end:
    do
    :: atomic {
           groups[origin] ? unused;
           select (used : 0 .. (1 << TARGETS) - 1);
           used = used & unused;
           unused = unused & ~used;
           left = used
       }
        do
        :: take(target)
            await_post();
            if
            :: atomic { route == MAPPED -> land() }
            :: atomic { route != MAPPED -> channels[LANE] ! PUT; in_flight[PAIR] = true }
            fi
        :: atomic { left == 0 -> left = used; used = 0 } break
        od;

        /* farside_win_complete() takes the targets that it has used first. */
        do
        :: take(target) complete_at()
        :: atomic { left == 0 -> left = unused; unused = 0 } break
        od;
        do
        :: take(target)
#ifndef UNTOUCHED
            await_post();
#endif
            complete_at()
        :: atomic { left == 0 -> target = 0; finish_round(origin) } break
        od
    od
}

proctype as_target(byte target, routes) {
    byte left, due, origin;
end:
    do
    :: atomic {
           groups[ORIGINS + target] ? left;
           for (origin : 0 .. ORIGINS - 1) {
               exposed[PAIR] = left >> origin & 1;
               due = (due + exposed[PAIR]) % WRAP
           }
       }
        do
        :: take(origin)
            if
            :: atomic { route == REMOTE -> channels[TO_ORIGIN] ! POST }
            :: route != REMOTE -> apply_post()
            fi
        :: atomic { left == 0 -> origin = 0 } break
        od;

        await(ORIGINS + target, (completes[target] + WRAP - due) % WRAP < WRAP / 2);
        atomic {
            for (origin : 0 .. ORIGINS - 1) {
                assert(completed[PAIR] == exposed[PAIR] && !in_flight[PAIR]);
                exposed[PAIR] = false;
                completed[PAIR] = false
            }
            /* Only the difference matters, and this keeps the states few. */
            completes[target] = (completes[target] + WRAP - due) % WRAP;
            due = 0;
            finish_round(ORIGINS + target)
        }
    od
}

/* The handlers of one channel. */
proctype serve(byte origin, target, channel) {
end:
    do
    :: atomic { channels[channel] ? PUT -> land() }
    :: channels[channel] ? POST -> apply_post()
    :: channels[channel] ? COMPLETE -> apply_complete()
    od
}

init {
    byte origin, target, routes, rank, next[RANKS];
    atomic {
        for (origin : 0 .. ORIGINS - 1) {
            for (target : 0 .. TARGETS - 1) {
#ifdef ROUTE
                routes = routes | ROUTE << 2 * PAIR;
#else
                select (rank : MAPPED .. REMOTE);
                routes = routes | rank << 2 * PAIR;
#endif
                if
                :: route == MAPPED
                :: route == NEIGHBOUR -> run serve(origin, target, LANE)
                :: route == REMOTE ->
                    run serve(origin, target, LANE);
                    run serve(origin, target, TO_TARGET);
                    run serve(origin, target, TO_ORIGIN)
                fi
            }
            run as_origin(origin, routes)
        }
        for (target : 0 .. TARGETS - 1) {
            run as_target(target, routes)
        }
        rank = RANKS
    }

    /* The application, which makes the groups of each round match. */
end:
    do
    :: atomic {
           len(groups[0]) + len(groups[1]) + len(groups[RANKS - 2]) + len(groups[RANKS - 1]) == 0;
           for (origin : 0 .. ORIGINS - 1) {
               for (target : 0 .. TARGETS - 1) {
                   if
                   :: next[origin] = next[origin] | 1 << target;
                       next[ORIGINS + target] = next[ORIGINS + target] | 1 << origin
                   :: true
                   fi
               }
           }
           for (rank : 0 .. RANKS - 1) {
               groups[rank] ! next[rank];
               next[rank] = 0
           }
       }
    od
}

#if ORIGINS > 2 || TARGETS > 2
#error "there are at most two of each"
#endif

#ifdef WATCHED
ltl no_starvation { ([] <> lap[WATCHED]) && ([] <> !lap[WATCHED]) }
#endif
