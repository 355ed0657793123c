#include "memory/buddy.h"

#include <stdlib.h>

#define FULL 0x40  /* Nothing inside is free. */
#define TAKEN 0x80 /* This very block is taken, and the entries below it are all 0. */

bool fs_buddy_init(struct fs_buddy *buddy, unsigned order)
{
    buddy->order = order;
    buddy->shortfall = calloc((size_t)2 << (order - FS_BUDDY_MIN_ORDER), 1);
    return buddy->shortfall != NULL;
}

void fs_buddy_clear(struct fs_buddy *buddy)
{
    free(buddy->shortfall);
}

static void update_above(uint8_t *shortfall, size_t node)
{
    for (; node > 1; node /= 2) {
        size_t own = shortfall[node];
        size_t other = shortfall[node ^ 1];
        uint8_t merged = (uint8_t)((own | other) == 0 ? 0 : fs_min(fs_min(own, other) + 1, FULL));
        if (shortfall[node / 2] == merged)
            return;
        shortfall[node / 2] = merged;
    }
}

bool fs_buddy_take(struct fs_buddy *buddy, unsigned order, size_t *offset)
{
    if (buddy->shortfall[1] + order > buddy->order)
        return false;

    /* Where both halves fit, take the tighter one, to keep large blocks whole. */
    size_t node = 1;
    for (unsigned half = buddy->order; half-- > order;) {
        unsigned left = buddy->shortfall[2 * node];
        unsigned right = buddy->shortfall[2 * node + 1];
        bool go_right = left + order > half || (right + order <= half && right > left);
        node = 2 * node + go_right;
    }
    buddy->shortfall[node] = TAKEN;
    update_above(buddy->shortfall, node);
    *offset = (node << order) - ((size_t)1 << buddy->order);
    return true;
}

bool fs_buddy_give(struct fs_buddy *buddy, size_t offset)
{
    size_t position = ((size_t)1 << buddy->order) + offset;
    for (unsigned order = FS_BUDDY_MIN_ORDER;
         order <= buddy->order && offset % ((size_t)1 << order) == 0; order++) {
        size_t node = position >> order;
        if (buddy->shortfall[node] == TAKEN) {
            buddy->shortfall[node] = 0;
            update_above(buddy->shortfall, node);
            return true;
        }
    }
    return false;
}

bool fs_buddy_is_unused(const struct fs_buddy *buddy)
{
    return buddy->shortfall[1] == 0;
}
