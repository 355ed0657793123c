/*
 * usage: hosts N env SOAK_OPERATIONS=COUNT soak --hosts=N
 *
 * Threads on all ranks make random operations on three flavours of window. Each thread has a slice
 * of every segment to itself, and checks every byte that it reads against a model. All of them add
 * to one counter in each segment.
 */
#include <dirent.h>
#include <pthread.h>

#include "job.h"

#define RANKS 4
#define THREADS 2
#define FLAVORS 3
#define CELLS 256 /* In a slice. A batch uses each at most once, so it is free of races. */
#define CELL_WORDS 32
#define SLICE_WORDS ((size_t)CELLS * CELL_WORDS)
#define COUNTER (SLICE_WORDS * RANKS * THREADS)
#define SEGMENT_BYTES ((COUNTER + 1) * 8)
#define PHASES 10
#define SLACK_BYTES ((long)16 << 20)

struct worker {
    pthread_t thread;
    int index;
    uint64_t random, batches;
    farside_win_t *views[FLAVORS];
    uint64_t added[FLAVORS][RANKS];
    uint64_t model[FLAVORS][RANKS][SLICE_WORDS];
    uint64_t sources[SLICE_WORDS], results[SLICE_WORDS], expected[SLICE_WORDS];
};

static struct worker workers[THREADS];
static farside_win_t *windows[FLAVORS];
static uint64_t starts[FLAVORS][RANKS];
static farside_type_t *every_other;
static const uint64_t one = 1;

static uint64_t draw(struct worker *worker)
{
    worker->random = worker->random * 6364136223846793005U + 1442695040888963407U;
    return worker->random >> 20;
}

enum kind {
    PUT,
    STRIDED_PUT,
    GET,
    ADD,
    SWAP_MANY,
    COMPARE_AND_SWAP,
    COUNT,
    KINDS
};

static void operate(struct worker *worker, int flavor, int target, size_t first)
{
    farside_win_t *win = worker->views[flavor];
    const size_t words = 1 + draw(worker) % (CELL_WORDS / 2);
    const size_t slice = (size_t)rank * THREADS + (size_t)worker->index;
    const uint64_t disp = starts[flavor][target] + 8 * (slice * SLICE_WORDS + first);
    uint64_t *model = &worker->model[flavor][target][first];
    uint64_t *source = &worker->sources[first];
    uint64_t *result = &worker->results[first];
    uint64_t *expected = &worker->expected[first];
    for (size_t i = 0; i < words; i++)
        source[i] = draw(worker) * 0x10001000001U;

    switch ((enum kind)(draw(worker) % KINDS)) {
    case PUT:
        OK(farside_put(win, target, disp, source, 8 * words));
        memcpy(model, source, 8 * words);
        break;
    case STRIDED_PUT:
        OK(farside_put_typed(win, target, disp, farside_layout(words, every_other), source,
                             farside_layout(words, FARSIDE_UINT64), NULL));
        for (size_t i = 0; i < words; i++)
            model[2 * i] = source[i];
        break;
    case GET:
        OK(farside_get(win, target, disp, result, 16 * words));
        memcpy(expected, model, 16 * words);
        break;
    case ADD:
        OK(farside_accumulate(win, target, disp, source, words, FARSIDE_UINT64, FARSIDE_OP_SUM));
        for (size_t i = 0; i < words; i++)
            model[i] += source[i];
        break;
    case SWAP_MANY:
        OK(farside_get_accumulate(win, target, disp, source, words, FARSIDE_UINT64,
                                  FARSIDE_OP_REPLACE, result));
        memcpy(expected, model, 8 * words);
        memcpy(model, source, 8 * words);
        break;
    case COMPARE_AND_SWAP:
        source[1] = *model + words % 2;
        OK(farside_compare_and_swap(win, target, disp, &source[1], source, FARSIDE_UINT64, result));
        *expected = *model;
        *model = words % 2 == 0 ? *source : *model;
        break;
    default:
        OK(farside_accumulate(win, target, starts[flavor][target] + 8 * COUNTER, &one, 1,
                              FARSIDE_UINT64, FARSIDE_OP_SUM));
        worker->added[flavor][target]++;
    }
}

/* After its batches it reads back each slice whole. */
static void *work(void *arg)
{
    struct worker *worker = arg;
    for (uint64_t batch = 0; batch < worker->batches; batch++) {
        int flavor = (int)(draw(worker) % FLAVORS);
        for (size_t cell = 0; cell < CELLS; cell++)
            operate(worker, flavor, (int)(draw(worker) % RANKS), cell * CELL_WORDS);
        OK(farside_win_flush_all(worker->views[flavor]));
        CHECK(memcmp(worker->results, worker->expected, sizeof worker->results) == 0);
    }

    const size_t slice = (size_t)rank * THREADS + (size_t)worker->index;
    for (int i = 0; i < FLAVORS * RANKS; i++) {
        const int flavor = i / RANKS;
        const int target = i % RANKS;
        OK(farside_get(worker->views[flavor], target,
                       starts[flavor][target] + 8 * slice * SLICE_WORDS, worker->results,
                       sizeof worker->results));
        OK(farside_win_flush(worker->views[flavor], target));
        CHECK(memcmp(worker->results, worker->model[flavor][target], sizeof worker->results) == 0);
    }
    memcpy(worker->expected, worker->results, sizeof worker->results);
    return NULL;
}

