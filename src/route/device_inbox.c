#include "route/device_inbox.h"

/* An inbox stays busy for no longer than this without a break, since others wait for its end. */
#define LONGEST_SPELL_NS 2000000

/* A device is polled without a sleep for this long after it has been given work. */
#define EAGER_NS 100000

struct fs_device_inbox {
    struct fs_chore chore;
    struct fs_inbox *inbox;
    struct fs_device *device;
    uint64_t followed; /* The ticket that the chore waits for. */

    /* These describe a busy spell. */
    uint64_t ticket, arrival, since_ns;
    bool holds_lock;
};

bool fs_device_explain(const struct fs_device *device, struct fs_error *error)
{
    const char *fault = fs_device_fault(device);
    error->status = FARSIDE_OK;
    if (fault != NULL)
        fs_error_keep(error, FARSIDE_ERR_SYSTEM, "an operation, since its device has failed: %s",
                      fault);
    return fault != NULL;
}

/* ---- Busy spells ---------------------------------------------------------------------------- */

static void end_spell(struct fs_device_inbox *state)
{
    struct fs_inbox *inbox = state->inbox;
    struct fs_error error;
    if (state->holds_lock)
        fs_device_unlock(inbox->segment->control);
    state->holds_lock = inbox->awaits_device = false;
    if (fs_device_explain(state->device, &error)) {
        fs_inbox_keep(inbox, &error);
        fs_window_break(inbox->origin.window, error.status);
    }
}

static bool look(struct fs_chore *chore)
{
    struct fs_device_inbox *state = (struct fs_device_inbox *)chore;
    const bool has_ended =
        state->inbox->awaits_device && fs_device_has_done(state->device, state->ticket);
    if (has_ended)
        end_spell(state);
    const bool is_over =
        fs_device_has_done(state->device, state->followed) && !state->inbox->awaits_device;
    if (is_over)
        fs_list_remove(&chore->node);
    if (has_ended || is_over)
        fs_inbox_hurry(state->inbox);
    return has_ended || is_over ||
           (!fs_node.oversubscribed && fs_now_ns() - chore->since_ns < EAGER_NS);
}

bool fs_device_inbox_prepare(struct fs_inbox *inbox)
{
    if (inbox->device == NULL && (inbox->device = malloc(sizeof *inbox->device)) != NULL) {
        *inbox->device = (struct fs_device_inbox){
            {.run = look}, inbox, .device = fs_window_device_part(inbox->origin.window)->device};
        fs_list_init(&inbox->device->chore.node);
    }
    return inbox->device != NULL;
}

void fs_device_inbox_follow(struct fs_inbox *inbox, uint64_t ticket)
{
    struct fs_device_inbox *state = inbox->device;
    if (ticket > state->followed) {
        state->followed = ticket;
        state->chore.since_ns = fs_now_ns();
    }
    fs_chore_add(fs_home(), &state->chore);
}

static void extend_spell(struct fs_inbox *inbox, uint64_t ticket)
{
    struct fs_device_inbox *state = inbox->device;
    if (!inbox->awaits_device) {
        inbox->awaits_device = true;
        state->arrival = fs_inbox_arrival(inbox);
        state->since_ns = fs_now_ns();
    }
    state->ticket = fs_max(state->ticket, ticket);
    fs_device_inbox_follow(inbox, ticket);
}

bool fs_device_inbox_is_behind(const struct fs_inbox *inbox, uint64_t arrivals)
{
    return inbox->awaits_device && inbox->device->arrival <= arrivals;
}

void fs_device_inbox_clear(struct fs_inbox *inbox)
{
    struct fs_device_inbox *state = inbox->device;
    if (state == NULL)
        return;
    fs_device_finish(state->device, state->followed);
    end_spell(state);
    fs_list_remove(&state->chore.node);
    free(state);
}

