/*
 * The epoch state machine, in full: from every state, every call is tried against a model that
 * says whether it is legal. All ranks take the same steps, each with its right neighbour.
 */
#include "harness/suite.h"

enum access {
    NONE,
    FENCE_IDLE, /* A fence epoch with no operation yet, which gives way to others. */
    FENCE_USED,
    STARTED,
    LOCKED,
    LOCKED_ALL,
    ACCESS_STATES
};

struct state {
    enum access access;
    bool posted;
};

enum call {
    OPERATE,
    FENCE,
    FENCE_LAST,
    POST,
    START,
    COMPLETE,
    WAIT,
    TEST,
    LOCK,
    UNLOCK,
    LOCK_ALL,
    UNLOCK_ALL,
    FLUSH,
    FLUSH_ALL,
    FLUSH_LOCAL,
    FLUSH_LOCAL_ALL,
    SYNC,
    FREE,
    CALLS
};

static const char *const access_names[] = {"no epoch", "idle fence", "used fence",
                                           "start",    "lock",       "lock_all"};
static const char *const call_names[] = {"operate", "fence",     "last fence",  "post",
                                         "start",   "complete",  "wait",        "test",
                                         "lock",    "unlock",    "lock_all",    "unlock_all",
                                         "flush",   "flush_all", "flush_local", "flush_local_all",
                                         "sync",    "free"};

/* Moves to the state after `call`, and says whether the call is legal. */
static bool advance(struct state *state, enum call call)
{
    const enum access access = state->access;
    const bool vacant = access == NONE || access == FENCE_IDLE;
    switch (call) {
    case OPERATE:
        state->access = access == FENCE_IDLE ? FENCE_USED : access;
        return access != NONE;
    case FENCE:
    case FENCE_LAST:
        state->access = call == FENCE ? FENCE_IDLE : NONE;
        return (vacant || access == FENCE_USED) && !state->posted;
    case POST: {
        bool was_posted = state->posted;
        *state = (struct state){vacant ? NONE : access, true};
        return !was_posted && access != FENCE_USED;
    }
    case WAIT:
    case TEST: {
        bool was_posted = state->posted;
        state->posted = false;
        return was_posted;
    }
    case START:
        state->access = STARTED;
        return vacant;
    case LOCK:
        state->access = LOCKED;
        return vacant;
    case LOCK_ALL:
        state->access = LOCKED_ALL;
        return vacant;
    case COMPLETE:
        state->access = NONE;
        return access == STARTED;
    case UNLOCK:
        state->access = NONE;
        return access == LOCKED;
    case UNLOCK_ALL:
        state->access = NONE;
        return access == LOCKED_ALL;
    case SYNC:
        return true;
    case FREE:
        return vacant && !state->posted;
    default:
        return access == LOCKED || access == LOCKED_ALL;
    }
}

/* Post and start name no rank, so that each stands alone without waiting for the other. */
static farside_status_t make(const struct window *w, enum call call)
{
    static const int64_t one = 1;
    farside_win_t *win = w->win;
    switch (call) {
    case OPERATE:
        return farside_accumulate(win, w->right, at(w, w->right, 0), &one, 1, FARSIDE_INT64,
                                  FARSIDE_OP_SUM);
    case FENCE:
        return farside_win_fence(win, 0);
    case FENCE_LAST:
        return farside_win_fence(win, FARSIDE_MODE_NOSUCCEED);
    case POST:
        return farside_win_post(win, 0, NULL, 0);
    case START:
        return farside_win_start(win, 0, NULL, 0);
    case COMPLETE:
        return farside_win_complete(win);
    case WAIT:
        return farside_win_wait(win);
    case TEST:
        return farside_win_test(win, &(bool){false});
    case LOCK:
        return farside_win_lock(win, w->right, FARSIDE_LOCK_SHARED, 0);
    case UNLOCK:
        return farside_win_unlock(win, w->right);
    case LOCK_ALL:
        return farside_win_lock_all(win, 0);
    case UNLOCK_ALL:
        return farside_win_unlock_all(win);
    case FLUSH:
        return farside_win_flush(win, w->right);
    case FLUSH_ALL:
        return farside_win_flush_all(win);
    case FLUSH_LOCAL:
        return farside_win_flush_local(win, w->right);
    case FLUSH_LOCAL_ALL:
        return farside_win_flush_local_all(win);
    case SYNC:
        return farside_win_sync(win);
    default:
        return farside_win_free(win);
    }
}

