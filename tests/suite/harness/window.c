#include "window.h"

#include "suite.h"

#define GUARD ((size_t)64)
#define MIN_ROUNDS 4

const char *flavor_name(enum flavor flavor)
{
    static const char *const names[] = {"allocated", "shared",  "malloc",
                                        "mem_alloc", "dynamic", "dynamic_mem_alloc"};
    return names[__builtin_ctz(flavor)];
}

const char *epoch_name(enum epoch epoch)
{
    static const char *const names[] = {"fence", "pscw", "lock", "lock_all"};
    return names[epoch];
}

static void *guarded_memory(struct window *w)
{
    void *block = NULL;
    if (w->is_on_heap) {
        MUST(farside_mem_alloc(w->bytes + 2 * GUARD, 0, &block));
        memset(block, 0, w->bytes + 2 * GUARD);
    } else {
        block = gpu_new(w->memory, NULL, w->bytes + 2 * GUARD);
    }
    w->block = block;
    memset(gpu_alias(block), POISON, GUARD);
    memset(gpu_alias(w->block + GUARD + w->bytes), POISON, GUARD);
    return w->block + GUARD;
}

static void *create(struct window *w, size_t unit, const farside_win_options_t *options)
{
    void *base = NULL;
    if (w->flavor == ALLOCATED) {
        MUST(farside_win_allocate(w->team, w->bytes, unit, options, &base, &w->win));
    } else if (w->flavor == SHARED) {
        MUST(farside_win_allocate_shared(w->team, w->bytes, unit, options, &base, &w->win));
    } else if (w->flavor == DYNAMIC) {
        base = guarded_memory(w);
        MUST(farside_win_create_dynamic(w->team, options, &w->win));
        MUST(farside_win_attach(w->win, base, w->bytes));
    } else {
        base = guarded_memory(w);
        MUST(farside_win_create(w->team, base, w->bytes, unit, options, &w->win));
    }
    return base;
}

static size_t slowness_of_routes(const struct window *w)
{
    uint64_t slowness = 4;
    for (int rank = 0; rank < w->ranks; rank++) {
        farside_segment_t segment = segment_of(w, rank);
        if (segment.route == FARSIDE_ROUTE_NATIVE) /* Here TCP emulates it, and batches nothing. */
            slowness = 128;
        else if (rank != w->rank && segment.route != FARSIDE_ROUTE_MAPPED)
            slowness = larger(slowness, strcmp(segment.driver, "shm") == 0 ? 16 : 64);
    }
    MUST(farside_team_allreduce(w->team, &slowness, 1, FARSIDE_UINT64, FARSIDE_OP_MAX, &slowness));
    return slowness * larger((size_t)w->ranks / 4, 1);
}

struct window *window_open(struct window_spec spec)
{
    struct window *w = new_zeroed(sizeof *w);
    w->team = spec.flavor == SHARED ? suite.node : suite.world;
    if (spec.team != NULL)
        w->team = spec.team;
    w->flavor = spec.flavor == DYNAMIC_ON_HEAP ? DYNAMIC : spec.flavor;
    w->is_on_heap = spec.flavor & (ON_MEM_ALLOC | DYNAMIC_ON_HEAP);
    w->bytes = spec.bytes;
    w->rank = farside_team_rank(w->team);
    w->ranks = farside_team_ranks(w->team);
    w->left = (w->rank + w->ranks - 1) % w->ranks;
    w->right = (w->rank + 1) % w->ranks;

    spec.options.size = sizeof spec.options;
    if (spec.flavor & (ON_MALLOC | DYNAMIC | (suite.memory == IN_DEVICE ? ALLOCATED : 0)) &&
        !spec.is_on_host)
        w->memory = suite.memory;
    if (w->memory != IN_HOST && spec.flavor == ALLOCATED)
        spec.options.memory_kind = "cuda";
    w->base = create(w, larger(spec.unit, 1), &spec.options);
    w->data = gpu_alias(w->base);

    uint64_t start = w->flavor == DYNAMIC ? (uintptr_t)w->base : 0;
    w->starts = new_zeroed((size_t)w->ranks * sizeof start);
    MUST(farside_team_allgather(w->team, &start, sizeof start, w->starts));
    w->slowness = slowness_of_routes(w);
    return w;
}

void window_close(struct window *w)
{
    bool running = farside_rank() >= 0;
    if (running && w->win != NULL)
        MUST(farside_win_free(w->win));

    if (w->block != NULL && (running || !w->is_on_heap)) {
        CHECK_EACH_BYTE(gpu_alias(w->block), POISON, GUARD);
        CHECK_EACH_BYTE(w->data + w->bytes, POISON, GUARD);
        if (w->is_on_heap)
            MUST(farside_mem_free(w->block));
        else
            gpu_free(w->memory, w->block);
    }
    free(w->starts);
    free(w);
}

