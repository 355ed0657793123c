/* Sending active messages. */
#include <stdio.h>

#include "am/rendezvous.h"
#include "boot/boot.h"
#include "link/failure.h"
#include "link/thread.h"
#include "rma/operation.h"

/* The most header and payload for the inline case. */
#define INLINE_BYTES 2048

enum manner {
    WAIT_FOR_ROOM,
    TRY,
    QUEUE /* A handler's. */
};

/* What the caller has passed. */
struct sending {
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
};

/* A message on its way into the link. One on the heap has copies of its buffers behind it. */
struct outgoing {
    struct fs_task task;
    enum fs_channel channel;
    uint32_t id;
    struct fs_long_head head; /* Its form is 0 for a short message. */
    const struct fs_offer *offer;
    const void *header, *payload;
    struct fs_layout layout; /* Of the payload that goes in records. */
    size_t position;
    bool begun;
};

static inline char *write_header(char *body, const void *header, size_t bytes)
{
    if (bytes == 0)
        return body;
    if (bytes % 8 != 0)
        memset(body + bytes / 8 * 8, 0, 8);
    fs_copy(body, header, bytes);
    return body + fs_align_up(bytes, 8);
}

static bool emit_first(const struct outgoing *outgoing, struct fs_link *link)
{
    const size_t header_bytes = fs_message_header_bytes(outgoing->id);
    const bool is_long = outgoing->head.form != 0;
    const size_t rest = is_long ? sizeof outgoing->head + fs_offer_write(outgoing->offer, NULL)
                                : outgoing->layout.bytes;
    char *body = fs_link_take(
        link, fs_kind_on(outgoing->channel, is_long ? FS_KIND_LONG_MESSAGE : FS_KIND_MESSAGE),
        outgoing->id, fs_align_up(header_bytes, 8) + rest);
    if (body == NULL)
        return false;

    if (is_long) {
        memcpy(body, &outgoing->head, sizeof outgoing->head);
        fs_offer_write(outgoing->offer,
                       write_header(body + sizeof outgoing->head, outgoing->header, header_bytes));
    } else {
        body = write_header(body, outgoing->header, header_bytes);
        if (rest > 0)
            fs_layout_pack(&outgoing->layout, 0, rest, outgoing->payload, body);
    }
    return true;
}

static bool emit(struct fs_task *task, struct fs_link *link)
{
    struct outgoing *outgoing = (struct outgoing *)task;
    if (!outgoing->begun && !emit_first(outgoing, link))
        return false;

    outgoing->begun = true;
    if (outgoing->head.form != FS_FORM_EAGER)
        return true;
    struct fs_stream stream = fs_stream_of(outgoing->payload, outgoing->layout);
    stream.position = outgoing->position;
    const bool sent = fs_stream_send_rest(
        &stream, link, &(struct fs_record){.kind = fs_kind_on(outgoing->channel, FS_KIND_MORE)});
    outgoing->position = stream.position;
    return sent;
}

static size_t heap_bytes(const struct outgoing *outgoing)
{
    return sizeof *outgoing + fs_message_header_bytes(outgoing->id) + outgoing->layout.bytes;
}

static void release_copy(struct fs_task *task)
{
    if (((struct outgoing *)task)->channel == FS_CHANNEL_HANDLER)
        fs_pile_remove(heap_bytes((struct outgoing *)task));
    free(task);
}

/* One record needs no copy if it can go at once. Several do, since none may be left out. */
static farside_status_t send_without_waiting(struct outgoing *outgoing, struct fs_link *link)
{
    if (outgoing->head.form != FS_FORM_EAGER && fs_list_empty(&link->queues[outgoing->channel]) &&
        emit_first(outgoing, link))
        return FARSIDE_OK;

    struct outgoing *copy = malloc(heap_bytes(outgoing));
    if (copy == NULL)
        return FS_FAIL_MEMORY("a message");

    const size_t header_bytes = fs_message_header_bytes(outgoing->id);
    char *header = (char *)(copy + 1);
    *copy = *outgoing;
    copy->task.release = release_copy;
    copy->header = header;
    copy->payload = header + header_bytes;
    copy->layout = fs_layout_of_bytes(outgoing->layout.bytes);
    if (header_bytes > 0)
        memcpy(header, outgoing->header, header_bytes);
    if (outgoing->layout.bytes > 0)
        fs_layout_pack(&outgoing->layout, 0, outgoing->layout.bytes, outgoing->payload,
                       header + header_bytes);
    if (copy->channel == FS_CHANNEL_HANDLER)
        fs_pile_add(heap_bytes(copy));
    fs_link_submit(link, copy->channel, &copy->task);
    return FARSIDE_OK;
}

