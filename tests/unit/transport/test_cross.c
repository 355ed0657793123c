/* The kernel's copies, with this process at both ends. */
#include <limits.h>
#include <sys/mman.h>

#include "alone.h"
#include "node/cross.h"
#include "node/extent.h"

#define ENTRIES ((size_t)2 * IOV_MAX + 5)

static void skip_unless_allowed(void)
{
    if (!fs_cross_allowed(0))
        cr_skip_test("this kernel or sandbox refuses process_vm_readv");
}

TestSuite(cross, .init = join_alone, .fini = leave_alone);

Test(cross, lists_may_be_longer_than_one_call_takes)
{
    static uint32_t ours[ENTRIES];
    static uint32_t theirs[ENTRIES][2];
    static struct iovec local[ENTRIES];
    static struct iovec remote[ENTRIES];
    skip_unless_allowed();

    for (uint32_t write = 0; write < 2; write++) {
        for (uint32_t i = 0; i < ENTRIES; i++) {
            ours[i] = 2 * i + 1;
            theirs[i][0] = 2 * i;
            local[i] = (struct iovec){&ours[i], sizeof ours[i]};
            remote[i] = (struct iovec){&theirs[i][0], sizeof ours[i]};
        }
        OK(fs_cross_copy(0, write, local, remote, ENTRIES));
        for (uint32_t i = 0; i < ENTRIES; i++)
            CHECK(ours[i] == 2 * i + write && theirs[i][0] == ours[i] && theirs[i][1] == 0);
    }
}

Test(cross, a_page_that_is_gone_is_an_error)
{
    skip_unless_allowed();
    size_t page = fs_page_bytes();
    char *pages = mmap(NULL, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages + 3 * page, page, PROT_NONE) == 0);

    struct iovec local = {pages, 2 * page};
    struct iovec remote = {pages + 2 * page, 2 * page};
    REFUSED(fs_cross_copy(0, true, &local, &remote, 1), FARSIDE_ERR_SYSTEM, "cannot write to");
    munmap(pages, 4 * page);
}
