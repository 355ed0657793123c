/*
 * An operation's buffers at its origin, from its start until it is complete locally. No other
 * operation may write what it uses, or use what it writes, and their contents must not change. Its
 * result goes to a copy, and reaches the program only then.
 */
#ifndef FS_CHECK_BUFFERS_H
#define FS_CHECK_BUFFERS_H

#include "ledger.h"

enum fs_buffer {
    FS_BUFFER_SOURCE,
    FS_BUFFER_EXPECTED,
    FS_BUFFER_RESULT,
    FS_BUFFERS
};

struct fs_buffers {
    struct fs_runs runs[FS_BUFFERS]; /* By address. */
    uint64_t hashes[FS_BUFFERS];
    char *copy; /* Of the result, packed; or null. */
    size_t copy_bytes;
    struct fs_layout layouts[FS_ROLES]; /* For the operation, while it is being issued. */
};

/* Where a role's bytes are. */
struct fs_runs fs_runs_of(const struct fs_operation *operation, enum fs_role role, uint64_t base);

/*
 * Takes note of an operation's buffers, and redirects its result. With `reads_at_once`, its
 * operands are the program's again once it has been issued. Operations of one `group` are completed
 * together.
 */
void fs_buffers_take(struct fs_buffers *buffers, struct fs_access_record *access,
                     struct fs_operation *operation, bool reads_at_once, uint64_t group);

/*
 * Gives them back. `call` is the one that completes the operation, as for fs_site_of(). Unless it
 * `has_succeeded`, they are not looked at, and get no result.
 */
void fs_buffers_return(struct fs_buffers *buffers, struct fs_access_record *access,
                       const char *call, bool has_succeeded);

/* Drops what it has of buffers that have been given back, or with `all` of any. */
void fs_buffers_forget(bool all);

#endif
