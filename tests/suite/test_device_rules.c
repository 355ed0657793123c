/* What Farside promises about devices beyond right data: routes, waits, lifetimes and refusals. */
#include <farside_info.h>
#include <stdio.h>
#include <sys/mman.h>

#include "harness/device_window.h"
#include "harness/suite.h"

static bool shares_devices(const struct window *w, int rank)
{
    return shares_memory(farside_team_world_rank(w->team, rank)) &&
           !setting_is("FARSIDE_RMA", "am") && !setting_is("FARSIDE_PROGRESS_THREAD", "0") &&
           (rank == w->rank || getenv("FARSIDE_TIMEOUT") == NULL);
}

/* ---- Routes --------------------------------------------------------------------------------- */

CASE(a_segment_on_a_device_says_how_it_is_reached, .needs = NEEDS_GPU)
{
    struct window *w = device_window_open(ON_MALLOC, IN_DEVICE, MIB);
    for (int rank = 0; rank < w->ranks; rank++) {
        const farside_segment_t segment = segment_of(w, rank);
        CHECK(segment.is_on_device && segment.base == NULL);
        if (setting_is("FARSIDE_RMA", "am"))
            CHECK_EQ(segment.route, FARSIDE_ROUTE_MESSAGE);
        else if (shares_memory(rank))
            CHECK(segment.route == FARSIDE_ROUTE_DEVICE && strstr(segment.reason, "IPC"));
        else if (getenv("POSE") != NULL)
            CHECK(segment.route == FARSIDE_ROUTE_NATIVE && strstr(segment.reason, "adapter"));
        else
            CHECK(segment.route == FARSIDE_ROUTE_MESSAGE && strstr(segment.reason, "pinned"));
    }
    device_window_close(w);
}

/* With a pose, no device does anything: the adapter moves it all. */
CASE(a_long_put_between_devices_is_one_copy, .needs = NEEDS_STAND_IN)
{
    void *data = new_filled(200 * KIB, 0), *source = gpu_new(IN_DEVICE, data, 200 * KIB);
    struct window *w = device_window_open(ALLOCATED, IN_DEVICE, 200 * KIB);
    int64_t expected = 0, is_staged = 0;
    take_device_calls();
    epoch_open(w, EPOCH_FENCE);
    for (int rank = 0; w->rank == 0 && rank < w->ranks; rank++) {
        MUST(farside_put(w->win, rank, 0, source, w->bytes));
        expected += shares_devices(w, rank);
        is_staged |= !shares_devices(w, rank) && segment_of(w, rank).route != FARSIDE_ROUTE_NATIVE;
    }
    epoch_close(w, EPOCH_FENCE);
    const int64_t surplus = sum_over(w->team, (int64_t)take_device_calls() - expected);
    CHECK_EQ(surplus > 0, sum_over(w->team, is_staged));
    CHECK_FILLED(gpu_alias(w->base), w->bytes, 0);
    device_window_close(w);
    gpu_free(IN_DEVICE, source);
    free(data);
}

/* A pose registers no origin buffer of this size. */
CASE(a_long_buffer_needs_no_registration, .needs = NEEDS_GPU)
{
    struct window *w = device_window_open(ALLOCATED, IN_DEVICE, MIB + 8);
    void *data = new_filled(w->bytes, 0), *source = gpu_new(IN_DEVICE, data, w->bytes);
    void *result = gpu_new(IN_DEVICE, NULL, w->bytes);
    epoch_open(w, EPOCH_LOCK_ALL);
    MUST(farside_put(w->win, w->right, 0, source, w->bytes));
    MUST(farside_win_flush(w->win, w->right));
    MUST(farside_get(w->win, w->right, 0, result, w->bytes));
    epoch_close(w, EPOCH_LOCK_ALL);
    memset(data, 0, w->bytes);
    gpu_copy(data, result, w->bytes);
    CHECK_FILLED(data, w->bytes, 0);
    device_window_close(w);
    gpu_free(IN_DEVICE, result);
    gpu_free(IN_DEVICE, source);
    free(data);
}

