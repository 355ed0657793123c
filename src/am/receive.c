/* Packs arriving messages into parcels, and fetches the payloads of long ones. */
#include "am/turn.h"
#include "boot/boot.h"
#include "link/failure.h"
#include "route/route.h"

#define ROW_BYTES (16 * FS_KIB)
#define MOST_SPARES 16

/* Rows of ROW_BYTES, for reuse. */
static struct {
    struct fs_parcel *at[MOST_SPARES];
    size_t count;
} spares;

struct fs_lone_message fs_lone_message = {.turn.message.size = sizeof(farside_message_t)};

/* It returns null if memory has run out, which fails the link. */
static void *allocate(struct fs_link *link, size_t bytes)
{
    void *block = malloc(bytes);
    if (block == NULL)
        fs_link_fail(link, FARSIDE_ERR_NO_MEMORY, "out of memory for its messages");
    return block;
}

static inline struct fs_parcel *new_parcel(struct fs_exchange *exchange, enum fs_parcel_state state,
                                           size_t capacity)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    struct fs_parcel *parcel = capacity == ROW_BYTES && spares.count > 0
                                   ? spares.at[--spares.count]
                                   : allocate(exchange->link, sizeof *parcel + capacity);
    if (parcel == NULL)
        return NULL;
    parcel->exchange = exchange;
    parcel->state = state;
    parcel->taken = 0;
    parcel->used = 0;
    parcel->capacity = capacity;
    return parcel;
}

static FS_NOINLINE void free_long(struct fs_parcel *parcel)
{
    if (parcel->win != NULL)
        fs_unpin(&parcel->pin);
    else
        free(parcel->payload);
    if (parcel->target.type != NULL)
        fs_type_release(parcel->target.type);
    free(parcel);
}

void fs_parcel_free(struct fs_parcel *parcel)
{
    if (parcel->state != FS_PARCEL_SHORT)
        free_long(parcel);
    else if (parcel->capacity == ROW_BYTES && spares.count < MOST_SPARES)
        spares.at[spares.count++] = parcel;
    else
        free(parcel);
}

void fs_parcels_clear(void)
{
    while (spares.count > 0)
        free(spares.at[--spares.count]);
    fs_lone_message.exchange = NULL;
}

/* ---- Short messages ------------------------------------------------------------------------- */

/* Whether the id is sound, and the body has the header after `head_bytes`. */
static bool has_header(const struct fs_record *record, size_t head_bytes)
{
    size_t header_bytes = fs_message_header_bytes(record->id);
    return header_bytes <= FARSIDE_HEADER_MAX &&
           head_bytes + fs_align_up(header_bytes, 8) <= record->bytes;
}

/* The parcel has room for it. */
static inline void add_record(struct fs_parcel *parcel, const struct fs_record *record)
{
    const size_t bytes = record->bytes;
    const struct fs_record_header header = {(uint32_t)bytes << 8 | record->kind, record->id};
    char *place = parcel->data + parcel->used;
    parcel->used += fs_record_room(bytes);
    memcpy(place, &header, sizeof header);
    fs_copy(place + sizeof header, record->body, bytes);
}

/* Adds a short message to the last row of a list, if it fits. A long one's parcel is full. */
static inline bool join_row(const struct fs_list *list, const struct fs_record *record)
{
    if (fs_list_empty(list))
        return false;
    struct fs_parcel *last = FS_CONTAINER_OF(list->prev, struct fs_parcel, node);
    if (fs_record_room(record->bytes) > last->capacity - last->used)
        return false;
    add_record(last, record);
    return true;
}

