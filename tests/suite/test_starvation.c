/*
 * Nobody starves. In each case a crowd keeps something busy without a break, and goes on until a
 * loner has had its turn. So a broken promise is a hang, and no clock is needed.
 */
#include "harness/suite.h"

/* ---- Locks ---------------------------------------------------------------------------------- */

enum claim {
    READ,
    WRITE,
    LAZY_ALL,
    EAGER_ALL
};

/* The words of the board, on rank 0 of a window of its own. */
enum {
    STEP, /* It is 2n + 1 once the crowd's turn n is asking, and 2n + 2 once that is in. */
    SERVED
};

struct contest {
    const struct window *w, *board;
    enum claim crowd, loner;
    int targets[2]; /* Of the crowd's two ranks. The loner's is the first. */
};

static void take(const struct window *w, enum claim claim, int target)
{
    if (claim == READ || claim == WRITE)
        MUST(farside_win_lock(w->win, target,
                              claim == READ ? FARSIDE_LOCK_SHARED : FARSIDE_LOCK_EXCLUSIVE, 0));
    else
        MUST(farside_win_lock_all(w->win, claim == EAGER_ALL ? FARSIDE_MODE_EAGER : 0));
    get_word(w, target, 0);
}

static void let_go(const struct window *w, enum claim claim, int target)
{
    MUST(claim == READ || claim == WRITE ? farside_win_unlock(w->win, target)
                                         : farside_win_unlock_all(w->win));
}

static int64_t read_board(const struct contest *contest, size_t word)
{
    return fetch_word(contest->board, 0, word, FARSIDE_OP_NO_OP, 0);
}

static void await_board(const struct contest *contest, int64_t step)
{
    while (read_board(contest, STEP) < step)
        yield_core();
}

/*
 * Two ranks take turns, hand over hand. Each keeps its lock until the other has asked, and then
 * until that is in too, or seems to be held back. So only fairness opens a gap between them.
 */
static void be_in_the_crowd(const struct contest *contest, int member)
{
    bool served = false;
    for (int64_t turn = member; !served; turn += 2) {
        await_board(contest, 2 * turn);
        fetch_word(contest->board, 0, STEP, FARSIDE_OP_SUM, 1);
        take(contest->w, contest->crowd, contest->targets[member]);
        served = read_board(contest, SERVED) != 0;
        fetch_word(contest->board, 0, STEP, FARSIDE_OP_SUM, 1);

        if (!served)
            await_board(contest, 2 * turn + 3);
        for (int look = 0; !served && look < 5 && read_board(contest, STEP) < 2 * turn + 4; look++)
            dawdle(100);
        let_go(contest->w, contest->crowd, contest->targets[member]);
    }
}

static void be_the_loner(const struct contest *contest)
{
    await_board(contest, 2);
    take(contest->w, contest->loner, contest->targets[0]);
    let_go(contest->w, contest->loner, contest->targets[0]);
    fetch_word(contest->board, 0, SERVED, FARSIDE_OP_SUM, 1);
}

/* The crowd is after rank 0, or if it is `spread`, after the loner's rank and the one beside it. */
static void outlast_a_crowd(const struct window *w, enum claim crowd, enum claim loner, bool spread)
{
    struct window *board =
        window_open((struct window_spec){.flavor = ALLOCATED, .team = w->team, .bytes = 2 * WORD});
    for (int lone_rank = 0; lone_rank < w->ranks; lone_rank += w->ranks - 1) {
        note("claims %d against %d, with rank %d as the loner", crowd, loner, lone_rank);
        const int beside = lone_rank == 0 ? 1 : lone_rank - 1;
        const int farthest = w->ranks - 1 - lone_rank;
        const struct contest contest = {
            w, board, crowd, loner, {spread ? lone_rank : 0, spread ? beside : 0}};
        memset(board->data, 0, board->bytes);
        epoch_open(board, EPOCH_LOCK_ALL);
        if (w->rank == lone_rank)
            be_the_loner(&contest);
        else if (w->rank == beside || w->rank == farthest)
            be_in_the_crowd(&contest, w->rank == beside);
        epoch_close(board, EPOCH_LOCK_ALL);
    }
    window_close(board);
}

