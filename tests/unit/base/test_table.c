/* The ids that peers use to name objects. */
#include "../check.h"
#include "base/table.h"

#define GENERATIONS (1U << (32 - FS_TABLE_INDEX_BITS))

static void add_and_remove(uint64_t *state)
{
    struct fs_table table = {0};
    uint32_t ids[100] = {0}; /* Each is its own object, and 0 while out of the table. */
    CHECK(fs_table_find(&table, 0) == NULL);

    for (int turn = 0; turn < 1000; turn++) {
        uint32_t *id = &ids[random_below(state, FS_COUNT_OF(ids))];
        if (*id == 0) {
            OK(fs_table_add(&table, "things", id, id));
            CHECK(*id != 0);
        } else {
            fs_table_remove(&table, *id);
            CHECK(fs_table_find(&table, *id) == NULL);
            *id = 0;
        }
        for (size_t i = 0; i < FS_COUNT_OF(ids); i++)
            CHECK(fs_table_find(&table, ids[i]) == (ids[i] == 0 ? NULL : &ids[i]));
    }
    CHECK(table.used <= FS_COUNT_OF(ids));
    fs_table_clear(&table);
}

Test(table, ids_find_their_objects_and_slots_are_reused)
{
    for_seeds(20, add_and_remove);
}

Test(table, a_stale_or_made_up_id_finds_nothing)
{
    struct fs_table table = {0};
    uint32_t first;
    OK(fs_table_add(&table, "things", &table, &first));

    /* The first slot has one generation fewer, which would give the id 0. */
    uint32_t id = first;
    for (unsigned i = 0; i < GENERATIONS - 2; i++) {
        fs_table_remove(&table, id);
        CHECK(fs_table_find(&table, id + FS_TABLE_LIMIT) == NULL);
        OK(fs_table_add(&table, "things", &table, &id));
        CHECK(id != 0 && fs_table_find(&table, id) == &table);
        CHECK(fs_table_find(&table, first) == NULL && fs_table_find(&table, id + 1) == NULL);
    }
    fs_table_clear(&table);
    CHECK(fs_table_find(&table, id) == NULL);
}

Test(table, a_full_table_refuses_until_there_is_room)
{
    struct fs_table table = {0};
    uint32_t id;
    for (uint32_t i = 0; i < FS_TABLE_LIMIT; i++)
        OK(fs_table_add(&table, "things", &table, &id));
    REFUSED(fs_table_add(&table, "things", &id, &id), FARSIDE_ERR_LIMIT, "4194304 things");
    CHECK(fs_table_find(&table, id) == &table);

    fs_table_remove(&table, id);
    OK(fs_table_add(&table, "things", &id, &id));
    fs_table_clear(&table);
}
