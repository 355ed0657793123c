/* Sending an active message: the general way, and the common case. */
#ifndef FS_AM_SEND_H
#define FS_AM_SEND_H

#include "am/dispatch.h"
#include "datatype/type.h"
#include "link/failure.h"

/* What the caller has passed. */
struct fs_sending {
    const char *call;
    struct fs_context *context;
    int rank;
    unsigned handler;
    const void *header;
    size_t header_bytes;
    const void *payload;
    farside_layout_t layout;
    farside_request_t **request;
    bool *sent;                 /* Not null for a try. */
    struct fs_long_head landed; /* Its form is 0 unless the payload is in a window. */
    bool is_for_service;
    bool copies_payload; /* A long one is copied, so that the call need not wait for its target. */
};

/* Checks the arguments and that the target is not lost, and gives the payload's layout. */
farside_status_t fs_send_check(const struct fs_sending *sending, struct fs_layout *layout);

/* Sends what has passed that check, and sets the caller's outputs. */
farside_status_t fs_send_checked(const struct fs_sending *sending, const struct fs_layout *layout);

/* The most payload for the common case. */
#define FS_INLINE_BYTES 2048

/* How far ahead of its messages a burst asks for cache lines. */
#define FS_PREFETCH_BYTES 256

/* Returns where the payload goes. */
static inline char *fs_write_header(char *body, const void *header, size_t bytes)
{
    if (bytes == 0)
        return body;
    if (bytes % 8 != 0)
        memset(body + bytes / 8 * 8, 0, 8);
    fs_copy(body, header, bytes);
    return body + fs_align_up(bytes, 8);
}

/* Writes a sound message into an open link, if it is short and there is room. */
static inline FS_ALWAYS_INLINE bool fs_send_into_batch(struct fs_context *context,
                                                       enum fs_channel channel, int rank,
                                                       unsigned handler, const void *header,
                                                       size_t header_bytes, const void *payload,
                                                       size_t payload_bytes)
{
    /* The first message takes the long way, which starts the thread that times the batches. */
    struct fs_exchange *exchange = fs_exchange_find(context->links[rank]);
    if (FS_UNLIKELY(exchange == NULL || fs_flow_of(exchange, channel)->sent == 0 ||
                    payload_bytes > FS_INLINE_BYTES ||
                    atomic_load_explicit(&fs_calls_are_inspected, memory_order_relaxed) ||
                    atomic_load_explicit(&fs_failures, memory_order_relaxed) != 0))
        return false;
    char *body = fs_link_try(exchange->link, fs_kind_on(channel, FS_KIND_MESSAGE),
                             fs_message_id(handler, header_bytes),
                             fs_align_up(header_bytes, 8) + payload_bytes);
    if (FS_UNLIKELY(body == NULL))
        return false;

    /* A ring's reader has these lines, and the next lock would wait for each store's line. */
    if (body - exchange->link->batch > FS_CACHE_LINE &&
        exchange->link->end - body > FS_PREFETCH_BYTES)
        fs_prefetch_to_write(body + FS_PREFETCH_BYTES);
    char *rest = fs_write_header(body, header, header_bytes);
    if (payload_bytes > 0)
        fs_copy(rest, payload, payload_bytes);
    fs_count_sent(exchange, channel, handler);
    if (channel == FS_CHANNEL_USER)
        fs_link_ship_if_first(exchange->link, FS_CHANNEL_USER);
    return true;
}

#endif
