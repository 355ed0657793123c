/* Busy windows on private memory move into shared memory and back, and no result changes. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/statistics.h"
#include "harness/suite.h"

#define PAGE ((size_t)sysconf(_SC_PAGESIZE))

/* Enough round trips to pay for any window that these cases expect to be adopted. */
#define BUSY 3000
#define BUSY_PER_MIB 9000

/* A window among the ranks of a node, each of which uses that of the next. */
struct trial {
    farside_win_t *win;
    unsigned char *memory;
    size_t bytes;
    bool is_dynamic;
    int right;
    uint64_t start; /* The displacement of the right rank's first byte. */
};

/* Whether the line of an address's mapping in /proc/self/smaps, or of its flags, has a word. */
static bool mapping_has(const void *address, const char *word)
{
    FILE *file = fopen("/proc/self/smaps", "re");
    bool is_inside = false, found = false;
    for (char line[512], *end; file != NULL && !found && fgets(line, sizeof line, file) != NULL;) {
        const uintptr_t start = strtoul(line, &end, 16);
        if (*end == '-')
            is_inside =
                start <= (uintptr_t)address && (uintptr_t)address < strtoul(end + 1, NULL, 16);
        found = is_inside && strstr(line, word) != NULL;
    }
    if (file != NULL)
        fclose(file);
    return found;
}

static bool is_adopted(const void *address)
{
    return mapping_has(address, "/memfd:");
}

static bool can_adopt(void)
{
    const int guard = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
    if (guard >= 0)
        close(guard);
    if (sum_over(suite.world, guard < 0) > 0)
        suite.skipped = "userfaultfd needs a privilege here";
    else if (sum_over(suite.world, sum_over(suite.node, 1) != suite.ranks) > 0 ||
             setting_is("FARSIDE_RMA", "am"))
        suite.skipped = "the ranks don't all reach each other's memory";
    return suite.skipped == NULL;
}

static struct trial open_with(void *memory, size_t bytes, bool is_dynamic, uint64_t flags)
{
    const farside_win_options_t options = {sizeof options, .flags = flags};
    struct trial t = {NULL, memory, bytes, is_dynamic, (suite.rank + 1) % suite.ranks, 0};
    if (is_dynamic) {
        MUST(farside_win_create_dynamic(suite.world, &options, &t.win));
        MUST(farside_win_attach(t.win, memory, bytes));
        uint64_t *all = new_zeroed((size_t)suite.ranks * sizeof *all);
        MUST(farside_team_allgather(suite.world, &(uint64_t){(uintptr_t)memory}, sizeof *all, all));
        t.start = all[t.right];
        free(all);
    } else {
        MUST(farside_win_create(suite.world, memory, bytes, 1, &options, &t.win));
    }
    MUST(farside_win_lock_all(t.win, 0));
    return t;
}

static struct trial open_on(void *memory, size_t bytes, bool is_dynamic)
{
    return open_with(memory, bytes, is_dynamic, FARSIDE_WIN_ADOPT);
}

static void close_trial(const struct trial *t)
{
    MUST(farside_win_unlock_all(t->win));
    MUST(farside_win_free(t->win));
}

static void meet_all(void)
{
    sum_over(suite.world, 0);
}

/*
 * It only reads, so that the memory keeps its contents. The ranks meet first, since a neighbour's
 * traffic earns nothing for pages that their owner is about to take back.
 */
static void keep_busy(const struct trial *t)
{
    unsigned char byte;
    meet_all();
    for (size_t i = 0; i < BUSY + BUSY_PER_MIB * t->bytes / MIB; i++) {
        MUST(farside_get(t->win, t->right, t->start, &byte, 1));
        MUST(farside_win_flush(t->win, t->right));
    }
    meet_all();
}

/* Puts to both ends, and checks what has arrived. */
static void check_puts(const struct trial *t, unsigned char value)
{
    meet_all();
    MUST(farside_put(t->win, t->right, t->start, &value, 1));
    MUST(farside_put(t->win, t->right, t->start + t->bytes - 1, &value, 1));
    MUST(farside_win_flush(t->win, t->right));
    meet_all();
    MUST(farside_win_sync(t->win));
    CHECK(t->memory[0] == value && t->memory[t->bytes - 1] == value);
}

