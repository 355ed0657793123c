/*
 * farside-bench times cases on two ranks, each beside its raw limit: the same work with no library
 * in the way. A case is a function and a row of `cases`. The row says which bytes the function
 * changes, and how, and from that the harness makes the window and checks the data of every round.
 */
#ifndef BENCH_H
#define BENCH_H

#include <farside.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIB ((size_t)1 << 20)
#define WORD sizeof(uint64_t)
#define MAX_ROUNDS 999
#define LANES 2 /* The contexts of a threaded case. */

/* Rows of `bytes` bytes, `stride` apart at the target and packed at the origin. */
struct shape {
    size_t bytes, rows, stride;
};

/* The order in which a scattered case visits its rows. The factor is odd, so it visits them all. */
#define SCATTERED_ROWS 1024
static inline size_t scattered_row(size_t visit)
{
    return visit * 389 % SCATTERED_ROWS;
}

/* What one iteration does to the shape. */
enum effect {
    NOTHING,
    WRITES,
    READS,
    SUMS,  /* It adds the origin's doubles. */
    COUNTS /* It adds 1 to a 64-bit integer, which starts at 0. */
};

enum traffic {
    ONE_WAY,   /* Rank 0 works on rank 1, which waits in a barrier. */
    BOTH_WAYS, /* Each rank works on the other. */
    CONTENDED  /* Both ranks work on rank 1. */
};

/* What lasts for the whole run. */
struct session {
    int rank;
    farside_flavor_t flavor;
    bool quick;
    unsigned rounds;
    uint64_t round_ns;
    farside_route_t route; /* To the other rank. */
    char driver[16];
    /* For the limits that take both ranks: memory where they share a node, or else a socket. */
    farside_win_t *shared_win;
    void *shared;
    int socket;
};

/* One case at one size. */
struct trial {
    const struct session *session;
    const struct bench_case *of;
    struct shape shape;
    farside_win_t *win;
    farside_ctx_t *contexts[LANES]; /* Null unless the case is threaded. */
    farside_win_t *views[LANES];
    int target;
    uint64_t disp;        /* Of the shape, at the target. */
    farside_type_t *type; /* The shape as doubles, if it has a stride. */
    char *memory;         /* This rank's part of the window. */
    char *buffer;         /* The packed source or result. */
    char *scratch;        /* As long as `memory`. */
    char *raw;            /* The target of a limit: the real one if it is mapped, else `scratch`. */
    uint64_t iterations;  /* What the round is to do, or what a probe did. */
    bool wrong;           /* Set by a case that fetches a wrong value. */
};

struct limit {
    const char *name;
    void (*run)(struct trial *trial);
    bool both_ranks;
};

struct bench_case {
    const char *name, *summary;
    /* One of these: `run` is timed, or `probe` runs on both ranks and the larger figure counts. */
    void (*run)(struct trial *trial);
    double (*probe)(struct trial *trial);
    const char *unit; /* Null for nanoseconds. */
    struct shape shape;
    enum effect effect;
    enum traffic traffic;
    bool own_epochs; /* Otherwise it runs inside lock_all. */
    bool per_row;    /* The figure is the time for one row. */
    bool halved;     /* An iteration is a round trip, and the figure is one way. */
    bool threaded;   /* It runs only when named, since it raises the whole run's thread level. */
    bool sweeps;
    const struct limit *limit; /* On one node. Between hosts, it is `limit_tcp`. */
};

struct result {
    const struct bench_case *of;
    size_t bytes;
    double value;
    const struct limit *limit; /* Null if there is none, or it was not asked for. */
    double limit_value;
};

/* cases.c. The table ends with a null name. */
extern const struct bench_case cases[];

/* messages.c */
void message_ping_pong(struct trial *trial);
void message_stream(struct trial *trial);
void signal_ping_pong(struct trial *trial);
void flag_ping_pong(struct trial *trial);

/* packing.c */
void put_gathered(struct trial *trial);
void put_packed_by_hand(struct trial *trial);

/* threads.c */
void put_on_one_thread(struct trial *trial);
void put_on_two_threads(struct trial *trial);

/* probes.c */
double probe_memory(struct trial *trial);
double probe_idle_in_barrier(struct trial *trial);
double probe_idle_asleep(struct trial *trial);

/* limits.c */
extern const struct limit limit_store, limit_scatter, limit_memcpy, limit_sum, limit_strided,
    limit_contended_add, limit_flags, limit_ping_pong;
/* One turn of a busy wait. It yields now and then, in case the ranks share a core. */
void spin(unsigned turn);

/* tcp.c */
extern const struct limit limit_tcp;
/* Collective. Returns a socket to the other rank, or -1 on both after a warning. */
int tcp_connect(int rank);

/* trial.c. All are collective. */
void session_open(struct session *session);
void session_close(struct session *session);
void trial_open(const struct session *session, const struct bench_case *of, struct shape shape,
                struct trial *trial);
void trial_close(struct trial *trial);

/* data.c */
size_t shape_span(struct shape shape);
void data_reset(struct trial *trial);
/* Whether this rank's window and buffer are as the round should have left them. */
bool data_is_right(struct trial *trial);

/* measure.c. Collective, with the same result on both ranks. */
struct result measure(const struct session *session, const struct bench_case *of,
                      struct shape shape, bool with_limit);
uint64_t now_ns(void);

/* report.c */
enum format {
    LINES,
    TABLE,
    JSON
};

struct report {
    enum format format;
    bool sizes;
    size_t results;
};

extern const char *const flavor_names[FARSIDE_FLAVOR_DYNAMIC + 1];
void report_begin(const struct report *report, const struct session *session);
void report_result(struct report *report, const struct result *result);
void report_end(const struct report *report);

/* Prints the message and exits. The launcher then ends the other rank. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

static inline void must(farside_status_t status)
{
    if (status != FARSIDE_OK)
        fail("%s: %s", farside_status_name(status), farside_last_error());
}

static inline void barrier(void)
{
    must(farside_team_barrier(farside_team_world()));
}

/* Collective: the larger of the two ranks' values. */
static inline double larger(double value)
{
    must(farside_team_allreduce(farside_team_world(), &value, 1, FARSIDE_DOUBLE, FARSIDE_OP_MAX,
                                &value));
    return value;
}

#endif
