#include "base/map.h"

#include <stdlib.h>

#define FIRST_SLOTS 4

static void *object_in(const struct fs_map_slot *slot)
{
    return atomic_load_explicit(&slot->object, memory_order_acquire);
}

static void insert(struct fs_map_table *table, int key, void *object)
{
    uint32_t at = fs_map_start(key) & table->mask;
    while (object_in(&table->slots[at]) != NULL)
        at = (at + 1) & table->mask;
    table->slots[at].key = key;
    atomic_store_explicit(&table->slots[at].object, object, memory_order_release);
    table->count++;
}

static struct fs_map_table *grow(struct fs_map_table *older)
{
    const size_t slots = older != NULL ? 2 * ((size_t)older->mask + 1) : FIRST_SLOTS;
    struct fs_map_table *table = calloc(1, sizeof *table + slots * sizeof *table->slots);
    if (table == NULL)
        return NULL;
    table->mask = (uint32_t)(slots - 1);
    table->older = older;
    for (size_t at = 0; older != NULL && at <= older->mask; at++) {
        if (object_in(&older->slots[at]) != NULL)
            insert(table, older->slots[at].key, object_in(&older->slots[at]));
    }
    return table;
}

bool fs_map_add(struct fs_map *map, int key, void *object)
{
    struct fs_map_table *table = atomic_load_explicit(&map->table, memory_order_relaxed);
    if (table == NULL || table->count > table->mask / 2) {
        table = grow(table);
        if (table == NULL)
            return false;
        atomic_store_explicit(&map->table, table, memory_order_release);
    }
    insert(table, key, object);
    return true;
}

void *fs_map_make(struct fs_map *map, int key, size_t bytes)
{
    void *object = fs_map_find(map, key);
    if (object == NULL && (object = calloc(1, bytes)) != NULL && !fs_map_add(map, key, object)) {
        free(object);
        return NULL;
    }
    return object;
}

void *fs_map_next(struct fs_map_walk *walk)
{
    void *object = NULL;
    while (object == NULL && walk->table != NULL && walk->at <= walk->table->mask)
        object = object_in(&walk->table->slots[walk->at++]);
    return object;
}

void fs_map_clear(struct fs_map *map, void (*destroy)(void *object))
{
    struct fs_map_walk walk = fs_map_walk(map);
    for (void *object; destroy != NULL && (object = fs_map_next(&walk)) != NULL;)
        destroy(object);

    struct fs_map_table *table = atomic_exchange_explicit(&map->table, NULL, memory_order_relaxed);
    for (struct fs_map_table *older; table != NULL; table = older) {
        older = table->older;
        free(table);
    }
}
