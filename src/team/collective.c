/* Barrier, broadcast, allgather and allreduce. */
#include "atomic/kernel.h"
#include "base/error.h"
#include "link/wait.h"
#include "team/pipe.h"
#include "team/rounds.h"

/* Long messages go down and up the trees in pieces, so that all levels work at once. */
#define PIECE_BYTES FS_MIB

static int rank_after(const struct farside_team *team, int64_t rank, int64_t steps)
{
    return (int)((rank + steps + team->ranks) % team->ranks);
}

/*
 * The trees are binomial, and a rank's place is its distance from the root. Its parent is `reach`
 * places before it. Its children are after it, at each power of two that is less than `reach`.
 */
static int64_t reach_of(const struct farside_team *team, int place)
{
    return place != 0 ? place & -place : INT64_C(1) << fs_log2_ceil((uint64_t)team->ranks);
}

/* Passes a broadcast on to the children, each piece as soon as it has come from the parent. */
static farside_status_t relay(struct farside_team *team, int place, struct fs_inflow *from_parent,
                              const void *buffer, size_t bytes)
{
    for (size_t start = 0; start < bytes; start += PIECE_BYTES) {
        const size_t end = fs_min(start + PIECE_BYTES, bytes);
        farside_status_t status = place != 0 ? fs_pipe_await(from_parent, end) : FARSIDE_OK;
        for (int64_t step = reach_of(team, place) / 2; step > 0; step /= 2) {
            if (status == FARSIDE_OK && place + step < team->ranks)
                status =
                    fs_pipe_send_part(team, rank_after(team, team->rank, step), buffer, start, end);
        }
        if (status != FARSIDE_OK)
            return status;
    }
    return FARSIDE_OK;
}

farside_status_t fs_team_broadcast(struct farside_team *team, int root, void *buffer, size_t bytes)
{
    const int place = rank_after(team, team->rank, -root);
    if (place == 0)
        return relay(team, place, NULL, buffer, bytes);

    struct fs_inflow inflow;
    const int parent = rank_after(team, team->rank, -reach_of(team, place));
    farside_status_t status = fs_pipe_expect(&inflow, team, parent, buffer, bytes);
    if (status == FARSIDE_OK)
        status = relay(team, place, &inflow, buffer, bytes);
    fs_pipe_close(&inflow);
    return status;
}

/* A stretch of an allgather's result. */
struct span {
    char *start;
    size_t bytes;
};

/* The `count` entries that end with that of rank `last`, of which some may wrap round the end. */
static void find_entries(const struct farside_team *team, char *all, size_t bytes, int last,
                         size_t count, struct span spans[2])
{
    const size_t end = (size_t)last + 1;
    const size_t straight = fs_min(count, end);
    const size_t wrapped = count - straight;
    spans[0].start = all + (end - straight) * bytes;
    spans[0].bytes = straight * bytes;
    spans[1].start = all + ((size_t)team->ranks - wrapped) * bytes;
    spans[1].bytes = wrapped * bytes;
}

static farside_status_t trade(struct farside_team *team, struct fs_round partners, struct span ours,
                              struct span theirs)
{
    struct fs_inflow inflow;
    farside_status_t status =
        fs_pipe_expect(&inflow, team, partners.from, theirs.start, theirs.bytes);
    if (status == FARSIDE_OK)
        status = fs_pipe_send(team, partners.to, ours.start, ours.bytes);
    if (status == FARSIDE_OK)
        status = fs_pipe_await(&inflow, theirs.bytes);
    fs_pipe_close(&inflow);
    return status;
}

/* Bruck's algorithm: each round doubles the run of entries that a rank has, up to its own. */
farside_status_t fs_team_allgather(struct farside_team *team, void *all, size_t bytes)
{
    for (unsigned round = 0; round < fs_log2_ceil((uint64_t)team->ranks); round++) {
        const struct fs_round partners = fs_round_partners(team->rank, team->ranks, round);
        const size_t have = (size_t)1 << round;
        const size_t count = fs_min(have, (size_t)team->ranks - have);
        struct span ours[2];
        struct span theirs[2];
        find_entries(team, all, bytes, team->rank, count, ours);
        find_entries(team, all, bytes, partners.from, count, theirs);
        for (size_t i = 0; i < 2; i++) {
            const farside_status_t status = trade(team, partners, ours[i], theirs[i]);
            if (status != FARSIDE_OK)
                return status;
        }
    }
    return FARSIDE_OK;
}

