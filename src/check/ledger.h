/* Which operations have touched which bytes of one range of offsets. A zeroed ledger is empty. */
#ifndef FS_CHECK_LEDGER_H
#define FS_CHECK_LEDGER_H

#include "access.h"
#include "table.h"

/* Roughly what the checker's records take. Past the limit, it forgets some. */
extern FS_HIDDEN size_t fs_held_bytes;
#define FS_MOST_HELD_BYTES (128 * FS_MIB)

struct fs_ledger {
    struct fs_table pages;
};

/* How an operation touches some bytes. */
struct fs_touch {
    struct fs_access_record *access;
    bool writes;
    uint8_t phase; /* Where its elements start, modulo their size. */
};

/* Two operations on the same bytes. */
struct fs_overlap {
    struct fs_touch old, new;
    uint64_t first, bytes;
};

enum fs_verdict {
    FS_KEEP,
    FS_SUPERSEDE, /* The old one can go if the new one covers it. */
    FS_DISCARD    /* It can go anyway. */
};

typedef enum fs_verdict fs_judge(const struct fs_overlap *overlap, void *arg);

/* Enters runs of elements of `unit` bytes, and has each overlap with another operation judged. */
void fs_ledger_enter(struct fs_ledger *ledger, struct fs_access_record *access, struct fs_runs runs,
                     bool writes, size_t unit, fs_judge *judge, void *arg);

void fs_ledger_clear(struct fs_ledger *ledger);

#endif
