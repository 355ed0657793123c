/* Diverts UCX's log for one thread at a time, which leaves a host MPI's messages alone. */
#include <pthread.h>
#include <stdio.h>

#include "transport/ucx/ucx.h"

#include <ucs/debug/log_def.h>

static _Thread_local bool hushed;
FS_THREAD_LOCAL bool fs_ucx_is_polling;

__attribute__((format(printf, 6, 0))) static ucs_log_func_rc_t
divert(const char *file, unsigned line, const char *function, ucs_log_level_t level,
       const ucs_log_component_config_t *component, const char *format, va_list arguments)
{
    (void)function;
    (void)component;
    const bool is_refusal = fs_ucx_is_polling && strstr(format, "connection establishment") != NULL;
    if ((!hushed && !is_refusal) || level == UCS_LOG_LEVEL_FATAL)
        return UCS_LOG_FUNC_RC_CONTINUE;

    char text[256];
    (void)vsnprintf(text, sizeof(text), format, arguments);
    fs_net_services.log(FS_LOG_DEBUG, "UCX, %s:%u: %s", file, line, text);
    return UCS_LOG_FUNC_RC_STOP;
}

/* It stays for good: UCX can only remove the newest handler, which may be someone else's. */
static void install(void)
{
    ucs_log_push_handler(divert);
}

void fs_ucx_hush(bool on)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
    hushed = on;
}
