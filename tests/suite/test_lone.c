/* Short copies that are each waited for alone, which may go by the kernel to private memory. */
#include <errno.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "harness/statistics.h"
#include "harness/suite.h"

#define MOST_BYTES (2 * KIB)
#define WINDOW_BYTES (8 * KIB)

/* `model` is what the right neighbour holds. The copy has at least `least` bytes. */
static void copy_alone(const struct window *w, struct dice *dice, unsigned char *model,
                       size_t least)
{
    const size_t bytes = least + roll_below(dice, (MOST_BYTES >> roll_below(dice, 7)) - least + 1);
    const size_t offset = roll_below(dice, w->bytes - bytes + 1);
    const uint64_t disp = at(w, w->right, offset);
    unsigned char found[MOST_BYTES];
    farside_request_t *request = NULL;
    const farside_layout_t layout = farside_layout(bytes, FARSIDE_BYTE);
    const size_t kind = roll_below(dice, 3);
    if (kind == 0) {
        roll_bytes(dice, model + offset, bytes);
        MUST(farside_put(w->win, w->right, disp, model + offset, bytes));
        MUST(farside_win_flush(w->win, w->right));
        return;
    }
    MUST(farside_get_typed(w->win, w->right, disp, layout, found, layout,
                           kind == 1 ? &request : NULL));
    MUST(kind == 1 ? farside_request_wait(&request) : farside_win_flush_local(w->win, w->right));
    CHECK_BYTES(found, model + offset, bytes);
}

/* The get has only an order between it and the message that it must see. */
static void replace_and_get_in_order(const struct window *w, struct dice *dice,
                                     unsigned char *model)
{
    unsigned char found[4 * WORD];
    const uint64_t disp = at(w, w->right, 0);
    roll_bytes(dice, model, sizeof found);
    MUST(farside_accumulate(w->win, w->right, disp, model, sizeof found, FARSIDE_BYTE,
                            FARSIDE_OP_REPLACE));
    MUST(farside_win_order(w->win, w->right));
    MUST(farside_get(w->win, w->right, disp, found, sizeof found));
    MUST(farside_win_flush(w->win, w->right));
    CHECK_BYTES(found, model, sizeof found);
}

WINDOW_CASE(lone_copies_keep_their_place_among_messages, .flavors = ON_MALLOC | DYNAMIC,
            .bytes = WINDOW_BYTES)
{
    unsigned char model[WINDOW_BYTES] = {0};
    struct dice dice = dice_for(w->rank);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t round = 0; round < scaled(w, 100); round++) {
        for (size_t left = roll_below(&dice, 80); left > 0; left--)
            copy_alone(w, &dice, model, round % 2 == 0 ? 1 : WORD + 1);
        replace_and_get_in_order(w, &dice, model);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
}

static void refuse_kernel_copies(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EFAULT),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    apply_filter(steps, COUNT_OF(steps));
}

/*
 * It is for a launch with FARSIDE_CROSS_MEMORY=always. The kernel takes nearly all of the first
 * copies. It refuses the last, as it would for a device's mapping, and those take a packet each.
 */
CASE(lone_copies_go_by_the_kernel_until_it_refuses, .needs = NEEDS_OWN_LAUNCH, .ranks = 2,
     .prepare = ask_for_exact_packets)
{
    const int64_t copied = 5000, refused = 500;
    struct window *windows[] = {window_open((struct window_spec){ON_MALLOC, .bytes = WINDOW_BYTES}),
                                window_open((struct window_spec){DYNAMIC, .bytes = WINDOW_BYTES})};
    unsigned char models[COUNT_OF(windows)][WINDOW_BYTES] = {0};
    struct dice dice = dice_for(0);
    for (size_t i = 0; i < COUNT_OF(windows); i++)
        epoch_open(windows[i], EPOCH_LOCK_ALL);
    for (int64_t done = 0; suite.rank == 0 && done < copied + refused; done++) {
        const size_t i = (size_t)done % COUNT_OF(windows);
        if (done == copied)
            refuse_kernel_copies();
        copy_alone(windows[i], &dice, models[i], WORD + 1);
    }
    for (size_t i = 0; i < COUNT_OF(windows); i++) {
        epoch_close(windows[i], EPOCH_LOCK_ALL);
        window_close(windows[i]);
    }

    const int64_t packets = finalize_and_count_packets();
    if (suite.rank == 0)
        CHECK_THAT(packets > refused && packets < refused + copied / 10, "it sent %lld packets",
                   (long long)packets);
}

