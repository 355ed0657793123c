#include "team/team.h"

#include "base/error.h"
#include "boot/boot.h"
#include "link/wait.h"
#include "team/pipe.h"
#include "team/room.h"

/* A hall costs about as much as this many agreements without one, and many teams make no more. */
#define AGREEMENTS_UNTIL_HALL 3

static struct {
    struct farside_team *world;
    struct fs_lock lock; /* Guards `all`. */
    struct fs_list all;
    _Atomic uint64_t proposals; /* Relaxed: it only has to give distinct numbers. */
} teams;

uint64_t fs_team_propose_id(void)
{
    const uint64_t count = atomic_fetch_add_explicit(&teams.proposals, 1, memory_order_relaxed) + 1;
    return count * (uint64_t)fs_job.ranks + (uint64_t)fs_job.rank;
}

/* Makes a team whose roster has room for `ranks` ranks, and is not filled in yet. */
static farside_status_t new_team(int ranks, struct farside_team **created)
{
    struct farside_team *team = calloc(1, sizeof *team);
    struct fs_roster *roster = fs_roster_new(ranks);
    if (team == NULL || roster == NULL) {
        free(team);
        free(roster);
        return FS_FAIL_MEMORY("a team");
    }
    team->roster = roster;
    team->ranks = ranks;
    team->until_hall = AGREEMENTS_UNTIL_HALL;
    fs_lock(&teams.lock);
    fs_list_append(&teams.all, &team->in_all);
    fs_unlock(&teams.lock);
    *created = team;
    return FARSIDE_OK;
}

struct farside_team fs_team_copy(const struct farside_team *team)
{
    return (struct farside_team){.roster = fs_roster_retain(team->roster),
                                 .rank = team->rank,
                                 .ranks = team->ranks,
                                 .until_hall = AGREEMENTS_UNTIL_HALL};
}

void fs_team_clear(struct farside_team *team)
{
    fs_room_leave(team->hall);
    fs_room_leave(team->board);
    fs_roster_release(team->roster);
}

static void destroy_team(struct farside_team *team)
{
    if (team == NULL)
        return;
    fs_lock(&teams.lock);
    fs_list_remove(&team->in_all);
    fs_unlock(&teams.lock);
    fs_team_clear(team);
    free(team);
}

farside_status_t fs_teams_open(void)
{
    fs_list_init(&teams.all);
    atomic_store_explicit(&teams.proposals, 0, memory_order_relaxed);
    fs_pipe_setup();
    farside_status_t status = new_team(fs_job.ranks, &teams.world);
    if (status != FARSIDE_OK)
        return status;

    teams.world->rank = fs_job.rank;
    for (int rank = 0; rank < fs_job.ranks; rank++)
        teams.world->roster->ranks[rank] = rank;
    teams.world->roster = fs_roster_finish(teams.world->roster);
    return FARSIDE_OK;
}

void fs_teams_close(void)
{
    if (teams.world == NULL)
        return;
    fs_barriers_close();
    FS_LIST_EACH (node, &teams.all)
        destroy_team(FS_CONTAINER_OF(node, struct farside_team, in_all));
    teams.world = NULL;
}

