#include "base/table.h"

#include <stdlib.h>

#include "base/error.h"

farside_status_t fs_table_grow(struct fs_table *table, const char *what)
{
    if (table->used == FS_TABLE_LIMIT)
        return FS_FAIL(FARSIDE_ERR_LIMIT, "there are %u %s already, which is the limit",
                       table->used, what);

    if (table->used == table->capacity) {
        uint32_t capacity = table->capacity == 0 ? 16 : table->capacity * 2;
        struct fs_table_slot *slots = realloc(table->slots, capacity * sizeof *slots);
        if (slots == NULL)
            return FS_FAIL_MEMORY(what);
        table->slots = slots;
        table->capacity = capacity;
    }
    /* The generation starts one below its last, so that reuse soon crosses the wrap. */
    table->slots[table->used] = (struct fs_table_slot){.id = table->used - 2 * FS_TABLE_LIMIT};
    table->first_free = ++table->used;
    return FARSIDE_OK;
}

void fs_table_clear(struct fs_table *table)
{
    free(table->slots);
    *table = (struct fs_table){0};
}
