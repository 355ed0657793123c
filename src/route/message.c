/* The message route: operations go as the records of protocol.h, and the target applies them. */
#include "route/message.h"

#include "link/fill.h"
#include "link/stream.h"
#include "node/bell.h"
#include "route/routes.h"
#include "route/transfer.h"
#include "route/types.h"

/* A rendezvous costs the target this much of the lane's room, which bounds how many are open. */
#define RENDEZVOUS_CHARGE (4 * (size_t)FS_PACKET_MIN)

static inline bool is_short(const struct fs_operation *operation)
{
    return operation->layouts == NULL && operation->bytes <= FS_SHORT_BYTES;
}

/* ---- Fragments ------------------------------------------------------------------------------ */

/*
 * The end of an epoch has to wait for a streamed get, which costs a packet more or a round trip.
 * Streaming gains nothing while all of a lane's answers fit one packet of a network.
 */
static inline bool suits_one_answer(const struct fs_lane *lane,
                                    const struct fs_operation *operation)
{
    return operation->action == FS_ACTION_GET && !lane->link->has_cheap_packets &&
           operation->bytes <= lane->link->max_body &&
           lane->questions.room + lane->link->max_body >= FS_NETWORK_ROOM + operation->bytes;
}

/*
 * The head of a fragment that is the whole operation. A target that is one block goes by the number
 * of its predefined type. Any other has FS_NO_SLOT, until its description has been sent.
 */
static inline struct fs_fragment_head head_of(const struct fs_lane *lane,
                                              const struct fs_operation *operation)
{
    const struct fs_layout target = fs_operation_layout(operation, FS_TARGET);
    const struct farside_type *element = &fs_predefined_types[operation->element];
    struct fs_fragment_head head = {operation->offset,
                                    target.count,
                                    0,
                                    operation->bytes,
                                    FS_NO_SLOT,
                                    (uint8_t)operation->action,
                                    .op = (uint8_t)operation->op,
                                    .at_once = suits_one_answer(lane, operation)};
    if (target.dense && element->dense) {
        head.offset += (uint64_t)target.low;
        head.count = operation->bytes / element->bytes;
        head.slot = operation->element;
    } else if (target.type == &fs_predefined_types[target.type->element]) {
        head.slot = target.type->element;
    }
    return head;
}

/* The target streams a long get's answer, and so keeps none of it. */
static inline bool is_streamed(const struct fs_fragment_head *head)
{
    return fs_answer_is_streamed((enum fs_action)head->action, head->bytes, head->at_once);
}

static inline size_t charge_of(const struct fs_fragment_head *head)
{
    return FS_QUESTION_CHARGE + (is_streamed(head) ? FS_QUESTION_CHARGE : head->bytes);
}

/* Notes what is due for a fragment that has been written. */
static inline void note_fragment(struct fs_lane *lane, const struct fs_operation *operation,
                                 const struct fs_fragment_head *head)
{
    if (!fs_action_fetches(operation->action)) {
        fs_order_note_write(lane);
        return;
    }
    const struct fs_layout layout = fs_operation_layout(operation, FS_RESULT);
    struct fs_question *question =
        fs_lane_ask(lane, fs_address(operation->result, layout.dense ? layout.low : 0), head->bytes,
                    charge_of(head), operation->request);
    question->position = head->position;
    if (!layout.dense) {
        question->layout = layout;
        fs_type_retain(layout.type);
    }
    if (is_streamed(head))
        fs_order_note_copy(lane);
    fs_lane_pace_questions(lane, FS_QUESTION_CHARGE + head->bytes);
}

/* Writes an operation that is one fragment, if the target knows its type and it need not wait. */
static bool try_fragment(struct fs_lane *lane, const struct fs_operation *operation)
{
    FS_ASSERT(operation->action != FS_ACTION_SWAP); /* That is always a block. */
    struct fs_fragment_head head = head_of(lane, operation);
    const bool fetches = fs_action_fetches(operation->action);
    if (!fs_list_empty(&lane->link->queues[FS_CHANNEL_RMA]) ||
        (fetches && (charge_of(&head) > lane->questions.room || !fs_lane_can_ask(lane))))
        return false;
    if (head.slot == FS_NO_SLOT)
        head.slot = fs_types_slot_of(lane->link, operation->layouts[FS_TARGET].type);

    const size_t operand_bytes = fs_operand_bytes(operation->action, operation->op, head.bytes);
    char *body = head.slot != FS_NO_SLOT ? fs_link_take(lane->link, FS_KIND_FRAGMENT, lane->id,
                                                        sizeof head + operand_bytes)
                                         : NULL;
    if (body == NULL)
        return false;
    memcpy(body, &head, sizeof head);
    if (operand_bytes > 0)
        fs_link_fill(lane->link, body + sizeof head, &operation->layouts[FS_SOURCE], 0,
                     operand_bytes, operation->source);
    note_fragment(lane, operation, &head);
    return true;
}

