/*
 * A global exit has every PE flush its streams, whatever that is doing. The caller then exits as
 * any program does, and its last step is to abort the job. Each PE does that too, after a time, in
 * case the caller is held up or the launcher leaves the others running.
 */
#include "exit.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "team.h"

/* A PE that is stopped, or is reading a stream, does not answer. */
#define PATIENCE_NS 2000000000
#define LAST_SECONDS 5

static farside_service_t *service;

static void *end_later(void *status)
{
    for (unsigned left = LAST_SECONDS; left > 0;)
        left = sleep(left);
    farside_abort((int)(intptr_t)status);
}

static void begin_end(int status)
{
    pthread_t thread;
    const bool is_first = !fs_shmem_is_ending();
    fs_shmem_expect_end(status);
    if (is_first && pthread_create(&thread, NULL, end_later, (void *)(intptr_t)status) == 0)
        pthread_detach(thread);
}

/* The first flush cannot be held up by a thread that reads another stream. */
static void prepare_for_end(void *unused, const farside_call_t *call)
{
    (void)unused;
    begin_end(*(int *)call->arguments);
    fflush(stdout);
    fflush(NULL);
    *(bool *)call->result = true;
}

void fs_shmem_exit_open(const char *call)
{
    MUST(call, farside_service_open(fs_shmem_world.team, "OpenSHMEM", 1,
                                    (farside_function_t *[]){prepare_for_end}, NULL,
                                    FARSIDE_HANDLER_ANY_THREAD, &service));
}

void fs_shmem_exit_close(const char *call)
{
    TOGETHER(call, fs_shmem_world.team, farside_service_close(service), "()");
}

struct answers {
    bool *has_come; /* By PE. */
    int next;
};

static bool have_all_come(void *arg)
{
    struct answers *answers = arg;
    while (answers->next < fs_shmem_world.pes && answers->has_come[answers->next])
        answers->next++;
    return answers->next == fs_shmem_world.pes;
}

ROUTINE(void, shmem_global_exit, (int status))
{
    begin_end(status);
    static struct answers answers; /* One may still come while the process exits. */
    answers.has_come = fs_shmem_allocate(ROUTINE_NAME, (size_t)fs_shmem_world.pes, sizeof(bool));
    for (int pe = 0; pe < fs_shmem_world.pes; pe++) {
        if (farside_service_call(service, pe, 0, &status, sizeof status, &answers.has_come[pe],
                                 sizeof(bool), NULL) != FARSIDE_OK)
            answers.has_come[pe] = true;
    }
    if (fs_shmem_world.pes > 0)
        farside_am_wait(have_all_come, &answers, PATIENCE_NS);
    exit(status);
}
