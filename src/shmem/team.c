#include "team.h"

#include <pthread.h>
#include <stdlib.h>

#include "context.h"

struct farside_shmem_team fs_shmem_world, fs_shmem_shared;
int fs_shmem_own_pe = -1;

/* The teams that the program has made. */
static LIST_HEAD(, farside_shmem_team) all = LIST_HEAD_INITIALIZER(all);
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void fill(const char *call, struct farside_shmem_team *team, farside_team_t *real)
{
    *team = (struct farside_shmem_team){.pes = farside_team_ranks(real), .team = real};
    team->members = fs_shmem_allocate(call, (size_t)team->pes, sizeof *team->members);
    for (int pe = 0; pe < team->pes; pe++)
        team->members[pe] = farside_team_world_rank(real, pe);
}

static void clear(const char *call, struct farside_shmem_team *team)
{
    MUST(call, farside_team_free(team->team));
    free(team->members);
    *team = (struct farside_shmem_team){0};
}

static void destroy(const char *call, struct farside_shmem_team *team)
{
    fs_shmem_contexts_destroy(call, team);
    pthread_mutex_lock(&mutex);
    LIST_REMOVE(team, in_all);
    pthread_mutex_unlock(&mutex);
    clear(call, team);
    free(team);
}

void fs_shmem_teams_open(const char *call)
{
    farside_team_t *node = NULL;
    MUST(call, farside_team_split_shared(farside_team_world(), &node));
    fill(call, &fs_shmem_shared, node);
    fs_shmem_own_pe = farside_rank();
    fs_shmem_world =
        (struct farside_shmem_team){.pes = farside_ranks(), .team = farside_team_world()};
}

void fs_shmem_teams_close(const char *call)
{
    for (struct farside_shmem_team *team = LIST_FIRST(&all), *next; team != NULL; team = next) {
        next = LIST_NEXT(team, in_all);
        destroy(call, team);
    }
    clear(call, &fs_shmem_shared);
    fs_shmem_world = (struct farside_shmem_team){0};
}

/* ---- Splitting ------------------------------------------------------------------------------ */

/* Ends the job unless all PEs of the team give the same three numbers. */
static void agree(const char *call, farside_team_t *team, int first, int second, int third)
{
    /* The greatest complement is that of the least value. */
    int32_t most[] = {first, second, third, ~first, ~second, ~third};
    farside_status_t status =
        TRY(call, farside_team_allreduce(team, most, 6, FARSIDE_INT32, FARSIDE_OP_MAX, most));
    if (status == FARSIDE_OK && (most[0] != ~most[3] || most[1] != ~most[4] || most[2] != ~most[5]))
        status = FARSIDE_ERR_MISMATCH;
    if (status != FARSIDE_OK)
        fs_shmem_fail_together(call, team, status, third != 0 ? "(%d, %d, %d)" : "(%d)", first,
                               second, third);
}

static void check_config(const char *call, const shmem_team_config_t *config, long mask)
{
    if (mask & ~SHMEM_TEAM_NUM_CONTEXTS)
        fs_shmem_fail(call, "the mask %#lx has unknown bits", (unsigned long)mask);
    if (mask != 0 && config == NULL)
        fs_shmem_fail(call, "the configuration is null, and its mask is not 0");
}

/* A PE with a negative colour joins no team. */
static shmem_team_t split(const char *call, farside_team_t *parent, int color, int key,
                          const shmem_team_config_t *config, long mask)
{
    farside_team_t *real = NULL;
    check_config(call, config, mask);
    MUST(call, farside_team_split(parent, color, key, &real));
    if (real == NULL)
        return SHMEM_TEAM_INVALID;

    struct farside_shmem_team *team = fs_shmem_allocate(call, 1, sizeof *team);
    fill(call, team, real);
    if (mask != 0)
        team->config = *config;
    pthread_mutex_lock(&mutex);
    LIST_INSERT_HEAD(&all, team, in_all);
    pthread_mutex_unlock(&mutex);
    return team;
}

