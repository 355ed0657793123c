/*
 * Rendezvous over RDMA. One rank registers a buffer and offers it in a record, and the other moves
 * the data with its own puts or gets. An offer is as hard to take back as a loan.
 */
#ifndef FS_LINK_OFFER_H
#define FS_LINK_OFFER_H

#include "base/range.h"
#include "link/loan.h"

/* From this length on, the round trip and the registration cost less than copying. */
#define FS_RENDEZVOUS_BYTES (256 * FS_KIB)

/* The most that an offer adds to a record: a 64-bit address, and a key. */
#define FS_OFFER_MAX 2048

/* Whether data should go by a driver's own put and get. `domain` may be null. */
static inline bool fs_domain_is_native(const struct fs_domain *domain)
{
    return domain != NULL && domain->capabilities.max_rma > 0 &&
           (fs_settings.rma == FS_RMA_NATIVE ||
            (fs_settings.rma == FS_RMA_AUTO && domain->capabilities.offload));
}

/* A zeroed offer is none. */
struct fs_offer {
    struct fs_domain *domain;
    struct fs_registration *registration;
    uint64_t address;
};

/* Gives none if the link is not native, or the buffer cannot be lent or registered. */
struct fs_offer fs_offer_make(const struct fs_link *link, void *buffer, size_t bytes);

/* Call it only once the peer has finished with the buffer. */
void fs_offer_withdraw(struct fs_offer *offer);

/* Its length in a record, which is 0 for none. It fills `body` unless that is null. */
size_t fs_offer_write(const struct fs_offer *offer, char *body);

/* The taker's side. */
struct fs_taking {
    struct fs_loan loan; /* Of the taker's own memory. It has the outcome. */
    struct fs_endpoint *endpoint;
    struct fs_remote_key *key;
};

/*
 * Starts to copy a part of an offered buffer to `local`, or with `write` the other way.
 * The link is one of the home context's. The outcome comes from fs_taking_finish().
 */
void fs_taking_start(struct fs_taking *taking, struct fs_link *link, const char *offer,
                     size_t offer_bytes, void *local, struct fs_range part, bool write);

/* Returns whether the copy has ended. */
bool fs_taking_finish(struct fs_taking *taking);

#endif
