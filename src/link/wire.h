/*
 * What travels between ranks. A packet is a header and a batch of records. A record is a header, a
 * body, and padding to 8 bytes. All ranks of a job have one byte order.
 */
#ifndef FS_LINK_WIRE_H
#define FS_LINK_WIRE_H

#include "base/util.h"

#define FS_CONTEXT_MASK UINT64_C(0xffff)

struct fs_packet_header {
    uint64_t key; /* The job's key, with the sending context in FS_CONTEXT_MASK. */
    uint32_t rank;
    uint32_t sequence;
};

/* Each channel has its own order and credits, so one that stalls holds up no other. */
enum fs_channel {
    FS_CHANNEL_CONTROL, /* Needs no credits: whoever asks for a reply has room for it. */
    FS_CHANNEL_RMA,
    FS_CHANNEL_USER,    /* Active messages that the application sends. */
    FS_CHANNEL_HANDLER, /* Those that its handlers send. */
    FS_CHANNELS
};

#define FS_KINDS_PER_CHANNEL 64

/* The layer that sends a kind defines its body, and registers its handler. */
enum fs_kind {
    FS_KIND_HELLO = FS_CHANNEL_CONTROL * FS_KINDS_PER_CHANNEL,
    FS_KIND_CREDIT,
    FS_KIND_NOTICE,
    FS_KIND_TEAM,
    FS_KIND_CUE,
    FS_KIND_REVOKE,
    FS_KIND_REVOKED,
    FS_KIND_DATA,
    FS_KIND_DONE,
    FS_KIND_SEND_PAYLOAD,
    FS_KIND_PAYLOAD,
    FS_KIND_RECEIVED,
    FS_KIND_SYNCED,
    FS_KIND_WHO_HOLDS,
    FS_KIND_HELD_BY,
    FS_KIND_HOLDING,
    FS_KIND_LEASE,
    FS_KIND_RECALL,
    FS_KIND_RETURN,
    FS_KIND_ASK_KEY,
    FS_KIND_KEY,
    FS_KIND_CHECK,
    FS_KIND_CONTROL_END,

    FS_KIND_OPEN = FS_CHANNEL_RMA * FS_KINDS_PER_CHANNEL,
    FS_KIND_FLUSH,
    FS_KIND_LOCK,
    FS_KIND_UNLOCK,
    FS_KIND_LANE_CUE,
    FS_KIND_TYPE,
    FS_KIND_PUT,
    FS_KIND_SHORT,
    FS_KIND_FRAGMENT,
    FS_KIND_RENDEZVOUS,
    FS_KIND_ORDER,
    FS_KIND_WORDS,
    FS_KIND_NOTIFY,
    FS_KIND_ASK_LEASE,
    FS_KIND_RMA_END,

    /* The handlers' channel has the same kinds, in its own range. */
    FS_KIND_MESSAGE = FS_CHANNEL_USER * FS_KINDS_PER_CHANNEL,
    FS_KIND_LONG_MESSAGE,
    FS_KIND_MORE,
    FS_KIND_SYNC,
    FS_KIND_USER_END,

    FS_KINDS = FS_CHANNELS * FS_KINDS_PER_CHANNEL
};

_Static_assert(FS_KIND_CONTROL_END <= FS_KIND_OPEN && FS_KIND_RMA_END <= FS_KIND_MESSAGE &&
                   FS_KIND_USER_END <= FS_CHANNEL_HANDLER * FS_KINDS_PER_CHANNEL,
               "each channel's kinds stay in its range");
_Static_assert(FS_KINDS == 256, "a kind travels in 8 bits, and any such value is one");

struct fs_record_header {
    uint32_t kind_and_bytes; /* The kind in the low 8 bits, and the body's length above. */
    uint32_t id;             /* What the record is about. Its meaning depends on the kind. */
};

/* The id of an FS_KIND_NOTICE. */
enum fs_notice_kind {
    FS_NOTICE_PING,
    FS_NOTICE_LOSS,     /* At the start of a packet, it does not wait for earlier packets. */
    FS_NOTICE_FAREWELL, /* This and the next are for farewell.c. */
    FS_NOTICE_DISMISSAL
};

/* Its body, which only a loss fills in. */
struct fs_notice {
    uint32_t rank, status;
    uint32_t finder, unused; /* The rank that saw it first. */
};

#define FS_BODY_LIMIT ((UINT32_C(1) << 24) - 1)

static inline enum fs_channel fs_channel_of(enum fs_kind kind)
{
    return (enum fs_channel)(kind / FS_KINDS_PER_CHANNEL);
}

/* The room that a record takes in a packet, and the credit that it costs. */
static inline size_t fs_record_room(size_t body_bytes)
{
    return sizeof(struct fs_record_header) + fs_align_up(body_bytes, 8);
}

#endif