ROUTINE(int, shmem_team_split_strided,
        (shmem_team_t parent_team, int start, int stride, int size,
         const shmem_team_config_t *config, long config_mask, shmem_team_t *new_team))
{
    *new_team = SHMEM_TEAM_INVALID;
    if (parent_team == SHMEM_TEAM_INVALID)
        return -1;
    const struct farside_shmem_team *parent = fs_shmem_team(ROUTINE_NAME, parent_team);
    agree(ROUTINE_NAME, parent->team, start, stride, size);

    const int64_t last = start + ((int64_t)size - 1) * stride;
    if (size < 1 || (stride == 0 && size > 1) || !fs_shmem_team_has(parent, start) || last < 0 ||
        last >= parent->pes)
        return -1;

    const int distance = farside_team_rank(parent->team) - start;
    const int step = size > 1 ? stride : 1;
    const int index = distance % step == 0 ? distance / step : -1;
    *new_team = split(ROUTINE_NAME, parent->team, index >= 0 && index < size ? 0 : -1, index,
                      config, config_mask);
    return 0;
}

ROUTINE(int, shmem_team_split_2d,
        (shmem_team_t parent_team, int xrange, const shmem_team_config_t *xaxis_config,
         long xaxis_mask, shmem_team_t *xaxis_team, const shmem_team_config_t *yaxis_config,
         long yaxis_mask, shmem_team_t *yaxis_team))
{
    *xaxis_team = *yaxis_team = SHMEM_TEAM_INVALID;
    if (parent_team == SHMEM_TEAM_INVALID)
        return -1;
    farside_team_t *parent = fs_shmem_team(ROUTINE_NAME, parent_team)->team;
    agree(ROUTINE_NAME, parent, xrange, 0, 0);
    if (xrange < 1)
        return -1;

    const int x = farside_team_rank(parent) % xrange, y = farside_team_rank(parent) / xrange;
    *xaxis_team = split(ROUTINE_NAME, parent, y, x, xaxis_config, xaxis_mask);
    *yaxis_team = split(ROUTINE_NAME, parent, x, y, yaxis_config, yaxis_mask);
    return 0;
}

ROUTINE(void, shmem_team_destroy, (shmem_team_t team))
{
    if (team == SHMEM_TEAM_WORLD || team == SHMEM_TEAM_SHARED)
        fs_shmem_fail(ROUTINE_NAME, "a predefined team cannot be destroyed");
    if (team != SHMEM_TEAM_INVALID)
        destroy(ROUTINE_NAME, fs_shmem_team(ROUTINE_NAME, team));
}

/* ---- Queries -------------------------------------------------------------------------------- */

ROUTINE(int, shmem_team_my_pe, (shmem_team_t team))
{
    return team != SHMEM_TEAM_INVALID ? farside_team_rank(fs_shmem_team(ROUTINE_NAME, team)->team)
                                      : -1;
}

ROUTINE(int, shmem_team_n_pes, (shmem_team_t team))
{
    return team != SHMEM_TEAM_INVALID ? fs_shmem_team(ROUTINE_NAME, team)->pes : -1;
}

ROUTINE(int, shmem_team_get_config,
        (shmem_team_t team, long config_mask, shmem_team_config_t *config))
{
    if (team == SHMEM_TEAM_INVALID)
        return -1;
    check_config(ROUTINE_NAME, config, config_mask);
    if (config_mask != 0)
        *config = fs_shmem_team(ROUTINE_NAME, team)->config;
    return 0;
}

static int compare_rising(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static int compare_falling(const void *left, const void *right)
{
    return *(const int *)right - *(const int *)left;
}

ROUTINE(int, shmem_team_translate_pe, (shmem_team_t src_team, int src_pe, shmem_team_t dest_team))
{
    if (src_team == SHMEM_TEAM_INVALID || dest_team == SHMEM_TEAM_INVALID)
        return -1;
    const struct farside_shmem_team *from = fs_shmem_team(ROUTINE_NAME, src_team);
    const struct farside_shmem_team *to = fs_shmem_team(ROUTINE_NAME, dest_team);
    if (!fs_shmem_team_has(from, src_pe))
        return -1;

    const int pe = fs_shmem_team_member(from, src_pe);
    if (to->members == NULL)
        return pe;
    const int *found =
        bsearch(&pe, to->members, (size_t)to->pes, sizeof pe,
                to->members[0] <= to->members[to->pes - 1] ? compare_rising : compare_falling);
    return found != NULL ? (int)(found - to->members) : -1;
}
