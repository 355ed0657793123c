/*
 * The seam of the race checker, which is a module (src/check). Unless FARSIDE_CHECK is set,
 * `fs_checker` is null and nothing else here is used.
 *
 * A call that synchronises hands itself to the checker, which makes the same call again from
 * inside, with its own steps before and after. The other layers only tell it what has happened.
 */
#ifndef FS_LINK_CHECKER_H
#define FS_LINK_CHECKER_H

#include <farside.h>

#include "base/util.h"

struct fs_operation;
struct fs_window;

/* What the checker keeps with a request. */
struct fs_check_token;

enum fs_ending {
    FS_ENDED_WELL,
    FS_ENDED_BADLY, /* Its buffers are the program's again. */
    FS_LEFT_TO_RUN  /* The request was freed. */
};

static inline enum fs_ending fs_ending_of(farside_status_t status)
{
    return status == FARSIDE_OK ? FS_ENDED_WELL : FS_ENDED_BADLY;
}

/* Unless an entry says so, its caller holds no lock. A rank is the window's, or -1 for all. */
struct fs_checker {
    /* These stand in for the public calls of the same names. */
    farside_status_t (*win_fence)(farside_win_t *win, unsigned mode);
    farside_status_t (*win_post)(farside_win_t *win, int count, const int *ranks, unsigned mode);
    farside_status_t (*win_start)(farside_win_t *win, int count, const int *ranks, unsigned mode);
    farside_status_t (*win_complete)(farside_win_t *win);
    farside_status_t (*win_lock)(farside_win_t *win, int rank, farside_lock_t lock, unsigned mode);
    farside_status_t (*win_unlock)(farside_win_t *win, int rank);
    farside_status_t (*win_lock_all)(farside_win_t *win, unsigned mode);
    farside_status_t (*win_unlock_all)(farside_win_t *win);
    farside_status_t (*ctx_order)(farside_ctx_t *ctx, int rank);
    farside_status_t (*flush)(const char *call, farside_win_t *win, int rank, bool is_remote);

    /* The epoch has admitted the operation, and the checker gives it to its route. */
    farside_status_t (*issue)(farside_win_t *win, struct fs_operation *operation);

    void (*exposure_ended)(farside_win_t *win);
    void (*ordered)(farside_win_t *win, int rank);
    void (*source_returned)(farside_win_t *win, int rank); /* That of the last put there. */
    void (*notifying)(farside_win_t *win, int rank, farside_win_t *signals, uint64_t offset);
    void (*signal_seen)(farside_win_t *win, uint64_t offset, size_t bytes);
    void (*memory_seen)(farside_win_t *win); /* The caller may have polled any word of its own. */
    void (*request_ended)(struct fs_check_token *token, enum fs_ending ending);
    void (*window_closing)(const struct fs_window *window);

    /* A collective begins. The token stands for its end, as a request's does. */
    struct fs_check_token *(*meeting)(uint64_t team, unsigned number, int first_rank);

    /* These ranks are the job's. `handler` is called with the home context, before and after. */
    void (*sending)(int rank);
    void (*handler)(int source, bool begins);
    void (*messages_flushed)(int rank);
    void (*release)(int rank, uint64_t key);
    void (*acquire)(int rank, uint64_t key);

    /* They bracket other code of Farside's that a sanitizer must not take for the program's. */
    void (*hide)(void);
    void (*unhide)(void);

    /* What handlers have learnt holds for this thread too. */
    void (*catch_up)(void);

    /* A part of a message from the checker of a rank. The caller has the home context. */
    bool (*receive)(int rank, const void *data, size_t bytes, bool is_last);

    void (*sum_up)(void); /* For a process that exits without closing. */
    void (*close)(void);
};

extern FS_HIDDEN const struct fs_checker *fs_checker;
extern FS_HIDDEN FS_THREAD_LOCAL bool fs_in_checker;

/* Whether a call has to hand itself to the checker. */
static inline bool fs_is_checked(void)
{
    return FS_UNLIKELY(fs_checker != NULL) && !fs_in_checker;
}

/* Tells the checker of something, if there is one. */
#define FS_TELL_CHECKER(entry, ...)                                                                \
    (FS_UNLIKELY(fs_checker != NULL) ? fs_checker->entry(__VA_ARGS__) : (void)0)

/* The same for an entry that takes nothing. */
#define FS_CHECKER_DO(entry) (FS_UNLIKELY(fs_checker != NULL) ? fs_checker->entry() : (void)0)

#endif
