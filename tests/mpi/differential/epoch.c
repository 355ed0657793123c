/*
 * A step of epochs: each rank fills its segment, operations run under one kind of synchronisation
 * while messages are under way, and each rank sees what has become of its segment.
 */
#include <sched.h>
#include <string.h>

#include "differential.h"

#define TRAFFIC_TAG 3

struct epoch {
    struct work work;
    MPI_Win win;
    uint64_t key;
    struct dice mine;
    int rounds;
    struct batch operations, traffic;
};

static bool accesses(const struct epoch *epoch, int round, int origin, int target)
{
    struct dice dice = dice_for(epoch->key + (uint64_t)round, origin, target);
    return !one_in(&dice, origin == target ? 2 : 6);
}

static void issue_to_all(struct epoch *epoch, int round)
{
    const struct window *window = epoch->work.window;
    for (int target = 0; target < window->ranks; target++) {
        if (accesses(epoch, round, window->rank, target))
            issue_operations(&epoch->work, &epoch->operations, &epoch->mine, target, false);
    }
}

static int maybe(struct dice *dice, int assertion)
{
    return one_in(dice, 2) ? assertion : 0;
}

static void run_fences(struct epoch *epoch)
{
    say(" fence");
    MPI_Win_fence(maybe(&plan, MPI_MODE_NOPRECEDE), epoch->win);
    for (int round = 0; round < epoch->rounds; round++) {
        issue_to_all(epoch, round);
        if (one_in(&plan, 4))
            run_collective(epoch->work.window->comm);
        int assertions = maybe(&epoch->mine, MPI_MODE_NOSTORE);
        if (round == epoch->rounds - 1) {
            assertions |= maybe(&epoch->mine, MPI_MODE_NOPUT);
            assertions |= maybe(&plan, MPI_MODE_NOSUCCEED);
        }
        MPI_Win_fence(assertions, epoch->win);
        batch_settle(&epoch->operations);
    }
}

static MPI_Group partners(const struct epoch *epoch, int round, bool as_origin)
{
    const struct window *window = epoch->work.window;
    int ranks[MAX_RANKS], count = 0;
    for (int other = window->ranks - 1; other >= 0; other--) {
        if (as_origin ? accesses(epoch, round, window->rank, other)
                      : accesses(epoch, round, other, window->rank))
            ranks[count++] = other;
    }
    MPI_Group all, group;
    MPI_Win_get_group(epoch->win, &all);
    MPI_Group_incl(all, count, ranks, &group);
    MPI_Group_free(&all);
    return group;
}

static void free_group(MPI_Group *group)
{
    if (*group != MPI_GROUP_EMPTY)
        MPI_Group_free(group);
}

static void run_posts(struct epoch *epoch)
{
    for (int round = 0; round < epoch->rounds; round++) {
        /* Open MPI's osc/sm hangs in unchecked posts and starts. */
        const bool is_fragile = tamed == FOR_OPENMPI && epoch->work.window->source == FROM_WINDOW;
        const int unchecked = maybe(&plan, is_fragile ? 0 : MPI_MODE_NOCHECK);
        MPI_Group origins = partners(epoch, round, false), targets = partners(epoch, round, true);
        say(" post%s", unchecked ? " unchecked" : "");
        MPI_Win_post(origins, unchecked, epoch->win);
        if (unchecked)
            MPI_Barrier(epoch->work.window->comm);
        MPI_Win_start(targets, unchecked, epoch->win);
        free_group(&origins);
        free_group(&targets);

        issue_to_all(epoch, round);
        MPI_Win_complete(epoch->win);
        batch_settle(&epoch->operations);
        if (one_in(&epoch->mine, 2)) {
            MPI_Win_wait(epoch->win);
            continue;
        }
        for (int done = false; !done; sched_yield())
            MPI_Win_test(epoch->win, &done);
    }
}

/* Rounds of operations on a locked target. The last may be left for the unlock to complete. */
static void access_locked(struct epoch *epoch, int target)
{
    struct dice *dice = &epoch->mine;
    for (int round = 0; round < epoch->rounds; round++) {
        struct batch batch = {0};
        const bool with_requests = one_in(dice, 2);
        issue_operations(&epoch->work, &batch, dice, target, with_requests);
        if (with_requests) {
            if (one_in(dice, 2))
                batch_merge(&batch, &epoch->traffic);
            batch_wait(&batch, dice);
            batch_settle(&batch);
        } else if (one_in(dice, 2) && !is_on_pt2pt(epoch->work.window)) {
            /* Open MPI's osc/pt2pt can hang in a local flush. */
            if (one_in(dice, 2))
                MPI_Win_flush_local(target, epoch->win);
            else
                MPI_Win_flush_local_all(epoch->win);
            batch_settle(&batch);
        }

        if (round == epoch->rounds - 1 && one_in(dice, 2))
            batch_merge(&epoch->operations, &batch);
        else if (one_in(dice, 2))
            MPI_Win_flush(target, epoch->win);
        else
            MPI_Win_flush_all(epoch->win);
        batch_settle(&batch);
    }
}

