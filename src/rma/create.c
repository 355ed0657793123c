/*
 * Making windows. Each local step that can fail is followed by an agreement, so all
 * ranks get a window or none does. A rank can serve the window before it joins the last agreement.
 * These are agreements of the team that makes the window.
 */
#include <inttypes.h>

#include "base/sized.h"
#include "boot/topology.h"
#include "memory/mapping.h"
#include "node/commit.h"
#include "rma/rma.h"
#include "route/route.h"
#include "window/device.h"

#define ALL_HINTS                                                                                  \
    (FARSIDE_HINT_NO_LOCKS | FARSIDE_HINT_NONCONTIGUOUS | FARSIDE_HINT_ANY_ORDER |                 \
     FARSIDE_HINT_SINGLE_INTEGERS)

#define ALL_FLAGS                                                                                  \
    (FARSIDE_WIN_COMMIT | FARSIDE_WIN_FROM_ZERO | FARSIDE_WIN_ADOPT | FARSIDE_WIN_HOST_BUFFERS)

/* Up to here a table takes less room than the means to go without one, and is quicker to use. */
#define MOST_ALWAYS_TABLED 4

/* A segment this short lies behind its control block, since a block of its own would outweigh it.
 */
#define MOST_COMPACT_BYTES (4 * FS_KIB)

/* What each rank tells all others of its segment, if the window has a table. */
struct card {
    struct fs_segment_facts facts;
    struct fs_place memory, control;
    struct fs_route_card route;
};

struct making {
    farside_flavor_t flavor;
    void *base;
    size_t bytes, unit;
    void **base_output;
    farside_win_t **output;

    farside_win_options_t options;
    const struct fs_device_module
        *module; /* Null unless the segment is to be allocated on a device. */
    struct farside_team *team;
    struct fs_window *window;
    struct card own;
    struct card *cards; /* By rank, or null. */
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

static farside_status_t find_module(struct making *making)
{
    const char *kind = making->options.memory_kind;
    fs_kinds_look();
    if (kind == NULL || strcmp(kind, "host") == 0)
        return FARSIDE_OK;
    if (making->flavor != FARSIDE_FLAVOR_ALLOCATED)
        return FS_FAIL(FARSIDE_ERR_ARG,
                       "%s: only farside_win_allocate takes a kind of memory, such as \"%.64s\"",
                       fs_call, kind);
    return fs_kind_start(kind, &making->module);
}

static farside_status_t begin(const struct farside_team *team, const farside_win_options_t *options,
                              struct making *making)
{
    farside_status_t status =
        fs_sized_read("farside_win_options_t", options, sizeof making->options, &making->options);
    if (status == FARSIDE_OK)
        status = check_arguments(making);
    if (status == FARSIDE_OK)
        status = find_module(making);
    if (status != FARSIDE_OK)
        return status;

    int elsewhere = first_rank_elsewhere(team);
    if (making->flavor == FARSIDE_FLAVOR_SHARED && elsewhere >= 0)
        return FS_FAIL(FARSIDE_ERR_FLAVOR, "%s: ranks %d and %d of the team share no memory",
                       fs_call, team->rank, elsewhere);

    return fs_window_create(team, making->flavor, making->options.name, &making->window);
}

/* A forked child shares what neighbours use, as it does under any MPI, and copies the rest. */
static unsigned heap_flags(const struct fs_window *window)
{
    return FS_HEAP_ZEROED | (fs_window_neighbours(window)->count > 1 ? FS_HEAP_SHARED : 0);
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
    while (owner < making->window->team.ranks && making->cards[owner].facts.bytes == 0)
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
        total += making->cards[rank].facts.bytes;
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
        offset += making->cards[rank].facts.bytes;
    }
    return status;
}

/* ---- Segments ------------------------------------------------------------------------------- */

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

static struct fs_node_control *node_part_of(const struct fs_window *window,
                                            struct fs_control *control, struct fs_striping striping)
{
    return fs_address(control, (int64_t)fs_control_bytes(window->team.roster, striping));
}

/* The last local step but for the routes. The node's first rank has `first` and `striping`. */
static farside_status_t open_own_segment(const struct making *making, struct fs_control *first,
                                         struct fs_striping striping)
{
    struct fs_window *window = making->window;
    const struct fs_segment *self = fs_window_self(window);
    self->control->base = self->base;
    window->node = node_part_of(window, first, striping);
    window->view.watchers = &window->node->watchers;

    if (self->is_on_device)
        return fs_regions_add_on_device(window, (struct fs_range){0, making->bytes});
    const bool commits = allocates(making) && (making->options.flags & FARSIDE_WIN_COMMIT);
    const farside_status_t status = commits ? fs_commit(self->base, making->bytes) : FARSIDE_OK;
    if (status != FARSIDE_OK || making->bytes == 0)
        return status;
    return fs_regions_add(window, (struct fs_range){0, making->bytes});
}

