/* Asks the library, and brings every rank's routes to rank 0. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"

struct stretches {
    struct stretch *items;
    size_t count;
};

void require(farside_status_t status)
{
    if (status == FARSIDE_OK)
        return;
    fprintf(stderr, "farside-info: %s: %s\n", farside_status_name(status), farside_last_error());
    exit(EXIT_FAILURE);
}

void *resize(void *items, size_t count, size_t size)
{
    items = reallocarray(items, count > 0 ? count : 1, size);
    if (items == NULL) {
        fputs("farside-info: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return items;
}

static int compare_numbers(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

double median_of(double *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, compare_numbers);
    return numbers[count / 2];
}

static bool continues(const struct stretch *last, const struct stretch *next)
{
    return last->last + 1 == next->first && last->route == next->route &&
           strcmp(last->window, next->window) == 0 && strcmp(last->driver, next->driver) == 0 &&
           strcmp(last->reason, next->reason) == 0;
}

/* Adds this rank's routes to all others, and frees the window. */
static void add_routes(farside_win_t *win, const char *flavor, struct stretches *list)
{
    for (int rank = 0; rank < farside_ranks(); rank++) {
        if (rank == farside_rank())
            continue;
        farside_segment_t segment = {.size = sizeof segment};
        require(farside_win_query(win, rank, &segment));
        struct stretch next = {
            .origin = farside_rank(), .first = rank, .last = rank, .route = segment.route};
        COPY_TEXT(next.window, flavor);
        COPY_TEXT(next.driver, segment.driver);
        COPY_TEXT(next.reason, segment.reason);

        if (list->count > 0 && continues(&list->items[list->count - 1], &next)) {
            list->items[list->count - 1].last = rank;
        } else {
            list->items = resize(list->items, list->count + 1, sizeof next);
            list->items[list->count++] = next;
        }
    }
    require(farside_win_free(win));
}

static struct stretches find_routes(void)
{
    static char memory[4096];
    struct stretches list = {0};
    farside_team_t *world = farside_team_world();
    farside_win_t *win;
    void *base;

    require(farside_win_allocate(world, sizeof memory, 1, NULL, &base, &win));
    add_routes(win, "allocated", &list);
    require(farside_win_create(world, memory, sizeof memory, 1, NULL, &win));
    add_routes(win, "created", &list);
    require(farside_win_create_dynamic(world, NULL, &win));
    add_routes(win, "dynamic", &list);
    return list;
}

/* Each rank puts its list into rank 0's, behind those of the lower ranks. */
void gather_routes(struct report *report)
{
    farside_team_t *world = farside_team_world();
    struct stretches own = find_routes();
    size_t *counts = resize(NULL, (size_t)farside_ranks(), sizeof *counts);
    require(farside_team_allgather(world, &own.count, sizeof own.count, counts));

    size_t before = 0, total = 0;
    for (int rank = 0; rank < farside_ranks(); rank++) {
        before += rank < farside_rank() ? counts[rank] : 0;
        total += counts[rank];
    }
    const size_t unit = sizeof(struct stretch);
    report->stretch_count = farside_rank() == 0 ? total : 0;
    report->stretches = resize(NULL, report->stretch_count, unit);

    farside_win_t *win;
    require(farside_win_create(world, report->stretches, report->stretch_count * unit, unit, NULL,
                               &win));
    require(farside_win_fence(win, FARSIDE_MODE_NOPRECEDE));
    if (own.count > 0)
        require(farside_put(win, 0, before, own.items, own.count * unit));
    require(farside_win_fence(win, FARSIDE_MODE_NOSUCCEED));
    require(farside_win_free(win));
    free(own.items);
    free(counts);
}

void gather_report(struct report *report)
{
    *report = (struct report){.topology = {.size = sizeof report->topology}};
    require(farside_topology_info(&report->topology));

    struct place place = {0};
    COPY_TEXT(place.host, report->topology.host);
    COPY_TEXT(place.binding, report->topology.binding);
    report->places = resize(NULL, (size_t)farside_ranks(), sizeof place);
    require(farside_team_allgather(farside_team_world(), &place, sizeof place, report->places));
    if (farside_rank() != 0)
        return;

    report->drivers = resize(NULL, farside_driver_count(), sizeof *report->drivers);
    for (size_t i = 0; i < farside_driver_count(); i++) {
        report->drivers[i].size = sizeof *report->drivers;
        require(farside_driver_info(i, &report->drivers[i]));
    }
    report->kinds = resize(NULL, farside_memory_kind_count(), sizeof *report->kinds);
    for (size_t i = 0; i < farside_memory_kind_count(); i++) {
        report->kinds[i].size = sizeof *report->kinds;
        require(farside_memory_kind_info(i, &report->kinds[i]));
        farside_memory_kind_start(report->kinds[i].name); /* A failure becomes its reason. */
        require(farside_memory_kind_info(i, &report->kinds[i]));
    }
    report->settings = resize(NULL, farside_setting_count(), sizeof *report->settings);
    for (size_t i = 0; i < farside_setting_count(); i++) {
        report->settings[i].size = sizeof *report->settings;
        require(farside_setting_info(i, &report->settings[i]));
    }
}

void free_report(struct report *report)
{
    free(report->drivers);
    free(report->kinds);
    free(report->settings);
    free(report->places);
    free(report->stretches);
}
