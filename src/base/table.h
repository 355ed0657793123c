/*
 * Names objects by 32-bit ids that are safe to send to peers: an index with a generation, so a
 * stale or made-up id finds nothing. No id is 0. A zeroed table is empty. Its owner serialises
 * access.
 */
#ifndef FS_BASE_TABLE_H
#define FS_BASE_TABLE_H

#include <farside.h>

#include "base/assert.h"

#define FS_TABLE_INDEX_BITS 22
#define FS_TABLE_LIMIT (UINT32_C(1) << FS_TABLE_INDEX_BITS)

struct fs_table_slot {
    void *object;
    uint32_t id;
    uint32_t next_free; /* An index plus 1, or 0 at the end. */
};

struct fs_table {
    struct fs_table_slot *slots;
    uint32_t used, capacity;
    uint32_t first_free; /* An index plus 1, or 0 if there is none. */
};

/* For fs_table_add(): makes one free slot. */
farside_status_t fs_table_grow(struct fs_table *table, const char *what);

void fs_table_clear(struct fs_table *table);

/* `what` names the objects in an error, in the plural. */
static inline farside_status_t fs_table_add(struct fs_table *table, const char *what, void *object,
                                            uint32_t *id)
{
    if (table->first_free == 0) {
        farside_status_t status = fs_table_grow(table, what);
        if (status != FARSIDE_OK)
            return status;
    }
    struct fs_table_slot *slot = &table->slots[table->first_free - 1];
    table->first_free = slot->next_free;
    slot->object = object;
    *id = slot->id;
    return FARSIDE_OK;
}

static inline void fs_table_remove(struct fs_table *table, uint32_t id)
{
    uint32_t index = id & (FS_TABLE_LIMIT - 1);
    FS_ASSERT(index < table->used);
    struct fs_table_slot *slot = &table->slots[index];

    slot->object = NULL;
    do
        slot->id += FS_TABLE_LIMIT;
    while (slot->id == 0);
    slot->next_free = table->first_free;
    table->first_free = index + 1;
}

static inline void *fs_table_find(const struct fs_table *table, uint32_t id)
{
    uint32_t index = id & (FS_TABLE_LIMIT - 1);
    return index < table->used && table->slots[index].id == id ? table->slots[index].object : NULL;
}

#endif
