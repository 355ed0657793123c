/* What this thread is in the middle of, which decides what it may call. */
#ifndef FS_LINK_CALL_H
#define FS_LINK_CALL_H

#include "base/error.h"

/* The public call that this thread is in, for messages. */
extern FS_HIDDEN FS_THREAD_LOCAL const char *fs_call;

/* Whether it is in one of the application's handlers, and so must not wait or take a context. */
extern FS_HIDDEN FS_THREAD_LOCAL bool fs_in_handler;

/* Whether it is in a condition of the application's, with the home context locked. */
extern FS_HIDDEN FS_THREAD_LOCAL bool fs_in_condition;

/*
 * Whether it is issuing an operation. The application does not expect its handlers to run there, so
 * only those do that may run on any thread.
 */
extern FS_HIDDEN FS_THREAD_LOCAL bool fs_in_operation;

/* Whether the race checker is on, or buffers may be on a device. It is relaxed. */
extern FS_HIDDEN atomic_bool fs_calls_are_inspected;

/* Starts a public call that handlers may not make. */
static inline farside_status_t fs_enter(const char *call)
{
    if (FS_UNLIKELY(fs_in_handler))
        return FS_FAIL(FARSIDE_ERR_STATE, "%s cannot be called inside a handler", call);
    fs_call = call;
    return FARSIDE_OK;
}

#endif
