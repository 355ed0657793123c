#include "window.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "error.h"
#include "job.h"
#include "team.h"

struct fs_mpi_registry fs_mpi_windows, fs_mpi_cores;

/* Relaxed: it only says whether polling Farside is worth the time. */
static atomic_size_t window_count;

bool fs_mpi_has_windows(void)
{
    return atomic_load_explicit(&window_count, memory_order_relaxed) > 0;
}

static void release(void *value)
{
    struct fs_mpi_window *window = value;
    if (window->group != MPI_GROUP_NULL)
        fs_mpi_host()->Group_free(&window->group);
    pthread_mutex_destroy(&window->hints_lock);
    free(window);
}

void fs_mpi_windows_stop(void)
{
    atomic_store_explicit(&window_count, 0, memory_order_relaxed);
    fs_mpi_registry_clear(&fs_mpi_cores, NULL);
    fs_mpi_registry_clear(&fs_mpi_windows, release);
}

/* The arguments of any of the calls that make a window. */
struct order {
    int flavor;
    void *base;         /* Of a created window. */
    void *base_pointer; /* Of an allocated or shared one. */
    MPI_Aint size;
    fs_mpi_unit_t unit;
    MPI_Info info;
    MPI_Comm comm;
    MPI_Win *win;
};

static bool allocates(const struct order *order)
{
    return order->flavor == MPI_WIN_FLAVOR_ALLOCATE || order->flavor == MPI_WIN_FLAVOR_SHARED;
}

static int check(const struct order *order)
{
    if (order->win == NULL || (allocates(order) && order->base_pointer == NULL))
        return FS_MPI_REFUSE(MPI_ERR_ARG, "a new window's handle or base has nowhere to go");
    if (order->size < 0)
        return FS_MPI_REFUSE(MPI_ERR_SIZE, "a window can't have %lld bytes",
                             (long long)order->size);
    if (order->unit <= 0)
        return FS_MPI_REFUSE(MPI_ERR_DISP, "a window can't have the displacement unit %lld",
                             (long long)order->unit);
    return MPI_SUCCESS;
}

/* MPICH 5.0 crashes if it runs out of context ids for a window, but not for a communicator. */
static int check_room_for_proxy(void)
{
#ifdef MPICH_VERSION
    MPI_Comm probe;
    const int error = fs_mpi_host()->Comm_dup(fs_mpi_job.self, &probe);
    return error == MPI_SUCCESS ? fs_mpi_host()->Comm_free(&probe) : error;
#else
    return MPI_SUCCESS;
#endif
}

static int create_proxy(MPI_Win *proxy)
{
    /* Making a window is collective on its communicator, so threads take turns with ours. */
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

    void *base;
    MPI_Win made = MPI_WIN_NULL;
    pthread_mutex_lock(&turn);
    int error = check_room_for_proxy();
    if (error == MPI_SUCCESS)
        error = fs_mpi_host()->Win_allocate(0, 1, MPI_INFO_NULL, fs_mpi_job.self, &base, &made);
    pthread_mutex_unlock(&turn);
    if (error != MPI_SUCCESS)
        return FS_MPI_REFUSE(MPI_ERR_OTHER,
                             "the host MPI refused a handle for one more window, with %zu in use",
                             atomic_load_explicit(&window_count, memory_order_relaxed));
    *proxy = made;
    return MPI_SUCCESS;
}

/* A window that is being made. Whatever is not null has to be undone if it fails. */
struct draft {
    struct fs_mpi_window *window;
    MPI_Win proxy;
    farside_win_options_t options;
    farside_win_t *core;
};

