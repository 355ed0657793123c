/*
 * Contexts, with their order and completion. A context is a view of the global heap's window.
 *
 * A fence only counts itself. The next operation that goes through the window to a PE finds that
 * the count has moved on, and orders that PE's earlier operations first.
 */
#ifndef FS_SHMEM_CONTEXT_H
#define FS_SHMEM_CONTEXT_H

#include "team.h"

struct farside_shmem_ctx {
    struct farside_shmem_team *team;
    shmem_team_t team_handle;
    farside_ctx_t *own; /* It is null if it shares the default one. */
    farside_win_t *view;

    /* Each is stored with release, after the operations or the ordering that it stands for. */
    _Atomic uint64_t fences;
    _Atomic uint64_t *obeyed; /* By the world's PE: the count when its operations were ordered. */

    LIST_ENTRY(farside_shmem_ctx) in_all;
};

extern HIDDEN struct farside_shmem_ctx fs_shmem_default_ctx;

/* Whether the race checker is on. Every operation then goes through the window. */
extern HIDDEN bool fs_shmem_is_checked;

void fs_shmem_contexts_open(const char *call);

/* Destroys the contexts that the program has made from a team, or with null from any. */
void fs_shmem_contexts_destroy(const char *call, const struct farside_shmem_team *team);

void fs_shmem_contexts_close(void);

/* The context of a handle, which must be valid. */
INLINE struct farside_shmem_ctx *fs_shmem_ctx(const char *call, shmem_ctx_t ctx)
{
    fs_shmem_check_running(call);
    if (UNLIKELY(ctx == SHMEM_CTX_INVALID))
        fs_shmem_fail(call, "the context is SHMEM_CTX_INVALID");
    return ctx == SHMEM_CTX_DEFAULT ? &fs_shmem_default_ctx : ctx;
}

/* The world's number for a PE of a context's team, which must have it. */
int fs_shmem_ctx_member(const char *call, const struct farside_shmem_ctx *ctx, int pe);

/* Obeys the fences so far, before an operation through the window on a PE of the world. */
INLINE void fs_shmem_ctx_obey(const char *call, struct farside_shmem_ctx *ctx, int pe)
{
    const uint64_t fences = atomic_load_explicit(&ctx->fences, memory_order_acquire);
    if (atomic_load_explicit(&ctx->obeyed[pe], memory_order_acquire) != fences) {
        MUST(call, farside_win_order(ctx->view, pe));
        atomic_store_explicit(&ctx->obeyed[pe], fences, memory_order_release);
    }
}

/* Sends what the contexts with paths of their own have batched, before a wait or in a poll. */
void fs_shmem_contexts_ship(const char *call);

void fs_shmem_quiet(const char *call, shmem_ctx_t ctx);

/* The same for every context. Barriers do so, since programs often take that for granted. */
void fs_shmem_quiet_all(const char *call);

#endif
