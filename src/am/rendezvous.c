#include "am/rendezvous.h"

static bool emit_payload(struct fs_task *task, struct fs_link *link)
{
    struct fs_rendezvous *rendezvous = (struct fs_rendezvous *)task;
    if (link->failed)
        return true;
    if (rendezvous->request != NULL && rendezvous->request->status != FARSIDE_OK)
        return fs_link_take(link, FS_KIND_PAYLOAD, 0, 0) != NULL;
    return fs_stream_send_rest(&rendezvous->payload, link,
                               &(struct fs_record){.kind = FS_KIND_PAYLOAD});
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

    *rendezvous = (struct fs_rendezvous){
        .task.emit = emit_payload,
        .exchange = exchange,
        .channel = channel,
        .id = exchange->rendezvous_made++,
        .payload = copy != NULL ? fs_stream_of(copy, fs_layout_of_bytes(layout->bytes))
                                : fs_stream_of(buffer, *layout),
        .request = fs_request_hold(request),
        .copy = copy};
    if (copy != NULL) {
        fs_layout_pack(layout, 0, layout->bytes, buffer, copy);
        if (channel == FS_CHANNEL_HANDLER)
            fs_pile_add(layout->bytes);
        else
            exchange->copies++;
    }
    layout = &rendezvous->payload.layout;
    if (layout->dense)
        rendezvous->offer = fs_offer_make(
            exchange->link, fs_address(rendezvous->payload.buffer, layout->low), layout->bytes);
    fs_type_retain(layout->type);
    fs_list_init(&rendezvous->task.node);
    fs_list_append(&exchange->rendezvous, &rendezvous->node);
    *created = rendezvous;
    return FARSIDE_OK;
}

void fs_rendezvous_destroy(struct fs_rendezvous *rendezvous)
{
    if (rendezvous->copy != NULL && rendezvous->channel == FS_CHANNEL_HANDLER)
        fs_pile_remove(rendezvous->payload.layout.bytes);
    else if (rendezvous->copy != NULL)
        rendezvous->exchange->copies--;

    fs_list_remove(&rendezvous->task.node);
    fs_list_remove(&rendezvous->node);
    fs_offer_withdraw(&rendezvous->offer);
    fs_type_release(rendezvous->payload.layout.type);
    fs_request_release(rendezvous->request);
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
        if (request == NULL || request->given_up) {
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
