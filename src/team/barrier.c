/*
 * The barrier that does not wait. It is a list of rounds, which each poll of the home context takes
 * as far as it can. The members of each node meet, then the nodes' leaders do, and then each node
 * again.
 */
#include <stdio.h>

#include "link/failure.h"
#include "link/request.h"
#include "link/thread.h"
#include "team/pipe.h"
#include "team/rounds.h"

struct round {
    struct fs_link *to;
    struct fs_inflow from;
    char byte;
};

struct barrier {
    struct fs_chore chore;
    struct fs_list in_all;
    struct farside_team team; /* Its id keeps its messages apart from those of other collectives. */
    struct farside_request *request;
    unsigned sent, count; /* Rounds. */
    struct round rounds[];
};

/* The home context guards this. */
static struct fs_list barriers = {&barriers, &barriers};

static void destroy(struct barrier *barrier)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    for (unsigned i = 0; i < barrier->count; i++)
        fs_list_remove(&barrier->rounds[i].from.node);
    fs_list_remove(&barrier->chore.node);
    fs_list_remove(&barrier->in_all);
    fs_request_release(barrier->request);
    fs_team_clear(&barrier->team);
    free(barrier);
}

/* The first rank that it has not heard from, or null. */
static const struct fs_inflow *awaited_by(const struct barrier *barrier)
{
    const struct fs_inflow *inflow =
        barrier->sent > 0 ? &barrier->rounds[barrier->sent - 1].from : NULL;
    return inflow != NULL && inflow->received == 0 ? inflow : NULL;
}

static bool advance(struct fs_chore *chore)
{
    struct barrier *barrier = (struct barrier *)chore;
    const unsigned before = barrier->sent;
    while (awaited_by(barrier) == NULL && barrier->sent < barrier->count) {
        struct fs_link *link = barrier->rounds[barrier->sent++].to;
        fs_pipe_post_byte(&barrier->team, link);
        fs_link_ship(link);
    }

    /* With no progress thread, the application may make no more calls once this is complete. */
    bool is_over = awaited_by(barrier) == NULL;
    for (unsigned i = 0; is_over && !fs_thread_is_running() && i < barrier->count; i++)
        is_over = fs_link_is_drained(barrier->rounds[i].to);
    if (!is_over)
        return barrier->sent != before;
    destroy(barrier);
    return true;
}

struct barrier_wait {
    struct fs_wait wait;
    const struct farside_request *request;
};

static bool is_complete(struct fs_wait *base)
{
    return ((struct barrier_wait *)base)->request->holds == 0;
}

static void describe(const struct fs_wait *base, char *text, size_t capacity)
{
    const struct barrier *barrier = ((const struct barrier_wait *)base)->request->owner;
    const struct fs_inflow *inflow = awaited_by(barrier);
    if (inflow != NULL)
        snprintf(text, capacity,
                 "every rank to start a barrier, with no word yet from rank %d of the job",
                 barrier->team.roster->ranks[inflow->from]);
    else
        snprintf(text, capacity, "the messages of a barrier to leave");
}

static farside_status_t attend(struct farside_request *request, bool block)
{
    struct barrier *barrier = request->owner;
    const struct fs_roster *roster = barrier->team.roster;
    const struct fs_inflow *inflow = awaited_by(barrier);
    struct barrier_wait wait = {{fs_home(), is_complete, describe, .roster = roster,
                                 .awaited = inflow != NULL ? roster->ranks[inflow->from] : -1},
                                request};
    const farside_status_t status = block ? fs_wait(&wait.wait) : fs_roster_check(roster);
    if (status != FARSIDE_OK && request->holds != 0)
        destroy(barrier);
    return status;
}

static farside_status_t add_rounds(struct barrier *barrier, const struct fs_circle *circle)
{
    farside_status_t status = FARSIDE_OK;
    for (unsigned i = 0; i < fs_log2_ceil((uint64_t)circle->count) && status == FARSIDE_OK; i++) {
        const struct fs_round partners = fs_round_partners(circle->own, circle->count, i);
        struct round *round = &barrier->rounds[barrier->count++];
        status = fs_pipe_expect(&round->from, &barrier->team, circle->members[partners.from],
                                &round->byte, 1);
        fs_lock(&fs_home()->lock);
        if (status == FARSIDE_OK)
            status = fs_link_to_waiter(
                fs_home(), barrier->team.roster->ranks[circle->members[partners.to]], &round->to);
        fs_unlock(&fs_home()->lock);
    }
    return status;
}

static farside_status_t plan(struct barrier *barrier)
{
    const struct fs_roster *roster = barrier->team.roster;
    farside_status_t status = add_rounds(barrier, &roster->neighbours);
    if (status == FARSIDE_OK && roster->neighbours.own == 0)
        status = add_rounds(barrier, &roster->leaders);
    if (status == FARSIDE_OK && roster->leaders.count > 1)
        status = add_rounds(barrier, &roster->neighbours);
    return status;
}

farside_status_t farside_team_barrier_start(farside_team_t *team, farside_request_t **request)
{
    farside_status_t status = fs_team_enter(__func__, team);
    if (status == FARSIDE_OK && request == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the output is null", __func__);
    if (status != FARSIDE_OK || (status = fs_roster_check(team->roster)) != FARSIDE_OK ||
        (status = fs_thread_start()) != FARSIDE_OK)
        return status;

    const size_t rounds = 2 * fs_log2_ceil((uint64_t)team->roster->neighbours.count) +
                          fs_log2_ceil((uint64_t)team->roster->leaders.count);
    struct barrier *barrier = calloc(1, sizeof *barrier + rounds * sizeof *barrier->rounds);
    struct farside_request *made =
        barrier != NULL ? fs_request_new(fs_home(), attend, barrier) : NULL;
    if (made == NULL) {
        free(barrier);
        return FS_FAIL_MEMORY("a barrier");
    }

    struct fs_check_token *token =
        fs_checker != NULL ? fs_checker->meeting(~team->id, team->barriers, team->roster->ranks[0])
                           : NULL;
    barrier->chore.run = advance;
    barrier->request = fs_request_hold(made);
    barrier->team = fs_team_copy(team);
    barrier->team.id = fs_hash(fs_hash(1, team->id), team->barriers++) | FS_TEAM_PROVISIONAL;
    fs_list_init(&barrier->chore.node);
    status = plan(barrier);

    fs_lock(&fs_home()->lock);
    fs_list_append(&barriers, &barrier->in_all);
    if (status == FARSIDE_OK) {
        fs_chore_add(fs_home(), &barrier->chore);
        advance(&barrier->chore);
    } else {
        destroy(barrier);
    }
    fs_request_hand_over(&made, status);
    if (made != NULL)
        made->token = token;
    fs_unlock(&fs_home()->lock);
    if (made == NULL && token != NULL)
        fs_checker->request_ended(token, fs_ending_of(status));
    if (status == FARSIDE_OK)
        *request = made;
    return status;
}

void fs_barriers_close(void)
{
    FS_LIST_EACH (node, &barriers) {
        struct barrier *barrier = FS_CONTAINER_OF(node, struct barrier, in_all);
        fs_lock(&fs_home()->lock);
        fs_request_fail(barrier->request, FARSIDE_ERR_STATE, "Farside has stopped");
        destroy(barrier);
        fs_unlock(&fs_home()->lock);
    }
}
