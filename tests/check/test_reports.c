/* What the checker reports with no sanitizer, apart from the generated pairs, and how. */
#include <sys/resource.h>
#include <sys/wait.h>

#include "checked.h"

static farside_win_t *win;
static uint64_t *own;

static void begin(size_t bytes)
{
    start_checked();
    win = named_window("cells", bytes, &own);
    OK(farside_win_lock_all(win, 0));
}

static void end(void)
{
    OK(farside_win_unlock_all(win));
    OK(farside_win_free(win));
    finish_checked();
}

static void a_report_names_both_calls_and_comes_once(void)
{
    const uint64_t values[2] = {1, 2};
    uint64_t result;
    int put = 0, get = 0;
    begin(64);
    for (int target = 0; target < ranks; target++) {
        ON(1, put, OK(farside_put(win, target, 8, values, sizeof values)));
        ON(2, get, OK(farside_get(win, target, 16, &result, sizeof result)));
        OK(farside_win_flush_all(win));
    }
    end();
    CHECK(count_in_log(RACE "window \"cells\" of rank ") == 1);
    CHECK(count_in_log(", in bytes 16 to 23\n") == 1);
    CHECK(IS_NAMED("farside_put on rank 1 writes them", put));
    CHECK(IS_NAMED("farside_get on rank 2 reads them", get));
    CHECK(count_in_log("synchronise the two ranks") == 1);
    CHECK(count_in_log("the checker found 1 race between calls") == 1);
}

static void a_result_arrives_only_with_its_completion(void)
{
    uint64_t results[3] = {0};
    farside_request_t *request;
    const farside_layout_t word = farside_layout(1, FARSIDE_UINT64);
    begin(8);
    *own = 7;
    OK(farside_team_barrier(farside_team_world()));
    OK(farside_get(win, 0, 0, &results[0], 8));
    OK(farside_fetch_and_op(win, 1, 0, NULL, FARSIDE_UINT64, FARSIDE_OP_NO_OP, &results[1]));
    OK(farside_get_typed(win, 2, 0, word, &results[2], word, &request));
    OK(farside_team_barrier(farside_team_world()));
    CHECK(results[0] == 0 && results[1] == 0 && results[2] == 0);
    OK(farside_request_wait(&request));
    CHECK(results[0] == 0 && results[1] == 0 && results[2] == 7);
    OK(farside_win_flush_local(win, 1));
    CHECK(results[0] == 0 && results[1] == 7);
    OK(farside_win_flush_all(win));
    CHECK(results[0] == 7);
    end();
    CHECK(count_in_log(RACE) == 0);
}

static void a_source_that_changes_too_soon_is_reported(void)
{
    uint64_t value = 1;
    int put, flush;
    begin(8);
    ON(0, put, OK(farside_put(win, 1, 0, &value, sizeof value)));
    value++;
    ON(0, flush, OK(farside_win_flush(win, 1)));
    end();
    CHECK(count_in_log(RACE "a buffer of rank 0") == 1 && count_in_log(RACE) == 1);
    CHECK(IS_NAMED("farside_put on rank 0 takes its source from there", put));
    CHECK(IS_NAMED("farside_win_flush on rank 0 completes that", flush));
}

static void a_buffer_of_two_operations_is_reported(void)
{
    uint64_t value;
    int get, put;
    begin(8);
    ON(0, get, OK(farside_get(win, 1, 0, &value, sizeof value)));
    ON(0, put, OK(farside_put(win, 2, 0, &value, sizeof value)));
    end();
    CHECK(count_in_log(RACE) == 1);
    CHECK(IS_NAMED("farside_get on rank 0 takes its result there", get));
    CHECK(IS_NAMED("farside_put on rank 0 takes its source from there", put));
}

static void atomic_elements_that_do_not_line_up_are_reported(void)
{
    const uint64_t one = 1;
    begin(32);
    OK(farside_accumulate(win, 0, rank == 2 ? 4 : 0, &one, 1, FARSIDE_UINT64, FARSIDE_OP_SUM));
    end();
    CHECK(count_in_log(RACE) == 1 && count_in_log("start at the same places") == 1);
}

/* ARMCI puts so. The hint takes away the order that this needs. */
static void replaced_bytes_are_reported_only_out_of_order(void)
{
    const double value = 1;
    start_checked();
    for (int is_hinted = 0; is_hinted < 2; is_hinted++) {
        const farside_win_options_t options = {.size = sizeof options,
                                               .name = is_hinted ? "hinted" : "plain",
                                               .hints = is_hinted ? FARSIDE_HINT_ANY_ORDER : 0};
        OK(farside_win_allocate(farside_team_world(), 8, 1, &options, (void **)&own, &win));
        OK(farside_win_lock_all(win, 0));
        OK(farside_accumulate(win, rank, 0, &value, 8, FARSIDE_UINT8, FARSIDE_OP_REPLACE));
        OK(farside_accumulate(win, rank, 0, &value, 1, FARSIDE_DOUBLE, FARSIDE_OP_SUM));
        OK(farside_win_unlock_all(win));
        OK(farside_win_free(win));
    }
    finish_checked();
    CHECK(count_in_log(RACE) == 1 && count_in_log(RACE "window \"hinted\"") == 1);
}