static farside_status_t send_on(struct fs_exchange *exchange, const struct sending *sending,
                                const struct fs_layout *layout, enum manner manner,
                                struct farside_request *request)
{
    static const struct fs_offer no_offer;
    struct fs_link *link = exchange->link;
    struct fs_rendezvous *rendezvous = NULL;
    struct outgoing outgoing = {.task.emit = emit,
                                .channel = manner == QUEUE ? FS_CHANNEL_HANDLER : FS_CHANNEL_USER,
                                .id = fs_message_id(sending->handler, sending->header_bytes),
                                .head = sending->landed,
                                .offer = &no_offer,
                                .header = sending->header,
                                .payload = sending->payload,
                                .layout = *layout};
    farside_status_t status = FARSIDE_OK;
    if (layout->bytes > FS_RENDEZVOUS_BYTES) {
        status = fs_rendezvous_create(exchange, outgoing.channel, sending->payload, layout, request,
                                      &rendezvous);
        if (status != FARSIDE_OK)
            return status;
        outgoing.head = (struct fs_long_head){layout->bytes, 0, FS_FORM_RENDEZVOUS, rendezvous->id};
        outgoing.offer = &rendezvous->offer;
        outgoing.layout = fs_layout_of_bytes(0);
    } else if (fs_align_up(sending->header_bytes, 8) + layout->bytes > link->max_body) {
        outgoing.head = (struct fs_long_head){layout->bytes, 0, FS_FORM_EAGER, 0};
    }

    status = manner == WAIT_FOR_ROOM
                 ? fs_wait_for_task(link, outgoing.channel, &outgoing.task, NULL)
                 : send_without_waiting(&outgoing, link);
    if (status == FARSIDE_OK)
        (*(manner == QUEUE ? &exchange->sent_by_handlers : &exchange->sent))++;
    else if (rendezvous != NULL)
        fs_rendezvous_destroy(rendezvous);
    if (rendezvous != NULL)
        fs_link_ship(link);
    return status;
}

static farside_status_t check(const struct sending *sending, struct fs_layout *layout)
{
    const char *call = sending->call;
    if (fs_in_condition || (fs_in_handler && sending->request != NULL))
        return FS_FAIL(FARSIDE_ERR_STATE, "%s cannot be called inside %s", call,
                       fs_in_condition ? "a condition" : "a handler with a request");
    if (sending->rank < 0 || sending->rank >= fs_job.ranks)
        return FS_FAIL(FARSIDE_ERR_RANK, "%s: there is no rank %d among the job's %d", call,
                       sending->rank, fs_job.ranks);
    if (sending->handler >= FARSIDE_HANDLERS)
        return FS_FAIL(FARSIDE_ERR_LIMIT, "%s: handler %u is not below %d", call, sending->handler,
                       FARSIDE_HANDLERS);
    if (sending->header_bytes > FARSIDE_HEADER_MAX)
        return FS_FAIL(FARSIDE_ERR_LIMIT, "%s: the header has %zu bytes, and the limit is %d", call,
                       sending->header_bytes, FARSIDE_HEADER_MAX);
    if (sending->header == NULL && sending->header_bytes > 0)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the header is null, for %zu bytes", call,
                       sending->header_bytes);

    farside_status_t status = fs_layout_check("payload", sending->layout, layout);
    if (status != FARSIDE_OK)
        return status;
    if (sending->payload == NULL && layout->bytes > 0 && layout->low < FS_FIRST_ADDRESS)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the payload is null, for %zu bytes", call,
                       layout->bytes);
    status = fs_link_check(sending->rank);
    return status == FARSIDE_OK ? fs_thread_start() : status;
}

static bool has_room(const struct fs_exchange *exchange)
{
    return fs_list_empty(&exchange->link->queues[FS_CHANNEL_USER]) &&
           exchange->link->credits[FS_CHANNEL_USER] > 0 && exchange->copies == 0;
}

