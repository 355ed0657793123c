#include "memory/span.h"

#include <stdlib.h>

/* A bin's spans differ in size, so a search looks at this many before it tries a larger bin. */
#define LOOKS_PER_BIN 8

/* No span is shorter than a cache line. */
static unsigned bin_of(uint64_t bytes)
{
    const unsigned order = 63 - (unsigned)__builtin_clzll(bytes);
    return order * FS_BINS_PER_DOUBLING + (unsigned)(bytes >> (order - 2)) % FS_BINS_PER_DOUBLING;
}

/* The newest goes first, since its pages are the likeliest to be there. */
static void put_in_bin(struct fs_span *span, struct fs_bins *bins)
{
    const unsigned bin = bin_of(span->range.bytes);
    const uint64_t bit = UINT64_C(1) << bin % 64;
    if (!(bins->used[bin / 64] & bit))
        fs_list_init(&bins->lists[bin]);
    bins->used[bin / 64] |= bit;
    fs_list_append(bins->lists[bin].next, &span->in_bin);
}

static uint64_t lead_in(const struct fs_span *span, size_t alignment)
{
    return fs_align_up(span->range.start, alignment) - span->range.start;
}

static struct fs_span *find_in(const struct fs_list *list, size_t bytes, size_t alignment)
{
    unsigned looks = 0;
    for (struct fs_list *node = list->next; node != list && looks++ < LOOKS_PER_BIN;
         node = node->next) {
        struct fs_span *span = FS_CONTAINER_OF(node, struct fs_span, in_bin);
        if (lead_in(span, alignment) + bytes <= span->range.bytes)
            return span;
    }
    return NULL;
}

struct fs_span *fs_bins_find(struct fs_bins *bins, size_t bytes, size_t alignment)
{
    const unsigned first = bin_of(bytes);
    for (unsigned word = first / 64; word < FS_COUNT_OF(bins->used); word++) {
        const uint64_t wanted = UINT64_MAX << (word == first / 64 ? first % 64 : 0);
        for (uint64_t bits = bins->used[word] & wanted; bits != 0; bits &= bits - 1) {
            const unsigned bit = (unsigned)__builtin_ctzll(bits);
            const struct fs_list *list = &bins->lists[word * 64 + bit];
            struct fs_span *span = find_in(list, bytes, alignment);
            if (span != NULL)
                return span;
            if (fs_list_empty(list))
                bins->used[word] &= ~(UINT64_C(1) << bit);
        }
    }
    return NULL;
}

void fs_bins_clear(struct fs_bins *bins)
{
    for (unsigned bin = 0; bin < FS_BINS; bin++) {
        while ((bins->used[bin / 64] >> bin % 64 & 1) && fs_list_pop(&bins->lists[bin]) != NULL)
            continue;
    }
}

void fs_span_set_stale(struct fs_span *span, size_t bytes, struct fs_staleness *staleness)
{
    staleness->bytes += bytes - span->stale;
    span->stale = bytes;
    fs_list_remove(&span->in_stale);
    if (bytes > 0)
        fs_list_append(&staleness->spans, &span->in_stale);
}

struct fs_span *fs_span_create(struct fs_range range, void *owner)
{
    struct fs_span *span = malloc(sizeof *span);
    if (span != NULL) {
        *span = (struct fs_span){range, .owner = owner};
        fs_list_init(&span->in_bin);
        fs_list_init(&span->in_stale);
    }
    return span;
}

void fs_span_destroy(struct fs_span *span, struct fs_staleness *staleness)
{
    fs_span_set_stale(span, 0, staleness);
    fs_list_remove(&span->in_bin);
    free(span);
}

static void join(struct fs_span *before, struct fs_span *after)
{
    if (before != NULL)
        before->after = after;
    if (after != NULL)
        after->before = before;
}

/* Leaves a part free that was cut off, with as many of `*stale` bytes as it could hold. */
static void leave_free(struct fs_span *part, size_t *stale, struct fs_bins *bins,
                       struct fs_staleness *staleness)
{
    part->is_free = true;
    fs_span_set_stale(part, fs_min(*stale, part->range.bytes), staleness);
    *stale -= part->stale;
    if (bins != NULL)
        put_in_bin(part, bins);
}

struct fs_span *fs_span_take(struct fs_span *span, size_t bytes, size_t alignment,
                             struct fs_bins *bins, struct fs_staleness *staleness)
{
    const struct fs_range lead = {span->range.start, lead_in(span, alignment)};
    const struct fs_range piece = {lead.start + lead.bytes, bytes};
    const struct fs_range rest = {piece.start + bytes, span->range.bytes - lead.bytes - bytes};
    struct fs_span *first = lead.bytes > 0 ? fs_span_create(lead, span->owner) : NULL;
    struct fs_span *last = rest.bytes > 0 ? fs_span_create(rest, span->owner) : NULL;
    if ((lead.bytes > 0 && first == NULL) || (rest.bytes > 0 && last == NULL)) {
        free(first);
        free(last);
        return NULL;
    }

    size_t stale = span->stale - fs_min(span->stale, bytes);
    fs_span_set_stale(span, 0, staleness);
    fs_list_remove(&span->in_bin);
    span->range = piece;
    span->is_free = false;
    if (last != NULL) {
        join(last, span->after);
        join(span, last);
        leave_free(last, &stale, bins, staleness);
    }
    if (first != NULL) {
        join(span->before, first);
        join(first, span);
        leave_free(first, &stale, bins, staleness);
    }
    return span;
}

struct fs_span *fs_span_give(struct fs_span *span, struct fs_bins *bins,
                             struct fs_staleness *staleness)
{
    size_t stale = span->range.bytes;
    struct fs_span *before = span->before;
    if (before != NULL && before->is_free) {
        span->range = (struct fs_range){before->range.start, before->range.bytes + stale};
        stale += before->stale;
        join(before->before, span);
        fs_span_destroy(before, staleness);
    }
    struct fs_span *after = span->after;
    if (after != NULL && after->is_free) {
        span->range.bytes += after->range.bytes;
        stale += after->stale;
        join(span, after->after);
        fs_span_destroy(after, staleness);
    }

    /* A range that is all free holds its addresses for nothing, pages or not. */
    if (fs_span_is_whole(span))
        stale = span->range.bytes;
    leave_free(span, &stale, bins, staleness);
    return span;
}
