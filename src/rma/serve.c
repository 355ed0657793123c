/*
 * The target's side of operations that go by messages. It trusts nothing in a record. What a sound
 * origin could not have known is refused and reported; anything else is malformed.
 */
#include <inttypes.h>

#include "am/offer.h"
#include "atomic/atomic.h"
#include "rma/notify.h"
#include "rma/operation.h"
#include "rma/types.h"
#include "window/inbox.h"

/* A decoded record. */
struct piece {
    enum fs_action action;
    farside_op_t op;
    uint64_t offset;
    struct fs_layout target;
    size_t position, bytes;
    const char *operands;
};

static bool is_dynamic(const struct fs_inbox *inbox)
{
    return inbox->window->flavor == FARSIDE_FLAVOR_DYNAMIC;
}

static char *address_of(const struct fs_inbox *inbox, uint64_t offset)
{
    return fs_address(inbox->self->base, (int64_t)offset);
}

/* ---- Checks --------------------------------------------------------------------------------- */

static bool is_sound(const struct fs_inbox *inbox, const struct piece *piece, size_t operand_bytes)
{
    const struct fs_layout *target = &piece->target;
    if (piece->action < FS_ACTION_PUT || piece->action > FS_ACTION_SWAP ||
        piece->position >= target->bytes || piece->bytes - 1 >= target->bytes - piece->position ||
        operand_bytes != fs_operand_bytes(piece->action, piece->op, piece->bytes) ||
        !fs_peer_holds(inbox->self, piece->offset, target))
        return false;
    if (!fs_action_is_atomic(piece->action))
        return true;

    const enum fs_element element = target->type->element;
    const size_t unit = fs_predefined_types[element].bytes;
    if (!fs_op_defined(piece->op, element) || (piece->bytes != unit && piece->bytes % unit != 0) ||
        (piece->position != 0 && piece->position % unit != 0))
        return false;
    if (piece->action == FS_ACTION_SWAP &&
        (!fs_element_is_comparable(element) || target->bytes != unit))
        return false;
    if (piece->action == FS_ACTION_ACCUMULATE && piece->op == FARSIDE_OP_NO_OP)
        return false;
    if (piece->action == FS_ACTION_FETCH && piece->bytes > FS_PACKET_MAX)
        return false;
    return !(inbox->window->hints & FARSIDE_HINT_SINGLE_INTEGERS) ||
           fs_is_single_integer(element, target->bytes,
                                (uintptr_t)fs_block_of(address_of(inbox, piece->offset), target));
}

static FS_COLD void explain_missing(enum fs_action action, struct fs_range missing,
                                    struct fs_error *error)
{
    static const char *const names[] = {[FS_ACTION_PUT] = "a put",
                                        [FS_ACTION_ACCUMULATE] = "an accumulate",
                                        [FS_ACTION_GET] = "a get",
                                        [FS_ACTION_FETCH] = "a get-accumulate",
                                        [FS_ACTION_SWAP] = "a compare-and-swap"};
    error->status = FARSIDE_OK;
    fs_error_keep(error, FARSIDE_ERR_RANGE,
                  "%s: the %" PRIu64 " bytes at %#" PRIx64 " are not all attached", names[action],
                  missing.bytes, missing.start);
}

static FS_COLD void refuse(struct fs_inbox *inbox, enum fs_action action,
                           const struct fs_error *error)
{
    if (fs_action_asks(action))
        fs_inbox_refuse(inbox, error);
    else
        fs_inbox_keep(inbox, error);
}

/* The first piece of an operation is checked for the whole, so that a refused one writes nothing.
 */
static bool admit_to_regions(struct fs_inbox *inbox, const struct piece *piece)
{
    const bool first = piece->position == 0;
    struct fs_range missing = {piece->offset, piece->target.bytes};
    if (first || !inbox->refusing)
        inbox->refusing = !fs_regions_hold_layout(
            &inbox->window->regions, piece->offset, &piece->target, piece->position,
            first ? piece->target.bytes : piece->bytes, &missing);
    if (FS_UNLIKELY(inbox->refusing)) {
        struct fs_error error;
        explain_missing(piece->action, missing, &error);
        refuse(inbox, piece->action, &error);
    }
    return !inbox->refusing;
}

