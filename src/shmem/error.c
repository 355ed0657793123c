#include "error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_BYTES 1024
#define CALL_BYTES 128

THREAD_LOCAL const char *fs_shmem_call;
THREAD_LOCAL const struct fs_shmem_awaited *fs_shmem_awaited;

/* A release store of `is_ending` publishes the status. */
static atomic_bool is_ending;
static atomic_int end_status;

/* Farside's messages start with the name of its call, and those of a wait go on with " for ". */
static void translate(const char *call, const char *original, char *text, size_t capacity)
{
    const bool is_named = strncmp(original, "farside_", strlen("farside_")) == 0;
    const char *rest = is_named ? original + strcspn(original, " :") : original;
    const char *object = fs_shmem_awaited != NULL ? strstr(rest, " for ") : NULL;
    char awaited[TEXT_BYTES] = "";
    if (object != NULL)
        fs_shmem_awaited->describe(fs_shmem_awaited, awaited, sizeof awaited);
    snprintf(text, capacity, "%s%s%.*s%s", call, is_named ? "" : ": ",
             (int)(object != NULL ? (size_t)(object - rest) + strlen(" for ") : strlen(rest)), rest,
             awaited);
}

/* The routine reports an error itself, once it knows what to make of it. */
void fs_shmem_reword(bool is_error, char *text, size_t capacity)
{
    if (fs_shmem_is_ending() || (fs_shmem_call != NULL && is_error)) {
        text[0] = '\0';
    } else if (fs_shmem_call != NULL && strncmp(text, "farside_", strlen("farside_")) == 0) {
        char original[TEXT_BYTES];
        snprintf(original, sizeof original, "%s", text);
        translate(fs_shmem_call, original, text, capacity);
    }
}

void fs_shmem_say(const char *level, const char *format, ...)
{
    char text[TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    if (farside_rank() < 0)
        fprintf(stderr, "farside: %s: %s\n", level, text);
    else
        fprintf(stderr, "farside: %s on PE %d: %s\n", level, farside_rank(), text);
}

void fs_shmem_say_last_error(const char *level, const char *call)
{
    char text[TEXT_BYTES];
    translate(call, farside_last_error(), text, sizeof text);
    fs_shmem_say(level, "%s", text);
}

void fs_shmem_expect_end(int status)
{
    atomic_store_explicit(&end_status, status, memory_order_relaxed);
    atomic_store_explicit(&is_ending, true, memory_order_release);
}

bool fs_shmem_is_ending(void)
{
    return atomic_load_explicit(&is_ending, memory_order_acquire);
}

void fs_shmem_end_job(void)
{
    fflush(stdout);
    farside_abort(fs_shmem_is_ending() ? atomic_load_explicit(&end_status, memory_order_relaxed)
                                       : EXIT_FAILURE);
}

void fs_shmem_fail(const char *call, const char *format, ...)
{
    char text[TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    fs_shmem_say("error", "%s: %s", call, text);
    fs_shmem_end_job();
}

void fs_shmem_give_up(const char *call)
{
    if (!fs_shmem_is_ending())
        fs_shmem_say_last_error("error", call);
    fs_shmem_end_job();
}

/* Every PE of the team comes here. It returns false if their calls look alike after all. */
static bool name_difference(const char *call, farside_team_t *team, const char own[CALL_BYTES])
{
    const int pes = farside_team_ranks(team);
    char(*all)[CALL_BYTES] = fs_shmem_allocate(call, (size_t)pes, CALL_BYTES);
    MUST(call, farside_team_allgather(team, own, CALL_BYTES, all));

    int other = 1;
    while (other < pes && strncmp(all[0], all[other], CALL_BYTES) == 0)
        other++;
    if (other < pes && farside_team_rank(team) == 0)
        fs_shmem_say("error", "%s: the PEs disagree: PE %d called %.*s, and PE %d called %.*s",
                     call, farside_team_world_rank(team, 0), CALL_BYTES, all[0],
                     farside_team_world_rank(team, other), CALL_BYTES, all[other]);
    free(all);
    return other < pes;
}

void fs_shmem_fail_together(const char *call, farside_team_t *team, farside_status_t status,
                            const char *format, ...)
{
    if (status != FARSIDE_ERR_MISMATCH)
        fs_shmem_give_up(call);

    char values[CALL_BYTES / 2], own[CALL_BYTES] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(values, sizeof values, format, arguments);
    va_end(arguments);
    snprintf(own, sizeof own, "%s%s", call, values);
    if (!name_difference(call, team, own))
        fs_shmem_give_up(call);

    /* No PE ends the job before the message is out. */
    TRY(call, farside_team_barrier(team));
    fs_shmem_end_job();
}

void *fs_shmem_allocate(const char *call, size_t count, size_t bytes)
{
    void *memory = calloc(count > 0 ? count : 1, bytes > 0 ? bytes : 1);
    if (memory == NULL)
        fs_shmem_fail(call, "there is no memory for %zu items of %zu bytes", count, bytes);
    return memory;
}