CASE(a_strided_face_is_one_kernel_and_short_puts_share_few, .needs = NEEDS_STAND_IN)
{
    const size_t rows = 2000;
    struct window *w = device_window_open(ALLOCATED, IN_DEVICE, 4 * rows * WORD);
    farside_type_t *type = new_vector(rows, 1, 4, FARSIDE_DOUBLE);
    const farside_layout_t face = farside_layout(1, type);
    void *source = gpu_new(IN_DEVICE, NULL, w->bytes);
    epoch_open(w, EPOCH_LOCK_ALL);
    take_device_calls();
    MUST(farside_put_typed(w->win, w->rank, 0, face, source, face, NULL));
    MUST(farside_accumulate_typed(w->win, w->rank, WORD, face, source, face, FARSIDE_OP_SUM, NULL));
    MUST(farside_win_flush_all(w->win));
    const unsigned long calls = take_device_calls();
    CHECK_THAT(shares_devices(w, w->rank) ? calls == 2 : calls < 20, "there are %lu", calls);

    /* A launch takes 256 pieces, and each has a list of its targets to copy. */
    for (size_t row = 0; row < rows; row++)
        MUST(farside_put(w->win, w->rank, row * 4 * WORD, &row, WORD));
    MUST(farside_win_flush_all(w->win));
    CHECK(take_device_calls() < rows / 4);
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_EQ(read_word(w->base, 4 * (rows - 1)), rows - 1);
    MUST(farside_type_free(type));
    gpu_free(IN_DEVICE, source);
    device_window_close(w);
}

CASE(a_handle_that_will_not_open_leaves_the_messages, .needs = NEEDS_STAND_IN)
{
    struct window *w = device_window_open(device_flavor(suite.seed), IN_DEVICE, WORD);
    void *source = gpu_new(IN_DEVICE, &(int64_t){7}, WORD);
    gpu_stand_in->refuses_ipc = true;
    epoch_open(w, EPOCH_FENCE);
    for (int i = 0; i < 2; i++)
        MUST(farside_accumulate(w->win, w->right, at(w, w->right, 0), source, 1, FARSIDE_INT64,
                                FARSIDE_OP_SUM));
    epoch_close(w, EPOCH_FENCE);
    gpu_stand_in->refuses_ipc = false;
    CHECK_EQ(read_word(w->base, 0), 14);
    CHECK_EQ(gpu_stand_in->imports, 0);
    gpu_free(IN_DEVICE, source);
    device_window_close(w);
}

/* The buffer is on another device than this rank's segment and its neighbour's handle are. */
CASE(a_rank_may_use_buffers_on_several_devices, .needs = NEEDS_STAND_IN)
{
    struct window *w = device_window_open(DYNAMIC, IN_DEVICE, WORD);
    int64_t *near = gpu_new(IN_DEVICE, (int64_t[]){3, 0}, 2 * WORD);
    gpu_choose(suite.rank + 1);
    int64_t *far = gpu_new(IN_DEVICE, (int64_t[]){4, 0}, 2 * WORD);
    gpu_choose(suite.rank);
    REFUSED(FARSIDE_ERR_LIMIT, farside_win_attach(w->win, far, WORD));
    MENTIONS("device");

    epoch_open(w, EPOCH_LOCK_ALL);
    const uint64_t disp = at(w, w->right, 0);
    MUST(farside_accumulate(w->win, w->right, disp, near, 1, FARSIDE_INT64, FARSIDE_OP_SUM));
    MUST(farside_fetch_and_op(w->win, w->right, disp, far, FARSIDE_INT64, FARSIDE_OP_SUM, far + 1));
    MUST(
        farside_fetch_and_op(w->win, w->right, disp, far, FARSIDE_INT64, FARSIDE_OP_SUM, near + 1));
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK(read_word(far, 1) == 3 && read_word(near, 1) == 7 && read_word(w->base, 0) == 11);
    gpu_free(IN_DEVICE, near);
    gpu_free(IN_DEVICE, far);
    device_window_close(w);
}

/* ---- Waiting -------------------------------------------------------------------------------- */

/*
 * A call of rank 0's that waits for its kernel hangs a GPU's run, and aborts the stand-in's. The
 * unaligned ends make the target use both of Farside's kernels.
 */