/* An update that only an exclusive lock makes atomic. */
static void increment(const struct window *window, int target)
{
    const MPI_Aint disp = displacement(window, target, cell_offset(GUARDED));
    int64_t value;
    MPI_Get(&value, 1, MPI_INT64_T, target, disp, 1, MPI_INT64_T, window->win);
    MPI_Win_flush(target, window->win);
    value++;
    sched_yield();
    MPI_Put(&value, 1, MPI_INT64_T, target, disp, 1, MPI_INT64_T, window->win);
    MPI_Win_flush_local(target, window->win);
}

static void lock_in_turn(struct epoch *epoch)
{
    const struct window *window = epoch->work.window;
    for (int target = 0; target < window->ranks; target++) {
        if (!accesses(epoch, 0, window->rank, target))
            continue;
        const bool is_exclusive = one_in(&epoch->mine, 2);
        say(" lock %s", is_exclusive ? "exclusive" : "shared");
        MPI_Win_lock(is_exclusive ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, target, 0, epoch->win);
        if (is_exclusive)
            increment(window, target);
        access_locked(epoch, target);
        MPI_Win_unlock(target, epoch->win);
        batch_settle(&epoch->operations);
    }
}

/* Each rank shares all targets, by one call or by one lock for each. */
static void lock_together(struct epoch *epoch)
{
    const struct window *window = epoch->work.window;
    /* Open MPI's osc/pt2pt hangs under unchecked locks, and MPICH in the next lock after one. */
    const int unchecked =
        maybe(&plan, is_on_pt2pt(window) || tamed == FOR_MPICH ? 0 : MPI_MODE_NOCHECK);
    const bool at_once = !one_in(&epoch->mine, 3);
    say(" %s%s", at_once ? "lock_all" : "lock each", unchecked ? " unchecked" : "");
    if (at_once)
        MPI_Win_lock_all(unchecked, epoch->win);
    for (int target = 0; target < window->ranks && !at_once; target++)
        MPI_Win_lock(MPI_LOCK_SHARED, target, unchecked, epoch->win);

    for (int target = 0; target < window->ranks; target++) {
        if (accesses(epoch, 0, window->rank, target))
            access_locked(epoch, target);
    }
    if (one_in(&plan, 3))
        run_collective(window->comm);

    if (at_once)
        MPI_Win_unlock_all(epoch->win);
    for (int target = 0; target < window->ranks && !at_once; target++)
        MPI_Win_unlock(target, epoch->win);
    batch_settle(&epoch->operations);
}

static void visit_segment(struct epoch *epoch, bool fills, bool needs_lock)
{
    const struct window *window = epoch->work.window;
    const struct element *element = &epoch->work.element;
    char *lanes = window->base + cell_offset(CELLS);
    const int count = (int)(window->bytes - cell_offset(CELLS)) / element->extent;
    if (needs_lock)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, window->rank, 0, epoch->win);
    if (fills) {
        memset(window->base, 0, cell_offset(CELLS));
        roll_values(&epoch->mine, element, lanes, count);
    } else {
        see(window->base, cell_offset(CELLS));
        see_values(element, lanes, count);
    }
    if (needs_lock)
        MPI_Win_unlock(window->rank, epoch->win);
}

static void see_races(const struct work *work)
{
    int64_t sum = 0;
    for (int i = 0; i < work->races; i++)
        sum += work->fetched[i];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT64_T, MPI_SUM, work->window->comm);
    see_value(sum);
}

void run_epoch(struct window *window)
{
    static void (*const kinds[])(struct epoch *) = {run_fences, run_posts, lock_in_turn,
                                                    lock_together, lock_together};
    const int active_kinds = 2;
    const int kind = roll(&plan, window->no_locks ? active_kinds : COUNT_OF(kinds));
    const bool is_passive = kind >= active_kinds;

    struct epoch epoch = {.work.window = window, .win = window->win, .key = roll_bits(&plan)};
    epoch.mine = dice_for(roll_bits(&plan), window->rank, 0);
    epoch.rounds = 1 + roll(&plan, MAX_ROUNDS);
    epoch.work.element = roll_element(&plan);
    /* Open MPI refuses to accumulate MPI_DOUBLE_INT. */
    while (tamed == FOR_OPENMPI && epoch.work.element.type == MPI_DOUBLE_INT)
        epoch.work.element = roll_element(&plan);
    epoch.work.reduction = roll_reduction(&plan, &epoch.work.element, false);
    say(" with %s", epoch.work.element.name);

    visit_segment(&epoch, true, is_passive);
    if (one_in(&plan, 2)) {
        say(" and messages");
        traffic_start(&epoch.traffic, window->comm, TRAFFIC_TAG);
    }
    if (is_passive)
        MPI_Barrier(window->comm);
    kinds[kind](&epoch);
    if (is_passive)
        MPI_Barrier(window->comm);
    visit_segment(&epoch, false, is_passive);

    batch_wait(&epoch.traffic, &epoch.mine);
    batch_settle(&epoch.traffic);
    see_races(&epoch.work);
}

void step_epoch(void)
{
    struct window *window = pick_window();
    if (window->flavor == MPI_WIN_FLAVOR_DYNAMIC && one_in(&plan, 3))
        window_reattach(window);
    run_epoch(window);
}
