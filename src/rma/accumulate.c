/*
 * The accumulate family. Most calls name a few elements of a predefined type, and their time is
 * mostly the call's own instructions. So the calls try a word, then a block, and then the general
 * path, each in a function that needs no more registers than its own case does.
 */
#include "rma/derived.h"

static FS_COLD farside_status_t refuse(const char *call, const farside_win_t *win,
                                       farside_status_t refusal, const char *why, const char *value)
{
    const farside_status_t status = fs_window_enter(call, win);
    return status == FARSIDE_OK ? FS_WINDOW_FAIL(win->window, refusal, "%s%s", why, value) : status;
}

/* ---- Predefined types ----------------------------------------------------------------------- */

static inline enum fs_element element_of(const farside_type_t *type)
{
    return (uintptr_t)type < FS_ELEMENTS ? (enum fs_element)(uintptr_t)type : FS_ELEMENT_NONE;
}

/* The arguments of any call with one type throughout. */
struct call {
    const char *name;
    enum fs_action action;
    farside_win_t *win;
    int rank;
    uint64_t disp;
    const void *source;
    size_t count;
    const farside_type_t *type;
    farside_op_t op;
    void *result;
};

static FS_NOINLINE farside_status_t accumulate_any(farside_win_t *win, int rank, uint64_t disp,
                                                   const void *source, farside_layout_t layout,
                                                   farside_op_t op)
{
    return fs_issue_typed(win, (struct fs_arguments){"farside_accumulate", FS_ACTION_ACCUMULATE, op,
                                                     rank, disp, layout, layout, .source = source});
}

static FS_NOINLINE farside_status_t fetch_any(const char *name, farside_win_t *win, int rank,
                                              uint64_t disp, const void *source,
                                              farside_layout_t layout, farside_op_t op,
                                              void *result)
{
    return fs_issue_typed(win, (struct fs_arguments){name, FS_ACTION_FETCH, op, rank, disp, layout,
                                                     layout, layout, source, .result = result});
}

static inline FS_ALWAYS_INLINE farside_status_t issue_any(const struct call call)
{
    const farside_layout_t layout = farside_layout(call.count, call.type);
    if (call.action == FS_ACTION_ACCUMULATE)
        return accumulate_any(call.win, call.rank, call.disp, call.source, layout, call.op);
    return fetch_any(call.name, call.win, call.rank, call.disp, call.source, layout, call.op,
                     call.result);
}

static inline FS_ALWAYS_INLINE struct fs_operation block_of(enum fs_action action, int rank,
                                                            uint64_t offset,
                                                            struct fs_update update,
                                                            const void *source, void *result)
{
    return (struct fs_operation){action,
                                 (farside_op_t)update.op,
                                 (enum fs_element)update.element,
                                 rank,
                                 offset,
                                 update.bytes,
                                 source,
                                 .result = result};
}

static FS_NOINLINE farside_status_t carry_accumulate(farside_win_t *win, int rank, uint64_t offset,
                                                     const void *source, struct fs_update update)
{
    return fs_issue_block("farside_accumulate", win,
                          block_of(FS_ACTION_ACCUMULATE, rank, offset, update, source, NULL), NULL);
}

static FS_NOINLINE farside_status_t carry_fetch(const char *name, farside_win_t *win, int rank,
                                                uint64_t offset, const void *source, void *result,
                                                struct fs_update update)
{
    return fs_issue_block(name, win,
                          block_of(FS_ACTION_FETCH, rank, offset, update, source, result), NULL);
}

/* The op is defined for the element, and there are from 1 to FS_HOLD_BYTES bytes. */
static inline FS_ALWAYS_INLINE farside_status_t issue_sound(const struct call call, size_t bytes,
                                                            bool is_word)
{
    const bool fetches = call.action == FS_ACTION_FETCH;
    const struct fs_segment *segment;
    uint64_t offset;
    if (FS_UNLIKELY((call.op == FARSIDE_OP_NO_OP ? !fetches : call.source == NULL) ||
                    (fetches && call.result == NULL) ||
                    (segment = fs_resolve(call.win, call.rank, call.disp, 0, bytes, &offset)) ==
                        NULL))
        return issue_any(call);

    const enum fs_element element = element_of(call.type);
    const struct fs_update update = fs_update_of(call.op, element, bytes);
    if (FS_LIKELY(fs_segment_gate(segment) >= FS_GATE_PLAIN)) {
        const struct fs_striped striped = fs_view_striped(call.win, segment, segment->base);
        if (FS_LIKELY(
                is_word ? fs_atomic_try_one(&striped, offset, element, call.op, call.source,
                                            call.result)
                        : fs_atomic_try_block(&striped, offset, update, call.source, call.result)))
            return FARSIDE_OK;
    }
    return fetches ? carry_fetch(call.name, call.win, call.rank, offset, call.source, call.result,
                                 update)
                   : carry_accumulate(call.win, call.rank, offset, call.source, update);
}