CASE(a_target_serves_while_its_own_kernel_runs, .needs = NEEDS_GPU | NEEDS_PROGRESS_THREAD,
     .ranks = 2)
{
    struct window *w = device_window_open(device_flavor(suite.seed), IN_DEVICE, MIB);
    void *sources[] = {new_filled(MIB, 0), gpu_new(IN_DEVICE, NULL, MIB)};
    gpu_occupy(w->rank == 0);
    settle(w);
    if (w->rank == 0) {
        while (read_word(w->base, 0) == 0)
            yield_core();
    } else if (w->rank == w->ranks - 1) {
        MUST(farside_win_lock(w->win, 0, FARSIDE_LOCK_EXCLUSIVE, 0));
        for (size_t i = 0; i < 3 * COUNT_OF(sources); i++) {
            MUST(farside_accumulate(w->win, 0, at(w, 0, 2 * WORD), sources[i % 2],
                                    MIB - 2 * WORD - (i < 4), FARSIDE_BYTE, FARSIDE_OP_BXOR));
            MUST(farside_win_flush(w->win, 0));
        }
        put_word(w, 0, 0, 1);
        MUST(farside_win_unlock(w->win, 0));
    }
    settle(w);
    gpu_occupy(false);
    void *found = gpu_read(w->base + 2 * WORD, MIB - 2 * WORD);
    if (w->rank == 0)
        CHECK_BYTES(found, sources[0], MIB - 2 * WORD);
    free(found);
    free(sources[0]);
    gpu_free(IN_DEVICE, sources[1]);
    device_window_close(w);
}

/*
 * More arrives than the device's slots hold. The signal on the host must wait for it all, and the
 * other window must not.
 */
CASE(a_full_device_holds_up_only_what_follows_its_work, .needs = NEEDS_STAND_IN, .ranks = 2)
{
    const size_t pieces = 8, bytes = 40 * KIB;
    struct window *w = device_window_open(device_flavor(suite.seed), IN_DEVICE, pieces * bytes);
    struct window *host =
        window_open((struct window_spec){ALLOCATED, .bytes = 2 * WORD, .is_on_host = true});
    unsigned char *source = new_filled(w->bytes, 0);
    gpu_stand_in->is_full = w->rank == 0;
    epoch_open(w, EPOCH_LOCK_ALL);
    epoch_open(host, EPOCH_LOCK_ALL);
    if (w->rank == w->ranks - 1) {
        for (size_t i = 0; i < pieces; i++)
            MUST(farside_accumulate(w->win, 0, at(w, 0, i * bytes), source + i * bytes, bytes,
                                    FARSIDE_BYTE, FARSIDE_OP_BOR));
        MUST(farside_win_notify(w->win, 0, host->win, farside_signal(0, FARSIDE_OP_SUM, 1)));
        put_word(host, 0, 1, 1);
    } else if (w->rank == 0) {
        await_word(host, 1, 1);
        farside_watch_t watch = farside_watch(0, FARSIDE_COMPARE_EQ, 1);
        REFUSED(FARSIDE_ERR_TIMEOUT, farside_signal_wait(host->win, 1, &watch, 1, 20000000));
        gpu_stand_in->is_full = false;
        MUST(farside_signal_wait(host->win, 1, &watch, 1, FARSIDE_FOREVER));
        CHECK_FILLED(gpu_alias(w->base), w->bytes, 0);
    }
    epoch_close(host, EPOCH_LOCK_ALL);
    epoch_close(w, EPOCH_LOCK_ALL);
    free(source);
    window_close(host);
    device_window_close(w);
}