farside_status_t fs_team_enter(const char *call, const struct farside_team *team)
{
    if (teams.world == NULL)
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: Farside is not running", call);
    if (team == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the team is null", call);
    return fs_enter(call);
}

static farside_status_t check_output(farside_team_t **team)
{
    return team != NULL ? FARSIDE_OK : FS_FAIL(FARSIDE_ERR_ARG, "%s: the output is null", fs_call);
}

/* ---- Teams from a list ---------------------------------------------------------------------- */

static farside_status_t fill_from_list(const struct farside_team *parent, const int *ranks,
                                       struct farside_team *team)
{
    bool *listed = calloc((size_t)parent->ranks, sizeof *listed);
    if (listed == NULL)
        return FS_FAIL_MEMORY("a team");

    farside_status_t status = FARSIDE_OK;
    for (int i = 0; i < team->ranks && status == FARSIDE_OK; i++) {
        int rank = ranks[i];
        if (rank < 0 || rank >= parent->ranks) {
            status = FS_FAIL(FARSIDE_ERR_RANK, "%s: rank %d is listed, and the parent has %d ranks",
                             fs_call, rank, parent->ranks);
        } else if (listed[rank]) {
            status = FS_FAIL(FARSIDE_ERR_RANK, "%s: rank %d is listed twice", fs_call, rank);
        } else {
            listed[rank] = true;
            team->roster->ranks[i] = parent->roster->ranks[rank];
            team->id = fs_hash(team->id, (uint64_t)rank) | FS_TEAM_PROVISIONAL;
            team->rank = rank == parent->rank ? i : team->rank;
        }
    }
    if (status == FARSIDE_OK && !listed[parent->rank])
        status = FS_FAIL(FARSIDE_ERR_RANK, "%s: the caller, rank %d, is not listed", fs_call,
                         parent->rank);
    free(listed);
    if (status == FARSIDE_OK)
        team->roster = fs_roster_finish(team->roster);
    return status;
}

farside_status_t farside_team_create(farside_team_t *parent, int count, const int *ranks,
                                     uint64_t tag, farside_team_t **team)
{
    farside_status_t status = fs_team_enter(__func__, parent);
    if (status != FARSIDE_OK)
        return status;
    if (count < 1 || ranks == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the list is %s, with a count of %d", fs_call,
                       ranks == NULL ? "null" : "empty", count);

    struct farside_team *made;
    status = new_team(count, &made);
    if (status != FARSIDE_OK)
        return status;

    struct fs_agreement agreement = {.call = FS_COLLECTIVE_CREATE, .most = fs_team_propose_id()};
    made->id = fs_hash(fs_hash(0, parent->id), tag);
    status = fill_from_list(parent, ranks, made);
    if (status == FARSIDE_OK)
        status = fs_team_agree(made, check_output(team), &agreement);
    if (status != FARSIDE_OK || team == NULL) {
        destroy_team(made);
        return status;
    }
    made->id = agreement.most;
    *team = made;
    return FARSIDE_OK;
}

/* ---- Teams by colour ------------------------------------------------------------------------ */

struct choice {
    int color, key, rank;
};

static int compare_choices(const void *left, const void *right)
{
    const struct choice *a = left;
    const struct choice *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->rank - b->rank;
}

static void fill_from_choices(const struct farside_team *parent, struct choice *choices, int color,
                              struct farside_team *team)
{
    team->ranks = 0;
    for (int rank = 0; rank < parent->ranks; rank++) {
        if (choices[rank].color == color)
            choices[team->ranks++] = choices[rank];
    }
    qsort(choices, (size_t)team->ranks, sizeof *choices, compare_choices);

    team->roster->count = team->ranks;
    for (int i = 0; i < team->ranks; i++) {
        team->roster->ranks[i] = parent->roster->ranks[choices[i].rank];
        team->rank = choices[i].rank == parent->rank ? i : team->rank;
    }
    team->roster = fs_roster_finish(team->roster);
}

static farside_status_t split(struct farside_team *parent, int color, int key,
                              farside_team_t **team)
{
    struct farside_team *made = NULL;
    struct choice *choices = calloc((size_t)parent->ranks, sizeof *choices);
    farside_status_t status = choices != NULL ? check_output(team) : FS_FAIL_MEMORY("a team");
    if (status == FARSIDE_OK && color >= 0)
        status = new_team(parent->ranks, &made);

    /* The teams have no member in common, so they can share an id. */
    struct fs_agreement agreement = {.call = FS_COLLECTIVE_SPLIT, .most = fs_team_propose_id()};
    const struct choice own = {color, key, parent->rank};
    status = fs_team_agree_and_gather(parent, status, &agreement, &own, sizeof own, choices);
    if (status == FARSIDE_OK && made != NULL && choices != NULL) {
        made->id = agreement.most;
        fill_from_choices(parent, choices, color, made);
    }
    free(choices);

    if (status == FARSIDE_OK && team != NULL)
        *team = made;
    else
        destroy_team(made);
    return status;
}

farside_status_t farside_team_split(farside_team_t *parent, int color, int key,
                                    farside_team_t **team)
{
    farside_status_t status = fs_team_enter(__func__, parent);
    return status == FARSIDE_OK ? split(parent, color, key, team) : status;
}

farside_status_t farside_team_split_shared(farside_team_t *parent, farside_team_t **team)
{
    farside_status_t status = fs_team_enter(__func__, parent);
    return status == FARSIDE_OK ? split(parent, fs_node.leader, 0, team) : status;
}

/* ---- Local calls ---------------------------------------------------------------------------- */

farside_team_t *farside_team_world(void)
{
    return teams.world;
}

farside_status_t farside_team_free(farside_team_t *team)
{
    farside_status_t status = team != NULL ? fs_team_enter(__func__, team) : FARSIDE_OK;
    if (status != FARSIDE_OK || team == NULL)
        return status;
    if (team == teams.world)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the world team lasts until farside_finalize", fs_call);
    destroy_team(team);
    return FARSIDE_OK;
}

int farside_team_rank(const farside_team_t *team)
{
    return team != NULL ? team->rank : -1;
}

int farside_team_ranks(const farside_team_t *team)
{
    return team != NULL ? team->ranks : 0;
}

int farside_team_world_rank(const farside_team_t *team, int rank)
{
    return team != NULL && rank >= 0 && rank < team->ranks ? team->roster->ranks[rank] : -1;
}
