/* Accumulates on blocks that a type lists one by one, from and to packed buffers. */
#ifndef FS_ATOMIC_LISTED_H
#define FS_ATOMIC_LISTED_H

#include "atomic/kernel.h"
#include "atomic/stripe.h"
#include "base/range.h"
#include "datatype/cursor.h"

struct fs_listed_update {
    farside_op_t op;
    enum fs_element element;
    char *target;       /* What the listing's base counts from. */
    const char *source; /* Unused for a no-op. */
    char *result;       /* It may be null, but not for a no-op. */
};

/* The caller holds the stripes. A block that is listed twice is updated twice, in order. */
void fs_listed_apply(const struct fs_listed_update *update, const struct fs_listing *listing);

/*
 * Makes a no-op without the stripes of `reach`, in which all the blocks lie, and returns whether
 * its result can be kept. For any other op it does nothing.
 */
static inline bool fs_listed_try_reading(const struct fs_striped *striped, struct fs_range reach,
                                         const struct fs_listed_update *update,
                                         const struct fs_listing *listing)
{
    const uint64_t result = (uintptr_t)update->result - (uintptr_t)striped->base;
    if (update->op != FARSIDE_OP_NO_OP || result - reach.start < reach.bytes ||
        reach.start - result < fs_listing_bytes(listing))
        return false;
    const uint64_t set = fs_stripes_of(striped->striping, reach.start, reach.bytes);
    const uint64_t stamp = fs_stripes_stamp(striped->stripes, set);
    if (stamp != 0)
        fs_listed_apply(update, listing);
    return stamp != 0 && fs_stripes_have_rested(striped->stripes, set, stamp);
}

#endif
