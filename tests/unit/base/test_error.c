/* Failures' messages, and where they go. */
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <errno.h>
#include <pthread.h>

#include "../check.h"
#include "base/log.h"

TestSuite(errors, .init = cr_redirect_stderr);

Test(errors, a_failure_is_logged_with_its_rank_and_kept)
{
    cr_assert_str_empty(farside_last_error());
    cr_assert_eq(FS_FAIL(FARSIDE_ERR_RANK, "no rank %d", 7), FARSIDE_ERR_RANK);
    fs_log_set_rank(3);
    fs_error_record("again: %s", farside_last_error());
    cr_assert_str_eq(farside_last_error(), "again: no rank 7");
    cr_assert_stderr_eq_str("farside: error: no rank 7\n"
                            "farside: error on rank 3: again: no rank 7\n");
}

Test(errors, a_muted_failure_is_only_kept)
{
    cr_assert_not(fs_error_mute(true));
    fs_error_record("quiet");
    cr_assert_str_eq(farside_last_error(), "quiet");
    cr_assert(fs_error_mute(false));
    fs_error_record("loud");
    cr_assert_stderr_eq_str("farside: error: loud\n");
}

static void *fail_in_thread(void *started_clean)
{
    *(bool *)started_clean = farside_last_error()[0] == '\0';
    fs_error_record("theirs");
    return NULL;
}

Test(errors, each_thread_has_its_own_message_and_muting)
{
    pthread_t thread;
    bool started_clean = false;
    fs_error_mute(true);
    fs_error_record("ours");
    CHECK(pthread_create(&thread, NULL, fail_in_thread, &started_clean) == 0);
    CHECK(pthread_join(thread, NULL) == 0 && started_clean);
    cr_assert_str_eq(farside_last_error(), "ours");
    cr_assert_stderr_eq_str("farside: error: theirs\n");
}

Test(errors, a_long_message_is_cut)
{
    fs_error_record("%*d", 3 * FS_ERROR_LENGTH, 1);
    cr_assert_eq(strlen(farside_last_error()), FS_ERROR_LENGTH - 1);
}

static farside_status_t fail_with(int code)
{
    errno = code;
    return FS_FAIL_ERRNO("fly");
}

Test(errors, errno_picks_the_status_and_the_advice)
{
    REFUSED(fail_with(EPERM), FARSIDE_ERR_SYSTEM, "cannot fly: Operation not permitted");
    REFUSED(fail_with(EMFILE), FARSIDE_ERR_SYSTEM, "ulimit -n");
    REFUSED(fail_with(ENOMEM), FARSIDE_ERR_NO_MEMORY, "cannot fly");
    REFUSED(fail_with(ENOSPC), FARSIDE_ERR_NO_MEMORY, "cannot fly");
}

Test(errors, the_first_deferred_failure_stays)
{
    struct fs_error error = {0};
    fs_error_keep(&error, FARSIDE_ERR_RANGE, "first of %d", 2);
    fs_error_keep(&error, FARSIDE_ERR_TYPE, "second");
    cr_assert_eq(error.status, FARSIDE_ERR_RANGE);
    cr_assert_str_eq(error.text, "first of 2");
    cr_assert_str_empty(farside_last_error());
}

Test(errors, every_status_has_a_name)
{
    cr_assert_str_eq(farside_status_name(FARSIDE_OK), "FARSIDE_OK");
    cr_assert_str_eq(farside_status_name(FARSIDE_ERR_RANGE), "FARSIDE_ERR_RANGE");
    for (int status = FARSIDE_ERR_ARG; status <= FARSIDE_ERR_TIMEOUT; status++)
        CHECK(strncmp(farside_status_name(status), "FARSIDE_ERR_", strlen("FARSIDE_ERR_")) == 0);
    cr_assert_str_eq(farside_status_name(-1), "an unknown status");
    cr_assert_str_eq(farside_status_name(1000), "an unknown status");
}
