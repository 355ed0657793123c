/*
 * FARSIDE_TRACE: events in the Chrome trace format. Each rank streams its own to a part file, one
 * to a line, and at the end rank 0 joins the parts. Callers test fs_tracing() first.
 *
 * The calls that record are thread-safe, and take no lock but their own.
 */
#ifndef FS_BASE_TRACE_H
#define FS_BASE_TRACE_H

#include "base/settings.h"

/* A text if it has one, and otherwise a number. A list of them ends with a null name. */
struct fs_trace_field {
    const char *name;
    const char *text;
    uint64_t number;
};

static inline bool fs_tracing(void)
{
    return FS_UNLIKELY(fs_settings.trace[0] != '\0');
}

/* The start of a slice. It reads no clock unless there is a trace. */
static inline uint64_t fs_trace_now(void)
{
    return fs_tracing() ? fs_now_ns() : 0;
}

/* Makes the folder and this rank's part, if the setting asks for them. */
farside_status_t fs_trace_open(int rank);

/* Finishes the part. Later events are dropped. */
void fs_trace_close(void);

/* Moves the finished parts into one file. If one is missing, or it fails, they all stay. */
void fs_trace_join(int ranks);

/* Something that this thread has done since `start_ns`. */
void fs_trace_slice(const char *category, const char *name, uint64_t start_ns,
                    const struct fs_trace_field *fields) FS_COLD;

/* The two ends of something that belongs to no thread. They have the same `id` and `name`. */
void fs_trace_begin(const char *category, const char *name, uint64_t id,
                    const struct fs_trace_field *fields) FS_COLD;
void fs_trace_end(const char *category, const char *name, uint64_t id) FS_COLD;

/* Writes out what is buffered, ahead of a wait that the process may not survive. */
void fs_trace_flush(void) FS_COLD;

#endif
