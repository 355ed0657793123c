#include "link/fill.h"

#define STAGE_BYTES (8 * FS_KIB)

/* Only the sender is timed. The neighbour then has to read memory, for which this adds a quarter.
 */
#define SURCHARGE_DIVISOR 4

enum way {
    THROUGH_CACHES,
    PAST_CACHES
};

static FS_NOINLINE void stage_and_stream(char *body, const struct fs_layout *layout,
                                         size_t position, size_t bytes, const void *buffer)
{
    _Alignas(FS_CACHE_LINE) char stage[STAGE_BYTES];
    for (size_t done = 0, step; done < bytes; done += step) {
        /* Each step ends on a line of the body, so that no line is written in both ways. */
        step = fs_min(bytes - done, sizeof stage - (uintptr_t)(body + done) % FS_CACHE_LINE);
        fs_layout_pack(layout, position + done, step, buffer, stage);
        if (step >= FS_CACHE_LINE)
            fs_copy_past_caches(body + done, stage, step);
        else
            memcpy(body + done, stage, step);
    }
}

void fs_fill(struct fs_fills *fills, char *body, const struct fs_layout *layout, size_t position,
             size_t bytes, const void *buffer)
{
    if (fills == NULL || bytes < FS_LEAST_WEIGHED_BYTES) {
        fs_layout_pack(layout, position, bytes, buffer, body);
        return;
    }

    struct fs_race *race =
        &fills->races[layout->dense][fs_race_class(bytes, FS_LEAST_WEIGHED_BYTES, 2)];
    bool is_timed;
    const enum way way = (enum way)fs_race_choose(race, &is_timed);
    const uint64_t start = is_timed ? fs_now_ns() : 0;
    if (way == THROUGH_CACHES)
        fs_layout_pack(layout, position, bytes, buffer, body);
    else if (layout->dense)
        fs_copy_past_caches(body, fs_address(buffer, layout->low + (int64_t)position), bytes);
    else
        stage_and_stream(body, layout, position, bytes, buffer);

    if (is_timed) {
        fs_full_fence();
        const uint64_t ns = fs_now_ns() - start;
        fs_race_report(race, way, bytes, way == PAST_CACHES ? ns + ns / SURCHARGE_DIVISOR : ns);
        fills->byte_ns[layout->dense] = race->costs[race->leader];
    }
}
