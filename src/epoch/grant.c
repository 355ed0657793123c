#include "epoch/grant.h"

#include "epoch/turnstile.h"

static struct fs_turnstile *lock_of(const struct fs_window *window)
{
    return &fs_window_self(window)->control->lock;
}

static struct fs_inbox *next_granted(struct fs_window *window)
{
    FS_LIST_EACH (node, &window->claimants) {
        struct fs_inbox *inbox = FS_CONTAINER_OF(node, struct fs_inbox, in_claimants);
        if (fs_turnstile_retry(lock_of(window), &inbox->claim))
            return inbox;
    }
    return NULL;
}

static void grant_all_possible(struct fs_window *window)
{
    /* Parked records may lock and unlock. The loop that runs them sees to what follows. */
    if (window->granting)
        return;

    window->granting = true;
    while (!fs_list_empty(&window->claimants)) {
        fs_turnstile_note_sleeper(lock_of(window), FS_REMOTE_SLEEPERS);
        struct fs_inbox *inbox = next_granted(window);
        if (inbox == NULL)
            break;
        fs_list_remove(&inbox->in_claimants);
        fs_turnstile_wake(lock_of(window));
        fs_inbox_unblock(inbox);
    }
    window->granting = false;
}

static bool serve_lock(struct fs_inbox *inbox, const struct fs_record *record,
                       const struct farside_type *type)
{
    (void)type;
    uint32_t hold;
    if (!fs_record_read(record, &hold, sizeof hold) || hold < FS_HOLD_SHARED ||
        hold > FS_HOLD_ALL || inbox->claim.hold != FS_HOLD_NONE)
        return false;

    inbox->claim.hold = (enum fs_hold)hold;
    if (!fs_turnstile_claim(lock_of(inbox->window), &inbox->claim)) {
        inbox->blocked = true;
        fs_list_append(&inbox->window->claimants, &inbox->in_claimants);
        grant_all_possible(inbox->window);
    }
    return true;
}

static bool serve_unlock(struct fs_inbox *inbox, const struct fs_record *record,
                         const struct farside_type *type)
{
    (void)record, (void)type;
    if (inbox->claim.hold == FS_HOLD_NONE)
        return false;

    fs_turnstile_leave(lock_of(inbox->window), inbox->claim.hold, inbox->claim.rank);
    inbox->claim.hold = FS_HOLD_NONE;
    fs_turnstile_wake(lock_of(inbox->window));
    grant_all_possible(inbox->window);
    return true;
}

static bool on_lock(struct fs_link *link, const struct fs_record *record)
{
    return fs_inbox_serve(link, serve_lock, record, NULL);
}

static bool on_unlock(struct fs_link *link, const struct fs_record *record)
{
    return fs_inbox_serve(link, serve_unlock, record, NULL);
}

/* The claims may have been granted meanwhile, and the window freed. */
static bool on_retry(struct fs_link *link, const struct fs_record *record)
{
    struct fs_window *window = link->context == fs_home() ? fs_window_find(record->id) : NULL;
    if (window != NULL)
        grant_all_possible(window);
    return true;
}

void fs_grants_setup(void)
{
    fs_handle(FS_KIND_LOCK, on_lock);
    fs_handle(FS_KIND_UNLOCK, on_unlock);
    fs_handle(FS_KIND_RETRY, on_retry);
}

void fs_grants_prompt(struct fs_window *window, int rank)
{
    struct fs_link *link;
    fs_lock(&fs_home()->lock);
    if (rank == window->team.rank) {
        grant_all_possible(window);
        fs_context_poll(fs_home());
    } else if (fs_window_break(
                   window, fs_link_to_waiter(fs_home(), fs_window_job_rank(window, rank), &link)) ==
               FARSIDE_OK) {
        fs_link_post(link, FS_KIND_RETRY, window->view.peers[rank].id, 0);
        fs_window_break(window, fs_wait_until_sent(link, window->team.roster));
    }
    fs_unlock(&fs_home()->lock);
}
