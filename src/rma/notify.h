/* Updating a signal, whether its origin has the segment mapped or has sent FS_KIND_NOTIFY. */
#ifndef FS_RMA_NOTIFY_H
#define FS_RMA_NOTIFY_H

#include "window/window.h"

struct fs_notify_body {
    uint64_t offset, value;
    uint32_t op, unused;
};

static inline bool fs_signal_is_sound(const struct fs_peer *peer, uint64_t offset, farside_op_t op)
{
    return (op == FARSIDE_OP_SUM || op == FARSIDE_OP_REPLACE) && offset < peer->bytes &&
           peer->bytes - offset >= sizeof(uint64_t) &&
           ((uintptr_t)peer->base + offset) % sizeof(uint64_t) == 0;
}

/*
 * The stripe keeps the update atomic with accumulates. Its own order publishes the data to the
 * acquire in the watcher, and fences for the watcher's bell.
 */
static inline farside_status_t fs_signal_update(const struct fs_window *window,
                                                const struct fs_peer *peer, uint64_t offset,
                                                farside_op_t op, uint64_t value)
{
    const struct fs_guard guard = fs_peer_guard(window, peer);
    const uint64_t set =
        guard.stripes != NULL ? fs_stripes_of(guard.striping, offset, sizeof value) : 0;
    _Atomic uint64_t *signal = fs_address(guard.base, (int64_t)offset);
    farside_status_t status = fs_stripes_take(guard.stripes, set);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return status;

    if (op == FARSIDE_OP_SUM)
        atomic_fetch_add(signal, value);
    else
        atomic_exchange(signal, value);
    fs_stripes_release(guard.stripes, set);
    return FARSIDE_OK;
}

void fs_notify_setup(void);

#endif
