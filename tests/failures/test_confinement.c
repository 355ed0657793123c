/* Ranks with few rights or few resources, and what a job leaves behind. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "scene.h"

#define NOBODY 65534

static void exercise_both_kinds(void)
{
    exercise(farside_team_world(), allocate_grid(farside_team_world()), 2, 0);
    exercise(farside_team_world(), create_grid(farside_team_world()), 2, 0);
}

/* As the default profiles of container runtimes do. */
static void forbid(unsigned call)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT_OF(rules), rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        skip("the kernel has no seccomp filters");
    CHECK(syscall(call, 0, 0, 0, 0, 0, 0) == -1 && errno == EPERM);
}

/* Rank 0 may neither read nor write, rank 1 may only read, and rank 2 may do both. */
static void confined_without_cross_memory_copies(void)
{
    if (rank < 1)
        forbid(SYS_process_vm_readv);
    if (rank < 2)
        forbid(SYS_process_vm_writev);
    CHECK(setenv("FARSIDE_CROSS_MEMORY", "always", 1) == 0);
    OK(start());
    exercise_both_kinds();
    OK(farside_finalize());
}

static void confined_without_pidfds(void)
{
    forbid(SYS_pidfd_open);
    OK(start());
    meet();
    if (rank == 1)
        die(true);
    FAILS(farside_team_barrier(farside_team_world()), FARSIDE_ERR_PEER_FAILED, "rank 1 ");
    OK(farside_finalize());
}

/* Like any process that has changed its user, it can't be traced, and so not copied from either. */
static bool become_nobody(void)
{
    return setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0;
}

static void confined_to_an_ordinary_user(void)
{
    if (!become_nobody())
        skip("these tests are not run by root, so all of them show this");
    farside_status_t status = start();
    if (status == FARSIDE_ERR_UNREACHABLE && strstr(farside_last_error(), "was not built") != NULL)
        skip("other users cannot read the build folder");
    OK(status);
    exercise_both_kinds();
    OK(farside_finalize());
    _exit(EXIT_SUCCESS); /* A leak checker could not trace it either. */
}

static void confined_users_share_no_memory(void)
{
    if (hosts > 1)
        skip("it needs all ranks on one node");
    if (rank == 1 && !become_nobody())
        skip("only root can be two users");
    CHECK(setenv("FARSIDE_TRANSPORT", "shm", 1) == 0);
    FAILS(start(), FARSIDE_ERR_UNREACHABLE, "it shares no memory with this rank");
    _exit(EXIT_SUCCESS);
}

/* One more descriptor on each attempt, until start-up has enough. */
static void confined_to_few_descriptors(void)
{
    if (hosts > 1)
        skip("it needs all ranks on one node");
    struct rlimit before;
    int lowest_free = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    CHECK(close(lowest_free) == 0 && getrlimit(RLIMIT_NOFILE, &before) == 0);
    struct rlimit few = {(rlim_t)(lowest_free + attempt - 1), before.rlim_max};
    CHECK(rank != 1 || setrlimit(RLIMIT_NOFILE, &few) == 0);

    farside_status_t status = start();
    CHECK(setrlimit(RLIMIT_NOFILE, &before) == 0);
    if (status == FARSIDE_OK) {
        CHECK(attempt > 1);
    } else {
        atomic_fetch_add(&board->note, 1);
        CHECK(fcntl(lowest_free, F_GETFD) == -1);
        OK(start());
    }
    CHECK(is_mapped(allocate_grid(farside_team_world()), 1));
    CHECK(atomic_load(&board->note) % ranks == 0);
    OK(farside_finalize());
}

static bool was_refused(void)
{
    return atomic_load(&board->note) != 0;
}

static void confined_to_a_small_address_space(void)
{
    const size_t bytes = (size_t)256 << 20;
    void *base;
    farside_win_t *win = NULL;
    struct rlimit before;
    char pages[32] = "";
    OK(start());
    exercise_both_kinds();

    FILE *file = fopen("/proc/self/statm", "re");
    CHECK(file != NULL && fscanf(file, "%31s", pages) == 1 && fclose(file) == 0);
    CHECK(getrlimit(RLIMIT_AS, &before) == 0);
    struct rlimit small = {strtoul(pages, NULL, 10) * (rlim_t)getpagesize() + bytes / 2,
                           before.rlim_max};
    CHECK(rank != 1 || setrlimit(RLIMIT_AS, &small) == 0);
    FAILS(farside_win_allocate(farside_team_world(), rank == 1 ? bytes : 8, 1, NULL, &base, &win),
          FARSIDE_ERR_NO_MEMORY, rank == 1 ? "" : "on rank 1");
    CHECK(win == NULL && setrlimit(RLIMIT_AS, &before) == 0);
    exercise_both_kinds();
    OK(farside_finalize());
}

/* The test bed gives each host both folders afresh, with one file of its own. */
static void check_empty(const char *path)
{
    DIR *folder = path != NULL ? opendir(path) : NULL;
    CHECK(folder != NULL);
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        if (strspn(entry->d_name, ".") != strlen(entry->d_name) &&
            strcmp(entry->d_name, "boot_id") != 0)
            fail_at(__FILE__, __LINE__, "%s/%s is there", path, entry->d_name);
    }
    closedir(folder);
}

/* A file that never exists cannot be left behind, whenever the job is killed. */
static void confined_ranks_leave_no_file(void)
{
    OK(start());
    exercise_both_kinds();
    check_empty("/dev/shm");
    check_empty(getenv("TMPDIR"));
    meet();
    if (rank != 0)
        die(true);
    FAILS(farside_team_barrier(farside_team_world()), FARSIDE_ERR_PEER_FAILED, "has died");
    check_empty("/dev/shm");
    check_empty(getenv("TMPDIR"));
    die(true);
}

const struct trial confinements[] = {
    {TRIAL(confined_without_cross_memory_copies)},
    {TRIAL(confined_without_pidfds)},
    {TRIAL(confined_to_an_ordinary_user)},
    {TRIAL(confined_users_share_no_memory)},
    {TRIAL(confined_to_few_descriptors), .repeat = was_refused},
    {TRIAL(confined_to_a_small_address_space)},
    {TRIAL(confined_ranks_leave_no_file)},
    {0},
};
