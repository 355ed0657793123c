#include "ledger.h"

/* Each block is cut at these, and compared with all that is listed for its pages. */
#define PAGE_BYTES 2048

/* What the table and the allocator add to a page. */
#define PAGE_OVERHEAD 80

struct piece {
    struct fs_access_record *access;
    uint16_t start, end;
    bool writes;
    uint8_t phase;
};

struct page {
    uint32_t count, capacity;
    struct piece entries[];
};

size_t fs_held_bytes;

/* Judges an old entry, and returns whether it stays. */
static bool survives(const struct piece *old, const struct piece *new, uint64_t base,
                     fs_judge *judge, void *arg)
{
    if (old->end <= new->start || new->end <= old->start || old->access == new->access)
        return true;
    const uint64_t start = fs_max(old->start, new->start);
    const struct fs_overlap overlap = {{old->access, old->writes, old->phase},
                                       {new->access, new->writes, new->phase},
                                       base + start,
                                       fs_min(old->end, new->end) - start};
    const enum fs_verdict verdict = judge(&overlap, arg);
    return verdict == FS_KEEP ||
           (verdict == FS_SUPERSEDE && (old->start < new->start || new->end < old->end));
}

static struct page *with_room(struct page *page)
{
    const uint32_t count = page != NULL ? page->count : 0;
    if (page != NULL && count < page->capacity)
        return page;
    const uint32_t capacity = count > 0 ? 2 * count : 1;
    fs_held_bytes += (capacity - count) * sizeof(struct piece) + (page == NULL ? PAGE_OVERHEAD : 0);
    page = fs_check_resize(page, 1, sizeof *page + capacity * sizeof(struct piece));
    page->count = count;
    page->capacity = capacity;
    return page;
}

static void enter_in_page(struct fs_ledger *ledger, uint64_t base, struct piece new,
                          fs_judge *judge, void *arg)
{
    struct page *page = fs_table_find(&ledger->pages, base);
    for (uint32_t i = 0; page != NULL && i < page->count;) {
        if (survives(&page->entries[i], &new, base, judge, arg)) {
            i++;
        } else {
            fs_access_drop(page->entries[i].access);
            page->entries[i] = page->entries[--page->count];
        }
    }

    struct page *roomy = with_room(page);
    if (roomy != page)
        *fs_table_place(&ledger->pages, base) = roomy;
    roomy->entries[roomy->count++] = new;
    fs_access_retain(new.access);
}

void fs_ledger_enter(struct fs_ledger *ledger, struct fs_access_record *access, struct fs_runs runs,
                     bool writes, size_t unit, fs_judge *judge, void *arg)
{
    FS_EACH_BLOCK (start, run, runs) {
        /* One operation may be too long to remember, and then only its start is. */
        for (uint64_t at = start, bytes; at - start < run->bytes; at += bytes) {
            if (fs_held_bytes > 2 * FS_MOST_HELD_BYTES)
                return;
            const uint64_t within = at % PAGE_BYTES;
            bytes = fs_min(run->bytes - (at - start), PAGE_BYTES - within);
            enter_in_page(ledger, at - within,
                          (struct piece){access, (uint16_t)within, (uint16_t)(within + bytes),
                                         writes, (uint8_t)(start % unit)},
                          judge, arg);
        }
    }
}

static void destroy(void *object)
{
    struct page *page = object;
    for (uint32_t i = 0; i < page->count; i++)
        fs_access_drop(page->entries[i].access);
    fs_held_bytes -= page->capacity * sizeof(struct piece) + PAGE_OVERHEAD;
    free(page);
}

void fs_ledger_clear(struct fs_ledger *ledger)
{
    fs_table_clear(&ledger->pages, destroy);
}
