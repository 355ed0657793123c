#include "base/trace.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"

#define PATH_BYTES (FS_FOLDER_BYTES + 32)

/*
 * Times are those of the wall clock, which hosts agree on, counted from the last multiple of this
 * many seconds. Readers parse them as doubles, which could not hold the whole date to a nanosecond.
 */
#define ERA_SECONDS (1 << 22)

static struct {
    pthread_mutex_t mutex;
    FILE *file;
    int rank;
    uint64_t offset_ns; /* From the monotonic clock. */
} trace = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* ---- JSON ----------------------------------------------------------------------------------- */

/* The length of the character at `text`, or 0 if it is not valid UTF-8. */
static size_t character_bytes(const unsigned char *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*text < 0x80)
        return 1;
    if (*text < 0xc0 || *text >= 0xf8)
        return 0;

    const size_t bytes = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
    uint32_t code = *text & (0x7fU >> bytes);
    for (size_t i = 1; i < bytes; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    return code >= least[bytes] && code <= 0x10ffff && code >> 11 != 0xd800 >> 11 ? bytes : 0;
}

static void write_text(const char *text)
{
    fputc('"', trace.file);
    for (const unsigned char *at = (const unsigned char *)text; *at != '\0';) {
        const size_t bytes = character_bytes(at);
        if (bytes == 0)
            fputs("\\ufffd", trace.file);
        else if (*at == '"' || *at == '\\')
            fprintf(trace.file, "\\%c", *at);
        else if (*at < ' ')
            fprintf(trace.file, "\\u%04x", *at);
        else
            fprintf(trace.file, "%.*s", (int)bytes, (const char *)at);
        at += fs_max(bytes, 1);
    }
    fputc('"', trace.file);
}

static void write_time(const char *name, uint64_t ns)
{
    fprintf(trace.file, ",\"%s\":%" PRIu64 ".%03" PRIu64, name, ns / 1000, ns % 1000);
}

/* ---- Events --------------------------------------------------------------------------------- */

/* Unless it returns false, the caller has the mutex, and goes on to end_event(). */
static bool begin_event(char phase, const char *category, const char *name, uint64_t at_ns)
{
    static FS_THREAD_LOCAL pid_t thread;
    if (thread == 0)
        thread = gettid();

    pthread_mutex_lock(&trace.mutex);
    if (trace.file == NULL) {
        pthread_mutex_unlock(&trace.mutex);
        return false;
    }
    /* Viewers reserve process 0, so a rank's number is one higher. */
    fprintf(trace.file, ",{\"ph\":\"%c\",\"cat\":\"%s\",\"name\":\"%s\",\"pid\":%d,\"tid\":%d",
            phase, category, name, trace.rank + 1, (int)thread);
    write_time("ts", at_ns + trace.offset_ns);
    return true;
}

static void close_part(void)
{
    const bool failed = ferror(trace.file);
    if (fclose(trace.file) != 0 || failed)
        fs_log(FS_LOG_WARN, "the trace in %s is cut short: %s", fs_settings.trace, strerror(errno));
    trace.file = NULL;
}

static void end_event(const struct fs_trace_field *fields)
{
    fputs(",\"args\":{", trace.file);
    for (const struct fs_trace_field *field = fields; field->name != NULL; field++) {
        fprintf(trace.file, "%s\"%s\":", field == fields ? "" : ",", field->name);
        if (field->text != NULL)
            write_text(field->text);
        else
            fprintf(trace.file, "%" PRIu64, field->number);
    }
    fputs("}}\n", trace.file);
    if (ferror(trace.file))
        close_part();
    pthread_mutex_unlock(&trace.mutex);
}

void fs_trace_slice(const char *category, const char *name, uint64_t start_ns,
                    const struct fs_trace_field *fields)
{
    const uint64_t now = fs_now_ns();
    if (begin_event('X', category, name, start_ns)) {
        write_time("dur", now - start_ns);
        end_event(fields);
    }
}