struct walk {
    const struct window *w;
    struct state state;
    int64_t additions;
};

static void step(struct walk *walk, enum call call)
{
    const struct state before = walk->state;
    struct state after = before;
    bool legal = advance(&after, call) && !(call == OPERATE && before.access == STARTED);
    note("%s after %s%s", call_names[call], access_names[before.access],
         before.posted ? " and post" : "");

    if (!legal) {
        if (!REFUSED(FARSIDE_ERR_EPOCH, make(walk->w, call)))
            bail_out(PLACE("the model"), "and the window are now in different states");
        MENTIONS("fixture");
    } else if (call != FREE) {
        MUST(make(walk->w, call));
        walk->state = after;
        walk->additions += call == OPERATE;
    }
}

static void leave_epochs(struct walk *walk)
{
    static const enum call closers[] = {SYNC, FENCE_LAST, FENCE_LAST, COMPLETE, UNLOCK, UNLOCK_ALL};
    step(walk, closers[walk->state.access]);
    if (walk->state.posted)
        step(walk, WAIT);
}

/* Exactly the legal operations have landed. */
static void finish(struct walk *walk)
{
    leave_epochs(walk);
    settle(walk->w);
    CHECK_EQ(walk->w->words[0], walk->additions);
}

WINDOW_CASE(every_call_is_judged_in_every_state)
{
    static const enum call openers[] = {SYNC, FENCE, FENCE, START, LOCK, LOCK_ALL};
    struct walk walk = {.w = w};
    for (int posted = 0; posted < 2; posted++) {
        for (enum access access = NONE; access < ACCESS_STATES; access++) {
            for (enum call call = OPERATE; call < CALLS; call++) {
                if (walk.state.access != access || walk.state.posted != posted) {
                    if (posted && (access == FENCE_IDLE || access == FENCE_USED))
                        break;
                    leave_epochs(&walk);
                    step(&walk, posted ? POST : SYNC);
                    step(&walk, openers[access]);
                    step(&walk, access == FENCE_USED ? OPERATE : SYNC);
                }
                step(&walk, call);
            }
        }
    }
    finish(&walk);
}

WINDOW_CASE(random_calls_follow_the_state_machine)
{
    struct walk walk = {.w = w};
    struct dice dice = dice_for(0);
    for (size_t i = 0; i < scaled(w, 20000); i++)
        step(&walk, (enum call)roll_below(&dice, CALLS));
    finish(&walk);
}

static void refuse_every_use_of(const struct window *w, int rank)
{
    int64_t word = 1;
    const uint64_t disp = at(w, rank, 0);
    REFUSED(FARSIDE_ERR_EPOCH, farside_put(w->win, rank, disp, &word, WORD));
    MENTIONS("%d", rank);
    REFUSED(FARSIDE_ERR_EPOCH, farside_get(w->win, rank, disp, &word, WORD));
    REFUSED(FARSIDE_ERR_EPOCH, farside_win_flush(w->win, rank));
    REFUSED(FARSIDE_ERR_EPOCH, farside_win_flush_local(w->win, rank));
    REFUSED(FARSIDE_ERR_EPOCH, farside_win_unlock(w->win, rank));
    CHECK_EQ(word, 1);
}

