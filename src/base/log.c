#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

struct fs_callbacks fs_rewriters;

static atomic_int threshold = FS_LOG_WARN;
static atomic_int own_rank = -1;

void fs_log_set_level(enum fs_log_level level)
{
    atomic_store_explicit(&threshold, (int)level, memory_order_relaxed);
}

void fs_log_set_rank(int rank)
{
    atomic_store_explicit(&own_rank, rank, memory_order_relaxed);
}

void fs_log(enum fs_log_level level, const char *format, ...)
{
    static const char *const names[] = {"", "error", "warning", "info", "debug"};

    if ((int)level > atomic_load_explicit(&threshold, memory_order_relaxed))
        return;

    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    for (unsigned i = 0; i < fs_callbacks_count(&fs_rewriters); i++)
        ((void (*)(bool, char *, size_t))fs_rewriters.at[i].function)(level == FS_LOG_ERROR, text,
                                                                      sizeof text);
    if (text[0] == '\0')
        return;

    int rank = atomic_load_explicit(&own_rank, memory_order_relaxed);
    if (rank < 0)
        fprintf(stderr, "farside: %s: %s\n", names[level], text);
    else
        fprintf(stderr, "farside: %s on rank %d: %s\n", names[level], rank, text);
}
