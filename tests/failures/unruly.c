/*
 * A driver that does all that driver.h allows to make life hard. It wraps the real module that
 * UNRULY_DRIVER names, holds packets back at random, which reorders them, and refuses buffers.
 * The script `unruly` puts it in the real one's place.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "transport/driver.h"

#define MOST_PORTS 256
#define MOST_HELD 64

#define HOLD_ONE_IN 4
#define HOLD_NS 50000
#define LONG_HOLD_ONE_IN 512
#define LONG_HOLD_NS 3000000
#define REFUSE_ONE_IN 16
#define REFUSAL_NS 30000

struct held {
    uint64_t until;
    size_t bytes;
    char packet[];
};

struct mischief {
    struct fs_port *_Atomic port;
    struct fs_receiver receiver;
    uint64_t random;
    uint64_t refuses_until; /* 0 once the caller has been told to try again. */
    struct held *held[MOST_HELD];
    size_t held_count;
    uint64_t delayed, overtaken, refused;
};

static const struct fs_services *services;
static const struct fs_driver *real;
static struct fs_driver wrapper;
static struct mischief mischiefs[MOST_PORTS];
static atomic_size_t ports_opened;

static struct mischief *mischief_of(const struct fs_port *port)
{
    struct mischief *mischief = mischiefs;
    while (atomic_load(&mischief->port) != port)
        mischief++;
    return mischief;
}

static uint64_t below(struct mischief *mischief, uint64_t limit)
{
    mischief->random = fs_hash(mischief->random, 1);
    return mischief->random % limit;
}

static void deliver(struct mischief *mischief, const void *packet, size_t bytes)
{
    mischief->overtaken += mischief->held_count > 0;
    mischief->receiver.packet(mischief->receiver.arg, packet, bytes);
}

static void on_packet(void *arg, const void *packet, size_t bytes)
{
    struct mischief *mischief = arg;
    bool holds = mischief->held_count < MOST_HELD && below(mischief, HOLD_ONE_IN) == 0;
    struct held *held = holds ? malloc(sizeof *held + bytes) : NULL;
    if (held == NULL) {
        deliver(mischief, packet, bytes);
        return;
    }
    uint64_t longest = below(mischief, LONG_HOLD_ONE_IN) == 0 ? LONG_HOLD_NS : HOLD_NS;
    *held = (struct held){fs_now_ns() + below(mischief, longest), bytes};
    memcpy(held->packet, packet, bytes);
    mischief->held[mischief->held_count++] = held;
    mischief->delayed++;
}

static void on_failure(void *arg, void *owner, farside_status_t status, const char *reason)
{
    const struct mischief *mischief = arg;
    mischief->receiver.failure(mischief->receiver.arg, owner, status, reason);
}

/* It claims to have work while it owes any, since no descriptor would tell of that. */
static bool progress(struct fs_port *port)
{
    struct mischief *mischief = mischief_of(port);
    bool worked = real->progress(port) || mischief->refuses_until != 0 || mischief->held_count > 0;
    uint64_t now = fs_now_ns();
    if (now >= mischief->refuses_until)
        mischief->refuses_until = 0;
    for (size_t i = mischief->held_count; i-- > 0;) {
        struct held *held = mischief->held[i];
        if (now >= held->until) {
            mischief->held[i] = mischief->held[--mischief->held_count];
            deliver(mischief, held->packet, held->bytes);
            free(held);
        }
    }
    return worked;
}

static bool arm(struct fs_port *port)
{
    const struct mischief *mischief = mischief_of(port);
    return mischief->refuses_until == 0 && mischief->held_count == 0 && real->arm(port);
}

static void *lend(struct fs_endpoint *endpoint, size_t least, size_t *capacity)
{
    struct mischief *mischief = mischief_of(endpoint->port);
    if (mischief->refuses_until == 0 && below(mischief, REFUSE_ONE_IN) == 0)
        mischief->refuses_until = fs_now_ns() + below(mischief, REFUSAL_NS);
    mischief->refused += mischief->refuses_until != 0;
    return mischief->refuses_until == 0 ? real->lend(endpoint, least, capacity) : NULL;
}

static farside_status_t open_port(struct fs_domain *domain, const struct fs_receiver *receiver,
                                  struct fs_port **port)
{
    size_t index = atomic_fetch_add(&ports_opened, 1);
    if (index >= MOST_PORTS)
        abort();
    struct mischief *mischief = &mischiefs[index];
    mischief->receiver = *receiver;
    mischief->random = fs_now_ns();
    farside_status_t status =
        real->open_port(domain, &(struct fs_receiver){on_packet, on_failure, mischief}, port);
    if (status == FARSIDE_OK)
        atomic_store(&mischief->port, *port);
    return status;
}

static void close_port(struct fs_port *port)
{
    struct mischief *mischief = mischief_of(port);
    if (mischief->delayed > 0 && mischief->overtaken > 0 && mischief->refused > 0)
        fprintf(stderr, "unruly: rank %d delayed %lu packets, let %lu overtake, and refused %lu\n",
                services->rank, (unsigned long)mischief->delayed,
                (unsigned long)mischief->overtaken, (unsigned long)mischief->refused);
    while (mischief->held_count > 0)
        free(mischief->held[--mischief->held_count]);
    atomic_store(&mischief->port, NULL);
    real->close_port(port);
}

static farside_status_t open_domain(const struct fs_services *given, struct fs_domain **domain)
{
    const char *path = getenv("UNRULY_DRIVER");
    void *module = path != NULL ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    const struct fs_driver *entry = module != NULL ? dlsym(module, FS_DRIVER_SYMBOL) : NULL;
    if (entry == NULL) {
        given->error("UNRULY_DRIVER does not name a driver");
        return FARSIDE_ERR_UNREACHABLE;
    }
    services = given;
    farside_status_t status = entry->open(given, domain);
    if (status != FARSIDE_OK)
        return status;

    real = (*domain)->driver;
    wrapper = *real;
    wrapper.open_port = open_port;
    wrapper.close_port = close_port;
    wrapper.lend = lend;
    wrapper.progress = progress;
    wrapper.arm = arm;
    (*domain)->driver = &wrapper;
    return FARSIDE_OK;
}

static void close_domain(struct fs_domain *domain)
{
    real->close(domain);
}

const struct fs_driver fs_driver_module = {
    .abi = FS_DRIVER_ABI, .open = open_domain, .close = close_domain, .open_port = open_port};