static void check_counters(uint64_t *const *segments)
{
    uint64_t added[FLAVORS][RANKS] = {{0}};
    for (int i = 0; i < THREADS * FLAVORS * RANKS; i++)
        added[i / RANKS % FLAVORS][i % RANKS] +=
            workers[i / RANKS / FLAVORS].added[i / RANKS % FLAVORS][i % RANKS];
    OK(farside_team_allreduce(farside_team_world(), added, sizeof added / 8, FARSIDE_UINT64,
                              FARSIDE_OP_SUM, added));
    for (int flavor = 0; flavor < FLAVORS; flavor++) {
        OK(farside_win_sync(windows[flavor]));
        CHECK(segments[flavor][COUNTER] == added[flavor][rank]);
    }
    OK(farside_team_barrier(farside_team_world()));
}

struct usage {
    long resident_bytes, descriptors;
};

static struct usage measure(void)
{
    char pages[32] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    CHECK(file != NULL && fscanf(file, "%*s %31s", pages) == 1 && fclose(file) == 0);
    struct usage usage = {strtol(pages, NULL, 10) * getpagesize(), 0};

    DIR *folder = opendir("/proc/self/fd");
    CHECK(folder != NULL);
    while (readdir(folder) != NULL)
        usage.descriptors++;
    closedir(folder);
    return usage;
}

static void make_windows(uint64_t **segments)
{
    static uint64_t own[2][COUNTER + 1];
    const uint64_t attached = (uintptr_t)own[1];
    void *base;
    farside_team_t *world = farside_team_world();
    OK(farside_win_allocate(world, SEGMENT_BYTES, 1, NULL, &base, &windows[0]));
    OK(farside_win_create(world, own[0], SEGMENT_BYTES, 1, NULL, &windows[1]));
    OK(farside_win_create_dynamic(world, NULL, &windows[2]));
    OK(farside_win_attach(windows[2], own[1], SEGMENT_BYTES));
    OK(farside_team_allgather(world, &attached, sizeof attached, starts[2]));
    segments[0] = base;
    segments[1] = own[0];
    segments[2] = own[1];
}

/* The first thread shares the default context with the progress thread. */
static void prepare_worker(struct worker *worker, int index, uint64_t operations)
{
    const uint64_t per_batch_everywhere = (uint64_t)CELLS * PHASES * RANKS * THREADS;
    farside_ctx_t *context = NULL;
    if (index > 0)
        OK(farside_ctx_create(&context));
    worker->index = index;
    worker->random = (uint64_t)rank * THREADS + (uint64_t)index;
    worker->batches = (operations + per_batch_everywhere - 1) / per_batch_everywhere;
    for (int flavor = 0; flavor < FLAVORS; flavor++)
        OK(farside_win_view(windows[flavor], context, &worker->views[flavor]));
}

static void run_phase(void)
{
    for (int flavor = 0; flavor < FLAVORS; flavor++)
        OK(farside_win_lock_all(windows[flavor], 0));
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(workers[i].thread, NULL) == 0);
    for (int flavor = 0; flavor < FLAVORS; flavor++)
        OK(farside_win_unlock_all(windows[flavor]));
}

static void soak_leaves_no_wrong_byte_and_does_not_grow(void)
{
    const char *operations = getenv("SOAK_OPERATIONS");
    uint64_t *segments[FLAVORS];
    CHECK(operations != NULL);
    thread_level = FARSIDE_THREAD_MULTIPLE;
    OK(start());
    OK(farside_type_resized(0, 16, FARSIDE_UINT64, &every_other));
    OK(farside_type_commit(every_other));
    make_windows(segments);
    for (int i = 0; i < THREADS; i++)
        prepare_worker(&workers[i], i, strtoull(operations, NULL, 10));

    struct usage warm = {0};
    for (int phase = 0; phase < PHASES; phase++) {
        run_phase();
        check_counters(segments);
        warm = phase == 1 ? measure() : warm;
    }
    struct usage end = measure();
    fprintf(stderr, "note: rank %d went from %ld to %ld KiB, and from %ld to %ld descriptors\n",
            rank, warm.resident_bytes >> 10, end.resident_bytes >> 10, warm.descriptors,
            end.descriptors);
    CHECK(end.descriptors <= warm.descriptors + 1); /* A survey holds one for a moment. */
#ifndef __SANITIZE_ADDRESS__                        /* It keeps what has been freed. */
    CHECK(end.resident_bytes <= warm.resident_bytes + SLACK_BYTES);
#endif
    OK(farside_type_free(every_other));
    OK(farside_finalize());
}

int main(int argc, char **argv)
{
    static const struct trial trials[] = {
        {TRIAL(soak_leaves_no_wrong_byte_and_does_not_grow), .ranks = RANKS, .seconds = 3000},
        {0},
    };
    return run_trials(argc, argv, (const struct trial *const[]){trials, NULL});
}