/* ---- Gets ----------------------------------------------------------------------------------- */

/* A long get, answered as the link has room. It outlives its inbox only on a broken window. */
struct stream {
    struct fs_task task;
    uint32_t inbox;
    struct piece left; /* Its type is retained. */
};

/* The origin has the data before its epoch ends, so there is nothing to do. */
static void on_tail_sent(struct fs_completion *completion, farside_status_t status)
{
    (void)completion, (void)status;
}

static bool end_with_refusal(const struct fs_inbox *inbox, struct fs_range missing)
{
    struct fs_error error;
    explain_missing(FS_ACTION_GET, missing, &error);
    char *body = fs_link_take(inbox->link, FS_KIND_DONE, inbox->id, fs_refusal_write(&error, NULL));
    if (body != NULL)
        fs_refusal_write(&error, body);
    return body != NULL;
}

static bool emit_stream(struct fs_task *task, struct fs_link *link)
{
    static struct fs_completion unheeded = {on_tail_sent};
    struct piece *left = &((struct stream *)task)->left;
    struct fs_inbox *inbox = fs_inbox_find(link, ((struct stream *)task)->inbox);

    for (size_t bytes; inbox != NULL && left->bytes > 0;
         left->position += bytes, left->bytes -= bytes) {
        const char *base = address_of(inbox, left->offset);
        /* A region can be detached at any time, so the driver is never left holding one. */
        if (left->target.dense && link->max_tail != 0 && left->bytes > link->max_body &&
            !is_dynamic(inbox)) {
            bytes = fs_min(left->bytes, link->max_tail);
            struct fs_tail tail = {(char *)fs_block_of(base, &left->target) + left->position, bytes,
                                   &unheeded};
            if (!fs_link_send_tail(link, FS_KIND_DATA, inbox->id, NULL, 0, tail))
                return false;
            continue;
        }

        struct fs_range missing;
        bytes = fs_link_portion(link, 0, left->bytes, 1);
        if (is_dynamic(inbox) &&
            !fs_regions_hold_layout(&inbox->window->regions, left->offset, &left->target,
                                    left->position, bytes, &missing))
            return end_with_refusal(inbox, missing);
        char *body = fs_link_take(link, FS_KIND_DATA, inbox->id, bytes);
        if (body == NULL)
            return false;
        fs_layout_pack(&left->target, left->position, bytes, base, body);
    }
    return true;
}

static void release_stream(struct fs_task *task)
{
    fs_type_release(((struct stream *)task)->left.target.type);
    free(task);
}

static void serve_get(struct fs_inbox *inbox, const struct piece *piece)
{
    if (piece->bytes <= FS_COPIED_GET_BYTES) {
        fs_layout_pack(&piece->target, piece->position, piece->bytes,
                       address_of(inbox, piece->offset),
                       fs_link_post(inbox->link, FS_KIND_DATA, inbox->id, piece->bytes));
        return;
    }

    struct stream *stream = malloc(sizeof *stream);
    if (stream == NULL) {
        fs_inbox_refuse(inbox, &(struct fs_error){FARSIDE_ERR_NO_MEMORY, "a get: out of memory"});
        return;
    }
    *stream = (struct stream){{.emit = emit_stream, .release = release_stream}, inbox->id, *piece};
    fs_type_retain(piece->target.type);
    fs_link_submit(inbox->link, FS_CHANNEL_CONTROL, &stream->task);
}

/* ---- Rendezvous ----------------------------------------------------------------------------- */

/* A copy by RDMA. It keeps its place among the answers, and holds off any detach. */
struct meeting {
    struct fs_task task;
    uint32_t inbox;
    struct fs_taking taking;
};

static bool emit_meeting(struct fs_task *task, struct fs_link *link)
{
    struct meeting *meeting = (struct meeting *)task;
    if (!fs_taking_finish(&meeting->taking))
        return false;
    struct fs_inbox *inbox = fs_inbox_find(link, meeting->inbox);
    if (inbox == NULL)
        return true;

    const struct fs_error error = {meeting->taking.status, "a long copy: its own RDMA failed"};
    const bool failed = error.status != FARSIDE_OK;
    char *body =
        fs_link_take(link, FS_KIND_DONE, inbox->id, failed ? fs_refusal_write(&error, NULL) : 0);
    if (body == NULL)
        return false;
    if (failed)
        fs_refusal_write(&error, body);
    inbox->window->regions.in_use--;
    return true;
}