/* It clears `*sent` if a try finds no room. */
static farside_status_t send_checked(const struct sending *sending, const struct fs_layout *layout,
                                     enum manner manner, struct farside_request *request,
                                     bool *sent)
{
    struct fs_context *context = manner == QUEUE ? fs_home() : sending->context;
    struct fs_link *link;
    fs_lock(&context->lock);
    farside_status_t status = fs_link_to(context, sending->rank, &link);
    struct fs_exchange *exchange = status == FARSIDE_OK ? fs_exchange_of(link) : NULL;
    if (status == FARSIDE_OK && exchange == NULL)
        status = FS_FAIL_MEMORY("a message");
    if (exchange != NULL) {
        *sent = manner != TRY || has_room(exchange);
        if (*sent)
            status = send_on(exchange, sending, layout, manner, request);
    }
    fs_unlock(&context->lock);
    return status;
}

struct request_wait {
    struct fs_wait wait;
    const struct farside_request *request;
};

static bool is_taken(struct fs_wait *wait)
{
    return ((struct request_wait *)wait)->request->holds == 0;
}

static void describe_message(const struct fs_wait *wait, char *text, size_t capacity)
{
    snprintf(text, capacity, "rank %d to take a long message, for which it needs the handler",
             wait->awaited);
}

static farside_status_t attend(struct farside_request *request, bool block)
{
    struct request_wait wait = {
        {request->context, is_taken, describe_message, .awaited = (int)(intptr_t)request->owner},
        request};
    farside_status_t status = fs_link_check(wait.wait.awaited);
    if (status == FARSIDE_OK && block)
        status = fs_wait(&wait.wait);
    if (status != FARSIDE_OK && request->holds != 0)
        request->status = status;
    return status;
}

static farside_status_t send_any(const struct sending *sending)
{
    struct fs_layout layout;
    if (fs_home() == NULL)
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: Farside is not running", sending->call);

    bool sent = true;
    struct farside_request *request = NULL;
    const enum manner manner = fs_in_handler ? QUEUE : sending->sent != NULL ? TRY : WAIT_FOR_ROOM;
    const bool nowhere = sending->rank == FARSIDE_NO_RANK;
    farside_status_t status = nowhere ? FARSIDE_OK : check(sending, &layout);
    fs_call = sending->call;
    if (status == FARSIDE_OK && !nowhere && manner == WAIT_FOR_ROOM &&
        layout.bytes > FS_RENDEZVOUS_BYTES) {
        request = fs_request_new(sending->context, attend, (void *)(intptr_t)sending->rank);
        if (request == NULL)
            return FS_FAIL_MEMORY("a request");
        request->holds = 0;
    }
    if (status == FARSIDE_OK && !nowhere)
        status = send_checked(sending, &layout, manner, request, &sent);
    if (status != FARSIDE_OK) {
        free(request);
        return status;
    }

    if (!sent)
        fs_pause(sending->context);
    if (sending->sent != NULL)
        *sending->sent = sent;
    if (sending->request == NULL)
        return request != NULL ? fs_request_wait(&request) : FARSIDE_OK;
    *sending->request = request;
    return FARSIDE_OK;
}

/* The common case: a short message, into an open link that has room. */
static inline FS_ALWAYS_INLINE bool send_inline(struct fs_context *context, enum fs_channel channel,
                                                int rank, unsigned handler, const void *header,
                                                size_t header_bytes, const void *payload,
                                                size_t payload_bytes)
{
    if (FS_UNLIKELY(context == NULL || (unsigned)rank >= (unsigned)fs_job.ranks ||
                    handler >= FARSIDE_HANDLERS || header_bytes > FARSIDE_HEADER_MAX ||
                    payload_bytes > INLINE_BYTES || (header == NULL && header_bytes > 0) ||
                    (payload == NULL && payload_bytes > 0) ||
                    atomic_load_explicit(&fs_failures, memory_order_relaxed) != 0))
        return false;

    fs_lock(&context->lock);
    struct fs_exchange *exchange = fs_exchange_find(context->links[rank]);
    char *body = NULL;
    /* The first message takes the long way, which starts the thread that times the batches. */
    if (FS_LIKELY(exchange != NULL && (channel == FS_CHANNEL_HANDLER || exchange->sent > 0)))
        body = fs_link_try(exchange->link, fs_kind_on(channel, FS_KIND_MESSAGE),
                           fs_message_id(handler, header_bytes),
                           fs_align_up(header_bytes, 8) + payload_bytes);
    if (FS_LIKELY(body != NULL)) {
        char *rest = write_header(body, header, header_bytes);
        if (payload_bytes > 0)
            fs_copy(rest, payload, payload_bytes);
        (*(channel == FS_CHANNEL_HANDLER ? &exchange->sent_by_handlers : &exchange->sent))++;
    }
    fs_unlock(&context->lock);
    return body != NULL;
}

