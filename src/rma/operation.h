/*
 * The path of every operation: it is checked once, resolved to a segment and a range, and carried.
 *
 * The functions here are inlined into the public calls, where most of their tests fold away. Each
 * step hands on what it cannot finish:
 *
 *     fs_try_blocks()   accepts an operation that is plainly sound, and one block at every end
 *     fs_try_plainly()  copies such a block if it is mapped, and nothing else has to be done
 *     fs_issue_block()  copies it as a visit or by a shortcut, or writes it into the open batch
 *     fs_issue()        gives any resolved operation to its route
 *
 * What the first step does not accept goes to derived.h, which accepts single instances of derived
 * types in the same way. The rest get the full check, which has all the messages.
 */
#ifndef FS_RMA_OPERATION_H
#define FS_RMA_OPERATION_H

#include "epoch/epoch.h"
#include "route/message.h"
#include "route/shortcut.h"

/* What the caller has passed. */
struct fs_arguments {
    const char *call;
    enum fs_action action;
    farside_op_t op;
    int rank;
    uint64_t disp;
    farside_layout_t target, source_layout, result_layout;
    const void *source;
    void *result;
    const void *expected;
    farside_request_t **request;
    bool paired; /* See struct fs_operation. */
};

/* It has no range yet. */
static inline FS_ALWAYS_INLINE struct fs_operation
fs_operation_of(const struct fs_arguments *arguments, const struct fs_layout *layouts)
{
    return (struct fs_operation){arguments->action,
                                 arguments->op,
                                 FS_ELEMENT_BYTE,
                                 arguments->rank,
                                 .source = arguments->source,
                                 .result = arguments->result,
                                 .expected = arguments->expected,
                                 .layouts = layouts,
                                 .paired = arguments->paired};
}

/* Checks an operation in full and, if it is sound, issues it. */
farside_status_t fs_check_and_issue(struct farside_win *win, const struct fs_arguments *arguments);

/* The same, but it first tries fs_issue_derived(), for the calls that have no copy of their own. */
farside_status_t fs_accept_or_check(struct farside_win *win, const struct fs_arguments *arguments);

/* The full check alone. It fills in the layouts, by role, unless the rank is FARSIDE_NO_RANK. */
farside_status_t fs_check_only(struct farside_win *win, const struct fs_arguments *arguments,
                               struct fs_layout *layouts);

/* Checks what a hint forbids, and waits for the epoch to admit the operation. It also traces it. */
farside_status_t fs_prepare_and_issue(struct farside_win *win, struct fs_operation *operation);

/* Fails unless FARSIDE_HINT_SINGLE_INTEGERS allows a resolved operation. */
farside_status_t fs_check_single_integer(const struct fs_window *window,
                                         const struct fs_operation *operation);

/*
 * Gives the segment and sets `*offset`, if the call may reach `bytes` bytes at `low` from `disp`.
 */
static inline FS_ALWAYS_INLINE const struct fs_segment *fs_resolve(const struct farside_win *win,
                                                                   int rank, uint64_t disp,
                                                                   int64_t low, size_t bytes,
                                                                   uint64_t *offset)
{
    const struct fs_segment *segment;
    if (FS_UNLIKELY(win == NULL || !fs_view_reaches(win, rank, &segment) || fs_in_handler))
        return NULL;
    if (FS_UNLIKELY(__builtin_mul_overflow(disp, segment->unit, offset)))
        return NULL;
    *offset += (uint64_t)low;
    return FS_LIKELY(fs_segment_holds(segment, *offset, bytes)) ? segment : NULL;
}

/* A put and its signal count as one operation, and a signal has no bytes. */
static inline FS_ALWAYS_INLINE void fs_count(struct farside_win *win, farside_route_t route,
                                             const struct fs_operation *operation)
{
    const bool is_signal = operation->action == FS_ACTION_SIGNAL;
    if (fs_settings.stats && !(is_signal && operation->paired))
        fs_stats_count(win->stats, route, is_signal ? 0 : operation->bytes, fs_threads_multiple);
}