static void release_meeting(struct fs_task *task)
{
    free(task);
}

static bool serve_rendezvous(struct fs_inbox *inbox, const struct fs_record *record,
                             const struct farside_type *type)
{
    (void)type;
    struct fs_fragment_head head;
    if (!fs_record_read(record, &head, sizeof head) || !is_dynamic(inbox) ||
        (head.action != FS_ACTION_PUT && head.action != FS_ACTION_GET))
        return false;

    struct fs_error error = {FARSIDE_ERR_NO_MEMORY, "a long copy: out of memory"};
    struct meeting *meeting = NULL;
    if (fs_regions_hold(&inbox->window->regions, head.offset, head.bytes))
        meeting = malloc(sizeof *meeting);
    else
        explain_missing((enum fs_action)head.action, (struct fs_range){head.offset, head.bytes},
                        &error);
    if (meeting == NULL) {
        fs_inbox_refuse(inbox, &error);
        return true;
    }

    *meeting =
        (struct meeting){{.emit = emit_meeting, .release = release_meeting}, .inbox = inbox->id};
    inbox->window->regions.in_use++;
    fs_taking_start(&meeting->taking, inbox->link, record->body + sizeof head,
                    record->bytes - sizeof head, address_of(inbox, head.offset), head.bytes,
                    head.action == FS_ACTION_GET);
    fs_link_submit(inbox->link, FS_CHANNEL_CONTROL, &meeting->task);
    return true;
}

/* ---- The accumulate family ------------------------------------------------------------------ */

static farside_status_t update(const struct fs_guard *guard, const struct piece *piece, size_t done,
                               size_t bytes, void *result)
{
    const struct fs_layout *target = &piece->target;
    const enum fs_element element = target->type->element;
    const uint64_t first = piece->offset + (uint64_t)target->low;
    if (piece->action == FS_ACTION_SWAP)
        return fs_atomic_compare_and_swap(guard, first, element, piece->operands,
                                          piece->operands + bytes, result);
    if (target->count == 1 && target->type == &fs_predefined_types[element] && target->type->dense)
        return fs_atomic_one(guard, first, element, piece->op, piece->operands, result);

    struct fs_operand source = {fs_address(piece->operands, (int64_t)done), NULL};
    return fs_atomic_accumulate(
        guard, &(struct fs_accumulate){piece->offset, target, piece->position + done, bytes,
                                       piece->op, &source,
                                       result != NULL ? &(struct fs_operand){result, NULL} : NULL});
}

/* A stripe is given up on only when its holder has died, which breaks the window for every rank. */
static void serve_atomic(struct fs_inbox *inbox, const struct piece *piece)
{
    struct fs_guard guard = fs_peer_guard(inbox->window, inbox->self);
    size_t unit = fs_predefined_types[piece->target.type->element].bytes;
    farside_status_t status = FARSIDE_OK;
    for (size_t done = 0, bytes; done < piece->bytes && status == FARSIDE_OK; done += bytes) {
        void *result = NULL;
        bytes = piece->bytes - done;
        if (fs_action_asks(piece->action)) {
            if (bytes > inbox->link->max_body)
                bytes = inbox->link->max_body / unit * unit;
            result = fs_link_post(inbox->link, FS_KIND_DATA, inbox->id, bytes);
        }
        status = update(&guard, piece, done, bytes, result);
        if (FS_UNLIKELY(status != FARSIDE_OK) && result != NULL)
            fs_link_retract(inbox->link, result);
    }
    fs_inbox_check(inbox, status);
}

/* ---- Records -------------------------------------------------------------------------------- */

static inline bool serve(struct fs_inbox *inbox, const struct piece *piece, size_t operand_bytes)
{
    if (FS_UNLIKELY(!is_sound(inbox, piece, operand_bytes)))
        return false;
    if (is_dynamic(inbox) && !admit_to_regions(inbox, piece))
        return true;

    if (piece->action == FS_ACTION_PUT)
        fs_layout_unpack(&piece->target, piece->position, piece->bytes, piece->operands,
                         address_of(inbox, piece->offset));
    else if (piece->action == FS_ACTION_GET)
        serve_get(inbox, piece);
    else
        serve_atomic(inbox, piece);
    return true;
}

