/* Put and get. */
#include "rma/send.h"

static FS_NOINLINE farside_status_t put_unmapped(farside_win_t *win, int rank, uint64_t disp,
                                                 const void *source, size_t bytes)
{
    uint64_t offset;
    if (fs_locate(win, rank, disp, bytes, &offset) == FS_ACCESS_MESSAGES && source != NULL &&
        bytes <= FS_SHORT_BYTES &&
        fs_send_at_once(win, rank,
                        (struct fs_short_head){offset, (uint32_t)bytes, .action = FS_ACTION_PUT},
                        source, NULL))
        return FARSIDE_OK;

    farside_layout_t layout = farside_layout(bytes, FARSIDE_BYTE);
    return fs_operate(win, &(struct fs_call_arguments){"farside_put", FS_ACTION_PUT, .rank = rank,
                                                       .disp = disp, .target = layout,
                                                       .source_layout = layout, .source = source});
}

farside_status_t farside_put(farside_win_t *win, int rank, uint64_t disp, const void *source,
                             size_t bytes)
{
    uint64_t offset;
    if (FS_UNLIKELY(fs_locate(win, rank, disp, bytes, &offset) != FS_ACCESS_MAPPED ||
                    source == NULL))
        return put_unmapped(win, rank, disp, source, bytes);

    fs_copy(win->peers[rank].base + offset, source, bytes);
    return FARSIDE_OK;
}

static FS_NOINLINE farside_status_t get_unmapped(farside_win_t *win, int rank, uint64_t disp,
                                                 void *result, size_t bytes)
{
    uint64_t offset;
    if (fs_locate(win, rank, disp, bytes, &offset) == FS_ACCESS_MESSAGES && result != NULL &&
        bytes <= FS_SHORT_BYTES &&
        fs_send_at_once(win, rank,
                        (struct fs_short_head){offset, (uint32_t)bytes, .action = FS_ACTION_GET},
                        NULL, result))
        return FARSIDE_OK;

    farside_layout_t layout = farside_layout(bytes, FARSIDE_BYTE);
    return fs_operate(win, &(struct fs_call_arguments){"farside_get", FS_ACTION_GET, .rank = rank,
                                                       .disp = disp, .target = layout,
                                                       .result_layout = layout, .result = result});
}

farside_status_t farside_get(farside_win_t *win, int rank, uint64_t disp, void *result,
                             size_t bytes)
{
    uint64_t offset;
    if (FS_UNLIKELY(fs_locate(win, rank, disp, bytes, &offset) != FS_ACCESS_MAPPED ||
                    result == NULL))
        return get_unmapped(win, rank, disp, result, bytes);

    fs_copy(result, win->peers[rank].base + offset, bytes);
    return FARSIDE_OK;
}

farside_status_t farside_put_typed(farside_win_t *win, int rank, uint64_t disp,
                                   farside_layout_t target, const void *source,
                                   farside_layout_t source_layout, farside_request_t **request)
{
    return fs_operate(win, &(struct fs_call_arguments){__func__, FS_ACTION_PUT, .rank = rank,
                                                       .disp = disp, .target = target,
                                                       .source_layout = source_layout,
                                                       .source = source, .request = request});
}

farside_status_t farside_get_typed(farside_win_t *win, int rank, uint64_t disp,
                                   farside_layout_t target, void *result,
                                   farside_layout_t result_layout, farside_request_t **request)
{
    return fs_operate(win, &(struct fs_call_arguments){__func__, FS_ACTION_GET, .rank = rank,
                                                       .disp = disp, .target = target,
                                                       .result_layout = result_layout,
                                                       .result = result, .request = request});
}
