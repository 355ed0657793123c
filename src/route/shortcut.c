/* The way to a neighbour that may have shortcuts. What none holds takes the cross-memory route. */
#include "route/shortcut.h"

#include "route/order.h"
#include "route/routes.h"

/* This many fences cost about as much as the one that the owner would have the kernel run. */
#define FENCED_VISITS 256

/* It picks entries by sampling, so those that are used most lose their fences first. */
static bool needs_fence(struct fs_shortcut *entry)
{
    static FS_THREAD_LOCAL unsigned fenced;
    if (atomic_load_explicit(&entry->state, memory_order_relaxed) & FS_SHORTCUT_UNFENCED)
        return false;
    if (++fenced % FENCED_VISITS == 0)
        fs_shortcut_unfence(entry);
    return true;
}

/*
 * Puts and gets have no order among themselves, so they may pass records that don't trail. The rest
 * keep their place behind those records by becoming records too.
 */
static bool may_pass_lane(struct farside_win *view, const struct fs_operation *operation)
{
    fs_lock(&view->context->lock);
    struct fs_lane *lane = fs_lane_find(view, operation->rank);
    const bool may = lane == NULL || fs_lane_rest(lane) ||
                     (!fs_action_is_atomic(operation->action) && !fs_order_is_trailing(lane));
    fs_unlock(&view->context->lock);
    return may;
}

/* Returns whether it has carried the operation, or has failed in the attempt. */
static bool try_shortcut(struct farside_win *view, struct fs_operation *operation,
                         farside_status_t *status)
{
    struct fs_segment *segment = fs_view_segment(view, operation->rank);
    if (!fs_segment_has_shortcuts(segment))
        return false;
    const struct fs_range reach = fs_operation_reach(operation);
    struct fs_shortcut *entry =
        fs_directory_find(&segment->control->directories[FS_MAPPED_RANGES], reach.start);
    if (entry == NULL || (!fs_route_is_at_rest(segment) && !may_pass_lane(view, operation)))
        return false;
    /* Release passes on what fs_directory_find() has seen of the whole file's mapping. */
    atomic_store_explicit(&segment->last_shortcut, entry, memory_order_release);

    char *base;
    struct fs_visitor *visitor = fs_visitor_acquire();
    const bool is_held = fs_shortcut_enter(visitor, entry, needs_fence(entry), reach, &base);
    if (is_held) {
        operation->counted_as = FARSIDE_ROUTE_MAPPED;
        *status = fs_mapped_carry(view, fs_shortcut_base(view, operation->rank, base), operation);
    }
    fs_visit_end(visitor);
    fs_visitor_release(visitor);
    return is_held;
}

farside_status_t fs_shortcut_issue(struct farside_win *view, struct fs_operation *operation)
{
    farside_status_t status;
    return try_shortcut(view, operation, &status) ? status : fs_cross_issue(view, operation);
}
