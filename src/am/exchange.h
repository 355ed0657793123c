/*
 * An exchange is the active messages of one link, in both directions. The link's context guards it.
 *
 * The id of a message's first record has the handler's number, and above it the header's length.
 * The header is padded to 8 bytes.
 *
 *     FS_KIND_MESSAGE       the header and the payload
 *     FS_KIND_LONG_MESSAGE  a head, the header, and for a rendezvous maybe an offer
 *     FS_KIND_MORE          the next part of an eager payload
 *     FS_KIND_SYNC          answered by FS_KIND_SYNCED once the messages before it have run
 *
 * A rendezvous starts when its message is next to run, and a link has one at a time. The target
 * takes the offer, or asks with FS_KIND_SEND_PAYLOAD for FS_KIND_PAYLOAD records, of which an empty
 * one cancels the message. It then sends FS_KIND_RECEIVED, with a 32-bit status.
 *
 * A message's credits come back when it has run. What the application sends and what its handlers
 * send travel on two channels, so that the second can run while the first is held: see pile.h.
 */
#ifndef FS_AM_EXCHANGE_H
#define FS_AM_EXCHANGE_H

#include "base/range.h"
#include "link/offer.h"
#include "link/wait.h"

enum fs_form {
    FS_FORM_EAGER = 1,
    FS_FORM_RENDEZVOUS,
    FS_FORM_LANDED /* The payload is in a window already. */
};

struct fs_long_head {
    uint64_t bytes;
    uint64_t offset; /* In the window. */
    uint32_t form;
    uint32_t id; /* Of the rendezvous. */

    /* For a landed payload: from its first byte in the window to its last, and any gaps' layout. */
    struct fs_range span;
    uint64_t count, fingerprint;
    uint64_t window; /* Its id. */
};

/* The 16 bits of a number are divided into pages. Each one above the handlers' is a service's. */
#define FS_PAGE_HANDLERS 256
#define FS_PAGES 256
#define FS_FIRST_PAGE (FARSIDE_HANDLERS / FS_PAGE_HANDLERS)

static inline uint32_t fs_message_id(unsigned handler, size_t header_bytes)
{
    return (uint32_t)(header_bytes << 16 | handler);
}

static inline unsigned fs_message_handler(uint32_t id)
{
    return id & 0xffff;
}

static inline size_t fs_message_header_bytes(uint32_t id)
{
    return id >> 16;
}

/* A kind of the user channel, moved to `channel`. */
static inline enum fs_kind fs_kind_on(enum fs_channel channel, enum fs_kind kind)
{
    return (enum fs_kind)(kind + (channel - FS_CHANNEL_USER) * FS_KINDS_PER_CHANNEL);
}

/* The part of an exchange that belongs to one of the two channels. */
struct fs_flow {
    uint64_t sent;
    uint64_t sent_at_lone;     /* What `sent` was when the peer's last lone message ran. */
    struct fs_list rendezvous; /* Payloads that the target has not taken yet, in order. */

    struct fs_parcel *assembling; /* An eager payload that is still arriving. */
    size_t caused;                /* The part of the pile that this flow's messages have caused. */
    uint64_t held_since_ns;       /* 0 unless the pile keeps them from running. */
    bool warned;
};

struct fs_exchange {
    struct fs_attachment attachment;
    struct fs_link *link;
    struct fs_flow flows[2];

    uint64_t sent_at_sync, syncs, synced;
    uint32_t rendezvous_made;
    size_t copies;         /* Long payloads that farside_am_try_send() has copied. */
    farside_status_t lost; /* Why a message that no request stands for will never run. */

    struct fs_list parcels; /* What has arrived on both channels and not run, in order. */
    struct fs_list aside;   /* Older messages of the application's, which others may overtake. */
    struct fs_parcel *fetching; /* The rendezvous that is under way. */
    struct fs_list in_ready;

    /* For pile.c. */
    size_t piled;                 /* The part of the pile that is for this peer. */
    uint64_t own_hold, peer_hold; /* The sizes of pile at which each holds the other, or 0. */
    struct fs_task tell_hold;
    struct fs_list in_targets;
};

static inline struct fs_flow *fs_flow_of(struct fs_exchange *exchange, enum fs_channel channel)
{
    return &exchange->flows[channel - FS_CHANNEL_USER];
}

/* It returns null if memory has run out, which fails the link. */
struct fs_exchange *fs_exchange_create(struct fs_link *link);

static inline struct fs_exchange *fs_exchange_find(const struct fs_link *link)
{
    return link != NULL ? (struct fs_exchange *)link->attachments[FS_ATTACH_MESSAGES] : NULL;
}

static inline struct fs_exchange *fs_exchange_of(struct fs_link *link)
{
    FS_ASSERT_HELD(&link->context->lock);
    struct fs_exchange *exchange = fs_exchange_find(link);
    return FS_LIKELY(exchange != NULL) ? exchange : fs_exchange_create(link);
}

/* Starts a public call that needs Farside to be running, and that handlers may not make. */
farside_status_t fs_message_enter(const char *call);

static inline struct fs_context *fs_context_of(farside_ctx_t *ctx)
{
    return ctx != NULL ? (struct fs_context *)ctx : fs_home();
}

#endif