static void mark(char phase, const char *category, const char *name, uint64_t id,
                 const struct fs_trace_field *fields)
{
    if (begin_event(phase, category, name, fs_now_ns())) {
        fprintf(trace.file, ",\"id2\":{\"local\":\"%#" PRIx64 "\"}", id);
        end_event(fields);
    }
}

void fs_trace_begin(const char *category, const char *name, uint64_t id,
                    const struct fs_trace_field *fields)
{
    mark('b', category, name, id, fields);
}

void fs_trace_end(const char *category, const char *name, uint64_t id)
{
    mark('e', category, name, id, &(struct fs_trace_field){0});
}

void fs_trace_flush(void)
{
    pthread_mutex_lock(&trace.mutex);
    if (trace.file != NULL && fflush(trace.file) != 0)
        close_part();
    pthread_mutex_unlock(&trace.mutex);
}

/* ---- Files ---------------------------------------------------------------------------------- */

static const char *part_path(int rank, char path[PATH_BYTES])
{
    snprintf(path, PATH_BYTES, "%s/rank-%d.part", fs_settings.trace, rank);
    return path;
}

/* Whatever fails here shows when a file is opened inside. */
static void make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        mkdir(path, 0777);
    }
}

/* Or a child that calls exit() would write out its copy of the buffer. */
static void forget_part(void)
{
    if (trace.file != NULL)
        __fpurge(trace.file);
    trace.file = NULL;
}

farside_status_t fs_trace_open(int rank)
{
    if (!fs_tracing())
        return FARSIDE_OK;

    char path[PATH_BYTES];
    part_path(rank, path);
    make_folders(path);
    trace.file = fopen(path, "we");
    if (trace.file == NULL)
        return FS_FAIL(FARSIDE_ERR_SETTING, "FARSIDE_TRACE: cannot write %s: %s", path,
                       strerror(errno));

    pthread_atfork(NULL, NULL, forget_part);
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    trace.offset_ns =
        (uint64_t)(wall.tv_sec % ERA_SECONDS) * 1000000000 + (uint64_t)wall.tv_nsec - fs_now_ns();
    trace.rank = rank;

    char title[32];
    snprintf(title, sizeof title, "rank %d", rank);
    if (begin_event('M', "", "process_name", fs_now_ns()))
        end_event((struct fs_trace_field[]){{"name", .text = title}, {0}});
    return FARSIDE_OK;
}

void fs_trace_close(void)
{
    pthread_mutex_lock(&trace.mutex);
    if (trace.file != NULL)
        close_part();
    pthread_mutex_unlock(&trace.mutex);
}

/* Each line starts with a comma. The last is left out if its rank died while writing it. */
static bool append_part(const char *path, FILE *whole, bool *first)
{
    FILE *part = fopen(path, "re");
    if (part == NULL)
        return false;

    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t bytes; (bytes = getline(&line, &capacity, part)) > 0 && line[bytes - 1] == '\n';
         *first = false)
        fputs(line + *first, whole);
    const bool complete = feof(part);
    free(line);
    fclose(part);
    return complete;
}

void fs_trace_join(int ranks)
{
    char path[PATH_BYTES];
    char draft[PATH_BYTES];
    snprintf(draft, sizeof draft, "%s/trace.draft", fs_settings.trace);
    FILE *whole = fopen(draft, "we");
    bool joined = whole != NULL && fputs("[\n", whole) >= 0;
    bool first = true;
    for (int rank = 0; rank < ranks && joined; rank++)
        joined = append_part(part_path(rank, path), whole, &first);
    joined = joined && fputs("]\n", whole) >= 0 && !ferror(whole);
    joined = whole != NULL && fclose(whole) == 0 && joined;

    snprintf(path, sizeof path, "%s/trace.json", fs_settings.trace);
    if (!joined || rename(draft, path) != 0) {
        fs_log(FS_LOG_WARN, "cannot make %s, so the ranks' parts remain: %s", path,
               strerror(errno));
        unlink(draft);
        return;
    }
    for (int rank = 0; rank < ranks; rank++)
        unlink(part_path(rank, path));
}
