/*
 * The raw limit between hosts: one round trip on a busy-polled TCP socket, which carries the case's
 * data one way and a word the other. Each rank uses only an address that it has itself, and one
 * that the other rank gave it.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench.h"

#define MAX_ADDRESSES 16
#define CONNECT_SECONDS 3

struct host {
    char name[256];
    uint32_t addresses[MAX_ADDRESSES]; /* IPv4, in host order, and 0 where unused. */
};

static struct host this_host(void)
{
    struct host host = {0};
    gethostname(host.name, sizeof host.name - 1);
    struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) != 0)
        return host;

    size_t count = 0;
    for (struct ifaddrs *at = interfaces; at != NULL && count < MAX_ADDRESSES; at = at->ifa_next) {
        if (at->ifa_addr != NULL && at->ifa_addr->sa_family == AF_INET &&
            (at->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP)
            host.addresses[count++] = ntohl(((struct sockaddr_in *)at->ifa_addr)->sin_addr.s_addr);
    }
    freeifaddrs(interfaces);
    return host;
}

/* Loopback on one host. Else the two different addresses with the longest common prefix, or 0. */
static uint32_t choose_address(const struct host hosts[2], int rank)
{
    if (memcmp(&hosts[0], &hosts[1], sizeof hosts[0]) == 0)
        return INADDR_LOOPBACK;

    uint32_t chosen = 0;
    uint32_t least = UINT32_MAX;
    for (size_t i = 0; i < MAX_ADDRESSES && hosts[0].addresses[i] != 0; i++) {
        for (size_t j = 0; j < MAX_ADDRESSES && hosts[1].addresses[j] != 0; j++) {
            uint32_t difference = hosts[0].addresses[i] ^ hosts[1].addresses[j];
            if (difference != 0 && difference < least) {
                least = difference;
                chosen = hosts[rank].addresses[rank == 0 ? i : j];
            }
        }
    }
    return chosen;
}

/* Collective: whether both ranks are `fine`. One that is not says why, from errno. */
static bool both_can(const char *what, bool fine)
{
    if (!fine)
        fprintf(stderr, "farside-bench: no TCP limit: cannot %s: %s\n", what, strerror(errno));
    return larger(!fine) == 0;
}

static bool bind_to(int fd, uint32_t address, struct sockaddr_in *bound)
{
    *bound = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(address)};
    socklen_t length = sizeof *bound;
    struct timeval timeout = {.tv_sec = CONNECT_SECONDS};
    errno = EADDRNOTAVAIL;
    return address != 0 && bind(fd, (struct sockaddr *)bound, length) == 0 &&
           getsockname(fd, (struct sockaddr *)bound, &length) == 0 &&
           setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
           setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0 &&
           setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0;
}

/* The connection inherits the listener's options. Any other caller is turned away. */
static int accept_from(int listener, const struct sockaddr_in *peer)
{
    for (;;) {
        struct sockaddr_in caller = {0};
        int fd = accept(listener, (struct sockaddr *)&caller, &(socklen_t){sizeof caller});
        if (fd < 0 ||
            (caller.sin_port == peer->sin_port && caller.sin_addr.s_addr == peer->sin_addr.s_addr))
            return fd;
        close(fd);
    }
}

int tcp_connect(int rank)
{
    struct host host = this_host();
    struct host hosts[2];
    must(farside_team_allgather(farside_team_world(), &host, sizeof host, hosts));

    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in end = {0};
    struct sockaddr_in ends[2];
    bool fine =
        both_can("bind a socket", fd >= 0 && bind_to(fd, choose_address(hosts, rank), &end) &&
                                      (rank == 0 || listen(fd, 4) == 0));
    must(farside_team_allgather(farside_team_world(), &end, sizeof end, ends));
    fine = fine && both_can("connect", rank == 1 || connect(fd, (struct sockaddr *)&ends[1],
                                                            sizeof ends[1]) == 0);
    if (fine && rank == 1) {
        int listener = fd;
        fd = accept_from(listener, &ends[0]);
        close(listener);
    }
    if (fine && both_can("accept", fd >= 0))
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}

static void transfer(int fd, bool sends, char *data, size_t bytes)
{
    for (unsigned turn = 0; bytes > 0; turn++) {
        ssize_t moved = sends ? send(fd, data, bytes, MSG_DONTWAIT | MSG_NOSIGNAL)
                              : recv(fd, data, bytes, MSG_DONTWAIT);
        if (moved > 0) {
            data += moved;
            bytes -= (size_t)moved;
        } else if (moved == 0) {
            fail("the other rank closed the TCP connection");
        } else if (errno != EAGAIN && errno != EINTR) {
            fail("the TCP connection failed: %s", strerror(errno));
        }
        spin(turn);
    }
}

static void round_trip(struct trial *trial)
{
    size_t bytes = trial->shape.rows * trial->shape.bytes;
    bool reads = trial->of->effect == READS;
    bool asks = trial->session->rank == 0;
    for (uint64_t i = trial->iterations; i > 0; i--) {
        transfer(trial->session->socket, asks, trial->buffer, reads ? WORD : bytes);
        transfer(trial->session->socket, !asks, trial->buffer, reads ? bytes : WORD);
    }
}

const struct limit limit_tcp = {"TCP round trip", round_trip, true};
