/* Teams. Each is a team of Farside's, with a table of its members. */
#ifndef FS_SHMEM_TEAM_H
#define FS_SHMEM_TEAM_H

#include <sys/queue.h>

#include "error.h"

struct farside_shmem_team {
    int pes;      /* It is 0 in the world's while the library is not initialised. */
    int *members; /* Their numbers in the world, which rise or fall. It is null in the world's. */
    farside_team_t *team;
    shmem_team_config_t config;
    LIST_ENTRY(farside_shmem_team) in_all;
};

extern HIDDEN struct farside_shmem_team fs_shmem_world, fs_shmem_shared;
extern HIDDEN int fs_shmem_own_pe; /* It is -1 before the first init. */

/* Both are collective. */
void fs_shmem_teams_open(const char *call);
void fs_shmem_teams_close(const char *call);

/* Ends the job unless the library is initialised. */
INLINE void fs_shmem_check_running(const char *call)
{
    if (UNLIKELY(fs_shmem_world.pes == 0))
        fs_shmem_fail(call, "it was called before shmem_init, or after the last shmem_finalize");
}

/* The team of a handle, which must be valid. */
INLINE struct farside_shmem_team *fs_shmem_team(const char *call, shmem_team_t team)
{
    fs_shmem_check_running(call);
    if (UNLIKELY(team == SHMEM_TEAM_INVALID))
        fs_shmem_fail(call, "the team is SHMEM_TEAM_INVALID");
    return team == SHMEM_TEAM_WORLD    ? &fs_shmem_world
           : team == SHMEM_TEAM_SHARED ? &fs_shmem_shared
                                       : team;
}

INLINE bool fs_shmem_team_has(const struct farside_shmem_team *team, int pe)
{
    return (unsigned)pe < (unsigned)team->pes;
}

/* The world's number for a PE that the team has. */
INLINE int fs_shmem_team_member(const struct farside_shmem_team *team, int pe)
{
    return team->members != NULL ? team->members[pe] : pe;
}

#endif
