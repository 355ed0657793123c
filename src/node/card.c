/*
 * Each rank has an entry in an extent of the node's file: a byte that is set last, and the card.
 * The extent is read and written by system calls. So a hole costs no memory, and a full machine
 * gives an error where a mapping would give a signal. Ranks that race write the same bytes.
 */
#include "node/card.h"

#include <unistd.h>

#include "base/error.h"
#include "boot/boot.h"
#include "node/extent.h"
#include "node/node.h"

void fs_card_init(struct fs_card *card)
{
    memset(card, 0, sizeof *card);
    card->bytes = offsetof(struct fs_card, text);
}

static size_t entry_bytes(void)
{
    return fs_node.header != NULL ? fs_node.header->card_entry_bytes : 0;
}

static off_t entry_of(int rank)
{
    return (off_t)(fs_node.header->cards + (size_t)rank * entry_bytes());
}

static bool load(int rank, struct fs_card *card)
{
    char is_there = 0;
    return entry_bytes() > 0 && pread(fs_node.fd, &is_there, 1, entry_of(rank)) == 1 && is_there &&
           pread(fs_node.fd, card, entry_bytes() - 1, entry_of(rank) + 1) >=
               (ssize_t)sizeof(uint32_t);
}

static bool store(int rank, const struct fs_card *card)
{
    return card->bytes < entry_bytes() &&
           (uint64_t)entry_of(rank) + entry_bytes() <= fs_extent_limit() &&
           pwrite(fs_node.fd, card, card->bytes, entry_of(rank) + 1) == (ssize_t)card->bytes &&
           pwrite(fs_node.fd, "\1", 1, entry_of(rank)) == 1;
}

static farside_status_t fetch(int rank, struct fs_card *card)
{
    const size_t head = offsetof(struct fs_card, text);
    const farside_status_t status = fs_boot_fetch(rank, card, sizeof *card);
    if (status != FARSIDE_OK)
        return status;

    bool is_sound = card->bytes >= head;
    for (size_t id = 0; id < FS_DRIVERS && is_sound; id++)
        is_sound = (size_t)card->ports[id].start + card->ports[id].bytes <= card->bytes - head;
    return is_sound ? FARSIDE_OK : fs_boot_mismatch(rank, card->bytes, head);
}

farside_status_t fs_cards_open(void)
{
    /* With a directory the others' lengths are a guess, and a card that is longer is not kept. */
    const size_t longest = fs_boot_longest_card() * (fs_boot_has_directory() ? 2 : 1);
    const size_t bytes = 1 + fs_min(longest, sizeof(struct fs_card));
    struct fs_extent extent;
    farside_status_t status =
        fs_extent_take((size_t)fs_job.ranks * bytes, fs_extent_limit(), &extent);
    if (status != FARSIDE_OK)
        return status;
    fs_node.header->cards = extent.offset;
    fs_node.header->card_entry_bytes = bytes;

    struct fs_card card;
    for (int rank = 0; !fs_boot_has_directory() && rank < fs_job.ranks && status == FARSIDE_OK;
         rank++) {
        status = fetch(rank, &card);
        if (status == FARSIDE_OK && !store(rank, &card))
            status = FS_FAIL_ERRNO("keep the ranks' addresses in shared memory");
    }
    return status;
}

farside_status_t fs_card_read(int rank, struct fs_card *card)
{
    if (load(rank, card))
        return FARSIDE_OK;
    const farside_status_t status = fetch(rank, card);
    if (status == FARSIDE_OK)
        store(rank, card);
    return status;
}
