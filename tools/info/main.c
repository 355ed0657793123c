/* farside-info: shows what Farside finds on a machine, and what it chooses for a job. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

static const char usage[] =
    "Usage: farside-info [--json | --check]\n"
    "Prints Farside's version, this machine's topology, the drivers and the settings.\n"
    "Started by a launcher, it also prints the route from each rank to each other.\n"
    "\n"
    "  --json     print one JSON object\n"
    "  --check    try every route, time it, and name what is set up badly\n"
    "  --version  print only the version\n"
    "  --help     print this text\n";

static int finish_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_SUCCESS;
    perror("farside-info: cannot write the output");
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    bool json = false, checks = false;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--json") == 0) {
            json = true;
        } else if (strcmp(argv[i], "--check") == 0) {
            checks = true;
        } else if (strcmp(argv[i], "--version") == 0) {
            printf("Farside %s\n", farside_version());
            return finish_output();
        } else if (strcmp(argv[i], "--help") == 0) {
            fputs(usage, stdout);
            return finish_output();
        } else {
            fprintf(stderr, "farside-info: unknown argument \"%s\"\n%s", argv[i], usage);
            return 2;
        }
    }

    if (json && checks) {
        fprintf(stderr, "farside-info: --check has no JSON form\n%s", usage);
        return 2;
    }

    require(farside_init(NULL));
    struct report report;
    gather_report(&report);
    const bool is_sound = !checks || check(&report);
    if (!checks)
        gather_routes(&report);
    if (!checks && farside_rank() == 0)
        (json ? print_json : print_text)(&report);
    const int status = finish_output();
    free_report(&report);
    require(farside_finalize());
    return is_sound ? status : EXIT_FAILURE;
}
