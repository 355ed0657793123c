/*
 * An owner takes its memory back from its neighbours: node/visit.h, with bar_visits() and
 * await_visits() in route/revoke.c. No copy may land afterwards, and the owner's wait must end.
 *
 * Each of the VISITORS makes up to VISITS visits, and may be killed at any point. Its stores wait
 * in a buffer, which its loads pass. A copy may leave that ahead of earlier stores, as on a weakly
 * ordered CPU. The owner's membarrier has one visitor's buffer empty after another.
 *
 * Planted bugs:
 *   NO_MEMBARRIER     the owner has only a fence of its own
 *   EARLY_MEMBARRIER  it calls membarrier before it sets its flag
 *   RELAXED_END       the store that ends a visit is no release
 *   KEPT_SLOT         a visitor that is turned away does not clear its slot
 */
mtype = { BEGIN, COPY, END };

chan buffer[VISITORS] = [3 * VISITS] of { mtype };
bool slot[VISITORS], killed[VISITORS];
bool revoked, handed_back;

#define is_gone(visitor) (killed[visitor] && len(buffer[visitor]) == 0)

inline commit(visitor, store) {
    buffer[visitor] ?? eval(store);
    if
    :: store == COPY -> assert(!handed_back)
    :: else -> slot[visitor] = store == BEGIN
    fi
}

proctype memory(byte visitor) {
end:
    do
    :: d_step { buffer[visitor] ? [BEGIN] -> commit(visitor, BEGIN) }
    :: d_step { buffer[visitor] ? [END] -> commit(visitor, END) }
    :: d_step { buffer[visitor] ?? [COPY] -> commit(visitor, COPY) }
#ifdef RELAXED_END
    :: d_step { buffer[visitor] ? [COPY] && buffer[visitor] ?? [END] -> commit(visitor, END) }
#endif
    od
}

inline may_be_killed() {
    if
    :: killed[visitor] = true; break
    :: true
    fi
}

proctype neighbour(byte visitor) {
    byte visits;
    do
    :: visits < VISITS ->
        visits++;
        buffer[visitor] ! BEGIN;
        if
        :: !revoked ->
            buffer[visitor] ! COPY;
            may_be_killed();
            buffer[visitor] ! END
        :: else ->
#ifndef KEPT_SLOT
            may_be_killed();
            buffer[visitor] ! END;
#endif
            break
        fi
    :: break
    od
}

inline membarrier() {
    for (visitor : 0 .. VISITORS - 1) {
        len(buffer[visitor]) == 0
    }
}

init {
    byte visitor;
    atomic {
        for (visitor : 0 .. VISITORS - 1) {
            run memory(visitor);
            run neighbour(visitor)
        }
    }

#if defined(NO_MEMBARRIER)
    revoked = true;
#elif defined(EARLY_MEMBARRIER)
    membarrier();
    revoked = true;
#else
    revoked = true;
    membarrier();
#endif
    for (visitor : 0 .. VISITORS - 1) {
        !slot[visitor] || is_gone(visitor)
    }
    handed_back = true
}
