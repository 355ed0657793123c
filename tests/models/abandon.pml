/*
 * A call fails, and hands the buffers of a window's operations back: fs_routes_abandon() in
 * route/revoke.c, with the answers and offers of route/lane.c and the transfers of
 * route/transfer.c. No buffer may be touched afterwards, and the call must return unless the target
 * has stopped.
 *
 * One thread issues OPERATIONS on one lane, and any of its calls may fail. Another polls. The
 * target may die at any time, or with STOPS stop for ever. That is the case for FARSIDE_TIMEOUT,
 * under which nothing is lent and the call must return all the same.
 *
 * The model takes it that nothing more arrives natively from a rank that is known to be cut off.
 *
 * Planted bugs:
 *   NO_DROP          an answer or a stage is copied to its buffer although the window is broken
 *   NO_CONTEXT       abandoning does not take a context whose lane has no loans
 *   UNCOUNTED_OFFER  an offer does not count as a loan
 *   KEPT_OFFER       the offers to a target that has died are not withdrawn
 */
#ifdef STOPS
#define may_lend false
#else
#define may_lend true
#endif

/* These are a get by records, a native get into a stage, one in place, and a rendezvous. */
mtype = { ANSWER, STAGED, IN_PLACE, OFFER };

/* Questions are answered in order. Transfers end in any. */
chan questions = [OPERATIONS] of { mtype };
chan answers = [OPERATIONS] of { mtype };
chan transfers = [OPERATIONS] of { mtype };
chan completions = [OPERATIONS] of { mtype };

bool context, broken, dead, cut_off;
byte loans, offers;
bool spared; /* The target will never die, so no wait can count on that. */
bool handed_back;

#define touch_buffer() assert(!handed_back)
#define take_context() d_step { !context -> context = true }

/* ---- The origin ----------------------------------------------------------------------------- */

#ifdef UNCOUNTED_OFFER
#define OFFER_LOAN 0
#else
#define OFFER_LOAN 1
#endif

inline issue() {
    if
    :: questions ! ANSWER
    :: !may_lend -> transfers ! STAGED
    :: may_lend -> loans++; transfers ! IN_PLACE
    :: may_lend -> offers++; loans = loans + OFFER_LOAN; questions ! OFFER
    fi
}

#ifdef KEPT_OFFER
#define gives_up_offers false
#else
#define gives_up_offers (cut_off && offers > 0)
#endif

inline abandon() {
    take_context();
    do
    :: if
       :: d_step { gives_up_offers -> loans = loans - offers * OFFER_LOAN; offers = 0 }
       :: else
       fi;
       if
       :: loans == 0 -> break
       :: else
       fi;
       context = false;
       loans == 0 || gives_up_offers;
       take_context()
    od;
    context = false
}

active proctype caller() {
    byte issued;
    do
    :: issued < OPERATIONS -> issued++; take_context(); atomic { issue() } context = false
    :: break
    od;
    broken = true;
#ifdef NO_CONTEXT
    if
    :: loans == 0
    :: else -> abandon()
    fi;
#else
    abandon();
#endif
    handed_back = true
}

/* The look at the window and the copy are two steps, between which the window can break. */
inline deliver() {
#ifdef NO_DROP
    touch_buffer()
#else
    if
    :: !broken -> touch_buffer()
    :: else
    fi
#endif
}

active proctype poller() {
    mtype kind;
end:
    do
    :: atomic {
           !context && (len(answers) > 0 || len(completions) > 0) ->
           context = true;
           if
           :: answers ? kind
           :: completions ? kind
           fi
       }
        if
        :: kind == ANSWER || kind == STAGED -> deliver()
        :: kind == IN_PLACE -> loans--
        :: kind == OFFER && offers > 0 -> offers--; loans = loans - OFFER_LOAN
        :: else
        fi;
        d_step { kind = 0; context = false }
    od
}

/* ---- The network and the target ------------------------------------------------------------- */

/* After a death the driver fails its calls, and may have used their buffers until then. */
active proctype network() {
end:
    do
    :: atomic { !dead && questions ? [ANSWER] -> questions ? _; answers ! ANSWER }
    :: atomic { !dead && questions ? [OFFER] -> questions ? _; touch_buffer() }
        answers ! OFFER
    :: atomic { transfers ?? [STAGED] -> transfers ?? STAGED; completions ! STAGED }
    :: atomic { transfers ?? [IN_PLACE] -> transfers ?? IN_PLACE; touch_buffer() }
        completions ! IN_PLACE
    :: d_step { !dead && !spared -> dead = true }
    :: d_step { !dead && !spared -> spared = true }
    :: d_step { dead && !cut_off -> cut_off = true }
#ifdef STOPS
    :: break
#endif
    od
}
