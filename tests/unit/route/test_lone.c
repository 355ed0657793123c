/* The choice of the kernel for lone copies, against a model of what each way costs. */
#include "../check.h"
#include "route/lone.h"

#define MESSAGE_NS 20
#define KERNEL_NS 600
#define COLD_NS 3000 /* For the kernel's copy after a message. */
#define NEAR_NS 350
#define FAR_NS 1300
#define BUSY_NS 20000
#define COPIES 100000

struct model {
    struct fs_lone lone;
    bool is_warm;
};

/* What it costs to issue `copies` copies and complete them. */
static uint64_t run_batch(struct model *model, unsigned copies, uint64_t round_trip_ns)
{
    struct fs_lone *lone = &model->lone;
    uint64_t ns = 0;
    bool is_idle = true;
    for (; copies > 0; copies--) {
        const enum fs_lone_way way =
            lone->is_looking ? fs_lone_choose(lone, is_idle, true) : FS_LONE_MESSAGE;
        const uint64_t kernel_ns = model->is_warm ? KERNEL_NS : COLD_NS;
        if (way == FS_LONE_TIMED_KERNEL)
            fs_lone_report_kernel(lone, kernel_ns);
        model->is_warm = way != FS_LONE_MESSAGE;
        is_idle &= way != FS_LONE_MESSAGE;
        ns += way == FS_LONE_MESSAGE ? MESSAGE_NS : kernel_ns;
    }
    if (is_idle)
        return ns;
    if (lone->is_probing)
        fs_lone_report_probe(lone, round_trip_ns);
    else
        fs_lone_count_wait(lone);
    return ns + round_trip_ns;
}

static uint64_t mean_alone_ns(struct model *model, uint64_t round_trip_ns)
{
    uint64_t ns = 0;
    for (unsigned i = 0; i < COPIES; i++)
        ns += run_batch(model, 1, round_trip_ns);
    return ns / COPIES;
}

Test(lone, follows_the_quicker_way_as_that_changes)
{
    const uint64_t round_trips[] = {FAR_NS, NEAR_NS, BUSY_NS, NEAR_NS, FAR_NS};
    struct model model = {.lone.may_look = true};
    for (size_t i = 0; i < FS_COUNT_OF(round_trips); i++) {
        const uint64_t best = fs_min(round_trips[i] + MESSAGE_NS, KERNEL_NS);
        CHECK(mean_alone_ns(&model, round_trips[i]) < best + best / 20 + round_trips[i] / 100);
    }
}

Test(lone, never_gives_the_kernel_a_steady_batch)
{
    for (unsigned copies = 2; copies < 100; copies++) {
        struct model model = {.lone.may_look = true};
        for (unsigned i = 0; i < 4 * FS_LONE_WAITS_PER_LOOK; i++)
            CHECK(run_batch(&model, copies, BUSY_NS) == copies * MESSAGE_NS + BUSY_NS);
    }
}

Test(lone, a_batch_pays_for_no_more_copies_than_have_just_gone_alone)
{
    const unsigned batch = 1000;
    for (unsigned alone = 1; alone < 4 * FS_LONE_MOST_ALLOWANCE; alone++) {
        struct model model = {.lone.may_look = true};
        const uint64_t most = fs_min(alone + 2, FS_LONE_MOST_ALLOWANCE) * KERNEL_NS + COLD_NS;
        for (unsigned round = 0; round < FS_LONE_WAITS_PER_LOOK; round++) {
            for (unsigned i = 0; i < alone; i++)
                run_batch(&model, 1, FAR_NS);
            CHECK(run_batch(&model, batch, FAR_NS) <= batch * MESSAGE_NS + FAR_NS + most);
        }
    }
}

Test(lone, a_lane_that_may_not_look_sends_only_messages)
{
    CHECK(mean_alone_ns(&(struct model){0}, BUSY_NS) == MESSAGE_NS + BUSY_NS);
}
