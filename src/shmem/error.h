/*
 * Few of OpenSHMEM's routines can return an error, so a mistake or a failure ends the job, with a
 * message that names the routine. Farside's own messages are put in the same terms.
 */
#ifndef FS_SHMEM_ERROR_H
#define FS_SHMEM_ERROR_H

#include "routine.h"

#define PRINTF(index) __attribute__((format(printf, index, (index) + 1)))

/* What a thread is waiting for. The waiter's own struct starts with this. */
struct fs_shmem_awaited {
    void (*describe)(const struct fs_shmem_awaited *awaited, char *text, size_t capacity);
};

/* The routine for which this thread is in a call of Farside's, or null; and what that awaits. */
extern HIDDEN THREAD_LOCAL const char *fs_shmem_call;
extern HIDDEN THREAD_LOCAL const struct fs_shmem_awaited *fs_shmem_awaited;

/* The `reword` of farside_init_options_t. */
void fs_shmem_reword(bool is_error, char *text, size_t capacity);

/* Prints a line such as "farside: warning on PE 3: ...". */
PRINTF(2) void fs_shmem_say(const char *level, const char *format, ...);

/* Prints the thread's last error from Farside, as that of a routine. */
void fs_shmem_say_last_error(const char *level, const char *call);

/* The status is that of a shmem_global_exit(), or else 1. */
_Noreturn void fs_shmem_end_job(void);

/* These end the job too. The second gives the thread's last error from Farside. */
PRINTF(2) _Noreturn void fs_shmem_fail(const char *call, const char *format, ...);
_Noreturn void fs_shmem_give_up(const char *call);

/*
 * Ends the job after a collective call has failed. If its PEs disagreed, it names two that differ,
 * each with its routine and the arguments that the format gives.
 */
PRINTF(4)
_Noreturn void fs_shmem_fail_together(const char *call, farside_team_t *team,
                                      farside_status_t status, const char *format, ...);

/* From now on a failure is only the echo of a shmem_global_exit() with that status. */
void fs_shmem_expect_end(int status);
bool fs_shmem_is_ending(void);

/* Gives zeroed memory, or ends the job. */
void *fs_shmem_allocate(const char *call, size_t count, size_t bytes);

INLINE void fs_shmem_leave(const char *call, farside_status_t status)
{
    if (UNLIKELY(status != FARSIDE_OK))
        fs_shmem_give_up(call);
    fs_shmem_call = NULL;
}

/* Makes a call of Farside's for a routine, and gives its status. */
#define TRY(call, expression) (fs_shmem_call = (call), fs_shmem_left(expression))

INLINE farside_status_t fs_shmem_left(farside_status_t status)
{
    fs_shmem_call = NULL;
    return status;
}

/* The same, but a failure ends the job. */
#define MUST(call, expression) (fs_shmem_call = (call), fs_shmem_leave(call, expression))

/* The same for a collective call. A format follows, for the arguments that must agree. */
#define TOGETHER(call, team, expression, ...)                                                      \
    do {                                                                                           \
        const farside_status_t outcome = TRY(call, expression);                                    \
        if (UNLIKELY(outcome != FARSIDE_OK))                                                       \
            fs_shmem_fail_together(call, team, outcome, __VA_ARGS__);                              \
    } while (0)

#endif
