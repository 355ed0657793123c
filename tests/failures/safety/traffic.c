#include "traffic.h"

#define BLOCK_WORDS ((size_t)512) /* Long enough for the kernel and the network to copy each. */
#define BLOCKS ((size_t)129)      /* Odd, so that the middle word is data in every shape. */

enum memory memory;
enum action action;
enum shape shape;

const char *const memory_names[] = {"allocated", "shared",   "mem_alloc",       "copied",
                                    "sent",      "attached", "attached_copied", NULL};
const char *const action_names[] = {
    "put", "get", "accumulate", "get_accumulate", "compare_and_swap", "put_signal", "am_put", NULL};
const char *const shape_names[] = {"word", "short", "strided", "long", "huge", NULL};

bool traffic_fits(bool near)
{
    return (action != COMPARE_AND_SWAP || shape == ONE_WORD) && (memory != SHARED || hosts == 1) &&
           (!is_copied() || near);
}

bool is_mappable(void)
{
    return memory == ALLOCATED || memory == SHARED || memory == MEM_ALLOC;
}

bool is_attached(void)
{
    return memory == ATTACHED || memory == ATTACHED_COPIED;
}

bool is_copied(void)
{
    return memory == COPIED || memory == ATTACHED_COPIED;
}

bool is_copy(void)
{
    return action != ACCUMULATE && action != GET_ACCUMULATE && action != COMPARE_AND_SWAP;
}

/* ---- Windows -------------------------------------------------------------------------------- */

void begin_traffic(void)
{
    CHECK(setenv("FARSIDE_CROSS_MEMORY", is_copied() ? "always" : "never", 1) == 0);
    begin();
}

static struct arena open_on(enum memory kind, int owner, size_t bytes)
{
    farside_team_t *world = farside_team_world();
    struct arena arena = {.owner = owner, .bytes = bytes};
    const size_t own = rank == owner ? bytes : 0;
    void *base = NULL;
    if (kind == ALLOCATED) {
        OK(farside_win_allocate(world, own, 1, NULL, &base, &arena.win));
    } else if (kind == SHARED) {
        OK(farside_win_allocate_shared(world, own, 1, NULL, &base, &arena.win));
    } else if (kind == MEM_ALLOC) {
        OK(farside_mem_alloc(own, 0, &base));
        OK(farside_win_create(world, memset(base, 0, own), own, 1, NULL, &arena.win));
    } else if (kind == ATTACHED || kind == ATTACHED_COPIED) {
        base = new_buffer(bytes);
        arena.start = (uintptr_t)base;
        OK(farside_win_create_dynamic(world, NULL, &arena.win));
        OK(farside_win_attach(arena.win, base, own));
        OK(farside_team_broadcast(world, owner, &arena.start, sizeof arena.start));
    } else {
        base = new_buffer(bytes);
        OK(farside_win_create(world, base, own, 1, NULL, &arena.win));
    }
    arena.words = base;
    return arena;
}

struct arena open_arena(int owner, size_t bytes)
{
    return open_on(memory, owner, bytes);
}

struct arena open_witness(int owner)
{
    struct arena witness = open_on(ATTACHED, owner, WORD);
    OK(farside_win_lock_all(witness.win, 0));
    return witness;
}

farside_status_t round_trip(const struct arena *arena)
{
    static uint64_t result;
    const farside_layout_t word = farside_layout(1, FARSIDE_UINT64);
    farside_request_t *request;
    farside_status_t status =
        farside_get_accumulate_typed(arena->win, arena->owner, arena->start + arena->bytes - WORD,
                                     word, NULL, word, FARSIDE_OP_NO_OP, &result, word, &request);
    return status == FARSIDE_OK ? farside_request_wait(&request) : status;
}

/* ---- Operations ----------------------------------------------------------------------------- */

size_t span_of_shape(void)
{
    static const size_t spans[] = {[ONE_WORD] = WORD,
                                   [SHORT] = 2 * KIB,
                                   [STRIDED] = (2 * BLOCKS - 1) * BLOCK_WORDS * WORD,
                                   [LONG] = MIB,
                                   [HUGE] = 16 * MIB};
    return spans[shape];
}

size_t data_of_shape(void)
{
    return shape == STRIDED ? BLOCKS * BLOCK_WORDS * WORD : span_of_shape();
}

static farside_layout_t layout_of_shape(void)
{
    static farside_type_t *blocks;
    if (shape != STRIDED)
        return farside_layout(span_of_shape() / WORD, FARSIDE_UINT64);
    if (blocks == NULL) {
        OK(farside_type_vector(BLOCKS, BLOCK_WORDS, 2 * BLOCK_WORDS, FARSIDE_UINT64, &blocks));
        OK(farside_type_commit(blocks));
    }
    return farside_layout(1, blocks);
}

struct operation new_operation(void)
{
    const size_t span = span_of_shape();
    return (struct operation){.action = action,
                              .op = FARSIDE_OP_SUM,
                              .layout = layout_of_shape(),
                              .span = span,
                              .source = new_buffer(span),
                              .result = new_buffer(span),
                              .signal = span};
}

farside_status_t issue(const struct arena *arena, const struct operation *operation,
                       farside_request_t **request)
{
    farside_win_t *win = arena->win;
    const int target = arena->owner;
    const uint64_t disp = arena->start + operation->offset;
    const farside_layout_t layout = operation->layout;
    const farside_op_t op = operation->op;
    const uint64_t *source = operation->source;
    uint64_t *result = operation->result;
    const bool plain = request == NULL && layout.type == FARSIDE_UINT64;

    switch (operation->action) {
    case PUT:
        return plain ? farside_put(win, target, disp, source, operation->span)
                     : farside_put_typed(win, target, disp, layout, source, layout, request);
    case GET:
        return plain ? farside_get(win, target, disp, result, operation->span)
                     : farside_get_typed(win, target, disp, layout, result, layout, request);
    case ACCUMULATE:
        return plain ? farside_accumulate(win, target, disp, source, layout.count, layout.type, op)
                     : farside_accumulate_typed(win, target, disp, layout, source, layout, op,
                                                request);
    case GET_ACCUMULATE:
        if (plain && layout.count == 1)
            return farside_fetch_and_op(win, target, disp, source, layout.type, op, result);
        return plain ? farside_get_accumulate(win, target, disp, source, layout.count, layout.type,
                                              op, result)
                     : farside_get_accumulate_typed(win, target, disp, layout, source, layout, op,
                                                    result, layout, request);
    case COMPARE_AND_SWAP:
        return farside_compare_and_swap(win, target, disp, &operation->expected, source,
                                        layout.type, result);
    case PUT_SIGNAL: {
        const farside_signal_t signal =
            farside_signal(arena->start + operation->signal, op, source[0]);
        return plain ? farside_put_signal(win, target, disp, source, operation->span, signal)
                     : farside_put_signal_typed(win, target, disp, layout, source, layout, signal,
                                                request);
    }
    default:
        return farside_am_put(win, target, disp, layout, source, layout, LANDED, NULL, 0);
    }
}
