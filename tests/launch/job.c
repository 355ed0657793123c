/*
 * A whole job through the public API. Each rank prints one line: its place in the job, or what went
 * wrong. It exits with 0 either way, or the launcher would end the others before they had spoken.
 *
 * `job FOLDER` starts from a bootstrap of its own, on PMI_RANK, PMI_SIZE and files in that folder.
 * The rank that VICTIM names is killed once the job has started. With ABORT, the last rank ends the
 * job with that status while the others sleep. RESTARTS makes Farside stop and
 * start again that often. A job that has finalized needs no exit handlers, except under PMI.
 */
#include <farside.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static farside_bootstrap_t bootstrap;

static int allgather(void *folder, const void *mine, size_t bytes, void *all)
{
    static int round;
    round++;

    char draft[PATH_MAX], path[PATH_MAX];
    snprintf(draft, sizeof draft, "%s/draft.%d", (char *)folder, bootstrap.rank);
    snprintf(path, sizeof path, "%s/%d.%d", (char *)folder, round, bootstrap.rank);
    FILE *file = fopen(draft, "w");
    if (file == NULL)
        return -1;
    bool done = fwrite(mine, 1, bytes, file) == bytes;
    done = fclose(file) == 0 && done && rename(draft, path) == 0;

    for (int rank = 0; rank < bootstrap.ranks && done; rank++) {
        snprintf(path, sizeof path, "%s/%d.%d", (char *)folder, round, rank);
        while ((file = fopen(path, "r")) == NULL)
            usleep(1000);
        done = fread((char *)all + (size_t)rank * bytes, 1, bytes, file) == bytes;
        fclose(file);
    }
    return done ? 0 : -1;
}

static int barrier(void *folder)
{
    char nothing = 0;
    return allgather(folder, &nothing, 0, &nothing);
}

static int number_in(const char *variable)
{
    const char *value = getenv(variable);
    return value != NULL ? (int)strtol(value, NULL, 10) : -1;
}

static void check(farside_status_t status)
{
    if (status != FARSIDE_OK) {
        printf("%s: %s\n", farside_status_name(status), farside_last_error());
        if (status == FARSIDE_ERR_PEER_FAILED)
            printf("finalize gave %s\n", farside_status_name(farside_finalize()));
        exit(EXIT_SUCCESS);
    }
}

/* Every rank adds 1 at every rank. Returns what has arrived here. */
static int count_greetings(void)
{
    static const int32_t one = 1;
    void *base;
    farside_win_t *win;
    check(farside_win_allocate(farside_team_world(), sizeof one, 1, NULL, &base, &win));
    check(farside_win_fence(win, 0));
    for (int rank = 0; rank < farside_ranks(); rank++)
        check(farside_accumulate(win, rank, 0, &one, 1, FARSIDE_INT32, FARSIDE_OP_SUM));
    check(farside_win_fence(win, 0));
    int32_t greetings = *(int32_t *)base;
    check(farside_win_free(win));
    return greetings;
}

int main(int argc, char **argv)
{
    farside_init_options_t options = {.size = sizeof options};
    if (argc > 1) {
        bootstrap = (farside_bootstrap_t){.size = sizeof bootstrap,
                                          .rank = number_in("PMI_RANK"),
                                          .ranks = number_in("PMI_SIZE"),
                                          .allgather = allgather,
                                          .barrier = barrier,
                                          .arg = argv[1]};
        options.bootstrap = &bootstrap;
    }
    signal(SIGUSR1, SIG_IGN); /* Hydra announces a death with it. */
    check(farside_init(&options));
    for (int left = number_in("RESTARTS"); left > 0; left--) {
        count_greetings();
        check(farside_finalize());
        check(farside_init(&options));
    }

    if (farside_rank() == number_in("VICTIM"))
        raise(SIGKILL);

    if (number_in("ABORT") >= 0) {
        if (farside_rank() == farside_ranks() - 1)
            farside_abort(number_in("ABORT"));
        pause();
    }

    farside_team_t *node;
    check(farside_team_split_shared(farside_team_world(), &node));
    int rank = farside_rank(), ranks = farside_ranks(), near = farside_team_ranks(node);
    int greetings = count_greetings();
    check(farside_finalize());

    printf("rank %d of %d, %d on its host, greeted by %d\n", rank, ranks, near, greetings);
    fflush(stdout);
    if (argc == 1 && getenv("PMI_FD") != NULL)
        return EXIT_SUCCESS;
    _exit(EXIT_SUCCESS);
}
