/*
 * A hall is a room in which a team's members on one node post their ballots. Each has two
 * seats, and uses them in turn. No member can be two turns ahead of another, so a ballot stays in
 * its seat for as long as anyone needs it.
 */
#ifndef FS_TEAM_HALL_H
#define FS_TEAM_HALL_H

#include "team/ballot.h"
#include "team/room.h"

size_t fs_hall_bytes(const struct farside_team *team);

/* Each of these takes one turn, and gives every member the ballot of the node. */

/* All members read all seats, which is quickest where they are few. */
farside_status_t fs_hall_mingle(struct farside_team *team, struct fs_ballot *ballot,
                                const struct fs_rider *rider);

/* A member that is not the leader posts its ballot, and takes the one that the leader announces. */
farside_status_t fs_hall_follow(struct farside_team *team, struct fs_ballot *ballot);

/* The leader's turn has two halves, between which it may hear from other nodes. */
farside_status_t fs_hall_collect(struct farside_team *team, struct fs_ballot *ballot,
                                 const struct fs_rider *rider);
void fs_hall_announce(struct farside_team *team, const struct fs_ballot *ballot);

#endif
