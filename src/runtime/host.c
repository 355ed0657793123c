#include "runtime/host.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

#include "am/exchange.h"
#include "base/log.h"
#include "boot/boot.h"
#include "epoch/epoch.h"
#include "link/failure.h"
#include "link/request.h"
#include "route/route.h"
#include "transport/loader.h"

static void lock(void)
{
    fs_lock(&fs_home()->lock);
}

static void unlock(void)
{
    fs_unlock(&fs_home()->lock);
}

/* ---- Messages ------------------------------------------------------------------------------- */

/* A record's id says whether it is its message's last. What a lost rank would get is dropped. */
static void post(int rank, const void *data, size_t bytes)
{
    struct fs_link *link;
    const bool muted = fs_error_mute(true);
    const farside_status_t status = fs_link_to(fs_home(), rank, &link);
    fs_error_mute(muted);
    for (size_t done = 0, part; status == FARSIDE_OK && done < bytes; done += part) {
        part = fs_min(bytes - done, link->max_body);
        memcpy(fs_link_post(link, FS_KIND_CHECK, done + part == bytes, part),
               (const char *)data + done, part);
    }
}

static bool on_record(struct fs_link *link, const struct fs_record *record)
{
    if (fs_checker != NULL)
        return link->context == fs_home() &&
               fs_checker->receive(link->rank, record->body, record->bytes, record->id != 0);
    fs_link_fail(link, FARSIDE_ERR_SETTING, "it has FARSIDE_CHECK set, and this rank has not");
    return true;
}

struct check_wait {
    struct fs_wait wait;
    bool (*done)(void);
};

static bool has_lost_ranks(void)
{
    return atomic_load_explicit(&fs_failures, memory_order_relaxed) != 0;
}

static bool is_done(struct fs_wait *base)
{
    return ((struct check_wait *)base)->done() || has_lost_ranks();
}

static void describe(const struct fs_wait *base, char *text, size_t capacity)
{
    (void)base;
    snprintf(text, capacity, "the race checker of another rank, which needs FARSIDE_CHECK too");
}

/* It runs none of the application's handlers that the call would not have run. */
static void wait(bool (*done)(void))
{
    struct check_wait waiting = {{fs_home(), is_done, describe, .awaited = -1}, done};
    if (fs_in_handler)
        return;
    waiting.wait.roster = farside_team_world()->roster;
    const bool was_in_operation = fs_in_operation;
    fs_in_operation = true;
    fs_wait(&waiting.wait);
    fs_in_operation = was_in_operation;
}

/* ---- Calls and operations ------------------------------------------------------------------- */

static bool *is_inside(void)
{
    return &fs_in_checker;
}

static bool is_in_handler(void)
{
    return fs_in_handler;
}

static const struct fs_context *context_of(farside_ctx_t *ctx)
{
    return fs_context_of(ctx);
}

static void name_call(const char *call, char *text, size_t capacity)
{
    snprintf(text, capacity, "%s", call != NULL ? call : fs_call);
    for (unsigned i = 0; i < fs_callbacks_count(&fs_rewriters); i++)
        ((void (*)(bool, char *, size_t))fs_rewriters.at[i].function)(false, text, capacity);
}

static size_t list_runs(const struct fs_operation *operation, enum fs_role role, size_t capacity,
                        struct fs_run *runs)
{
    const struct fs_layout layout = fs_operation_layout(operation, role);
    struct fs_cursor cursor;
    struct fs_run run;
    size_t count = 0;
    fs_cursor_init(&cursor, &layout, 0);
    for (size_t left = operation->bytes; fs_cursor_next(&cursor, left, &run); count++) {
        left -= run.count * run.bytes;
        if (count < capacity)
            runs[count] = run;
    }
    return count;
}

static farside_status_t issue(farside_win_t *win, struct fs_operation *operation)
{
    return fs_route_leave(win, fs_route_issue(win, operation));
}