static unsigned char *new_pages(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        bail_out(PLACE("mmap"), "has failed");
    return pages;
}

static void check_declined(void *memory, size_t bytes)
{
    const struct trial t = open_on(memory, bytes, false);
    keep_busy(&t);
    CHECK(!is_adopted(memory));
    check_puts(&t, 7);
    close_trial(&t);
}

/* ---- What is adopted, and when -------------------------------------------------------------- */

static uint64_t mapped_operations(const struct trial *t)
{
    farside_stats_t stats = {.size = sizeof stats};
    MUST(farside_win_stats(t->win, FARSIDE_ROUTE_MAPPED, &stats));
    return stats.operations;
}

CASE(adopted_memory_is_reached_by_loads_and_stores, .needs = NEEDS_OWN_LAUNCH, .ranks = 2,
     .prepare = ask_for_statistics)
{
    static unsigned char statics[256 * KIB];
    if (!can_adopt())
        return;
    const size_t sizes[] = {2, 5000, MIB + 1, 64 * KIB};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        const size_t bytes = sizes[i / 2];
        note("%zu bytes in a %s window", bytes, i % 2 ? "dynamic" : "created");
        unsigned char *block = bytes == 64 * KIB ? NULL : new_zeroed(bytes + 3);
        unsigned char *memory = block != NULL ? block + 3 : statics + 128 * KIB + 1;
        fill(memory, bytes, i);
        const struct trial t = open_on(memory, bytes, i % 2);
        keep_busy(&t);
        CHECK_FILLED(memory, bytes, i);

        const uint64_t before = mapped_operations(&t);
        check_puts(&t, 1);
        CHECK_EQ(mapped_operations(&t) - before, 2);
        fill(memory, bytes, i + 1);
        close_trial(&t);
        CHECK(!is_adopted(memory));
        CHECK_FILLED(memory, bytes, i + 1);
        free(block);
    }
}

CASE(a_barely_used_window_is_left_alone, .ranks = 2)
{
    if (!can_adopt())
        return;
    unsigned char *memory = new_zeroed(KIB);
    const struct trial t = open_on(memory, KIB, false);
    for (unsigned char i = 0; i < 20; i++)
        check_puts(&t, i);
    CHECK(!is_adopted(memory));
    close_trial(&t);
    free(memory);
}

CASE(long_copies_alone_bring_adoption, .ranks = 2)
{
    if (!can_adopt())
        return;
    unsigned char *memory = new_zeroed(MIB), *buffer = new_filled(MIB, 1);
    for (int gets = 0; gets < 2; gets++) {
        const struct trial t = open_on(memory, MIB, false);
        for (int i = 0; i < 100; i++) {
            MUST(gets ? farside_get(t.win, t.right, 0, buffer, MIB)
                      : farside_put(t.win, t.right, 0, buffer, MIB));
            MUST(farside_win_flush(t.win, t.right));
        }
        meet_all();
        CHECK(is_adopted(memory));
        close_trial(&t);
        CHECK_FILLED(memory, MIB, 1);
        CHECK_FILLED(buffer, MIB, 1);
    }
    free(memory);
    free(buffer);
}

CASE(a_detach_gives_the_pages_back, .ranks = 2)
{
    if (!can_adopt())
        return;
    unsigned char *memory = new_filled(9000, 1);
    const struct trial t = open_on(memory, 9000, true);
    keep_busy(&t);
    CHECK(is_adopted(memory));
    MUST(farside_win_detach(t.win, memory));
    CHECK(!is_adopted(memory));
    meet_all();
    MUST(farside_put(t.win, t.right, t.start, "x", 1));
    REFUSED(FARSIDE_ERR_RANGE, farside_win_flush(t.win, t.right));
    close_trial(&t);
    CHECK_FILLED(memory, 9000, 1);
    free(memory);
}

