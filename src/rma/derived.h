/*
 * Operations on single instances of derived types that are plainly sound. Each typed call has this
 * in a function of its own, so that the action is a constant, and its blocks need no room for
 * layouts.
 */
#ifndef FS_RMA_DERIVED_H
#define FS_RMA_DERIVED_H

#include "rma/operation.h"

/* Fills in the layout of one of the caller's ends, if it holds just what the target does. */
static inline FS_ALWAYS_INLINE bool fs_accept_end(const void *buffer, farside_layout_t given,
                                                  bool is_atomic, const struct fs_layout *target,
                                                  struct fs_layout *layout)
{
    return buffer != NULL && fs_layout_accept(given, layout) && layout->bytes == target->bytes &&
           (!is_atomic || layout->type->element == target->type->element);
}

/* The layouts of an operation whose ends are each a block or one instance, but not all blocks. */
static inline FS_ALWAYS_INLINE bool fs_accept_layouts(const struct fs_arguments *given,
                                                      struct fs_layout *layouts)
{
    const struct fs_layout *target = &layouts[FS_TARGET];
    const bool is_atomic = fs_action_is_atomic(given->action);
    if (!fs_layout_accept(given->target, &layouts[FS_TARGET]) ||
        (is_atomic && !fs_op_is_plainly_sound(given->action, given->op, target->type->element)))
        return false;

    bool are_blocks = target->dense;
    if (fs_action_has_source(given->action, given->op)) {
        if (!fs_accept_end(given->source, given->source_layout, is_atomic, target,
                           &layouts[FS_SOURCE]))
            return false;
        are_blocks &= layouts[FS_SOURCE].dense;
    }
    if (fs_action_fetches(given->action)) {
        if (!fs_accept_end(given->result, given->result_layout, is_atomic, target,
                           &layouts[FS_RESULT]))
            return false;
        are_blocks &= layouts[FS_RESULT].dense;
    }
    return !are_blocks;
}

/* The rest of a call that takes types, after fs_try_blocks(). */
static inline FS_ALWAYS_INLINE farside_status_t fs_issue_derived(struct farside_win *win,
                                                                 const struct fs_arguments given)
{
    struct fs_layout layouts[FS_ROLES];
    const struct fs_layout *target = &layouts[FS_TARGET];
    const struct fs_segment *segment;
    uint64_t start = 0;
    unsigned gate = FS_GATE_CLOSED;
    if (fs_accept_layouts(&given, layouts) &&
        (segment = fs_resolve(win, given.rank, given.disp, target->low,
                              (size_t)(target->high - target->low), &start)) != NULL) {
        gate = fs_segment_gate(segment);
        if (fs_gate_may_open(segment, gate))
            gate = fs_epoch_try_admit(win->window, given.rank);
    }
    if (FS_UNLIKELY(!(gate & FS_GATE_READY))) {
        const struct fs_arguments arguments = given;
        return fs_check_and_issue(win, &arguments);
    }

    struct fs_operation operation = fs_operation_of(&given, layouts);
    operation.offset = start - (uint64_t)target->low;
    operation.bytes = target->bytes;
    if (fs_action_is_atomic(given.action))
        operation.element = target->type->element;
    if (gate >= FS_GATE_PLAIN && fs_mapped_try_layouts(win, segment, &operation))
        return fs_complete_at_once(win, given.request);
    struct fs_operation copy = operation; /* Only this one has to be in memory. */
    return fs_issue(given.call, win, gate, &copy, given.request);
}

#endif
