#include "threads.h"

#include <pthread.h>

#include "suite.h"

struct worker {
    pthread_t thread;
    const struct window *w;
    int index;
    void (*body)(const struct window *w, int index);
};

static void *start(void *arg)
{
    const struct worker *worker = arg;
    note("thread %d", worker->index);
    worker->body(worker->w, worker->index);
    return NULL;
}

void run_threads(const struct window *w, int count, void (*body)(const struct window *, int))
{
    struct worker workers[THREADS];
    for (int i = 1; i < count; i++) {
        workers[i] = (struct worker){.w = w, .index = i, .body = body};
        if (pthread_create(&workers[i].thread, NULL, start, &workers[i]) != 0)
            bail_out(PLACE("pthread_create"), "failed for thread %d", i);
    }
    body(w, 0);
    for (int i = 1; i < count; i++)
        pthread_join(workers[i].thread, NULL);
}
