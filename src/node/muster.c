#include "node/muster.h"

#include "boot/boot.h"
#include "node/bell.h"
#include "node/card.h"
#include "node/handover.h"

/* The words are sequentially consistent, which is the fence that the bell needs. */
#define SC memory_order_seq_cst

enum {
    YES = 1,
    NO
};

/* Waits until a word is set, or its writer has left, and returns whether it says yes. */
static bool says_yes(_Atomic uint32_t *word, int writer, bool (*has_left)(uint64_t token))
{
    const uint64_t start = fs_now_ns();
    struct fs_card card;
    bool is_over = fs_card_read(fs_node.rank_of[writer], &card) != FARSIDE_OK || !card.is_ready;
    for (bool warned = false;;) {
        const uint32_t ticket = fs_bell_prepare();
        const uint32_t said = atomic_load_explicit(word, SC);
        if (said != 0 || is_over)
            return said == YES;
        is_over = !fs_bell_sleep(ticket, FS_HANDOVER_LOOK_MS * UINT64_C(1000000)) &&
                  (has_left(card.token) ||
                   fs_boot_check_wait(fs_now_ns() - start, &warned) != FARSIDE_OK);
    }
}

bool fs_muster_report(void)
{
    atomic_store_explicit(&fs_node_member(fs_node.own)->is_ready, YES, SC);
    fs_bell_ring(fs_node_member(0));
    return says_yes(&fs_node.header->verdict, 0, fs_bell_is_abandoned);
}

bool fs_muster_collect(void)
{
    for (int member = 1; member < fs_node.members; member++) {
        if (!says_yes(&fs_node_member(member)->is_ready, member, fs_handover_has_stopped))
            return false;
    }
    return true;
}

void fs_muster_announce(bool all_are_ready)
{
    atomic_store_explicit(&fs_node.header->verdict, all_are_ready ? YES : NO, SC);
    for (int member = 1; member < fs_node.members; member++)
        fs_bell_ring(fs_node_member(member));
}
