/* Allreduce, reduce and the two scans. Each rank's result combines the first so many ranks. */
#include "atomic/kernel.h"
#include "base/error.h"
#include "link/call.h"
#include "team/ballot.h"
#include "team/board.h"
#include "team/pipe.h"
#include "team/rounds.h"

/* Up to here it is quicker for each rank to combine all pages than to share that work out. */
#define MOST_RANKS_UNSHARED 4

/* From here on, halving an allreduce's data in a round saves more than a second trade costs. */
#define LEAST_HALVED_BYTES (32 * FS_KIB)

struct reduction {
    struct fs_passage passage;
    struct fs_layout layout;
    farside_op_t op;
    int root;
    int ranks; /* How many this rank's result combines. It is 0 if the rank gets none. */
    const void *source;
    void *result;
    char *scratch; /* Room for three pieces, on a team that has no board. */
};

static bool is_scan(const struct reduction *reduction)
{
    const enum fs_collective call = reduction->passage.agreement.call;
    return call == FS_COLLECTIVE_SCAN || call == FS_COLLECTIVE_EXSCAN;
}

static void combine(const struct reduction *reduction, void *target, const void *operand,
                    size_t bytes)
{
    fs_kernel_reduce_bytes(reduction->op, reduction->layout.type->element, target, operand, bytes);
}

/* The most whole elements that fit in `room` bytes, as packed bytes. */
static size_t fitting(const struct reduction *reduction, size_t room)
{
    const size_t element = reduction->layout.type->bytes;
    return fs_min(reduction->layout.bytes, room / element * element);
}

/* ---- On a board ----------------------------------------------------------------------------- */

static bool shares_work(const struct reduction *reduction)
{
    return reduction->passage.team->ranks > MOST_RANKS_UNSHARED || !reduction->layout.dense;
}

/*
 * A rank leaves its page empty if no other needs its data, and its result will not overwrite that.
 * Otherwise it too reads the page, since a handler may change the source meanwhile.
 */
static bool fills_page(const struct reduction *reduction)
{
    const struct farside_team *team = reduction->passage.team;
    const bool is_only_reader = is_scan(reduction)
                                    ? team->rank + 1 == team->ranks
                                    : reduction->passage.agreement.call == FS_COLLECTIVE_REDUCE &&
                                          team->rank == reduction->root;
    return !is_only_reader || shares_work(reduction) ||
           fs_overlap(reduction->source, reduction->result, reduction->layout.bytes);
}

static void fill(struct fs_passage *passage, size_t done, char *page)
{
    const struct reduction *reduction = (struct reduction *)passage;
    if (fills_page(reduction))
        fs_fill(&passage->team->board->fills, page, &reduction->layout, done,
                fs_min(passage->bytes - done, passage->step), reduction->source);
}

/* Each rank takes a slice, and in that makes each page the combination of all pages up to it. */
static farside_status_t combine_slices(const struct reduction *reduction, size_t bytes)
{
    struct farside_team *team = reduction->passage.team;
    const size_t element = reduction->layout.type->bytes;
    const size_t slice = fs_align_up(bytes / element / (size_t)team->ranks + 1, 16) * element;
    const size_t start = (size_t)team->rank * slice;
    for (int rank = 1; rank < team->ranks && start < bytes; rank++)
        combine(reduction, fs_board_page(team, rank) + start, fs_board_page(team, rank - 1) + start,
                fs_min(slice, bytes - start));
    return fs_team_concur(team, FARSIDE_OK, reduction->passage.agreement.call);
}

static farside_status_t take(struct fs_passage *passage, size_t done)
{
    const struct reduction *reduction = (struct reduction *)passage;
    const struct farside_team *team = passage->team;
    const size_t bytes = fs_min(passage->bytes - done, passage->step);
    if (shares_work(reduction)) {
        const farside_status_t status = combine_slices(reduction, bytes);
        if (status == FARSIDE_OK && reduction->ranks > 0)
            fs_layout_unpack(&reduction->layout, done, bytes,
                             fs_board_page(team, reduction->ranks - 1), reduction->result);
        return status;
    }

    for (int rank = 0; rank < reduction->ranks; rank++) {
        const char *operand = rank == team->rank && !fills_page(reduction)
                                  ? (const char *)reduction->source + done
                                  : fs_board_page(team, rank);
        if (rank == 0)
            memcpy((char *)reduction->result + done, operand, bytes);
        else
            combine(reduction, (char *)reduction->result + done, operand, bytes);
    }
    return FARSIDE_OK;
}

