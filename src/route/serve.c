/*
 * The target's side of operations that go by messages. It trusts nothing in a record. What a sound
 * origin could not have known is refused and reported. Anything else is malformed, and is dropped.
 */
#include "atomic/word.h"
#include "link/fill.h"
#include "route/device_inbox.h"

/* ---- Checks --------------------------------------------------------------------------------- */

static bool is_sound_update(const struct fs_inbox *inbox, const struct fs_piece *piece)
{
    const struct fs_layout *target = &piece->target;
    const enum fs_element element = target->type->element;
    const size_t unit = fs_predefined_types[element].bytes;
    const uint64_t first = piece->offset + (uint64_t)target->low;
    if (!fs_op_defined(piece->op, element) || (piece->bytes != unit && piece->bytes % unit != 0) ||
        (piece->position != 0 && piece->position % unit != 0))
        return false;
    if (inbox->origin.window->view.single_integers &&
        !fs_segment_has_single_integer(inbox->segment, first, element, target->bytes))
        return false;

    switch (piece->action) {
    case FS_ACTION_ACCUMULATE:
        return piece->op != FARSIDE_OP_NO_OP;
    case FS_ACTION_FETCH:
        return piece->bytes <= FS_PACKET_MAX;
    case FS_ACTION_SWAP:
        return fs_element_is_comparable(element) && target->bytes == unit;
    case FS_ACTION_SIGNAL:
        return (piece->op == FARSIDE_OP_SUM || piece->op == FARSIDE_OP_REPLACE) && target->dense &&
               target->bytes == sizeof(uint64_t) && piece->bytes == sizeof(uint64_t) &&
               fs_segment_has_signal(inbox->segment, first);
    default:
        return false;
    }
}

static bool is_sound(const struct fs_inbox *inbox, const struct fs_piece *piece,
                     size_t operand_bytes)
{
    const struct fs_layout *target = &piece->target;
    return piece->position < target->bytes && piece->bytes - 1 < target->bytes - piece->position &&
           operand_bytes == fs_operand_bytes(piece->action, piece->op, piece->bytes) &&
           fs_segment_holds_layout(inbox->segment, piece->offset, target) &&
           (!fs_action_is_atomic(piece->action) || is_sound_update(inbox, piece));
}

/*
 * After FARSIDE_ERR_RANGE the origin's window is still usable, and it may try again. That would
 * apply part of an accumulate twice, so it gets a status that breaks the window.
 */
static FS_COLD void explain_interruption(struct fs_inbox *inbox, struct fs_error *error)
{
    error->status = FARSIDE_OK;
    fs_error_keep(error, FARSIDE_ERR_REGION,
                  "the rest of an accumulate, since its region was detached half-way");
    free(inbox->error);
    inbox->error = NULL;
}

static bool holds(struct fs_regions *regions, const struct fs_piece *piece, bool whole,
                  struct fs_range *missing)
{
    return regions != NULL &&
           fs_regions_hold_layout(regions, piece->offset, &piece->target,
                                  whole ? 0 : piece->position,
                                  whole ? piece->target.bytes : piece->bytes, missing);
}

static FS_NOINLINE bool search_regions(struct fs_inbox *inbox, const struct fs_piece *piece,
                                       size_t done)
{
    const bool first = piece->position == 0;
    const bool follows = !first && piece->offset == inbox->searched_at;
    const bool is_skipped = follows && inbox->refusing;
    const bool has_updated = fs_action_is_atomic(piece->action) && piece->op != FARSIDE_OP_NO_OP &&
                             (done > 0 || (!first && !is_skipped));
    struct fs_range missing = {piece->offset, piece->target.bytes};
    inbox->searched_at = piece->offset;
    if (!is_skipped) {
        inbox->refusing = false;
        if (holds(fs_window_device_regions(inbox->origin.window), piece, !follows, &missing)) {
            fs_device_serve(inbox, piece, done);
            return false;
        }
        inbox->refusing = !holds(inbox->regions, piece, !follows, &missing);
    }
    if (inbox->refusing) {
        struct fs_error error;
        fs_inbox_explain(inbox, piece->action, missing, &error);
        if (has_updated && error.status == FARSIDE_ERR_RANGE)
            explain_interruption(inbox, &error);
        fs_inbox_turn_down(inbox, piece->action, &error);
    }
    return !inbox->refusing;
}

/*
 * Returns whether the CPU is to serve a piece. Otherwise it has gone to a device, or been refused.
 * An operation's first piece is checked for the whole, so that a refused one writes nothing.
 */
