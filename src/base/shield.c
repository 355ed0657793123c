#include "base/shield.h"

#include <setjmp.h>
#include <stddef.h>

#include "base/util.h"

/* C has no `catch`, but the unwinder runs this, and it does not return to the unwinder. */
static void jump_back(jmp_buf *const *place)
{
    if (*place != NULL)
        _longjmp(**place, 1);
}

static FS_NOINLINE void run(void (*body)(void *arg), void *arg, jmp_buf *place)
{
    __attribute__((cleanup(jump_back))) jmp_buf *unfinished = place;
    body(arg);
    unfinished = NULL; /* NOLINT(clang-analyzer-deadcode.DeadStores): the cleanup reads it. */
    (void)unfinished;
}

bool fs_shield(void (*body)(void *arg), void *arg)
{
    jmp_buf place;
    if (_setjmp(place) != 0)
        return false;
    run(body, arg, &place);
    return true;
}
