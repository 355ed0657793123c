/* Derived datatypes, against the host's own MPI_Pack and MPI_Unpack. */
#include <stdlib.h>
#include <string.h>

#include "harness.h"
#include "spy.h"

/* Every type here lies within REACH ints of its start, twice over. */
#define REACH 1024
#define INTS (2 * REACH)
#define MAX_TYPES 32

struct types {
    int count;
    MPI_Datatype list[MAX_TYPES];
};

static MPI_Datatype *next(struct types *types)
{
    return &types->list[types->count++];
}

/* Intel MPI's own layout of a distributed array with uneven blocks is not the standard's. */
static bool has_sound_darrays(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    return strstr(version, "Intel(R) MPI") == NULL;
}

static void add_arrays(struct types *types)
{
    const int sizes[] = {6, 5, 4}, subsizes[] = {2, 3, 2}, starts[] = {1, 2, 1};
    const int kinds[] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_NONE};
    const int blocks[] = {2, MPI_DISTRIBUTE_DFLT_DARG, MPI_DISTRIBUTE_DFLT_DARG};
    const int grid[] = {2, 3, 1}, orders[] = {MPI_ORDER_C, MPI_ORDER_FORTRAN};

    for (int i = 0; i < 2; i++) {
        MPI_Type_create_subarray(3, sizes, subsizes, starts, orders[i], MPI_INT, next(types));
        if (has_sound_darrays())
            MPI_Type_create_darray(6, 4 - 2 * i, 3, sizes, kinds, blocks, grid, orders[i], MPI_INT,
                                   next(types));
    }
}

#if HAS_LARGE_COUNTS
static void add_large_count_types(struct types *types)
{
    const MPI_Count lengths[] = {2, 1, 3}, disps[] = {8, 0, 3}, bytes[] = {40, 4, 16};
    const MPI_Datatype olds[] = {MPI_INT, MPI_INT, MPI_INT};
    MPI_Type_contiguous_c(3, MPI_INT, next(types));
    MPI_Type_vector_c(3, 2, 5, MPI_INT, next(types));
    MPI_Type_create_hvector_c(3, 2, 20, MPI_INT, next(types));
    MPI_Type_indexed_c(3, lengths, disps, MPI_INT, next(types));
    MPI_Type_create_hindexed_c(3, lengths, bytes, MPI_INT, next(types));
    MPI_Type_create_indexed_block_c(3, 2, disps, MPI_INT, next(types));
    MPI_Type_create_hindexed_block_c(3, 2, bytes, MPI_INT, next(types));
    MPI_Type_create_struct_c(3, lengths, bytes, olds, next(types));
    MPI_Type_create_resized_c(MPI_INT, -4, 12, next(types));

    const MPI_Count sizes[] = {6, 5}, subsizes[] = {2, 3}, starts[] = {1, 2};
    const int kinds[] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK};
    const int blocks[] = {2, MPI_DISTRIBUTE_DFLT_DARG}, grid[] = {2, 2};
    MPI_Type_create_subarray_c(2, sizes, subsizes, starts, MPI_ORDER_FORTRAN, MPI_INT, next(types));
    if (has_sound_darrays())
        MPI_Type_create_darray_c(4, 1, 2, sizes, kinds, blocks, grid, MPI_ORDER_C, MPI_INT,
                                 next(types));
}
#endif

/* A type of ints from every constructor. */
static struct types all_types(void)
{
    const int lengths[] = {2, 1, 3}, disps[] = {8, 0, 3};
    const MPI_Aint bytes[] = {40, -12, 16};
    struct types types = {0};
    MPI_Type_contiguous(3, MPI_INT, next(&types));
    MPI_Type_vector(3, 2, 5, MPI_INT, next(&types));
    MPI_Type_vector(3, 2, -5, MPI_INT, next(&types));
    MPI_Type_create_hvector(3, 2, 20, MPI_INT, next(&types));
    MPI_Type_indexed(3, lengths, disps, MPI_INT, next(&types));
    MPI_Type_create_hindexed(3, lengths, bytes, MPI_INT, next(&types));
    MPI_Type_create_indexed_block(3, 2, disps, MPI_INT, next(&types));
    MPI_Type_create_hindexed_block(3, 2, bytes, MPI_INT, next(&types));
    MPI_Type_dup(types.list[1], next(&types));
    MPI_Type_dup(MPI_INT, next(&types));

    /* The inner types of these are gone by the time that they are used. */
    MPI_Datatype spaced, empty, mixed;
    MPI_Type_create_resized(MPI_INT, -4, 12, &spaced);
    MPI_Type_contiguous(0, MPI_INT, &empty);
    const MPI_Datatype olds[] = {spaced, empty, types.list[4]};
    MPI_Type_create_struct(3, lengths, (MPI_Aint[]){-100, 0, 16}, olds, &mixed);
    MPI_Type_create_resized(mixed, -100, 240, next(&types));
    MPI_Type_vector(2, 2, 3, spaced, next(&types));
    MPI_Type_free(&spaced);
    MPI_Type_free(&empty);
    MPI_Type_free(&mixed);

