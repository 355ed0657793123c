#include "node/share.h"

#include <math.h>

#include "base/lock.h"
#include "base/log.h"
#include "base/patience.h"
#include "base/race.h"
#include "node/bell.h"
#include "node/cross.h"
#include "node/visit.h"

/* A cursor counts these. */
#define UNIT_BYTES (32 * FS_KIB)

/* A piece is this share of what is left, so that the two ranks finish at about the same time. */
#define PIECE_DIVISOR 3
#define MOST_HELPER_UNITS 32

/* If no helper has come during its first piece, the origin no longer cuts the rest so fine. */
#define LEAST_UNHELPED_UNITS 32

/*
 * The kernel can be ten times slower than an origin's own loads and stores, as on AMD's CPUs where
 * the destination lies just after the source within a page. A smaller piece ends in time even then.
 */
#define SLOW_HELPER_DIVISOR 12

/* An origin that has taken no piece for this long may have died, and its process id been reused. */
#define FRESH_NS 1000000000

#define TURNS_PER_CHECK 1024

/* From this length on a copy outgrows one core's cache, so help always pays. */
#define LEAST_UNTIMED_BYTES (2 * FS_MIB)

/*
 * A shorter one asks for help once its own loads and stores take the first share of the helper's
 * time, and until they take less than the second. Each change moves lines between the caches.
 */
#define SLOW_SHARE 0.75F
#define QUICK_SHARE 0.55F

/*
 * Each piece by the kernel is a system call. So while a neighbour does not help, as when it makes
 * copies of its own, ever more copies go whole between two that ask. Longer ones always ask.
 */
#define MOST_UNASKED 64
#define MOST_UNASKED_BYTES (2 * FS_MIB)

#define TURNS_PER_SAMPLE 4
#define TURNS_PER_TRIAL 1024

struct piece {
    size_t start, bytes;
    uint32_t units;
};

/* Acquire pairs with the release in post(). The board can't change until the piece is returned. */
static bool take(struct fs_board *board, bool from_back, struct piece *piece)
{
    uint64_t cursor = atomic_load_explicit(&board->cursor, memory_order_relaxed);
    while (fs_share_is_open(cursor)) {
        const uint32_t front = (uint32_t)cursor;
        const uint32_t back = (uint32_t)(cursor >> 32);
        const bool is_slow =
            from_back && atomic_load_explicit(&board->is_mapped, memory_order_relaxed);
        const uint32_t divisor = is_slow ? SLOW_HELPER_DIVISOR : PIECE_DIVISOR;
        uint32_t units = (back - front + divisor - 1) / divisor;
        if (from_back)
            units = (uint32_t)fs_min(units, MOST_HELPER_UNITS);
        else if (front > 0 && back * UNIT_BYTES >= board->bytes)
            units = (uint32_t)fs_min(fs_max(units, LEAST_UNHELPED_UNITS), back - front);
        const uint64_t next = from_back ? cursor - ((uint64_t)units << 32) : cursor + units;
        if (atomic_compare_exchange_weak_explicit(&board->cursor, &cursor, next,
                                                  memory_order_acquire, memory_order_relaxed)) {
            const size_t start = (from_back ? back - units : front) * UNIT_BYTES;
            *piece = (struct piece){start, fs_min(units * UNIT_BYTES, board->bytes - start), units};
            return true;
        }
    }
    return false;
}

/* ---- The helper ----------------------------------------------------------------------------- */

static bool copy_piece(const struct fs_board *board, struct piece piece, struct fs_visitor *visitor)
{
    const uint64_t seen_ns = atomic_load_explicit(&board->seen_ns, memory_order_relaxed);
    if (fs_coarse_ns() - seen_ns > FRESH_NS || !fs_cross_allowed(board->origin))
        return false;

    struct iovec own = {board->own + piece.start, piece.bytes};
    struct iovec theirs = {board->theirs + piece.start, piece.bytes};
    return fs_cross_try_block(visitor, board->origin, !board->to_helper, own, theirs);
}

