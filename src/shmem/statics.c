#include "statics.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "area.h"
#include "environment.h"
#include "segments.h"

/* What each PE tells all others. */
struct card {
    uint64_t bias, fingerprint;
};

static uint64_t *shifts; /* By the world's PE. */
static char **files;     /* By the node's PE: where its file is mapped, or null. */

/* It returns the most segments that any PE has. */
static size_t compare_executables(const char *call)
{
    const struct card own = {fs_shmem_segments.bias, fs_shmem_segments.fingerprint};
    struct card *cards = fs_shmem_allocate(call, (size_t)fs_shmem_world.pes, sizeof own);
    MUST(call, farside_team_allgather(fs_shmem_world.team, &own, sizeof own, cards));
    shifts = fs_shmem_allocate(call, (size_t)fs_shmem_world.pes, sizeof *shifts);
    for (int pe = 0; pe < fs_shmem_world.pes; pe++)
        shifts[pe] =
            cards[pe].fingerprint == own.fingerprint ? cards[pe].bias - own.bias : FS_SHMEM_ABSENT;
    free(cards);

    uint64_t most = fs_shmem_segments.count;
    MUST(call, farside_team_allreduce(fs_shmem_world.team, &most, 1, FARSIDE_UINT64, FARSIDE_OP_MAX,
                                      &most));
    return most;
}

static void map_neighbours(const char *call)
{
    struct fs_shmem_file own = fs_shmem_segments.file;
    own.owner = getpid();
    struct fs_shmem_file *all = fs_shmem_allocate(call, (size_t)fs_shmem_shared.pes, sizeof own);
    MUST(call, farside_team_allgather(fs_shmem_shared.team, &own, sizeof own, all));

    files = fs_shmem_allocate(call, (size_t)fs_shmem_shared.pes, sizeof *files);
    for (int i = 0; i < fs_shmem_shared.pes; i++) {
        const int pe = fs_shmem_shared.members[i];
        if (pe == farside_rank() || shifts[pe] == FS_SHMEM_ABSENT || all[i].descriptor < 0)
            continue;
        files[i] = fs_shmem_segments_map(all[i]);
        if (files[i] == NULL && fs_shmem_is_debugging())
            fs_shmem_say("debug", "the global and static variables of PE %d cannot be mapped", pe);
    }
    free(all);
}

/* A segment that this executable lacks is empty, so that areas have the same numbers on all PEs. */
static void add_area(const char *call, const struct fs_shmem_segment *segment)
{
    const struct fs_shmem_area area = {
        segment->start, segment->end - segment->start,
        .mapped = fs_shmem_allocate(call, (size_t)fs_shmem_world.pes, sizeof(char *)),
        .shifts = shifts};
    for (int i = 0; i < fs_shmem_shared.pes; i++) {
        if (files[i] != NULL)
            area.mapped[fs_shmem_shared.members[i]] =
                files[i] + segment->offset + (segment->start - segment->first_page);
    }
    area.mapped[farside_rank()] = (char *)segment->start;
    fs_shmem_area_add(call, area);
}

void fs_shmem_statics_open(const char *call)
{
    for (size_t i = 0; i < fs_shmem_segments.count; i++) {
        const struct fs_shmem_segment *segment = &fs_shmem_segments.at[i];
        MUST(call, farside_win_attach(farside_global_window(), (void *)segment->start,
                                      segment->end - segment->start));
    }

    const size_t most = compare_executables(call);
    map_neighbours(call);
    for (size_t i = 0; i < most; i++)
        add_area(call, &fs_shmem_segments.at[i]);
}

void fs_shmem_statics_close(const char *call)
{
    for (size_t i = 0; i < fs_shmem_segments.count; i++)
        MUST(call,
             farside_win_detach(farside_global_window(), (void *)fs_shmem_segments.at[i].start));
    for (int i = 0; i < fs_shmem_shared.pes; i++) {
        if (files[i] != NULL)
            munmap(files[i], fs_shmem_segments.file_bytes);
    }
    free(files);
    free(shifts);
}

ROUTINE(int, shmem_pe_accessible, (int pe))
{
    fs_shmem_check_running(ROUTINE_NAME);
    return fs_shmem_team_has(&fs_shmem_world, pe) && shifts[pe] != FS_SHMEM_ABSENT;
}
