/*
 * Which driver carries the messages to each rank. Ranks on one node use shm. For any other pair,
 * both ranks make the same choice from the same facts, even if their settings or hardware differ.
 *
 * In most jobs all ranks are alike. Each then picks its one network driver alone, and needs no card
 * of another's until it connects. A thorough start opens every driver, and reads all cards.
 */
#ifndef FS_TRANSPORT_TRANSPORT_H
#define FS_TRANSPORT_TRANSPORT_H

#include "node/card.h"
#include "transport/driver.h"

struct fs_transport {
    struct fs_domain *domains[FS_DRIVERS]; /* Null for a driver that no peer needs. */
    uint8_t *driver_of;                    /* By rank: an fs_driver_id. */
    bool networked;                        /* Some rank is on another node. */
    uint64_t key;                          /* Random, and the same on all ranks of the job. */
};

/* Constant between fs_transport_choose() and fs_transport_close(). */
extern FS_HIDDEN struct fs_transport fs_transport;

/* Takes over the services for devices, for the drivers that are opened from now on. */
void fs_transport_expect_devices(struct fs_services given);

/*
 * Opens the network drivers that this rank may need, sets `ports` to the first port of each, and
 * describes them in the card. Unless it is thorough, a rank with no network is not ready.
 */
farside_status_t fs_transport_prepare(bool is_thorough, const struct fs_receiver *receiver,
                                      struct fs_port *ports[FS_DRIVERS], struct fs_card *card);

/* Follows the exchange of cards, and sets the driver of each rank. It closes the rest. */
farside_status_t fs_transport_choose(bool is_thorough, const struct fs_card *own,
                                     struct fs_port *ports[FS_DRIVERS]);

/* Opens shm, once the node has been joined. */
farside_status_t fs_transport_open_shm(const struct fs_receiver *receiver,
                                       struct fs_port *ports[FS_DRIVERS]);

/* Warns if the job has fallen back on TCP. It is for a start that has succeeded. */
void fs_transport_warn_of_tcp(void);

/* All ports are closed. */
void fs_transport_close(void);

/* Connects a port of a driver that `rank` has open to that rank's first port. */
farside_status_t fs_transport_connect(enum fs_driver_id id, struct fs_port *port, int rank,
                                      void *owner, struct fs_endpoint **endpoint);

struct fs_driver_facts {
    struct fs_capabilities capabilities;
    bool wakes; /* Its ports have a wake-up descriptor. */
};

/*
 * Describes a driver, and opens it for a moment if it is not in use. A failure is not logged, and
 * says why the driver is unavailable. Local, and for one thread at a time.
 */
farside_status_t fs_transport_probe(enum fs_driver_id id, struct fs_driver_facts *facts);

#endif
