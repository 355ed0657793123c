/*
 * The records of a lane. Their id is the lane's, and offsets count bytes from the start of the
 * target's segment.
 *
 *     FS_KIND_OPEN        names the window, before any other record
 *     FS_KIND_WORDS       a row of like puts or accumulates of up to 8 bytes: their form, and items
 *     FS_KIND_PUT         a 64-bit offset, and the data
 *     FS_KIND_SHORT       any other whole operation on one block: a head, and the operands
 *     FS_KIND_TYPE        a part of the description of a type that fragments will name
 *     FS_KIND_FRAGMENT    any part of any operation: a head, and the operands
 *     FS_KIND_RENDEZVOUS  a put or get of one block: a fragment's head, and an offer
 *     FS_KIND_ORDER       has the target fence between the stores before and after it
 *     FS_KIND_NOTIFY      updates a signal in another window: an fs_notification
 *     FS_KIND_ASK_LEASE   a 64-bit offset in the region that is wanted: see window/lease.h
 *     FS_KIND_FLUSH       asks for an answer, which brings any refusal of an earlier write
 *     FS_KIND_LANE_CUE    a cue that has to stay behind the operations
 *     FS_KIND_LOCK        a claim, as a 32-bit fs_hold; FS_KIND_UNLOCK releases it
 *
 * A record that the target answers is a question: a flush, a rendezvous, or any that fetches.
 *
 *     FS_KIND_DATA        the next bytes of the oldest question's answer
 *     FS_KIND_DONE        ends that question: empty, or else a 32-bit status and a text
 *
 * Two more requests go past the lane's records, and may outlive it, as their answers may.
 *
 *     FS_KIND_WHO_HOLDS   in a long wait for a lock; FS_KIND_HELD_BY has the 64-bit holders
 *     FS_KIND_ASK_KEY     see keys.h; FS_KIND_KEY has the segment's 64-bit address, and its key
 */
#ifndef FS_ROUTE_PROTOCOL_H
#define FS_ROUTE_PROTOCOL_H

#include "link/link.h"
#include "route/operation.h"

/*
 * The target answers a longer get as room allows, and so reads it after later records have run,
 * unless its head says `at_once`. That is for at most FS_PACKET_MAX bytes.
 */
#define FS_COPIED_GET_BYTES FS_BODY_MIN

static inline bool fs_answer_is_streamed(enum fs_action action, size_t bytes, bool at_once)
{
    return action == FS_ACTION_GET && bytes > FS_COPIED_GET_BYTES && !at_once;
}

/*
 * The most that an origin sends behind a claim, counting FS_PARKING_CHARGE for each operation. All
 * of a window's ranks may wait for one lock, so they share a budget.
 */
#define FS_LEAST_PARKING (16 * FS_KIB)
#define FS_MOST_PARKING (512 * FS_KIB)
#define FS_PARKING_BUDGET (8 * FS_MIB)
#define FS_PARKING_CHARGE 128

static inline size_t fs_parking_limit(int ranks)
{
    return fs_max(fs_min(FS_PARKING_BUDGET / (size_t)ranks, FS_MOST_PARKING), FS_LEAST_PARKING);
}

/* The body of FS_KIND_OPEN, FS_KIND_ASK_KEY and FS_KIND_WHO_HOLDS. */
struct fs_window_name {
    uint64_t window; /* Its id. */
    uint64_t rank;   /* The origin's, in the window's team. */
};

struct fs_short_head {
    uint64_t offset;
    struct fs_block_form form;
};

/* An accumulate's item is one element. */
struct fs_word_item {
    uint64_t offset;
    char data[8];
};

struct fs_fragment_head {
    uint64_t offset, count;   /* Of the whole target layout. */
    uint64_t position, bytes; /* This part of its packed form. */
    uint32_t slot;            /* Its type: see types.h. */
    uint8_t action, op, at_once, unused;
};

struct fs_notification {
    uint64_t offset, value;
    uint64_t window; /* The id of the one that has the signal. */
    uint64_t op;
};

/* The length of the operands for `bytes` bytes of the target. A swap's expected value is first. */
static inline size_t fs_operand_bytes(enum fs_action action, farside_op_t op, size_t bytes)
{
    if (!fs_action_has_source(action, op))
        return 0;
    return action == FS_ACTION_SWAP ? 2 * bytes : bytes;
}

#endif
