#include "am/send.h"

#include "am/hold.h"
#include "am/rendezvous.h"
#include "boot/boot.h"
#include "device/kinds.h"
#include "link/failure.h"
#include "link/thread.h"

/* A message on its way into the link. One on the heap has copies of its buffers behind it. */
struct outgoing {
    struct fs_task task;
    enum fs_channel channel;
    uint32_t id;
    struct fs_long_head head;         /* Its form is 0 for a short message. */
    struct fs_rendezvous *rendezvous; /* Null for the other forms. */
    const void *header;
    struct fs_stream payload; /* Empty for a rendezvous. */
    bool begun;
    struct fs_pile_share share;
    size_t queued; /* What it counts for in the queue of a held rank. */
};

static void write_short(const struct outgoing *outgoing, char *body)
{
    const struct fs_stream *payload = &outgoing->payload;
    body = fs_write_header(body, outgoing->header, fs_message_header_bytes(outgoing->id));
    if (payload->end > 0)
        fs_layout_pack(&payload->layout, 0, payload->end, payload->buffer, body);
}

static bool emit_first(const struct outgoing *outgoing, struct fs_link *link)
{
    const size_t header_bytes = fs_message_header_bytes(outgoing->id);
    const bool is_long = outgoing->head.form != 0;
    struct fs_rendezvous *rendezvous = outgoing->rendezvous;
    const size_t offer_bytes = rendezvous != NULL ? fs_offer_write(&rendezvous->offer, NULL) : 0;
    const size_t rest = is_long ? sizeof outgoing->head + offer_bytes : outgoing->payload.end;
    char *body = fs_link_take(
        link, fs_kind_on(outgoing->channel, is_long ? FS_KIND_LONG_MESSAGE : FS_KIND_MESSAGE),
        outgoing->id, fs_align_up(header_bytes, 8) + rest);
    if (body == NULL)
        return false;

    if (!is_long) {
        write_short(outgoing, body);
        return true;
    }

    memcpy(body, &outgoing->head, sizeof outgoing->head);
    body = fs_write_header(body + sizeof outgoing->head, outgoing->header, header_bytes);
    if (rendezvous != NULL) {
        fs_offer_write(&rendezvous->offer, body);
        rendezvous->announced = true;
    }
    return true;
}

static bool emit(struct fs_task *task, struct fs_link *link)
{
    struct outgoing *outgoing = (struct outgoing *)task;
    if (!outgoing->begun && !emit_first(outgoing, link))
        return false;

    outgoing->begun = true;
    const struct fs_record more = {.kind = fs_kind_on(outgoing->channel, FS_KIND_MORE)};
    return outgoing->head.form != FS_FORM_EAGER ||
           fs_stream_send_rest(&outgoing->payload, link, &more);
}

static void release_copy(struct fs_task *task)
{
    fs_pile_remove(&((struct outgoing *)task)->share);
    fs_queue_give(((struct outgoing *)task)->queued);
    free(task);
}

/*
 * A message of one record needs no copy if there is room for it. One of several records is copied
 * first, since the room may run out, and then the memory, when only some have gone.
 */
static farside_status_t send_without_waiting(struct outgoing *outgoing,
                                             struct fs_exchange *exchange, bool is_held)
{
    struct fs_link *link = exchange->link;
    if (outgoing->head.form != FS_FORM_EAGER && fs_list_empty(&link->queues[outgoing->channel]) &&
        emit_first(outgoing, link))
        return FARSIDE_OK;

    const struct fs_stream *payload = &outgoing->payload;
    const size_t header_bytes = fs_message_header_bytes(outgoing->id);
    const size_t body_bytes = fs_align_up(header_bytes, 8) + payload->end;
    if (is_held && outgoing->head.form == 0 && body_bytes <= FS_MOST_ROW_BYTES) {
        char *body;
        const farside_status_t status = fs_queue_record(link, outgoing->id, body_bytes, &body);
        if (status == FARSIDE_OK)
            write_short(outgoing, body);
        return status;
    }

    const size_t heap_bytes = sizeof *outgoing + header_bytes + payload->end;
    outgoing->queued = is_held ? heap_bytes : 0;
    if (fs_queue_take(outgoing->queued) != FARSIDE_OK)
        return FARSIDE_ERR_LIMIT;
    struct outgoing *copy = malloc(heap_bytes);
    if (copy == NULL) {
        fs_queue_give(outgoing->queued);
        return FS_FAIL_MEMORY("a message");
    }