/* ---- Operations that wait for their turn ---------------------------------------------------- */

struct sending {
    struct fs_lane_task base;
    struct fs_lane *lane;
    const struct fs_operation *operation;
    struct fs_fragment_head head; /* Of the next fragment. */
    struct fs_stream source;      /* A get or a no-op uses only its `position` and `end`. */
    struct fs_description description;
    struct fs_offer offer;
    farside_status_t status; /* `emit` returns true after a failure too, so check this. */
};

static bool reserve_question(struct sending *sending)
{
    if (fs_action_fetches(sending->operation->action) || sending->offer.registration != NULL)
        sending->status = fs_lane_can_ask(sending->lane) ? FARSIDE_OK : FARSIDE_ERR_NO_MEMORY;
    return sending->status == FARSIDE_OK;
}

static bool emit_short(struct fs_task *task, struct fs_link *link)
{
    struct sending *sending = (struct sending *)task;
    (void)link;
    return !reserve_question(sending) || fs_message_write_short(sending->lane, sending->operation);
}

/* A get is one fragment, however long, since the target divides the answer itself. */
static bool write_fragment(struct sending *sending, struct fs_link *link)
{
    const struct fs_operation *operation = sending->operation;
    struct fs_fragment_head *head = &sending->head;
    struct fs_lane *lane = sending->lane;
    const bool is_get = operation->action == FS_ACTION_GET;
    head->position = sending->source.position;
    head->bytes = is_get ? sending->source.end - head->position
                         : fs_stream_portion(&sending->source, link, sizeof *head);

    const bool sends = fs_action_has_source(operation->action, operation->op);
    const struct fs_record record = {FS_KIND_FRAGMENT, lane->id, sizeof *head, (char *)head};
    if ((fs_action_fetches(operation->action) && charge_of(head) > lane->questions.room) ||
        !fs_stream_send(&sending->source, link, &record, sends ? head->bytes : 0))
        return false;

    sending->source.position = head->position + head->bytes;
    note_fragment(lane, operation, head);
    return true;
}

static bool emit_fragments(struct fs_task *task, struct fs_link *link)
{
    struct sending *sending = (struct sending *)task;
    if (sending->head.slot == FS_NO_SLOT &&
        !fs_description_emit(&sending->description, link, &sending->head.slot, &sending->status))
        return sending->status != FARSIDE_OK;

    while (sending->source.position < sending->source.end && reserve_question(sending)) {
        if (!write_fragment(sending, link))
            return false;
    }
    return true;
}

/* The question takes over the offer, and its answer is that the target has finished with it. */
static bool emit_offer(struct fs_task *task, struct fs_link *link)
{
    struct sending *sending = (struct sending *)task;
    struct fs_lane *lane = sending->lane;
    if (!reserve_question(sending))
        return true;
    const size_t bytes = sizeof sending->head + fs_offer_write(&sending->offer, NULL);
    char *body = RENDEZVOUS_CHARGE <= lane->questions.room
                     ? fs_link_take(link, FS_KIND_RENDEZVOUS, lane->id, bytes)
                     : NULL;
    if (body == NULL)
        return false;

    memcpy(body, &sending->head, sizeof sending->head);
    fs_offer_write(&sending->offer, body + sizeof sending->head);
    if (sending->operation->action == FS_ACTION_PUT)
        fs_order_note_write(lane);
    fs_lane_ask(lane, NULL, 0, RENDEZVOUS_CHARGE, sending->operation->request)->offer =
        sending->offer;
    sending->offer.registration = NULL;
    lane->loans++;
    fs_order_note_copy(lane);
    fs_link_ship(link);
    return true;
}

/* An origin that has no lease on a region offers its own buffer for a long copy instead. */
static inline bool may_offer(const struct fs_lane *lane, const struct fs_operation *operation)
{
    return operation->bytes > FS_RENDEZVOUS_BYTES && operation->layouts == NULL &&
           !fs_action_is_atomic(operation->action) && fs_lane_segment(lane)->has_regions;
}

/* Picks the task's form. It begins a transfer if the driver is to read the source in place. */
static farside_status_t plan(struct sending *sending, struct fs_operation *operation,
                             struct fs_range part)
{
    struct fs_lane *lane = sending->lane;
    sending->base.task.emit = emit_short;
    if (is_short(operation))
        return FARSIDE_OK;

