#include "team/board.h"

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

    team->board
        ->turn--; /* A rank that is in another call, or has failed, has not taken this turn. */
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

    size_t done = 0;
    do
        status = run_round(passage, done);
    while (status == FARSIDE_OK && (done += passage->step) < passage->bytes);
    return status;
}
