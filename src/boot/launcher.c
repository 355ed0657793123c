/*
 * Tells from the environment what started this process. PMIx can't: to it, a launcher that speaks
 * another protocol looks like none at all, and N ranks would quietly run as N jobs of one.
 */
#include "boot/source.h"

#include <stdlib.h>

#include "base/error.h"

#define USE_PMIX "prterun, Open MPI's mpirun or srun --mpi=pmix"

struct foreign_launcher {
    const char *variable;
    bool counts_ranks; /* If not, the variable's presence is all that is known. */
    const char *name;
    const char *fix;
};

/* The first match wins. Hydra starts its proxies with srun, so it comes before Slurm. */
static const struct foreign_launcher foreign_launchers[] = {
    {"PMI_SIZE", true, "a PMI launcher, such as MPICH's mpiexec or srun --mpi=pmi2", USE_PMIX},
    {"PMI_PORT", false, "a PMI launcher, such as MPICH's mpiexec", USE_PMIX},
    {"OMPI_COMM_WORLD_SIZE", true, "Open MPI's mpirun", "the PMIX_* variables passed on to it"},
    {"SLURM_STEP_NUM_TASKS", true, "srun", "srun --mpi=pmix"},
};

/* An empty value counts as none. */
static const char *look_up(const char *variable)
{
    const char *value = getenv(variable);
    return value != NULL && *value != '\0' ? value : NULL;
}

bool fs_launcher_has_pmix(void)
{
    return look_up("PMIX_NAMESPACE") != NULL;
}

farside_status_t fs_launcher_check_alone(void)
{
    for (size_t i = 0; i < FS_COUNT_OF(foreign_launchers); i++) {
        const struct foreign_launcher *launcher = &foreign_launchers[i];
        const char *value = look_up(launcher->variable);
        if (value == NULL || (launcher->counts_ranks && strtol(value, NULL, 10) <= 1))
            continue;
        return FS_FAIL(FARSIDE_ERR_LAUNCH,
                       "this process was started without PMIx by %s (%s=%.64s), so it can't find "
                       "the other ranks; start it with %s, or give farside_init() a bootstrap",
                       launcher->name, launcher->variable, value, launcher->fix);
    }
    return FARSIDE_OK;
}