CASE(finalize_gives_adopted_pages_back, .needs = NEEDS_OWN_LAUNCH, .ranks = 2)
{
    if (!can_adopt())
        return;
    unsigned char *memory = new_filled(9000, 1);
    const struct trial t = open_on(memory, 9000, true);
    keep_busy(&t);
    CHECK(is_adopted(memory));
    MUST(farside_win_unlock_all(t.win));
    MUST(farside_finalize());
    CHECK(!is_adopted(memory));
    CHECK_FILLED(memory, 9000, 1);
    free(memory);
}

CASE(statistics_say_when_adoption_would_have_paid, .needs = NEEDS_OWN_LAUNCH, .ranks = 2,
     .prepare = ask_for_statistics)
{
    unsigned char *memory = new_zeroed(KIB);
    for (int i = 0; i < 3; i++) {
        const struct trial t = open_with(memory, KIB, i == 1, 0);
        if (i < 2)
            keep_busy(&t);
        check_puts(&t, 1);
        CHECK(!is_adopted(memory));
        close_trial(&t);
    }
    free(memory);
    char text[4 * KIB];
    finalize_and_capture_stderr(text, sizeof text);
    CHECK_THAT(strstr(text, "FARSIDE_ADOPT=1 would have paid for 2 ") != NULL, "in %s", text);
}

/* ---- Others that write while pages move ----------------------------------------------------- */

struct writer {
    volatile uint64_t *word;
    bool by_kernel;
    atomic_bool stops;
    uint64_t mistakes;
};

static void *keep_writing(void *argument)
{
    struct writer *writer = argument;
    int ends[2];
    writer->mistakes = pipe(ends) != 0;
    for (uint64_t i = 1; !atomic_load_explicit(&writer->stops, memory_order_relaxed); i++) {
        writer->mistakes += *writer->word != i - 1;
        if (writer->by_kernel)
            writer->mistakes += write(ends[1], &i, WORD) != WORD ||
                                read(ends[0], (void *)writer->word, WORD) != WORD;
        else
            *writer->word = i;
        if (i % (writer->by_kernel ? 8 : 1024) == 0)
            dawdle(1);
    }
    close(ends[0]);
    close(ends[1]);
    return NULL;
}

CASE(stores_and_system_calls_beside_a_moving_window_all_land, .ranks = 2)
{
    if (!can_adopt())
        return;
    const size_t bytes = 16 * PAGE;
    unsigned char *pages = new_pages(bytes);
    struct writer writers[2] = {{.word = (void *)pages},
                                {.word = (void *)(pages + WORD), .by_kernel = true}};
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, keep_writing, &writers[i]), 0);
    for (int round = 0; round < (suite.full ? 200 : 12); round++) {
        fill(pages + KIB, bytes - KIB, 1);
        const struct trial t = open_on(pages + KIB, bytes - KIB, round % 2);
        keep_busy(&t);
        CHECK(is_adopted(pages));
        close_trial(&t);
    }
    for (int i = 0; i < 2; i++) {
        atomic_store_explicit(&writers[i].stops, true, memory_order_relaxed);
        pthread_join(threads[i], NULL);
        CHECK_EQ(writers[i].mistakes, 0);
    }
    munmap(pages, bytes);
}

/* Rank 0 copies through one window all the time, and rank 1 moves the pages under it for another.
 */
CASE(a_neighbours_long_puts_land_while_pages_move, .ranks = 2)
{
    if (!can_adopt())
        return;
    const size_t bytes = 256 * KIB;
    unsigned char *memory = new_zeroed(bytes), *out = new_zeroed(bytes), *in = new_zeroed(bytes);
    const struct trial copied = open_with(memory, bytes, false, 0);
    const struct trial moved = open_on(memory, bytes, true);
    for (int round = 0; round < (suite.full ? 100 : 6); round++) {
        keep_busy(&moved);
        for (int i = 0; suite.rank == 0 && i < 30; i++) {
            memset(out, round + i, bytes);
            MUST(farside_put(copied.win, 1, 0, out, bytes));
            MUST(farside_win_flush(copied.win, 1));
            MUST(farside_get(copied.win, 1, 0, in, bytes));
            MUST(farside_win_flush(copied.win, 1));
            CHECK_BYTES(in, out, bytes);
        }
        if (suite.rank == 1) {
            dawdle(200);
            MUST(farside_win_detach(moved.win, memory));
            MUST(farside_win_attach(moved.win, memory, bytes));
        }
        meet_all();
    }
    close_trial(&moved);
    close_trial(&copied);
    free(memory);
    free(out);
    free(in);
}

