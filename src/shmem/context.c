#include "context.h"

#include <pthread.h>
#include <stdlib.h>

#include "area.h"

#define OPTIONS (SHMEM_CTX_SERIALIZED | SHMEM_CTX_PRIVATE | SHMEM_CTX_NOSTORE)

struct farside_shmem_ctx fs_shmem_default_ctx;
bool fs_shmem_is_checked;

/* The contexts that the program has made. */
static LIST_HEAD(, farside_shmem_ctx) all = LIST_HEAD_INITIALIZER(all);
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int own_paths;

static void fill(const char *call, struct farside_shmem_ctx *ctx, shmem_team_t team)
{
    *ctx = (struct farside_shmem_ctx){
        .team = fs_shmem_team(call, team),
        .team_handle = team,
        .view = farside_global_window(),
        .obeyed = fs_shmem_allocate(call, (size_t)fs_shmem_world.pes, sizeof *ctx->obeyed)};
}

void fs_shmem_contexts_open(const char *call)
{
    fs_shmem_is_checked = farside_checking();
    fill(call, &fs_shmem_default_ctx, SHMEM_TEAM_WORLD);
}

void fs_shmem_contexts_close(void)
{
    free(fs_shmem_default_ctx.obeyed);
    fs_shmem_default_ctx = (struct farside_shmem_ctx){0};
}

int fs_shmem_ctx_member(const char *call, const struct farside_shmem_ctx *ctx, int pe)
{
    if (UNLIKELY(!fs_shmem_team_has(ctx->team, pe)))
        fs_shmem_fail(call, "there is no PE %d among the %d of %s", pe, ctx->team->pes,
                      ctx->team == &fs_shmem_world ? "the job" : "the context's team");
    return fs_shmem_team_member(ctx->team, pe);
}

/* ---- Making and destroying ------------------------------------------------------------------ */

/*
 * Loads and stores need no path of their own. A context that can't have one shares the default
 * context's, which only makes its quiets wait for more.
 */
static void find_own_path(const char *call, struct farside_shmem_ctx *ctx)
{
    if (fs_shmem_is_all_direct() || TRY(call, farside_ctx_create(&ctx->own)) != FARSIDE_OK)
        return;
    MUST(call, farside_win_view(farside_global_window(), ctx->own, &ctx->view));
    atomic_fetch_add_explicit(&own_paths, 1, memory_order_relaxed);
}

static int create(const char *call, shmem_team_t team, long options, shmem_ctx_t *handle)
{
    *handle = SHMEM_CTX_INVALID;
    if (team == SHMEM_TEAM_INVALID)
        return -1;
    if (options & ~OPTIONS)
        fs_shmem_fail(call, "the options %#lx have unknown bits", (unsigned long)options);

    struct farside_shmem_ctx *ctx = fs_shmem_allocate(call, 1, sizeof *ctx);
    fill(call, ctx, team);
    find_own_path(call, ctx);
    pthread_mutex_lock(&mutex);
    LIST_INSERT_HEAD(&all, ctx, in_all);
    pthread_mutex_unlock(&mutex);
    *handle = ctx;
    return 0;
}

/* It has been taken off the list. */
static void destroy(const char *call, struct farside_shmem_ctx *ctx)
{
    MUST(call, farside_win_flush_all(ctx->view));
    MUST(call, farside_ctx_free(ctx->own));
    atomic_fetch_sub_explicit(&own_paths, ctx->own != NULL, memory_order_relaxed);
    free(ctx->obeyed);
    free(ctx);
}

void fs_shmem_contexts_destroy(const char *call, const struct farside_shmem_team *team)
{
    pthread_mutex_lock(&mutex);
    for (struct farside_shmem_ctx *ctx = LIST_FIRST(&all), *next; ctx != NULL; ctx = next) {
        next = LIST_NEXT(ctx, in_all);
        if (team == NULL || ctx->team == team) {
            LIST_REMOVE(ctx, in_all);
            destroy(call, ctx);
        }
    }
    pthread_mutex_unlock(&mutex);
}

DEFINE(int, _ctx_create, (long options, shmem_ctx_t *ctx),
       return create(ROUTINE_NAME, SHMEM_TEAM_WORLD, options, ctx))
DEFINE(int, _team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t *ctx),
       return create(ROUTINE_NAME, team, options, ctx))

ROUTINE(void, shmem_ctx_destroy, (shmem_ctx_t ctx))
{
    if (ctx == SHMEM_CTX_INVALID)
        return;
    fs_shmem_check_running(ROUTINE_NAME);
    if (ctx == SHMEM_CTX_DEFAULT)
        fs_shmem_fail(ROUTINE_NAME, "the default context cannot be destroyed");
    pthread_mutex_lock(&mutex);
    LIST_REMOVE(ctx, in_all);
    pthread_mutex_unlock(&mutex);
    destroy(ROUTINE_NAME, ctx);
}

