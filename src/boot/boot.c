/* Picks the job's source, and builds the exchange of cards and agreement on top of it. */
#include "boot/boot.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/patience.h"
#include "base/sized.h"
#include "boot/source.h"

/* A check may make connections, which a barrier that is about to end would leave half-made. */
#define CHECK_AFTER_NS 400000000

struct fs_job fs_job;

static const struct fs_source *source;
static farside_bootstrap_t caller;
static farside_status_t (*check)(void);

/*
 * Room for a message from every rank, set aside so that ranks can still agree once memory has run
 * out. Only a failure touches more than its first few pages.
 */
static void *gathered;

/* Serves most jobs, since a rank that could not allocate that room could not say so either. */
static _Alignas(uint64_t) char reserve[4096 * FS_BOOT_SHORT];

_Static_assert(FS_ERROR_LENGTH <= FS_BOOT_SHORT, "a failure's message is gathered there");

/* The cards of the last exchange. Without a directory they are all here, `stride` apart. */
static struct {
    char *all;
    size_t stride, longest;
} cards;

static farside_status_t check_caller(const char *function, int result)
{
    if (result != 0)
        return FS_FAIL(FARSIDE_ERR_LAUNCH, "the bootstrap's %s returned %d", function, result);
    return FARSIDE_OK;
}

static farside_status_t caller_barrier(void)
{
    return check_caller("barrier", caller.barrier(caller.arg));
}

static farside_status_t caller_allgather(const void *mine, size_t bytes, void *all)
{
    return check_caller("allgather", caller.allgather(caller.arg, mine, bytes, all));
}

static void caller_abort(int status)
{
    if (caller.abort != NULL)
        caller.abort(status);
}

static const struct fs_source caller_source = {
    .name = "caller", caller_barrier, caller_allgather, .abort = caller_abort};
static const struct fs_source singleton_source = {.name = "singleton"};

static farside_status_t open_caller(const farside_bootstrap_t *bootstrap, struct fs_job *job)
{
    farside_status_t status =
        fs_sized_read("farside_bootstrap_t", bootstrap, sizeof caller, &caller);
    if (status != FARSIDE_OK)
        return status;
    if (caller.rank < 0 || caller.rank >= caller.ranks)
        return FS_FAIL(FARSIDE_ERR_LAUNCH, "the bootstrap says that this is rank %d of %d",
                       caller.rank, caller.ranks);
    if (caller.allgather == NULL || caller.barrier == NULL)
        return FS_FAIL(FARSIDE_ERR_LAUNCH, "the bootstrap's %s is null",
                       caller.allgather == NULL ? "allgather" : "barrier");

    job->rank = caller.rank;
    job->ranks = caller.ranks;
    return FARSIDE_OK;
}

farside_status_t fs_boot_open(const farside_bootstrap_t *bootstrap)
{
    struct fs_job job = {.rank = 0, .ranks = 1};
    farside_status_t status;
    if (bootstrap != NULL) {
        source = &caller_source;
        status = open_caller(bootstrap, &job);
    } else if (fs_launcher_has_pmi()) {
        source = &fs_pmi_source;
        status = fs_pmi_open(&job);
    } else if (fs_launcher_has_pmix()) {
        status = fs_pmix_open(&job, &source);
    } else {
        source = &singleton_source;
        status = fs_launcher_check_alone();
    }
    if (status != FARSIDE_OK) {
        source = NULL;
        return status;
    }

    job.source = source->name;
    fs_job = job;
    fs_log_set_rank(job.rank);

    gathered = (size_t)job.ranks <= sizeof reserve / FS_BOOT_SHORT
                   ? reserve
                   : calloc((size_t)job.ranks, FS_BOOT_SHORT);
    if (gathered != NULL)
        return FARSIDE_OK;
    fs_boot_close();
    return FS_FAIL_MEMORY("the ranks' start-up data");
}

static void forget_cards(void)
{
    if (cards.all != gathered)
        free(cards.all);
    cards.all = NULL;
}

void fs_boot_forget(void)
{
    forget_cards();
    if (gathered != reserve)
        free(gathered);
    gathered = NULL;
}

void fs_boot_disconnect(void)
{
    if (source != NULL && source->close != NULL)
        source->close();
    source = NULL;
}

void fs_boot_abort(int status)
{
    if (source != NULL && source->abort != NULL)
        source->abort(status);
}

void fs_boot_close(void)
{
    fs_boot_disconnect();
    fs_boot_forget();
    check = NULL;
    fs_job = (struct fs_job){0};
}

void fs_boot_set_check(farside_status_t (*function)(void))
{
    check = function;
}

farside_status_t fs_boot_check_wait(uint64_t waited, bool *warned)
{
    const farside_status_t status =
        check != NULL && waited >= CHECK_AFTER_NS ? check() : FARSIDE_OK;
    if (status != FARSIDE_OK)
        return status;

    const enum fs_patience patience = fs_patience_after(waited, warned);
    if (patience == FS_GIVE_UP)
        return FS_FAIL(FARSIDE_ERR_TIMEOUT,
                       "not all %d ranks reached farside_init() or farside_finalize() within "
                       "%g s (FARSIDE_TIMEOUT)",
                       fs_job.ranks, (double)fs_settings.timeout_ns / 1e9);
    if (patience == FS_WARN_NOW)
        fs_log(FS_LOG_WARN,
               "farside_init() or farside_finalize() has waited %.0f s for all %d ranks to meet at "
               "the launcher",
               (double)waited / 1e9, fs_job.ranks);
    return FARSIDE_OK;
}

