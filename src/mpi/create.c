/* The calls that make a window. The ranks agree on whether Farside or the host carries it. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "error.h"
#include "proxy.h"
#include "window.h"

/* The arguments of any of the calls. */
struct order {
    int flavor;
    void *base;         /* Of a created window. */
    void *base_pointer; /* Of an allocated or shared one. */
    MPI_Aint size, unit;
    MPI_Info info;
    MPI_Comm comm;
    MPI_Win *win;
};

/*
 * The steps below return an error class, or one of these reasons to leave the window to the host.
 * The ranks take the highest result, so an error outweighs a reason.
 */
enum {
    HAS_FOREIGN_MEMORY = -5,
    SPANS_NODES = -4,
    UNIT_IS_TOO_LARGE = -3,
    PROXY_WAS_REFUSED = -2,
    FARSIDE_REFUSED = -1
};
#define ALL_IS_WELL INT32_MIN

static const char *describe(int reason)
{
    switch (reason) {
    case HAS_FOREIGN_MEMORY:
        return "a rank uses rocm or level_zero memory, or a kind that it has asked for is missing";
    case UNIT_IS_TOO_LARGE:
        return "its displacement unit is 4 GiB or more";
    case PROXY_WAS_REFUSED:
        return "the host refuses a window on one process, which would serve as the handle";
    default:
        return farside_last_error();
    }
}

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
    return order->unit > UINT32_MAX ? UNIT_IS_TOO_LARGE : MPI_SUCCESS;
}

/* A window that is being made. Whatever is not null has to be undone if it fails. */
struct draft {
    struct fs_mpi_team *team;
    struct fs_mpi_window *window;
    MPI_Win proxy;
    farside_win_options_t options;
    farside_win_t *core;
};

/* Everything that can fail on this rank alone. */
static int prepare(const struct order *order, struct draft *draft)
{
    const uint64_t tag = draft->team->last_tag += 2;
    struct fs_mpi_window *window = draft->window = malloc(sizeof *window);
    if (window == NULL)
        return FS_MPI_REFUSE(MPI_ERR_NO_MEM, "no memory for a window");
    *window = (struct fs_mpi_window){
        .team = draft->team,
        .tag = tag,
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
    if (error == MPI_SUCCESS && window->hints.kinds.are_foreign)
        error = HAS_FOREIGN_MEMORY;
    if (error == MPI_SUCCESS)
        error = fs_mpi_host()->Comm_group(order->comm, &window->group);
    if (error == MPI_SUCCESS)
        error = fs_mpi_proxy_make(draft->team, &draft->proxy);
    if (error != MPI_SUCCESS)
        return error;
    if (draft->proxy == MPI_WIN_NULL)
        return PROXY_WAS_REFUSED;

    /* The draft holds the place of Farside's window, so that entering that can't fail. */
    if (!fs_mpi_registry_set(&fs_mpi_windows, FS_MPI_KEY(draft->proxy), window) ||
        !fs_mpi_registry_set(&fs_mpi_cores, FS_MPI_KEY(draft->proxy), draft))
        return FS_MPI_REFUSE(MPI_ERR_NO_MEM, "no memory for a window");
    return MPI_SUCCESS;
}

static void discard(struct draft *draft)
{
    if (draft->proxy != MPI_WIN_NULL) {
        fs_mpi_window_remove(draft->proxy, draft->window, draft);
        fs_mpi_host()->Win_free(&draft->proxy);
    }
    if (draft->window != NULL)
        fs_mpi_window_release(draft->window);
    else
        fs_mpi_team_release(draft->team);
}

/* A rank keeps its own error, and otherwise takes the highest result. */
static int agree(farside_team_t *team, int result)
{
    int32_t highest = result == MPI_SUCCESS ? ALL_IS_WELL : result;
    farside_status_t status =
        farside_team_allreduce(team, &highest, 1, FARSIDE_INT32, FARSIDE_OP_MAX, &highest);
    if (result > 0)
        return result;
    if (status != FARSIDE_OK)
        return fs_mpi_class_of(status);
    return highest == ALL_IS_WELL ? MPI_SUCCESS : highest;
}

static farside_status_t create_core(const struct order *order, struct draft *draft)
{
    farside_team_t *team = draft->team->core;
    farside_win_options_t *options = &draft->options;
    const size_t bytes = (size_t)order->size, unit = (size_t)order->unit;
    void **base = &draft->window->base;

    switch (order->flavor) {
    case MPI_WIN_FLAVOR_CREATE:
        options->flags |= FARSIDE_WIN_FROM_ZERO; /* The base may be MPI_BOTTOM. */
        return farside_win_create(team, order->base, bytes, unit, options, &draft->core);
    case MPI_WIN_FLAVOR_ALLOCATE:
        return farside_win_allocate(team, bytes, unit, options, base, &draft->core);
    case MPI_WIN_FLAVOR_SHARED:
        return farside_win_allocate_shared(team, bytes, unit, options, base, &draft->core);
    default:
        return farside_win_create_dynamic(team, options, &draft->core);
    }
}

/* Ranks in separate containers may share memory by the host's means, and not by Farside's. */
static bool host_sees_one_node(MPI_Comm comm)
{
    const struct fs_mpi_host *host = fs_mpi_host();
    MPI_Comm node;
    int ranks, neighbours;
    if (host->Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node) != MPI_SUCCESS)
        return false;
    host->Comm_size(comm, &ranks);
    host->Comm_size(node, &neighbours);
    host->Comm_free(&node);
    return neighbours == ranks;
}

