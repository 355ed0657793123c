/* Walks a put or a get as spans: stretches of bytes that are adjacent at both ends. */
#ifndef FS_ROUTE_SPANS_H
#define FS_ROUTE_SPANS_H

#include "datatype/cursor.h"
#include "route/operation.h"

struct fs_span {
    void *local, *remote;
    size_t bytes;
};

struct fs_span_end {
    const void *base;
    struct fs_run run; /* From the current block on. */
    size_t taken;      /* Of the current block. */
    struct fs_cursor cursor;
};

struct fs_spans {
    size_t left;
    struct fs_span_end local, remote;
};

/* `segment` is the address of the target's segment in its owner's process. */
void fs_spans_start(struct fs_spans *spans, const struct fs_operation *operation, char *segment);

/* Takes the next span, of at most `most` bytes. Some are left. */
struct fs_span fs_spans_next(struct fs_spans *spans, size_t most);

/* About how long an operation's spans are. */
size_t fs_spans_typical_bytes(const struct fs_operation *operation);

#endif
