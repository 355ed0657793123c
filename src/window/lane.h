/*
 * A lane is the origin's end of one view's traffic to one target. It counts completion. The
 * target's end is an inbox. In all of this, the caller holds the view's context.
 *
 * The target runs a lane's records in order, and answers those that ask in that order. So any
 * answer confirms all that was sent before its question, and grants the lock that was requested
 * before it. Questions are numbered from 1, and a "due" below is the answer that settles something.
 */
#ifndef FS_WINDOW_LANE_H
#define FS_WINDOW_LANE_H

#include "link/offer.h"
#include "link/request.h"
#include "window/window.h"

/* What a question costs the target to keep, beyond the data of its answer. */
#define FS_QUESTION_CHARGE 64

/* The body of FS_KIND_OPEN, whose id the origin has chosen. */
struct fs_open_body {
    uint32_t window; /* The target's id for it. */
    uint32_t origin; /* In the window's team. */
};

/*
 * A question that has not been answered in full. FS_KIND_DATA brings the next bytes. FS_KIND_DONE
 * ends it, with an empty body, or else with a 32-bit status and a text.
 */
struct fs_question {
    struct fs_question *next;
    char *buffer;
    size_t position, left;   /* In the packed form of `layout`; or in `buffer`, without a type. */
    struct fs_layout layout; /* Its type is retained. */
    size_t charge;
    struct farside_request *request;
    struct fs_offer offer; /* Withdrawn by the answer. */
};

/* A task that may ask questions as it goes. */
struct fs_lane_task {
    struct fs_task task;
    struct fs_list in_lane;
};

/* Calls on the driver that use the caller's buffers, for one operation. */
struct fs_transfer {
    struct fs_completion completion;
    struct fs_list node;
    struct fs_lane *lane; /* Null once the window has been freed. */
    uint64_t number;
    size_t pending;
    struct farside_request *request;
    uint64_t fetched; /* By an atomic, for `result` if that is not null. */
    void *result;
    size_t result_bytes;
};

/* A point in a lane's history. */
struct fs_mark {
    uint64_t answers, transfers;
};

enum fs_cross_verdict {
    FS_CROSS_UNKNOWN,
    FS_CROSS_ALLOWED,
    FS_CROSS_FORBIDDEN
};

struct fs_lane {
    struct fs_link *link;
    uint32_t id;
    int rank;
    struct farside_win *view;

    uint64_t asked, answered;
    struct fs_question *first, *last, *spare;
    size_t charge, charge_limit; /* Bounds the memory that answers take at the target. */

    struct fs_list tasks; /* Oldest first. */

    uint64_t write_due;  /* Confirms the last record that changes anything. */
    uint64_t grant_due;  /* Grants the lock. */
    uint64_t stream_due; /* Ends the last copy that later records may overtake. */
    uint64_t trail_due;  /* Confirms the messages that nothing may overtake. */
    size_t parked;       /* What the target may be keeping until it grants the lock. */
    bool fallible;       /* The target may have refused a write, which only a flush reports. */

    struct fs_list transfers; /* Oldest first. */
    uint64_t transfers_begun;
    size_t in_flight;      /* Calls on the driver. */
    size_t unflushed_puts; /* Native ones. */
    struct fs_remote_key *key;
    struct fs_endpoint *endpoint; /* The key's. */
    enum fs_cross_verdict cross;

    uint64_t holders;       /* Of the lock, when the target last said. Only for messages. */
    struct fs_error *error; /* For the next flush to report. */
    struct fs_mark goal;    /* While it is in the view's `pending`. */
    struct fs_list in_busy, in_pending;
};

void fs_lanes_setup(void);
void fs_lanes_destroy(struct farside_win *win);

/* Null if the view has sent nothing to `rank`. */
static inline struct fs_lane *fs_lane_find(const struct farside_win *win, int rank)
{
    return win->lanes != NULL ? win->lanes[rank] : NULL;
}

/* Null if the link has no lane with this id. */
struct fs_lane *fs_lane_by_id(const struct fs_link *link, uint32_t id);

farside_status_t fs_lane_open(struct farside_win *win, int rank, struct fs_lane **opened);

static inline farside_status_t fs_lane_to(struct farside_win *win, int rank, struct fs_lane **lane)
{
    *lane = fs_lane_find(win, rank);
    return FS_LIKELY(*lane != NULL) ? FARSIDE_OK : fs_lane_open(win, rank, lane);
}

