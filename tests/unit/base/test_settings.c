/* The parser of the FARSIDE_* variables. */
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <stdio.h>
#include <stdlib.h>

#include "../check.h"
#include "base/log.h"
#include "base/settings.h"

#define ENVIRONMENT(...) ((char *const *)(const char *const[]){__VA_ARGS__, NULL})
#define SHM (1U << FS_DRIVER_SHM)
#define UCX (1U << FS_DRIVER_UCX)
#define OFI (1U << FS_DRIVER_OFI)

static struct fs_settings parsed(const char *entry)
{
    struct fs_settings settings;
    memset(&settings, 0xff, sizeof settings);
    OK(fs_settings_parse(ENVIRONMENT(entry), &settings));
    return settings;
}

static bool is_default(struct fs_settings settings)
{
    return settings.transport == (SHM | UCX | OFI) && settings.rma == FS_RMA_AUTO &&
           settings.cross_memory == FS_CROSS_MEMORY_AUTO && settings.progress_thread == 1 &&
           settings.stats == 0 && settings.log == FS_LOG_WARN && settings.timeout_ns == 0;
}

Test(settings, unset_and_empty_variables_give_the_defaults)
{
    struct fs_settings settings;
    OK(fs_settings_parse(NULL, &settings));
    cr_assert(is_default(settings));
    cr_assert(is_default(parsed("FARSIDE_TRANSPORT=")));
    cr_assert(is_default(parsed("FARSIDE_STATS")));
    cr_assert(is_default(parsed("NOT_FARSIDE_STATS=1")));
    cr_assert(is_default(parsed("")));
}

Test(settings, choices_ignore_case_and_spaces)
{
    cr_assert_eq(parsed("FARSIDE_RMA=native").rma, FS_RMA_NATIVE);
    cr_assert_eq(parsed("FARSIDE_RMA= AM ").rma, FS_RMA_AM);
    cr_assert_eq(parsed("FARSIDE_CROSS_MEMORY=always").cross_memory, FS_CROSS_MEMORY_ALWAYS);
    cr_assert_eq(parsed("FARSIDE_CROSS_MEMORY=Never").cross_memory, FS_CROSS_MEMORY_NEVER);
    cr_assert_eq(parsed("FARSIDE_LOG=none").log, FS_LOG_NONE);
    cr_assert_eq(parsed("FARSIDE_LOG=debug").log, FS_LOG_DEBUG);
}

Test(settings, switches_take_the_usual_words)
{
    const char *const words[][2] = {{"0", "1"}, {"off", "ON"}, {"No", "yes"}, {"false", "true"}};
    char entry[64];
    for (size_t i = 0; i < FS_COUNT_OF(words); i++) {
        snprintf(entry, sizeof entry, "FARSIDE_PROGRESS_THREAD=%s", words[i][0]);
        cr_assert_eq(parsed(entry).progress_thread, 0, "%s", entry);
        snprintf(entry, sizeof entry, "FARSIDE_STATS=%s", words[i][1]);
        cr_assert_eq(parsed(entry).stats, 1, "%s", entry);
    }
}

Test(settings, drivers_come_in_any_order)
{
    cr_assert_eq(parsed("FARSIDE_TRANSPORT=ofi").transport, OFI);
    cr_assert_eq(parsed("FARSIDE_TRANSPORT=ucx, shm").transport, SHM | UCX);
    cr_assert_eq(parsed("FARSIDE_TRANSPORT=shm,shm").transport, SHM);
}

Test(settings, seconds_are_exact_to_the_nanosecond)
{
    cr_assert_eq(parsed("FARSIDE_TIMEOUT=30").timeout_ns, 30000000000);
    cr_assert_eq(parsed("FARSIDE_TIMEOUT=010.").timeout_ns, 10000000000);
    cr_assert_eq(parsed("FARSIDE_TIMEOUT=.5").timeout_ns, 500000000);
    cr_assert_eq(parsed("FARSIDE_TIMEOUT=0.000000001").timeout_ns, 1);
    cr_assert_eq(parsed("FARSIDE_TIMEOUT=999999999.999999999").timeout_ns, 999999999999999999);
}

