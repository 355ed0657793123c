/*
 * Operations as records of a lane. Each record stands alone, so the target keeps nothing between
 * them. Offsets count bytes from the start of the target's segment.
 *
 *     FS_KIND_WORDS       a row of like puts or accumulates of up to 8 bytes: a head, and items
 *     FS_KIND_PUT         a 64-bit offset, and the data
 *     FS_KIND_SHORT       any other whole operation on one block: a head, and the operands
 *     FS_KIND_FRAGMENT    any part of any operation: a head, and the operands
 *     FS_KIND_RENDEZVOUS  a put or get of one block: a fragment's head, and an offer
 *
 * A get, a fetch or a swap is a question, whose answer is the data. So is a rendezvous, with none.
 */
#ifndef FS_RMA_PROTOCOL_H
#define FS_RMA_PROTOCOL_H

#include "link/stream.h"

static inline size_t fs_link_portion(const struct fs_link *link, size_t head_bytes, size_t bytes,
                                     size_t unit)
{
    return fs_stream_portion(&(struct fs_stream){.end = bytes, .unit = unit}, link, head_bytes);
}

struct fs_tail {
    const void *data;
    size_t bytes;
    struct fs_completion *completion;
};

static inline bool fs_link_send_tail(struct fs_link *link, enum fs_kind kind, uint32_t id,
                                     const void *head, size_t head_bytes, struct fs_tail tail)
{
    char *body = fs_link_take(link, kind, id, head_bytes);
    if (body == NULL)
        return false;
    if (head_bytes > 0)
        memcpy(body, head, head_bytes);
    fs_link_ship_with_tail(link, body, tail.data, tail.bytes, tail.completion);
    return true;
}

enum fs_action {
    FS_ACTION_PUT = 1,
    FS_ACTION_ACCUMULATE,
    FS_ACTION_GET,
    FS_ACTION_FETCH, /* Get-accumulate. A no-op has no operands. */
    FS_ACTION_SWAP   /* Compare-and-swap. The expected value comes first. */
};

/* The most data for FS_KIND_PUT and FS_KIND_SHORT. */
#define FS_SHORT_BYTES 2048

/* The target answers a longer get as room allows, and so reads it after later records have run. */
#define FS_COPIED_GET_BYTES FS_BODY_MIN

struct fs_short_head {
    uint64_t offset;
    uint32_t bytes;
    uint8_t action, op, element, unused;
};

/* An accumulate's item is one element. */
struct fs_words_head {
    uint32_t bytes; /* Of each item's data. */
    uint8_t action, op, element, unused;
};

struct fs_word_item {
    uint64_t offset;
    char data[8];
};

struct fs_fragment_head {
    uint64_t offset, count;   /* Of the whole target layout. */
    uint64_t position, bytes; /* This part of its packed form. */
    uint32_t slot;            /* Its type: see types.h. */
    uint8_t action, op, unused[2];
};

static inline bool fs_action_asks(enum fs_action action)
{
    return action >= FS_ACTION_GET;
}

static inline bool fs_action_is_atomic(enum fs_action action)
{
    return action != FS_ACTION_PUT && action != FS_ACTION_GET;
}

/* The length of the operands for `bytes` bytes of the target. */
static inline size_t fs_operand_bytes(enum fs_action action, farside_op_t op, size_t bytes)
{
    if (action == FS_ACTION_GET || (action == FS_ACTION_FETCH && op == FARSIDE_OP_NO_OP))
        return 0;
    return action == FS_ACTION_SWAP ? 2 * bytes : bytes;
}

/* Registers the target's handlers. */
void fs_serve_setup(void);

#endif
