#include "table.h"

static struct fs_table_slot *slot_for(const struct fs_table *table, uint64_t key)
{
    for (size_t at = fs_hash(0, key);; at++) {
        struct fs_table_slot *slot = &table->slots[at & (table->capacity - 1)];
        if (slot->object == NULL || slot->key == key)
            return slot;
    }
}

void *fs_table_find(const struct fs_table *table, uint64_t key)
{
    return table->count > 0 ? slot_for(table, key)->object : NULL;
}

static void grow(struct fs_table *table)
{
    const struct fs_table old = *table;
    table->capacity = fs_max(2 * old.capacity, 8);
    table->slots = fs_check_allocate(table->capacity, sizeof *table->slots);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.slots[i].object != NULL)
            *slot_for(table, old.slots[i].key) = old.slots[i];
    }
    free(old.slots);
}

void **fs_table_place(struct fs_table *table, uint64_t key)
{
    if (2 * table->count >= table->capacity)
        grow(table);
    struct fs_table_slot *slot = slot_for(table, key);
    table->count += slot->object == NULL;
    slot->key = key;
    return &slot->object;
}

void fs_table_clear(struct fs_table *table, void (*destroy)(void *object))
{
    for (size_t i = 0; destroy != NULL && i < table->capacity; i++) {
        if (table->slots[i].object != NULL)
            destroy(table->slots[i].object);
    }
    free(table->slots);
    *table = (struct fs_table){0};
}
