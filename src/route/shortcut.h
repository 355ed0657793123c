/*
 * Loads and stores through the shortcuts of a segment that is otherwise reached by messages. They
 * must not overtake those messages, so this inline case is for when no lane to the target is busy.
 */
#ifndef FS_ROUTE_SHORTCUT_H
#define FS_ROUTE_SHORTCUT_H

#include "node/whole.h"
#include "route/mapped.h"

static inline bool fs_segment_has_shortcuts(const struct fs_segment *segment)
{
    return segment->takes_shortcuts &&
           !fs_directory_is_empty(&segment->control->directories[FS_MAPPED_RANGES]);
}

/* Begins a visit, which the caller ends either way. It gives what the entry holds, if anything. */
static inline FS_ALWAYS_INLINE struct fs_range
fs_shortcut_visit(struct fs_visitor *visitor, const struct fs_shortcut *entry, bool fences)
{
    fs_visit_announce(visitor, atomic_load_explicit(&entry->name, memory_order_relaxed));
    if (fences)
        fs_full_fence();
    const uint64_t state = atomic_load_explicit(&entry->state, memory_order_acquire);
    const bool is_open = state & (fences ? FS_SHORTCUT_VISITED : FS_SHORTCUT_UNFENCED);
    return (struct fs_range){atomic_load_explicit(&entry->start, memory_order_relaxed),
                             is_open ? state >> FS_SHORTCUT_SHIFT : 0};
}

/*
 * The same for a mapped range. If the entry holds `range`, it sets `*base` to where the segment
 * would start in this process, and returns true.
 */
static inline FS_ALWAYS_INLINE bool fs_shortcut_enter(struct fs_visitor *visitor,
                                                      const struct fs_shortcut *entry, bool fences,
                                                      struct fs_range range, char **base)
{
    const struct fs_range held = fs_shortcut_visit(visitor, entry, fences);
    const uint64_t place = atomic_load_explicit(&entry->place, memory_order_relaxed);
    *base = fs_address(fs_whole.base, (int64_t)(place - held.start));
    return fs_range_holds(&held, range.start, range.bytes) && place + held.bytes <= fs_whole.bytes;
}

/* The owner uses its own addresses, so that a copy within its memory can see an overlap. */
static inline char *fs_shortcut_base(const struct farside_win *view, int rank, char *mapped)
{
    return FS_UNLIKELY(rank == view->window->team.rank) ? fs_view_segment(view, rank)->base
                                                        : mapped;
}

/* Carries a block as fs_mapped_try() does, if the segment's last shortcut holds it. */
static inline FS_ALWAYS_INLINE bool fs_shortcut_try(const struct farside_win *view,
                                                    const struct fs_segment *segment,
                                                    const struct fs_operation *block)
{
    struct fs_visitor *visitor = fs_own_visitor;
    const struct fs_shortcut *entry =
        atomic_load_explicit(&segment->last_shortcut, memory_order_acquire);
    if (FS_UNLIKELY(visitor == NULL || entry == NULL || !fs_route_is_at_rest(segment)))
        return false;

    char *base;
    const bool done =
        fs_shortcut_enter(visitor, entry, false, (struct fs_range){block->offset, block->bytes},
                          &base) &&
        fs_mapped_try_at(view, segment, fs_shortcut_base(view, block->rank, base), block);
    fs_visit_end(visitor);
    return done;
}

#endif
