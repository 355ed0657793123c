/* The buddy allocator, against a map of the smallest blocks. */
#include "../check.h"
#include "memory/buddy.h"

#define ORDER 14
#define SLOTS (1 << (ORDER - FS_BUDDY_MIN_ORDER))

struct model {
    bool used[SLOTS];
    unsigned order_at[SLOTS]; /* Of the taken block that starts here, or 0. */
};

static size_t slots_in(unsigned order)
{
    return (size_t)1 << (order - FS_BUDDY_MIN_ORDER);
}

static bool is_free(const struct model *model, size_t slot, unsigned order)
{
    return memchr(&model->used[slot], true, slots_in(order)) == NULL;
}

static void take(struct fs_buddy *buddy, struct model *model, unsigned order)
{
    bool fits = false;
    for (size_t slot = 0; slot < SLOTS; slot += slots_in(order))
        fits |= is_free(model, slot, order);

    size_t offset;
    CHECK(fs_buddy_take(buddy, order, &offset) == fits);
    if (fits) {
        size_t slot = offset >> FS_BUDDY_MIN_ORDER;
        CHECK(slot < SLOTS && offset % ((size_t)1 << order) == 0 && is_free(model, slot, order));
        memset(&model->used[slot], true, slots_in(order));
        model->order_at[slot] = order;
    }
}

static void give(struct fs_buddy *buddy, struct model *model, size_t slot)
{
    unsigned order = model->order_at[slot];
    CHECK(!fs_buddy_give(buddy, (slot << FS_BUDDY_MIN_ORDER) + 8));
    CHECK(fs_buddy_give(buddy, slot << FS_BUDDY_MIN_ORDER) == (order != 0));
    if (order != 0)
        memset(&model->used[slot], false, slots_in(order));
    model->order_at[slot] = 0;
}

static void take_and_give(uint64_t *state)
{
    struct fs_buddy buddy;
    struct model model = {0};
    CHECK(fs_buddy_init(&buddy, ORDER));
    uint64_t orders = 1 + random_below(state, ORDER - FS_BUDDY_MIN_ORDER + 1);
    for (int turn = 0; turn < 2000; turn++) {
        if (random_below(state, 4) == 0)
            take(&buddy, &model, FS_BUDDY_MIN_ORDER + (unsigned)random_below(state, orders));
        else
            give(&buddy, &model, random_below(state, SLOTS));
        CHECK(fs_buddy_is_unused(&buddy) == is_free(&model, 0, ORDER));
    }
    for (size_t slot = 0; slot < SLOTS; slot++)
        give(&buddy, &model, slot);
    CHECK(fs_buddy_is_unused(&buddy));
    fs_buddy_clear(&buddy);
}

Test(buddy, a_block_is_found_whenever_one_is_free)
{
    for_seeds(200, take_and_give);
}

Test(buddy, small_blocks_keep_large_ones_whole)
{
    struct fs_buddy buddy;
    size_t offset;
    CHECK(fs_buddy_init(&buddy, ORDER));
    CHECK(!fs_buddy_take(&buddy, ORDER + 1, &offset));
    CHECK(fs_buddy_take(&buddy, ORDER - 1, &offset) && offset == 0);
    CHECK(fs_buddy_take(&buddy, FS_BUDDY_MIN_ORDER, &offset));
    CHECK(fs_buddy_give(&buddy, 0));

    CHECK(fs_buddy_take(&buddy, FS_BUDDY_MIN_ORDER, &offset));
    CHECK(fs_buddy_take(&buddy, ORDER - 1, &offset) && offset == 0);
    fs_buddy_clear(&buddy);
}
