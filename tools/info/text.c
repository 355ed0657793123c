/* The report for people. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "report.h"

static void print_topology(const farside_topology_info_t *topology)
{
    printf("\nTopology\n");
    printf("  host        %s\n", topology->host);
    printf("  packages    %u\n", topology->packages);
    printf("  NUMA nodes  %u\n", topology->numa_nodes);
    printf("  CPUs        %u\n", topology->cpus);
    printf("  memory      %" PRIu64 " MiB\n", topology->memory_bytes >> 20);
    printf("  binding     %s%s\n", topology->binding,
           topology->oversubscribed ? " (oversubscribed)" : "");
    printf("  ranks       %d, with %d on this node (start: %s)\n", farside_ranks(),
           topology->node_ranks, topology->start);
}

static void print_cost(const char *operation, farside_cost_t cost)
{
    printf("       %-8s about %.2f us overhead, %.2f us latency, %.1f GB/s\n", operation,
           cost.overhead_ns / 1e3, cost.latency_ns / 1e3, cost.bytes_per_us / 1e3);
}

static void print_driver(const farside_driver_info_t *driver)
{
    if (driver->reason != NULL) {
        printf("  %-4s unavailable: %s\n", driver->name, driver->reason);
        return;
    }
    printf("  %-4s on %s, used for %d other rank%s\n", driver->name, driver->device, driver->peers,
           driver->peers == 1 ? "" : "s");
    printf("       packets  %zu bytes, and %zu more without a copy\n", driver->max_packet,
           driver->max_tail);
    if (driver->max_rma == 0)
        printf("       RMA      none of its own\n");
    else
        printf("       RMA      %s, up to %zu bytes, %s atomics\n",
               driver->offload ? "offloaded" : "emulated", driver->max_rma,
               driver->atomics ? "with" : "without");
    printf("       waking   %s\n", driver->wakes ? "by traffic" : "by a timer");
    print_cost("send", driver->send);
    if (driver->max_rma > 0) {
        print_cost("put", driver->put);
        print_cost("get", driver->get);
    }
}

static void print_setting(const farside_setting_info_t *setting)
{
    printf("  %s=%s", setting->name, setting->value);
    if (strcmp(setting->value, setting->initial) != 0)
        printf("  (default: %s)", setting->initial);
    printf("\n      %s\n", setting->help);
}

static void print_stretch(const struct stretch *stretch)
{
    char targets[32];
    if (stretch->first == stretch->last)
        snprintf(targets, sizeof targets, "%d", stretch->first);
    else
        snprintf(targets, sizeof targets, "%d-%d", stretch->first, stretch->last);
    printf("    %-9s  to %-7s  %-12s  %s  %s\n", stretch->window, targets,
           farside_route_name(stretch->route), stretch->driver, stretch->reason);
}

static void print_routes(const struct report *report)
{
    printf("\nRoutes\n");
    if (farside_ranks() == 1)
        printf("  Start farside-info with a launcher to see the routes between ranks.\n");
    for (size_t i = 0; i < report->stretch_count; i++) {
        int origin = report->stretches[i].origin;
        if (i == 0 || origin != report->stretches[i - 1].origin)
            printf("  rank %d, on %s, CPUs %s\n", origin, report->places[origin].host,
                   report->places[origin].binding);
        print_stretch(&report->stretches[i]);
    }
}

void print_facts(const struct report *report)
{
    printf("Farside %s\n", farside_version());
    print_topology(&report->topology);
    printf("\nDrivers\n");
    for (size_t i = 0; i < farside_driver_count(); i++)
        print_driver(&report->drivers[i]);
    printf("\nKinds of memory\n");
    for (size_t i = 0; i < farside_memory_kind_count(); i++) {
        const farside_memory_kind_info_t *kind = &report->kinds[i];
        printf("  %-10s  %s%s\n", kind->name, kind->reason != NULL ? "missing: " : "available",
               kind->reason != NULL ? kind->reason : "");
    }
    printf("\nSettings\n");
    for (size_t i = 0; i < farside_setting_count(); i++)
        print_setting(&report->settings[i]);
}

void print_text(const struct report *report)
{
    print_facts(report);
    print_routes(report);
}
