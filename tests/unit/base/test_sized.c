/* Structs that start with their size, between an older, this and a newer release. */
#include "../check.h"
#include "base/sized.h"

/* This release knows two fields. An older one had one, and a newer one has three. */
struct options {
    size_t size;
    uint64_t first, second, third;
};

#define OLDER offsetof(struct options, second)
#define OURS offsetof(struct options, third)
#define NEWER sizeof(struct options)

static bool holds(struct options options, uint64_t first, uint64_t second, uint64_t third)
{
    return options.first == first && options.second == second && options.third == third;
}

static farside_status_t read_into(struct options *ours, const struct options *theirs)
{
    *ours = (struct options){9, 9, 9, 9};
    return fs_sized_read("test_t", theirs, OURS, ours);
}

Test(sized, fields_that_the_caller_lacks_read_as_zero)
{
    struct options ours;
    OK(read_into(&ours, NULL));
    cr_assert(holds(ours, 0, 0, 9));
    OK(read_into(&ours, &(struct options){OLDER, 1, 2, 3}));
    cr_assert(holds(ours, 1, 0, 9));
    OK(read_into(&ours, &(struct options){OURS, 1, 2, 3}));
    cr_assert(holds(ours, 1, 2, 9));
}

Test(sized, a_newer_field_is_accepted_only_while_unset)
{
    struct options ours;
    const struct options set = {NEWER, 1, 2, UINT64_C(1) << 63};
    OK(read_into(&ours, &(struct options){NEWER, 1, 2, 0}));
    cr_assert(holds(ours, 1, 2, 9));
    REFUSED(read_into(&ours, &set), FARSIDE_ERR_ARG, "needs a later Farside");
}

Test(sized, writing_keeps_to_the_callers_size)
{
    const struct options ours = {0, 1, 2, 3};
    struct options older = {OLDER, 9, 9, 9};
    struct options newer = {NEWER, 9, 9, 9};
    OK(fs_sized_write("test_t", &ours, OURS, &older));
    OK(fs_sized_write("test_t", &ours, OURS, &newer));
    cr_assert(older.size == OLDER && holds(older, 1, 9, 9));
    cr_assert(newer.size == NEWER && holds(newer, 1, 2, 0));
}

Test(sized, a_size_that_was_never_set_is_refused)
{
    const size_t sizes[] = {0, sizeof(size_t) - 1, 0x7ffd12345678, SIZE_MAX};
    struct options ours = {0};
    for (size_t i = 0; i < FS_COUNT_OF(sizes); i++) {
        struct options theirs = {sizes[i], 1, 2, 3};
        REFUSED(read_into(&ours, &theirs), FARSIDE_ERR_ARG, "set it to sizeof(test_t)");
        REFUSED(fs_sized_write("test_t", &ours, OURS, &theirs), FARSIDE_ERR_ARG, "sizeof(test_t)");
        cr_assert(holds(theirs, 1, 2, 3));
    }
    REFUSED(fs_sized_write("test_t", &ours, OURS, NULL), FARSIDE_ERR_ARG, "null");
}
