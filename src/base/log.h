/* Messages on stderr. Each is one line, written whole, and names the rank. */
#ifndef FS_BASE_LOG_H
#define FS_BASE_LOG_H

#include "base/util.h"

enum fs_log_level {
    FS_LOG_NONE,
    FS_LOG_ERROR,
    FS_LOG_WARN,
    FS_LOG_INFO,
    FS_LOG_DEBUG
};

void fs_log_set_level(enum fs_log_level level);
void fs_log_set_rank(int rank);
void fs_log(enum fs_log_level level, const char *format, ...) FS_PRINTF(2);

#endif
