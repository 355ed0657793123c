/* The mapped route's shortest cases, which the public calls make inline. */
#ifndef FS_ROUTE_MAPPED_H
#define FS_ROUTE_MAPPED_H

#include "atomic/word.h"
#include "node/bell.h"
#include "node/share.h"
#include "node/visit.h"
#include "route/route.h"

static inline FS_ALWAYS_INLINE void fs_mapped_copy(char *base, const struct fs_operation *block)
{
    if (block->action == FS_ACTION_PUT)
        fs_copy(fs_address(base, (int64_t)block->offset), block->source, block->bytes);
    else
        fs_copy(block->result, fs_address(base, (int64_t)block->offset), block->bytes);
}

/*
 * Carries a block unless it is long or its stripe is held, and returns whether it did. The segment
 * starts at `base` in this process.
 */
static inline FS_ALWAYS_INLINE bool fs_mapped_try_at(const struct farside_win *view,
                                                     const struct fs_segment *segment, char *base,
                                                     const struct fs_operation *block)
{
    if (!fs_action_is_atomic(block->action)) {
        if (FS_UNLIKELY(block->bytes >= FS_LEAST_SHARED_MAPPED_BYTES))
            return false;
        fs_mapped_copy(base, block);
        return true;
    }

    const struct fs_striped striped = fs_view_striped(view, segment, base);
    if (block->action == FS_ACTION_SWAP)
        return fs_atomic_try_swap(&striped, block->offset, block->element, block->expected,
                                  block->source, block->result);
    if (block->action == FS_ACTION_SIGNAL) {
        const uint64_t value = fs_word_load(block->source, sizeof value).integer;
        if (!fs_atomic_try_signal(&striped, block->offset, block->op, value))
            return false;
        fs_bell_ring(fs_window_member(view->window, block->rank));
        return true;
    }
    if (block->bytes == fs_word_bytes(block->element) &&
        fs_atomic_is_word(block->element, block->op))
        return fs_atomic_try_one(&striped, block->offset, block->element, block->op, block->source,
                                 block->result);
    return block->bytes <= FS_HOLD_BYTES &&
           fs_atomic_try_block(&striped, block->offset,
                               fs_update_of(block->op, block->element, block->bytes), block->source,
                               block->result);
}

static inline FS_ALWAYS_INLINE bool fs_mapped_try(const struct farside_win *view,
                                                  const struct fs_segment *segment,
                                                  const struct fs_operation *block)
{
    return fs_mapped_try_at(view, segment, segment->base, block);
}

static inline FS_ALWAYS_INLINE void fs_mapped_copy_layouts(char *base,
                                                           const struct fs_operation *operation)
{
    const struct fs_layout *layouts = operation->layouts;
    char *target = fs_address(base, (int64_t)operation->offset);
    if (operation->action == FS_ACTION_PUT)
        fs_layout_copy(&layouts[FS_SOURCE], operation->source, &layouts[FS_TARGET], target,
                       operation->bytes);
    else
        fs_layout_copy(&layouts[FS_TARGET], target, &layouts[FS_RESULT], operation->result,
                       operation->bytes);
}

/* As fs_mapped_try(), for a put, get, accumulate or fetch that has layouts. */
static inline FS_ALWAYS_INLINE bool fs_mapped_try_layouts(const struct farside_win *view,
                                                          const struct fs_segment *segment,
                                                          const struct fs_operation *operation)
{
    if (FS_UNLIKELY(operation->bytes >= FS_LEAST_SHARED_MAPPED_BYTES))
        return false;
    if (!fs_action_is_atomic(operation->action)) {
        fs_mapped_copy_layouts(segment->base, operation);
        return true;
    }

    const struct fs_layout *layouts = operation->layouts;
    const struct fs_striped striped = fs_view_striped(view, segment, segment->base);
    const struct fs_operand source = {(void *)operation->source, &layouts[FS_SOURCE]};
    const struct fs_operand result = {operation->result, &layouts[FS_RESULT]};
    return fs_atomic_try_accumulate(
        &striped, &(struct fs_accumulate){
                      operation->offset, &layouts[FS_TARGET], 0, operation->bytes, operation->op,
                      &source, operation->action == FS_ACTION_FETCH ? &result : NULL, 0});
}

/* As fs_mapped_try(), but as a visit, which a thread's first one is not. */
static inline FS_ALWAYS_INLINE bool fs_mapped_try_visit(const struct farside_win *view,
                                                        const struct fs_segment *segment,
                                                        const struct fs_operation *block)
{
    struct fs_visitor *visitor = fs_own_visitor;
    if (FS_UNLIKELY(visitor == NULL))
        return false;
    const bool done = FS_LIKELY(fs_visit_begin(visitor, fs_segment_place(segment, block->rank),
                                               &segment->control->revoked)) &&
                      fs_mapped_try(view, segment, block);
    fs_visit_end(visitor);
    return done;
}

#endif
