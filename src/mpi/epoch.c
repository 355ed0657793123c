/* The synchronisation calls. */
#include "error.h"
#include "ranks.h"
#include "window.h"

#define FENCE_ASSERTIONS                                                                           \
    (MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED)
#define POST_ASSERTIONS (MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT)

/* MPI_MODE_NOPRECEDE is left out. It would only make Farside refuse what the hosts accept. */
static inline unsigned mode_of(int assertions)
{
    return (assertions & MPI_MODE_NOCHECK ? FARSIDE_MODE_NOCHECK : 0U) |
           (assertions & MPI_MODE_NOSTORE ? FARSIDE_MODE_NOSTORE : 0U) |
           (assertions & MPI_MODE_NOPUT ? FARSIDE_MODE_NOPUT : 0U) |
           (assertions & MPI_MODE_NOSUCCEED ? FARSIDE_MODE_NOSUCCEED : 0U);
}

/* MPI's epochs cover the loads and stores of any memory that MPI_Win_shared_query can give. */
static inline unsigned access_mode_of(int assertions)
{
    return mode_of(assertions) | FARSIDE_MODE_EAGER;
}

static int bad_assertions(MPI_Win win, int assertions)
{
    return fs_mpi_raise(
        win, FS_MPI_REFUSE(MPI_ERR_ASSERT, "it doesn't take the assertions %#x", assertions));
}

int PMPI_Win_fence(int assertions, MPI_Win win)
{
    FS_MPI_ENTER();
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return fs_mpi_host()->Win_fence(assertions, win);
    if ((assertions & ~FENCE_ASSERTIONS) != 0)
        return bad_assertions(win, assertions);
    return fs_mpi_result(win, farside_win_fence(core, mode_of(assertions)));
}

typedef farside_status_t opener_t(farside_win_t *win, int count, const int *ranks, unsigned mode);

static int open_on_group(opener_t *open, MPI_Win win, MPI_Group group, unsigned mode)
{
    if (group == MPI_GROUP_NULL)
        return FS_MPI_REFUSE(MPI_ERR_GROUP, "the group is MPI_GROUP_NULL");

    struct fs_mpi_ranks ranks;
    int error = fs_mpi_ranks_of(group, fs_mpi_window(win)->group, &ranks);
    if (error != MPI_SUCCESS)
        return error;

    if (fs_mpi_ranks_are_defined(&ranks))
        error = fs_mpi_class_of(open(fs_mpi_core(win), ranks.count, ranks.list, mode));
    else
        error = FS_MPI_REFUSE(MPI_ERR_GROUP, "the group has a process outside the window");
    fs_mpi_ranks_free(&ranks);
    return error;
}

int PMPI_Win_post(MPI_Group group, int assertions, MPI_Win win)
{
    FS_MPI_ENTER();
    if (fs_mpi_core(win) == NULL)
        return fs_mpi_host()->Win_post(group, assertions, win);
    if ((assertions & ~POST_ASSERTIONS) != 0)
        return bad_assertions(win, assertions);
    return fs_mpi_raise(win, open_on_group(farside_win_post, win, group, mode_of(assertions)));
}

int PMPI_Win_start(MPI_Group group, int assertions, MPI_Win win)
{
    FS_MPI_ENTER();
    if (fs_mpi_core(win) == NULL)
        return fs_mpi_host()->Win_start(group, assertions, win);
    if ((assertions & ~MPI_MODE_NOCHECK) != 0)
        return bad_assertions(win, assertions);
    return fs_mpi_raise(win,
                        open_on_group(farside_win_start, win, group, access_mode_of(assertions)));
}

int PMPI_Win_test(MPI_Win win, int *flag)
{
    FS_MPI_ENTER();
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return fs_mpi_host()->Win_test(win, flag);
    if (flag == NULL)
        return fs_mpi_raise(win, FS_MPI_REFUSE(MPI_ERR_ARG, "the flag has nowhere to go"));

    bool done = false;
    farside_status_t status = farside_win_test(core, &done);
    *flag = done;
    return fs_mpi_result(win, status);
}

