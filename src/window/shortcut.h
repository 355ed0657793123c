/*
 * A shortcut says that a range of a segment lies in the node's file, although the segment as a
 * whole does not. Neighbours then reach that range with loads and stores. The owner lists its
 * shortcuts in a directory in shared memory, and origins keep nothing but a pointer to the last one
 * that they used.
 *
 * Each use is a visit (node/visit.h): the origin announces the entry's name, and only then loads
 * its state. The owner empties the state, and waits for the visits that name the entry. So the
 * other fields don't change while an origin that has seen the entry in use is still inside its
 * visit. The first visits run a fence themselves, which spares the owner a system call if the entry
 * is used only a little.
 *
 * A second directory lists the long regions of a dynamic window that lie in private memory. Such an
 * entry has no place in the file, and only lets neighbours have the kernel copy to the region. It
 * is kept apart so that short operations, which seldom use it, need not look for it.
 *
 * A directory has room for one entry, and then grows a hash table. A range is filed under its
 * level, which is its size rounded up to a power of 4, and under the cell of that size in which it
 * starts. So a lookup tries two cells for each level in use. A range that finds no room gets no
 * shortcut, and is reached by messages.
 */
#ifndef FS_WINDOW_SHORTCUT_H
#define FS_WINDOW_SHORTCUT_H

#include "base/range.h"

/* The low bits of an entry's state. The rest is the length of its range, or 0 for none. */
enum {
    FS_SHORTCUT_VISITED = 1,  /* An origin sets this first, or the owner would not wait for it. */
    FS_SHORTCUT_UNFENCED = 2, /* Visits may leave out their fence, so the owner has to run it. */
    FS_SHORTCUT_TAKEN = 4,    /* The entry has been used, so a search goes on past it. */
    FS_SHORTCUT_SHIFT = 3
};

enum fs_directory_kind {
    FS_MAPPED_RANGES,
    FS_PRIVATE_RANGES,
    FS_DIRECTORIES
};

/* The place of a range in private memory. */
#define FS_SHORTCUT_PRIVATE UINT64_MAX

/* An operation that is no longer than this goes to private memory as a message, unless alone. */
#define FS_LEAST_KERNEL_BYTES (2 * FS_KIB)

/* The state publishes the other fields, so they are relaxed. */
struct fs_shortcut {
    _Atomic uint64_t state;
    _Atomic uint64_t start; /* In the segment. */
    _Atomic uint64_t place; /* In the node's file, or FS_SHORTCUT_PRIVATE. */
    _Atomic uint64_t name;  /* For visits. It never changes once it is set. */
};

/* In a control block. Only its owner writes it, with the home context locked. */
struct fs_directory {
    struct fs_shortcut first;
    _Atomic uint64_t count;
    _Atomic uint64_t levels; /* One bit for each level that the table may have. */
    _Atomic uint64_t table;  /* Its place in the node's file, or 0. */
};

struct fs_window;

/* Lists a range of this rank's segment, which is at `place`. It returns null if it can't. */
struct fs_shortcut *fs_shortcut_add(struct fs_window *window, struct fs_range range,
                                    uint64_t place);

/* Takes an entry out, and waits, however long it takes, until no origin is using it. */
void fs_shortcut_remove(struct fs_window *window, struct fs_shortcut *shortcut);

/* The same for a caller that can neither make progress nor let go of the context. */
void fs_shortcut_remove_at_once(struct fs_window *window, struct fs_shortcut *shortcut);

/* Waits in that way for the visits to a shortcut that another thread is removing. */
void fs_shortcut_outstay(struct fs_window *window, struct fs_shortcut *shortcut);

/* As fs_shortcut_remove(), for all entries of the window. */
void fs_shortcuts_remove_all(struct fs_window *window);

/* Relaxed: an origin that must see a new entry has heard of it in some other way. */
static inline bool fs_directory_is_empty(const struct fs_directory *directory)
{
    return atomic_load_explicit(&directory->count, memory_order_relaxed) == 0;
}

/* An entry that held `offset` a moment ago, marked as visited; or null. */
struct fs_shortcut *fs_directory_find(struct fs_directory *directory, uint64_t offset);

/* Lets later visits to an entry leave out their fence, unless it has just been removed. */
void fs_shortcut_unfence(struct fs_shortcut *entry);

#endif
