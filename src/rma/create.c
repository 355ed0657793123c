/*
 * Making windows. Each local step that can fail is followed by an agreement, so all
 * ranks get a window or none does. A rank can serve the window before it joins the last agreement.
 */
#include <inttypes.h>

#include "base/sized.h"
#include "boot/topology.h"
#include "memory/mapping.h"
#include "node/commit.h"
#include "rma/rma.h"
#include "route/route.h"

#define ALL_HINTS                                                                                  \
    (FARSIDE_HINT_NO_LOCKS | FARSIDE_HINT_NONCONTIGUOUS | FARSIDE_HINT_ANY_ORDER |                 \
     FARSIDE_HINT_SINGLE_INTEGERS)

#define ALL_FLAGS (FARSIDE_WIN_COMMIT | FARSIDE_WIN_FROM_ZERO | FARSIDE_WIN_ADOPT)

/* What each rank tells all others of its segment. */
struct card {
    uint64_t address, bytes;
    struct fs_place memory, control;
    uint32_t unit, id;
    struct fs_route_card route;
};

struct making {
    farside_flavor_t flavor;
    void *base;
    size_t bytes, unit;
    void **base_output;
    farside_win_t **output;

    farside_win_options_t options;
    struct fs_window *window;
    struct card *cards; /* By rank. */
};

static bool allocates(const struct making *making)
{
    return making->flavor == FARSIDE_FLAVOR_ALLOCATED || making->flavor == FARSIDE_FLAVOR_SHARED;
}

static farside_status_t check_arguments(const struct making *making)
{
    const farside_win_options_t *options = &making->options;
    if (making->output == NULL || (allocates(making) && making->base_output == NULL))
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: an output is null", fs_call);
    if (making->unit == 0 || making->unit > UINT32_MAX)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the unit is %zu, and must be from 1 to %u", fs_call,
                       making->unit, UINT32_MAX);
    if (options->hints & ~(unsigned)ALL_HINTS)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the hints %#x have unknown bits", fs_call,
                       options->hints);
    if (options->flags & ~(uint64_t)ALL_FLAGS)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the flags %#" PRIx64 " have unknown bits", fs_call,
                       options->flags);
    if (options->alignment != 0 && !fs_is_power_of_two(options->alignment))
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the alignment %zu is not a power of two", fs_call,
                       options->alignment);
    if (making->bytes > INT64_MAX && allocates(making))
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "%s: no machine has %zu bytes", fs_call,
                       making->bytes);
    if (!allocates(making) && making->bytes > 0 &&
        ((making->base == NULL && !(options->flags & FARSIDE_WIN_FROM_ZERO)) ||
         making->bytes > INT64_MAX))
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: there cannot be %zu bytes at %p", fs_call,
                       making->bytes, making->base);
    return FARSIDE_OK;
}

static int first_rank_elsewhere(const struct farside_team *team)
{
    for (int rank = 0; rank < team->ranks; rank++) {
        if (!fs_node_has(team->roster->ranks[rank]))
            return rank;
    }
    return -1;
}

static farside_status_t begin(const struct farside_team *team, const farside_win_options_t *options,
                              struct making *making)
{
    farside_status_t status =
        fs_sized_read("farside_win_options_t", options, sizeof making->options, &making->options);
    if (status == FARSIDE_OK)
        status = check_arguments(making);
    if (status != FARSIDE_OK)
        return status;

    int elsewhere = first_rank_elsewhere(team);
    if (making->flavor == FARSIDE_FLAVOR_SHARED && elsewhere >= 0)
        return FS_FAIL(FARSIDE_ERR_FLAVOR, "%s: ranks %d and %d of the team share no memory",
                       fs_call, team->rank, elsewhere);

    making->cards = calloc((size_t)team->ranks, sizeof *making->cards);
    if (making->cards == NULL)
        return FS_FAIL_MEMORY("a window");
    return fs_window_create(team, making->flavor, making->options.name, &making->window);
}

/* A forked child shares what neighbours use, as it does under any MPI, and copies the rest. */
static unsigned heap_flags(const struct fs_window *window)
{
    return FS_HEAP_ZEROED | (window->neighbour_count > 1 ? FS_HEAP_SHARED : 0);
}

/* ---- Segments that adjoin ------------------------------------------------------------------- */

static bool is_contiguous(const struct fs_window *window)
{
    return window->flavor == FARSIDE_FLAVOR_SHARED && !(window->hints & FARSIDE_HINT_NONCONTIGUOUS);
}

/* The first rank with any bytes allocates them all, so its address is the one that is aligned. */
static int block_owner(const struct making *making)
{
    int owner = 0;
    while (owner < making->window->team.ranks && making->cards[owner].bytes == 0)
        owner++;
    return owner;
}

