/* The accumulate with a scale factor. The origin multiplies a copy, and adds that to the target. */
#include "rma/operation.h"
#include "window/device.h"

/* A target that is one block takes the copy in pieces, which stay in the cache. */
#define PIECE_BYTES (128 * FS_KIB)
#define TILE_BYTES FS_KIB

/* The kernels take a row of factors, so the scale is repeated in a tile. */
static void multiply(char *data, size_t bytes, const struct farside_type *element,
                     const void *scale)
{
    char tile[TILE_BYTES];
    for (size_t at = 0; at < fs_min(bytes, TILE_BYTES); at += element->bytes)
        memcpy(tile + at, scale, element->bytes);
    for (size_t at = 0; at < bytes; at += TILE_BYTES)
        fs_kernel_reduce_bytes(FARSIDE_OP_PROD, element->element, data + at, tile,
                               fs_min(bytes - at, TILE_BYTES));
}

/* Returns once the source may be reused. The operation has passed its check. */
static farside_status_t add(struct farside_win *win, struct fs_operation *operation)
{
    farside_request_t *request = NULL;
    const farside_status_t status = fs_issue(
        fs_call, win, fs_segment_gate(fs_view_segment(win, operation->rank)), operation, &request);
    return request != NULL ? fs_request_wait(&request) : status;
}

static farside_status_t add_pieces(struct farside_win *win, const struct fs_arguments *given,
                                   struct fs_layout *layouts, const void *scale, char *copy,
                                   size_t capacity)
{
    const struct fs_layout source = layouts[FS_SOURCE];
    const struct fs_layout *target = &layouts[FS_TARGET];
    const enum fs_element element = source.type->element;
    const uint64_t offset = given->disp * fs_view_segment(win, given->rank)->unit;
    struct fs_device *device = NULL;
    farside_status_t status = fs_window_inspects_buffers(win->window)
                                  ? fs_device_find("source", given->source, &source, &device, NULL)
                                  : FARSIDE_OK;
    layouts[FS_SOURCE] = fs_block_layout(element, source.bytes);
    size_t done = 0;
    while (status == FARSIDE_OK && done < source.bytes) {
        const size_t bytes = fs_min(source.bytes - done, capacity);
        if ((status = fs_device_pack(device, &source, done, bytes, given->source, copy)) !=
            FARSIDE_OK)
            break;
        multiply(copy, bytes, &fs_predefined_types[element], scale);

        struct fs_operation operation = {FS_ACTION_ACCUMULATE,
                                         FARSIDE_OP_SUM,
                                         element,
                                         given->rank,
                                         target->dense ? offset + (uint64_t)target->low + done
                                                       : offset,
                                         bytes,
                                         copy,
                                         .layouts = target->dense ? NULL : layouts};
        if ((status = add(win, &operation)) == FARSIDE_OK)
            done += bytes;
    }
    return done == 0 ? status : fs_route_leave(win, fs_window_break(win->window, status));
}

farside_status_t farside_accumulate_scaled(farside_win_t *win, int rank, uint64_t disp,
                                           farside_layout_t target, const void *source,
                                           farside_layout_t source_layout, const void *scale)
{
    const struct fs_arguments given = {__func__, FS_ACTION_ACCUMULATE, FARSIDE_OP_SUM,  rank, disp,
                                       target,   source_layout,        .source = source};
    struct fs_layout layouts[FS_ROLES] = {0};
    farside_status_t status = fs_check_only(win, &given, layouts);
    const size_t bytes = layouts[FS_SOURCE].bytes;
    if (status != FARSIDE_OK || bytes == 0)
        return status;
    if (scale == NULL)
        return FS_WINDOW_FAIL(win->window, FARSIDE_ERR_ARG, "the scale is null");
    if ((status = fs_check_on_host("scale", scale, 1)) != FARSIDE_OK)
        return status;

    /* A target that has regions may refuse a later piece, so it gets all or nothing. */
    const bool in_pieces = layouts[FS_TARGET].dense && !fs_view_segment(win, rank)->has_regions;
    const size_t capacity = in_pieces ? fs_min(bytes, PIECE_BYTES) : bytes;
    char *copy = malloc(capacity);
    if (copy == NULL)
        return FS_FAIL_MEMORY("a scaled copy of the source");
    status = add_pieces(win, &given, layouts, scale, copy, capacity);
    free(copy);
    return status;
}
