/* Making windows, and what can be asked of them. */
#include <stdlib.h>
#include <string.h>

#include "harness.h"

static void *attribute(MPI_Win win, int keyval)
{
    void *value = NULL;
    int found = 0;
    MPI_Win_get_attr(win, keyval, &value, &found);
    CHECK(found);
    return value;
}

static int int_attribute(MPI_Win win, int keyval)
{
    const int *value = attribute(win, keyval);
    return value != NULL ? *value : -1;
}

WINDOW_CASE(calls, predefined_attributes_describe_the_window)
{
    static const int flavors[FLAVORS] = {MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_CREATE,
                                         MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_DYNAMIC,
                                         MPI_WIN_FLAVOR_SHARED};
    size_t bytes = 64 * (size_t)(job.rank + 1);
    struct window window = window_open(flavor, bytes);

    const MPI_Aint *size = attribute(window.win, MPI_WIN_SIZE);
    CHECK(size != NULL && *size == (flavor == DYNAMIC ? 0 : (MPI_Aint)bytes));
    CHECK(attribute(window.win, MPI_WIN_BASE) == (flavor == DYNAMIC ? MPI_BOTTOM : window.base));
    CHECK_EQ(int_attribute(window.win, MPI_WIN_DISP_UNIT), 1);
    CHECK_EQ(int_attribute(window.win, MPI_WIN_CREATE_FLAVOR), flavors[flavor]);
    CHECK_EQ(int_attribute(window.win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    window_close(&window);
}

static int free_base(MPI_Win win, int keyval, void *value, void *calls)
{
    (void)keyval;
    CHECK(attribute(win, MPI_WIN_BASE) == value);
    ++*(int *)calls;
    return MPI_Free_mem(value);
}

CASE(calls, delete_callback_can_free_the_windows_memory)
{
    void *base;
    MPI_Win win;
    int keyval, calls = 0;
    MPI_Alloc_mem(64, MPI_INFO_NULL, &base);
    MPI_Win_create(base, 64, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, free_base, &keyval, &calls);
    MPI_Win_set_attr(win, keyval, base);
    CHECK(attribute(win, keyval) == base);
    CHECK_EQ(int_attribute(win, MPI_WIN_DISP_UNIT), 8);

    MPI_Win_free_keyval(&keyval);
    MPI_Win_free(&win);
    CHECK_EQ(calls, 1);
}

static int count_deletion(MPI_Win win, int keyval, void *value, void *calls)
{
    (void)win, (void)keyval, (void)value;
    ++*(int *)calls;
    return MPI_SUCCESS;
}

static void check_is_blank(MPI_Win win, int keyval)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length = -1, found = 1;
    MPI_Errhandler handler;
    MPI_Win_get_name(win, name, &length);
    CHECK_EQ(length, 0);
    MPI_Win_get_attr(win, keyval, &(void *){NULL}, &found);
    CHECK(!found);
    MPI_Win_get_errhandler(win, &handler);
    CHECK(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
}

/* The backend may give a freed window's handle to the next. The bits say what is set on each. */
CASE(calls, new_window_has_nothing_of_a_freed_one)
{
    int keyval, deletions = 0, attributes = 0;
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &keyval, &deletions);
    for (int bits = 0; bits <= 8; bits++) {
        MPI_Win win;
        MPI_Win_create(&bits, sizeof bits, 1 + bits, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
        check_is_blank(win, keyval);
        CHECK_EQ(int_attribute(win, MPI_WIN_DISP_UNIT), 1 + bits);
        if (bits & 1)
            MPI_Win_set_name(win, "old");
        if (bits & 2)
            MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
        if (bits & 4) {
            MPI_Win_set_attr(win, keyval, &bits);
            attributes++;
        }
        MPI_Win_free(&win);
        CHECK(win == MPI_WIN_NULL);
        CHECK_EQ(deletions, attributes);
    }
    MPI_Win_free_keyval(&keyval);
}

CASE(calls, name_and_fortran_handle_are_kept)
{
    struct window window = window_open(ALLOCATED, 8);
    char name[MPI_MAX_OBJECT_NAME];
    int length = -1;
    MPI_Win_get_name(window.win, name, &length);
    CHECK_EQ(length, 0);
    MPI_Win_set_name(window.win, "halo");
    MPI_Win_get_name(window.win, name, &length);
    CHECK(strcmp(name, "halo") == 0);
    CHECK(MPI_Win_f2c(MPI_Win_c2f(window.win)) == window.win);
    window_close(&window);
}

/* The window outlives `comm`, which this frees, and each rank tells the next its rank. */
static void use_and_free(MPI_Comm comm)
{
    int rank, ranks, *word, relation;
    MPI_Group group, reported;
    MPI_Win win;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    MPI_Comm_group(comm, &group);
    MPI_Win_allocate(sizeof *word, sizeof *word, MPI_INFO_NULL, comm, &word, &win);
    MPI_Win_free(&win);
    MPI_Win_allocate(sizeof *word, sizeof *word, MPI_INFO_NULL, comm, &word, &win);
    MPI_Comm_free(&comm);

    for (int i = 0; i < 5; i++) { /* Each call must give a reference of its own. */
        MPI_Win_get_group(win, &reported);
        MPI_Group_compare(group, reported, &relation);
        CHECK_EQ(relation, MPI_IDENT);
        MPI_Group_free(&reported);
    }
    MPI_Group_free(&group);

    int mine = 100 + rank;
    MPI_Win_fence(0, win);
    MPI_Put(&mine, 1, MPI_INT, (rank + 1) % ranks, 0, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    CHECK_EQ(*word, 100 + (rank + ranks - 1) % ranks);
    MPI_Win_free(&win);
}

CASE(calls, windows_work_on_any_intracommunicator)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    use_and_free(comm);
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    use_and_free(comm);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -job.rank, &comm);
    use_and_free(comm);
    MPI_Comm_split(MPI_COMM_WORLD, job.rank == 0 ? MPI_UNDEFINED : 0, 0, &comm);
    if (comm != MPI_COMM_NULL)
        use_and_free(comm);
}

CASE(calls, twin_teams_make_windows_at_the_same_moment)
{
    for (int divisor = 1; divisor <= 2; divisor++) {
        MPI_Comm comm;
        MPI_Comm_split(MPI_COMM_WORLD, job.rank / divisor % 2, 0, &comm);
        use_and_free(comm);
    }
}

CASE(calls, displacement_unit_is_the_targets)
{
    int32_t *words, value = 7;
    MPI_Win win;
    MPI_Win_allocate(256, 4 * (job.rank + 1), MPI_INFO_NULL, MPI_COMM_WORLD, &words, &win);
    MPI_Win_fence(0, win);
    MPI_Put(&value, 1, MPI_INT32_T, job.right, 3, 1, MPI_INT32_T, win);
    MPI_Win_fence(0, win);
    for (int i = 0; i < 64; i++)
        CHECK_EQ(words[i], i == 3 * (job.rank + 1) ? value : 0);
    MPI_Win_free(&win);
}

static bool hint_is(MPI_Win win, const char *key, const char *value)
{
    return strcmp(window_hint(win, key), value) == 0;
}

CASE(calls, info_reports_the_hints_in_use)
{
    MPI_Info info = info_with("accumulate_ordering", "none");
    MPI_Info_set(info, "same_size", "true");
    MPI_Info_set(info, "accumulate_ops", "whichever");
    MPI_Info_set(info, "unheard_of", "true");
    void *base;
    MPI_Win win;
    MPI_Win_allocate(8, 1, info, MPI_COMM_WORLD, &base, &win);
    CHECK(hint_is(win, "accumulate_ordering", "none"));
    CHECK(hint_is(win, "same_size", "true"));
    CHECK(hint_is(win, "same_disp_unit", "false"));
    CHECK(hint_is(win, "farside_adopt", "false"));
    CHECK(hint_is(win, "accumulate_ops", "same_op_no_op"));
    CHECK(hint_is(win, "no_locks", "false"));
    CHECK(hint_is(win, "unheard_of", ""));

    /* A promise that the window was built on can't be taken back, and the info says so. */
    MPI_Info_set(info, "accumulate_ordering", "rar,waw");
    MPI_Info_set(info, "accumulate_ops", "same_op");
    MPI_Win_set_info(win, info);
    CHECK(hint_is(win, "accumulate_ordering", "none"));
    CHECK(hint_is(win, "accumulate_ops", "same_op"));
    MPI_Info_free(&info);
    MPI_Win_free(&win);
}

static void check_alignment(MPI_Info info, size_t alignment)
{
    MPI_Aint bytes = 8 * job.rank + 24;
    void *base;
    MPI_Win win;
    MPI_Win_allocate(bytes, 1, info, MPI_COMM_WORLD, &base, &win);
    CHECK_EQ((uintptr_t)base % alignment, 0);
    MPI_Win_free(&win);

    void *blocks[2];
    for (int i = 0; i < 2; i++) {
        MPI_Alloc_mem(bytes, info, &blocks[i]);
        CHECK_EQ((uintptr_t)blocks[i] % alignment, 0);
    }
    MPI_Free_mem(blocks[0]);
    MPI_Free_mem(blocks[1]);
}

CASE(calls, memory_is_aligned_for_any_type_and_as_asked)
{
    check_alignment(MPI_INFO_NULL, _Alignof(max_align_t));
    MPI_Info info = info_with("mpi_minimum_memory_alignment", "4096");
    check_alignment(info, 4096);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "3000");
    check_alignment(info, 4096);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "plenty");
    check_alignment(info, _Alignof(max_align_t));
    MPI_Info_free(&info);
}