static FS_NOINLINE farside_status_t send_otherwise(const char *call, farside_ctx_t *ctx, int rank,
                                                   unsigned handler, const void *header,
                                                   size_t header_bytes, const void *payload,
                                                   size_t payload_bytes, bool *sent)
{
    if (fs_in_handler && !fs_in_condition &&
        send_inline(fs_home(), FS_CHANNEL_HANDLER, rank, handler, header, header_bytes, payload,
                    payload_bytes)) {
        if (sent != NULL)
            *sent = true;
        return FARSIDE_OK;
    }
    return send_any(&(struct sending){call, fs_context_of(ctx), rank, handler, header, header_bytes,
                                      payload, farside_layout(payload_bytes, FARSIDE_BYTE),
                                      .sent = sent});
}

farside_status_t farside_am_send(farside_ctx_t *ctx, int rank, unsigned handler, const void *header,
                                 size_t header_bytes, const void *payload, size_t payload_bytes)
{
    if (FS_LIKELY(!fs_in_handler && send_inline(fs_context_of(ctx), FS_CHANNEL_USER, rank, handler,
                                                header, header_bytes, payload, payload_bytes)))
        return FARSIDE_OK;
    return send_otherwise(__func__, ctx, rank, handler, header, header_bytes, payload,
                          payload_bytes, NULL);
}

farside_status_t farside_am_try_send(farside_ctx_t *ctx, int rank, unsigned handler,
                                     const void *header, size_t header_bytes, const void *payload,
                                     size_t payload_bytes, bool *sent)
{
    if (sent == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the output is null", __func__);
    if (FS_UNLIKELY(fs_in_handler ||
                    !send_inline(fs_context_of(ctx), FS_CHANNEL_USER, rank, handler, header,
                                 header_bytes, payload, payload_bytes)))
        return send_otherwise(__func__, ctx, rank, handler, header, header_bytes, payload,
                              payload_bytes, sent);
    *sent = true;
    return FARSIDE_OK;
}

farside_status_t farside_am_send_typed(farside_ctx_t *ctx, int rank, unsigned handler,
                                       const void *header, size_t header_bytes, const void *payload,
                                       farside_layout_t layout, farside_request_t **request)
{
    return send_any(&(struct sending){__func__, fs_context_of(ctx), rank, handler, header,
                                      header_bytes, payload, layout, .request = request});
}

farside_status_t farside_am_reply(const farside_message_t *message, unsigned handler,
                                  const void *header, size_t header_bytes, const void *payload,
                                  size_t payload_bytes)
{
    if (!fs_in_handler)
        return FS_FAIL(FARSIDE_ERR_STATE, "%s can be called only inside a handler", __func__);
    if (message == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the message is null", __func__);
    return send_otherwise(__func__, NULL, message->source, handler, header, header_bytes, payload,
                          payload_bytes, NULL);
}

farside_status_t farside_am_put(farside_win_t *win, int rank, uint64_t disp,
                                farside_layout_t target, const void *source,
                                farside_layout_t source_layout, unsigned handler,
                                const void *header, size_t header_bytes)
{
    farside_status_t status = fs_window_enter(__func__, win);
    if (status != FARSIDE_OK || rank == FARSIDE_NO_RANK)
        return status;
    status = fs_window_check_rank(win->window, rank);
    if (status != FARSIDE_OK)
        return status;

    struct fs_layout layout;
    struct sending sending = {
        __func__,     win->context, fs_window_job_rank(win->window, rank),    handler, header,
        header_bytes, NULL,         .layout = farside_layout(0, FARSIDE_BYTE)};
    status = check(&sending, &layout);
    if (status == FARSIDE_OK)
        status = fs_put_ahead_of_link(
            win, &(struct fs_call_arguments){__func__, FS_ACTION_PUT, .rank = rank, .disp = disp,
                                             .target = target, .source_layout = source_layout,
                                             .source = source});
    if (status != FARSIDE_OK)
        return status;

    const struct fs_peer *peer = &win->peers[rank];
    sending.landed =
        (struct fs_long_head){source_layout.count * fs_type_of(source_layout.type)->bytes,
                              disp * peer->unit, FS_FORM_LANDED, peer->id};
    return send_checked(&sending, &layout, WAIT_FOR_ROOM, NULL, &(bool){true});
}
