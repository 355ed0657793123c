#include "proxy.h"

#include "error.h"
#include "quirks.h"

#define MOST_SPARES 8

/* Making a window is collective on its communicator, so threads take turns with ours. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

/* They belong to the world, so no window of a session gets or gives one. `turn` guards them. */
static struct {
    MPI_Win at[MOST_SPARES];
    size_t count;
    bool has_stopped;
} spares;

/* Open MPI survives a lack of room for a proxy, so there the question can wait for a refusal. */
static bool ask_host(MPI_Comm self, MPI_Win *proxy)
{
    void *base;
    MPI_Win made;
    if (!fs_mpi_host()->is_open_mpi && !fs_mpi_has_room_for_window(self))
        return false;
    if (fs_mpi_host()->Win_allocate(0, 1, MPI_INFO_NULL, self, &base, &made) != MPI_SUCCESS)
        return fs_mpi_has_room_for_window(self);
    *proxy = made;
    return true;
}

int fs_mpi_proxy_make(const struct fs_mpi_team *team, MPI_Win *proxy)
{
    bool has_room = true;
    pthread_mutex_lock(&turn);
    if (spares.count > 0 && !team->owns_self)
        *proxy = spares.at[--spares.count];
    else
        has_room = ask_host(team->self, proxy);
    pthread_mutex_unlock(&turn);
    return has_room
               ? MPI_SUCCESS
               : FS_MPI_REFUSE(MPI_ERR_OTHER, "the host MPI refused a handle for one more window");
}

static bool keep(MPI_Win proxy)
{
    pthread_mutex_lock(&turn);
    const bool is_kept = !spares.has_stopped && spares.count < MOST_SPARES;
    if (is_kept)
        spares.at[spares.count++] = proxy;
    pthread_mutex_unlock(&turn);
    return is_kept;
}

int fs_mpi_proxy_free(const struct fs_mpi_window *window, MPI_Win *proxy)
{
    if (!FS_MPI_SEES_PROXY_CALLS || window->team->owns_self ||
        atomic_load_explicit(&window->is_marked, memory_order_relaxed) || !keep(*proxy))
        return fs_mpi_host()->Win_free(proxy);
    *proxy = MPI_WIN_NULL;
    return MPI_SUCCESS;
}

void fs_mpi_proxies_stop(void)
{
    pthread_mutex_lock(&turn);
    spares.has_stopped = true;
    while (spares.count > 0)
        fs_mpi_host()->Win_free(&spares.at[--spares.count]);
    pthread_mutex_unlock(&turn);
}

void fs_mpi_proxy_mark(MPI_Win win)
{
    struct fs_mpi_window *window = fs_mpi_window(win);
    if (window != NULL)
        atomic_store_explicit(&window->is_marked, true, memory_order_relaxed);
}

#define MARK_AND_PASS_ON(name, parameters, arguments)                                              \
    int PMPI_##name parameters                                                                     \
    {                                                                                              \
        fs_mpi_proxy_mark(win);                                                                    \
        return fs_mpi_host()->name arguments;                                                      \
    }
FS_MPI_PROXY_CALLS(MARK_AND_PASS_ON)