/* A node's windows share one file of Farside's. The host's each have their own, and may yet fit. */
static bool has_file_size_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static int classify(farside_status_t status, const farside_win_options_t *options)
{
    /* The host would give its own memory, where the program expects a device's. */
    if (options->memory_kind != NULL)
        return FS_MPI_REFUSE(fs_mpi_class_of(status), "%s", farside_last_error());
    if (status == FARSIDE_ERR_FLAVOR)
        return SPANS_NODES;
    if (status == FARSIDE_ERR_LIMIT || status == FARSIDE_ERR_SYSTEM ||
        status == FARSIDE_ERR_UNREACHABLE ||
        (status == FARSIDE_ERR_NO_MEMORY && has_file_size_limit()))
        return FARSIDE_REFUSED;
    return FS_MPI_REFUSE(fs_mpi_class_of(status), "%s", farside_last_error());
}

/* Farside fails on all ranks or on none, but each may have a cause of its own. */
static int try_farside(const struct order *order, struct draft *draft)
{
    fs_mpi_hush(true);
    const farside_status_t status = create_core(order, draft);
    fs_mpi_hush(false);
    if (status == FARSIDE_OK)
        return MPI_SUCCESS;

    const int result = agree(draft->team->core, classify(status, &draft->options));
    if (result == SPANS_NODES && !host_sees_one_node(order->comm))
        return FS_MPI_REFUSE(MPI_ERR_RMA_SHARED, "%s", farside_last_error());
    return result;
}

static int call_host(const struct order *order)
{
    if (order->unit > INT_MAX && fs_mpi_host()->Win_create_c == NULL)
        return fs_mpi_unsupported();

    switch (order->flavor) {
    case MPI_WIN_FLAVOR_CREATE:
        return FS_MPI_WIDEST(Win_create, order->base, order->size, order->unit, order->info,
                             order->comm, order->win);
    case MPI_WIN_FLAVOR_ALLOCATE:
        return FS_MPI_WIDEST(Win_allocate, order->size, order->unit, order->info, order->comm,
                             order->base_pointer, order->win);
    case MPI_WIN_FLAVOR_SHARED:
        return FS_MPI_WIDEST(Win_allocate_shared, order->size, order->unit, order->info,
                             order->comm, order->base_pointer, order->win);
    default:
        return fs_mpi_host()->Win_create_dynamic(order->info, order->comm, order->win);
    }
}

/* The handle may be that of a proxy which another thread has freed, and has yet to remove. */
static int create_on_host(const struct order *order)
{
    const int error = call_host(order);
    if (error == MPI_SUCCESS)
        fs_mpi_window_remove(*order->win, fs_mpi_window(*order->win), fs_mpi_core(*order->win));
    return error;
}

static int create(struct order order)
{
    struct draft draft = {.proxy = MPI_WIN_NULL};
    int error = fs_mpi_team_acquire(order.comm, &draft.team);
    if (error != MPI_SUCCESS)
        return error;
    if (draft.team == NULL)
        return create_on_host(&order);

    const int own = prepare(&order, &draft);
    int result = agree(draft.team->core, own);
    if (result == MPI_SUCCESS && own == MPI_SUCCESS)
        result = try_farside(&order, &draft);
    if (result != MPI_SUCCESS || own != MPI_SUCCESS) {
        discard(&draft);
        if (result > 0)
            return fs_mpi_raise_on_comm(order.comm, result);
        error = fs_mpi_leave_to_host(order.comm, "a window", describe(result));
        return error == MPI_SUCCESS ? create_on_host(&order) : error;
    }

    fs_mpi_window_enter(draft.proxy, draft.core);
    if (allocates(&order))
        memcpy(order.base_pointer, &draft.window->base, sizeof(void *));
    *order.win = draft.proxy;
    return MPI_SUCCESS;
}

int PMPI_Win_create(void *base, MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, MPI_Win *win)
{
    FS_MPI_ENTER();
    return create((struct order){MPI_WIN_FLAVOR_CREATE, base, NULL, size, unit, info, comm, win});
}

int PMPI_Win_allocate(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void *base,
                      MPI_Win *win)
{
    FS_MPI_ENTER();
    return create((struct order){MPI_WIN_FLAVOR_ALLOCATE, NULL, base, size, unit, info, comm, win});
}

int PMPI_Win_allocate_shared(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void *base,
                             MPI_Win *win)
{
    FS_MPI_ENTER();
    return create((struct order){MPI_WIN_FLAVOR_SHARED, NULL, base, size, unit, info, comm, win});
}

int PMPI_Win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win *win)
{
    FS_MPI_ENTER();
    return create((struct order){MPI_WIN_FLAVOR_DYNAMIC, MPI_BOTTOM, NULL, 0, 1, info, comm, win});
}

int PMPI_Win_create_c(void *base, MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm,
                      MPI_Win *win)
{
    FS_MPI_ENTER();
    return create((struct order){MPI_WIN_FLAVOR_CREATE, base, NULL, size, unit, info, comm, win});
}

int PMPI_Win_allocate_c(MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm, void *base,
                        MPI_Win *win)
{
    FS_MPI_ENTER();
    return create((struct order){MPI_WIN_FLAVOR_ALLOCATE, NULL, base, size, unit, info, comm, win});
}

int PMPI_Win_allocate_shared_c(MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm,
                               void *base, MPI_Win *win)
{
    FS_MPI_ENTER();
    return create((struct order){MPI_WIN_FLAVOR_SHARED, NULL, base, size, unit, info, comm, win});
}
