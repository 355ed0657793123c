/* What farside-info prints. Rank 0 holds all of it. */
#ifndef INFO_REPORT_H
#define INFO_REPORT_H

#include <farside_info.h>

#define COPY_TEXT(field, text) snprintf((field), sizeof(field), "%s", (text))

/* Where one rank runs. */
struct place {
    char host[72];
    char binding[120];
};

/* Adjacent targets that one origin reaches in the same way, on one flavour of window. */
struct stretch {
    char window[12];
    int origin, first, last;
    farside_route_t route;
    char driver[12];
    char reason[216];
};

struct report {
    farside_topology_info_t topology;
    farside_driver_info_t *drivers;
    farside_memory_kind_info_t *kinds;
    farside_setting_info_t *settings;
    struct place *places; /* By rank. */
    struct stretch *stretches;
    size_t stretch_count;
};

/* Both are collective, and end the process on a failure. A report lasts until farside_finalize().
 */
void gather_report(struct report *report);
void gather_routes(struct report *report);
void free_report(struct report *report);

/* The first prints all but the routes. */
void print_facts(const struct report *report);
void print_text(const struct report *report);
void print_json(const struct report *report);

/* Ends the process with the library's message, unless the status is FARSIDE_OK. */
void require(farside_status_t status);

/* As reallocarray(), but it never returns null, even for no items. */
void *resize(void *items, size_t count, size_t size);

/* It sorts them. There is at least one. */
double median_of(double *numbers, size_t count);

#endif
