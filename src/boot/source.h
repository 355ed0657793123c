/* The sources of a job, as boot.c sees them. Nothing outside this folder includes this. */
#ifndef FS_BOOT_SOURCE_H
#define FS_BOOT_SOURCE_H

#include "boot/boot.h"

/* Its calls are made only in a job of several ranks, and never gather zero bytes. */
struct fs_source {
    const char *name;
    farside_status_t (*barrier)(void);
    farside_status_t (*allgather)(const void *mine, size_t bytes, void *all);
    void (*close)(void); /* May be null. */
};

/*
 * Judges a wait for other ranks that has lasted `waited` nanoseconds. The time limit is kept here,
 * because few launchers have one.
 */
farside_status_t fs_boot_check_wait(uint64_t waited, bool *warned);

/* Fails, because `rank` has sent start-up data of another length. */
farside_status_t fs_boot_mismatch(int rank, size_t sent, size_t expected);

/* The value of a variable if that is a number from 0 to INT_MAX, and otherwise -1. */
long fs_launcher_number(const char *variable);

/* Whether the nearest launcher speaks PMI, and has started several ranks. */
bool fs_launcher_has_pmi(void);

/* Whether the environment says that a PMIx launcher started this process. */
bool fs_launcher_has_pmix(void);

/* Fails if the environment says that another kind of launcher started several ranks. */
farside_status_t fs_launcher_check_alone(void);

extern FS_HIDDEN const struct fs_source fs_pmix_source, fs_pmi_source;

/* These connect to the launcher, and set the rank and the number of ranks. */
farside_status_t fs_pmix_open(struct fs_job *job);
farside_status_t fs_pmi_open(struct fs_job *job);

/* Whether an earlier run of Farside in this process has connected by PMI. */
bool fs_pmi_is_connected(void);

#endif