bool fs_share_take_piece(void)
{
    struct fs_board *board = &fs_node_member(fs_node.own)->board;
    if (fs_settings.cross_memory == FS_CROSS_MEMORY_NEVER ||
        atomic_load_explicit(&board->has_failed, memory_order_relaxed))
        return false;

    /* Getting a slot can mean a wait, which an origin must not have to share. */
    struct fs_visitor *visitor = fs_visitor_acquire();
    struct piece piece;
    const bool is_taken = take(board, true, &piece);
    if (is_taken) {
        const uint64_t start = fs_now_ns();
        if (!copy_piece(board, piece, visitor))
            atomic_store_explicit(&board->has_failed, true, memory_order_relaxed);
        const size_t unit_ns = fs_min((fs_now_ns() - start) * UNIT_BYTES / piece.bytes, UINT32_MAX);
        atomic_store_explicit(&board->unit_ns, (uint32_t)unit_ns, memory_order_relaxed);
        /* Release pairs with await_helper(), and passes on the data and the failure. */
        atomic_fetch_add_explicit(&board->returned, piece.units, memory_order_release);
    }
    fs_visitor_release(visitor);
    return is_taken;
}

/* ---- The origin ----------------------------------------------------------------------------- */

static uint32_t units_of(const struct fs_shared_copy *copy)
{
    return (uint32_t)((copy->bytes + UNIT_BYTES - 1) / UNIT_BYTES);
}

static bool post(struct fs_member *member, const struct fs_shared_copy *copy)
{
    struct fs_board *board = &member->board;
    if (atomic_load_explicit(&board->is_taken, memory_order_relaxed) ||
        atomic_exchange_explicit(&board->is_taken, true, memory_order_acquire))
        return false;

    board->origin = fs_node.rank;
    board->to_helper = copy->write;
    board->own = copy->remote;
    board->theirs = copy->local;
    board->bytes = copy->bytes;
    atomic_store_explicit(&board->is_mapped, copy->is_mapped, memory_order_relaxed);
    atomic_store_explicit(&board->seen_ns, fs_coarse_ns(), memory_order_relaxed);
    atomic_store_explicit(&board->returned, 0, memory_order_relaxed);
    atomic_store_explicit(&board->has_failed, false, memory_order_relaxed);
    atomic_store_explicit(&board->cursor, (uint64_t)units_of(copy) << 32, memory_order_release);
    /* A helper that is just falling asleep may miss this, which loses nothing but its help. */
    fs_bell_ring(member);
    return true;
}

/* Returns whether the helper has copied all the `units` that it took. */
static bool await_helper(const struct fs_member *member, int rank, uint32_t units)
{
    const struct fs_board *board = &member->board;
    uint64_t since = 0;
    bool warned = false;
    for (unsigned turn = 1; atomic_load_explicit(&board->returned, memory_order_acquire) != units;
         turn++) {
        fs_back_off(turn);
        if (turn % TURNS_PER_CHECK != 0)
            continue;
        if (fs_node_member_is_gone(member))
            return false;
        since = since != 0 ? since : fs_now_ns();
        if (fs_patience_after(fs_now_ns() - since, &warned) == FS_WARN_NOW)
            fs_log(FS_LOG_WARN,
                   "a long copy has waited %.0f s for its buffer, which is in the middle of a copy "
                   "by rank %d of the job",
                   (double)(fs_now_ns() - since) / 1e9, rank);
    }
    return !atomic_load_explicit(&board->has_failed, memory_order_relaxed);
}

/* It times the piece at the front, unless `costs` is null. */
static farside_status_t copy_own(const struct fs_shared_copy *copy, size_t start, size_t bytes,
                                 struct fs_share_costs *costs)
{
    if (costs == NULL || start != 0)
        return copy->copy(copy, start, bytes);
    const uint64_t start_ns = fs_now_ns();
    const farside_status_t status = copy->copy(copy, start, bytes);
    fs_cost_update(&costs->own, bytes, fs_now_ns() - start_ns);
    return status;
}

/* These two keep only hints, so threads may lose each other's updates. */
static bool is_worth_asking(const struct fs_member *member, struct fs_neighbour *neighbour)
{
    /* A sleeper will help once it has woken up. */
    if (atomic_load_explicit(&member->bell, memory_order_relaxed) & FS_BELL_ASLEEP) {
        atomic_store_explicit(&neighbour->next_pause, 0, memory_order_relaxed);
        return true;
    }
    const uint8_t unasked = atomic_load_explicit(&neighbour->unasked, memory_order_relaxed);
    if (unasked > 0)
        atomic_store_explicit(&neighbour->unasked, (uint8_t)(unasked - 1), memory_order_relaxed);
    return unasked == 0;
}

static void note_help(struct fs_neighbour *neighbour, bool has_helped)
{
    const size_t pause =
        has_helped ? 0 : atomic_load_explicit(&neighbour->next_pause, memory_order_relaxed);
    atomic_store_explicit(&neighbour->unasked, (uint8_t)pause, memory_order_relaxed);
    atomic_store_explicit(&neighbour->next_pause,
                          (uint8_t)(has_helped ? 0 : fs_min(2 * pause + 1, MOST_UNASKED)),
                          memory_order_relaxed);
}

