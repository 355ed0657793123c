/* A room is shared memory that a team's members on one node have to themselves. */
#ifndef FS_TEAM_ROOM_H
#define FS_TEAM_ROOM_H

#include "link/link.h"
#include "node/space.h"
#include "team/team.h"

struct fs_room {
    struct fs_extent extent;
    char *data;    /* It starts out zeroed, and is aligned to a cache line. */
    uint32_t turn; /* This rank counts the room's uses here. */

    /* These are for a board. */
    uint8_t vetoes; /* So many more collectives go by the pages, after a read has failed. */
    struct fs_fills fills;
    struct fs_race ways[3][3]; /* By pattern, and by size. */
};

/* The node's leader makes the room for all of its members. An empty extent means that it can't. */
struct fs_extent fs_room_build(const struct farside_team *team, size_t bytes);

/* Gives null if it can't. The last member to leave takes the room down. A null one is ignored. */
struct fs_room *fs_room_enter(struct fs_extent extent);
void fs_room_leave(struct fs_room *room);

/* The members of a node get a room together, or `*room` stays null on all of them. */
farside_status_t fs_room_open(struct farside_team *team, size_t bytes, struct fs_room **room);

#endif