static void false_assertions_are_reported(void)
{
    const uint64_t one = 1;
    int fence, put, lock;
    begin(8);
    OK(farside_win_unlock_all(win));
    ON(rank, fence, OK(farside_win_fence(win, FARSIDE_MODE_NOPUT)));
    ON(1, put, OK(farside_put(win, 0, 0, &one, sizeof one)));
    OK(farside_win_fence(win, FARSIDE_MODE_NOSUCCEED));

    for (int turn = 0; turn < 2; turn++) {
        const unsigned mode = turn == 1 ? FARSIDE_MODE_NOCHECK : 0;
        ON(turn, lock, OK(farside_win_lock(win, 2, FARSIDE_LOCK_EXCLUSIVE, mode)));
        if (rank == turn) {
            OK(farside_put(win, 2, 0, &one, sizeof one));
            OK(farside_win_unlock(win, 2));
        }
        meet();
    }
    OK(farside_win_free(win));
    finish_checked();
    CHECK(count_in_log(RACE) == 2);
    CHECK(IS_NAMED("on rank 0 asserts NOPUT", fence) && IS_NAMED("farside_put on rank 1", put));
    CHECK(IS_NAMED("on rank 1 asserts NOCHECK", lock));
}

static void a_failed_request_gives_its_buffer_back(void)
{
    const farside_layout_t word = farside_layout(1, FARSIDE_UINT64);
    farside_request_t *request = NULL;
    uint64_t result = 1;
    CHECK(setenv("FARSIDE_RMA", "am", 1) == 0);
    start_checked();
    OK(farside_win_create_dynamic(farside_team_world(), NULL, &win));
    OK(farside_win_lock_all(win, 0));
    OK(farside_get_typed(win, (rank + 1) % ranks, 4096, word, &result, word, &request));
    FAILS(farside_request_wait(&request), FARSIDE_ERR_RANGE, "");
    result = 2;
    FAILS(farside_win_flush_all(win), FARSIDE_ERR_RANGE, "");
    end();
    CHECK(result == 2 && count_in_log(RACE) == 0);
}

/* Were all of it kept, it would take over a GiB. */
static void a_long_epoch_takes_bounded_memory(void)
{
    enum {
        PUTS = 3 << 20
    };
    const char byte = 1;
    begin(PUTS);
    for (uint64_t i = 0; rank == 0 && i < PUTS; i++)
        OK(farside_put(win, 1, i, &byte, 1));
    end();
    CHECK(count_in_log("has had to forget") >= 1 && count_in_log(RACE) == 0);
#ifndef __SANITIZE_ADDRESS__ /* It keeps what has been freed. */
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss < 512L * 1024);
#endif
}

/* Each job is the one rank of a child. */
static int status_with(const char *setting, bool races)
{
    const uint64_t one = 1;
    int status;
    const pid_t child = fork();
    if (child == 0) {
        CHECK(setenv("FARSIDE_CHECK", setting, 1) == 0);
        begin(16);
        OK(farside_put(win, 0, 0, &one, sizeof one));
        OK(farside_put(win, 0, races ? 0 : 8, &one, sizeof one));
        end();
        exit(EXIT_SUCCESS);
    }
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void a_setting_makes_a_race_fail_the_job(void)
{
    CHECK(status_with("1", true) == 0);
    CHECK(status_with("fail", false) == 0);
    CHECK(status_with("fail", true) == 1);
}

static void without_the_setting_nothing_is_loaded(void)
{
    OK(start());
    CHECK(!farside_checking());
    OK(farside_check_release(0, 1));
    OK(farside_check_acquire(0, 1));
    char command[64];
    snprintf(command, sizeof command, "grep -qF farside-check.so /proc/%d/maps", getpid());
    CHECK(!shell(command));
    OK(farside_finalize());

    start_checked();
    CHECK(shell(command));
    FAILS(farside_check_release(ranks, 1), FARSIDE_ERR_RANK, "there is no rank");
    OK(farside_finalize());
}

const struct trial report_trials[] = {
    {TRIAL(a_report_names_both_calls_and_comes_once)},
    {TRIAL(a_result_arrives_only_with_its_completion)},
    {TRIAL(a_source_that_changes_too_soon_is_reported)},
    {TRIAL(a_buffer_of_two_operations_is_reported)},
    {TRIAL(atomic_elements_that_do_not_line_up_are_reported)},
    {TRIAL(replaced_bytes_are_reported_only_out_of_order)},
    {TRIAL(false_assertions_are_reported)},
    {TRIAL(a_failed_request_gives_its_buffer_back)},
    {TRIAL(a_long_epoch_takes_bounded_memory), .ranks = 2},
    {TRIAL(a_setting_makes_a_race_fail_the_job), .ranks = 1},
    {TRIAL(without_the_setting_nothing_is_loaded), .ranks = 1},
    {0},
};