static inline bool serve_put(struct fs_inbox *inbox, const struct fs_record *record,
                             const struct farside_type *type)
{
    (void)type;
    uint64_t offset;
    if (!fs_record_read(record, &offset, sizeof offset))
        return false;

    const char *data = record->body + sizeof offset;
    const size_t bytes = record->bytes - sizeof offset;
    struct fs_layout target = fs_layout_of_bytes(bytes);
    if (FS_LIKELY(is_dynamic(inbox) ? fs_regions_hold(&inbox->window->regions, offset, bytes)
                                    : fs_peer_holds(inbox->self, offset, &target)) &&
        bytes > 0) {
        fs_copy(address_of(inbox, offset), data, bytes);
        return true;
    }
    return serve(inbox,
                 &(struct piece){FS_ACTION_PUT, FARSIDE_OP_REPLACE, offset, target, 0, bytes, data},
                 bytes);
}

static bool serve_short(struct fs_inbox *inbox, const struct fs_record *record,
                        const struct farside_type *type)
{
    struct fs_short_head head;
    if (!fs_record_read(record, &head, sizeof head) || head.element >= FS_ELEMENTS)
        return false;

    type = &fs_predefined_types[head.action == FS_ACTION_GET ? FS_ELEMENT_BYTE : head.element];
    if (!type->dense || type->bytes == 0 ||
        (head.bytes != type->bytes && head.bytes % type->bytes != 0))
        return false;

    size_t count = head.bytes == type->bytes ? 1 : head.bytes / type->bytes;
    struct piece piece = {(enum fs_action)head.action,
                          (farside_op_t)head.op,
                          head.offset,
                          {type, count, head.bytes, 0, head.bytes, true},
                          0,
                          head.bytes,
                          record->body + sizeof head};
    return serve(inbox, &piece, record->bytes - sizeof head);
}

static bool serve_fragment(struct fs_inbox *inbox, const struct fs_record *record,
                           const struct farside_type *type)
{
    struct fs_fragment_head head;
    if (!fs_record_read(record, &head, sizeof head))
        return false;
    if (FS_UNLIKELY(type == NULL)) {
        /* The origin doesn't flush for errors that it can't cause, so silence would lose data. */
        fs_link_fail(inbox->link, FARSIDE_ERR_NO_MEMORY, "its datatype could not be restored");
        refuse(inbox, (enum fs_action)head.action,
               &(struct fs_error){FARSIDE_ERR_NO_MEMORY,
                                  "an operation: its datatype could not be restored"});
        return false;
    }

    struct piece piece = {
        (enum fs_action)head.action, (farside_op_t)head.op, head.offset,
        .position = head.position,   .bytes = head.bytes,   .operands = record->body + sizeof head};
    return fs_layout_check_any("target", type, head.count, &piece.target) == FARSIDE_OK &&
           serve(inbox, &piece, record->bytes - sizeof head);
}

static bool on_put(struct fs_link *link, const struct fs_record *record)
{
    return fs_inbox_serve(link, serve_put, record, NULL);
}

static bool on_short(struct fs_link *link, const struct fs_record *record)
{
    return fs_inbox_serve(link, serve_short, record, NULL);
}

static bool on_fragment(struct fs_link *link, const struct fs_record *record)
{
    struct fs_fragment_head head;
    return fs_record_read(record, &head, sizeof head) &&
           fs_inbox_serve(link, serve_fragment, record, fs_types_find(link, head.slot));
}

static bool on_rendezvous(struct fs_link *link, const struct fs_record *record)
{
    return fs_inbox_serve(link, serve_rendezvous, record, NULL);
}

void fs_serve_setup(void)
{
    fs_types_setup();
    fs_notify_setup();
    fs_handle(FS_KIND_RENDEZVOUS, on_rendezvous);
    fs_handle(FS_KIND_PUT, on_put);
    fs_handle(FS_KIND_SHORT, on_short);
    fs_handle(FS_KIND_FRAGMENT, on_fragment);
}