ROUTINE(int, shmem_ctx_get_team, (shmem_ctx_t ctx, shmem_team_t *team))
{
    *team = ctx != SHMEM_CTX_INVALID ? fs_shmem_ctx(ROUTINE_NAME, ctx)->team_handle
                                     : SHMEM_TEAM_INVALID;
    return ctx != SHMEM_CTX_INVALID ? 0 : -1;
}

/* ---- Sessions ------------------------------------------------------------------------------- */

/* Short operations are always batched, so a session's hints ask for nothing more. */
ROUTINE(void, shmem_ctx_session_start,
        (shmem_ctx_t ctx, long options, const shmem_ctx_session_config_t *config, long config_mask))
{
    (void)options;
    if (ctx != SHMEM_CTX_INVALID && config_mask != 0 && config == NULL)
        fs_shmem_fail(ROUTINE_NAME, "the configuration is null, and its mask is not 0");
}

/* The batch leaves now. */
ROUTINE(void, shmem_ctx_session_stop, (shmem_ctx_t ctx))
{
    if (ctx != SHMEM_CTX_INVALID)
        MUST(ROUTINE_NAME, farside_progress());
}

/* ---- Order and completion ------------------------------------------------------------------- */

void fs_shmem_contexts_ship(const char *call)
{
    if (atomic_load_explicit(&own_paths, memory_order_relaxed) > 0)
        MUST(call, farside_progress());
}

void fs_shmem_quiet(const char *call, shmem_ctx_t ctx)
{
    if (ctx != SHMEM_CTX_INVALID)
        MUST(call, farside_win_flush_all(fs_shmem_ctx(call, ctx)->view));
}

void fs_shmem_quiet_all(const char *call)
{
    fs_shmem_quiet(call, SHMEM_CTX_DEFAULT);
    if (atomic_load_explicit(&own_paths, memory_order_relaxed) == 0)
        return;
    pthread_mutex_lock(&mutex);
    for (struct farside_shmem_ctx *ctx = LIST_FIRST(&all); ctx != NULL;
         ctx = LIST_NEXT(ctx, in_all))
        fs_shmem_quiet(call, ctx);
    pthread_mutex_unlock(&mutex);
}

/* The checker must see no more completion than a fence promises. */
static bool has_mixed_routes(void)
{
    if (fs_shmem_is_checked)
        return atomic_load_explicit(&fs_shmem_areas.has_given_pointer, memory_order_relaxed);
    return !fs_shmem_is_node_direct();
}

/* A later store to a neighbour passes no check, so what went there as a message must land now. */
static void fence(const char *call, shmem_ctx_t handle)
{
    if (handle == SHMEM_CTX_INVALID)
        return;
    struct farside_shmem_ctx *ctx = fs_shmem_ctx(call, handle);
    atomic_thread_fence(memory_order_release);
    if (has_mixed_routes())
        fs_shmem_quiet(call, handle);
    else if (!fs_shmem_is_all_direct())
        atomic_fetch_add_explicit(&ctx->fences, 1, memory_order_release);
}

static void quiet_some(const char *call, shmem_ctx_t handle, const int *pes, size_t count)
{
    if (count == 0 || handle == SHMEM_CTX_INVALID)
        return;
    const struct farside_shmem_ctx *ctx = fs_shmem_ctx(call, handle);
    if (count == 1) {
        MUST(call, farside_win_flush(ctx->view, fs_shmem_ctx_member(call, ctx, pes[0])));
        return;
    }

    /* One flush of all takes one round trip, where a flush of each would take one each. */
    for (size_t i = 0; i < count; i++)
        fs_shmem_ctx_member(call, ctx, pes[i]);
    fs_shmem_quiet(call, handle);
}

DEFINE(void, _fence, (void), fence(ROUTINE_NAME, SHMEM_CTX_DEFAULT))
DEFINE(void, _ctx_fence, (shmem_ctx_t ctx), fence(ROUTINE_NAME, ctx))
DEFINE(void, _quiet, (void), fs_shmem_quiet(ROUTINE_NAME, SHMEM_CTX_DEFAULT))
DEFINE(void, _ctx_quiet, (shmem_ctx_t ctx), fs_shmem_quiet(ROUTINE_NAME, ctx))
DEFINE_WITH_CTX(void, _pe_quiet, (const int *target_pes, size_t npes),
                quiet_some(ROUTINE_NAME, ctx, target_pes, npes))
