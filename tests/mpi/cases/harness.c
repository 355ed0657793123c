#include "harness.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct job job;

static struct test_case *cases, **last = &cases;
static atomic_int failures;
static const char *skipped;

void add_case(struct test_case *test)
{
    *last = test;
    last = &test->next;
}

void check_equal(long long actual, long long expected, const char *what, const char *file, int line)
{
    if (actual != expected && failures++ < 5)
        fprintf(stderr, "%s:%d: on rank %d, %s is %lld, not %lld\n", file, line, job.rank, what,
                actual, expected);
}

int class_of(int code)
{
    int class = -1;
    MPI_Error_class(code, &class);
    return class;
}

void skip(const char *reason)
{
    skipped = reason;
}

int rounds(int count)
{
    return job.full ? count : count / 10;
}

static void wait_yielding(MPI_Request *request)
{
    int done;
    while (MPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
        sched_yield();
}

void meet(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    wait_yielding(&request);
}

void *zeroed(size_t bytes)
{
    void *memory = calloc(bytes + 1, 1);
    if (memory == NULL) {
        fprintf(stderr, "no memory for %zu bytes\n", bytes);
        abort();
    }
    return memory;
}

const char *window_hint(MPI_Win win, const char *key)
{
    static char value[64];
    MPI_Info info;
    int found;
    MPI_Win_get_info(win, &info);
    MPI_Info_get(info, key, sizeof value - 1, value, &found);
    MPI_Info_free(&info);
    return found ? value : "";
}

MPI_Info info_with(const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

struct window window_open(enum flavor flavor, size_t bytes)
{
    struct window window = {.flavor = flavor,
                            .starts = zeroed((size_t)job.ranks * sizeof(MPI_Aint))};
    MPI_Aint size = (MPI_Aint)bytes, start;
    MPI_Request request;

    switch (flavor) {
    case ALLOCATED:
        MPI_Win_allocate(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.base, &window.win);
        break;
    case SHARED:
        MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.base, &window.win);
        break;
    case CREATED:
        window.base = zeroed(bytes);
        MPI_Win_create(window.base, size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
        break;
    case CREATED_ON_ALLOC_MEM:
        MPI_Alloc_mem(size, MPI_INFO_NULL, &window.base);
        memset(window.base, 0, bytes);
        MPI_Win_create(window.base, size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
        break;
    default:
        window.base = zeroed(bytes);
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
        MPI_Win_attach(window.win, window.base, size);
        MPI_Get_address(window.base, &start);
        MPI_Iallgather(&start, 1, MPI_AINT, window.starts, 1, MPI_AINT, MPI_COMM_WORLD, &request);
        wait_yielding(&request);
    }
    CHECK(*window_hint(window.win, "farside_version") != '\0');
    return window;
}

void window_close(struct window *window)
{
    MPI_Win_free(&window->win);
    CHECK(window->win == MPI_WIN_NULL);
    if (window->flavor == CREATED_ON_ALLOC_MEM)
        MPI_Free_mem(window->base);
    else if (window->flavor == CREATED || window->flavor == DYNAMIC)
        free(window->base);
    free(window->starts);
}

struct window window_open_locked(enum flavor flavor, size_t bytes)
{
    struct window window = window_open(flavor, bytes);
    MPI_Win_lock_all(0, window.win);
    return window;
}

void window_close_locked(struct window *window)
{
    MPI_Win_unlock_all(window->win);
    window_close(window);
}

void window_settle(const struct window *window)
{
    MPI_Win_flush_all(window->win);
    MPI_Win_sync(window->win);
    meet();
    MPI_Win_sync(window->win);
}

static int reported, failed;

static void report(const char *name, const char *variant)
{
    int mine = atomic_exchange(&failures, 0), all = 0;
    MPI_Request request;
    MPI_Iallreduce(&mine, &all, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    wait_yielding(&request);

    failed += all > 0;
    if (job.rank == 0) {
        printf("%sok %d - %s%s%s%s\n", all > 0 ? "not " : "", ++reported, name, variant,
               skipped != NULL ? " # SKIP " : "", skipped != NULL ? skipped : "");
        fflush(stdout);
    }
    skipped = NULL;
}

static void run(const struct test_case *test)
{
    static const char *const names[FLAVORS] = {
        ", allocated", ", created", ", created on MPI_Alloc_mem", ", dynamic", ", shared"};

    if (test->run != NULL) {
        test->run();
        report(test->name, "");
        return;
    }
    for (enum flavor flavor = 0; flavor < (job.one_node ? FLAVORS : SHARED); flavor++) {
        test->run_on(flavor);
        report(test->name, names[flavor]);
    }
}

static void describe_job(void)
{
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    job.left = (job.rank + job.ranks - 1) % job.ranks;
    job.right = (job.rank + 1) % job.ranks;

    MPI_Comm node;
    int neighbors;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbors);
    MPI_Comm_free(&node);
    job.one_node = neighbors == job.ranks;
}

int main(int argc, char **argv)
{
    job.full = argc > 1 && strcmp(argv[1], "--full") == 0;
    int first = 1 + job.full;
    if (argc <= first) {
        fprintf(stderr, "usage: %s [--full] GROUP [PART-OF-A-NAME]\n", argv[0]);
        return 2;
    }
    const char *group = argv[first], *only = argc > first + 1 ? argv[first + 1] : "";

    int level = strcmp(group, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, provided;
    MPI_Init_thread(&argc, &argv, level, &provided);
    CHECK(provided >= level);
    describe_job();

    int selected = 0;
    for (const struct test_case *test = cases; test != NULL; test = test->next) {
        if (strcmp(test->group, group) == 0 && strstr(test->name, only) != NULL) {
            run(test);
            selected++;
        }
    }
    if (job.rank == 0)
        printf("1..%d\n", reported);
    MPI_Finalize();
    return failed > 0 || selected == 0;
}
