/* Allgather and alltoall, with parts of one length or of many. */
#include "base/error.h"
#include "base/range.h"
#include "link/call.h"
#include "team/board.h"
#include "team/pipe.h"
#include "team/rounds.h"

/* An alltoall has so many messages on their way at a time. */
#define PARTS_AT_ONCE 16

/* How a buffer is divided among a team's ranks. */
struct parts {
    const size_t *lengths; /* By rank, or null if all have */
    size_t length;         /* this one. */
    size_t total, longest;
};

static size_t length_of(const struct parts *parts, int rank)
{
    return parts->lengths != NULL ? parts->lengths[rank] : parts->length;
}

/* Where a rank's part starts. The ranks that are before `from` take `start` bytes. */
static size_t start_of(const struct parts *parts, int rank, int from, size_t start)
{
    if (parts->lengths == NULL)
        return (size_t)rank * parts->length;
    for (; from < rank; from++)
        start += parts->lengths[from];
    return start;
}

static farside_status_t divide_evenly(const struct farside_team *team, size_t bytes,
                                      struct parts *parts)
{
    *parts = (struct parts){NULL, bytes, bytes * (size_t)team->ranks, bytes};
    if (bytes > PTRDIFF_MAX / (size_t)team->ranks)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: %zu bytes from each of %d ranks overflow", fs_call,
                       bytes, team->ranks);
    return FARSIDE_OK;
}

