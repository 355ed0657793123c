/*
 * This rank's vector clock, and the places through which ranks pass their clocks on.
 *
 * A clock has two times for each rank. The first counts that rank's ticks. The second counts its
 * short writes, and moves only in whoever has watched such a word change: see origin.h.
 *
 * A place is a key at some rank. A release merges the caller's clock into it, and an acquire merges
 * it into the caller's. Keys may have to share a place, which only adds order.
 */
#ifndef FS_CHECK_CLOCK_H
#define FS_CHECK_CLOCK_H

#include "mail.h"

/* A copy that never changes. */
struct fs_clock {
    size_t references;
    uint64_t version; /* Equal versions from one rank have equal times. */
    uint64_t times[];
};

enum fs_place_kind {
    FS_PLACE_CLIENT,
    FS_PLACE_MEETING,
    FS_PLACE_FENCE,
    FS_PLACE_POST,
    FS_PLACE_COMPLETE,
    FS_PLACE_WRITERS, /* Those who have held a lock exclusively. */
    FS_PLACE_READERS,
    FS_PLACE_WORDS,
    FS_PLACE_MESSAGES
};

/* To acquire this key is to acquire the rank's own clock. */
#define FS_KEY_OF_RANK 0

static inline uint64_t fs_key(enum fs_place_kind kind, uint64_t object, uint64_t part)
{
    return fs_hash(fs_hash(fs_hash(0, kind), object), part) | 1;
}

static inline size_t fs_clock_bytes(void)
{
    return 2 * (size_t)fs_host->ranks * sizeof(uint64_t);
}

/* Where a clock has the time of a rank's short writes. */
static inline size_t fs_clock_watched(int rank)
{
    return (size_t)fs_host->ranks + (size_t)rank;
}

void fs_clocks_open(void);
void fs_clocks_close(void);

/* This rank's own. The pointer lasts until the clock next moves. */
struct fs_clock *fs_clock_now(void);

/* Gives the new time. */
uint64_t fs_clock_tick(void);

/* It has one reference. */
struct fs_clock *fs_clock_copy(uint64_t version, const void *times);
struct fs_clock *fs_clock_retain(struct fs_clock *clock);
void fs_clock_drop(struct fs_clock *clock);

/*
 * Both are done by the time that the thread leaves the checker. With a `watched` that is not 0, the
 * release also passes that on as the time of this rank's short writes.
 */
void fs_release(int rank, uint64_t key, uint64_t watched);
void fs_acquire(int rank, uint64_t key);

/* Whether a key at this rank has had a release since the last call that `takes`. It errs on yes. */
bool fs_place_is_fresh(uint64_t key, bool takes);

fs_mail_reader fs_read_release, fs_read_acquire, fs_read_grant;

#endif
