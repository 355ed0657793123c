/* Barriers, and the collectives that move data, on teams and on active sets. */
#include <stdlib.h>
#include <string.h>

#include "area.h"
#include "sets.h"
#include "strided.h"

static void synchronise(const char *call, farside_team_t *team)
{
    TOGETHER(call, team, farside_team_barrier(team), "()");
}

static void barrier(const char *call, farside_team_t *team)
{
    fs_shmem_quiet_all(call);
    synchronise(call, team);
}

/* Only on a team does the root's own `dest` get the data. */
static void broadcast(const char *call, farside_team_t *team, void *dest, const void *source,
                      size_t bytes, int root, bool fills_root)
{
    if (root < 0 || root >= farside_team_ranks(team))
        fs_shmem_fail(call, "there is no root %d among its %d PEs", root, farside_team_ranks(team));
    const bool is_root = farside_team_rank(team) == root;
    TOGETHER(call, team, farside_team_broadcast(team, root, is_root ? (void *)source : dest, bytes),
             " for %zu bytes from the root %d", bytes, root);
    if (is_root && fills_root && bytes > 0)
        memmove(dest, source, bytes);
    fs_shmem_note_result(call, dest, !is_root || fills_root ? bytes : 0);
}

static void fcollect(const char *call, farside_team_t *team, void *dest, const void *source,
                     size_t bytes)
{
    TOGETHER(call, team, farside_team_allgather(team, source, bytes, dest), " for %zu bytes",
             bytes);
    fs_shmem_note_result(call, dest, bytes * (size_t)farside_team_ranks(team));
}

static void collect(const char *call, farside_team_t *team, void *dest, const void *source,
                    size_t bytes)
{
    size_t *lengths = fs_shmem_allocate(call, (size_t)farside_team_ranks(team), sizeof bytes);
    TOGETHER(call, team, farside_team_allgather(team, &bytes, sizeof bytes, lengths), "()");
    TOGETHER(call, team, farside_team_allgatherv(team, source, lengths, dest), "()");
    bytes = 0;
    for (int i = 0; fs_shmem_is_checked && i < farside_team_ranks(team); i++)
        bytes += lengths[i];
    fs_shmem_note_result(call, dest, bytes);
    free(lengths);
}

/* Other libraries let the two arrays overlap, so the source is then copied first. */
static void alltoall(const char *call, farside_team_t *team, void *dest, const void *source,
                     size_t bytes)
{
    const size_t all = fs_shmem_product(bytes, (size_t)farside_team_ranks(team));
    void *copy = NULL;
    if ((uintptr_t)dest - (uintptr_t)source < all || (uintptr_t)source - (uintptr_t)dest < all)
        source = copy = memcpy(fs_shmem_allocate(call, all, 1), source, all);
    TOGETHER(call, team, farside_team_alltoall(team, source, bytes, dest), " for %zu bytes each",
             bytes);
    fs_shmem_note_result(call, dest, all);
    free(copy);
}

/* The elements are packed, exchanged and unpacked. */
static void alltoalls(const char *call, farside_team_t *team, void *dest, const void *source,
                      ptrdiff_t dst, ptrdiff_t sst, size_t count, size_t size)
{
    const size_t all = fs_shmem_product(count, (size_t)farside_team_ranks(team));
    const struct fs_shmem_strides packing = fs_shmem_strides_of(call, 1, sst, 1, all, size);
    const struct fs_shmem_strides unpacking = fs_shmem_strides_of(call, dst, 1, 1, all, size);
    char *sent = fs_shmem_allocate(call, all, 2 * size);
    char *received = sent + all * size;

    if (all > 0)
        fs_shmem_copy_strided(sent, source, packing);
    alltoall(call, team, received, sent, count * size);
    if (all > 0)
        fs_shmem_copy_strided(dest, received, unpacking);
    free(sent);
}

/* ---- The routines --------------------------------------------------------------------------- */

#define TEAM fs_shmem_team(ROUTINE_NAME, team)->team
#define WORLD fs_shmem_team(ROUTINE_NAME, SHMEM_TEAM_WORLD)->team
#define SET fs_shmem_set(ROUTINE_NAME, PE_start, logPE_stride, PE_size, pSync)

DEFINE(void, _barrier_all, (void), barrier(ROUTINE_NAME, WORLD))
DEFINE(void, _sync_all, (void), synchronise(ROUTINE_NAME, WORLD))
DEFINE(int, _team_sync, (shmem_team_t team), synchronise(ROUTINE_NAME, TEAM); return 0)
DEFINE(void, _barrier, (FARSIDE_SHMEM_ACTIVE_SET, long *pSync), barrier(ROUTINE_NAME, SET))
DEFINE(void, _sync, (FARSIDE_SHMEM_ACTIVE_SET, long *pSync), synchronise(ROUTINE_NAME, SET))

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */

/* These two take the parameters that follow `source`, and then the call that does the work. */
#define ON_TEAM(T, name, parameters, ...)                                                          \
    DEFINE(int, name,                                                                              \
           (shmem_team_t team, T * dest, const T *source, FARSIDE_SHMEM_LIST parameters),          \
           __VA_ARGS__;                                                                            \
           return 0)
#define ON_SET(T, name, parameters, ...)                                                           \
    DEFINE(void, name,                                                                             \
           (T * dest, const T *source, FARSIDE_SHMEM_LIST parameters, FARSIDE_SHMEM_ACTIVE_SET,    \
            long *pSync),                                                                          \
           __VA_ARGS__)

#define MOVES(ON, group, T, N, form, size, fills_root)                                             \
    ON(T, N##_broadcast##form, (size_t nelems, int PE_root),                                       \
       broadcast(ROUTINE_NAME, group, dest, source, fs_shmem_product(nelems, size), PE_root,       \
                 fills_root))                                                                      \
    ON(T, N##_collect##form, (size_t nelems),                                                      \
       collect(ROUTINE_NAME, group, dest, source, fs_shmem_product(nelems, size)))                 \
    ON(T, N##_fcollect##form, (size_t nelems),                                                     \
       fcollect(ROUTINE_NAME, group, dest, source, fs_shmem_product(nelems, size)))                \
    ON(T, N##_alltoall##form, (size_t nelems),                                                     \
       alltoall(ROUTINE_NAME, group, dest, source, fs_shmem_product(nelems, size)))                \
    ON(T, N##_alltoalls##form, (ptrdiff_t dst, ptrdiff_t sst, size_t nelems),                      \
       alltoalls(ROUTINE_NAME, group, dest, source, dst, sst, nelems, size))

#define TYPED(unused, T, N) MOVES(ON_TEAM, TEAM, T, N, , sizeof(T), true)

/* NOLINTEND(bugprone-macro-parentheses) */

FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_RMA, ALL, TYPED, )
MOVES(ON_TEAM, TEAM, void, , mem, 1, true)
MOVES(ON_SET, SET, void, , 32, 4, false)
MOVES(ON_SET, SET, void, , 64, 8, false)
