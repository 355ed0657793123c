/*
 * Two puts to one word, with each of OpenSHMEM's ways to order them in between. The last two are
 * not enough, so they must be the only reports.
 */
#include <shmem.h>

static long by_fence, by_flag, by_signal, by_lock, by_context, unfenced, reduced;
static long flag, lock, one = 1;
static uint64_t arrived;

static void hand_over(void)
{
    shmem_long_p(&by_fence, 1, 1);
    shmem_long_p(&by_flag, 1, 1);
    shmem_fence();
    shmem_long_p(&by_fence, 2, 1);
    shmem_long_atomic_set(&flag, 1, 1);
    shmem_long_put_signal_nbi(&by_signal, &one, 1, &arrived, 1, SHMEM_SIGNAL_SET, 1);
}

static void take_over(void)
{
    while (!shmem_long_test(&flag, SHMEM_CMP_EQ, 1))
        ;
    shmem_long_p(&by_flag, 2, 1);
    shmem_signal_wait_until(&arrived, SHMEM_CMP_EQ, 1);
    shmem_long_p(&by_signal, 2, 1);
}

int main(void)
{
    shmem_ctx_t ctx;
    shmem_init();
    const int pe = shmem_my_pe();
    (pe == 0 ? hand_over : take_over)();

    for (int i = 0; i < 20; i++) {
        shmem_set_lock(&lock);
        shmem_long_p(&by_lock, shmem_long_g(&by_lock, 0) + 1, 0);
        shmem_clear_lock(&lock);
    }

    shmem_ctx_create(0, &ctx);
    for (int turn = 0; turn < 2; turn++) {
        if (pe == turn)
            shmem_ctx_long_p(ctx, &by_context, 1, 1);
        shmem_barrier_all();
    }

    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &reduced, &one, 1);
    if (pe == 0) {
        shmem_long_put(&reduced, &one, 1, 1);
        shmem_long_p(&unfenced, 1, 1);
        shmem_long_p(&unfenced, 2, 1);
    }
    shmem_finalize();
    return pe == 0 && by_lock != 40;
}