/* Starts a new row with it, and returns false if memory has run out. */
static FS_NOINLINE bool start_row(struct fs_exchange *exchange, struct fs_list *list,
                                  const struct fs_record *record)
{
    /* Rows start small behind a long message, or a mix of the two would waste most of each. */
    const size_t room = fs_record_room(record->bytes);
    size_t capacity = ROW_BYTES;
    if (!fs_list_empty(list)) {
        const struct fs_parcel *last = FS_CONTAINER_OF(list->prev, struct fs_parcel, node);
        capacity = last->state == FS_PARCEL_SHORT ? fs_min(2 * last->used, ROW_BYTES) : 0;
    }

    struct fs_parcel *row =
        new_parcel(exchange, FS_PARCEL_SHORT, room > capacity / 2 ? room : capacity);
    if (row == NULL)
        return false;
    fs_dispatch_enlist(row, list);
    add_record(row, record);
    return true;
}

static inline bool keep(struct fs_exchange *exchange, struct fs_list *list,
                        const struct fs_record *record)
{
    return join_row(list, record) || start_row(exchange, list, record);
}

/* Each row takes as many as fit in one copy, and the one after those starts the next. */
static FS_NOINLINE void keep_twins(struct fs_exchange *exchange, const struct fs_record *first,
                                   size_t twins)
{
    const size_t room = fs_record_room(first->bytes);
    const char *next = first->body - sizeof(struct fs_record_header) + room;
    for (size_t left = twins * room;; left -= room, next += room) {
        struct fs_parcel *row = FS_CONTAINER_OF(exchange->parcels.prev, struct fs_parcel, node);
        const size_t space = row->capacity - row->used;
        const size_t bytes = left <= space ? left : space / room * room;
        memcpy(row->data + row->used, next, bytes);
        row->used += bytes;
        next += bytes;
        left -= bytes;

        struct fs_record twin = *first;
        twin.body = next + sizeof(struct fs_record_header);
        if (left == 0 || !start_row(exchange, &exchange->parcels, &twin))
            return;
    }
}

FS_NOINLINE void fs_lone_enlist(void)
{
    struct fs_lone_message *lone = &fs_lone_message;
    struct fs_exchange *exchange = lone->exchange;
    lone->exchange = NULL;
    keep(exchange, &exchange->parcels, &lone->record);
}

static FS_NOINLINE bool keep_run(struct fs_link *link, const struct fs_record *record, size_t twins)
{
    fs_lone_end();
    struct fs_exchange *exchange = fs_exchange_of(link);
    if (exchange != NULL && keep(exchange, &exchange->parcels, record) && twins > 0)
        keep_twins(exchange, record, twins);
    return true;
}

static bool on_syncs(struct fs_link *link, const struct fs_record *record, size_t twins)
{
    return has_header(record, 0) && keep_run(link, record, twins);
}

static bool on_messages(struct fs_link *link, const struct fs_record *record, size_t twins)
{
    struct fs_lone_message *lone = &fs_lone_message;
    struct fs_exchange *exchange = fs_exchange_find(link);
    if (FS_UNLIKELY(!has_header(record, 0)))
        return false;
    if (twins > 0 || exchange == NULL || record->bytes > sizeof lone->body ||
        lone->exchange != NULL || fs_dispatcher.running || !fs_list_empty(&fs_dispatcher.ready))
        return keep_run(link, record, twins);

    lone->exchange = exchange;
    lone->record = (struct fs_record){record->kind, record->id, record->bytes, lone->body};
    link->context->handlers_due = true;
    fs_copy(lone->body, record->body, record->bytes);
    return true;
}

struct fs_parcel *fs_parcels_overtake(struct fs_exchange *exchange)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    FS_LIST_EACH (node, &exchange->parcels) {
        struct fs_parcel *parcel = FS_CONTAINER_OF(node, struct fs_parcel, node);
        while (parcel->taken < parcel->used && parcel->state == FS_PARCEL_SHORT &&
               fs_parcel_channel(parcel) == FS_CHANNEL_USER) {
            const struct fs_record record = fs_parcel_next(parcel);
            if (!keep(exchange, &exchange->aside, &record))
                return NULL;
            parcel->taken += fs_record_room(record.bytes);
        }
        if (parcel->taken < parcel->used && fs_parcel_channel(parcel) == FS_CHANNEL_HANDLER)
            return parcel;

