/*
 * The arithmetic of sizes and bounds. Every step is checked, and a failed check sticks in
 * `overflow`, so a chain of steps needs one test at its end. Without overflow, the size, each bound
 * and the distance between a pair of bounds all fit an int64_t.
 */
#ifndef FS_DATATYPE_BOUNDS_H
#define FS_DATATYPE_BOUNDS_H

#include "base/util.h"

/* For markers, `high` may lie below `low`. */
struct fs_span {
    int64_t low, high;
};

/* Zeroed, it describes an empty typemap. */
struct fs_bounds {
    int64_t bytes;
    struct fs_span data;    /* Zero unless there are bytes. */
    struct fs_span markers; /* MPI's lowest lb_marker and highest ub_marker. Zero unless marked. */
    bool marked;
    bool overflow;
};

static inline bool fs_bounds_empty(const struct fs_bounds *bounds)
{
    return bounds->bytes == 0 && !bounds->marked;
}

/* These two return whether they overflowed. */
static inline bool fs_span_move(struct fs_span *span, int64_t low_by, int64_t high_by)
{
    int64_t length;
    return __builtin_add_overflow(span->low, low_by, &span->low) ||
           __builtin_add_overflow(span->high, high_by, &span->high) ||
           __builtin_sub_overflow(span->high, span->low, &length);
}

static inline bool fs_span_join(struct fs_span *span, bool is_set, struct fs_span other)
{
    if (!is_set || other.low < span->low)
        span->low = other.low;
    if (!is_set || other.high > span->high)
        span->high = other.high;
    return fs_span_move(span, 0, 0);
}

static inline void fs_bounds_move(struct fs_bounds *bounds, int64_t low_by, int64_t high_by)
{
    if (bounds->bytes != 0)
        bounds->overflow |= fs_span_move(&bounds->data, low_by, high_by);
    if (bounds->marked)
        bounds->overflow |= fs_span_move(&bounds->markers, low_by, high_by);
}

/* Moves by `steps * unit` bytes, which it returns. An empty typemap stays where it is. */
static inline int64_t fs_bounds_shift(struct fs_bounds *bounds, int64_t steps, int64_t unit)
{
    int64_t shift;
    if (fs_bounds_empty(bounds))
        return 0;
    bounds->overflow |= __builtin_mul_overflow(steps, unit, &shift);
    fs_bounds_move(bounds, shift, shift);
    return shift;
}

/* Makes `count` copies, each `stride` bytes after the last. */
static inline void fs_bounds_repeat(struct fs_bounds *bounds, size_t count, int64_t stride)
{
    if (count == 0) {
        *bounds = (struct fs_bounds){0};
    } else if (count > 1 && !fs_bounds_empty(bounds)) {
        int64_t reach;
        bounds->overflow |= __builtin_mul_overflow(count - 1, stride, &reach);
        fs_bounds_move(bounds, reach < 0 ? reach : 0, reach < 0 ? 0 : reach);
        bounds->overflow |= __builtin_mul_overflow(bounds->bytes, count, &bounds->bytes);
    }
}

static inline void fs_bounds_join(struct fs_bounds *bounds, const struct fs_bounds *other)
{
    bounds->overflow |= other->overflow;
    if (other->bytes != 0) {
        bounds->overflow |= fs_span_join(&bounds->data, bounds->bytes != 0, other->data);
        bounds->overflow |= __builtin_add_overflow(bounds->bytes, other->bytes, &bounds->bytes);
    }
    if (other->marked) {
        bounds->overflow |= fs_span_join(&bounds->markers, bounds->marked, other->markers);
        bounds->marked = true;
    }
}

/* Replaces the markers. */
static inline void fs_bounds_mark(struct fs_bounds *bounds, int64_t lower_bound, int64_t extent)
{
    bounds->marked = true;
    bounds->markers = (struct fs_span){lower_bound, lower_bound};
    bounds->overflow |= fs_span_move(&bounds->markers, 0, extent);
}

/* MPI's lower and upper bound: the markers, or else the data, padded to `alignment`. */
static inline struct fs_span fs_bounds_outer(struct fs_bounds *bounds, unsigned alignment)
{
    if (bounds->marked)
        return bounds->markers;

    struct fs_span span = bounds->data;
    uint64_t padding = ((uint64_t)span.low - (uint64_t)span.high) & (alignment - 1);
    bounds->overflow |= fs_span_move(&span, 0, (int64_t)padding);
    return span;
}

#endif
