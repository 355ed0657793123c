#include "am/offer.h"

#include "base/error.h"

struct fs_offer fs_offer_make(const struct fs_link *link, void *buffer, size_t bytes)
{
    struct fs_offer offer = {fs_transport.domains[fs_transport.driver_of[link->rank]], NULL,
                             (uintptr_t)buffer};
    if (!fs_domain_is_native(offer.domain))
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

static void on_moved(struct fs_completion *completion, farside_status_t status)
{
    struct fs_taking *taking = (struct fs_taking *)completion;
    taking->pending--;
    if (taking->status == FARSIDE_OK)
        taking->status = status;
}

static void note_call(struct fs_taking *taking, farside_status_t status)
{
    if (status != FARSIDE_OK)
        on_moved(&taking->completion, status);
}

void fs_taking_start(struct fs_taking *taking, const struct fs_link *link, const char *offer,
                     size_t offer_bytes, void *local, size_t bytes, bool write)
{
    /* Registered memory is reached through its owner's home context, whichever one sent the offer.
     */
    struct fs_endpoint *endpoint = link->context->links[link->rank]->endpoint;
    const struct fs_driver *driver = link->driver;
    const size_t most = endpoint->port->domain->capabilities.max_rma;
    struct fs_remote remote;
    *taking = (struct fs_taking){{on_moved}, endpoint, .status = FARSIDE_ERR_TRANSPORT};
    if (most == 0 || offer_bytes <= sizeof remote.address)
        return;

    memcpy(&remote.address, offer, sizeof remote.address);
    taking->status = driver->unpack_key(endpoint, offer + sizeof remote.address,
                                        offer_bytes - sizeof remote.address, &taking->key);
    remote.key = taking->key;
    for (size_t done = 0; done < bytes && taking->status == FARSIDE_OK; done += most) {
        char *part = (char *)local + done;
        size_t length = fs_min(bytes - done, most);
        taking->pending++;
        note_call(taking, write ? driver->put(endpoint, remote, part, length, &taking->completion)
                                : driver->get(endpoint, remote, part, length, &taking->completion));
        remote.address += length;
    }
    if (write && taking->status == FARSIDE_OK) {
        taking->pending++;
        note_call(taking, driver->flush(endpoint, &taking->completion));
    }
}

bool fs_taking_finish(struct fs_taking *taking)
{
    if (taking->pending > 0)
        return false;
    if (taking->key != NULL)
        taking->endpoint->port->domain->driver->release_key(taking->endpoint, taking->key);
    taking->key = NULL;
    return true;
}
