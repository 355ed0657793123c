#include "message/rendezvous.h"

/* The payload is kept until the target has all of it, so there is nothing to do. */
static void on_tail_sent(struct fs_completion *completion, farside_status_t status)
{
    (void)completion, (void)status;
}

static bool emit_payload(struct fs_task *task, struct fs_link *link)
{
    static struct fs_completion unheeded = {on_tail_sent};
    struct fs_rendezvous *rendezvous = (struct fs_rendezvous *)task;
    const struct fs_layout *layout = &rendezvous->layout;
    if (link->failed)
        return true;
    if (rendezvous->request != NULL && rendezvous->request->status != FARSIDE_OK)
        return fs_link_take(link, FS_KIND_PAYLOAD, 0, 0) != NULL;

    for (size_t bytes; rendezvous->position < layout->bytes; rendezvous->position += bytes) {
        const size_t left = layout->bytes - rendezvous->position;
        if (layout->dense && link->max_tail != 0) {
            bytes = fs_min(left, link->max_tail);
            struct fs_tail tail = {
                fs_address(rendezvous->buffer, layout->low + (int64_t)rendezvous->position), bytes,
                &unheeded};
            if (!fs_link_send_tail(link, FS_KIND_PAYLOAD, 0, NULL, 0, tail))
                return false;
        } else {
            bytes = fs_link_portion(link, 0, left, 1);
            void *body = fs_link_take(link, FS_KIND_PAYLOAD, 0, bytes);
            if (body == NULL)
                return false;
            fs_layout_pack(layout, rendezvous->position, bytes, rendezvous->buffer, body);
        }
    }
    return true;
}

farside_status_t fs_rendezvous_create(struct fs_exchange *exchange, enum fs_channel channel,
                                      const void *buffer, const struct fs_layout *layout,
                                      struct farside_request *request,
                                      struct fs_rendezvous **created)
{
    struct fs_rendezvous *rendezvous = malloc(sizeof *rendezvous);
    void *copy = request == NULL ? malloc(layout->bytes) : NULL;
    if (rendezvous == NULL || (request == NULL && copy == NULL)) {
        free(rendezvous);
        free(copy);
        return FS_FAIL_MEMORY("a message");
    }

    *rendezvous =
        (struct fs_rendezvous){.task.emit = emit_payload,
                               .exchange = exchange,
                               .channel = channel,
                               .id = exchange->rendezvous_made++,
                               .buffer = copy != NULL ? copy : buffer,
                               .layout = copy != NULL ? fs_layout_of_bytes(layout->bytes) : *layout,
                               .request = fs_request_hold(request),
                               .copy = copy};
    if (copy != NULL) {
        fs_layout_pack(layout, 0, layout->bytes, buffer, copy);
        if (channel == FS_CHANNEL_HANDLER)
            fs_pile_add(layout->bytes);
        else
            exchange->copies++;
    }
    layout = &rendezvous->layout;
    if (layout->dense)
        rendezvous->offer = fs_offer_make(
            exchange->link, fs_address(rendezvous->buffer, layout->low), layout->bytes);
    fs_type_retain(layout->type);
    fs_list_init(&rendezvous->task.node);
    fs_list_append(&exchange->rendezvous, &rendezvous->node);
    *created = rendezvous;
    return FARSIDE_OK;
}

void fs_rendezvous_destroy(struct fs_rendezvous *rendezvous)
{
    if (rendezvous->copy != NULL && rendezvous->channel == FS_CHANNEL_HANDLER)
        fs_pile_remove(rendezvous->layout.bytes);
    else if (rendezvous->copy != NULL)
        rendezvous->exchange->copies--;

    fs_list_remove(&rendezvous->task.node);
    fs_list_remove(&rendezvous->node);
    fs_offer_withdraw(&rendezvous->offer);
    fs_type_release(rendezvous->layout.type);
    fs_request_drop(rendezvous->request);
    free(rendezvous->copy);
    free(rendezvous);
}

void fs_rendezvous_clear(struct fs_exchange *exchange)
{
    FS_LIST_EACH (node, &exchange->rendezvous)
        fs_rendezvous_destroy(FS_CONTAINER_OF(node, struct fs_rendezvous, node));
}

static struct fs_rendezvous *find(const struct fs_link *link, uint32_t id)
{
    struct fs_exchange *exchange = fs_exchange_find(link);
    if (exchange == NULL)
        return NULL;
    FS_LIST_EACH (node, &exchange->rendezvous) {
        struct fs_rendezvous *rendezvous = FS_CONTAINER_OF(node, struct fs_rendezvous, node);
        if (rendezvous->id == id)
            return rendezvous;
    }
    return NULL;
}

static bool on_send_payload(struct fs_link *link, const struct fs_record *record)
{
    struct fs_rendezvous *rendezvous = find(link, record->id);
    if (rendezvous == NULL || !fs_list_empty(&rendezvous->task.node))
        return false;
    fs_link_submit(link, FS_CHANNEL_CONTROL, &rendezvous->task);
    return true;
}

static bool on_received(struct fs_link *link, const struct fs_record *record)
{
    struct fs_rendezvous *rendezvous = find(link, record->id);
    uint32_t status;
    if (rendezvous == NULL || !fs_record_read(record, &status, sizeof status))
        return false;

    struct farside_request *request = rendezvous->request;
    if (status != FARSIDE_OK && (request == NULL || request->status == FARSIDE_OK)) {
        if (request == NULL || request->abandoned) {
            rendezvous->exchange->refusal = (farside_status_t)status;
        } else {
            request->status = (farside_status_t)status;
            request->text = strdup("the target has no memory for the payload");
        }
    }
    fs_rendezvous_destroy(rendezvous);
    return true;
}

void fs_rendezvous_setup(void)
{
    fs_handle(FS_KIND_SEND_PAYLOAD, on_send_payload);
    fs_handle(FS_KIND_RECEIVED, on_received);
}
