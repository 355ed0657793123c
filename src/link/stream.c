#include "link/stream.h"

#include "datatype/cursor.h"
#include "link/fill.h"

/*
 * A portion on shared memory is this fraction of what is left, so that both ends copy at once. But
 * each takes this long to write at least, or its packet would cost more than that gains.
 */
#define PIPELINE_DEPTH 4
#define LEAST_PORTION_NS 400.0F
#define LEAST_PORTION_BYTES (2 * (size_t)FS_PACKET_MIN)

/* A last part this short is copied, so that what follows it can go in the same packet. */
#define COPIED_BYTES 2048

/* A packet on a network costs much the same however full it is, so this much room is used up. */
#define LEAST_FILLING_BYTES (8 * FS_KIB)

/* The rest of the block that the stream is in, if that is to be lent; or else no bytes. */
static struct fs_run block_to_lend(const struct fs_stream *stream)
{
    struct fs_run run = {0};
    if (stream->loan != NULL && stream->layout.dense) {
        run.offset = stream->layout.low + (int64_t)stream->position;
        run.bytes = stream->end - stream->position;
    } else if (stream->loan != NULL) {
        struct fs_cursor cursor;
        fs_cursor_init(&cursor, &stream->layout, stream->position);
        fs_cursor_next(&cursor, stream->end - stream->position, &run);
    }
    return run.bytes > COPIED_BYTES ? run : (struct fs_run){0};
}

/*
 * A remainder much shorter than a portion would not repay a packet of its own. A stream without a
 * layout asks for data, so this link's time to write says nothing of it.
 */
static size_t portion_for_neighbour(const struct fs_stream *stream, const struct fs_link *link,
                                    size_t most)
{
    const size_t left = stream->end - stream->position;
    const float byte_ns = stream->layout.bytes != 0 ? link->fills.byte_ns[stream->layout.dense] : 0;
    size_t least = LEAST_PORTION_BYTES;
    while (byte_ns > 0 && least < most && (float)least * byte_ns < LEAST_PORTION_NS)
        least *= 2;
    const size_t portion = fs_min(fs_max(left / PIPELINE_DEPTH, least), most);
    if (left >= portion + portion / 2)
        return portion;
    return left <= most ? left : left / 2;
}

size_t fs_stream_portion(const struct fs_stream *stream, const struct fs_link *link,
                         size_t head_bytes)
{
    const size_t left = stream->end - stream->position, lent = block_to_lend(stream).bytes;
    const size_t unfilled = (uintptr_t)link->end - (uintptr_t)link->cursor;
    size_t most = link->max_body - head_bytes;
    if (lent > 0)
        most = fs_min(lent, link->max_tail);
    else if (fs_node_has(link->rank))
        most = portion_for_neighbour(stream, link, most);
    else if (unfilled >= fs_record_room(head_bytes) + LEAST_FILLING_BYTES)
        most = fs_min(most, unfilled / 8 * 8 - fs_record_room(head_bytes));
    return left <= most ? left : most / stream->unit * stream->unit;
}

bool fs_stream_send(struct fs_stream *stream, struct fs_link *link, const struct fs_record *head,
                    size_t bytes)
{
    const struct fs_run lent = block_to_lend(stream);
    const bool in_place = lent.bytes > 0;
    char *body = fs_link_take(link, head->kind, head->id, head->bytes + (in_place ? 0 : bytes));
    if (body == NULL)
        return false;

    if (head->bytes > 0)
        memcpy(body, head->body, head->bytes);
    if (in_place)
        fs_link_ship_with_tail(link, body, fs_address(stream->buffer, lent.offset), bytes,
                               fs_loan_add_call(stream->loan));
    else
        fs_link_fill(link, body + head->bytes, &stream->layout, stream->position, bytes,
                     stream->buffer);
    stream->position += bytes;
    return true;
}

bool fs_stream_send_rest(struct fs_stream *stream, struct fs_link *link,
                         const struct fs_record *head)
{
    while (stream->position < stream->end) {
        if (!fs_stream_send(stream, link, head, fs_stream_portion(stream, link, head->bytes)))
            return false;
    }
    return true;
}
