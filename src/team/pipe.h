/*
 * Bytes from one member of a team to another. Those between two members of one team arrive in
 * order, and wait at the receiver until it asks. A failure breaks the team.
 */
#ifndef FS_TEAM_PIPE_H
#define FS_TEAM_PIPE_H

#include "team/team.h"

/* A message of up to this many bytes travels in one piece. */
#define FS_PIPE_PIECE 2048

void fs_pipe_setup(void);

farside_status_t fs_pipe_send(struct farside_team *team, int to, const void *data, size_t bytes);

/* Receives one message of exactly `bytes` bytes, which is not 0. */
farside_status_t fs_pipe_receive(struct farside_team *team, int from, void *data, size_t bytes);

/* Receives one message of one piece, whose length is from 1 to `capacity`. */
farside_status_t fs_pipe_receive_piece(struct farside_team *team, int from, void *data,
                                       size_t capacity);

#endif
