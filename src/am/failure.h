/*
 * Which ranks this one has lost. A rank is lost when its process has exited or its link has failed,
 * and never for being silent. Whoever sees a death tells the others. All of this is thread-safe.
 */
#ifndef FS_AM_FAILURE_H
#define FS_AM_FAILURE_H

#include <farside.h>

#include "am/roster.h"

farside_status_t fs_failures_open(void);
void fs_failures_close(void);

/* From now on ranks leave on purpose, so losses are not logged. */
void fs_failures_hush(void);

/* The first report for a rank stays. */
void fs_failure_report(int rank, farside_status_t status, const char *reason) FS_COLD;

/* The number of lost ranks. */
extern FS_HIDDEN atomic_uint fs_failures;

bool fs_rank_is_lost(int rank);

static inline bool fs_has_failed(int rank)
{
    return FS_UNLIKELY(atomic_load(&fs_failures) != 0) && fs_rank_is_lost(rank);
}

/* Fails, with the reason, if `rank` is lost. */
farside_status_t fs_rank_check(int rank);

/* Fails if `rank` is lost, or this rank's own ports are. */
farside_status_t fs_link_check(int rank);

/* As fs_rank_check(), after looking whether a rank on this node still lives. It takes no context.
 */
farside_status_t fs_rank_probe(int rank);

farside_status_t fs_roster_check_each(const struct fs_roster *roster) FS_COLD;

/* Fails, with the reason, if a member is lost. */
static inline farside_status_t fs_roster_check(const struct fs_roster *roster)
{
    return FS_LIKELY(atomic_load(&fs_failures) == 0) ? FARSIDE_OK : fs_roster_check_each(roster);
}

/*
 * Looks for deaths, and passes on those that this rank has seen. Long waits call it, as often as
 * they like, with the job's rank that they wait for, or -1. The caller holds no context.
 */
void fs_failures_survey(int awaited);

#endif