/* ---- By pipes ------------------------------------------------------------------------------- */

static farside_status_t reduce_piece(const struct reduction *reduction, char *ours, char *theirs,
                                     size_t bytes)
{
    struct farside_team *team = reduction->passage.team;
    const int place = fs_ring_after(team->rank, team->ranks, -reduction->root);
    const int64_t reach = fs_tree_reach(place, team->ranks);
    for (int64_t step = 1; step < reach && place + step < team->ranks; step *= 2) {
        const farside_status_t status =
            fs_pipe_receive(team, fs_ring_after(team->rank, team->ranks, step), theirs, bytes);
        if (status != FARSIDE_OK)
            return status;
        combine(reduction, ours, theirs, bytes);
    }

    return place != 0
               ? fs_pipe_send(team, fs_ring_after(team->rank, team->ranks, -reach), ours, bytes)
               : FARSIDE_OK;
}

/*
 * The rounds of an allreduce from `step` on, among a power of two of places. The first `pairs`
 * places stand for two ranks each. Partners share long data out, and then trade the results. Where
 * both combine the same elements they do so in one order, so all get the same bits.
 */
/* NOLINTNEXTLINE(misc-no-recursion): it goes one level down for each round. */
static farside_status_t trade_rounds(const struct reduction *reduction, int place, int pairs,
                                     int step, char *ours, char *theirs, size_t bytes)
{
    struct farside_team *team = reduction->passage.team;
    const int places = team->ranks - pairs, other = place ^ step;
    if (step >= places)
        return FARSIDE_OK;

    const int partner = other < pairs ? 2 * other : other + pairs;
    const bool is_upper = place > other, halves = bytes >= LEAST_HALVED_BYTES && 2 * step < places;
    const size_t element = reduction->layout.type->bytes;
    const size_t lower_bytes = bytes / element / 2 * element;
    const size_t kept_bytes = !halves ? bytes : is_upper ? bytes - lower_bytes : lower_bytes;
    const size_t given_bytes = halves ? bytes - kept_bytes : bytes;
    char *kept = ours + (halves && is_upper ? lower_bytes : 0);
    char *given = ours + (halves && !is_upper ? lower_bytes : 0);

    farside_status_t status =
        fs_pipe_trade(team, partner, given, given_bytes, partner, theirs, kept_bytes);
    if (status != FARSIDE_OK)
        return status;
    if (is_upper && !halves) {
        combine(reduction, theirs, kept, kept_bytes);
        memcpy(kept, theirs, kept_bytes);
    } else {
        combine(reduction, kept, theirs, kept_bytes);
    }

    status = trade_rounds(reduction, place, pairs, 2 * step, kept, theirs, kept_bytes);
    return status == FARSIDE_OK && halves
               ? fs_pipe_trade(team, partner, kept, kept_bytes, partner, given, given_bytes)
               : status;
}

static farside_status_t allreduce_piece(const struct reduction *reduction, char *ours, char *theirs,
                                        size_t bytes)
{
    struct farside_team *team = reduction->passage.team;
    const int own = team->rank, pairs = team->ranks - fs_voters_among(team->ranks);
    if (own >= 2 * pairs)
        return trade_rounds(reduction, own - pairs, pairs, 1, ours, theirs, bytes);

    farside_status_t status = own % 2 == 1 ? fs_pipe_send(team, own - 1, ours, bytes)
                                           : fs_pipe_receive(team, own + 1, theirs, bytes);
    if (status != FARSIDE_OK)
        return status;
    if (own % 2 == 1)
        return fs_pipe_receive(team, own - 1, ours, bytes);
    combine(reduction, ours, theirs, bytes);
    status = trade_rounds(reduction, own / 2, pairs, 1, ours, theirs, bytes);
    return status == FARSIDE_OK ? fs_pipe_send(team, own + 1, ours, bytes) : status;
}

