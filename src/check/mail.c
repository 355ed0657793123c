#include "mail.h"

#include "base/list.h"

/* A sender waits for a rank to catch up after this much, which bounds what is queued. */
#define MOST_UNCONFIRMED (256 * FS_KIB)

/* Threads beyond this many share their counts, and so wait for each other's answers too. */
#define WAITERS 256

struct buffer {
    char *data;
    size_t bytes, capacity;
};

struct peer {
    struct fs_list in_unconfirmed;
    size_t unconfirmed;
    struct buffer incoming;
};

struct waiter {
    size_t expected;
    struct fs_answer answer;
};

static struct {
    fs_mail_reader *const *readers;
    struct peer *peers;
    struct fs_list unconfirmed;
    struct waiter waiters[WAITERS];
} mail;

static void append(struct buffer *buffer, const void *data, size_t bytes)
{
    if (bytes > buffer->capacity - buffer->bytes) {
        buffer->capacity = 2 * (buffer->bytes + bytes);
        buffer->data = fs_check_resize(buffer->data, buffer->capacity, 1);
    }
    if (bytes > 0)
        memcpy(buffer->data + buffer->bytes, data, bytes);
    buffer->bytes += bytes;
}

void fs_mail_open(fs_mail_reader *const *readers)
{
    mail.readers = readers;
    mail.peers = fs_check_allocate((size_t)fs_host->ranks, sizeof *mail.peers);
    fs_list_init(&mail.unconfirmed);
}

void fs_mail_close(void)
{
    for (int rank = 0; rank < fs_host->ranks; rank++)
        free(mail.peers[rank].incoming.data);
    free(mail.peers);
    memset(&mail, 0, sizeof mail);
}

/* ---- Waiting -------------------------------------------------------------------------------- */

static uint32_t own_waiter(void)
{
    static _Thread_local uint32_t own;
    static uint32_t threads;
    if (own == 0)
        own = ++threads;
    return own % WAITERS;
}

uint32_t fs_mail_expect(void)
{
    mail.waiters[own_waiter()].expected++;
    return own_waiter();
}

bool fs_mail_answer(uint32_t waiter, struct fs_answer answer)
{
    if (waiter >= WAITERS || mail.waiters[waiter].expected == 0)
        return false;
    struct fs_answer *all = &mail.waiters[waiter].answer;
    mail.waiters[waiter].expected--;
    all->has_news |= answer.has_news;
    all->own_time = fs_max(all->own_time, answer.own_time);
    return true;
}

bool fs_mail_swap_news(bool has_news)
{
    struct fs_answer *answer = &mail.waiters[own_waiter()].answer;
    const bool had_news = answer->has_news;
    answer->has_news = has_news;
    return had_news;
}

static bool is_answered(void)
{
    return mail.waiters[own_waiter()].expected == 0;
}

struct fs_answer fs_mail_settle(void)
{
    struct waiter *waiter = &mail.waiters[own_waiter()];
    if (!is_answered())
        fs_host->wait(is_answered);
    const struct fs_answer answer = waiter->answer;
    waiter->answer = (struct fs_answer){0};
    return answer;
}

/* ---- Sending and receiving ------------------------------------------------------------------ */

static bool read_message(int source, const char *data, size_t bytes)
{
    uint32_t waiter = 0;
    const enum fs_mail_kind kind = bytes > 0 ? (unsigned char)*data : FS_MAIL_KINDS;
    if (kind != FS_MAIL_PING && kind != FS_MAIL_PONG)
        return kind < FS_MAIL_KINDS && mail.readers[kind](source, data + 1, bytes - 1);
    if (bytes != 1 + sizeof waiter)
        return false;

    memcpy(&waiter, data + 1, sizeof waiter);
    if (kind == FS_MAIL_PONG)
        return fs_mail_answer(waiter, (struct fs_answer){0});
    fs_mail_send(source, FS_MAIL_PONG, &waiter, sizeof waiter, NULL, 0);
    return true;
}

/* Pings and answers need no confirming, since some thread waits for each. */
static void count_unconfirmed(int rank, enum fs_mail_kind kind, size_t bytes)
{
    struct peer *peer = &mail.peers[rank];
    if (kind == FS_MAIL_PING || kind == FS_MAIL_PONG || kind == FS_MAIL_ACQUIRE ||
        kind == FS_MAIL_GRANT)
        return;
    if (peer->unconfirmed == 0)
        fs_list_append(&mail.unconfirmed, &peer->in_unconfirmed);
    peer->unconfirmed += bytes;
    if (peer->unconfirmed > MOST_UNCONFIRMED)
        fs_mail_confirm(rank);
}

void fs_mail_send(int rank, enum fs_mail_kind kind, const void *head, size_t head_bytes,
                  const void *rest, size_t rest_bytes)
{
    char few[512];
    const size_t bytes = 1 + head_bytes + rest_bytes;
    char *message = bytes <= sizeof few ? few : fs_check_allocate(bytes, 1);
    *message = (char)kind;
    memcpy(message + 1, head, head_bytes);
    if (rest_bytes > 0)
        memcpy(message + 1 + head_bytes, rest, rest_bytes);

    if (rank == fs_host->rank) {
        read_message(rank, message, bytes);
    } else {
        fs_host->post(rank, message, bytes);
        count_unconfirmed(rank, kind, bytes);
    }
    if (message != few)
        free(message);
}

bool fs_mail_receive(int rank, const void *data, size_t bytes, bool is_last)
{
    struct buffer *incoming = &mail.peers[rank].incoming;
    if (is_last && incoming->bytes == 0)
        return read_message(rank, data, bytes);
    append(incoming, data, bytes);
    if (!is_last)
        return true;

    const bool is_sound = read_message(rank, incoming->data, incoming->bytes);
    free(incoming->data);
    *incoming = (struct buffer){0};
    return is_sound;
}

void fs_mail_confirm(int rank)
{
    struct peer *peer = &mail.peers[rank];
    if (peer->unconfirmed == 0)
        return;
    peer->unconfirmed = 0;
    fs_list_remove(&peer->in_unconfirmed);
    fs_mail_send(rank, FS_MAIL_PING, &(uint32_t){fs_mail_expect()}, sizeof(uint32_t), NULL, 0);
}

void fs_mail_confirm_all(void)
{
    FS_LIST_EACH (node, &mail.unconfirmed)
        fs_mail_confirm((int)(FS_CONTAINER_OF(node, struct peer, in_unconfirmed) - mail.peers));
}