struct segment {
    char *base;
    MPI_Aint bytes;
    int unit;
};

static struct segment segment_of(MPI_Win win, int rank)
{
    struct segment segment;
    MPI_Win_shared_query(win, rank, &segment.bytes, &segment.unit, &segment.base);
    return segment;
}

/* Odd ranks of the node have `bytes` bytes, and even ones none. */
static void check_segments(MPI_Comm node, MPI_Info info, int bytes, size_t alignment)
{
    int rank, ranks;
    char *base;
    MPI_Win win;
    MPI_Comm_rank(node, &rank);
    MPI_Comm_size(node, &ranks);
    MPI_Win_allocate_shared((MPI_Aint)(rank % 2) * bytes, 1, info, node, &base, &win);

    if (bytes > 0 && ranks > 1) {
        char *first = segment_of(win, 1).base;
        CHECK_EQ((uintptr_t)first % alignment, 0);
        CHECK(segment_of(win, MPI_PROC_NULL).base == first);
        for (int other = 1; other < ranks; other += 2)
            CHECK(segment_of(win, other).base == first + (ptrdiff_t)(other / 2) * bytes);
    }
    for (int other = 0; other < ranks; other++)
        CHECK_EQ(segment_of(win, other).bytes, other % 2 * bytes);
    CHECK_EQ(segment_of(win, MPI_PROC_NULL).bytes, ranks > 1 ? bytes : 0);
    MPI_Win_fence(0, win);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
}

