#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"

static _Thread_local char last_error[FS_ERROR_LENGTH];
static _Thread_local bool muted;

void fs_error_record(const char *format, ...)
{
    char text[FS_ERROR_LENGTH]; /* An argument may be the previous message. */
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    memcpy(last_error, text, sizeof text);
    fs_log(muted ? FS_LOG_DEBUG : FS_LOG_ERROR, "%s", text);
}

bool fs_error_record_errno(const char *what)
{
    int code = errno;
    char buffer[128];
    const char *advice = code == EMFILE ? " (see ulimit -n)" : "";
    fs_error_record("cannot %s: %s%s", what, strerror_r(code, buffer, sizeof buffer), advice);
    return code == ENOMEM || code == ENOSPC;
}

bool fs_error_mute(bool mute)
{
    bool before = muted;
    muted = mute;
    return before;
}

void fs_error_restore(const char *text)
{
    snprintf(last_error, sizeof last_error, "%s", text);
}

void fs_error_keep(struct fs_error *error, farside_status_t status, const char *format, ...)
{
    if (error->status != FARSIDE_OK)
        return;

    va_list args;
    va_start(args, format);
    vsnprintf(error->text, sizeof error->text, format, args);
    va_end(args);
    error->status = status;
}

const char *farside_last_error(void)
{
    return last_error;
}

const char *farside_status_name(farside_status_t status)
{
#define NAME(constant) [constant] = #constant
    static const char *const names[] = {
        NAME(FARSIDE_OK),
        NAME(FARSIDE_ERR_ARG),
        NAME(FARSIDE_ERR_STATE),
        NAME(FARSIDE_ERR_SETTING),
        NAME(FARSIDE_ERR_LAUNCH),
        NAME(FARSIDE_ERR_RANK),
        NAME(FARSIDE_ERR_RANGE),
        NAME(FARSIDE_ERR_EPOCH),
        NAME(FARSIDE_ERR_TYPE),
        NAME(FARSIDE_ERR_OP),
        NAME(FARSIDE_ERR_FLAVOR),
        NAME(FARSIDE_ERR_REGION),
        NAME(FARSIDE_ERR_MISMATCH),
        NAME(FARSIDE_ERR_FORMAT),
        NAME(FARSIDE_ERR_LIMIT),
        NAME(FARSIDE_ERR_NO_MEMORY),
        NAME(FARSIDE_ERR_SYSTEM),
        NAME(FARSIDE_ERR_UNREACHABLE),
        NAME(FARSIDE_ERR_TRANSPORT),
        NAME(FARSIDE_ERR_PEER_FAILED),
        NAME(FARSIDE_ERR_TIMEOUT),
    };
#undef NAME
    return (unsigned)status < FS_COUNT_OF(names) ? names[status] : "an unknown status";
}
