/*
 * Picks cases, runs them on every rank and prints TAP from rank 0. The verdicts travel through
 * the library under test, so a rank that saw a failure also says so in its exit status.
 */
#include <errno.h>
#include <fnmatch.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <time.h>

#include "runner.h"
#include "suite.h"

#define MAX_CASES 512
#define MAX_PATTERNS 16
#define TITLE_LENGTH 160
#define DEFAULT_BYTES (4 * KIB)

static const char usage[] =
    "Usage: suite [OPTION...] [PATTERN...]\n"
    "Runs the cases whose subject, name or subject/name matches a shell pattern, or all.\n"
    "  --list            print the cases that would run\n"
    "  --flavor PATTERN  only allocated, shared, malloc, mem_alloc, dynamic or\n"
    "                    dynamic_mem_alloc windows; repeatable\n"
    "  --memory KIND     put allocated, malloc and dynamic windows in device or managed memory\n"
    "  --mirror          reach the stand-in's device memory through a mirror, as a GPU's is\n"
    "  --except PATTERN  leave these cases out; repeatable\n"
    "  --seed N          repeat an earlier run's random choices\n"
    "  --full            run every round, however slow the route\n"
    "  --single          use the single thread level, not multiple\n"
    "  --stumble         sleep at random after calls, which makes rare orders of events common\n"
    "  --embed N         fork N ranks and start them with a bootstrap, not a launcher\n"
    "  --patience N      call a case hung after N seconds (60, or 900 if full; 0 for never)\n"
    "  --times           print how long each case took\n";

struct patterns {
    const char *items[MAX_PATTERNS];
    size_t count;
};

static struct {
    struct patterns cases, flavors, except;
    uint64_t seed;
    unsigned patience;
    int embedded_ranks;
    bool list, times;
} options;

struct suite suite = {.threads = true};

static const struct test_case *cases[MAX_CASES];
static size_t case_count;
static int smallest_node; /* In ranks. */
static int runs;
static bool failed;

/* Keeps the cases in the order of their files and lines, whatever the linker's was. */
void suite_register(const struct test_case *test)
{
    if (case_count == MAX_CASES)
        bail_out(PLACE("MAX_CASES"), "is too small");

    size_t i = case_count++;
    for (; i > 0; i--) {
        int order = strcmp(cases[i - 1]->file, test->file);
        if (order < 0 || (order == 0 && cases[i - 1]->line < test->line))
            break;
        cases[i] = cases[i - 1];
    }
    cases[i] = test;
}

bool shares_memory(int rank)
{
    for (int i = 0; i < farside_team_ranks(suite.node); i++) {
        if (farside_team_world_rank(suite.node, i) == rank)
            return true;
    }
    return false;
}

bool allows_shm(void)
{
    const char *drivers = getenv("FARSIDE_TRANSPORT");
    return drivers == NULL || strstr(drivers, "shm") != NULL;
}

bool setting_is(const char *name, const char *value)
{
    const char *actual = getenv(name);
    return actual != NULL && strcmp(actual, value) == 0;
}

static _Noreturn void refuse_usage(const char *problem, const char *value)
{
    fprintf(stderr, "suite: %s: %s\n%s", problem, value, usage);
    exit(2);
}

static void add_pattern(struct patterns *patterns, const char *pattern)
{
    if (patterns->count == MAX_PATTERNS)
        refuse_usage("one pattern too many", pattern);
    patterns->items[patterns->count++] = pattern;
}

static uint64_t parse_number(const char *text)
{
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 0);
    if (errno != 0 || end == text || *end != '\0' || *text == '-')
        refuse_usage("not a number", text);
    return number;
}

static enum memory parse_memory(const char *text)
{
    const enum memory memory = strcmp(text, "managed") == 0 ? IN_MANAGED : IN_DEVICE;
    if (strcmp(text, memory_name(memory)) != 0)
        refuse_usage("not a kind of memory", text);
    return memory;
}

static void parse_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"list", no_argument, NULL, 'l'},         {"flavor", required_argument, NULL, 'f'},
        {"memory", required_argument, NULL, 'm'}, {"mirror", no_argument, NULL, 'M'},
        {"except", required_argument, NULL, 'x'}, {"seed", required_argument, NULL, 's'},
        {"full", no_argument, NULL, 'F'},         {"single", no_argument, NULL, '1'},
        {"embed", required_argument, NULL, 'e'},  {"patience", required_argument, NULL, 'p'},
        {"times", no_argument, NULL, 't'},        {"stumble", no_argument, NULL, 'S'},
        {"help", no_argument, NULL, 'h'},         {NULL, 0, NULL, 0},
    };
    const char *patience = NULL;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    options.seed = (uint32_t)mix((uint64_t)now.tv_sec, (uint64_t)now.tv_nsec);

    for (int letter; (letter = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (letter == 'l')
            options.list = true;
        else if (letter == 'f')
            add_pattern(&options.flavors, optarg);
        else if (letter == 'm')
            suite.memory = parse_memory(optarg);
        else if (letter == 'M')
            suite.mirrors = true;
        else if (letter == 'x')
            add_pattern(&options.except, optarg);
        else if (letter == 's')
            options.seed = parse_number(optarg);
        else if (letter == 'F')
            suite.full = true;
        else if (letter == '1')
            suite.threads = false;
        else if (letter == 'S')
            suite.stumbles = true;
        else if (letter == 'e')
            options.embedded_ranks = (int)parse_number(optarg);
        else if (letter == 'p')
            patience = optarg;
        else if (letter == 't')
            options.times = true;
        else if (letter == 'h')
            exit(fputs(usage, stdout) < 0);
        else
            refuse_usage("bad option", argv[optind - 1]);
    }
    while (optind < argc)
        add_pattern(&options.cases, argv[optind++]);
    options.patience = suite.full ? 900 : 60;
    if (patience != NULL)
        options.patience = (unsigned)parse_number(patience);
}

