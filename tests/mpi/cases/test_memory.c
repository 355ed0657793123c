/* MPI_Alloc_mem and allocated windows behave as malloc() does, and the host keeps moving. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "harness.h"

/* A line of /proc/self/status, in bytes. */
static size_t own_usage(const char *name)
{
    char line[256];
    size_t kib = 0;
    FILE *status = fopen("/proc/self/status", "re");
    while (status != NULL && fgets(line, sizeof line, status) != NULL) {
        if (strncmp(line, name, strlen(name)) == 0)
            kib = strtoul(line + strlen(name), NULL, 10);
    }
    CHECK(status != NULL && fclose(status) == 0 && kib > 0);
    return kib * KIB;
}

static size_t cost_of_window(MPI_Info info, size_t bytes)
{
    const size_t before = own_usage("VmRSS:");
    char *base;
    MPI_Win win;
    MPI_Win_allocate((MPI_Aint)bytes, 1, info, MPI_COMM_WORLD, &base, &win);
    MPI_Win_fence(0, win);
    MPI_Put("x", 1, MPI_CHAR, job.right, (MPI_Aint)bytes - 1, 1, MPI_CHAR, win);
    MPI_Win_fence(0, win);
    CHECK(base[0] == 0 && base[bytes - 1] == 'x');
    const size_t after = own_usage("VmRSS:");
    MPI_Win_free(&win);
    return after > before ? after - before : 0;
}

CASE(memory, pages_come_when_they_are_touched)
{
    CHECK(cost_of_window(MPI_INFO_NULL, 1024 * MIB) < 16 * MIB);

    static char *blocks[1000];
    const size_t before = own_usage("VmRSS:");
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        MPI_Alloc_mem(300000, MPI_INFO_NULL, &blocks[i]);
        blocks[i][0] = 1;
    }
    CHECK(own_usage("VmRSS:") < before + 16 * MIB);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        MPI_Free_mem(blocks[i]);
}

static size_t absent_pages(void *base, size_t bytes)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), pages = bytes / page;
    unsigned char *present = zeroed(pages);
    size_t absent = 0;
    CHECK_EQ(mincore(base, bytes, present), 0);
    for (size_t i = 0; i < pages; i++)
        absent += !(present[i] & 1);
    free(present);
    return absent;
}

CASE(memory, hint_commits_the_pages)
{
    MPI_Info info = info_with("farside_commit", "true");
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536");
    void *base;
    MPI_Win win;
    MPI_Alloc_mem(8 * MIB, info, &base);
    CHECK_EQ(absent_pages(base, 8 * MIB), 0);
    MPI_Free_mem(base);
    MPI_Win_allocate(8 * MIB, 1, info, MPI_COMM_WORLD, &base, &win);
    CHECK_EQ(absent_pages(base, 8 * MIB), 0);
    MPI_Win_free(&win);
    MPI_Info_free(&info);
}

/* Only private anonymous pages take this advice, which changes nothing until a fork. */
static bool is_private(void *page)
{
    const bool takes_it = madvise(page, 1, MADV_WIPEONFORK) == 0;
    madvise(page, 1, MADV_KEEPONFORK);
    return takes_it;
}