WINDOW_CASE(an_epoch_covers_only_its_own_targets, .ranks = 2)
{
    MUST(farside_win_lock(w->win, w->rank, FARSIDE_LOCK_SHARED, 0));
    refuse_every_use_of(w, w->right);
    MUST(farside_win_lock(w->win, w->right, FARSIDE_LOCK_SHARED, 0));
    MUST(farside_win_unlock(w->win, w->rank));
    refuse_every_use_of(w, w->rank);
    CHECK_EQ(get_word(w, w->right, 0), 0);
    MUST(farside_win_unlock(w->win, w->right));
    refuse_every_use_of(w, w->right);
    settle(w);

    MUST(farside_win_post(w->win, 1, &w->left, 0));
    MUST(farside_win_start(w->win, 1, &w->right, 0));
    refuse_every_use_of(w, w->rank);
    MUST(farside_get(w->win, w->right, at(w, w->right, 0), &(int64_t){0}, WORD));
    MUST(farside_win_complete(w->win));
    refuse_every_use_of(w, w->right);
    MUST(farside_win_wait(w->win));
    check_untouched_and_usable(w);
}

/* Collective calls fail on all ranks or on none, so the innocent ranks must not be left waiting. */
WINDOW_CASE(one_ranks_open_lock_fails_fence_and_free_everywhere, .ranks = 2)
{
    for (int culprit = 0; culprit < w->ranks; culprit++) {
        note("rank %d holds a lock", culprit);
        if (w->rank == culprit)
            MUST(farside_win_lock(w->win, w->right, FARSIDE_LOCK_EXCLUSIVE, 0));
        REFUSED(FARSIDE_ERR_EPOCH, farside_win_fence(w->win, 0));
        REFUSED(FARSIDE_ERR_EPOCH, farside_win_free(w->win));
        if (w->rank == culprit)
            MUST(farside_win_unlock(w->win, w->right));
        refuse_every_use_of(w, w->right);
    }
    check_untouched_and_usable(w);
}

WINDOW_CASE(noprecede_is_refused_after_an_operation)
{
    epoch_open(w, EPOCH_FENCE);
    if (w->rank == 0)
        add_one(w, w->right, 0);
    REFUSED(FARSIDE_ERR_EPOCH, farside_win_fence(w->win, FARSIDE_MODE_NOPRECEDE));
    epoch_close(w, EPOCH_FENCE);
    CHECK_EQ(w->words[0], w->left == 0);
}

WINDOW_CASE(bad_modes_and_groups_open_no_epoch)
{
    const unsigned unknown = 1U << 20;
    const bool culprit = w->rank == w->ranks - 1;
    REFUSED(FARSIDE_ERR_ARG, farside_win_fence(w->win, culprit ? unknown : 0));
    REFUSED(FARSIDE_ERR_ARG, farside_win_fence(w->win, FARSIDE_MODE_NOCHECK));
    REFUSED(FARSIDE_ERR_ARG, farside_win_lock(w->win, 0, FARSIDE_LOCK_SHARED, unknown));
    REFUSED(FARSIDE_ERR_ARG, farside_win_lock(w->win, 0, (farside_lock_t)77, 0));
    MENTIONS("77");
    REFUSED(FARSIDE_ERR_ARG, farside_win_lock_all(w->win, FARSIDE_MODE_NOPUT));
    REFUSED(FARSIDE_ERR_RANK, farside_win_lock(w->win, w->ranks + 40, FARSIDE_LOCK_SHARED, 0));
    MENTIONS("%d", w->ranks + 40);

    farside_status_t (*const openers[])(farside_win_t *, int, const int *,
                                        unsigned) = {farside_win_post, farside_win_start};
    for (size_t i = 0; i < COUNT_OF(openers); i++) {
        note("%s", i == 0 ? "post" : "start");
        REFUSED(FARSIDE_ERR_ARG, openers[i](w->win, 1, &w->right, FARSIDE_MODE_NOSUCCEED));
        REFUSED(FARSIDE_ERR_ARG, openers[i](w->win, 1, NULL, 0));
        REFUSED(FARSIDE_ERR_ARG, openers[i](w->win, -1, &w->right, 0));
        REFUSED(FARSIDE_ERR_RANK, openers[i](w->win, 2, (int[]){w->right, w->right}, 0));
        REFUSED(FARSIDE_ERR_RANK, openers[i](w->win, 2, (int[]){w->right, -31}, 0));
        MENTIONS("-31");
    }
    refuse_every_use_of(w, w->right);
    epoch_open(w, EPOCH_PSCW);
    epoch_close(w, EPOCH_PSCW);
    check_untouched_and_usable(w);
}
