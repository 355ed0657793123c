/* Starting and ending the global heap. */
#include <sys/mman.h>

#include "epoch/epoch.h"
#include "global/global.h"
#include "global/space.h"
#include "memory/mapping.h"
#include "node/whole.h"
#include "rma/rma.h"

#define MOST_RANKS (1 << (64 - FARSIDE_PTR_RANK_SHIFT))

/* The share of `ulimit -v` that a space may take. */
#define LIMIT_DIVISOR 4
#define LEAST_SPACE_BYTES (16 * FS_GRANULE_BYTES)

struct fs_global fs_global;

static struct fs_range reserved;

/* What each rank tells all others. */
struct card {
    uint64_t base;
    uint64_t table; /* The place of its granules in the node's file, or 0. */
};

farside_status_t fs_global_enter(const char *call)
{
    if (atomic_load_explicit(&fs_global.ranks, memory_order_acquire) == 0)
        return FS_FAIL(
            FARSIDE_ERR_STATE, "%s: %s", call,
            fs_home() == NULL
                ? "Farside is not running"
                : "there is no global heap until all ranks have called farside_global_start");
    if (fs_in_condition)
        return FS_FAIL(FARSIDE_ERR_STATE, "%s cannot be called inside a condition", call);
    fs_call = call;
    return FARSIDE_OK;
}

static farside_status_t reserve(void)
{
    /* Chunks are not all used, and freed ones may be of the wrong length, so a space is generous.
     */
    uint64_t most =
        fs_min(fs_addresses_to_spare(LIMIT_DIVISOR), UINT64_C(1) << FARSIDE_PTR_RANK_SHIFT);

    /* A process may have fewer addresses than that, as it does under valgrind. */
    for (;; most /= 2) {
        const size_t space = fs_align_up(most, FS_GRANULE_BYTES);
        const size_t bytes = space + fs_space_alignment(space);
        void *base = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (base != MAP_FAILED) {
            reserved = (struct fs_range){(uintptr_t)base, bytes};
            fs_global.bytes = space;
            return FARSIDE_OK;
        }
        if (most <= LEAST_SPACE_BYTES)
            return fs_extent_refuse_mapping(bytes);
    }
}

static size_t table_bytes(void)
{
    return fs_global.bytes / FS_GRANULE_BYTES * sizeof(struct fs_granule);
}

/* A rank that can't map the file, or share a table, leaves its neighbours to use the window. */
static farside_status_t prepare(const struct farside_team *world, struct card *card)
{
    if (world->ranks > MOST_RANKS)
        return FS_FAIL(FARSIDE_ERR_LIMIT,
                       "%s: a global pointer can name %d ranks, and the job has %d", fs_call,
                       MOST_RANKS, world->ranks);
    const farside_status_t status = reserve();
    if (status != FARSIDE_OK)
        return status;

    fs_global.owners = calloc((size_t)world->ranks, sizeof *fs_global.owners);
    fs_global.bases = calloc((size_t)world->ranks, sizeof *fs_global.bases);
    fs_global.own_granules = calloc(1, table_bytes());
    if (fs_global.owners == NULL || fs_global.bases == NULL || fs_global.own_granules == NULL)
        return FS_FAIL_MEMORY("the global heap's tables");
    card->base = fs_align_up(reserved.start, fs_space_alignment(fs_global.bytes));
    fs_global.reach = UINT64_MAX;
    if (world->roster->neighbours.count == 1)
        return FARSIDE_OK;

    void *file = NULL, *table = NULL;
    struct fs_place place;
    const bool muted = fs_error_mute(true);
    fs_global.reach = fs_mapping_acquire_file(&file);
    if (fs_heap_alloc(table_bytes(), 0, FS_HEAP_ZEROED | FS_HEAP_SHARED, &table) == FARSIDE_OK &&
        fs_heap_find(table, table_bytes(), &place))
        card->table = fs_place_in_file(place);
    fs_error_mute(muted);
    fs_global.file = file;
    fs_global.shared_granules = table;
    return FARSIDE_OK;
}

static void meet_neighbour(int rank, bool is_self, uint64_t table)
{
    const struct fs_segment *segment = fs_view_segment(fs_global.win, rank);
    struct fs_space_owner *owner = &fs_global.owners[rank];
    if (is_self)
        owner->granules = fs_global.own_granules;
    else if (table != 0 && table + table_bytes() <= fs_global.reach)
        owner->granules = fs_address(fs_global.file, (int64_t)table);
    if (owner->granules != NULL && segment->takes_shortcuts &&
        (segment->open_gate & FS_GATE_READY) && !fs_settings.stats)
        atomic_store_explicit(&owner->segment, segment, memory_order_relaxed);
}

void fs_global_inspect_buffers(void)
{
    if (atomic_load_explicit(&fs_global.ranks, memory_order_acquire) == 0)
        return;
    const struct fs_circle *neighbours = fs_window_neighbours(fs_global.win->window);
    for (int i = 0; i < neighbours->count; i++)
        atomic_store_explicit(&fs_global.owners[neighbours->members[i]].segment, NULL,
                              memory_order_relaxed);
}

