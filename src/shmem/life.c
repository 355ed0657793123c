/* Init and finalize, which are counted, and what a program can ask about the library. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "area.h"
#include "environment.h"
#include "exit.h"
#include "heap.h"
#include "segments.h"
#include "sets.h"
#include "statics.h"

_Static_assert(SHMEM_THREAD_SINGLE == FARSIDE_THREAD_SINGLE &&
                   SHMEM_THREAD_MULTIPLE == FARSIDE_THREAD_MULTIPLE,
               "thread levels are passed on as they are");

/* Any thread may ask for these two at any time. */
static atomic_int inits, thread_level;

static pid_t finalizer; /* The process whose exit finalizes, or 0 before the first init. */
static int exit_status;

static int count_inits(void)
{
    return atomic_load_explicit(&inits, memory_order_acquire);
}

/* ---- Finalize ------------------------------------------------------------------------------- */

static void close_library(const char *call)
{
    fs_shmem_exit_close(call);
    fs_shmem_heap_close(call);
    fs_shmem_statics_close(call);
    fs_shmem_areas_close();
    fs_shmem_sets_close();
    fs_shmem_teams_close(call);
    fs_shmem_contexts_close();
}

static void finalize(const char *call)
{
    const int left = count_inits() - 1;
    if (left < 0 || fs_shmem_is_ending())
        return;
    if (left == 0)
        fs_shmem_contexts_destroy(call, NULL);
    fs_shmem_quiet(call, SHMEM_CTX_DEFAULT);
    TOGETHER(call, fs_shmem_world.team, farside_team_barrier(fs_shmem_world.team), "()");

    if (left == 0)
        close_library(call);
    atomic_store_explicit(&inits, left, memory_order_release);
    MUST(call, farside_finalize());
}

static void note_exit(int status, void *unused)
{
    (void)unused;
    exit_status = status;
}

/*
 * This runs after the program's handlers of exit() and its destructors, which may still use the
 * library. A PE that fails does not wait for the others, so that the launcher can end them.
 */
static __attribute__((destructor)) void finalize_at_exit(void)
{
    if (finalizer != getpid())
        return;
    if (fs_shmem_is_ending()) {
        fflush(NULL);
        fs_shmem_end_job();
    }
    while (exit_status == 0 && count_inits() > 0)
        finalize("exit");
}

DEFINE(void, _finalize, (void), finalize(ROUTINE_NAME))

/* ---- Init ----------------------------------------------------------------------------------- */

static void open_library(const char *call, const char *unshared)
{
    if (farside_rank() == 0)
        fs_shmem_environment_announce();
    if (fs_shmem_is_debugging())
        fs_shmem_say("debug", "its global and static variables are %s%s",
                     unshared != NULL ? "private, since " : "in shared memory",
                     unshared != NULL ? unshared : "");

    MUST(call, farside_global_start());
    fs_shmem_teams_open(call);
    fs_shmem_contexts_open(call);
    fs_shmem_areas_open(call);
    fs_shmem_statics_open(call);
    fs_shmem_exit_open(call);

    if (finalizer == 0 && on_exit(note_exit, NULL) != 0)
        fs_shmem_fail(call, "there is no memory for a handler of exit()");
    finalizer = getpid();
}

/* It names the cause of a failure, and then returns false. */
static bool init(const char *call, int level)
{
    if (level < SHMEM_THREAD_SINGLE || level > SHMEM_THREAD_MULTIPLE) {
        fs_shmem_say("error", "%s: %d is not a thread level", call, level);
        return false;
    }
    if (!fs_shmem_environment_check(call))
        return false;

    /* A forked child has a private copy of them, until now. */
    const char *unshared = fs_shmem_segments_share();
    const farside_init_options_t options = {.size = sizeof options,
                                            .thread_level = (farside_thread_level_t)level,
                                            .reword = fs_shmem_reword};
    if (TRY(call, farside_init(&options)) != FARSIDE_OK) {
        fs_shmem_say_last_error("error", call);
        return false;
    }

    const int before = count_inits();
    if (before == 0)
        open_library(call, unshared);
    if (before == 0 || level > atomic_load_explicit(&thread_level, memory_order_relaxed))
        atomic_store_explicit(&thread_level, level, memory_order_relaxed);

    int32_t most = atomic_load_explicit(&thread_level, memory_order_relaxed);
    TOGETHER(
        call, fs_shmem_world.team,
        farside_team_allreduce(fs_shmem_world.team, &most, 1, FARSIDE_INT32, FARSIDE_OP_MAX, &most),
        "()");
    fs_shmem_sets_configure(most == SHMEM_THREAD_MULTIPLE);
    atomic_store_explicit(&inits, before + 1, memory_order_release);
    return true;
}

ROUTINE(void, shmem_init, (void))
{
    if (!init(ROUTINE_NAME, SHMEM_THREAD_SINGLE))
        exit(EXIT_FAILURE);
}

ROUTINE(int, shmem_init_thread, (int requested, int *provided))
{
    if (!init(ROUTINE_NAME, requested))
        return -1;
    if (provided != NULL)
        *provided = atomic_load_explicit(&thread_level, memory_order_relaxed);
    return 0;
}

ROUTINE(void, start_pes, (int npes))
{
    (void)npes;
    if (count_inits() == 0 && !init(ROUTINE_NAME, SHMEM_THREAD_SINGLE))
        exit(EXIT_FAILURE);
}

/* ---- Queries -------------------------------------------------------------------------------- */

/* Programs print it after the last finalize too, so it lasts. */
static int my_pe(const char *call)
{
    if (UNLIKELY(fs_shmem_own_pe < 0))
        fs_shmem_check_running(call);
    return fs_shmem_own_pe;
}

static int n_pes(const char *call)
{
    fs_shmem_check_running(call);
    return fs_shmem_world.pes;
}

DEFINE(int, _my_pe, (void), return my_pe(ROUTINE_NAME))
DEFINE(int, _n_pes, (void), return n_pes(ROUTINE_NAME))
DEFINE(void, _query_initialized, (int *initialized), *initialized = count_inits() > 0)
DEFINE(void, _query_thread, (int *provided),
       *provided = atomic_load_explicit(&thread_level, memory_order_relaxed))
DEFINE(void, _info_get_name, (char *name),
       snprintf(name, SHMEM_MAX_NAME_LEN, "%s", SHMEM_VENDOR_STRING))

ROUTINE(void, shmem_info_get_version, (int *major, int *minor))
{
    *major = SHMEM_MAJOR_VERSION;
    *minor = SHMEM_MINOR_VERSION;
}

/* It is there for a profiler to replace. */
DEFINE(void, _pcontrol, (int level, ...), (void)level)

/* NOLINTBEGIN(bugprone-reserved-identifier): the specification has these deprecated names. */
ROUTINE(int, _my_pe, (void))
{
    return my_pe(ROUTINE_NAME);
}

ROUTINE(int, _num_pes, (void))
{
    return n_pes(ROUTINE_NAME);
}
/* NOLINTEND(bugprone-reserved-identifier) */