/* "lock", for a case in test_lock.c. */
static void subject_of(const struct test_case *test, char subject[TITLE_LENGTH])
{
    const char *start = basename(test->file) + strlen("test_");
    snprintf(subject, TITLE_LENGTH, "%.*s", (int)strcspn(start, "."), start);
}

static bool matches(const char *pattern, const struct test_case *test)
{
    char subject[TITLE_LENGTH];
    char path[2 * TITLE_LENGTH];
    subject_of(test, subject);
    snprintf(path, sizeof path, "%s/%s", subject, test->name);
    if (test->needs & NEEDS_OWN_LAUNCH)
        return strcmp(pattern, test->name) == 0 || strcmp(pattern, path) == 0;
    return fnmatch(pattern, subject, 0) == 0 || fnmatch(pattern, test->name, 0) == 0 ||
           fnmatch(pattern, path, 0) == 0;
}

static bool any_matches(const struct patterns *patterns, const struct test_case *test)
{
    for (size_t i = 0; i < patterns->count; i++) {
        if (matches(patterns->items[i], test))
            return true;
    }
    return false;
}

static bool is_picked(const struct test_case *test)
{
    if (options.cases.count == 0 && (test->needs & NEEDS_OWN_LAUNCH))
        return options.list;
    if ((test->needs & (NEEDS_GPU | NEEDS_STAND_IN)) && suite.memory == IN_HOST)
        return false;
    return (options.cases.count == 0 || any_matches(&options.cases, test)) &&
           !any_matches(&options.except, test);
}

static unsigned flavors_matching(const char *pattern)
{
    unsigned flavors = 0;
    for (unsigned flavor = 1; flavor <= DYNAMIC_ON_HEAP; flavor <<= 1)
        flavors |= fnmatch(pattern, flavor_name(flavor), 0) == 0 ? flavor : 0;
    if (flavors == 0)
        refuse_usage("no flavour matches", pattern);
    return flavors;
}

/* A pattern that matches nothing is a mistake, and must not pass as an empty run. */
static void check_patterns(const struct patterns *patterns)
{
    for (size_t i = 0; i < patterns->count; i++) {
        bool found = false;
        for (size_t j = 0; j < case_count; j++)
            found |= matches(patterns->items[i], cases[j]);
        if (!found)
            refuse_usage("no case matches", patterns->items[i]);
    }
}

static const char *reason_to_skip(const struct test_case *test, enum flavor flavor)
{
    static char reason[64];
    if (test->ranks > (flavor == SHARED ? smallest_node : suite.ranks)) {
        snprintf(reason, sizeof reason, "needs %d ranks%s", test->ranks,
                 flavor == SHARED ? " that share memory" : "");
        return reason;
    }
    if ((test->needs & NEEDS_THREADS) && !suite.threads)
        return "needs the multiple thread level";
    if ((test->needs & NEEDS_PROGRESS_THREAD) && setting_is("FARSIDE_PROGRESS_THREAD", "0"))
        return "needs the progress thread";
    if ((test->needs & NEEDS_EMBEDDING) && options.embedded_ranks == 0)
        return "needs --embed";
    if ((test->needs & NEEDS_HOST_WINDOWS) && suite.memory != IN_HOST)
        return "is about windows in the host's memory";
    if ((test->needs & NEEDS_STAND_IN) && gpu_stand_in == NULL)
        return "needs the stand-in for CUDA";
    return NULL;
}

static void run_body(const struct test_case *test, enum flavor flavor)
{
    /* A case's choices don't depend on which others run. */
    suite.seed = mix(options.seed, flavor);
    for (const char *letter = test->name; *letter != '\0'; letter++)
        suite.seed = mix(suite.seed, (uint64_t)*letter);

    if (test->run != NULL) {
        test->run();
        return;
    }
    struct window *w = window_open((struct window_spec){
        .flavor = flavor,
        .bytes = test->bytes != 0 ? test->bytes : DEFAULT_BYTES,
        .options = {.name = "fixture", .hints = test->hints},
    });
    test->run_on(w);
    window_close(w);
}

