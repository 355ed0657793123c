/* The accumulate family. */
#include "atomic/atomic.h"
#include "rma/send.h"

/* The size of one element of a type that the inline cases serve, or 0. */
static inline size_t inline_bytes(const farside_type_t *type)
{
    if (FS_UNLIKELY(!fs_handle_is_predefined(type)))
        return 0;
    const struct farside_type *predefined = &fs_predefined_types[(uintptr_t)type];
    return predefined->dense ? predefined->bytes : 0;
}

/* As fs_locate(), for one element. */
static inline FS_ALWAYS_INLINE enum fs_access locate_one(const farside_win_t *win, int rank,
                                                         uint64_t disp, const farside_type_t *type,
                                                         uint64_t *offset)
{
    size_t bytes = inline_bytes(type);
    enum fs_access access = fs_locate(win, rank, disp, bytes, offset);
    if (access >= FS_ACCESS_MESSAGES &&
        FS_UNLIKELY(win->window->hints & FARSIDE_HINT_SINGLE_INTEGERS) &&
        (win->window->nic != FS_DRIVER_SHM ||
         !fs_is_single_integer((enum fs_element)(uintptr_t)type, bytes,
                               (uintptr_t)win->peers[rank].base + *offset)))
        return FS_ACCESS_CLOSED;
    return access;
}

static FS_NOINLINE bool send_one(farside_win_t *win, int rank, uint64_t offset,
                                 enum fs_action action, const farside_type_t *type, farside_op_t op,
                                 const void *operands, void *result)
{
    struct fs_short_head head = {offset,      (uint32_t)inline_bytes(type), (uint8_t)action,
                                 (uint8_t)op, (uint8_t)(uintptr_t)type,     0};
    return fs_send_at_once(win, rank, head, operands, result);
}

static FS_NOINLINE farside_status_t update_any(const char *call, enum fs_action action,
                                               farside_win_t *win, int rank, uint64_t disp,
                                               const void *source, farside_layout_t layout,
                                               farside_op_t op, void *result)
{
    return fs_operate(win, &(struct fs_call_arguments){call, action, op, rank, disp, layout, layout,
                                                       layout, source, result, .request = NULL});
}

/* Several elements of a predefined type, with the op checked. It returns false if that is not
 * enough. */
static FS_NOINLINE bool update_block(farside_win_t *win, int rank, uint64_t disp,
                                     const void *source, farside_layout_t given, farside_op_t op,
                                     void *result, farside_status_t *status)
{
    uint64_t offset;
    const size_t bytes = given.count <= UINT32_MAX ? given.count * inline_bytes(given.type) : 0;
    const enum fs_access access = fs_locate(win, rank, disp, bytes, &offset);
    if (access < FS_ACCESS_MESSAGES || (win->window->hints & FARSIDE_HINT_SINGLE_INTEGERS))
        return false;

    const struct farside_type *type = fs_type_of(given.type);
    if (access == FS_ACCESS_MESSAGES) {
        const enum fs_action action = result != NULL ? FS_ACTION_FETCH : FS_ACTION_ACCUMULATE;
        struct fs_short_head head = {offset,      (uint32_t)bytes,        (uint8_t)action,
                                     (uint8_t)op, (uint8_t)type->element, 0};
        *status = FARSIDE_OK;
        return bytes <= FS_SHORT_BYTES && fs_send_at_once(win, rank, head, source, result);
    }

    const struct fs_layout layout = {type, given.count, bytes, 0, (int64_t)bytes, true};
    const struct fs_guard guard = fs_peer_guard(win->window, &win->peers[rank]);
    *status = fs_atomic_accumulate(
        &guard, &(struct fs_accumulate){
                    offset, &layout, 0, bytes, op, &(struct fs_operand){(void *)source, NULL},
                    result != NULL ? &(struct fs_operand){result, NULL} : NULL});
    return true;
}

