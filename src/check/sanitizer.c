#include "sanitizer.h"

#include <dlfcn.h>

#include "echo.h"
#include "report.h"
#include "table.h"

/* A later time takes the place of an earlier one, and groups share fibers. Both only add order. */
#define TIMES 4096
#define LOCAL_FIBERS 29

#define SHORT_SIZES 3
#define WORD_BYTES 8

/* A switch that orders nothing by itself. */
#define NO_SYNC 1

typedef void annotation(const char *file, int line);

static struct {
    void (*acquire)(const void *object), (*release)(const void *object);
    void *(*get_current_fiber)(void), *(*create_fiber)(unsigned flags);
    void (*switch_to_fiber)(void *fiber, unsigned flags);
    void (*set_fiber_name)(void *fiber, const char *name);
    void (*read_range)(uintptr_t start, size_t bytes),
        (*write_range)(uintptr_t start, size_t bytes);
    void (*sized[2][SHORT_SIZES])(uintptr_t start); /* To read and to write 1, 2 or 4 bytes. */
    void (*func_entry)(void *address), (*func_exit)(void);
    annotation *begin[3], *end[3]; /* To ignore reads, writes and synchronisation. */
} tsan;

enum {
    SYNC = 2
};

/* Fibers are never destroyed, so a later start of Farside finds them. */
static struct {
    bool is_on;
    void *keeper; /* It has seen every time so far, whichever thread made it. */
    void *remote; /* One for all, since the checker compares those operations itself. */
    void *local[LOCAL_FIBERS];
    struct fs_table frames; /* By site: its return addresses in this process. */

    /* Only their addresses count. */
    uint64_t times[TIMES], shown, completed;
} own;

static _Thread_local unsigned depth;
static _Thread_local uint64_t handover;

static bool find(void *function, const char *name)
{
    void *found = dlsym(RTLD_DEFAULT, name);
    memcpy(function, &found, sizeof found);
    return found != NULL;
}

