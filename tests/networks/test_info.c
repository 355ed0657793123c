/* The calls of farside_info.h, in a job of one rank that may open no network. */
#include <criterion/criterion.h>
#include <farside_info.h>
#include <stdlib.h>
#include <string.h>

static void start(void)
{
    setenv("FARSIDE_TRANSPORT", "shm", 1);
    setenv("FARSIDE_LOG", "none", 1);
    cr_assert_eq(farside_init(NULL), FARSIDE_OK, "%s", farside_last_error());
}

static void stop(void)
{
    if (farside_ranks() > 0)
        farside_finalize();
}

TestSuite(info, .fini = stop);

static void expect_not_running(void)
{
    farside_topology_info_t topology = {.size = sizeof topology};
    farside_driver_info_t driver = {.size = sizeof driver};
    farside_setting_info_t setting = {.size = sizeof setting};
    cr_expect_eq(farside_topology_info(&topology), FARSIDE_ERR_STATE);
    cr_expect_eq(farside_driver_info(0, &driver), FARSIDE_ERR_STATE);
    cr_expect_eq(farside_setting_info(0, &setting), FARSIDE_ERR_STATE);
    cr_expect(topology.host == NULL && driver.name == NULL && setting.name == NULL);
}

Test(info, only_the_counts_work_outside_a_job)
{
    cr_expect_eq(farside_driver_count(), 3);
    cr_expect_gt(farside_setting_count(), 0);
    expect_not_running();
    start();
    stop();
    expect_not_running();
}

Test(info, bad_arguments_are_refused)
{
    start();
    farside_driver_info_t driver = {.size = sizeof driver};
    farside_setting_info_t setting = {.size = sizeof setting};
    cr_expect_eq(farside_driver_info(3, &driver), FARSIDE_ERR_ARG);
    cr_expect_str_eq(farside_last_error(), "there is no driver 3; they are 0 to 2");
    cr_expect_eq(farside_setting_info(farside_setting_count(), &setting), FARSIDE_ERR_ARG);
    cr_expect_eq(farside_topology_info(NULL), FARSIDE_ERR_ARG);
    cr_expect_eq(farside_driver_info(0, NULL), FARSIDE_ERR_ARG);
    cr_expect_eq(farside_setting_info(0, &(farside_setting_info_t){0}), FARSIDE_ERR_ARG);
}

Test(info, an_older_struct_is_filled_only_to_its_size)
{
    start();
    farside_driver_info_t driver = {.size = offsetof(farside_driver_info_t, device), .peers = -7};
    cr_assert_eq(farside_driver_info(0, &driver), FARSIDE_OK);
    cr_expect_str_eq(driver.name, "shm");
    cr_expect(driver.reason == NULL && driver.device == NULL && driver.peers == -7);
}

static farside_setting_info_t find_setting(const char *name)
{
    farside_setting_info_t setting = {.size = sizeof setting};
    size_t index = 0;
    do
        cr_assert_eq(farside_setting_info(index++, &setting), FARSIDE_OK, "%s is missing", name);
    while (strcmp(setting.name, name) != 0);
    return setting;
}

Test(info, a_setting_has_the_value_that_init_found)
{
    setenv("FARSIDE_RMA", "am", 1);
    setenv("FARSIDE_STATS", "", 1);
    start();
    setenv("FARSIDE_RMA", "native", 1);
    cr_expect_str_eq(find_setting("FARSIDE_RMA").value, "am");
    cr_expect_str_eq(find_setting("FARSIDE_RMA").initial, "auto");
    cr_expect_str_eq(find_setting("FARSIDE_STATS").value, "0");
}