/* A request that is complete at once stands in for a local flush, so a program may poll with it. */
static inline FS_ALWAYS_INLINE farside_status_t fs_complete_at_once(struct farside_win *win,
                                                                    farside_request_t **request)
{
    if (request != NULL) {
        *request = NULL;
        fs_load_fence();
        fs_view_tick(win);
    }
    return FARSIDE_OK;
}

/* Gives a resolved operation to its route. */
static inline FS_ALWAYS_INLINE farside_status_t fs_issue(const char *call, struct farside_win *win,
                                                         unsigned gate,
                                                         struct fs_operation *operation,
                                                         farside_request_t **request)
{
    fs_call = call;
    operation->wants_request = request != NULL;
    const farside_status_t status = FS_LIKELY(gate & FS_GATE_READY)
                                        ? fs_route_issue(win, operation)
                                        : fs_prepare_and_issue(win, operation);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return fs_route_leave(win, status);

    fs_count(win, operation->counted_as, operation);
    if (request != NULL && operation->counted_as == FARSIDE_ROUTE_MAPPED &&
        operation->request == NULL)
        return fs_complete_at_once(win, request);
    if (request != NULL)
        *request = operation->request;
    return FARSIDE_OK;
}

/* A put and a get are alike but for the action, which is a constant wherever this code is inlined.
 */
static inline FS_ALWAYS_INLINE struct fs_operation
fs_block_to_copy(enum fs_action action, int rank, uint64_t offset, void *buffer, size_t bytes)
{
    return (struct fs_operation){action, 0,     FS_ELEMENT_BYTE, rank,
                                 offset, bytes, buffer,          .result = buffer};
}

/* A sum or a swap of one word. */
static inline FS_ALWAYS_INLINE struct fs_operation
fs_word_to_update(enum fs_action action, enum fs_element element, int rank, uint64_t offset,
                  const void *source, void *result, const void *expected)
{
    const farside_op_t op = action == FS_ACTION_SWAP ? FARSIDE_OP_REPLACE : FARSIDE_OP_SUM;
    return (struct fs_operation){action, op,     element,
                                 rank,   offset, fs_word_bytes(element),
                                 source, result, .expected = expected};
}

/* The shortest case of all. A call that tries it first needs no stack frame for it. */
static inline FS_ALWAYS_INLINE bool fs_try_plainly(const struct farside_win *win,
                                                   const struct fs_segment *segment,
                                                   const struct fs_operation block)
{
    return FS_LIKELY(fs_segment_gate(segment) >= FS_GATE_PLAIN) &&
           FS_LIKELY(fs_mapped_try(win, segment, &block));
}

static inline FS_ALWAYS_INLINE bool fs_try_batch(struct farside_win *win,
                                                 const struct fs_segment *segment,
                                                 const struct fs_operation *block,
                                                 bool with_request)
{
    return block->bytes <= FS_SHORT_BYTES && block->action != FS_ACTION_SIGNAL &&
           !(with_request && fs_action_fetches(block->action)) && segment->batches &&
           fs_message_try(win, block);
}

/* Whether the first operation of an epoch on a segment may open its gate inline. */
static inline FS_ALWAYS_INLINE bool fs_gate_may_open(const struct fs_segment *segment,
                                                     unsigned gate)
{
    return gate == FS_GATE_CLOSED && (segment->open_gate & FS_GATE_PLAIN);
}

