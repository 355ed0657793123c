#include "operation.h"

#include "mail.h"
#include "shape.h"

#define MOST_IN_A_CHAIN 3

enum verb {
    PUT,
    PUT_SIGNAL,
    ACCUMULATE,
    GET_ACCUMULATE,
    FETCH_AND_OP,
    COMPARE_AND_SWAP,
    GET,
    AM_PUT,
    LOAD,
    STORE
};

static const struct {
    const char *name;
    bool sends, fetches, combines;
} verbs[] = {
    [PUT] = {"put", .sends = true},
    [PUT_SIGNAL] = {"put_signal", .sends = true},
    [ACCUMULATE] = {"accumulate", .sends = true, .combines = true},
    [GET_ACCUMULATE] = {"get_accumulate", .sends = true, .fetches = true, .combines = true},
    [FETCH_AND_OP] = {"fetch_and_op", .sends = true, .fetches = true, .combines = true},
    [COMPARE_AND_SWAP] = {"compare_and_swap", .sends = true, .fetches = true},
    [GET] = {"get", .fetches = true},
    [AM_PUT] = {"am_put", .sends = true},
    [LOAD] = {"load", .fetches = true},
    [STORE] = {"store", .sends = true},
};

/* A stretch of a plot, which holds `count` elements. */
struct piece {
    struct claim *claim;
    const struct element *element;
    size_t offset, count;
};

/* An operation that has been made up, and not yet issued. */
struct plan {
    enum verb verb;
    bool is_typed;
    farside_op_t op;
    struct shape target, source, result;
    const char *compared; /* What a compare-and-swap expects. */
    farside_signal_t signal;
};

static struct shadow *shadow_of(const struct claim *claim)
{
    return claim->window->segments[claim->target].shadow;
}

static uint64_t displacement_in(const struct claim *claim, size_t offset)
{
    return displacement(claim->window, claim->target, offset);
}

/* ---- Making up an operation ----------------------------------------------------------------- */

static bool cut_piece(struct actor *actor, struct claim *claim, struct piece *piece)
{
    struct dice *dice = &actor->dice;
    const struct element *element = pick_element(dice);
    const size_t unit = claim->window->segments[claim->target].unit;
    const size_t step = unit > element->bytes ? unit : element->bytes;
    size_t offset = (claim->next + step - 1) / step * step;
    if (offset >= claim->end)
        return false;
    if (one_in(dice, 4))
        offset += step * (size_up_to(dice, limit_count(actor, (claim->end - offset) / step)) - 1);

    /* Long transfers are the ones that a fault can cut in half, so a doomed window gets more. */
    const bool is_long = one_in(dice, claim->window->is_doomed ? 2 : 8);
    const size_t room = limit_count(actor, (claim->end - offset) / element->bytes);
    const size_t count = is_long ? 1 + below(dice, room) : size_up_to(dice, room);
    *piece = (struct piece){claim, element, offset, count};
    claim->next = offset + count * element->bytes;
    return true;
}

static void pick_shapes(struct dice *dice, struct piece piece, struct plan *plan)
{
    const bool is_single = plan->verb == FETCH_AND_OP || plan->verb == COMPARE_AND_SWAP;
    plan->is_typed = plan->verb == AM_PUT || (!is_single && plan->verb < LOAD && one_in(dice, 2));
    if (is_single || (!plan->is_typed && !verbs[plan->verb].combines)) {
        plan->target = plain_shape(piece.element, is_single ? 1 : piece.count);
        plan->source = plan->result = plan->target;
        return;
    }

    const bool may_have_gaps = piece.count > 1 && one_in(dice, 2);
    const size_t count = may_have_gaps ? piece.count / 2 : piece.count;
    plan->target = pick_shape(dice, piece.element, count, may_have_gaps);
    plan->source = plan->is_typed ? pick_shape(dice, piece.element, count, true) : plan->target;
    plan->result = plan->is_typed ? pick_shape(dice, piece.element, count, true) : plan->target;
}

static struct plan make_plan(struct dice *dice, enum verb verb, struct piece piece)
{
    struct plan plan = {.verb = verb, .op = FARSIDE_OP_REPLACE};
    if (verbs[verb].combines)
        plan.op = pick_op(dice, verbs[verb].fetches);
    pick_shapes(dice, piece, &plan);
    return plan;
}

/* Half of the comparisons succeed, and the others miss by one bit. */
static void plan_comparison(struct actor *actor, struct piece piece, struct plan *plan)
{
    const size_t bytes = piece.element->bytes;
    char *compared = take_buffer(actor, bytes, bytes);
    memcpy(compared, shadow_of(piece.claim)->bytes + piece.offset, bytes);
    if (one_in(&actor->dice, 2)) {
        compared[below(&actor->dice, bytes)] ^= 1;
        plan->op = FARSIDE_OP_NO_OP;
    }
    plan->compared = compared;
}

