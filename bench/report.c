/* The three forms of output. Each result is written as soon as it is known. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench.h"

const char *const flavor_names[FARSIDE_FLAVOR_DYNAMIC + 1] = {
    [FARSIDE_FLAVOR_ALLOCATED] = "allocated",
    [FARSIDE_FLAVOR_CREATED] = "created",
    [FARSIDE_FLAVOR_DYNAMIC] = "dynamic",
};

void fail(const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "farside-bench: %s\n", text);
    exit(EXIT_FAILURE);
}

void report_begin(const struct report *report, const struct session *session)
{
    const char *flavor = flavor_names[session->flavor];
    const char *route = farside_route_name(session->route);
    if (report->format == JSON) {
        printf("{\"version\": \"%s\", \"flavor\": \"%s\", \"route\": \"%s\", \"driver\": \"%s\", "
               "\"rounds\": %u, \"results\": [",
               farside_version(), flavor, route, session->driver, session->rounds);
    } else if (report->format == TABLE) {
        printf("Farside %s: %s window, %s route, %s driver%s\n\n", farside_version(), flavor, route,
               session->driver, session->quick ? "; a quick run, whose figures mean nothing" : "");
        printf("%-16s %9s %12s  %12s  %7s  %s\n", "case", "bytes", "Farside", "limit", "ratio",
               "the limit is");
    }
}

static void print_figure(double value, const char *unit)
{
    if (unit == NULL) {
        unit = value >= 1e6 ? "ms" : value >= 1e3 ? "us" : "ns";
        value /= value >= 1e6 ? 1e6 : value >= 1e3 ? 1e3 : 1;
    }
    printf(" %9.2f %-3s", value, unit);
}

static void print_row(const struct result *result)
{
    if (result->of->unit == NULL)
        printf("%-16s %9zu", result->of->name, result->bytes);
    else
        printf("%-16s %9s", result->of->name, "");
    print_figure(result->value, result->of->unit);
    if (result->limit != NULL) {
        print_figure(result->limit_value, NULL);
        printf(" %7.2f  %s", result->value / result->limit_value, result->limit->name);
    }
    putchar('\n');
}

static void print_object(const struct result *result)
{
    printf("\n  {\"case\": \"%s\", \"bytes\": %zu, \"value\": %.3f, \"unit\": \"%s\"",
           result->of->name, result->bytes, result->value,
           result->of->unit != NULL ? result->of->unit : "ns");
    if (result->limit != NULL)
        printf(", \"limit\": \"%s\", \"limit_value\": %.3f, \"ratio\": %.3f", result->limit->name,
               result->limit_value, result->value / result->limit_value);
    putchar('}');
}

void report_result(struct report *report, const struct result *result)
{
    if (report->format == TABLE) {
        print_row(result);
    } else if (report->format == JSON) {
        fputs(report->results > 0 ? "," : "", stdout);
        print_object(result);
    } else if (report->sizes) {
        printf("%s %zu %.2f\n", result->of->name, result->bytes, result->value);
    } else {
        printf("%s %.2f\n", result->of->name, result->value);
    }
    report->results++;
    fflush(stdout);
}

void report_end(const struct report *report)
{
    if (report->format == JSON)
        puts("\n]}");
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write the results");
}
