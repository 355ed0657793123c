#include "node/cross.h"

#include <errno.h>
#include <limits.h>

#include "base/error.h"
#include "base/lock.h"
#include "node/bell.h"
#include "node/visit.h"

/* Longer than one turn of any polling loop, and short beside the copies in question. */
#define HEARTBEAT_NS 1500

/*
 * A look at the heartbeat takes a cache line from the neighbour, so it holds for a while. And one
 * poll that serves a burst of copies is long, so for a while more any beat since will do.
 */
#define TRUSTED_NS 20000
#define RECENT_NS 100000

static bool probe(const struct fs_member *member)
{
    uint64_t token = 0;
    struct iovec local = {&token, sizeof token};
    struct iovec remote = {(void *)(uintptr_t)member->token_address, sizeof token};

    /* A sandbox may allow one call and not the other, so write the same bytes back too. */
    return process_vm_readv(member->pid, &local, 1, &remote, 1, 0) == sizeof token &&
           token == member->token &&
           process_vm_writev(member->pid, &local, 1, &remote, 1, 0) == sizeof token;
}

bool fs_cross_allowed(int rank)
{
    const int member = fs_node.member_of[rank];
    atomic_schar *known = &fs_node.neighbours[member].may_cross;
    if (atomic_load_explicit(known, memory_order_relaxed) == 0)
        atomic_store_explicit(known, probe(fs_node_member(member)) ? 1 : -1, memory_order_relaxed);
    return atomic_load_explicit(known, memory_order_relaxed) > 0;
}

bool fs_cross_peer_is_idle(int rank, struct fs_pulse *pulse)
{
    if (fs_node.oversubscribed)
        return false;
    const uint64_t start = fs_now_ns();
    if (start - pulse->seen_ns < TRUSTED_NS)
        return true;

    /* Only a guess, so relaxed. */
    struct fs_member *member = fs_node_member(fs_node.member_of[rank]);
    if (atomic_load_explicit(&member->bell, memory_order_relaxed) & FS_BELL_ASLEEP)
        return true;

    const uint32_t before = start - pulse->seen_ns < RECENT_NS
                                ? pulse->beat
                                : atomic_load_explicit(&member->heartbeat, memory_order_relaxed);
    for (uint64_t now = start; now < start + HEARTBEAT_NS; now = fs_now_ns()) {
        const uint32_t beat = atomic_load_explicit(&member->heartbeat, memory_order_relaxed);
        if (beat != before) {
            *pulse = (struct fs_pulse){now, beat};
            return true;
        }
    }
    return false;
}

/* Each side stores its own word and then loads the other's, so all four are seq_cst. */
bool fs_cross_begin(struct fs_visitor *visitor, int rank)
{
    const int member = fs_node.member_of[rank];
    atomic_store_explicit(&visitor->copying, member + 1, memory_order_seq_cst);
    return atomic_load_explicit(&fs_node_member(member)->moves_pages, memory_order_seq_cst) == 0;
}

void fs_cross_end(struct fs_visitor *visitor)
{
    atomic_store_explicit(&visitor->copying, 0, memory_order_release);
}

static bool copies_here(const struct fs_member *member)
{
    return fs_visits_copy_with(member, fs_node_member(fs_node.own)) &&
           !fs_node_member_is_gone(member);
}

bool fs_cross_bar(uint64_t deadline_ns)
{
    atomic_store_explicit(&fs_node_member(fs_node.own)->moves_pages, 1, memory_order_seq_cst);
    for (int member = 0; member < fs_node.members; member++) {
        for (unsigned turn = 0; copies_here(fs_node_member(member)); turn++) {
            if (fs_now_ns() > deadline_ns)
                return false;
            fs_back_off(turn);
        }
    }
    return true;
}

void fs_cross_admit(void)
{
    /* Release pairs with fs_cross_begin(): the pages are in place. */
    atomic_store_explicit(&fs_node_member(fs_node.own)->moves_pages, 0, memory_order_release);
}

int fs_cross_try(int rank, bool write, struct iovec *local, struct iovec *remote, size_t count)
{
    pid_t pid = fs_node_member(fs_node.member_of[rank])->pid;

    /* One call moves at most 2 GiB in IOV_MAX entries, and stops early at a bad page. */
    for (size_t first = 0; first < count;) {
        size_t entries = fs_min(count - first, IOV_MAX);
        ssize_t moved = (write ? process_vm_writev : process_vm_readv)(pid, local + first, entries,
                                                                       remote + first, entries, 0);
        if (moved <= 0)
            return moved < 0 ? errno : EFAULT;

        size_t left = (size_t)moved;
        for (; first < count && left >= local[first].iov_len; first++)
            left -= local[first].iov_len;
        if (first < count) {
            size_t rest = local[first].iov_len - left;
            local[first] = (struct iovec){(char *)local[first].iov_base + left, rest};
            remote[first] = (struct iovec){(char *)remote[first].iov_base + left, rest};
        }
    }
    return 0;
}

bool fs_cross_try_block(struct fs_visitor *visitor, int rank, bool write, struct iovec local,
                        struct iovec remote)
{
    const bool is_copied =
        fs_cross_begin(visitor, rank) && fs_cross_try(rank, write, &local, &remote, 1) == 0;
    fs_cross_end(visitor);
    return is_copied;
}

farside_status_t fs_cross_copy(int rank, bool write, struct iovec *local, struct iovec *remote,
                               size_t count)
{
    errno = fs_cross_try(rank, write, local, remote, count);
    if (errno == ESRCH)
        return FS_FAIL(FARSIDE_ERR_PEER_FAILED, "rank %d has died", rank);
    return errno == 0 ? FARSIDE_OK
                      : FS_FAIL_ERRNO(write ? "write to a neighbour's window"
                                            : "read from a neighbour's window");
}