/* A handler may use a neighbour's segment, and can't open it itself. */
static farside_status_t meet_owners(const struct farside_team *world, const struct card *cards)
{
    for (int rank = 0; rank < world->ranks; rank++)
        fs_global.bases[rank] = cards[rank].base;

    farside_status_t status = farside_win_lock_all(fs_global.win, FARSIDE_MODE_NOCHECK);
    for (int i = 0; i < world->roster->neighbours.count && status == FARSIDE_OK; i++) {
        const int rank = world->roster->neighbours.members[i];
        status = fs_route_reach(fs_global.win->window, rank);
        if (status == FARSIDE_OK)
            status = fs_epoch_admit(fs_global.win, rank);
        if (status == FARSIDE_OK)
            meet_neighbour(rank, rank == world->rank, cards[rank].table);
    }
    return status;
}

static farside_status_t join_spaces(struct farside_team *world, const char *call)
{
    struct card own = {0};
    struct card *cards = calloc((size_t)world->ranks, sizeof *cards);
    farside_status_t status =
        cards != NULL ? prepare(world, &own) : FS_FAIL_MEMORY("the global heap's tables");

    uint64_t least[2] = {fs_global.bytes, fs_global.reach};
    status = fs_team_agree(world, status,
                           &(struct fs_agreement){FS_COLLECTIVE_GLOBAL_START,
                                                  .rider = {least, least, sizeof least,
                                                            FARSIDE_OP_MIN, FS_ELEMENT_UINT64}});
    fs_global.bytes = least[0];
    fs_global.reach = least[1];
    if (status == FARSIDE_OK)
        status = fs_team_agree_and_gather(
            world, status, &(struct fs_agreement){.call = FS_COLLECTIVE_GLOBAL_START}, &own,
            sizeof own, cards);
    if (status == FARSIDE_OK && cards != NULL) {
        status = meet_owners(world, cards);
        fs_call = call;
        status = fs_team_concur(world, status, FS_COLLECTIVE_GLOBAL_START);
    }
    free(cards);
    return status;
}

/* No rank has used any of it. The window is broken first, so that it goes without the others. */
static void undo(void)
{
    if (fs_global.service != NULL)
        fs_service_dispose(fs_global.service);
    if (fs_global.win != NULL) {
        fs_epoch_drop(fs_global.win->window);
        fs_rma_dispose(fs_global.win->window);
    }
    if (fs_global.shared_granules != NULL)
        fs_heap_free(fs_global.shared_granules, false);
    fs_global_close(false);
}

farside_status_t farside_global_start(void)
{
    struct farside_team *world = farside_team_world();
    farside_status_t status = fs_team_enter(__func__, world);
    if (status == FARSIDE_OK)
        status = fs_team_concur(world, FARSIDE_OK, FS_COLLECTIVE_GLOBAL_START);
    if (status != FARSIDE_OK || atomic_load_explicit(&fs_global.ranks, memory_order_relaxed) != 0)
        return status;

    const farside_win_options_t options = {.size = sizeof options, .name = "global heap"};
    status = farside_win_create_dynamic(world, &options, &fs_global.win);
    if (status == FARSIDE_OK)
        status =
            farside_service_open(world, options.name, 1, (farside_function_t *[]){fs_relay_serve},
                                 NULL, FARSIDE_HANDLER_ANY_THREAD, &fs_global.service);
    fs_call = __func__;
    if (status == FARSIDE_OK)
        status = join_spaces(world, __func__);
    if (status != FARSIDE_OK) {
        undo();
        return status;
    }

    /* Once one rank has returned, its messages may run handlers that use the heap on any other. */
    fs_global.win->window->is_global = true;
    fs_global.fault = fs_global.service->fault = &fs_global.win->window->broken;
    atomic_store_explicit(&fs_global.ranks, (unsigned)world->ranks, memory_order_release);
    return fs_window_break(fs_global.win->window,
                           fs_team_concur(world, FARSIDE_OK, FS_COLLECTIVE_GLOBAL_START));
}

farside_status_t fs_global_settle(void)
{
    if (atomic_load_explicit(&fs_global.ranks, memory_order_relaxed) == 0 ||
        fs_window_is_broken(fs_global.win->window))
        return FARSIDE_OK;
    for (farside_win_t *view = fs_global.win; fs_checker != NULL && view != NULL;
         view = fs_view_next(view))
        fs_epoch_flush(fs_call, view, FS_ALL_RANKS, FS_REMOTELY);
    return fs_route_leave(fs_global.win, fs_route_complete_views(fs_global.win, FS_ALL_RANKS));
}

/* A neighbour that has not come to finalize may still read the shared table, so that stays. */
void fs_global_close(bool keep_memory)
{
    fs_blocks_close();
    fs_chunks_close();
    if (!keep_memory) {
        if (reserved.bytes != 0)
            munmap((void *)(uintptr_t)reserved.start, reserved.bytes);
        fs_mapping_release(fs_global.file);
    }

    free(fs_global.own_granules);
    free(fs_global.owners);
    free(fs_global.bases);
    reserved = (struct fs_range){0};
    memset(&fs_global, 0, sizeof fs_global);
}
