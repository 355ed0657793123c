/*
 * The progress thread. It serves messages while the application computes, and sends the batches
 * that it leaves open. It sleeps on the drivers' descriptors, and stands back while the application
 * polls.
 */
#ifndef FS_LINK_THREAD_H
#define FS_LINK_THREAD_H

#include "link/context.h"

/* Starts the thread, unless it runs already or the settings forbid it. Thread-safe. */
farside_status_t fs_thread_start(void);
void fs_thread_stop(void);
bool fs_thread_is_running(void);

/* Whether the caller is the progress thread. */
extern FS_HIDDEN FS_THREAD_LOCAL bool fs_on_progress_thread;

void fs_thread_wake(void) FS_COLD;

/* Makes sure that what the application has left unsent goes soon. */
static inline void fs_thread_time_batch(struct fs_context *context)
{
    FS_ASSERT_HELD(&context->lock);
    context->batches++;
    if (FS_UNLIKELY(context->timer_off)) {
        context->timer_off = false;
        fs_thread_wake();
    }
}

#endif
