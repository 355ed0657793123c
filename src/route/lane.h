/*
 * A lane is the origin's end of one view's traffic to one target. The target's end is an inbox. The
 * view's context guards all of this.
 *
 * The target runs a lane's records in order, and answers its questions in that order. So any answer
 * confirms all that was sent before its question. Questions are numbered from 1.
 */
#ifndef FS_ROUTE_LANE_H
#define FS_ROUTE_LANE_H

#include "link/offer.h"
#include "link/request.h"
#include "node/cross.h"
#include "route/lone.h"
#include "route/protocol.h"
#include "route/route.h"

/* What a question costs the target to keep, beyond the data of its answer. */
#define FS_QUESTION_CHARGE 64

/* The room for a lane's answers over a network, which should fill the pipe. */
#define FS_NETWORK_ROOM (2 * FS_MIB)

/* A question that has not been answered in full. */
struct fs_question {
    struct fs_question *next;
    char *buffer;
    size_t position, left;   /* In the packed form of `layout`; or in `buffer`, without a type. */
    struct fs_layout layout; /* Its type is retained. */
    size_t charge;
    struct farside_request *request;
    struct fs_offer offer; /* The answer withdraws it. */
};

/* Only lane.c and the functions below write this. */
struct fs_questions {
    uint64_t asked, answered;
    struct fs_question *first, *last, *spare;
    size_t room;          /* How much more the answers may take at the target. */
    struct fs_list tasks; /* Of fs_lane_task, oldest first. */
};

/* Each due is the number of the answer that settles something. Only order.h and order.c use it. */
struct fs_dues {
    uint64_t write; /* Confirms the last record that changes anything. */
    uint64_t grant; /* Grants the claim. */
    uint64_t copy;  /* Ends the last copy that later records could overtake. */
    uint64_t trail; /* Confirms the records that nothing may overtake. */
    size_t parked;  /* What the target may be keeping back until the grant. */
    size_t unflushed_puts;
    uint32_t link_trails;      /* The link's `trails`, when the lane last looked. */
    bool unflushed, unordered; /* A record has written since the last flush, or the last order. */
};

/* Only transfer.c and keys.c write this. */
struct fs_transfers {
    struct fs_list list; /* Oldest first. */
    uint64_t begun;
    size_t count;
    struct fs_remote_key *key;    /* To the whole segment. */
    struct fs_endpoint *endpoint; /* That key's, or its leases'. Null if it has had neither. */
    uint64_t shift;               /* What the segment's real address is beyond its `base`. */
    bool has_asked_for_key;
    struct fs_flights *flights; /* Those that a device carries, for device.c. It may be null. */
};

/* Only tenant.c uses this. */
struct fs_tenancy {
    void *tree; /* Of fs_lease. */
    struct fs_list recalled;
    unsigned misses;  /* Since it last asked. */
    uint8_t refusals; /* In a row. */
    bool is_asking;
};

/* Only cross.c uses this. */
struct fs_lane_race {
    struct fs_race race;
    uint8_t repeats; /* The copies that may still share its latest turn. */
};

#define FS_LANE_RACES 7

struct fs_lane {
    struct fs_link *link;
    struct farside_win *view;
    uint32_t id;
    int rank;
    struct fs_lone lone;
    struct fs_questions questions;
    struct fs_dues dues;
    struct fs_transfers transfers;
    struct fs_tenancy tenancy;
    size_t loans; /* Transfers and offers that use the application's buffers in place. */

    struct fs_error *error;                      /* A refusal, for the next flush to report. */
    uint64_t holders;                            /* Of the target's lock, when it last said. */
    struct fs_lane_race races[2][FS_LANE_RACES]; /* For cross.c: of gets, and of puts. */
    struct fs_pulse pulse;                       /* These three are for it too. */
    unsigned stalls;
    bool is_peer_busy; /* When last asked, and not with this lane's records. */

    bool is_stirred; /* It is in `busy`, and among the `busy_lanes` of a segment with shortcuts. */
    struct fs_list in_busy;
    uint64_t swept; /* The newest sweep that has nothing more to wait for here. */
};

/* A view's lanes, which are made on first use. */
struct fs_lanes {
    struct fs_list busy; /* Those that may have something to complete or report. */
    uint64_t sweeps;     /* Counts the calls that have completed all of them. */
    struct fs_map by_rank;
};

/* A task that may ask questions as it goes. */
struct fs_lane_task {
    struct fs_task task;
    struct fs_list in_lane;
};

void fs_lanes_setup(void);
void fs_lanes_destroy(struct farside_win *view);

/* Null if the view has sent nothing to `rank`. */
static inline struct fs_lane *fs_lane_find(const struct farside_win *view, int rank)
{
    FS_ASSERT_HELD(&view->context->lock);
    return view->lanes != NULL ? fs_map_find(&view->lanes->by_rank, rank) : NULL;
}

/* A walk over the view's lanes. */
static inline struct fs_map_walk fs_lanes_walk(const struct farside_win *view)
{
    return view->lanes != NULL ? fs_map_walk(&view->lanes->by_rank) : (struct fs_map_walk){0};
}

