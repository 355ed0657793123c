/* The origin's side of operations that go by messages. */
#ifndef FS_RMA_SEND_H
#define FS_RMA_SEND_H

#include "rma/operation.h"
#include "window/lane.h"

/* Notes a put or an accumulate. Only on a dynamic window can the target refuse one. */
static inline void fs_send_note_write(struct fs_lane *lane)
{
    fs_lane_wrote(lane);
    lane->fallible |= lane->view->window->flavor == FARSIDE_FLAVOR_DYNAMIC;
}

static inline bool fs_send_may_ask(struct fs_lane *lane, size_t charge)
{
    return lane->charge + charge <= lane->charge_limit;
}

static inline FS_ALWAYS_INLINE bool fs_is_word(struct fs_short_head head)
{
    return head.bytes <= sizeof(uint64_t) &&
           (head.action == FS_ACTION_PUT ||
            (head.action == FS_ACTION_ACCUMULATE &&
             head.bytes == fs_predefined_types[head.element].bytes));
}

static inline FS_ALWAYS_INLINE bool fs_send_word(struct fs_lane *lane, struct fs_short_head head,
                                                 const void *operand)
{
    const union {
        struct fs_words_head fields;
        uint64_t whole;
    } common = {{head.bytes, head.action, head.op, head.element, 0}};
    char *place = fs_link_try_item(lane->link, FS_KIND_WORDS, lane->id, common.whole,
                                   sizeof(struct fs_word_item));
    if (FS_UNLIKELY(place == NULL))
        return false;

    memcpy(place, &(struct fs_word_item){.offset = head.offset}, sizeof(struct fs_word_item));
    fs_copy(place + offsetof(struct fs_word_item, data), operand, head.bytes);
    fs_send_note_write(lane);
    return true;
}

/*
 * Adds a whole operation of at most FS_SHORT_BYTES to the batch, or returns false if it would have
 * to wait. The caller holds the context.
 */
static inline FS_ALWAYS_INLINE bool fs_send_short(struct fs_lane *lane, struct fs_short_head head,
                                                  const void *operands, void *result)
{
    if (fs_is_word(head))
        return fs_send_word(lane, head, operands);

    const enum fs_action action = (enum fs_action)head.action;
    const size_t charge = head.bytes + (size_t)FS_QUESTION_CHARGE;
    if (fs_action_asks(action) && !(fs_send_may_ask(lane, charge) && fs_lane_can_ask(lane)))
        return false;

    const size_t head_bytes = action == FS_ACTION_PUT ? sizeof head.offset : sizeof head;
    const size_t operand_bytes = fs_operand_bytes(action, (farside_op_t)head.op, head.bytes);
    char *body = fs_link_try(lane->link, action == FS_ACTION_PUT ? FS_KIND_PUT : FS_KIND_SHORT,
                             lane->id, head_bytes + operand_bytes);
    if (FS_UNLIKELY(body == NULL))
        return false;

    if (action == FS_ACTION_PUT)
        memcpy(body, &head.offset, sizeof head.offset);
    else
        memcpy(body, &head, sizeof head);
    if (operand_bytes > 0)
        fs_copy(body + head_bytes, operands, operand_bytes);

    if (fs_action_asks(action))
        fs_lane_ask(lane, result, head.bytes, charge);
    else
        fs_send_note_write(lane);
    return true;
}

/* The same for a caller that holds no context. It also returns false before the lane is open. */
static inline FS_ALWAYS_INLINE bool fs_send_at_once(struct farside_win *win, int rank,
                                                    struct fs_short_head head, const void *operands,
                                                    void *result)
{
    fs_lock(&win->context->lock);
    struct fs_lane *lane = fs_lane_find(win, rank);
    bool sent = lane != NULL && fs_send_short(lane, head, operands, result);
    fs_unlock(&win->context->lock);
    return sent;
}

/*
 * Sends any operation, and waits while the link has no room. It sets `*by_rdma` if the target is to
 * move the data itself. The caller holds the context.
 */
farside_status_t fs_send(struct fs_lane *lane, const struct fs_operation *operation, bool *by_rdma);

#endif
