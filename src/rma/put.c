/* Put and get. */
#include "rma/operation.h"

static FS_COLD farside_status_t check_bytes(const char *call, enum fs_action action,
                                            farside_win_t *win, int rank, uint64_t disp,
                                            void *buffer, size_t bytes)
{
    const farside_layout_t layout = farside_layout(bytes, FARSIDE_BYTE);
    return fs_operate(win, &(struct fs_arguments){call, action, 0, rank, disp, layout, layout,
                                                  layout, buffer, buffer, .request = NULL});
}

static inline FS_ALWAYS_INLINE farside_status_t copy_bytes(const char *call, enum fs_action action,
                                                           farside_win_t *win, int rank,
                                                           uint64_t disp, void *buffer,
                                                           size_t bytes)
{
    uint64_t offset;
    const struct fs_segment *segment = fs_resolve(win, rank, disp, 0, bytes, &offset);
    if (FS_UNLIKELY(segment == NULL || buffer == NULL))
        return check_bytes(call, action, win, rank, disp, buffer, bytes);
    return fs_carry(call, win, segment,
                    (struct fs_operation){action, 0, FS_ELEMENT_BYTE, rank, offset, bytes,
                                          .source = buffer, .result = buffer},
                    NULL);
}

farside_status_t farside_put(farside_win_t *win, int rank, uint64_t disp, const void *source,
                             size_t bytes)
{
    return copy_bytes(__func__, FS_ACTION_PUT, win, rank, disp, (void *)source, bytes);
}

farside_status_t farside_get(farside_win_t *win, int rank, uint64_t disp, void *result,
                             size_t bytes)
{
    return copy_bytes(__func__, FS_ACTION_GET, win, rank, disp, result, bytes);
}

farside_status_t farside_put_typed(farside_win_t *win, int rank, uint64_t disp,
                                   farside_layout_t target, const void *source,
                                   farside_layout_t source_layout, farside_request_t **request)
{
    return fs_operate_typed(win, (struct fs_arguments){__func__, FS_ACTION_PUT, 0, rank, disp,
                                                       target, source_layout, .source = source,
                                                       .request = request});
}

farside_status_t farside_get_typed(farside_win_t *win, int rank, uint64_t disp,
                                   farside_layout_t target, void *result,
                                   farside_layout_t result_layout, farside_request_t **request)
{
    return fs_operate_typed(win, (struct fs_arguments){__func__, FS_ACTION_GET, 0, rank, disp,
                                                       target, .result_layout = result_layout,
                                                       .result = result, .request = request});
}
