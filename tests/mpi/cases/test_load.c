/* Contention and volume: the kinds of fault that users have met in other runtimes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "harness.h"

static int64_t *ones(size_t count)
{
    int64_t *values = zeroed(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = 1;
    return values;
}

WINDOW_CASE(load, bulk_and_single_accumulates_lose_nothing)
{
    const int count = 1024, times = rounds(1000);
    struct window window = window_open_locked(flavor, (size_t)count * sizeof(int64_t));
    int64_t *source = ones((size_t)count), old;
    for (int i = 0; i < times; i++) {
        MPI_Accumulate(source, count, MPI_INT64_T, job.left, at(&window, job.left, 0), count,
                       MPI_INT64_T, MPI_SUM, window.win);
        MPI_Fetch_and_op(source, &old, MPI_INT64_T, job.right, at(&window, job.right, 0), MPI_SUM,
                         window.win);
        MPI_Win_flush_local_all(window.win);
    }
    window_settle(&window);
    for (int i = 0; i < count; i++)
        CHECK_EQ(((int64_t *)window.base)[i], i == 0 ? 2 * times : times);
    free(source);
    window_close_locked(&window);
}

WINDOW_CASE(load, every_old_value_appears_once_whatever_the_route)
{
    const int one = 1, times = rounds(10000), total = times * job.ranks;
    struct window window = window_open_locked(flavor, sizeof(int));
    int *olds = zeroed((size_t)times * sizeof *olds), *seen = zeroed((size_t)total * sizeof *seen);
    meet();
    for (int i = 0; i < times; i++) {
        MPI_Fetch_and_op(&one, &olds[i], MPI_INT, 0, at(&window, 0, 0), MPI_SUM, window.win);
        if (i % 8 == 0)
            MPI_Win_flush(0, window.win);
    }
    window_settle(&window);

    for (int i = 0; i < times; i++)
        seen[(unsigned)olds[i] % (unsigned)total] += olds[i] >= 0 && olds[i] < total;
    MPI_Allreduce(MPI_IN_PLACE, seen, total, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < total; i++)
        CHECK_EQ(seen[i], 1);
    free(seen);
    free(olds);
    window_close_locked(&window);
}

WINDOW_CASE(load, mutual_flood_of_subarrays)
{
    const int side = 512, count = side * side, times = rounds(100) / (job.full ? 1 : 3);
    const int peer = job.ranks - 1 - job.rank;
    MPI_Datatype tile;
    MPI_Type_create_subarray(2, (int[]){side + 8, side + 8}, (int[]){side, side}, (int[]){3, 5},
                             MPI_ORDER_C, MPI_INT64_T, &tile);
    MPI_Type_commit(&tile);
    struct window window =
        window_open_locked(flavor, (size_t)(side + 8) * (size_t)(side + 8) * sizeof(int64_t));
    int64_t *source = ones((size_t)count), *back = ones((size_t)count);

    for (int round = 1; round <= times; round++) {
        MPI_Accumulate(source, count, MPI_INT64_T, peer, at(&window, peer, 0), 1, tile, MPI_SUM,
                       window.win);
        MPI_Get_accumulate(NULL, 0, MPI_INT64_T, back, count, MPI_INT64_T, peer,
                           at(&window, peer, 0), 1, tile, MPI_NO_OP, window.win);
        MPI_Win_flush(peer, window.win);
        for (int i = 0; i < count; i++)
            CHECK_EQ(back[i], round);
    }
    free(back);
    free(source);
    MPI_Type_free(&tile);
    window_close_locked(&window);
}

WINDOW_CASE(load, accumulates_to_disjoint_slices)
{
    const size_t slice = 64 * KIB, count = slice / sizeof(int64_t);
    const int times = rounds(200);
    struct window window = window_open_locked(flavor, (size_t)job.ranks * slice);
    int64_t *source = ones(count);
    for (int i = 0; i < times * (job.rank + 1); i++)
        MPI_Accumulate(source, (int)count, MPI_INT64_T, 0, at(&window, 0, (size_t)job.rank * slice),
                       (int)count, MPI_INT64_T, MPI_SUM, window.win);
    window_settle(&window);
    for (size_t i = 0; job.rank == 0 && i < (size_t)job.ranks * count; i++)
        CHECK_EQ(((int64_t *)window.base)[i], (size_t)times * (i / count + 1));
    free(source);
    window_close_locked(&window);
}

static size_t resident_bytes(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file != NULL && fgets(line, sizeof line, file) != NULL);
    if (file != NULL)
        fclose(file);
    return strtoul(line + strcspn(line, " "), NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

/* Global Arrays allocates such a buffer for one operation after another. */
CASE(load, large_block_takes_no_memory_until_it_is_used)
{
    char *block;
    size_t before = resident_bytes();
    MPI_Alloc_mem(256 * MIB, MPI_INFO_NULL, &block);
    block[0] = 1;
    CHECK(resident_bytes() < before + 24 * MIB);
    MPI_Free_mem(block);
}