static inline bool find_or_refuse(struct fs_inbox *inbox, const struct fs_piece *piece, size_t done)
{
    const struct fs_layout *target = &piece->target;
    if (FS_LIKELY(!inbox->refusing &&
                  fs_range_holds(&inbox->regions->recent, piece->offset + (uint64_t)target->low,
                                 (uint64_t)target->high - (uint64_t)target->low)))
        return true;
    return search_regions(inbox, piece, done);
}

/* ---- The accumulate family ------------------------------------------------------------------ */

static inline struct fs_striped striped_of(struct fs_inbox *inbox)
{
    struct fs_striped striped =
        fs_view_striped(&inbox->origin.window->view, inbox->segment, inbox->segment->base);
    striped.blocker = &inbox->blocker;
    striped.has_bare_atomics = inbox->origin.window->is_global;
    return striped;
}

/* Updates `bytes` bytes of a piece from `done` on. It returns fewer if a stripe was held. */
static size_t update(struct fs_inbox *inbox, const struct fs_piece *piece, size_t done,
                     size_t bytes, void *result)
{
    const struct fs_striped striped = striped_of(inbox);
    const struct fs_layout *target = &piece->target;
    const enum fs_element element = target->type->element;
    const uint64_t first = piece->offset + (uint64_t)target->low;
    struct fs_accumulate many = {0};
    farside_status_t status;
    if (piece->action == FS_ACTION_SWAP) {
        status = fs_atomic_compare_and_swap(&striped, first, element, piece->operands,
                                            piece->operands + bytes, result);
    } else if (piece->action == FS_ACTION_SIGNAL) {
        status = fs_atomic_signal(&striped, first, piece->op,
                                  fs_word_load(piece->operands, sizeof(uint64_t)).integer);
    } else if (target->count == 1 && target->type == &fs_predefined_types[element] &&
               target->type->dense) {
        status = fs_atomic_one(&striped, first, element, piece->op, piece->operands, result);
    } else {
        const struct fs_operand source = {fs_address(piece->operands, (int64_t)done), NULL};
        const struct fs_operand old = {result, NULL};
        many = (struct fs_accumulate){piece->offset, target,  piece->position + done,       bytes,
                                      piece->op,     &source, result != NULL ? &old : NULL, 0};
        status = fs_atomic_accumulate(&striped, &many);
    }
    return status == FARSIDE_OK ? bytes : many.done;
}

/* As update(), and answers with the old values. It may lower `*bytes` to what fits one record. */
static size_t fetch(struct fs_inbox *inbox, const struct fs_piece *piece, size_t done,
                    size_t *bytes)
{
    struct fs_link *link = inbox->link;
    const size_t unit = fs_predefined_types[piece->target.type->element].bytes;
    if (*bytes > link->max_body)
        *bytes = link->max_body / unit * unit;
    void *result = fs_link_post(link, FS_KIND_DATA, inbox->id, *bytes);
    const size_t updated = update(inbox, piece, done, *bytes, result);
    if (FS_UNLIKELY(updated < *bytes))
        fs_link_trim(link, result, updated);
    return updated;
}

/* The same through a buffer, so that the link can choose how to fill the record. */
static FS_NOINLINE size_t fetch_staged(struct fs_inbox *inbox, const struct fs_piece *piece,
                                       size_t done, size_t *bytes)
{
    _Alignas(FS_CACHE_LINE) char stage[2 * FS_PACKET_MIN];
    struct fs_link *link = inbox->link;
    const size_t unit = fs_predefined_types[piece->target.type->element].bytes;
    *bytes = fs_min(*bytes, fs_min(sizeof stage, link->max_body) / unit * unit);
    const size_t updated = update(inbox, piece, done, *bytes, stage);
    if (updated > 0) {
        const struct fs_layout block = fs_block_layout(FS_ELEMENT_BYTE, updated);
        fs_link_fill(link, fs_link_post(link, FS_KIND_DATA, inbox->id, updated), &block, 0, updated,
                     stage);
    }
    return updated;
}

/* It starts at `done`, and returns how far it has got. */
static size_t serve_update(struct fs_inbox *inbox, const struct fs_piece *piece, size_t done)
{
    /* The data that a signal vouches for may be what was refused. */
    if (FS_UNLIKELY(inbox->error != NULL) && piece->action == FS_ACTION_SIGNAL)
        return piece->bytes;

    for (size_t bytes = 0, updated = 0; done < piece->bytes && updated == bytes; done += updated) {
        bytes = piece->bytes - done;
        if (!fs_action_fetches(piece->action))
            updated = update(inbox, piece, done, bytes, NULL);
        else if (fs_link_weighs_fill(inbox->link, bytes))
            updated = fetch_staged(inbox, piece, done, &bytes);
        else
            updated = fetch(inbox, piece, done, &bytes);
    }
    return done;
}

/* ---- Records -------------------------------------------------------------------------------- */

