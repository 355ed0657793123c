/*
 * An owner frees a broken window, and takes its memory back from a peer on another node:
 * fs_routes_revoke() and the handlers of FS_KIND_REVOKE, in route/revoke.c. Nothing may touch the
 * memory afterwards, and the free must end.
 *
 * The peer makes up to OPERATIONS, on a context that is not its home. They are native puts and
 * gets, or records that have the owner lend the memory to its own driver. RMA is emulated, so no
 * withdrawn key stops an access. A put completes once its source is free, which may be before it
 * lands. The peer may die at any time, or destroy its window once it has nothing under way.
 *
 * The model takes it that nothing more arrives natively from a rank that is known to be cut off.
 *
 * Planted bugs:
 *   NO_CONTEXT      the peer looks at a lane without taking its context
 *   NO_FLUSH        it takes a put's completion to mean that the put has landed
 *   SILENT_IF_GONE  it does not answer for a window that it has destroyed
 *   NO_BREAK        it answers, but leaves its window sound
 *   LATE_CLOSE      the owner waits for its pins before it closes its regions
 */
bool asked, has_let_go, closed, handed_back;
byte pins;

/* The peer. Its lane's transfers are those that have yet to complete. */
bool context, broken, destroyed, dead, spared, cut_off;
byte unflushed_puts, transfers;

/* What is on its way. A flush completes once the puts that were before it have landed. */
byte puts, put_completions, gets, records, flushes, puts_to_flush;

#define touch_memory() assert(!handed_back)

/* ---- The peer ------------------------------------------------------------------------------- */

inline confirm_puts() {
    if
    :: unflushed_puts > 0 -> unflushed_puts = 0; transfers++; flushes++; puts_to_flush = puts
    :: else
    fi
}

/* The look at the window and the call on the driver are two steps, under the context. */
active proctype issuer() {
    byte issued;
    do
    :: d_step { issued < OPERATIONS && !context -> issued++; context = true }
        if
        :: !broken ->
            if
            :: d_step { transfers++; unflushed_puts++; puts++; put_completions++ }
            :: d_step { transfers++; gets++ }
            :: records++
            fi
        :: else
        fi;
        context = false
    :: d_step { !context && unflushed_puts > 0 -> confirm_puts() }
    :: d_step { !broken && transfers + unflushed_puts + records == 0 -> destroyed = true } break
    :: break
    od
}

#ifdef NO_CONTEXT
#define has_context true
#else
#define has_context (!context)
#endif

#ifdef NO_FLUSH
#define must_confirm false
#else
#define must_confirm (unflushed_puts > 0)
#endif

active proctype handlers() {
end:
    asked;
    if
    :: destroyed ->
#ifdef SILENT_IF_GONE
        goto done
#endif
    :: else ->
#ifndef NO_BREAK
        broken = true;
#endif
end_let_go:
        do
        :: d_step { has_context && must_confirm -> confirm_puts() }
        :: has_context && !must_confirm && transfers == 0 -> break
        od
    fi;
    has_let_go = !dead;
done:
}

/* With `spared` the peer will never die, so that no wait can count on that. */
active proctype network() {
end:
    do
    :: d_step {
           puts > 0 && !cut_off ->
           touch_memory();
           puts--;
           puts_to_flush = puts_to_flush - (puts_to_flush > 0)
       }
    :: d_step { gets > 0 && !cut_off -> touch_memory(); gets--; transfers-- }
    :: d_step { put_completions > 0 -> put_completions--; transfers-- }
    :: d_step { flushes > 0 && puts_to_flush == 0 -> flushes--; transfers-- }
    :: d_step { !dead && !spared -> dead = true }
    :: d_step { !dead && !spared -> spared = true }
    :: d_step { dead && !cut_off -> cut_off = true }
    od
}

/* ---- The owner ------------------------------------------------------------------------------ */

/* A handler holds the home context, so it is one step. Closed regions refuse a record. */
active proctype server() {
end:
    do
    :: d_step { records > 0 -> records--; pins = pins + !closed }
    :: d_step { pins > 0 -> touch_memory(); pins-- }
    od
}

active proctype owner() {
#ifndef LATE_CLOSE
    closed = true;
#endif
    asked = true;
    has_let_go || cut_off;
    pins == 0;
#ifdef LATE_CLOSE
    closed = true;
#endif
    handed_back = true
}
