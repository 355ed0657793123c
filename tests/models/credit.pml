/*
 * The credits of the link between two ranks, and the pile: link/link.h, link/receive.h and
 * am/pile.c. A step is what happens under the context's lock. A packet is one record, which costs 1
 * to LARGEST.
 *
 * Rank 0 sends on the channels in the bits of SENDS_0, and rank 1 on those of SENDS_1. A handler of
 * the user channel may reply on the handlers' channel. Senders may stop at any time, and then all
 * must drain, with no credit lost. Exclusion here is the bound on memory: what is on its way or has
 * not run fits the window, and the pile of replies passes its limit by one at most.
 *
 * With CIRCLE, each rank sends one message, and its handlers share that many replies among them in
 * any way, so replies cause replies. All must still drain.
 *
 * With WATCHED, no handler ever runs, and RMA must not starve behind the messages that wait.
 *
 * Planted bugs:
 *   CHARGED_CREDITS  a record that returns credits needs some itself
 *   EARLY_CREDITS    a message's credits come back when it arrives, and not when it has run
 *   ONE_WINDOW       RMA and the user channel share their credits
 *   NO_HOLD          messages run however large the pile is
 *   NO_OVERTAKING    replies wait behind a user message that is held
 *   SILENT_HOLD      a rank that holds replies does not tell their source
 *   NO_STEP          a rank that is told raises its limit to the holder's pile less one
 */
#ifdef SMALL /* With replies both ways, a larger window has too many states. */
#define WINDOW 2
#define LARGEST 1
#else
#define WINDOW 3
#define LARGEST 2
#endif
#define RETURN_AT 2  /* In the code it is a quarter of the window. It must not be above it. */
#define RING 1       /* Packets. */
#define PILE_LIMIT 1 /* Replies, which cost 1 each. */
#ifdef NO_STEP
#define STEP (-1)
#else
#define STEP 1
#endif
#ifndef CIRCLE
#define CIRCLE 0
#endif
#define MOST (WINDOW + LARGEST - 1) /* A record may leave while any credit remains. */

#define RMA 0
#define USER 1
#define HANDLER 2
#define CHANNELS 3

#ifdef ONE_WINDOW
#define account(channel) (channel == RMA -> USER : channel)
#else
#define account(channel) channel
#endif

mtype = { RECORD, CREDIT, HOLDING };

/* One rank's end. */
typedef link {
    short credits[CHANNELS] = WINDOW;
    byte owed[CHANNELS];
    chan ring = [RING] of { mtype, byte, byte }; /* What it has sent: a kind, a channel, a cost. */
    chan control = [CHANNELS * MOST / RETURN_AT] of { byte, byte }; /* Deferred credits. */
    chan parcels = [2 * MOST + 1] of { byte, byte };
    chan pile = [PILE_LIMIT + 2 + CIRCLE] of { byte }; /* The channel that caused each reply. */
    byte caused[CHANNELS], own_hold, peer_hold;
    bool telling; /* The task that sends own_hold is queued. */
    byte replies = CIRCLE;
    byte unrun[CHANNELS] /* Only for the checks: what it has sent that has not run. */
}

link links[2];
bool lap;

#define own links[rank]
#define peer links[1 - rank]

/* fs_link_take(). */
#define may_take(channel) (own.credits[account(channel)] > 0 && len(own.ring) < RING)

inline take(channel, cost) {
    own.ring ! RECORD, channel, cost;
    own.credits[account(channel)] = own.credits[account(channel)] - cost;
    own.unrun[channel] = own.unrun[channel] + cost;
    assert(own.unrun[channel] <= MOST)
}

/* fs_link_consume(). The record that it posts is always queued here, which only adds orders. */
inline consume(channel, cost) {
    own.owed[channel] = own.owed[channel] + cost;
    if
    :: own.owed[channel] >= RETURN_AT ->
        assert(nfull(own.control));
        own.control ! channel, own.owed[channel];
        own.owed[channel] = 0
    :: else
    fi
}

/* A thread of the application, which waits in fs_wait_for_task() until its record has left. */
proctype send(byte rank, channel) {
    byte cost;
    do
    :: true ->
        atomic {
            may_take(channel) ->
            select (cost : 1 .. LARGEST);
            take(channel, cost);
            cost = 0
#ifdef WATCHED
            lap = lap != (rank == WATCHED && channel == RMA)
#endif
        }
#if CIRCLE
        break
#endif
#ifndef WATCHED
    :: break
#endif
    od
}

