/*
 * A visit is one access to memory that its owner, a neighbour, may take back at any time.
 *
 * The visitor stores the name of the place in its own slot, loads the owner's flag, and copies only
 * if that is clear. The owner sets the flag, and waits until no slot names the place. Each side's
 * store has to be visible before its load. Most visits are frequent, so they run no fence for that:
 * the owner has the kernel run one on every CPU instead.
 */
#ifndef FS_NODE_VISIT_H
#define FS_NODE_VISIT_H

#include "node/node.h"

/* This thread's own slot. It is null until its first fs_visitor_acquire(), or if none was free. */
extern FS_HIDDEN FS_THREAD_LOCAL struct fs_visitor *fs_own_visitor;

farside_status_t fs_visits_open(void);
void fs_visits_close(void);

/* Gives a slot for one visit. Threads that have none of their own take turns at a shared one. */
struct fs_visitor *fs_visitor_acquire(void);
void fs_visitor_release(struct fs_visitor *visitor);

/* Begins a visit. The caller then loads whatever the owner changes. `place` is not 0. */
static inline void fs_visit_announce(struct fs_visitor *visitor, uint64_t place)
{
    atomic_store_explicit(&visitor->place, place, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst); /* It pairs with fs_visits_fence(). */
}

/* The same, and returns whether the copy may go ahead. Call fs_visit_end() either way. */
static inline bool fs_visit_begin(struct fs_visitor *visitor, uint64_t place,
                                  const _Atomic uint32_t *revoked)
{
    fs_visit_announce(visitor, place);
    return atomic_load_explicit(revoked, memory_order_acquire) == 0;
}

static inline void fs_visit_end(struct fs_visitor *visitor)
{
    /* Release pairs with fs_visits_find(): the copy is over before the owner reuses the memory. */
    atomic_store_explicit(&visitor->place, 0, memory_order_release);
}

/* The owner calls this between setting its flags and looking for visits. It takes milliseconds. */
void fs_visits_fence(void);

/* The same in microseconds, for visits by ranks on which fs_visits_expedite() has succeeded. */
void fs_visits_fence_expedited(void);
bool fs_visits_expedite(void);

/* Whether the kernel may be copying for `member`, to or from `other`. See cross.h. */
bool fs_visits_copy_with(const struct fs_member *member, const struct fs_member *other);

/* Whether a visit to `place` by a member can still touch it. */
bool fs_visits_find(const struct fs_member *member, uint64_t place);

#endif