static farside_status_t divide(const struct farside_team *team, const size_t *lengths,
                               struct parts *parts)
{
    *parts = (struct parts){.lengths = lengths};
    if (lengths == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: a list of lengths is null", fs_call);
    for (int rank = 0; rank < team->ranks; rank++) {
        if (lengths[rank] > PTRDIFF_MAX - parts->total)
            return FS_FAIL(FARSIDE_ERR_ARG, "%s: the lengths overflow at the %zu bytes of rank %d",
                           fs_call, lengths[rank], rank);
        parts->total += lengths[rank];
        parts->longest = fs_max(parts->longest, lengths[rank]);
    }
    return FARSIDE_OK;
}

/* ---- Allgather ------------------------------------------------------------------------------ */

/* The parts of the `count` ranks that end with `last`. Those that wrap round the end come second.
 */
static void find_run(const struct farside_team *team, const struct parts *parts, int last,
                     int count, struct fs_range ranges[2])
{
    const int first = last + 1 - count;
    const size_t start = start_of(parts, first > 0 ? first : 0, 0, 0);
    ranges[0] =
        (struct fs_range){start, start_of(parts, last + 1, first > 0 ? first : 0, start) - start};
    const size_t wrapped = first < 0 ? start_of(parts, team->ranks + first, 0, 0) : parts->total;
    ranges[1] = (struct fs_range){wrapped, parts->total - wrapped};
}

/* Bruck's algorithm: each round doubles the run of parts that a rank has, up to its own. */
static farside_status_t gather_in_rounds(struct farside_team *team, char *all,
                                         const struct parts *parts)
{
    for (unsigned round = 0; round < fs_log2_ceil((uint64_t)team->ranks); round++) {
        const struct fs_round partners = fs_round_partners(team->rank, team->ranks, round);
        const size_t have = (size_t)1 << round;
        const int count = (int)fs_min(have, (size_t)team->ranks - have);
        struct fs_range ours[2];
        struct fs_range theirs[2];
        find_run(team, parts, team->rank, count, ours);
        find_run(team, parts, partners.from, count, theirs);
        for (size_t i = 0; i < 2; i++) {
            const farside_status_t status =
                fs_pipe_trade(team, partners.to, all + ours[i].start, ours[i].bytes, partners.from,
                              all + theirs[i].start, theirs[i].bytes);
            if (status != FARSIDE_OK)
                return status;
        }
    }
    return FARSIDE_OK;
}

/* All parts fit in a rider. */
static farside_status_t gather_in_rider(struct farside_team *team, struct fs_agreement *agreement,
                                        const void *own, const struct parts *parts, void *all)
{
    char given[FS_RIDER_BYTES];
    memset(given, 0, parts->total);
    if (length_of(parts, team->rank) > 0)
        memcpy(given + start_of(parts, team->rank, 0, 0), own, length_of(parts, team->rank));
    agreement->rider = fs_rider_of_bits(given, all, parts->total);
    const farside_status_t status = fs_team_agree(team, FARSIDE_OK, agreement);
    agreement->rider = (struct fs_rider){0};
    return status;
}

farside_status_t fs_team_agree_and_gather(struct farside_team *team, farside_status_t status,
                                          struct fs_agreement *agreement, const void *own,
                                          size_t bytes, void *all)
{
    const struct parts parts = {NULL, bytes, bytes * (size_t)team->ranks, bytes};
    if (status == FARSIDE_OK && parts.total <= FS_RIDER_BYTES)
        return gather_in_rider(team, agreement, own, &parts, all);
    status = fs_team_agree(team, status, agreement);
    if (status != FARSIDE_OK)
        return status;
    memmove((char *)all + (size_t)team->rank * bytes, own, bytes);
    return gather_in_rounds(team, all, &parts);
}

struct allgather {
    struct fs_passage passage;
    struct parts parts;
    const char *source;
    char *result;
};

/* The source may overlap the result, so it is moved to its place before anything else lands. */
static void place_own(struct allgather *gather)
{
    const int rank = gather->passage.team->rank;
    char *place = gather->result + start_of(&gather->parts, rank, 0, 0);
    if (length_of(&gather->parts, rank) > 0)
        memmove(place, gather->source, length_of(&gather->parts, rank));
    gather->source = place;
}

static void post_own(struct fs_passage *passage, size_t done, char *page)
{
    const struct allgather *gather = (struct allgather *)passage;
    const size_t bytes =
        fs_passage_piece(passage, length_of(&gather->parts, passage->team->rank), done);
    if (bytes > 0)
        fs_board_post(passage, page, gather->source + done, bytes);
}

static farside_status_t take_all(struct fs_passage *passage, size_t done)
{
    struct allgather *gather = (struct allgather *)passage;
    if (done == 0)
        place_own(gather);
    char *part = gather->result;
    for (int rank = 0; rank < passage->team->ranks; part += length_of(&gather->parts, rank++)) {
        const size_t bytes = fs_passage_piece(passage, length_of(&gather->parts, rank), done);
        if (bytes > 0 && rank != passage->team->rank)
            fs_board_take(passage, part + done, rank, 0, bytes);
    }
    return FARSIDE_OK;
}

static farside_status_t gather_by_pipes(struct fs_passage *passage)
{
    struct allgather *gather = (struct allgather *)passage;
    place_own(gather);
    return gather_in_rounds(passage->team, gather->result, &gather->parts);
}

static farside_status_t allgather(struct farside_team *team, farside_status_t status,
                                  struct fs_agreement agreement, const void *source,
                                  const struct parts *parts, void *result)
{
    if (status == FARSIDE_OK)
        status = fs_team_check_buffer("source", source, length_of(parts, team->rank));
    if (status == FARSIDE_OK)
        status = fs_team_check_buffer("result", result, parts->total);
    if (status != FARSIDE_OK)
        return fs_team_concur(team, status, agreement.call);
    if (parts->total <= FS_RIDER_BYTES)
        return gather_in_rider(team, &agreement, source, parts, result);

    struct allgather gather = {{team, agreement, parts->longest, fs_page_room(team), post_own,
                                take_all, gather_by_pipes, .pattern = FS_PATTERN_ALLGATHER},
                               *parts,
                               source,
                               result};
    return fs_passage_run(&gather.passage);
}

farside_status_t farside_team_allgather(farside_team_t *team, const void *source, size_t bytes,
                                        void *result)
{
    const farside_status_t status = fs_team_enter(__func__, team);
    if (status != FARSIDE_OK)
        return status;
    struct parts parts;
    return allgather(team, divide_evenly(team, bytes, &parts),
                     (struct fs_agreement){FS_COLLECTIVE_ALLGATHER, .signature = bytes}, source,
                     &parts, result);
}

farside_status_t farside_team_allgatherv(farside_team_t *team, const void *source,
                                         const size_t *bytes, void *result)
{
    const farside_status_t status = fs_team_enter(__func__, team);
    if (status != FARSIDE_OK)
        return status;
    struct fs_agreement agreement = {.call = FS_COLLECTIVE_ALLGATHERV};
    for (int rank = 0; bytes != NULL && rank < team->ranks; rank++)
        agreement.signature = fs_hash(agreement.signature, bytes[rank]);
    struct parts parts;
    return allgather(team, divide(team, bytes, &parts), agreement, source, &parts, result);
}

/* ---- Alltoall ------------------------------------------------------------------------------- */

struct alltoall {
    struct fs_passage passage;
    struct parts sent, received;
    const char *source;
    char *result;
    uint64_t
        unmatched; /* What remains of the ranks' checksums, once equal ones have cancelled out. */
};

/* Each length counts once at its sender and once at its receiver. */
static uint64_t checksum_of(const struct alltoall *trade)
{
    const uint64_t own = (uint64_t)trade->passage.team->rank;
    uint64_t sum = 0;
    for (int rank = 0; rank < trade->passage.team->ranks; rank++) {
        sum ^= fs_hash(fs_hash(0, own << 32 | (uint64_t)rank), length_of(&trade->sent, rank));
        sum ^= fs_hash(fs_hash(0, (uint64_t)rank << 32 | own), length_of(&trade->received, rank));
    }
    return sum;
}

static farside_status_t begin_trade(const struct alltoall *trade)
{
    const int rank = trade->passage.team->rank;
    if (trade->unmatched != 0)
        return FS_FAIL(FARSIDE_ERR_MISMATCH, "%s: some rank expects another length than it is sent",
                       fs_call);
    if (length_of(&trade->sent, rank) > 0)
        memcpy(trade->result + start_of(&trade->received, rank, 0, 0),
               trade->source + start_of(&trade->sent, rank, 0, 0), length_of(&trade->sent, rank));
    return FARSIDE_OK;
}

static void post_each(struct fs_passage *passage, size_t done, char *page)
{
    const struct alltoall *trade = (struct alltoall *)passage;
    size_t start = 0;
    for (int rank = 0; rank < passage->team->ranks; start += length_of(&trade->sent, rank++)) {
        const size_t bytes = fs_passage_piece(passage, length_of(&trade->sent, rank), done);
        if (bytes > 0 && rank != passage->team->rank)
            fs_board_post(passage, page + (size_t)rank * passage->step,
                          trade->source + start + done, bytes);
    }
}

static farside_status_t take_each(struct fs_passage *passage, size_t done)
{
    const struct alltoall *trade = (struct alltoall *)passage;
    const struct farside_team *team = passage->team;
    if (done == 0 && begin_trade(trade) != FARSIDE_OK)
        return FARSIDE_ERR_MISMATCH;

    passage->bytes = passage->agreement.most;
    size_t start = 0;
    for (int rank = 0; rank < team->ranks; start += length_of(&trade->received, rank++)) {
        const size_t bytes = fs_passage_piece(passage, length_of(&trade->received, rank), done);
        if (bytes > 0 && rank != team->rank)
            fs_board_take(passage, trade->result + start + done, rank,
                          (size_t)team->rank * passage->step, bytes);
    }
    return FARSIDE_OK;
}

/* A walk round the ring of ranks, with the start of each one's part. */
struct walk {
    int rank;
    size_t start;
};

static void step_forward(struct walk *walk, const struct parts *parts, int ranks)
{
    walk->start += length_of(parts, walk->rank++);
    if (walk->rank == ranks)
        *walk = (struct walk){0};
}

static void step_back(struct walk *walk, const struct parts *parts, int ranks)
{
    if (walk->rank == 0)
        *walk = (struct walk){ranks, parts->total};
    walk->start -= length_of(parts, --walk->rank);
}

/* In step `n`, each rank sends to the rank `n` after it, which expects that in the same batch. */
static farside_status_t trade_batch(const struct alltoall *trade, int steps, struct walk *to,
                                    struct walk *from)
{
    struct farside_team *team = trade->passage.team;
    struct fs_inflow inflows[PARTS_AT_ONCE];
    farside_status_t status = FARSIDE_OK;
    int opened = 0;
    while (opened < steps && status == FARSIDE_OK) {
        step_back(from, &trade->received, team->ranks);
        status = fs_pipe_expect(&inflows[opened++], team, from->rank,
                                fs_address(trade->result, (int64_t)from->start),
                                length_of(&trade->received, from->rank));
    }
    for (int i = 0; i < steps && status == FARSIDE_OK; i++) {
        step_forward(to, &trade->sent, team->ranks);
        status = fs_pipe_send(team, to->rank, fs_address(trade->source, (int64_t)to->start),
                              length_of(&trade->sent, to->rank));
    }
    for (int i = 0; i < opened; i++) {
        if (status == FARSIDE_OK)
            status = fs_pipe_await(&inflows[i], inflows[i].capacity);
        fs_pipe_close(&inflows[i]);
    }
    return status;
}

static farside_status_t trade_by_pipes(struct fs_passage *passage)
{
    const struct alltoall *trade = (struct alltoall *)passage;
    const struct farside_team *team = passage->team;
    struct walk to = {team->rank, start_of(&trade->sent, team->rank, 0, 0)};
    struct walk from = {team->rank, start_of(&trade->received, team->rank, 0, 0)};
    farside_status_t status = begin_trade(trade);
    for (int left = team->ranks - 1; left > 0 && status == FARSIDE_OK; left -= PARTS_AT_ONCE)
        status = trade_batch(trade, left < PARTS_AT_ONCE ? left : PARTS_AT_ONCE, &to, &from);
    return status;
}

/* The whole table of parts fits in a rider. */
static farside_status_t trade_in_rider(struct farside_team *team, struct alltoall *trade)
{
    char table[FS_RIDER_BYTES];
    const size_t row = trade->sent.total, bytes = trade->sent.length;
    const farside_status_t status = fs_team_agree_and_gather(
        team, FARSIDE_OK, &trade->passage.agreement, trade->source, row, table);
    for (size_t rank = 0; status == FARSIDE_OK && rank * bytes < row; rank++)
        memcpy(trade->result + rank * bytes, table + rank * row + (size_t)team->rank * bytes,
               bytes);
    return status;
}

static farside_status_t check_ends(const struct alltoall *trade)
{
    farside_status_t status = fs_team_check_buffer("source", trade->source, trade->sent.total);
    if (status == FARSIDE_OK)
        status = fs_team_check_buffer("result", trade->result, trade->received.total);
    const struct fs_range source = {(uintptr_t)trade->source, trade->sent.total};
    const struct fs_range result = {(uintptr_t)trade->result, trade->received.total};
    if (status == FARSIDE_OK && source.bytes > 0 && result.bytes > 0 &&
        fs_range_compare(&source, &result) == 0)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the source and the result overlap", fs_call);
    return status;
}

static farside_status_t alltoall(struct farside_team *team, farside_status_t status,
                                 enum fs_collective call, struct alltoall *trade)
{
    if (status == FARSIDE_OK)
        status = check_ends(trade);
    if (status != FARSIDE_OK)
        return fs_team_concur(team, status, call);

