/*
 * Finds objects by numbers that are not negative, such as ranks. It only grows. Its owner keeps
 * those who add apart, and any thread may look meanwhile. A zeroed map is empty.
 */
#ifndef FS_BASE_MAP_H
#define FS_BASE_MAP_H

#include "base/util.h"

struct fs_map_slot {
    void *_Atomic object; /* Null if the slot is free. A release store publishes the key too. */
    int key;
};

/* At most half of the slots are in use. */
struct fs_map_table {
    uint32_t mask, count;
    struct fs_map_table *older; /* A reader may still be using it. */
    struct fs_map_slot slots[];
};

struct fs_map {
    struct fs_map_table *_Atomic table;
};

/* Ranks often differ only in their high bits, so those are mixed in. */
static inline uint32_t fs_map_start(int key)
{
    return (uint32_t)((uint64_t)(unsigned)key * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static inline void *fs_map_find(const struct fs_map *map, int key)
{
    const struct fs_map_table *table = atomic_load_explicit(&map->table, memory_order_acquire);
    if (table == NULL)
        return NULL;
    for (uint32_t at = fs_map_start(key);; at++) {
        const struct fs_map_slot *slot = &table->slots[at & table->mask];
        void *object = atomic_load_explicit(&slot->object, memory_order_acquire);
        if (object == NULL || FS_LIKELY(slot->key == key))
            return object;
    }
}

/* The key is new, and the object is not null. It returns false if memory has run out. */
bool fs_map_add(struct fs_map *map, int key, void *object);

/* Finds the key's object, or else adds one of `bytes` zeroes. Null if memory has run out. */
void *fs_map_make(struct fs_map *map, int key, size_t bytes);

/* A walk gives each object that was there when it began, whatever is added meanwhile. */
struct fs_map_walk {
    const struct fs_map_table *table;
    uint32_t at;
};

static inline struct fs_map_walk fs_map_walk(const struct fs_map *map)
{
    return (struct fs_map_walk){atomic_load_explicit(&map->table, memory_order_acquire), 0};
}

/* Null at the end. */
void *fs_map_next(struct fs_map_walk *walk);

/* Empties the map, and passes each object to `destroy` unless that is null. */
void fs_map_clear(struct fs_map *map, void (*destroy)(void *object));

#endif