static farside_status_t allocate_block(struct making *making, struct card *card)
{
    struct fs_window *window = making->window;
    if (block_owner(making) != window->team.rank)
        return FARSIDE_OK;

    size_t total = 0;
    for (int rank = 0; rank < window->team.ranks; rank++) {
        total += making->cards[rank].bytes;
        if (total > INT64_MAX)
            return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "%s: the sizes add up to too much", fs_call);
    }
    farside_status_t status =
        fs_heap_alloc(total, making->options.alignment, heap_flags(window), &window->memory);
    if (status == FARSIDE_OK)
        fs_heap_find(window->memory, total, &card->memory);
    return status;
}

/* Each rank asks for the pages of its own part to be near it. */
static farside_status_t divide_block(const struct making *making)
{
    struct fs_window *window = making->window;
    int owner = block_owner(making);
    if (owner == window->team.ranks)
        return FARSIDE_OK;

    const struct fs_place place = making->cards[owner].memory;
    farside_status_t status =
        window->memory != NULL ? FARSIDE_OK : fs_mapping_acquire(place, &window->borrowed);
    void *block = window->memory != NULL ? window->memory : window->borrowed;
    size_t offset = 0;
    for (int rank = 0; rank < window->team.ranks && status == FARSIDE_OK; rank++) {
        struct fs_segment *segment = fs_window_segment(window, rank);
        segment->base = (char *)block + offset;
        segment->loadable = true;
        if (rank == window->team.rank && rank != owner)
            fs_topology_place(segment->base, making->bytes);
        offset += making->cards[rank].bytes;
    }
    return status;
}

/* ---- Segments ------------------------------------------------------------------------------- */

static struct fs_striping striping_of(const struct fs_window *window, size_t bytes)
{
    return fs_striping_for(window->flavor == FARSIDE_FLAVOR_DYNAMIC ? SIZE_MAX : bytes);
}

static farside_status_t map_neighbour(struct fs_segment *segment, const struct card *card)
{
    void *address;
    farside_status_t status = fs_mapping_acquire(card->control, &address);
    if (status != FARSIDE_OK)
        return status;
    segment->control = address;
    if (segment->loadable || card->memory.extent.bytes == 0)
        return FARSIDE_OK;

    status = fs_mapping_acquire(card->memory, &address);
    if (status == FARSIDE_OK) {
        segment->base = address;
        segment->loadable = segment->has_mapping = true;
    }
    return status;
}

/* This is where the flavours differ. Segments that adjoin have their bases already. */
static farside_status_t fill_segment(struct fs_window *window, int rank, const struct card *card)
{
    struct fs_segment *segment = fs_window_segment(window, rank);
    const bool own = rank == window->team.rank;
    if (!segment->loadable)
        segment->base = (char *)(uintptr_t)card->address;
    segment->has_regions = window->flavor == FARSIDE_FLAVOR_DYNAMIC;
    segment->revocable = window->flavor == FARSIDE_FLAVOR_CREATED && card->bytes > 0;
    segment->loadable |= own && !segment->has_regions;
    segment->bytes = segment->has_regions ? INT64_MAX : card->bytes;
    segment->unit = card->unit;
    segment->id = card->id;
    segment->striping = striping_of(window, card->bytes);
    if (own || !fs_node_has(fs_window_job_rank(window, rank)))
        return FARSIDE_OK;
    return map_neighbour(segment, card);
}

static farside_status_t fill_segments(const struct making *making)
{
    struct fs_window *window = making->window;
    farside_status_t status = is_contiguous(window) ? divide_block(making) : FARSIDE_OK;
    for (int rank = 0; rank < window->team.ranks && status == FARSIDE_OK; rank++)
        status = fill_segment(window, rank, &making->cards[rank]);
    if (status != FARSIDE_OK)
        return status;

    fs_window_self(window)->control->base = fs_window_self(window)->base;
    struct fs_control *of_node = fs_window_segment(window, window->neighbours[0])->control;
    window->node_lock = &of_node->node_lock;
    window->view.watchers = &of_node->watchers;
    if (allocates(making) && (making->options.flags & FARSIDE_WIN_COMMIT))
        status = fs_commit(fs_window_self(window)->base, making->bytes);
    if (status != FARSIDE_OK || making->bytes == 0)
        return status;
    return fs_regions_add(window, (struct fs_range){0, making->bytes});
}

/* ---- The steps ------------------------------------------------------------------------------ */

static farside_status_t allocate_control(const struct making *making, struct card *card)
{
    struct fs_window *window = making->window;
    const size_t bytes = fs_control_bytes(window->team.ranks, striping_of(window, making->bytes));
    void *control;
    farside_status_t status = fs_heap_alloc(bytes, 0, heap_flags(window), &control);
    if (status != FARSIDE_OK)
        return status;

    fs_control_init(control, window->team.ranks);
    fs_window_self(window)->control = control;
    fs_heap_find(control, bytes, &card->control);
    return FARSIDE_OK;
}

/*
 * Neighbours need not map the application's own blocks. Each is taken to have this rank's limit on
 * addresses, and to be offered as much by every other.
 */
