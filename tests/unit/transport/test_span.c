/* Spans: whatever is taken and given, they tile their range, and free ones never adjoin. */
#include "../check.h"
#include "memory/span.h"

#define START ((uint64_t)1 << 30)
#define BYTES ((uint64_t)1 << 22)

static void check_tiling(const struct fs_span *span, const struct fs_staleness *staleness)
{
    while (span->before != NULL)
        span = span->before;
    uint64_t end = START;
    size_t stale = 0;
    for (; span != NULL; span = span->after) {
        CHECK(span->range.start == end && span->range.bytes > 0);
        CHECK(span->after == NULL ||
              (span->after->before == span && !(span->is_free && span->after->is_free)));
        CHECK(span->stale <= (span->is_free ? span->range.bytes : 0));
        CHECK(fs_list_empty(&span->in_bin) != span->is_free);
        end += span->range.bytes;
        stale += span->stale;
    }
    CHECK(end == START + BYTES && stale == staleness->bytes);
}

static void take_and_give(uint64_t *state)
{
    static struct fs_bins bins;
    struct fs_staleness staleness = {0};
    struct fs_span *taken[64] = {NULL};
    fs_list_init(&staleness.spans);
    struct fs_span *last =
        fs_span_give(fs_span_create((struct fs_range){START, BYTES}, NULL), &bins, &staleness);

    for (int turn = 0; turn < 2000; turn++) {
        struct fs_span **slot = &taken[random_below(state, FS_COUNT_OF(taken))];
        if (*slot != NULL)
            check_tiling(fs_span_give(*slot, &bins, &staleness), &staleness);

        /* All of them together, with their gaps, fill less than the range. */
        const size_t bytes =
            FS_CACHE_LINE * (1 + random_below(state, 1U << random_below(state, 9)));
        const size_t alignment = (size_t)FS_CACHE_LINE << random_below(state, 7);
        struct fs_span *found = fs_bins_find(&bins, bytes, alignment);
        CHECK(found != NULL && found->is_free);
        *slot = fs_span_take(found, bytes, alignment, &bins, &staleness);
        CHECK((*slot)->range.bytes == bytes && (*slot)->range.start % alignment == 0);
        check_tiling(*slot, &staleness);
    }

    for (size_t i = 0; i < FS_COUNT_OF(taken); i++)
        last = taken[i] != NULL ? fs_span_give(taken[i], &bins, &staleness) : last;
    CHECK(fs_span_is_whole(last) && fs_bins_find(&bins, BYTES, FS_CACHE_LINE) == last);
    CHECK(fs_bins_find(&bins, BYTES + FS_CACHE_LINE, FS_CACHE_LINE) == NULL);
    fs_span_destroy(last, &staleness);
    CHECK(staleness.bytes == 0 && fs_list_empty(&staleness.spans));
}

Test(span, spans_tile_their_range_and_join_again)
{
    for_seeds(40, take_and_give);
}
