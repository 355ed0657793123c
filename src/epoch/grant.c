#include "epoch/grant.h"

#include "epoch/turnstile.h"
#include "route/route.h"

static struct fs_origin *next_granted(struct fs_window *window)
{
    FS_LIST_EACH (node, &window->epoch.claimants) {
        struct fs_origin *origin = FS_CONTAINER_OF(node, struct fs_origin, in_claimants);
        fs_turnstile_listen(window, &origin->claim);
        if (fs_turnstile_try(window, &origin->claim))
            return origin;
    }
    return NULL;
}

/* What an origin has parked may release the lock again, and claim it anew. */
static bool grant_all_possible(struct fs_chore *chore)
{
    struct fs_window *window = FS_CONTAINER_OF(chore, struct fs_window, epoch.granting);
    bool granted = false;
    for (struct fs_origin *origin; (origin = next_granted(window)) != NULL; granted = true) {
        fs_list_remove(&origin->in_claimants);
        fs_origin_unblock(origin);
    }
    if (fs_list_empty(&window->epoch.claimants))
        fs_list_remove(&chore->node);
    else if (granted)
        chore->since_ns = fs_now_ns();
    return granted;
}

static bool serve_lock(struct fs_origin *origin, const struct fs_record *record)
{
    struct fs_epoch *epoch = &origin->window->epoch;
    struct fs_claim *claim = &origin->claim;
    uint32_t hold;
    if (!fs_record_read(record, &hold, sizeof hold) || hold < FS_HOLD_SHARED ||
        hold > FS_HOLD_ALL || claim->hold != FS_HOLD_NONE)
        return false;

    *claim = (struct fs_claim){(enum fs_hold)hold, claim->origin, .target = claim->target};
    if (!fs_turnstile_try(origin->window, claim)) {
        fs_origin_block(origin);
        fs_list_append(&epoch->claimants, &origin->in_claimants);
        epoch->granting.run = grant_all_possible;
        fs_chore_add(fs_home(), &epoch->granting);
    }
    return true;
}

static bool serve_unlock(struct fs_origin *origin, const struct fs_record *record)
{
    struct fs_claim *claim = &origin->claim;
    (void)record;
    if (claim->hold == FS_HOLD_NONE)
        return false;
    fs_turnstile_leave(origin->window, claim->hold, claim->origin, claim->target);
    claim->hold = FS_HOLD_NONE;
    return true;
}

void fs_grants_setup(void)
{
    fs_route_handle(FS_KIND_LOCK, serve_lock);
    fs_route_handle(FS_KIND_UNLOCK, serve_unlock);
}
