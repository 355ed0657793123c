/* Failing with a reason. Fail once, where the cause is known; callers only pass the status on. */
#ifndef FS_BASE_ERROR_H
#define FS_BASE_ERROR_H

#include <farside.h>

#include "base/util.h"

#define FS_ERROR_LENGTH 512

void fs_error_record(const char *format, ...) FS_PRINTF(1) FS_COLD;

/*
 * Logs the message, keeps it for farside_last_error(), and yields `status`. A macro, so that the
 * compiler and the analyser know the result.
 */
#define FS_FAIL(status, ...) (fs_error_record(__VA_ARGS__), (status))

/* FS_FAIL for a system call that set errno. `what` completes "cannot ...". */
#define FS_FAIL_ERRNO(what)                                                                        \
    (fs_error_record_errno(what) ? FARSIDE_ERR_NO_MEMORY : FARSIDE_ERR_SYSTEM)

/* Returns whether the cause is a lack of memory. */
bool fs_error_record_errno(const char *what) FS_COLD;

/* FS_FAIL for a failed allocation. `what` completes "out of memory for ...". */
#define FS_FAIL_MEMORY(what) FS_FAIL(FARSIDE_ERR_NO_MEMORY, "out of memory for %s", (what))

/*
 * While muted, this thread's failures are kept but not logged. This is for attempts that have a
 * fallback, and for failures that are another rank's to report. Returns the former state.
 */
bool fs_error_mute(bool mute);

/* Makes a message that has been logged already the thread's last error again. */
void fs_error_restore(const char *text) FS_COLD;

/* A failure that is found in one place and reported in another. The first one stays. */
struct fs_error {
    farside_status_t status;
    char text[FS_ERROR_LENGTH];
};

void fs_error_keep(struct fs_error *error, farside_status_t status, const char *format, ...)
    FS_PRINTF(3) FS_COLD;

#endif
