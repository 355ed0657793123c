/* The output: a step's number, one digest for each rank, and what rank 0 has said it did. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "differential.h"

static char words[360];
static struct dice digest;
static int lines;

void say(const char *format, ...)
{
    const size_t used = strlen(words);
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): wrongly, in a file built twice. */
    vsnprintf(words + used, sizeof words - used, format, arguments);
    va_end(arguments);
}

void see_value(int64_t value)
{
    digest.state ^= (uint64_t)value;
    digest.state = roll_bits(&digest);
}

void see(const void *buffer, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += sizeof(int64_t)) {
        int64_t value = 0;
        const size_t left = bytes - done;
        memcpy(&value, (const char *)buffer + done, left < sizeof value ? left : sizeof value);
        see_value(value);
    }
}

void see_text(const char *text)
{
    see(text, strlen(text) + 1);
}

uint64_t seen_so_far(void)
{
    return digest.state;
}

static void print_line(const uint32_t *digests, int count)
{
    printf("step %d:", ++lines);
    for (int i = 0; i < count; i++)
        printf(" %08" PRIx32, digests[i]);
    printf("%s\n", words);
    fflush(stdout);
}

void end_line(void)
{
    uint32_t mine = (uint32_t)digest.state, all[MAX_RANKS];
    MPI_Gather(&mine, 1, MPI_UINT32_T, all, 1, MPI_UINT32_T, 0, MPI_COMM_WORLD);
    if (rank_in(MPI_COMM_WORLD) == 0)
        print_line(all, ranks_in(MPI_COMM_WORLD));
    words[0] = '\0';
    digest.state = 0;
}

void end_line_alone(void)
{
    print_line(&(uint32_t){(uint32_t)digest.state}, 1);
}

void give_up(const char *expected)
{
    fprintf(stderr, "differential: expected %s, in:%s\n", expected, words);
    _Exit(EXIT_FAILURE);
}

void *allocate(size_t bytes)
{
    void *memory = malloc(bytes > 0 ? bytes : 1);
    REQUIRE(memory != NULL, "memory from malloc");
    return memory;
}