WINDOW_CASE(load, gets_without_end_take_bounded_memory)
{
    const size_t count = (size_t)rounds(1000000), words = 1024;
    const int peer = job.ranks - 1 - job.rank;
    struct window window = window_open(flavor, words * sizeof(int64_t));
    int64_t *results = ones(count);
    for (size_t i = 0; i < words; i++)
        ((int64_t *)window.base)[i] = (int64_t)i + job.rank;

    MPI_Win_fence(0, window.win);
    size_t before = resident_bytes();
    for (size_t i = 0; i < count; i++)
        MPI_Get(&results[i], 1, MPI_INT64_T, peer, at(&window, peer, i % words * sizeof(int64_t)),
                1, MPI_INT64_T, window.win);
    CHECK(resident_bytes() < before + 24 * MIB);
    MPI_Win_fence(0, window.win);

    for (size_t i = 0; i < count; i++)
        CHECK_EQ(results[i], i % words + (size_t)peer);
    free(results);
    window_close(&window);
}

static void check_put_arrives(MPI_Win win, const int64_t *word, int64_t value)
{
    MPI_Win_fence(0, win);
    MPI_Put(&value, 1, MPI_INT64_T, job.right, 0, 1, MPI_INT64_T, win);
    MPI_Win_fence(0, win);
    CHECK_EQ(*word, value);
}

CASE(limits, many_windows_fail_on_every_rank_and_freeing_makes_room)
{
    const int most = 70000;
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Win *wins = zeroed((size_t)most * sizeof(MPI_Win));
    int64_t **words = zeroed((size_t)most * sizeof *words);

    int made = 0;
    while (made < most &&
           MPI_Win_allocate(8, 8, MPI_INFO_NULL, comm, &words[made], &wins[made]) == MPI_SUCCESS)
        made++;
    int extremes[2] = {made, -made};
    MPI_Allreduce(MPI_IN_PLACE, extremes, 2, MPI_INT, MPI_MAX, comm);
    CHECK(extremes[0] == -extremes[1] && made >= 2000);

    int last = made - 1;
    check_put_arrives(wins[0], words[0], 1);
    check_put_arrives(wins[last], words[last], 2);
    MPI_Win_free(&wins[last]);
    CHECK_CLASS(MPI_Win_allocate(8, 8, MPI_INFO_NULL, comm, &words[last], &wins[last]),
                MPI_SUCCESS);
    check_put_arrives(wins[last], words[last], 3);

    while (made > 0)
        MPI_Win_free(&wins[--made]);
    free(words);
    free(wins);
    MPI_Comm_free(&comm);
}

static void check_marks(const unsigned char *bytes, size_t length, int value)
{
    const size_t boundary = (size_t)1 << 31;
    const size_t places[] = {0, boundary / 2, boundary - 1, boundary, length - 1};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        CHECK_EQ(bytes[places[i]], value);
}

/* Rank 0 works on the last rank. */
WINDOW_CASE(limits, transfers_pass_2_gib_and_displacements_4_gib)
{
    const size_t length = ((size_t)1 << 31) + 4096, far = ((size_t)1 << 32) + 8;
    if ((size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) < 2 * far + length) {
        skip("it needs 10 GiB of memory");
        return;
    }
    const int to = job.ranks - 1, words = (int)(length / 4);
    struct window window = window_open_locked(flavor, job.rank == to ? far + 8 : 8);
    const int64_t mark = 77;

    if (job.rank == 0) {
        unsigned char *buffer = memset(zeroed(length), 1, length);
        MPI_Aint start = at(&window, to, 0);
        MPI_Put(buffer, words, MPI_INT32_T, to, start, words, MPI_INT32_T, window.win);
        MPI_Put(&mark, 1, MPI_INT64_T, to, at(&window, to, far), 1, MPI_INT64_T, window.win);
        MPI_Win_flush(to, window.win);
        MPI_Accumulate(buffer, words, MPI_INT32_T, to, start, words, MPI_INT32_T, MPI_SUM,
                       window.win);
        MPI_Win_flush(to, window.win);
#if HAS_LARGE_COUNTS
        MPI_Get_c(buffer, (MPI_Count)length, MPI_BYTE, to, start, (MPI_Count)length, MPI_BYTE,
                  window.win);
#else
        MPI_Get(buffer, words, MPI_INT32_T, to, start, words, MPI_INT32_T, window.win);
#endif
        MPI_Win_flush(to, window.win);
        check_marks(buffer, length, 2);
        free(buffer);
    }
    window_settle(&window);
    if (job.rank == to) {
        const unsigned char *bytes = window.base;
        check_marks(bytes, length, 2);
        CHECK_EQ(bytes[length], 0);
        CHECK(memcmp(bytes + far, &mark, sizeof mark) == 0);
    }
    window_close_locked(&window);
}

CASE(small_shm, window_is_larger_than_dev_shm)
{
    const size_t bytes = 128 * MIB;
    struct statvfs shm;
    CHECK(statvfs("/dev/shm", &shm) == 0 && shm.f_blocks * shm.f_frsize < bytes);

    struct window window = window_open_locked(ALLOCATED, bytes);
    memset(window.base, job.rank + 1, bytes);
    window_settle(&window);
    char byte = 0;
    MPI_Get(&byte, 1, MPI_CHAR, job.right, (MPI_Aint)bytes - 1, 1, MPI_CHAR, window.win);
    MPI_Win_flush(job.right, window.win);
    CHECK_EQ(byte, job.right + 1);
    window_close_locked(&window);
}
