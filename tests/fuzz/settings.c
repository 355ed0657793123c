/* Any environment must give usable settings. The input has one NAME=VALUE on each line. */
#include "base/settings.h"

#include <string.h>

#include "base/log.h"
#include "fuzz.h"

#define MAX_VARIABLES 16

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Each entry has memory of its own, so that the sanitiser sees a read past its end. */
    char *environment[MAX_VARIABLES + 1] = {0};
    for (size_t i = 0, at = 0; i < MAX_VARIABLES && at < size; i++) {
        const uint8_t *end = memchr(data + at, '\n', size - at);
        size_t length = end == NULL ? size - at : (size_t)(end - data) - at;
        environment[i] = memcpy(must_allocate(length + 1, 1), data + at, length);
        at += length + 1;
    }

    struct fs_settings settings;
    memset(&settings, 0xff, sizeof settings);
    fs_log_set_level(FS_LOG_NONE);
    farside_status_t status = fs_settings_parse(environment, &settings);
    REQUIRE(status == FARSIDE_OK ||
            (status == FARSIDE_ERR_SETTING && strstr(farside_last_error(), "but must be") != NULL));
    REQUIRE(settings.transport != 0 && settings.transport < 1U << FS_DRIVERS);
    REQUIRE(settings.rma <= FS_RMA_AM && settings.cross_memory <= FS_CROSS_MEMORY_NEVER);
    REQUIRE(settings.progress_thread <= 1 && settings.stats <= 1 && settings.log <= FS_LOG_DEBUG);
    REQUIRE(settings.timeout_ns <= INT64_MAX);

    for (size_t i = 0; i < MAX_VARIABLES; i++)
        free(environment[i]);
    return 0;
}
