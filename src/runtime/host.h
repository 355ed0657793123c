/* What the race checker's module is given of the core, since it can link to none of it. */
#ifndef FS_RUNTIME_HOST_H
#define FS_RUNTIME_HOST_H

#include "datatype/cursor.h"
#include "link/checker.h"
#include "route/operation.h"

#define FS_CHECK_SYMBOL "fs_check_open"
#define FS_CHECK_ABI 1

#define FS_CHECK_PUBLIC_CALLS(X)                                                                   \
    X(win_fence)                                                                                   \
    X(win_post)                                                                                    \
    X(win_start)                                                                                   \
    X(win_complete) X(win_lock) X(win_unlock) X(win_lock_all) X(win_unlock_all) X(ctx_order)

struct fs_check_host {
    int rank, ranks;
    bool fails_job; /* FARSIDE_CHECK=fail. */

#define FS_CHECK_MEMBER(name) __typeof__(farside_##name) *(name);
    FS_CHECK_PUBLIC_CALLS(FS_CHECK_MEMBER)

    /* The home context's lock guards all of the checker's state. */
    void (*lock)(void);
    void (*unlock)(void);

    /* These need that lock. A wait is skipped in a handler, and ends at any failure. */
    void (*post)(int rank, const void *data, size_t bytes);
    void (*wait)(bool (*done)(void));
    struct fs_window *(*find_window)(uint64_t id);

    bool *(*is_inside)(void); /* This thread's fs_in_checker. */
    bool (*is_in_handler)(void);
    bool (*has_lost_ranks)(void);
    const struct fs_context *(*context_of)(farside_ctx_t *ctx);

    /* A call's name as the program knows it. Null stands for the one that is running. */
    void (*name_call)(const char *call, char *text, size_t capacity);
    const char *(*name_element)(enum fs_element element);
    const struct farside_type *predefined;

    /* Lists where a role's bytes are, from 0. It gives up to `capacity` runs, and their number. */
    size_t (*list_runs)(const struct fs_operation *operation, enum fs_role role, size_t capacity,
                        struct fs_run *runs);

    /* After a failure of these three, nothing touches the buffers of a broken window. */
    farside_status_t (*issue)(farside_win_t *win, struct fs_operation *operation);
    farside_status_t (*flush)(const char *call, farside_win_t *win, int rank, bool is_remote);
    /* Completes locally what all views of a window have issued to a rank, or with -1 to any. */
    farside_status_t (*complete_locally)(farside_win_t *win, int rank);

    /* Gives a request its token. Where `*request` is null, it makes one that is complete. */
    bool (*mark_request)(farside_win_t *win, farside_request_t **request,
                         struct fs_check_token *token);
};

/* The module's one function. It returns null for another FS_CHECK_ABI. */
typedef const struct fs_checker *fs_check_opener(unsigned abi, const struct fs_check_host *host);

/* Loads the module if FARSIDE_CHECK asks for it. The job's ranks are known by now. */
farside_status_t fs_check_open_module(void);
void fs_check_close_module(void);

#endif
