/*
 * Random programs without races, against a model of every rank's window. All ranks draw the same
 * program and run it on the model, and each makes the calls that are its own.
 *
 * In each epoch the windows are cut into slots. A slot's claim says which accesses to it are still
 * free of races, so that whatever the library reorders, the outcome is that of the drawn order.
 */
#include "harness/elements.h"
#include "harness/suite.h"

#define SLOTS 12
#define STEPS 60 /* In one epoch, for each rank. */
#define GRAIN WORD

enum kind {
    PUT,
    GET,
    ACCUMULATE,
    GET_ACCUMULATE,
    FETCH_AND_OP,
    COMPARE_AND_SWAP,
    STORE, /* By the owner, without the library. */
    KINDS
};

enum claim {
    FREE,
    READ,     /* By gets, from any origins. */
    COMMUTED, /* By accumulates of one commutative op and type, from any origins. */
    ORDERED,  /* By the accumulate family, from one origin. */
    WRITTEN,  /* By a put that is not yet complete. */
    FLUSHED,  /* By one origin, which has completed all that it did. */
    STORED
};

struct access {
    enum kind kind;
    int origin;
    const struct element *element;
    farside_op_t op;
};

struct slot {
    size_t offset, bytes;
    enum claim claim;
    struct access by;
};

/* An operation of this rank's that is not yet complete locally. */
struct pending {
    struct pending *next;
    size_t step;
    int target;
    farside_request_t *request;
    unsigned char *source, *result, *expected;
    size_t span; /* Of each of those. */
};

struct run {
    const struct window *w;
    struct dice dice;
    size_t step;
    unsigned char *memory; /* The windows, in rank order. */
    struct slot (*slots)[SLOTS];
    struct pending *pending;
};

static size_t below(struct run *run, size_t limit)
{
    return roll_below(&run->dice, limit);
}

/* Takes the slot for the access, unless that would make a race. */
static bool claim(struct slot *slot, struct access access, bool commutes)
{
    const bool mine = slot->by.origin == access.origin;
    const enum claim wanted = access.kind == PUT     ? WRITTEN
                              : access.kind == GET   ? READ
                              : access.kind == STORE ? STORED
                              : commutes             ? COMMUTED
                                                     : ORDERED;
    if (slot->claim == FREE || (slot->claim == FLUSHED && mine && wanted != STORED)) {
        /* The other ranks can't know of the flush, so the slot must not be opened to them. */
        const bool shared = wanted == READ || wanted == COMMUTED;
        slot->claim = slot->claim == FREE || !shared ? wanted : wanted == READ ? WRITTEN : ORDERED;
        slot->by = access;
        return true;
    }
    if (slot->claim == ORDERED)
        return mine && (wanted == ORDERED || wanted == COMMUTED);
    return slot->claim == wanted && wanted != WRITTEN;
}

static void retire(struct pending **link)
{
    struct pending *done = *link;
    *link = done->next;
    MUST(farside_request_wait(&done->request));
    note("step %zu", done->step);
    CHECK_BYTES(done->result, done->expected, done->span);
    memset(done->source, POISON, done->span);
    free(done->source);
    free(done->result);
    free(done->expected);
    free(done);
}

/* A negative target means all. The results are compared before their requests are waited for. */
static void retire_all(struct run *run, int target)
{
    for (struct pending **link = &run->pending; *link != NULL;) {
        if (target < 0 || (*link)->target == target) {
            MUST(farside_request_free((*link)->request));
            (*link)->request = NULL;
            retire(link);
        } else {
            link = &(*link)->next;
        }
    }
}

struct operation {
    struct access access;
    int target;
    size_t offset; /* Of the target's block. */
    struct shape far, near;
    bool typed;
};

static farside_status_t call(const struct window *w, const struct operation *operation,
                             struct pending *pending, bool requested)
{
    const int rank = operation->target;
    const uint64_t disp = at(w, rank, operation->offset + operation->far.lead);
    const farside_layout_t far = operation->far.layout;
    const farside_layout_t near = operation->near.layout;
    const farside_op_t op = operation->access.op;
    const unsigned char *source = pending->source + operation->near.lead;
    unsigned char *result = pending->result + operation->near.lead;
    farside_request_t **request = requested ? &pending->request : NULL;
    const bool typed = operation->typed || requested;