/* Each round doubles the run of ranks that `ours` combines. `earlier` leaves out this rank. */
static farside_status_t scan_piece(const struct reduction *reduction, char *ours, char *theirs,
                                   char *earlier, size_t bytes)
{
    struct farside_team *team = reduction->passage.team;
    for (int64_t step = 1; step < team->ranks; step *= 2) {
        const int64_t to = team->rank + step, from = team->rank - step;
        char *landing = step == 1 ? earlier : theirs;
        const farside_status_t status =
            fs_pipe_trade(team, (int)to, ours, to < team->ranks ? bytes : 0, (int)from, landing,
                          from >= 0 ? bytes : 0);
        if (status != FARSIDE_OK)
            return status;
        if (from >= 0)
            combine(reduction, ours, landing, bytes);
        if (from >= 0 && step > 1)
            combine(reduction, earlier, theirs, bytes);
    }
    return FARSIDE_OK;
}

/* No rank starts on a piece until all have had the last, which bounds what each has to buffer. */
static farside_status_t by_pipes(struct fs_passage *passage)
{
    const struct reduction *reduction = (struct reduction *)passage;
    const enum fs_collective call = passage->agreement.call;
    const size_t piece = fitting(reduction, FS_PIPE_EAGER);
    char *ours = reduction->scratch, *theirs = ours + piece, *earlier = theirs + piece;
    farside_status_t status = FARSIDE_OK;
    for (size_t done = 0; done < passage->bytes && status == FARSIDE_OK; done += piece) {
        const size_t bytes = fs_min(passage->bytes - done, piece);
        fs_layout_pack(&reduction->layout, done, bytes, reduction->source, ours);
        if (is_scan(reduction))
            status = scan_piece(reduction, ours, theirs, earlier, bytes);
        else if (call == FS_COLLECTIVE_REDUCE)
            status = reduce_piece(reduction, ours, theirs, bytes);
        else
            status = allreduce_piece(reduction, ours, theirs, bytes);
        if (status == FARSIDE_OK && reduction->ranks > 0)
            fs_layout_unpack(&reduction->layout, done, bytes,
                             call == FS_COLLECTIVE_EXSCAN ? earlier : ours, reduction->result);
        if (status == FARSIDE_OK && call != FS_COLLECTIVE_ALLREDUCE &&
            done + bytes < passage->bytes)
            status = fs_team_concur(passage->team, FARSIDE_OK, call);
    }
    return status;
}

/* ---- In a rider ----------------------------------------------------------------------------- */

static farside_status_t reduce_in_rider(struct reduction *reduction)
{
    const struct fs_layout *layout = &reduction->layout;
    struct fs_agreement *agreement = &reduction->passage.agreement;
    agreement->rider =
        (struct fs_rider){reduction->source, reduction->ranks > 0 ? reduction->result : NULL,
                          layout->bytes, reduction->op, layout->type->element};
    if (layout->dense || layout->bytes == 0)
        return fs_team_agree(reduction->passage.team, FARSIDE_OK, agreement);

    char packed[FS_RIDER_BYTES];
    fs_layout_pack(layout, 0, layout->bytes, reduction->source, packed);
    agreement->rider.given = agreement->rider.result = packed;
    const farside_status_t status = fs_team_agree(reduction->passage.team, FARSIDE_OK, agreement);
    agreement->rider = (struct fs_rider){0};
    if (status == FARSIDE_OK && reduction->ranks > 0)
        fs_layout_unpack(layout, 0, layout->bytes, packed, reduction->result);
    return status;
}

static farside_status_t scan_in_rider(struct reduction *reduction)
{
    const size_t bytes = reduction->layout.bytes;
    char all[FS_RIDER_BYTES];
    fs_layout_pack(&reduction->layout, 0, bytes, reduction->source, all);
    const farside_status_t status = fs_team_agree_and_gather(
        reduction->passage.team, FARSIDE_OK, &reduction->passage.agreement, all, bytes, all);
    if (status != FARSIDE_OK || reduction->ranks == 0)
        return status;
    for (size_t rank = 1; rank < (size_t)reduction->ranks; rank++)
        combine(reduction, all, all + rank * bytes, bytes);
    fs_layout_unpack(&reduction->layout, 0, bytes, all, reduction->result);
    return FARSIDE_OK;
}

/* ---- The calls ------------------------------------------------------------------------------ */