farside_status_t fs_team_agree_and_gather(struct farside_team *team, farside_status_t status,
                                          struct fs_agreement *agreement, const void *own,
                                          size_t bytes, void *all)
{
    const size_t total = status == FARSIDE_OK ? (size_t)team->ranks * bytes : 0;
    const size_t place = (size_t)team->rank * bytes;
    char given[FS_RIDER_BYTES];
    if (total > 0 && total <= sizeof given) {
        memset(given, 0, total);
        memcpy(given + place, own, bytes);
        agreement->rider = fs_rider_of_bits(given, all, total);
    }
    status = fs_team_agree(team, status, agreement);
    agreement->rider = (struct fs_rider){0};
    if (status != FARSIDE_OK || total <= sizeof given)
        return status;
    memmove((char *)all + place, own, bytes);
    return fs_team_allgather(team, all, bytes);
}

struct reduction {
    struct fs_layout layout;
    farside_op_t op;
    size_t piece_bytes;
    char *ours, *theirs; /* Packed pieces. */
};

/*
 * Rank 0 alone computes the result, so all get the same bits. No rank starts on the next piece
 * until it has this one's result, which bounds what a parent has to buffer.
 */
static farside_status_t reduce_piece(struct farside_team *team, const struct reduction *reduction,
                                     size_t bytes)
{
    const struct farside_type *type = reduction->layout.type;
    int64_t reach = reach_of(team, team->rank);
    for (int64_t step = 1; step < reach && team->rank + step < team->ranks; step *= 2) {
        farside_status_t status =
            fs_pipe_receive(team, (int)(team->rank + step), reduction->theirs, bytes);
        if (status != FARSIDE_OK)
            return status;
        fs_kernel_reduce(reduction->op, type->element, reduction->ours, reduction->theirs,
                         bytes / type->bytes);
    }

    farside_status_t status = FARSIDE_OK;
    if (team->rank != 0)
        status = fs_pipe_send(team, (int)(team->rank - reach), reduction->ours, bytes);
    return status == FARSIDE_OK ? fs_team_broadcast(team, 0, reduction->ours, bytes) : status;
}

static farside_status_t check_buffer(const char *role, const void *buffer, size_t bytes)
{
    if (buffer == NULL && bytes > 0)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the %s is null, for %zu bytes", fs_call, role, bytes);
    return FARSIDE_OK;
}

static farside_status_t check_buffers(const void *source, const void *result, size_t bytes)
{
    const farside_status_t status = check_buffer("source", source, bytes);
    return status == FARSIDE_OK ? check_buffer("result", result, bytes) : status;
}

static farside_status_t prepare_reduction(const void *source, farside_layout_t given,
                                          const void *result, struct reduction *reduction)
{
    if (!fs_handle_is_predefined(given.type))
        return FS_FAIL(FARSIDE_ERR_TYPE, "%s needs a predefined type", fs_call);
    if (reduction->op == FARSIDE_OP_REPLACE || reduction->op == FARSIDE_OP_NO_OP)
        return FS_FAIL(FARSIDE_ERR_OP, "%s: replace and no-op are not reductions", fs_call);

    const struct farside_type *type = fs_type_of(given.type);
    farside_status_t status = fs_op_check(reduction->op, type->element);
    if (status != FARSIDE_OK)
        return status;
    status = fs_layout_check("source", given, &reduction->layout);
    if (status != FARSIDE_OK)
        return status;
    status = check_buffers(source, result, reduction->layout.bytes);
    if (status != FARSIDE_OK || reduction->layout.bytes <= FS_RIDER_BYTES)
        return status;

    reduction->piece_bytes = fs_min(given.count, PIECE_BYTES / type->bytes) * type->bytes;
    reduction->ours = malloc(2 * reduction->piece_bytes);
    if (reduction->ours == NULL)
        return FS_FAIL_MEMORY("a reduction");
    reduction->theirs = reduction->ours + reduction->piece_bytes;
    return FARSIDE_OK;
}

