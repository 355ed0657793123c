/*
 * The one atomicity rule. Every call of the accumulate family on a segment comes through here,
 * whether from its owner, from a rank that maps it, or from a message. Each holds the stripe locks
 * of the bytes that it touches, keyed by offset and taken in index order, unless it only reads. On
 * a window of single integers, each uses the CPU's atomics instead. Where the application uses
 * those too, an update of one integer uses both.
 *
 * Nothing here makes progress or allocates, and a holder waits for nothing but a later stripe.
 *
 * Callers have checked the range, the op and the types. Without stripes, they have also checked
 * that the target is one aligned 32- or 64-bit integer. Operands and results may be unaligned.
 */
#ifndef FS_ATOMIC_ATOMIC_H
#define FS_ATOMIC_ATOMIC_H

#include <string.h>

#include "atomic/kernel.h"
#include "atomic/stripe.h"

/* One end of an accumulate at the caller. A null `layout` means that `buffer` is packed. */
struct fs_operand {
    void *buffer;
    const struct fs_layout *layout;
};

struct fs_accumulate {
    uint64_t offset; /* Of the target layout, in the segment. */
    const struct fs_layout *target;
    size_t position, bytes; /* The part of the target's packed form to update: whole elements. */
    farside_op_t op;
    /* These hold only that part, from their own position 0. They may be one and the same. */
    const struct fs_operand *source; /* Unused for a no-op. */
    const struct fs_operand *result; /* Null unless the old values are wanted. */
    size_t done; /* It starts at 0. After a failure, it is how many of the bytes were updated. */
};

/* Atomic per element. It holds few stripes at a time, so long ones overlap with each other. */
farside_status_t fs_atomic_accumulate(const struct fs_striped *striped,
                                      struct fs_accumulate *accumulate);

/* Makes all of it if that is short and needs no wait, and returns whether it did. */
bool fs_atomic_try_accumulate(const struct fs_striped *striped,
                              const struct fs_accumulate *accumulate);

/* A shorter update is over before a waiter for its stripe could starve. */
#define FS_SHORT_UPDATE_BYTES FS_KIB

/* The most work between taking stripes and handing them over. */
#define FS_HOLD_BYTES (64 * FS_KIB)

/* An update of at most that many bytes, of packed elements of a dense type, in one register. */
struct fs_update {
    uint32_t bytes;
    uint16_t op, element;
};

static inline struct fs_update fs_update_of(farside_op_t op, enum fs_element element, size_t bytes)
{
    return (struct fs_update){(uint32_t)bytes, (uint16_t)op, (uint16_t)element};
}

/* ---- Blocks, which the public calls try inline ---------------------------------------------- */

static inline FS_ALWAYS_INLINE bool fs_update_is_short(const struct fs_striped *striped,
                                                       uint64_t offset, size_t bytes)
{
    return bytes < FS_SHORT_UPDATE_BYTES &&
           (offset ^ (offset + bytes - 1)) >> striped->striping.shift == 0;
}

/* Beyond this much of a block, asking for its lines costs a cached one more than it saves another.
 */
#define FS_CLAIMED_BYTES 512

/*
 * No load passes a lock, so without this a cache miss would start only after it. And a line that is
 * loaded first and then stored to crosses between the cores twice.
 */
static inline FS_ALWAYS_INLINE void fs_claim_lines(const char *target, size_t bytes)
{
    const size_t last = fs_min(bytes, FS_CLAIMED_BYTES) - 1;
    for (size_t at = 0; at < last; at += FS_CACHE_LINE)
        fs_prefetch_to_write(target + at);
    fs_prefetch_to_write(target + last);
}

/* The first two release the stripe. The first is for an op that computes, with no result. */
void fs_short_reduce(struct fs_stripe *held, char *target, struct fs_update update,
                     const void *source);
void fs_short_update(struct fs_stripe *held, char *target, struct fs_update update,
                     const void *source, void *result);
bool fs_short_read(const struct fs_stripe *stripe, const char *target, size_t bytes, void *result);

static inline FS_ALWAYS_INLINE bool fs_atomic_try_short(const struct fs_striped *striped,
                                                        uint64_t offset, struct fs_update update,
                                                        const void *source, void *result)
{
    struct fs_stripe *stripe = fs_stripe_at(striped, offset);
    char *target = fs_address(striped->base, (int64_t)offset);
    if (result != NULL && update.op == FARSIDE_OP_NO_OP &&
        FS_LIKELY(fs_short_read(stripe, target, update.bytes, result)))
        return true;

    fs_claim_lines(target, update.bytes);
    if (fs_is_in_one_line(offset, update.bytes)
            ? (stripe = fs_stripe_try_short(stripe, offset)) == NULL
            : !fs_stripe_try(stripe))
        return false;
    if (result == NULL && update.op < FARSIDE_OP_REPLACE)
        fs_short_reduce(stripe, target, update, source);
    else
        fs_short_update(stripe, target, update, source, result);
    return true;
}

bool fs_long_update(struct fs_stripe *stripes, uint64_t set, char *target, struct fs_update update,
                    const void *source, void *result);

/*
 * Makes an update if its stripes are free, and returns whether it did. That is several times faster
 * than setting up fs_atomic_accumulate(). `result` may be null, but not for a no-op.
 */
static inline FS_ALWAYS_INLINE bool fs_atomic_try_block(const struct fs_striped *striped,
                                                        uint64_t offset, struct fs_update update,
                                                        const void *source, void *result)
{
    if (FS_UNLIKELY(striped->stripes == NULL || source == result))
        return false;
    if (FS_LIKELY(fs_update_is_short(striped, offset, update.bytes)))
        return fs_atomic_try_short(striped, offset, update, source, result);
    return fs_long_update(striped->stripes, fs_stripes_of(striped->striping, offset, update.bytes),
                          fs_address(striped->base, (int64_t)offset), update, source, result);
}

#endif