/* It is for the same launch. Rank 1 is asleep in each fence, so the put is still on its way. */
CASE(a_lone_get_stays_behind_the_fence_of_another_window, .needs = NEEDS_OWN_LAUNCH, .ranks = 2)
{
    struct window *w = window_open((struct window_spec){ON_MALLOC, .bytes = WINDOW_BYTES});
    farside_win_t *fenced;
    MUST(farside_win_create(w->team, w->data, w->bytes, 1, NULL, &fenced));
    const pid_t target = thread_of(1);
    epoch_open(w, EPOCH_LOCK_ALL);
    MUST(farside_win_fence(fenced, 0));
    for (int64_t round = 1; round <= 20; round++) {
        int64_t words[2] = {round, round}, found[2];
        for (int i = 0; w->rank == 0 && i < 100 + round; i++) {
            MUST(farside_get(w->win, 1, 0, found, sizeof found));
            MUST(farside_win_flush(w->win, 1));
        }
        if (w->rank == 0) {
            await_sleep(target);
            MUST(farside_put(fenced, 1, 0, words, sizeof words));
        }
        MUST(farside_win_fence(fenced, 0));
        if (w->rank == 0) {
            MUST(farside_get(w->win, 1, 0, found, sizeof found));
            MUST(farside_win_flush(w->win, 1));
            CHECK_EACH_WORD(found, round, COUNT_OF(found));
        }
    }
    MUST(farside_win_fence(fenced, FARSIDE_MODE_NOSUCCEED));
    MUST(farside_win_free(fenced));
    epoch_close(w, EPOCH_LOCK_ALL);
    window_close(w);
}

/* The pages and the kernel take turns at first. Later, one rank's reads are refused. */
CASE(long_collectives_go_on_when_the_kernel_refuses, .needs = NEEDS_OWN_LAUNCH, .ranks = 2)
{
    const size_t ranks = (size_t)suite.ranks, own = (size_t)suite.rank;
    const size_t part = (ranks == 2 ? 17 * MIB : 300 * KIB) + 1; /* Two direct rounds, or one. */
    unsigned char *source = new_zeroed(ranks * part), *result = new_zeroed(ranks * part);
    farside_team_t *teams[3];
    for (size_t i = 0; i < COUNT_OF(teams); i++)
        MUST(farside_team_split(suite.world, 0, suite.rank, &teams[i]));

    /* Each pattern has a team of its own, since a team shuns the kernel after a refusal. */
    for (size_t round = 0; round < 8; round++) {
        if (round == 5 && own == ranks - 1)
            refuse_kernel_copies();
        for (size_t rank = 0; rank < ranks; rank++)
            fill(source + rank * part, part, (round * ranks + own) * ranks + rank);

        MUST(farside_team_alltoall(teams[0], source, part, result));
        for (size_t rank = 0; rank < ranks; rank++)
            CHECK_FILLED(result + rank * part, part, (round * ranks + rank) * ranks + own);
        MUST(farside_team_allgather(teams[1], source, part, result));
        for (size_t rank = 0; rank < ranks; rank++)
            CHECK_FILLED(result + rank * part, part, (round * ranks + rank) * ranks);
        MUST(farside_team_broadcast(teams[2], 0, source, part));
        CHECK_FILLED(source, part, round * ranks * ranks);
    }
    for (size_t i = 0; i < COUNT_OF(teams); i++)
        MUST(farside_team_free(teams[i]));
    free(source);
    free(result);
}
