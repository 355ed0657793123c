/* Dissemination: after ceil(log2(ranks)) rounds, each rank has heard from all, directly or not. */
#ifndef FS_TEAM_ROUNDS_H
#define FS_TEAM_ROUNDS_H

#include "team/team.h"

struct fs_round {
    int to, from;
};

/* The ranks that are 2^round after and before this one, modulo the team's size. */
static inline struct fs_round fs_round_partners(const struct farside_team *team, unsigned round)
{
    const int64_t distance = (INT64_C(1) << round) % team->ranks;
    return (struct fs_round){(int)((team->rank + distance) % team->ranks),
                             (int)((team->rank - distance + team->ranks) % team->ranks)};
}

#endif