int PMPI_Win_lock(int lock_type, int rank, int assertions, MPI_Win win)
{
    FS_MPI_ENTER();
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return fs_mpi_host()->Win_lock(lock_type, rank, assertions, win);
    if ((assertions & ~MPI_MODE_NOCHECK) != 0)
        return bad_assertions(win, assertions);
    if (lock_type != MPI_LOCK_SHARED && lock_type != MPI_LOCK_EXCLUSIVE)
        return fs_mpi_raise(win, FS_MPI_REFUSE(MPI_ERR_LOCKTYPE, "%d is no lock type", lock_type));

    farside_lock_t lock =
        lock_type == MPI_LOCK_SHARED ? FARSIDE_LOCK_SHARED : FARSIDE_LOCK_EXCLUSIVE;
    return fs_mpi_result(win, farside_win_lock(core, fs_mpi_rank(rank), lock, mode_of(assertions)));
}

int PMPI_Win_lock_all(int assertions, MPI_Win win)
{
    FS_MPI_ENTER();
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return fs_mpi_host()->Win_lock_all(assertions, win);
    if ((assertions & ~MPI_MODE_NOCHECK) != 0)
        return bad_assertions(win, assertions);
    return fs_mpi_result(win, farside_win_lock_all(core, access_mode_of(assertions)));
}

int PMPI_Win_unlock(int rank, MPI_Win win)
{
    FS_MPI_ENTER();
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return fs_mpi_host()->Win_unlock(rank, win);
    return fs_mpi_result(win, farside_win_unlock(core, fs_mpi_rank(rank)));
}

/* Kept apart so that the flush, whose fence waits for every store, saves one register less. */
static __attribute__((cold, noinline)) int flush_on_host(int rank, MPI_Win win)
{
    return fs_mpi_host()->Win_flush(rank, win);
}

int PMPI_Win_flush(int rank, MPI_Win win)
{
    FS_MPI_ENTER();
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return flush_on_host(rank, win);
    return fs_mpi_result(win, farside_win_flush(core, fs_mpi_rank(rank)));
}

int PMPI_Win_flush_local(int rank, MPI_Win win)
{
    FS_MPI_ENTER();
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return fs_mpi_host()->Win_flush_local(rank, win);
    return fs_mpi_result(win, farside_win_flush_local(core, fs_mpi_rank(rank)));
}

int PMPI_Win_unlock_all(MPI_Win win)
{
    FS_MPI_ENTER();
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return fs_mpi_host()->Win_unlock_all(win);
    return fs_mpi_result(win, farside_win_unlock_all(core));
}

int PMPI_Win_flush_all(MPI_Win win)
{
    FS_MPI_ENTER();
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return fs_mpi_host()->Win_flush_all(win);
    return fs_mpi_result(win, farside_win_flush_all(core));
}

int PMPI_Win_flush_local_all(MPI_Win win)
{
    FS_MPI_ENTER();
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return fs_mpi_host()->Win_flush_local_all(win);
    return fs_mpi_result(win, farside_win_flush_local_all(core));
}

int PMPI_Win_complete(MPI_Win win)
{
    FS_MPI_ENTER();
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return fs_mpi_host()->Win_complete(win);
    return fs_mpi_result(win, farside_win_complete(core));
}

int PMPI_Win_wait(MPI_Win win)
{
    FS_MPI_ENTER();
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return fs_mpi_host()->Win_wait(win);
    return fs_mpi_result(win, farside_win_wait(core));
}

int PMPI_Win_sync(MPI_Win win)
{
    FS_MPI_ENTER();
    farside_win_t *core = fs_mpi_core(win);
    if (core == NULL)
        return fs_mpi_host()->Win_sync(win);
    return fs_mpi_result(win, farside_win_sync(core));
}
