/*
 * Start-up: who is in the job, and a slow way to talk before any driver is up. The source is the
 * caller's bootstrap, PMIx, PMI, or nothing for a job of one rank. Only init and finalize call
 * this.
 */
#ifndef FS_BOOT_BOOT_H
#define FS_BOOT_BOOT_H

#include <farside.h>

#include "base/util.h"

struct fs_job {
    int rank, ranks;
    const char *source; /* "pmix", "pmi", "singleton" or "caller". */
};

/* Valid between fs_boot_open() and fs_boot_close(). */
extern FS_HIDDEN struct fs_job fs_job;

/* `bootstrap` may be null. A launcher that has neither PMIx nor PMI is refused. */
farside_status_t fs_boot_open(const farside_bootstrap_t *bootstrap);
void fs_boot_close(void);

/* Only tells the launcher that this process is ending as it should. Barriers then do nothing. */
void fs_boot_disconnect(void);

/*
 * While a wait for the launcher goes on, it calls `look` twice a second, which may be null. A
 * status other than FARSIDE_OK ends the wait, and no other can follow.
 */
void fs_boot_set_check(farside_status_t (*function)(void));

/* Whether the source is sure to be there at finalize. A host MPI may have closed PMI's socket. */
bool fs_boot_lasts(void);

farside_status_t fs_boot_barrier(void);

/* Gathers `bytes` bytes from each rank, in rank order. */
farside_status_t fs_boot_allgather(const void *mine, size_t bytes, void *all);

/*
 * Returns FARSIDE_OK if every rank passes that. Otherwise it fails on all: a rank that failed keeps
 * its own status and message, and the others get those of the lowest such rank, named.
 */
farside_status_t fs_boot_agree(farside_status_t status);

#endif