farside_status_t fs_boot_mismatch(int rank, size_t sent, size_t expected)
{
    return FS_FAIL(FARSIDE_ERR_MISMATCH,
                   "rank %d sent %zu bytes of start-up data, not %zu; do all ranks run the same "
                   "release of Farside?",
                   rank, sent, expected);
}

bool fs_boot_lasts(void)
{
    return source != &fs_pmi_source;
}

farside_status_t fs_boot_barrier(void)
{
    return fs_job.ranks > 1 && source != NULL ? source->barrier() : FARSIDE_OK;
}

farside_status_t fs_boot_allgather(const void *mine, size_t bytes, void *all)
{
    if (bytes == 0)
        return FARSIDE_OK;
    if (fs_job.ranks > 1)
        return source->allgather(mine, bytes, all);
    memmove(all, mine, bytes);
    return FARSIDE_OK;
}

farside_status_t fs_boot_gather_short(const void *mine, size_t bytes, void **all)
{
    forget_cards();
    *all = gathered;
    return fs_boot_allgather(mine, bytes, gathered);
}

/* ---- Cards ---------------------------------------------------------------------------------- */

bool fs_boot_has_directory(void)
{
    return fs_job.ranks > 1 && source != NULL && source->directory != NULL;
}

bool fs_boot_find_hosts(int *first_on_host)
{
    return source->directory->find_hosts(first_on_host);
}

static size_t length_of(const void *card)
{
    uint32_t bytes;
    memcpy(&bytes, card, sizeof bytes);
    return bytes;
}

/* Most cards are short, and then one allgather brings them all. */
static farside_status_t gather_cards(const void *card, size_t capacity)
{
    void *heads;
    farside_status_t status = fs_boot_gather_short(card, FS_BOOT_SHORT, &heads);
    for (int rank = 0; rank < fs_job.ranks && status == FARSIDE_OK; rank++) {
        const size_t bytes = length_of((char *)heads + (size_t)rank * FS_BOOT_SHORT);
        cards.longest = fs_max(cards.longest, bytes);
        if (bytes > capacity)
            status = fs_boot_mismatch(rank, bytes, length_of(card));
    }
    if (status != FARSIDE_OK)
        return status;

    cards.stride = fs_max(cards.longest, FS_BOOT_SHORT);
    if (cards.stride == FS_BOOT_SHORT) {
        cards.all = heads;
        return FARSIDE_OK;
    }
    char *all = calloc((size_t)fs_job.ranks, cards.stride);
    status = fs_boot_agree(all != NULL ? FARSIDE_OK : FS_FAIL_MEMORY("the ranks' start-up data"));
    cards.all = all;
    return status == FARSIDE_OK && all != NULL ? fs_boot_allgather(card, cards.stride, all)
                                               : status;
}

farside_status_t fs_boot_exchange(const void *card, size_t capacity)
{
    cards.longest = length_of(card);
    return fs_boot_has_directory() ? source->directory->exchange(card, cards.longest)
                                   : gather_cards(card, capacity);
}

size_t fs_boot_longest_card(void)
{
    return cards.longest;
}

farside_status_t fs_boot_fetch(int rank, void *card, size_t capacity)
{
    if (fs_boot_has_directory()) {
        size_t bytes = 0;
        const farside_status_t status = source->directory->fetch(rank, card, capacity, &bytes);
        if (status == FARSIDE_OK &&
            (bytes < sizeof(uint32_t) || bytes > capacity || length_of(card) != bytes))
            return fs_boot_mismatch(rank, bytes, cards.longest);
        return status;
    }
    if (cards.all == NULL)
        return FS_FAIL(FARSIDE_ERR_UNREACHABLE, "the address of rank %d is no longer known", rank);
    const char *found = cards.all + (size_t)rank * cards.stride;
    memcpy(card, found, length_of(found));
    return FARSIDE_OK;
}

/* ---- Agreement ------------------------------------------------------------------------------ */

/* Sets `*rank` to the lowest rank that failed, if any did, and `*failure` to its status. */
static farside_status_t find_failure(farside_status_t mine, int *rank, farside_status_t *failure)
{
    void *room;
    farside_status_t status = fs_boot_gather_short(&mine, sizeof mine, &room);
    const farside_status_t *all = room;
    for (int i = 0; i < fs_job.ranks && status == FARSIDE_OK; i++) {
        if (all[i] != FARSIDE_OK) {
            *rank = i;
            *failure = all[i];
            break;
        }
    }
    return status;
}

farside_status_t fs_boot_agree(farside_status_t status)
{
    char message[FS_ERROR_LENGTH] = "";
    if (status != FARSIDE_OK)
        snprintf(message, sizeof message, "%s", farside_last_error());

    int rank = -1;
    farside_status_t failure = FARSIDE_OK;
    farside_status_t exchange = find_failure(status, &rank, &failure);
    if (failure != FARSIDE_OK)
        exchange = fs_boot_allgather(message, sizeof message, gathered);

    /* Each rank that failed has logged that already. */
    bool muted = fs_error_mute(true);
    /* They all leave next, and PMIx waits for ever for the data of a host whose ranks have gone. */
    if (failure != FARSIDE_OK && exchange == FARSIDE_OK)
        (void)fs_boot_barrier();
    if (status != FARSIDE_OK)
        status = FS_FAIL(status, "%s", message);
    else if (exchange != FARSIDE_OK)
        status = exchange;
    else if (failure != FARSIDE_OK)
        status = FS_FAIL(failure, "rank %d failed: %.*s", rank, FS_ERROR_LENGTH - 1,
                         (const char *)gathered + (size_t)rank * FS_ERROR_LENGTH);
    fs_error_mute(muted);
    return status;
}
