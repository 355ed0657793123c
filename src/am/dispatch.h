/*
 * Runs the handlers of the messages that have arrived, one at a time. The exchanges take turns.
 * Each runs its messages in the order of their arrival, except that handlers' messages overtake
 * those of the application that the pile holds back. The home context guards all of this.
 */
#ifndef FS_AM_DISPATCH_H
#define FS_AM_DISPATCH_H

#include "am/parcel.h"

/* What runs the messages of one number. It changes only while no thread is in the handlers. */
struct fs_slot {
    farside_handler_t *function;
    void *arg;
    bool any_thread;
    bool has_warned; /* That one function has replaced another. */
};

/* A service has one slot for all of its numbers. The home context guards `sent`. */
struct fs_page {
    struct fs_slot slot;
    uint64_t sent, ran;
};

extern FS_HIDDEN struct fs_page fs_pages[FS_PAGES];

static inline void fs_count_sent(struct fs_exchange *exchange, enum fs_channel channel,
                                 unsigned handler)
{
    fs_flow_of(exchange, channel)->sent++;
    if (handler >= FARSIDE_HANDLERS)
        fs_pages[handler / FS_PAGE_HANDLERS].sent++;
}

struct fs_dispatcher {
    struct fs_list ready; /* Exchanges that have parcels. */
    bool running;         /* A thread is in the handlers. */
    bool paused;
    uint64_t ran;
    uint64_t thrown; /* Exceptions that no call has reported yet. */
};

extern FS_HIDDEN struct fs_dispatcher fs_dispatcher;

/* Puts a parcel at the end of one of its exchange's lists. */
static inline void fs_dispatch_enlist(struct fs_parcel *parcel, struct fs_list *list)
{
    struct fs_exchange *exchange = parcel->exchange;
    FS_ASSERT_HELD(&fs_home()->lock);
    fs_list_append(list, &parcel->node);
    if (fs_list_empty(&exchange->in_ready))
        fs_list_append(&fs_dispatcher.ready, &exchange->in_ready);
    fs_home()->handlers_due = true;
}

/* Forgets the handlers, and what has run. */
void fs_dispatch_clear(void);

/* Runs handlers for a short while, and returns whether it did anything. */
bool fs_dispatch(void);

/* Wakes the threads that sleep, since messages that had to wait may now run. */
void fs_dispatch_rouse(void);

/* Finds a message that is next to run and has no handler. A service's only waits for a while. */
bool fs_dispatch_find_stalled(unsigned *handler, int *source);

/* Waits until no thread is in the handlers. */
farside_status_t fs_dispatch_await_idle(void);

void fs_quiesce_setup(void);

/* Ends a quiescence, in which `count` handlers have thrown exceptions. */
farside_status_t fs_report_exceptions(uint64_t count);

#endif
