#include "window/shortcut.h"

#include "memory/heap.h"
#include "node/visit.h"
#include "node/whole.h"
#include "window/wait.h"

#define TABLE_BITS 16
#define TABLE_ENTRIES ((size_t)1 << TABLE_BITS)
#define TABLE_BYTES (TABLE_ENTRIES * sizeof(struct fs_shortcut))
#define PROBES 16

/* While an entry is being removed, it has no range, and can't be used for another. */
#define LEAVING (FS_SHORTCUT_TAKEN | FS_SHORTCUT_VISITED)

static uint64_t load(const _Atomic uint64_t *field)
{
    return atomic_load_explicit(field, memory_order_relaxed);
}

static void store(_Atomic uint64_t *field, uint64_t value)
{
    atomic_store_explicit(field, value, memory_order_relaxed);
}

static size_t home_of(unsigned level, uint64_t cell)
{
    return (size_t)((cell + ((uint64_t)level << 56)) * UINT64_C(0x9e3779b97f4a7c15) >>
                    (64 - TABLE_BITS));
}

/* ---- Origins -------------------------------------------------------------------------------- */

/* The exchange in fs_shortcut_remove() either sees the mark, or makes this fail. */
static bool claim(struct fs_shortcut *entry, uint64_t state, uint64_t offset)
{
    if (offset - load(&entry->start) >= state >> FS_SHORTCUT_SHIFT)
        return false;
    const uint64_t before = state;
    return (state & FS_SHORTCUT_VISITED) ||
           atomic_compare_exchange_strong_explicit(&entry->state, &state,
                                                   state | FS_SHORTCUT_VISITED,
                                                   memory_order_seq_cst, memory_order_acquire) ||
           (state & ~(uint64_t)FS_SHORTCUT_UNFENCED) == (before | FS_SHORTCUT_VISITED);
}

void fs_shortcut_unfence(struct fs_shortcut *entry)
{
    uint64_t state = load(&entry->state);
    if (state >> FS_SHORTCUT_SHIFT != 0)
        atomic_compare_exchange_strong_explicit(&entry->state, &state,
                                                state | FS_SHORTCUT_VISITED | FS_SHORTCUT_UNFENCED,
                                                memory_order_seq_cst, memory_order_relaxed);
}

static struct fs_shortcut *search(struct fs_shortcut *table, size_t home, uint64_t offset)
{
    for (size_t probe = 0; probe < PROBES; probe++) {
        struct fs_shortcut *entry = &table[(home + probe) % TABLE_ENTRIES];
        const uint64_t state = atomic_load_explicit(&entry->state, memory_order_acquire);
        if (state == 0)
            break;
        if (claim(entry, state, offset))
            return entry;
    }
    return NULL;
}

struct fs_shortcut *fs_directory_find(struct fs_directory *directory, uint64_t offset)
{
    if (!fs_whole_open())
        return NULL;
    struct fs_shortcut *entry = &directory->first;
    if (claim(entry, atomic_load_explicit(&entry->state, memory_order_acquire), offset))
        return entry;

    const uint64_t place = atomic_load_explicit(&directory->table, memory_order_acquire);
    if (place == 0 || place + TABLE_BYTES > fs_whole.bytes)
        return NULL;
    struct fs_shortcut *table = fs_address(fs_whole.base, (int64_t)place);
    for (uint64_t levels = load(&directory->levels); levels != 0; levels &= levels - 1) {
        const unsigned level = (unsigned)__builtin_ctzll(levels);
        if ((entry = search(table, home_of(level, offset >> level), offset)) != NULL ||
            (entry = search(table, home_of(level, (offset >> level) - 1), offset)) != NULL)
            return entry;
    }
    return NULL;
}

/* ---- The owner ------------------------------------------------------------------------------ */

static struct fs_directory *own_directory(const struct fs_window *window,
                                          enum fs_directory_kind kind)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    return &fs_window_self(window)->control->directories[kind];
}

static enum fs_directory_kind kind_of(uint64_t place)
{
    return place == FS_SHORTCUT_PRIVATE ? FS_PRIVATE_RANGES : FS_MAPPED_RANGES;
}

static bool is_free(const struct fs_shortcut *entry)
{
    return (load(&entry->state) & ~(uint64_t)FS_SHORTCUT_TAKEN) == 0;
}

/* Its pages come as its entries are used. */
static bool make_table(struct fs_window *window, enum fs_directory_kind kind)
{
    void *table;
    const bool muted = fs_error_mute(true);
    const farside_status_t status =
        fs_heap_alloc(TABLE_BYTES, 0, FS_HEAP_ZEROED | FS_HEAP_SHARED, &table);
    fs_error_mute(muted);
    if (status != FARSIDE_OK)
        return false;

    struct fs_place place;
    fs_heap_find(table, TABLE_BYTES, &place);
    window->shortcuts[kind] = table;
    atomic_store_explicit(&own_directory(window, kind)->table, place.extent.offset + place.offset,
                          memory_order_release);
    return true;
}

