/* The FARSIDE_* variables. One table parses, checks and describes them, once, at start-up. */
#ifndef FS_BASE_SETTINGS_H
#define FS_BASE_SETTINGS_H

#include <farside_info.h>

#include "base/util.h"

enum fs_driver_id {
    FS_DRIVER_SHM,
    FS_DRIVER_UCX,
    FS_DRIVER_OFI,
    FS_DRIVERS
};

enum fs_rma_setting {
    FS_RMA_AUTO,
    FS_RMA_NATIVE,
    FS_RMA_AM
};

enum fs_cross_memory_setting {
    FS_CROSS_MEMORY_AUTO,
    FS_CROSS_MEMORY_ALWAYS,
    FS_CROSS_MEMORY_NEVER
};

enum fs_device_memory_setting {
    FS_DEVICE_MEMORY_AUTO,
    FS_DEVICE_MEMORY_ALWAYS,
    FS_DEVICE_MEMORY_NEVER
};

enum fs_check_setting {
    FS_CHECK_OFF,
    FS_CHECK_ON,
    FS_CHECK_FAIL
};

#define FS_FOLDER_BYTES 1024

struct fs_settings {
    unsigned transport;    /* One bit for each allowed fs_driver_id. */
    unsigned rma;          /* An fs_rma_setting. */
    unsigned cross_memory; /* An fs_cross_memory_setting. */
    unsigned adopt;
    unsigned device_memory; /* An fs_device_memory_setting. */
    unsigned check;         /* An fs_check_setting. */
    unsigned progress_thread;
    unsigned stats;
    unsigned mpi_strict;    /* The backend reads it for itself, as Farside may fail to start. */
    unsigned log;           /* An fs_log_level. */
    uint64_t timeout_ns;    /* 0 for none. */
    uint64_t warn_after_ns; /* Likewise. */
    char trace[FS_FOLDER_BYTES]; /* A folder, or empty. */
};

/* Written by fs_settings_load() alone. */
extern FS_HIDDEN struct fs_settings fs_settings;

/* Indexed by fs_driver_id, and ended by null. */
extern const char *const fs_driver_names[];

/*
 * Parses a null-ended array of NAME=VALUE. Warns of unknown FARSIDE_* names. On an error,
 * `settings` has the default in place of the bad value.
 */
farside_status_t fs_settings_parse(char *const *environment, struct fs_settings *settings);

/* Fills `fs_settings` from the environment, and applies the log level. */
farside_status_t fs_settings_load(void);

size_t fs_settings_count(void);
/* The value is the one that fs_settings_load() found. */
farside_setting_info_t fs_settings_describe(size_t index);

#endif
