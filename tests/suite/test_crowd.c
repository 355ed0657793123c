/* What a rank costs does not grow with the number of its neighbours. */
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/suite.h"

#define WINDOWS 20

/* The pages that the node's shared memory has now. */
static size_t shared_bytes(void)
{
    glob_t descriptors;
    size_t bytes = 0;
    CHECK(glob("/proc/self/fd/*", 0, NULL, &descriptors) == 0);
    for (size_t i = 0; i < descriptors.gl_pathc; i++) {
        char name[64] = "";
        struct stat file;
        if (readlink(descriptors.gl_pathv[i], name, sizeof name - 1) > 0 &&
            strstr(name, "memfd:farside") != NULL && stat(descriptors.gl_pathv[i], &file) == 0)
            bytes = (size_t)file.st_blocks * 512;
    }
    globfree(&descriptors);
    return bytes;
}

static size_t count_mappings(void)
{
    size_t count = 0;
    FILE *maps = fopen("/proc/self/maps", "re");
    for (int letter; maps != NULL && (letter = getc(maps)) != EOF;)
        count += letter == '\n';
    CHECK(maps != NULL && fclose(maps) == 0);
    return count;
}

static void check_rings_stay_small(void)
{
    const size_t bytes = 24 * KIB, rounds = 4;
    unsigned char *payload = new_zeroed(bytes);
    atomic_size_t count = 0;
    MUST(farside_am_register(FIRST, count_message, &count, 0));
    for (int step = 1; step < suite.ranks; step++) {
        for (size_t round = 0; round < rounds; round++)
            MUST(farside_am_send(NULL, (suite.rank + step) % suite.ranks, FIRST, NULL, 0, payload,
                                 bytes));
    }
    finish_messages();
    CHECK_EQ(count, rounds * (size_t)(suite.ranks - 1));

    const size_t each = shared_bytes() / (size_t)suite.ranks;
    CHECK_THAT(each > MIB && each < 5 * MIB / 2, "the node has %zu KiB for each rank", each / KIB);
    free(payload);
}

static void check_windows_take_few_mappings(void)
{
    farside_win_t *wins[WINDOWS];
    void *base;
    MUST(farside_team_barrier(suite.world));
    const size_t before = count_mappings();
    for (size_t i = 0; i < WINDOWS; i++)
        MUST(farside_win_allocate(suite.world, 8 * MIB, 1, NULL, &base, &wins[i]));
    const size_t added = count_mappings() - before;
    CHECK_THAT(added / WINDOWS < 4, "%d windows took %zu mappings", WINDOWS, added);
    for (size_t i = 0; i < WINDOWS; i++)
        MUST(farside_win_free(wins[i]));
}

/* It is for a launch of many ranks on one node. */
CASE(a_crowded_node_costs_each_rank_little, .needs = NEEDS_OWN_LAUNCH, .ranks = 16)
{
    check_rings_stay_small();
    check_windows_take_few_mappings();
}
