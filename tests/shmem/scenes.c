/* scenes NAME: a whole program's life, or one mistake. test_scenes says what each must print. */
#include <pshmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef PADDING
#define PADDING 1
#endif

static long word = 5, lock, work[SHMEM_SYNC_SIZE], row[PADDING * 8];
static int profiled;

/* A profiler's definition replaces the library's. */
void shmem_long_p(long *dest, long value, int pe)
{
    profiled++;
    pshmem_long_p(dest, value, pe);
}

static int is_initialised(void)
{
    int result = -1;
    shmem_query_initialized(&result);
    return result;
}

static void greet(long value)
{
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    long *block = shmem_malloc(sizeof *block);
    shmem_long_p(&word, value, next);
    shmem_long_p(block, value, next);
    shmem_barrier_all();
    printf("got %ld and %ld, %d profiled, %s\n", word, *block, profiled,
           shmem_ptr(&word, next) != NULL ? "mapped" : "not mapped");
}

static void nest_and_restart(void)
{
    int level = -1, first = -1;
    shmem_query_thread(&first);
    shmem_init_thread(SHMEM_THREAD_SERIALIZED, &level);
    shmem_finalize();
    greet(1);
    const int within = is_initialised();
    shmem_finalize();
    printf("levels %d and %d, initialised %d and then %d\n", first, level, within,
           is_initialised());
    shmem_init();
    greet(2);
}

static void say_last_words(void)
{
    printf("last words");
    shmem_finalize();
}

static void clean_up(void)
{
    greet(6);
    shmem_finalize();
}

static void exit_globally(int status)
{
    atexit(say_last_words);
    printf("buffered");
    shmem_barrier_all();
    if (shmem_my_pe() == 1)
        shmem_global_exit(status);
    if (shmem_my_pe() == 0)
        shmem_barrier_all();
    for (;;)
        pause();
}

static void hang(const char *scene)
{
    if (shmem_my_pe() == 0 && strcmp(scene, "lock_hang") == 0)
        shmem_set_lock(&lock);
    shmem_barrier_all();
    if (shmem_my_pe() == 0)
        pause();
    else if (strcmp(scene, "lock_hang") == 0)
        shmem_set_lock(&lock);
    else if (strcmp(scene, "wait_hang") == 0)
        shmem_long_wait_until(&word, SHMEM_CMP_LT, -2);
    shmem_barrier_all();
}

#define SCENE(name, ...)                                                                           \
    if (strcmp(scene, name) == 0)                                                                  \
    __VA_ARGS__

static void make_mistake(const char *scene)
{
    long local = 0, *block = shmem_malloc(64);
    shmem_team_t team;
    SCENE("stack", shmem_long_put(&local, &word, 1, 0));
    SCENE("constant", shmem_char_p((char *)"text", 'x', 0));
    SCENE("overrun", shmem_long_get(&local, row, 1000000, 0));
    SCENE("overflow", shmem_long_get(&local, block, SIZE_MAX / 4, 0));
    SCENE("pe", shmem_long_atomic_inc(block, shmem_n_pes()));
    SCENE("negative_pe", shmem_putmem(NULL, NULL, 0, -1));
    SCENE("misaligned", shmem_int_atomic_inc((int *)(void *)((char *)block + 2), 0));
    SCENE("context", shmem_ctx_long_p(SHMEM_CTX_INVALID, block, 1, 0));
    SCENE("team", shmem_team_sync(SHMEM_TEAM_INVALID));
    SCENE("stride", shmem_long_ibput(block, row, 2, 1, 2, 2, 0));
    SCENE("comparison", shmem_long_test(block, 0, 0));
    SCENE("signal_op", shmem_putmem_signal(block, row, 1, (uint64_t *)&word, 1, 9, 0));
    SCENE("free", shmem_free(block + 1));
    SCENE("alignment", shmem_align(24, 8));
    SCENE("unlock", shmem_clear_lock(&lock));
    SCENE("dirty_lock", shmem_set_lock(&word));
    SCENE("active_set", shmem_barrier(0, 1, 2, work));
    SCENE("root", shmem_long_broadcast(SHMEM_TEAM_WORLD, row, row, 1, 7));
    SCENE("sizes", shmem_malloc(100 + (size_t)shmem_my_pe() / 2));
    SCENE("triplets",
          shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 1 + shmem_my_pe(), NULL, 0, &team));
    SCENE("routines", shmem_my_pe() == 0 ? shmem_barrier_all() : shmem_free(block));
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    int status = 0;
    SCENE("early", shmem_long_p(&word, 1, 0));
    SCENE("fork_first", if (fork() != 0) return wait(&status) < 0 || status != 0 || word != 5);
    SCENE("start_pes", {
        start_pes(0);
        start_pes(0);
        greet(_num_pes() + _my_pe() * 0);
        return 0;
    });

    SCENE("clean_up", atexit(clean_up));

    shmem_init();
    SCENE("clean_up", return 0);
    SCENE("greet", greet(1));
    SCENE("fork_first", greet(1));
    SCENE("restart", nest_and_restart());
    SCENE("global_exit", exit_globally((int)strtol(argv[2], NULL, 10)));
    SCENE("executables",
          printf("%d %d\n", shmem_pe_accessible(0), shmem_addr_accessible(&word, 1)));
    SCENE("other_executable", shmem_long_p(&word, 1, 1));
    SCENE("too_much", printf("%s\n", shmem_malloc((size_t)1 << 50) == NULL ? "null" : "memory"));
    if (strstr(scene, "_hang") != NULL)
        hang(scene);
    make_mistake(scene);
    shmem_finalize();
    return 0;
}