    char *header = (char *)(copy + 1);
    *copy = *outgoing;
    copy->task.release = release_copy;
    copy->header = header;
    copy->payload = fs_stream_of(header + header_bytes, fs_layout_of_bytes(payload->end));
    if (header_bytes > 0)
        memcpy(header, outgoing->header, header_bytes);
    if (payload->end > 0)
        fs_layout_pack(&payload->layout, 0, payload->end, payload->buffer, header + header_bytes);
    if (copy->channel == FS_CHANNEL_HANDLER)
        copy->share = fs_pile_add(exchange, heap_bytes);
    fs_link_submit(link, copy->channel, &copy->task);
    return FARSIDE_OK;
}

/* Without a request it copies the payload, which for a held rank counts as queued. */
static farside_status_t make_rendezvous(struct fs_exchange *exchange, struct outgoing *outgoing,
                                        struct farside_request **request, bool is_held)
{
    const size_t bytes = outgoing->payload.end;
    const size_t queued = is_held ? bytes : 0;
    farside_status_t status = fs_queue_take(queued);
    if (status != FARSIDE_OK)
        return status;
    struct fs_rendezvous *made;
    status = fs_rendezvous_create(exchange, outgoing->channel, &outgoing->payload, request, &made);
    if (status != FARSIDE_OK) {
        fs_queue_give(queued);
        return status;
    }
    made->queued = queued;
    outgoing->rendezvous = made;
    if (request != NULL)
        (*request)->needs_handlers = exchange->link->rank == fs_job.rank;
    outgoing->head =
        (struct fs_long_head){bytes, .form = FS_FORM_RENDEZVOUS, .id = outgoing->rendezvous->id};
    outgoing->payload.end = 0;
    return FARSIDE_OK;
}

/* It sets `*request` if the caller's payload is still needed, even when it fails. */
static farside_status_t send_on(struct fs_exchange *exchange, const struct fs_sending *sending,
                                const struct fs_layout *layout, struct farside_request **request)
{
    const bool would_wait = !fs_in_handler && sending->sent == NULL;
    const bool is_held = would_wait && fs_handlers_are_held();
    const bool waits = would_wait && !is_held;
    struct fs_link *link = exchange->link;
    struct outgoing outgoing = {.task.emit = emit,
                                .channel = fs_in_handler ? FS_CHANNEL_HANDLER : FS_CHANNEL_USER,
                                .id = fs_message_id(sending->handler, sending->header_bytes),
                                .head = sending->landed,
                                .header = sending->header,
                                .payload = fs_stream_of(sending->payload, *layout)};
    if (layout->bytes > FS_RENDEZVOUS_BYTES) {
        const farside_status_t status = make_rendezvous(
            exchange, &outgoing, waits && !sending->copies_payload ? request : NULL, is_held);
        if (status != FARSIDE_OK)
            return status;
    } else if (fs_align_up(sending->header_bytes, 8) + layout->bytes > link->max_body) {
        outgoing.head = (struct fs_long_head){layout->bytes, .form = FS_FORM_EAGER};
    }

    struct fs_rendezvous *rendezvous = outgoing.rendezvous;
    const farside_status_t status =
        waits ? fs_wait_for_task(link, outgoing.channel, &outgoing.task, NULL)
              : send_without_waiting(&outgoing, exchange, is_held);
    if (status == FARSIDE_OK)
        fs_count_sent(exchange, outgoing.channel, sending->handler);
    if (rendezvous != NULL && status == FARSIDE_OK)
        fs_link_ship(link);
    else if (rendezvous != NULL)
        fs_rendezvous_close(rendezvous);
    else if (status == FARSIDE_OK && outgoing.channel == FS_CHANNEL_USER)
        fs_link_ship_if_first(link, FS_CHANNEL_USER);
    return status;
}

farside_status_t fs_send_check(const struct fs_sending *sending, struct fs_layout *layout)
{
    const char *call = fs_call = sending->call;
    if (fs_in_condition || (fs_in_handler && sending->request != NULL))
        return FS_FAIL(FARSIDE_ERR_STATE, "%s cannot be called inside %s", call,
                       fs_in_condition ? "a condition" : "a handler with a request");
    if (sending->rank < 0 || sending->rank >= fs_job.ranks)
        return FS_FAIL(FARSIDE_ERR_RANK, "%s: there is no rank %d among the job's %d", call,
                       sending->rank, fs_job.ranks);
    if (sending->handler >= FARSIDE_HANDLERS && !sending->is_for_service)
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
    status = fs_check_on_host("header", sending->header, sending->header_bytes);
    if (status == FARSIDE_OK)
        status = fs_link_check(sending->rank);
    return status == FARSIDE_OK ? fs_thread_start() : status;
}

static bool has_room(const struct fs_exchange *exchange)
{
    return fs_list_empty(&exchange->link->queues[FS_CHANNEL_USER]) &&
           exchange->link->credits[FS_CHANNEL_USER] > 0 && exchange->copies == 0;
}

