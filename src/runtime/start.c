/*
 * Start-up. Each rank opens what it can alone, hands in its card, joins its node, and then learns
 * whether all others have got as far.
 *
 * The first attempt supposes that the ranks are alike, and that those on a host share memory. Under
 * a launcher with a directory it takes one exchange, and a rank reads the cards of its own host and
 * of O(log P) other ranks. If any rank fails or is unlike rank 0, all learn of that, and meet at
 * the launcher to hear its error. If there is none, they make a second, thorough attempt, which
 * supposes nothing and costs O(P) on each rank.
 */
#include "am/am.h"
#include "base/trace.h"
#include "boot/boot.h"
#include "boot/placement.h"
#include "device/kinds.h"
#include "global/global.h"
#include "link/farewell.h"
#include "link/liveness.h"
#include "link/notice.h"
#include "link/receive.h"
#include "link/thread.h"
#include "memory/heap.h"
#include "node/handover.h"
#include "node/muster.h"
#include "node/visit.h"
#include "rma/rma.h"
#include "route/route.h"
#include "runtime/host.h"
#include "runtime/layers.h"

/* Only a thorough attempt that cannot pass a node's file to some rank needs another after it. */
#define MOST_ATTEMPTS 3

struct attempt {
    const farside_init_options_t *options;
    bool is_thorough;
    bool is_apart;         /* This rank is to be a node of its own. */
    struct fs_error error; /* This rank's own. It is held back until the ranks can agree on it. */
    bool is_fit;           /* Its card lets others count on it in the agreement. */
    bool is_ready;
    struct fs_card card;
};

/* Returns whether the attempt has had no error so far. */
static bool goes_on(struct attempt *attempt, farside_status_t status)
{
    if (status != FARSIDE_OK)
        fs_error_keep(&attempt->error, status, "%s", farside_last_error());
    return attempt->error.status == FARSIDE_OK;
}

static bool trusts_launcher(const struct attempt *attempt)
{
    return !attempt->is_thorough && fs_boot_has_directory();
}

/* ---- Before the exchange -------------------------------------------------------------------- */

static farside_status_t open_alone(const struct attempt *attempt)
{
    fs_notices_setup();
    fs_failures_hush(true);
    fs_rma_open(attempt->options->thread_level == FARSIDE_THREAD_MULTIPLE);
    farside_status_t status = fs_trace_open(fs_job.rank);
    if (status == FARSIDE_OK)
        status = fs_topology_open();
    if (status == FARSIDE_OK)
        status = fs_placement_open();
    if (status == FARSIDE_OK)
        status = fs_failures_open();
    if (status == FARSIDE_OK)
        status = fs_farewell_open();
    if (status == FARSIDE_OK)
        status = fs_visits_open();
    return status == FARSIDE_OK ? fs_contexts_open() : status;
}

static farside_status_t open_in_place(struct attempt *attempt)
{
    const struct fs_receiver receiver = fs_receiver_for(fs_home());
    fs_messages_open();
    farside_status_t status = fs_node_prepare(&attempt->card);
    if (status == FARSIDE_OK)
        status = fs_teams_open();
    if (status != FARSIDE_OK)
        return status;
    return fs_transport_prepare(attempt->is_thorough, &receiver, fs_home()->ports, &attempt->card);
}

/* It fails only if the launcher does. */
static farside_status_t hand_in_card(struct attempt *attempt)
{
    struct fs_card *card = &attempt->card;
    bool is_placed = attempt->error.status == FARSIDE_OK && goes_on(attempt, open_alone(attempt));
    fs_card_init(card);
    card->group = fs_node_group(attempt->is_apart);
    if (trusts_launcher(attempt)) {
        is_placed = is_placed && fs_placement_ask(attempt->is_apart);
    } else {
        const farside_status_t status = fs_placement_gather(fs_topology_host(), card->group);
        if (status != FARSIDE_OK)
            return status;
    }

    if (!is_placed || !goes_on(attempt, open_in_place(attempt)))
        fs_card_init(card);
    return fs_boot_exchange(card, sizeof *card);
}

/* ---- After the exchange --------------------------------------------------------------------- */

static farside_status_t check_fit(int rank, bool *is_fit)
{
    struct fs_card card;
    farside_status_t status = fs_card_read(0, &card);
    *is_fit = status == FARSIDE_OK && card.is_ready;
    if (!*is_fit)
        return status;

    const uint64_t network = card.network;
    status = fs_card_read(rank, &card);
    *is_fit = status == FARSIDE_OK && card.is_ready && card.network == network;
    return status;
}

/* Enough for this rank to use the network, whatever fails later. */
static farside_status_t open_network(struct attempt *attempt)
{
    struct fs_card first;
    const farside_status_t status = fs_card_read(0, &first);
    if (status != FARSIDE_OK || !first.is_ready ||
        (!attempt->is_thorough && first.network != attempt->card.network))
        return status;
    fs_transport.key = first.key;
    attempt->is_fit = true;
    return fs_transport_choose(attempt->is_thorough, &attempt->card, fs_home()->ports);
}