static farside_status_t check(struct reduction *reduction, farside_layout_t given)
{
    if (!fs_handle_is_predefined(given.type))
        return FS_FAIL(FARSIDE_ERR_TYPE, "%s needs a predefined type", fs_call);
    if (reduction->op == FARSIDE_OP_REPLACE || reduction->op == FARSIDE_OP_NO_OP)
        return FS_FAIL(FARSIDE_ERR_OP, "%s: replace and no-op are not reductions", fs_call);

    const struct fs_layout *layout = &reduction->layout;
    farside_status_t status;
    if ((status = fs_team_check_root(reduction->passage.team, reduction->root)) != FARSIDE_OK ||
        (status = fs_op_check(reduction->op, fs_type_of(given.type)->element)) != FARSIDE_OK ||
        (status = fs_layout_check("source", given, &reduction->layout)) != FARSIDE_OK ||
        (status = fs_team_check_buffer("source", reduction->source, layout->bytes)) != FARSIDE_OK)
        return status;
    return fs_team_check_buffer("result", reduction->result,
                                reduction->ranks > 0 ? layout->bytes : 0);
}

static int ranks_in_result(const struct farside_team *team, enum fs_collective call, int root)
{
    switch (call) {
    case FS_COLLECTIVE_SCAN:
        return team->rank + 1;
    case FS_COLLECTIVE_EXSCAN:
        return team->rank;
    case FS_COLLECTIVE_REDUCE:
        return team->rank == root ? team->ranks : 0;
    default:
        return team->ranks;
    }
}

static farside_status_t reduce(const char *name, struct farside_team *team, enum fs_collective call,
                               int root, const void *source, farside_layout_t given,
                               farside_op_t op, void *result)
{
    farside_status_t status = fs_team_enter(name, team);
    if (status != FARSIDE_OK)
        return status;

    const uint64_t signature =
        fs_hash(fs_hash(fs_hash(0, given.count), (uintptr_t)given.type), (uint64_t)root << 8 | op);
    struct reduction reduction = {
        {team, {call, .signature = signature}, .fill = fill, take, by_pipes},
        .op = op,
        root,
        ranks_in_result(team, call, root),
        source,
        .result = result};
    status = check(&reduction, given);
    if (status != FARSIDE_OK)
        return fs_team_concur(team, status, call);

    const size_t bytes = reduction.layout.bytes;
    if (bytes == 0 || (!is_scan(&reduction) && bytes <= FS_RIDER_BYTES))
        return reduce_in_rider(&reduction);
    if (bytes <= FS_RIDER_BYTES / (size_t)team->ranks)
        return scan_in_rider(&reduction);

    reduction.passage.bytes = bytes;
    reduction.passage.step = fitting(&reduction, fs_page_room(team));
    if (team->board == NULL &&
        (reduction.scratch = malloc(3 * fitting(&reduction, FS_PIPE_EAGER))) == NULL)
        return fs_team_concur(team, FS_FAIL_MEMORY("a reduction"), call);
    status = fs_passage_run(&reduction.passage);
    free(reduction.scratch);
    return status;
}

farside_status_t farside_team_allreduce(farside_team_t *team, const void *source, size_t count,
                                        const farside_type_t *type, farside_op_t op, void *result)
{
    return reduce(__func__, team, FS_COLLECTIVE_ALLREDUCE, 0, source, farside_layout(count, type),
                  op, result);
}

farside_status_t farside_team_reduce(farside_team_t *team, int root, const void *source,
                                     size_t count, const farside_type_t *type, farside_op_t op,
                                     void *result)
{
    return reduce(__func__, team, FS_COLLECTIVE_REDUCE, root, source, farside_layout(count, type),
                  op, result);
}

farside_status_t farside_team_scan(farside_team_t *team, const void *source, size_t count,
                                   const farside_type_t *type, farside_op_t op, void *result)
{
    return reduce(__func__, team, FS_COLLECTIVE_SCAN, 0, source, farside_layout(count, type), op,
                  result);
}

farside_status_t farside_team_exscan(farside_team_t *team, const void *source, size_t count,
                                     const farside_type_t *type, farside_op_t op, void *result)
{
    return reduce(__func__, team, FS_COLLECTIVE_EXSCAN, 0, source, farside_layout(count, type), op,
                  result);
}
