#include "program.h"

#include <pthread.h>

#include "burst.h"
#include "mail.h"

/* ---- Beginning and ending ------------------------------------------------------------------- */

static void make_team(struct program *program, int absent)
{
    int order[MOST_RANKS];
    int members[MOST_RANKS];
    shuffle(&program->common, ranks, order);
    for (int i = 0; i < ranks; i++) {
        if (order[i] != absent)
            members[program->ranks++] = order[i];
    }
    MUST(farside_team_create(farside_team_world(), program->ranks, members, 0, &program->team));
    program->rank = farside_team_rank(program->team);

    farside_team_t *node = NULL;
    MUST(farside_team_split_shared(program->team, &node));
    program->is_on_one_node = farside_team_ranks(node) == program->ranks;
    MUST(farside_team_free(node));
}

static void open_window(struct program *program, struct window *window, int flavor)
{
    flavor %= FLAVORS;
    make_window(window, program->team,
                flavor == SHARED && !program->is_on_one_node ? ALLOCATED : flavor, &program->common,
                &program->own);
    show_to_handlers(window->index, window);
}

static void close_window(struct window *window)
{
    free_window(window);
    show_to_handlers(window->index, NULL);
}

struct program *begin_program(struct dice common, struct cast cast, int absent)
{
    struct program *program = calloc(1, sizeof *program);
    CHECK(program != NULL);
    program->common = common;
    program->own = dice_for(common, (uint64_t)rank);
    program->is_doomed = cast.is_doomed;
    program->window_count = cast.windows;
    program->actor_count = cast.threads;
    make_team(program, absent);

    for (int i = 0; i < cast.threads; i++) {
        struct actor *actor = &program->actors[i];
        make_actor(actor, i, (struct dice){roll(&program->own)}, cast.is_doomed);
        actor->flurry_percent = cast.is_brisk ? 75 : 2;
        if (one_in(&program->own, 2) && !cast.has_no_contexts)
            MUST(farside_ctx_create(&actor->context));
    }

    /* The flavours are taken in turn, so that a program's windows differ. */
    const int flavor = between(&program->common, 0, FLAVORS - 1);
    for (int i = 0; i < cast.windows; i++) {
        program->windows[i].index = cast.first_window + i;
        program->windows[i].is_doomed = cast.is_doomed;
        open_window(program, &program->windows[i], flavor + i);
    }
    barrier(program);
    return program;
}

void renew_window(struct program *program, struct window *window)
{
    close_window(window);
    open_window(program, window, between(&program->common, 0, FLAVORS - 1));
    program->is_in_fence[window - program->windows] = false;
}

static void free_program(struct program *program)
{
    for (int i = 0; i < program->actor_count; i++)
        free_actor(&program->actors[i]);
    MUST(farside_team_free(program->team));
    free(program);
}

void end_program(struct program *program)
{
    begin_step(program->steps, "end");
    barrier(program);
    for (int i = 0; i < program->window_count; i++)
        close_window(&program->windows[i]);
    free_program(program);
}

/* A call that failed may have done part of its work, so nothing after it may succeed. */
static void check_broken(const struct window *window)
{
    static uint64_t word;
    for (int target = 0; target < window->ranks; target++) {
        if (farside_get(window->handle, target, displacement(window, target, 0), &word,
                        sizeof word) == FARSIDE_OK)
            report("after a call had failed, a get from target %d succeeded", target);
    }
    if (farside_win_flush_all(window->handle) == FARSIDE_OK)
        report("after a call had failed, a flush succeeded");
}

void end_broken_program(struct program *program)
{
    struct window *window = &program->windows[0];
    CHECK(program->window_count == 1);
    for (int i = 0; i < program->actor_count; i++)
        abandon(&program->actors[i]);
    begin_step(program->steps, "recovery");
    check_broken(window);
    free_broken_window(window, one_in(&program->own, 2));
    show_to_handlers(window->index, NULL);
    free_program(program);
}

/* ---- Who may touch what --------------------------------------------------------------------- */

void deal(struct program *program, int window)
{
    program->deals[window].state = roll(&program->common);
}

/* A doomed program has one window and waits only on that, so any failure breaks the window. */
void barrier(struct program *program)
{
    if (program->is_doomed) {
        MUST(farside_win_fence(program->windows[0].handle, FARSIDE_MODE_NOSUCCEED));
        program->is_in_fence[0] = false;
    } else {
        MUST(farside_team_barrier(program->team));
    }
    for (int i = 0; i < program->window_count; i++) {
        program->phases[i] = QUIET;
        deal(program, i);
    }
}

static bool owns(const struct program *program, int actor, int window, int target, int plot)
{
    struct dice dice = dice_for(program->deals[window], (uint64_t)target * PLOTS + (uint64_t)plot);
    return between(&dice, 0, program->ranks * program->actor_count - 1) ==
           program->rank * program->actor_count + actor;
}

void admit(struct program *program, int window, int target, bool covers_loads)
{
    const struct window *admitted = &program->windows[window];
    for (int i = 0; i < program->actor_count; i++) {
        struct actor *actor = &program->actors[i];
        const size_t before = actor->claim_count;
        for (int plot = 0; plot < PLOTS; plot++) {
            if (owns(program, i, window, target, plot))
                add_claim(actor, admitted, target, plot, covers_loads);
        }
        if (actor->claim_count == before && one_in(&actor->dice, 3))
            add_claim(actor, admitted, target, NO_PLOT, false);
    }
}

/* ---- Acting --------------------------------------------------------------------------------- */

static void act_as(void *actor)
{
    act(actor);
}

static void *act_on_thread(void *actor)
{
    act(actor);
    return actor;
}

/* Returns null if a call has failed. The other threads may still be in calls of their own. */
static void *act_on_doomed_thread(void *actor)
{
    if (try_work(act_as, actor))
        return actor;
    abandon(actor);
    return NULL;
}

static void act_at_once(struct program *program)
{
    pthread_t threads[MOST_THREADS] = {0};
    bool has_failed = false;
    for (int i = 0; i < program->actor_count; i++)
        CHECK(pthread_create(&threads[i], NULL,
                             program->is_doomed ? act_on_doomed_thread : act_on_thread,
                             &program->actors[i]) == 0);
    for (int i = 0; i < program->actor_count; i++) {
        void *outcome;
        CHECK(pthread_join(threads[i], &outcome) == 0);
        has_failed |= outcome == NULL;
    }
    if (has_failed)
        escape();
}

/* The operations of a context that is freed complete with their epoch. */
static void replace_context(struct actor *actor)
{
    farside_ctx_t *old = actor->context;
    actor->context = NULL;
    MUST(farside_ctx_free(old));
    MUST(farside_ctx_create(&actor->context));
}

void perform(struct program *program, bool is_passive)
{
    for (int i = 0; i < program->actor_count; i++)
        program->actors[i].is_passive = is_passive;
    if (program->actor_count > 1 && !one_in(&program->own, 4)) {
        act_at_once(program);
    } else {
        for (int i = 0; i < program->actor_count; i++)
            act(&program->actors[i]);
    }

    struct actor *actor = &program->actors[between(&program->own, 0, program->actor_count - 1)];
    if (actor->context != NULL && one_in(&program->own, 64))
        replace_context(actor);
}

void settle_all(struct program *program, int window, int target)
{
    for (int i = 0; i < program->actor_count; i++)
        settle(&program->actors[i], &program->windows[window], target);
}

void dismiss(struct program *program)
{
    for (int i = 0; i < program->actor_count; i++) {
        recycle(&program->actors[i]);
        program->actors[i].claim_count = 0;
    }
}
