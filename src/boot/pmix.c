/*
 * A job from a PMIx launcher.
 *
 * The library is loaded here and not linked, so that no other kind of job has it in its process: a
 * host MPI may bring a different release under the same name. For that reason PMIx's structs are
 * filled by hand, since its macros call into the library. Their layout is the standard's.
 */
#include "boot/pmix_calls.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/patience.h"
#include "boot/presence.h"
#include "boot/source.h"

#define LIBRARY "libpmix.so.2"
#define LOOK_NS 500000000

struct fs_pmix_calls fs_pmix;

static pmix_proc_t self;
static unsigned rounds; /* Exchanges so far. Each needs a new key, since clients cache values. */

/*
 * When Farside starts again, a server may miscount the ranks of a fence. All do if a rank
 * disconnects while the fence is under way. Those of Open MPI and PRRTE now and then take a rank
 * that has disconnected for dead, and leave it out for good. But they have a name service instead.
 */
static bool has_disconnected;

/* Static, because PMIx's thread may answer a fence that this one has given up on. */
static struct {
    sem_t answered;
    atomic_int answer; /* Relaxed: PMIx's thread publishes it by posting `answered`. */
    bool abandoned;    /* If so, the ranks are out of step, and no fence can follow. */
} fence;

farside_status_t fs_pmix_fail(const char *what, pmix_status_t code)
{
    return FS_FAIL(FARSIDE_ERR_LAUNCH, "cannot %s through PMIx: %s", what,
                   fs_pmix.Error_string(code));
}

/* It is never unloaded: after a failed PMIx_Init(), its thread lives on. */
static farside_status_t load_library(void)
{
    /* Global, because its plugins expect to find its symbols. */
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL);
    bool found = library != NULL;
#define RESOLVE(name) found = found && (*(void **)&fs_pmix.name = dlsym(library, "PMIx_" #name));
    FS_PMIX_CALLS(RESOLVE)
#undef RESOLVE
    if (!found)
        return FS_FAIL(FARSIDE_ERR_LAUNCH, "cannot load PMIx, which the launcher speaks: %s",
                       dlerror());
    return FARSIDE_OK;
}

static farside_status_t connect_to_launcher(void)
{
    /* The thread that PMIx starts inherits this mask, and so takes no signal of the program's. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pmix_status_t code = fs_pmix.Init(&self, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    /* With no server PMIx offers to go on alone, but crashes later, even in PMIx_Finalize(). */
    if (code != PMIX_SUCCESS)
        return FS_FAIL(FARSIDE_ERR_LAUNCH,
                       "PMIX_NAMESPACE is \"%.200s\", but no PMIx launcher answers (%s); if it is "
                       "left over from an earlier job, unset the PMIX_* variables",
                       getenv("PMIX_NAMESPACE"), fs_pmix.Error_string(code));
    return FARSIDE_OK;
}

static pmix_status_t get(pmix_rank_t rank, const char *key, pmix_value_t **value)
{
    pmix_proc_t owner = self;
    owner.rank = rank;
    pmix_key_t padded; /* Some releases declare the parameter as an array of this length. */
    snprintf(padded, sizeof padded, "%s", key);
    return fs_pmix.Get(&owner, padded, NULL, 0, value);
}

static void free_value(pmix_value_t *value)
{
    if (value->type == PMIX_BYTE_OBJECT)
        free(value->data.bo.bytes);
    free(value);
}

static farside_status_t read_job(struct fs_job *job)
{
    pmix_value_t *size;
    pmix_status_t code = get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, &size);
    if (code != PMIX_SUCCESS)
        return fs_pmix_fail("learn the size of the job", code);
    uint32_t ranks = size->type == PMIX_UINT32 ? size->data.uint32 : 0;
    free_value(size);

    if (self.rank >= ranks || ranks > INT_MAX)
        return FS_FAIL(FARSIDE_ERR_LAUNCH, "the launcher says that this is rank %u of %u",
                       self.rank, ranks);
    job->rank = (int)self.rank;
    job->ranks = (int)ranks;
    return FARSIDE_OK;
}