/* Serves a piece from `done` on, and returns whether it is sound. */
static inline bool serve(struct fs_inbox *inbox, const struct fs_piece *piece, size_t operand_bytes,
                         size_t done)
{
    if (FS_UNLIKELY(!is_sound(inbox, piece, operand_bytes)))
        return false;
    if (!find_or_refuse(inbox, piece, done))
        return true;

    if (FS_UNLIKELY(inbox->is_metered) && piece->action == FS_ACTION_GET)
        fs_adoption_charge(inbox->origin.window, fs_adoption_cost_ns(piece->bytes));

    if (piece->action == FS_ACTION_PUT)
        fs_layout_unpack(&piece->target, piece->position, piece->bytes, piece->operands,
                         fs_segment_address(inbox->segment, piece->offset));
    else if (piece->action == FS_ACTION_GET)
        fs_answer_get(inbox, piece);
    else if ((done = serve_update(inbox, piece, done)) < piece->bytes)
        fs_inbox_stall(inbox, done);
    return true;
}

static bool serve_block(struct fs_inbox *inbox, struct fs_short_head head, const char *operands,
                        size_t operand_bytes, size_t done)
{
    const enum fs_action action = (enum fs_action)head.form.action;
    const enum fs_element element =
        fs_action_is_atomic(action) ? (enum fs_element)head.form.element : FS_ELEMENT_BYTE;
    if (element == FS_ELEMENT_NONE || element >= FS_ELEMENTS || !fs_predefined_types[element].dense)
        return false;

    const struct fs_piece piece = {action,      (farside_op_t)head.form.op,
                                   head.offset, fs_block_layout(element, head.form.bytes),
                                   0,           head.form.bytes,
                                   operands,    false};
    return serve(inbox, &piece, operand_bytes, done);
}

static bool serve_put(struct fs_origin *origin, const struct fs_record *record)
{
    struct fs_inbox *inbox = fs_inbox_of(origin);
    struct fs_short_head head = {.form.action = FS_ACTION_PUT};
    if (!fs_record_read(record, &head.offset, sizeof head.offset))
        return false;

    const char *data = record->body + sizeof head.offset;
    head.form.bytes = (uint32_t)(record->bytes - sizeof head.offset);
    if (FS_UNLIKELY(head.form.bytes == 0 ||
                    !fs_regions_hold(inbox->regions, head.offset, head.form.bytes)))
        return serve_block(inbox, head, data, head.form.bytes, 0);
    fs_copy(fs_segment_address(inbox->segment, head.offset), data, head.form.bytes);
    return true;
}

/* Whether a block is whole elements of a dense type, and its op is one for them and its action. */
static inline bool is_plain_update(const struct fs_inbox *inbox, struct fs_block_form form)
{
    return (form.action == FS_ACTION_FETCH || form.action == FS_ACTION_ACCUMULATE) &&
           fs_op_is_plainly_sound((enum fs_action)form.action, (farside_op_t)form.op,
                                  (enum fs_element)form.element) &&
           (form.bytes & (fs_predefined_types[form.element].bytes - 1)) == 0 &&
           !inbox->origin.window->view.single_integers;
}

/* Applies such a block if its stripes are free, and returns whether it did. */
static inline bool try_update(struct fs_inbox *inbox, struct fs_short_head head,
                              const char *operands)
{
    const struct fs_striped striped = striped_of(inbox);
    const enum fs_element element = (enum fs_element)head.form.element;
    const farside_op_t op = (farside_op_t)head.form.op;
    const size_t bytes = head.form.bytes;
    const bool is_one = bytes == fs_predefined_types[element].bytes;
    if (is_one && !fs_atomic_is_word(element, op))
        return false;

    void *result = head.form.action == FS_ACTION_FETCH
                       ? fs_link_post(inbox->link, FS_KIND_DATA, inbox->id, bytes)
                       : NULL;
    const bool is_done =
        is_one ? fs_atomic_try_one(&striped, head.offset, element, op, operands, result)
               : fs_atomic_try_block(&striped, head.offset, fs_update_of(op, element, bytes),
                                     operands, result);
    if (FS_UNLIKELY(!is_done) && result != NULL)
        fs_link_trim(inbox->link, result, 0);
    return is_done;
}

/* Serves a block that is plainly sound and attached, unless it has to wait, or be weighed. */
static inline bool try_block(struct fs_inbox *inbox, struct fs_short_head head,
                             const char *operands, size_t operand_bytes)
{
    const struct fs_block_form form = head.form;
    if (form.bytes - 1 >= FS_SHORT_BYTES || inbox->done != 0 || inbox->is_metered ||
        operand_bytes != fs_operand_bytes(form.action, form.op, form.bytes) ||
        fs_link_weighs_fill(inbox->link, form.bytes) ||
        !fs_regions_hold(inbox->regions, head.offset, form.bytes))
        return false;
    if (form.action != FS_ACTION_GET)
        return is_plain_update(inbox, form) && try_update(inbox, head, operands);
    fs_copy(fs_link_post(inbox->link, FS_KIND_DATA, inbox->id, form.bytes),
            fs_segment_address(inbox->segment, head.offset), form.bytes);
    return true;
}

