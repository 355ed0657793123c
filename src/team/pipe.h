/*
 * Messages from one member of a team to another, which arrive in order. A failure breaks the team.
 *
 * The first FS_PIPE_EAGER bytes of a message leave at once, and are buffered at the receiver until
 * it expects them. The rest leaves only once the receiver has said that it does, and goes straight
 * into its buffer. The agreement that starts each collective keeps a sender from getting more than
 * a few messages ahead, so the backlog is bounded whatever their length.
 */
#ifndef FS_TEAM_PIPE_H
#define FS_TEAM_PIPE_H

#include "team/team.h"

#define FS_PIPE_EAGER FS_MIB

/* A message of up to this many bytes travels in one record. */
#define FS_PIPE_SHORT 2048

/* A message that is expected. Until it is closed, the home context guards it and its buffer. */
struct fs_inflow {
    struct fs_list node;
    struct farside_team *team;
    int from;
    uint32_t tag;
    char *data;
    size_t received, capacity;
    bool is_short; /* It ends with its first record. */
    bool overrun;
};

struct fs_link;

void fs_pipe_setup(void);

/* Sends the bytes from `start` up to `end` of a message, whose earlier bytes have been sent. */
farside_status_t fs_pipe_send_part(struct farside_team *team, int to, const void *message,
                                   size_t start, size_t end);

/* A long message waits for its receiver, so ranks that send in a circle must first expect. */
static inline farside_status_t fs_pipe_send(struct farside_team *team, int to, const void *message,
                                            size_t bytes)
{
    return fs_pipe_send_part(team, to, message, 0, bytes);
}

/* Lets the next message from `from`, of exactly `bytes` bytes, land in `data`. Always close it. */
farside_status_t fs_pipe_expect(struct fs_inflow *inflow, struct farside_team *team, int from,
                                void *data, size_t bytes);

/* Waits until the first `bytes` bytes have landed. */
farside_status_t fs_pipe_await(struct fs_inflow *inflow, size_t bytes);

/* Nothing lands in the buffer after this. */
void fs_pipe_close(struct fs_inflow *inflow);

/* Expects a message, awaits all of it, and closes it. */
farside_status_t fs_pipe_receive(struct farside_team *team, int from, void *data, size_t bytes);

/* Sends one message and receives another. Either may be empty, and then does not travel. */
farside_status_t fs_pipe_trade(struct farside_team *team, int to, const void *message, size_t bytes,
                               int from, void *data, size_t expected_bytes);

/* Sends a message of one byte, without waiting. It needs the home context. */
void fs_pipe_post_byte(const struct farside_team *team, struct fs_link *link);

/* The same as fs_pipe_receive(), for a message of 1 to `capacity` bytes, which is at most
 * FS_PIPE_SHORT. */
farside_status_t fs_pipe_receive_short(struct farside_team *team, int from, void *data,
                                       size_t capacity);

#endif
