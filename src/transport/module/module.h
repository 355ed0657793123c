/* What a network driver has in place of src/base, which it is not linked to. */
#ifndef FS_TRANSPORT_MODULE_MODULE_H
#define FS_TRANSPORT_MODULE_MODULE_H

#include <netinet/in.h>

#include "transport/driver.h"

/*
 * Linux sends a stream in pieces of just under 64 KiB, and each costs several microseconds
 * however little it holds. So a full packet on TCP is a whole number of those, with
 * room for headers at any MTU.
 */
#define FS_NET_TCP_PIECE (60 * FS_KIB)
#define FS_NET_TCP_PACKET (2 * FS_NET_TCP_PIECE)
#define FS_NET_TCP_TAIL (3 * FS_NET_TCP_PIECE)
_Static_assert(FS_NET_TCP_PACKET <= FS_PACKET_MAX, "a link takes the whole of a lent buffer");

/* Marks the one symbol that a module exports. */
#define FS_NET_EXPORT __attribute__((visibility("default")))

/* Set by the driver's open(), before anything else of the module runs. */
extern FS_HIDDEN struct fs_services fs_net_services;

/* As FS_FAIL and FS_FAIL_MEMORY. */
#define FS_NET_FAIL(status, ...) (fs_net_services.error(__VA_ARGS__), (status))
#define FS_NET_FAIL_MEMORY(what) FS_NET_FAIL(FARSIDE_ERR_NO_MEMORY, "out of memory for %s", (what))

/* Equal in processes that can reach each other through the loopback interface. */
uint64_t fs_net_host_id(void);

/*
 * Finds an IPv4 address of the interface that belongs to a port of a verbs adapter: IPoIB, or the
 * Ethernet under RoCE. Leaves `address` alone if there is none.
 */
void fs_net_find_address(const char *adapter, const char *port, struct sockaddr_in *address);

/* Whether a verbs device is Omni-Path's or its forerunner's, on which verbs are a slow emulation.
 */
bool fs_net_is_omni_path(const char *device);

/* The number that a file of sysfs starts with, or 0. */
double fs_net_read_number(const char *path);

uint64_t fs_net_hash_text(const char *text);

/*
 * Ends the message about a failed registration: names the limit on locked memory, or is empty if
 * there is none. It lasts until this thread's next call.
 */
const char *fs_net_lock_limit(void);

/*
 * Whether this process may lock enough memory to use an adapter at all. If not, it warns that
 * `device` goes unused. Asking first matters: without its buffers, UCX retries for ever.
 */
bool fs_net_may_use_adapter(const char *device);

/*
 * Fills in the costs of a network adapter from its link speed, or 0 if that is unknown, and from
 * `offload`. They are typical figures, not measured ones.
 */
void fs_net_estimate_fabric(double gigabits, struct fs_capabilities *capabilities);

#endif
