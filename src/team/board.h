/*
 * On one node, the data of a long collective goes over the team's board. That is a room in which
 * each member has two pages. In each round, all members fill a page, agree, and read each other's.
 * The first round's agreement is the collective's own, so checking the arguments costs no round.
 *
 * The pages take turns. A member fills one again only after the next round's agreement, which the
 * others join only once they have read it.
 *
 * A collective that only copies may do all that follows its first round in direct rounds. The
 * pages then hold addresses, and the kernel reads the data from there. The first member times both
 * ways, and any other may veto. A second agreement ends each such round, and says whether all have
 * read.
 */
#ifndef FS_TEAM_BOARD_H
#define FS_TEAM_BOARD_H

#include "link/checker.h"
#include "link/fill.h"
#include "team/room.h"

/* Who reads whose data, in a collective that only copies. */
enum fs_pattern {
    FS_PATTERN_NONE,
    FS_PATTERN_BROADCAST,
    FS_PATTERN_ALLGATHER,
    FS_PATTERN_ALLTOALL
};

/* A collective whose data does not ride on its agreement. The caller's own struct starts with this.
 */
struct fs_passage {
    struct farside_team *team;
    struct fs_agreement agreement;
    size_t bytes; /* The rounds go on until this many have passed, */
    size_t step;  /* and each passes so many. */

    /* These are told how many bytes have passed. The first `take` may change `bytes`. */
    void (*fill)(struct fs_passage *passage, size_t done, char *page);
    farside_status_t (*take)(struct fs_passage *passage, size_t done);
    /* It does all of the work if the team has no board. The ranks have agreed. */
    farside_status_t (*by_pipes)(struct fs_passage *passage);

    /* One that has a pattern moves its data only by fs_board_post() and fs_board_take(). */
    enum fs_pattern pattern;
    bool is_direct, has_missed;
};

/* Runs a collective whose arguments this rank has found sound. */
farside_status_t fs_passage_run(struct fs_passage *passage);

/* A page has a few cache lines for each member. */
static inline size_t fs_page_room(const struct farside_team *team)
{
    return fs_max(32 * FS_KIB, (size_t)team->ranks * 8 * FS_CACHE_LINE);
}

static inline char *fs_board_page_in(const struct farside_team *team, int rank, uint32_t turn)
{
    return team->board->data + (2 * (size_t)rank + turn % 2) * fs_page_room(team);
}

/* The page that `rank` has filled in the round that is being taken. */
static inline char *fs_board_page(const struct farside_team *team, int rank)
{
    return fs_board_page_in(team, rank, team->board->turn);
}

/* A sender waits while the others read, and that must not come near a time limit. */
static inline size_t fs_direct_step(const struct farside_team *team)
{
    return fs_max(32 * FS_MIB / (size_t)team->ranks, 256 * FS_KIB);
}

/* How much of a part of `length` bytes passes in the round after `done` bytes. */
static inline size_t fs_passage_piece(const struct fs_passage *passage, size_t length, size_t done)
{
    return fs_min(length - fs_min(length, done),
                  passage->is_direct ? fs_direct_step(passage->team) : passage->step);
}

/* These pass a piece at a place in the sender's page, which is the start of a cache line. */
void fs_board_post(const struct fs_passage *passage, char *place, const char *from, size_t bytes);
void fs_board_take(struct fs_passage *passage, char *to, int rank, size_t place, size_t bytes);

#endif
