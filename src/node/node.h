/*
 * The ranks that share memory with this one, and the one memfd that they all hold.
 *
 * Its first pages are the header below. Everything else is cut from it as extents (extent.h), so
 * after start-up a rank can map any other's memory from an offset alone: no further descriptor
 * changes hands, and nothing outlives the last process.
 *
 * A rank with no such neighbour, or without shm in FARSIDE_TRANSPORT, is a node of its own.
 */
#ifndef FS_NODE_NODE_H
#define FS_NODE_NODE_H

#include <farside.h>

#include "base/util.h"
#include "node/space.h"

/* The ports of one rank, and so its contexts. */
#define FS_MAX_PORTS 256

_Static_assert(ATOMIC_INT_LOCK_FREE == 2 && ATOMIC_LLONG_LOCK_FREE == 2,
               "atomics in shared memory must be lock-free");

/* Where senders find a port. */
struct fs_door {
    /* A stack of the rings that the port is to start polling. See transport/shm/watch.h. */
    _Alignas(FS_CACHE_LINE) _Atomic uint64_t announced;
    /* Set by the progress thread before it sleeps, and cleared by whoever wakes it. */
    _Atomic uint32_t listening;
    /* Set by fs_bell_nudge(), and cleared by the next poll. */
    _Atomic uint32_t nudged;
};

/* The threads of one rank that can be inside a visit at the same time. See visit.h. */
#define FS_VISITORS 128

struct fs_visitor {
    _Alignas(FS_CACHE_LINE) _Atomic uint64_t place;
    _Atomic int32_t copying; /* One more than the member that the kernel copies to or from, or 0. */
};

/* A neighbour's long copy, of which the member may take a share. See share.h. */
struct fs_board {
    /* The low half is the first unit that nobody has taken, and the high half is past the last. */
    _Alignas(FS_CACHE_LINE) _Atomic uint64_t cursor;
    _Atomic uint64_t seen_ns; /* When the origin last took a piece, by the coarse clock. */
    char *own, *theirs;       /* The copy's ends, in the member's process and in the origin's. */
    size_t bytes;
    int origin; /* Its rank in the job. */
    bool to_helper;
    atomic_bool is_taken, has_failed;
    atomic_bool is_mapped;     /* A hint, for the length of a piece. */
    _Atomic uint32_t returned; /* The units that the member has taken, and finished with. */
    _Atomic uint32_t unit_ns;  /* How long each took in its last piece. Only a hint. */
};

struct fs_member {
    /* Written by the member during start-up. */
    uint64_t token;         /* Names its sockets, and proves that a process id is this member. */
    uint64_t token_address; /* Where its private memory holds the token too. */
    uint64_t pid_space;     /* The namespace of `pid`, or 0 if that is unknown. */
    int32_t pid;

    _Atomic uint32_t is_ready;    /* See muster.h. */
    _Atomic uint32_t withdrawn;   /* A farside_status_t, once the member has given up. */
    _Atomic int32_t last_visitor; /* The highest of `visitors` that it has ever used. */
    _Atomic uint32_t moves_pages; /* The kernel must not copy for neighbours now. See cross.h. */

    _Alignas(FS_CACHE_LINE) _Atomic uint32_t bell;      /* See bell.h. */
    _Alignas(FS_CACHE_LINE) _Atomic uint32_t heartbeat; /* Advanced by port 0 as it polls. */
    struct fs_board board;
    struct fs_door doors[FS_MAX_PORTS];
    struct fs_visitor visitors[FS_VISITORS];
};

struct fs_node_header {
    struct fs_space space;
    _Atomic uint64_t claimed;         /* Bytes that ranks are about to commit. */
    _Atomic uint64_t forks;           /* See children.h. */
    _Atomic uint32_t verdict;         /* See muster.h. */
    uint64_t cards, card_entry_bytes; /* See card.c. */
    struct fs_member members[];
};

/* What share.c has timed of one kind of copy. The costs are those of base/race.h. */
struct fs_share_costs {
    float own, helpers;
    uint16_t turn;
    bool is_slow;
};

/* What this process has found out about another member. */
struct fs_neighbour {
    atomic_schar may_cross;            /* For cross.c: 1, -1, or 0 if that is unknown. */
    _Atomic uint8_t unasked;           /* For share.c: the copies that are still to go whole, */
    _Atomic uint8_t next_pause;        /* and how many will if it again fails to help. */
    atomic_bool is_timing;             /* It guards the costs. */
    struct fs_share_costs costs[2][2]; /* Of mapped gets and puts, by size. */
};

struct fs_node_state {
    int fd;
    int rank;                        /* This one's, in the job. */
    int leader;                      /* The job's rank that made the file. It names the node. */
    int members, own;                /* The number of member slots, and this rank's. */
    int *rank_of;                    /* By slot. The slots are in the order of the ranks. */
    int *member_of;                  /* By rank in the job: a slot, or -1 for a rank elsewhere. */
    struct fs_neighbour *neighbours; /* By slot. */
    bool oversubscribed;             /* Some rank on this host has to share this one's CPU. */
    uint64_t token;
    struct fs_node_header *header;
};

/* Constant between fs_node_join() and fs_node_leave(). */
extern FS_HIDDEN struct fs_node_state fs_node;

struct fs_card;

/* A value that is equal for ranks that may share memory, unless this one is to be `apart`. */
uint64_t fs_node_group(bool apart);

/* Takes this rank's place by fs_placement, and fills in its card. The leader makes the file. */
farside_status_t fs_node_prepare(struct fs_card *card);

enum fs_joining {
    FS_JOINED,
    FS_MISPLACED, /* The leader is not ready, or is unlike this rank. */
    FS_CUT_OFF    /* It should have passed its file here, and has not. */
};

/* Follows the exchange of cards. The leader passes its file to the others, which wait for it. */
farside_status_t fs_node_join(const struct fs_card *own, enum fs_joining *outcome);

void fs_node_leave(void);

static inline struct fs_member *fs_node_member(int member)
{
    return &fs_node.header->members[member];
}

/* The header ends with this many cache lines for each member, which atomic/stripe.h uses as locks.
 */
#define FS_LINES_PER_MEMBER 256

static inline void *fs_node_lines(void)
{
    return fs_node_member(fs_node.members);
}

/* Whether a member has exited, or has left the node. It takes a few system calls. */
bool fs_node_member_is_gone(const struct fs_member *member);

static inline bool fs_node_has(int rank)
{
    return fs_node.member_of[rank] >= 0;
}

#endif