Test(settings, a_bad_value_is_refused_with_the_good_ones_named)
{
    const char *const cases[][2] = {
        {"FARSIDE_RMA=fast", "FARSIDE_RMA is \"fast\", but must be one of auto, native, am"},
        {"FARSIDE_RMA=nativ", "one of"},
        {"FARSIDE_RMA=am,native", "one of"},
        {"FARSIDE_RMA= ", "one of"},
        {"FARSIDE_STATS=2", "one of 0, 1, off, on, no, yes, false, true"},
        {"FARSIDE_STATS==1", "\"=1\""},
        {"FARSIDE_LOG=%s%n", "\"%s%n\""},
        {"FARSIDE_TRANSPORT=shm,tcp", "a comma-separated list of shm, ucx, ofi"},
        {"FARSIDE_TRANSPORT=shm,", "list"},
        {"FARSIDE_TRANSPORT=,shm", "list"},
        {"FARSIDE_TRANSPORT=shm ucx", "list"},
        {"FARSIDE_TIMEOUT=-1", "a number of seconds"},
        {"FARSIDE_TIMEOUT=.", "seconds"},
        {"FARSIDE_TIMEOUT=1,5", "seconds"},
        {"FARSIDE_TIMEOUT=1e3", "seconds"},
        {"FARSIDE_TIMEOUT=30s", "seconds"},
        {"FARSIDE_TIMEOUT=1.2.3", "seconds"},
        {"FARSIDE_TIMEOUT=18446744074", "seconds"},
        {"FARSIDE_TIMEOUT=0.0000000001", "seconds"},
    };
    for (size_t i = 0; i < FS_COUNT_OF(cases); i++) {
        struct fs_settings settings;
        REFUSED(fs_settings_parse(ENVIRONMENT(cases[i][0]), &settings), FARSIDE_ERR_SETTING,
                cases[i][1]);
        cr_assert(is_default(settings), "%s", cases[i][0]);
    }
}

Test(settings, a_long_value_leaves_room_for_the_advice)
{
    char entry[5000] = "FARSIDE_RMA=";
    struct fs_settings settings;
    memset(entry + strlen(entry), 'x', sizeof entry - strlen(entry) - 1);
    REFUSED(fs_settings_parse(ENVIRONMENT(entry), &settings), FARSIDE_ERR_SETTING, "native, am");
}

Test(settings, a_bad_value_does_not_hide_the_others)
{
    struct fs_settings settings;
    REFUSED(fs_settings_parse(ENVIRONMENT("FARSIDE_RMA=x", "FARSIDE_STATS=1"), &settings),
            FARSIDE_ERR_SETTING, "FARSIDE_RMA");
    cr_assert_eq(settings.stats, 1);
}

Test(settings, an_unknown_name_gets_a_warning_and_a_near_match, .init = cr_redirect_stderr)
{
    cr_assert(is_default(parsed("FARSIDE_TRANPSORT=shm")));
    cr_assert(is_default(parsed("FARSIDE_STAT=1")));
    cr_assert(is_default(parsed("FARSIDE_COLOUR=blue")));
    cr_assert_stderr_eq_str(
        "farside: warning: FARSIDE_TRANPSORT is not a setting; did you mean FARSIDE_TRANSPORT?\n"
        "farside: warning: FARSIDE_STAT is not a setting; did you mean FARSIDE_STATS?\n"
        "farside: warning: FARSIDE_COLOUR is not a setting\n");
}

Test(settings, loading_applies_the_log_level, .init = cr_redirect_stderr)
{
    CHECK(clearenv() == 0 && setenv("FARSIDE_LOG", "info", 1) == 0);
    OK(fs_settings_load());
    fs_log(FS_LOG_INFO, "shown");
    fs_log(FS_LOG_DEBUG, "hidden");
    cr_assert_stderr_eq_str("farside: info: shown\n");
}