CASE(calls, shared_segments_adjoin_around_empty_ones)
{
    MPI_Comm node;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    check_segments(node, MPI_INFO_NULL, 64, 1);
    check_segments(node, MPI_INFO_NULL, 0, 1);

    MPI_Info info = info_with("mpi_minimum_memory_alignment", "4096");
    check_segments(node, info, 24, 4096);
    MPI_Info_free(&info);
    MPI_Comm_free(&node);
}

WINDOW_CASE(calls, shared_query_gives_a_segment_only_if_it_can_be_read)
{
    struct window window = window_open_locked(flavor, sizeof(int));
    *(int *)window.base = 100 + job.rank;
    window_settle(&window);

    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    for (int rank = 0; rank < job.ranks; rank++) {
        struct segment segment = {0};
        CHECK_CLASS(
            MPI_Win_shared_query(window.win, rank, &segment.bytes, &segment.unit, &segment.base),
            flavor == DYNAMIC ? MPI_ERR_RMA_FLAVOR : MPI_SUCCESS);
        if (flavor != DYNAMIC && (rank == job.rank || (job.one_node && flavor != CREATED)))
            CHECK_EQ(segment.bytes, sizeof(int));
        if (segment.bytes > 0)
            CHECK_EQ(*(int *)(void *)segment.base, 100 + rank);
    }
    window_close_locked(&window);
}

/*
 * The ranks below `lowest` have no memory, and each of the others has a size and unit of its own.
 */
