#include "environment.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>

#include "error.h"

/* Whatever follows a multiplier is ignored. An empty value counts as none. */
#define SIZE_PATTERN                                                                               \
    "^[[:space:]]*(\\+?([0-9]+\\.?[0-9]*|\\.[0-9]+)(e[-+]?[0-9]+)?([kmgt].*)?)?[[:space:]]*$"

enum variable {
    VERSION,
    INFO,
    SYMMETRIC_SIZE,
    DEBUG,
    VARIABLES
};

static const struct {
    const char *name, *old_name, *help;
} variables[VARIABLES] = {
    [VERSION] = {"SHMEM_VERSION", "SMA_VERSION", "If set, the version is printed at the start."},
    [INFO] = {"SHMEM_INFO", "SMA_INFO", "If set, this text is printed at the start."},
    [SYMMETRIC_SIZE] = {"SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE",
                        "It is checked, but not needed: the heap grows as it is used."},
    [DEBUG] = {"SHMEM_DEBUG", "SMA_DEBUG",
               "If set, each PE says how it reaches the others' variables."},
};

static const char *name_in_use(enum variable variable)
{
    return getenv(variables[variable].name) == NULL && getenv(variables[variable].old_name) != NULL
               ? variables[variable].old_name
               : variables[variable].name;
}

static const char *value_of(enum variable variable)
{
    return getenv(name_in_use(variable));
}

bool fs_shmem_environment_check(const char *call)
{
    const char *size = value_of(SYMMETRIC_SIZE);
    regex_t pattern;
    if (size == NULL)
        return true;
    if (regcomp(&pattern, SIZE_PATTERN, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        fs_shmem_fail(call, "there is no memory to read %s", name_in_use(SYMMETRIC_SIZE));

    const bool is_size = regexec(&pattern, size, 0, NULL, 0) == 0;
    regfree(&pattern);
    if (!is_size)
        fs_shmem_say("error", "%s: %s is \"%.200s\", but must be a size such as 4096, 20m or 1.5G",
                     call, name_in_use(SYMMETRIC_SIZE), size);
    return is_size;
}

void fs_shmem_environment_announce(void)
{
    if (value_of(VERSION) != NULL || value_of(INFO) != NULL)
        printf("OpenSHMEM %d.%d on %s %s\n", SHMEM_MAJOR_VERSION, SHMEM_MINOR_VERSION,
               SHMEM_VENDOR_STRING, farside_version());
    if (value_of(INFO) != NULL) {
        for (enum variable variable = 0; variable < VARIABLES; variable++)
            printf("%s=%s\n    %s\n", name_in_use(variable),
                   value_of(variable) != NULL ? value_of(variable) : "", variables[variable].help);
        printf("farside-info lists the FARSIDE_* settings, which apply too.\n");
    }
    fflush(stdout);
}

bool fs_shmem_is_debugging(void)
{
    return value_of(DEBUG) != NULL;
}
