#include "base/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"

#define PREFIX "FARSIDE_"
#define MAX_NAME 48
#define MAX_VALUE FS_FOLDER_BYTES

struct fs_settings fs_settings;

const char *const fs_driver_names[] = {"shm", "ucx", "ofi", NULL};

struct option {
    const char *name;
    const char *initial;
    /* Stores the value in `field` and returns true, or leaves it alone. */
    bool (*parse)(const struct option *option, const char *text, void *field);
    const char *const *words; /* The choices, if there are any; ended by null. */
    const char *expected;     /* What a valid value is, ahead of the choices. */
    size_t offset;
    const char *help;
};

static int find_word(const char *const *words, const char *text, size_t length)
{
    while (length > 0 && *text == ' ') {
        text++;
        length--;
    }
    while (length > 0 && text[length - 1] == ' ')
        length--;

    for (int i = 0; words[i] != NULL; i++) {
        if (strlen(words[i]) == length && strncasecmp(words[i], text, length) == 0)
            return i;
    }
    return -1;
}

static bool parse_choice(const struct option *option, const char *text, void *field)
{
    int index = find_word(option->words, text, strlen(text));
    if (index >= 0)
        *(unsigned *)field = (unsigned)index;
    return index >= 0;
}

/* The words alternate between false and true. */
static bool parse_switch(const struct option *option, const char *text, void *field)
{
    if (!parse_choice(option, text, field))
        return false;
    *(unsigned *)field %= 2;
    return true;
}

/* The words are those of a switch, and then one more. */
static bool parse_check(const struct option *option, const char *text, void *field)
{
    unsigned *value = field;
    if (!parse_choice(option, text, field))
        return false;
    *value = option->words[*value + 1] == NULL ? FS_CHECK_FAIL : *value % 2;
    return true;
}

static bool parse_set(const struct option *option, const char *text, void *field)
{
    unsigned set = 0;
    for (;; text++) {
        size_t length = strcspn(text, ",");
        int index = find_word(option->words, text, length);
        if (index < 0)
            return false;
        set |= 1U << index;
        text += length;
        if (*text == '\0')
            break;
    }
    *(unsigned *)field = set;
    return true;
}

/* By hand, because strtod() follows the application's locale. */
static bool parse_seconds(const struct option *option, const char *text, void *field)
{
    (void)option;
    const char *const digits = "0123456789";
    size_t whole = strspn(text, digits);
    const char *fraction = text + whole + (text[whole] == '.');
    size_t places = strspn(fraction, digits);
    if (whole + places == 0 || whole > 9 || places > 9 || fraction[places] != '\0')
        return false;

    uint64_t ns = 0;
    for (size_t i = 0; i < whole; i++)
        ns = ns * 10 + (uint64_t)(text[i] - '0');
    for (size_t i = 0; i < 9; i++)
        ns = ns * 10 + (i < places ? (uint64_t)(fraction[i] - '0') : 0);
    *(uint64_t *)field = ns;
    return true;
}

static bool parse_folder(const struct option *option, const char *text, void *field)
{
    (void)option;
    const size_t bytes = strlen(text) + 1;
    if (bytes <= FS_FOLDER_BYTES)
        memcpy(field, text, bytes);
    return bytes <= FS_FOLDER_BYTES;
}

static const char *const switch_words[] = {"0",   "1",     "off",  "on", "no",
                                           "yes", "false", "true", NULL};
static const char *const check_words[] = {"0",   "1",     "off",  "on",   "no",
                                          "yes", "false", "true", "fail", NULL};
static const char *const rma_words[] = {"auto", "native", "am", NULL};
static const char *const when_words[] = {"auto", "always", "never", NULL};
static const char *const log_words[] = {"none", "error", "warn", "info", "debug", NULL};

#define FIELD(member) offsetof(struct fs_settings, member)

static const struct option options[] = {
    {"FARSIDE_TRANSPORT", "shm,ucx,ofi", parse_set, fs_driver_names, "a comma-separated list of",
     FIELD(transport), "The drivers allowed. Without shm, ranks on one node use the network."},
    {"FARSIDE_RMA", "auto", parse_choice, rma_words, "one of", FIELD(rma),
     "native uses the driver's put and get even where it emulates them; am uses only messages."},
    {"FARSIDE_CROSS_MEMORY", "auto", parse_choice, when_words, "one of", FIELD(cross_memory),
     "When the kernel copies large transfers between ranks on one node."},
    {"FARSIDE_ADOPT", "0", parse_switch, switch_words, "one of", FIELD(adopt),
     "Whether busy windows on private memory are moved into shared memory, at the same address."},
    {"FARSIDE_DEVICE_MEMORY", "auto", parse_choice, when_words, "one of", FIELD(device_memory),
     "When buffers may be on a GPU. With auto, they may once the process has loaded CUDA."},
    {"FARSIDE_PROGRESS_THREAD", "1", parse_switch, switch_words, "one of", FIELD(progress_thread),
     "Whether a thread serves other ranks while the application computes."},
    {"FARSIDE_TIMEOUT", "0", parse_seconds, NULL, "a number of seconds, such as 30 or 0.5",
     FIELD(timeout_ns), "The seconds after which a blocked call gives up. 0 waits for ever."},
    {"FARSIDE_WARN_AFTER", "60", parse_seconds, NULL, "a number of seconds, such as 30 or 0.5",
     FIELD(warn_after_ns),
     "The seconds after which a blocked call says what it waits for. With 0 it never does."},
    {"FARSIDE_CHECK", "0", parse_check, check_words, "one of", FIELD(check),
     "Whether races are found and reported. With fail, one also makes the job fail."},
    {"FARSIDE_STATS", "0", parse_switch, switch_words, "one of", FIELD(stats),
     "Whether each rank counts its operations and bytes per route, and prints them at finalize."},
    {"FARSIDE_TRACE", "", parse_folder, NULL, "a folder's path of less than 1024 bytes",
     FIELD(trace), "The folder in which to record epochs, waits and transfers, for Perfetto."},
    {"FARSIDE_MPI_STRICT", "0", parse_switch, switch_words, "one of", FIELD(mpi_strict),
     "Whether a window that the MPI backend can't carry is an error, and not left to the host."},
    {"FARSIDE_LOG", "warn", parse_choice, log_words, "one of", FIELD(log),
     "The least serious kind of message that is printed to stderr."},
};

