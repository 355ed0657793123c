/*
 * Start-up: who is in the job, and a slow way to talk before any driver is up. The source is the
 * caller's bootstrap, PMIx, PMI, or nothing for a job of one rank.
 *
 * Each rank hands in a card, in one exchange. A source with a directory, as PMIx has, keeps the
 * cards until they are asked for. With any other, the exchange brings all cards to every rank, and
 * they last until fs_boot_forget().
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

/* Asks the launcher, if there is one, to end the job. Any thread may call it. */
void fs_boot_abort(int status);

/*
 * While a wait for the launcher goes on, it calls `look` twice a second, which may be null. A
 * status other than FARSIDE_OK ends the wait, and no other can follow.
 */
void fs_boot_set_check(farside_status_t (*function)(void));

/* Whether the source is sure to be there at finalize. A host MPI may have closed PMI's socket. */
bool fs_boot_lasts(void);

farside_status_t fs_boot_barrier(void);

/*
 * Judges a wait for other ranks that has lasted `waited` nanoseconds. The time limit is kept here,
 * because few launchers have one.
 */
farside_status_t fs_boot_check_wait(uint64_t waited, bool *warned);

/* Fails, because `rank` has sent start-up data of another length. */
farside_status_t fs_boot_mismatch(int rank, size_t sent, size_t expected);

/* Gathers `bytes` bytes from each rank, in rank order. */
farside_status_t fs_boot_allgather(const void *mine, size_t bytes, void *all);

/* The same for at most FS_BOOT_SHORT bytes, into room that lasts until the next collective here. */
farside_status_t fs_boot_gather_short(const void *mine, size_t bytes, void **all);

#define FS_BOOT_SHORT 512

bool fs_boot_has_directory(void);

/* Sets each entry to the lowest rank on that rank's host. It is local, and false if it can't. */
bool fs_boot_find_hosts(int *first_on_host);

/* Collective. The card starts with its own length, in 32 bits, and `capacity` bytes are readable.
 */
farside_status_t fs_boot_exchange(const void *card, size_t capacity);

/* Copies a card from the last exchange. It is local and thread-safe. */
farside_status_t fs_boot_fetch(int rank, void *card, size_t capacity);

/* The length of the longest card, or with a directory, that of this rank's own. */
size_t fs_boot_longest_card(void);

/* Start-up is over. Only barriers, and fetches from a directory, may follow. */
void fs_boot_forget(void);

/*
 * Returns FARSIDE_OK if every rank passes that. Otherwise it fails on all: a rank that failed keeps
 * its own status and message, and the others get those of the lowest such rank, named.
 */
farside_status_t fs_boot_agree(farside_status_t status);

#endif