CASE(memory, hint_has_a_busy_window_adopted)
{
    const int guard = (int)syscall(SYS_userfaultfd, 0);
    if (guard >= 0)
        close(guard);
    if (guard < 0 || !job.one_node || job.ranks == 1) {
        skip("adoption needs neighbours, and a privilege");
        return;
    }

    MPI_Info info = info_with("farside_adopt", "true");
    char *page = mmap(NULL, KIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (char dynamic = 0; dynamic < 2; dynamic++) {
        MPI_Win win;
        MPI_Aint own = 0, right;
        if (dynamic) {
            MPI_Win_create_dynamic(info, MPI_COMM_WORLD, &win);
            MPI_Win_attach(win, page, KIB);
            MPI_Get_address(page, &own);
        } else {
            MPI_Win_create(page, KIB, 1, info, MPI_COMM_WORLD, &win);
        }
        MPI_Sendrecv(&own, 1, MPI_AINT, job.left, 0, &right, 1, MPI_AINT, job.right, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Win_lock_all(0, win);
        for (int i = 0; i < 2000; i++) {
            MPI_Put(&dynamic, 1, MPI_BYTE, job.right, right, 1, MPI_BYTE, win);
            MPI_Win_flush(job.right, win);
        }
        MPI_Win_unlock_all(win);
        meet();
        CHECK(!is_private(page));
        MPI_Win_free(&win);
        CHECK(is_private(page) && *page == dynamic);
    }
    munmap(page, KIB);
    MPI_Info_free(&info);
}

/* As a library does that resets its state in a child. It is registered before MPI_Init. */
static char *childs_mark;

static void mark_child(void)
{
    if (childs_mark != NULL)
        *childs_mark = 2;
}

static __attribute__((constructor)) void register_mark(void)
{
    pthread_atfork(NULL, NULL, mark_child);
}

/* The child looks only after the parent has changed and freed its block. */
static void check_fork(size_t bytes)
{
    char *block, go;
    int gate[2], status = -1;
    MPI_Alloc_mem((MPI_Aint)bytes, MPI_INFO_NULL, &block);
    memset(block, 1, bytes);
    CHECK_EQ(pipe(gate), 0);
    childs_mark = block;
    const pid_t child = fork();
    if (child == 0)
        _exit(read(gate[0], &go, 1) != 1 || block[0] != 2 || block[bytes - 1] != 1);
    childs_mark = NULL;
    block[bytes - 1] = 3;
    CHECK_EQ(block[0], 1);
    MPI_Free_mem(block);
    CHECK(write(gate[1], "", 1) == 1 && waitpid(child, &status, 0) == child && status == 0);
    close(gate[0]);
    close(gate[1]);
}

CASE(memory, forked_child_has_its_own_copy)
{
    for (size_t bytes = 2; bytes < 64 * MIB; bytes *= 29)
        check_fork(bytes);
}

/* Allocates far more than the limit in all, but little at a time. */
static void churn_under(int resource, rlim_t limit)
{
    struct rlimit before;
    getrlimit(resource, &before);
    CHECK_EQ(setrlimit(resource, &(struct rlimit){limit, before.rlim_max}), 0);
    for (size_t i = 0; i < 300; i++) {
        const size_t bytes = (i % 7 + 1) * 9 * MIB + i;
        struct window window =
            window_open(i % 2 ? ALLOCATED : CREATED_ON_ALLOC_MEM, i % 2 ? bytes : i);
        char *block;
        MPI_Alloc_mem((MPI_Aint)bytes, MPI_INFO_NULL, &block);
        block[bytes - 1] = 1;
        MPI_Free_mem(block);
        window_close(&window);
    }
    CHECK_EQ(setrlimit(resource, &before), 0);
}

CASE(memory, limits_count_only_what_is_in_use)
{
    churn_under(RLIMIT_FSIZE, 4096 * MIB);
    churn_under(RLIMIT_AS, own_usage("VmSize:") + 1024 * MIB);
    const int lowest_free = dup(0);
    close(lowest_free);
    churn_under(RLIMIT_NOFILE, (rlim_t)lowest_free + 64);
}

CASE(memory, freed_block_leaves_its_addresses_to_the_program)
{
    const size_t bytes = 1024 * MIB;
    struct rlimit before;
    getrlimit(RLIMIT_AS, &before);
    const struct rlimit small = {own_usage("VmSize:") + bytes + bytes / 2, before.rlim_max};
    CHECK_EQ(setrlimit(RLIMIT_AS, &small), 0);
    void *block;
    MPI_Alloc_mem((MPI_Aint)bytes, MPI_INFO_NULL, &block);
    MPI_Free_mem(block);
    void *own = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK_EQ(setrlimit(RLIMIT_AS, &before), 0);
    CHECK(own != MAP_FAILED && munmap(own, bytes) == 0);
}

/* The flag comes only after a send that needs many turns of its sender's progress. */
CASE(memory, slow_poll_of_a_window_drives_the_host)
{
    enum {
        COUNT = 1 << 18
    };
    struct window window = window_open_locked(ALLOCATED, sizeof(int));
    double *data = zeroed(sizeof(double[2 * COUNT]));
    MPI_Datatype every_other;
    MPI_Type_vector(COUNT, 1, 2, MPI_DOUBLE, &every_other);
    MPI_Type_commit(&every_other);

    int flag = job.rank;
    if (job.rank == 0) {
        MPI_Request send;
        MPI_Isend(data, 1, every_other, 1, 0, MPI_COMM_WORLD, &send);
        for (int polls = 0; flag == 0 && polls < 20000; polls++) {
            nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
            MPI_Fetch_and_op(NULL, &flag, MPI_INT, 0, 0, MPI_NO_OP, window.win);
            MPI_Win_flush(0, window.win);
        }
        CHECK_EQ(flag, 1);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
    } else if (job.rank == 1) {
        MPI_Recv(data, 1, every_other, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Accumulate(&flag, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window.win);
    }
    MPI_Type_free(&every_other);
    window_close_locked(&window);
    free(data);
}