farside_segment_t segment_of(const struct window *w, int rank)
{
    farside_segment_t segment = {.size = sizeof segment};
    MUST(farside_win_query(w->win, rank, &segment));
    return segment;
}

size_t scaled(const struct window *w, size_t rounds)
{
    return suite.full ? rounds : larger(rounds / w->slowness, smaller(rounds, MIN_ROUNDS));
}

void settle(const struct window *w)
{
    MUST(farside_win_sync(w->win));
    MUST(farside_team_barrier(w->team));
    MUST(farside_win_sync(w->win));
}

void meet(const struct window *w, int one, int other)
{
    if (w->rank != one && w->rank != other)
        return;

    farside_team_t *pair;
    MUST(farside_team_create(w->team, 2, (int[]){one, other}, 0, &pair));
    MUST(farside_team_barrier(pair));
    MUST(farside_team_free(pair));
}

int64_t sum_over(farside_team_t *team, int64_t value)
{
    MUST(farside_team_allreduce(team, &value, 1, FARSIDE_INT64, FARSIDE_OP_SUM, &value));
    return value;
}

int *new_rank_list(int ranks)
{
    int *list = new_zeroed((size_t)ranks * sizeof *list);
    for (int rank = 0; rank < ranks; rank++)
        list[rank] = rank;
    return list;
}

void epoch_open(const struct window *w, enum epoch epoch)
{
    if (epoch == EPOCH_FENCE) {
        MUST(farside_win_fence(w->win, 0));
    } else if (epoch == EPOCH_PSCW) {
        int *all = new_rank_list(w->ranks);
        MUST(farside_win_post(w->win, w->ranks, all, 0));
        MUST(farside_win_start(w->win, w->ranks, all, 0));
        free(all);
    } else if (epoch == EPOCH_LOCK) {
        settle(w);
        for (int rank = 0; rank < w->ranks; rank++)
            MUST(farside_win_lock(w->win, rank, FARSIDE_LOCK_SHARED, 0));
    } else {
        settle(w);
        MUST(farside_win_lock_all(w->win, 0));
    }
}

void epoch_close(const struct window *w, enum epoch epoch)
{
    if (epoch == EPOCH_FENCE) {
        MUST(farside_win_fence(w->win, FARSIDE_MODE_NOSUCCEED));
    } else if (epoch == EPOCH_PSCW) {
        MUST(farside_win_complete(w->win));
        MUST(farside_win_wait(w->win));
    } else if (epoch == EPOCH_LOCK) {
        for (int rank = 0; rank < w->ranks; rank++)
            MUST(farside_win_unlock(w->win, rank));
        settle(w);
    } else {
        MUST(farside_win_unlock_all(w->win));
        settle(w);
    }
}

void add_one(const struct window *w, int rank, size_t index)
{
    static const int64_t one = 1;
    MUST(farside_accumulate(w->win, rank, word_at(w, rank, index), &one, 1, FARSIDE_INT64,
                            FARSIDE_OP_SUM));
}

void put_word(const struct window *w, int rank, size_t index, int64_t value)
{
    MUST(farside_put(w->win, rank, word_at(w, rank, index), &value, WORD));
    MUST(farside_win_flush(w->win, rank));
}

int64_t get_word(const struct window *w, int rank, size_t index)
{
    int64_t value = INT64_MIN;
    MUST(farside_get(w->win, rank, word_at(w, rank, index), &value, WORD));
    MUST(farside_win_flush(w->win, rank));
    return value;
}

int64_t fetch_word(const struct window *w, int rank, size_t index, farside_op_t op, int64_t value)
{
    int64_t old = INT64_MIN;
    MUST(farside_fetch_and_op(w->win, rank, word_at(w, rank, index), &value, FARSIDE_INT64, op,
                              &old));
    MUST(farside_win_flush(w->win, rank));
    return old;
}

int64_t swap_word_if(const struct window *w, int rank, size_t index, int64_t expected,
                     int64_t desired)
{
    int64_t old = INT64_MIN;
    MUST(farside_compare_and_swap(w->win, rank, word_at(w, rank, index), &expected, &desired,
                                  FARSIDE_INT64, &old));
    MUST(farside_win_flush(w->win, rank));
    return old;
}

int64_t peek(const struct window *w, size_t index)
{
    return __atomic_load_n(&w->words[index], __ATOMIC_ACQUIRE);
}

void await_word(const struct window *w, size_t index, int64_t goal)
{
    while (peek(w, index) < goal) {
        MUST(farside_progress());
        yield_core();
    }
    MUST(farside_win_sync(w->win));
}

void check_untouched_and_usable(const struct window *w)
{
    settle(w);
    CHECK_EACH_BYTE(w->data, 0, w->bytes);

    epoch_open(w, EPOCH_FENCE);
    add_one(w, w->right, 0);
    epoch_close(w, EPOCH_FENCE);
    CHECK_EQ(w->words[0], 1);
    w->words[0] = 0;
    settle(w);
}
