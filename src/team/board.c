#include "team/board.h"

#include "base/settings.h"
#include "node/cross.h"
#include "node/visit.h"

#define LEAST_DIRECT_BYTES (128 * FS_KIB)

enum way {
    BY_PAGES,
    BY_KERNEL
};

/* ---- Pieces --------------------------------------------------------------------------------- */

/* The agreement publishes an address, so it is stored relaxed. */
static char *_Atomic *address_at(char *place)
{
    return (char *_Atomic *)(void *)place;
}

void fs_board_post(const struct fs_passage *passage, char *place, const char *from, size_t bytes)
{
    const struct fs_layout block = fs_layout_of_bytes(bytes);
    if (passage->is_direct)
        atomic_store_explicit(address_at(place), (char *)from, memory_order_relaxed);
    else
        fs_fill(&passage->team->board->fills, place, &block, 0, bytes, from);
}

/* A sender whose wait has failed clears its addresses before it reuses its buffer. */
static bool read_directly(int rank, char *_Atomic *address, char *to, size_t bytes)
{
    struct iovec theirs = {atomic_load_explicit(address, memory_order_relaxed), bytes};
    if (theirs.iov_base == NULL || !fs_cross_allowed(rank))
        return false;
    struct fs_visitor *visitor = fs_visitor_acquire();
    const bool is_read =
        fs_cross_try_block(visitor, rank, false, (struct iovec){to, bytes}, theirs);
    fs_visitor_release(visitor);
    fs_full_fence();
    return is_read && atomic_load_explicit(address, memory_order_relaxed) != NULL;
}

void fs_board_take(struct fs_passage *passage, char *to, int rank, size_t place, size_t bytes)
{
    const struct farside_team *team = passage->team;
    char *from = fs_board_page(team, rank) + place;
    if (!passage->is_direct)
        memcpy(to, from, bytes);
    else if (!passage->has_missed)
        passage->has_missed =
            !read_directly(team->roster->ranks[rank], address_at(from), to, bytes);
}

/* ---- Rounds --------------------------------------------------------------------------------- */

static farside_status_t run_round(struct fs_passage *passage, size_t done)
{
    struct farside_team *team = passage->team;
    struct fs_agreement later = {.call = passage->agreement.call};

    /* After a timeout, the others may still be reading. The agreement fails at once then. */
    team->board->turn++;
    if (team->broken == FARSIDE_OK)
        passage->fill(passage, done, fs_board_page(team, team->rank));
    const farside_status_t status =
        fs_team_agree(team, FARSIDE_OK, done == 0 ? &passage->agreement : &later);
    if (status == FARSIDE_OK)
        return passage->take(passage, done);

    /* A rank that is in another call, or has failed, has not taken this turn. */
    team->board->turn--;
    return status;
}

/* It clears `*goes_on` if any rank has missed a piece. The pages then carry the same bytes again.
 */
static farside_status_t run_direct_round(struct fs_passage *passage, size_t *done, bool *goes_on)
{
    struct farside_team *team = passage->team;
    char *page = fs_board_page_in(team, team->rank, team->board->turn + 1);
    passage->is_direct = true;
    farside_status_t status = run_round(passage, *done);
    passage->is_direct = false;
    if (passage->has_missed)
        team->board->vetoes = UINT8_MAX;

    struct fs_agreement last = {passage->agreement.call, .common = !passage->has_missed};
    if (status == FARSIDE_OK)
        status = fs_team_agree(team, FARSIDE_OK, &last);
    if (status != FARSIDE_OK) {
        for (size_t at = 0; at < fs_page_room(team); at += FS_CACHE_LINE)
            atomic_store_explicit(address_at(page + at), NULL, memory_order_relaxed);
        fs_full_fence();
        return status;
    }
    *goes_on = last.common != 0;
    *done += *goes_on ? fs_direct_step(team) : 0;
    return FARSIDE_OK;
}

/* This rank's vote. It sets `*timed` if this rank is to report the time. */
static enum way choose_way(const struct fs_passage *passage, struct fs_race **timed)
{
    struct fs_room *board = passage->team->board;
    if (board->vetoes > 0) {
        board->vetoes--;
        return BY_PAGES;
    }
    if (passage->pattern == FS_PATTERN_NONE || fs_checker != NULL ||
        fs_settings.cross_memory == FS_CROSS_MEMORY_NEVER)
        return BY_PAGES;
    if (passage->team->rank != 0)
        return BY_KERNEL;
    if (passage->bytes < LEAST_DIRECT_BYTES)
        return BY_PAGES;
    if (fs_settings.cross_memory == FS_CROSS_MEMORY_ALWAYS)
        return BY_KERNEL;

    struct fs_race *race = &board->ways[passage->pattern - 1][fs_race_class(
        passage->bytes, LEAST_DIRECT_BYTES, FS_COUNT_OF(board->ways[0]))];
    bool is_timed;
    const enum way way = (enum way)fs_race_choose(race, &is_timed);
    *timed = is_timed ? race : NULL;
    return way;
}

static farside_status_t run_rounds(struct fs_passage *passage)
{
    struct fs_race *timed = NULL;
    passage->agreement.common = choose_way(passage, &timed);
    farside_status_t status = run_round(passage, 0);
    const enum way way = (enum way)passage->agreement.common;
    const uint64_t start = timed != NULL ? fs_now_ns() : 0;

    size_t done = passage->step;
    for (bool goes_on = way == BY_KERNEL; goes_on && status == FARSIDE_OK && done < passage->bytes;)
        status = run_direct_round(passage, &done, &goes_on);
    for (; status == FARSIDE_OK && done < passage->bytes; done += passage->step)
        status = run_round(passage, done);
    if (status == FARSIDE_OK && timed != NULL)
        fs_race_report(timed, way, passage->bytes, fs_now_ns() - start);
    return status;
}

farside_status_t fs_passage_run(struct fs_passage *passage)
{
    struct farside_team *team = passage->team;
    farside_status_t status = FARSIDE_OK;
    if (team->board == NULL) {
        struct fs_agreement agreement = passage->agreement;
        status = fs_team_agree(team, FARSIDE_OK, &agreement);
        if (status == FARSIDE_OK && !team->has_tried_board && team->ranks > 1 &&
            team->roster->leaders.count == 1) {
            team->has_tried_board = true;
            status = fs_room_open(team, 2 * (size_t)team->ranks * fs_page_room(team), &team->board);
        }
        if (status != FARSIDE_OK)
            return status;
        if (team->board == NULL)
            return passage->by_pipes(passage);
    }
    return run_rounds(passage);
}