        fs_list_remove(node);
        if (parcel->state == FS_PARCEL_SHORT)
            fs_parcel_free(parcel);
        else
            fs_list_append(&exchange->aside, node);
    }
    return NULL;
}

/* ---- Long messages -------------------------------------------------------------------------- */

static void start_assembly(struct fs_parcel *parcel)
{
    /* If the last one is unfinished, its sender has timed out, and has not counted it as sent. */
    const enum fs_channel channel = fs_parcel_channel(parcel);
    struct fs_flow *flow = fs_flow_of(parcel->exchange, channel);
    if (flow->assembling != NULL) {
        fs_link_consume(parcel->exchange->link, channel, flow->assembling->room);
        fs_parcel_free(flow->assembling);
    }
    flow->assembling = parcel;
    parcel->state = FS_PARCEL_FILLING;
    parcel->payload = allocate(parcel->exchange->link, parcel->head.bytes);
}

/* Only the span is checked against the window, so it has to be that of the whole payload. */
static bool spans_its_payload(const struct fs_long_head *head)
{
    return head->count == 0 ? head->span.bytes == head->bytes : head->span.bytes > 0;
}

static bool on_long_message(struct fs_link *link, const struct fs_record *record)
{
    struct fs_long_head head;
    if (!has_header(record, sizeof head) || !fs_record_read(record, &head, sizeof head) ||
        head.form < FS_FORM_EAGER || head.form > FS_FORM_LANDED ||
        (head.form != FS_FORM_LANDED && head.bytes == 0) ||
        (head.form == FS_FORM_LANDED && !spans_its_payload(&head)) ||
        (head.form == FS_FORM_EAGER && head.bytes > FS_RENDEZVOUS_BYTES))
        return false;

    fs_lone_end();
    const size_t bytes = record->bytes - sizeof head;
    struct fs_exchange *exchange = fs_exchange_of(link);
    struct fs_parcel *parcel =
        exchange != NULL ? new_parcel(exchange, FS_PARCEL_OFFERED, fs_record_room(bytes)) : NULL;
    if (parcel == NULL)
        return true;

    add_record(parcel,
               &(struct fs_record){record->kind, record->id, bytes, record->body + sizeof head});
    parcel->payload = NULL;
    parcel->filled = 0;
    parcel->win = NULL;
    parcel->target.type = NULL;
    parcel->head = head;
    parcel->room = fs_record_room(record->bytes);
    if (head.form == FS_FORM_LANDED)
        fs_parcel_land(parcel);
    if (head.form == FS_FORM_EAGER)
        start_assembly(parcel);
    else
        fs_dispatch_enlist(parcel, &exchange->parcels);
    return true;
}

static bool fill(struct fs_parcel *parcel, const struct fs_record *record)
{
    if (parcel == NULL || parcel->state != FS_PARCEL_FILLING || parcel->payload == NULL ||
        record->bytes > parcel->head.bytes - parcel->filled)
        return false;
    memcpy(parcel->payload + parcel->filled, record->body, record->bytes);
    parcel->filled += record->bytes;
    return true;
}

static bool on_more(struct fs_link *link, const struct fs_record *record)
{
    struct fs_exchange *exchange = fs_exchange_find(link);
    struct fs_parcel *parcel =
        exchange != NULL ? fs_flow_of(exchange, fs_channel_of(record->kind))->assembling : NULL;
    if (!fill(parcel, record))
        return false;

    parcel->room += fs_record_room(record->bytes);
    if (parcel->filled == parcel->head.bytes) {
        fs_lone_end();
        parcel->state = FS_PARCEL_READY;
        fs_flow_of(exchange, fs_channel_of(record->kind))->assembling = NULL;
        fs_dispatch_enlist(parcel, &exchange->parcels);
    }
    return true;
}

/* ---- Rendezvous ----------------------------------------------------------------------------- */

static void end_fetch(struct fs_parcel *parcel, farside_status_t status)
{
    parcel->state = status == FARSIDE_OK ? FS_PARCEL_READY : FS_PARCEL_VOID;
    parcel->exchange->fetching = NULL;
}

