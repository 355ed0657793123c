/* The sender's side of a payload that stays with it until the target is ready. */
#ifndef FS_AM_RENDEZVOUS_H
#define FS_AM_RENDEZVOUS_H

#include "am/exchange.h"
#include "datatype/type.h"
#include "link/request.h"
#include "link/stream.h"

struct fs_rendezvous {
    struct fs_task task; /* Sends the payload in records, if the target asks for that. */
    struct fs_list node;
    struct fs_exchange *exchange;
    enum fs_channel channel;
    uint32_t id;
    struct fs_stream payload; /* Its type is retained. */
    struct fs_offer offer;
    struct farside_request *request; /* If it has failed, the buffer may be gone. */
    void *copy;                      /* What stands in for the buffer, without a request. */
};

void fs_rendezvous_setup(void);

/* Without a request, it copies the payload. The caller then sends the message that announces it. */
farside_status_t fs_rendezvous_create(struct fs_exchange *exchange, enum fs_channel channel,
                                      const void *buffer, const struct fs_layout *layout,
                                      struct farside_request *request,
                                      struct fs_rendezvous **created);

void fs_rendezvous_destroy(struct fs_rendezvous *rendezvous);
void fs_rendezvous_clear(struct fs_exchange *exchange);

#endif
