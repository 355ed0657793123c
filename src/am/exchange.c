#include "am/exchange.h"

#include "am/am.h"
#include "am/dispatch.h"
#include "am/rendezvous.h"

#define PILE_LIMIT (4 * FS_MIB)

/* Guarded by the home context. */
static struct {
    size_t bytes;
    struct fs_list withholding;
} pile = {0, {&pile.withholding, &pile.withholding}};

static void destroy(struct fs_attachment *attachment)
{
    struct fs_exchange *exchange = (struct fs_exchange *)attachment;
    fs_list_remove(&exchange->in_ready);
    fs_list_remove(&exchange->in_withholding);
    fs_rendezvous_clear(exchange);
    FS_LIST_EACH (node, &exchange->parcels)
        fs_parcel_free(FS_CONTAINER_OF(node, struct fs_parcel, node));
    fs_parcel_free(exchange->assembling[0]);
    fs_parcel_free(exchange->assembling[1]);
    free(exchange);
}

struct fs_exchange *fs_exchange_create(struct fs_link *link)
{
    struct fs_exchange *exchange =
        fs_link_attach(link, FS_ATTACH_MESSAGES, sizeof *exchange, destroy);
    if (exchange != NULL) {
        exchange->link = link;
        exchange->rendezvous_made = FS_COUNTER_START;
        fs_list_init(&exchange->rendezvous);
        fs_list_init(&exchange->parcels);
        fs_list_init(&exchange->in_ready);
        fs_list_init(&exchange->in_withholding);
    }
    return exchange;
}

void fs_exchange_consume(struct fs_exchange *exchange, enum fs_channel channel, size_t room)
{
    if (FS_LIKELY(channel != FS_CHANNEL_USER || pile.bytes <= PILE_LIMIT)) {
        fs_link_consume(exchange->link, channel, room);
        return;
    }
    exchange->withheld += room;
    if (fs_list_empty(&exchange->in_withholding))
        fs_list_append(&pile.withholding, &exchange->in_withholding);
}

void fs_pile_add(size_t bytes)
{
    pile.bytes += bytes;
}

void fs_pile_remove(size_t bytes)
{
    pile.bytes -= bytes;
    /* With no contexts left, the links are being destroyed. */
    if (pile.bytes > PILE_LIMIT / 2 ||
        atomic_load_explicit(&fs_contexts.count, memory_order_relaxed) == 0)
        return;

    for (struct fs_list *node; (node = fs_list_pop(&pile.withholding)) != NULL;) {
        struct fs_exchange *exchange = FS_CONTAINER_OF(node, struct fs_exchange, in_withholding);
        fs_link_consume(exchange->link, FS_CHANNEL_USER, exchange->withheld);
        exchange->withheld = 0;
    }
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
    fs_quiesce_setup();
    fs_contexts.dispatch = fs_dispatch;
}

void fs_messages_close(void)
{
    fs_parcels_clear();
}