static void *sleep_on(void *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
    return NULL;
}

/* The kernel knows such a sleeper by its page, so it would never wake. */
CASE(a_page_with_a_sleeper_on_a_shared_futex_is_declined, .ranks = 2)
{
    if (!can_adopt())
        return;
    unsigned char *page = new_pages(PAGE);
    sem_t *semaphore = (void *)page;
    pthread_t thread;
    sem_init(semaphore, 1, 0);
    CHECK_EQ(pthread_create(&thread, NULL, sleep_on, semaphore), 0);
    dawdle(50000);
    check_declined(page + KIB, KIB);
    sem_post(semaphore);
    pthread_join(thread, NULL);
    munmap(page, PAGE);
}

/* ---- Forks and pins ------------------------------------------------------------------------- */

/* The memory has been filled for tag 1, and is so again afterwards. */
static void check_child_has_a_copy(unsigned char *memory, size_t bytes)
{
    unsigned char *expected = new_filled(bytes, 1);
    int ends[2];
    CHECK_EQ(pipe(ends), 0);
    const pid_t child = fork();
    if (child == 0) {
        const bool is_same =
            read(ends[0], &(char){0}, 1) == 1 && memcmp(memory, expected, bytes) == 0;
        memset(memory, 0, bytes);
        _exit(is_same ? 0 : 1);
    }
    fill(memory, bytes, 2);
    int status = -1;
    CHECK(write(ends[1], "", 1) == 1 && waitpid(child, &status, 0) == child && status == 0);
    CHECK_FILLED(memory, bytes, 2);
    fill(memory, bytes, 1);
    close(ends[0]);
    close(ends[1]);
    free(expected);
}

CASE(a_forked_child_has_its_own_copy_of_adopted_pages, .ranks = 2)
{
    if (!can_adopt())
        return;
    unsigned char *memory = new_filled(9000, 1);
    const struct trial t = open_on(memory, 9000, false);
    for (int round = 0; round < 2; round++) {
        keep_busy(&t);
        CHECK(is_adopted(memory));
        check_child_has_a_copy(memory, 9000);
    }
    check_puts(&t, 3);
    close_trial(&t);
    free(memory);
}

/* Sanitizers make mlock() do nothing. */
static bool lock_page(void *page)
{
    return CHECK_EQ(syscall(SYS_mlock, page, PAGE), 0);
}

CASE(pages_stay_where_they_are_while_any_are_pinned, .ranks = 2)
{
    if (!can_adopt())
        return;
    unsigned char *pages = new_pages(2 * PAGE), *other = new_pages(PAGE);
    lock_page(pages);
    check_declined(pages, 2 * PAGE);
    syscall(SYS_munlock, pages, PAGE);

    fill(pages, 2 * PAGE, 1);
    struct trial t = open_on(pages, 2 * PAGE, false);
    keep_busy(&t);
    lock_page(pages);
    close_trial(&t);
    CHECK(is_adopted(pages));
    check_child_has_a_copy(pages, 2 * PAGE);
    syscall(SYS_munlock, pages, PAGE);

    t = open_on(other, PAGE, false);
    keep_busy(&t);
    close_trial(&t);
    CHECK(!is_adopted(pages));
    CHECK_FILLED(pages, 2 * PAGE, 1);
    munmap(pages, 2 * PAGE);
    munmap(other, PAGE);
}

/* ---- The program's own calls on its mappings ------------------------------------------------ */

static unsigned char *handlers_page;

static void write_before_fork(void)
{
    handlers_page[0] = 1;
}

static void write_in_child(void)
{
    handlers_page[1] = 1;
}