/* The signal adds to a tally, so it has to be atomic with the accumulates of other ranks. */
static void plan_signal(struct dice *dice, const struct claim *claim, struct plan *plan)
{
    const size_t word = TALLY + size_up_to(dice, TALLIES) - 1;
    plan->signal =
        farside_signal(displacement_in(claim, word * WORD_BYTES), FARSIDE_OP_SUM, roll(dice));
    atomic_fetch_add(&shadow_of(claim)->words[word], plan->signal.value);
}

/* ---- Issuing it ----------------------------------------------------------------------------- */

/* In a passive epoch, only farside_win_sync() orders loads and stores against operations. */
static void access_directly(const struct actor *actor, struct piece piece,
                            struct operation *operation)
{
    const struct claim *claim = piece.claim;
    char *memory = claim->window->segments[claim->target].base + piece.offset;
    if (actor->is_passive)
        MUST(farside_win_sync(claim->handle));
    if (operation->result != NULL)
        memcpy(operation->result, memory, operation->result_bytes);
    else
        memcpy(memory, operation->source, operation->source_bytes);
    if (actor->is_passive)
        MUST(farside_win_sync(claim->handle));
    settle_operation(operation);
}

static void issue_plain(struct piece piece, const struct plan *plan, farside_layout_t layout,
                        const struct operation *operation)
{
    farside_win_t *win = piece.claim->handle;
    const int target = piece.claim->target;
    const uint64_t disp = displacement_in(piece.claim, piece.offset);
    const size_t bytes = span_of(plan->target);
    const char *source = operation->source;
    char *result = operation->result;
    switch (plan->verb) {
    case PUT:
        MUST(farside_put(win, target, disp, source, bytes));
        break;
    case PUT_SIGNAL:
        MUST(farside_put_signal(win, target, disp, source, bytes, plan->signal));
        break;
    case GET:
        MUST(farside_get(win, target, disp, result, bytes));
        break;
    case ACCUMULATE:
        MUST(farside_accumulate(win, target, disp, source, layout.count, layout.type, plan->op));
        break;
    case GET_ACCUMULATE:
        MUST(farside_get_accumulate(win, target, disp, source, layout.count, layout.type, plan->op,
                                    result));
        break;
    case FETCH_AND_OP:
        MUST(farside_fetch_and_op(win, target, disp, source, layout.type, plan->op, result));
        break;
    default:
        MUST(farside_compare_and_swap(win, target, disp, plan->compared, source, layout.type,
                                      result));
    }
}

static void issue_typed(struct actor *actor, struct piece piece, const struct plan *plan,
                        struct operation *operation)
{
    farside_win_t *win = piece.claim->handle;
    const int target = piece.claim->target;
    const uint64_t disp = displacement_in(piece.claim, piece.offset);
    const farside_layout_t *layouts = actor->layouts;
    const char *source = operation->source;
    char *result = operation->result;
    operation->has_request = plan->verb != AM_PUT && one_in(&actor->dice, 2);
    farside_request_t **request = operation->has_request ? &operation->request : NULL;
    switch (plan->verb) {
    case PUT:
        MUST(farside_put_typed(win, target, disp, layouts[TARGET], source, layouts[SOURCE],
                               request));
        break;
    case PUT_SIGNAL:
        MUST(farside_put_signal_typed(win, target, disp, layouts[TARGET], source, layouts[SOURCE],
                                      plan->signal, request));
        break;
    case GET:
        MUST(farside_get_typed(win, target, disp, layouts[TARGET], result, layouts[RESULT],
                               request));
        break;
    case ACCUMULATE:
        MUST(farside_accumulate_typed(win, target, disp, layouts[TARGET], source, layouts[SOURCE],
                                      plan->op, request));
        break;
    case GET_ACCUMULATE:
        MUST(farside_get_accumulate_typed(win, target, disp, layouts[TARGET], source,
                                          layouts[SOURCE], plan->op, result, layouts[RESULT],
                                          request));
        break;
    default:
        put_parcel(actor, piece.claim, piece.offset, span_of(plan->target), layouts[TARGET], source,
                   layouts[SOURCE]);
        settle_operation(operation);
    }
}

/* The expected result starts as a copy of its buffer, so that the gaps are checked too. */
static struct operation *rehearse(struct actor *actor, struct piece piece, const struct plan *plan)
{
    const size_t alignment = piece.element->bytes;
    struct operation *operation = begin_operation(actor, verbs[plan->verb].name, piece.claim,
                                                  piece.offset, span_of(plan->target));
    if (verbs[plan->verb].sends) {
        operation->source_bytes = span_of(plan->source);
        operation->source = take_buffer(actor, operation->source_bytes, alignment);
    }
    if (verbs[plan->verb].fetches) {
        operation->result_bytes = span_of(plan->result);
        operation->result = take_buffer(actor, operation->result_bytes, alignment);
        operation->expected = take_buffer(actor, operation->result_bytes, alignment);
        memcpy(operation->expected, operation->result, operation->result_bytes);
    }
    apply(plan->op, (struct end){shadow_of(piece.claim)->bytes + piece.offset, plan->target},
          (struct end){operation->source, plan->source},
          (struct end){operation->expected, plan->result});
    return operation;
}

