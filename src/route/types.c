#include "route/types.h"

#include <stdlib.h>

#include "route/route.h"

/* Long descriptions have slots of their own, and few, which bounds the cache's memory. */
#define SHORT_SLOTS 128
#define LONG_SLOTS 4
#define SHORT_DESCRIPTION (16 * FS_KIB)
#define SLOTS (SHORT_SLOTS + LONG_SLOTS)

/* The body of FS_KIND_TYPE, whose id is a slot, is this and a part of the serialised type. */
struct part_head {
    uint64_t bytes, position;
};

struct cache {
    struct fs_attachment attachment;
    const struct farside_type *sent[SLOTS], *received[SLOTS]; /* Each is retained. */
    char *arriving;
    size_t arrived;
};

static void replace(const struct farside_type **slot, const struct farside_type *retained)
{
    if (*slot != NULL)
        fs_type_release(*slot);
    *slot = retained;
}

static void destroy_cache(struct fs_attachment *attachment)
{
    struct cache *cache = (struct cache *)attachment;
    for (size_t i = 0; i < SLOTS; i++) {
        replace(&cache->sent[i], NULL);
        replace(&cache->received[i], NULL);
    }
    free(cache->arriving);
    free(cache);
}

static uint32_t index_for(uint64_t fingerprint, bool is_long)
{
    return (uint32_t)(is_long ? SHORT_SLOTS + fingerprint % LONG_SLOTS : fingerprint % SHORT_SLOTS);
}

static struct cache *cache_of(struct fs_link *link)
{
    FS_ASSERT_HELD(&link->context->lock);
    struct cache *cache = (struct cache *)link->attachments[FS_ATTACH_TYPES];
    return cache != NULL ? cache
                         : fs_link_attach(link, FS_ATTACH_TYPES, sizeof *cache, destroy_cache);
}

/* ---- The origin ----------------------------------------------------------------------------- */

static void keep(struct cache *cache, uint32_t index, const struct farside_type *type)
{
    fs_type_retain(type);
    replace(&cache->sent[index], type);
}

uint32_t fs_types_slot_of(struct fs_link *link, const struct farside_type *type)
{
    struct cache *cache = (struct cache *)link->attachments[FS_ATTACH_TYPES];
    for (int is_long = 0; cache != NULL && is_long < 2; is_long++) {
        uint32_t index = index_for(type->fingerprint, is_long);
        const struct farside_type *sent = cache->sent[index];
        if (sent != NULL && sent != type && sent->fingerprint == type->fingerprint &&
            fs_type_equal(sent, type))
            keep(cache, index, type); /* So that the next comparison is of pointers. */
        if (cache->sent[index] == type)
            return FS_ELEMENTS + index;
    }
    return FS_NO_SLOT;
}

static farside_status_t serialize(struct fs_description *description, struct cache *cache)
{
    const struct farside_type *type = description->type;
    size_t bytes;
    farside_status_t status = farside_type_serialize(type, 0, NULL, &bytes);
    if (status != FARSIDE_OK)
        return status;
    description->data = malloc(bytes);
    if (description->data == NULL)
        return FS_FAIL_MEMORY("a datatype's description");

    uint32_t index = index_for(type->fingerprint, bytes > SHORT_DESCRIPTION);
    description->slot = FS_ELEMENTS + index;
    description->stream = fs_stream_of(description->data, fs_layout_of_bytes(bytes));
    replace(&cache->sent[index], NULL);
    return farside_type_serialize(type, bytes, description->data, &bytes);
}

bool fs_description_emit(struct fs_description *description, struct fs_link *link, uint32_t *slot,
                         farside_status_t *status)
{
    struct cache *cache = cache_of(link);
    if (cache == NULL) {
        *status = FARSIDE_ERR_NO_MEMORY;
        return false;
    }
    if (description->data == NULL) {
        *slot = fs_types_slot_of(link, description->type);
        if (*slot != FS_NO_SLOT)
            return true;
        *status = serialize(description, cache);
        if (*status != FARSIDE_OK)
            return false;
    }

    struct fs_stream *stream = &description->stream;
    while (stream->position < stream->end) {
        const struct part_head head = {stream->end, stream->position};
        const struct fs_record record = {FS_KIND_TYPE, description->slot, sizeof head,
                                         (const char *)&head};
        if (!fs_stream_send(stream, link, &record, fs_stream_portion(stream, link, sizeof head)))
            return false;
    }
    keep(cache, description->slot - FS_ELEMENTS, description->type);
    *slot = description->slot;
    return true;
}

void fs_description_clear(struct fs_description *description)
{
    free(description->data);
}

/* ---- The target ----------------------------------------------------------------------------- */

/* The buffer grows with what has come, whatever length the head claims. */
static bool append(struct cache *cache, const char *data, size_t bytes)
{
    unsigned order = fs_log2_ceil(cache->arrived + bytes);
    if (cache->arrived == 0 || order > fs_log2_ceil(cache->arrived)) {
        char *larger = realloc(cache->arriving, (size_t)1 << order);
        if (larger == NULL)
            return false;
        cache->arriving = larger;
    }
    memcpy(cache->arriving + cache->arrived, data, bytes);
    cache->arrived += bytes;
    return true;
}

static bool on_type(struct fs_link *link, const struct fs_record *record)
{
    struct part_head head;
    uint32_t index = record->id - FS_ELEMENTS;
    if (index >= SLOTS || !fs_record_read(record, &head, sizeof head))
        return false;
    struct cache *cache = cache_of(link);
    if (cache == NULL)
        return true;

    replace(&cache->received[index], NULL);
    if (head.position == 0)
        cache->arrived = 0;
    if (head.position != cache->arrived ||
        !append(cache, record->body + sizeof head, record->bytes - sizeof head))
        return false;
    if (cache->arrived < head.bytes)
        return true;

    farside_type_t *type = NULL;
    farside_status_t status = farside_type_restore(cache->arriving, cache->arrived, &type);
    cache->received[index] = status == FARSIDE_OK ? fs_type_of(type) : NULL;
    free(cache->arriving);
    cache->arriving = NULL;
    cache->arrived = 0;
    return status == FARSIDE_OK;
}

const struct farside_type *fs_types_find(const struct fs_link *link, uint32_t slot)
{
    if (slot < FS_ELEMENTS)
        return slot != FS_NO_SLOT ? &fs_predefined_types[slot] : NULL;
    const struct cache *cache = (struct cache *)link->attachments[FS_ATTACH_TYPES];
    return cache != NULL && slot - FS_ELEMENTS < SLOTS ? cache->received[slot - FS_ELEMENTS] : NULL;
}

const struct farside_type *fs_route_find_type(const struct fs_link *link, uint64_t fingerprint)
{
    for (int is_long = 0; is_long < 2; is_long++) {
        const struct farside_type *type =
            fs_types_find(link, FS_ELEMENTS + index_for(fingerprint, is_long));
        if (type != NULL && type->fingerprint == fingerprint)
            return type;
    }
    return NULL;
}

void fs_types_setup(void)
{
    fs_handle(FS_KIND_TYPE, on_type);
}
