#include "echo.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sanitizer.h"

#define TEXT_BYTES (64 * FS_KIB)
#define LINE_BYTES 1024

/* The rest of a report follows its start at once, or after its frames have been looked up. */
#define PATIENCE_MS 5000

#define START "WARNING: ThreadSanitizer: data race"
#define END "\nSUMMARY: ThreadSanitizer"
#define OURS "farside-check"

#define NOTES 4096

struct note {
    uintptr_t first;
    size_t bytes;
    bool writes;
    int origin;
    char call[sizeof((struct fs_site *)NULL)->call], place[160];
};

/* The latest operations. The sanitizer must not see their lock, and may hold its own meanwhile. */
static struct {
    atomic_flag is_locked;
    size_t count;
    struct note at[NOTES];
} notes = {.is_locked = ATOMIC_FLAG_INIT};

static struct {
    void (*set_report_fd)(void *descriptor);
    int ends[2];
    pid_t owner; /* It is 0 while the pipe is closed. */
    atomic_bool is_drained;
    pthread_t thread;
    char text[TEXT_BYTES];
    size_t bytes;
} echo;

static void lock_notes(void)
{
    while (atomic_flag_test_and_set_explicit(&notes.is_locked, memory_order_acquire))
        syscall(SYS_sched_yield);
}

static void unlock_notes(void)
{
    atomic_flag_clear_explicit(&notes.is_locked, memory_order_release);
}

void fs_echo_note(const struct fs_access_record *access, uintptr_t first, size_t bytes, bool writes,
                  const char *place)
{
    struct note note = {first, bytes, writes, access->origin, "", ""};
    memcpy(note.call, access->site->call, sizeof note.call);
    snprintf(note.place, sizeof note.place, "%s", place);
    lock_notes();
    notes.at[notes.count++ % NOTES] = note;
    unlock_notes();
}

/* Finds the latest operation of that kind on an address. */
static bool find_note(uintptr_t address, bool writes, struct note *note)
{
    bool found = false;
    lock_notes();
    for (size_t age = 1; !found && age <= fs_min(notes.count, NOTES); age++) {
        *note = notes.at[(notes.count - age) % NOTES];
        found = note->writes == writes && address - note->first < note->bytes;
    }
    unlock_notes();
    return found;
}

/* The sanitizer holds its locks while it writes, so the pipe is emptied without its hooks. */
static void pass_on(const char *text, size_t bytes)
{
    for (long written = 0; bytes > 0 && written >= 0; text += written, bytes -= (size_t)written)
        written = TEMP_FAILURE_RETRY(syscall(SYS_write, STDERR_FILENO, text, bytes));
}

static const char *line_after(const char *line)
{
    const char *end = strchr(line, '\n');
    return end != NULL ? end + 1 : line + strlen(line);
}

static bool line_has(const char *line, const char *word)
{
    return memmem(line, (size_t)(line_after(line) - line), word, strlen(word)) != NULL;
}

/* One of the two accesses of a report. */
struct side {
    bool writes, is_operation;
    uintptr_t address;
    char location[LINE_BYTES];
};

/* Frames are lines such as "    #1 main /home/a.c:56:9 (a.out+0x11f3)". It gives the next line. */
static const char *read_side(const char *line, struct side *side)
{
    const char *at = strstr(line, " at 0x");
    side->writes = line_has(line, "rite of size");
    side->address = at != NULL ? strtoull(at + strlen(" at "), NULL, 16) : 0;
    for (line = line_after(line); strncmp(line, "    #", 5) == 0; line = line_after(line)) {
        char place[LINE_BYTES];
        side->is_operation |= line_has(line, OURS);
        if (side->location[0] != '\0' || line_has(line, OURS) || line_has(line, "libtsan") ||
            sscanf(line, " #%*d %*s %1023[^\n]", place) != 1 || strncmp(place, "<null>", 6) == 0)
            continue;
        char *module = strstr(place, " (");
        snprintf(side->location, sizeof side->location, "%.*s",
                 (int)(module != NULL ? (size_t)(module - place) : strlen(place)), place);
    }
    return line;
}

static const char *location_of(const struct side *side)
{
    return side->location[0] != '\0' ? side->location : "a place that is not known";
}

