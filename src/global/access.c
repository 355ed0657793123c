/*
 * Operations on global pointers. Each call first tries loads and stores. Otherwise it is checked,
 * and becomes an operation on the heap's window, or in a handler goes to relay.c.
 */
#include <inttypes.h>

#include "global/space.h"
#include "rma/operation.h"
#include "rma/rma.h"

/* ---- Loads and stores ----------------------------------------------------------------------- */

/* A program may poll with requests. */
static FS_NOINLINE farside_status_t complete_at_once(farside_request_t **request)
{
    fs_in_operation = true;
    fs_complete_at_once(fs_global.win, request);
    fs_in_operation = false;
    return FARSIDE_OK;
}

/* The block's `offset` is a global pointer, and the rest of it is sound. */
static inline FS_ALWAYS_INLINE bool try_mapped(struct fs_operation block)
{
    if (FS_UNLIKELY(!fs_ptr_is_in_space(block.offset)))
        return false;
    block.rank = farside_ptr_rank(block.offset);
    const struct fs_segment *segment =
        atomic_load_explicit(&fs_global.owners[block.rank].segment, memory_order_relaxed);
    char *mapped;
    if (segment == NULL ||
        FS_UNLIKELY((mapped = fs_ptr_map(block.offset, block.bytes)) == NULL || fs_in_handler ||
                    atomic_load_explicit(fs_global.fault, memory_order_relaxed) != FARSIDE_OK ||
                    !fs_route_is_at_rest(segment)))
        return false;

    block.offset = fs_action_is_atomic(block.action) ? fs_ptr_disp(block.offset) : 0;
    return fs_mapped_try_at(fs_global.win, segment, fs_address(mapped, -(int64_t)block.offset),
                            &block);
}

/* ---- All other cases ------------------------------------------------------------------------ */

static inline bool is_in_space(farside_ptr_t ptr, size_t bytes)
{
    return fs_ptr_is_in_space(ptr) && fs_ptr_offset(ptr) >= FS_GRANULE_BYTES &&
           bytes <= fs_global.bytes - fs_ptr_offset(ptr);
}

static farside_status_t check_range(farside_ptr_t ptr, size_t bytes)
{
    if (FS_LIKELY(is_in_space(ptr, bytes)))
        return FARSIDE_OK;
    if (fs_ptr_offset(ptr) < FS_GRANULE_BYTES)
        return FS_FAIL(FARSIDE_ERR_RANGE,
                       "%s: the global pointer %#" PRIx64 " is null, or is made from a null one",
                       fs_call, ptr);
    if (farside_ptr_rank(ptr) >= fs_global.win->window->team.ranks)
        return FS_FAIL(FARSIDE_ERR_RANK,
                       "%s: the global pointer %#" PRIx64 " names rank %d, and the job has %d",
                       fs_call, ptr, farside_ptr_rank(ptr), fs_global.win->window->team.ranks);
    return FS_FAIL(FARSIDE_ERR_RANGE,
                   "%s: %zu bytes at the global pointer %#" PRIx64
                   " are outside the heap of rank %d",
                   fs_call, bytes, ptr, farside_ptr_rank(ptr));
}

static farside_status_t check_element(const struct fs_operation *block)
{
    if (!fs_predefined_types[block->element].dense)
        return FS_FAIL(
            FARSIDE_ERR_TYPE,
            "%s needs a predefined type with no padding; farside_global_window takes any", fs_call);
    if (block->action == FS_ACTION_SWAP && !fs_element_is_comparable(block->element))
        return FS_FAIL(FARSIDE_ERR_TYPE, "%s needs an integer, bool or byte, not %s", fs_call,
                       fs_element_name(block->element));
    if (block->action == FS_ACTION_ACCUMULATE && block->op == FARSIDE_OP_NO_OP)
        return FS_FAIL(FARSIDE_ERR_OP, "%s: FARSIDE_OP_NO_OP is for calls that fetch", fs_call);
    return fs_op_check(block->op, block->element);
}

static inline FS_ALWAYS_INLINE const char *find_null(const struct fs_operation *block)
{
    if (block->source == NULL && fs_action_has_source(block->action, block->op))
        return block->action == FS_ACTION_SWAP ? "desired value" : "source";
    if (block->result == NULL && fs_action_fetches(block->action))
        return "result";
    return block->expected == NULL && block->action == FS_ACTION_SWAP ? "expected value" : NULL;
}