/* It clears `*sent` if a try finds no room. */
static farside_status_t send_through(struct fs_context *context, const struct fs_sending *sending,
                                     const struct fs_layout *layout,
                                     struct farside_request **request, bool *sent)
{
    struct fs_link *link;
    farside_status_t status = fs_link_to(context, sending->rank, &link);
    if (status != FARSIDE_OK)
        return status;
    struct fs_exchange *exchange = fs_exchange_of(link);
    if (exchange == NULL)
        return FS_FAIL_MEMORY("a message");

    *sent = fs_in_handler || sending->sent == NULL || has_room(exchange);
    if (!*sent)
        return FARSIDE_OK;
    status = send_on(exchange, sending, layout, request);
    if (*request != NULL)
        fs_request_hand_over(request, status);
    return status;
}

static farside_status_t set_outputs(const struct fs_sending *sending, farside_request_t *request,
                                    bool sent)
{
    if (sending->sent != NULL)
        *sending->sent = sent;
    if (sending->request == NULL)
        return request != NULL ? fs_request_wait(&request) : FARSIDE_OK;
    *sending->request = request;
    return FARSIDE_OK;
}

static farside_status_t send_from_host(const struct fs_sending *sending,
                                       const struct fs_layout *layout)
{
    struct fs_context *context = fs_in_handler ? fs_home() : sending->context;
    struct farside_request *request = NULL;
    bool sent = false;
    FS_TELL_CHECKER(sending, sending->rank);
    FS_CHECKER_DO(hide);
    fs_lock(&context->lock);
    const farside_status_t status = send_through(context, sending, layout, &request, &sent);
    fs_unlock(&context->lock);
    FS_CHECKER_DO(unhide);
    if (status != FARSIDE_OK)
        return status;
    if (!sent)
        fs_pause(context);
    return set_outputs(sending, request, sent);
}

/* Without a request, the send has finished with the copy when it returns. */
static farside_status_t send_from_device(struct fs_device *device, const struct fs_sending *sending,
                                         const struct fs_layout *layout)
{
    const struct fs_layout packed = fs_layout_of_bytes(layout->bytes);
    void *copy = malloc(layout->bytes);
    if (copy == NULL)
        return FS_FAIL_MEMORY("a copy of a payload that is on a device");
    struct fs_sending staged = *sending;
    staged.payload = copy;
    staged.request = NULL;
    staged.copies_payload = sending->request != NULL;
    farside_status_t status =
        fs_device_pack(device, layout, 0, layout->bytes, sending->payload, copy);
    if (status == FARSIDE_OK)
        status = send_from_host(&staged, &packed);
    if (status == FARSIDE_OK && sending->request != NULL)
        *sending->request = NULL;
    free(copy);
    return status;
}

farside_status_t fs_send_checked(const struct fs_sending *sending, const struct fs_layout *layout)
{
    struct fs_device *device;
    fs_call = sending->call;
    const farside_status_t status =
        fs_device_find("payload", sending->payload, layout, &device, NULL);
    if (status != FARSIDE_OK)
        return status;
    return device != NULL ? send_from_device(device, sending, layout)
                          : send_from_host(sending, layout);
}

static farside_status_t send_any(const struct fs_sending *sending)
{
    if (fs_home() == NULL)
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: Farside is not running", sending->call);
    if (sending->rank == FARSIDE_NO_RANK)
        return set_outputs(sending, NULL, true);

    struct fs_layout layout;
    const farside_status_t status = fs_send_check(sending, &layout);
    return status == FARSIDE_OK ? fs_send_checked(sending, &layout) : status;
}

static inline FS_ALWAYS_INLINE bool send_inline(struct fs_context *context, enum fs_channel channel,
                                                int rank, unsigned handler, const void *header,
                                                size_t header_bytes, const void *payload,
                                                size_t payload_bytes)
{
    if (FS_UNLIKELY(context == NULL || (unsigned)rank >= (unsigned)fs_job.ranks ||
                    handler >= FARSIDE_HANDLERS || header_bytes > FARSIDE_HEADER_MAX ||
                    (header == NULL && header_bytes > 0) || (payload == NULL && payload_bytes > 0)))
        return false;

    fs_lock(&context->lock);
    const bool sent = fs_send_into_batch(context, channel, rank, handler, header, header_bytes,
                                         payload, payload_bytes);
    fs_unlock(&context->lock);
    return sent;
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
    return send_any(
        &(struct fs_sending){call, fs_context_of(ctx), rank, handler, header, header_bytes, payload,
                             farside_layout(payload_bytes, FARSIDE_BYTE), .sent = sent});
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
    return send_any(&(struct fs_sending){__func__, fs_context_of(ctx), rank, handler, header,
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
