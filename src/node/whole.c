#include "node/whole.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "node/visit.h"

/* Memory that is barely touched can make the file longer than the machine's memory. */
#define TIMES_MEMORY 4
/* The share of `ulimit -v` that the mapping may take. */
#define LIMIT_DIVISOR 16

enum state {
    UNTRIED,
    OPEN,
    UNAVAILABLE
};

struct fs_whole fs_whole;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int state;

uint64_t fs_addresses_to_spare(unsigned divisor)
{
    struct sysinfo machine = {0};
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    sysinfo(&machine);
    getrlimit(RLIMIT_AS, &limit);
    const uint64_t memory = (machine.totalram + machine.totalswap) * machine.mem_unit;
    return fs_min(TIMES_MEMORY * memory, limit.rlim_cur / divisor);
}

uint64_t fs_whole_reach(void)
{
    return fs_addresses_to_spare(LIMIT_DIVISOR);
}

static enum state map(void)
{
    const uint64_t bytes = fs_whole_reach();
    if (!fs_visits_expedite())
        return UNAVAILABLE;
    void *base = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fs_node.fd, 0);
    if (base == MAP_FAILED)
        return UNAVAILABLE;
    madvise(base, bytes, MADV_DONTDUMP);
    madvise(base, bytes, MADV_DONTFORK);
    fs_whole = (struct fs_whole){base, bytes};
    return OPEN;
}

bool fs_whole_open(void)
{
    /* Acquire pairs with the release below, which publishes `fs_whole`. */
    if (FS_UNLIKELY(atomic_load_explicit(&state, memory_order_acquire) == UNTRIED)) {
        pthread_mutex_lock(&mutex);
        if (atomic_load_explicit(&state, memory_order_relaxed) == UNTRIED)
            atomic_store_explicit(&state, (int)map(), memory_order_release);
        pthread_mutex_unlock(&mutex);
    }
    return atomic_load_explicit(&state, memory_order_acquire) == OPEN;
}

void fs_whole_close(void)
{
    if (fs_whole.base != NULL)
        munmap(fs_whole.base, fs_whole.bytes);
    fs_whole = (struct fs_whole){0};
    atomic_store_explicit(&state, UNTRIED, memory_order_relaxed);
}
