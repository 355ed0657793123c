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
/* NOLINTEND(misc-unused-parameters) */