static farside_status_t check(const char *call, const struct fs_operation *block)
{
    farside_status_t status = fs_global_enter(call);
    if (status == FARSIDE_OK && fs_action_is_atomic(block->action))
        status = check_element(block);
    if (status != FARSIDE_OK || block->bytes == 0)
        return status;
    if (find_null(block) != NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the %s is null, for %zu bytes", call, find_null(block),
                       block->bytes);
    return check_range(block->offset, block->bytes);
}

/* Gives a sound block to the window. A rank that it has yet to meet takes the long way once. */
static inline FS_ALWAYS_INLINE farside_status_t issue(const char *call, struct fs_operation block,
                                                      farside_request_t **request)
{
    struct farside_win *win = fs_global.win;
    const struct fs_segment *segment;
    block.rank = farside_ptr_rank(block.offset);
    block.offset = fs_ptr_disp(block.offset);
    farside_status_t status = FARSIDE_OK;
    fs_call = call;
    if (FS_UNLIKELY(!fs_view_reaches(win, block.rank, &segment)) &&
        ((status = fs_route_reach(win->window, block.rank)) != FARSIDE_OK ||
         (status = fs_window_health(win->window)) != FARSIDE_OK))
        return fs_route_leave(win, status);

    fs_in_operation = true;
    status = fs_issue_block(call, win, block, request);
    fs_in_operation = false;
    return status;
}

/* The block is empty or unsound, or a handler has started it. */
static FS_NOINLINE farside_status_t check_and_relay(const char *call,
                                                    const struct fs_operation *block,
                                                    farside_request_t **request)
{
    const farside_status_t status = check(call, block);
    if (status == FARSIDE_OK && block->bytes == 0 && request != NULL)
        *request = NULL;
    return status == FARSIDE_OK && block->bytes > 0 ? fs_relay(block, NULL, request) : status;
}

/* `is_plain` says that the block's type and op are sound. */
static inline FS_ALWAYS_INLINE farside_status_t carry(const char *call,
                                                      const struct fs_operation block,
                                                      bool is_plain, farside_request_t **request)
{
    if (FS_LIKELY(is_plain && find_null(&block) == NULL && block.bytes > 0 &&
                  is_in_space(block.offset, block.bytes) && !fs_in_handler))
        return issue(call, block, request);
    const struct fs_operation copy = block;
    return check_and_relay(call, &copy, request);
}

/* ---- The calls ------------------------------------------------------------------------------ */

/*
 * Each call has a second function for what it can't do at once, so that the first needs no stack
 * frame. As on a window, sums and swaps of one word come first, with a constant size and op.
 */

static inline farside_status_t conclude(farside_request_t **request)
{
    return request != NULL ? complete_at_once(request) : FARSIDE_OK;
}

static FS_NOINLINE farside_status_t carry_put(farside_ptr_t target, void *source, size_t bytes,
                                              farside_request_t **request)
{
    return carry("farside_global_put", fs_block_to_copy(FS_ACTION_PUT, 0, target, source, bytes),
                 true, request);
}

farside_status_t farside_global_put(farside_ptr_t target, const void *source, size_t bytes,
                                    farside_request_t **request)
{
    return FS_LIKELY(source != NULL) &&
                   try_mapped(fs_block_to_copy(FS_ACTION_PUT, 0, target, (void *)source, bytes))
               ? conclude(request)
               : carry_put(target, (void *)source, bytes, request);
}

static FS_NOINLINE farside_status_t carry_get(farside_ptr_t target, void *result, size_t bytes,
                                              farside_request_t **request)
{
    return carry("farside_global_get", fs_block_to_copy(FS_ACTION_GET, 0, target, result, bytes),
                 true, request);
}

farside_status_t farside_global_get(farside_ptr_t target, void *result, size_t bytes,
                                    farside_request_t **request)
{
    return FS_LIKELY(result != NULL) &&
                   try_mapped(fs_block_to_copy(FS_ACTION_GET, 0, target, result, bytes))
               ? conclude(request)
               : carry_get(target, result, bytes, request);
}

static inline FS_ALWAYS_INLINE farside_status_t update(const char *call, enum fs_action action,
                                                       farside_ptr_t target, const void *source,
                                                       size_t count, const farside_type_t *type,
                                                       farside_op_t op, void *result,
                                                       const void *expected,
                                                       farside_request_t **request)
{
    const enum fs_element element =
        fs_handle_is_predefined(type) ? (enum fs_element)(uintptr_t)type : FS_ELEMENT_NONE;
    const struct farside_type *real = &fs_predefined_types[element];
    const size_t bytes = count <= real->dense_count ? count * real->bytes : SIZE_MAX;
    const struct fs_operation block = {
        action, op, element, 0, target, bytes, source, result, .expected = expected};
    const bool is_plain = real->dense && fs_op_defined(op, element) &&
                          (action != FS_ACTION_ACCUMULATE || op != FARSIDE_OP_NO_OP) &&
                          (action != FS_ACTION_SWAP || fs_element_is_comparable(element));
    return is_plain && find_null(&block) == NULL && try_mapped(block)
               ? conclude(request)
               : carry(call, block, is_plain, request);
}

