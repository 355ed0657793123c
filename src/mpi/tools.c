/*
 * The MPI_ names. The backend defines each call as PMPI_name, which is what profiling tools and
 * some Fortran bindings call. A tool that is loaded ahead of the backend takes the MPI_ names over.
 * One that is loaded behind it, as a linked one is, would be hidden, so each name leads to that
 * tool's function if there is one.
 */
#include <pthread.h>

#include "life.h"
#include "message.h"

struct calls {
    FS_MPI_DEFINED_CALLS(FS_MPI_MEMBER)
};

#define OWN(name, ...) .name = PMPI_##name,
static const struct calls own = {FS_MPI_DEFINED_CALLS(OWN)};

/* It changes only in the program's first MPI call. */
static struct calls next = {FS_MPI_DEFINED_CALLS(OWN)};

static void take(void *member, const char *name)
{
    fs_mpi_function_t *function = fs_mpi_tool_function(name);
    if (function != NULL)
        __builtin_memcpy(member, &function, sizeof function);
}

static void find_tools(void)
{
#define TAKE(name, ...) take(&next.name, "MPI_" #name);
    FS_MPI_DEFINED_CALLS(TAKE)
}

static void find_tools_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_tools);
}

/*
 * A tool that goes on through dlsym(RTLD_NEXT), and not through the PMPI_ names, passes the backend
 * by. It would give Farside's windows to the host, so it gets no more calls.
 */
static int after_init(int error)
{
    if (error != MPI_SUCCESS || fs_mpi_world_is_open())
        return error;
    next = own;
    error = fs_mpi_world_open();
    if (farside_rank() == 0)
        fs_mpi_warn("a profiling tool calls the host MPI directly, so it sees no one-sided call, "
                    "wait or test; load it ahead of the backend");
    return error;
}

#define DEFINE_FIRST(name, parameters, arguments)                                                  \
    __attribute__((weak)) int MPI_##name parameters                                                \
    {                                                                                              \
        find_tools_once();                                                                         \
        return after_init(next.name arguments);                                                    \
    }
FS_MPI_FIRST_CALLS(DEFINE_FIRST)

__attribute__((weak)) int MPI_Session_init(MPI_Info info, MPI_Errhandler handler,
                                           MPI_Session *session)
{
    find_tools_once();
    return next.Session_init(info, handler, session);
}

/* Each of these compiles to one jump. */
#define DEFINE(name, parameters, arguments)                                                        \
    __attribute__((weak)) int MPI_##name parameters                                                \
    {                                                                                              \
        return next.name arguments;                                                                \
    }
FS_MPI_OLD_CALLS(DEFINE)
FS_MPI_NEW_CALLS(DEFINE)
