#include "window/watchers.h"

#include "node/bell.h"

void fs_watchers_join(const struct fs_window *window)
{
    if (!atomic_exchange_explicit(&fs_window_self(window)->control->watched, 1,
                                  memory_order_seq_cst))
        atomic_fetch_add_explicit(window->view.watchers, 1, memory_order_seq_cst);
}

/* Whoever clears the flag rings, which leaves one system call for each sleep. */
static void wake(const struct fs_window *window, int rank)
{
    struct fs_control *control = fs_window_control(window, rank);
    if (control != NULL && atomic_load_explicit(&control->watched, memory_order_seq_cst) &&
        atomic_exchange_explicit(&control->watched, 0, memory_order_seq_cst)) {
        atomic_fetch_sub_explicit(window->view.watchers, 1, memory_order_seq_cst);
        fs_bell_ring(fs_window_member(window, rank));
    }
}

/* Another thread that still watches is woken, and so joins again. */
void fs_watchers_leave(const struct fs_window *window)
{
    wake(window, window->team.rank);
}

void fs_watchers_wake(const struct fs_window *window, int rank)
{
    if (rank >= 0)
        wake(window, rank);
    const struct fs_circle *neighbours = fs_window_neighbours(window);
    for (int i = 0; rank < 0 && i < neighbours->count; i++) {
        const struct fs_segment *segment = fs_window_find_segment(window, neighbours->members[i]);
        if (segment != NULL && fs_segment_gate(segment) >= FS_GATE_OPEN)
            wake(window, neighbours->members[i]);
    }
}
