/* The command line of farside-bench, and the order of a run. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define ROUNDS 9
#define ROUND_NS 20000000
#define SWEEP_ROUND_NS 3000000
#define SWEEP_SPAN (64 * MIB)
#define QUICK_SWEEP_SPAN (MIB / 4)

static const char usage[] =
    "Usage: LAUNCHER -n 2 farside-bench [OPTION...] [CASE...]\n"
    "\n"
    "Prints a line \"CASE nanoseconds\" for each case named. With none, it runs them all, and\n"
    "prints a table with the raw limit of each. Bind each rank to a core of its own.\n"
    "\n"
    "  --flavor NAME  the window: allocated (the default), created or dynamic\n"
    "  --sweep        double the size up to 64 MiB; a line is then \"CASE bytes nanoseconds\"\n"
    "  --table        print the table for named cases too\n"
    "  --json         print the table as JSON\n"
    "  --rounds N     take the median of N rounds (default 9)\n"
    "  --quick        run each case just enough to check its data\n"
    "  --list         list the cases\n"
    "  --help         print this text\n";

static const struct bench_case *case_named(const char *name, bool sweep)
{
    for (const struct bench_case *of = cases; of->name != NULL; of++) {
        if (strcmp(of->name, name) != 0)
            continue;
        if (sweep && !of->sweeps)
            fail("%s has only one size; --list marks the cases that sweep", name);
        return of;
    }
    fail("there is no case \"%s\"; --list shows them", name);
}

static farside_flavor_t parse_flavor(const char *name)
{
    for (size_t flavor = 0; flavor < COUNT_OF(flavor_names); flavor++) {
        if (flavor_names[flavor] != NULL && strcmp(flavor_names[flavor], name) == 0)
            return (farside_flavor_t)flavor;
    }
    fail("--flavor must be allocated, created or dynamic, not \"%s\"", name);
}

static unsigned parse_rounds(const char *text)
{
    char *end = NULL;
    long rounds = strtol(text, &end, 10);
    if (*end != '\0' || rounds < 1 || rounds > MAX_ROUNDS)
        fail("--rounds must be from 1 to %d, not \"%s\"", MAX_ROUNDS, text);
    return (unsigned)rounds;
}

static void list_cases(void)
{
    for (const struct bench_case *of = cases; of->name != NULL; of++) {
        printf("%-16s%s", of->name, of->summary);
        if (of->unit != NULL)
            printf(", in %s", of->unit);
        puts(of->sweeps ? " (sweeps)" : "");
    }
}

/* Leaves `optind` at the first case. */
static void parse_options(int argc, char **argv, struct session *session, struct report *report)
{
    static const struct option options[] = {
        {"flavor", required_argument, NULL, 'f'},
        {"sweep", no_argument, NULL, 's'},
        {"table", no_argument, NULL, 't'},
        {"json", no_argument, NULL, 'j'},
        {"rounds", required_argument, NULL, 'r'},
        {"quick", no_argument, NULL, 'q'},
        {"list", no_argument, NULL, 'l'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (option) {
        case 'f':
            session->flavor = parse_flavor(optarg);
            break;
        case 's':
            report->sizes = true;
            break;
        case 't':
        case 'j':
            report->format = option == 't' ? TABLE : JSON;
            break;
        case 'r':
            session->rounds = parse_rounds(optarg);
            break;
        case 'q':
            session->quick = true;
            break;
        case 'l':
            list_cases();
            exit(EXIT_SUCCESS);
        case 'h':
            fputs(usage, stdout);
            exit(EXIT_SUCCESS);
        default:
            fail("--help lists the options");
        }
    }

    if (session->rounds == 0)
        session->rounds = session->quick ? 1 : ROUNDS;
    session->round_ns = report->sizes ? SWEEP_ROUND_NS : ROUND_NS;
    if (report->format == LINES && optind == argc)
        report->format = TABLE;
    for (int i = optind; i < argc; i++)
        case_named(argv[i], report->sizes);
}

static void run_size(const struct session *session, struct report *report,
                     const struct bench_case *of, struct shape shape)
{
    struct result result = measure(session, of, shape, report->format != LINES);
    if (session->rank == 0)
        report_result(report, &result);
}

/* A sweep doubles the rows of a strided shape, or else the length of the one block. */
static void run_case(const struct session *session, struct report *report,
                     const struct bench_case *of)
{
    struct shape shape = of->shape;
    if (!report->sizes) {
        run_size(session, report, of, shape);
        return;
    }

    size_t span = session->quick ? QUICK_SWEEP_SPAN : SWEEP_SPAN;
    size_t *size = shape.stride != 0 ? &shape.rows : &shape.bytes;
    *size = shape.stride == 0 && of->effect == SUMS ? WORD : 1;
    for (; shape_span(shape) <= span + WORD; *size *= 2)
        run_size(session, report, of, shape);
}

int main(int argc, char **argv)
{
    struct session session = {.flavor = FARSIDE_FLAVOR_ALLOCATED};
    struct report report = {.format = LINES};
    parse_options(argc, argv, &session, &report);

    farside_init_options_t init = {.size = sizeof init};
    for (int i = optind; i < argc; i++) {
        if (case_named(argv[i], report.sizes)->threaded)
            init.thread_level = FARSIDE_THREAD_MULTIPLE;
    }
    must(farside_init(&init));
    int ranks = farside_ranks();
    if (ranks != 2) {
        must(farside_finalize());
        fail("it needs 2 ranks, not %d: try \"mpirun -n 2 --bind-to core farside-bench\"", ranks);
    }
    session_open(&session);
    if (session.rank == 0)
        report_begin(&report, &session);

    for (int i = optind; i < argc; i++)
        run_case(&session, &report, case_named(argv[i], report.sizes));
    for (const struct bench_case *of = cases; optind == argc && of->name != NULL; of++) {
        if (!of->threaded && (of->sweeps || !report.sizes))
            run_case(&session, &report, of);
    }

    if (session.rank == 0)
        report_end(&report);
    session_close(&session);
    must(farside_finalize());
    return EXIT_SUCCESS;
}
