/* The module's table, and the calls in it that are no epoch's. */
#include "epochs.h"
#include "origin.h"
#include "report.h"
#include "sanitizer.h"
#include "target.h"
#include "window/window.h"

const struct fs_check_host *fs_host;

/* Handlers enter again while their thread waits in here. */
static _Thread_local unsigned depth;

void *fs_check_resize(void *memory, size_t count, size_t bytes)
{
    memory = reallocarray(memory, fs_max(count, 1), bytes);
    if (memory == NULL) {
        fprintf(stderr, "farside: error on rank %d: the race checker has run out of memory\n",
                fs_host->rank);
        abort();
    }
    return memory;
}

void *fs_check_allocate(size_t count, size_t bytes)
{
    return memset(fs_check_resize(NULL, count, bytes), 0, count * bytes);
}

/* ---- Entering and leaving ------------------------------------------------------------------- */

void fs_check_enter(void)
{
    fs_sanitizer_hide();
    depth++;
    *fs_host->is_inside() = true;
    fs_host->lock();
}

/* A sanitizer must have each operation by the time that its rank can hear of the completion. */
bool fs_check_pause(void)
{
    if (fs_sanitizer_is_on())
        fs_mail_confirm_all();
    const struct fs_answer answer = fs_mail_settle();
    if (!fs_host->is_in_handler()) {
        fs_origin_catch_up();
        if (fs_sanitizer_is_on())
            fs_target_catch_up();
        fs_sanitizer_join(answer.own_time);
    }
    fs_host->unlock();
    return answer.has_news;
}

void fs_check_resume(void)
{
    fs_host->lock();
}

void fs_check_leave(void)
{
    fs_check_pause();
    *fs_host->is_inside() = --depth > 0;
    fs_sanitizer_unhide();
}

static void catch_up(void)
{
    if (fs_sanitizer_is_on() && !fs_host->is_in_handler()) {
        fs_check_enter();
        fs_check_leave();
    }
}

/* ---- Signals and order ---------------------------------------------------------------------- */

static void ordered(farside_win_t *win, int rank)
{
    fs_check_enter();
    fs_origin_order(win, rank, false);
    fs_check_leave();
}

static void source_returned(farside_win_t *win, int rank)
{
    fs_check_enter();
    fs_origin_return_source(win, rank);
    fs_check_leave();
}

static void notifying(farside_win_t *win, int rank, farside_win_t *signals, uint64_t offset)
{
    fs_check_enter();
    fs_origin_order(win, rank, true);
    fs_origin_announce(fs_window_job_rank(win->window, rank), signals->window->team.id, offset,
                       sizeof(uint64_t));
    fs_check_leave();
}

static void signal_seen(farside_win_t *win, uint64_t offset, size_t bytes)
{
    fs_check_enter();
    fs_origin_observe(fs_host->rank, win->window->team.id, offset, bytes);
    fs_check_leave();
}

static void memory_seen(farside_win_t *win)
{
    fs_check_enter();
    fs_origin_observe_all(win->window->team.id);
    fs_check_leave();
}

/* ---- Requests and collectives --------------------------------------------------------------- */

static void request_ended(struct fs_check_token *token, enum fs_ending ending)
{
    fs_check_enter();
    if (token->pending != NULL)
        fs_pending_end_request(token->pending, ending);
    else if (ending == FS_ENDED_WELL)
        fs_acquire(token->rank, token->key);
    free(token);
    fs_check_leave();
}

/* The operations so far must have reached their targets, since this may free their window. */
static struct fs_check_token *meeting(uint64_t team, unsigned number, int first_rank)
{
    fs_check_enter();
    struct fs_check_token *token = fs_check_allocate(1, sizeof *token);
    *token = (struct fs_check_token){NULL, first_rank, fs_key(FS_PLACE_MEETING, team, number % 8)};
    fs_mail_confirm_all();
    fs_release(token->rank, token->key, 0);
    fs_check_leave();
    return token;
}

static void release(int rank, uint64_t key)
{
    fs_check_enter();
    fs_release(rank, fs_key(FS_PLACE_CLIENT, key, 0), 0);
    fs_check_leave();
}

