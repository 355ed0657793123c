/* The message route's shortest cases, which the public calls make inline. */
#ifndef FS_ROUTE_MESSAGE_H
#define FS_ROUTE_MESSAGE_H

#include "route/order.h"

static inline bool fs_message_is_word(const struct fs_operation *block)
{
    return block->bytes <= sizeof(uint64_t) &&
           (block->action == FS_ACTION_PUT ||
            (block->action == FS_ACTION_ACCUMULATE &&
             block->bytes == fs_predefined_types[block->element].bytes));
}

static inline FS_ALWAYS_INLINE bool fs_message_write_word(struct fs_lane *lane,
                                                          const struct fs_operation *word)
{
    const union {
        struct fs_block_form form;
        uint64_t whole;
    } head = {fs_form_of(word)};
    char *item = fs_link_try_item(lane->link, FS_KIND_WORDS, lane->id, head.whole,
                                  sizeof(struct fs_word_item));
    if (FS_UNLIKELY(item == NULL))
        return false;

    memcpy(item, &(struct fs_word_item){.offset = word->offset}, sizeof(struct fs_word_item));
    fs_copy(item + offsetof(struct fs_word_item, data), word->source, word->bytes);
    fs_order_note_write(lane);
    return true;
}

/* Writes a short operation as one record, if the link has room. The caller has its turn. */
static inline FS_ALWAYS_INLINE bool fs_message_write_short(struct fs_lane *lane,
                                                           const struct fs_operation *block)
{
    const enum fs_action action = block->action;
    const bool fetches = fs_action_fetches(action);
    const size_t charge = block->bytes + FS_QUESTION_CHARGE;
    if (fetches && charge > lane->questions.room)
        return false;

    if (fetches && lane->link->batch == NULL)
        fs_link_claim_line(lane->link);
    const struct fs_short_head head = {block->offset, fs_form_of(block)};
    const size_t head_bytes = action == FS_ACTION_PUT ? sizeof head.offset : sizeof head;
    const size_t operand_bytes = fs_operand_bytes(action, block->op, block->bytes);
    char *body = fs_link_take(lane->link, action == FS_ACTION_PUT ? FS_KIND_PUT : FS_KIND_SHORT,
                              lane->id, head_bytes + operand_bytes);
    if (FS_UNLIKELY(body == NULL))
        return false;

    if (action == FS_ACTION_PUT)
        memcpy(body, &head.offset, sizeof head.offset);
    else
        memcpy(body, &head, sizeof head);
    if (action == FS_ACTION_SWAP)
        fs_copy(body + head_bytes, block->expected, block->bytes);
    if (operand_bytes > 0)
        fs_copy(body + head_bytes + operand_bytes - block->bytes, block->source, block->bytes);

    if (!fetches) {
        fs_order_note_write(lane);
        return true;
    }
    /* It needs no flush behind it, so its round trip can begin before the caller waits. */
    fs_lane_ask(lane, block->result, block->bytes, charge, block->request);
    fs_lane_pace_questions(lane, charge);
    fs_link_ship_if_first(lane->link, FS_CHANNEL_RMA);
    return true;
}

/* The same, but never ahead of a queued task. A fetch that wants a request has it already. */
static inline FS_ALWAYS_INLINE bool fs_message_try_short(struct fs_lane *lane,
                                                         const struct fs_operation *block)
{
    if (fs_message_is_word(block))
        return fs_message_write_word(lane, block);
    return fs_list_empty(&lane->link->queues[FS_CHANNEL_RMA]) &&
           (!fs_action_fetches(block->action) || fs_lane_can_ask(lane)) &&
           fs_message_write_short(lane, block);
}

/* Carries a short block if there is no need to wait, and returns whether it did. */
static inline FS_ALWAYS_INLINE bool fs_message_try(struct farside_win *view,
                                                   const struct fs_operation *block)
{
    fs_lock(&view->context->lock);
    struct fs_lane *lane = fs_lane_find(view, block->rank);
    FS_ASSERT(lane == NULL || fs_order_is_granted(lane));
    const bool sent =
        FS_LIKELY(lane != NULL && !lane->lone.is_looking) && fs_message_try_short(lane, block);
    fs_unlock(&view->context->lock);
    return sent;
}

#endif
