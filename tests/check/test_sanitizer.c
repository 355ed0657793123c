/* Races between operations and plain loads and stores. This file is built with ThreadSanitizer. */
#include <pthread.h>

#include "checked.h"

#define SANITIZER "WARNING: ThreadSanitizer"

static farside_win_t *win;
static volatile uint64_t *own;
static volatile uint64_t sink;

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*): the sanitizer looks for this name. */
const char *__tsan_default_options(void);
const char *__tsan_default_options(void) /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */
{
    return "exitcode=0";
}

static void begin(void)
{
    thread_level = FARSIDE_THREAD_MULTIPLE;
    start_checked();
    win = named_window("cells", 1 << 20, &own);
    OK(farside_win_lock_all(win, 0));
}

static void end(void)
{
    OK(farside_win_unlock_all(win));
    OK(farside_win_free(win));
    finish_checked();
}

static void barrier(void)
{
    OK(farside_team_barrier(farside_team_world()));
}

static void a_result_that_is_read_too_soon_is_reported(void)
{
    static uint64_t result;
    int get, load;
    begin();
    ON(0, get, OK(farside_get(win, 1, 0, &result, sizeof result)));
    ON(0, load, sink = result);
    end();
    CHECK(count_in_log(RACE "a buffer of rank 0") == 1 && count_in_log(SANITIZER) == 1);
    CHECK(IS_NAMED("farside_get on rank 0 writes them", get));
    CHECK(IS_NAMED("A load on rank 0 reads them", load));
}

/* Farside has loops of its own for long copies, which the sanitizer would not see. */
static void so_is_one_that_farside_copies_too_soon(void)
{
    static char result[5000], packed[sizeof result];
    const farside_layout_t layout = farside_layout(sizeof result, FARSIDE_BYTE);
    begin();
    if (rank == 0) {
        OK(farside_get(win, 1, 0, result, sizeof result));
        OK(farside_type_pack(layout, 0, sizeof result, result, packed));
    }
    end();
    CHECK(count_in_log(SANITIZER) == 1);
}

static void a_store_at_the_target_is_reported(void)
{
    const uint64_t one = 1;
    int put, store;
    begin();
    ON(0, put, OK(farside_put(win, 1, 8, &one, sizeof one)));
    OK(farside_win_flush_all(win));
    meet();
    ON(1, store, own[1] = 2);
    end();
    CHECK(count_in_log(RACE "window \"cells\" of rank 1, in bytes 8 to 15") == 1);
    CHECK(IS_NAMED("farside_put on rank 0 writes them", put));
    CHECK(IS_NAMED("A store on rank 1 writes them", store));
}

/* Each rank fills the next one's window, which then reads it and changes it. */
static void *pass_on(void *round)
{
    static uint64_t data[1 << 16];
    const size_t words = (size_t)1 << 4 * (uintptr_t)round;
    const int next = (rank + 1) % ranks;
    for (size_t i = 0; i < words; i++)
        data[i] = i + words;
    OK(farside_put_signal(win, next, 8, data, words * 8, farside_signal(0, FARSIDE_OP_SUM, 1)));
    farside_watch_t watch = farside_watch(0, FARSIDE_COMPARE_GT, (uintptr_t)round);
    OK(farside_signal_wait(win, 1, &watch, 1, FARSIDE_FOREVER));
    for (size_t i = 0; i < words; i++)
        CHECK(own[1 + i]++ == i + words);

    OK(farside_win_flush(win, next));
    barrier();
    OK(farside_get(win, next, 8, data, words * 8));
    OK(farside_win_flush_local(win, next));
    CHECK(data[words - 1] == 2 * words);
    barrier();
    return NULL;
}

static void a_right_program_gets_no_report(void)
{
    begin();
    for (uintptr_t round = 0; round <= 4; round++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, pass_on, (void *)round) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
    }
    end();
    CHECK(count_in_log(RACE) == 0 && count_in_log(SANITIZER) == 0);
}

int main(int argc, char **argv)
{
    static const struct trial trials[] = {
        {TRIAL(a_result_that_is_read_too_soon_is_reported), .ranks = 2},
        {TRIAL(so_is_one_that_farside_copies_too_soon), .ranks = 2},
        {TRIAL(a_store_at_the_target_is_reported), .ranks = 2},
        {TRIAL(a_right_program_gets_no_report)},
        {0},
    };
    return run_trials(argc, argv, (const struct trial *const[]){trials, NULL});
}
