/* The timed choice between two ways. */
#include "../check.h"
#include "base/race.h"

#define BYTES ((size_t)1 << 16)

/* How many of `turns` copies take the quicker way. Every seventh time is disturbed. */
static unsigned count_quick(struct fs_race *race, unsigned quick, unsigned turns)
{
    unsigned count = 0;
    for (unsigned turn = 0, timed = 0; turn < turns; turn++) {
        bool is_timed;
        const unsigned way = fs_race_choose(race, &is_timed);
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

Test(race, finds_a_way_that_has_become_quicker_than_a_steady_leader)
{
    struct fs_race race = {0};
    unsigned taken = 0;
    for (unsigned turn = 0; turn < 10000; turn++) {
        bool is_timed;
        const unsigned way = fs_race_choose(&race, &is_timed);
        if (is_timed)
            fs_race_report(&race, way, BYTES, way == 0 ? 10000 : turn < 5000 ? 30000 : 5000);
        taken += way;
        CHECK(turn != 4999 || taken < 36);
    }
    CHECK(taken > 3900);
}

Test(race, has_a_class_for_every_size)
{
    CHECK(fs_race_class(BYTES, BYTES, 3) == 0);
    CHECK(fs_race_class(4 * BYTES - 1, BYTES, 3) == 0);
    CHECK(fs_race_class(4 * BYTES, BYTES, 3) == 1);
    CHECK(fs_race_class(SIZE_MAX, BYTES, 3) == 2);
}
