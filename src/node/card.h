/*
 * A card is all that a rank tells the others at start-up. Cards are read when they are first
 * needed, and are then kept in the node's file, so the launcher is asked once for each node.
 */
#ifndef FS_NODE_CARD_H
#define FS_NODE_CARD_H

#include "base/settings.h"
#include "boot/topology.h"

/* What a rank has of one network driver. */
struct fs_card_port {
    uint32_t start, bytes; /* In `text`: its address, or else the reason why there is none. */
    uint32_t cost;         /* Lower is better. */
    bool is_open;
};

struct fs_card {
    uint32_t bytes; /* How much of this struct is in use. */
    bool is_ready;  /* If not, the rest means nothing. */
    uint64_t key;   /* That of rank 0 becomes the job's. */
    uint64_t token; /* See struct fs_member. */
    uint64_t group; /* Equal for ranks that may share memory. */
    /* Equal for ranks that have chosen alike, so that any two of them reach each other. */
    uint64_t network;
    struct fs_cpus cpus;
    struct fs_card_port ports[FS_DRIVERS];
    char text[16 * FS_KIB];
};

/* Makes an empty card, which says that its rank is not ready. */
void fs_card_init(struct fs_card *card);

/*
 * The node's leader calls this after the exchange. It makes room for the cards, and stores them all
 * if the launcher does not keep them.
 */
farside_status_t fs_cards_open(void);

/* Thread-safe. */
farside_status_t fs_card_read(int rank, struct fs_card *card);

#endif