static inline FS_ALWAYS_INLINE farside_status_t update(const char *call, enum fs_action action,
                                                       farside_win_t *win, int rank, uint64_t disp,
                                                       const void *source, farside_layout_t layout,
                                                       farside_op_t op, void *result)
{
    uint64_t offset;
    const enum fs_element element = (enum fs_element)(uintptr_t)layout.type;
    const bool sound = action == FS_ACTION_FETCH
                           ? result != NULL && (source != NULL || op == FARSIDE_OP_NO_OP)
                           : source != NULL && op != FARSIDE_OP_NO_OP;
    farside_status_t status;
    if (FS_UNLIKELY(!sound || !fs_op_defined(op, element)))
        return update_any(call, action, win, rank, disp, source, layout, op, result);

    if (layout.count != 1) {
        if (update_block(win, rank, disp, source, layout, op, result, &status))
            return status;
    } else {
        enum fs_access access = locate_one(win, rank, disp, layout.type, &offset);
        if (FS_LIKELY(access == FS_ACCESS_MAPPED)) {
            struct fs_guard guard = fs_peer_guard(win->window, &win->peers[rank]);
            return fs_atomic_one(&guard, offset, element, op, source, result);
        }
        if (access == FS_ACCESS_MESSAGES &&
            send_one(win, rank, offset, action, layout.type, op, source, result))
            return FARSIDE_OK;
    }
    return update_any(call, action, win, rank, disp, source, layout, op, result);
}

static FS_COLD farside_status_t refuse(const char *call, const farside_win_t *win,
                                       farside_status_t refusal, const char *why, const char *value)
{
    farside_status_t status = fs_window_enter(call, win);
    return status == FARSIDE_OK ? FS_WINDOW_FAIL(win->window, refusal, "%s%s", why, value) : status;
}

/*
 * The commonest calls are tried first, with a constant size and op: a sum or a swap of 64 bits on
 * the mapped route. They call nothing, and so have few registers to save.
 */

static inline bool is_integer_word(const farside_type_t *type)
{
    return type == FARSIDE_INT64 || type == FARSIDE_UINT64;
}

static inline FS_ALWAYS_INLINE bool add_word(farside_win_t *win, int rank, uint64_t disp,
                                             const void *source, bool real, void *result)
{
    uint64_t offset;
    if (FS_UNLIKELY(source == NULL || fs_locate(win, rank, disp, 8, &offset) != FS_ACCESS_MAPPED))
        return false;
    struct fs_guard guard = fs_peer_guard(win->window, &win->peers[rank]);
    return fs_word_update(&guard, offset, 8, real, FARSIDE_OP_SUM, source, result);
}

static FS_NOINLINE farside_status_t accumulate_any(farside_win_t *win, int rank, uint64_t disp,
                                                   const void *source, size_t count,
                                                   const farside_type_t *type, farside_op_t op)
{
    return update("farside_accumulate", FS_ACTION_ACCUMULATE, win, rank, disp, source,
                  farside_layout(count, type), op, NULL);
}

/* A sum of one word that is not mapped, or whose stripe was held. */
static FS_NOINLINE farside_status_t send_sum(farside_win_t *win, int rank, uint64_t disp,
                                             const void *source, const farside_type_t *type)
{
    uint64_t offset;
    if (source != NULL && fs_locate(win, rank, disp, 8, &offset) == FS_ACCESS_MESSAGES &&
        !(win->window->hints & FARSIDE_HINT_SINGLE_INTEGERS) &&
        fs_send_at_once(win, rank,
                        (struct fs_short_head){offset, 8, FS_ACTION_ACCUMULATE, FARSIDE_OP_SUM,
                                               (uint8_t)(uintptr_t)type, 0},
                        source, NULL))
        return FARSIDE_OK;
    return accumulate_any(win, rank, disp, source, 1, type, FARSIDE_OP_SUM);
}

farside_status_t farside_accumulate(farside_win_t *win, int rank, uint64_t disp, const void *source,
                                    size_t count, const farside_type_t *type, farside_op_t op)
{
    if (count != 1 || op != FARSIDE_OP_SUM || (type != FARSIDE_DOUBLE && !is_integer_word(type)))
        return accumulate_any(win, rank, disp, source, count, type, op);
    if (FS_LIKELY(add_word(win, rank, disp, source, type == FARSIDE_DOUBLE, NULL)))
        return FARSIDE_OK;
    return send_sum(win, rank, disp, source, type);
}

farside_status_t farside_get_accumulate(farside_win_t *win, int rank, uint64_t disp,
                                        const void *source, size_t count,
                                        const farside_type_t *type, farside_op_t op, void *result)
{
    return update(__func__, FS_ACTION_FETCH, win, rank, disp, source, farside_layout(count, type),
                  op, result);
}

