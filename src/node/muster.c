#include "node/muster.h"

#include "base/error.h"
#include "boot/boot.h"
#include "node/bell.h"
#include "node/card.h"
#include "node/handover.h"

/* The words are sequentially consistent, which is the fence that the bell needs. */
#define SC memory_order_seq_cst

/* Waits until a word is set, or its writer has left, and gives what the word is then. */
static farside_status_t await(_Atomic uint32_t *word, int writer, bool (*has_left)(uint64_t token),
                              uint32_t *value)
{
    const uint64_t start = fs_now_ns();
    struct fs_card card;
    farside_status_t status = fs_card_read(fs_node.rank_of[writer], &card);
    bool is_over = status == FARSIDE_OK && !card.is_ready;
    for (bool warned = false; status == FARSIDE_OK;) {
        const uint32_t ticket = fs_bell_prepare();
        *value = atomic_load_explicit(word, SC);
        if (*value != 0 || is_over)
            break;
        if (!fs_bell_sleep(ticket, FS_HANDOVER_LOOK_MS * UINT64_C(1000000))) {
            is_over = has_left(card.token);
            status = fs_boot_check_wait(fs_now_ns() - start, &warned);
        }
    }
    return status;
}

farside_status_t fs_muster_report(enum fs_verdict *verdict)
{
    atomic_store_explicit(&fs_node_member(fs_node.own)->is_ready, 1, SC);
    fs_bell_ring(fs_node_member(0));

    uint32_t said = 0;
    const farside_status_t status = await(&fs_node.header->verdict, 0, fs_bell_is_abandoned, &said);
    *verdict = (enum fs_verdict)said;
    if (status == FARSIDE_OK && said != FS_VERDICT_GO && said != FS_VERDICT_AGAIN)
        return FS_FAIL(FARSIDE_ERR_PEER_FAILED, "rank %d, which speaks for this node, %s",
                       fs_node.leader,
                       said == 0 ? "has died" : "could not hear from all other nodes");
    return status;
}

farside_status_t fs_muster_collect(bool *all_are_ready)
{
    farside_status_t status = FARSIDE_OK;
    uint32_t is_ready = 1;
    for (int member = 1; member < fs_node.members && is_ready && status == FARSIDE_OK; member++)
        status =
            await(&fs_node_member(member)->is_ready, member, fs_handover_has_stopped, &is_ready);
    *all_are_ready = status == FARSIDE_OK && is_ready;
    return status;
}

void fs_muster_announce(enum fs_verdict verdict)
{
    atomic_store_explicit(&fs_node.header->verdict, verdict, SC);
    for (int member = 1; member < fs_node.members; member++)
        fs_bell_ring(fs_node_member(member));
}
