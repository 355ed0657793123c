/*
 * usage: hosts N soak --hosts=N results|faults|endurance FIRST_SEED SEEDS STEPS
 *
 * Makes a legal program from each seed, runs it as a job of its own, and checks it against a model.
 * The seed also picks the ranks, the threads, and those of Farside's settings that are not set.
 *
 * SOAK_SCALE=K runs K times as many seeds, or makes an endurance run K times as long.
 */
#include <inttypes.h>

#include "model.h"
#include "modes.h"

#define A_WEEK (7 * 24 * 3600) /* Each step has a time limit of its own. */

struct mode {
    const char *name, *promise;
    void (*run)(const struct scenario *scenario);
    int least_ranks, most_ranks, least_threads;
};

static const struct mode modes[] = {
    {"results", "programs_read_what_the_model_says", check_results, 2, MOST_RANKS, 1},
    {"faults", "survivors_get_their_memory_back_and_go_on", check_recovery, 3, 6, 1},
    {"endurance", "a_long_program_does_not_grow", check_endurance, 4, 4, 2},
};

static const struct mode *mode;
static struct scenario scenario;
static uint64_t last_seed;
static long operations[ROUTES];

static void pick_setting(const char *name, size_t count, const char *const *values)
{
    CHECK(setenv(name, values[below(&scenario.dice, count)], 0) == 0);
}

/* UCX 1.13 aborts when it cannot acknowledge an emulated put of a rank that has died. */
static bool must_avoid_native_puts(void)
{
    return mode->run == check_recovery && fault_of(scenario.seed) != STOP &&
           getenv("PUTS_ARE_OLD_UCXS") != NULL;
}

static void pick_settings(void)
{
    const char *native = hosts > 1 && !must_avoid_native_puts() ? "native" : "auto";
    pick_setting("FARSIDE_RMA", 5, (const char *[]){"auto", "auto", native, native, "am"});
    pick_setting("FARSIDE_CROSS_MEMORY", 3, (const char *[]){"auto", "always", "never"});
    pick_setting("FARSIDE_PROGRESS_THREAD", 4, (const char *[]){"0", "1", "1", "1"});
    pick_setting("FARSIDE_STATS", 4, (const char *[]){"1", "0", "0", "0"});
}

static void be_rank(void)
{
    pick_settings();
    if (rank == 0)
        fprintf(stderr,
                "seed %" PRIu64 ": %d ranks of %d threads, FARSIDE_RMA=%s, FARSIDE_CROSS_MEMORY=%s,"
                " FARSIDE_PROGRESS_THREAD=%s; to replay it: soak --hosts=%d %s %" PRIu64 " 1 %ld\n",
                scenario.seed, ranks, scenario.threads, getenv("FARSIDE_RMA"),
                getenv("FARSIDE_CROSS_MEMORY"), getenv("FARSIDE_PROGRESS_THREAD"), hosts,
                mode->name, scenario.seed, scenario.steps);
    meet();
    mode->run(&scenario);
}

/* Returns the number of ranks. Small jobs are the most common, since they get the most done. */
static int prepare(uint64_t seed)
{
    scenario.seed = seed;
    scenario.dice = dice_for((struct dice){seed}, (uint64_t)hosts);
    scenario.threads = between(&scenario.dice, mode->least_threads, MOST_THREADS);
    if (one_in(&scenario.dice, 4))
        scenario.threads = mode->least_threads;
    reset_model();
    const int choices = mode->most_ranks - mode->least_ranks + 1;
    return mode->least_ranks + (int)size_up_to(&scenario.dice, (size_t)choices) - 1;
}

/* It runs in the ranks' parent, after each job that has passed. */
static bool prepare_next(void)
{
    for (int route = 0; route < ROUTES; route++)
        operations[route] += atomic_load(&model->operations[route]);
    if (scenario.seed < last_seed) {
        ranks = prepare(scenario.seed + 1);
        return true;
    }
    for (int route = 0; route < ROUTES; route++)
        fprintf(stderr, "note: %ld operations took the %s route\n", operations[route],
                farside_route_name((farside_route_t)route));
    return false;
}

static _Noreturn void refuse(void)
{
    fprintf(stderr, "usage: soak --hosts=N results|faults|endurance FIRST_SEED SEEDS STEPS\n"
                    "The numbers are positive, and so is SOAK_SCALE if it is set.\n");
    exit(2);
}

static long positive(const char *text)
{
    char *end;
    const long number = strtol(text, &end, 10);
    if (number <= 0 || *end != '\0')
        refuse();
    return number;
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 6 && i < COUNT_OF(modes); i++)
        mode = strcmp(argv[2], modes[i].name) == 0 ? &modes[i] : mode;
    if (mode == NULL || strncmp(argv[1], "--hosts=", 8) != 0)
        refuse();

    const char *scale_text = getenv("SOAK_SCALE");
    const long scale = scale_text != NULL ? positive(scale_text) : 1;
    const bool is_long = mode->run == check_endurance;
    const uint64_t first_seed = (uint64_t)positive(argv[3]);
    hosts = (int)positive(argv[1] + 8);
    last_seed = first_seed + (uint64_t)(positive(argv[4]) * (is_long ? 1 : scale)) - 1;
    scenario.steps = positive(argv[5]) * (is_long ? scale : 1);

    const struct trial trials[] = {
        {mode->promise, be_rank, prepare(first_seed), A_WEEK, .repeat = prepare_next},
        {0},
    };
    return run_trials(1, argv, (const struct trial *const[]){trials, NULL});
}
