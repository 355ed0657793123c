#include "team.h"

#include <stdlib.h>

#include "error.h"
#include "job.h"

static int team_keyval;
static MPI_Group world_group;

int fs_mpi_ranks_of(MPI_Group group, MPI_Group whole, struct fs_mpi_ranks *ranks)
{
    int count;
    int error = fs_mpi_host()->Group_size(group, &count);
    if (error != MPI_SUCCESS)
        return error;

    /* The second half holds the question, and the first the answer. */
    size_t length = 2 * (size_t)count;
    int *list = ranks->room;
    if (length > FS_MPI_COUNT_OF(ranks->room) && (list = malloc(length * sizeof *list)) == NULL)
        return FS_MPI_REFUSE(MPI_ERR_NO_MEM, "no memory for a list of %d ranks", count);
    ranks->count = count;
    ranks->list = list;
    if (count == 0)
        return MPI_SUCCESS;

    for (int i = 0; i < count; i++)
        list[count + i] = i;
    error = fs_mpi_host()->Group_translate_ranks(group, count, list + count, whole, list);
    if (error != MPI_SUCCESS)
        fs_mpi_ranks_free(ranks);
    return error;
}

bool fs_mpi_ranks_are_defined(const struct fs_mpi_ranks *ranks)
{
    for (int i = 0; i < ranks->count; i++) {
        if (ranks->list[i] == MPI_UNDEFINED)
            return false;
    }
    return true;
}

void fs_mpi_ranks_free(struct fs_mpi_ranks *ranks)
{
    if (ranks->list != ranks->room)
        free(ranks->list);
}

int fs_mpi_copy_nothing(MPI_Comm comm, int keyval, void *state, void *value, void *copy, int *flag)
{
    (void)comm, (void)keyval, (void)state, (void)value, (void)copy;
    *flag = 0;
    return MPI_SUCCESS;
}

static int drop_team(MPI_Comm comm, int keyval, void *team, void *state)
{
    (void)comm, (void)keyval, (void)state;
    if (fs_mpi_job.running) /* Or else farside_finalize() has freed it. */
        farside_team_free(team);
    return MPI_SUCCESS;
}

int fs_mpi_teams_start(void)
{
    int error = fs_mpi_host()->Comm_group(MPI_COMM_WORLD, &world_group);
    if (error != MPI_SUCCESS)
        return error;
    return fs_mpi_host()->Comm_create_keyval(fs_mpi_copy_nothing, drop_team, &team_keyval, NULL);
}

void fs_mpi_teams_stop(void)
{
    fs_mpi_host()->Comm_free_keyval(&team_keyval);
    fs_mpi_host()->Group_free(&world_group);
}

static void warn_of_host_window(const char *why)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set_explicit(&warned, memory_order_relaxed))
        fs_mpi_log("warning", "the host MPI carries a window, not Farside: %s", why);
}

static int create_team(MPI_Comm comm, const struct fs_mpi_ranks *ranks, farside_team_t **team)
{
    /*
     * Threads may make teams of the same ranks at once, on different communicators. Those teams
     * have the same first rank, so its counter tells them apart.
     */
    static atomic_uint_fast64_t created;
    uint64_t tag = atomic_fetch_add_explicit(&created, 1, memory_order_relaxed);
    int error = fs_mpi_host()->Bcast(&tag, 1, MPI_UINT64_T, 0, comm);
    if (error != MPI_SUCCESS)
        return error;

    farside_status_t status =
        farside_team_create(farside_team_world(), ranks->count, ranks->list, tag, team);
    if (status != FARSIDE_OK)
        return fs_mpi_raise_on_comm(comm, fs_mpi_class_of(status));

    error = fs_mpi_host()->Comm_set_attr(comm, team_keyval, *team);
    if (error != MPI_SUCCESS)
        farside_team_free(*team);
    return error;
}

static int first_team_of(MPI_Comm comm, farside_team_t **team)
{
    MPI_Group group;
    int error = fs_mpi_host()->Comm_group(comm, &group);
    if (error != MPI_SUCCESS)
        return error;

    struct fs_mpi_ranks ranks;
    error = fs_mpi_ranks_of(group, world_group, &ranks);
    fs_mpi_host()->Group_free(&group);
    if (error != MPI_SUCCESS)
        return fs_mpi_raise_on_comm(comm, error);

    /* If one member sees a stranger, they all do. */
    if (fs_mpi_ranks_are_defined(&ranks))
        error = create_team(comm, &ranks, team);
    else
        warn_of_host_window("its communicator reaches outside MPI_COMM_WORLD");
    fs_mpi_ranks_free(&ranks);
    return error;
}

int fs_mpi_team_of(MPI_Comm comm, farside_team_t **team)
{
    *team = NULL;
    if (!fs_mpi_job.running) {
        warn_of_host_window("Farside runs only from MPI_Init to MPI_Finalize");
        return MPI_SUCCESS;
    }
    if (comm == MPI_COMM_WORLD) {
        *team = farside_team_world();
        return MPI_SUCCESS;
    }

    int is_inter;
    int error = fs_mpi_host()->Comm_test_inter(comm, &is_inter);
    if (error != MPI_SUCCESS)
        return error;
    if (is_inter) {
        error = FS_MPI_REFUSE(MPI_ERR_COMM, "a window can't be made on an intercommunicator");
        return fs_mpi_raise_on_comm(comm, error);
    }

    int found;
    error = fs_mpi_host()->Comm_get_attr(comm, team_keyval, team, &found);
    if (error != MPI_SUCCESS || found)
        return error;
    *team = NULL;
    return first_team_of(comm, team);
}
