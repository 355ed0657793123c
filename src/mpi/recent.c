#include "recent.h"

#include <pthread.h>
#include <stdlib.h>

#include "decode.h"
#include "recipe.h"

#define SETS 16
#define WAYS 4
#define USES_TO_KEEP 64

struct entry {
    struct fs_mpi_brief brief;
    struct fs_mpi_type translation; /* Its type is null while the entry is empty. */
    MPI_Datatype handle;            /* The last that had these arguments, */
    unsigned uses;                  /* and how often it has come since it first did. */
    uint64_t last_use;
};

struct cache {
    uint64_t clock;
    struct entry sets[SETS][WAYS];
};

static _Thread_local struct cache *own __attribute__((tls_model("initial-exec")));
static pthread_key_t key; /* It frees a thread's cache when the thread ends. */
static bool has_key;

static void destroy(void *pointer)
{
    struct cache *cache = pointer;
    for (size_t i = 0; i < (size_t)SETS * WAYS; i++)
        farside_type_free(cache->sets[i / WAYS][i % WAYS].translation.owned);
    free(cache);
    own = NULL;
}

static void make_key(void)
{
    has_key = pthread_key_create(&key, destroy) == 0;
}

static bool make_cache(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    own = has_key ? calloc(1, sizeof *own) : NULL;
    if (own != NULL && pthread_setspecific(key, own) != 0)
        destroy(own);
    return own != NULL;
}

static struct entry *set_of(const struct fs_mpi_brief *brief)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < brief->count; i++)
        hash = (hash + brief->words[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return own->sets[(hash >> 32) % SETS];
}

static bool holds(const struct entry *entry, const struct fs_mpi_brief *brief)
{
    /* The first word gives the count. */
    size_t same = 0;
    while (same < brief->count && entry->brief.words[same] == brief->words[same])
        same++;
    return same == brief->count && entry->translation.type != NULL;
}

static bool fill(struct entry *entry, const struct fs_mpi_brief *brief, MPI_Datatype handle)
{
    struct fs_mpi_decoded decoded;
    if (fs_mpi_decode(handle, &decoded) != MPI_SUCCESS)
        return false;
    if (farside_type_commit(decoded.owned) != FARSIDE_OK) {
        farside_type_free(decoded.owned);
        return false;
    }
    farside_type_free(entry->translation.owned);
    *entry = (struct entry){*brief, fs_mpi_translation_of(&decoded), .handle = handle};
    return true;
}

/*
 * A handle that comes back after it was kept has been freed and reused, so the next try waits twice
 * as long. Two uses in a row are due, since a fast path that is given null asks again.
 */
static bool is_due(unsigned uses)
{
    const unsigned pair = uses / 2;
    return uses >= USES_TO_KEEP && (pair & (pair - 1)) == 0;
}

const struct fs_mpi_type *fs_mpi_recent_type(MPI_Datatype handle)
{
    struct fs_mpi_brief brief;
    if (!fs_mpi_brief_read(handle, &brief) || (own == NULL && !make_cache()))
        return NULL;

    struct entry *set = set_of(&brief), *entry = set;
    while (entry < set + WAYS && !holds(entry, &brief))
        entry++;
    if (entry == set + WAYS) {
        entry = set;
        for (size_t way = 1; way < WAYS; way++)
            entry = set[way].last_use < entry->last_use ? &set[way] : entry;
        if (!fill(entry, &brief, handle))
            return NULL;
    }

    entry->last_use = ++own->clock;
    entry->uses = entry->handle == handle ? entry->uses + 1 : 1;
    entry->handle = handle;
    return is_due(entry->uses) ? NULL : &entry->translation;
}
