/*
 * Passes a descriptor to another process of the same user. Each side checks the other's user id,
 * and neither waits: the receiver listens, the sender sends, and after a barrier the receiver
 * finds the descriptor there, or never will.
 */
#ifndef FS_NODE_HANDOVER_H
#define FS_NODE_HANDOVER_H

#include <farside.h>

farside_status_t fs_handover_listen(uint64_t token, int *listener);

/* A receiver that is out of reach is no error. */
farside_status_t fs_handover_send(uint64_t token, int fd);

/* Sets `*fd` to -1 if nothing came. */
farside_status_t fs_handover_receive(int listener, int *fd);

#endif
