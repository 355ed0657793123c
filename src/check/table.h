/* Finds objects by 64-bit keys. A zeroed table is empty. */
#ifndef FS_CHECK_TABLE_H
#define FS_CHECK_TABLE_H

#include "check.h"

struct fs_table {
    struct fs_table_slot {
        uint64_t key;
        void *object; /* It is null if the slot is free. */
    } * slots;
    size_t capacity, count;
};

void *fs_table_find(const struct fs_table *table, uint64_t key);

/* Where the key's object is. If that is null, the caller sets it before the next call. */
void **fs_table_place(struct fs_table *table, uint64_t key);

/* Empties the table, and passes each object to `destroy` unless that is null. */
void fs_table_clear(struct fs_table *table, void (*destroy)(void *object));

#endif