/* These handlers are registered before any window is, as another library's would be. */
CASE(fork_handlers_see_pages_that_cannot_go_back_as_private, .needs = NEEDS_OWN_LAUNCH, .ranks = 2)
{
    if (!can_adopt())
        return;
    handlers_page = new_pages(2 * PAGE);
    CHECK_EQ(pthread_atfork(write_before_fork, NULL, write_in_child), 0);
    const struct trial t = open_on(handlers_page, 2 * PAGE, false);
    keep_busy(&t);
    lock_page(handlers_page);
    const pid_t child = fork();
    if (child == 0)
        _exit(handlers_page[0] == 1 && handlers_page[1] == 1 ? 0 : 1);
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(is_adopted(handlers_page));
    CHECK_EQ(handlers_page[1], 0);
    close_trial(&t);
}

CASE(pages_that_have_come_back_are_as_they_were, .ranks = 2)
{
    if (!can_adopt())
        return;
    const size_t bytes = 8 * PAGE;
    unsigned char *pages = new_pages(bytes);
    const bool has_advice = madvise(pages, bytes, MADV_HUGEPAGE) == 0;
    fill(pages, bytes, 1);
    const struct trial t = open_on(pages + PAGE + 1, 4 * PAGE, false);
    keep_busy(&t);
    CHECK(is_adopted(pages + PAGE) && !is_adopted(pages));
    close_trial(&t);
    CHECK(!has_advice || mapping_has(pages + 2 * PAGE, " hg"));

    /* Only a range that is one mapping again can grow. */
    pages = mremap(pages, bytes, 4 * bytes, MREMAP_MAYMOVE);
    if (!CHECK(pages != MAP_FAILED))
        return;
    CHECK_FILLED(pages, bytes, 1);
    CHECK_EQ(madvise(pages, bytes, MADV_DONTNEED), 0);
    CHECK_EACH_BYTE(pages, 0, 4 * bytes);
    munmap(pages, 4 * bytes);
}

CASE(memory_may_be_reallocated_or_unmapped_before_its_window_is_freed, .ranks = 2)
{
    if (!can_adopt())
        return;
    unsigned char *memory = new_filled(MIB, 1);
    struct trial t = open_on(memory, MIB, false);
    keep_busy(&t);
    CHECK(is_adopted(memory));
    unsigned char *grown = realloc(memory, 40 * MIB);
    if (grown == NULL)
        bail_out(PLACE("realloc"), "has failed");
    memset(grown + MIB, 1, 39 * MIB);
    close_trial(&t);
    CHECK(!is_adopted(grown));
    CHECK_FILLED(grown, MIB, 1);
    free(grown);

    /* One page is replaced, one is protected, and one is left. */
    unsigned char *pages = new_pages(3 * PAGE);
    memset(pages, 1, 3 * PAGE);
    t = open_on(pages, 3 * PAGE, true);
    keep_busy(&t);
    CHECK(mmap(pages, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == pages);
    CHECK_EQ(mprotect(pages + PAGE, PAGE, PROT_READ), 0);
    close_trial(&t);
    CHECK_EACH_BYTE(pages, 0, PAGE);
    CHECK_EACH_BYTE(pages + PAGE, 1, 2 * PAGE);
    CHECK(mapping_has(pages + PAGE, "r--p") && mapping_has(pages + 2 * PAGE, "rw-p"));
    munmap(pages, 3 * PAGE);
}

CASE(windows_may_share_a_page, .ranks = 2)
{
    if (!can_adopt())
        return;
    unsigned char *pages = new_pages(2 * PAGE);
    const struct trial trials[] = {open_on(pages + 8, 100, false), open_on(pages + 200, 100, true),
                                   open_on(pages + 400, PAGE, false)};
    for (size_t i = 0; i < COUNT_OF(trials); i++)
        keep_busy(&trials[i]);
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        CHECK_EQ(is_adopted(pages), i < 2);
        CHECK(is_adopted(pages + PAGE));
        for (size_t open = i; open < COUNT_OF(trials); open++)
            check_puts(&trials[open], (unsigned char)(i + 1));
        close_trial(&trials[i]);
    }
    CHECK(!is_adopted(pages + PAGE));
    munmap(pages, 2 * PAGE);
}

