/*
 * The accumulate family. Sums and swaps of one 64-bit word are by far the commonest, so the calls
 * first try those with a constant size and op. That is the same path with fewer tests left in it.
 */
#include "rma/operation.h"

static FS_NOINLINE farside_status_t accumulate(farside_win_t *win, int rank, uint64_t disp,
                                               const void *source, size_t count,
                                               const farside_type_t *type, farside_op_t op)
{
    const farside_layout_t layout = farside_layout(count, type);
    return fs_issue_typed(win, (struct fs_arguments){"farside_accumulate", FS_ACTION_ACCUMULATE, op,
                                                     rank, disp, layout, layout, .source = source});
}

static inline FS_ALWAYS_INLINE farside_status_t fetch(const char *call, farside_win_t *win,
                                                      int rank, uint64_t disp, const void *source,
                                                      farside_layout_t layout, farside_op_t op,
                                                      void *result)
{
    return fs_issue_typed(win, (struct fs_arguments){call, FS_ACTION_FETCH, op, rank, disp, layout,
                                                     layout, layout, source, .result = result});
}

static FS_COLD farside_status_t refuse(const char *call, const farside_win_t *win,
                                       farside_status_t refusal, const char *why, const char *value)
{
    const farside_status_t status = fs_window_enter(call, win);
    return status == FARSIDE_OK ? FS_WINDOW_FAIL(win->window, refusal, "%s%s", why, value) : status;
}

/* Sums and swaps treat the two alike. */
static inline bool is_integer_word(const farside_type_t *type)
{
    return type == FARSIDE_INT64 || type == FARSIDE_UINT64;
}

static inline FS_ALWAYS_INLINE const struct fs_segment *resolve_word(const farside_win_t *win,
                                                                     int rank, uint64_t disp,
                                                                     const void *source,
                                                                     uint64_t *offset)
{
    return FS_LIKELY(source != NULL) ? fs_resolve(win, rank, disp, 0, sizeof(uint64_t), offset)
                                     : NULL;
}

static FS_NOINLINE farside_status_t carry_sum(farside_win_t *win, int rank, uint64_t offset,
                                              const void *source, enum fs_element element)
{
    return fs_issue_block(
        "farside_accumulate", win,
        fs_word_to_update(FS_ACTION_ACCUMULATE, element, rank, offset, source, NULL, NULL), NULL);
}

farside_status_t farside_accumulate(farside_win_t *win, int rank, uint64_t disp, const void *source,
                                    size_t count, const farside_type_t *type, farside_op_t op)
{
    const struct fs_segment *segment;
    uint64_t offset;
    if (count != 1 || op != FARSIDE_OP_SUM || (type != FARSIDE_DOUBLE && !is_integer_word(type)) ||
        (segment = resolve_word(win, rank, disp, source, &offset)) == NULL)
        return accumulate(win, rank, disp, source, count, type, op);

    const enum fs_element element = type == FARSIDE_DOUBLE ? FS_ELEMENT_DOUBLE : FS_ELEMENT_INT64;
    if (fs_try_plainly(
            win, segment,
            fs_word_to_update(FS_ACTION_ACCUMULATE, element, rank, offset, source, NULL, NULL)))
        return FARSIDE_OK;
    return carry_sum(win, rank, offset, source, element);
}

farside_status_t farside_get_accumulate(farside_win_t *win, int rank, uint64_t disp,
                                        const void *source, size_t count,
                                        const farside_type_t *type, farside_op_t op, void *result)
{
    return fetch(__func__, win, rank, disp, source, farside_layout(count, type), op, result);
}

static FS_NOINLINE farside_status_t fetch_one(farside_win_t *win, int rank, uint64_t disp,
                                              const void *source, const farside_type_t *type,
                                              farside_op_t op, void *result)
{
    static const char call[] = "farside_fetch_and_op";
    if (FS_UNLIKELY(!fs_handle_is_predefined(type)))
        return refuse(call, win, FARSIDE_ERR_TYPE, "it needs a predefined type", "");
    return fetch(call, win, rank, disp, source, farside_layout(1, type), op, result);
}

static FS_NOINLINE farside_status_t carry_fetch(farside_win_t *win, int rank, uint64_t offset,
                                                const void *source, void *result)
{
    return fs_issue_block(
        "farside_fetch_and_op", win,
        fs_word_to_update(FS_ACTION_FETCH, FS_ELEMENT_INT64, rank, offset, source, result, NULL),
        NULL);
}

farside_status_t farside_fetch_and_op(farside_win_t *win, int rank, uint64_t disp,
                                      const void *source, const farside_type_t *type,
                                      farside_op_t op, void *result)
{
    const struct fs_segment *segment;
    uint64_t offset;
    if (op != FARSIDE_OP_SUM || !is_integer_word(type) || result == NULL ||
        (segment = resolve_word(win, rank, disp, source, &offset)) == NULL)
        return fetch_one(win, rank, disp, source, type, op, result);
    if (fs_try_plainly(win, segment,
                       fs_word_to_update(FS_ACTION_FETCH, FS_ELEMENT_INT64, rank, offset, source,
                                         result, NULL)))
        return FARSIDE_OK;
    return carry_fetch(win, rank, offset, source, result);
}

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
                                               void *result)
{
    return fs_issue_block("farside_compare_and_swap", win,
                          fs_word_to_update(FS_ACTION_SWAP, FS_ELEMENT_INT64, rank, offset, desired,
                                            result, expected),
                          NULL);
}

farside_status_t farside_compare_and_swap(farside_win_t *win, int rank, uint64_t disp,
                                          const void *expected, const void *desired,
                                          const farside_type_t *type, void *result)
{
    const struct fs_segment *segment;
    uint64_t offset;
    if (!is_integer_word(type) || expected == NULL || result == NULL ||
        (segment = resolve_word(win, rank, disp, desired, &offset)) == NULL)
        return swap(win, rank, disp, expected, desired, type, result);
    if (fs_try_plainly(win, segment,
                       fs_word_to_update(FS_ACTION_SWAP, FS_ELEMENT_INT64, rank, offset, desired,
                                         result, expected)))
        return FARSIDE_OK;
    return carry_swap(win, rank, offset, expected, desired, result);
}

farside_status_t farside_accumulate_typed(farside_win_t *win, int rank, uint64_t disp,
                                          farside_layout_t target, const void *source,
                                          farside_layout_t source_layout, farside_op_t op,
                                          farside_request_t **request)
{
    return fs_issue_typed(win, (struct fs_arguments){__func__, FS_ACTION_ACCUMULATE, op, rank, disp,
                                                     target, source_layout, .source = source,
                                                     .request = request});
}

farside_status_t farside_get_accumulate_typed(farside_win_t *win, int rank, uint64_t disp,
                                              farside_layout_t target, const void *source,
                                              farside_layout_t source_layout, farside_op_t op,
                                              void *result, farside_layout_t result_layout,
                                              farside_request_t **request)
{
    return fs_issue_typed(win, (struct fs_arguments){__func__, FS_ACTION_FETCH, op, rank, disp,
                                                     target, source_layout, result_layout, source,
                                                     result, .request = request});
}
