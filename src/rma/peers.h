/* Filling in a new window's table of peers: where each segment is, and the route to it. */
#ifndef FS_RMA_PEERS_H
#define FS_RMA_PEERS_H

#include "memory/heap.h"
#include "window/window.h"

/* What each rank tells all others of its segment. */
struct fs_card {
    uint64_t address, bytes;
    struct fs_place memory, control;
    uint32_t unit, id;
    uint32_t key_bytes[FS_DRIVERS]; /* 0 if it is not registered with that driver. */
    uint16_t forces_messages;
    uint16_t nic; /* See fs_nic_choose(). */
};

/* Registers the rank's own segment with the networks that could reach it natively. */
void fs_peers_register(struct fs_window *window, struct fs_card *card);

/*
 * Fills in every peer from the cards. Segments that are marked as loadable have their bases
 * already. Collective, but its own failures are local: it takes and returns a status for the caller
 * to agree on.
 */
farside_status_t fs_peers_connect(struct fs_window *window, const struct fs_card *cards,
                                  farside_status_t status);

#endif