    const size_t step = fs_page_room(team) / (size_t)team->ranks / FS_CACHE_LINE * FS_CACHE_LINE;
    trade->passage = (struct fs_passage){team,
                                         {call, trade->sent.length, .most = trade->sent.longest},
                                         trade->sent.longest,
                                         step,
                                         post_each,
                                         take_each,
                                         trade_by_pipes,
                                         .pattern = FS_PATTERN_ALLTOALL};
    if (call == FS_COLLECTIVE_ALLTOALL && trade->sent.total <= FS_RIDER_BYTES / (size_t)team->ranks)
        return trade_in_rider(team, trade);

    const uint64_t checksum = checksum_of(trade);
    trade->passage.agreement.rider = (struct fs_rider){
        &checksum, &trade->unmatched, sizeof checksum, FARSIDE_OP_BXOR, FS_ELEMENT_UINT64};
    status = fs_passage_run(&trade->passage);
    trade->passage.agreement.rider = (struct fs_rider){0};
    return status;
}

farside_status_t farside_team_alltoall(farside_team_t *team, const void *source, size_t bytes,
                                       void *result)
{
    farside_status_t status = fs_team_enter(__func__, team);
    if (status != FARSIDE_OK)
        return status;
    struct alltoall trade = {.source = source, .result = result};
    status = divide_evenly(team, bytes, &trade.sent);
    trade.received = trade.sent;
    return alltoall(team, status, FS_COLLECTIVE_ALLTOALL, &trade);
}

farside_status_t farside_team_alltoallv(farside_team_t *team, const void *source,
                                        const size_t *sent, void *result, const size_t *received)
{
    farside_status_t status = fs_team_enter(__func__, team);
    if (status != FARSIDE_OK)
        return status;
    struct alltoall trade = {.source = source, .result = result};
    status = divide(team, sent, &trade.sent);
    if (status == FARSIDE_OK)
        status = divide(team, received, &trade.received);
    return alltoall(team, status, FS_COLLECTIVE_ALLTOALLV, &trade);
}
