/*
 * A turn is one run of handlers. In a burst, most messages are twins of the one before: they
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

/*
 * A short message that arrives while no other waits or runs is *lone*. It needs no parcel: the same
 * poll either runs it from here, or gives it to fs_lone_enlist().
 */
struct fs_lone_message {
    struct fs_exchange *exchange; /* Null unless there is such a message. */
    struct fs_record record;
    struct fs_turn turn; /* Its `next_look` stays 0, so it has no twins. */
    _Alignas(8) char body[256];
};

extern FS_HIDDEN struct fs_lone_message fs_lone_message;

/* Makes a lone message wait for its turn as others do. Whatever arrives behind it calls this first.
 */
static inline void fs_lone_end(void)
{
    if (FS_UNLIKELY(fs_lone_message.exchange != NULL))
        fs_lone_enlist();
}

/* Fills in what a short message's record says of it. */
static inline void fs_message_decode(farside_message_t *message, struct fs_record record)
{
    const size_t header_bytes = fs_message_header_bytes(record.id);
    message->handler = fs_message_handler(record.id);
    message->header = record.body;
    message->header_bytes = header_bytes;
    message->payload = (char *)record.body + fs_align_up(header_bytes, 8);
    message->payload_bytes = record.bytes - fs_align_up(header_bytes, 8);
}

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
    if (turn->ran >= turn->next_look || parcel->taken == parcel->used || fs_pile.overflowed)
        return false;
    const char *next = parcel->data + parcel->taken;
    if (memcmp(next, next - turn->room, sizeof(struct fs_record_header)) != 0)
        return false;

    parcel->taken += turn->room;
    turn->message.header = (const char *)message->header + turn->room;
    turn->message.payload = (char *)message->payload + turn->room;
    fs_turn_count(turn, message->handler);
    return true;
}

#endif
