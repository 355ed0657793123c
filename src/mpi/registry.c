#include "registry.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t writer = PTHREAD_MUTEX_INITIALIZER;

/* The entry that has `key`, or else a vacant one, or else null. The caller is the writer. */
static struct fs_mpi_entry *entry_for(struct fs_mpi_entry *chain, uintptr_t key)
{
    struct fs_mpi_entry *vacant = NULL;
    for (struct fs_mpi_entry *entry = chain; entry != NULL; entry = entry->next) {
        if (entry->key == key)
            return entry;
        if (entry->value == NULL && vacant == NULL)
            vacant = entry;
    }
    return vacant;
}

bool fs_mpi_registry_set(struct fs_mpi_registry *registry, uintptr_t key, void *value)
{
    struct fs_mpi_entry *chain = &registry->buckets[fs_mpi_bucket_of(key)];

    pthread_mutex_lock(&writer);
    struct fs_mpi_entry *entry = entry_for(chain, key);
    if (entry != NULL) {
        atomic_store_explicit(&entry->key, key, memory_order_release);
        atomic_store_explicit(&entry->value, value, memory_order_release);
    } else if ((entry = malloc(sizeof *entry)) != NULL) {
        atomic_init(&entry->key, key);
        atomic_init(&entry->value, value);
        atomic_init(&entry->next, chain->next);
        atomic_store_explicit(&chain->next, entry, memory_order_release);
    }
    pthread_mutex_unlock(&writer);
    return entry != NULL;
}

void fs_mpi_registry_remove(struct fs_mpi_registry *registry, uintptr_t key, const void *value)
{
    pthread_mutex_lock(&writer);
    struct fs_mpi_entry *entry = entry_for(&registry->buckets[fs_mpi_bucket_of(key)], key);
    if (entry != NULL && entry->value == value) {
        /*
         * The key goes too. If it stayed, a lookup of the reused handle could match it, and then
         * read the value of the entry's next tenant. Relaxed: these publish nothing.
         */
        atomic_store_explicit(&entry->value, NULL, memory_order_relaxed);
        atomic_store_explicit(&entry->key, 0, memory_order_relaxed);
    }
    pthread_mutex_unlock(&writer);
}

void fs_mpi_registry_each(struct fs_mpi_registry *registry, void (*visit)(void *value))
{
    for (size_t i = 0; i < FS_MPI_COUNT_OF(registry->buckets); i++) {
        for (struct fs_mpi_entry *entry = &registry->buckets[i]; entry != NULL;
             entry = entry->next) {
            if (entry->value != NULL)
                visit(entry->value);
        }
    }
}

void fs_mpi_registry_clear(struct fs_mpi_registry *registry, void (*release)(void *value))
{
    if (release != NULL)
        fs_mpi_registry_each(registry, release);

    for (size_t i = 0; i < FS_MPI_COUNT_OF(registry->buckets); i++) {
        struct fs_mpi_entry *chain = &registry->buckets[i];
        if (chain->value == NULL && chain->next == NULL)
            continue; /* Its page may never have been written. */

        for (struct fs_mpi_entry *entry = chain->next, *next; entry != NULL; entry = next) {
            next = entry->next;
            free(entry);
        }
        *chain = (struct fs_mpi_entry){0};
    }
}
