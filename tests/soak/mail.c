#include "mail.h"

#define MOST_LETTER_BYTES ((size_t)600 << 10)

enum handler {
    LETTER,
    PARCEL
};

/* The ranks are forked, so an address in the model is the same for all. */
struct envelope {
    atomic_long *handled;
    int window;
    size_t offset, bytes;
    struct dice dice; /* They made a letter's payload. */
};

static const struct window *_Atomic windows[MOST_WINDOWS];

/* A letter must be right even if its sender has failed, and has overwritten the payload since. */
static void on_letter(void *unused, const farside_message_t *message)
{
    (void)unused;
    static char expected[MOST_LETTER_BYTES];
    struct envelope envelope = *(const struct envelope *)message->header;
    CHECK(message->header_bytes == sizeof envelope && message->payload_bytes == envelope.bytes);
    fill_at_random(&envelope.dice, expected, envelope.bytes);
    verify(false, "a message's payload", message->payload, expected, envelope.bytes);
    atomic_fetch_add(envelope.handled, 1);
}

static void on_parcel(void *unused, const farside_message_t *message)
{
    (void)unused;
    const struct envelope *envelope = message->header;
    const struct window *window = atomic_load(&windows[envelope->window]);
    if (window == NULL)
        report("a handler was given a pointer into window %d, which is freed", envelope->window);

    const struct segment *segment = &window->segments[window->own];
    CHECK(message->win == window->handle && message->payload == segment->base + envelope->offset);
    verify(window->is_doomed, "the data of a farside_am_put", message->payload,
           segment->shadow->bytes + envelope->offset, envelope->bytes);
    atomic_fetch_add(envelope->handled, 1);
}

void register_handlers(void)
{
    MUST(farside_am_register(LETTER, on_letter, NULL, FARSIDE_HANDLER_ANY_THREAD));
    MUST(farside_am_register(PARCEL, on_parcel, NULL, 0));
}

void show_to_handlers(int index, const struct window *window)
{
    atomic_store(&windows[index], window);
}

static int job_rank_of(const struct claim *claim)
{
    return claim->window->segments[claim->target].job_rank;
}

void send_letter(struct actor *actor, struct claim *claim)
{
    const size_t bytes = size_up_to(&actor->dice, MOST_LETTER_BYTES);
    const struct envelope envelope = {actor->handled, .bytes = bytes, .dice = {roll(&actor->dice)}};
    struct dice dice = envelope.dice;
    char *payload = malloc(bytes);
    CHECK(payload != NULL);
    fill_at_random(&dice, payload, bytes);

    begin_access("am_send", claim->window, claim->target, 0, bytes);
    if (SUCCEEDS(farside_am_send(actor->context, job_rank_of(claim), LETTER, &envelope,
                                 sizeof envelope, payload, bytes))) {
        poison(payload, bytes);
        free(payload);
        claim->owes_mail = true;
        actor->sent++;
    } else {
        seal(payload, bytes, actor->protects);
        actor->is_mute = true;
    }
}

void put_parcel(struct actor *actor, struct claim *claim, size_t offset, size_t span,
                farside_layout_t target, const char *source, farside_layout_t source_layout)
{
    const struct envelope envelope = {actor->handled, claim->window->index, offset, span, {0}};
    MUST(farside_am_put(claim->handle, claim->target,
                        displacement(claim->window, claim->target, offset), target, source,
                        source_layout, PARCEL, &envelope, sizeof envelope));
    claim->owes_mail = true;
    actor->sent++;
}

void flush_mail(struct actor *actor)
{
    for (size_t i = 0; i < actor->claim_count; i++) {
        struct claim *claim = &actor->claims[i];
        if (claim->owes_mail && !actor->is_mute)
            actor->is_mute = !SUCCEEDS(farside_am_flush(actor->context, job_rank_of(claim)));
        claim->owes_mail = false;
    }
    const long handled = atomic_load(actor->handled);
    if (handled != actor->sent && !is_spoiled(actor->is_doomed))
        report("%ld messages were sent and flushed, and %ld have run", actor->sent, handled);
}