/* deliver(). It never waits. */
proctype receive(byte rank) {
    mtype kind;
    byte channel, cost;
end:
    do
    :: atomic {
           peer.ring ? kind, channel, cost;
           if
           :: kind == CREDIT -> own.credits[channel] = own.credits[channel] + cost
           :: kind == HOLDING -> own.peer_hold = cost
           :: kind == RECORD && channel == RMA ->
               peer.unrun[RMA] = peer.unrun[RMA] - cost;
               channel = account(RMA);
               consume(channel, cost)
           :: else ->
#ifdef EARLY_CREDITS
               consume(channel, cost);
#endif
               own.parcels ! channel, cost
           fi;
           kind = 0; channel = 0; cost = 0
       }
    od
}

#ifdef CHARGED_CREDITS
#define may_return (own.credits[RMA] > 0 && len(own.ring) < RING)
#else
#define may_return (len(own.ring) < RING)
#endif

/* fs_link_pump(), with fs_pile_remove(). */
proctype pump(byte rank) {
    byte channel, cost;
end:
    do
    :: atomic {
           len(own.control) > 0 && may_return ->
           own.control ? channel, cost;
           own.ring ! CREDIT, channel, cost;
           channel = 0; cost = 0
       }
    :: atomic {
           own.telling && len(own.ring) < RING ->
           own.ring ! HOLDING, 0, own.own_hold;
           own.telling = false
       }
    :: atomic {
           len(own.pile) > 0 && may_take(HANDLER) ->
           take(HANDLER, 1);
           own.pile ? channel;
           own.caused[channel]--;
           channel = 0
       }
    od
}

/* fs_pile_review() and fs_pile_admits(). */
#define raised (own.peer_hold + STEP)
#define limit(channel) (channel == HANDLER && raised > PILE_LIMIT -> raised : PILE_LIMIT)
#ifdef NO_HOLD
#define held(channel) false
#else
#define held(channel) (len(own.pile) > limit(channel) && own.caused[channel] > 0)
#endif

#define is_first(channel) (own.parcels ? [channel, _])
#ifdef NO_OVERTAKING
#define reply_is_next is_first(HANDLER)
#else
#define reply_is_next (is_first(HANDLER) || (held(USER) && own.parcels ?? [HANDLER, _]))
#endif

inline reply(channel) {
    own.pile ! channel;
    own.caused[channel]++
}

inline handle(channel) {
    own.parcels ?? channel, cost;
#if CIRCLE
    do
    :: own.replies > 0 -> own.replies--; reply(channel)
    :: break
    od;
#else
    if
    :: channel == USER -> reply(channel); assert(len(own.pile) <= PILE_LIMIT + 1)
    :: true
    fi;
#endif
    peer.unrun[channel] = peer.unrun[channel] - cost;
#ifndef EARLY_CREDITS
    consume(channel, cost);
#endif
    cost = 0
}

/* fs_dispatch(). */
proctype dispatch(byte rank) {
    byte cost;
end:
    do
    :: atomic { is_first(USER) && !held(USER) -> handle(USER) }
    :: atomic {
           reply_is_next && !held(HANDLER) ->
           own.telling = own.telling || own.own_hold != 0;
           own.own_hold = 0;
           handle(HANDLER)
       }
#ifndef SILENT_HOLD
    :: atomic {
           reply_is_next && held(HANDLER) && own.own_hold < limit(HANDLER) ->
           own.telling = true;
           own.own_hold = len(own.pile)
       }
#endif
    od
}

init {
    byte rank, channel;
    atomic {
        for (rank : 0 .. 1) {
            run receive(rank);
            run pump(rank);
#ifndef WATCHED
            run dispatch(rank);
#endif
            for (channel : RMA .. USER) {
                if
                :: (rank == 0 -> SENDS_0 : SENDS_1) >> channel & 1 -> run send(rank, channel)
                :: else
                fi
            }
        }
    }

#ifndef WATCHED
    atomic {
        timeout;
        for (rank : 0 .. 1) {
            for (channel : RMA .. HANDLER) {
                assert(own.credits[channel] + peer.owed[channel] == WINDOW && len(own.pile) == 0)
            }
        }
    }
#endif
}

#ifdef WATCHED
ltl no_starvation { ([] <> lap) && ([] <> !lap) }
#endif