/* Copies, since the application may change its environment later. */
static char loaded_values[FS_COUNT_OF(options)][MAX_VALUE];

static farside_status_t apply(const struct option *option, const char *text,
                              struct fs_settings *settings)
{
    if (option->parse(option, text, (char *)settings + option->offset))
        return FARSIDE_OK;

    char choices[128] = "";
    for (size_t i = 0; option->words != NULL && option->words[i] != NULL; i++) {
        size_t used = strlen(choices);
        snprintf(choices + used, sizeof choices - used, "%s %s", i > 0 ? "," : "",
                 option->words[i]);
    }
    return FS_FAIL(FARSIDE_ERR_SETTING, "%s is \"%.200s\", but must be %s%s", option->name, text,
                   option->expected, choices);
}

/* The Levenshtein distance. `known` is shorter than MAX_NAME. */
static size_t edit_distance(const char *known, const char *name, size_t length)
{
    size_t columns = strlen(known);
    size_t row[MAX_NAME];
    for (size_t j = 0; j <= columns; j++)
        row[j] = j;

    for (size_t i = 0; i < length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= columns; j++) {
            size_t substitution = diagonal + (known[j - 1] != name[i]);
            diagonal = row[j];
            row[j] = fs_min(substitution, fs_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[columns];
}

static void warn_unknown(const char *name, size_t length)
{
    length = fs_min(length, MAX_NAME);
    for (size_t i = 0; i < FS_COUNT_OF(options); i++) {
        if (edit_distance(options[i].name, name, length) <= 2) {
            fs_log(FS_LOG_WARN, "%.*s is not a setting; did you mean %s?", (int)length, name,
                   options[i].name);
            return;
        }
    }
    fs_log(FS_LOG_WARN, "%.*s is not a setting", (int)length, name);
}

static const struct option *find_option(const char *name, size_t length)
{
    for (size_t i = 0; i < FS_COUNT_OF(options); i++) {
        if (strlen(options[i].name) == length && memcmp(options[i].name, name, length) == 0)
            return &options[i];
    }
    return NULL;
}

farside_status_t fs_settings_parse(char *const *environment, struct fs_settings *settings)
{
    for (size_t i = 0; i < FS_COUNT_OF(options); i++)
        apply(&options[i], options[i].initial, settings);

    farside_status_t status = FARSIDE_OK;
    for (; environment != NULL && *environment != NULL; environment++) {
        const char *entry = *environment;
        size_t length = strcspn(entry, "=");
        /* An empty value means the default, as if the variable were unset. */
        if (strncmp(entry, PREFIX, strlen(PREFIX)) != 0 || length + 1 >= strlen(entry))
            continue;

        const struct option *option = find_option(entry, length);
        if (option == NULL)
            warn_unknown(entry, length);
        else if (apply(option, entry + length + 1, settings) != FARSIDE_OK)
            status = FARSIDE_ERR_SETTING;
    }
    return status;
}

farside_status_t fs_settings_load(void)
{
    farside_status_t status = fs_settings_parse(environ, &fs_settings);
    fs_log_set_level((enum fs_log_level)fs_settings.log);
    /* The checker asks other ranks for their clocks while they compute. */
    fs_settings.progress_thread |= fs_settings.check != FS_CHECK_OFF;
    for (size_t i = 0; i < FS_COUNT_OF(options); i++) {
        const char *value = getenv(options[i].name);
        snprintf(loaded_values[i], MAX_VALUE, "%s",
                 value != NULL && *value != '\0' ? value : options[i].initial);
    }
    return status;
}

size_t fs_settings_count(void)
{
    return FS_COUNT_OF(options);
}

farside_setting_info_t fs_settings_describe(size_t index)
{
    const struct option *option = &options[index];
    return (farside_setting_info_t){.name = option->name,
                                    .value = loaded_values[index],
                                    .initial = option->initial,
                                    .help = option->help};
}
