#include "message.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define TEXT_BYTES 1024
#define WORD_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

_Thread_local const char *fs_mpi_call;
static _Thread_local bool is_hushed;

/* Farside's words, and MPI's. One that ends in an underscore stands for all that start so. */
static const struct term {
    const char *ours, *theirs;
} terms[] = {
    {"FARSIDE_OP_", "MPI_"},
    {"FARSIDE_HINT_SINGLE_INTEGERS", "the info key farside_single_integers"},
    {"farside_mem_alloc", "MPI_Alloc_mem"},
    {"farside_win_", "MPI_Win_"},
    {"FARSIDE_BYTE", "packed or opaque data"},
    {"FARSIDE_BOOL", "MPI_C_BOOL"},
    {"FARSIDE_INT8", "8-bit integers"},
    {"FARSIDE_INT16", "16-bit integers"},
    {"FARSIDE_INT32", "32-bit integers"},
    {"FARSIDE_INT64", "64-bit integers"},
    {"FARSIDE_UINT8", "bytes"},
    {"FARSIDE_UINT16", "unsigned 16-bit integers"},
    {"FARSIDE_UINT32", "unsigned 32-bit integers"},
    {"FARSIDE_UINT64", "unsigned 64-bit integers"},
    {"FARSIDE_FLOAT", "MPI_FLOAT"},
    {"FARSIDE_DOUBLE", "MPI_DOUBLE"},
    {"FARSIDE_LONG_DOUBLE", "MPI_LONG_DOUBLE"},
    {"FARSIDE_FLOAT128", "MPI_REAL16"},
    {"FARSIDE_FLOAT_COMPLEX", "MPI_C_FLOAT_COMPLEX"},
    {"FARSIDE_DOUBLE_COMPLEX", "MPI_C_DOUBLE_COMPLEX"},
    {"FARSIDE_LONG_DOUBLE_COMPLEX", "MPI_C_LONG_DOUBLE_COMPLEX"},
    {"FARSIDE_FLOAT128_COMPLEX", "MPI_COMPLEX32"},
    {"FARSIDE_SHORT_INT", "MPI_SHORT_INT"},
    {"FARSIDE_INT_INT", "MPI_2INT"},
    {"FARSIDE_LONG_INT", "MPI_LONG_INT"},
    {"FARSIDE_FLOAT_INT", "MPI_FLOAT_INT"},
    {"FARSIDE_DOUBLE_INT", "MPI_DOUBLE_INT"},
    {"FARSIDE_LONG_DOUBLE_INT", "MPI_LONG_DOUBLE_INT"},
    {"FARSIDE_FLOAT_FLOAT", "MPI_2REAL"},
    {"FARSIDE_DOUBLE_DOUBLE", "MPI_2DOUBLE_PRECISION"},
};

/* The term for the word of `length` letters at `word`, or null. */
static const struct term *term_of(const char *word, size_t length)
{
    for (size_t i = 0; i < FS_MPI_COUNT_OF(terms); i++) {
        const size_t own = strlen(terms[i].ours);
        if ((own == length || terms[i].ours[own - 1] == '_') &&
            strncmp(word, terms[i].ours, own) == 0)
            return &terms[i];
    }
    return NULL;
}

/* Appends the start of `rest` to `out`, and returns how much of it that has used. */
static size_t translate_some(const char *rest, FILE *out)
{
    /* A window's name is in quotes, and is the user's own text. */
    const char *quote = *rest == '"' ? strchr(rest + 1, '"') : NULL;
    size_t length = quote != NULL ? (size_t)(quote + 1 - rest) : strspn(rest, WORD_LETTERS);
    const struct term *term = term_of(rest, length);
    if (term != NULL) {
        fputs(term->theirs, out);
        return strlen(term->ours);
    }
    length += length == 0;
    fprintf(out, "%.*s", (int)length, rest);
    return length;
}

/* Puts the MPI call in front, in place of Farside's, and translates the rest. */
static void translate(char *text, size_t capacity)
{
    char original[TEXT_BYTES];
    snprintf(original, sizeof original, "%s", text);
    FILE *out = fmemopen(text, capacity, "w");
    if (out == NULL)
        return;

    const char *rest = original;
    fputs(fs_mpi_call + (fs_mpi_call[0] == 'P'), out);
    if (strncmp(rest, "farside_", strlen("farside_")) == 0)
        rest += strspn(rest, WORD_LETTERS);
    else
        fputs(": ", out);
    while (*rest != '\0')
        rest += translate_some(rest, out);
    (void)fclose(out);
    text[capacity - 1] = '\0';
}

void fs_mpi_reword(bool is_error, char *text, size_t capacity)
{
    if (is_error && is_hushed)
        text[0] = '\0';
    else if (fs_mpi_call != NULL)
        translate(text, capacity);
}

void fs_mpi_hush(bool on)
{
    is_hushed = on;
}

bool fs_mpi_setting_is(const char *name, const char *const *words)
{
    const char *value = getenv(name);
    char word[16];
    if (value == NULL || sscanf(value, "%15s", word) != 1)
        return false;
    while (*words != NULL && strcasecmp(*words, word) != 0)
        words++;
    return *words != NULL;
}

static __attribute__((format(printf, 2, 0))) void print(const char *level, const char *format,
                                                        va_list args)
{
    char text[TEXT_BYTES];
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): wrongly, in a file built twice. */
    vsnprintf(text, sizeof text, format, args);
    if (fs_mpi_call != NULL)
        translate(text, sizeof text);

    int rank = farside_rank();
    if (rank < 0)
        fprintf(stderr, "farside: %s: %s\n", level, text);
    else
        fprintf(stderr, "farside: %s on rank %d: %s\n", level, rank, text);
}

void fs_mpi_complain(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!fs_mpi_setting_is("FARSIDE_LOG", (const char *const[]){"none", NULL}))
        print("error", format, args);
    va_end(args);
}

void fs_mpi_warn(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!fs_mpi_setting_is("FARSIDE_LOG", (const char *const[]){"none", "error", NULL}))
        print("warning", format, args);
    va_end(args);
}