static farside_status_t flush(const char *call, farside_win_t *win, int rank, bool is_remote)
{
    return fs_epoch_flush(call != NULL ? call : fs_call, win, rank,
                          is_remote ? FS_REMOTELY : FS_LOCALLY);
}

static farside_status_t complete_locally(farside_win_t *win, int rank)
{
    farside_status_t status = FARSIDE_OK;
    for (struct farside_win *view = &win->window->view; view != NULL; view = fs_view_next(view))
        status = fs_latest(status, fs_route_complete(view, rank, FS_LOCALLY));
    return fs_route_leave(win, status);
}

static bool mark_request(farside_win_t *win, farside_request_t **request,
                         struct fs_check_token *token)
{
    if (*request == NULL && (*request = fs_request_new(win->context, NULL, NULL)) != NULL)
        (*request)->holds = 0;
    if (*request != NULL)
        (*request)->token = token;
    return *request != NULL;
}

/* ---- The module ----------------------------------------------------------------------------- */

farside_status_t fs_check_open_module(void)
{
#define PUBLIC_CALL(name) .name = farside_##name,
    static struct fs_check_host host = {FS_CHECK_PUBLIC_CALLS(PUBLIC_CALL).lock = lock,
                                        unlock,
                                        post,
                                        wait,
                                        fs_window_find_any,
                                        is_inside,
                                        is_in_handler,
                                        has_lost_ranks,
                                        context_of,
                                        name_call,
                                        fs_element_name,
                                        fs_predefined_types,
                                        list_runs,
                                        issue,
                                        flush,
                                        complete_locally,
                                        mark_request};

    fs_handle(FS_KIND_CHECK, on_record);
    if (fs_settings.check == FS_CHECK_OFF)
        return FARSIDE_OK;

    char path[PATH_MAX];
    if (!fs_module_find("check", ".", path))
        return FS_FAIL(FARSIDE_ERR_SETTING,
                       "FARSIDE_CHECK needs farside-check.so, which is missing");
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (module == NULL)
        return FS_FAIL(FARSIDE_ERR_SETTING, "FARSIDE_CHECK: %s", dlerror());

    fs_check_opener *open;
    *(void **)&open = dlsym(module, FS_CHECK_SYMBOL);
    dlclose(module);
    host.rank = fs_job.rank;
    host.ranks = fs_job.ranks;
    host.fails_job = fs_settings.check == FS_CHECK_FAIL;
    fs_checker = open != NULL ? open(FS_CHECK_ABI, &host) : NULL;
    return fs_checker != NULL
               ? FARSIDE_OK
               : FS_FAIL(FARSIDE_ERR_SETTING, "%s belongs to another release of Farside", path);
}

void fs_check_close_module(void)
{
    FS_CHECKER_DO(close);
    fs_checker = NULL;
}

/* ---- For clients ---------------------------------------------------------------------------- */

bool farside_checking(void)
{
    return fs_checker != NULL;
}

static farside_status_t check_rank(const char *call, int rank)
{
    const farside_status_t status = fs_enter(call);
    if (status == FARSIDE_OK && (rank < 0 || rank >= fs_job.ranks))
        return FS_FAIL(FARSIDE_ERR_RANK, "%s: there is no rank %d among the job's %d", call, rank,
                       fs_job.ranks);
    return status;
}

farside_status_t farside_check_release(int rank, uint64_t key)
{
    const farside_status_t status = fs_checker != NULL ? check_rank(__func__, rank) : FARSIDE_OK;
    if (status == FARSIDE_OK)
        FS_TELL_CHECKER(release, rank, key);
    return status;
}

farside_status_t farside_check_acquire(int rank, uint64_t key)
{
    const farside_status_t status = fs_checker != NULL ? check_rank(__func__, rank) : FARSIDE_OK;
    if (status == FARSIDE_OK)
        FS_TELL_CHECKER(acquire, rank, key);
    return status;
}
