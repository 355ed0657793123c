#include "hints.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "error.h"

#define ALIGNMENT_KEY "mpi_minimum_memory_alignment"
#define COMMIT_KEY "farside_commit"
#define MAX_ALIGNMENT (1LL << 40)

static bool is_boolean(const char *value)
{
    return strcmp(value, "true") == 0 || strcmp(value, "false") == 0;
}

static bool is_ops(const char *value)
{
    return strcmp(value, "same_op") == 0 || strcmp(value, "same_op_no_op") == 0;
}

/* "none", or a list such as "rar,waw". */
static bool is_ordering(const char *value)
{
    if (strcmp(value, "none") == 0)
        return true;
    for (;; value += 4) {
        if (strspn(value, "rw") != 1 || value[1] != 'a' || strspn(value + 2, "rw") != 1)
            return false;
        if (value[3] != ',')
            return value[3] == '\0';
    }
}

static const struct key {
    const char *name;
    const char *initial;
    bool (*is_valid)(const char *value);
    const char *promise; /* The value that gives Farside `hint`. */
    unsigned hint;
    bool fixed;    /* It is about the window's memory, so only creation reads it. */
    unsigned flag; /* The promise gives Farside this too. */
} keys[] = {
    /* Programs give this and still lock, as the hosts allow, so Farside is not told of it. */
    {"no_locks", "false", is_boolean, "", 0, false, 0},
    {"accumulate_ordering", "rar,raw,war,waw", is_ordering, "none", FARSIDE_HINT_ANY_ORDER, false,
     0},
    {"accumulate_ops", "same_op_no_op", is_ops, "", 0, false, 0},
    {"same_size", "false", is_boolean, "", 0, true, 0},
    {"same_disp_unit", "false", is_boolean, "", 0, true, 0},
    {"alloc_shared_noncontig", "false", is_boolean, "true", FARSIDE_HINT_NONCONTIGUOUS, true, 0},
    {"farside_single_integers", "false", is_boolean, "true", FARSIDE_HINT_SINGLE_INTEGERS, true, 0},
    {"farside_adopt", "false", is_boolean, "true", 0, true, FARSIDE_WIN_ADOPT},
};
_Static_assert(FS_MPI_COUNT_OF(keys) == FS_MPI_HINT_KEYS, "there is one value for each key");

/* An absent key gives "". A value that is too long is cut, and is then too long to be valid. */
static int get(MPI_Info info, const char *key, char value[FS_MPI_HINT_LENGTH])
{
    int found = 0, error = MPI_SUCCESS;
    if (info != MPI_INFO_NULL)
        error = fs_mpi_host()->Info_get(info, key, FS_MPI_HINT_LENGTH - 1, value, &found);
    value[found ? FS_MPI_HINT_LENGTH - 1 : 0] = '\0';
    return error;
}

/* The program may rely on this one, so a value that can't be met gets a warning. */
static size_t alignment_of(const char *text)
{
    char *end;
    const long long value = strtoll(text, &end, 10);
    if (*end != '\0' || value < 0 || value > MAX_ALIGNMENT) {
        fs_mpi_warn(ALIGNMENT_KEY " is \"%s\", which is no alignment and is ignored", text);
        return 0;
    }
    size_t alignment = value > 0;
    while (alignment < (size_t)value)
        alignment *= 2;
    if (alignment != (size_t)value)
        fs_mpi_warn(ALIGNMENT_KEY " is %lld, which is no power of two; %zu is used", value,
                    alignment);
    return alignment;
}

int fs_mpi_memory_hints_parse(MPI_Info info, struct fs_mpi_memory_hints *hints)
{
    char text[FS_MPI_HINT_LENGTH];
    int error = get(info, ALIGNMENT_KEY, text);
    hints->alignment = alignment_of(text);
    if (error == MPI_SUCCESS)
        error = get(info, COMMIT_KEY, text);
    hints->commit = strcmp(text, "true") == 0;
    return error;
}

static int take(struct fs_mpi_hints *hints, MPI_Info info, size_t index)
{
    char value[FS_MPI_HINT_LENGTH];
    int error = get(info, keys[index].name, value);
    if (error == MPI_SUCCESS && keys[index].is_valid(value))
        snprintf(hints->values[index], FS_MPI_HINT_LENGTH, "%s", value);
    return error;
}

int fs_mpi_hints_read(MPI_Info info, struct fs_mpi_hints *hints, farside_win_options_t *options)
{
    int error = fs_mpi_memory_hints_read(info, &hints->memory);
    *options = (farside_win_options_t){
        .size = sizeof *options,
        .alignment = hints->memory.alignment,
        .flags = hints->memory.commit ? FARSIDE_WIN_COMMIT : 0,
    };

    for (size_t i = 0; i < FS_MPI_HINT_KEYS && error == MPI_SUCCESS; i++) {
        snprintf(hints->values[i], FS_MPI_HINT_LENGTH, "%s", keys[i].initial);
        error = take(hints, info, i);
        if (strcmp(hints->values[i], keys[i].promise) == 0) {
            options->hints |= keys[i].hint;
            options->flags |= keys[i].flag;
        }
    }
    return error == MPI_SUCCESS ? fs_mpi_kinds_read(info, &hints->kinds, options) : error;
}

int fs_mpi_hints_update(struct fs_mpi_hints *hints, MPI_Info info, unsigned in_effect)
{
    int error = MPI_SUCCESS;
    for (size_t i = 0; i < FS_MPI_HINT_KEYS && error == MPI_SUCCESS; i++) {
        if (!keys[i].fixed && (keys[i].hint & in_effect) == 0)
            error = take(hints, info, i);
    }
    return error;
}

int fs_mpi_hints_report(const struct fs_mpi_hints *hints, MPI_Info *info)
{
    const struct fs_mpi_host *host = fs_mpi_host();
    MPI_Info report;
    int error = host->Info_create(&report);
    if (error != MPI_SUCCESS)
        return error;

    error = host->Info_set(report, "farside_version", farside_version());
    if (error == MPI_SUCCESS)
        error = host->Info_set(report, "mpi_accumulate_granularity", "0");
    if (error == MPI_SUCCESS)
        error = fs_mpi_kinds_report(&hints->kinds, report);
    if (error == MPI_SUCCESS)
        error = host->Info_set(report, COMMIT_KEY, hints->memory.commit ? "true" : "false");
    for (size_t i = 0; i < FS_MPI_HINT_KEYS && error == MPI_SUCCESS; i++)
        error = host->Info_set(report, keys[i].name, hints->values[i]);
    if (error == MPI_SUCCESS && hints->memory.alignment != 0) {
        char text[FS_MPI_HINT_LENGTH];
        snprintf(text, sizeof text, "%zu", hints->memory.alignment);
        error = host->Info_set(report, ALIGNMENT_KEY, text);
    }

    if (error == MPI_SUCCESS)
        *info = report;
    else
        host->Info_free(&report);
    return error;
}
