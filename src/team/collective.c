/* Barrier and broadcast, and the checks that all collectives share. */
#include "base/error.h"
#include "device/kinds.h"
#include "link/call.h"
#include "team/board.h"
#include "team/pipe.h"
#include "team/rounds.h"

farside_status_t fs_team_check_buffer(const char *role, const void *buffer, size_t bytes)
{
    if (buffer == NULL && bytes > 0)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the %s is null, for %zu bytes", fs_call, role, bytes);
    return fs_check_on_host(role, buffer, bytes);
}

farside_status_t fs_team_check_root(const struct farside_team *team, int root)
{
    if (root < 0 || root >= team->ranks)
        return FS_FAIL(FARSIDE_ERR_RANK, "%s: the root is %d, and the team has %d ranks", fs_call,
                       root, team->ranks);
    return FARSIDE_OK;
}

farside_status_t farside_team_barrier(farside_team_t *team)
{
    farside_status_t status = fs_team_enter(__func__, team);
    return status == FARSIDE_OK ? fs_team_concur(team, status, FS_COLLECTIVE_BARRIER) : status;
}

/* Passes a broadcast on to the children, each piece as soon as it has come from the parent. */
static farside_status_t relay(struct farside_team *team, int place, struct fs_inflow *from_parent,
                              const void *buffer, size_t bytes)
{
    for (size_t start = 0; start < bytes; start += FS_PIPE_EAGER) {
        const size_t end = fs_min(start + FS_PIPE_EAGER, bytes);
        farside_status_t status = place != 0 ? fs_pipe_await(from_parent, end) : FARSIDE_OK;
        for (int64_t step = fs_tree_reach(place, team->ranks) / 2; step > 0; step /= 2) {
            if (status == FARSIDE_OK && place + step < team->ranks)
                status = fs_pipe_send_part(team, fs_ring_after(team->rank, team->ranks, step),
                                           buffer, start, end);
        }
        if (status != FARSIDE_OK)
            return status;
    }
    return FARSIDE_OK;
}

farside_status_t fs_team_broadcast(struct farside_team *team, int root, void *buffer, size_t bytes)
{
    const int place = fs_ring_after(team->rank, team->ranks, -root);
    if (place == 0)
        return relay(team, place, NULL, buffer, bytes);

    struct fs_inflow inflow;
    const int parent = fs_ring_after(team->rank, team->ranks, -fs_tree_reach(place, team->ranks));
    farside_status_t status = fs_pipe_expect(&inflow, team, parent, buffer, bytes);
    if (status == FARSIDE_OK)
        status = relay(team, place, &inflow, buffer, bytes);
    fs_pipe_close(&inflow);
    return status;
}

struct broadcast {
    struct fs_passage passage;
    int root;
    char *buffer;
};

static void fill(struct fs_passage *passage, size_t done, char *page)
{
    const struct broadcast *broadcast = (struct broadcast *)passage;
    if (passage->team->rank == broadcast->root)
        fs_board_post(passage, page, broadcast->buffer + done,
                      fs_passage_piece(passage, passage->bytes, done));
}

static farside_status_t take(struct fs_passage *passage, size_t done)
{
    const struct broadcast *broadcast = (struct broadcast *)passage;
    if (passage->team->rank != broadcast->root)
        fs_board_take(passage, broadcast->buffer + done, broadcast->root, 0,
                      fs_passage_piece(passage, passage->bytes, done));
    return FARSIDE_OK;
}

static farside_status_t by_pipes(struct fs_passage *passage)
{
    const struct broadcast *broadcast = (struct broadcast *)passage;
    return fs_team_broadcast(passage->team, broadcast->root, broadcast->buffer, passage->bytes);
}

farside_status_t farside_team_broadcast(farside_team_t *team, int root, void *buffer, size_t bytes)
{
    farside_status_t status = fs_team_enter(__func__, team);
    if (status != FARSIDE_OK)
        return status;

    status = fs_team_check_root(team, root);
    if (status == FARSIDE_OK)
        status = fs_team_check_buffer("buffer", buffer, bytes);
    struct fs_agreement agreement = {.call = FS_COLLECTIVE_BROADCAST,
                                     .signature = fs_hash(fs_hash(0, bytes), (uint64_t)root)};
    if (status == FARSIDE_OK && bytes > FS_RIDER_BYTES) {
        struct broadcast broadcast = {{team, agreement, bytes, fs_page_room(team), fill, take,
                                       by_pipes, .pattern = FS_PATTERN_BROADCAST},
                                      root,
                                      buffer};
        return fs_passage_run(&broadcast.passage);
    }
    /* The root's buffer may be read-only. */
    agreement.rider = team->rank == root ? fs_rider_of_bits(buffer, NULL, bytes)
                                         : fs_rider_of_bits(NULL, buffer, bytes);
    return fs_team_agree(team, status, &agreement);
}
