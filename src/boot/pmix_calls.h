/* What the two ways to exchange data through PMIx have in common. */
#ifndef FS_BOOT_PMIX_CALLS_H
#define FS_BOOT_PMIX_CALLS_H

#include <farside.h>
#include <pmix.h>

#include "boot/source.h"

#define FS_PMIX_BASICS(X) X(Init) X(Finalize) X(Abort) X(Error_string)
#define FS_PMIX_PLACES(X) X(Resolve_nodes) X(Resolve_peers)
#define FS_PMIX_EXCHANGES(X) X(Put) X(Commit) X(Fence_nb) X(Get) X(Publish) X(Lookup)
#define FS_PMIX_CALLS(X) FS_PMIX_BASICS(X) FS_PMIX_PLACES(X) FS_PMIX_EXCHANGES(X)

extern struct fs_pmix_calls {
#define FS_PMIX_MEMBER(name) __typeof__(PMIx_##name) *(name);
    FS_PMIX_CALLS(FS_PMIX_MEMBER)
} fs_pmix;

farside_status_t fs_pmix_fail(const char *what, pmix_status_t code);

/* One turn of a wait that has to ask again and again. */
static inline farside_status_t fs_pmix_pause(uint64_t start, bool *warned)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return fs_boot_check_wait(fs_now_ns() - start, warned);
}

/* Whether the launcher has a name service. Slurm has none. */
bool fs_pmix_has_names(const pmix_proc_t *self);

/* With no bytes, it is a barrier. */
farside_status_t fs_pmix_names_allgather(const char *job, const void *mine, size_t bytes,
                                         void *all);

#endif
