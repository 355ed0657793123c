#include "step.h"

#include "bank.h"
#include "burst.h"
#include "locks.h"
#include "operation.h"

#define MOST_ROUNDS 3
#define MOST_HELD 4
#define MOST_VISITS 8

/* ---- What may follow what ------------------------------------------------------------------- */

/*
 * A step starts without a barrier wherever that is legal, so that ranks run ahead of each other.
 * Plots keep their owners until the next barrier or fence, so no two ranks touch the same bytes.
 */
static bool may_follow(enum phase last, enum phase next)
{
    switch (next) {
    case FENCE:
        return last != ISOLATED;
    case POST_START:
        return last == QUIET || last == FENCE || last == POST_START;
    case ORDERED_LOCKS:
    case LONE_LOCKS:
        return last == QUIET || last == next;
    default:
        return last == QUIET;
    }
}

static void enter(struct program *program, int first, int last, enum phase phase)
{
    bool needs_barrier = one_in(&program->common, 8);
    for (int window = first; window <= last; window++)
        needs_barrier |= !may_follow(program->phases[window], phase);
    if (needs_barrier)
        barrier(program);
    for (int window = first; window <= last; window++) {
        program->phases[window] = phase;
        program->is_in_fence[window] &= phase == FENCE;
    }
}

static int pick_window(struct program *program)
{
    return between(&program->common, 0, program->window_count - 1);
}

/* No barrier comes first, so this shows whether the closing call really completed everything. */
static void perhaps_audit(struct program *program, int window)
{
    if (one_in(&program->common, 3)) {
        audit(&program->windows[window]);
        program->phases[window] = ISOLATED;
    }
}

/* ---- Active targets ------------------------------------------------------------------------- */

static void fence(struct program *program, int window, unsigned mode)
{
    MUST(farside_win_fence(program->windows[window].handle, mode));
    program->is_in_fence[window] = (mode & FARSIDE_MODE_NOSUCCEED) == 0;
    settle_all(program, window, ALL_TARGETS);
    dismiss(program);
    deal(program, window);
}

static void step_by_fences(struct program *program)
{
    const int window = pick_window(program);
    enter(program, window, window, FENCE);
    if (!program->is_in_fence[window])
        fence(program, window, one_in(&program->common, 2) ? FARSIDE_MODE_NOPRECEDE : 0);

    for (int left = between(&program->common, 1, MOST_ROUNDS); left > 0; left--) {
        for (int target = 0; target < program->ranks; target++)
            admit(program, window, target, true);
        perform(program, false);
        fence(program, window,
              left == 1 && one_in(&program->common, 2) ? FARSIDE_MODE_NOSUCCEED : 0);
    }
    perhaps_audit(program, window);
}

struct groups {
    int origins[MOST_RANKS], targets[MOST_RANKS];
    int origin_count, target_count;
};

/* Every rank draws the whole graph, and keeps the edges that it is part of. */
static struct groups pick_groups(struct program *program)
{
    struct groups groups = {0};
    int order[MOST_RANKS] = {0};
    const size_t sparseness = size_up_to(&program->common, (size_t)program->ranks);
    shuffle(&program->common, program->ranks, order);
    for (int i = 0; i < program->ranks * program->ranks; i++) {
        const int origin = order[i / program->ranks];
        const int target = order[i % program->ranks];
        if (!one_in(&program->common, sparseness))
            continue;
        if (target == program->rank)
            groups.origins[groups.origin_count++] = origin;
        if (origin == program->rank)
            groups.targets[groups.target_count++] = target;
    }
    return groups;
}

static void post_and_start(struct program *program, int window)
{
    farside_win_t *win = program->windows[window].handle;
    const struct groups groups = pick_groups(program);
    const bool is_eager = one_in(&program->own, 2);

    /* A barrier shows that all have posted. A doomed program must not wait on its team. */
    const unsigned mode =
        !program->is_doomed && one_in(&program->common, 6) ? FARSIDE_MODE_NOCHECK : 0;
    MUST(farside_win_post(win, groups.origin_count, groups.origins, mode));
    if (mode != 0)
        MUST(farside_team_barrier(program->team));
    MUST(farside_win_start(win, groups.target_count, groups.targets,
                           mode | (is_eager ? FARSIDE_MODE_EAGER : 0)));

    for (int i = 0; i < groups.target_count; i++)
        admit(program, window, groups.targets[i], is_eager || groups.targets[i] == program->rank);
    perform(program, false);
    MUST(farside_win_complete(win));
    settle_all(program, window, ALL_TARGETS);
    dismiss(program);

    /* A test has no time limit, so it would never notice a stopped rank. */
    if (program->is_doomed || one_in(&program->own, 2)) {
        MUST(farside_win_wait(win));
        return;
    }
    for (bool done = false; !done;)
        MUST(farside_win_test(win, &done));
}

