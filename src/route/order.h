/*
 * What may overtake what, on one lane. Nothing outside this file and order.c works that out.
 *
 * An operation is either records or a copy. The target runs records in order. A copy is a transfer
 * by the network or the kernel, or a long get or rendezvous, which the target finishes after it has
 * run the record. Copies keep no order, so there are three rules:
 *
 * 1. A record that must follow earlier operations waits for the copies: fs_order_await_copies().
 * 2. A copy waits for the grant, and for the records that trail: fs_order_await_records().
 * 3. Records may follow a claim before it is granted, but only as many as the target will park:
 *    fs_order_admit().
 *
 * Records trail if a call has promised that they come first, and has returned before the target
 * confirmed them.
 */
#ifndef FS_ROUTE_ORDER_H
#define FS_ROUTE_ORDER_H

#include "route/lane.h"

/* A shorter copy loses more by waiting for its order than by going as records. */
#define FS_WORTH_A_WAIT (64 * FS_KIB)

/* Notes a record that writes, and has no answer of its own. */
static inline void fs_order_note_write(struct fs_lane *lane)
{
    lane->dues.write = lane->questions.asked + 1;
    lane->dues.unflushed = lane->dues.unordered = true;
    fs_lane_touch(lane);
}

/* Notes that the last question is a copy. */
static inline void fs_order_note_copy(struct fs_lane *lane)
{
    lane->dues.copy = lane->questions.asked;
}

/* Notes a native put, whose completion means only that its source may be reused. */
static inline void fs_order_note_put(struct fs_lane *lane)
{
    lane->dues.unflushed_puts++;
}

static inline size_t fs_order_unflushed_puts(const struct fs_lane *lane)
{
    return lane->dues.unflushed_puts;
}

static inline bool fs_order_is_granted(const struct fs_lane *lane)
{
    return lane->questions.answered >= lane->dues.grant;
}

/* Whether records trail that a copy would have to wait for. */
static inline bool fs_order_is_trailing(const struct fs_lane *lane)
{
    return lane->questions.answered < lane->dues.trail;
}

farside_status_t fs_order_await_copies(struct fs_lane *lane);
farside_status_t fs_order_await_records(struct fs_lane *lane);
farside_status_t fs_order_reserve_parking(struct fs_lane *lane, size_t bytes);

/*
 * Waits until the records of an operation on `bytes` bytes may be sent. A get counts in full too,
 * which keeps it from using up the lane's room and then blocking a link that other windows share.
 */
static inline farside_status_t fs_order_admit(struct fs_lane *lane, size_t bytes)
{
    return FS_LIKELY(fs_order_is_granted(lane)) ? FARSIDE_OK
                                                : fs_order_reserve_parking(lane, bytes);
}

/* Starts what it takes for the lane's local completion to mean remote completion as well. */
farside_status_t fs_order_confirm(struct fs_lane *lane);

/* The same for its native puts alone. */
farside_status_t fs_order_confirm_puts(struct fs_lane *lane);

/* Waits until all that the lane has sent so far is complete locally. */
farside_status_t fs_order_await_all(struct fs_lane *lane);

/*
 * Waits until it is complete remotely, or the deadline has passed, which is no error. A refusal
 * stays for the next flush to report.
 */
farside_status_t fs_order_await_landing(struct fs_lane *lane, uint64_t deadline_ns);

/* Whether the lane has nothing to complete or confirm. */
bool fs_order_is_idle(const struct fs_lane *lane);

/*
 * The same, and no window has left a write trailing on its link since the last such call. Two
 * windows may cover one memory, and a short operation on one stays behind what the other's epoch
 * has left.
 */
bool fs_order_is_alone(struct fs_lane *lane);

#endif