    add_arrays(&types);
#if HAS_LARGE_COUNTS
    add_large_count_types(&types);
#endif
    for (int i = 0; i < types.count; i++)
        MPI_Type_commit(&types.list[i]);
    return types;
}

/* Puts plain ints into `type` at the target, adds to them, and gets them into `type` here. */
static void check_type(const struct window *window, MPI_Datatype type)
{
    int bytes, position = 0;
    MPI_Type_size(type, &bytes);
    int count = 2 * bytes / (int)sizeof(int);

    int plain[REACH], twice[REACH], expected[INTS] = {0}, fetched[INTS] = {0};
    for (int i = 0; i < count; i++) {
        plain[i] = i + 1;
        twice[i] = 2 * plain[i];
    }
    MPI_Unpack(twice, 2 * bytes, &position, expected + REACH, 2, type, MPI_COMM_SELF);

    MPI_Aint middle = at(window, job.right, REACH * sizeof(int));
    MPI_Put(plain, count, MPI_INT, job.right, middle, 2, type, window->win);
    MPI_Win_flush(job.right, window->win);
    MPI_Accumulate(plain, count, MPI_INT, job.right, middle, 2, type, MPI_SUM, window->win);
    MPI_Win_flush(job.right, window->win);
    MPI_Get(fetched + REACH, 2, type, job.right, middle, 2, type, window->win);
    window_settle(window);
    CHECK(memcmp(window->base, expected, sizeof expected) == 0);
    CHECK(memcmp(fetched, expected, sizeof expected) == 0);
    meet();

    /* Swapping zeroes in fetches the same again, and leaves the window clean. */
    int zeroes[INTS] = {0};
    MPI_Get_accumulate(zeroes + REACH, 2, type, plain, count, MPI_INT, job.right, middle, 2, type,
                       MPI_REPLACE, window->win);
    MPI_Win_flush(job.right, window->win);
    CHECK(memcmp(plain, twice, (size_t)count * sizeof(int)) == 0);
}

WINDOW_CASE(calls, every_constructor_lays_data_out_as_the_host_does)
{
    struct window window = window_open_locked(flavor, sizeof(int[INTS]));
    struct types types = all_types();
    for (int i = 0; i < types.count; i++) {
        check_type(&window, types.list[i]);
        MPI_Type_free(&types.list[i]);
    }
    window_close_locked(&window);
}

WINDOW_CASE(calls, struct_of_mixed_types_keeps_its_padding)
{
    struct item {
        double weight;
        char tag;
    } source[3];
    memset(source, 0xff, sizeof source);
    for (int i = 0; i < 3; i++) {
        source[i].weight = i + 0.5;
        source[i].tag = (char)('a' + i);
    }
    MPI_Datatype type;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offsetof(struct item, tag)},
                           (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR}, &type);
    MPI_Type_commit(&type);

    struct window window = window_open_locked(flavor, sizeof source);
    MPI_Put(source, 3, type, job.right, at(&window, job.right, 0), 3, type, window.win);
    window_settle(&window);
    const struct item *items = window.base;
    for (int i = 0; i < 3; i++) {
        CHECK(items[i].weight == i + 0.5 && items[i].tag == 'a' + i);
        CHECK_EQ(((const char *)&items[i + 1])[-1], 0);
    }
    MPI_Type_free(&type);
    window_close_locked(&window);
}

WINDOW_CASE(calls, lower_bound_and_absolute_addresses_find_the_second_int)
{
    int source[2] = {11, 22}, fetched[2] = {0, 0};
    MPI_Aint second[3] = {sizeof(int)};
    MPI_Get_address(&source[1], &second[1]);
    MPI_Get_address(&fetched[1], &second[2]);
    MPI_Datatype types[3];
    for (int i = 0; i < 3; i++) {
        MPI_Type_create_hindexed_block(1, 1, &second[i], MPI_INT, &types[i]);
        MPI_Type_commit(&types[i]);
    }

    struct window window = window_open_locked(flavor, 3 * sizeof(int));
    int to = job.right;
    MPI_Put(source, 1, types[0], to, at(&window, to, 0), 1, MPI_INT, window.win);
    MPI_Put(MPI_BOTTOM, 1, types[1], to, at(&window, to, 4), 1, MPI_INT, window.win);
    MPI_Accumulate(MPI_BOTTOM, 1, types[1], to, at(&window, to, 8), 1, MPI_INT, MPI_SUM,
                   window.win);
    MPI_Win_flush(to, window.win);
    MPI_Get(MPI_BOTTOM, 1, types[2], to, at(&window, to, 0), 1, MPI_INT, window.win);
    window_settle(&window);

    for (int i = 0; i < 3; i++) {
        CHECK_EQ(((int *)window.base)[i], 22);
        MPI_Type_free(&types[i]);
    }
    CHECK(fetched[0] == 0 && fetched[1] == 22);
    window_close_locked(&window);
}

