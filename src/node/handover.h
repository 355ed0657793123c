/*
 * Passes a descriptor to another process of the same user. Each side checks the other's user id.
 * The sender never waits. Both listen from before the exchange of cards, and each stops once it has
 * done its part or has given up, so no rank waits for one that will not come.
 */
#ifndef FS_NODE_HANDOVER_H
#define FS_NODE_HANDOVER_H

#include <farside.h>

#include <stdbool.h>

/* How often a rank that waits for a neighbour at start-up looks whether that has given up. */
#define FS_HANDOVER_LOOK_MS 20

farside_status_t fs_handover_listen(uint64_t token);

/* It does nothing unless this rank listens. */
void fs_handover_stop(void);

/* Whether the rank with this token has stopped listening, or has died. */
bool fs_handover_has_stopped(uint64_t token);

/* A receiver that is out of reach is no error. */
farside_status_t fs_handover_send(uint64_t token, int fd);

/* Waits for the sender with this token. It sets `*fd` to -1 if that stops with nothing sent. */
farside_status_t fs_handover_receive(uint64_t token, int *fd);

#endif
