/*
 * The target's side of operations that go by messages. It trusts nothing in a record. What a sound
 * origin could not have known is refused and reported; anything else is malformed.
 */
#include "atomic/atomic.h"
#include "rma/notify.h"
#include "rma/stream.h"
#include "rma/types.h"

/* ---- Checks --------------------------------------------------------------------------------- */

static inline bool holds(struct fs_inbox *inbox, uint64_t offset, size_t bytes)
{
    if (fs_inbox_is_dynamic(inbox))
        return fs_regions_hold(&inbox->window->regions, offset, bytes);
    const struct fs_layout block = fs_layout_of_bytes(bytes);
    return fs_peer_holds(inbox->self, offset, &block);
}

static bool is_sound(const struct fs_inbox *inbox, const struct fs_piece *piece,
                     size_t operand_bytes)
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
           fs_is_single_integer(
               element, target->bytes,
               (uintptr_t)fs_block_of(fs_inbox_address(inbox, piece->offset), target));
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
static bool admit_to_regions(struct fs_inbox *inbox, const struct fs_piece *piece)
{
    const bool first = piece->position == 0;
    struct fs_range missing = {piece->offset, piece->target.bytes};
    if (first || !inbox->refusing)
        inbox->refusing = !fs_regions_hold_layout(
            &inbox->window->regions, piece->offset, &piece->target, piece->position,
            first ? piece->target.bytes : piece->bytes, &missing);
    if (FS_UNLIKELY(inbox->refusing)) {
        struct fs_error error;
        fs_explain_missing(piece->action, missing, &error);
        refuse(inbox, piece->action, &error);
    }
    return !inbox->refusing;
}

/* ---- The accumulate family ------------------------------------------------------------------ */

static farside_status_t update(const struct fs_guard *guard, const struct fs_piece *piece,
                               size_t done, size_t bytes, void *result)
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
static void serve_atomic(struct fs_inbox *inbox, const struct fs_piece *piece)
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
            fs_link_trim(inbox->link, result, 0);
    }
    fs_inbox_check(inbox, status);
}

/* ---- Records -------------------------------------------------------------------------------- */

static inline bool serve(struct fs_inbox *inbox, const struct fs_piece *piece, size_t operand_bytes)
{
    if (FS_UNLIKELY(!is_sound(inbox, piece, operand_bytes)))
        return false;
    if (fs_inbox_is_dynamic(inbox) && !admit_to_regions(inbox, piece))
        return true;

    if (piece->action == FS_ACTION_PUT)
        fs_layout_unpack(&piece->target, piece->position, piece->bytes, piece->operands,
                         fs_inbox_address(inbox, piece->offset));
    else if (piece->action == FS_ACTION_GET)
        fs_serve_get(inbox, piece);
    else
        serve_atomic(inbox, piece);
    return true;
}

static bool serve_block(struct fs_inbox *inbox, struct fs_short_head head, const char *operands,
                        size_t operand_bytes)
{
    if (head.element >= FS_ELEMENTS)
        return false;
    const struct farside_type *type =
        &fs_predefined_types[fs_action_is_atomic((enum fs_action)head.action) ? head.element
                                                                              : FS_ELEMENT_BYTE];
    if (!type->dense || type->bytes == 0 ||
        (head.bytes != type->bytes && head.bytes % type->bytes != 0))
        return false;

    size_t count = head.bytes == type->bytes ? 1 : head.bytes / type->bytes;
    struct fs_piece piece = {(enum fs_action)head.action,
                             (farside_op_t)head.op,
                             head.offset,
                             {type, count, head.bytes, 0, head.bytes, true},
                             0,
                             head.bytes,
                             operands};
    return serve(inbox, &piece, operand_bytes);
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
    if (FS_LIKELY(bytes > 0 && holds(inbox, offset, bytes))) {
        fs_copy(fs_inbox_address(inbox, offset), data, bytes);
        return true;
    }
    return serve_block(inbox,
                       (struct fs_short_head){offset, (uint32_t)bytes, .action = FS_ACTION_PUT},
                       data, bytes);
}

static bool serve_short(struct fs_inbox *inbox, const struct fs_record *record,
                        const struct farside_type *type)
{
    (void)type;
    struct fs_short_head head;
    return fs_record_read(record, &head, sizeof head) &&
           serve_block(inbox, head, record->body + sizeof head, record->bytes - sizeof head);
}

/* Whether its items need no check but that of their range. */
static bool is_plain_row(const struct fs_inbox *inbox, struct fs_words_head head)
{
    return head.action == FS_ACTION_PUT ||
           (head.op != FARSIDE_OP_NO_OP && head.element < FS_ELEMENTS &&
            fs_op_defined((farside_op_t)head.op, (enum fs_element)head.element) &&
            fs_predefined_types[head.element].dense &&
            fs_predefined_types[head.element].bytes == head.bytes &&
            !(inbox->window->hints & FARSIDE_HINT_SINGLE_INTEGERS));
}

static bool serve_words(struct fs_inbox *inbox, const struct fs_record *record,
                        const struct farside_type *type)
{
    (void)type;
    struct fs_words_head head;
    struct fs_word_item item;
    if (!fs_record_read(record, &head, sizeof head) || head.bytes - 1 >= sizeof item.data ||
        (head.action != FS_ACTION_PUT && head.action != FS_ACTION_ACCUMULATE) ||
        (record->bytes - sizeof head) % sizeof item != 0)
        return false;

    const bool plain = is_plain_row(inbox, head);
    const struct fs_guard guard = fs_peer_guard(inbox->window, inbox->self);
    /* An update that gives up blocks the inbox for good. */
    for (size_t at = sizeof head; at < record->bytes && !inbox->abandoned; at += sizeof item) {
        memcpy(&item, record->body + at, sizeof item);
        if (FS_UNLIKELY(!plain || !holds(inbox, item.offset, head.bytes))) {
            struct fs_short_head whole = {item.offset, head.bytes,   head.action,
                                          head.op,     head.element, 0};
            if (!serve_block(inbox, whole, item.data, head.bytes))
                return false;
        } else if (head.action == FS_ACTION_PUT) {
            fs_copy(fs_inbox_address(inbox, item.offset), item.data, head.bytes);
        } else {
            fs_inbox_check(inbox, fs_atomic_one(&guard, item.offset, (enum fs_element)head.element,
                                                (farside_op_t)head.op, item.data, NULL));
        }
    }
    return true;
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

    struct fs_piece piece = {
        (enum fs_action)head.action, (farside_op_t)head.op, head.offset,
        .position = head.position,   .bytes = head.bytes,   .operands = record->body + sizeof head};
    return fs_layout_check_any("target", type, head.count, &piece.target) == FARSIDE_OK &&
           serve(inbox, &piece, record->bytes - sizeof head);
}

static bool on_put(struct fs_link *link, const struct fs_record *record)
{
    return fs_inbox_serve(link, serve_put, record, NULL);
}

static bool on_words(struct fs_link *link, const struct fs_record *record)
{
    return fs_inbox_serve(link, serve_words, record, NULL);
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
    return fs_inbox_serve(link, fs_serve_rendezvous, record, NULL);
}

void fs_serve_setup(void)
{
    fs_types_setup();
    fs_notify_setup();
    fs_handle(FS_KIND_RENDEZVOUS, on_rendezvous);
    fs_handle(FS_KIND_WORDS, on_words);
    fs_handle(FS_KIND_PUT, on_put);
    fs_handle(FS_KIND_SHORT, on_short);
    fs_handle(FS_KIND_FRAGMENT, on_fragment);
}