CASE(untouched_pages_and_several_mappings_move_as_one, .ranks = 2)
{
    if (!can_adopt())
        return;
    const size_t bytes = 32 * PAGE;
    unsigned char *pages = new_pages(bytes), is_resident = 1;
    madvise(pages + PAGE, 4 * PAGE, MADV_DONTDUMP);
    fill(pages + 4 * PAGE, 2 * PAGE, 1);
    const struct trial t = open_on(pages, bytes, false);
    keep_busy(&t);
    CHECK(is_adopted(pages) && is_adopted(pages + bytes - 1));
    CHECK(mincore(pages + 20 * PAGE, PAGE, &is_resident) == 0 && !(is_resident & 1));
    check_puts(&t, 5);
    close_trial(&t);
    CHECK(mapping_has(pages + PAGE, " dd") && !mapping_has(pages + 5 * PAGE, " dd"));
    CHECK_FILLED(pages + 4 * PAGE, 2 * PAGE, 1);
    CHECK_EACH_BYTE(pages + 6 * PAGE, 0, 26 * PAGE - 1);
    CHECK_EQ(pages[bytes - 1], 5);
    munmap(pages, bytes);
}

/* ---- What is declined ----------------------------------------------------------------------- */

CASE(stacks_files_and_read_only_pages_are_declined, .ranks = 2)
{
    if (!can_adopt())
        return;
    note("the stack");
    unsigned char local[100] = {0};
    if (mapping_has(local, "[stack]"))
        check_declined(local, sizeof local);

    FILE *file = tmpfile();
    if (file == NULL || ftruncate(fileno(file), (off_t)PAGE) != 0)
        bail_out(PLACE("a file"), "cannot be made");
    for (int shared = 0; shared < 2; shared++) {
        note("a file's %s mapping", shared ? "shared" : "private");
        void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, shared ? MAP_SHARED : MAP_PRIVATE,
                          fileno(file), 0);
        check_declined(page, PAGE);
        munmap(page, PAGE);
    }
    CHECK_EQ(fgetc(file), 7);
    fclose(file);

    note("a read-only page");
    unsigned char *page = new_pages(PAGE);
    mprotect(page, PAGE, PROT_READ);
    const struct trial t = open_on(page, PAGE, false);
    keep_busy(&t);
    CHECK(!is_adopted(page));
    close_trial(&t);
    munmap(page, PAGE);
}

static void *offer_own_stack(void *unused)
{
    unsigned char local[100] = {0};
    check_declined(local, sizeof local);
    return unused;
}

CASE(another_threads_stack_is_declined, .ranks = 2, .needs = NEEDS_THREADS)
{
    pthread_t thread;
    if (can_adopt() && CHECK_EQ(pthread_create(&thread, NULL, offer_own_stack, NULL), 0))
        pthread_join(thread, NULL);
}

/* As in many containers. The ioctl() is the one by which /dev/userfaultfd gives a guard. */
static void forbid_guards(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0xAA00, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    apply_filter(steps, COUNT_OF(steps));
}

CASE(adoption_is_declined_without_a_full_guard, .needs = NEEDS_OWN_LAUNCH, .ranks = 2,
     .prepare = forbid_guards)
{
    unsigned char *memory = new_zeroed(KIB);
    check_declined(memory, KIB);
    free(memory);
}

/* Only the copy into the node's file writes three pages at an offset. */
static void make_the_copy_fail(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pwrite64, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(3 * PAGE), 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOMEM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    apply_filter(steps, COUNT_OF(steps));
}

CASE(a_move_that_fails_half_way_changes_nothing, .needs = NEEDS_OWN_LAUNCH, .ranks = 2,
     .prepare = make_the_copy_fail)
{
    unsigned char *pages = new_pages(3 * PAGE);
    madvise(pages, PAGE, MADV_RANDOM); /* This makes two mappings of them. */
    fill(pages + 1, 3 * PAGE - 2, 1);
    check_declined(pages, 3 * PAGE);
    CHECK_FILLED(pages + 1, 3 * PAGE - 2, 1);
    munmap(pages, 3 * PAGE);
}
