/* Two ranks on an adapter. Puts from ever more buffers must not pin ever more memory. */
#include <sys/mman.h>

#include "check.h"

#define BUFFER_BYTES ((size_t)128 << 10)
#define MOST_KEPT 1024

static long pinned_buffers(void)
{
    char line[256];
    long kib = 0;
    FILE *file = fopen("/proc/self/status", "re");
    CHECK(file != NULL);
    while (fgets(line, sizeof line, file) != NULL)
        if (strncmp(line, "VmPin:", 6) == 0)
            kib = strtol(line + 6, NULL, 10);
    fclose(file);
    return kib * 1024 / (long)BUFFER_BYTES;
}

/* Each buffer has a gap behind it, or the library might register several as one. */
static void put_from_new_buffers(farside_win_t *win, int count)
{
    for (int i = 0; i < count; i++) {
        const void *buffer = mmap(NULL, 2 * BUFFER_BYTES, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(buffer != MAP_FAILED);
        OK(farside_put(win, 1, 0, buffer, BUFFER_BYTES));
        OK(farside_win_flush(win, 1));
    }
}

int main(void)
{
    farside_win_t *win;
    void *base;
    OK(farside_init(NULL));
    OK(farside_win_allocate(farside_team_world(), BUFFER_BYTES, 1, NULL, &base, &win));
    if (farside_rank() == 0) {
        OK(farside_win_lock(win, 1, FARSIDE_LOCK_EXCLUSIVE, 0));
        put_from_new_buffers(win, 10); /* The connection pins memory too. */
        const long before = pinned_buffers();
        put_from_new_buffers(win, MOST_KEPT + 200);
        const long kept = pinned_buffers() - before;
        printf("%ld buffers stay pinned\n", kept);
        CHECK(kept > MOST_KEPT / 2 && kept <= MOST_KEPT);
        OK(farside_win_unlock(win, 1));
    }
    OK(farside_win_free(win));
    OK(farside_finalize());
    return 0;
}
