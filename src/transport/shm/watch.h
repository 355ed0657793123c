/*
 * A port polls only the rings that it watches, so an empty poll costs the same however many
 * neighbours it has. It stops watching a ring that stays empty. The sender then announces that ring
 * again with its next packet, on a stack in the port's door.
 *
 * The receiver clears `is_watched`, fences, and looks at the ring once more. The sender pushes its
 * packet, fences, and loads the flag. Whichever of them sets the flag again sees to the packet.
 */
#ifndef FS_TRANSPORT_SHM_WATCH_H
#define FS_TRANSPORT_SHM_WATCH_H

#include "node/node.h"
#include "transport/shm/ring.h"

/* An entry of the stack is a new ring's offset in the file, or else this, which is odd. */
static inline uint64_t fs_ring_entry_of(uint32_t number)
{
    return (uint64_t)number << 1 | 1;
}

static inline bool fs_ring_entry_is_new(uint64_t entry)
{
    return entry % 2 == 0;
}

/* The caller has set `is_watched`. It has fenced when this returns. */
static inline void fs_ring_announce(struct fs_ring *ring, struct fs_door *door, uint64_t entry)
{
    uint64_t top = atomic_load_explicit(&door->announced, memory_order_relaxed);
    do
        ring->next_announced = top;
    while (!atomic_compare_exchange_weak_explicit(&door->announced, &top, entry,
                                                  memory_order_seq_cst, memory_order_relaxed));
}

/* Sets the flag, and returns whether it was this call that did. */
static inline bool fs_ring_start_watch(struct fs_ring *ring)
{
    return !atomic_load_explicit(&ring->is_watched, memory_order_seq_cst) &&
           !atomic_exchange_explicit(&ring->is_watched, 1, memory_order_seq_cst);
}

/* Returns false if the receiver has to go on watching, since a packet has just come. */
static inline bool fs_ring_end_watch(const struct fs_ring_receiver *receiver)
{
    atomic_store_explicit(&receiver->ring->is_watched, 0, memory_order_seq_cst);
    fs_full_fence();
    return !fs_ring_has_packet(receiver) || !fs_ring_start_watch(receiver->ring);
}

#endif