static inline void fs_lane_touch(struct fs_lane *lane)
{
    if (fs_list_empty(&lane->in_busy))
        fs_list_append(&lane->view->busy, &lane->in_busy);
}

/* Notes a record that has no answer of its own. */
static inline void fs_lane_wrote(struct fs_lane *lane)
{
    lane->write_due = lane->asked + 1;
    fs_lane_touch(lane);
}

/* Makes sure that the next fs_lane_ask() has memory. */
static inline bool fs_lane_can_ask(struct fs_lane *lane)
{
    if (FS_UNLIKELY(lane->spare == NULL))
        lane->spare = calloc(1, sizeof *lane->spare);
    return lane->spare != NULL;
}

/* Notes a record whose answer brings `bytes` bytes for `buffer`. The rest of it is blank. */
static inline struct fs_question *fs_lane_ask(struct fs_lane *lane, void *buffer, size_t bytes,
                                              size_t charge)
{
    struct fs_question *question = lane->spare;
    lane->spare = question->next;
    question->next = NULL;
    question->buffer = buffer;
    question->position = 0;
    question->left = bytes;
    question->layout.type = NULL;
    question->charge = charge;
    question->request = NULL;
    question->offer.registration = NULL;

    *(lane->first == NULL ? &lane->first : &lane->last->next) = question;
    lane->last = question;
    lane->asked++;
    lane->charge += charge;
    fs_lane_touch(lane);
    return question;
}

/* Runs a task on the RMA channel, and waits until it has finished. */
farside_status_t fs_lane_run(struct fs_lane *lane, struct fs_lane_task *task);

/* Keeps an error for the next flush, and fails the request, which may be null. */
void fs_lane_fail(struct fs_lane *lane, struct farside_request *request, farside_status_t status,
                  const char *text) FS_COLD;

/* Returns the kept error, if there is one, and forgets it. */
farside_status_t fs_lane_report(struct fs_lane *lane);

/* ---- Transfers ------------------------------------------------------------------------------ */

/* Sets `key` and `endpoint`, unless they are set. */
farside_status_t fs_lane_unpack_key(struct fs_lane *lane);

/* Waits until the driver has fewer than `limit` of the lane's calls. */
farside_status_t fs_lane_await_room(struct fs_lane *lane, size_t limit);

/* The transfer lasts until fs_transfer_end(), and the completions of its calls. */
farside_status_t fs_transfer_begin(struct fs_lane *lane, struct farside_request *request,
                                   struct fs_transfer **begun);

/* The completion for one more call. If the driver refuses the call, run it yourself. */
static inline struct fs_completion *fs_transfer_add(struct fs_transfer *transfer)
{
    transfer->pending++;
    transfer->lane->in_flight++;
    return &transfer->completion;
}

static inline void fs_transfer_end(struct fs_transfer *transfer)
{
    transfer->completion.done(&transfer->completion, FARSIDE_OK);
}

/* ---- Completion ----------------------------------------------------------------------------- */

/* Once the lane gets here, all that it has sent so far is complete locally. */
static inline struct fs_mark fs_lane_mark(const struct fs_lane *lane)
{
    return (struct fs_mark){lane->asked, lane->transfers_begun};
}

static inline bool fs_lane_has_reached(const struct fs_lane *lane, struct fs_mark mark)
{
    return lane->answered >= mark.answers &&
           (fs_list_empty(&lane->transfers) ||
            FS_CONTAINER_OF(lane->transfers.next, struct fs_transfer, node)->number >
                mark.transfers);
}

/* Starts what it takes for the mark to mean remote completion as well. */
farside_status_t fs_lane_confirm(struct fs_lane *lane);

/* The same for native puts alone. */
farside_status_t fs_lane_confirm_native(struct fs_lane *lane);

/* Waits for a mark. */
farside_status_t fs_lane_await(struct fs_lane *lane, struct fs_mark mark, const char *what);

/* Waits for an answer, and asks for it first if no one has. */
farside_status_t fs_lane_await_answer(struct fs_lane *lane, uint64_t due, const char *what);

/* Whether it has messages that the target may not have run yet. */
static inline bool fs_lane_is_unsettled(const struct fs_lane *lane)
{
    return lane->answered < fs_max(lane->asked, lane->write_due);
}

/* Keeps all later operations behind the messages so far. */
static inline void fs_lane_trail(struct fs_lane *lane)
{
    lane->trail_due = fs_max(lane->asked, lane->write_due);
}

#endif
