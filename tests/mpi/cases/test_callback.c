/* What the delete callback of a window's attribute may do. */
#include "harness.h"

static struct {
    struct window window;
    int calls;
} deletion;

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature. */
static int ask_and_use(MPI_Win win, int keyval, void *value, void *state)
{
    (void)keyval, (void)value, (void)state;
    const struct window *window = &deletion.window;
    deletion.calls++;

    MPI_Aint *size;
    MPI_Group group;
    int found, ranks;
    CHECK_CLASS(MPI_Win_get_attr(win, MPI_WIN_SIZE, &size, &found), MPI_SUCCESS);
    CHECK_EQ(*size, window->flavor == DYNAMIC ? 0 : sizeof(int));
    CHECK_CLASS(MPI_Win_get_group(win, &group), MPI_SUCCESS);
    MPI_Group_size(group, &ranks);
    MPI_Group_free(&group);
    CHECK_EQ(ranks, job.ranks);
    CHECK(*window_hint(win, "farside_version") != '\0');

    /* The other ranks have finished with the memory, and the window still works. */
    CHECK_EQ(*(int *)window->base, 100 + job.left);
    int copy = 0;
    MPI_Win_fence(0, win);
    MPI_Get(&copy, 1, MPI_INT, job.right, at(window, job.right, 0), 1, MPI_INT, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    CHECK_EQ(copy, 100 + job.rank);
    return MPI_SUCCESS;
}

static void open_with_callback(enum flavor flavor)
{
    int keyval;
    deletion.window = window_open(flavor, sizeof(int));
    deletion.calls = 0;
    MPI_Win win = deletion.window.win;
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, ask_and_use, &keyval, NULL);
    MPI_Win_set_attr(win, keyval, NULL);
    MPI_Win_free_keyval(&keyval);

    const int value = 100 + job.rank;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, job.right, 0, win);
    MPI_Put(&value, 1, MPI_INT, job.right, at(&deletion.window, job.right, 0), 1, MPI_INT, win);
    MPI_Win_unlock(job.right, win);
}

WINDOW_CASE(calls, delete_callback_sees_a_live_window)
{
    open_with_callback(flavor);
    window_close(&deletion.window);
    CHECK_EQ(deletion.calls, 1);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature. */
static int free_inner(MPI_Win win, int keyval, void *inner, void *state)
{
    (void)win, (void)keyval, (void)state;
    window_close(inner);
    return MPI_SUCCESS;
}

CASE(calls, delete_callback_frees_another_window)
{
    struct window outer = window_open(ALLOCATED, 8);
    open_with_callback(CREATED_ON_ALLOC_MEM);
    int keyval;
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, free_inner, &keyval, NULL);
    MPI_Win_set_attr(outer.win, keyval, &deletion.window);
    MPI_Win_free_keyval(&keyval);
    window_close(&outer);
    CHECK_EQ(deletion.calls, 1);
}
