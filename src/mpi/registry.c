#include "registry.h"

#include <pthread.h>
#include <stdlib.h>

/* Writers hold this, so their own loads can be relaxed. */
static pthread_mutex_t writer = PTHREAD_MUTEX_INITIALIZER;

/* The entry that has `key`, or else a vacant one, or else null. */
static struct fs_mpi_entry *entry_for(struct fs_mpi_entry *chain, uintptr_t key)
{
    struct fs_mpi_entry *vacant = NULL;
    for (struct fs_mpi_entry *entry = chain; entry != NULL; entry = entry->next) {
        if (atomic_load_explicit(&entry->key, memory_order_relaxed) == key)
            return entry;
        if (atomic_load_explicit(&entry->value, memory_order_relaxed) == NULL)
            vacant = entry;
    }
    return vacant;
}

bool fs_mpi_registry_set(struct fs_mpi_registry *registry, uintptr_t key, void *value)
{
    struct fs_mpi_entry *_Atomic *bucket = &registry->buckets[fs_mpi_bucket_of(key)];

    pthread_mutex_lock(&writer);
    struct fs_mpi_entry *chain = atomic_load_explicit(bucket, memory_order_relaxed);
    struct fs_mpi_entry *entry = entry_for(chain, key);
    if (entry != NULL) {
        atomic_store_explicit(&entry->key, key, memory_order_release);
        atomic_store_explicit(&entry->value, value, memory_order_release);
    } else if ((entry = malloc(sizeof *entry)) != NULL) {
        atomic_init(&entry->key, key);
        atomic_init(&entry->value, value);
        entry->next = chain;
        atomic_store_explicit(bucket, entry, memory_order_release);
    }
    pthread_mutex_unlock(&writer);
    return entry != NULL;
}

void fs_mpi_registry_remove(struct fs_mpi_registry *registry, uintptr_t key, const void *value)
{
    pthread_mutex_lock(&writer);
    struct fs_mpi_entry *entry = entry_for(
        atomic_load_explicit(&registry->buckets[fs_mpi_bucket_of(key)], memory_order_relaxed), key);
    if (entry != NULL && atomic_load_explicit(&entry->value, memory_order_relaxed) == value) {
        /*
         * The key goes too. If it stayed, a lookup of the reused handle could match it, and then
         * read the value of the entry's next tenant.
         */
        atomic_store_explicit(&entry->value, NULL, memory_order_relaxed);
        atomic_store_explicit(&entry->key, 0, memory_order_relaxed);
    }
    pthread_mutex_unlock(&writer);
}

void fs_mpi_registry_clear(struct fs_mpi_registry *registry, void (*release)(void *value))
{
    for (size_t i = 0; i < FS_MPI_COUNT_OF(registry->buckets); i++) {
        struct fs_mpi_entry *entry = registry->buckets[i];
        if (entry != NULL)
            registry->buckets[i] = NULL;
        while (entry != NULL) {
            struct fs_mpi_entry *next = entry->next;
            if (release != NULL && entry->value != NULL)
                release(entry->value);
            free(entry);
            entry = next;
        }
    }
}
