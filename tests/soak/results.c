/* The modes in which nothing goes wrong. */
#include <dirent.h>

#include "mail.h"
#include "modes.h"
#include "step.h"

#define WARM_UP_SHARE 4 /* The first quarter of a long run may grow. */
#define SLACK_BYTES ((long)16 << 20)

struct usage {
    long resident_bytes, descriptors;
};

void join_job(const struct scenario *scenario)
{
    watch_for_crashes_and_hangs();
    thread_level = scenario->threads > 1 ? FARSIDE_THREAD_MULTIPLE : FARSIDE_THREAD_SINGLE;
    MUST(start());
    register_handlers();
}

static void run_until(struct program *program, long steps)
{
    while (program->steps < steps)
        take_step(program);
}

void check_results(const struct scenario *scenario)
{
    struct dice dice = scenario->dice;
    const struct cast cast = {.windows = between(&dice, 1, MOST_WINDOWS),
                              .threads = scenario->threads};
    join_job(scenario);
    struct program *program = begin_program(dice, cast, NOBODY);
    run_until(program, scenario->steps);
    end_program(program);
    MUST(farside_finalize());
}

static void touch(const volatile char *memory, size_t bytes)
{
    for (size_t at = 0; memory != NULL && at < bytes; at += (size_t)getpagesize())
        (void)memory[at];
}

/* Memory becomes resident as the program first uses it, which must not look like growth. */
static void touch_all(const struct program *program)
{
    for (int i = 0; i < program->actor_count; i++)
        poison(program->actors[i].arena, ARENA_BYTES);
    for (int i = 0; i < program->window_count; i++) {
        for (int target = 0; target < program->ranks; target++) {
            const struct segment *segment = &program->windows[i].segments[target];
            touch(segment->base, segment->plots[PLOTS]);
            touch(segment->shadow->bytes, MOST_SEGMENT_BYTES);
        }
    }
}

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

void check_endurance(const struct scenario *scenario)
{
    const struct cast cast = {
        .windows = MOST_WINDOWS, .threads = scenario->threads, .is_brisk = true};
    join_job(scenario);
    struct program *program = begin_program(scenario->dice, cast, NOBODY);
    touch_all(program);
    barrier(program);

    run_until(program, scenario->steps / WARM_UP_SHARE);
    const struct usage warm = measure();
    run_until(program, scenario->steps);
    const struct usage end = measure();
    fprintf(stderr, "note: rank %d went from %ld to %ld KiB, and from %ld to %ld descriptors\n",
            rank, warm.resident_bytes >> 10, end.resident_bytes >> 10, warm.descriptors,
            end.descriptors);
    CHECK(end.descriptors <= warm.descriptors + 1); /* The search for dead ranks opens one. */
#ifndef __SANITIZE_ADDRESS__                        /* It keeps what has been freed. */
    CHECK(end.resident_bytes <= warm.resident_bytes + SLACK_BYTES);
#endif
    end_program(program);
    MUST(farside_finalize());
}