static farside_status_t copy_with_help(const struct fs_shared_copy *copy,
                                       struct fs_share_costs *costs)
{
    struct fs_member *member = fs_node_member(fs_node.member_of[copy->rank]);
    struct fs_neighbour *neighbour = &fs_node.neighbours[fs_node.member_of[copy->rank]];
    const bool may_go_whole = !copy->is_mapped && copy->bytes <= MOST_UNASKED_BYTES &&
                              fs_settings.cross_memory != FS_CROSS_MEMORY_ALWAYS;
    if (!fs_cross_allowed(copy->rank) || (may_go_whole && !is_worth_asking(member, neighbour)) ||
        !post(member, copy))
        return copy->copy(copy, 0, copy->bytes);

    /* After a failure it still takes the pieces, so that the helper finds none. */
    struct fs_board *board = &member->board;
    farside_status_t status = FARSIDE_OK;
    uint32_t own_units = 0;
    for (struct piece piece; take(board, false, &piece); own_units += piece.units) {
        atomic_store_explicit(&board->seen_ns, fs_coarse_ns(), memory_order_relaxed);
        if (status == FARSIDE_OK)
            status = copy_own(copy, piece.start, piece.bytes, costs);
    }

    const bool is_whole = await_helper(member, copy->rank, units_of(copy) - own_units);
    if (may_go_whole)
        note_help(neighbour, own_units < units_of(copy));
    if (costs != NULL && !is_whole)
        costs->helpers = INFINITY;
    else if (costs != NULL && own_units < units_of(copy))
        fs_cost_update(&costs->helpers, UNIT_BYTES,
                       atomic_load_explicit(&board->unit_ns, memory_order_relaxed));
    atomic_store_explicit(&board->is_taken, false, memory_order_release);
    const size_t rest = fs_min(own_units * UNIT_BYTES, copy->bytes);
    return is_whole || status != FARSIDE_OK ? status : copy->copy(copy, rest, copy->bytes - rest);
}

/* The copy is mapped, so its parts cannot fail. */
static void copy_as_costs_say(const struct fs_shared_copy *copy, struct fs_share_costs *costs)
{
    const unsigned turn = costs->turn++;
    costs->is_slow = costs->own >= (costs->is_slow ? QUICK_SHARE : SLOW_SHARE) * costs->helpers;
    if (costs->is_slow || turn % TURNS_PER_TRIAL == 0) {
        copy_with_help(copy, costs);
        return;
    }
    const size_t front =
        turn % TURNS_PER_SAMPLE == 0 ? fs_align_up(copy->bytes / PIECE_DIVISOR, UNIT_BYTES) : 0;
    if (front > 0)
        copy_own(copy, 0, front, costs);
    copy->copy(copy, front, copy->bytes - front);
}

/* A thread that finds another at the costs copies alone. */
static farside_status_t copy_the_quicker_way(const struct fs_shared_copy *copy)
{
    struct fs_neighbour *neighbour = &fs_node.neighbours[fs_node.member_of[copy->rank]];
    if (atomic_exchange_explicit(&neighbour->is_timing, true, memory_order_acquire))
        return copy->copy(copy, 0, copy->bytes);
    const size_t size =
        fs_race_class(copy->bytes, FS_LEAST_SHARED_MAPPED_BYTES, FS_COUNT_OF(neighbour->costs[0]));
    copy_as_costs_say(copy, &neighbour->costs[copy->write][size]);
    atomic_store_explicit(&neighbour->is_timing, false, memory_order_release);
    return FARSIDE_OK;
}

farside_status_t fs_share(const struct fs_shared_copy *copy)
{
    /* A rank with a time limit lends nothing, since it could not stop waiting for it. */
    if (fs_node.oversubscribed || fs_settings.timeout_ns != 0 || copy->rank == fs_node.rank ||
        fs_settings.cross_memory == FS_CROSS_MEMORY_NEVER ||
        copy->bytes < (copy->is_mapped ? FS_LEAST_SHARED_MAPPED_BYTES : FS_LEAST_SHARED_BYTES))
        return copy->copy(copy, 0, copy->bytes);
    return copy->is_mapped && copy->bytes < LEAST_UNTIMED_BYTES &&
                   fs_settings.cross_memory != FS_CROSS_MEMORY_ALWAYS
               ? copy_the_quicker_way(copy)
               : copy_with_help(copy, NULL);
}
