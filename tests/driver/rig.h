/*
 * What the conformance tests share. They load the module that DRIVER_MODULE names, and play both
 * sides with ports of one process, so a side is "stopped" by not making progress on it.
 */
#ifndef TESTS_DRIVER_RIG_H
#define TESTS_DRIVER_RIG_H

#include <criterion/criterion.h>

#include "transport/driver.h"

#define ASSERT_OK(call) cr_assert_eq((call), FARSIDE_OK, "%s: %s", #call, last_error())

/* Makes progress on every side that this thread runs, and fails the test if it takes too long. */
#define AWAIT(condition)                                                                           \
    do {                                                                                           \
        for (uint64_t since_ = fs_now_ns(); !(condition); turn())                                  \
            check_patience(since_, #condition);                                                    \
    } while (0)

/* A packet is this, and then the pattern of its number. */
struct label {
    uint32_t number, bytes;
};

#define MAX_NUMBER 32768

struct side {
    struct fs_port *port;
    struct side *next;
    bool stopped, in_progress;

    unsigned packets;
    bool seen[MAX_NUMBER];
    void (*on_packet)(struct side *side, struct label label);
    void *arg;

    unsigned failures;
    void *failed_owner;
    farside_status_t failure;
};

/* Counts the operations that share it. */
struct tally {
    struct fs_completion completion;
    unsigned done, failed;
};

#define TALLY ((struct tally){.completion = {count_completion}})
void count_completion(struct fs_completion *completion, farside_status_t status);

extern const struct fs_driver *driver;
extern struct fs_domain *domain;
extern const struct fs_capabilities *can;

void open_driver(void);
/* Closes this thread's sides first. */
void close_driver(void);
const char *last_error(void);
/* Whether DRIVER_EXTRAS has the word: rma, atomics, offload, wake, death or copies. */
bool expects(const char *extra);

struct side *open_side(void);
void close_side(struct side *side);
/* The endpoint's owner is `to`. */
struct fs_endpoint *connect_sides(struct side *from, struct side *to);

bool progress_side(struct side *side);
void turn(void);
void check_patience(uint64_t since, const char *what);
/* Sleeps as a progress thread does, until the port may have work. Fails on a lost wake-up. */
void sleep_on(const struct side *side);

/* The first bytes of an endless pattern, which lasts. It differs for nearby numbers. */
const unsigned char *pattern(uint32_t number);
#define PATTERN_BYTES (4 * FS_MIB)

/* Returns false if the driver lends no buffer. `head` counts the label. */
bool try_send(struct fs_endpoint *endpoint, uint32_t number, size_t head, size_t tail,
              struct tally *tally);
void send_packet(struct fs_endpoint *endpoint, uint32_t number, size_t head, size_t tail,
                 struct tally *tally);
/* Sends the largest packets, with tails if there is a tally, until no more go. Counts them. */
unsigned fill_up(struct fs_endpoint *endpoint, struct tally *tally);

#endif
