#include "node/visit.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"

#define SHARED_SLOT 0

/* No CPU holds a store back for anything like this long. */
#define DRAIN_NS 10000000

FS_THREAD_LOCAL struct fs_visitor *fs_own_visitor;

static struct {
    pthread_mutex_t mutex;                   /* Guards `owners`. */
    struct fs_visitor **owners[FS_VISITORS]; /* The `fs_own_visitor` of each slot's thread. */
    atomic_int free_count;                   /* Relaxed: it only saves a search. */
    pthread_mutex_t shared;
    pthread_key_t key; /* Frees a thread's slot when the thread ends. */
    bool has_key;
} slots = {.mutex = PTHREAD_MUTEX_INITIALIZER, .shared = PTHREAD_MUTEX_INITIALIZER};

static void free_slot(void *owner)
{
    pthread_mutex_lock(&slots.mutex);
    if (fs_own_visitor != NULL) {
        *(struct fs_visitor ***)owner = NULL;
        atomic_fetch_add_explicit(&slots.free_count, 1, memory_order_relaxed);
    }
    fs_own_visitor = NULL;
    pthread_mutex_unlock(&slots.mutex);
}

farside_status_t fs_visits_open(void)
{
    atomic_store_explicit(&slots.free_count, FS_VISITORS - 1, memory_order_relaxed);
    errno = pthread_key_create(&slots.key, free_slot);
    slots.has_key = errno == 0;
    return slots.has_key ? FARSIDE_OK : FS_FAIL_ERRNO("create a thread-specific key");
}

/* Threads may live on into another run of Farside, in which their slots lie elsewhere. */
void fs_visits_close(void)
{
    pthread_mutex_lock(&slots.mutex);
    for (int slot = 0; slot < FS_VISITORS; slot++) {
        if (slots.owners[slot] != NULL)
            *slots.owners[slot] = NULL;
        slots.owners[slot] = NULL;
    }
    pthread_mutex_unlock(&slots.mutex);
    if (slots.has_key)
        pthread_key_delete(slots.key);
    slots.has_key = false;
}

static void take_slot(struct fs_member *own)
{
    pthread_mutex_lock(&slots.mutex);
    for (int slot = SHARED_SLOT + 1; fs_own_visitor == NULL && slot < FS_VISITORS; slot++) {
        if (slots.owners[slot] == NULL &&
            pthread_setspecific(slots.key, &slots.owners[slot]) == 0) {
            slots.owners[slot] = &fs_own_visitor;
            fs_own_visitor = &own->visitors[slot];
            if (slot > atomic_load_explicit(&own->last_visitor, memory_order_relaxed))
                atomic_store_explicit(&own->last_visitor, slot, memory_order_seq_cst);
            atomic_fetch_sub_explicit(&slots.free_count, 1, memory_order_relaxed);
        }
    }
    pthread_mutex_unlock(&slots.mutex);
}

struct fs_visitor *fs_visitor_acquire(void)
{
    struct fs_member *own = fs_node_member(fs_node.own);
    if (fs_own_visitor == NULL && atomic_load_explicit(&slots.free_count, memory_order_relaxed) > 0)
        take_slot(own);
    if (fs_own_visitor != NULL)
        return fs_own_visitor;
    pthread_mutex_lock(&slots.shared);
    return &own->visitors[SHARED_SLOT];
}

void fs_visitor_release(struct fs_visitor *visitor)
{
    if (visitor != fs_own_visitor)
        pthread_mutex_unlock(&slots.shared);
}

void fs_visits_fence(void)
{
    /* A kernel with nohz_full, as many clusters have, refuses this command. */
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0) == 0)
        return;
    for (struct timespec left = fs_timespec(DRAIN_NS); nanosleep(&left, &left) != 0;)
        continue;
}

bool fs_visits_expedite(void)
{
    return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED, 0, 0) == 0;
}

void fs_visits_fence_expedited(void)
{
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL_EXPEDITED, 0, 0) != 0)
        fs_visits_fence();
}

bool fs_visits_copy_with(const struct fs_member *member, const struct fs_member *other)
{
    const int last = atomic_load_explicit(&member->last_visitor, memory_order_seq_cst);
    for (int slot = 0; slot <= last; slot++) {
        if (atomic_load_explicit(&member->visitors[slot].copying, memory_order_seq_cst) ==
            other - fs_node_member(0) + 1)
            return true;
    }
    return false;
}

/* A dead visitor still counts while a thread of this rank is in the middle of a piece of its copy.
 */
bool fs_visits_find(const struct fs_member *member, uint64_t place)
{
    const int last = atomic_load_explicit(&member->last_visitor, memory_order_seq_cst);
    for (int slot = 0; slot <= last; slot++) {
        if (atomic_load_explicit(&member->visitors[slot].place, memory_order_acquire) == place)
            return !fs_node_member_is_gone(member) ||
                   fs_visits_copy_with(fs_node_member(fs_node.own), member);
    }
    return false;
}
