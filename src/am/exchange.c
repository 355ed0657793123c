#include "am/exchange.h"

#include "am/am.h"
#include "am/dispatch.h"
#include "am/rendezvous.h"

static void destroy(struct fs_attachment *attachment)
{
    struct fs_exchange *exchange = (struct fs_exchange *)attachment;
    for (size_t i = 0; i < FS_COUNT_OF(exchange->flows); i++) {
        struct fs_flow *flow = &exchange->flows[i];
        FS_LIST_EACH (node, &flow->rendezvous)
            fs_rendezvous_close(FS_CONTAINER_OF(node, struct fs_rendezvous, node));
        if (flow->assembling != NULL)
            fs_parcel_free(flow->assembling);
    }
    FS_LIST_EACH (node, &exchange->parcels)
        fs_parcel_free(FS_CONTAINER_OF(node, struct fs_parcel, node));
    FS_LIST_EACH (node, &exchange->aside)
        fs_parcel_free(FS_CONTAINER_OF(node, struct fs_parcel, node));
    fs_list_remove(&exchange->in_ready);
    fs_list_remove(&exchange->in_targets);
    free(exchange);
}

struct fs_exchange *fs_exchange_create(struct fs_link *link)
{
    struct fs_exchange *exchange =
        fs_link_attach(link, FS_ATTACH_MESSAGES, sizeof *exchange, destroy);
    if (exchange == NULL)
        return NULL;

    exchange->link = link;
    exchange->rendezvous_made = FS_COUNTER_START;
    for (size_t i = 0; i < FS_COUNT_OF(exchange->flows); i++)
        fs_list_init(&exchange->flows[i].rendezvous);
    fs_list_init(&exchange->parcels);
    fs_list_init(&exchange->aside);
    fs_list_init(&exchange->in_ready);
    fs_list_init(&exchange->tell_hold.node);
    fs_list_init(&exchange->in_targets);
    return exchange;
}

farside_status_t fs_message_enter(const char *call)
{
    if (FS_UNLIKELY(fs_home() == NULL))
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: Farside is not running", call);
    return fs_enter(call);
}

void fs_messages_open(void)
{
    fs_receive_setup();
    fs_rendezvous_setup();
    fs_pile_setup();
    fs_quiesce_setup();
    fs_contexts.dispatch = fs_dispatch;
}

void fs_messages_close(void)
{
    fs_dispatch_clear();
    fs_parcels_clear();
}
