/*
 * The receiving half of a link: puts packets in order, checks their framing, and hands each record
 * to the handler of its kind. Handlers run inside a poll, with the context locked, and never wait.
 */
#ifndef FS_LINK_RECEIVE_H
#define FS_LINK_RECEIVE_H

#include "link/link.h"

struct fs_record {
    enum fs_kind kind;
    uint32_t id;
    size_t bytes;
    const char *body; /* At any alignment. It lasts until the handler returns. */
};

/* The record whose header is at `start`. */
static inline struct fs_record fs_record_at(const char *start)
{
    struct fs_record_header header;
    memcpy(&header, start, sizeof header);
    return (struct fs_record){(enum fs_kind)(header.kind_and_bytes & 0xff), header.id,
                              header.kind_and_bytes >> 8, start + sizeof header};
}

/* Returns false for a malformed record, which is dropped and counted. */
typedef bool fs_handler(struct fs_link *link, const struct fs_record *record);

/* This also takes the record's twins: those right behind it that have the same header. */
typedef bool fs_run_handler(struct fs_link *link, const struct fs_record *record, size_t twins);

/* These are called during start-up alone. */
void fs_handle(enum fs_kind kind, fs_handler *handler);
void fs_handle_runs(enum fs_kind kind, fs_run_handler *handler);

/* Copies out the fixed start of a body. Returns false if the body is too short. */
static inline bool fs_record_read(const struct fs_record *record, void *head, size_t bytes)
{
    if (FS_UNLIKELY(record->bytes < bytes))
        return false;
    memcpy(head, record->body, bytes);
    return true;
}

void fs_link_return_credits(struct fs_link *link, enum fs_channel channel);

/*
 * Notes that a record has been dealt with, so its sender may send another. That is done for the
 * handlers of the RMA channel, unless they have called fs_link_keep(). The others do it themselves.
 */
static inline void fs_link_consume(struct fs_link *link, enum fs_channel channel, size_t room)
{
    link->owed[channel] += (int64_t)room;
    if (FS_UNLIKELY(link->owed[channel] >= fs_credit_window(channel) / 4))
        fs_link_return_credits(link, channel);
}

/* Holds back the credits of the RMA record that is being handled, until fs_link_consume(). */
static inline void fs_link_keep(struct fs_link *link, size_t room)
{
    link->owed[FS_CHANNEL_RMA] -= (int64_t)room;
}

/* What the context's ports call. */
struct fs_receiver fs_receiver_for(struct fs_context *context);

void fs_early_packets_free(struct fs_link *link);

#endif
