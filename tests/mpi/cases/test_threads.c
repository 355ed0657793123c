/* MPI_THREAD_MULTIPLE. */
#include <pthread.h>

#include "harness.h"

#define THREADS 8

struct task {
    int index;
    void *shared;
};

static void in_threads(void *(*work)(void *task), void *shared)
{
    pthread_t threads[THREADS];
    struct task tasks[THREADS];
    for (int i = 0; i < THREADS; i++) {
        tasks[i] = (struct task){i, shared};
        CHECK_EQ(pthread_create(&threads[i], NULL, work, &tasks[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

#define WORDS 64

static void *get_and_flush(void *arg)
{
    const struct task *task = arg;
    const struct window *window = task->shared;
    for (int i = 0; i < rounds(1000); i++) {
        int word = (i + task->index) % WORDS, got = -1;
        MPI_Get(&got, 1, MPI_INT, job.right, at(window, job.right, (size_t)word * sizeof(int)), 1,
                MPI_INT, window->win);
        MPI_Win_flush(job.right, window->win);
        CHECK_EQ(got, word + job.right);
    }
    return NULL;
}

WINDOW_CASE(threads, each_threads_flush_completes_its_get)
{
    struct window window = window_open_locked(flavor, sizeof(int[WORDS]));
    for (int i = 0; i < WORDS; i++)
        ((int *)window.base)[i] = i + job.rank;
    window_settle(&window);
    in_threads(get_and_flush, &window);
    window_close_locked(&window);
}

struct counters {
    struct window window;
    MPI_Datatype common;
};

/* Adds 1 to word 0 and to a word of this thread's, through types that come and go. */
static void *add_with_own_types(void *arg)
{
    const struct task *task = arg;
    const struct counters *counters = task->shared;
    const struct window *window = &counters->window;
    for (int i = 0; i < rounds(500); i++) {
        int ones[2] = {1, 1}, olds[2];
        MPI_Datatype own;
        MPI_Request request;
        MPI_Type_vector(2, 1, task->index + 1, MPI_INT, &own);
        MPI_Type_commit(&own);
        MPI_Rget_accumulate(ones, 1, counters->common, olds, 2, MPI_INT, job.right,
                            at(window, job.right, 0), 1, own, MPI_SUM, window->win, &request);
        MPI_Type_free(&own);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQ(olds[1], i);
    }
    return NULL;
}

WINDOW_CASE(threads, threads_translate_types_and_wait_for_requests)
{
    struct counters counters = {.window = window_open_locked(flavor, sizeof(int[THREADS + 1]))};
    MPI_Type_contiguous(2, MPI_INT, &counters.common);
    MPI_Type_commit(&counters.common);
    in_threads(add_with_own_types, &counters);
    window_settle(&counters.window);

    CHECK_EQ(*(int *)counters.window.base, THREADS * rounds(500));
    MPI_Type_free(&counters.common);
    window_close_locked(&counters.window);
}

static void *use_own_windows(void *arg)
{
    const struct task *task = arg;
    MPI_Comm comm = ((MPI_Comm *)task->shared)[task->index];
    for (int i = 0; i < rounds(50); i++) {
        int *word, value = task->index * 1000 + i;
        MPI_Win win;
        MPI_Win_allocate(sizeof *word, 1, MPI_INFO_NULL, comm, &word, &win);
        MPI_Win_fence(0, win);
        MPI_Put(&value, 1, MPI_INT, job.right, 0, 1, MPI_INT, win);
        MPI_Win_fence(0, win);
        CHECK_EQ(*word, value);
        MPI_Win_free(&win);
    }
    return NULL;
}

CASE(threads, threads_make_windows_on_copies_of_one_communicator)
{
    MPI_Comm comms[THREADS];
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    in_threads(use_own_windows, comms);
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_free(&comms[i]);
}
