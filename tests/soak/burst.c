#include "burst.h"

#include "mail.h"
#include "operation.h"

#define MOST_MOVES 96
#define MOST_BURSTS 3

static void flush_somehow(struct actor *actor, const struct claim *claim)
{
    const bool is_on_all = one_in(&actor->dice, 2);
    const bool is_local = !one_in(&actor->dice, 4);
    current_access.verb = NULL;
    if (is_on_all && is_local)
        MUST(farside_win_flush_local_all(claim->handle));
    else if (is_on_all)
        MUST(farside_win_flush_all(claim->handle));
    else if (is_local)
        MUST(farside_win_flush_local(claim->handle, claim->target));
    else
        MUST(farside_win_flush(claim->handle, claim->target));
    settle(actor, claim->window, is_on_all ? ALL_TARGETS : claim->target);
}

/* Makes one of the moves that may wait. */
static void pause_on(struct actor *actor, struct claim *claim)
{
    struct dice *dice = &actor->dice;
    const size_t count = actor->operation_count;
    if (!actor->is_mute && one_in(dice, 16))
        send_letter(actor, claim);
    else if (actor->is_passive && one_in(dice, 4))
        flush_somehow(actor, claim);
    else if (count > 0)
        attend_to_request(actor, &actor->operations[count - size_up_to(dice, count)]);
}

static void make_move(struct actor *actor)
{
    struct dice *dice = &actor->dice;
    struct claim *claim = &actor->claims[below(dice, actor->claim_count)];
    if (one_in(dice, actor->is_in_flurry ? 256 : 4))
        pause_on(actor, claim);
    else if (one_in(dice, 8) || !operate_on_plot(actor, claim))
        operate_on_header(actor, claim);
}

/* The handler of a farside_am_put() reads its piece, so it has to run before that is used again. */
void issue_burst(struct actor *actor)
{
    actor->is_in_flurry = between(&actor->dice, 1, 100) <= actor->flurry_percent;
    const size_t moves = actor->is_in_flurry ? below(&actor->dice, MOST_OPERATIONS)
                                             : size_up_to(&actor->dice, MOST_MOVES);
    for (size_t i = 0; i < moves && actor->claim_count > 0 && has_room(actor); i++)
        make_move(actor);
    actor->is_in_flurry = false;
    current_access.verb = NULL;
    flush_mail(actor);
}

/* The claims on one window adjoin, and so do those on one of its targets. */
static void complete_burst(struct actor *actor)
{
    const bool is_on_all = one_in(&actor->dice, 2);
    const struct claim *previous = NULL;
    for (size_t i = 0; i < actor->claim_count; i++) {
        struct claim *claim = &actor->claims[i];
        const bool is_new_window = previous == NULL || claim->window != previous->window;
        if (is_on_all && is_new_window) {
            MUST(farside_win_flush_all(claim->handle));
            settle(actor, claim->window, ALL_TARGETS);
        } else if (!is_on_all && (is_new_window || claim->target != previous->target)) {
            MUST(farside_win_flush(claim->handle, claim->target));
            settle(actor, claim->window, claim->target);
        }
        claim->next = claim->first;
        previous = claim;
    }
    recycle(actor);
}

void act(struct actor *actor)
{
    const int bursts = actor->is_passive ? between(&actor->dice, 1, MOST_BURSTS) : 1;
    for (int i = 0; i < bursts; i++) {
        if (i > 0)
            complete_burst(actor);
        issue_burst(actor);
    }
}
