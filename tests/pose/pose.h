/*
 * Linked into a copy of the libfabric driver, this makes `tcp;ofi_rxm` pose as a provider that no
 * test machine has. It imposes that provider's modes, limits and way of waiting, as its manual and
 * source give them. It delays and reorders operations, and aborts on a call that breaks a rule.
 *
 *     POSE         names a row of `poses`
 *     POSE_BROKEN  lists adapters whose endpoints won't open, as in "cxi0,cxi1"
 */
#ifndef TESTS_POSE_POSE_H
#define TESTS_POSE_POSE_H

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include "base/util.h"

enum waiting {
    WAKES,
    WAKES_WITHOUT_SHM, /* Only if the hints have left out FI_LOCAL_COMM. */
    HAS_NO_DESCRIPTOR,
    IS_DEAF /* It gives a descriptor, and never signals it. */
};

struct pose {
    const char *name, *provider;
    const char *adapter; /* The start of its adapters' names. */
    unsigned adapters;
    uint64_t lacks, mode; /* Capabilities, and what it needs of the caller. */
    int mr_mode;
    size_t inject_size, iov_limit;
    enum waiting waiting;
    bool is_efa, is_cxi;
};

const struct pose *pose(void);

#define RULE(condition, text) ((condition) ? (void)0 : break_rule(text))
_Noreturn void break_rule(const char *text);

/* The domain's own calls, which those below stand in front of. */
extern struct fi_ops_domain real_domain_ops;

/* memory.c */

void pose_memory(struct fid_domain *domain);

/* An adapter reaches the memory of the stand-in for CUDA, which the CPU does only by its alias. */
void *reach_through_adapter(const void *address);

/* Checks the descriptors of a local buffer that is to be used in the way `use`. */
void check_local(void *const *descriptors, size_t index, const void *base, size_t bytes,
                 uint64_t use);

/* Turns a remote address and key into those that the real provider knows. */
void translate_remote(uint64_t *address, uint64_t *key);

/* queue.c */

int open_queue(struct fid_domain *domain, struct fi_cq_attr *attributes, struct fid_cq **result,
               void *context);
void pose_endpoint(struct fid_ep *endpoint);
bool queue_holds_operations(const struct fid *queue);

/* Whether the open domain was asked for without FI_LOCAL_COMM, and with FI_HMEM. */
extern bool is_remote_only, has_hmem;

#endif
