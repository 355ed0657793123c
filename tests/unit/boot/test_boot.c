/* Start-up within one process. Other ranks are played by a script; tests/launch has real ones. */
#include <criterion/criterion.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "boot/boot.h"
#include "boot/placement.h"

#define RANKS 4
#define SELF 1

static struct {
    farside_status_t statuses[RANKS]; /* What each rank brings to an agreement. */
    uint64_t places[RANKS][3];        /* Each one's host and node, and who it says that it is. */
    int result;                       /* What the bootstrap's functions return. */
    int allgathers, barriers;
} script = {.places = {{7, 9, 0}, {0}, {5, 9, 2}, {5, 6, 3}}};

static int play_allgather(void *arg, const void *mine, size_t bytes, void *all)
{
    cr_assert_eq(arg, &script);
    script.allgathers++;
    if (bytes == sizeof script.places[0]) {
        memcpy(all, script.places, sizeof script.places);
    } else if (bytes == sizeof script.statuses[0]) {
        memcpy(all, script.statuses, sizeof script.statuses);
    } else {
        for (size_t rank = 0; rank < RANKS; rank++)
            snprintf((char *)all + rank * bytes, bytes, "trouble %zu", rank);
    }
    memcpy((char *)all + SELF * bytes, mine, bytes);
    return script.result;
}

static int play_barrier(void *arg)
{
    cr_assert_eq(arg, &script);
    script.barriers++;
    return script.result;
}

static farside_bootstrap_t bootstrap = {
    sizeof bootstrap, SELF, RANKS, play_allgather, play_barrier, .arg = &script,
};

static void set_up(void)
{
    clearenv();
    fs_error_mute(true);
}

static void expect_failure(farside_status_t status, farside_status_t expected, const char *words)
{
    cr_expect_eq(status, expected, "got %s", farside_status_name(status));
    cr_expect(strstr(farside_last_error(), words), "got \"%s\"", farside_last_error());
}

static void expect_refusal(const farside_bootstrap_t *given, const char *words)
{
    expect_failure(fs_boot_open(given), FARSIDE_ERR_LAUNCH, words);
    cr_expect_eq(fs_job.ranks, 0);
}

static void expect_job(const char *source, int rank, int ranks)
{
    cr_expect_str_eq(fs_job.source, source);
    cr_expect_eq(fs_job.rank, rank);
    cr_expect_eq(fs_job.ranks, ranks);
    cr_expect_null(dlopen("libpmix.so.2", RTLD_LAZY | RTLD_NOLOAD), "PMIx was loaded");
}

TestSuite(boot, .init = set_up, .fini = fs_boot_close);

Test(boot, no_launcher_gives_a_job_of_one)
{
    cr_assert_eq(fs_boot_open(NULL), FARSIDE_OK);
    expect_job("singleton", 0, 1);

    char all[4] = "";
    cr_expect_eq(fs_boot_allgather("abc", 4, all), FARSIDE_OK);
    cr_expect_str_eq(all, "abc");
    cr_expect_eq(fs_boot_barrier(), FARSIDE_OK);
    cr_expect_eq(fs_boot_agree(FARSIDE_OK), FARSIDE_OK);
    expect_failure(fs_boot_agree(FS_FAIL(FARSIDE_ERR_LIMIT, "mine")), FARSIDE_ERR_LIMIT, "mine");
}

Test(boot, one_rank_needs_no_pmix_under_any_launcher)
{
    setenv("PMI_SIZE", "1", 1);
    setenv("SLURM_STEP_NUM_TASKS", "1", 1);
    setenv("SLURM_NTASKS", "8", 1); /* As in a batch script, which is one process. */
    setenv("PMIX_NAMESPACE", "", 1);
    setenv("PALS_RANKID", "0", 1);
    setenv("PALS_LOCAL_SIZE", "1", 1);
    cr_assert_eq(fs_boot_open(NULL), FARSIDE_OK);
    expect_job("singleton", 0, 1);
}

Test(boot, launchers_without_pmix_are_refused_with_the_fix)
{
    static const char *const cases[][3] = {
        {"PMI_SIZE", "2", "with PMI_FD left open"},
        {"PMI_PORT", "h1:1", "without -pmi-port"},
        {"PALS_RANKID", "0", "start it with mpiexec --pmi=pmix"},
        {"PALS_RANKID", "7", "start it with mpiexec --pmi=pmix"},
        {"PALS_LOCAL_SIZE", "2", "start it with mpiexec --pmi=pmix"},
        {"ALPS_APP_PE", "1", "a launcher that has PMIx"},
        {"SLURM_STEP_NUM_TASKS", "16", "start it with srun --mpi=pmix"},
        {"OMPI_COMM_WORLD_SIZE", "3", "PMIX_* variables"},
    };
    for (size_t i = 0; i < FS_COUNT_OF(cases); i++) {
        setenv(cases[i][0], cases[i][1], 1);
        expect_refusal(NULL, cases[i][0]);
        expect_refusal(NULL, cases[i][2]);
        clearenv();
    }
}

