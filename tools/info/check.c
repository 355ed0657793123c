/* Runs the trials on all ranks, and prints what they show. */
#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

static const char *const reach_names[REACHES] = {"on a node", "between nodes"};
static const char *const flavor_names[FLAVORS] = {"allocated", "created", "dynamic"};

static struct findings find(void)
{
    farside_team_t *world = farside_team_world(), *rings[REACHES];
    struct findings findings = {0};
    require(farside_team_split_shared(world, &rings[NEAR]));
    require(farside_team_split(world, farside_team_rank(rings[NEAR]), farside_rank(), &rings[FAR]));
    for (enum reach reach = 0; reach < REACHES; reach++) {
        for (enum flavor flavor = 0; flavor < FLAVORS; flavor++) {
            findings.trials[reach][flavor] = try_route(rings[reach], flavor);
            require(farside_team_barrier(world));
        }
    }
    inspect_setup(rings[NEAR], &findings);
    require(farside_team_free(rings[FAR]));
    require(farside_team_free(rings[NEAR]));
    return findings;
}

static void print_system(void)
{
    struct utsname system;
    printf("\nSystem\n");
    if (uname(&system) == 0)
        printf("  %s %s on %s\n", system.sysname, system.release, system.machine);
    for (char **variable = environ; *variable != NULL; variable++) {
        if (strncmp(*variable, "UCX_", 4) == 0 || strncmp(*variable, "FI_", 3) == 0)
            printf("  %s\n", *variable);
    }
}

struct use {
    const char *host, *device;
};

static int compare_uses(const void *left, const void *right)
{
    const struct use *a = left, *b = right;
    const int order = strcmp(a->host, b->host);
    return order != 0 ? order : strcmp(a->device, b->device);
}

static void print_devices(const struct report *report, const struct findings *all)
{
    struct use *uses = resize(NULL, (size_t)farside_ranks(), sizeof *uses);
    size_t count = 0;
    for (int rank = 0; rank < farside_ranks(); rank++) {
        if (all[rank].device[0] != '\0')
            uses[count++] = (struct use){report->places[rank].host, all[rank].device};
    }
    qsort(uses, count, sizeof *uses, compare_uses);

    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_uses(&uses[first], &uses[end]) == 0)
            end++;
        printf("%s  %s: %s, for %zu rank%s\n", first == 0 ? "\nNetworks\n" : "", uses[first].host,
               uses[first].device, end - first, end - first == 1 ? "" : "s");
    }
    free(uses);
}

/* Prints one line for the ranks whose trial took this route, if any did. */
static void print_route(const struct findings *all, enum reach reach, enum flavor flavor,
                        farside_route_t route)
{
    enum {
        PUT,
        ATOMIC,
        BUSY,
        BANDWIDTH,
        COLUMNS
    };
    const size_t ranks = (size_t)farside_ranks();
    double *columns = resize(NULL, COLUMNS * ranks, sizeof *columns);
    size_t count = 0;
    for (size_t rank = 0; rank < ranks; rank++) {
        const struct trial *trial = &all[rank].trials[reach][flavor];
        if (trial->target < 0 || trial->route != route)
            continue;
        columns[PUT * ranks + count] = trial->put_us;
        columns[ATOMIC * ranks + count] = trial->atomic_us;
        columns[BUSY * ranks + count] = trial->busy_us;
        columns[BANDWIDTH * ranks + count++] = trial->gigabytes_per_s;
    }
    if (count > 0) {
        printf("  %-13s  %-9s  %-12s  %5zu", reach_names[reach], flavor_names[flavor],
               farside_route_name(route), count);
        for (size_t column = 0; column < COLUMNS; column++)
            printf("  %11.2f", median_of(&columns[column * ranks], count));
        printf("\n");
    }
    free(columns);
}

static void print_times(const struct findings *all)
{
    printf("\nTrials, as medians. Each operation is followed by a flush.\n");
    if (farside_ranks() == 1) {
        printf("  Start farside-info with a launcher to try the routes between ranks.\n");
        return;
    }
    printf("  %-13s  %-9s  %-12s  %5s  %11s  %11s  %11s  %11s\n", "", "window", "route", "ranks",
           "put, us", "add, us", "if busy, us", "1 MiB, GB/s");
    for (enum reach reach = 0; reach < REACHES; reach++) {
        for (enum flavor flavor = 0; flavor < FLAVORS; flavor++) {
            for (farside_route_t route = 0; route <= FARSIDE_ROUTE_MESSAGE; route++)
                print_route(all, reach, flavor, route);
        }
    }
}

/* Returns how many failures the rank has seen, and prints them if `prints`. */
static int count_failures(const struct report *report, const struct findings *findings, int rank,
                          bool prints)
{
    int count = 0;
    for (int i = 0; i < REACHES * FLAVORS; i++) {
        const struct trial *trial = &findings->trials[i / FLAVORS][i % FLAVORS];
        if (trial->target < 0 || (trial->is_right && trial->is_passive))
            continue;
        count++;
        if (prints)
            printf("  FAILED: rank %d, on %s, %s, with a window that is %s: %s\n", rank,
                   report->places[rank].host, reach_names[i / FLAVORS], flavor_names[i % FLAVORS],
                   trial->is_right ? "it serves no one while it computes (see "
                                     "FARSIDE_PROGRESS_THREAD)"
                                   : "it has read wrong data");
    }
    return count;
}

bool check(const struct report *report)
{
    const struct findings own = find();
    struct findings *all = resize(NULL, (size_t)farside_ranks(), sizeof own);
    require(farside_team_allgather(farside_team_world(), &own, sizeof own, all));

    const bool prints = farside_rank() == 0;
    if (prints) {
        print_facts(report);
        print_system();
        print_devices(report, all);
        print_times(all);
        print_advice(report, all);
        printf("\nVerdict\n");
    }
    int failures = 0;
    for (int rank = 0; rank < farside_ranks(); rank++)
        failures += count_failures(report, &all[rank], rank, prints);
    if (prints && failures == 0)
        printf("  Every route moved the right data, also while its target computed.\n");
    free(all);
    return failures == 0;
}
