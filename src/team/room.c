#include "team/room.h"

#include "memory/mapping.h"

/* The start of a room's extent. */
struct door {
    _Alignas(FS_CACHE_LINE) atomic_int users;
};

static struct door *map(struct fs_extent extent)
{
    void *door = NULL;
    fs_mapping_acquire((struct fs_place){extent, 0}, &door);
    return door;
}

/* It counts every member in at once, so one that comes late never finds the extent given away. */
struct fs_extent fs_room_build(const struct farside_team *team, size_t bytes)
{
    struct fs_extent extent;
    if (fs_extent_take(sizeof(struct door) + bytes, fs_extent_limit(), &extent) != FARSIDE_OK)
        return (struct fs_extent){0};

    struct door *door = fs_extent_allocate(extent) == FARSIDE_OK ? map(extent) : NULL;
    if (door == NULL) {
        fs_extent_release(extent);
        return (struct fs_extent){0};
    }
    atomic_store_explicit(&door->users, team->roster->neighbours.count, memory_order_relaxed);
    fs_mapping_release(door);
    return extent;
}

struct fs_room *fs_room_enter(struct fs_extent extent)
{
    struct fs_room *room = extent.bytes > 0 ? malloc(sizeof *room) : NULL;
    struct door *door = room != NULL ? map(extent) : NULL;
    if (door == NULL) {
        free(room);
        return NULL;
    }
    *room = (struct fs_room){extent, (char *)(door + 1), .turn = FS_COUNTER_START};
    return room;
}

void fs_room_leave(struct fs_room *room)
{
    if (room == NULL)
        return;
    struct door *door = (struct door *)(void *)room->data - 1;
    /* Acquire and release put every member's last look before the extent's next use. */
    if (atomic_fetch_sub_explicit(&door->users, 1, memory_order_acq_rel) == 1)
        fs_extent_release(room->extent);
    fs_mapping_release(door);
    free(room);
}
