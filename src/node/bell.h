/*
 * How a rank sleeps, and how it and its neighbours wake it.
 *
 * Application threads that wait sleep on a futex, the member's bell. The progress thread has the
 * drivers' descriptors to watch as well, so it sleeps on a socket.
 *
 * Either sleeper sets its flag, fences, and looks for work once more. A waker publishes its work,
 * fences, and reads the flag. So one of the two always sees the other. The waker clears the flag,
 * which leaves one system call for each sleep.
 */
#ifndef FS_NODE_BELL_H
#define FS_NODE_BELL_H

#include "node/node.h"

/* The bell's lowest bit. The rest counts rings, so that a sleeper can't miss one. */
#define FS_BELL_ASLEEP 1U

farside_status_t fs_bell_open(void);
void fs_bell_close(void);

/* Announces a sleep, and fences. Returns the ticket for fs_bell_sleep(). */
uint32_t fs_bell_prepare(void);

/* Sleeps until the bell has rung since the ticket, or a signal. False if the time ran out. */
bool fs_bell_sleep(uint32_t ticket, uint64_t timeout_ns);

void fs_bell_wake_sleepers(struct fs_member *member) FS_COLD;

/* Wakes the member's waiting threads. The caller has fenced. */
static inline void fs_bell_ring(struct fs_member *member)
{
    if (FS_UNLIKELY(atomic_load_explicit(&member->bell, memory_order_seq_cst) & FS_BELL_ASLEEP))
        fs_bell_wake_sleepers(member);
}

/* The descriptor on which this rank's progress thread sleeps. */
int fs_bell_socket(void);

/* Empties that descriptor. */
void fs_bell_drain(void);

/* Wakes the member's progress thread. Returns false if it could not. */
bool fs_bell_knock(const struct fs_member *member) FS_COLD;

/*
 * Whether the rank with this token has closed its socket, as the kernel does when a process exits.
 */
bool fs_bell_is_abandoned(uint64_t token);

/* Tells whoever serves a port that it has work. The caller has fenced. */
static inline void fs_bell_ring_door(struct fs_member *member, struct fs_door *door)
{
    fs_bell_ring(member);
    if (FS_UNLIKELY(atomic_load_explicit(&door->listening, memory_order_seq_cst)) &&
        atomic_exchange_explicit(&door->listening, 0, memory_order_seq_cst) &&
        !fs_bell_knock(member))
        atomic_store_explicit(&door->listening, 1, memory_order_seq_cst);
}

/*
 * Has a port polled again although no packet has come, because something that it waits for has
 * changed. A thread that is not asleep yet gets no knock, and finds the flag when it arms the port.
 */
static inline void fs_bell_nudge(struct fs_member *member, struct fs_door *door)
{
    atomic_store_explicit(&door->nudged, 1, memory_order_seq_cst);
    fs_bell_ring_door(member, door);
}

#endif