/* What a record does next, and at which offset if that is sure. Any other counts as a signal. */
static enum fs_action peek(const struct fs_record *record, size_t done, uint64_t *offset)
{
    struct fs_short_head block;
    struct fs_fragment_head fragment;
    const size_t item = sizeof block.form + done;
    *offset = UINT64_MAX;
    if (record->kind == FS_KIND_WORDS && record->bytes >= item + sizeof(struct fs_word_item)) {
        memcpy(&block.form, record->body, sizeof block.form);
        memcpy(offset, record->body + item, sizeof *offset);
        return (enum fs_action)block.form.action;
    }
    if (record->kind == FS_KIND_SHORT && fs_record_read(record, &block, sizeof block)) {
        *offset = block.offset;
        return (enum fs_action)block.form.action;
    }
    if (record->kind == FS_KIND_FRAGMENT && fs_record_read(record, &fragment, sizeof fragment)) {
        if (fragment.slot < FS_ELEMENTS)
            *offset = fragment.offset;
        return (enum fs_action)fragment.action;
    }
    return record->kind == FS_KIND_PUT && fs_record_read(record, offset, sizeof *offset)
               ? FS_ACTION_PUT
               : FS_ACTION_SIGNAL;
}

/* The CPU would apply an operation on the host's memory at once, and so out of order. */
static bool admits(const struct fs_inbox *inbox, const struct fs_record *record, size_t done)
{
    const struct fs_device_inbox *state = inbox->device;
    struct fs_regions *on_device = fs_window_device_regions(inbox->origin.window);
    uint64_t offset;
    const enum fs_action action = peek(record, done, &offset);
    if (action == FS_ACTION_SIGNAL || on_device == NULL ||
        (inbox->regions->tree != NULL && !fs_regions_hold(on_device, offset, 1)))
        return false;
    return fs_now_ns() - state->since_ns < LONGEST_SPELL_NS &&
           !(state->holds_lock && fs_device_lock_is_wanted(inbox->segment->control));
}

bool fs_device_inbox_stalls(struct fs_inbox *inbox, const struct fs_record *record, size_t done)
{
    if (admits(inbox, record, done))
        return false;
    inbox->blocker = -1;
    fs_inbox_stall(inbox, done);
    return true;
}

/* ---- Serving -------------------------------------------------------------------------------- */

static struct fs_work work_of(const struct fs_inbox *inbox, const struct fs_piece *piece,
                              size_t done)
{
    const bool swaps = piece->action == FS_ACTION_SWAP;
    return (struct fs_work){fs_device_op(piece->action, piece->op),
                            fs_action_is_atomic(piece->action) ? piece->target.type->element
                                                               : FS_ELEMENT_BYTE,
                            piece->bytes - done,
                            {fs_segment_address(inbox->segment, piece->offset), &piece->target,
                             piece->position + done, false},
                            {(void *)piece->operands, NULL, swaps ? piece->bytes : done, true},
                            .expected = swaps ? piece->operands : NULL};
}

/* It returns how many more bytes it has served, or SIZE_MAX if memory has run out. */
static size_t add(struct fs_inbox *inbox, const struct fs_piece *piece, size_t done)
{
    struct fs_device_inbox *state = inbox->device;
    if (fs_piece_is_streamed(piece)) {
        /* Its answer also confirms the spell's work, whose ticket is lower than its own will be. */
        return fs_device_answer_get(inbox, piece) ? piece->bytes : SIZE_MAX;
    }

    inbox->blocker = -1;
    if (fs_action_is_atomic(piece->action) && !state->holds_lock &&
        !(state->holds_lock = fs_device_lock_try(inbox->segment->control, state, &inbox->blocker)))
        return 0;

    struct fs_work work = work_of(inbox, piece, done);
    bool has_memory = true;
    if (fs_action_fetches(piece->action))
        has_memory = fs_device_answer_fetch(inbox, &work);
    else
        fs_device_add(state->device, &work);
    extend_spell(inbox, work.added > 0 ? work.ticket : fs_device_last_ticket(state->device));
    return has_memory ? work.added : SIZE_MAX;
}

void fs_device_serve(struct fs_inbox *inbox, const struct fs_piece *piece, size_t done)
{
    /* The data that a signal vouches for may be what was refused. */
    if (inbox->error != NULL && piece->action == FS_ACTION_SIGNAL)
        return;

    struct fs_error error;
    if (fs_device_explain(fs_window_device_part(inbox->origin.window)->device, &error)) {
        fs_inbox_turn_down(inbox, piece->action, &error);
        fs_window_break(inbox->origin.window, error.status);
        return;
    }
    const size_t served = fs_device_inbox_prepare(inbox) ? add(inbox, piece, done) : SIZE_MAX;
    if (served == SIZE_MAX) /* The origin doesn't flush for errors that it can't cause. */
        fs_link_fail(inbox->link, FARSIDE_ERR_NO_MEMORY, "out of memory for work on a device");
    else if (done + served < piece->bytes)
        fs_inbox_stall(inbox, done + served);
}
