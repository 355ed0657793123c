#include "watch.h"

/* Farside watches no short word, so that is watched together with the one beside it. */
farside_watch_t fs_shmem_watch(const void *word, size_t bytes, uint64_t seen)
{
    uintptr_t address = (uintptr_t)word;
    if (bytes == sizeof(uint16_t)) {
        const unsigned shift = address % sizeof(uint32_t) * 8;
        address -= address % sizeof(uint32_t);
        const uint64_t both = fs_shmem_load((void *)address, sizeof(uint32_t));
        seen = (both & ~((uint64_t)UINT16_MAX << shift)) | seen << shift;
    }
    return farside_watch_as(address, FARSIDE_COMPARE_NE,
                            bytes < sizeof(uint64_t) ? FARSIDE_COMPARE_32_BITS : 0, seen);
}

/* The watch is always met, so the test does not pause. */
void fs_shmem_tell_checker(const char *call, const void *word, size_t bytes)
{
    farside_watch_t watch =
        farside_watch_as((uintptr_t)word - (uintptr_t)word % sizeof(uint32_t), FARSIDE_COMPARE_GE,
                         bytes < sizeof(uint64_t) ? FARSIDE_COMPARE_32_BITS : 0, 0);
    size_t met;
    MUST(call, farside_signal_test(fs_shmem_default_ctx.view, 1, &watch, &met));
}

void fs_shmem_await(const char *call, size_t count, farside_watch_t *watches,
                    const struct fs_shmem_awaited *awaited)
{
    fs_shmem_contexts_ship(call);
    fs_shmem_awaited = awaited;
    MUST(call, farside_signal_wait(fs_shmem_default_ctx.view, count, watches, 1, FARSIDE_FOREVER));
    fs_shmem_awaited = NULL;
}

void fs_shmem_pause(const char *call, const void *word, size_t bytes)
{
    farside_watch_t watch = fs_shmem_watch(word, bytes, fs_shmem_load(word, bytes));
    size_t met;
    fs_shmem_contexts_ship(call);
    MUST(call, farside_signal_test(fs_shmem_default_ctx.view, 1, &watch, &met));
}