/* The lane that a record names, or null. */
struct fs_lane *fs_lane_by_id(const struct fs_link *link, uint32_t id);

farside_status_t fs_lane_open(struct farside_win *view, int rank, struct fs_lane **opened);

static inline farside_status_t fs_lane_to(struct farside_win *view, int rank, struct fs_lane **lane)
{
    *lane = fs_lane_find(view, rank);
    return FS_LIKELY(*lane != NULL) ? FARSIDE_OK : fs_lane_open(view, rank, lane);
}

static inline const struct fs_segment *fs_lane_segment(const struct fs_lane *lane)
{
    return fs_view_segment(lane->view, lane->rank);
}

/* Adds a record whose body names the lane's window and this rank. */
void fs_lane_post_name(struct fs_lane *lane, enum fs_kind kind);

void fs_lane_stir(struct fs_lane *lane);

/* Notes that the lane may have something to complete or report. */
static inline void fs_lane_touch(struct fs_lane *lane)
{
    if (FS_UNLIKELY(!lane->is_stirred))
        fs_lane_stir(lane);
}

/* Takes that back if it has nothing, and returns whether that is so. */
bool fs_lane_rest(struct fs_lane *lane);

/* The `issue` of a route that uses lanes: it runs `carry` with the context locked. */
static inline FS_ALWAYS_INLINE farside_status_t
fs_lane_issue(struct farside_win *view, struct fs_operation *operation,
              farside_status_t (*carry)(struct fs_lane *lane, struct fs_operation *operation))
{
    struct fs_lane *lane;
    fs_lock(&view->context->lock);
    farside_status_t status = fs_lane_to(view, operation->rank, &lane);
    if (FS_LIKELY(status == FARSIDE_OK))
        status = carry(lane, operation);
    if (operation->request != NULL)
        fs_request_hand_over(&operation->request, status);
    fs_unlock(&view->context->lock);
    return status;
}

fs_request_attender fs_lane_attend;

/* Makes the operation's request if it wants one. It returns false if memory has run out. */
static inline bool fs_lane_make_request(struct fs_lane *lane, struct fs_operation *operation)
{
    if (!operation->wants_request || operation->request != NULL)
        return true;
    operation->request = fs_request_new(lane->view->context, fs_lane_attend, lane);
    return operation->request != NULL;
}

/* ---- Questions ------------------------------------------------------------------------------ */

/* Makes sure that the next fs_lane_ask() has memory. */
static inline bool fs_lane_can_ask(struct fs_lane *lane)
{
    if (FS_UNLIKELY(lane->questions.spare == NULL))
        lane->questions.spare = calloc(1, sizeof *lane->questions.spare);
    return lane->questions.spare != NULL;
}

/* Notes a record whose answer brings `bytes` bytes for `buffer`. The request may be null. */
static inline struct fs_question *fs_lane_ask(struct fs_lane *lane, void *buffer, size_t bytes,
                                              size_t charge, struct farside_request *request)
{
    struct fs_questions *questions = &lane->questions;
    struct fs_question *question = questions->spare;
    FS_ASSERT(charge <= questions->room);
    questions->spare = question->next;
    question->next = NULL;
    question->buffer = buffer;
    question->position = 0;
    question->left = bytes;
    question->layout.type = NULL;
    question->charge = charge;
    question->request = fs_request_hold(request);
    question->offer.registration = NULL;

    *(questions->first == NULL ? &questions->first : &questions->last->next) = question;
    questions->last = question;
    questions->asked++;
    questions->room -= charge;
    fs_lane_touch(lane);
    return question;
}

/*
 * Follows a question whose answer is `work` bytes of work. Questions are short, so a batch holds
 * many. A neighbour gets it after each packet's worth of answers, so that both ranks work at once.
 */
static inline void fs_lane_pace_questions(struct fs_lane *lane, size_t work)
{
    const size_t room = lane->questions.room;
    if (room / FS_PACKET_MIN != (room + work) / FS_PACKET_MIN && lane->link->has_cheap_packets)
        fs_link_ship(lane->link);
}

/* Adds a flush to the lane. It never waits. */
farside_status_t fs_lane_ask_for_flush(struct fs_lane *lane);

/* Withdraws the offers of a lane whose target will never answer. */
void fs_lane_withdraw_offers(struct fs_lane *lane);

/* Runs a task on the RMA channel, and waits until it has finished. */
farside_status_t fs_lane_run(struct fs_lane *lane, struct fs_lane_task *task);

/* Returns the refusal that the lane has kept, if there is one, and forgets it. */
farside_status_t fs_lane_report(struct fs_lane *lane);

/* A wait on a lane. The waiter's own struct starts with this. */
struct fs_lane_wait {
    struct fs_window_wait wait;
    struct fs_lane *lane;
};

/* As fs_window_wait(). Until the lane's claim is granted, it says that it waits for the lock. */
farside_status_t fs_lane_wait(struct fs_lane_wait *wait, bool (*done)(struct fs_wait *wait));

#endif
