#include "team.h"

#include <stdlib.h>

#include "error.h"
#include "job.h"
#include "life.h"
#include "order.h"

#define SELF_TAG 0x4653

static int team_keyval;

int fs_mpi_copy_nothing(MPI_Comm comm, int keyval, void *state, void *value, void *copy, int *flag)
{
    (void)comm, (void)keyval, (void)state, (void)value, (void)copy;
    *flag = 0;
    return MPI_SUCCESS;
}

/* Whatever has ended by now, Farside or the host, has freed its own part. */
static void drop(struct fs_mpi_team *team)
{
    if (atomic_fetch_sub_explicit(&team->users, 1, memory_order_acq_rel) > 1)
        return;
    if (fs_mpi_job_pin(team->job)) {
        farside_team_free(team->core);
        fs_mpi_job_unpin();
    }
    if (team->owns_self && fs_mpi_host_is_open())
        fs_mpi_host()->Comm_free(&team->self);
    free(team);
}

static int drop_attribute(MPI_Comm comm, int keyval, void *team, void *state)
{
    (void)comm, (void)keyval, (void)state;
    drop(team);
    return MPI_SUCCESS;
}

void fs_mpi_team_release(struct fs_mpi_team *team)
{
    drop(team);
    fs_mpi_job_unpin();
}

int fs_mpi_teams_start(void)
{
    return fs_mpi_host()->Comm_create_keyval(fs_mpi_copy_nothing, drop_attribute, &team_keyval,
                                             NULL);
}

void fs_mpi_teams_stop(void)
{
    fs_mpi_host()->Comm_free_keyval(&team_keyval);
}

/* A session has no MPI_COMM_SELF, so one is derived from its communicator. */
static int find_self(MPI_Comm comm, struct fs_mpi_team *team)
{
    const struct fs_mpi_host *host = fs_mpi_host();
    team->self = fs_mpi_self_for(comm);
    if (team->self != MPI_COMM_NULL)
        return MPI_SUCCESS;

    MPI_Group all, alone;
    int error = host->Comm_group(comm, &all);
    if (error != MPI_SUCCESS)
        return error;
    const int rank = farside_team_rank(team->core);
    error = host->Group_range_incl(all, 1, (int[1][3]){{rank, rank, 1}}, &alone);
    host->Group_free(&all);
    if (error != MPI_SUCCESS)
        return error;
    error = host->Comm_create_group(comm, alone, SELF_TAG, &team->self);
    host->Group_free(&alone);
    team->owns_self = error == MPI_SUCCESS;
    return team->owns_self ? host->Comm_set_errhandler(team->self, MPI_ERRORS_RETURN) : error;
}

static int create(MPI_Comm comm, const struct fs_mpi_meeting *meeting, struct fs_mpi_team **made)
{
    farside_team_t *core;
    const farside_status_t status = farside_team_create(farside_team_world(), meeting->count,
                                                        meeting->ranks, meeting->tag, &core);
    if (status != FARSIDE_OK)
        return fs_mpi_raise_on_comm(comm, fs_mpi_class_of(status));
    struct fs_mpi_team *team = malloc(sizeof *team);
    if (team == NULL) {
        farside_team_free(core);
        return fs_mpi_raise_on_comm(comm, FS_MPI_REFUSE(MPI_ERR_NO_MEM, "no memory for a team"));
    }

    if (farside_checking() && fs_mpi_order_state() != FS_MPI_CHECKED &&
        farside_team_rank(core) == 0)
        fs_mpi_warn("without MPI_Init the race checker sees no messages or collectives, so it may "
                    "report races that those prevent");
    *team = (struct fs_mpi_team){core, meeting->job, meeting->tag, .users = 1};
    int error = find_self(comm, team);
    if (error == MPI_SUCCESS)
        error = fs_mpi_host()->Comm_set_attr(comm, team_keyval, team);
    if (error == MPI_SUCCESS)
        *made = team;
    else
        drop(team);
    return error;
}

static int first_team_of(MPI_Comm comm, struct fs_mpi_team **team)
{
    struct fs_mpi_meeting meeting;
    int error = fs_mpi_job_meet(comm, FS_MPI_AT_WINDOW, &meeting);
    if (error == MPI_SUCCESS && meeting.job == 0) {
        error = fs_mpi_leave_to_host(comm, "a window", meeting.obstacle);
    } else if (error == MPI_SUCCESS) {
        error = create(comm, &meeting, team);
        if (error != MPI_SUCCESS)
            fs_mpi_job_unpin();
    }
    free(meeting.ranks);
    return error;
}

int fs_mpi_team_acquire(MPI_Comm comm, struct fs_mpi_team **team)
{
    *team = NULL;
    if (!fs_mpi_host_is_open())
        return MPI_SUCCESS; /* The host will say so. */

    int is_inter;
    int error = fs_mpi_host()->Comm_test_inter(comm, &is_inter);
    if (error != MPI_SUCCESS)
        return error;
    if (is_inter) {
        error = FS_MPI_REFUSE(MPI_ERR_COMM, "a window can't be made on an intercommunicator");
        return fs_mpi_raise_on_comm(comm, error);
    }

    /* A job ends on all of its processes or on none, so they agree on whether to meet again. */
    struct fs_mpi_team *kept;
    int found;
    error = fs_mpi_host()->Comm_get_attr(comm, team_keyval, &kept, &found);
    if (error == MPI_SUCCESS && found && fs_mpi_job_pin(kept->job))
        *team = kept;
    else if (error == MPI_SUCCESS)
        error = first_team_of(comm, team);
    if (*team != NULL)
        atomic_fetch_add_explicit(&(*team)->users, 1, memory_order_relaxed);
    return error;
}
