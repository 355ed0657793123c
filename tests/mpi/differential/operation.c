/* One origin's operations on one target. None conflicts with another, from any origin. */
#include "differential.h"

enum action {
    PUT,
    GET,
    ACCUMULATE,
    GET_ACCUMULATE,
    FETCH_AND_OP,
    COMPARE_AND_SWAP,
    ACTIONS
};

/* Where an operation goes, and what it draws on. */
struct site {
    struct work *work;
    struct batch *batch;
    struct dice *dice;
    bool with_requests;
    int target;
    MPI_Aint disp;
};

struct side {
    void *buffer;
    struct shape shape;
};

static struct shape shape_for(const struct site *site, enum action action, int count)
{
    const struct element *element = &site->work->element;
    /* MPICH completes the request of an MPI_Rget with gaps in its types before the data is there.
     */
    if (tamed == FOR_MPICH && action == GET && site->with_requests)
        return (struct shape){count, element->type, false};
    return roll_shape(site->dice, element, count);
}

static struct side roll_side(const struct site *site, enum action action, int count)
{
    struct side side = {.shape = shape_for(site, action, count)};
    side.buffer = batch_buffer(site->batch, site->dice, &site->work->element, SPREAD * count);
    return side;
}

#define SIDE(side) (side).buffer, (side).shape.count, (side).shape.type
#define TARGET site->target, site->disp, target.count, target.type
/* Makes either form of a call. */
#define EITHER(plain, requested, ...)                                                              \
    (site->with_requests                                                                           \
         ? requested(__VA_ARGS__, site->work->window->win, batch_request(site->batch, false))      \
         : plain(__VA_ARGS__, site->work->window->win))

/* The types are freed at once, while the operation may still be pending. */
static void transfer(const struct site *site, enum action action, MPI_Op op, int count)
{
    struct shape target = shape_for(site, action, count);
    struct side origin = roll_side(site, action, count);
    if (action == PUT) {
        EITHER(MPI_Put, MPI_Rput, SIDE(origin), TARGET);
    } else if (action == GET) {
        EITHER(MPI_Get, MPI_Rget, SIDE(origin), TARGET);
    } else if (action == ACCUMULATE) {
        EITHER(MPI_Accumulate, MPI_Raccumulate, SIDE(origin), TARGET, op);
    } else {
        struct side result = roll_side(site, action, count);
        EITHER(MPI_Get_accumulate, MPI_Rget_accumulate, SIDE(origin), SIDE(result), TARGET, op);
        shape_free(&result.shape);
    }
    shape_free(&origin.shape);
    shape_free(&target);
}

static void update_one(const struct site *site, enum action action, MPI_Op op)
{
    const struct element *element = &site->work->element;
    MPI_Win win = site->work->window->win;
    const void *operand = batch_buffer(site->batch, site->dice, element, 1);
    void *result = batch_buffer(site->batch, site->dice, element, 1);
    if (action == FETCH_AND_OP) {
        MPI_Fetch_and_op(operand, result, element->type, site->target, site->disp, op, win);
    } else {
        static const uint64_t zero = 0;
        MPI_Compare_and_swap(operand, &zero, result, element->type, site->target, site->disp, win);
    }
}

static int roll_count(const struct site *site)
{
    const int room = (int)site->work->window->lane_bytes / site->work->element.extent / SPREAD;
    return one_in(site->dice, 30) ? 0 : roll_size(site->dice, room);
}

static void use_lane(const struct site *site)
{
    static const char *const names[ACTIONS] = {"put", "get", "acc", "get_acc", "fetch_op", "cas"};
    const struct window *window = site->work->window;
    const struct element *element = &site->work->element;

    /* The last two actions have no form with a request. */
    const int actions = site->with_requests ? FETCH_AND_OP : ACTIONS - !can_compare(element);
    enum action action = (enum action)roll(site->dice, actions);
    /* MPICH completes such an MPI_Rget too early, since padding is a gap as well. */
    if (tamed == FOR_MPICH && action == GET && site->with_requests &&
        element->type == MPI_DOUBLE_INT)
        action = PUT;
    struct op op = roll_reduction(site->dice, element, false);
    if (one_in(site->dice, 4))
        op = (struct op){"REPLACE", MPI_REPLACE};
    else if (action > ACCUMULATE && one_in(site->dice, 4))
        op = (struct op){"NO_OP", MPI_NO_OP};
    const bool has_op = action >= ACCUMULATE && action != COMPARE_AND_SWAP;
    say(" %s%s%s%s", site->with_requests ? "r" : "", names[action], has_op ? ":" : "",
        has_op ? op.name : "");

    if (action < FETCH_AND_OP)
        transfer(site, action, op.handle, roll_count(site));
    else
        update_one(site, action, op.handle);

    /* Open MPI's osc/pt2pt lets an accumulate overtake an earlier one. */
    if (is_on_pt2pt(window))
        return;
    /* Accumulates from one origin keep their order, so a second needs no flush. */
    if (has_op && window->is_ordered && one_in(site->dice, 2)) {
        const bool only_reads = window->mixes_no_op && one_in(site->dice, 2);
        say("+%s", only_reads ? "read" : "again");
        transfer(site, GET_ACCUMULATE, only_reads ? MPI_NO_OP : op.handle, roll_count(site));
    }
}

/* Origins race for a ticket, and to be the one whose swap succeeds. */
static void race(const struct site *site)
{
    static const int64_t zero = 0, one = 1;
    struct work *work = site->work;
    const struct window *window = work->window;
    REQUIRE(work->races + 2 <= COUNT_OF(work->fetched), "room for a race");
    say(" race");
    MPI_Fetch_and_op(&one, &work->fetched[work->races++], MPI_INT64_T, site->target,
                     displacement(window, site->target, cell_offset(TICKETS)), MPI_SUM,
                     window->win);
    MPI_Compare_and_swap(&one, &zero, &work->fetched[work->races++], MPI_INT64_T, site->target,
                         displacement(window, site->target, cell_offset(WINNER)), window->win);
}

void issue_operations(struct work *work, struct batch *batch, struct dice *dice, int target,
                      bool with_requests)
{
    const struct window *window = work->window;
    struct site site = {work, batch, dice, with_requests, target, 0};
    say(" to %d:", target);
    for (int lane = roll(dice, LANES); lane < LANES; lane++) {
        site.disp = displacement(window, target, lane_offset(window, window->rank, lane));
        use_lane(&site);
    }
    if (one_in(dice, 2)) {
        say(" common:%s", work->reduction.name);
        site.disp = displacement(window, target, lane_offset(window, -1, 0));
        transfer(&site, ACCUMULATE, work->reduction.handle, roll_count(&site));
    }
    if (one_in(dice, 3))
        race(&site);
    if (one_in(dice, 8)) {
        site.target = MPI_PROC_NULL;
        site.disp = 0;
        say(" to nobody:");
        use_lane(&site);
    }
}
