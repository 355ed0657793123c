/*
 * The origin's part: it keeps each operation until it is complete, and then sends it to its target.
 *
 * A short write may be a flag, which others see before its origin has completed it. So it first
 * releases to a place for its word, with a new time of this rank's short writes, and whoever
 * fetches or waits for the word acquires that. For them the write has landed, and so have the
 * operations that it vouches for: those that Farside keeps ahead of it.
 */
#ifndef FS_CHECK_ORIGIN_H
#define FS_CHECK_ORIGIN_H

#include "access.h"

/* Each field that is null or -1 stands for any. */
struct fs_selection {
    const struct fs_window *window;
    const farside_win_t *view;
    const struct fs_context *context;
    int rank;       /* The job's. */
    uint64_t until; /* Of fs_origin_mark(). Operations that were issued later are left out. */
};

void fs_origin_open(void);
void fs_origin_close(void);

/* Gives an operation to its route. It lets go of the lock meanwhile. */
farside_status_t fs_origin_issue(farside_win_t *win, struct fs_operation *operation,
                                 const struct fs_site *site);

uint64_t fs_origin_mark(void);

enum fs_completion_kind {
    FS_DONE_LOCALLY,
    FS_DONE_REMOTELY,
    FS_ABANDONED /* Their window is broken, or is being freed. */
};

/* `call` is the one that completes them. */
void fs_origin_complete(struct fs_selection selection, enum fs_completion_kind kind,
                        const char *call);

/* A request's token holds one of these. */
struct fs_pending;
void fs_pending_end_request(struct fs_pending *pending, enum fs_ending ending);

/* Keeps a view's writes to a rank of the window, or with `reads_too` all its operations, ahead. */
void fs_origin_order(farside_win_t *win, int rank, bool reads_too);

/* Gives back the source of this thread's last operation, a put to that rank of the window. */
void fs_origin_return_source(farside_win_t *win, int rank);

/* Releases to the word of a window, before a signal there. `rank` is the job's. */
void fs_origin_announce(int rank, uint64_t window, uint64_t first, uint64_t bytes);

/* The same before a message to a rank of the job. */
void fs_origin_announce_message(int rank);

/* Acquires from a word that has been fetched or waited for. */
void fs_origin_observe(int rank, uint64_t window, uint64_t first, uint64_t bytes);

/* The same from all words of this rank's own segment. */
void fs_origin_observe_all(uint64_t window);

/* Gives back the sources of the operations that this rank has heard to have landed. */
void fs_origin_catch_up(void);

/* Drops what it has of a window. */
void fs_origin_close_window(const struct fs_window *window);

/* What a request or a collective has to do when it ends. */
struct fs_check_token {
    struct fs_pending *pending; /* If this is null, it acquires a key at a rank. */
    int rank;
    uint64_t key;
};

#endif