static void disconnect(void)
{
    fs_pmix.Finalize(NULL, 0);
    fs_presence_leave();
    has_disconnected = true;
}

static void abort_job(int status)
{
    fs_pmix.Abort(status, "the program has ended the job", NULL, 0);
}

static void answer_fence(pmix_status_t answer, void *arg)
{
    (void)arg;
    atomic_store_explicit(&fence.answer, answer, memory_order_relaxed);
    sem_post(&fence.answered);
}

static bool is_answered_by(uint64_t end_ns)
{
    struct timespec deadline = fs_timespec(end_ns);
    int result;
    do {
        result = sem_clockwait(&fence.answered, CLOCK_MONOTONIC, &deadline);
    } while (result != 0 && errno == EINTR);
    return result == 0;
}

static farside_status_t await_answer(void)
{
    const uint64_t start = fs_now_ns();
    const uint64_t limit = fs_settings.timeout_ns != 0 ? fs_settings.timeout_ns : UINT64_MAX;
    farside_status_t status = FARSIDE_OK;
    bool warned = false;
    for (uint64_t waited = 0;
         status == FARSIDE_OK && !is_answered_by(start + fs_min(waited + LOOK_NS, limit));) {
        waited = fs_now_ns() - start;
        status = fs_boot_check_wait(waited, &warned);
    }
    return status;
}

/* It always collects data: between Slurm's nodes, a fence that collects none doesn't wait. */
static farside_status_t barrier(void)
{
    static const pmix_info_t collect = {.key = PMIX_COLLECT_DATA,
                                        .value = {.type = PMIX_BOOL, .data.flag = true}};
    if (fence.abandoned)
        return FS_FAIL(FARSIDE_ERR_TIMEOUT, "an earlier wait for the job's ranks timed out");

    pmix_status_t code = fs_pmix.Fence_nb(NULL, 0, &collect, 1, answer_fence, NULL);
    if (code == PMIX_SUCCESS) {
        farside_status_t status = await_answer();
        fence.abandoned = status != FARSIDE_OK;
        if (fence.abandoned)
            return status;
        code = atomic_load_explicit(&fence.answer, memory_order_relaxed);
    }
    if (code != PMIX_SUCCESS && code != PMIX_OPERATION_SUCCEEDED)
        return fs_pmix_fail("meet the other ranks", code);
    return FARSIDE_OK;
}

/*
 * The key is long on purpose. PMIx 4.2's ds12 store loses a rank's later values after an entry of
 * the same size as its own end marker, which has 23 bytes of key and value.
 */
static farside_status_t publish(pmix_key_t key, const void *mine, size_t bytes)
{
    snprintf(key, sizeof(pmix_key_t), "farside.start-up.exchange.%u", rounds++);
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)mine, bytes}};
    pmix_status_t code = fs_pmix.Put(PMIX_GLOBAL, key, &value);
    if (code == PMIX_SUCCESS)
        code = fs_pmix.Commit();
    return code == PMIX_SUCCESS ? barrier() : fs_pmix_fail("publish start-up data", code);
}

static farside_status_t fetch(int rank, const char *key, void *part, size_t capacity, size_t *bytes)
{
    pmix_value_t *value;
    pmix_status_t code = get((pmix_rank_t)rank, key, &value);
    if (code != PMIX_SUCCESS)
        return FS_FAIL(FARSIDE_ERR_LAUNCH, "cannot get the start-up data of rank %d from PMIx: %s",
                       rank, fs_pmix.Error_string(code));

    *bytes = value->type == PMIX_BYTE_OBJECT ? value->data.bo.size : 0;
    if (*bytes > 0 && *bytes <= capacity)
        memcpy(part, value->data.bo.bytes, *bytes);
    free_value(value);
    return FARSIDE_OK;
}

