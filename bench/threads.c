/* The put rate of one thread and of two. The rows are in two lanes, each with its own context. */
#include <pthread.h>
#include <sched.h>

#include "bench.h"

struct lane {
    const struct trial *trial;
    size_t index;
};

static void *put_lane(void *arg)
{
    const struct lane *lane = arg;
    const struct trial *trial = lane->trial;
    farside_win_t *view = trial->views[lane->index];
    for (uint64_t i = trial->iterations; i > 0; i--) {
        for (size_t visit = 0; visit < SCATTERED_ROWS; visit++) {
            size_t row = lane->index * SCATTERED_ROWS + scattered_row(visit);
            must(farside_put(view, trial->target, trial->disp + row * trial->shape.stride,
                             trial->buffer + row * WORD, WORD));
        }
        must(farside_win_flush(view, trial->target));
    }
    return NULL;
}

void put_on_one_thread(struct trial *trial)
{
    for (size_t index = 0; index < LANES; index++)
        put_lane(&(struct lane){trial, index});
}

/* A rank is usually bound to one core, so the second thread may have any CPU but the first's. */
static bool start_elsewhere(pthread_t *thread, struct lane *lane)
{
    cpu_set_t others;
    CPU_ZERO(&others);
    for (int cpu = 0, own = sched_getcpu(); cpu < CPU_SETSIZE; cpu++) {
        if (cpu != own)
            CPU_SET(cpu, &others);
    }

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    bool started = pthread_attr_setaffinity_np(&attributes, sizeof others, &others) == 0 &&
                   pthread_create(thread, &attributes, put_lane, lane) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

void put_on_two_threads(struct trial *trial)
{
    pthread_t thread;
    struct lane second = {trial, 1};
    if (!start_elsewhere(&thread, &second) && pthread_create(&thread, NULL, put_lane, &second) != 0)
        fail("cannot start a second thread");
    put_lane(&(struct lane){trial, 0});
    pthread_join(thread, NULL);
}
