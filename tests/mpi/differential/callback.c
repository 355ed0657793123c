/* The program's own code that MPI calls: attribute callbacks and error handlers. */
#include "differential.h"

static int comm_key, owner_key, type_key, window_key;

/* A type's delete callback may run late, when its last user ends, so only the total is certain. */
static int64_t deleted_type_values;

static void *value_of(intptr_t number)
{
    return (void *)number;
}

/* A copy gets the next value, unless that is a multiple of three. */
static int copy_value(void *value, void *copy, int *copied)
{
    const intptr_t next = (intptr_t)value + 1;
    see_value(next);
    *(void **)copy = value_of(next);
    *copied = next % 3 != 0;
    return MPI_SUCCESS;
}

static int copy_on_comm(MPI_Comm comm, int key, void *state, void *value, void *copy, int *copied)
{
    (void)key, (void)state;
    see_value(ranks_in(comm));
    return copy_value(value, copy, copied);
}

static int delete_on_comm(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)state;
    see_value((intptr_t)value);
    return MPI_SUCCESS;
}

static int copy_on_type(MPI_Datatype type, int key, void *state, void *value, void *copy,
                        int *copied)
{
    (void)type, (void)key, (void)state;
    return copy_value(value, copy, copied);
}

static int delete_on_type(MPI_Datatype type, int key, void *value, void *state)
{
    (void)type, (void)key, (void)state;
    deleted_type_values += 1 + (intptr_t)value;
    return MPI_SUCCESS;
}

static int delete_on_owner(MPI_Comm comm, int key, void *window, void *state)
{
    (void)comm, (void)key, (void)state;
    run_epoch(window);
    window_free(window);
    return MPI_SUCCESS;
}

/* Open MPI has taken the window apart by now, and crashes on any use of it but these. */
static int delete_on_window(MPI_Win win, int key, void *window, void *state)
{
    (void)key, (void)state;
    say(" (its callback runs)");
    window_see(window, win);
    return MPI_SUCCESS;
}

void callbacks_start(void)
{
    MPI_Comm_create_keyval(copy_on_comm, delete_on_comm, &comm_key, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_on_owner, &owner_key, NULL);
    MPI_Type_create_keyval(copy_on_type, delete_on_type, &type_key, NULL);
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, delete_on_window, &window_key, NULL);
}

void callbacks_stop(void)
{
    /* Open MPI never releases some types that operations have used. */
    if (tamed != FOR_OPENMPI)
        see_value(deleted_type_values);
    MPI_Comm_free_keyval(&comm_key);
    MPI_Comm_free_keyval(&owner_key);
    MPI_Type_free_keyval(&type_key);
    MPI_Win_free_keyval(&window_key);
}

void tag_comm(MPI_Comm comm, int value)
{
    MPI_Comm_set_attr(comm, comm_key, value_of(value));
}

void tag_type(MPI_Datatype type, int value)
{
    MPI_Type_set_attr(type, type_key, value_of(value));
}

void tag_window(struct window *window)
{
    MPI_Win_set_attr(window->win, window_key, window);
}

void tie_window(struct window *window, MPI_Comm comm)
{
    MPI_Comm_set_attr(comm, owner_key, window);
}

static const struct window *handled;

static void see_class(int error)
{
    int class;
    MPI_Error_class(error, &class);
    see_value(class == MPI_ERR_RANK ? 1 : class == MPI_ERR_OTHER ? 2 : 0);
}

static void handle(MPI_Win *win, int *error, ...)
{
    say(" (the handler runs)");
    see_value(*win == handled->win);
    see_class(*error);
    window_see(handled, *win);
}

/* The window stays in the pool, so later steps show that the error did it no harm. */
void step_handler(void)
{
    handled = pick_window();
    MPI_Win win = handled->win;
    MPI_Errhandler handler;
    MPI_Win_create_errhandler(handle, &handler);
    MPI_Win_set_errhandler(win, handler);
    MPI_Errhandler_free(&handler);

    if (one_in(&plan, 2)) {
        say(" call the handler");
        MPI_Win_call_errhandler(win, MPI_ERR_OTHER);
    } else {
        say(" put to a rank that there isn't");
        MPI_Win_fence(0, win);
        const int error = MPI_Put(&(int){0}, 1, MPI_INT, handled->ranks, 0, 1, MPI_INT, win);
        /* MPICH 5 returns MPI_SUCCESS once the handler has run. */
        if (tamed != FOR_MPICH)
            see_class(error);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    }
    MPI_Win_set_errhandler(win, MPI_ERRORS_ARE_FATAL);
}
