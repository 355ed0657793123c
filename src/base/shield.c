#include "base/shield.h"

#include <setjmp.h>
#include <stddef.h>

#include "base/util.h"

/* gcc's own pair takes a third of the instructions. clang lacks it on Arm, and sanitizers miss it.
 */
#if defined(__clang__) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
typedef jmp_buf place_t;
#define MARK _setjmp
#define JUMP _longjmp
#else
typedef void *place_t[5];
#define MARK __builtin_setjmp
#define JUMP __builtin_longjmp
#endif

static FS_COLD void jump(place_t *place)
{
    JUMP(*place, 1);
}

/* C has no `catch`, but the unwinder runs this, and it does not return to the unwinder. */
static inline void jump_back(place_t *const *place)
{
    if (*place != NULL)
        jump(*place);
}

bool fs_shield(void (*body)(void *arg), void *arg)
{
    place_t place;
    if (MARK(place) != 0)
        return false;
    /* NOLINTBEGIN(clang-analyzer-deadcode.DeadStores): the cleanup reads it. */
    __attribute__((cleanup(jump_back))) place_t *unfinished = &place;
    body(arg);
    unfinished = NULL;
    /* NOLINTEND(clang-analyzer-deadcode.DeadStores) */
    (void)unfinished;
    return true;
}
