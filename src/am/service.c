/* The life of a service: opening it, waiting until it is quiet, and closing it. */
#include "am/service.h"

#include <inttypes.h>
#include <stdio.h>

#include "am/am.h"
#include "base/patience.h"
#include "boot/boot.h"
#include "link/thread.h"

#define POLLS_PER_WAVE 16

/* By page. The home context guards it. One whose closing has failed keeps its page for good. */
static struct farside_service *services[FS_PAGES];

static void destroy(struct farside_service *service)
{
    fs_team_clear(&service->team);
    free(service->rank_of);
    free(service);
}

/* It needs the home context. */
static farside_status_t set_function(const struct farside_service *service,
                                     farside_handler_t *function)
{
    const farside_status_t status = fs_dispatch_await_idle();
    if (status == FARSIDE_OK)
        fs_pages[service->page].slot.function = function;
    fs_dispatch_rouse();
    return status;
}

/* ---- Opening -------------------------------------------------------------------------------- */

static farside_status_t check_functions(const char *name, size_t count,
                                        farside_function_t *const *functions, unsigned flags)
{
    if (name == NULL || (functions == NULL && count > 0))
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the %s is null", fs_call,
                       name == NULL ? "name" : "list of functions");
    if (count > FARSIDE_FUNCTIONS)
        return FS_FAIL(FARSIDE_ERR_LIMIT, "%s: there are %zu functions, and the limit is %d",
                       fs_call, count, FARSIDE_FUNCTIONS);
    if (flags & ~(unsigned)FARSIDE_HANDLER_ANY_THREAD)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the flags %#x have unknown bits", fs_call, flags);
    for (size_t i = 0; i < count; i++) {
        if (functions[i] == NULL)
            return FS_FAIL(FARSIDE_ERR_ARG, "%s: function %zu is null", fs_call, i);
    }
    return FARSIDE_OK;
}

static bool has_ranks_of_job(const struct farside_team *team)
{
    int rank = 0;
    while (rank < team->ranks && team->roster->ranks[rank] == rank)
        rank++;
    return rank == team->ranks;
}

static farside_status_t create(const struct farside_team *team, const char *name, size_t count,
                               farside_function_t *const *functions,
                               struct farside_service **created)
{
    const bool translates = !has_ranks_of_job(team);
    struct farside_service *service = calloc(1, sizeof *service + count * sizeof *functions);
    int *rank_of = translates ? calloc((size_t)fs_job.ranks, sizeof *rank_of) : NULL;
    if (service == NULL || (translates && rank_of == NULL)) {
        free(service);
        free(rank_of);
        return FS_FAIL_MEMORY("a service");
    }

    for (int rank = 0; translates && rank < team->ranks; rank++)
        rank_of[team->roster->ranks[rank]] = rank;
    for (size_t i = 0; i < count; i++)
        service->functions[i] = functions[i];
    service->team = fs_team_copy(team);
    service->rank_of = rank_of;
    service->count = (unsigned)count;
    snprintf(service->name, sizeof service->name, "%s", name);
    fs_list_init(&service->open);
    fs_list_init(&service->spares);
    *created = service;
    return fs_thread_start();
}

/* Agrees on the arguments, on an id, and on the lowest page that no rank is using. */
static farside_status_t choose_page(struct farside_team *team, const char *name,
                                    struct farside_service *service)
{
    bool is_taken[FS_PAGES];
    fs_lock(&fs_home()->lock);
    for (unsigned page = 0; page < FS_PAGES; page++)
        is_taken[page] = page < FS_FIRST_PAGE || services[page] != NULL;
    fs_unlock(&fs_home()->lock);

    struct fs_agreement agreement = {FS_COLLECTIVE_SERVICE_OPEN, .most = fs_team_propose_id(),
                                     .rider =
                                         fs_rider_of_bits(is_taken, is_taken, sizeof is_taken)};
    for (agreement.signature = service->count; *name != '\0'; name++)
        agreement.signature = fs_hash(agreement.signature, (uint64_t)*name);
    const farside_status_t status = fs_team_agree(team, FARSIDE_OK, &agreement);
    if (status != FARSIDE_OK)
        return status;

    const bool *found = memchr(is_taken, false, sizeof is_taken);
    if (found == NULL)
        return FS_FAIL(FARSIDE_ERR_LIMIT,
                       "%s: each of the %d numbers for services is in use on some rank", fs_call,
                       FS_PAGES - FS_FIRST_PAGE);
    service->page = (unsigned)(found - is_taken);
    service->team.id = agreement.most;
    return FARSIDE_OK;
}

