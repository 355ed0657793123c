/* The offsets of the node's file, against a map of units. */
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../check.h"
#include "node/space.h"

#define UNITS 512

static void take_and_give(uint64_t *state)
{
    static struct fs_space space;
    struct fs_extent held[32] = {0};
    bool used[UNITS] = {false};
    fs_space_init(&space, 0);

    for (int turn = 0; turn < 2000; turn++) {
        struct fs_extent *extent = &held[random_below(state, FS_COUNT_OF(held))];
        if (extent->bytes != 0) {
            memset(&used[extent->offset], false, extent->bytes);
            fs_space_give(&space, *extent);
        }

        static const bool run[UNITS];
        extent->bytes = 1 + random_below(state, 40);
        const bool *room = memmem(used, UNITS, run, extent->bytes);
        CHECK(fs_space_take(&space, UNITS, extent) == (room != NULL));
        CHECK(room == NULL || room == &used[extent->offset]);
        if (room != NULL)
            memset(&used[extent->offset], true, extent->bytes);
        else
            extent->bytes = 0;
    }
}

Test(space, the_lowest_free_run_is_found_whenever_there_is_one)
{
    for_seeds(50, take_and_give);
}

Test(space, a_full_table_loses_only_its_smallest_gaps)
{
    static struct fs_space space;
    struct fs_extent gaps[2 * FS_SPACE_GAPS];
    fs_space_init(&space, 0);
    for (size_t i = 0; i < FS_COUNT_OF(gaps); i++) {
        gaps[i].bytes = 1 + i % 2;
        CHECK(fs_space_take(&space, UINT32_MAX, &gaps[i]));
        CHECK(fs_space_take(&space, UINT32_MAX, &(struct fs_extent){.bytes = 1}));
    }
    const uint64_t end = space.end;
    for (size_t i = 0; i < FS_COUNT_OF(gaps); i++)
        fs_space_give(&space, gaps[i]);
    for (size_t i = 0; i < FS_SPACE_GAPS; i++)
        CHECK(fs_space_take(&space, end, &(struct fs_extent){.bytes = 2}));
}

Test(space, a_holder_that_is_stopped_or_dead_hangs_no_one)
{
    struct fs_space *space =
        mmap(NULL, sizeof *space, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(space != MAP_FAILED);
    fs_space_init(space, 0);
    const pid_t holder = fork();
    if (holder == 0)
        _exit(pthread_mutex_lock(&space->mutex) || raise(SIGSTOP));
    CHECK(waitpid(holder, NULL, WUNTRACED) == holder);

    struct fs_extent first = {.bytes = 1}, second = {.bytes = 1};
    CHECK(fs_space_take(space, 2, &first) && first.offset == 0);
    CHECK(kill(holder, SIGKILL) == 0 && waitpid(holder, NULL, 0) == holder);
    CHECK(fs_space_take(space, 2, &second) && second.offset == 1);
    fs_space_give(space, first);
    CHECK(fs_space_take(space, 2, &first) && first.offset == 0);
}
