/*
 * The keys by which the network reaches whole segments. A window with a table gathers them all when
 * it is made. With none, each lane asks its target, and sends messages until the answer has come.
 * The asking also tells the owner whom it must take its memory back from.
 */
#ifndef FS_ROUTE_KEYS_H
#define FS_ROUTE_KEYS_H

#include "route/lane.h"

/* A longer key than this does not fit an answer. */
#define FS_MOST_ASKED_KEY_BYTES (FS_BODY_MIN - sizeof(uint64_t))

void fs_keys_setup(void);

/* Registers this rank's memory with the networks that could reach it, and notes that in the card.
 */
void fs_keys_register(struct fs_window *window, void *base, size_t bytes,
                      struct fs_route_card *card);

/* Collective on `team`, and takes and returns a local status as fs_routes_connect() does. */
farside_status_t fs_keys_gather(struct fs_window *window, struct farside_team *team,
                                enum fs_driver_id id, size_t longest, farside_status_t status);

/* Withdraws the window's memory from the networks. */
void fs_keys_withdraw(struct fs_window *window);

/* The driver that has the keys between this rank and one of the job. */
static inline enum fs_driver_id fs_key_driver(const struct fs_window *window, int job_rank)
{
    /* The network's atomics take this node's ranks to the memory by that way too. */
    return fs_node_has(job_rank) ? window->nic : fs_transport.driver_of[job_rank];
}

/* Null unless `rank` may have this rank's key. Otherwise it is whether that rank has let go. */
bool *fs_key_holder(const struct fs_window *window, int rank);

/* Whether a lane has its key, or can take it from the window's table. */
static inline bool fs_key_is_at_hand(const struct fs_lane *lane)
{
    return FS_LIKELY(lane->transfers.key != NULL) || lane->view->table != NULL;
}

/* Takes it from the table. */
farside_status_t fs_key_unpack(struct fs_lane *lane);

/* Asks the target for it, unless the lane has. It never waits. */
void fs_key_ask(struct fs_lane *lane);

#endif