static void acquire(int rank, uint64_t key)
{
    fs_check_enter();
    fs_acquire(rank, fs_key(FS_PLACE_CLIENT, key, 0));
    fs_check_leave();
}

/* ---- Active messages ------------------------------------------------------------------------ */

static void sending(int rank)
{
    fs_check_enter();
    fs_origin_announce_message(rank);
    fs_check_leave();
}

/* What handlers do is hidden, since the sanitizer can't see what keeps them apart. */
static void handler(int source, bool begins)
{
    if (begins) {
        fs_sanitizer_hide();
        const bool had_news = fs_mail_swap_news(false); /* That of the call that it runs in. */
        fs_acquire(fs_host->rank, fs_key(FS_PLACE_MESSAGES, (uint64_t)source, 0));
        fs_mail_swap_news(had_news);
    } else {
        fs_sanitizer_unhide();
    }
}

static void messages_flushed(int rank)
{
    fs_check_enter();
    fs_acquire(rank, FS_KEY_OF_RANK);
    fs_check_leave();
}

static bool receive(int rank, const void *data, size_t bytes, bool is_last)
{
    fs_sanitizer_hide();
    const bool is_sound = fs_mail_receive(rank, data, bytes, is_last);
    fs_sanitizer_unhide();
    return is_sound;
}

/* ---- Life ----------------------------------------------------------------------------------- */

/* Other ranks may have stopped by now, so this waits for none. */
static void window_closing(const struct fs_window *window)
{
    fs_sanitizer_hide();
    fs_host->lock();
    fs_origin_close_window(window);
    fs_target_close_window(window->team.id);
    fs_epochs_close_window(window);
    fs_host->unlock();
    fs_sanitizer_unhide();
}

static void close_module(void)
{
    fs_sanitizer_hide();
    fs_origin_close();
    fs_epochs_close();
    fs_target_close();
    fs_clocks_close();
    fs_reports_close();
    fs_sanitizer_close();
    fs_sites_close();
    fs_mail_close();
    fs_sanitizer_unhide();
}

__attribute__((visibility("default"))) fs_check_opener fs_check_open;

const struct fs_checker *fs_check_open(unsigned abi, const struct fs_check_host *host)
{
    static fs_mail_reader *const readers[FS_MAIL_KINDS] = {
        [FS_MAIL_RELEASE] = fs_read_release, [FS_MAIL_ACQUIRE] = fs_read_acquire,
        [FS_MAIL_GRANT] = fs_read_grant,     [FS_MAIL_SITE] = fs_read_site,
        [FS_MAIL_CLOCK] = fs_read_clock,     [FS_MAIL_ACCESS] = fs_read_access,
        [FS_MAIL_WATCH] = fs_read_watch,     [FS_MAIL_REPORT] = fs_read_report};
    static const struct fs_checker checker = {
        .win_fence = fs_check_fence,
        .win_post = fs_check_post,
        .win_start = fs_check_start,
        .win_complete = fs_check_complete,
        .win_lock = fs_check_lock,
        .win_unlock = fs_check_unlock,
        .win_lock_all = fs_check_lock_all,
        .win_unlock_all = fs_check_unlock_all,
        .ctx_order = fs_check_ctx_order,
        .flush = fs_check_flush,
        .issue = fs_check_issue,
        .exposure_ended = fs_check_exposure_ended,
        .ordered = ordered,
        .source_returned = source_returned,
        .notifying = notifying,
        .signal_seen = signal_seen,
        .memory_seen = memory_seen,
        .request_ended = request_ended,
        .window_closing = window_closing,
        .meeting = meeting,
        .sending = sending,
        .handler = handler,
        .messages_flushed = messages_flushed,
        .release = release,
        .acquire = acquire,
        .hide = fs_sanitizer_hide,
        .unhide = fs_sanitizer_unhide,
        .catch_up = catch_up,
        .receive = receive,
        .sum_up = fs_reports_close,
        .close = close_module,
    };
    if (abi != FS_CHECK_ABI)
        return NULL;

    fs_host = host;
    fs_stack_take(&(struct fs_stack){0}); /* The first one loads a library. */
    fs_mail_open(readers);
    fs_clocks_open();
    fs_origin_open();
    fs_target_open();
    fs_sanitizer_open();
    return &checker;
}
