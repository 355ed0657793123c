#include "epoch/cue.h"

#include "node/bell.h"

/* Sequential consistency publishes the sender's stores, and is the fence that the bell needs. */
static bool apply(const struct fs_window *window, const struct fs_segment *segment,
                  struct fs_cue cue)
{
    if (cue.kind == FS_CUE_POST && cue.index < (uint32_t)window->team.ranks)
        atomic_fetch_or_explicit(fs_cue_posts(window, segment, (int)cue.index),
                                 UINT64_C(1) << cue.index % 64, memory_order_seq_cst);
    else if (cue.kind == FS_CUE_COMPLETE)
        atomic_fetch_add_explicit(&segment->control->completes, 1, memory_order_seq_cst);
    else if (cue.kind == FS_CUE_ROUND && cue.index < window->rounds)
        atomic_store_explicit(fs_cue_round(segment, cue.index, (uint32_t)(cue.value >> 32)),
                              cue.value, memory_order_seq_cst);
    else
        return false;
    return true;
}

static bool apply_record(const struct fs_window *window, const struct fs_record *record)
{
    struct fs_cue cue;
    return window != NULL && fs_record_read(record, &cue, sizeof cue) &&
           apply(window, fs_window_self(window), cue);
}

static bool on_cue(struct fs_link *link, const struct fs_record *record)
{
    return link->context == fs_home() && apply_record(fs_window_find(record->id), record);
}

static bool serve_cue(struct fs_origin *origin, const struct fs_record *record)
{
    return apply_record(origin->window, record);
}

void fs_cues_setup(void)
{
    fs_handle(FS_KIND_CUE, on_cue);
    fs_route_handle(FS_KIND_LANE_CUE, serve_cue);
}

farside_status_t fs_cue_send(struct fs_window *window, int rank, struct fs_cue cue)
{
    const struct fs_segment *segment = fs_window_segment(window, rank);
    if (segment->control != NULL) {
        apply(window, segment, cue);
        fs_bell_ring(fs_window_member(window, rank));
        return FARSIDE_OK;
    }

    struct fs_link *link;
    fs_lock(&fs_home()->lock);
    farside_status_t status = fs_link_to_waiter(fs_home(), fs_window_job_rank(window, rank), &link);
    if (status == FARSIDE_OK) {
        memcpy(fs_link_post(link, FS_KIND_CUE, segment->id, sizeof cue), &cue, sizeof cue);
        fs_link_ship(link);
        /* A post must not wait, and the calls that have to follow it all poll. */
        if (cue.kind != FS_CUE_POST)
            status = fs_wait_until_sent(link, window->team.roster);
    }
    fs_unlock(&fs_home()->lock);
    return fs_window_break(window, status);
}

farside_status_t fs_cue_send_behind(struct fs_window *window, int rank, struct fs_cue cue,
                                    bool trailing)
{
    const struct fs_record record = {FS_KIND_LANE_CUE, 0, sizeof cue, (const char *)&cue};
    bool sent;
    const farside_status_t status = fs_route_send_behind(window, rank, &record, trailing, &sent);
    return status != FARSIDE_OK || sent ? status : fs_cue_send(window, rank, cue);
}
