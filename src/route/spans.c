#include "route/spans.h"

static void start_end(struct fs_span_end *end, const struct fs_operation *operation,
                      enum fs_role role, const void *base)
{
    end->base = base;
    end->taken = 0;
    end->run = (struct fs_run){.bytes = operation->bytes, .count = operation->layouts == NULL};
    if (operation->layouts != NULL)
        fs_cursor_init(&end->cursor, &operation->layouts[role], 0);
}

void fs_spans_start(struct fs_spans *spans, const struct fs_operation *operation, char *segment)
{
    start_end(&spans->local, operation, fs_local_role(operation), fs_local_buffer(operation));
    start_end(&spans->remote, operation, FS_TARGET,
              fs_address(segment, (int64_t)operation->offset));
    spans->left = operation->bytes;
}

static size_t rest_of_block(struct fs_span_end *end)
{
    if (end->run.count == 0)
        fs_cursor_next(&end->cursor, SIZE_MAX, &end->run);
    return end->run.bytes - end->taken;
}

static void *take(struct fs_span_end *end, size_t bytes)
{
    void *address = fs_address(end->base, end->run.offset + (int64_t)end->taken);
    end->taken += bytes;
    if (end->taken == end->run.bytes) {
        end->taken = 0;
        if (--end->run.count > 0)
            end->run.offset += end->run.stride;
    }
    return address;
}

struct fs_span fs_spans_next(struct fs_spans *spans, size_t most)
{
    const size_t adjacent = fs_min(rest_of_block(&spans->local), rest_of_block(&spans->remote));
    const size_t bytes = fs_min(fs_min(spans->left, most), adjacent);
    spans->left -= bytes;
    return (struct fs_span){take(&spans->local, bytes), take(&spans->remote, bytes), bytes};
}

size_t fs_spans_typical_bytes(const struct fs_operation *operation)
{
    if (operation->layouts == NULL)
        return operation->bytes;
    return fs_min(fs_layout_block_bytes(&operation->layouts[FS_TARGET]),
                  fs_layout_block_bytes(&operation->layouts[fs_local_role(operation)]));
}