/* The word on the host is the last of a row, or follows a get that has yet to read the device. */
CASE(the_hosts_regions_keep_their_order_with_the_devices, .needs = NEEDS_STAND_IN, .ranks = 2)
{
    struct window *w = device_window_open(DYNAMIC, IN_DEVICE, WORD);
    int64_t *flag = new_words(1, 0), one = 1, two = 2, fetched;
    uint64_t address = (uintptr_t)flag;
    MUST(farside_win_attach(w->win, flag, WORD));
    MUST(farside_team_broadcast(w->team, 0, &address, sizeof address));
    epoch_open(w, EPOCH_LOCK_ALL);
    for (int64_t round = 0; round < 2; round++) {
        gpu_stand_in->is_full = w->rank == 0;
        settle(w);
        if (w->rank == 1 && round == 0) {
            add_one(w, 0, 0);
            MUST(farside_accumulate(w->win, 0, address, &one, 1, FARSIDE_INT64, FARSIDE_OP_SUM));
        } else if (w->rank == 1) {
            MUST(farside_get(w->win, 0, at(w, 0, 0), &fetched, WORD));
            MUST(farside_win_order(w->win, 0));
            MUST(farside_put(w->win, 0, address, &two, WORD));
        }
        for (int look = 0; w->rank == 0 && look < 50; look++) {
            MUST(farside_progress());
            dawdle(200);
            CHECK_EQ(__atomic_load_n(flag, __ATOMIC_ACQUIRE), round);
        }
        gpu_stand_in->is_full = false;
        MUST(farside_win_flush_all(w->win));
        settle(w);
        CHECK_EQ(*flag, w->rank == 0 ? round + 1 : 0);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    device_window_close(w);
    free(flag);
}

/* ---- Lifetimes ------------------------------------------------------------------------------ */

/* The stand-in aborts if memory is freed while a handle is open, or is used afterwards. */
CASE(a_region_may_be_freed_as_soon_as_it_is_detached, .needs = NEEDS_GPU)
{
    const size_t bytes = 64 * KIB;
    struct window *w = device_window_open(DYNAMIC, IN_HOST, WORD);
    void *sources[] = {new_zeroed(bytes), gpu_new(IN_DEVICE, NULL, bytes)};
    uint64_t *starts = new_zeroed((size_t)w->ranks * sizeof *starts);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t round = 0; round < (suite.full ? 200 : 12); round++) {
        void *region = gpu_new(IN_DEVICE, NULL, bytes);
        MUST(farside_win_attach(w->win, region, bytes));
        MUST(farside_team_allgather(w->team, &(uint64_t){(uintptr_t)region}, WORD, starts));
        for (size_t i = 0; i < 4; i++)
            MUST(farside_put(w->win, w->right, starts[w->right], sources[round >> i / 2 & 1],
                             bytes));
        MUST(farside_win_detach(w->win, region));
        gpu_free(IN_DEVICE, region);
        const farside_status_t status = farside_win_flush_all(w->win);
        CHECK(status == FARSIDE_OK || status == FARSIDE_ERR_RANGE);

        settle(w);
        MUST(farside_get(w->win, w->right, starts[w->right], sources[round % 2], WORD));
        REFUSED(FARSIDE_ERR_RANGE, farside_win_flush_all(w->win));
        CHECK(gpu_stand_in == NULL || gpu_stand_in->imports == 0);
        settle(w);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    free(starts);
    free(sources[0]);
    gpu_free(IN_DEVICE, sources[1]);
    device_window_close(w);
}

/* ---- Refusals ------------------------------------------------------------------------------- */

CASE(what_only_the_host_can_use_is_refused_by_name, .needs = NEEDS_GPU)
{
    struct window *w = device_window_open(ALLOCATED, IN_DEVICE, 2 * WORD);
    int64_t word = 1;
    REFUSED(FARSIDE_ERR_ARG, farside_team_broadcast(w->team, 0, w->base, WORD));
    MENTIONS("cuda");
    REFUSED(FARSIDE_ERR_ARG,
            farside_team_allreduce(w->team, &word, 1, FARSIDE_INT64, FARSIDE_OP_SUM, w->base));
    REFUSED(FARSIDE_ERR_ARG, farside_am_send(NULL, w->right, 0, w->base, WORD, NULL, 0));
    MENTIONS("header");

    farside_type_t *mixed;
    const int64_t addresses[] = {(intptr_t)&word, (intptr_t)w->base};
    MUST(farside_type_hindexed_block(2, 1, addresses, FARSIDE_INT64, &mixed));
    epoch_open(w, EPOCH_LOCK_ALL);
    REFUSED(FARSIDE_ERR_ARG,
            farside_put_typed(w->win, w->right, 0, farside_layout(2, FARSIDE_INT64), NULL,
                              farside_layout(1, committed(mixed)), NULL));
    MENTIONS("source");
    REFUSED(FARSIDE_ERR_FLAVOR,
            farside_win_notify(w->win, w->right, w->win, farside_signal(0, FARSIDE_OP_SUM, 1)));
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK(read_word(w->base, 0) == 0 && read_word(w->base, 1) == 0);
    MUST(farside_type_free(mixed));
    device_window_close(w);
}

CASE(a_window_that_cannot_have_its_memory_fails_on_all_ranks, .needs = NEEDS_GPU)
{
    farside_win_options_t options = {.size = sizeof options, .memory_kind = "cuda"};
    farside_win_t *win;
    void *base;
    REFUSED(FARSIDE_ERR_NO_MEMORY,
            farside_win_allocate(suite.world, suite.rank == 0 ? 4096 * GIB : 1, 1, &options, &base,
                                 &win));
    REFUSED(FARSIDE_ERR_ARG, farside_win_allocate_shared(suite.node, 1, 1, &options, &base, &win));
    options.memory_kind = suite.rank == 0 ? "CUDA!" : "cuda";
    REFUSED(FARSIDE_ERR_ARG, farside_win_allocate(suite.world, 1, 1, &options, &base, &win));
    options.memory_kind = "rocm";
    REFUSED(FARSIDE_ERR_SYSTEM, farside_win_allocate(suite.world, 1, 1, &options, &base, &win));
    MENTIONS("rocm");

    options = (farside_win_options_t){sizeof options, .alignment = MIB, .memory_kind = "cuda"};
    MUST(farside_win_allocate(suite.world, WORD, 1, &options, &base, &win));
    CHECK((uintptr_t)base % MIB == 0 && read_word(base, 0) == 0);
    MUST(farside_win_free(win));
}

CASE(a_device_that_fails_breaks_its_window_and_says_why, .needs = NEEDS_STAND_IN | NEEDS_OWN_LAUNCH,
     .ranks = 2)
{
    struct window *w = device_window_open(ALLOCATED, IN_DEVICE, WORD);
    int64_t word = 1;
    MUST(farside_win_lock_all(w->win, 0));
    gpu_stand_in->has_failed = w->rank == 0;
    MUST(farside_team_barrier(suite.world));
    if (w->rank != 0) {
        MUST(farside_accumulate(w->win, 0, 0, &word, 1, FARSIDE_INT64, FARSIDE_OP_SUM));
        REFUSED(FARSIDE_ERR_SYSTEM, farside_win_flush(w->win, 0));
        MENTIONS("illegal");
    }
    MUST(farside_team_barrier(suite.world));
    REFUSED(FARSIDE_ERR_SYSTEM, farside_win_flush_all(w->win));
    device_window_close(w);
}

/* ---- Loading -------------------------------------------------------------------------------- */

static bool is_mapped(const char *name)
{
    char line[512];
    bool is_found = false;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps != NULL && fgets(line, sizeof line, maps) != NULL)
        is_found |= strstr(line, name) != NULL;
    return (maps == NULL || fclose(maps) == 0) && is_found;
}