static farside_status_t fill_table(const struct making *making)
{
    struct fs_window *window = making->window;
    farside_status_t status = is_contiguous(window) ? divide_block(making) : FARSIDE_OK;
    for (int rank = 0; rank < window->team.ranks && status == FARSIDE_OK; rank++) {
        struct fs_segment *segment = fs_window_segment(window, rank);
        fs_segment_fill(window, segment, making->cards[rank].facts);
        if (rank != window->team.rank && fs_node_has(fs_window_job_rank(window, rank)))
            status = map_neighbour(segment, &making->cards[rank]);
    }
    const struct fs_segment *first =
        fs_window_segment(window, fs_window_neighbours(window)->members[0]);
    return status == FARSIDE_OK ? open_own_segment(making, first->control, first->striping)
                                : status;
}

/* ---- Providing memory ----------------------------------------------------------------------- */

static farside_status_t allocate_control(struct making *making, struct card *card)
{
    struct fs_window *window = making->window;
    const struct fs_roster *roster = window->team.roster;
    const struct fs_striping striping = fs_window_striping(window, making->bytes);
    const bool is_first = roster->neighbours.own == 0;
    const size_t bytes =
        fs_control_bytes(roster, striping) + (is_first ? fs_node_control_bytes(roster) : 0);
    const size_t end = fs_align_up(bytes, FS_CACHE_LINE);
    window->is_compact = allocates(making) && !is_contiguous(window) && making->bytes > 0 &&
                         making->bytes <= MOST_COMPACT_BYTES && making->module == NULL &&
                         making->options.alignment <= FS_CACHE_LINE;
    void *control;
    farside_status_t status = fs_heap_alloc(window->is_compact ? end + making->bytes : bytes, 0,
                                            heap_flags(window), &control);
    if (status != FARSIDE_OK)
        return status;

    if (window->is_compact)
        making->base = (char *)control + end;
    fs_control_init(control);
    if (is_first)
        fs_node_control_init(node_part_of(window, control, striping), roster);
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
    const uint64_t others = (uint64_t)fs_window_neighbours(making->window)->count - 1;
    card->memory = fs_place_of(making->base, making->bytes);
    if (!allocates(making) && card->memory.extent.bytes != 0 &&
        !fs_mapping_is_cheap(others * card->memory.extent.bytes))
        card->memory = (struct fs_place){0};
    card->route.needs_messages = card->memory.extent.bytes == 0 && others > 0;
}

static farside_status_t find_memory(struct making *making, struct card *card)
{
    struct fs_window *window = making->window;
    const size_t alignment = making->options.alignment;
    if (making->bytes == 0 || window->is_compact)
        return FARSIDE_OK;
    if (!allocates(making))
        return fs_window_find_device(window, making->base, making->bytes, &(struct fs_device *){0});
    if (making->module != NULL)
        return fs_window_allocate_on_device(window, making->module, making->bytes, alignment,
                                            &making->base);
    if (is_contiguous(window))
        return allocate_block(making, card);

    const farside_status_t status =
        fs_heap_alloc(making->bytes, alignment, heap_flags(window), &window->memory);
    making->base = window->memory;
    return status;
}

static farside_status_t provide(struct making *making, struct card *card)
{
    struct fs_window *window = making->window;
    farside_status_t status = allocate_control(making, card);
    if (status != FARSIDE_OK || (status = find_memory(making, card)) != FARSIDE_OK)
        return status;

    card->facts.address = (uintptr_t)making->base;
    card->facts.is_on_device = fs_window_device_part(window) != NULL;
    if (making->bytes > 0 && !is_contiguous(window) && !card->facts.is_on_device)
        offer_memory(making, card);
    if (window->flavor == FARSIDE_FLAVOR_DYNAMIC ||
        (!allocates(making) && card->route.needs_messages))
        fs_adoption_offer(window, fs_settings.adopt || (making->options.flags & FARSIDE_WIN_ADOPT));
    fs_routes_prepare(window, making->base, making->bytes, &card->route);
    return FARSIDE_OK;
}

/* ---- With a table --------------------------------------------------------------------------- */

static farside_status_t gather_cards(struct making *making, farside_status_t status)
{
    if (status == FARSIDE_OK && making->cards == NULL) {
        making->cards = calloc((size_t)making->team->ranks, sizeof *making->cards);
        status = making->cards != NULL ? fs_window_lay_table(making->window)
                                       : FS_FAIL_MEMORY("a window");
    }
    const farside_status_t agreed = fs_team_agree_and_gather(
        making->team, status, &(struct fs_agreement){.call = FS_COLLECTIVE_WIN_CREATE},
        &making->own, sizeof making->own, making->cards);
    return status != FARSIDE_OK ? status : agreed;
}

static farside_status_t serve(const struct making *making, farside_status_t status)
{
    fs_lock(&fs_home()->lock);
    making->window->served = status == FARSIDE_OK;
    fs_unlock(&fs_home()->lock);
    return fs_team_concur(making->team, status, FS_COLLECTIVE_WIN_CREATE);
}

