/*
 * Jobs that start or end in some unusual way, named by the argument. In each, every rank puts a
 * value at the next, and the exit status says whether it arrived.
 */
#include <farside.h>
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
#if defined(MPI_ERR_PROC_ABORTED) || MPI_VERSION >= 5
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

/* A program that also uses Farside's own API starts it around MPI, or inside it. */
#pragma weak farside_init
#pragma weak farside_finalize
#pragma weak farside_team_world
#pragma weak farside_team_barrier

static void use_farside(void)
{
    wrong |= farside_team_barrier(farside_team_world()) != FARSIDE_OK;
}

static void nest_farside(void)
{
    wrong |= farside_init(NULL) != FARSIDE_OK;
    MPI_Win win = exchange(MPI_COMM_WORLD);
    use_farside();
    wrong |= farside_finalize() != FARSIDE_OK;
    exchange_and_free(MPI_COMM_WORLD);
    MPI_Win_free(&win);
}

/* Each of these gets a message, which the caller reads. */
static void make_mistakes(int rank)
{
    MPI_Info info;
    MPI_Win win;
    double *base, real = 0;
    MPI_Info_create(&info);
    MPI_Info_set(info, "farside_single_integers", "true");
    MPI_Win_allocate(64, 8, info, MPI_COMM_WORLD, &base, &win);
    MPI_Info_free(&info);
    MPI_Win_set_name(win, "FARSIDE_OP_SUM");
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, win);
    MPI_Accumulate(&real, 1, MPI_DOUBLE, rank, 0, 1, MPI_DOUBLE, MPI_BAND, win);
    MPI_Fetch_and_op(&real, base, MPI_DOUBLE, rank, 1, MPI_SUM, win);
    MPI_Rput(&real, 1, MPI_DOUBLE, rank, 8, 1, MPI_DOUBLE, win, &(MPI_Request){MPI_REQUEST_NULL});
    MPI_Get(&real, -1, MPI_DOUBLE, rank, 0, 1, MPI_DOUBLE, win);
    MPI_Win_unlock(rank, win);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

static void use_shared_window(int rank)
{
    MPI_Win win;
    MPI_Aint bytes;
    int unit, *mine, *other;
    MPI_Win_allocate_shared(64, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &mine, &win);
    MPI_Win_shared_query(win, 1 - rank, &bytes, &unit, &other);
    MPI_Win_fence(0, win);
    *other = 100 + rank;
    MPI_Win_fence(0, win);
    wrong |= *mine != 101 - rank;
    MPI_Win_free(&win);
}

static void keep_windows(void)
{
    MPI_Win wins[8];
    void *base;
    for (int i = 0; i < 8; i++)
        MPI_Win_allocate(32 << 20, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &wins[i]);
    for (int i = 0; i < 8; i++)
        MPI_Win_free(&wins[i]);
}

static void wait_for_a_put(void)
{
    MPI_Request request;
    MPI_Win win = exchange(MPI_COMM_WORLD);
    MPI_Win_lock_all(0, win);
    MPI_Rput(&(int){1}, 1, MPI_INT, 0, 32, 1, MPI_INT, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "plain";
    const bool is_inside_farside = strcmp(way, "outer") == 0;
    if (is_inside_farside)
        wrong |= farside_init(NULL) != FARSIDE_OK;

    int rank, keyval;
    bool called = strcmp(way, "callback") != 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    int *kept;
    MPI_Alloc_mem(sizeof *kept, MPI_INFO_NULL, &kept);
    *kept = 7;

    if (strcmp(way, "plain") == 0 || is_inside_farside) {
        exchange_and_free(MPI_COMM_WORLD);
        exchange_and_free(MPI_COMM_WORLD);
    } else if (strcmp(way, "inner") == 0) {
        nest_farside();
    } else if (strcmp(way, "unmatched") == 0) {
        wrong |= farside_init(NULL) != FARSIDE_OK;
        exchange_and_free(MPI_COMM_WORLD);
    } else if (strcmp(way, "mistakes") == 0) {
        make_mistakes(rank);
    } else if (strcmp(way, "shared") == 0) {
        use_shared_window(rank);
    } else if (strcmp(way, "large") == 0) {
        keep_windows();
    } else if (strcmp(way, "wait") == 0) {
        wait_for_a_put();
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
        MPI_Comm_set_attr(argc > 2 ? MPI_COMM_WORLD : MPI_COMM_SELF, keyval, &called);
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
    if (is_inside_farside) {
        use_farside();
        wrong |= farside_finalize() != FARSIDE_OK;
    }
    return wrong || !called || *kept != 7;
}
