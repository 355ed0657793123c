/*
 * A map from the host's handles to the backend's objects. Lookups are on the path of every
 * operation, so they take no lock and write nothing. That is safe because an entry never leaves its
 * chain: removal only vacates it, for the next handle of the same bucket. It is up to the callers
 * not to look a handle up while it is being freed, which MPI forbids anyway.
 */
#ifndef FS_MPI_REGISTRY_H
#define FS_MPI_REGISTRY_H

#include <stdint.h>

#include "host.h"

#define FS_MPI_BUCKET_BITS 12

/* A handle is a pointer in Open MPI, and an int in MPICH. */
#define FS_MPI_KEY(handle) ((uintptr_t)(handle))

struct fs_mpi_entry {
    atomic_uintptr_t key;
    void *_Atomic value; /* Null while the entry is vacant. */
    struct fs_mpi_entry *_Atomic next;
};

/* All zeroes is an empty registry. The first entry of a chain lies in it, one load away. */
struct fs_mpi_registry {
    struct fs_mpi_entry buckets[1 << FS_MPI_BUCKET_BITS];
};

static inline size_t fs_mpi_bucket_of(uintptr_t key)
{
    return (uint32_t)key * UINT32_C(0x9e3779b1) >> (32 - FS_MPI_BUCKET_BITS);
}

/* The value of `key`, or null. The acquires pair with the releases in fs_mpi_registry_set(). */
static inline void *fs_mpi_registry_get(struct fs_mpi_registry *registry, uintptr_t key)
{
    struct fs_mpi_entry *entry = &registry->buckets[fs_mpi_bucket_of(key)];
    while (FS_MPI_UNLIKELY(atomic_load_explicit(&entry->key, memory_order_acquire) != key)) {
        entry = atomic_load_explicit(&entry->next, memory_order_acquire);
        if (entry == NULL)
            return NULL;
    }
    return atomic_load_explicit(&entry->value, memory_order_acquire);
}

/* Gives `key` a value that is not null, in place of any other. Only a new key can fail. */
bool fs_mpi_registry_set(struct fs_mpi_registry *registry, uintptr_t key, void *value);

/* Removes `key` unless it has another value by now: the host may reuse a freed handle at once. */
void fs_mpi_registry_remove(struct fs_mpi_registry *registry, uintptr_t key, const void *value);

/* Hands each value to `visit`. Not thread-safe. */
void fs_mpi_registry_each(struct fs_mpi_registry *registry, void (*visit)(void *value));

/* Empties the registry, and hands each value to `release` unless that is null. Not thread-safe. */
void fs_mpi_registry_clear(struct fs_mpi_registry *registry, void (*release)(void *value));

#endif
