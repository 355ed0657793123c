#include "link/receive.h"

#include <stdlib.h>

#include "base/error.h"
#include "boot/boot.h"
#include "link/failure.h"

/* No driver has this many packets in flight, so one further ahead is not genuine. */
#define MOST_AHEAD 65536

struct fs_early_packet {
    struct fs_early_packet *next;
    uint32_t sequence;
    size_t bytes;
    char records[];
};

static bool on_hello(struct fs_link *link, const struct fs_record *record)
{
    struct fs_port *port = link->context->ports[fs_transport.driver_of[link->rank]];
    if (link->endpoint != NULL)
        return false;

    farside_status_t status =
        link->driver->connect(port, record->body, record->bytes, link, &link->endpoint);
    if (status != FARSIDE_OK)
        fs_link_fail(link, status, farside_last_error());
    return true;
}

static bool on_credit(struct fs_link *link, const struct fs_record *record)
{
    uint32_t credits;
    if (record->id >= FS_CHANNELS || !fs_record_read(record, &credits, sizeof credits))
        return false;
    link->credits[record->id] += credits;
    return true;
}

static fs_handler *handlers[FS_KINDS] = {[FS_KIND_HELLO] = on_hello, [FS_KIND_CREDIT] = on_credit};
static fs_run_handler *run_handlers[FS_KINDS];

void fs_handle(enum fs_kind kind, fs_handler *handler)
{
    handlers[kind] = handler;
}

void fs_handle_runs(enum fs_kind kind, fs_run_handler *handler)
{
    FS_ASSERT(fs_channel_of(kind) >= FS_CHANNEL_USER);
    run_handlers[kind] = handler;
}

void fs_link_return_credits(struct fs_link *link, enum fs_channel channel)
{
    const uint32_t owed = (uint32_t)link->owed[channel];
    memcpy(fs_link_post(link, FS_KIND_CREDIT, channel, sizeof owed), &owed, sizeof owed);
    link->owed[channel] = 0;
}

static FS_COLD void drop(struct fs_context *context, const char *what)
{
    fs_log(context->dropped++ == 0 ? FS_LOG_WARN : FS_LOG_DEBUG, "dropped %s", what);
}

/* Only home contexts serve RMA and users' messages, and no one replies before a hello. */
static bool is_expected(const struct fs_link *link, unsigned kind)
{
    return (FS_LIKELY(link->context->index == 0) || kind < FS_KINDS_PER_CHANNEL) &&
           (FS_LIKELY(link->endpoint != NULL) || kind == FS_KIND_HELLO);
}

/* Returns the room of the twins, which must have all of their padding in the `left` bytes. */
static inline size_t deliver_run(struct fs_link *link, const struct fs_record *record, size_t left)
{
    const char *first = record->body - sizeof(struct fs_record_header);
    const size_t room = fs_record_room(record->bytes);
    size_t twins = 0;
    while ((twins + 2) * room <= left &&
           memcmp(first + (twins + 1) * room, first, sizeof(struct fs_record_header)) == 0)
        twins++;

    if (FS_UNLIKELY(!is_expected(link, record->kind) ||
                    !run_handlers[record->kind](link, record, twins))) {
        drop(link->context, "a malformed record");
        link->context->dropped += twins;
    }
    return twins * room;
}

static void deliver(struct fs_link *link, const char *records, size_t bytes)
{
    size_t rma_room = 0;
    link->received++;
    for (size_t at = 0; at < bytes;) {
        if (FS_UNLIKELY(bytes - at < fs_record_room(0))) {
            drop(link->context, "a record that was cut short");
            break;
        }
        const struct fs_record record = fs_record_at(records + at);
        const enum fs_kind kind = record.kind;
        if (FS_UNLIKELY(record.bytes > bytes - at - fs_record_room(0))) {
            drop(link->context, "a record that was cut short");
            break;
        }
        if (handlers[kind] == NULL && run_handlers[kind] != NULL)
            at += deliver_run(link, &record, bytes - at);
        else if (FS_UNLIKELY(handlers[kind] == NULL || !is_expected(link, kind) ||
                             !handlers[kind](link, &record)))
            drop(link->context, "a malformed record");

        /* The last record's padding may be missing. */
        at += fs_record_room(record.bytes);
        if (fs_channel_of(kind) == FS_CHANNEL_RMA)
            rma_room += fs_record_room(record.bytes);
    }
    if (rma_room > 0 && link->endpoint != NULL)
        fs_link_consume(link, FS_CHANNEL_RMA, rma_room);
}

/* The same for a packet that holds just one message. */
static FS_NOINLINE void deliver_message(struct fs_link *link, const char *records)
{
    const struct fs_record record = fs_record_at(records);
    FS_ASSERT(handlers[record.kind] == NULL);
    link->received++;
    if (FS_UNLIKELY(!is_expected(link, record.kind) ||
                    !run_handlers[record.kind](link, &record, 0)))
        drop(link->context, "a malformed record");
}

/* A rank that withdraws may have dropped the packets before its notice, which then never come. */
static void heed_loss(struct fs_link *link, const char *records, size_t bytes)
{
    const struct fs_record_header loss = {sizeof(struct fs_notice) << 8 | FS_KIND_NOTICE,
                                          FS_NOTICE_LOSS};
    if (bytes >= fs_record_room(sizeof(struct fs_notice)) &&
        memcmp(records, &loss, sizeof loss) == 0 && is_expected(link, FS_KIND_NOTICE))
        handlers[FS_KIND_NOTICE](link, &(struct fs_record){FS_KIND_NOTICE, loss.id,
                                                           sizeof(struct fs_notice),
                                                           records + sizeof loss});
}

