#include "rma/send.h"

#include "node/bell.h"
#include "rma/types.h"

struct sending {
    struct fs_lane_task base;
    struct fs_lane *lane;
    const struct fs_operation *operation;
    struct fs_fragment_head head; /* Of the next fragment. */
    size_t unit;                  /* Fragments hold whole multiples of this. */
    struct fs_description description;
    struct fs_transfer *transfer; /* Not null if the driver reads the source in place. */
    struct fs_offer offer;
    farside_status_t status;
};

/* What the target is taken to consist of, if it is one block of a predefined type; or else none. */
static enum fs_element block_element(const struct fs_operation *operation)
{
    if (!operation->target.dense)
        return FS_ELEMENT_NONE;
    if (!fs_action_is_atomic(operation->action))
        return FS_ELEMENT_BYTE;
    enum fs_element element = operation->target.type->element;
    return fs_predefined_types[element].dense ? element : FS_ELEMENT_NONE;
}

static bool try_short(struct fs_lane *lane, const struct fs_operation *operation)
{
    const enum fs_element element = block_element(operation);
    const bool sends = fs_operand_bytes(operation->action, operation->op, 1) != 0;
    const bool asks = fs_action_asks(operation->action);
    if (operation->bytes > FS_SHORT_BYTES || element == FS_ELEMENT_NONE ||
        (sends && !operation->source_layout.dense) || (asks && !operation->result_layout.dense))
        return false;

    struct fs_short_head head = {operation->offset + (uint64_t)operation->target.low,
                                 (uint32_t)operation->bytes,
                                 (uint8_t)operation->action,
                                 (uint8_t)operation->op,
                                 (uint8_t)element,
                                 0};
    if (!fs_send_short(lane, head,
                       sends ? fs_block_of(operation->source, &operation->source_layout) : NULL,
                       asks ? fs_block_of(operation->result, &operation->result_layout) : NULL))
        return false;
    if (asks)
        lane->last->request = fs_request_hold(operation->request);
    return true;
}

static bool is_streamed(const struct fs_operation *operation)
{
    return operation->action == FS_ACTION_GET && operation->bytes > FS_COPIED_GET_BYTES;
}

static void ask(const struct sending *sending, size_t charge)
{
    const struct fs_operation *operation = sending->operation;
    const struct fs_layout *layout = &operation->result_layout;
    struct fs_question *question = fs_lane_ask(
        sending->lane, layout->dense ? fs_block_of(operation->result, layout) : operation->result,
        sending->head.bytes, charge);
    question->position = sending->head.position;
    question->request = fs_request_hold(operation->request);
    if (!layout->dense) {
        question->layout = *layout;
        fs_type_retain(layout->type);
    }
    if (is_streamed(operation))
        sending->lane->stream_due = sending->lane->asked;
}

static bool emit_copy(struct sending *sending, struct fs_link *link, size_t left)
{
    const struct fs_operation *operation = sending->operation;
    struct fs_fragment_head *head = &sending->head;
    struct fs_lane *lane = sending->lane;
    const bool asks = fs_action_asks(operation->action);
    head->bytes = operation->action == FS_ACTION_GET
                      ? left
                      : fs_link_portion(link, sizeof *head, left, sending->unit);

    size_t charge =
        FS_QUESTION_CHARGE + (is_streamed(operation) ? FS_QUESTION_CHARGE : head->bytes);
    if (asks && !fs_lane_can_ask(lane))
        sending->status = FS_FAIL_MEMORY("an operation");
    if (sending->status != FARSIDE_OK || (asks && !fs_send_may_ask(lane, charge)))
        return false;

    size_t operand_bytes = fs_operand_bytes(operation->action, operation->op, head->bytes);
    char *body = fs_link_take(link, FS_KIND_FRAGMENT, lane->id, sizeof *head + operand_bytes);
    if (body == NULL)
        return false;

    memcpy(body, head, sizeof *head);
    if (operation->action == FS_ACTION_SWAP)
        memcpy(body + sizeof *head, operation->source, operand_bytes);
    else if (operand_bytes > 0)
        fs_layout_pack(&operation->source_layout, head->position, operand_bytes, operation->source,
                       body + sizeof *head);
    if (asks)
        ask(sending, charge);
    return true;
}

static bool emit_in_place(struct sending *sending, struct fs_link *link, size_t left)
{
    const struct fs_operation *operation = sending->operation;
    struct fs_fragment_head *head = &sending->head;
    head->bytes = fs_min(left, link->max_tail / sending->unit * sending->unit);

    struct fs_tail tail = {(char *)fs_block_of(operation->source, &operation->source_layout) +
                               head->position,
                           head->bytes, fs_transfer_add(sending->transfer)};
    if (fs_link_send_tail(link, FS_KIND_FRAGMENT, sending->lane->id, head, sizeof *head, tail))
        return true;
    tail.completion->done(tail.completion, FARSIDE_OK);
    return false;
}