static inline FS_ALWAYS_INLINE farside_status_t issue_block(const struct call call)
{
    const enum fs_element element = element_of(call.type);
    const size_t bytes = call.count * fs_predefined_types[element].bytes;
    return FS_LIKELY(call.count - 1 < FS_HOLD_BYTES && bytes <= FS_HOLD_BYTES &&
                     fs_op_is_plainly_sound(call.action, call.op, element))
               ? issue_sound(call, bytes, false)
               : issue_any(call);
}

static inline FS_ALWAYS_INLINE bool is_word(size_t count, const farside_type_t *type,
                                            farside_op_t op)
{
    return count == 1 && fs_atomic_is_word(element_of(type), op);
}

static inline FS_ALWAYS_INLINE farside_status_t issue_word(const struct call call)
{
    return issue_sound(call, fs_word_bytes(element_of(call.type)), true);
}

/* Sums of 64 bits, signed or not, are the commonest words, so they get copies with constants. */
static inline bool is_long_sum(const farside_type_t *type, farside_op_t op)
{
    return op == FARSIDE_OP_SUM && (type == FARSIDE_INT64 || type == FARSIDE_UINT64);
}

#define ACCUMULATE(count, type, op)                                                                \
    ((struct call){NULL, FS_ACTION_ACCUMULATE, win, rank, disp, source, count, type, op, NULL})
#define FETCH(name, count, type, op)                                                               \
    ((struct call){name, FS_ACTION_FETCH, win, rank, disp, source, count, type, op, result})

static FS_NOINLINE farside_status_t accumulate_block(farside_win_t *win, int rank, uint64_t disp,
                                                     const void *source, size_t count,
                                                     const farside_type_t *type, farside_op_t op)
{
    return issue_block(ACCUMULATE(count, type, op));
}

static FS_NOINLINE farside_status_t accumulate_one(farside_win_t *win, int rank, uint64_t disp,
                                                   const void *source, farside_op_t op,
                                                   const farside_type_t *type)
{
    return FS_LIKELY(is_word(1, type, op)) ? issue_word(ACCUMULATE(1, type, op))
                                           : accumulate_block(win, rank, disp, source, 1, type, op);
}

farside_status_t farside_accumulate(farside_win_t *win, int rank, uint64_t disp, const void *source,
                                    size_t count, const farside_type_t *type, farside_op_t op)
{
    if (count != 1)
        return accumulate_block(win, rank, disp, source, count, type, op);
    if (op == FARSIDE_OP_SUM && type == FARSIDE_DOUBLE)
        return issue_word(ACCUMULATE(1, FARSIDE_DOUBLE, FARSIDE_OP_SUM));
    return is_long_sum(type, op) ? issue_word(ACCUMULATE(1, FARSIDE_INT64, FARSIDE_OP_SUM))
                                 : accumulate_one(win, rank, disp, source, op, type);
}

farside_status_t farside_get_accumulate(farside_win_t *win, int rank, uint64_t disp,
                                        const void *source, size_t count,
                                        const farside_type_t *type, farside_op_t op, void *result)
{
    const struct call call = FETCH(__func__, count, type, op);
    return is_word(count, type, op) ? issue_word(call) : issue_block(call);
}

static FS_NOINLINE farside_status_t fetch_one(farside_win_t *win, int rank, uint64_t disp,
                                              const void *source, const farside_type_t *type,
                                              farside_op_t op, void *result)
{
    const struct call call = FETCH("farside_fetch_and_op", 1, type, op);
    if (FS_LIKELY(is_word(1, type, op)))
        return issue_word(call);
    return fs_handle_is_predefined(type)
               ? issue_any(call)
               : refuse(call.name, win, FARSIDE_ERR_TYPE, "it needs a predefined type", "");
}

farside_status_t farside_fetch_and_op(farside_win_t *win, int rank, uint64_t disp,
                                      const void *source, const farside_type_t *type,
                                      farside_op_t op, void *result)
{
    return is_long_sum(type, op) ? issue_word(FETCH(__func__, 1, FARSIDE_INT64, FARSIDE_OP_SUM))
                                 : fetch_one(win, rank, disp, source, type, op, result);
}

/* ---- Compare-and-swap ----------------------------------------------------------------------- */

