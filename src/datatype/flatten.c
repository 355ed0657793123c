/* The public face of flattening: the checks in front of the cursor and of packing. */
#include "base/error.h"
#include "datatype/cursor.h"

static farside_status_t check_range(const char *call, farside_layout_t given, size_t position,
                                    size_t bytes, struct fs_layout *layout)
{
    farside_status_t status = fs_layout_check("given", given, layout);
    if (status == FARSIDE_OK && (position > layout->bytes || bytes > layout->bytes - position))
        return FS_FAIL(FARSIDE_ERR_ARG,
                       "%s: %zu bytes from position %zu are outside a packed form of %zu bytes",
                       call, bytes, position, layout->bytes);
    return status;
}

static farside_status_t check_packing(const char *call, farside_layout_t given, size_t position,
                                      size_t bytes, const void *buffer, const void *packed,
                                      struct fs_layout *layout)
{
    farside_status_t status = check_range(call, given, position, bytes, layout);
    if (status != FARSIDE_OK || bytes == 0)
        return status;
    if (packed == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the %zu packed bytes are at null", call, bytes);
    if (buffer == NULL && layout->low < FS_FIRST_ADDRESS)
        return FS_FAIL(FARSIDE_ERR_ARG,
                       "%s: the buffer is null, and the type's offset %lld is not an address", call,
                       (long long)layout->low);
    return FARSIDE_OK;
}

farside_status_t farside_type_pack(farside_layout_t layout, size_t position, size_t bytes,
                                   const void *buffer, void *packed)
{
    struct fs_layout checked;
    farside_status_t status =
        check_packing(__func__, layout, position, bytes, buffer, packed, &checked);
    if (status == FARSIDE_OK)
        fs_layout_pack(&checked, position, bytes, buffer, packed);
    return status;
}

farside_status_t farside_type_unpack(farside_layout_t layout, size_t position, size_t bytes,
                                     const void *packed, void *buffer)
{
    struct fs_layout checked;
    farside_status_t status =
        check_packing(__func__, layout, position, bytes, buffer, packed, &checked);
    if (status == FARSIDE_OK)
        fs_layout_unpack(&checked, position, bytes, packed, buffer);
    return status;
}

/* Returns the number of blocks listed. It looks one block ahead, so the last is complete too. */
static size_t list_blocks(const struct fs_layout *layout, size_t *position, size_t capacity,
                          farside_block_t *blocks)
{
    struct fs_cursor cursor;
    struct fs_run run;
    size_t count = 0;
    int64_t end = 0;

    fs_cursor_init(&cursor, layout, *position);
    while (fs_cursor_next(&cursor, SIZE_MAX, &run)) {
        for (size_t i = 0; i < run.count; i++) {
            int64_t offset = run.offset + (int64_t)i * run.stride;
            if (count > 0 && offset == end)
                blocks[count - 1].bytes += run.bytes;
            else if (count < capacity)
                blocks[count++] = (farside_block_t){offset, run.bytes};
            else
                return count;
            end = offset + (int64_t)run.bytes;
            *position += run.bytes;
        }
    }
    return count;
}

farside_status_t farside_type_blocks(farside_layout_t layout, size_t *position, size_t capacity,
                                     farside_block_t *blocks, size_t *count)
{
    if (position == NULL || count == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the pointer to the %s is null", __func__,
                       position == NULL ? "position" : "count");
    if (blocks == NULL && capacity > 0)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the room for %zu blocks is null", __func__, capacity);

    struct fs_layout checked;
    farside_status_t status = check_range(__func__, layout, *position, 0, &checked);
    if (status == FARSIDE_OK)
        *count = list_blocks(&checked, position, capacity, blocks);
    return status;
}
