/*
 * Linked into a copy of each example, to show that its check of its own answer can fail. These
 * stand in for some calls of the library, and lose rank 0's first operation.
 */
#include <dlfcn.h>
#include <farside.h>
#include <stdatomic.h>
#include <string.h>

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

/* The other ranks need the call, so only the part that rank 0 sends to itself is lost. */
farside_status_t farside_team_alltoallv(farside_team_t *team, const void *source,
                                        const size_t *sent, void *result, const size_t *received)
{
    __typeof__(farside_team_alltoallv) *real;
    *(void **)&real = dlsym(RTLD_NEXT, __func__);
    farside_status_t status = real(team, source, sent, result, received);
    if (is_lost())
        memset(result, 0, received[0]);
    return status;
}

/* The lost swap seems to succeed, or the caller would only try again. It is one of a pointer. */
farside_status_t farside_global_compare_and_swap(farside_ptr_t target, const void *expected,
                                                 const void *desired, const farside_type_t *type,
                                                 void *result, farside_request_t **request)
{
    __typeof__(farside_global_compare_and_swap) *real;
    *(void **)&real = dlsym(RTLD_NEXT, __func__);
    if (!is_lost())
        return real(target, expected, desired, type, result, request);
    memmove(result, expected, sizeof(farside_ptr_t));
    if (request != NULL)
        *request = NULL;
    return FARSIDE_OK;
}

/* Only a call that gets no answer is lost. */
farside_status_t farside_service_call(farside_service_t *service, int rank, unsigned function,
                                      const void *arguments, size_t argument_bytes, void *result,
                                      size_t result_bytes, farside_request_t **request)
{
    __typeof__(farside_service_call) *real;
    *(void **)&real = dlsym(RTLD_NEXT, __func__);
    if (result_bytes == 0 && request == NULL && is_lost())
        return FARSIDE_OK;
    return real(service, rank, function, arguments, argument_bytes, result, result_bytes, request);
}