/* With one type at both ends, the backend takes another path. */
CASE(calls, absolute_addresses_serve_at_both_ends)
{
    int words[2] = {3, 4};
    MPI_Aint address;
    MPI_Datatype first;
    MPI_Get_address(words, &address);
    MPI_Type_create_hindexed_block(1, 1, &address, MPI_INT, &first);
    MPI_Type_commit(&first);

    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_SELF, &win);
    MPI_Win_attach(win, &words[1], sizeof(int));
    MPI_Win_lock_all(0, win);
    for (int i = 0; i < 2; i++)
        MPI_Accumulate(MPI_BOTTOM, 1, first, 0, sizeof(int), 1, first, MPI_SUM, win);
    MPI_Win_flush(0, win);
    MPI_Get_accumulate(NULL, 0, MPI_INT, MPI_BOTTOM, 1, first, 0, sizeof(int), 1, first, MPI_NO_OP,
                       win);
    MPI_Win_unlock_all(win);
    CHECK(words[0] == 10 && words[1] == 10);
    MPI_Type_free(&first);
    MPI_Win_free(&win);
}

/* The hosts give each new type the handle that was just freed. */
WINDOW_CASE(calls, type_may_be_freed_at_once_and_its_handle_reused)
{
    enum {
        ROWS = 20,
        COLUMNS = 32
    };
    struct window window = window_open_locked(flavor, sizeof(int[ROWS][COLUMNS]));
    const int pair[2] = {1, 2};
    for (int row = 1; row < ROWS; row++) {
        MPI_Datatype type, holder = MPI_DATATYPE_NULL;
        MPI_Type_vector(2, 1, row, MPI_INT, &type);
        MPI_Type_commit(&type);
        if (row % 3 == 0)
            MPI_Type_contiguous(1, type, &holder);
        MPI_Put(pair, 2, MPI_INT, job.right,
                at(&window, job.right, (size_t)row * sizeof(int[COLUMNS])), 1, type, window.win);
        MPI_Type_free(&type);
        if (holder != MPI_DATATYPE_NULL)
            MPI_Type_free(&holder);
    }
    window_settle(&window);

    int(*rows)[COLUMNS] = window.base;
    for (int row = 1; row < ROWS; row++) {
        for (int column = 0; column < COLUMNS; column++)
            CHECK_EQ(rows[row][column], column == 0 ? 1 : column == row ? 2 : 0);
    }
    window_close_locked(&window);
}

CASE(calls, host_is_soon_asked_no_more_about_a_lasting_type)
{
    struct window window = window_open_locked(ALLOCATED, sizeof(int[3]));
    MPI_Datatype type;
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);

    const int ones[3] = {1, 1, 1};
    int before = 0;
    for (int i = 0; i < 200; i++) {
        if (i == 100)
            before = spy_type_queries();
        MPI_Accumulate(ones, 1, type, job.right, 0, 1, type, MPI_SUM, window.win);
    }
    CHECK(before > 0 && spy_type_queries() == before);

    window_settle(&window);
    CHECK(memcmp(window.base, (int[]){200, 0, 200}, sizeof ones) == 0);
    MPI_Type_free(&type);
    window_close_locked(&window);
}

static MPI_Datatype pair_apart(int stride, MPI_Datatype element)
{
    MPI_Datatype type;
    MPI_Type_vector(2, 1, stride, element, &type);
    MPI_Type_commit(&type);
    return type;
}

/* The host reuses the handles, and there are more shapes than any cache has room for. */
WINDOW_CASE(calls, types_made_for_each_call_keep_their_own_layouts)
{
    enum {
        STRIDES = 150,
        CALLS = 3000
    };
    struct window window = window_open_locked(flavor, sizeof(int[STRIDES + 1]));
    int expected[STRIDES + 1] = {0};
    for (int i = 0; i < CALLS; i++) {
        const int stride = 1 + (i < CALLS / 2 ? i * 37 % STRIDES : i / 100);
        int source[STRIDES + 2] = {1}, old[STRIDES + 3] = {0};
        source[stride + 1] = i;
        MPI_Datatype types[] = {pair_apart(stride + 1, MPI_INT), pair_apart(stride + 2, MPI_INT),
                                pair_apart(stride, MPI_INT)};
        MPI_Get_accumulate(source, 1, types[0], old, 1, types[1], job.right,
                           at(&window, job.right, 0), 1, types[2], MPI_SUM, window.win);
        for (int j = 0; j < 3; j++)
            MPI_Type_free(&types[j]);
        MPI_Win_flush(job.right, window.win);
        CHECK(old[0] == i && old[stride + 2] == expected[stride]);
        expected[stride] += i;
    }
    window_close_locked(&window);
}