static farside_status_t reduce_short(struct farside_team *team, const struct reduction *reduction,
                                     struct fs_agreement *agreement, const void *source,
                                     void *result)
{
    const struct fs_layout *layout = &reduction->layout;
    agreement->rider =
        (struct fs_rider){source, result, layout->bytes, reduction->op, layout->type->element};
    if (layout->dense || layout->bytes == 0)
        return fs_team_agree(team, FARSIDE_OK, agreement);

    char packed[FS_RIDER_BYTES];
    fs_layout_pack(layout, 0, layout->bytes, source, packed);
    agreement->rider.given = agreement->rider.result = packed;
    const farside_status_t status = fs_team_agree(team, FARSIDE_OK, agreement);
    agreement->rider = (struct fs_rider){0};
    if (status == FARSIDE_OK)
        fs_layout_unpack(layout, 0, layout->bytes, packed, result);
    return status;
}

farside_status_t farside_team_allreduce(farside_team_t *team, const void *source, size_t count,
                                        const farside_type_t *type, farside_op_t op, void *result)
{
    farside_status_t status = fs_team_enter(__func__, team);
    if (status != FARSIDE_OK)
        return status;

    struct reduction reduction = {.op = op};
    struct fs_agreement agreement = {.call = FS_COLLECTIVE_ALLREDUCE,
                                     .signature = fs_hash(fs_hash(count, (uintptr_t)type), op)};
    status = prepare_reduction(source, farside_layout(count, type), result, &reduction);
    const struct fs_layout *layout = &reduction.layout;
    if (status == FARSIDE_OK && layout->bytes <= FS_RIDER_BYTES)
        return reduce_short(team, &reduction, &agreement, source, result);

    status = fs_team_agree(team, status, &agreement);
    for (size_t done = 0; done < layout->bytes && status == FARSIDE_OK;) {
        size_t bytes = fs_min(layout->bytes - done, reduction.piece_bytes);
        fs_layout_pack(layout, done, bytes, source, reduction.ours);
        status = reduce_piece(team, &reduction, bytes);
        if (status == FARSIDE_OK)
            fs_layout_unpack(layout, done, bytes, reduction.ours, result);
        done += bytes;
    }
    free(reduction.ours);
    return status;
}

farside_status_t farside_team_barrier(farside_team_t *team)
{
    farside_status_t status = fs_team_enter(__func__, team);
    return status == FARSIDE_OK ? fs_team_concur(team, status, FS_COLLECTIVE_BARRIER) : status;
}

farside_status_t farside_team_broadcast(farside_team_t *team, int root, void *buffer, size_t bytes)
{
    farside_status_t status = fs_team_enter(__func__, team);
    if (status != FARSIDE_OK)
        return status;

    if (root < 0 || root >= team->ranks)
        status = FS_FAIL(FARSIDE_ERR_RANK, "%s: the root is %d, and the team has %d ranks", fs_call,
                         root, team->ranks);
    else
        status = check_buffer("buffer", buffer, bytes);
    struct fs_agreement agreement = {.call = FS_COLLECTIVE_BROADCAST,
                                     .signature = fs_hash(fs_hash(0, bytes), (uint64_t)root)};
    const bool rides = bytes <= FS_RIDER_BYTES;
    if (rides && team->rank == root) /* The root's buffer may be read-only. */
        agreement.rider = fs_rider_of_bits(buffer, NULL, bytes);
    else if (rides)
        agreement.rider = fs_rider_of_bits(NULL, buffer, bytes);
    status = fs_team_agree(team, status, &agreement);
    return status == FARSIDE_OK && !rides ? fs_team_broadcast(team, root, buffer, bytes) : status;
}

farside_status_t farside_team_allgather(farside_team_t *team, const void *source, size_t bytes,
                                        void *result)
{
    farside_status_t status = fs_team_enter(__func__, team);
    if (status != FARSIDE_OK)
        return status;

    if (bytes > PTRDIFF_MAX / (size_t)team->ranks)
        status = FS_FAIL(FARSIDE_ERR_ARG, "%s: %zu bytes from each of %d ranks overflow", fs_call,
                         bytes, team->ranks);
    else
        status = check_buffers(source, result, bytes);
    struct fs_agreement agreement = {.call = FS_COLLECTIVE_ALLGATHER, .signature = bytes};
    return fs_team_agree_and_gather(team, status, &agreement, source, bytes, result);
}