static farside_status_t build_with_table(struct making *making, farside_status_t status)
{
    status = gather_cards(making, status);
    if (status != FARSIDE_OK)
        return status;
    return serve(making, fs_routes_connect(making->window, making->team, &making->cards->route,
                                           sizeof *making->cards, fill_table(making)));
}

/* ---- Without one ---------------------------------------------------------------------------- */

#define TRAITS 4

/* The union of the ranks' bits. A trait that differs has some bit both set and clear. */
struct likeness {
    uint64_t set[TRAITS], clear[TRAITS];
    bool needs_table, needs_messages;
};

/* Each rank reaches its neighbours through one mapping, which covers as much for all of them. */
static bool map_file(struct making *making)
{
    void *file = NULL;
    const uint64_t reach = fs_mapping_acquire_file(&file);
    making->window->file = file;
    return making->own.control.extent.offset + making->own.control.extent.bytes <= reach &&
           fs_place_in_file(making->own.memory) + making->bytes <= reach;
}

static farside_status_t compare_segments(struct making *making, farside_status_t status,
                                         struct likeness *all)
{
    const struct card *own = &making->own;
    *all = (struct likeness){{own->facts.bytes, own->facts.unit,
                              own->facts.address % FS_ALIKE_ALIGNMENT, making->window->registered},
                             .needs_messages = own->route.needs_messages};
    for (size_t i = 0; i < TRAITS; i++)
        all->clear[i] = ~all->set[i];
    all->needs_table = fs_routes_need_table(&own->route) ||
                       (fs_window_neighbours(making->window)->count > 1 && !map_file(making));

    struct fs_agreement agreement = {FS_COLLECTIVE_WIN_CREATE,
                                     .rider = fs_rider_of_bits(all, all, sizeof *all)};
    status = fs_team_agree(making->team, status, &agreement);
    for (size_t i = 0; i < TRAITS; i++)
        all->needs_table |= (all->set[i] & all->clear[i]) != 0;
    return status;
}

/* Each rank lists its control block in that of the node's first, and says there what it has. */
static farside_status_t build_without_table(struct making *making, bool needs_messages)
{
    struct fs_window *window = making->window;
    struct fs_segment *self = fs_window_self(window);
    const bool is_first = fs_window_neighbours(window)->own == 0;
    const uint64_t place = fs_place_in_file(making->own.control);
    struct fs_agreement agreement = {FS_COLLECTIVE_WIN_CREATE, .most = is_first ? place : 0,
                                     .within_node = true};
    farside_status_t status = fs_team_agree(making->team, FARSIDE_OK, &agreement);
    if (status != FARSIDE_OK)
        return status;

    fs_segment_fill(window, self, making->own.facts);
    self->control->place = fs_place_in_file(making->own.memory);
    self->control->adopts = making->own.route.adopts;
    status = open_own_segment(
        making, is_first ? self->control : (void *)(window->file + agreement.most), self->striping);
    atomic_store_explicit(&window->node->words[fs_node.own], place, memory_order_relaxed);
    if (status == FARSIDE_OK)
        status = fs_routes_connect_alike(window, &making->own.route, needs_messages);
    return serve(making, status);
}

/* ---- The calls ------------------------------------------------------------------------------ */

static farside_status_t build(struct making *making, uint64_t id)
{
    struct fs_window *window = making->window;
    making->own.facts = (struct fs_segment_facts){0, making->bytes, (uint32_t)making->unit, false};
    farside_status_t status = fs_window_enlist(window, id);
    if (is_contiguous(window) && (status = gather_cards(making, status)) != FARSIDE_OK)
        return status;
    if (status == FARSIDE_OK)
        status = provide(making, &making->own);
    if (is_contiguous(window) || window->team.ranks <= MOST_ALWAYS_TABLED)
        return build_with_table(making, status);

    struct likeness all;
    status = compare_segments(making, status, &all);
    if (status != FARSIDE_OK)
        return status;
    return all.needs_table ? build_with_table(making, status)
                           : build_without_table(making, all.needs_messages);
}

static farside_status_t make(const char *call, struct farside_team *team,
                             const farside_win_options_t *options, struct making making)
{
    farside_status_t status = fs_team_enter(call, team);
    if (status != FARSIDE_OK)
        return status;

    making.team = team;
    status = begin(team, options, &making);
    struct fs_agreement agreement = {FS_COLLECTIVE_WIN_CREATE, making.flavor, fs_team_propose_id(),
                                     .common = making.options.hints};
    farside_status_t agreed = fs_team_agree(team, status, &agreement);
    struct fs_window *window = making.window;
    if (status == FARSIDE_OK && agreed == FARSIDE_OK) {
        window->hints = (unsigned)agreement.common;
        window->has_host_buffers = making.options.flags & FARSIDE_WIN_HOST_BUFFERS;
        window->view.single_integers = window->hints & FARSIDE_HINT_SINGLE_INTEGERS;
        agreed = build(&making, agreement.most);
    }
    free(making.cards);

    if (status != FARSIDE_OK || agreed != FARSIDE_OK) {
        if (window != NULL) {
            fs_window_break(window, team->broken);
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
