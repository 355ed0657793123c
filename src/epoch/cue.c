#include "epoch/cue.h"

#include "node/bell.h"

struct named_cue {
    uint64_t window;
    struct fs_cue cue;
};

/* ---- Posts ---------------------------------------------------------------------------------- */

struct post_bit {
    _Atomic uint64_t *word; /* Null if no rank that would be in it has posted. */
    uint64_t mask;
};

/* A neighbour has its bit in the control block of `rank`. One elsewhere has it in a map. */
static inline struct post_bit bit_of(const struct fs_window *window, int rank, int poster)
{
    const int member = fs_node.member_of[fs_window_job_rank(window, poster)];
    if (member < 0)
        return (struct post_bit){fs_map_find(&window->epoch.posts, poster / 64),
                                 UINT64_C(1) << poster % 64};
    return (struct post_bit){fs_cue_posts(window, rank, member), UINT64_C(1) << member % 64};
}

bool fs_cue_has_post(const struct fs_window *window, int poster)
{
    const struct post_bit bit = bit_of(window, window->team.rank, poster);
    return bit.word != NULL && (atomic_load_explicit(bit.word, memory_order_acquire) & bit.mask);
}

void fs_cue_clear_post(const struct fs_window *window, int poster)
{
    const struct post_bit bit = bit_of(window, window->team.rank, poster);
    atomic_fetch_and_explicit(bit.word, ~bit.mask, memory_order_relaxed);
}

/* ---- Applying ------------------------------------------------------------------------------- */

/* Sequential consistency publishes the sender's stores, and is the fence that the bell needs. */
static void apply(const struct fs_window *window, int rank, struct fs_cue cue)
{
    if (cue.kind == FS_CUE_POST) {
        const struct post_bit bit = bit_of(window, rank, (int)cue.index);
        atomic_fetch_or_explicit(bit.word, bit.mask, memory_order_seq_cst);
    } else if (cue.kind == FS_CUE_COMPLETE) {
        atomic_fetch_add_explicit(&fs_window_control(window, rank)->completes, 1,
                                  memory_order_seq_cst);
    } else {
        atomic_store_explicit(fs_cue_round(window, rank, cue), cue.value, memory_order_seq_cst);
    }
}

/* Only a post needs memory, and no post comes in a lane. */
static bool apply_sent(const struct fs_window *window, struct fs_cue cue)
{
    const struct fs_roster *roster = window->team.roster;
    const size_t words =
        fs_round_words(cue.kind == FS_CUE_NEAR_ROUND ? &roster->neighbours : &roster->leaders);
    const bool is_round = cue.kind == FS_CUE_NEAR_ROUND || cue.kind == FS_CUE_FAR_ROUND;
    if (cue.kind != FS_CUE_COMPLETE && !(is_round && cue.index < words / 2))
        return false;
    apply(window, window->team.rank, cue);
    return true;
}

static bool on_cue(struct fs_link *link, const struct fs_record *record)
{
    struct named_cue named;
    if (link->context != fs_home() || !fs_record_read(record, &named, sizeof named))
        return false;
    struct fs_window *window = fs_window_find(named.window);
    if (window == NULL || named.cue.kind != FS_CUE_POST)
        return window != NULL && apply_sent(window, named.cue);

    if (!fs_window_has_rank(window, named.cue.index, link->rank))
        return false;
    if (fs_map_make(&window->epoch.posts, (int)named.cue.index / 64, sizeof(uint64_t)) != NULL)
        apply(window, window->team.rank, named.cue);
    else
        fs_link_fail(link, FARSIDE_ERR_NO_MEMORY, "out of memory for a post");
    return true;
}

static bool serve_cue(struct fs_origin *origin, const struct fs_record *record)
{
    struct fs_cue cue;
    return fs_record_read(record, &cue, sizeof cue) && apply_sent(origin->window, cue);
}

void fs_cues_setup(void)
{
    fs_handle(FS_KIND_CUE, on_cue);
    fs_route_handle(FS_KIND_LANE_CUE, serve_cue);
}

/* ---- Sending -------------------------------------------------------------------------------- */

farside_status_t fs_cue_send(struct fs_window *window, int rank, struct fs_cue cue)
{
    if (fs_window_control(window, rank) != NULL) {
        apply(window, rank, cue);
        fs_bell_ring(fs_window_member(window, rank));
        return FARSIDE_OK;
    }

    struct fs_link *link;
    fs_lock(&fs_home()->lock);
    farside_status_t status = fs_link_to_waiter(fs_home(), fs_window_job_rank(window, rank), &link);
    if (status == FARSIDE_OK) {
        const struct named_cue named = {window->team.id, cue};
        memcpy(fs_link_post(link, FS_KIND_CUE, 0, sizeof named), &named, sizeof named);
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
