#include "kinds.h"

#include <farside_info.h>
#include <string.h>

#define REQUEST_KEY "mpi_memory_alloc_kinds"
#define ASSERTION_KEY "mpi_assert_memory_alloc_kinds"
#define ALLOCATION_KEY "farside_memory_kind"

enum sort {
    OF_HOST = 1 << 0,
    OF_CUDA = 1 << 1,
    FOREIGN = 1 << 2,
    UNKNOWN = 1 << 3
};

/* An absent key gives "". A value that is too long is cut, and ends in a kind that no one knows. */
static int get(MPI_Info info, const char *key, char value[FS_MPI_KINDS_LENGTH])
{
    int found = 0, error = MPI_SUCCESS;
    memset(value, 0, FS_MPI_KINDS_LENGTH);
    if (info != MPI_INFO_NULL)
        error = fs_mpi_host()->Info_get(info, key, FS_MPI_KINDS_LENGTH - 1, value, &found);
    if (value[FS_MPI_KINDS_LENGTH - 2] != '\0')
        memcpy(&value[FS_MPI_KINDS_LENGTH - 3], ",?", sizeof ",?");
    return error;
}

/* A list is like "system,cuda:device". Only "host" narrows a kind in a way that matters here. */
static unsigned sorts_in(const char *list)
{
    static const struct {
        const char *start;
        enum sort sort;
    } known[] = {{"mpi", OF_HOST},       {"system", OF_HOST},          {"cuda:host", OF_HOST},
                 {"rocm:host", OF_HOST}, {"level_zero:host", OF_HOST}, {"cuda", OF_CUDA},
                 {"rocm", FOREIGN},      {"level_zero", FOREIGN}};
    unsigned sorts = 0;
    for (; *(list += strspn(list, ", ")) != '\0'; list += strcspn(list, ",")) {
        size_t i = 0;
        while (i < FS_MPI_COUNT_OF(known) &&
               (strncmp(list, known[i].start, strlen(known[i].start)) != 0 ||
                strchr(":, ", list[strlen(known[i].start)]) == NULL))
            i++;
        sorts |= i < FS_MPI_COUNT_OF(known) ? known[i].sort : UNKNOWN;
    }
    return sorts;
}

/* The sorts whose libraries the process has loaded. CUDA counts only if Farside can use it. */
static unsigned sorts_in_use(void)
{
    unsigned sorts = 0;
    for (size_t i = 0; i < farside_memory_kind_count(); i++) {
        farside_memory_kind_info_t kind = {.size = sizeof kind};
        if (farside_memory_kind_info(i, &kind) == FARSIDE_OK && kind.in_use &&
            (kind.reason == NULL || sorts_in(kind.name) == FOREIGN))
            sorts |= sorts_in(kind.name);
    }
    return sorts;
}

int fs_mpi_kinds_read(MPI_Info info, struct fs_mpi_kinds *kinds, farside_win_options_t *options)
{
    char requested[FS_MPI_KINDS_LENGTH];
    int error = get(info, REQUEST_KEY, requested);
    if (error == MPI_SUCCESS)
        error = get(info, ASSERTION_KEY, kinds->asserted);
    if (error == MPI_SUCCESS)
        error = get(info, ALLOCATION_KEY, kinds->allocated);
    if (error != MPI_SUCCESS)
        return error;

    if (kinds->allocated[0] != '\0')
        options->memory_kind = kinds->allocated;
    unsigned asserted = sorts_in(kinds->asserted);
    if (asserted & UNKNOWN) {
        kinds->asserted[0] = '\0';
        asserted = 0;
    }
    if (asserted == OF_HOST && options->memory_kind == NULL)
        options->flags |= FARSIDE_WIN_HOST_BUFFERS;

    /* A request may be declined, but the program counts on what it has asserted. */
    const bool has_cuda = ((asserted != 0 ? asserted : sorts_in(requested)) & OF_CUDA) &&
                          farside_memory_kind_start("cuda") == FARSIDE_OK;
    kinds->are_foreign =
        options->memory_kind == NULL &&
        (asserted != 0 ? (asserted & FOREIGN) || ((asserted & OF_CUDA) && !has_cuda)
                       : sorts_in_use() & FOREIGN);
    return MPI_SUCCESS;
}

int fs_mpi_kinds_report(const struct fs_mpi_kinds *kinds, MPI_Info report)
{
    const struct fs_mpi_host *host = fs_mpi_host();
    const bool has_cuda = (sorts_in_use() & OF_CUDA) &&
                          (sorts_in(kinds->asserted) != OF_HOST || kinds->allocated[0] != '\0');
    int error = host->Info_set(report, REQUEST_KEY, has_cuda ? "mpi,system,cuda" : "mpi,system");
    if (error == MPI_SUCCESS && kinds->asserted[0] != '\0')
        error = host->Info_set(report, ASSERTION_KEY, kinds->asserted);
    if (error == MPI_SUCCESS && kinds->allocated[0] != '\0')
        error = host->Info_set(report, ALLOCATION_KEY, kinds->allocated);
    return error;
}
