/*
 * Cuts ranges of addresses into spans, and joins free ones again. All bookkeeping is outside those
 * ranges, where a stray put can't reach it. Its owner serialises access.
 */
#ifndef FS_MEMORY_SPAN_H
#define FS_MEMORY_SPAN_H

#include "base/list.h"
#include "base/range.h"

struct fs_span {
    struct fs_range range;
    struct fs_span *before, *after; /* Its neighbours, or null at an end of the whole range. */
    void *owner;                    /* The same for all that are cut from one range. */
    bool is_free;
    size_t stale;            /* Roughly how many bytes of a free span may still have pages. */
    struct fs_list in_bin;   /* While it is free, and may be taken. */
    struct fs_list in_stale; /* While `stale` is not 0. */

    /* These are for the user of a span that is taken. */
    unsigned marks;
    uint64_t first_fork, end_fork;
};

#define FS_BINS_PER_DOUBLING 4
#define FS_BINS (64 * FS_BINS_PER_DOUBLING)

/* Free spans, by size. All zeroes is empty. */
struct fs_bins {
    uint64_t used[FS_BINS / 64]; /* A bin without its bit is empty, and its list is not valid. */
    struct fs_list lists[FS_BINS];
};

/* The stale spans, oldest first, and the sum of their stale bytes. */
struct fs_staleness {
    struct fs_list spans;
    size_t bytes;
};

/* Makes a span of a whole range, which counts as taken. It is null if memory has run out. */
struct fs_span *fs_span_create(struct fs_range range, void *owner);

/* Frees a span that is whole. */
void fs_span_destroy(struct fs_span *span, struct fs_staleness *staleness);

static inline bool fs_span_is_whole(const struct fs_span *span)
{
    return span->before == NULL && span->after == NULL;
}

/* Takes every span out of its bin. */
void fs_bins_clear(struct fs_bins *bins);

/* A free span that has room for `bytes` bytes at a multiple of `alignment`, or null. */
struct fs_span *fs_bins_find(struct fs_bins *bins, size_t bytes, size_t alignment);

/*
 * Takes such a piece out of a span, and leaves the rest of it free. It is null, and nothing has
 * changed, if memory has run out.
 */
struct fs_span *fs_span_take(struct fs_span *span, size_t bytes, size_t alignment,
                             struct fs_bins *bins, struct fs_staleness *staleness);

/*
 * Makes a span free and stale, and returns it joined with its free neighbours. If `bins` is null,
 * it can't be taken again.
 */
struct fs_span *fs_span_give(struct fs_span *span, struct fs_bins *bins,
                             struct fs_staleness *staleness);

void fs_span_set_stale(struct fs_span *span, size_t bytes, struct fs_staleness *staleness);

#endif