/* It runs without --memory, where libcuda.so.1 can be found. The epochs are open all along. */
CASE(cuda_is_noticed_when_the_program_loads_it_late, .needs = NEEDS_OWN_LAUNCH)
{
    struct window *w = window_open((struct window_spec){ALLOCATED, .bytes = WORD});
    farside_ptr_t ptr;
    MUST(farside_global_start());
    MUST(farside_global_alloc_symmetric(WORD, 0, &ptr));
    epoch_open(w, EPOCH_LOCK_ALL);
    put_word(w, w->right, 0, 1);
    farside_memory_kind_info_t cuda = {.size = sizeof cuda};
    MUST(farside_memory_kind_info(1, &cuda));
    CHECK(strcmp(cuda.name, "cuda") == 0 && !cuda.in_use && cuda.reason != NULL);
    CHECK(!is_mapped("libcuda") && !is_mapped("farside-cuda"));

    gpu_load();
    gpu_choose(suite.rank);
    int64_t *words = gpu_new(IN_DEVICE, (int64_t[]){42, 0}, 2 * WORD);
    window_close(window_open((struct window_spec){ALLOCATED, .bytes = WORD}));
    MUST(farside_memory_kind_info(1, &cuda));
    CHECK(cuda.in_use && cuda.reason == NULL);
    MUST(farside_put(w->win, w->right, 0, words, WORD));
    MUST(farside_global_put(ptr, words, WORD, NULL));
    MUST(farside_global_flush());
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK(w->words[0] == 42);
    MUST(farside_global_get(ptr, words + 1, WORD, NULL));
    MUST(farside_global_flush());
    CHECK_EQ(read_word(words, 1), 42);
    gpu_free(IN_DEVICE, words);
    window_close(w);
}

/* It runs with a library of ROCm's name preloaded. Pages with no access stand for its memory. */
CASE(a_kind_with_no_module_never_reaches_the_cpu, .needs = NEEDS_OWN_LAUNCH)
{
    struct window *w = window_open((struct window_spec){ALLOCATED, .bytes = WORD});
    void *foreign = mmap(NULL, KIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    farside_win_t *win;
    REFUSED(FARSIDE_ERR_SYSTEM, farside_win_create(suite.world, foreign, KIB, 1, NULL, &win));
    MENTIONS("rocm");
    epoch_open(w, EPOCH_LOCK_ALL);
    REFUSED(FARSIDE_ERR_SYSTEM, farside_get(w->win, w->right, 0, foreign, WORD));
    MENTIONS("rocm");
    REFUSED(FARSIDE_ERR_SYSTEM, farside_am_send(NULL, w->right, 0, NULL, 0, foreign, WORD));
    epoch_close(w, EPOCH_LOCK_ALL);
    check_untouched_and_usable(w);
    munmap(foreign, KIB);
    window_close(w);
}