static void conclude(struct fs_parcel *parcel, farside_status_t status)
{
    const uint32_t body = status;
    memcpy(fs_link_post(parcel->exchange->link, FS_KIND_RECEIVED, parcel->head.id, sizeof body),
           &body, sizeof body);
    end_fetch(parcel, status);
}

static bool on_payload(struct fs_link *link, const struct fs_record *record)
{
    const struct fs_exchange *exchange = fs_exchange_find(link);
    struct fs_parcel *parcel = exchange != NULL ? exchange->fetching : NULL;
    if (parcel == NULL || !fs_list_empty(&parcel->task.node) || !fill(parcel, record))
        return false;

    if (record->bytes == 0 || parcel->filled == parcel->head.bytes)
        conclude(parcel, record->bytes > 0 ? FARSIDE_OK : FARSIDE_ERR_TIMEOUT);
    return true;
}

/* Once either end is lost, the sender's call fails, and its application may reuse the buffer. */
static bool offer_stands(const struct fs_link *link)
{
    return !fs_has_failed(link->rank) && !fs_has_failed(fs_job.rank);
}

/* If the network could not take the offer, the payload comes in records after all. */
static bool emit_outcome(struct fs_task *task, struct fs_link *link)
{
    struct fs_parcel *parcel = FS_CONTAINER_OF(task, struct fs_parcel, task);
    if (!fs_taking_finish(&parcel->taking))
        return false;

    const bool taken = parcel->taking.loan.status == FARSIDE_OK && offer_stands(link);
    const uint32_t status = FARSIDE_OK;
    void *body = fs_link_take(link, taken ? FS_KIND_RECEIVED : FS_KIND_SEND_PAYLOAD,
                              parcel->head.id, sizeof status);
    if (body == NULL)
        return false;
    memcpy(body, &status, sizeof status);
    if (taken)
        end_fetch(parcel, FARSIDE_OK);
    return true;
}

void fs_parcel_fetch(struct fs_parcel *parcel)
{
    struct fs_link *link = parcel->exchange->link;
    const struct fs_record record = fs_parcel_next(parcel);
    const size_t offer_at = fs_align_up(fs_message_header_bytes(record.id), 8);
    FS_ASSERT_HELD(&link->context->lock);
    parcel->exchange->fetching = parcel;
    parcel->state = FS_PARCEL_FILLING;
    parcel->task = (struct fs_task){.emit = emit_outcome};
    fs_list_init(&parcel->task.node);
    parcel->payload = malloc(parcel->head.bytes);
    if (parcel->payload == NULL) {
        /* Some rank may be waiting for a call's answer, and nothing else would tell it. */
        if (fs_message_handler(record.id) >= FARSIDE_HANDLERS)
            fs_link_fail(link, FARSIDE_ERR_NO_MEMORY, "out of memory for a remote call");
        conclude(parcel,
                 FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a payload of %zu bytes from rank %d",
                         (size_t)parcel->head.bytes, link->rank));
    } else if (record.bytes == offer_at || !offer_stands(link)) {
        fs_link_post(link, FS_KIND_SEND_PAYLOAD, parcel->head.id, 0);
    } else {
        fs_taking_start(&parcel->taking, link, record.body + offer_at, record.bytes - offer_at,
                        parcel->payload, (struct fs_range){0, parcel->head.bytes}, false);
        fs_link_submit(link, FS_CHANNEL_CONTROL, &parcel->task);
    }
}

void fs_receive_setup(void)
{
    for (enum fs_channel channel = FS_CHANNEL_USER; channel <= FS_CHANNEL_HANDLER; channel++) {
        fs_handle_runs(fs_kind_on(channel, FS_KIND_MESSAGE), on_messages);
        fs_handle(fs_kind_on(channel, FS_KIND_LONG_MESSAGE), on_long_message);
        fs_handle(fs_kind_on(channel, FS_KIND_MORE), on_more);
    }
    fs_handle_runs(FS_KIND_SYNC, on_syncs);
    fs_handle(FS_KIND_PAYLOAD, on_payload);
}
