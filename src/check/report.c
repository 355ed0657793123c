#include "report.h"

#include <inttypes.h>
#include <unistd.h>

#include "table.h"

#define LOCATION_BYTES 1024

static struct {
    struct fs_table made;    /* By the pair of sites. */
    struct fs_table printed; /* By the pair of lines. Only rank 0 has any. */
    bool has_forgotten;
} reports;

static pid_t failing_process;

static bool is_new(struct fs_table *table, uint64_t key)
{
    void **place = fs_table_place(table, key);
    const bool was_absent = *place == NULL;
    *place = table;
    return was_absent;
}

/* Once a rank is lost, no one waits for clocks any more, so order goes missing. */
bool fs_report_is_new(const struct fs_site *first, const struct fs_site *second)
{
    return !fs_host->has_lost_ranks() &&
           is_new(&reports.made, fs_hash(0, (uintptr_t)first) + fs_hash(0, (uintptr_t)second));
}

void fs_report_name_buffer(uint64_t first, uint64_t bytes, char *text, size_t capacity)
{
    snprintf(text, capacity, "a buffer of rank %d, in the %" PRIu64 " bytes at %#" PRIx64,
             fs_host->rank, bytes, first);
}

/* Returns a hash of the call's line. */
static uint64_t describe(FILE *out, struct fs_party party)
{
    char location[LOCATION_BYTES] = "a place that is not known";
    const struct fs_site_frame *frames = party.site->frames;
    if (frames[0].file[0] != '\0')
        fs_site_locate(&frames[0], location, sizeof location);
    fprintf(out, "  %s on rank %d %s, at %s\n", party.site->call, party.rank, party.deed, location);

    uint64_t hash = 0;
    for (const char *letter = location; *letter != '\0'; letter++)
        hash = fs_hash(hash, (unsigned char)*letter);
    for (size_t i = 1; i < FS_SITE_FRAMES && frames[i].file[0] != '\0'; i++) {
        fs_site_locate(&frames[i], location, sizeof location);
        fprintf(out, "      called from %s\n", location);
    }
    return hash;
}

void fs_report(const char *place, struct fs_party first, struct fs_party second, const char *advice)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (out == NULL)
        return;
    fprintf(out, "farside: race on %s\n", place);
    uint64_t lines = describe(out, first);
    if (second.site != NULL)
        lines += describe(out, second);
    fprintf(out, "  %s\n", advice);
    if (fclose(out) == 0)
        fs_mail_send(0, FS_MAIL_REPORT, &lines, sizeof lines, text, length);
    free(text);
}

bool fs_read_report(int source, const char *body, size_t bytes)
{
    uint64_t lines;
    (void)source;
    if (bytes < sizeof lines)
        return false;
    memcpy(&lines, body, sizeof lines);
    if (is_new(&reports.printed, lines))
        fprintf(stderr, "%.*s", (int)(bytes - sizeof lines), body + sizeof lines);
    return true;
}

void fs_report_forgetting(void)
{
    if (!reports.has_forgotten)
        fprintf(stderr,
                "farside: warning on rank %d: the race checker has had to forget some operations, "
                "so it may miss their races\n",
                fs_host->rank);
    reports.has_forgotten = true;
}

/* The program has run to its end by now, with its handlers of exit(). */
static __attribute__((destructor)) void fail_at_exit(void)
{
    if (failing_process == getpid()) {
        fflush(NULL);
        _exit(EXIT_FAILURE);
    }
}

void fs_reports_close(void)
{
    const size_t count = reports.printed.count;
    if (fs_host->rank == 0)
        fprintf(stderr, "farside: the checker found %zu %s between calls\n", count,
                count == 1 ? "race" : "races");
    if (count > 0 && fs_host->fails_job)
        failing_process = getpid();
    fs_table_clear(&reports.made, NULL);
    fs_table_clear(&reports.printed, NULL);
    reports.has_forgotten = false;
}
