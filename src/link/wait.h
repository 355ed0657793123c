/*
 * Every call that blocks does so here. A wait polls, and while nothing happens it spins, then
 * yields, then sleeps on the rank's bell. It ends early on a death or a timeout, and says what it
 * is waiting for once it has taken long.
 */
#ifndef FS_LINK_WAIT_H
#define FS_LINK_WAIT_H

#include "base/callbacks.h"
#include "link/call.h"
#include "link/checker.h"
#include "link/receive.h"
#include "link/roster.h"

/* A waiter's own struct starts with this. The callbacks run with the context locked. */
struct fs_wait {
    struct fs_context *context;
    bool (*done)(struct fs_wait *wait);
    /* Completes "... is waiting for ". */
    void (*describe)(const struct fs_wait *wait, char *text, size_t capacity);
    /* Asks to be woken, if that is not automatic. It may be null. */
    void (*before_sleep)(struct fs_wait *wait);
    /* The death of any of these ends the wait. If it is null, only that of `awaited` does. */
    const struct fs_roster *roster;
    int awaited;          /* The job's rank that is likeliest to end it, or -1. */
    bool unannounced;     /* What it waits for may come without a ring of the bell. */
    uint64_t patience_ns; /* Unless 0: when it returns FARSIDE_ERR_TIMEOUT, without logging. */
    /*
     * It stands between the application and its memory, so only `done` ends it. Where another wait
     * would give up, it warns.
     */
    bool endless;
    /* Asks another rank, now and then in a long wait, for what `describe` needs. It may be null. */
    void (*inquire)(struct fs_wait *wait);
};

/*
 * The caller holds the context's lock, and has it again on return. Others may take it meanwhile.
 * Whoever makes `done` true from outside a poll must fence and ring this rank's bell.
 */
farside_status_t fs_wait(struct fs_wait *wait);

/* Fails if a wait for this rank's own handlers could never end, since it holds them. */
farside_status_t fs_check_unheld(void);

/* Submits a task that lives in the caller's frame, and waits until it has finished. */
farside_status_t fs_wait_for_task(struct fs_link *link, enum fs_channel channel,
                                  struct fs_task *task, const struct fs_roster *roster);

/* Sends a record, and waits while its channel has no room. */
farside_status_t fs_wait_to_send(struct fs_link *link, const struct fs_record *record,
                                 const struct fs_roster *roster);

/* Ships a link's batch, and makes sure that it arrives even if this rank makes no more calls. */
farside_status_t fs_wait_until_sent(struct fs_link *link, const struct fs_roster *roster);

/*
 * Waits a while for the home context to have sent everything, with the answers that its drivers
 * give to new peers by themselves. UCX 1.13 aborts if either side closes before that.
 */
void fs_wait_until_settled(const struct fs_roster *roster);

/*
 * For calls that do not wait but that programs poll with: makes progress, lets others run, and now
 * and then looks for deaths.
 */
void fs_pause(struct fs_context *context);

/*
 * Whether this thread has paused only a few times since the clock last ticked, which it does every
 * few milliseconds. A slow loop always has, and so should pause in every call.
 */
bool fs_pace_is_slow(void);

/* The application's idle functions. */
extern FS_HIDDEN struct fs_callbacks fs_idlers;

#endif