static void offer_memory(const struct making *making, struct card *card)
{
    const uint64_t others = (uint64_t)making->window->neighbour_count - 1;
    card->memory = fs_place_of(making->base, making->bytes);
    if (!allocates(making) && card->memory.extent.bytes != 0 &&
        !fs_mapping_is_cheap(others * card->memory.extent.bytes))
        card->memory = (struct fs_place){0};
    card->route.hidden = card->memory.extent.bytes == 0 && others > 0;
}

static farside_status_t provide(struct making *making, struct card *card)
{
    struct fs_window *window = making->window;
    farside_status_t status = allocate_control(making, card);
    if (status != FARSIDE_OK)
        return status;

    if (is_contiguous(window) && making->bytes > 0) {
        status = allocate_block(making, card);
        if (status != FARSIDE_OK)
            return status;
    } else if (allocates(making) && making->bytes > 0) {
        status = fs_heap_alloc(making->bytes, making->options.alignment, heap_flags(window),
                               &window->memory);
        if (status != FARSIDE_OK)
            return status;
        making->base = window->memory;
    }
    card->address = (uintptr_t)making->base;
    if (making->bytes > 0 && !is_contiguous(window))
        offer_memory(making, card);
    if (window->flavor == FARSIDE_FLAVOR_DYNAMIC || (!allocates(making) && card->route.hidden))
        fs_adoption_offer(window, fs_settings.adopt || (making->options.flags & FARSIDE_WIN_ADOPT));
    fs_routes_prepare(window, making->base, making->bytes, &card->route);
    return FARSIDE_OK;
}

/* From here on the window's own team serves, so that its maker's is free for the next call. */
static farside_status_t build(struct making *making)
{
    struct fs_window *window = making->window;
    struct farside_team *team = &window->team;
    struct card *card = &making->cards[team->rank];
    *card = (struct card){.bytes = making->bytes, .unit = (uint32_t)making->unit, .id = window->id};

    farside_status_t status =
        is_contiguous(window) ? fs_team_allgather(team, making->cards, sizeof *card) : FARSIDE_OK;
    if (status != FARSIDE_OK)
        return status;
    status = fs_team_concur(team, provide(making, card), FS_COLLECTIVE_WIN_CREATE);
    if (status != FARSIDE_OK)
        return status;
    status = fs_team_allgather(team, making->cards, sizeof *card);
    if (status != FARSIDE_OK)
        return status;

    status = fs_routes_connect(window, &making->cards->route, sizeof *card, fill_segments(making));
    fs_lock(&fs_home()->lock);
    window->served = status == FARSIDE_OK;
    fs_unlock(&fs_home()->lock);
    return fs_team_concur(team, status, FS_COLLECTIVE_WIN_CREATE);
}

static farside_status_t make(const char *call, struct farside_team *team,
                             const farside_win_options_t *options, struct making making)
{
    farside_status_t status = fs_team_enter(call, team);
    if (status != FARSIDE_OK)
        return status;

    status = begin(team, options, &making);
    struct fs_agreement agreement = {FS_COLLECTIVE_WIN_CREATE, making.flavor, fs_team_propose_id(),
                                     making.options.hints};
    farside_status_t agreed = fs_team_agree(team, status, &agreement);
    struct fs_window *window = making.window;
    if (status == FARSIDE_OK && agreed == FARSIDE_OK) {
        window->team.id = agreement.most;
        window->hints = (unsigned)agreement.common;
        window->view.single_integers = window->hints & FARSIDE_HINT_SINGLE_INTEGERS;
        agreed = build(&making);
    }
    free(making.cards);

    if (status != FARSIDE_OK || agreed != FARSIDE_OK) {
        if (window != NULL) {
            fs_window_break(window, window->team.broken);
            fs_rma_dispose(window);
        }
        return fs_latest(status, agreed);
    }
    if (making.base_output != NULL)
        *making.base_output = fs_window_self(window)->base;
    *making.output = &window->view;
    return FARSIDE_OK;
}

farside_status_t farside_win_allocate(farside_team_t *team, size_t bytes, size_t unit,
                                      const farside_win_options_t *options, void **base,
                                      farside_win_t **win)
{
    return make(__func__, team, options,
                (struct making){FARSIDE_FLAVOR_ALLOCATED, NULL, bytes, unit, base, .output = win});
}

farside_status_t farside_win_allocate_shared(farside_team_t *team, size_t bytes, size_t unit,
                                             const farside_win_options_t *options, void **base,
                                             farside_win_t **win)
{
    return make(__func__, team, options,
                (struct making){FARSIDE_FLAVOR_SHARED, NULL, bytes, unit, base, .output = win});
}

farside_status_t farside_win_create(farside_team_t *team, void *base, size_t bytes, size_t unit,
                                    const farside_win_options_t *options, farside_win_t **win)
{
    return make(__func__, team, options,
                (struct making){FARSIDE_FLAVOR_CREATED, base, bytes, unit, .output = win});
}

farside_status_t farside_win_create_dynamic(farside_team_t *team,
                                            const farside_win_options_t *options,
                                            farside_win_t **win)
{
    return make(__func__, team, options,
                (struct making){FARSIDE_FLAVOR_DYNAMIC, NULL, 0, 1, .output = win});
}