static farside_status_t allgather(const void *mine, size_t bytes, void *all)
{
    pmix_key_t key;
    farside_status_t status = publish(key, mine, bytes);
    for (int rank = 0; rank < fs_job.ranks && status == FARSIDE_OK; rank++) {
        size_t sent = 0;
        status = fetch(rank, key, (char *)all + (size_t)rank * bytes, bytes, &sent);
        if (status == FARSIDE_OK && sent != bytes)
            status = fs_boot_mismatch(rank, sent, bytes);
    }
    return status;
}

/* ---- The directory -------------------------------------------------------------------------- */

static pmix_key_t card_key;

static farside_status_t exchange_cards(const void *card, size_t bytes)
{
    return publish(card_key, card, bytes);
}

static farside_status_t fetch_card(int rank, void *card, size_t capacity, size_t *bytes)
{
    return fetch(rank, card_key, card, capacity, bytes);
}

/* Returns how many ranks it has placed on the host. */
static size_t place_ranks(const char *host, int *first_on_host)
{
    pmix_proc_t *procs = NULL;
    size_t count = 0, placed = 0;
    if (fs_pmix.Resolve_peers(host, self.nspace, &procs, &count) != PMIX_SUCCESS)
        return 0;

    pmix_rank_t first = (pmix_rank_t)fs_job.ranks;
    for (size_t i = 0; i < count; i++)
        first = procs[i].rank < first ? procs[i].rank : first;
    for (size_t i = 0; i < count; i++) {
        if (procs[i].rank < (pmix_rank_t)fs_job.ranks && first_on_host[procs[i].rank] < 0) {
            first_on_host[procs[i].rank] = (int)first;
            placed++;
        }
    }
    free(procs);
    return placed;
}

/* The launcher has told each rank this at its start, so no other host is asked. */
static bool find_hosts(int *first_on_host)
{
    char *hosts = NULL;
    size_t placed = 0;
    if (fs_pmix.Resolve_nodes(self.nspace, &hosts) != PMIX_SUCCESS)
        return false;

    memset(first_on_host, 0xff, (size_t)fs_job.ranks * sizeof *first_on_host);
    for (char *rest = hosts; rest != NULL;)
        placed += place_ranks(strsep(&rest, ","), first_on_host);
    free(hosts);
    return placed == (size_t)fs_job.ranks;
}

/* ---- Opening -------------------------------------------------------------------------------- */

static farside_status_t barrier_by_names(void)
{
    return fs_pmix_names_allgather(self.nspace, NULL, 0, NULL);
}

static farside_status_t allgather_by_names(const void *mine, size_t bytes, void *all)
{
    return fs_pmix_names_allgather(self.nspace, mine, bytes, all);
}

static const struct fs_directory_calls directory = {find_hosts, exchange_cards, fetch_card};
static const struct fs_source by_fences = {"pmix",     barrier,    allgather,
                                           disconnect, &directory, abort_job};
static const struct fs_source by_names = {"pmix", barrier_by_names, allgather_by_names, disconnect,
                                          NULL,   abort_job};

static farside_status_t prepare_to_start_again(const struct fs_source **source)
{
    const uint64_t start = fs_now_ns();
    farside_status_t status = FARSIDE_OK;
    for (bool warned = false; status == FARSIDE_OK && fs_presence_has_stragglers();)
        status = fs_pmix_pause(start, &warned);
    /* By the time that the server answers this, it has seen the others' sockets close. */
    if (fs_pmix_has_names(&self))
        *source = &by_names;
    return status;
}

farside_status_t fs_pmix_open(struct fs_job *job, const struct fs_source **source)
{
    *source = &by_fences;
    farside_status_t status = load_library();
    if (status == FARSIDE_OK)
        status = connect_to_launcher();
    if (status != FARSIDE_OK)
        return status;

    fs_presence_enter(getenv("PMIX_SERVER_TMPDIR"), self.nspace);
    if (!fence.abandoned)
        sem_init(&fence.answered, 0, 0);
    status = read_job(job);
    if (status == FARSIDE_OK && has_disconnected)
        status = prepare_to_start_again(source);
    if (status != FARSIDE_OK)
        disconnect();
    return status;
}