/* Races between two operations are the checker's own to report. */
static void introduce(const char *report)
{
    struct side sides[2] = {0};
    size_t count = 0;
    for (const char *line = report; *line != '\0' && count < 2;)
        line = line_has(line, " of size ") ? read_side(line, &sides[count++]) : line_after(line);
    if (sides[0].is_operation == sides[1].is_operation)
        return;

    const struct side *operation = &sides[sides[1].is_operation];
    const struct side *plain = &sides[sides[0].is_operation];
    struct note note;
    char text[4 * LINE_BYTES], party[96] = "An operation";
    if (find_note(operation->address, operation->writes, &note))
        snprintf(party, sizeof party, "%s on rank %d", note.call, note.origin);
    else
        snprintf(note.place, sizeof note.place, "memory of rank %d", fs_host->rank);
    snprintf(text, sizeof text,
             "farside: race on %s\n  %s %s them, at %s\n  A %s on rank %d %s them, at %s\n"
             "  One must wait for the other. An operation is complete after a flush, a quiet or "
             "the end of its epoch, and other ranks and threads then still have to synchronise "
             "with that. ThreadSanitizer's report follows.\n",
             note.place, party, operation->writes ? "writes" : "reads", location_of(operation),
             plain->writes ? "store" : "load", fs_host->rank, plain->writes ? "writes" : "reads",
             location_of(plain));
    pass_on(text, strlen(text));
}

/* Passes on what is whole, or with `all` everything. */
static void pass_on_reports(bool all)
{
    while (echo.bytes > 0) {
        char *start = strstr(echo.text, START), *end = start != NULL ? strstr(start, END) : NULL;
        size_t bytes = end != NULL ? (size_t)(end + 1 - echo.text) : echo.bytes;
        if (start != NULL && end == NULL && !all)
            return;
        if (end != NULL) {
            *end = '\0';
            introduce(start);
            *end = '\n';
        }
        pass_on(echo.text, bytes);
        echo.bytes -= bytes;
        memmove(echo.text, echo.text + bytes, echo.bytes + 1);
    }
}

static void *run(void *unused)
{
    fs_sanitizer_hide();
    for (long got = 1; got > 0;) {
        struct pollfd waiting = {echo.ends[0], POLLIN, 0};
        if (echo.bytes > 0 && syscall(SYS_ppoll, &waiting, 1,
                                      &(struct timespec){PATIENCE_MS / 1000, 0}, NULL, 0) == 0)
            pass_on_reports(true);
        got = TEMP_FAILURE_RETRY(
            syscall(SYS_read, echo.ends[0], echo.text + echo.bytes, TEXT_BYTES - 1 - echo.bytes));
        echo.bytes += got > 0 ? (size_t)got : 0;
        echo.text[echo.bytes] = '\0';
        pass_on_reports(got <= 0 || echo.bytes == TEXT_BYTES - 1);
    }
    atomic_store_explicit(&echo.is_drained, true, memory_order_release);
    fs_sanitizer_unhide();
    return unused;
}

/* It is also the last thing that the sanitizer calls after a crash, or that runs at the exit. */
static __attribute__((destructor)) void drain(void)
{
    if (echo.owner != getpid())
        return;
    echo.owner = 0;
    syscall(SYS_dup3, STDERR_FILENO, echo.ends[1], O_CLOEXEC);
    for (int i = 0;
         i < PATIENCE_MS && !atomic_load_explicit(&echo.is_drained, memory_order_acquire); i++)
        syscall(SYS_nanosleep, &(struct timespec){0, 1000000}, NULL);
}

/* A forked child would keep the pipe open. */
static void leave_pipe(void)
{
    if (echo.owner != 0)
        syscall(SYS_dup3, STDERR_FILENO, echo.ends[1], O_CLOEXEC);
    echo.owner = 0;
}

void fs_echo_open(void)
{
    void (*set_death_callback)(void (*callback)(void));
    const char *options = getenv("TSAN_OPTIONS");
    const bool is_first = echo.set_report_fd == NULL;
    *(void **)&echo.set_report_fd = dlsym(RTLD_DEFAULT, "__sanitizer_set_report_fd");
    *(void **)&set_death_callback = dlsym(RTLD_DEFAULT, "__sanitizer_set_death_callback");
    if ((options != NULL && strstr(options, "log_path") != NULL) || echo.set_report_fd == NULL ||
        set_death_callback == NULL || (is_first && pthread_atfork(NULL, NULL, leave_pipe) != 0) ||
        pipe2(echo.ends, O_CLOEXEC) != 0)
        return;

    sigset_t all, before;
    sigfillset(&all);
    atomic_store_explicit(&echo.is_drained, false, memory_order_relaxed);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool runs = pthread_create(&echo.thread, NULL, run, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!runs) {
        close(echo.ends[0]);
        close(echo.ends[1]);
        return;
    }
    pthread_detach(echo.thread);
    echo.owner = getpid();
    set_death_callback(drain);
    echo.set_report_fd((void *)(intptr_t)echo.ends[1]);
}

void fs_echo_close(void)
{
    if (echo.owner != getpid())
        return;
    drain();
    echo.set_report_fd((void *)(intptr_t)STDERR_FILENO);
    close(echo.ends[1]);
    if (atomic_load_explicit(&echo.is_drained, memory_order_acquire))
        close(echo.ends[0]);
}