static bool is_running(void)
{
    return farside_rank() >= 0 && !suite.exits_unfinalized;
}

/* `flavor` is 0 for a case without a window. */
static void run(const struct test_case *test, enum flavor flavor)
{
    static char title[2 * TITLE_LENGTH];
    char subject[TITLE_LENGTH];
    subject_of(test, subject);
    snprintf(title, sizeof title, "%s/%s%s%s", subject, test->name, flavor != 0 ? " on " : "",
             flavor != 0 ? flavor_name(flavor) : "");
    runs++;
    if (options.list) {
        printf("%s%s\n", title, test->needs & NEEDS_OWN_LAUNCH ? " (only when named)" : "");
        return;
    }

    uint64_t start = nanoseconds();
    int64_t failures = 0;
    check_begin(title);
    watchdog_wind(options.patience);
    suite.skipped = reason_to_skip(test, flavor);
    if (!is_running())
        bail_out(PLACE("an earlier case"), "has finalized, so it needs a launch to itself");
    if (suite.skipped == NULL) {
        run_body(test, flavor);
        failures = is_running() ? sum_over(suite.world, check_failures()) : 0;
    }
    failures |= check_failures();
    failed |= failures != 0;

    if (suite.rank != 0)
        return;
    if (failures == 0 && suite.skipped != NULL)
        printf("ok %d - %s # SKIP %s\n", runs, title, suite.skipped);
    else
        printf("%s %d - %s\n", failures == 0 ? "ok" : "not ok", runs, title);
    if (options.times)
        printf("# %.3f s for %s\n", 1e-9 * (double)(nanoseconds() - start), title);
}

static void idle(void *arg)
{
    void (*on_idle)(void) = ((struct suite *)arg)->on_idle;
    if (on_idle != NULL)
        on_idle();
}

static void start_job(void)
{
    farside_init_options_t init = {
        .size = sizeof init,
        .thread_level = suite.threads ? FARSIDE_THREAD_MULTIPLE : FARSIDE_THREAD_SINGLE,
    };
    if (options.embedded_ranks > 0) {
        init.bootstrap = embed(options.embedded_ranks);
        init.idle = idle;
        init.idle_arg = &suite;
    }
    /* Most errors here are provoked, and a failed check quotes the message anyway. */
    setenv("FARSIDE_LOG", "none", 0);
    watchdog_install();
    watchdog_wind(options.patience);
    for (size_t i = 0; i < case_count; i++) {
        if (cases[i]->prepare != NULL && is_picked(cases[i]))
            cases[i]->prepare();
    }
    failed = check_failures() != 0;
    if (suite.memory != IN_HOST)
        gpu_load();
    MUST(farside_init(&init));
    if (suite.memory != IN_HOST)
        gpu_choose(farside_rank());

    suite.rank = farside_rank();
    suite.ranks = farside_ranks();
    suite.world = farside_team_world();
    MUST(farside_team_split_shared(suite.world, &suite.node));
    suite.has_neighbours = farside_team_ranks(suite.node) > 1;
    smallest_node = farside_team_ranks(suite.node);
    MUST(farside_team_allreduce(suite.world, &smallest_node, 1, FARSIDE_INT32, FARSIDE_OP_MIN,
                                &smallest_node));
    MUST(farside_team_broadcast(suite.world, 0, &options.seed, sizeof options.seed));
    if (suite.rank == 0)
        printf("TAP version 13\n# %d ranks, --seed %" PRIu64 "\n", suite.ranks, options.seed);
}

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

/* Without the last finalize, the networks' libraries are never asked to free what they hold. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void)
{
    return suite.exits_unfinalized;
}
#endif

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    parse_options(argc, argv);
    check_patterns(&options.cases);
    check_patterns(&options.except);
    unsigned flavors = options.flavors.count == 0 ? UINT_MAX : 0;
    for (size_t i = 0; i < options.flavors.count; i++)
        flavors |= flavors_matching(options.flavors.items[i]);
    if (suite.memory != IN_HOST)
        flavors &= ON_MALLOC | DYNAMIC | (suite.memory == IN_DEVICE ? ALLOCATED : 0);
    if (!options.list)
        start_job();

    for (size_t i = 0; i < case_count; i++) {
        const struct test_case *test = cases[i];
        if (!is_picked(test))
            continue;
        if (test->run != NULL)
            run(test, 0);
        for (unsigned flavor = 1; test->run_on != NULL && flavor <= DYNAMIC_ON_HEAP; flavor <<= 1) {
            if (flavor & flavors & (test->flavors != 0 ? test->flavors : UINT_MAX))
                run(test, flavor);
        }
    }
    if (options.list)
        return EXIT_SUCCESS;

    check_begin("finalize");
    watchdog_wind(options.patience);
    if (is_running())
        MUST(farside_finalize());
    if (suite.rank == 0)
        printf("1..%d\n", runs);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
