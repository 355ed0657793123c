/* What the checker knows of one operation, at its origin and at its target. */
#ifndef FS_CHECK_ACCESS_H
#define FS_CHECK_ACCESS_H

#include "base/list.h"
#include "clock.h"
#include "site.h"

/* It travels as it is. A time of 0 means never. */
struct fs_facts {
    uint64_t window;
    uint64_t view;      /* Tells the origin's views apart. */
    uint64_t serial;    /* Among the origin's operations. */
    uint64_t completed; /* The origin's time when it was complete at the target. */
    uint64_t watched; /* The time of the short write by which others can see that it has landed. */
    uint64_t ordered; /* The view's operations with higher serials stay behind it. */
    uint32_t site;
    uint32_t fence;  /* The number of the fence that opened its epoch. */
    uint8_t mode;    /* Of that epoch. */
    uint8_t element; /* It is FS_ELEMENT_NONE unless the operation is atomic. */
    uint8_t writes;
    uint8_t is_vouched; /* The short write is another, later one. */
    uint8_t is_preview; /* It is not complete, and is sent early for a sanitizer. */
    uint8_t had_preview;
    uint8_t unused[2];
};

/* Runs at absolute offsets or addresses. */
struct fs_runs {
    struct fs_run *at;
    size_t count;
};

struct fs_access_record {
    struct fs_facts facts;
    size_t references;
    int origin; /* The job's rank. */
    const struct fs_site *site;
    struct fs_clock *start;
    struct fs_runs runs;   /* At the target. They are dropped once they have been entered there. */
    uint64_t first, bytes; /* The span of those. */
    bool has_let_go;       /* Of its buffers at the origin. */
    bool has_raced;        /* On those. */
    struct fs_list node;
};

/* It has one reference, and takes over the runs. */
struct fs_access_record *fs_access_new(const struct fs_facts *facts, int origin,
                                       const struct fs_site *site, struct fs_clock *start,
                                       struct fs_runs runs);
struct fs_access_record *fs_access_retain(struct fs_access_record *access);
void fs_access_drop(struct fs_access_record *access);

/* Both count towards what the checker holds. */
struct fs_runs fs_runs_new(size_t count);
void fs_runs_free(struct fs_runs *runs);

/* From the first byte of any run to the last. */
struct fs_span {
    uint64_t first, bytes;
};

struct fs_span fs_runs_span(struct fs_runs runs);

/* Visits each block. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `start` and `run` are names being declared. */
#define FS_EACH_BLOCK(start, run, runs)                                                            \
    for (const struct fs_run *run = (runs).at; run != NULL && run < (runs).at + (runs).count;      \
         run++)                                                                                    \
        for (uint64_t start = (uint64_t)run->offset, left = run->count; left > 0;                  \
             left--, start += (uint64_t)run->stride)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
