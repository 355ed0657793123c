/* The cases of active messages and signals. Both ranks run each of them. */
#include "bench.h"

#define HANDLER 0

/* What a rank's handler has seen. The payloads count up from 0. */
struct mailbox {
    struct trial *trial;
    uint64_t count, goal;
};

static void receive(void *arg, const farside_message_t *message)
{
    struct mailbox *mailbox = arg;
    if (message->payload_bytes != WORD || *(uint64_t *)message->payload != mailbox->count++)
        mailbox->trial->wrong = true;
}

static bool has_arrived(void *arg)
{
    const struct mailbox *mailbox = arg;
    return mailbox->count >= mailbox->goal;
}

static void await_messages(struct mailbox *mailbox, uint64_t goal)
{
    mailbox->goal = goal;
    must(farside_am_wait(has_arrived, mailbox, FARSIDE_FOREVER));
}

static void send_number(const struct trial *trial, uint64_t number)
{
    must(farside_am_send(NULL, trial->target, HANDLER, NULL, 0, &number, WORD));
}

/* As in ucx_perftest, the application sends the answer, and not the handler. */
void message_ping_pong(struct trial *trial)
{
    struct mailbox mailbox = {.trial = trial};
    must(farside_am_register(HANDLER, receive, &mailbox, 0));
    for (uint64_t i = 0; i < trial->iterations; i++) {
        await_messages(&mailbox, i + (uint64_t)trial->session->rank);
        send_number(trial, i);
    }
    await_messages(&mailbox, trial->iterations);
    must(farside_am_register(HANDLER, NULL, NULL, 0));
}

void message_stream(struct trial *trial)
{
    struct mailbox mailbox = {.trial = trial};
    if (trial->session->rank == 0) {
        for (uint64_t i = 0; i < trial->iterations; i++)
            send_number(trial, i);
        must(farside_am_flush(NULL, trial->target));
    } else {
        must(farside_am_register(HANDLER, receive, &mailbox, 0));
        await_messages(&mailbox, trial->iterations);
        must(farside_am_register(HANDLER, NULL, NULL, 0));
    }
}

/* ---- Signals -------------------------------------------------------------------------------- */

/* The shape is a word of data and then a flag. Both count the turns. */
static void await_turn(struct trial *trial, uint64_t turn)
{
    uint64_t start =
        trial->session->flavor == FARSIDE_FLAVOR_DYNAMIC ? (uintptr_t)trial->memory : 0;
    farside_watch_t watch = farside_watch(start + WORD, FARSIDE_COMPARE_EQ, turn);
    must(farside_signal_wait(trial->win, 1, &watch, 1, FARSIDE_FOREVER));
    if (*(uint64_t *)trial->memory != turn)
        trial->wrong = true;
}

static inline void take_turns(struct trial *trial, bool notified)
{
    uint64_t flag;
    for (uint64_t turn = 1; turn <= trial->iterations; turn++) {
        if (trial->session->rank == 1)
            await_turn(trial, turn);
        if (notified) {
            must(farside_put_signal(trial->win, trial->target, trial->disp, &turn, WORD,
                                    farside_signal(trial->disp + WORD, FARSIDE_OP_REPLACE, turn)));
        } else {
            must(farside_put(trial->win, trial->target, trial->disp, &turn, WORD));
            must(farside_win_flush(trial->win, trial->target));
            flag = turn;
            must(farside_put(trial->win, trial->target, trial->disp + WORD, &flag, WORD));
        }
        must(farside_win_flush_local(trial->win, trial->target));
        if (trial->session->rank == 0)
            await_turn(trial, turn);
    }
}

void signal_ping_pong(struct trial *trial)
{
    take_turns(trial, true);
}

void flag_ping_pong(struct trial *trial)
{
    take_turns(trial, false);
}