Test(boot, a_bootstrap_overrides_any_launcher)
{
    setenv("PMIX_NAMESPACE", "the host MPI's", 1);
    setenv("PMI_SIZE", "4", 1);
    cr_assert_eq(fs_boot_open(&bootstrap), FARSIDE_OK);
    expect_job("caller", SELF, RANKS);

    memset(&bootstrap, 0, sizeof bootstrap); /* The caller's struct need not last. */
    cr_expect_eq(fs_boot_barrier(), FARSIDE_OK);
    cr_expect_eq(script.barriers, 1);
}

Test(boot, a_bootstrap_needs_a_rank_inside_the_job)
{
    bootstrap.rank = RANKS;
    expect_refusal(&bootstrap, "rank 4 of 4");
    bootstrap.rank = -1;
    expect_refusal(&bootstrap, "rank -1 of 4");
    bootstrap.rank = bootstrap.ranks = 0;
    expect_refusal(&bootstrap, "rank 0 of 0");
    cr_expect_eq(script.allgathers, 0);
}

Test(boot, a_bootstrap_needs_its_size_and_both_functions)
{
    bootstrap.size = 0;
    expect_failure(fs_boot_open(&bootstrap), FARSIDE_ERR_ARG, "sizeof(farside_bootstrap_t)");
    bootstrap.size = offsetof(farside_bootstrap_t, barrier);
    expect_refusal(&bootstrap, "barrier is null");
    bootstrap.allgather = NULL;
    expect_refusal(&bootstrap, "allgather is null");
}

Test(boot, ranks_out_of_order_are_refused)
{
    script.places[2][2] = 0;
    cr_assert_eq(fs_boot_open(&bootstrap), FARSIDE_OK);
    expect_failure(fs_placement_gather(5, 6), FARSIDE_ERR_LAUNCH,
                   "place 2 of 4 holds the data of rank 0");
}

Test(boot, each_node_is_led_by_its_lowest_rank)
{
    cr_assert_eq(fs_boot_open(&bootstrap), FARSIDE_OK);
    cr_assert_eq(fs_placement_open(), FARSIDE_OK);
    cr_assert_eq(fs_placement_gather(5, 6), FARSIDE_OK);
    cr_expect_arr_eq(fs_placement.leader_of, ((int[]){0, 1, 0, 1}), sizeof(int[RANKS]));
    cr_assert_eq(fs_placement.host_count, 3);
    cr_expect_arr_eq(fs_placement.host_ranks, ((int[]){1, 2, 3}), sizeof(int[3]));
    fs_placement_close();
}

Test(boot, a_failing_bootstrap_is_reported)
{
    cr_assert_eq(fs_boot_open(&bootstrap), FARSIDE_OK);
    script.result = 17;
    expect_failure(fs_boot_barrier(), FARSIDE_ERR_LAUNCH, "barrier returned 17");
    expect_failure(fs_boot_agree(FARSIDE_OK), FARSIDE_ERR_LAUNCH, "allgather returned 17");
    expect_failure(fs_boot_agree(FS_FAIL(FARSIDE_ERR_LIMIT, "mine")), FARSIDE_ERR_LIMIT, "mine");
}

Test(boot, agreeing_on_success_takes_one_round)
{
    cr_assert_eq(fs_boot_open(&bootstrap), FARSIDE_OK);
    int before = script.allgathers;
    cr_expect_eq(fs_boot_agree(FARSIDE_OK), FARSIDE_OK);
    cr_expect_eq(script.allgathers, before + 1);
}

Test(boot, the_lowest_failure_reaches_ranks_that_succeeded)
{
    cr_assert_eq(fs_boot_open(&bootstrap), FARSIDE_OK);
    script.statuses[2] = FARSIDE_ERR_SETTING;
    script.statuses[3] = FARSIDE_ERR_SYSTEM;
    expect_failure(fs_boot_agree(FARSIDE_OK), FARSIDE_ERR_SETTING, "rank 2 failed: trouble 2");
    cr_expect_eq(script.barriers, 1, "no rank may leave while another still reads the messages");
}

Test(boot, a_rank_that_failed_keeps_its_own_error)
{
    cr_assert_eq(fs_boot_open(&bootstrap), FARSIDE_OK);
    script.statuses[0] = FARSIDE_ERR_SETTING;
    cr_expect_eq(fs_boot_agree(FS_FAIL(FARSIDE_ERR_LIMIT, "mine")), FARSIDE_ERR_LIMIT);
    cr_expect_str_eq(farside_last_error(), "mine");
}
