/*
 * Sends data of any length and layout as a series of records, for the task whose turn it is. Each
 * part is packed into the link's batch, or, where that saves a copy, lent to the driver.
 */
#ifndef FS_LINK_STREAM_H
#define FS_LINK_STREAM_H

#include "datatype/type.h"
#include "link/loan.h"
#include "link/receive.h"

struct fs_stream {
    const void *buffer;
    struct fs_layout layout;
    size_t position, end; /* The part of the packed form that has yet to be sent. */
    size_t unit;          /* Each record holds a whole multiple of this. */
    struct fs_loan *loan; /* Null unless fs_stream_should_lend(). */
};

static inline struct fs_stream fs_stream_of(const void *buffer, struct fs_layout layout)
{
    return (struct fs_stream){buffer, layout, 0, layout.bytes, 1, NULL};
}

/* Whether the stream would go faster with a loan. */
static inline bool fs_stream_should_lend(const struct fs_stream *stream, const struct fs_link *link)
{
    return link->max_tail != 0 && stream->end - stream->position > link->max_body &&
           (stream->layout.dense || fs_layout_block_bytes(&stream->layout) > link->max_body);
}

/* How many bytes the next record should carry, after a head of `head_bytes`. */
size_t fs_stream_portion(const struct fs_stream *stream, const struct fs_link *link,
                         size_t head_bytes);

/*
 * Sends one record: the body of `head`, whose length is a multiple of 8, and then the next `bytes`
 * bytes, as fs_stream_portion() gave them. It returns false if the channel has to wait.
 */
bool fs_stream_send(struct fs_stream *stream, struct fs_link *link, const struct fs_record *head,
                    size_t bytes);

/* Sends records that all start with `head` while the channel has room. True means all is sent. */
bool fs_stream_send_rest(struct fs_stream *stream, struct fs_link *link,
                         const struct fs_record *head);

#endif
