#include "actor.h"

#include <sys/mman.h>

#include "shape.h"

#define BURST_BYTES                                                                                \
    ((size_t)2 << 20) /* The rest of the arena is for the piece that passes this.                  \
                       */
#define MOST_PER_PIECE 4
#define MOST_IN_A_FLURRY 16

void make_actor(struct actor *actor, int index, struct dice dice, bool is_doomed)
{
    *actor = (struct actor){
        .dice = dice, .is_doomed = is_doomed, .handled = &model->handled[is_doomed][rank][index]};
    actor->protects = !one_in(&actor->dice, 4);
    actor->arena =
        mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(actor->arena != MAP_FAILED);
}

void free_actor(struct actor *actor)
{
    for (int route = 0; route < ROUTES; route++)
        atomic_fetch_add(&model->operations[route], actor->issued[route]);
    MUST(farside_ctx_free(actor->context));
    CHECK(actor->arena == NULL || munmap(actor->arena, ARENA_BYTES) == 0);
}

struct claim *add_claim(struct actor *actor, const struct window *window, int target, int plot,
                        bool covers_loads)
{
    const struct segment *segment = &window->segments[target];
    struct claim *claim = &actor->claims[actor->claim_count++];
    *claim = (struct claim){window, window->handle, target,
                            .may_load = covers_loads && is_loadable(window, target)};
    if (plot != NO_PLOT) {
        claim->first = claim->next = segment->plots[plot];
        claim->end = segment->plots[plot + 1];
    }
    if (actor->context != NULL)
        MUST(farside_win_view(window->handle, actor->context, &claim->handle));
    return claim;
}

char *take_buffer(struct actor *actor, size_t bytes, size_t alignment)
{
    const size_t start = (actor->arena_used / alignment + 1 + below(&actor->dice, 8)) * alignment;
    CHECK(start + bytes <= ARENA_BYTES);
    actor->arena_used = start + bytes;
    if (actor->arena_peak < actor->arena_used)
        actor->arena_peak = actor->arena_used;
    fill_at_random(&actor->dice, actor->arena + start, bytes);
    return actor->arena + start;
}

size_t limit_count(const struct actor *actor, size_t count)
{
    return actor->is_in_flurry && count > MOST_IN_A_FLURRY ? MOST_IN_A_FLURRY : count;
}

bool has_room(const struct actor *actor)
{
    return actor->arena_used < BURST_BYTES &&
           actor->operation_count + MOST_PER_PIECE <= MOST_OPERATIONS;
}

struct operation *begin_operation(struct actor *actor, const char *verb, const struct claim *claim,
                                  size_t offset, size_t bytes)
{
    CHECK(actor->operation_count < MOST_OPERATIONS);
    struct operation *operation = &actor->operations[actor->operation_count++];
    begin_access(verb, claim->window, claim->target, offset, bytes);
    *operation = (struct operation){.access = current_access, .window = claim->window};
    actor->issued[claim->window->segments[claim->target].route]++;
    return operation;
}

void free_layouts(struct actor *actor)
{
    for (int side = 0; side < SIDES; side++) {
        free_layout(actor->layouts[side]);
        actor->layouts[side].type = NULL;
    }
}

/* free_window() checks the sum, which a ticket that was given out twice would spoil. */
static void hand_in_ticket(const struct operation *operation)
{
    struct shadow *shadow = operation->window->segments[operation->access.target].shadow;
    uint64_t ticket;
    memcpy(&ticket, operation->result, sizeof ticket);
    atomic_fetch_add(&shadow->ticket_sum, ticket);
}

void settle_operation(struct operation *operation)
{
    if (operation->is_settled)
        return;
    current_access = operation->access;
    if (operation->is_ticket)
        hand_in_ticket(operation);
    else
        verify(operation->window->is_doomed, "the result", operation->result, operation->expected,
               operation->result_bytes);
    poison(operation->source, operation->source_bytes);
    poison(operation->result, operation->result_bytes);
    operation->is_settled = true;
    current_access.verb = NULL;
}

void settle(struct actor *actor, const struct window *window, int target)
{
    for (size_t i = 0; i < actor->operation_count; i++) {
        struct operation *operation = &actor->operations[i];
        if (operation->window == window &&
            (target == ALL_TARGETS || target == operation->access.target))
            settle_operation(operation);
    }
}

static void free_request(struct operation *operation)
{
    farside_request_t *request = operation->request;
    operation->request = NULL;
    MUST(farside_request_free(request));
}

/* Tests have no time limit, so they could go on for ever once the target has freed its window. */
static void test_until_done(struct operation *operation)
{
    bool done = false;
    while (!done && !is_spoiled(operation->window->is_doomed))
        MUST(farside_request_test(&operation->request, &done));
    if (!done)
        MUST(farside_request_wait(&operation->request));
}

void attend_to_request(struct actor *actor, struct operation *operation)
{
    if (!operation->has_request)
        return;
    operation->has_request = false;
    current_access = operation->access;
    switch (below(&actor->dice, 3)) {
    case 0:
        MUST(farside_request_wait(&operation->request));
        break;
    case 1:
        test_until_done(operation);
        break;
    default:
        free_request(operation);
        return;
    }
    CHECK(operation->request == NULL);
    settle_operation(operation);
}

/* A request stays valid after its epoch has closed. */
void recycle(struct actor *actor)
{
    for (size_t i = 0; i < actor->operation_count; i++) {
        CHECK(actor->operations[i].is_settled);
        attend_to_request(actor, &actor->operations[i]);
    }
    actor->operation_count = 0;
    actor->arena_used = 0;
    current_access.verb = NULL;
}

void abandon(struct actor *actor)
{
    if (actor->arena == NULL)
        return;
    const size_t page = (size_t)getpagesize();
    seal(actor->arena, (actor->arena_peak + page - 1) / page * page, actor->protects);
    actor->arena = NULL;
    free_layouts(actor);
    for (size_t i = 0; i < actor->operation_count; i++)
        free_request(&actor->operations[i]);
}
