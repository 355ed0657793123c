/* The general accumulate, and what it shares with those that are made at once. */
#ifndef FS_ATOMIC_JOB_H
#define FS_ATOMIC_JOB_H

#include "atomic/atomic.h"

/* How far the rows that take stripes together may be spread. */
#define FS_HOLD_SPAN (256 * FS_KIB)

/* fs_atomic_accumulate(), for any length and layout. */
farside_status_t fs_atomic_run_job(const struct fs_striped *striped,
                                   struct fs_accumulate *accumulate);

static inline uint64_t fs_stripes_at(const struct fs_striped *striped, const void *start,
                                     size_t bytes)
{
    return fs_stripes_of(striped->striping, (uintptr_t)start - (uintptr_t)striped->base, bytes);
}

static inline uint64_t fs_rows_distance(struct fs_rows rows)
{
    return rows.stride < 0 ? -(uint64_t)rows.stride : (uint64_t)rows.stride;
}

/* The stripes that `shape.rows` rows touch, and no others. */
static inline uint64_t fs_stripes_of_rows(const struct fs_striped *striped, struct fs_rows rows,
                                          struct fs_shape shape)
{
    uint64_t distance = fs_rows_distance(rows);
    char *lowest = rows.start + (rows.stride < 0 ? rows.stride * (int64_t)(shape.rows - 1) : 0);
    if (distance >> striped->striping.shift == 0)
        return fs_stripes_at(striped, lowest, distance * (shape.rows - 1) + shape.bytes);

    uint64_t stripes = 0;
    for (size_t row = 0; row < shape.rows; row++)
        stripes |= fs_stripes_at(striped, lowest + row * distance, shape.bytes);
    return stripes;
}

/*
 * Copies rows without their stripes, and returns whether the copy can be kept. It never
 * overwrites its target, which a second try would need.
 */
static inline FS_ALWAYS_INLINE bool fs_stripes_read_rows(const struct fs_stripe *stripes,
                                                         uint64_t set, const struct fs_rows *result,
                                                         const struct fs_rows *target,
                                                         struct fs_shape shape)
{
    const uint64_t stamp = fs_stripes_stamp(stripes, set);
    if (stamp == 0 || fs_overlap(result->start, target->start, shape.bytes))
        return false;
    fs_kernel_copy_rows(result, target, shape);
    return fs_stripes_have_rested(stripes, set, stamp);
}

/* Releases stripes under which `work` bytes have been updated. */
static inline void fs_stripes_let_go(struct fs_stripe *stripes, uint64_t set, size_t work)
{
    if (work >= FS_SHORT_UPDATE_BYTES)
        fs_stripes_hand_over(stripes, set);
    else
        fs_stripes_release(stripes, set);
}

#endif
