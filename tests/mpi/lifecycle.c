/*
 * Jobs that start or end in some unusual way, named by the argument. In each, every rank puts a
 * value at the next, and the exit status says whether it arrived.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static bool wrong;

static MPI_Win exchange(MPI_Comm comm)
{
    int rank, ranks, *word;
    MPI_Win win;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    /* Some jobs run on the host's own windows, and MPICH 4.0 loses a put to a 4-byte one. */
    MPI_Win_allocate(64, 1, MPI_INFO_NULL, comm, &word, &win);
    int next = (rank + 1) % ranks, value = 100 + next;
    MPI_Win_fence(0, win);
    MPI_Put(&value, 1, MPI_INT, next, 0, 1, MPI_INT, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    wrong |= *word != 100 + rank;
    return win;
}

static void exchange_and_free(MPI_Comm comm)
{
    MPI_Win win = exchange(comm);
    MPI_Win_free(&win);
}

/* As libraries do that clean up inside MPI_Finalize. */
static int exchange_in_callback(MPI_Comm comm, int keyval, void *called, void *state)
{
    (void)comm, (void)keyval, (void)state;
    exchange_and_free(MPI_COMM_WORLD);
    *(bool *)called = true;
    return MPI_SUCCESS;
}

/* Rank 0 keeps the host making progress, long after the others have reached MPI_Finalize. */
static void straggle(int rank)
{
    int found;
    MPI_Barrier(MPI_COMM_WORLD);
    for (double end = MPI_Wtime() + 0.2; rank == 0 && MPI_Wtime() < end;)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

static void report(MPI_Win *win, int *code, ...)
{
#ifdef MPI_ERR_PROC_ABORTED
    const int expected = MPI_ERR_PROC_ABORTED;
#else
    const int expected = MPI_ERR_OTHER;
#endif
    int found;
    (void)win;
    MPI_Error_class(*code, &found);
    printf("the handler got the %s class\n", found == expected ? "right" : "wrong");
}

/* The survivor doesn't finalize, since the host would wait for the dead rank. */
static _Noreturn void outlive(int rank)
{
    MPI_Errhandler handler;
    MPI_Win win = exchange(MPI_COMM_WORLD);
    MPI_Win_create_errhandler(report, &handler);
    MPI_Win_set_errhandler(win, handler);
    if (rank == 1)
        _exit(0);
    if (MPI_Win_fence(0, win) != MPI_SUCCESS && MPI_Win_free(&win) == MPI_SUCCESS)
        puts("freed");
    fflush(stdout);
    _exit(0);
}

static void spawn(char *program)
{
    MPI_Comm other, all;
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL)
        MPI_Comm_spawn(program, (char *[]){(char[]){"spawn"}, NULL}, 1, MPI_INFO_NULL, 0,
                       MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(other, 0, &all);
    exchange_and_free(all);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&other);
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
static int use_session(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    void *memory;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "lifecycle", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Alloc_mem(8, MPI_INFO_NULL, &memory);
    exchange_and_free(comm);
    MPI_Free_mem(memory);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
    return wrong;
}
#else
static int use_session(void)
{
    puts("this MPI has no sessions");
    return 0;
}
#endif

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "plain";
    if (strcmp(way, "session") == 0)
        return use_session();

    int rank, keyval;
    bool called = strcmp(way, "callback") != 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    if (strcmp(way, "plain") == 0) {
        exchange_and_free(MPI_COMM_WORLD);
    } else if (strcmp(way, "staggered") == 0) {
        exchange(MPI_COMM_WORLD);
        nanosleep(&(struct timespec){.tv_nsec = (getpid() * 7919L + time(NULL)) % 51 * 1000000},
                  NULL);
    } else if (strcmp(way, "straggler") == 0) {
        exchange_and_free(MPI_COMM_WORLD);
        straggle(rank);
    } else if (strcmp(way, "locked") == 0) {
        MPI_Win win = exchange(MPI_COMM_WORLD);
        MPI_Win_set_name(win, "ledger");
        if (rank == 1)
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0) { /* It gets the lock only from the other's MPI_Finalize. */
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
            MPI_Win_unlock(0, win);
        }
    } else if (strcmp(way, "callback") == 0) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, exchange_in_callback, &keyval, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, keyval, &called);
    } else if (strcmp(way, "fatal") == 0) {
        MPI_Win_unlock(0, exchange(MPI_COMM_WORLD));
        puts("survived");
    } else if (strcmp(way, "death") == 0) {
        outlive(rank);
    } else if (strcmp(way, "spawn") == 0) {
        spawn(argv[0]);
    } else {
        wrong = true;
    }
    MPI_Finalize();
    return wrong || !called;
}
