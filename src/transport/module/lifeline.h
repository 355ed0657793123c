/*
 * Sees a peer die. libfabric, and UCX on verbs, treat a dead peer as a busy one, for ever. So where
 * the device has an IP address, a port listens on a TCP socket and never accepts. Peers connect and
 * never send. The kernel resets them when the process ends.
 *
 * This is a best effort. A lifeline that can't be set up is left out, and proves nothing.
 */
#ifndef FS_TRANSPORT_MODULE_LIFELINE_H
#define FS_TRANSPORT_MODULE_LIFELINE_H

#include <netinet/in.h>

#include "base/util.h"

/* The family is AF_UNSPEC for a port that has no listener. */
union fs_lifeline_address {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
};

/* A port's. A descriptor that is not open is -1. */
struct fs_lifelines {
    int listener;
    int events; /* Readable when a lifeline has ended. */
    union fs_lifeline_address address;
};

#define FS_LIFELINES_CLOSED ((struct fs_lifelines){.listener = -1, .events = -1})

enum fs_lifeline_state {
    FS_LIFELINE_UNKNOWN,
    FS_LIFELINE_REFUSED, /* The peer was dead already, or a firewall is in the way. */
    FS_LIFELINE_BROKEN   /* The peer was there, and is gone. */
};

/* An endpoint's. */
struct fs_lifeline {
    int fd;
    enum fs_lifeline_state state;
};

/* Listens at the IP address of `host`. With any other kind of address, it does nothing. */
void fs_lifelines_open(struct fs_lifelines *lifelines, const struct sockaddr *host);
void fs_lifelines_close(struct fs_lifelines *lifelines);

/* Closes and returns a lifeline that has ended, or returns null. It takes a system call. */
struct fs_lifeline *fs_lifelines_next_ended(struct fs_lifelines *lifelines);

void fs_lifeline_open(struct fs_lifelines *lifelines, const union fs_lifeline_address *peer,
                      struct fs_lifeline *lifeline);
void fs_lifeline_close(struct fs_lifelines *lifelines, struct fs_lifeline *lifeline);

#endif
