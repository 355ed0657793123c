#include "types.h"

#include <inttypes.h>

farside_type_info_t info_of(const farside_type_t *type)
{
    farside_type_info_t info = {.size = sizeof info};
    OK(farside_type_info(type, &info));
    return info;
}

struct fs_layout layout_of(size_t count, const farside_type_t *type)
{
    struct fs_layout layout;
    OK(fs_layout_check("test", farside_layout(count, type), &layout));
    return layout;
}

unsigned char *serialized(const farside_type_t *type, size_t *bytes)
{
    size_t written;
    OK(farside_type_serialize(type, 0, NULL, bytes));
    unsigned char *data = must_allocate(*bytes, 1);
    OK(farside_type_serialize(type, *bytes, data, &written));
    CHECK(written == *bytes);
    return data;
}

void check_bounds(const farside_type_t *type, size_t bytes, int64_t lower_bound, int64_t extent)
{
    farside_type_info_t info = info_of(type);
    cr_assert(info.bytes == bytes && info.lower_bound == lower_bound && info.extent == extent,
              "%zu bytes, lower bound %" PRId64 " and extent %" PRId64 ", not %zu, %" PRId64
              " and %" PRId64,
              info.bytes, info.lower_bound, info.extent, bytes, lower_bound, extent);
}

void check_block_list(farside_layout_t layout, size_t position, const farside_block_t *expected,
                      size_t count)
{
    for (size_t i = 0; i <= count; i++) {
        farside_block_t block;
        size_t listed;
        OK(farside_type_blocks(layout, &position, 1, &block, &listed));
        cr_assert_eq(listed, i < count, "block %zu of %zu", i, count);
        if (i < count)
            cr_assert(block.offset == expected[i].offset && block.bytes == expected[i].bytes,
                      "block %zu has %zu bytes at %" PRId64, i, block.bytes, block.offset);
    }
}

static farside_type_t *kept[512];
static size_t kept_count;

farside_type_t **next_type(void)
{
    CHECK(kept_count < FS_COUNT_OF(kept));
    return &kept[kept_count];
}

farside_type_t *keep_type(farside_status_t status)
{
    OK(status);
    OK(farside_type_commit(kept[kept_count]));
    return kept[kept_count++];
}

void free_types(void)
{
    while (kept_count > 0)
        OK(farside_type_free(kept[--kept_count]));
}
