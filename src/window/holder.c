/*
 * FS_KIND_WHO_HOLDS has the target's id of a window, and the id of the origin's lane as its body.
 * FS_KIND_HELD_BY has that of the lane, and the holders. Either may outlive what it names.
 */
#include "window/holder.h"

#include <stdio.h>

#include "window/lane.h"

static bool on_who_holds(struct fs_link *link, const struct fs_record *record)
{
    uint32_t lane;
    if (link->context != fs_home() || !fs_record_read(record, &lane, sizeof lane))
        return false;

    const struct fs_window *window = fs_window_find(record->id);
    if (window != NULL && fs_window_self(window)->control != NULL) {
        uint64_t holders = atomic_load(&fs_window_self(window)->control->lock.holders);
        memcpy(fs_link_post(link, FS_KIND_HELD_BY, lane, sizeof holders), &holders, sizeof holders);
    }
    return true;
}

static bool on_held_by(struct fs_link *link, const struct fs_record *record)
{
    struct fs_lane *lane = fs_lane_by_id(link, record->id);
    return lane == NULL || fs_record_read(record, &lane->holders, sizeof lane->holders);
}

void fs_holders_setup(void)
{
    fs_handle(FS_KIND_WHO_HOLDS, on_who_holds);
    fs_handle(FS_KIND_HELD_BY, on_held_by);
}

void fs_holders_describe(uint64_t holders, char *text, size_t capacity)
{
    size_t used = strlen(text);
    if (holders >> 32 != 0)
        snprintf(text + used, capacity - used, "; rank %u holds it", (unsigned)(holders >> 32) - 1);
    else if (holders != 0)
        snprintf(text + used, capacity - used, "; %u ranks share it", (unsigned)holders);
}

/* Locks are asked for through the window's first view. */
static struct fs_lane *ungranted_lane(const struct fs_window_wait *wait)
{
    struct fs_lane *lane = wait->rank >= 0 && wait->wait.context == fs_home()
                               ? fs_lane_find(&wait->window->view, wait->rank)
                               : NULL;
    return lane != NULL && lane->answered < lane->grant_due ? lane : NULL;
}

void fs_holders_inquire(const struct fs_wait *wait)
{
    struct fs_lane *lane = ungranted_lane((const struct fs_window_wait *)wait);
    if (lane != NULL && fs_link_is_drained(lane->link)) {
        uint32_t window = lane->view->peers[lane->rank].id;
        memcpy(fs_link_post(lane->link, FS_KIND_WHO_HOLDS, window, sizeof lane->id), &lane->id,
               sizeof lane->id);
        fs_link_ship(lane->link);
    }
}

void fs_holders_describe_remote(const struct fs_window_wait *wait, char *text, size_t capacity)
{
    const struct fs_lane *lane = ungranted_lane(wait);
    if (lane != NULL)
        fs_holders_describe(lane->holders, text, capacity);
}
