#include "sets.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "area.h"

struct set {
    int64_t key[4]; /* The start, the stride, the size and the tag. */
    farside_team_t *team;
};

static void *sets; /* A search tree. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool are_by_work_array;

void fs_shmem_sets_configure(bool by_work_array)
{
    are_by_work_array = by_work_array;
}

static int compare_sets(const void *left, const void *right)
{
    return memcmp(left, right, sizeof((struct set *)NULL)->key);
}

static farside_team_t *create(const char *call, struct set wanted, int start, int stride, int size)
{
    int *members = fs_shmem_allocate(call, (size_t)size, sizeof *members);
    for (int i = 0; i < size; i++)
        members[i] = start + i * stride;
    MUST(call, farside_team_create(fs_shmem_world.team, size, members, (uint64_t)wanted.key[3],
                                   &wanted.team));
    free(members);

    struct set *set = fs_shmem_allocate(call, 1, sizeof *set);
    *set = wanted;
    pthread_mutex_lock(&mutex);
    const bool is_kept = tsearch(set, &sets, compare_sets) != NULL;
    pthread_mutex_unlock(&mutex);
    if (!is_kept)
        fs_shmem_fail(call, "there is no memory for the record of an active set");
    return wanted.team;
}

farside_team_t *fs_shmem_set(const char *call, int start, int log_stride, int size,
                             const long *work_array)
{
    fs_shmem_check_running(call);
    const int stride = size == 1 ? 1 : log_stride >= 0 && log_stride < 31 ? 1 << log_stride : 0;
    const int distance = farside_rank() - (start >= 0 ? start : 0);
    if (start < 0 || size < 1 || stride == 0 ||
        start + ((int64_t)size - 1) * stride >= fs_shmem_world.pes)
        fs_shmem_fail(call,
                      "PE_start %d, logPE_stride %d and PE_size %d are no active set of %d PEs",
                      start, log_stride, size, fs_shmem_world.pes);
    if (distance < 0 || distance % stride != 0 || distance / stride >= size)
        fs_shmem_fail(call,
                      "the caller is not in the active set of PE_start %d, logPE_stride %d and "
                      "PE_size %d",
                      start, log_stride, size);
    if (size == fs_shmem_world.pes && !are_by_work_array)
        return fs_shmem_world.team;

    const struct set wanted = {
        .key = {start, stride, size,
                are_by_work_array ? (int64_t)fs_shmem_number_of(call, work_array) : 0}};
    pthread_mutex_lock(&mutex);
    struct set *const *found = tfind(&wanted, &sets, compare_sets);
    farside_team_t *team = found != NULL ? (*found)->team : NULL;
    pthread_mutex_unlock(&mutex);
    return team != NULL ? team : create(call, wanted, start, stride, size);
}

static void destroy(void *set)
{
    farside_team_free(((struct set *)set)->team);
    free(set);
}

void fs_shmem_sets_close(void)
{
    tdestroy(sets, destroy);
    sets = NULL;
}