static void check_query_for_no_rank(enum flavor flavor, int lowest)
{
    const MPI_Aint bytes = job.rank < lowest ? 0 : 10 + job.rank;
    const int unit = 1 + job.rank;
    char own[64];
    void *base = own;
    MPI_Win win;
    if (flavor == CREATED_ON_ALLOC_MEM)
        MPI_Alloc_mem(bytes, MPI_INFO_NULL, &base);
    if (flavor == ALLOCATED)
        MPI_Win_allocate(bytes, unit, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    else if (flavor == SHARED)
        MPI_Win_allocate_shared(bytes, unit, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    else
        MPI_Win_create(base, bytes, unit, MPI_INFO_NULL, MPI_COMM_WORLD, &win);

    const struct segment first = segment_of(win, MPI_PROC_NULL);
    const struct segment expected =
        lowest < job.ranks ? segment_of(win, lowest) : (struct segment){0};
    CHECK_EQ(first.bytes, expected.bytes);
    CHECK(first.bytes == 0 || (first.base == expected.base && first.unit == 1 + lowest));
    CHECK(job.rank != lowest || first.bytes == bytes);
    MPI_Win_free(&win);
    if (flavor == CREATED_ON_ALLOC_MEM)
        MPI_Free_mem(base);
}

WINDOW_CASE(calls, shared_query_for_no_rank_is_about_the_lowest_with_memory)
{
    if (flavor == DYNAMIC)
        skip("a dynamic window has no segments");
    for (int lowest = 0; flavor != DYNAMIC && lowest <= job.ranks; lowest++)
        check_query_for_no_rank(flavor, lowest);
}

CASE(calls, many_regions_share_pages)
{
    enum {
        REGIONS = 1000,
        BYTES = 64
    };
    struct window window = window_open(DYNAMIC, (size_t)REGIONS * BYTES);
    char(*regions)[BYTES] = window.base;
    MPI_Win_detach(window.win, regions);
    for (int i = 0; i < REGIONS; i++) {
        memset(regions[i], i % 100, BYTES);
        MPI_Win_attach(window.win, regions[i], BYTES);
    }
    MPI_Win_lock_all(0, window.win);
    window_settle(&window);

    char(*copy)[BYTES] = zeroed((size_t)REGIONS * BYTES);
    MPI_Get(copy, 2 * BYTES, MPI_CHAR, job.right, at(&window, job.right, 0), 2 * BYTES, MPI_CHAR,
            window.win);
    window_settle(&window);
    CHECK(memcmp(copy, regions, sizeof(char[2][BYTES])) == 0);

    for (int i = 0; i < REGIONS; i += 2)
        MPI_Win_detach(window.win, regions[i]);
    window_settle(&window);
    for (size_t i = 1; i < REGIONS; i += 2)
        MPI_Get(copy[i], BYTES, MPI_CHAR, job.right, at(&window, job.right, i * BYTES), BYTES,
                MPI_CHAR, window.win);
    MPI_Win_flush_all(window.win);
    for (int i = 1; i < REGIONS; i += 2)
        CHECK(memcmp(copy[i], regions[i], BYTES) == 0);

    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Win_attach(window.win, regions[0], BYTES + 1), MPI_ERR_RMA_ATTACH);
    CHECK_CLASS(MPI_Win_detach(window.win, regions[0]), MPI_ERR_BASE);
    free(copy);
    window_close_locked(&window);
}

#if HAS_LARGE_COUNTS
CASE(calls, large_count_forms_make_windows)
{
    const MPI_Aint huge_unit = (MPI_Aint)3 << 30;
    int word = 0;
    void *base;
    MPI_Win wins[3];
    MPI_Win_create_c(&word, sizeof word, huge_unit, MPI_INFO_NULL, MPI_COMM_WORLD, &wins[0]);
    MPI_Win_allocate_c(sizeof word, huge_unit, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &wins[1]);
    MPI_Win_allocate_shared_c(sizeof word, huge_unit, MPI_INFO_NULL, MPI_COMM_SELF, &base,
                              &wins[2]);
    for (int i = 0; i < 3; i++) {
        MPI_Aint bytes, unit;
        MPI_Win_shared_query_c(wins[i], i < 2 ? job.rank : 0, &bytes, &unit, &base);
        CHECK_EQ(bytes, sizeof word);
        CHECK_EQ(unit, huge_unit);
        MPI_Win_free(&wins[i]);
    }
}
#endif
