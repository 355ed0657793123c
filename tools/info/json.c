/* The report as one JSON object. docs/transports.md lists its fields. */
#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "report.h"

static int depth;
static bool first_member = true;

/* A reason may quote a file name, which need not be UTF-8. */
static void print_string(const char *text)
{
    putchar('"');
    while (*text != '\0') {
        mbstate_t state = {0};
        size_t left = strlen(text), bytes = mbrlen(text, left, &state);
        if (bytes > left || bytes > 4) {
            fputs("\\ufffd", stdout);
            bytes = 1;
        } else if ((unsigned char)*text < ' ') {
            printf("\\u%04x", (unsigned)*text);
        } else {
            printf("%s%.*s", *text == '"' || *text == '\\' ? "\\" : "", (int)bytes, text);
        }
        text += bytes;
    }
    putchar('"');
}

/* `key` is null inside an array. */
static void start_member(const char *key)
{
    if (depth > 0)
        printf("%s\n%*s", first_member ? "" : ",", 2 * depth, "");
    if (key != NULL)
        printf("\"%s\": ", key);
    first_member = false;
}

static void open_group(const char *key, char bracket)
{
    start_member(key);
    putchar(bracket);
    depth++;
    first_member = true;
}

static void close_group(char bracket)
{
    depth--;
    if (!first_member)
        printf("\n%*s", 2 * depth, "");
    putchar(bracket);
    first_member = false;
}

static void add_text(const char *key, const char *value)
{
    start_member(key);
    print_string(value);
}

static void add_number(const char *key, uint64_t value)
{
    start_member(key);
    printf("%" PRIu64, value);
}

static void add_flag(const char *key, bool value)
{
    start_member(key);
    fputs(value ? "true" : "false", stdout);
}

static void add_topology(const farside_topology_info_t *topology)
{
    open_group("topology", '{');
    add_text("host", topology->host);
    add_text("start", topology->start);
    add_number("packages", topology->packages);
    add_number("numa_nodes", topology->numa_nodes);
    add_number("cpus", topology->cpus);
    add_number("memory_bytes", topology->memory_bytes);
    add_text("binding", topology->binding);
    add_number("node_ranks", (uint64_t)topology->node_ranks);
    add_flag("oversubscribed", topology->oversubscribed);
    close_group('}');
}

static void add_cost(const char *operation, farside_cost_t cost)
{
    open_group(operation, '{');
    add_number("overhead_ns", cost.overhead_ns);
    add_number("latency_ns", cost.latency_ns);
    add_number("bytes_per_us", cost.bytes_per_us);
    close_group('}');
}

static void add_driver(const farside_driver_info_t *driver)
{
    open_group(driver->name, '{');
    add_flag("available", driver->reason == NULL);
    if (driver->reason != NULL) {
        add_text("reason", driver->reason);
    } else {
        add_text("device", driver->device);
        add_number("peers", (uint64_t)driver->peers);
        add_number("max_packet", driver->max_packet);
        add_number("max_tail", driver->max_tail);
        add_number("max_rma", driver->max_rma);
        add_flag("offload", driver->offload);
        add_flag("atomics", driver->atomics);
        add_flag("wakes", driver->wakes);
        add_cost("send", driver->send);
    }
    if (driver->max_rma > 0) {
        add_cost("put", driver->put);
        add_cost("get", driver->get);
    }
    close_group('}');
}

static void add_kind(const farside_memory_kind_info_t *kind)
{
    open_group(kind->name, '{');
    add_flag("available", kind->reason == NULL);
    if (kind->reason != NULL)
        add_text("reason", kind->reason);
    close_group('}');
}

static void add_setting(const farside_setting_info_t *setting)
{
    open_group(setting->name, '{');
    add_text("value", setting->value);
    add_text("default", setting->initial);
    add_text("help", setting->help);
    close_group('}');
}

static void add_place(const struct place *place)
{
    open_group(NULL, '{');
    add_text("host", place->host);
    add_text("binding", place->binding);
    close_group('}');
}

static void add_stretch(const struct stretch *stretch)
{
    open_group(NULL, '{');
    add_text("window", stretch->window);
    add_number("origin", (uint64_t)stretch->origin);
    add_number("first_target", (uint64_t)stretch->first);
    add_number("last_target", (uint64_t)stretch->last);
    add_text("route", farside_route_name(stretch->route));
    add_text("driver", stretch->driver);
    add_text("reason", stretch->reason);
    close_group('}');
}

void print_json(const struct report *report)
{
    /* Where this locale is missing, only ASCII gets through. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t former = uselocale(utf8);

    open_group(NULL, '{');
    add_text("version", farside_version());
    add_topology(&report->topology);

    open_group("drivers", '{');
    for (size_t i = 0; i < farside_driver_count(); i++)
        add_driver(&report->drivers[i]);
    close_group('}');

    open_group("memory_kinds", '{');
    for (size_t i = 0; i < farside_memory_kind_count(); i++)
        add_kind(&report->kinds[i]);
    close_group('}');

    open_group("settings", '{');
    for (size_t i = 0; i < farside_setting_count(); i++)
        add_setting(&report->settings[i]);
    close_group('}');

    open_group("ranks", '[');
    for (int rank = 0; rank < farside_ranks(); rank++)
        add_place(&report->places[rank]);
    close_group(']');

    open_group("routes", '[');
    for (size_t i = 0; i < report->stretch_count; i++)
        add_stretch(&report->stretches[i]);
    close_group(']');
    close_group('}');
    putchar('\n');

    uselocale(former);
    if (utf8 != (locale_t)0)
        freelocale(utf8);
}