/* Another thread may have taken the page meanwhile. Then it clears `*is_ours` on all ranks. */
static farside_status_t claim_page(struct farside_team *team, struct farside_service *service,
                                   unsigned flags, bool *is_ours)
{
    fs_lock(&fs_home()->lock);
    farside_status_t status = fs_dispatch_await_idle();
    const bool is_free = status == FARSIDE_OK && services[service->page] == NULL;
    if (is_free) {
        services[service->page] = service;
        fs_pages[service->page] =
            (struct fs_page){.slot = {NULL, service, .any_thread = flags != 0}};
    }
    fs_unlock(&fs_home()->lock);

    struct fs_agreement agreement = {FS_COLLECTIVE_SERVICE_OPEN, .common = is_free};
    status = fs_team_agree(team, status, &agreement);
    *is_ours = status == FARSIDE_OK && agreement.common != 0;

    if (is_free && !*is_ours && team->broken == FARSIDE_OK) {
        fs_lock(&fs_home()->lock);
        services[service->page] = NULL;
        fs_unlock(&fs_home()->lock);
    }
    return status;
}

static void set_phase(struct farside_service *service, enum fs_service_phase phase)
{
    atomic_store_explicit(&service->phase, phase, memory_order_relaxed);
}

/* Other ranks may go on calling it, so it keeps its page until finalize, and drops what comes. */
static void retire(struct farside_service *service, farside_status_t status)
{
    char text[FS_ERROR_LENGTH];
    snprintf(text, sizeof text, "%s", farside_last_error());
    fs_lock(&fs_home()->lock);
    set_phase(service, FS_SERVICE_RETIRED);
    set_function(service, fs_service_handle);
    fs_calls_cancel(service, status, text);
    fs_unlock(&fs_home()->lock);
    fs_error_restore(text);
}

static bool has_page(const struct farside_service *service)
{
    fs_lock(&fs_home()->lock);
    const bool has = services[service->page] == service;
    fs_unlock(&fs_home()->lock);
    return has;
}

farside_status_t farside_service_open(farside_team_t *team, const char *name, size_t count,
                                      farside_function_t *const *functions, void *arg,
                                      unsigned flags, farside_service_t **service)
{
    farside_status_t status = fs_team_enter(__func__, team);
    if (status != FARSIDE_OK)
        return status;
    if (service == NULL)
        return fs_team_concur(team, FS_FAIL(FARSIDE_ERR_ARG, "%s: the output is null", __func__),
                              FS_COLLECTIVE_SERVICE_OPEN);

    struct farside_service *made = NULL;
    status = check_functions(name, count, functions, flags);
    if (status == FARSIDE_OK)
        status = create(team, name, count, functions, &made);
    if (status != FARSIDE_OK)
        status = fs_team_concur(team, status, FS_COLLECTIVE_SERVICE_OPEN);
    for (bool is_ours = false; status == FARSIDE_OK && !is_ours;) {
        status = choose_page(team, name, made);
        if (status == FARSIDE_OK)
            status = claim_page(team, made, flags, &is_ours);
    }

    if (status == FARSIDE_OK) {
        /* Calls have waited until here, so a function may use the caller's copy of the handle. */
        made->arg = arg;
        fs_lock(&fs_home()->lock);
        status = set_function(made, fs_service_handle);
        if (status == FARSIDE_OK)
            *service = made;
        fs_unlock(&fs_home()->lock);
    }
    if (status != FARSIDE_OK && made != NULL && has_page(made))
        retire(made, status);
    else if (status != FARSIDE_OK && made != NULL)
        destroy(made);
    return status;
}

/* ---- Quiescence ----------------------------------------------------------------------------- */

enum {
    SENT,
    RAN,
    THROWN,
    TALLIES
};

/*
 * One wave sums the ranks' counts. With `pauses`, the service runs nothing meanwhile, so that a
 * call which a quicker rank makes after its last wave does not run inside this rank's.
 */
static farside_status_t count_wave(struct farside_service *service, farside_status_t status,
                                   enum fs_collective call, bool pauses, uint64_t *tallies)
{
    const struct fs_page *page = &fs_pages[service->page];
    fs_lock(&fs_home()->lock);
    if (status == FARSIDE_OK)
        status = set_function(service, pauses ? NULL : fs_service_handle);
    if (status == FARSIDE_OK) {
        tallies[SENT] = page->sent + service->sponsored;
        tallies[RAN] = page->ran;
        tallies[THROWN] = service->thrown;
    }
    fs_unlock(&fs_home()->lock);

    const bool has_paused = pauses && status == FARSIDE_OK;
    struct fs_agreement sum = {call, .rider = {tallies, tallies, TALLIES * sizeof *tallies,
                                               FARSIDE_OP_SUM, FS_ELEMENT_UINT64}};
    status = fs_team_agree(&service->team, status, &sum);
    if (has_paused) {
        fs_lock(&fs_home()->lock);
        const farside_status_t resumed = set_function(service, fs_service_handle);
        if (resumed != FARSIDE_OK)
            status = service->team.broken = resumed;
        fs_unlock(&fs_home()->lock);
    }
    return status;
}

