/*
 * Linked into a copy of each example, to show that its check of its own answer can fail. These
 * stand in for some calls of the library, and lose rank 0's first operation.
 */
#include <dlfcn.h>
#include <farside.h>
#include <stdatomic.h>

static bool is_lost(void)
{
    static atomic_size_t operations;
    return farside_rank() == 0 && operations++ == 0;
}

farside_status_t farside_accumulate(farside_win_t *win, int rank, uint64_t disp, const void *source,
                                    size_t count, const farside_type_t *type, farside_op_t op)
{
    __typeof__(farside_accumulate) *real;
    *(void **)&real = dlsym(RTLD_NEXT, __func__);
    return is_lost() ? FARSIDE_OK : real(win, rank, disp, source, count, type, op);
}

farside_status_t farside_put_typed(farside_win_t *win, int rank, uint64_t disp,
                                   farside_layout_t target, const void *source,
                                   farside_layout_t source_layout, farside_request_t **request)
{
    __typeof__(farside_put_typed) *real;
    *(void **)&real = dlsym(RTLD_NEXT, __func__);
    return is_lost() ? FARSIDE_OK : real(win, rank, disp, target, source, source_layout, request);
}

/* Only the data is lost, since without its signal the target would wait for ever. */
farside_status_t farside_put_signal(farside_win_t *win, int rank, uint64_t disp, const void *source,
                                    size_t bytes, farside_signal_t signal)
{
    __typeof__(farside_put_signal) *real;
    *(void **)&real = dlsym(RTLD_NEXT, __func__);
    return real(win, rank, disp, source, is_lost() ? 0 : bytes, signal);
}

farside_status_t farside_am_send(farside_ctx_t *ctx, int rank, unsigned handler, const void *header,
                                 size_t header_bytes, const void *payload, size_t payload_bytes)
{
    __typeof__(farside_am_send) *real;
    *(void **)&real = dlsym(RTLD_NEXT, __func__);
    return is_lost() ? FARSIDE_OK
                     : real(ctx, rank, handler, header, header_bytes, payload, payload_bytes);
}