WINDOW_CASE(readers_do_not_starve_a_writer, .ranks = 3)
{
    outlast_a_crowd(w, READ, WRITE, false);
}

WINDOW_CASE(lock_all_does_not_starve_a_writer, .ranks = 3)
{
    outlast_a_crowd(w, LAZY_ALL, WRITE, false);
    outlast_a_crowd(w, EAGER_ALL, WRITE, false);
}

WINDOW_CASE(writers_starve_no_one, .ranks = 3)
{
    for (enum claim loner = READ; loner <= EAGER_ALL; loner++)
        outlast_a_crowd(w, WRITE, loner, false);
}

WINDOW_CASE(writers_on_different_ranks_do_not_starve_an_eager_lock_all, .ranks = 3)
{
    outlast_a_crowd(w, WRITE, EAGER_ALL, true);
}

/* ---- Detaching ------------------------------------------------------------------------------ */

/*
 * The others stream long copies until rank 0 tells them to stop. Copies by RDMA outlast the call
 * that starts them, so there it takes many turns, of which luck could give only a few.
 */
CASE(copies_to_one_region_do_not_starve_the_detach_of_another, .ranks = 2)
{
    static int64_t idle_region;
    const size_t bytes = 512 * KIB;
    const size_t flag = bytes / WORD;
    const int turns = setting_is("FARSIDE_RMA", "native") ? 400 : 10;
    struct window *w = window_open((struct window_spec){.flavor = DYNAMIC, .bytes = bytes + WORD});
    int64_t *ones = new_words(bytes / WORD, 1);
    epoch_open(w, EPOCH_LOCK_ALL);
    if (w->rank == 0) {
        await_word(w, 0, 1);
        for (int turn = 0; turn < turns; turn++) {
            MUST(farside_win_attach(w->win, &idle_region, WORD));
            MUST(farside_progress());
            MUST(farside_win_detach(w->win, &idle_region));
        }
        for (int rank = 1; rank < w->ranks; rank++)
            fetch_word(w, rank, flag, FARSIDE_OP_SUM, 1);
    }
    while (w->rank != 0 && peek(w, flag) == 0) {
        MUST(farside_put(w->win, 0, at(w, 0, 0), ones, bytes));
        MUST(farside_progress());
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    free(ones);
    window_close(w);
}

/* ---- Flushing ------------------------------------------------------------------------------- */

#define FLUSHERS 4

static atomic_int crowd_rounds;
static atomic_bool loner_is_done;

static void add_everywhere(const struct window *w, int thread)
{
    for (int rank = 0; rank < w->ranks; rank++)
        add_one(w, rank, thread);
}

/* The crowd uses every kind of flush, and one of its threads issues many operations for each. */
static void flush_alone_or_in_the_crowd(const struct window *w, int thread)
{
    if (thread == 0) {
        while (crowd_rounds < FLUSHERS)
            yield_core();
        for (int turn = 0; turn < 4; turn++) {
            add_everywhere(w, thread);
            MUST(turn % 2 == 0 ? farside_win_flush_all(w->win)
                               : farside_win_flush_local_all(w->win));
        }
        loner_is_done = true;
    }
    for (int round = 0; !loner_is_done; round++, crowd_rounds++) {
        add_everywhere(w, thread);
        if (thread == 1)
            MUST(farside_win_flush_all(w->win));
        else if (thread == 2)
            MUST(farside_win_flush(w->win, round % w->ranks));
        else if (round % 64 == 0)
            MUST(farside_win_flush_local_all(w->win));
        yield_core();
    }
}

WINDOW_CASE(other_threads_do_not_starve_a_flush_all, .needs = NEEDS_THREADS)
{
    crowd_rounds = 0;
    loner_is_done = false;
    epoch_open(w, EPOCH_LOCK_ALL);
    if (w->rank == 0)
        run_threads(w, FLUSHERS, flush_alone_or_in_the_crowd);
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_EQ(w->words[0], 4);
}
