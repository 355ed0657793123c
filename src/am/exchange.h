/*
 * The active messages of one link, in both directions. The caller holds the link's context.
 *
 * The id of a message's first record has the handler's number, and above it the header's length.
 * The header is padded to 8 bytes.
 *
 *     FS_KIND_MESSAGE       the header and the payload
 *     FS_KIND_LONG_MESSAGE  a head, the header, and for a rendezvous maybe an offer
 *     FS_KIND_MORE          the next part of an eager payload
 *     FS_KIND_SYNC          answered by FS_KIND_SYNCED once the messages before it have run
 *
 * A rendezvous starts when its message is next to run, so a link has one at a time. The target
 * takes the offer, or asks with FS_KIND_SEND_PAYLOAD for FS_KIND_PAYLOAD records, of which an empty
 * one cancels the message. It then sends FS_KIND_RECEIVED, with a 32-bit status.
 *
 * Credits come back when a message has run. Handlers cannot wait, so what they send piles up on the
 * heap. While much has, the credits of the user channel are withheld, which slows the source of the
 * work. Those of the handlers' channel never are, so the pile always drains.
 */
#ifndef FS_AM_EXCHANGE_H
#define FS_AM_EXCHANGE_H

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
    uint32_t id; /* Of the window, or of the rendezvous. */
};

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

struct fs_exchange {
    struct fs_attachment attachment;
    struct fs_link *link;

    uint64_t sent, sent_by_handlers;
    uint64_t sent_at_sync, syncs, synced;
    struct fs_list rendezvous; /* Payloads that the target has not taken yet. */
    uint32_t rendezvous_made;
    size_t copies;            /* Of those, the ones that farside_am_try_send() has copied. */
    farside_status_t refusal; /* The target could not take one that no request stands for. */

    struct fs_list parcels;          /* What has arrived, in order. */
    struct fs_parcel *assembling[2]; /* By channel: an eager payload that is still arriving. */
    size_t withheld;
    struct fs_list in_ready, in_withholding;
};

/* Null means that the link has been failed. */
struct fs_exchange *fs_exchange_create(struct fs_link *link);

static inline struct fs_exchange *fs_exchange_find(const struct fs_link *link)
{
    return link != NULL ? (struct fs_exchange *)link->attachments[FS_ATTACH_MESSAGES] : NULL;
}

static inline struct fs_exchange *fs_exchange_of(struct fs_link *link)
{
    struct fs_exchange *exchange = fs_exchange_find(link);
    return FS_LIKELY(exchange != NULL) ? exchange : fs_exchange_create(link);
}

/* Returns the credits of messages that have run, or withholds them. */
void fs_exchange_consume(struct fs_exchange *exchange, enum fs_channel channel, size_t room);

/* Counts the bytes that handlers' sends keep on the heap. The caller holds the home context. */
void fs_pile_add(size_t bytes);
void fs_pile_remove(size_t bytes);

/* Starts a public call that needs Farside to be running, and that handlers may not make. */
farside_status_t fs_message_enter(const char *call);

static inline struct fs_context *fs_context_of(farside_ctx_t *ctx)
{
    return ctx != NULL ? (struct fs_context *)ctx : fs_home();
}

#endif
