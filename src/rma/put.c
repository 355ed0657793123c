/* Put and get. */
#include "rma/derived.h"

static FS_NOINLINE farside_status_t carry_put(farside_win_t *win, int rank, uint64_t offset,
                                              void *source, size_t bytes)
{
    return fs_issue_block("farside_put", win,
                          fs_block_to_copy(FS_ACTION_PUT, rank, offset, source, bytes), NULL);
}

static FS_NOINLINE farside_status_t carry_get(farside_win_t *win, int rank, uint64_t offset,
                                              void *result, size_t bytes)
{
    return fs_issue_block("farside_get", win,
                          fs_block_to_copy(FS_ACTION_GET, rank, offset, result, bytes), NULL);
}

static FS_COLD farside_status_t check_bytes(farside_win_t *win, int rank, uint64_t disp,
                                            void *buffer, size_t bytes, enum fs_action action)
{
    const char *call = action == FS_ACTION_PUT ? "farside_put" : "farside_get";
    const farside_layout_t layout = farside_layout(bytes, FARSIDE_BYTE);
    return fs_check_and_issue(win,
                              &(struct fs_arguments){call, action, 0, rank, disp, layout, layout,
                                                     layout, buffer, buffer, .request = NULL});
}

static inline FS_ALWAYS_INLINE farside_status_t copy_bytes(farside_win_t *win, int rank,
                                                           uint64_t disp, void *buffer,
                                                           size_t bytes, enum fs_action action)
{
    uint64_t offset = 0;
    const struct fs_segment *segment = fs_resolve(win, rank, disp, 0, bytes, &offset);
    if (FS_UNLIKELY(segment == NULL || buffer == NULL))
        return check_bytes(win, rank, disp, buffer, bytes, action);
    if (fs_try_plainly(win, segment, fs_block_to_copy(action, rank, offset, buffer, bytes)))
        return FARSIDE_OK;
    return (action == FS_ACTION_PUT ? carry_put : carry_get)(win, rank, offset, buffer, bytes);
}

farside_status_t farside_put(farside_win_t *win, int rank, uint64_t disp, const void *source,
                             size_t bytes)
{
    return copy_bytes(win, rank, disp, (void *)source, bytes, FS_ACTION_PUT);
}

farside_status_t farside_get(farside_win_t *win, int rank, uint64_t disp, void *result,
                             size_t bytes)
{
    return copy_bytes(win, rank, disp, result, bytes, FS_ACTION_GET);
}

/* ---- Any types, and requests ---------------------------------------------------------------- */

#define TYPED_PUT                                                                                  \
    ((struct fs_arguments){"farside_put_typed", FS_ACTION_PUT, 0, rank, disp, target,              \
                           source_layout, .source = source, .request = request})
#define TYPED_GET                                                                                  \
    ((struct fs_arguments){"farside_get_typed", FS_ACTION_GET, 0, rank, disp, target,              \
                           .result_layout = result_layout, .result = result, .request = request})

static FS_NOINLINE farside_status_t put_derived(farside_win_t *win, int rank, uint64_t disp,
                                                farside_layout_t target, const void *source,
                                                farside_layout_t source_layout,
                                                farside_request_t **request)
{
    return fs_issue_derived(win, TYPED_PUT);
}

farside_status_t farside_put_typed(farside_win_t *win, int rank, uint64_t disp,
                                   farside_layout_t target, const void *source,
                                   farside_layout_t source_layout, farside_request_t **request)
{
    farside_status_t status;
    return fs_try_blocks(win, TYPED_PUT, &status)
               ? status
               : put_derived(win, rank, disp, target, source, source_layout, request);
}

static FS_NOINLINE farside_status_t get_derived(farside_win_t *win, int rank, uint64_t disp,
                                                farside_layout_t target, void *result,
                                                farside_layout_t result_layout,
                                                farside_request_t **request)
{
    return fs_issue_derived(win, TYPED_GET);
}

farside_status_t farside_get_typed(farside_win_t *win, int rank, uint64_t disp,
                                   farside_layout_t target, void *result,
                                   farside_layout_t result_layout, farside_request_t **request)
{
    farside_status_t status;
    return fs_try_blocks(win, TYPED_GET, &status)
               ? status
               : get_derived(win, rank, disp, target, result, result_layout, request);
}