static FS_NOINLINE farside_status_t fetch_any(farside_win_t *win, int rank, uint64_t disp,
                                              const void *source, const farside_type_t *type,
                                              farside_op_t op, void *result)
{
    static const char call[] = "farside_fetch_and_op";
    if (FS_UNLIKELY(!fs_handle_is_predefined(type)))
        return refuse(call, win, FARSIDE_ERR_TYPE, "it needs a predefined type", "");
    return update(call, FS_ACTION_FETCH, win, rank, disp, source, farside_layout(1, type), op,
                  result);
}

farside_status_t farside_fetch_and_op(farside_win_t *win, int rank, uint64_t disp,
                                      const void *source, const farside_type_t *type,
                                      farside_op_t op, void *result)
{
    if (FS_LIKELY(op == FARSIDE_OP_SUM && is_integer_word(type) && result != NULL &&
                  add_word(win, rank, disp, source, false, result)))
        return FARSIDE_OK;
    return fetch_any(win, rank, disp, source, type, op, result);
}

static FS_NOINLINE farside_status_t swap_unmapped(farside_win_t *win, int rank, uint64_t disp,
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

    char operands[2 * sizeof(uint64_t)];
    size_t bytes = inline_bytes(type);
    if (rank != FARSIDE_NO_RANK) {
        fs_copy(operands, expected, bytes);
        fs_copy(operands + bytes, desired, bytes);
    }

    uint64_t offset;
    if (locate_one(win, rank, disp, type, &offset) == FS_ACCESS_MESSAGES && result != NULL &&
        send_one(win, rank, offset, FS_ACTION_SWAP, type, FARSIDE_OP_REPLACE, operands, result))
        return FARSIDE_OK;
    return update_any(call, FS_ACTION_SWAP, win, rank, disp, operands, farside_layout(1, type),
                      FARSIDE_OP_REPLACE, result);
}

static FS_NOINLINE farside_status_t swap_any(farside_win_t *win, int rank, uint64_t disp,
                                             const void *expected, const void *desired,
                                             const farside_type_t *type, void *result)
{
    uint64_t offset;
    const enum fs_element element = (enum fs_element)(uintptr_t)type;
    if (FS_UNLIKELY(locate_one(win, rank, disp, type, &offset) != FS_ACCESS_MAPPED ||
                    !fs_element_is_comparable(element) || expected == NULL || desired == NULL ||
                    result == NULL))
        return swap_unmapped(win, rank, disp, expected, desired, type, result);

    struct fs_guard guard = fs_peer_guard(win->window, &win->peers[rank]);
    return fs_atomic_compare_and_swap(&guard, offset, element, expected, desired, result);
}

farside_status_t farside_compare_and_swap(farside_win_t *win, int rank, uint64_t disp,
                                          const void *expected, const void *desired,
                                          const farside_type_t *type, void *result)
{
    uint64_t offset;
    if (FS_LIKELY(is_integer_word(type) && expected != NULL && desired != NULL && result != NULL &&
                  fs_locate(win, rank, disp, 8, &offset) == FS_ACCESS_MAPPED)) {
        struct fs_guard guard = fs_peer_guard(win->window, &win->peers[rank]);
        if (FS_LIKELY(fs_word_swap(&guard, offset, 8, expected, desired, result)))
            return FARSIDE_OK;
    }
    return swap_any(win, rank, disp, expected, desired, type, result);
}

farside_status_t farside_accumulate_typed(farside_win_t *win, int rank, uint64_t disp,
                                          farside_layout_t target, const void *source,
                                          farside_layout_t source_layout, farside_op_t op,
                                          farside_request_t **request)
{
    return fs_operate(win, &(struct fs_call_arguments){__func__, FS_ACTION_ACCUMULATE, op, rank,
                                                       disp, target, source_layout,
                                                       .source = source, .request = request});
}

farside_status_t farside_get_accumulate_typed(farside_win_t *win, int rank, uint64_t disp,
                                              farside_layout_t target, const void *source,
                                              farside_layout_t source_layout, farside_op_t op,
                                              void *result, farside_layout_t result_layout,
                                              farside_request_t **request)
{
    return fs_operate(win, &(struct fs_call_arguments){__func__, FS_ACTION_FETCH, op, rank, disp,
                                                       target, source_layout, result_layout, source,
                                                       result, .request = request});
}
