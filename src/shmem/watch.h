/*
 * Waiting for the caller's own symmetric words to change. Farside does the waiting, so it makes
 * progress, gives up the core, finds deaths, and says what it waits for once that has taken long.
 */
#ifndef FS_SHMEM_WATCH_H
#define FS_SHMEM_WATCH_H

#include "context.h"

/* Loads an aligned word of 2, 4 or 8 bytes, and so sees what was delivered before it. */
INLINE uint64_t fs_shmem_load(const void *word, size_t bytes)
{
    if (bytes == sizeof(uint16_t))
        return atomic_load_explicit((_Atomic uint16_t *)word, memory_order_acquire);
    if (bytes == sizeof(uint32_t))
        return atomic_load_explicit((_Atomic uint32_t *)word, memory_order_acquire);
    return atomic_load_explicit((_Atomic uint64_t *)word, memory_order_acquire);
}

void fs_shmem_tell_checker(const char *call, const void *word, size_t bytes);

/* The same load of a symmetric word, which the race checker hears of too. */
INLINE uint64_t fs_shmem_look(const char *call, const void *word, size_t bytes)
{
    const uint64_t seen = fs_shmem_load(word, bytes);
    if (UNLIKELY(fs_shmem_is_checked))
        fs_shmem_tell_checker(call, word, bytes);
    return seen;
}

/* A watch that is met once such a word no longer holds `seen`, or perhaps sooner. */
farside_watch_t fs_shmem_watch(const void *word, size_t bytes, uint64_t seen);

/* Waits until any of the watches is met. */
void fs_shmem_await(const char *call, size_t count, farside_watch_t *watches,
                    const struct fs_shmem_awaited *awaited);

/* For a routine that a program polls a word with: makes progress, and lets other PEs run. */
void fs_shmem_pause(const char *call, const void *word, size_t bytes);

#endif
