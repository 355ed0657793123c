/*
 * A turn is one call of fs_dispatch(). In a burst, most messages are twins of the one before: they
 * have its sender, its handler and its lengths. Those need not be decoded or checked again, and one
 * of Farside's own handlers may take them by itself.
 */
#ifndef FS_AM_TURN_H
#define FS_AM_TURN_H

#include "am/dispatch.h"
#include "am/pile.h"

struct fs_turn {
    farside_message_t message; /* The one that is running. */
    struct fs_parcel *parcel;  /* Its parcel, which is out of its list meanwhile. */
    size_t room;               /* Of its record, if it is a short one. */

    uint64_t ran, next_look, end;
    unsigned look_gap; /* Starts small, so that a few slow handlers end the turn too. */
    bool over;
    bool is_wary; /* Only the handlers may run that are for any thread. */
};

static inline void fs_turn_count(struct fs_turn *turn, unsigned handler)
{
    turn->ran++;
    if (handler >= FARSIDE_HANDLERS)
        fs_pages[handler / FS_PAGE_HANDLERS].ran++;
}

/* Makes the running message its twin, if that is next and the dispatcher has nothing to decide. */
static inline bool fs_turn_take_twin(const farside_message_t *message)
{
    struct fs_turn *turn = (struct fs_turn *)message;
    struct fs_parcel *parcel = turn->parcel;
    const char *next = parcel->data + parcel->taken;
    if (parcel->taken == parcel->used || turn->ran >= turn->next_look || fs_pile.overflowed ||
        memcmp(next, next - turn->room, sizeof(struct fs_record_header)) != 0)
        return false;

    parcel->taken += turn->room;
    turn->message.header = (const char *)message->header + turn->room;
    turn->message.payload = (char *)message->payload + turn->room;
    fs_turn_count(turn, message->handler);
    return true;
}

#endif
