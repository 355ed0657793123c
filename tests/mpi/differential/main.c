/*
 * usage: differential SEED STEPS HOSTS [openmpi|mpich]
 *
 * Runs the program of that seed. It makes no shared window that would span two of HOSTS blocks of
 * ranks, and prints the same whether or not those blocks are on different hosts. With the name of
 * an MPI, the program is tamed for it.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "differential.h"

#define STEPS_IN_FINALIZE 6

enum tamed tamed;

static void run_steps(int count)
{
    static const struct {
        void (*run)(void);
        int weight;
    } steps[] = {
        {step_epoch, 14},     {step_window, 5}, {step_poll, 1},       {step_share, 1},
        {step_handler, 1},    {step_comm, 2},   {step_collective, 1}, {step_exchange, 2},
        {step_background, 1}, {step_memory, 2}, {step_fork, 3},       {step_system, 1},
    };
    int total = 0;
    for (int i = 0; i < COUNT_OF(steps); i++)
        total += steps[i].weight;

    for (; count > 0; count--) {
        int i = 0;
        for (int lot = roll(&plan, total); lot >= steps[i].weight; i++)
            lot -= steps[i].weight;
        steps[i].run();
        end_line();
    }
}

static int finish(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    say(" in MPI_Finalize:");
    run_steps(STEPS_IN_FINALIZE);
    say(" free the windows and communicators");
    traffic_stop();
    windows_stop();
    comms_stop();
    callbacks_stop();
    end_line();
    return MPI_SUCCESS;
}

static int number(const char *text)
{
    char *end;
    const long value = strtol(text, &end, 10);
    REQUIRE(end != text && *end == '\0' && value >= 0 && value <= INT_MAX, "a whole number");
    return (int)value;
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 4 || argc == 5, "the arguments SEED STEPS HOSTS [openmpi|mpich]");
    if (argc == 5) {
        tamed = strcmp(argv[4], "openmpi") == 0 ? FOR_OPENMPI : FOR_MPICH;
        REQUIRE(tamed == FOR_OPENMPI || strcmp(argv[4], "mpich") == 0, "openmpi or mpich");
    }
    plan = dice_for(0, number(argv[1]), 0);
    const int steps = number(argv[2]), hosts = number(argv[3]);

    const int levels[] = {MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED};
    int provided, key;
    MPI_Init_thread(&argc, &argv, levels[roll(&plan, COUNT_OF(levels))], &provided);
    const int rank = rank_in(MPI_COMM_WORLD), ranks = ranks_in(MPI_COMM_WORLD);
    REQUIRE(hosts >= 1 && hosts <= ranks && ranks <= MAX_RANKS, "1 <= hosts <= ranks <= 8");

    callbacks_start();
    comms_start(hosts);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finish, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    run_steps(steps);
    MPI_Finalize();

    say(" read the blocks after MPI_Finalize");
    blocks_see();
    if (rank == 0)
        end_line_alone();
    return EXIT_SUCCESS;
}