/* Carries any other resolved block. It comes by value, so that it can stay in registers. */
static inline FS_ALWAYS_INLINE farside_status_t fs_issue_block(const char *call,
                                                               struct farside_win *win,
                                                               const struct fs_operation block,
                                                               farside_request_t **request)
{
    const struct fs_segment *segment = fs_view_segment(win, block.rank);
    unsigned gate = fs_segment_gate(segment);
    if (fs_gate_may_open(segment, gate)) {
        gate = fs_epoch_try_admit(win->window, block.rank);
        if (gate >= FS_GATE_PLAIN && fs_mapped_try(win, segment, &block))
            return fs_complete_at_once(win, request);
    } else if (gate & FS_GATE_MAPPED) {
        if (gate < FS_GATE_PLAIN && fs_mapped_try_visit(win, segment, &block)) {
            fs_count(win, FARSIDE_ROUTE_MAPPED, &block);
            return fs_complete_at_once(win, request);
        }
    } else if (fs_segment_has_shortcuts(segment)) {
        if ((gate & FS_GATE_READY) && fs_shortcut_try(win, segment, &block)) {
            fs_count(win, FARSIDE_ROUTE_MAPPED, &block);
            return fs_complete_at_once(win, request);
        }
    } else if ((gate & FS_GATE_READY) && fs_try_batch(win, segment, &block, request != NULL)) {
        fs_count(win, fs_routes[segment->route].counted_as, &block);
        if (request != NULL)
            *request = NULL;
        return FARSIDE_OK;
    }
    struct fs_operation operation = block;
    return fs_issue(call, win, gate, &operation, request);
}

/* Whether one of the caller's ends is a block of `bytes` bytes. If so, it moves `*buffer` there. */
static inline FS_ALWAYS_INLINE bool fs_is_block(farside_layout_t layout, size_t bytes,
                                                enum fs_element element, const void **buffer)
{
    const struct farside_type *type = fs_type_of(layout.type);
    if (FS_UNLIKELY(*buffer == NULL || layout.count - 1 >= type->dense_count ||
                    layout.count * type->bytes != bytes ||
                    (element != FS_ELEMENT_NONE && type->element != element)))
        return false;
    *buffer = fs_address(*buffer, type->true_lower_bound);
    return true;
}

/* Issues an operation if it is plainly sound and all blocks, and returns whether it is. */
static inline FS_ALWAYS_INLINE bool
fs_try_blocks(struct farside_win *win, const struct fs_arguments given, farside_status_t *status)
{
    const struct farside_type *type = fs_type_of(given.target.type);
    const size_t bytes = given.target.count * type->bytes;
    const bool atomic = fs_action_is_atomic(given.action);
    const enum fs_element element = atomic ? type->element : FS_ELEMENT_NONE;
    const void *source = given.source;
    const void *result = given.result;
    const struct fs_segment *segment;
    uint64_t offset = 0;
    if (FS_LIKELY(given.target.count - 1 < type->dense_count &&
                  (!atomic || fs_op_is_plainly_sound(given.action, given.op, element)) &&
                  (!fs_action_has_source(given.action, given.op) ||
                   fs_is_block(given.source_layout, bytes, element, &source)) &&
                  (!fs_action_fetches(given.action) ||
                   fs_is_block(given.result_layout, bytes, element, &result)) &&
                  (segment = fs_resolve(win, given.rank, given.disp, type->true_lower_bound, bytes,
                                        &offset)) != NULL)) {
        const struct fs_operation block = {given.action,
                                           given.op,
                                           atomic ? element : FS_ELEMENT_BYTE,
                                           given.rank,
                                           offset,
                                           bytes,
                                           source,
                                           (void *)result,
                                           given.expected,
                                           .paired = given.paired};
        *status = fs_try_plainly(win, segment, block)
                      ? fs_complete_at_once(win, given.request)
                      : fs_issue_block(given.call, win, block, given.request);
        return true;
    }
    return false;
}

/* The body of a call whose types are seldom anything but blocks. */
static inline FS_ALWAYS_INLINE farside_status_t fs_issue_typed(struct farside_win *win,
                                                               const struct fs_arguments given)
{
    farside_status_t status;
    if (fs_try_blocks(win, given, &status))
        return status;
    const struct fs_arguments arguments = given;
    return fs_accept_or_check(win, &arguments);
}

#endif