static bool serve_short(struct fs_origin *origin, const struct fs_record *record)
{
    struct fs_inbox *inbox = fs_inbox_of(origin);
    struct fs_short_head head;
    if (!fs_record_read(record, &head, sizeof head))
        return false;
    const char *operands = record->body + sizeof head;
    const size_t operand_bytes = record->bytes - sizeof head;
    return try_block(inbox, head, operands, operand_bytes) ||
           serve_block(inbox, head, operands, operand_bytes, inbox->done);
}

/*
 * An item that is a put, or a word under a free stripe, needs no check but that of its range. Any
 * other is served as a block. After a stall, `done` counts the bytes of the items that have run.
 */
static bool serve_words(struct fs_origin *origin, const struct fs_record *record)
{
    struct fs_inbox *inbox = fs_inbox_of(origin);
    struct fs_block_form form;
    struct fs_word_item item;
    if (!fs_record_read(record, &form, sizeof form) || form.bytes - 1 >= sizeof item.data ||
        (form.action != FS_ACTION_PUT && form.action != FS_ACTION_ACCUMULATE) ||
        (record->bytes - sizeof form) % sizeof item != 0)
        return false;

    const enum fs_element element = (enum fs_element)form.element;
    const bool is_put = form.action == FS_ACTION_PUT;
    const bool is_update = !is_put && form.op < FARSIDE_OP_NO_OP && element < FS_ELEMENTS &&
                           fs_predefined_types[element].bytes == form.bytes;
    if (!is_put && !is_update)
        return false;

    const struct fs_striped striped = striped_of(inbox);
    for (size_t at = sizeof form + inbox->done; at < record->bytes; at += sizeof item) {
        memcpy(&item, record->body + at, sizeof item);
        if (FS_LIKELY(fs_regions_hold(inbox->regions, item.offset, form.bytes))) {
            if (is_put)
                fs_copy(fs_address(striped.base, (int64_t)item.offset), item.data, form.bytes);
            if (is_put || fs_atomic_try_one(&striped, item.offset, element, (farside_op_t)form.op,
                                            item.data, NULL))
                continue;
        }

        const struct fs_short_head block = {item.offset, form};
        if (!serve_block(inbox, block, record->body + at + sizeof item.offset, form.bytes, 0))
            return false;
        if (FS_UNLIKELY(inbox->awaits_stripe)) {
            fs_inbox_stall(inbox, at - sizeof form);
            break;
        }
        if (FS_UNLIKELY(inbox->awaits_device) && at + sizeof item < record->bytes &&
            fs_device_inbox_stalls(inbox, record, at + sizeof item - sizeof form))
            break;
    }
    return true;
}

static bool serve_fragment(struct fs_origin *origin, const struct fs_record *record)
{
    struct fs_inbox *inbox = fs_inbox_of(origin);
    struct fs_fragment_head head;
    if (!fs_record_read(record, &head, sizeof head))
        return false;
    if (FS_UNLIKELY(inbox->type == NULL)) {
        /* The origin doesn't flush for errors that it can't cause, so silence would lose data. */
        fs_link_fail(inbox->link, FARSIDE_ERR_NO_MEMORY, "its datatype could not be restored");
        fs_inbox_turn_down(inbox, (enum fs_action)head.action,
                           &(struct fs_error){FARSIDE_ERR_NO_MEMORY,
                                              "an operation: its datatype could not be restored"});
        return false;
    }

    struct fs_piece piece = {
        (enum fs_action)head.action, (farside_op_t)head.op, head.offset,
        .position = head.position,   .bytes = head.bytes,   .operands = record->body + sizeof head,
        .at_once = head.at_once != 0};
    return (!piece.at_once || piece.bytes <= FS_PACKET_MAX) &&
           fs_layout_check_any("target", inbox->type, head.count, &piece.target) == FARSIDE_OK &&
           serve(inbox, &piece, record->bytes - sizeof head, inbox->done);
}

void fs_serve_setup(void)
{
    fs_route_handle(FS_KIND_WORDS, serve_words);
    fs_route_handle(FS_KIND_PUT, serve_put);
    fs_route_handle(FS_KIND_SHORT, serve_short);
    fs_route_handle(FS_KIND_FRAGMENT, serve_fragment);
    fs_route_handle(FS_KIND_RENDEZVOUS, fs_serve_rendezvous);
}