static inline FS_ALWAYS_INLINE bool is_word(enum fs_action action, const farside_type_t *type)
{
    return type == FARSIDE_INT64 || type == FARSIDE_UINT64 ||
           (action != FS_ACTION_SWAP && type == FARSIDE_DOUBLE);
}

/* Sums and swaps treat signed and unsigned integers alike. */
static inline FS_ALWAYS_INLINE struct fs_operation word_of(enum fs_action action,
                                                           farside_ptr_t target, const void *source,
                                                           const farside_type_t *type, void *result,
                                                           const void *expected)
{
    const bool is_real = action != FS_ACTION_SWAP && type == FARSIDE_DOUBLE;
    return fs_word_to_update(action, is_real ? FS_ELEMENT_DOUBLE : FS_ELEMENT_INT64, 0, target,
                             source, result, expected);
}

static inline FS_ALWAYS_INLINE bool try_word(enum fs_action action, farside_ptr_t target,
                                             const void *source, const farside_type_t *type,
                                             void *result, const void *expected)
{
    const struct fs_operation word = word_of(action, target, source, type, result, expected);
    return is_word(action, type) && find_null(&word) == NULL && try_mapped(word);
}

static FS_NOINLINE farside_status_t accumulate(farside_ptr_t target, const void *source,
                                               size_t count, const farside_type_t *type,
                                               farside_op_t op, farside_request_t **request)
{
    return update("farside_global_accumulate", FS_ACTION_ACCUMULATE, target, source, count, type,
                  op, NULL, NULL, request);
}

static FS_NOINLINE farside_status_t carry_sum(farside_ptr_t target, const void *source,
                                              const farside_type_t *type,
                                              farside_request_t **request)
{
    return carry("farside_global_accumulate",
                 word_of(FS_ACTION_ACCUMULATE, target, source, type, NULL, NULL), true, request);
}

farside_status_t farside_global_accumulate(farside_ptr_t target, const void *source, size_t count,
                                           const farside_type_t *type, farside_op_t op,
                                           farside_request_t **request)
{
    if (count != 1 || op != FARSIDE_OP_SUM || !is_word(FS_ACTION_ACCUMULATE, type))
        return accumulate(target, source, count, type, op, request);
    return try_word(FS_ACTION_ACCUMULATE, target, source, type, NULL, NULL)
               ? conclude(request)
               : carry_sum(target, source, type, request);
}

static FS_NOINLINE farside_status_t fetch(farside_ptr_t target, const void *source,
                                          const farside_type_t *type, farside_op_t op, void *result,
                                          farside_request_t **request)
{
    return update("farside_global_fetch_and_op", FS_ACTION_FETCH, target, source, 1, type, op,
                  result, NULL, request);
}

farside_status_t farside_global_fetch_and_op(farside_ptr_t target, const void *source,
                                             const farside_type_t *type, farside_op_t op,
                                             void *result, farside_request_t **request)
{
    return op == FARSIDE_OP_SUM && try_word(FS_ACTION_FETCH, target, source, type, result, NULL)
               ? conclude(request)
               : fetch(target, source, type, op, result, request);
}

static FS_NOINLINE farside_status_t swap(farside_ptr_t target, const void *expected,
                                         const void *desired, const farside_type_t *type,
                                         void *result, farside_request_t **request)
{
    return update("farside_global_compare_and_swap", FS_ACTION_SWAP, target, desired, 1, type,
                  FARSIDE_OP_REPLACE, result, expected, request);
}

farside_status_t farside_global_compare_and_swap(farside_ptr_t target, const void *expected,
                                                 const void *desired, const farside_type_t *type,
                                                 void *result, farside_request_t **request)
{
    return try_word(FS_ACTION_SWAP, target, desired, type, result, expected)
               ? conclude(request)
               : swap(target, expected, desired, type, result, request);
}