static farside_status_t open_on_node(struct attempt *attempt)
{
    enum fs_joining outcome;
    farside_status_t status = fs_node_join(&attempt->card, &outcome);
    attempt->is_apart |= outcome == FS_CUT_OFF;
    if (status != FARSIDE_OK || outcome != FS_JOINED)
        return status;

    const struct fs_receiver receiver = fs_receiver_for(fs_home());
    _Static_assert(FS_LINES_PER_MEMBER >= FS_LOCKS_PER_SPLIT, "even one member has enough");
    fs_atomic_setup(fs_job.rank, fs_liveness_holder);
    fs_line_locks_setup(fs_node_lines(), (size_t)fs_node.members * FS_LINES_PER_MEMBER);
    status = fs_transport_open_shm(&receiver, fs_home()->ports);
    if (status == FARSIDE_OK)
        status = fs_heap_open();
    if (status == FARSIDE_OK && fs_transport.networked)
        status = fs_thread_start();
    attempt->is_ready = status == FARSIDE_OK;
    return status;
}

/* ---- The agreement -------------------------------------------------------------------------- */

/*
 * No rank waits for one that is not fit, or for a member that has stopped listening. A rank that
 * fails in here closes its ports next, which fails those that wait for it. So all end up not ready.
 */
static bool agree_without_launcher(const struct attempt *attempt)
{
    if (!attempt->is_fit || fs_node.own != 0)
        return attempt->is_ready && fs_muster_report();

    const bool all_are_ready =
        fs_teams_agree_to_start(check_fit, attempt->is_ready && fs_muster_collect());
    fs_muster_announce(all_are_ready);
    return all_are_ready;
}

static farside_status_t agree_at_launcher(const struct attempt *attempt, bool *all_are_ready)
{
    void *all;
    const farside_status_t status = fs_boot_gather_short(&attempt->is_ready, sizeof(bool), &all);
    *all_are_ready = status == FARSIDE_OK && memchr(all, false, (size_t)fs_job.ranks) == NULL;
    return status;
}

static farside_status_t try_to_start(struct attempt *attempt, bool *has_started)
{
    attempt->is_fit = attempt->is_ready = *has_started = false;
    farside_status_t status = hand_in_card(attempt);
    if (status != FARSIDE_OK)
        return status;

    if (attempt->card.is_ready && goes_on(attempt, open_network(attempt)) && attempt->is_fit)
        goes_on(attempt, open_on_node(attempt));
    if (!attempt->is_ready)
        fs_handover_stop();
    if (trusts_launcher(attempt)) {
        const bool muted = fs_error_mute(true);
        *has_started = agree_without_launcher(attempt);
        fs_error_mute(muted);
    } else {
        status = agree_at_launcher(attempt, has_started);
    }
    fs_handover_stop();
    if (status != FARSIDE_OK || *has_started)
        return status;

    fs_layers_close_lower(false);
    if (attempt->error.status != FARSIDE_OK)
        fs_error_restore(attempt->error.text);
    return fs_boot_agree(attempt->error.status);
}

static farside_status_t start(struct attempt *attempt)
{
    const bool has_shm = fs_settings.transport & 1U << FS_DRIVER_SHM;
    attempt->is_apart = !has_shm;
    for (int turn = 0; turn < MOST_ATTEMPTS; turn++) {
        bool has_started;
        attempt->is_thorough = turn > 0;
        const farside_status_t status = try_to_start(attempt, &has_started);
        if (status != FARSIDE_OK || has_started) {
            if (has_started && has_shm && attempt->is_apart)
                fs_log(FS_LOG_WARN, "the first rank of this host could not pass its shared memory "
                                    "here, so the other ranks on this host count as remote");
            return status;
        }
    }
    return fs_boot_agree(
        FS_FAIL(FARSIDE_ERR_SYSTEM, "the ranks of a host cannot pass their shared memory on"));
}

/* Those copy a buffer with the CPU, without a look at where it is. */
static void close_inline_paths(void)
{
    fs_routes_inspect_buffers();
    fs_global_inspect_buffers();
}

farside_status_t fs_layers_open(const farside_init_options_t *options)
{
    struct attempt attempt = {.options = options};
    goes_on(&attempt, fs_settings_load());
    farside_status_t status = fs_boot_open(options->bootstrap);
    if (status != FARSIDE_OK)
        return status;

    goes_on(&attempt, fs_check_open_module());
    atomic_store_explicit(&fs_calls_are_inspected, fs_checker != NULL, memory_order_relaxed);
    goes_on(&attempt, fs_kinds_open());
    fs_transport_expect_devices(
        (struct fs_services){.cuda_device_of = fs_devices_are_in_use() ? fs_cuda_device_of : NULL,
                             .copy_with_device = fs_copy_with_device});
    status = start(&attempt);
    fs_kinds_settle(close_inline_paths);
    if (status == FARSIDE_OK && fs_checker != NULL)
        status = fs_thread_start();
    if (status != FARSIDE_OK) {
        fs_layers_close_lower(false);
        fs_check_close_module();
        fs_boot_close();
        return status;
    }
    fs_boot_forget();
    fs_failures_hush(false);
    fs_liveness_begin();
    fs_transport_warn_of_tcp();
    return FARSIDE_OK;
}
