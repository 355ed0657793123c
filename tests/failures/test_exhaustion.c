/*
 * usage: hosts N exhaustion --hosts=N [PART-OF-A-NAME...]
 *
 * Each attempt fails one later call of one rank, until a job has no call left to fail.
 */
#include <dirent.h>

#include "faults.h"
#include "scene.h"

/* In `board->note`. */
#define FIRED 1
#define FAILED_RANK 2

static int count_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    CHECK(folder != NULL);
    while (readdir(folder) != NULL)
        count++;
    closedir(folder);
    return count;
}

/* The network libraries keep descriptors of their own for as long as they are loaded. */
static void check_nothing_is_held(int descriptors)
{
    char line[512];
    bool has_network = false;
    FILE *maps = fopen("/proc/self/maps", "re");
    CHECK(maps != NULL);
    while (fgets(line, sizeof line, maps) != NULL) {
        CHECK(strstr(line, "memfd:farside") == NULL);
        has_network |= strstr(line, "farside-ucx.so") || strstr(line, "farside-ofi.so");
    }
    fclose(maps);
    CHECK(faults_blocks_held() == 0);
    CHECK(count_descriptors() == descriptors || has_network);
}

/* Stops the faults, and returns the number of ranks on which the call failed. */
static long count_failures(farside_status_t status)
{
    faults_arm(0);
    if (faults_fired() != NULL) {
        fprintf(stderr, "%s was failed\n", faults_fired());
        atomic_fetch_or(&board->note, FIRED);
    }
    if (status != FARSIDE_OK) {
        CHECK(farside_last_error()[0] != '\0');
        atomic_fetch_add(&board->note, FAILED_RANK);
    }
    meet();
    return atomic_load(&board->note) / FAILED_RANK;
}

static bool has_fired(void)
{
    CHECK(attempt > 5 || atomic_load(&board->note) & FIRED);
    return atomic_load(&board->note) & FIRED;
}

static void starve_start_up(int starved)
{
    const int descriptors = count_descriptors();
    faults_arm(rank == starved ? attempt : 0);
    long failures = count_failures(start());
    if (failures > 0) {
        CHECK(failures == ranks);
        check_nothing_is_held(descriptors);
        OK(start());
    }
    exercise(farside_team_world(), allocate_grid(farside_team_world()), 1, 0);
    OK(farside_finalize());
    check_nothing_is_held(descriptors);
}

static void start_up_starved_on_the_first_rank(void)
{
    starve_start_up(0);
}

static void start_up_starved_on_another_rank(void)
{
    starve_start_up(1);
}

/*
 * Either all ranks refuse the window and can go on; or the rank could not send or keep a message,
 * and has withdrawn, which fails this call or the next on all.
 */
static void starve_window(farside_status_t (*make)(farside_win_t **win))
{
    const int descriptors = count_descriptors();
    farside_win_t *win = NULL;
    faults_arm(0);
    OK(start());
    faults_arm(rank == 1 ? attempt : 0);
    farside_status_t status = make(&win);
    long failures = count_failures(status);
    CHECK((status == FARSIDE_OK) == (win != NULL));

    status = farside_team_barrier(farside_team_world());
    if (status != FARSIDE_OK) {
        FAILS(status, status, "rank 1 of the job has withdrawn");
    } else {
        CHECK(failures == 0 || failures == ranks);
        if (failures > 0)
            OK(make(&win));
        OK(farside_win_fence(win, 0));
        OK(farside_win_free(win));
    }
    meet();
    OK(farside_finalize());
    check_nothing_is_held(descriptors);
}

static farside_status_t make_allocated(farside_win_t **win)
{
    void *base;
    return farside_win_allocate(farside_team_world(), WINDOW_BYTES, 1, NULL, &base, win);
}

static farside_status_t make_shared(farside_win_t **win)
{
    void *base;
    return farside_win_allocate_shared(farside_team_world(), 4096, 1, NULL, &base, win);
}

static farside_status_t make_created(farside_win_t **win)
{
    static char memory[4096];
    return farside_win_create(farside_team_world(), memory, sizeof memory, 1, NULL, win);
}

static farside_status_t make_dynamic(farside_win_t **win)
{
    return farside_win_create_dynamic(farside_team_world(), NULL, win);
}

static void allocated_window_starved(void)
{
    starve_window(make_allocated);
}

static void shared_window_starved(void)
{
    if (hosts > 1)
        skip("it needs all ranks on one node");
    starve_window(make_shared);
}

static void created_window_starved(void)
{
    starve_window(make_created);
}

static void dynamic_window_starved(void)
{
    starve_window(make_dynamic);
}

int main(int argc, char **argv)
{
    static const struct trial trials[] = {
        {TRIAL(start_up_starved_on_the_first_rank), .repeat = has_fired},
        {TRIAL(start_up_starved_on_another_rank), .repeat = has_fired},
        {TRIAL(allocated_window_starved), .repeat = has_fired},
        {TRIAL(shared_window_starved), .repeat = has_fired},
        {TRIAL(created_window_starved), .repeat = has_fired},
        {TRIAL(dynamic_window_starved), .repeat = has_fired},
        {"window_with_no_table_starved", created_window_starved, .ranks = 5, .repeat = has_fired},
        {0},
    };
    return run_trials(argc, argv, (const struct trial *const[]){trials, NULL});
}