    sending->source = (struct fs_stream){operation->source, .position = part.start,
                                         .end = part.start + part.bytes};
    if (fs_action_has_source(operation->action, operation->op))
        sending->source.layout = fs_operation_layout(operation, FS_SOURCE);
    sending->source.unit = fs_predefined_types[operation->element].bytes;
    sending->head = head_of(lane, operation);
    sending->description.type = fs_operation_layout(operation, FS_TARGET).type;
    if (may_offer(lane, operation))
        sending->offer = fs_offer_make(lane->link, fs_local_buffer(operation), operation->bytes);
    if (sending->offer.registration != NULL) {
        sending->base.task.emit = emit_offer;
        operation->counted_as = FARSIDE_ROUTE_NATIVE;
        return fs_lane_make_request(lane, operation) ? FARSIDE_OK : FS_FAIL_MEMORY("a request");
    }

    sending->base.task.emit = emit_fragments;
    if (fs_action_fetches(operation->action) ||
        !fs_stream_should_lend(&sending->source, lane->link))
        return FARSIDE_OK;
    struct fs_transfer *transfer;
    const farside_status_t status = fs_transfer_begin(lane, operation, FS_IN_PLACE, &transfer);
    if (status == FARSIDE_OK)
        sending->source.loan = &transfer->loan;
    return status;
}

static FS_NOINLINE farside_status_t send_as_task(struct fs_lane *lane,
                                                 struct fs_operation *operation,
                                                 struct fs_range part)
{
    struct fs_window *window = lane->view->window;
    struct sending sending = {.lane = lane, .operation = operation};
    farside_status_t status = plan(&sending, operation, part);
    if (status == FARSIDE_OK)
        status = fs_window_break(window, fs_lane_run(lane, &sending.base));

    fs_offer_withdraw(&sending.offer);
    fs_description_clear(&sending.description);
    if (sending.source.loan != NULL) {
        fs_loan_close(sending.source.loan);
        /* Another thread's flush may have slept on this transfer, and no poll has ended it. */
        fs_full_fence();
        fs_bell_ring(fs_node_member(fs_node.own));
    }
    if (status != FARSIDE_OK)
        return status;

    /* The task may have failed on another thread, so its message is written here. */
    if (sending.status != FARSIDE_OK) {
        status = FS_WINDOW_FAIL(window, sending.status, "could not send to rank %d: %s", lane->rank,
                                farside_status_name(sending.status));
        return sending.source.position > 0 ? fs_window_break(window, status) : status;
    }
    const bool is_copy = sending.base.task.emit == emit_offer;
    return is_copy && operation->paired ? fs_order_await_copies(lane) : FARSIDE_OK;
}

/* ---- The route ------------------------------------------------------------------------------ */

/* An offer is a copy, and one that was parked behind a dead holder would never be given back. */
static inline farside_status_t admit(struct fs_lane *lane, const struct fs_operation *operation,
                                     size_t bytes)
{
    return fs_order_admit(lane, may_offer(lane, operation) ? SIZE_MAX : bytes);
}

static inline bool try_at_once(struct fs_lane *lane, const struct fs_operation *operation)
{
    if (is_short(operation))
        return fs_message_try_short(lane, operation);
    const bool is_one_record = operation->action == FS_ACTION_GET
                                   ? !may_offer(lane, operation)
                                   : operation->bytes <= FS_SHORT_BYTES;
    return is_one_record && try_fragment(lane, operation);
}

farside_status_t fs_message_send(struct fs_lane *lane, struct fs_operation *operation)
{
    struct fs_window *window = lane->view->window;
    farside_status_t status = admit(lane, operation, operation->bytes);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return status;
    if (fs_action_fetches(operation->action) && !fs_lane_make_request(lane, operation))
        return FS_FAIL_MEMORY("a request");

    if (!try_at_once(lane, operation))
        status = send_as_task(lane, operation, (struct fs_range){0, operation->bytes});
    if (status != FARSIDE_OK || operation->action != FS_ACTION_SIGNAL)
        return status;
    return fs_window_break(window, fs_wait_until_sent(lane->link, window->team.roster));
}

farside_status_t fs_message_issue(struct farside_win *view, struct fs_operation *operation)
{
    return fs_lane_issue(view, operation, fs_message_send);
}

static farside_status_t send_part(struct fs_lane *lane, struct fs_operation *whole)
{
    const struct fs_range part = ((struct fs_part_of *)whole)->range;
    const farside_status_t status = admit(lane, whole, part.bytes);
    if (status != FARSIDE_OK)
        return status;
    if (fs_action_fetches(whole->action) && !fs_lane_make_request(lane, whole))
        return FS_FAIL_MEMORY("a request");
    return send_as_task(lane, whole, part);
}

farside_status_t fs_message_issue_part(struct farside_win *view, struct fs_part_of *part)
{
    part->whole.counted_as = FARSIDE_ROUTE_MESSAGE;
    return fs_lane_issue(view, &part->whole, send_part);
}
