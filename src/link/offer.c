#include "link/offer.h"

#include "base/error.h"

struct fs_offer fs_offer_make(const struct fs_link *link, void *buffer, size_t bytes)
{
    struct fs_offer offer = {fs_transport.domains[fs_transport.driver_of[link->rank]], NULL,
                             (uintptr_t)buffer};
    if (!fs_domain_is_native(offer.domain) || !fs_may_lend())
        return (struct fs_offer){0};

    bool muted = fs_error_mute(true);
    if (link->driver->register_memory(offer.domain, buffer, bytes, &offer.registration) !=
        FARSIDE_OK)
        offer = (struct fs_offer){0};
    fs_error_mute(muted);
    if (fs_offer_write(&offer, NULL) > FS_OFFER_MAX)
        fs_offer_withdraw(&offer);
    return offer;
}

void fs_offer_withdraw(struct fs_offer *offer)
{
    if (offer->registration != NULL)
        offer->domain->driver->deregister_memory(offer->domain, offer->registration);
    offer->registration = NULL;
}

size_t fs_offer_write(const struct fs_offer *offer, char *body)
{
    if (offer->registration == NULL)
        return 0;
    if (body != NULL) {
        memcpy(body, &offer->address, sizeof offer->address);
        memcpy(body + sizeof offer->address, offer->registration->key,
               offer->registration->key_bytes);
    }
    return sizeof offer->address + offer->registration->key_bytes;
}

static farside_status_t start_calls(struct fs_taking *taking, const char *offer, size_t offer_bytes,
                                    char *local, struct fs_range part, bool write)
{
    struct fs_endpoint *endpoint = taking->endpoint;
    struct fs_loan *loan = &taking->loan;
    const struct fs_driver *driver = endpoint->port->domain->driver;
    const size_t most = endpoint->port->domain->capabilities.max_rma;
    struct fs_remote remote;
    if (most == 0 || offer_bytes <= sizeof remote.address)
        return FARSIDE_ERR_TRANSPORT;

    memcpy(&remote.address, offer, sizeof remote.address);
    farside_status_t status = driver->unpack_key(endpoint, offer + sizeof remote.address,
                                                 offer_bytes - sizeof remote.address, &taking->key);
    if (status != FARSIDE_OK)
        return status;

    remote.key = taking->key;
    remote.address += part.start;
    for (size_t done = 0; done < part.bytes && loan->status == FARSIDE_OK; done += most) {
        const size_t length = fs_min(part.bytes - done, most);
        struct fs_completion *completion = fs_loan_add_call(loan);
        fs_loan_note(loan, write ? driver->put(endpoint, remote, local + done, length, completion)
                                 : driver->get(endpoint, remote, local + done, length, completion));
        remote.address += length;
    }
    if (write && loan->status == FARSIDE_OK)
        fs_loan_note(loan, driver->flush(endpoint, fs_loan_add_call(loan)));
    return FARSIDE_OK;
}

void fs_taking_start(struct fs_taking *taking, struct fs_link *link, const char *offer,
                     size_t offer_bytes, void *local, struct fs_range part, bool write)
{
    /* Registered memory is reached through its owner's home context, whichever one offered it. */
    *taking = (struct fs_taking){.endpoint = link->context->links[link->rank]->endpoint};
    fs_loan_open(&taking->loan, link, NULL);
    const farside_status_t status = start_calls(taking, offer, offer_bytes, local, part, write);
    if (status != FARSIDE_OK)
        taking->loan.status = status;
    fs_loan_close(&taking->loan);
}

bool fs_taking_finish(struct fs_taking *taking)
{
    if (taking->loan.calls > 0)
        return false;
    if (taking->key != NULL)
        taking->endpoint->port->domain->driver->release_key(taking->endpoint, taking->key);
    taking->key = NULL;
    return true;
}
