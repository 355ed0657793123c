/* The providers and devices that libfabric offers, in the order in which to try them. */
#ifndef FS_TRANSPORT_OFI_CANDIDATE_H
#define FS_TRANSPORT_OFI_CANDIDATE_H

#include <rdma/fabric.h>

#include "base/util.h"

/* From worst to best. */
enum fs_ofi_medium {
    FS_OFI_OTHER, /* Used only if FI_PROVIDER leaves nothing else. */
    FS_OFI_LAYERED_TCP,
    FS_OFI_TCP,
    FS_OFI_DETOUR, /* Verbs on Omni-Path, which the host's CPU emulates at a third of the speed. */
    FS_OFI_FABRIC, /* A fast network, on which the provider may emulate RMA. */
    FS_OFI_RDMA
};

enum fs_ofi_trait {
    FS_OFI_DEAF = 1, /* It has a descriptor to sleep on, which no packet ever signals. */
    /* It is at its best if it keeps its own cache of registrations, and has no shared memory. */
    FS_OFI_LEAN = 2,
    FS_OFI_ONE_NETWORK = 4 /* Any of a node's adapters reaches any of another's. */
};

struct fs_ofi_candidate {
    struct fi_info *info;
    enum fs_ofi_medium medium;
    unsigned traits;
    bool loopback;
    unsigned scope; /* How likely its address is to reach other hosts. Higher is better. */
    double gigabits;
    unsigned distance;
};

struct fs_ofi_candidates {
    struct fs_ofi_candidate *at;
    size_t count;
};

static inline bool fs_ofi_is_adapter(const struct fs_ofi_candidate *candidate)
{
    return candidate->medium >= FS_OFI_DETOUR;
}

/* Returns 0, or a negative error of libfabric's if there are none. Free the list either way. */
int fs_ofi_candidates_list(struct fs_ofi_candidates *candidates);
void fs_ofi_candidates_free(struct fs_ofi_candidates *candidates);

#endif