/* Each wave ends, so no single wait would say that they go on for ever. */
static farside_status_t time_standstill(const struct farside_service *service, uint64_t messages,
                                        uint64_t waited_ns, bool *warned)
{
    const enum fs_patience patience = fs_patience_after(waited_ns, warned);
    if (patience == FS_KEEP_WAITING)
        return FARSIDE_OK;

    unsigned handler;
    int source;
    char cause[128] = "";
    fs_lock(&fs_home()->lock);
    if (fs_dispatch_find_stalled(&handler, &source))
        snprintf(cause, sizeof cause,
                 ", while a message from rank %d needs handler %u, which is not registered", source,
                 handler);
    fs_unlock(&fs_home()->lock);

    char text[FS_ERROR_LENGTH];
    snprintf(text, sizeof text, "%s has waited %.0f s for %" PRIu64 " messages of service \"%s\"%s",
             fs_call, (double)waited_ns / 1e9, messages, service->name, cause);
    if (patience == FS_GIVE_UP)
        return FS_FAIL(FARSIDE_ERR_TIMEOUT, "%s", text);
    fs_log(FS_LOG_WARN, "%s", text);
    return FARSIDE_OK;
}

/*
 * Counts only grow, and one wave is over before the next begins. So if no more had been sent in one
 * wave than had run in the wave before, none was on its way in between.
 */
static farside_status_t drain(struct farside_service *service, enum fs_collective call,
                              uint64_t *tallies)
{
    farside_status_t status = count_wave(service, fs_check_unheld(), call, false, tallies);
    farside_status_t own = FARSIDE_OK;
    uint64_t since_ns = 0;
    bool warned = false;
    while (status == FARSIDE_OK) {
        for (int polls = 0; polls < POLLS_PER_WAVE && fs_contexts_poll(NULL); polls++)
            continue;
        const uint64_t ran = tallies[RAN];
        status = count_wave(service, own, call, true, tallies);
        if (status != FARSIDE_OK || tallies[SENT] == ran)
            break;

        if (tallies[RAN] != ran || since_ns == 0)
            since_ns = fs_now_ns();
        own = time_standstill(service, tallies[SENT] - ran, fs_now_ns() - since_ns, &warned);
        fs_pause(fs_home());
    }
    return status;
}

farside_status_t farside_service_quiesce(farside_service_t *service)
{
    uint64_t tallies[TALLIES] = {0};
    farside_status_t status = fs_service_enter_to_wait(__func__, service);
    if (status != FARSIDE_OK)
        return status;

    status = drain(service, FS_COLLECTIVE_SERVICE_QUIESCE, tallies);
    if (status == FARSIDE_OK) {
        const uint64_t unreported = tallies[THROWN] - service->reported;
        service->reported = tallies[THROWN];
        return fs_report_exceptions(unreported);
    }
    if (service->team.broken != FARSIDE_OK || status == FARSIDE_ERR_TIMEOUT) {
        fs_lock(&fs_home()->lock);
        fs_calls_cancel(service, status, farside_last_error());
        fs_unlock(&fs_home()->lock);
    }
    return status;
}

/* ---- Closing -------------------------------------------------------------------------------- */

void fs_service_dispose(struct farside_service *service)
{
    fs_lock(&fs_home()->lock);
    const bool is_stopped = set_function(service, NULL) == FARSIDE_OK;
    if (is_stopped) {
        fs_calls_clear(service, "its service was closed before it was answered");
        services[service->page] = NULL;
    }
    fs_unlock(&fs_home()->lock);
    if (is_stopped && service->error.status != FARSIDE_OK)
        fs_log(FS_LOG_WARN, "a call of service \"%s\" has failed, and no flush has reported it: %s",
               service->name, service->error.text);
    if (is_stopped)
        destroy(service);
}

farside_status_t farside_service_close(farside_service_t *service)
{
    farside_status_t status = fs_service_enter_to_wait(__func__, service);
    if (status != FARSIDE_OK)
        return status;

    set_phase(service, FS_SERVICE_CLOSING);
    status = drain(service, FS_COLLECTIVE_SERVICE_CLOSE, (uint64_t[TALLIES]){0});
    if (status == FARSIDE_OK)
        fs_service_dispose(service);
    else if (service->team.broken != FARSIDE_OK || status == FARSIDE_ERR_TIMEOUT)
        retire(service, status);
    else
        set_phase(service, FS_SERVICE_OPEN);
    return status;
}

void fs_services_close(void)
{
    /* A call may name another service as its sponsor, so all calls go before any service does. */
    fs_lock(&fs_home()->lock);
    for (unsigned page = FS_FIRST_PAGE; page < FS_PAGES; page++) {
        if (services[page] != NULL)
            fs_calls_clear(services[page], "Farside has stopped");
    }
    fs_unlock(&fs_home()->lock);
    for (unsigned page = FS_FIRST_PAGE; page < FS_PAGES; page++) {
        if (services[page] != NULL)
            destroy(services[page]);
        services[page] = NULL;
    }
}