static bool find_runtime(void)
{
#define FIND(name) find(&tsan.name, "__tsan_" #name)
#define FIND_PAIR(index, what)                                                                     \
    (find(&tsan.begin[index], "AnnotateIgnore" what "Begin") &&                                    \
     find(&tsan.end[index], "AnnotateIgnore" what "End"))
#define FIND_SIZE(index, bytes)                                                                    \
    (find(&tsan.sized[0][index], "__tsan_read" #bytes) &&                                          \
     find(&tsan.sized[1][index], "__tsan_write" #bytes))
    return FIND_SIZE(0, 1) && FIND_SIZE(1, 2) && FIND_SIZE(2, 4) && FIND(acquire) &&
           FIND(release) && FIND(get_current_fiber) && FIND(create_fiber) &&
           FIND(switch_to_fiber) && FIND(set_fiber_name) && FIND(read_range) && FIND(write_range) &&
           FIND(func_entry) && FIND(func_exit) && FIND_PAIR(0, "Reads") && FIND_PAIR(1, "Writes") &&
           FIND_PAIR(SYNC, "Sync");
}

void fs_sanitizer_open(void)
{
    if (own.keeper == NULL && find_runtime()) {
        own.keeper = tsan.create_fiber(0);
        own.remote = tsan.create_fiber(0);
        tsan.set_fiber_name(own.remote, "operations on this rank's windows");
        for (size_t i = 0; i < LOCAL_FIBERS; i++) {
            own.local[i] = tsan.create_fiber(0);
            tsan.set_fiber_name(own.local[i], "operations that use this rank's buffers");
        }
    }
    own.is_on = own.keeper != NULL;
    if (own.is_on)
        fs_echo_open();
}

void fs_sanitizer_close(void)
{
    fs_table_clear(&own.frames, free);
    if (own.is_on)
        fs_echo_close();
}

bool fs_sanitizer_is_on(void)
{
    return own.is_on;
}

/* ---- Threads -------------------------------------------------------------------------------- */

void fs_sanitizer_hide(void)
{
    for (size_t i = 0; own.is_on && depth == 0 && i < FS_COUNT_OF(tsan.begin); i++)
        tsan.begin[i](__FILE__, __LINE__);
    depth++;
}

void fs_sanitizer_unhide(void)
{
    depth--;
    for (size_t i = 0; own.is_on && depth == 0 && i < FS_COUNT_OF(tsan.end); i++)
        tsan.end[i](__FILE__, __LINE__);
}

static void in_sight(void (*operation)(const void *object), const void *object)
{
    tsan.end[SYNC](__FILE__, __LINE__);
    operation(object);
    tsan.begin[SYNC](__FILE__, __LINE__);
}

/* Switches to a fiber, which starts behind `object`, and gives the way back. */
static void *enter(void *fiber, const void *object)
{
    void *thread = tsan.get_current_fiber();
    tsan.switch_to_fiber(fiber, NO_SYNC);
    tsan.acquire(object);
    return thread;
}

static void leave(void *thread, const void *object)
{
    tsan.release(object);
    tsan.switch_to_fiber(thread, NO_SYNC);
}

void fs_sanitizer_mark_time(uint64_t time)
{
    if (!own.is_on)
        return;
    in_sight(tsan.release, &handover);
    leave(enter(own.keeper, &handover), &own.times[time % TIMES]);
}

void fs_sanitizer_join(uint64_t time)
{
    if (!own.is_on)
        return;
    if (time != 0)
        in_sight(tsan.acquire, &own.times[time % TIMES]);
    in_sight(tsan.acquire, &own.shown);
}

/* ---- Operations ----------------------------------------------------------------------------- */

static void *const *frames_of(const struct fs_site *site)
{
    void **place = fs_table_place(&own.frames, (uintptr_t)site);
    if (*place == NULL) {
        void **frames = *place = fs_check_allocate(FS_SITE_FRAMES, sizeof *frames);
        for (size_t i = 0; i < FS_SITE_FRAMES; i++)
            frames[i] = fs_site_address(&site->frames[i]);
    }
    return *place;
}

/*
 * The sanitizer keeps only four accesses to a word, and may take part of one for single bytes. So
 * those parts are shown in the largest pieces that they have.
 */
static void show_block(uintptr_t start, size_t left, bool writes)
{
    for (size_t bytes; left > 0; start += bytes, left -= bytes) {
        if (start % WORD_BYTES == 0 && left >= WORD_BYTES) {
            bytes = left - left % WORD_BYTES;
            (writes ? tsan.write_range : tsan.read_range)(start, bytes);
            continue;
        }
        unsigned size = SHORT_SIZES - 1;
        while ((bytes = (size_t)1 << size) > left || start % bytes != 0)
            size--;
        tsan.sized[writes][size](start);
    }
}

/*
 * A report shows this function's name, above the frames of the operation's call. Accesses that
 * directly follow each other can't push each other out of the sanitizer's record of a word.
 */
static FS_NOINLINE void one_sided_operation(void *const *frames, const struct fs_runs *buffers,
                                            size_t count, uintptr_t base, bool writes_last)
{
    for (size_t i = FS_SITE_FRAMES; i-- > 0;) {
        if (frames[i] != NULL)
            tsan.func_entry(frames[i]);
    }
    for (size_t i = 0; i < count; i++) {
        FS_EACH_BLOCK (start, run, buffers[i])
            show_block(base + start, run->bytes, writes_last && i == count - 1);
    }
    for (size_t i = 0; i < FS_SITE_FRAMES; i++) {
        if (frames[i] != NULL)
            tsan.func_exit();
    }
}

void fs_sanitizer_show_local(const struct fs_access_record *access, const struct fs_runs *buffers,
                             size_t count, uint64_t group)
{
    if (!own.is_on)
        return;
    for (size_t i = 0; i < count; i++) {
        const struct fs_span span = fs_runs_span(buffers[i]);
        char place[128];
        if (buffers[i].count == 0)
            continue;
        fs_report_name_buffer(span.first, span.bytes, place, sizeof place);
        fs_echo_note(access, span.first, span.bytes, i == count - 1, place);
    }

    void *fiber = own.local[fs_hash(group, (uintptr_t)&handover) % LOCAL_FIBERS];
    void *const *frames = frames_of(access->site);
    in_sight(tsan.release, &handover);
    void *thread = enter(fiber, &handover);
    one_sided_operation(frames, buffers, count, 0, true);
    leave(thread, access);
}

/* The thread passes on all that it has done too, since it can't pass on less. */
void fs_sanitizer_complete(const struct fs_access_record *access)
{
    if (!own.is_on)
        return;
    in_sight(tsan.acquire, access);
    in_sight(tsan.release, &own.completed);
}

void fs_sanitizer_join_completions(void)
{
    if (own.is_on)
        in_sight(tsan.acquire, &own.completed);
}

void fs_sanitizer_show_remote(const struct fs_access_record *access, uintptr_t base,
                              const char *place)
{
    void *const *frames = frames_of(access->site);
    fs_echo_note(access, base + access->first, access->bytes, access->facts.writes, place);
    void *thread = enter(own.remote, &own.times[access->start->times[fs_host->rank] % TIMES]);
    one_sided_operation(frames, &access->runs, 1, base, access->facts.writes);
    leave(thread, &own.shown);
}
