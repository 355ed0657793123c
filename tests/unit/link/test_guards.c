/* What a target does with stray and corrupt packets, and what its peers can make it keep. */
#include <criterion/redirect.h>

#include "../check.h"
#include "am/exchange.h"
#include "link/receive.h"
#include "route/types.h"
#include "window/window.h"

#define HANDLER 1
#define SEGMENT_BYTES (1 << 20)

static char segment[SEGMENT_BYTES];
static farside_win_t *win;
static size_t handled;

static void count_message(void *arg, const farside_message_t *unused)
{
    (void)arg, (void)unused;
    handled++;
}

/* This is a job of one rank, whose operations on itself go as messages. */
static void start(void)
{
    cr_redirect_stderr();
    clearenv();
    setenv("FARSIDE_RMA", "am", 1);
    setenv("FARSIDE_PROGRESS_THREAD", "0", 1);
    OK(farside_init(NULL));
    OK(farside_am_register(HANDLER, count_message, NULL, 0));
    OK(farside_win_create(farside_team_world(), segment, sizeof segment, 1, NULL, &win));
}

TestSuite(guards, .init = start, .timeout = 120);

static size_t count_warnings(const char *words)
{
    size_t found = 0;
    fclose(stderr);
    for (char line[512]; fgets(line, sizeof line, cr_get_redirected_stderr()) != NULL;)
        found += strstr(line, words) != NULL;
    return found;
}

/*
 * Delivers `count` copies of a message as the rank's next packet, without its last `cut` bytes and
 * with some bits of its key flipped. It returns how many have run.
 */
static size_t deliver(uint64_t flipped, const struct fs_record *record, size_t count, size_t cut)
{
    const struct fs_record_header header = {(uint32_t)record->bytes << 8 | record->kind,
                                            record->id};
    const size_t room = fs_record_room(record->bytes), start = sizeof(struct fs_packet_header);
    const size_t bytes = start + count * room - cut, before = handled;
    char *whole = must_allocate(1, bytes + cut), *packet = must_allocate(1, bytes);
    for (size_t i = 0; i < count; i++)
        memcpy(mempcpy(whole + start + i * room, &header, sizeof header), record->body,
               record->bytes);

    struct fs_context *home = fs_home();
    struct fs_link *link;
    fs_lock(&home->lock);
    OK(fs_link_to(home, 0, &link));
    *(struct fs_packet_header *)(void *)whole =
        (struct fs_packet_header){(fs_transport.key & ~FS_CONTEXT_MASK) ^ flipped, 0,
                                  flipped != 0 ? link->sent : link->sent++};
    fs_receiver_for(home).packet(home, memcpy(packet, whole, bytes), bytes);
    fs_unlock(&home->lock);
    free(whole);
    free(packet);

    do
        OK(farside_progress());
    while (home->handlers_due);
    return handled - before;
}

static const struct fs_record message = {FS_KIND_MESSAGE, HANDLER, 5, "words"};

Test(guards, every_bit_of_the_key_counts_and_only_the_first_stranger_gets_a_warning)
{
    for (int bit = 16; bit < 64; bit++)
        CHECK(deliver(UINT64_C(1) << bit, &message, 1, 0) == 0);
    CHECK(fs_home()->dropped == 48);
    CHECK(deliver(0, &message, 1, 0) == 1);
    CHECK(count_warnings("dropped a packet that is not from this job") == 1);
}

/* The last record may lack its 3 bytes of padding, and nothing more. */
Test(guards, a_run_of_twins_ends_with_its_packet_and_each_bad_one_is_counted)
{
    for (size_t count = 1; count < 3000; count = count * 3 + 1) {
        for (size_t cut = 0; cut < fs_record_room(message.bytes); cut++) {
            const uint64_t dropped = fs_home()->dropped;
            CHECK(deliver(0, &message, count, cut) == count - (cut > 3));
            CHECK(fs_home()->dropped == dropped + (cut > 3));
        }

        struct fs_record overlong = message;
        overlong.id = fs_message_id(HANDLER, message.bytes + 1);
        const uint64_t dropped = fs_home()->dropped;
        CHECK(deliver(0, &overlong, count, 0) == 0 && fs_home()->dropped == dropped + count);
    }
}

static bool lands(uint64_t window, uint64_t start, uint64_t span, uint64_t bytes)
{
    const struct fs_long_head head = {bytes, start, FS_FORM_LANDED, .span = {start, span},
                                      .window = window};
    const struct fs_record record = {FS_KIND_LONG_MESSAGE, HANDLER, sizeof head,
                                     (const char *)&head};
    return deliver(0, &record, 1, 0) == 1;
}

Test(guards, a_landed_message_runs_only_if_its_whole_payload_is_in_the_window)
{
    const uint64_t window = win->window->team.id, end = SEGMENT_BYTES;
    const uint64_t edges[] = {0, 1, 8, end - 8, end - 1, end, end + 1, INT64_MAX, UINT64_MAX - 7};
    fs_settings.log = FS_LOG_NONE; /* The pipe would fill. */
    for (size_t s = 0; s < FS_COUNT_OF(edges); s++) {
        for (size_t b = 1; b < FS_COUNT_OF(edges); b++) {
            const uint64_t start = edges[s], bytes = edges[b];
            CHECK(lands(window, start, bytes, bytes) == (start < end && bytes <= end - start));
            CHECK(!lands(window, start, bytes - 1, bytes));
        }
    }
    CHECK(!lands(window + 1, 0, 8, 8));
    CHECK(lands(window, 0, 8, 8));
}

/* Puts through a new type of scattered bytes, and returns the length of its description. */
static size_t put_scattered(uint64_t *state, size_t blocks)
{
    static const char source[SEGMENT_BYTES / 64];
    static int64_t disps[sizeof source];
    for (size_t i = 0; i < blocks; i++)
        disps[i] = (int64_t)(64 * i + random_below(state, 60));

    farside_type_t *type;
    size_t bytes;
    OK(farside_type_indexed_block(blocks, 1, disps, FARSIDE_BYTE, &type));
    OK(farside_type_commit(type));
    OK(farside_type_serialize(type, 0, NULL, &bytes));
    OK(farside_put_typed(win, 0, 0, farside_layout(1, type), source,
                         farside_layout(blocks, FARSIDE_BYTE), NULL));
    OK(farside_win_flush(win, 0));
    farside_type_free(type);
    return bytes;
}

Test(guards, a_target_keeps_few_of_an_origins_types)
{
    uint64_t state = 1;
    OK(farside_win_lock_all(win, 0));
    for (int i = 0; i < 2000; i++)
        CHECK(put_scattered(&state, 40) <= 16 * FS_KIB);
    for (int i = 0; i < 40; i++)
        CHECK(put_scattered(&state, SEGMENT_BYTES / 64) > 16 * FS_KIB);
    OK(farside_win_unlock_all(win));

    size_t kept[2] = {0}; /* The short ones, and the long ones. */
    fs_lock(&fs_home()->lock);
    for (uint32_t slot = FS_ELEMENTS; slot <= UINT16_MAX; slot++) {
        const farside_type_t *type = fs_types_find(fs_home()->links[0], slot);
        size_t bytes;
        if (type != NULL && farside_type_serialize(type, 0, NULL, &bytes) == FARSIDE_OK)
            kept[bytes > 16 * FS_KIB]++;
    }
    fs_unlock(&fs_home()->lock);
    CHECK(kept[0] == 128 && kept[1] == 4);
}