/* Sets `*number` to a number that no other entry of the directory has. */
static struct fs_shortcut *find_room(struct fs_window *window, enum fs_directory_kind kind,
                                     struct fs_range range, size_t *number)
{
    struct fs_directory *directory = own_directory(window, kind);
    *number = TABLE_ENTRIES;
    if (is_free(&directory->first))
        return &directory->first;
    if (window->shortcuts[kind] == NULL && !make_table(window, kind))
        return NULL;

    const unsigned level = (fs_log2_ceil(range.bytes) + 1) & ~1U;
    const size_t home = home_of(level, range.start >> level);
    for (size_t probe = 0; probe < PROBES; probe++) {
        *number = (home + probe) % TABLE_ENTRIES;
        if (is_free(&window->shortcuts[kind][*number])) {
            store(&directory->levels, load(&directory->levels) | UINT64_C(1) << level);
            return &window->shortcuts[kind][*number];
        }
    }
    return NULL;
}

struct fs_shortcut *fs_shortcut_add(struct fs_window *window, struct fs_range range, uint64_t place)
{
    const enum fs_directory_kind kind = kind_of(place);
    size_t number;
    struct fs_shortcut *entry =
        window->regions.closed ? NULL : find_room(window, kind, range, &number);
    if (entry == NULL)
        return NULL;

    /* Two names are alike only by rare chance, and a removal then waits a little longer. */
    const uint64_t segment = fs_segment_place(fs_window_self(window), window->team.rank);
    store(&entry->name, (segment ^ (number * FS_DIRECTORIES + kind) << 45) | UINT64_C(1) << 63);
    store(&entry->start, range.start);
    store(&entry->place, place);
    atomic_store_explicit(&entry->state, range.bytes << FS_SHORTCUT_SHIFT | FS_SHORTCUT_TAKEN,
                          memory_order_release);
    struct fs_directory *directory = own_directory(window, kind);
    store(&directory->count, load(&directory->count) + 1);
    return entry;
}

/* Returns the entry's last state. */
static uint64_t close_entry(struct fs_window *window, struct fs_shortcut *entry)
{
    const uint64_t state = atomic_exchange_explicit(&entry->state, LEAVING, memory_order_seq_cst);
    struct fs_directory *directory = own_directory(window, kind_of(load(&entry->place)));
    if (state >> FS_SHORTCUT_SHIFT != 0)
        store(&directory->count, load(&directory->count) - 1);
    if (fs_directory_is_empty(directory))
        store(&directory->levels, 0);
    return state;
}

/* Returns whether there can be visits. If so, each that may go on shows in its slot. */
static bool close_and_fence(struct fs_window *window, struct fs_shortcut *entry)
{
    const uint64_t state = close_entry(window, entry);
    if (state & FS_SHORTCUT_UNFENCED)
        fs_visits_fence_expedited();
    else if (state & FS_SHORTCUT_VISITED)
        fs_full_fence();
    return state & FS_SHORTCUT_VISITED;
}

void fs_shortcut_remove(struct fs_window *window, struct fs_shortcut *shortcut)
{
    if (close_and_fence(window, shortcut))
        fs_window_await_visits(window, load(&shortcut->name));
    store(&shortcut->state, FS_SHORTCUT_TAKEN);
}

void fs_shortcut_outstay(struct fs_window *window, struct fs_shortcut *shortcut)
{
    for (int i = 0; i < fs_window_neighbours(window)->count; i++) {
        const struct fs_member *member =
            fs_window_member(window, fs_window_neighbours(window)->members[i]);
        for (unsigned turn = 0; fs_visits_find(member, load(&shortcut->name)); turn++)
            fs_back_off(turn);
    }
}

void fs_shortcut_remove_at_once(struct fs_window *window, struct fs_shortcut *shortcut)
{
    if (close_and_fence(window, shortcut))
        fs_shortcut_outstay(window, shortcut);
    store(&shortcut->state, FS_SHORTCUT_TAKEN);
}

/* Visits each entry that has a range, or is being removed. */
static void each_entry(struct fs_window *window, enum fs_directory_kind kind,
                       void (*visit)(struct fs_window *window, struct fs_shortcut *entry))
{
    struct fs_shortcut *table = window->shortcuts[kind];
    if (!is_free(&own_directory(window, kind)->first))
        visit(window, &own_directory(window, kind)->first);
    for (size_t i = 0; table != NULL && i < TABLE_ENTRIES; i++) {
        if (!is_free(&table[i]))
            visit(window, &table[i]);
    }
}

static void close_for_good(struct fs_window *window, struct fs_shortcut *entry)
{
    close_entry(window, entry);
}

static void await_entry(struct fs_window *window, struct fs_shortcut *entry)
{
    fs_window_await_visits(window, load(&entry->name));
}

void fs_shortcuts_remove_all(struct fs_window *window)
{
    for (enum fs_directory_kind kind = 0; kind < FS_DIRECTORIES; kind++) {
        if (fs_window_self(window)->control == NULL ||
            fs_directory_is_empty(own_directory(window, kind)))
            continue;
        each_entry(window, kind, close_for_good);
        fs_visits_fence_expedited();
        each_entry(window, kind, await_entry);
    }
}
