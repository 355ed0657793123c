/*
 * usage: sessions SCRIPT
 *
 * Runs the steps that the letters of the script name, on every rank:
 *
 *   I, F  MPI_Init and MPI_Finalize
 *   S, s  open a session, and close the newest with all that was made in it
 *   A     make the session's communicator from all ranks, which is what later steps use
 *   H, O  the same from this rank's half of the ranks, or from this rank alone
 *   W     make a window on that communicator, which lasts as long as the session
 *   M     allocate a block, which the next window is created on
 *   w, v  make, use and free a window on that communicator, or on MPI_COMM_WORLD
 *   C     have MPI_Finalize's callback use a window of MPI_COMM_WORLD that is made now
 *   t     send nothing with a new datatype, which the host does by itself
 *   e     skip the next step, except on rank 0 of MPI_COMM_WORLD
 *
 * After each step, every lasting window is used again.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5

#define MOST 8
#define BYTES 64

struct window {
    MPI_Win win;
    long *words;
    bool is_on_block;
    int rank, ranks;
};

static struct session {
    MPI_Session handle;
    int comms, windows;
    MPI_Comm comm[MOST];
    struct window window[MOST];
} sessions[MOST];

static int open_sessions, world_rank;
static long *block;
static bool wrong;

static struct window make_window(MPI_Comm comm)
{
    struct window window = {.words = block, .is_on_block = block != NULL};
    MPI_Comm_rank(comm, &window.rank);
    MPI_Comm_size(comm, &window.ranks);
    if (window.is_on_block)
        MPI_Win_create(block, BYTES, sizeof(long), MPI_INFO_NULL, comm, &window.win);
    else
        MPI_Win_allocate(BYTES, sizeof(long), MPI_INFO_NULL, comm, &window.words, &window.win);
    block = NULL;
    return window;
}

/* A derived type and a request each need the host's help. */
static void use_window(const struct window *window, long round)
{
    const int next = (window->rank + 1) % window->ranks;
    const long values[2] = {round, next};
    MPI_Datatype apart;
    MPI_Request request;
    MPI_Type_vector(2, 1, 2, MPI_LONG, &apart);
    MPI_Type_commit(&apart);

    MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window->win);
    MPI_Rput(values, 2, MPI_LONG, next, 0, 1, apart, window->win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_unlock(next, window->win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
    wrong |= window->words[0] != round || window->words[2] != window->rank;
    MPI_Type_free(&apart);
}

static void free_window(struct window *window)
{
    MPI_Win_free(&window->win);
    if (window->is_on_block)
        MPI_Free_mem(window->words);
}

static void use_once(MPI_Comm comm)
{
    struct window window = make_window(comm);
    use_window(&window, -1);
    free_window(&window);
}

static void use_type(MPI_Comm comm)
{
    MPI_Datatype apart;
    MPI_Type_vector(2, 1, 2, MPI_LONG, &apart);
    MPI_Type_commit(&apart);
    MPI_Send(&apart, 1, apart, MPI_PROC_NULL, 0, comm);
    MPI_Type_free(&apart);
}

static void make_comm(struct session *session, char members)
{
    MPI_Group world, group;
    int rank, ranks;
    MPI_Group_from_session_pset(session->handle, "mpi://WORLD", &world);
    MPI_Group_rank(world, &rank);
    MPI_Group_size(world, &ranks);
    const int size = members == 'A' ? ranks : members == 'H' ? ranks / 2 : 1;
    const int first = rank / size * size;
    MPI_Group_range_incl(world, 1, (int[1][3]){{first, first + size - 1, 1}}, &group);
    MPI_Comm_create_from_group(group, "sessions", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL,
                               &session->comm[session->comms++]);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
}

static void close_session(struct session *session)
{
    while (session->windows > 0)
        free_window(&session->window[--session->windows]);
    while (session->comms > 0)
        MPI_Comm_free(&session->comm[--session->comms]);
    MPI_Session_finalize(&session->handle);
}

static int use_in_callback(MPI_Comm comm, int keyval, void *window, void *state)
{
    (void)comm, (void)keyval, (void)state;
    MPI_Barrier(MPI_COMM_WORLD);
    use_window(window, -2);
    free_window(window);
    return MPI_SUCCESS;
}

static void set_callback(void)
{
    static struct window window;
    int keyval;
    window = make_window(MPI_COMM_WORLD);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, use_in_callback, &keyval, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, keyval, &window);
}

static void run_step(char step)
{
    struct session *newest = &sessions[open_sessions > 0 ? open_sessions - 1 : 0];
    MPI_Comm comm = newest->comms > 0 ? newest->comm[newest->comms - 1] : MPI_COMM_NULL;
    switch (step) {
    case 'I':
        MPI_Init(NULL, NULL);
        MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
        break;
    case 't':
        use_type(comm);
        break;
    case 'C':
        set_callback();
        break;
    case 'F':
        MPI_Finalize();
        break;
    case 'S':
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &sessions[open_sessions++].handle);
        break;
    case 's':
        close_session(&sessions[--open_sessions]);
        break;
    case 'W':
        newest->window[newest->windows++] = make_window(comm);
        break;
    case 'M':
        MPI_Alloc_mem(BYTES, MPI_INFO_NULL, &block);
        break;
    case 'w':
        use_once(comm);
        break;
    case 'v':
        use_once(MPI_COMM_WORLD);
        break;
    default:
        make_comm(newest, step);
    }
}

int main(int argc, char **argv)
{
    for (long at = 0; argc == 2 && argv[1][at] != '\0'; at++) {
        if (argv[1][at] == 'e')
            at += world_rank != 0;
        else
            run_step(argv[1][at]);
        for (int i = 0; i < open_sessions; i++) {
            for (int j = 0; j < sessions[i].windows; j++)
                use_window(&sessions[i].window[j], at);
        }
    }
    return wrong || argc != 2;
}

#else

int main(void)
{
    return 1;
}

#endif
