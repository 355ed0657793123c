/* Messages on stderr. Each is one line, written whole, and names the rank. */
#ifndef FS_BASE_LOG_H
#define FS_BASE_LOG_H

#include "base/callbacks.h"

enum fs_log_level {
    FS_LOG_NONE,
    FS_LOG_ERROR,
    FS_LOG_WARN,
    FS_LOG_INFO,
    FS_LOG_DEBUG
};

/* The application's functions that may reword a message. */
extern FS_HIDDEN struct fs_callbacks fs_rewriters;

void fs_log_set_level(enum fs_log_level level);
void fs_log_set_rank(int rank);
void fs_log(enum fs_log_level level, const char *format, ...) FS_PRINTF(2);

#endif
