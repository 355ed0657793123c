/* The sources of a job, as boot.c sees them. Nothing outside this folder includes this. */
#ifndef FS_BOOT_SOURCE_H
#define FS_BOOT_SOURCE_H

#include "boot/boot.h"

/* What a source has if it can keep the ranks' cards. See boot.h for these calls. */
struct fs_directory_calls {
    bool (*find_hosts)(int *first_on_host);
    farside_status_t (*exchange)(const void *card, size_t bytes);
    /* Sets `*bytes` to the card's length, and copies it if it fits. */
    farside_status_t (*fetch)(int rank, void *card, size_t capacity, size_t *bytes);
};

/* Its calls are made only in a job of several ranks, and never gather zero bytes. */
struct fs_source {
    const char *name;
    farside_status_t (*barrier)(void);
    farside_status_t (*allgather)(const void *mine, size_t bytes, void *all);
    void (*close)(void);                        /* May be null. */
    const struct fs_directory_calls *directory; /* May be null. */
    void (*abort)(int status);                  /* May be null. */
};

/* The value of a variable if that is a number from 0 to INT_MAX, and otherwise -1. */
long fs_launcher_number(const char *variable);

/* Whether the nearest launcher speaks PMI, and has started several ranks. */
bool fs_launcher_has_pmi(void);

/* Whether the environment says that a PMIx launcher started this process. */
bool fs_launcher_has_pmix(void);

/* Fails if the environment says that another kind of launcher started several ranks. */
farside_status_t fs_launcher_check_alone(void);

extern FS_HIDDEN const struct fs_source fs_pmi_source;

/* These connect to the launcher, and set the rank and the number of ranks. */
farside_status_t fs_pmix_open(struct fs_job *job, const struct fs_source **source);
farside_status_t fs_pmi_open(struct fs_job *job);

/* Whether an earlier run of Farside in this process has connected by PMI. */
bool fs_pmi_is_connected(void);

#endif