/* The types are freed while the operation may still be using them. */
static void carry_out(struct actor *actor, struct piece piece, const struct plan *plan)
{
    struct operation *operation = rehearse(actor, piece, plan);
    if (plan->verb >= LOAD) {
        access_directly(actor, piece, operation);
        return;
    }
    actor->layouts[TARGET] = make_layout(plan->target);
    actor->layouts[SOURCE] = make_layout(plan->source);
    actor->layouts[RESULT] = make_layout(plan->result);
    if (plan->is_typed)
        issue_typed(actor, piece, plan, operation);
    else
        issue_plain(piece, plan, actor->layouts[TARGET], operation);
    free_layouts(actor);
}

static void operate(struct actor *actor, enum verb verb, struct piece piece)
{
    struct plan plan = make_plan(&actor->dice, verb, piece);
    if (verb == COMPARE_AND_SWAP)
        plan_comparison(actor, piece, &plan);
    if (verb == PUT_SIGNAL)
        plan_signal(&actor->dice, piece.claim, &plan);
    carry_out(actor, piece, &plan);
}

/* ---- Choosing what to do -------------------------------------------------------------------- */

static enum verb pick_verb(struct actor *actor, const struct claim *claim)
{
    if (claim->may_load && one_in(&actor->dice, 3))
        return between(&actor->dice, LOAD, STORE);
    if (one_in(&actor->dice, 2))
        return one_in(&actor->dice, 2) ? PUT : GET;
    return between(&actor->dice, PUT_SIGNAL, actor->is_mute ? GET : AM_PUT);
}

bool operate_on_plot(struct actor *actor, struct claim *claim)
{
    struct dice *dice = &actor->dice;
    struct piece piece;
    if (!cut_piece(actor, claim, &piece))
        return false;

    const int chain = between(dice, 2, MOST_IN_A_CHAIN);
    switch (below(dice, 8)) {
    case 0: /* The accumulate family keeps its order by itself. */
        for (int i = 0; i < chain; i++)
            operate(actor, between(dice, ACCUMULATE, COMPARE_AND_SWAP), piece);
        break;
    case 1: /* Other writes keep it when they are told to. */
        for (int i = 0; i < chain; i++) {
            if (i > 0)
                MUST(farside_win_order(claim->handle, claim->target));
            operate(actor, between(dice, PUT, ACCUMULATE), piece);
        }
        break;
    default:
        operate(actor, pick_verb(actor, claim), piece);
    }
    return true;
}

void pass_baton(struct actor *actor, struct claim *claim, uint64_t baton)
{
    struct piece piece;
    CHECK(cut_piece(actor, claim, &piece));
    struct plan plan = make_plan(&actor->dice, PUT_SIGNAL, piece);
    plan.signal =
        farside_signal(displacement_in(claim, BATON * WORD_BYTES), FARSIDE_OP_REPLACE, baton);
    atomic_store(&shadow_of(claim)->words[BATON], baton);
    carry_out(actor, piece, &plan);
}

static uint64_t *take_words(struct actor *actor, size_t count)
{
    return (uint64_t *)take_buffer(actor, count * WORD_BYTES, WORD_BYTES);
}

static void add_to_tallies(struct actor *actor, const struct claim *claim)
{
    const size_t count = size_up_to(&actor->dice, limit_count(actor, TALLIES));
    const size_t first = TALLY + size_up_to(&actor->dice, TALLIES - count + 1) - 1;
    struct operation *operation =
        begin_operation(actor, "tally", claim, first * WORD_BYTES, count * WORD_BYTES);
    uint64_t *addends = take_words(actor, count);
    operation->source = (char *)addends;
    operation->source_bytes = count * WORD_BYTES;
    for (size_t i = 0; i < count; i++)
        atomic_fetch_add(&shadow_of(claim)->words[first + i], addends[i]);
    MUST(farside_accumulate(claim->handle, claim->target,
                            displacement_in(claim, first * WORD_BYTES), addends, count,
                            FARSIDE_UINT64, FARSIDE_OP_SUM));
}

static void draw_ticket(struct actor *actor, const struct claim *claim)
{
    struct operation *operation =
        begin_operation(actor, "ticket", claim, TICKETS * WORD_BYTES, WORD_BYTES);
    uint64_t *words = take_words(actor, 2);
    words[0] = 1;
    operation->source = (char *)&words[0];
    operation->result = (char *)&words[1];
    operation->source_bytes = operation->result_bytes = WORD_BYTES;
    operation->is_ticket = true;
    atomic_fetch_add(&shadow_of(claim)->words[TICKETS], 1);
    MUST(farside_fetch_and_op(claim->handle, claim->target,
                              displacement_in(claim, TICKETS * WORD_BYTES), &words[0],
                              FARSIDE_UINT64, FARSIDE_OP_SUM, &words[1]));
}

void operate_on_header(struct actor *actor, const struct claim *claim)
{
    if (one_in(&actor->dice, 2))
        add_to_tallies(actor, claim);
    else
        draw_ticket(actor, claim);
}
