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

/* Asks the function of fs_boot_set_check(). */
farside_status_t fs_boot_check(void);

/* Whether the environment says that a PMIx launcher started this process. */
bool fs_launcher_has_pmix(void);

/* Fails if the environment says that another kind of launcher started several ranks. */
farside_status_t fs_launcher_check_alone(void);

extern FS_HIDDEN const struct fs_source fs_pmix_source;

/* Connects to the launcher, and sets the rank and the number of ranks. */
farside_status_t fs_pmix_open(struct fs_job *job);

#endif
