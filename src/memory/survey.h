/* What the kernel says of this process's memory: its mappings, and whether any pages are pinned. */
#ifndef FS_MEMORY_SURVEY_H
#define FS_MEMORY_SURVEY_H

#include "base/range.h"

/* One of the kernel's mappings. */
struct fs_area {
    struct fs_range range;
    int protection;
    bool is_plain; /* It is private, anonymous and writable, and does not look like a stack. */
    uint64_t device, inode, offset; /* Of the file, if it is shared; and otherwise 0. */
};

struct fs_survey {
    struct fs_area *areas; /* In the order of their addresses. The caller frees them. */
    size_t count;
    /* Why something may be writing to pages without going through their addresses, or null. */
    const char *pinning;
};

/* Returns false, with nothing to free, if /proc cannot be read. */
bool fs_survey_take(struct fs_survey *survey);

/* Whether a thread sleeps on a futex in `pages` that the kernel knows by its page. */
bool fs_survey_finds_sleeper(struct fs_range pages);

/* The part of `range` that lies in `other`. It may be empty. */
static inline struct fs_range fs_range_within(struct fs_range range, struct fs_range other)
{
    const uint64_t start = fs_max(range.start, other.start);
    const uint64_t end = fs_min(range.start + range.bytes, other.start + other.bytes);
    return (struct fs_range){start, end > start ? end - start : 0};
}

#endif