static FS_NOINLINE farside_status_t swap(farside_win_t *win, int rank, uint64_t disp,
                                         const void *expected, const void *desired,
                                         const farside_type_t *type, void *result)
{
    static const char call[] = "farside_compare_and_swap";
    if (!fs_handle_is_predefined(type) || !fs_element_is_comparable(fs_type_of(type)->element))
        return refuse(call, win, FARSIDE_ERR_TYPE, "it needs an integer, bool or byte, not ",
                      fs_handle_is_predefined(type) ? fs_element_name(fs_type_of(type)->element)
                                                    : "a null or derived type");
    if (rank != FARSIDE_NO_RANK && (expected == NULL || desired == NULL))
        return refuse(call, win, FARSIDE_ERR_ARG, expected == NULL ? "the expected" : "the desired",
                      " value is null");

    const farside_layout_t one = farside_layout(1, type);
    return fs_issue_typed(win, (struct fs_arguments){call, FS_ACTION_SWAP, FARSIDE_OP_REPLACE, rank,
                                                     disp, one, one, one, desired, result,
                                                     .expected = expected});
}

static FS_NOINLINE farside_status_t carry_swap(farside_win_t *win, int rank, uint64_t offset,
                                               const void *expected, const void *desired,
                                               enum fs_element element, void *result)
{
    return fs_issue_block(
        "farside_compare_and_swap", win,
        fs_word_to_update(FS_ACTION_SWAP, element, rank, offset, desired, result, expected), NULL);
}

farside_status_t farside_compare_and_swap(farside_win_t *win, int rank, uint64_t disp,
                                          const void *expected, const void *desired,
                                          const farside_type_t *type, void *result)
{
    const enum fs_element element = element_of(type);
    const struct fs_segment *segment;
    uint64_t offset;
    if (element < FS_ELEMENT_INT32 || element > FS_ELEMENT_UINT64 || expected == NULL ||
        desired == NULL || result == NULL ||
        (segment = fs_resolve(win, rank, disp, 0, fs_word_bytes(element), &offset)) == NULL)
        return swap(win, rank, disp, expected, desired, type, result);
    if (fs_try_plainly(
            win, segment,
            fs_word_to_update(FS_ACTION_SWAP, element, rank, offset, desired, result, expected)))
        return FARSIDE_OK;
    return carry_swap(win, rank, offset, expected, desired, element, result);
}

/* ---- Any types, and requests ---------------------------------------------------------------- */

#define TYPED_ACCUMULATE                                                                           \
    ((struct fs_arguments){"farside_accumulate_typed", FS_ACTION_ACCUMULATE, op, rank, disp,       \
                           target, source_layout, .source = source, .request = request})
#define TYPED_FETCH                                                                                \
    ((struct fs_arguments){"farside_get_accumulate_typed", FS_ACTION_FETCH, op, rank, disp,        \
                           target, source_layout, result_layout, source, result,                   \
                           .request = request})

static FS_NOINLINE farside_status_t accumulate_derived(farside_win_t *win, int rank, uint64_t disp,
                                                       farside_layout_t target, const void *source,
                                                       farside_layout_t source_layout,
                                                       farside_op_t op, farside_request_t **request)
{
    return fs_issue_derived(win, TYPED_ACCUMULATE);
}

farside_status_t farside_accumulate_typed(farside_win_t *win, int rank, uint64_t disp,
                                          farside_layout_t target, const void *source,
                                          farside_layout_t source_layout, farside_op_t op,
                                          farside_request_t **request)
{
    farside_status_t status;
    return fs_try_blocks(win, TYPED_ACCUMULATE, &status)
               ? status
               : accumulate_derived(win, rank, disp, target, source, source_layout, op, request);
}

static FS_NOINLINE farside_status_t fetch_derived(farside_win_t *win, int rank, uint64_t disp,
                                                  farside_layout_t target, const void *source,
                                                  farside_layout_t source_layout, farside_op_t op,
                                                  void *result, farside_layout_t result_layout,
                                                  farside_request_t **request)
{
    return fs_issue_derived(win, TYPED_FETCH);
}

farside_status_t farside_get_accumulate_typed(farside_win_t *win, int rank, uint64_t disp,
                                              farside_layout_t target, const void *source,
                                              farside_layout_t source_layout, farside_op_t op,
                                              void *result, farside_layout_t result_layout,
                                              farside_request_t **request)
{
    farside_status_t status;
    return fs_try_blocks(win, TYPED_FETCH, &status)
               ? status
               : fetch_derived(win, rank, disp, target, source, source_layout, op, result,
                               result_layout, request);
}