/* Everything that can fail on this rank alone. */
static int prepare(const struct order *order, struct draft *draft)
{
    struct fs_mpi_window *window = draft->window = malloc(sizeof *window);
    if (window == NULL)
        return FS_MPI_REFUSE(MPI_ERR_NO_MEM, "no memory for a window");
    *window = (struct fs_mpi_window){
        .group = MPI_GROUP_NULL,
        .base = order->base,
        .size = order->size,
        .unit = order->unit > INT_MAX ? MPI_UNDEFINED : (int)order->unit,
        .flavor = order->flavor,
        .model = MPI_WIN_UNIFIED,
    };
    pthread_mutex_init(&window->hints_lock, NULL);

    int error = check(order);
    if (error == MPI_SUCCESS)
        error = fs_mpi_hints_read(order->info, &window->hints, &draft->options);
    if (error == MPI_SUCCESS)
        error = fs_mpi_host()->Comm_group(order->comm, &window->group);
    if (error == MPI_SUCCESS)
        error = create_proxy(&draft->proxy);
    if (error != MPI_SUCCESS)
        return error;

    /* The draft holds the place of Farside's window, so that entering that can't fail. */
    if (!fs_mpi_registry_set(&fs_mpi_windows, FS_MPI_KEY(draft->proxy), window) ||
        !fs_mpi_registry_set(&fs_mpi_cores, FS_MPI_KEY(draft->proxy), draft))
        return FS_MPI_REFUSE(MPI_ERR_NO_MEM, "no memory for a window");
    return MPI_SUCCESS;
}

/* Gives every rank an error if any has one. */
static int agree(farside_team_t *team, int error)
{
    int32_t worst = error;
    farside_status_t status =
        farside_team_allreduce(team, &worst, 1, FARSIDE_INT32, FARSIDE_OP_MAX, &worst);
    if (error != MPI_SUCCESS)
        return error;
    return status == FARSIDE_OK ? worst : fs_mpi_class_of(status);
}

static int create_core(const struct order *order, farside_team_t *team, struct draft *draft)
{
    struct fs_mpi_window *window = draft->window;
    const farside_win_options_t *options = &draft->options;
    size_t bytes = (size_t)order->size, unit = (size_t)order->unit;

    switch (order->flavor) {
    case MPI_WIN_FLAVOR_CREATE:
        return fs_mpi_class_of(
            farside_win_create(team, order->base, bytes, unit, options, &draft->core));
    case MPI_WIN_FLAVOR_ALLOCATE:
        return fs_mpi_class_of(
            farside_win_allocate(team, bytes, unit, options, &window->base, &draft->core));
    case MPI_WIN_FLAVOR_SHARED: {
        farside_status_t status =
            farside_win_allocate_shared(team, bytes, unit, options, &window->base, &draft->core);
        return status == FARSIDE_ERR_FLAVOR ? MPI_ERR_RMA_SHARED : fs_mpi_class_of(status);
    }
    default:
        return fs_mpi_class_of(farside_win_create_dynamic(team, options, &draft->core));
    }
}

static int create_on_host(const struct order *order)
{
    const struct fs_mpi_host *host = fs_mpi_host();
    switch (order->flavor) {
    case MPI_WIN_FLAVOR_CREATE:
        return host->Win_create(order->base, order->size, order->unit, order->info, order->comm,
                                order->win);
    case MPI_WIN_FLAVOR_ALLOCATE:
        return host->Win_allocate(order->size, order->unit, order->info, order->comm,
                                  order->base_pointer, order->win);
    case MPI_WIN_FLAVOR_SHARED:
        return host->Win_allocate_shared(order->size, order->unit, order->info, order->comm,
                                         order->base_pointer, order->win);
    default:
        return host->Win_create_dynamic(order->info, order->comm, order->win);
    }
}

/* The window outlives its proxy, whose attributes' delete callbacks may still ask about it. */
static int free_proxy(MPI_Win *proxy, const struct fs_mpi_window *window, const void *core)
{
    uintptr_t key = FS_MPI_KEY(*proxy);
    fs_mpi_registry_remove(&fs_mpi_cores, key, core);
    int error = fs_mpi_host()->Win_free(proxy);
    fs_mpi_registry_remove(&fs_mpi_windows, key, window);
    return error;
}

