#include "scene.h"

#include <signal.h>
#include <sys/mman.h>

#define BLOCK_WORDS 20000
#define FIRST_BLOCK 1024 /* The words before it are left to the cases, but for the counter. */
#define COUNTER 1000
#define TRAP_BYTES 4096

static const farside_win_options_t named = {.size = sizeof named, .name = "grid"};

farside_win_t *allocate_grid(farside_team_t *team)
{
    void *base;
    farside_win_t *win;
    OK(farside_win_allocate(team, WINDOW_BYTES, 8, &named, &base, &win));
    return win;
}

farside_win_t *create_grid(farside_team_t *team)
{
    void *base =
        mmap(NULL, WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    farside_win_t *win;
    CHECK(base != MAP_FAILED);
    OK(farside_win_create(team, base, WINDOW_BYTES, 8, &named, &win));
    return win;
}

static void visit(farside_win_t *win, int origin, int target, uint64_t round)
{
    static uint64_t sent[BLOCK_WORDS];
    static uint64_t back[BLOCK_WORDS];
    const uint64_t one = 1;
    const uint64_t block = FIRST_BLOCK + (uint64_t)origin * BLOCK_WORDS;
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        sent[i] = round << 32 | (uint64_t)target << 24 | i;

    OK(farside_win_lock(win, target, round % 2 ? FARSIDE_LOCK_SHARED : FARSIDE_LOCK_EXCLUSIVE, 0));
    OK(farside_accumulate(win, target, COUNTER, &one, 1, FARSIDE_UINT64, FARSIDE_OP_SUM));
    OK(farside_put(win, target, block, sent, sizeof sent));
    OK(farside_win_flush(win, target));
    OK(farside_get(win, target, block, back, sizeof back));
    OK(farside_win_unlock(win, target));
    CHECK(memcmp(sent, back, sizeof sent) == 0);
}

void exercise(farside_team_t *team, farside_win_t *win, int rounds, int stage)
{
    const int own = farside_team_rank(team);
    uint64_t done = 0;
    for (; done < (uint64_t)rounds || atomic_load(&board->stage) < stage; done++) {
        for (int target = 0; target < farside_team_ranks(team); target++)
            visit(win, own, target, done);
    }

    uint64_t all;
    uint64_t counted;
    OK(farside_team_allreduce(team, &done, 1, FARSIDE_UINT64, FARSIDE_OP_SUM, &all));
    OK(farside_win_lock(win, own, FARSIDE_LOCK_SHARED, 0));
    OK(farside_get(win, own, COUNTER, &counted, sizeof counted));
    OK(farside_win_unlock(win, own));
    CHECK(counted == all);
}

bool is_mapped(farside_win_t *win, int target)
{
    farside_segment_t segment = {.size = sizeof segment};
    OK(farside_win_query(win, target, &segment));
    return segment.route == FARSIDE_ROUTE_MAPPED;
}

static void *trap;
static void (*on_trap)(void);

static void spring_trap(int number)
{
    signal(number, SIG_DFL);
    on_trap();
    mprotect(trap, 1, PROT_READ | PROT_WRITE);
}

void set_trap(void *address, void (*handler)(void))
{
    trap = (char *)address - (uintptr_t)address % (uintptr_t)getpagesize();
    on_trap = handler;
    CHECK(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = spring_trap}, NULL) == 0);
    CHECK(mprotect(trap, 1, PROT_NONE) == 0);
}

void interrupt_accumulate(farside_win_t *win, int target, void (*handler)(void))
{
    void *zeroes = mmap(NULL, TRAP_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(zeroes != MAP_FAILED);
    set_trap(zeroes, handler);
    OK(farside_accumulate(win, target, 0, zeroes, TRAP_BYTES / 8, FARSIDE_UINT64, FARSIDE_OP_SUM));
}
