#include "window.h"

#define BULK_BYTES ((size_t)640 << 10)
#define MOST_PLOT_WORDS 4096
#define MOST_SKEW_WORDS 16
#define REPLACEMENTS 3

_Static_assert(HEADER_BYTES + BULK_BYTES + WORD_BYTES * MOST_PLOT_WORDS * (PLOTS - 1) <=
                   MOST_SEGMENT_BYTES,
               "A segment fits its shadow.");

static const char *const flavor_names[FLAVORS] = {
    "allocated", "shared", "on malloc", "on farside_mem_alloc", "on either memory", "dynamic"};

static struct segment *own_segment(struct window *window)
{
    return &window->segments[window->own];
}

static void lay_out(struct segment *segment, enum flavor flavor, struct dice *common)
{
    segment->unit = flavor == DYNAMIC ? 1 : (size_t)1 << below(common, 4);
    segment->plots[0] = HEADER_BYTES;
    for (int plot = 0; plot < PLOTS; plot++) {
        const size_t bytes =
            plot == BULK_PLOT ? BULK_BYTES : WORD_BYTES * size_up_to(common, MOST_PLOT_WORDS);
        segment->plots[plot + 1] = segment->plots[plot] + bytes;
    }
}

/* The segment starts a few words into its block, so that it is aligned to no more than a word. */
static void obtain_memory(struct window *window, struct dice *own)
{
    const size_t skew = WORD_BYTES * below(own, MOST_SKEW_WORDS);
    const size_t bytes = skew + own_segment(window)->plots[PLOTS];
    void *block = NULL;
    window->is_from_mem_alloc =
        window->flavor == ON_MEM_ALLOC || (window->flavor != ON_MALLOC && one_in(own, 2));
    if (window->is_from_mem_alloc)
        OK(farside_mem_alloc(bytes, 0, &block));
    else
        block = malloc(bytes);
    CHECK(block != NULL);
    window->block = block;
    own_segment(window)->base = window->block + skew;
}

static void release_memory(void *block, bool is_from_mem_alloc)
{
    if (is_from_mem_alloc)
        OK(farside_mem_free(block));
    else
        free(block);
}

/* The regions adjoin, so operations span them. */
static void attach_regions(struct window *window, struct dice *own)
{
    struct segment *segment = own_segment(window);
    const size_t end = segment->plots[PLOTS];
    segment->shadow->address = (uintptr_t)segment->base;
    window->region_count = 0;
    for (size_t offset = 0, bytes; offset < end; offset += bytes) {
        const bool is_last = window->region_count == MOST_REGIONS - 1 || one_in(own, 3);
        bytes = is_last ? end - offset : WORD_BYTES * (1 + below(own, (end - offset) / WORD_BYTES));
        MUST(farside_win_attach(window->handle, segment->base + offset, bytes));
        window->regions[window->region_count++] = segment->base + offset;
    }
}

void reattach(struct window *window, struct dice *own)
{
    struct segment *segment = own_segment(window);
    for (int i = 0; i < window->region_count; i++)
        MUST(farside_win_detach(window->handle, window->regions[i]));

    if (!one_in(own, 3)) {
        char *old_base = segment->base;
        char *old_block = window->block;
        const bool was_from_mem_alloc = window->is_from_mem_alloc;
        obtain_memory(window, own);
        memcpy(segment->base, old_base, segment->plots[PLOTS]);
        poison(old_base, segment->plots[PLOTS]);
        release_memory(old_block, was_from_mem_alloc);
    }
    attach_regions(window, own);
}

static void create(struct window *window, farside_team_t *team, struct dice *common,
                   struct dice *own)
{
    struct segment *segment = own_segment(window);
    const size_t bytes = segment->plots[PLOTS];
    const farside_win_options_t options = {.size = sizeof options,
                                           .name = flavor_names[window->flavor],
                                           .hints =
                                               one_in(common, 2) ? FARSIDE_HINT_NONCONTIGUOUS : 0};
    void *base = NULL;
    switch (window->flavor) {
    case ALLOCATED:
        MUST(farside_win_allocate(team, bytes, segment->unit, &options, &base, &window->handle));
        segment->base = base;
        break;
    case SHARED:
        MUST(farside_win_allocate_shared(team, bytes, segment->unit, &options, &base,
                                         &window->handle));
        segment->base = base;
        break;
    case DYNAMIC:
        obtain_memory(window, own);
        MUST(farside_win_create_dynamic(team, &options, &window->handle));
        attach_regions(window, own);
        break;
    default:
        obtain_memory(window, own);
        MUST(farside_win_create(team, segment->base, bytes, segment->unit, &options,
                                &window->handle));
    }
}