/* The question takes over the offer, and its answer is that the target has finished with it. */
static bool emit_offer(struct fs_task *task, struct fs_link *link)
{
    struct sending *sending = (struct sending *)task;
    struct fs_lane *lane = sending->lane;
    const size_t charge =
        4 * (size_t)FS_PACKET_MIN; /* Bounds the copies that the target has open. */
    const size_t bytes = sizeof sending->head + fs_offer_write(&sending->offer, NULL);
    if (!fs_lane_can_ask(lane)) {
        sending->status = FS_FAIL_MEMORY("an operation");
        return true;
    }
    char *body = fs_send_may_ask(lane, charge)
                     ? fs_link_take(link, FS_KIND_RENDEZVOUS, lane->id, bytes)
                     : NULL;
    if (body == NULL)
        return false;

    sending->head.bytes = sending->operation->bytes;
    memcpy(body, &sending->head, sizeof sending->head);
    fs_offer_write(&sending->offer, body + sizeof sending->head);
    struct fs_question *question = fs_lane_ask(lane, NULL, 0, charge);
    question->request = fs_request_hold(sending->operation->request);
    question->offer = sending->offer;
    sending->offer.registration = NULL;
    lane->stream_due = lane->asked;
    fs_link_ship(link);
    return true;
}

/* No origin holds a key to a dynamic window, so for a long copy it offers its own buffer instead.
 */
static struct fs_offer make_offer(const struct fs_lane *lane, const struct fs_operation *operation)
{
    const bool put = operation->action == FS_ACTION_PUT;
    const struct fs_layout *local = put ? &operation->source_layout : &operation->result_layout;
    if (operation->bytes <= FS_RENDEZVOUS_BYTES || fs_action_is_atomic(operation->action) ||
        lane->view->window->flavor != FARSIDE_FLAVOR_DYNAMIC || operation->leads == FS_LEADS_LANE ||
        !operation->target.dense || !local->dense)
        return (struct fs_offer){0};
    return fs_offer_make(lane->link,
                         fs_block_of(put ? operation->source : operation->result, local),
                         operation->bytes);
}

static bool emit(struct fs_task *task, struct fs_link *link)
{
    struct sending *sending = (struct sending *)task;
    const struct fs_operation *operation = sending->operation;
    struct fs_fragment_head *head = &sending->head;
    if (head->slot == FS_NO_SLOT &&
        !fs_description_emit(&sending->description, link, &head->slot, &sending->status))
        return sending->status != FARSIDE_OK;

    for (; head->position < operation->bytes; head->position += head->bytes) {
        size_t left = operation->bytes - head->position;
        /* The last bytes are copied, so that a flush can go in the same packet. */
        bool in_place = sending->transfer != NULL && left > FS_SHORT_BYTES;
        if (!(in_place ? emit_in_place(sending, link, left) : emit_copy(sending, link, left)))
            return sending->status != FARSIDE_OK;
        if (!fs_action_asks(operation->action))
            fs_send_note_write(sending->lane);
    }
    return true;
}

static void name_target(struct sending *sending)
{
    const struct fs_operation *operation = sending->operation;
    const struct fs_layout *target = &operation->target;
    const enum fs_element element = block_element(operation);
    struct fs_fragment_head *head = &sending->head;
    *head = (struct fs_fragment_head){operation->offset, target->count, .slot = FS_NO_SLOT,
                                      .action = (uint8_t)operation->action,
                                      .op = (uint8_t)operation->op};
    sending->description.type = target->type;
    sending->unit = fs_action_is_atomic(operation->action)
                        ? fs_predefined_types[target->type->element].bytes
                        : 1;

    if (element != FS_ELEMENT_NONE) {
        head->offset += (uint64_t)target->low;
        head->count = operation->bytes / sending->unit;
        head->slot = element;
    } else if (target->type == &fs_predefined_types[target->type->element]) {
        head->slot = target->type->element;
    }
}

farside_status_t fs_send(struct fs_lane *lane, const struct fs_operation *operation, bool *by_rdma)
{
    if (try_short(lane, operation))
        return FARSIDE_OK;

    struct fs_link *link = lane->link;
    struct sending sending = {
        .lane = lane, .operation = operation, .offer = make_offer(lane, operation)};
    *by_rdma = sending.offer.registration != NULL;
    sending.base.task.emit = *by_rdma ? emit_offer : emit;
    name_target(&sending);
    if (!*by_rdma && !fs_action_asks(operation->action) && operation->source_layout.dense &&
        link->max_tail != 0 && operation->bytes > link->max_body) {
        farside_status_t status = fs_transfer_begin(lane, operation->request, &sending.transfer);
        if (status != FARSIDE_OK)
            return status;
    }

    struct fs_window *window = lane->view->window;
    farside_status_t status = fs_lane_run(lane, &sending.base);
    fs_offer_withdraw(&sending.offer);
    fs_description_clear(&sending.description);
    if (sending.transfer != NULL) {
        fs_transfer_end(sending.transfer);
        /* Another thread's flush may have slept on this transfer, and no poll has ended it. */
        fs_full_fence();
        fs_bell_ring(fs_node_member(fs_node.own));
    }

    /* The task may have failed on another thread, which then has the message. */
    if (status == FARSIDE_OK && sending.status != FARSIDE_OK) {
        status = FS_WINDOW_FAIL(window, sending.status, "could not send to rank %d: %s", lane->rank,
                                farside_status_name(sending.status));
        if (sending.head.position == 0)
            return status;
    }
    return fs_window_break(window, status);
}
