/*
 * Which ranks this one has lost. A rank is lost when its process has exited or its link has failed,
 * and never for being silent. A rank that has to drop a message, for lack of memory, withdraws: it
 * counts as lost itself, here and everywhere. liveness.h finds losses, and notice.h passes them on.
 *
 * All of this is thread-safe.
 */
#ifndef FS_LINK_FAILURE_H
#define FS_LINK_FAILURE_H

#include <farside.h>

#include "link/roster.h"
#include "link/wire.h"

farside_status_t fs_failures_open(void);
void fs_failures_close(void);

/* While ranks may leave on purpose, at the start and the end, losses are not logged or passed on.
 */
void fs_failures_hush(bool on);
bool fs_failures_are_hushed(void);

/* The first report for a rank stays. If the status blames this process, it withdraws instead. */
void fs_failure_report(int rank, farside_status_t status, const char *reason) FS_COLD;

/* Records a loss that another rank has reported. It is passed on too. */
void fs_failure_learn(struct fs_notice notice) FS_COLD;

/* Gives, once, a loss that other ranks have to be told of. It returns false if there is none. */
bool fs_failure_take_news(struct fs_notice *notice);

/* Whether this rank has given up on one that the others may still count on. */
bool fs_failures_have_secrets(void);

/*
 * The number of lost ranks. Loads are relaxed, since the losses themselves are read under a lock.
 */
extern FS_HIDDEN atomic_uint fs_failures;

/* Why a rank is lost, or FARSIDE_OK if it is not. */
farside_status_t fs_rank_fate(int rank);

static inline bool fs_has_failed(int rank)
{
    return FS_UNLIKELY(atomic_load_explicit(&fs_failures, memory_order_relaxed) != 0) &&
           fs_rank_fate(rank) != FARSIDE_OK;
}

/* Fails, with the reason, if `rank` is lost. */
farside_status_t fs_rank_check(int rank);

/* Fails if `rank` is lost, or this one is. */
farside_status_t fs_link_check(int rank);

/*
 * The member that was lost first, or -1. Later losses may be ranks that left because of that one.
 */
int fs_roster_first_loss(const struct fs_roster *roster);

farside_status_t fs_roster_check_each(const struct fs_roster *roster) FS_COLD;

/* Fails, with the reason, if a member is lost. */
static inline farside_status_t fs_roster_check(const struct fs_roster *roster)
{
    return FS_LIKELY(atomic_load_explicit(&fs_failures, memory_order_relaxed) == 0)
               ? FARSIDE_OK
               : fs_roster_check_each(roster);
}

#endif
