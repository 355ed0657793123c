/* The choice between the rings and the kernel. */
#include "../check.h"
#include "route/race.h"

#define BYTES ((size_t)1 << 16)

/* How many of `turns` copies take the quicker way. Every seventh time is disturbed. */
static unsigned count_quick(struct fs_race *race, enum fs_way_across quick, unsigned turns)
{
    unsigned count = 0;
    for (unsigned turn = 0, timed = 0; turn < turns; turn++) {
        bool is_timed;
        const enum fs_way_across way = fs_race_choose(race, &is_timed);
        const uint64_t ns = way == quick ? 10000 : 30000;
        count += way == quick;
        if (is_timed)
            fs_race_report(race, way, BYTES, ++timed % 7 == 0 ? 100 * ns : ns);
    }
    return count;
}

Test(race, follows_the_quicker_way_as_that_changes)
{
    for (unsigned first = 0; first < 2; first++) {
        struct fs_race race = {0};
        CHECK(count_quick(&race, first, 1000) > 970);
        count_quick(&race, !first, 200);
        CHECK(count_quick(&race, !first, 1000) > 970);
    }
}

Test(race, has_a_class_for_every_size)
{
    CHECK(fs_race_class(FS_RACE_LEAST_BYTES) == 0);
    CHECK(fs_race_class(4 * FS_RACE_LEAST_BYTES - 1) == 0);
    CHECK(fs_race_class(4 * FS_RACE_LEAST_BYTES) == 1);
    CHECK(fs_race_class(SIZE_MAX) == FS_RACE_CLASSES - 1);
}
