#include "bank.h"

#include <inttypes.h>
#include <sched.h>

#include "locks.h"

#define MOST_PARTIES 4
#define ACCOUNT_WORDS 3
#define ACCOUNT_BYTES (ACCOUNT_WORDS * WORD_BYTES)

_Static_assert(OPENED == 0 && CLOSED == ACCOUNT_WORDS - 1, "The account starts the segment.");

/* The words come from an actor, so that they are sealed if a call fails. */
static uint64_t *begin_visit(struct program *program, const char *verb, struct place place)
{
    begin_access(verb, &program->windows[place.window], place.target, 0, ACCOUNT_BYTES);
    return (uint64_t *)take_buffer(&program->actors[0], ACCOUNT_BYTES, WORD_BYTES);
}

/* Returns the account's address if this visit is to use loads and stores, and otherwise null. */
static volatile uint64_t *pick_address(struct program *program, const struct locks *locks,
                                       struct place place)
{
    const struct window *window = &program->windows[place.window];
    if (!is_loadable(window, place.target) || !covers_loads(program, locks, place) ||
        one_in(&program->own, 2))
        return NULL;
    MUST(farside_win_sync(window->handle));
    return (volatile uint64_t *)window->segments[place.target].base;
}

/* The rank yields in mid-update, to give a reader that should be locked out time to look. */
static void update_by_stores(volatile uint64_t *account, const uint64_t *changes)
{
    for (int word = 0; word < ACCOUNT_WORDS; word++) {
        const uint64_t old = account[word];
        sched_yield();
        account[word] = old + changes[word];
    }
}

static void update_by_accumulates(const struct window *window, int target, const uint64_t *changes)
{
    for (size_t word = 0; word < ACCOUNT_WORDS; word++)
        MUST(farside_accumulate(window->handle, target,
                                displacement(window, target, word * WORD_BYTES), &changes[word], 1,
                                FARSIDE_UINT64, FARSIDE_OP_SUM));
}

/* This loses an update unless the lock keeps all other writers out. */
static void update_by_get_and_put(const struct window *window, int target, const uint64_t *changes,
                                  uint64_t *copy)
{
    const uint64_t disp = displacement(window, target, 0);
    MUST(farside_get(window->handle, target, disp, copy, ACCOUNT_BYTES));
    MUST(farside_win_flush_local(window->handle, target));
    for (int word = 0; word < ACCOUNT_WORDS; word++)
        copy[word] += changes[word];
    MUST(farside_put(window->handle, target, disp, copy, ACCOUNT_BYTES));
}

static void pay(struct program *program, const struct locks *locks, struct place place,
                uint64_t amount)
{
    const struct window *window = &program->windows[place.window];
    uint64_t *changes = begin_visit(program, "payment", place);
    changes[OPENED] = changes[CLOSED] = 1;
    changes[BALANCE] = amount;
    for (int word = 0; word < ACCOUNT_WORDS; word++)
        atomic_fetch_add(&window->segments[place.target].shadow->words[word], changes[word]);

    volatile uint64_t *account = pick_address(program, locks, place);
    if (account != NULL)
        update_by_stores(account, changes);
    else if (one_in(&program->own, 4))
        update_by_get_and_put(window, place.target, changes,
                              begin_visit(program, "payment", place));
    else
        update_by_accumulates(window, place.target, changes);
}

/* The last party pays for the others, so a lone party pays nothing. */
static void transfer(struct program *program, int most_parties)
{
    struct locks locks = {.kind = WRITING};
    uint64_t paid = 0;
    pick_places(program, 0, program->window_count - 1, most_parties, &locks);
    take_locks(program, &locks);
    for (int i = 0; i < locks.count; i++) {
        const uint64_t amount = i < locks.count - 1 ? roll(&program->own) : -paid;
        pay(program, &locks, locks.places[i], amount);
        paid += amount;
    }
    release_locks(program, &locks);
}

static const uint64_t *read_account(struct program *program, const struct locks *locks,
                                    struct place place)
{
    const struct window *window = &program->windows[place.window];
    uint64_t *copy = begin_visit(program, "inspection", place);
    const volatile uint64_t *account = pick_address(program, locks, place);
    if (account == NULL) {
        MUST(farside_get(window->handle, place.target, displacement(window, place.target, 0), copy,
                         ACCOUNT_BYTES));
        return copy;
    }
    for (int word = 0; word < ACCOUNT_WORDS; word++)
        copy[word] = account[word];
    return copy;
}

static void inspect(struct program *program, enum phase phase)
{
    struct locks locks;
    const uint64_t *accounts[MOST_LOCKS];
    if (!pick_lock_all(program, phase, &locks) || one_in(&program->own, 2))
        locks.kind = READING;
    pick_all_places(program, 0, program->window_count - 1, &locks);
    const int count = locks.count;
    take_locks(program, &locks);
    for (int i = 0; i < count; i++)
        accounts[i] = read_account(program, &locks, locks.places[i]);
    release_locks(program, &locks);
    if (is_spoiled(program->is_doomed))
        return;

    uint64_t total = 0;
    for (int i = 0; i < count; i++) {
        if (accounts[i][OPENED] != accounts[i][CLOSED])
            report("under a shared lock, the account at target %d of window %d had %" PRIu64
                   " updates begun and %" PRIu64 " ended",
                   locks.places[i].target, locks.places[i].window, accounts[i][OPENED],
                   accounts[i][CLOSED]);
        total += accounts[i][BALANCE];
    }
    if (total != 0)
        report("under shared locks on all accounts, a transfer was half done");
}

void visit_bank(struct program *program, enum phase phase)
{
    if (one_in(&program->own, 4))
        inspect(program, phase);
    else
        transfer(program, phase == ORDERED_LOCKS ? MOST_PARTIES : 1);
    dismiss(program);
}
