/*
 * Teams, and what their collectives are built from. Each collective starts with an agreement, so it
 * fails on all ranks or on none, and ranks that make different calls are told so. A short one's
 * data rides on that agreement. All take O(log P) rounds, on the home context.
 */
#ifndef FS_TEAM_TEAM_H
#define FS_TEAM_TEAM_H

#include <farside.h>

#include "base/list.h"
#include "datatype/type.h"
#include "link/roster.h"

/* Marks an id that is a hash, such as that of a team in the making. No proposal has this bit. */
#define FS_TEAM_PROVISIONAL (UINT64_C(1) << 63)

struct farside_team {
    uint64_t id; /* The same on all members. No member has another team with this id. */
    struct fs_roster *roster;
    int rank, ranks;
    farside_status_t broken; /* Set when a collective stopped half-way. */
    uint8_t until_hall;      /* Its agreements until it gets a hall, or 0 if it never will. */
    bool has_tried_board;
    uint8_t meetings;         /* Counts its agreements, for the race checker. */
    bool heeds_only_partners; /* A wait goes on after the loss of any rank but the awaited one. */
    uint32_t barriers;        /* Counts those that it has started without waiting. */
    struct fs_room *hall, *board; /* See hall.h and board.h. They may be null. */
    struct fs_list in_all; /* The list of teams, or for a window's own team, that of windows. */
};

farside_status_t fs_teams_open(void);
void fs_teams_close(void);

/* A team of the same ranks, for its owner to give an id and to clear. It is in no list. */
struct farside_team fs_team_copy(const struct farside_team *team);
void fs_team_clear(struct farside_team *team);

/* Ends the barriers that are still under way. No context will poll again. */
void fs_barriers_close(void);

/* Says whether a rank of the job takes part in the agreement that ends start-up. */
typedef farside_status_t fs_fitness_test(int rank, bool *is_fit);

/*
 * The nodes' leaders find out whether all nodes are ready. A leader that is not fit stays away, and
 * counts as not ready. So does any failure.
 */
bool fs_teams_agree_to_start(fs_fitness_test *test, bool is_ready);

/* Fails unless Farside is running and `team` is not null. It sets fs_call. */
farside_status_t fs_team_enter(const char *call, const struct farside_team *team);

enum fs_collective {
    FS_COLLECTIVE_BARRIER = 1,
    FS_COLLECTIVE_BROADCAST,
    FS_COLLECTIVE_ALLGATHER,
    FS_COLLECTIVE_ALLREDUCE,
    FS_COLLECTIVE_CREATE,
    FS_COLLECTIVE_SPLIT,
    FS_COLLECTIVE_WIN_CREATE,
    FS_COLLECTIVE_WIN_FREE,
    FS_COLLECTIVE_QUIESCE,
    FS_COLLECTIVE_FINALIZE,
    FS_COLLECTIVE_ALLTOALL,
    FS_COLLECTIVE_ALLTOALLV,
    FS_COLLECTIVE_ALLGATHERV,
    FS_COLLECTIVE_REDUCE,
    FS_COLLECTIVE_SCAN,
    FS_COLLECTIVE_EXSCAN,
    FS_COLLECTIVE_SERVICE_OPEN,
    FS_COLLECTIVE_SERVICE_QUIESCE,
    FS_COLLECTIVE_SERVICE_CLOSE,
    FS_COLLECTIVE_GLOBAL_START,
    FS_COLLECTIVE_GLOBAL_ALLOC,
    FS_COLLECTIVE_GLOBAL_FREE
};

/* The most data that rides on an agreement. */
#define FS_RIDER_BYTES 1024

/* Packed elements that an agreement combines by an op. Every rank gets the same bits. */
struct fs_rider {
    const void *given; /* Null if this rank adds nothing. */
    void *result;      /* It is written only on success, and may be null. */
    size_t bytes;
    farside_op_t op;
    enum fs_element element;
};

/* A rider that gives the union of the ranks' bits. */
static inline struct fs_rider fs_rider_of_bits(const void *given, void *result, size_t bytes)
{
    return (struct fs_rider){given, result, bytes, FARSIDE_OP_BOR, FS_ELEMENT_BYTE};
}

struct fs_agreement {
    enum fs_collective call;
    uint64_t signature; /* Of the arguments that all ranks must share. */
    uint64_t most;      /* Becomes the highest on any rank. */
    uint64_t common;    /* Becomes the bits that every rank has. */
    struct fs_rider rider;
    bool within_node; /* Each node's members agree among themselves, and no further. */
};

/*
 * A barrier that succeeds if every rank passes FARSIDE_OK, with the same call and signature. A rank
 * that passes an error gets it back. The others get the error of the lowest rank that failed.
 */
farside_status_t fs_team_agree(struct farside_team *team, farside_status_t status,
                               struct fs_agreement *agreement);

/* An agreement on a status alone, for a later step of a collective. */
static inline farside_status_t fs_team_concur(struct farside_team *team, farside_status_t status,
                                              enum fs_collective call)
{
    farside_status_t agreed = fs_team_agree(team, status, &(struct fs_agreement){.call = call});
    return status != FARSIDE_OK ? status : agreed;
}

/* These check the arguments of a public collective. */
farside_status_t fs_team_check_buffer(const char *role, const void *buffer, size_t bytes);
farside_status_t fs_team_check_root(const struct farside_team *team, int root);

/* A number that no rank has proposed before. The highest of a team's proposals is a new id. */
uint64_t fs_team_propose_id(void);

/* It follows an agreement, so it fails only if the team breaks. */
farside_status_t fs_team_broadcast(struct farside_team *team, int root, void *buffer, size_t bytes);

/*
 * An agreement, and then an allgather of `bytes` bytes from each rank. The caller's may be in their
 * place in `all` already. If it fails, that is unchanged.
 */
farside_status_t fs_team_agree_and_gather(struct farside_team *team, farside_status_t status,
                                          struct fs_agreement *agreement, const void *own,
                                          size_t bytes, void *all);

#endif
