/*
 * The words and calls of epoch/turnstile.h and epoch/turnstile.c, for one node with TARGETS ranks.
 * lock.pml includes this, and lists the planted bugs.
 *
 * A step is one atomic operation of the code, or one loop of compare-and-swap. A wake takes the
 * sleepers and rings them in one step. The tickets that are out are a queue. The calls work on the
 * claim of `rank`, and leave their result in `held`.
 */
mtype = { SHARED, EXCLUSIVE, ALL, NODE };

/* struct fs_turnstile. `writer` and `readers` are the halves of `holders`. */
byte writer[TARGETS], readers[TARGETS], sleepers[TARGETS], plea[TARGETS];
chan tickets[TARGETS] = [RANKS] of { byte };

/* struct fs_node_lock. A writer and a plea are both a rank plus 1. */
byte sharers, node_plea, sleeping_sharers, sleeping_writers;
bool has_writers;

/* struct fs_claim. In place of its time, a claim that has waited knows which others are older. */
mtype hold[RANKS];
byte target[RANKS], elders[RANKS];
bool begun[RANKS], yielding[RANKS];
byte aged;

#define at target[rank]
#define bit(rank) (1 << (rank))

/* ---- Sleepers ------------------------------------------------------------------------------- */

/* Each near rank has a bit, and the handlers have the next. No sleep has a time limit. */
#define HANDLERS NEAR
byte asleep;

/* The handlers do not nudge themselves, since the progress thread polls next in any case. */
#ifdef NO_NUDGE
#define reachable (bit(HANDLERS) - 1)
#else
#define reachable (rank < NEAR -> 255 : bit(HANDLERS) - 1)
#endif

inline wake(word) {
    d_step { asleep = asleep & ~(word & reachable); word = 0 }
}

inline listen(member) {
    if
    :: hold[rank] == NODE -> sleeping_sharers = sleeping_sharers | bit(member)
    :: else -> sleepers[at] = sleepers[at] | bit(member)
    fi;
    sleeping_writers = sleeping_writers | (hold[rank] == EXCLUSIVE -> bit(member) : 0)
}

/* ---- Pleas ---------------------------------------------------------------------------------- */

#define is_older(one, other) (!(aged & bit(other)) || elders[other] & bit(one))
#define is_rival(word) \
    (word != 0 && (hold[word - 1] == EXCLUSIVE) != (hold[rank] == EXCLUSIVE) && \
     is_older(word - 1, rank))

/* Without `lull`, any look may fall inside a spell or outside it. */
inline yields(word) {
#if WATCHED < RANKS
    yielding[rank] = !lull && is_rival(word)
#else
    if
    :: yielding[rank] = is_rival(word)
    :: yielding[rank] = false
    fi
#endif
}

inline post_plea(word) {
    word = (word == 0 || is_older(rank, word - 1) -> rank + 1 : word)
}

/* A claim's first failure starts its clock, and the later ones post its plea. */
inline plead() {
    if
    :: d_step { !(aged & bit(rank)) -> elders[rank] = aged; aged = aged | bit(rank) }
    :: d_step { aged & bit(rank) -> post_plea(node_plea) }
#ifndef NO_PLEA
        if
        :: hold[rank] == EXCLUSIVE -> post_plea(plea[at])
        :: else
        fi
#endif
    fi
}

inline withdraw_pleas() {
    if
    :: aged & bit(rank) ->
        plea[at] = (plea[at] == rank + 1 -> 0 : plea[at]);
        if
        :: d_step { node_plea == rank + 1 -> node_plea = 0 }
            wake(sleeping_sharers);
            wake(sleeping_writers)
        :: else
        fi;
        d_step {
            aged = aged & ~bit(rank);
            for (index : 0 .. RANKS - 1) {
                elders[index] = (index == rank -> 0 : elders[index] & ~bit(rank))
            }
            index = 0
        }
    :: else
    fi
}

/* ---- Leaving -------------------------------------------------------------------------------- */

inline leave_exclusive(place) {
    writer[place] = 0;
    wake(sleeping_sharers);
    wake(sleepers[place])
}

inline leave_shared(place) {
    readers[place]--;
    wake(sleepers[place])
}

inline leave_node() {
    if
    :: d_step { sharers > 1 -> sharers-- }
    :: d_step { sharers == 1 -> sharers-- }
        wake(sleeping_writers)
    fi
}

/* ---- Entering ------------------------------------------------------------------------------- */

/* It sets `held` if it finds none. */
inline find_no_writer() {
    if
    :: d_step { !has_writers -> held = true }
    :: else ->
        held = writer[0] == 0;
#if TARGETS > 1
        held = held && writer[1] == 0
#endif
    fi
}

inline share_node() {
    yields(node_plea);
    if
    :: !yielding[rank] && aged & bit(rank) -> find_no_writer()
    :: else -> held = !yielding[rank]
    fi;
    if
    :: d_step { held -> sharers++ }
        find_no_writer();
        if
        :: held
        :: else -> leave_node()
        fi
    :: else
    fi;
    if
    :: held -> withdraw_pleas()
    :: else -> plead()
    fi
}

inline share_without_ticket() {
    if
    :: d_step { begun[rank] -> held = writer[at] == 0 }
    :: atomic { !begun[rank] -> yields(plea[at]) }
        if
        :: d_step { !yielding[rank] -> begun[rank] = true; readers[at]++; held = writer[at] == 0 }
        :: else
        fi
    fi
}

/* Locks are taken in the order of their targets, so any that the writer has is on the first. */
#define stands_back (yielding[rank] && writer[0] != rank + 1)

inline enter_exclusive() {
#ifndef LATE_FLAG
    has_writers = true;
#endif
    yields(node_plea);
    if
    :: !stands_back && sharers == 0 ->
        if
        :: d_step { writer[at] == 0 && readers[at] == 0 -> writer[at] = rank + 1 }
            if
#ifdef NO_SECOND_LOOK
            :: held = true
#else
            :: d_step { sharers == 0 -> held = true }
#endif
#ifdef LATE_FLAG
                has_writers = true
#endif
            :: else -> leave_exclusive(at)
            fi
        :: else
        fi
    :: else
    fi
}

inline enter() {
    if
    :: hold[rank] == EXCLUSIVE -> enter_exclusive()
    :: d_step { hold[rank] == SHARED -> held = writer[at] == 0; readers[at] = readers[at] + held }
    fi
}

inline enter_in_turn() {
    d_step {
        if
        :: !begun[rank] -> tickets[at] ! rank
        :: else
        fi;
        begun[rank] = true;
        yielding[rank] = false
    }
    if
    :: tickets[at] ? [eval(rank)] ->
        enter();
        if
        :: held -> withdraw_pleas(); tickets[at] ? _; wake(sleepers[at])
        :: !held && hold[rank] == EXCLUSIVE -> plead()
        :: else
        fi
    :: else
    fi
}

#ifdef BARGING
#define has_queue false
#else
#define has_queue (len(tickets[at]) > 0)
#endif

/* The test for a queue takes two loads, so it can also find one where there is none. */
inline try() {
    if
    :: hold[rank] == NODE -> share_node()
    :: hold[rank] == ALL -> share_without_ticket()
    :: hold[rank] == SHARED || hold[rank] == EXCLUSIVE ->
        if
        :: !begun[rank] && !has_queue -> enter()
        :: true
        fi;
        if
        :: held
        :: else -> enter_in_turn()
        fi
    fi
}
