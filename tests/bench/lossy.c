/* Operations that lose their data. Linked into farside-bench, they must make its checks fail. */
#include <farside.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* NOLINTBEGIN(misc-unused-parameters): the signatures are the library's */
farside_status_t farside_put(farside_win_t *win, int rank, uint64_t disp, const void *source,
                             size_t bytes)
{
    return FARSIDE_OK;
}

farside_status_t farside_get(farside_win_t *win, int rank, uint64_t disp, void *result,
                             size_t bytes)
{
    return FARSIDE_OK;
}

farside_status_t farside_accumulate(farside_win_t *win, int rank, uint64_t disp, const void *source,
                                    size_t count, const farside_type_t *type, farside_op_t op)
{
    return FARSIDE_OK;
}

farside_status_t farside_fetch_and_op(farside_win_t *win, int rank, uint64_t disp,
                                      const void *source, const farside_type_t *type,
                                      farside_op_t op, void *result)
{
    return FARSIDE_OK;
}

/* These two must still arrive, or the other rank would wait for ever. */
farside_status_t farside_put_signal(farside_win_t *win, int rank, uint64_t disp, const void *source,
                                    size_t bytes, farside_signal_t signal)
{
    farside_layout_t nothing = farside_layout(0, FARSIDE_BYTE);
    return farside_put_signal_typed(win, rank, disp, nothing, source, nothing, signal, NULL);
}

farside_status_t farside_am_send(farside_ctx_t *ctx, int rank, unsigned handler, const void *header,
                                 size_t header_bytes, const void *payload, size_t payload_bytes)
{
    return farside_am_send_typed(ctx, rank, handler, NULL, 0, &(uint64_t){0},
                                 farside_layout(1, FARSIDE_UINT64), NULL);
}
/* NOLINTEND(misc-unused-parameters) */