static int create(struct order order)
{
    farside_team_t *team;
    int error = fs_mpi_team_of(order.comm, &team);
    if (error != MPI_SUCCESS)
        return error;
    if (team == NULL)
        return create_on_host(&order);

    struct draft draft = {.proxy = MPI_WIN_NULL};
    error = agree(team, prepare(&order, &draft));
    if (error == MPI_SUCCESS)
        error = create_core(&order, team, &draft);
    if (error != MPI_SUCCESS) {
        if (draft.proxy != MPI_WIN_NULL)
            free_proxy(&draft.proxy, draft.window, &draft);
        if (draft.window != NULL)
            release(draft.window);
        return fs_mpi_raise_on_comm(order.comm, error);
    }

    fs_mpi_registry_set(&fs_mpi_cores, FS_MPI_KEY(draft.proxy), draft.core);
    atomic_fetch_add_explicit(&window_count, 1, memory_order_relaxed);
    if (allocates(&order))
        memcpy(order.base_pointer, &draft.window->base, sizeof(void *));
    *order.win = draft.proxy;
    return MPI_SUCCESS;
}

int PMPI_Win_create(void *base, MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, MPI_Win *win)
{
    return create((struct order){MPI_WIN_FLAVOR_CREATE, base, NULL, size, unit, info, comm, win});
}
FS_MPI_ALIAS(Win_create);

int PMPI_Win_allocate(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void *base,
                      MPI_Win *win)
{
    return create((struct order){MPI_WIN_FLAVOR_ALLOCATE, NULL, base, size, unit, info, comm, win});
}
FS_MPI_ALIAS(Win_allocate);

int PMPI_Win_allocate_shared(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void *base,
                             MPI_Win *win)
{
    return create((struct order){MPI_WIN_FLAVOR_SHARED, NULL, base, size, unit, info, comm, win});
}
FS_MPI_ALIAS(Win_allocate_shared);

int PMPI_Win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win *win)
{
    return create((struct order){MPI_WIN_FLAVOR_DYNAMIC, MPI_BOTTOM, NULL, 0, 1, info, comm, win});
}
FS_MPI_ALIAS(Win_create_dynamic);

#if FS_MPI_HAS_LARGE_COUNTS
int PMPI_Win_create_c(void *base, MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm,
                      MPI_Win *win)
{
    return create((struct order){MPI_WIN_FLAVOR_CREATE, base, NULL, size, unit, info, comm, win});
}
FS_MPI_ALIAS(Win_create_c);

int PMPI_Win_allocate_c(MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm, void *base,
                        MPI_Win *win)
{
    return create((struct order){MPI_WIN_FLAVOR_ALLOCATE, NULL, base, size, unit, info, comm, win});
}
FS_MPI_ALIAS(Win_allocate_c);

int PMPI_Win_allocate_shared_c(MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm,
                               void *base, MPI_Win *win)
{
    return create((struct order){MPI_WIN_FLAVOR_SHARED, NULL, base, size, unit, info, comm, win});
}
FS_MPI_ALIAS(Win_allocate_shared_c);
#endif

int PMPI_Win_free(MPI_Win *win)
{
    struct fs_mpi_window *window = win != NULL ? fs_mpi_window(*win) : NULL;
    if (window == NULL)
        return fs_mpi_host()->Win_free(win);

    /* Farside goes first: it may refuse, and a delete callback may free the window's memory. */
    farside_win_t *core = fs_mpi_core(*win);
    farside_status_t status = farside_win_free(core);
    if (status != FARSIDE_OK)
        return fs_mpi_result(*win, status);
    atomic_fetch_sub_explicit(&window_count, 1, memory_order_relaxed);

    int error = free_proxy(win, window, core);
    release(window);
    return error;
}
FS_MPI_ALIAS(Win_free);

int PMPI_Win_attach(MPI_Win win, void *base, MPI_Aint size)
{
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return fs_mpi_host()->Win_attach(win, base, size);
    if (size < 0)
        return fs_mpi_raise(
            win, FS_MPI_REFUSE(MPI_ERR_SIZE, "a region can't have %lld bytes", (long long)size));
    return fs_mpi_result(win, farside_win_attach(core, base, (size_t)size));
}
FS_MPI_ALIAS(Win_attach);

int PMPI_Win_detach(MPI_Win win, const void *base)
{
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return fs_mpi_host()->Win_detach(win, base);

    farside_status_t status = farside_win_detach(core, base);
    return fs_mpi_raise(win, status == FARSIDE_ERR_REGION ? MPI_ERR_BASE : fs_mpi_class_of(status));
}
FS_MPI_ALIAS(Win_detach);