static void query(struct window *window, int target)
{
    struct segment *segment = &window->segments[target];
    farside_segment_t found = {.size = sizeof found};
    MUST(farside_win_query(window->handle, target, &found));
    segment->route = found.route;
    if (window->flavor == DYNAMIC)
        return;
    CHECK(found.bytes == segment->plots[PLOTS] && found.unit == segment->unit);
    CHECK(found.base != NULL || (target != window->own && window->flavor != SHARED));
    if (target != window->own)
        segment->base = found.base;
}

void make_window(struct window *window, farside_team_t *team, enum flavor flavor,
                 struct dice *common, struct dice *own)
{
    *window = (struct window){.index = window->index,
                              .is_doomed = window->is_doomed,
                              .flavor = flavor,
                              .own = farside_team_rank(team),
                              .ranks = farside_team_ranks(team)};
    for (int target = 0; target < window->ranks; target++) {
        window->segments[target].shadow = &model->shadows[window->index][target];
        window->segments[target].job_rank = farside_team_world_rank(team, target);
        lay_out(&window->segments[target], flavor, common);
    }
    create(window, team, common, own);
    for (int target = 0; target < window->ranks; target++)
        query(window, target);

    /* The header outlives the window, so that the bank's money does. */
    struct segment *segment = own_segment(window);
    fill_at_random(own, segment->shadow->bytes + HEADER_BYTES,
                   segment->plots[PLOTS] - HEADER_BYTES);
    memcpy(segment->base, segment->shadow->bytes, segment->plots[PLOTS]);
}

void audit(const struct window *window)
{
    const struct segment *segment = &window->segments[window->own];
    begin_access("audit", window, window->own, 0, segment->plots[PLOTS]);
    verify(window->is_doomed, "the segment", segment->base, segment->shadow->bytes,
           segment->plots[PLOTS]);
    current_access.verb = NULL;
}

void free_window(struct window *window)
{
    const struct shadow *shadow = own_segment(window)->shadow;
    const uint64_t tickets = atomic_load(&shadow->words[TICKETS]);
    if (atomic_load(&shadow->ticket_sum) != tickets * (tickets - 1) / 2)
        report("window %d did not give out each ticket once", window->index);
    MUST(farside_win_sync(window->handle));
    audit(window);
    MUST(farside_win_free(window->handle));
    release_memory(window->block, window->is_from_mem_alloc);
}

void free_broken_window(struct window *window, bool protects)
{
    const struct segment *segment = own_segment(window);
    const size_t bytes = segment->plots[PLOTS];
    audit(window);
    MUST(farside_win_free(window->handle));
    if (window->block != NULL && !window->is_from_mem_alloc) {
        seal(segment->base, bytes, protects);
        return;
    }

    /* A neighbour writes such memory through a mapping of its own, so protection would not help. */
    release_memory(window->block, window->is_from_mem_alloc);
    for (int i = 0; i < REPLACEMENTS; i++) {
        void *replacement = NULL;
        MUST(farside_mem_alloc(bytes, 0, &replacement));
        seal(replacement, bytes, false);
    }
}

/*
 * A neighbour frees a doomed window without notice, and a store would then be the program's fault.
 */
bool is_loadable(const struct window *window, int target)
{
    return target == window->own || (window->segments[target].base != NULL && !window->is_doomed);
}

uint64_t displacement(const struct window *window, int target, size_t offset)
{
    const struct segment *segment = &window->segments[target];
    return window->flavor == DYNAMIC ? segment->shadow->address + offset : offset / segment->unit;
}

void begin_access(const char *verb, const struct window *window, int target, size_t offset,
                  size_t bytes)
{
    current_access =
        (struct access){verb, flavor_names[window->flavor], window->index, target, offset, bytes};
}