static FS_COLD void keep_early(struct fs_link *link, uint32_t sequence, const char *records,
                               size_t bytes)
{
    heed_loss(link, records, bytes);

    struct fs_early_packet **place = &link->early;
    while (*place != NULL && !fs_reached((*place)->sequence, sequence))
        place = &(*place)->next;
    if (sequence - link->received > MOST_AHEAD ||
        (*place != NULL && (*place)->sequence == sequence)) {
        drop(link->context, "a packet that is out of sequence");
        return;
    }

    struct fs_early_packet *early = malloc(sizeof *early + bytes);
    if (early == NULL) {
        fs_link_fail(link, FARSIDE_ERR_NO_MEMORY, "out of memory for a message");
        return;
    }
    *early = (struct fs_early_packet){*place, sequence, bytes};
    memcpy(early->records, records, bytes);
    *place = early;
}

void fs_early_packets_free(struct fs_link *link)
{
    for (struct fs_early_packet *early; (early = link->early) != NULL; free(early))
        link->early = early->next;
}

/* Finds or makes the link that a packet came by. Null means that its sender has been failed. */
static struct fs_link *link_from(struct fs_context *context, int rank, unsigned peer_context)
{
    struct fs_link *link;
    farside_status_t status = fs_link_to(context, rank, &link);
    if (FS_UNLIKELY(status != FARSIDE_OK)) {
        fs_failure_report(rank, status, farside_last_error());
        return NULL;
    }
    for (; link != NULL && link->peer_context != peer_context; link = link->sibling) {
        if (link->sibling == NULL)
            link->sibling = fs_link_create(context, rank, peer_context);
    }
    if (FS_UNLIKELY(link == NULL))
        fs_failure_report(rank, FARSIDE_ERR_NO_MEMORY, "out of memory for a link");
    return link;
}

static bool is_genuine(const struct fs_context *context, const struct fs_packet_header *header)
{
    return (header->key ^ fs_transport.key) <= FS_CONTEXT_MASK &&
           header->rank < (uint32_t)fs_job.ranks &&
           (header->key & FS_CONTEXT_MASK) < (context->index == 0 ? FS_MAX_PORTS : 1);
}

static FS_NOINLINE void on_any_packet(struct fs_context *context, const void *packet, size_t bytes)
{
    struct fs_packet_header header = {.rank = UINT32_MAX};
    if (FS_LIKELY(bytes >= sizeof header))
        memcpy(&header, packet, sizeof header);
    if (FS_UNLIKELY(!is_genuine(context, &header))) {
        drop(context, "a packet that is not from this job");
        return;
    }

    struct fs_link *link = link_from(context, (int)header.rank, header.key & FS_CONTEXT_MASK);
    const char *records = (const char *)packet + sizeof header;
    if (FS_UNLIKELY(link == NULL))
        return;
    context->traffic += !link->has_cheap_packets;
    if (FS_UNLIKELY(header.sequence != link->received)) {
        keep_early(link, header.sequence, records, bytes - sizeof header);
        return;
    }

    deliver(link, records, bytes - sizeof header);
    while (FS_UNLIKELY(link->early != NULL) && link->early->sequence == link->received) {
        struct fs_early_packet *early = link->early;
        link->early = early->next;
        deliver(link, early->records, early->bytes);
        free(early);
    }
}

/* The link of a packet from a home context, if that exists, and only this packet is due. */
static inline struct fs_link *link_that_awaits(const struct fs_context *context,
                                               struct fs_packet_header header)
{
    if (header.key != (fs_transport.key & ~FS_CONTEXT_MASK) ||
        header.rank >= (uint32_t)fs_job.ranks)
        return NULL;
    struct fs_link *link = context->links[header.rank];
    return link != NULL && header.sequence == link->received && link->early == NULL ? link : NULL;
}

static void on_packet(void *arg, const void *packet, size_t bytes)
{
    struct fs_context *context = arg;
    struct fs_packet_header header;
    struct fs_link *link = NULL;
    if (FS_LIKELY(bytes >= sizeof header + fs_record_room(0))) {
        memcpy(&header, packet, sizeof header);
        link = link_that_awaits(context, header);
    }
    if (FS_UNLIKELY(link == NULL)) {
        on_any_packet(context, packet, bytes);
        return;
    }

    const char *records = (const char *)packet + sizeof header;
    const struct fs_record first = fs_record_at(records);
    context->traffic += !link->has_cheap_packets;
    if (run_handlers[first.kind] != NULL && bytes - sizeof header == fs_record_room(first.bytes))
        deliver_message(link, records);
    else
        deliver(link, records, bytes - sizeof header);
}

static void on_failure(void *arg, void *owner, farside_status_t status, const char *reason)
{
    (void)arg;
    if (owner != NULL)
        fs_link_fail(owner, status, reason);
    else
        fs_failure_report(fs_job.rank, status, reason);
}

struct fs_receiver fs_receiver_for(struct fs_context *context)
{
    return (struct fs_receiver){on_packet, on_failure, context};
}
