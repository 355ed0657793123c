#include "mirror.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#include "suite.h"

/* It outlasts its allocation, which is harmless while its pages are closed. */
struct mirror {
    uint64_t start;
    size_t bytes;
    char *view;
    struct mirror *next;
};

struct page {
    uint64_t start;
    size_t bytes;
    char *view;
    struct page *next;
    char fetched[];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct mirror *mirrors;
static struct page *open_pages;
static atomic_bool has_mirrors;
static struct sigaction former;

static char *map(void *place, size_t bytes, int access)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (place != NULL ? MAP_FIXED : 0);
    char *mapped = mmap(place, bytes, access, flags, -1, 0);
    if (mapped == MAP_FAILED)
        bail_out(PLACE("a mirror"), "cannot be mapped");
    return mapped;
}

/* Another thread must not see the page before it is full, so it is filled elsewhere and moved. */
static void open_page(const struct mirror *mirror, size_t offset)
{
    for (const struct page *page = open_pages; page != NULL; page = page->next) {
        if (page->view == mirror->view + offset)
            return;
    }
    const size_t bytes = smaller(mirror->bytes - offset, MIRROR_PAGE);
    struct page *page = new_zeroed(sizeof *page + bytes);
    *page = (struct page){mirror->start + offset, bytes, mirror->view + offset, open_pages};
    gpu_transfer(page->fetched, (void *)page->start, bytes);
    char *full = memcpy(map(NULL, bytes, PROT_READ | PROT_WRITE), page->fetched, bytes);
    if (mremap(full, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, page->view) == MAP_FAILED)
        bail_out(PLACE("a mirror's page"), "cannot be moved into place");
    open_pages = page;
}

/* Its calls are safe, since neither the allocator nor the driver is ever given a mirror. */
static void on_fault(int number, siginfo_t *fault, void *context)
{
    (void)context;
    pthread_mutex_lock(&mutex);
    const struct mirror *mirror = mirrors;
    while (mirror != NULL && (uintptr_t)fault->si_addr - (uintptr_t)mirror->view >= mirror->bytes)
        mirror = mirror->next;
    if (mirror != NULL)
        open_page(mirror, (size_t)((char *)fault->si_addr - mirror->view) & ~(MIRROR_PAGE - 1));
    else
        sigaction(number, &former, NULL);
    pthread_mutex_unlock(&mutex);
}

char *mirror_of(uint64_t start, size_t bytes)
{
    pthread_mutex_lock(&mutex);
    if (!atomic_exchange(&has_mirrors, true))
        sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
                  &former);
    struct mirror *mirror = mirrors;
    while (mirror != NULL && (mirror->start != start || mirror->bytes != bytes))
        mirror = mirror->next;
    if (mirror == NULL) {
        mirror = new_zeroed(sizeof *mirror);
        *mirror = (struct mirror){start, bytes, map(NULL, bytes, PROT_NONE), mirrors};
        mirrors = mirror;
    }
    pthread_mutex_unlock(&mutex);
    return mirror->view;
}

void mirrors_close(void)
{
    if (!atomic_load_explicit(&has_mirrors, memory_order_relaxed))
        return;
    pthread_mutex_lock(&mutex);
    for (struct page *page; (page = open_pages) != NULL; free(page)) {
        open_pages = page->next;
        mprotect(page->view, page->bytes, PROT_READ);
        if (memcmp(page->view, page->fetched, page->bytes) != 0)
            gpu_merge(page->start, page->view, page->fetched, page->bytes);
        map(page->view, page->bytes, PROT_NONE);
    }
    pthread_mutex_unlock(&mutex);
}