    switch (operation->access.kind) {
    case PUT:
        return typed ? farside_put_typed(w->win, rank, disp, far, source, near, request)
                     : farside_put(w->win, rank, disp, source, operation->far.bytes);
    case GET:
        return typed ? farside_get_typed(w->win, rank, disp, far, result, near, request)
                     : farside_get(w->win, rank, disp, result, operation->far.bytes);
    case ACCUMULATE:
        return typed ? farside_accumulate_typed(w->win, rank, disp, far, source, near, op, request)
                     : farside_accumulate(w->win, rank, disp, source, far.count, far.type, op);
    case GET_ACCUMULATE:
        return typed ? farside_get_accumulate_typed(w->win, rank, disp, far, source, near, op,
                                                    result, near, request)
                     : farside_get_accumulate(w->win, rank, disp, source, far.count, far.type, op,
                                              result);
    case FETCH_AND_OP:
        return farside_fetch_and_op(w->win, rank, disp, source, far.type, op, result);
    default:
        return farside_compare_and_swap(w->win, rank, disp, source + WORD, source, far.type,
                                        result);
    }
}

/* Runs the operation on the model, and on the library too if it is this rank's. */
static void perform(struct run *run, const struct operation *operation)
{
    const struct window *w = run->w;
    const struct access access = operation->access;
    const size_t bytes = operation->far.bytes;
    const size_t span = operation->near.span + 2 * WORD;
    unsigned char *block = run->memory + operation->target * w->bytes + operation->offset;
    unsigned char *values = new_zeroed(bytes);
    unsigned char *operands = new_filled(bytes, run->step);
    struct pending *pending = new_zeroed(sizeof *pending);
    *pending = (struct pending){.next = run->pending,
                                .step = run->step,
                                .target = operation->target,
                                .source = new_poisoned(span),
                                .result = new_poisoned(span),
                                .expected = new_poisoned(span),
                                .span = span};
    run->pending = pending;

    shape_gather(&operation->far, block, bytes, values);
    shape_scatter(&operation->near, operands, bytes, pending->source);
    if (access.kind != PUT && access.kind != ACCUMULATE)
        shape_scatter(&operation->near, values, bytes, pending->expected);
    if (access.kind == COMPARE_AND_SWAP && below(run, 2) == 0)
        memcpy(pending->source + WORD, values, bytes);

    if (access.kind == PUT ||
        (access.kind == COMPARE_AND_SWAP && memcmp(pending->source + WORD, values, bytes) == 0))
        memcpy(values, operands, bytes);
    else if (access.kind != GET && access.kind != COMPARE_AND_SWAP)
        reference_apply(access.element, access.op, values, operands,
                        bytes / access.element->extent);
    shape_scatter(&operation->far, values, bytes, block);

    const bool requested = access.kind < FETCH_AND_OP && below(run, 3) == 0;
    const bool waits = requested && below(run, 2) == 0;
    if (access.origin == w->rank)
        MUST(call(w, operation, pending, requested));
    else
        memcpy(pending->result, pending->expected, span);
    if (access.origin != w->rank || waits)
        retire(&run->pending);
    free(values);
    free(operands);
}

/* Both ends have the same elements, in the same layout or with one of them a plain array. */
static void draw_shapes(struct run *run, const struct slot *slot, struct operation *operation,
                        struct shape *drawn)
{
    const struct element *element = operation->access.element;
    const size_t room = slot->bytes / element->extent;
    size_t count = 1;
    if (operation->access.kind < FETCH_AND_OP) {
        count += below(run, larger(room >> below(run, 12), 1));
        operation->typed = slot->bytes >= 256 && below(run, 3) == 0;
    }
    if (operation->typed) {
        *drawn = shape_random(&run->dice, (struct random_type_options){.element = element->type,
                                                                       .max_span = slot->bytes,
                                                                       .writable = true,
                                                                       .aligned = true});
        count = drawn->bytes / element->extent;
    }
    const size_t ends = operation->typed ? 1 + below(run, 3) : 0;
    operation->far = ends & 1 ? *drawn : shape_plain(count, element->type);
    operation->near = ends & 2 ? *drawn : shape_plain(count, element->type);
    operation->offset =
        slot->offset + GRAIN * below(run, (slot->bytes - operation->far.span) / GRAIN + 1);
}

