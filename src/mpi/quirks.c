#include "quirks.h"

#include <farside.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "life.h"

#define COMPONENTS "OMPI_MCA_osc"

static _Thread_local bool is_host_starting;

/* Writes a list of components, or of those to leave out, changed so that it allows "sm". */
static void allow_sm(const char *list, FILE *out)
{
    const bool excludes = list[0] == '^';
    fputs(excludes ? "^" : "sm", out);
    const char *separator = excludes ? "" : ",";
    for (list += excludes; *list != '\0'; list += *list == ',') {
        const int length = (int)strcspn(list, ",");
        if (length > 0 && (length != 2 || strncmp(list, "sm", 2) != 0)) {
            fprintf(out, "%s%.*s", separator, length, list);
            separator = ",";
        }
        list += length;
    }
}

/*
 * A proxy is on one process, which only "sm" is sure to accept. Open MPI 5, which is the first with
 * sessions, also tries "ucx" for every window. Where there is no RDMA device, that takes a
 * millisecond and prints an error each time, so it is left out unless the user has made a choice.
 */
struct fs_mpi_components fs_mpi_before_host_init(void)
{
    struct fs_mpi_components before = {false, NULL};
    if (!fs_mpi_host()->is_open_mpi || fs_mpi_host_is_open())
        return before;
    is_host_starting = true;

    const char *list = getenv(COMPONENTS);
    if (list == NULL || list[0] == '\0') {
        before.was_changed = list == NULL && fs_mpi_host()->Session_init != NULL &&
                             setenv(COMPONENTS, "^ucx", 0) == 0;
        return before;
    }

    char changed[256] = "";
    FILE *out = strlen(list) < sizeof changed / 2 ? fmemopen(changed, sizeof changed, "w") : NULL;
    if (out == NULL)
        return before;
    allow_sm(list, out);
    (void)fclose(out);
    before.original = strdup(list);
    before.was_changed = before.original != NULL &&
                         setenv(COMPONENTS, strcmp(changed, "^") == 0 ? "" : changed, 1) == 0;
    return before;
}

void fs_mpi_after_host_init(struct fs_mpi_components components)
{
    is_host_starting = false;
    if (components.was_changed && components.original != NULL)
        setenv(COMPONENTS, components.original, 1);
    else if (components.was_changed)
        unsetenv(COMPONENTS);
    free(components.original);
}

#ifdef OPEN_MPI
/*
 * Open MPI 5 learns its own name only by calling PMIx_Init(), and skips that call if PMIx is up
 * already, as it is after the program's own farside_init(). It then fails to start. PMIx counts its
 * inits, so Open MPI is told that there has been none.
 */
FS_MPI_PUBLIC int PMIx_Initialized(void);

int PMIx_Initialized(void)
{
    static fs_mpi_function_t *_Atomic cache;
    if (is_host_starting && farside_rank() >= 0 && fs_mpi_is_in_host(__builtin_return_address(0))) {
        is_host_starting = false;
        return 0;
    }
    return ((int (*)(void))fs_mpi_host_remember("PMIx_Initialized", &cache))();
}
#endif

static bool is_old_mpich_on_ucx(void)
{
    static const char head[] = "MPICH Version:";
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    if (fs_mpi_host()->Get_library_version(version, &length) != MPI_SUCCESS ||
        strncmp(version, head, sizeof head - 1) != 0 || strstr(version, "ch4:ucx") == NULL)
        return false;
    const char *number = version + sizeof head - 1;
    return strverscmp(number + strspn(number, " \t"), "4.2") < 0;
}

/*
 * MPICH before 4.2 can hang in MPI_Finalize on UCX over TCP. Each rank awaits an answer from those
 * that it has sent to, and then stops answering. So it must have sent to all that have sent to it,
 * and none may answer before it has asked for its own answers, as it would in a last barrier. So
 * all pairs talk at the start, and the last exchange of MPI_Finalize is Farside's own.
 *
 * Messages don't overtake each other, so these can't be mistaken for the program's.
 */
void fs_mpi_greet_if_needed(void)
{
    if (!is_old_mpich_on_ucx())
        return;
    int rank, ranks;
    fs_mpi_host()->Comm_rank(MPI_COMM_WORLD, &rank);
    fs_mpi_host()->Comm_size(MPI_COMM_WORLD, &ranks);
    for (int step = 1; step < ranks; step++)
        fs_mpi_host()->Sendrecv(NULL, 0, MPI_BYTE, (rank + step) % ranks, 0, NULL, 0, MPI_BYTE,
                                (rank + ranks - step) % ranks, 0, MPI_COMM_WORLD,
                                MPI_STATUS_IGNORE);
}

/*
 * MPICH 5.0 crashes if it runs out of context ids for any window, and Open MPI does for a window on
 * several processes. Both survive the same shortage for a communicator.
 */
bool fs_mpi_has_room_for_window(MPI_Comm self)
{
    MPI_Comm probe;
    return fs_mpi_host()->Comm_dup(self, &probe) == MPI_SUCCESS &&
           fs_mpi_host()->Comm_free(&probe) == MPI_SUCCESS;
}
