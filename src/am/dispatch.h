/*
 * Runs the handlers of the messages that have arrived, one at a time. The exchanges take turns.
 * Each runs its messages in the order of their arrival, except that handlers' messages overtake
 * those of the application that the pile holds back. The home context guards all of this.
 */
#ifndef FS_AM_DISPATCH_H
#define FS_AM_DISPATCH_H

#include "am/parcel.h"

struct fs_dispatcher {
    struct fs_list ready; /* Exchanges that have parcels. */
    bool running;         /* A thread is in the handlers. */
    bool paused;
    uint64_t ran;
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

/* Finds a message that is next to run and has no handler. */
bool fs_dispatch_find_stalled(unsigned *handler, int *source);

/* Waits until no thread is in the handlers. */
farside_status_t fs_dispatch_await_idle(void);

void fs_quiesce_setup(void);

#endif