static struct access draw_access(struct run *run, const struct slot *slot, int target)
{
    static const farside_op_t ops[] = {FARSIDE_OP_SUM,  FARSIDE_OP_BXOR,    FARSIDE_OP_MAX,
                                       FARSIDE_OP_PROD, FARSIDE_OP_REPLACE, FARSIDE_OP_NO_OP};
    struct access access = {.kind = (enum kind)below(run, KINDS)};
    access.origin = (int)below(run, run->w->ranks);
    access.element = &elements[2 + below(run, 8)]; /* The integers. */
    access.op = ops[below(run, COUNT_OF(ops) - (access.kind == ACCUMULATE))];

    if (slot->claim == COMMUTED)
        return (struct access){ACCUMULATE, access.origin, slot->by.element, slot->by.op};
    if (slot->claim == ORDERED || slot->claim == FLUSHED)
        access.origin = slot->by.origin;
    if (access.kind == STORE)
        access.origin = target;
    return access;
}

static void step_access(struct run *run)
{
    const struct window *w = run->w;
    const int target = (int)below(run, w->ranks);
    struct slot *slot = &run->slots[target][below(run, SLOTS)];
    const struct access access = draw_access(run, slot, target);
    if (!claim(slot, access, access.kind == ACCUMULATE && access.op != FARSIDE_OP_REPLACE))
        return;

    if (access.kind == STORE) {
        fill(run->memory + target * w->bytes + slot->offset, slot->bytes, run->step);
        if (target == w->rank)
            fill(w->data + slot->offset, slot->bytes, run->step);
        return;
    }
    struct operation operation = {.access = access, .target = target};
    struct shape drawn = {0};
    draw_shapes(run, slot, &operation, &drawn);
    perform(run, &operation);
    shape_free(&drawn);
}

static void step_flush(struct run *run)
{
    farside_win_t *win = run->w->win;
    const int origin = (int)below(run, run->w->ranks);
    const int target = (int)below(run, run->w->ranks + 1) - 1;
    const bool remote = below(run, 3) != 0;

    for (int rank = 0; remote && rank < run->w->ranks; rank++) {
        for (struct slot *slot = run->slots[rank]; slot < run->slots[rank] + SLOTS; slot++) {
            if ((target < 0 || rank == target) && slot->by.origin == origin &&
                (slot->claim == WRITTEN || slot->claim == ORDERED))
                slot->claim = FLUSHED;
        }
    }
    if (origin != run->w->rank)
        return;
    if (remote)
        MUST(target < 0 ? farside_win_flush_all(win) : farside_win_flush(win, target));
    else
        MUST(target < 0 ? farside_win_flush_local_all(win) : farside_win_flush_local(win, target));
    retire_all(run, target);
}

/* Each slot takes a share of what is left, so their sizes range from a word to most of a window. */
static void cut_into_slots(struct run *run)
{
    for (int rank = 0; rank < run->w->ranks; rank++) {
        for (size_t i = 0, offset = 0; i < SLOTS; i++) {
            const size_t spare = (run->w->bytes - offset) / GRAIN - (SLOTS - i);
            const size_t bytes = GRAIN * (1 + below(run, (spare >> below(run, 10)) + 1));
            run->slots[rank][i] = (struct slot){.offset = offset, .bytes = bytes};
            offset += bytes;
        }
    }
}

WINDOW_CASE(random_programs_match_the_model, .bytes = 256 * KIB)
{
    struct run run = {.w = w,
                      .dice = dice_for(0),
                      .memory = new_zeroed(w->ranks * w->bytes),
                      .slots = new_zeroed(w->ranks * sizeof *run.slots)};
    for (size_t round = 0; round < (suite.full ? 400 : 48 / larger(w->ranks, 2)); round++) {
        const enum epoch epoch = (enum epoch)below(&run, EPOCH_KINDS);
        cut_into_slots(&run);
        epoch_open(w, epoch);
        for (int i = 0; i < STEPS * w->ranks; i++, run.step++) {
            note("step %zu, %s", run.step, epoch_name(epoch));
            if (epoch >= EPOCH_LOCK && below(&run, 5) == 0)
                step_flush(&run);
            else
                step_access(&run);
        }
        epoch_close(w, epoch);

        retire_all(&run, -1);
        note("round %zu, %s", round, epoch_name(epoch));
        CHECK_BYTES(w->data, run.memory + w->rank * w->bytes, w->bytes);
    }
    free(run.memory);
    free(run.slots);
}