static farside_status_t check_signal(const struct fs_operation *put, farside_signal_t signal)
{
    const farside_status_t status = check_range(signal.disp, sizeof signal.value);
    if (status != FARSIDE_OK)
        return status;
    if (signal.op != FARSIDE_OP_SUM && signal.op != FARSIDE_OP_REPLACE)
        return FS_FAIL(FARSIDE_ERR_OP, "%s: a signal is set or added to, and op %d does neither",
                       fs_call, (int)signal.op);
    if (signal.disp % sizeof signal.value != 0)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the signal at %#" PRIx64 " is not aligned to 8 bytes",
                       fs_call, signal.disp);
    if (put->bytes > 0 && farside_ptr_rank(put->offset) != farside_ptr_rank(signal.disp))
        return FS_FAIL(FARSIDE_ERR_RANK, "%s: the target is on rank %d, and the signal on rank %d",
                       fs_call, farside_ptr_rank(put->offset), farside_ptr_rank(signal.disp));
    return FARSIDE_OK;
}

farside_status_t farside_global_put_signal(farside_ptr_t target, const void *source, size_t bytes,
                                           farside_signal_t signal, farside_request_t **request)
{
    const struct fs_operation put = {FS_ACTION_PUT, 0,     FS_ELEMENT_BYTE, 0,
                                     target,        bytes, .source = source};
    farside_status_t status = check(__func__, &put);
    if (status != FARSIDE_OK || (status = check_signal(&put, signal)) != FARSIDE_OK)
        return status;
    if (fs_in_handler)
        return fs_relay(&put, &signal, request);

    const int rank = farside_ptr_rank(signal.disp);
    if (fs_ptr_map(signal.disp, sizeof signal.value) != NULL && (bytes == 0 || try_mapped(put))) {
        const struct fs_operation word = {
            FS_ACTION_SIGNAL, signal.op,           FS_ELEMENT_UINT64, rank,
            signal.disp,      sizeof signal.value, &signal.value,     .paired = bytes > 0};
        status = try_mapped(word) ? FARSIDE_OK : issue(__func__, word, NULL);
        if (status != FARSIDE_OK && bytes > 0) /* The data has gone without its signal. */
            return fs_route_leave(fs_global.win, fs_window_break(fs_global.win->window, status));
        if (status == FARSIDE_OK && request != NULL)
            *request = NULL;
        return status;
    }

    const farside_layout_t layout = farside_layout(bytes, FARSIDE_BYTE);
    signal.disp = fs_ptr_disp(signal.disp);
    fs_in_operation = true;
    status =
        farside_put_signal_typed(fs_global.win, rank, bytes > 0 ? fs_ptr_disp(target) : signal.disp,
                                 layout, source, layout, signal, request);
    fs_in_operation = false;
    return status;
}

farside_status_t farside_global_signal_wait(size_t count, farside_watch_t *watches, size_t needed,
                                            uint64_t timeout_ns)
{
    farside_status_t status = fs_global_enter(__func__);
    if (status != FARSIDE_OK)
        return status;

    const int rank = fs_global.win->window->team.rank;
    for (size_t i = 0; watches != NULL && i < count; i++) {
        if ((status = check_range(watches[i].disp, 1)) != FARSIDE_OK)
            return status;
        if (farside_ptr_rank(watches[i].disp) != rank)
            return FS_FAIL(FARSIDE_ERR_RANK,
                           "%s: the signal at %#" PRIx64
                           " is rank %d's, and a rank waits only for its own",
                           __func__, watches[i].disp, farside_ptr_rank(watches[i].disp));
    }
    return fs_signal_wait(__func__, fs_global.win, fs_global.bases[rank] - farside_ptr_on(0, rank),
                          count, watches, needed, timeout_ns);
}

/* Operations of handlers that it has given up on may still land, so that breaks the heap. */
farside_status_t fs_global_flush(void)
{
    const farside_status_t own = fs_epoch_flush(fs_call, fs_global.win, FS_ALL_RANKS, FS_REMOTELY);
    if (own != FARSIDE_OK &&
        (fs_in_handler || fs_window_fault(fs_global.win->window) != FARSIDE_OK))
        return own;

    bool gave_up = false;
    const farside_status_t relayed = fs_service_flush(fs_global.service, &gave_up);
    return gave_up ? fs_route_leave(fs_global.win, fs_window_break(fs_global.win->window, relayed))
                   : fs_latest(own, relayed);
}

farside_status_t farside_global_flush(void)
{
    const farside_status_t status = fs_global_enter(__func__);
    return status == FARSIDE_OK ? fs_global_flush() : status;
}

void *farside_ptr_local(farside_ptr_t ptr)
{
    return fs_ptr_is_in_space(ptr) ? fs_ptr_map(ptr, 1) : NULL;
}

farside_win_t *farside_global_window(void)
{
    return atomic_load_explicit(&fs_global.ranks, memory_order_acquire) != 0 ? fs_global.win : NULL;
}

uint64_t farside_ptr_disp(farside_ptr_t ptr)
{
    return is_in_space(ptr, 1) ? fs_ptr_disp(ptr) : 0;
}
