/*
 * On one node, the data of a long collective goes over the team's board. That is a room in which
 * each member has two pages. In each round, all members fill a page, agree, and read each other's.
 * The first round's agreement is the collective's own, so checking the arguments costs no round.
 *
 * The pages take turns. A member fills one again only after the next round's agreement, which the
 * others join only once they have read it.
 */
#ifndef FS_TEAM_BOARD_H
#define FS_TEAM_BOARD_H

#include "team/room.h"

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
};

/* Runs a collective whose arguments this rank has found sound. */
farside_status_t fs_passage_run(struct fs_passage *passage);

/* A page has a few cache lines for each member. */
static inline size_t fs_page_room(const struct farside_team *team)
{
    return fs_max(32 * FS_KIB, (size_t)team->ranks * 8 * FS_CACHE_LINE);
}

/* The page that `rank` has filled in the round that is being taken. */
static inline char *fs_board_page(const struct farside_team *team, int rank)
{
    return team->board->data + (2 * (size_t)rank + team->board->turn % 2) * fs_page_room(team);
}

#endif
