/*
 * The program's own pages that lie in the node's file for a time, so that neighbours can map them.
 * This decides which pages may move, and keeps track of them. All of it is thread-safe. The caller
 * keeps neighbours from copying to this process through the kernel during each call.
 *
 * Pages that cannot go back safely when their last user has gone, as when they may have been pinned
 * since, are stranded: they stay in the file, and each later release tries again.
 */
#ifndef FS_MEMORY_ADOPT_H
#define FS_MEMORY_ADOPT_H

#include "base/range.h"

struct fs_adopted;

/* One user's share of some adopted pages. */
struct fs_adoption {
    struct fs_adopted *pages;
    struct fs_range range; /* The addresses that it covers. */
    uint64_t place;        /* Of the first of them, in the node's file. */
};

/* Registers the handlers of fork(), once. It returns false if memory has run out. */
bool fs_adopt_prepare(void);

/* Adopts the pages under as much of `range` as it can. It returns null, or why it has declined. */
const char *fs_adopt(struct fs_range range, struct fs_adoption *adoption);

/*
 * No neighbour uses this share any more. It returns null, or why the pages are stranded. No page
 * moves unless `is_quiet` says that the kernel's copies have ended.
 */
const char *fs_adopt_release(struct fs_adoption *adoption, bool is_quiet);

/* Every share has been released, and the node has not been left yet. */
void fs_adopt_close(void);

#endif
