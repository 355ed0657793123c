/* What the standard forbids or leaves open, and programs do because the hosts accept it. */
#include <stdlib.h>
#include <string.h>

#include "harness.h"

CASE(calls, no_locks_hint_does_not_refuse_locks)
{
    MPI_Info info = info_with("no_locks", "true");
    int *word;
    MPI_Win win;
    MPI_Win_allocate(sizeof *word, 1, info, MPI_COMM_WORLD, &word, &win);
    CHECK(strcmp(window_hint(win, "no_locks"), "true") == 0);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, job.right, 0, win);
    MPI_Put(&job.rank, 1, MPI_INT, job.right, 0, 1, MPI_INT, win);
    MPI_Win_unlock(job.right, win);
    meet();
    MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
    MPI_Win_sync(win);
    CHECK_EQ(*word, job.left);
    MPI_Win_unlock_all(win);
    MPI_Info_free(&info);
    MPI_Win_free(&win);
}

WINDOW_CASE(calls, fence_completes_operations_that_it_was_told_there_are_none_of)
{
    struct window window = window_open(flavor, sizeof(int));
    MPI_Win_fence(0, window.win);
    MPI_Put(&job.ranks, 1, MPI_INT, job.right, at(&window, job.right, 0), 1, MPI_INT, window.win);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window.win);
    CHECK_EQ(*(int *)window.base, job.ranks);
    window_close(&window);
}

CASE(calls, free_closes_lock_all_and_a_fences_epoch)
{
    for (int locks = 0; locks < 2; locks++) {
        int word = -1;
        MPI_Win win;
        MPI_Win_create(&word, sizeof word, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
        if (!locks)
            MPI_Win_fence(0, win);
        else if (job.rank == 0)
            MPI_Win_lock_all(0, win);
        if (job.rank == 0)
            MPI_Put(&job.ranks, 1, MPI_INT, job.ranks - 1, 0, 1, MPI_INT, win);
        CHECK_CLASS(MPI_Win_free(&win), MPI_SUCCESS);
        CHECK_EQ(word, job.rank == job.ranks - 1 ? job.ranks : -1);
    }
}

CASE(calls, window_may_start_at_the_bottom)
{
    int word = -1;
    MPI_Aint address, *addresses = zeroed((size_t)job.ranks * sizeof *addresses);
    MPI_Get_address(&word, &address);
    MPI_Allgather(&address, 1, MPI_AINT, addresses, 1, MPI_AINT, MPI_COMM_WORLD);

    MPI_Win win;
    MPI_Win_create(MPI_BOTTOM, address + (MPI_Aint)sizeof word, 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                   &win);
    MPI_Win_fence(0, win);
    MPI_Put(&job.rank, 1, MPI_INT, job.right, addresses[job.right], 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    CHECK_EQ(word, job.left);
    MPI_Win_free(&win);
    free(addresses);
}

struct record {
    char letter;
    double real;
    int whole;
};

static MPI_Datatype record_type(void)
{
    MPI_Datatype fields, type;
    MPI_Type_create_struct(3, (int[]){1, 1, 1},
                           (MPI_Aint[]){offsetof(struct record, letter),
                                        offsetof(struct record, real),
                                        offsetof(struct record, whole)},
                           (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE, MPI_INT}, &fields);
    MPI_Type_create_resized(fields, 0, sizeof(struct record), &type);
    MPI_Type_free(&fields);
    MPI_Type_commit(&type);
    return type;
}

WINDOW_CASE(calls, replace_and_no_op_take_mixed_types)
{
    const struct record records[2] = {{'a', 1.5, job.rank}, {'b', 2.5, -job.rank}};
    struct record copies[2] = {0};
    struct window window = window_open_locked(flavor, sizeof records);
    const MPI_Aint disp = at(&window, job.right, 0);
    MPI_Datatype type = record_type();

    MPI_Accumulate(records, 2, type, job.right, disp, 2, type, MPI_REPLACE, window.win);
    MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, copies, 2, type, job.right, disp, 2, type,
                       MPI_NO_OP, window.win);
    window_settle(&window);
    const struct record *landed = window.base;
    for (int i = 0; i < 2; i++) {
        CHECK(copies[i].letter == records[i].letter && copies[i].real == records[i].real);
        CHECK_EQ(copies[i].whole, records[i].whole);
        CHECK(landed[i].letter == records[i].letter && landed[i].real == records[i].real);
        CHECK_EQ(landed[i].whole, i == 0 ? job.left : -job.left);
    }
    MPI_Type_free(&type);
    window_close_locked(&window);
}

WINDOW_CASE(calls, ends_that_do_no_arithmetic_may_differ_in_type)
{
    struct window window = window_open_locked(flavor, sizeof(int[2]));
    const MPI_Aint disp = at(&window, job.right, 0);
    const int values[2] = {-3, 4};
    unsigned old[4] = {0};
    MPI_Datatype apart;
    MPI_Type_vector(2, 1, 2, MPI_UNSIGNED, &apart);
    MPI_Type_commit(&apart);

    MPI_Accumulate(values, sizeof values, MPI_BYTE, job.right, disp, 2, MPI_INT, MPI_REPLACE,
                   window.win);
    MPI_Get_accumulate(values, 2, MPI_INT, old, 1, apart, job.right, disp, 2, MPI_INT, MPI_SUM,
                       window.win);
    window_settle(&window);
    CHECK(old[0] == (unsigned)-3 && old[1] == 0 && old[2] == 4);
    CHECK(memcmp(window.base, (int[]){-6, 8}, sizeof values) == 0);
    MPI_Type_free(&apart);
    window_close_locked(&window);
}

WINDOW_CASE(calls, bytes_add_and_single_calls_take_a_derived_type)
{
    struct window window = window_open_locked(flavor, sizeof(int[2]));
    const int five = 5, six = 6;
    const unsigned char many = 200;
    int olds[2] = {-1, -1};
    MPI_Datatype alias;
    MPI_Type_dup(MPI_INT, &alias);

    const MPI_Aint disp = at(&window, job.right, 0);
    MPI_Fetch_and_op(&five, &olds[0], alias, job.right, disp, MPI_SUM, window.win);
    MPI_Compare_and_swap(&six, &five, &olds[1], alias, job.right, disp, window.win);
    for (int i = 0; i < 2; i++)
        MPI_Accumulate(&many, 1, MPI_BYTE, job.right, disp + 4, 1, MPI_BYTE, MPI_SUM, window.win);
    window_settle(&window);
    CHECK(olds[0] == 0 && olds[1] == 5);
    CHECK_EQ(*(int *)window.base, 6);
    CHECK_EQ(((unsigned char *)window.base)[4], 400 % 256);
    MPI_Type_free(&alias);
    window_close_locked(&window);
}