static void step_by_posts(struct program *program)
{
    const int window = pick_window(program);
    enter(program, window, window, POST_START);
    for (int left = between(&program->common, 1, MOST_ROUNDS); left > 0; left--)
        post_and_start(program, window);
    perhaps_audit(program, window);
}

/* ---- Passive targets ------------------------------------------------------------------------ */

static enum phase pick_lock_phase(struct program *program)
{
    return one_in(&program->common, 2) ? ORDERED_LOCKS : LONE_LOCKS;
}

static void step_by_locks(struct program *program)
{
    const int first = pick_window(program);
    const int last = between(&program->common, first, program->window_count - 1);
    const enum phase phase = pick_lock_phase(program);
    enter(program, first, last, phase);

    for (int left = between(&program->own, 1, MOST_ROUNDS); left > 0; left--) {
        struct locks locks;
        if (pick_lock_all(program, phase, &locks) && one_in(&program->own, 2)) {
            pick_all_places(program, first, last, &locks);
        } else {
            locks.kind = EITHER;
            pick_places(program, first, last, phase == ORDERED_LOCKS ? MOST_HELD : 1, &locks);
        }
        take_locks(program, &locks);
        for (int i = 0; i < locks.count; i++)
            admit(program, locks.places[i].window, locks.places[i].target,
                  covers_loads(program, &locks, locks.places[i]));
        perform(program, true);
        release_locks(program, &locks);
        dismiss(program);
    }
}

static void step_at_the_bank(struct program *program)
{
    const enum phase phase = pick_lock_phase(program);
    enter(program, 0, program->window_count - 1, phase);
    for (int left = between(&program->own, 1, MOST_VISITS); left > 0; left--)
        visit_bank(program, phase);
}

/* Each rank writes all over the next one's segment, and only a signal says that it has done so. */
static void step_by_relay(struct program *program)
{
    const int index = pick_window(program);
    const struct window *window = &program->windows[index];
    const int next =
        (program->rank + between(&program->common, 1, program->ranks - 1)) % program->ranks;
    const uint64_t baton = (uint64_t)program->steps;
    struct actor *actor = &program->actors[0];
    enter(program, index, index, ISOLATED);
    MUST(farside_win_lock_all(window->handle, one_in(&program->own, 2) ? FARSIDE_MODE_NOCHECK : 0));

    actor->is_passive = true;
    if (one_in(&program->own, 2)) {
        for (int plot = BULK_PLOT + 1; plot < PLOTS; plot++)
            add_claim(actor, window, next, plot, false);
        issue_burst(actor);
        MUST(farside_win_order(actor->claims[0].handle, next));
    }
    pass_baton(actor, add_claim(actor, window, next, BULK_PLOT, false), baton);

    farside_watch_t watch = farside_watch(displacement(window, window->own, BATON * WORD_BYTES),
                                          FARSIDE_COMPARE_EQ, baton);
    if (SUCCEEDS(farside_signal_wait(window->handle, 1, &watch, 1, FARSIDE_FOREVER)))
        audit(window);
    MUST(farside_win_unlock_all(window->handle));
    settle_all(program, index, ALL_TARGETS);
    dismiss(program);
}

/* ---- Between epochs ------------------------------------------------------------------------- */

/* Only the last window is ever renewed, so that the others grow old. */
static void step_aside(struct program *program)
{
    const int index = pick_window(program);
    struct window *window = &program->windows[index];
    enter(program, index, index, ISOLATED);
    MUST(farside_win_sync(window->handle));
    audit(window);
    if (index == program->window_count - 1 && !program->is_doomed && one_in(&program->common, 2))
        renew_window(program, window);
    else if (window->flavor == DYNAMIC)
        reattach(window, &program->own);
}

void take_step(struct program *program)
{
    static const struct {
        const char *name;
        void (*take)(struct program *program);
    } steps[] = {
        {"fences", step_by_fences}, {"posts", step_by_posts},   {"locks", step_by_locks},
        {"locks", step_by_locks},   {"bank", step_at_the_bank}, {"relay", step_by_relay},
        {"aside", step_aside},
    };
    const size_t choice = below(&program->common, COUNT_OF(steps));
    begin_step(++program->steps, steps[choice].name);
    steps[choice].take(program);
}
