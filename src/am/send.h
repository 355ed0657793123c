/* The general way to send an active message. */
#ifndef FS_AM_SEND_H
#define FS_AM_SEND_H

#include "am/exchange.h"
#include "datatype/type.h"

/* What the caller has passed. */
struct fs_sending {
    const char *call;
    struct fs_context *context;
    int rank;
    unsigned handler;
    const void *header;
    size_t header_bytes;
    const void *payload;
    farside_layout_t layout;
    farside_request_t **request;
    bool *sent;                 /* Not null for a try. */
    struct fs_long_head landed; /* Its form is 0 unless the payload is in a window. */
};

/* Checks the arguments and that the target is not lost, and gives the payload's layout. */
farside_status_t fs_send_check(const struct fs_sending *sending, struct fs_layout *layout);

/* Sends what has passed that check, and sets the caller's outputs. */
farside_status_t fs_send_checked(const struct fs_sending *sending, const struct fs_layout *layout);

#endif
