/*
 * Tells from the environment what started this process. PMIx can't: to it, a launcher that speaks
 * another protocol looks like none at all, and N ranks would quietly run as N jobs of one.
 */
#include "boot/source.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"

#define PRESENT (-1)

/* A variable whose value shows a job of several ranks if it is at least `several`. */
struct foreign_launcher {
    const char *variable;
    long several; /* With PRESENT, any value does. */
    const char *name;
    const char *fix;
};

#define PALS "Cray's PALS", "mpiexec --pmi=pmix"

/* The first match wins. Hydra starts its proxies with srun, so it comes before Slurm. */
static const struct foreign_launcher foreign_launchers[] = {
    {"PALS_RANKID", 1, PALS},
    {"PALS_LOCAL_SIZE", 2, PALS},
    {"ALPS_APP_PE", 1, "Cray's aprun", "a launcher that has PMIx"},
    {"PMI_PORT", PRESENT, "a PMI launcher that offers only a port", "mpiexec, without -pmi-port"},
    {"PMI_SIZE", 2, "a PMI launcher whose socket it does not have",
     "Hydra or srun --mpi=pmi2, with PMI_FD left open and before any MPI_Finalize"},
    {"OMPI_COMM_WORLD_SIZE", 2, "Open MPI's mpirun", "the PMIX_* variables passed on to it"},
    {"SLURM_STEP_NUM_TASKS", 2, "srun", "srun --mpi=pmix or --mpi=pmi2"},
};

/* An empty value counts as none. */
static const char *look_up(const char *variable)
{
    const char *value = getenv(variable);
    return value != NULL && *value != '\0' ? value : NULL;
}

long fs_launcher_number(const char *variable)
{
    const char *value = look_up(variable);
    char *end;
    const long number = value != NULL ? strtol(value, &end, 10) : -1;
    return number >= 0 && number <= INT_MAX && *end == '\0' ? number : -1;
}

/*
 * One launcher may run inside another, and the process then has the variables of both. But a
 * launcher passes on no descriptor of an outer one, so a socket that is there is the nearest one's.
 */
bool fs_launcher_has_pmi(void)
{
    struct ucred maker;
    socklen_t bytes = sizeof maker;
    return fs_pmi_is_connected() || (fs_launcher_number("PMI_SIZE") > 1 &&
                                     getsockopt((int)fs_launcher_number("PMI_FD"), SOL_SOCKET,
                                                SO_PEERCRED, &maker, &bytes) == 0 &&
                                     maker.uid != (uid_t)-1 && maker.pid != getpid());
}

bool fs_launcher_has_pmix(void)
{
    return look_up("PMIX_NAMESPACE") != NULL;
}

static farside_status_t refuse(const struct foreign_launcher *launcher)
{
    return FS_FAIL(FARSIDE_ERR_LAUNCH,
                   "this process was started without PMIx by %s (%s=%.64s), so it can't find the "
                   "other ranks; start it with %s, or give farside_init() a bootstrap",
                   launcher->name, launcher->variable, look_up(launcher->variable), launcher->fix);
}

farside_status_t fs_launcher_check_alone(void)
{
    for (size_t i = 0; i < FS_COUNT_OF(foreign_launchers); i++) {
        const struct foreign_launcher *launcher = &foreign_launchers[i];
        if (look_up(launcher->variable) != NULL &&
            fs_launcher_number(launcher->variable) >= launcher->several)
            return refuse(launcher);
    }

    /* PALS need not give the job's size, so its first rank has to show that it has no neighbour. */
    if (look_up("PALS_RANKID") != NULL && fs_launcher_number("PALS_LOCAL_SIZE") != 1 &&
        fs_launcher_number("PMI_SIZE") != 1)
        return refuse(&foreign_launchers[0]);
    return FARSIDE_OK;
}
