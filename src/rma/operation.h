/*
 * Any operation, on any route. The public calls try their common cases inline, and come here with
 * the rest, and with everything that has to be refused.
 */
#ifndef FS_RMA_OPERATION_H
#define FS_RMA_OPERATION_H

#include "link/request.h"
#include "rma/protocol.h"
#include "window/window.h"

/* What a put has to stay ahead of, once the call has returned. */
enum fs_lead {
    FS_LEADS_NOTHING,
    FS_LEADS_LANE, /* The later records of its lane. */
    FS_LEADS_LINK  /* Those of any channel. */
};

/* What the caller has passed. */
struct fs_call_arguments {
    const char *call;
    enum fs_action action;
    farside_op_t op;
    int rank;
    uint64_t disp;
    farside_layout_t target, source_layout, result_layout;
    const void *source; /* For a swap: the expected value, and right after it the desired one. */
    void *result;
    farside_request_t **request;
    enum fs_lead leads;
};

/* What has been checked. A layout that the action doesn't use is undefined. */
struct fs_operation {
    enum fs_action action;
    farside_op_t op;
    uint64_t offset;
    size_t bytes; /* How much of the target's packed form it reaches. Never 0. */
    struct fs_layout target, source_layout, result_layout;
    const void *source;
    void *result;
    struct farside_request *request; /* It may be null. */
    enum fs_lead leads;
    uint64_t start_ns; /* For the trace. */
};

/* Checks an operation in full and, if it is sound, issues it. */
farside_status_t fs_operate(struct farside_win *win, const struct fs_call_arguments *arguments);

/* A put that is complete locally on return, and lands before any later record of its link runs. */
farside_status_t fs_put_ahead_of_link(struct farside_win *win, struct fs_call_arguments *put);

/* The start of a dense layout's data. */
static inline void *fs_block_of(const void *buffer, const struct fs_layout *layout)
{
    return fs_address(buffer, layout->low);
}

/*
 * For the inline cases: how far the epoch on `rank` has got, if `bytes` bytes at `disp` are in its
 * segment. Otherwise it is as good as closed.
 */
static inline FS_ALWAYS_INLINE enum fs_access
fs_locate(const struct farside_win *win, int rank, uint64_t disp, size_t bytes, uint64_t *offset)
{
    *offset = 0;
    if (FS_UNLIKELY(win == NULL || (unsigned)rank >= (unsigned)win->ranks || fs_in_handler))
        return FS_ACCESS_CLOSED;

    const struct fs_peer *peer = &win->peers[rank];
    if (FS_UNLIKELY(__builtin_mul_overflow(disp, peer->unit, offset) || *offset >= peer->bytes ||
                    bytes - 1 >= peer->bytes - *offset))
        return FS_ACCESS_CLOSED;
    return fs_peer_access(peer);
}

/* Whether lock-free atomics can serve `bytes` bytes of `element` at an address. */
static inline bool fs_is_single_integer(enum fs_element element, size_t bytes, uint64_t address)
{
    return element >= FS_ELEMENT_INT32 && element <= FS_ELEMENT_UINT64 &&
           bytes == fs_predefined_types[element].bytes && address % bytes == 0;
}

#endif
