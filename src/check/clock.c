#include "clock.h"

#include "ledger.h"
#include "sanitizer.h"

#define MOST_PLACES 65536
#define LEAST_PLACES 256
#define BYTES_FOR_PLACES (64 * FS_MIB)

struct place {
    uint64_t key;
    bool is_shared; /* Several keys have used it. */
    bool is_fresh;
    uint64_t times[];
};

/* The head of a release, an acquire and the grant that answers it. The first and last have times.
 */
struct passage {
    uint64_t key;
    uint32_t waiter;
    uint32_t is_exact; /* In a grant: no other key has added to it. */
};

static struct {
    uint64_t *times, *outgoing;
    uint64_t version;
    struct fs_clock *copy; /* Of `times`, or null. */
    struct place **places;
    size_t place_count;
} own;

static size_t width(void)
{
    return fs_clock_bytes() / sizeof(uint64_t);
}

void fs_clocks_open(void)
{
    own.times = fs_check_allocate(2, fs_clock_bytes());
    own.outgoing = own.times + width();
    own.version = 1;
    own.place_count =
        fs_min(fs_max(BYTES_FOR_PLACES / fs_clock_bytes(), LEAST_PLACES), MOST_PLACES);
    own.places = fs_check_allocate(own.place_count, sizeof *own.places);
}

void fs_clocks_close(void)
{
    for (size_t i = 0; i < own.place_count; i++)
        free(own.places[i]);
    free(own.places);
    free(own.times);
    fs_clock_drop(own.copy);
    memset(&own, 0, sizeof own);
}

/* ---- Clocks --------------------------------------------------------------------------------- */

struct fs_clock *fs_clock_copy(uint64_t version, const void *times)
{
    struct fs_clock *clock = fs_check_allocate(1, sizeof *clock + fs_clock_bytes());
    *clock = (struct fs_clock){1, version};
    memcpy(clock->times, times, fs_clock_bytes());
    fs_held_bytes += sizeof *clock + fs_clock_bytes();
    return clock;
}

struct fs_clock *fs_clock_retain(struct fs_clock *clock)
{
    clock->references++;
    return clock;
}

void fs_clock_drop(struct fs_clock *clock)
{
    if (clock != NULL && --clock->references == 0) {
        fs_held_bytes -= sizeof *clock + fs_clock_bytes();
        free(clock);
    }
}

struct fs_clock *fs_clock_now(void)
{
    if (own.copy == NULL)
        own.copy = fs_clock_copy(own.version, own.times);
    return own.copy;
}

static void note_change(void)
{
    own.version++;
    fs_clock_drop(own.copy);
    own.copy = NULL;
}

uint64_t fs_clock_tick(void)
{
    const uint64_t time = ++own.times[fs_host->rank];
    note_change();
    fs_sanitizer_mark_time(time);
    return time;
}

/* Returns whether that has changed anything. */
static bool merge(uint64_t *into, const char *from)
{
    bool has_changed = false;
    for (size_t i = 0; i < width(); i++) {
        uint64_t time;
        memcpy(&time, from + i * sizeof time, sizeof time);
        has_changed |= time > into[i];
        into[i] = fs_max(into[i], time);
    }
    return has_changed;
}

/* ---- Places --------------------------------------------------------------------------------- */

static struct place **place_for(uint64_t key)
{
    return &own.places[(key >> 1) % own.place_count];
}

/* A sanitizer sees loads and stores between any two releases, so each needs a time of its own. */
void fs_release(int rank, uint64_t key, uint64_t watched)
{
    if (fs_sanitizer_is_on())
        fs_clock_tick();
    memcpy(own.outgoing, own.times, fs_clock_bytes());
    uint64_t *time = &own.outgoing[fs_clock_watched(fs_host->rank)];
    *time = fs_max(*time, watched);
    fs_mail_send(rank, FS_MAIL_RELEASE, &(struct passage){.key = key}, sizeof(struct passage),
                 own.outgoing, fs_clock_bytes());
    fs_mail_confirm(rank);
}

bool fs_read_release(int source, const char *body, size_t bytes)
{
    struct passage head;
    (void)source;
    if (bytes != sizeof head + fs_clock_bytes())
        return false;
    memcpy(&head, body, sizeof head);

    struct place **place = place_for(head.key);
    if (*place == NULL) {
        *place = fs_check_allocate(1, sizeof **place + fs_clock_bytes());
        (*place)->key = head.key;
    }
    (*place)->is_shared |= (*place)->key != head.key;
    (*place)->is_fresh = true;
    merge((*place)->times, body + sizeof head);
    return true;
}

void fs_acquire(int rank, uint64_t key)
{
    fs_mail_send(rank, FS_MAIL_ACQUIRE, &(struct passage){key, fs_mail_expect(), false},
                 sizeof(struct passage), NULL, 0);
}

bool fs_read_acquire(int source, const char *body, size_t bytes)
{
    struct passage head;
    if (bytes != sizeof head)
        return false;
    memcpy(&head, body, sizeof head);

    const struct place *place = *place_for(head.key);
    const uint64_t *times = head.key == FS_KEY_OF_RANK ? own.times : NULL;
    if (times == NULL && place != NULL && (place->is_shared || place->key == head.key))
        times = place->times;
    head.is_exact = place != NULL && !place->is_shared;
    fs_mail_send(source, FS_MAIL_GRANT, &head, sizeof head, times,
                 times != NULL ? fs_clock_bytes() : 0);
    return true;
}

bool fs_read_grant(int source, const char *body, size_t bytes)
{
    struct passage head;
    (void)source;
    if (bytes != sizeof head && bytes != sizeof head + fs_clock_bytes())
        return false;
    memcpy(&head, body, sizeof head);

    struct fs_answer answer = {0};
    if (bytes > sizeof head) {
        const char *times = body + sizeof head;
        memcpy(&answer.own_time, times + (size_t)fs_host->rank * sizeof(uint64_t),
               sizeof(uint64_t));
        if (merge(own.times, times)) {
            note_change();
            answer.has_news = head.is_exact;
        }
    }
    return fs_mail_answer(head.waiter, answer);
}

bool fs_place_is_fresh(uint64_t key, bool takes)
{
    struct place *place = *place_for(key);
    if (place == NULL || place->is_shared || place->key != key)
        return place != NULL && place->is_shared;
    const bool is_fresh = place->is_fresh;
    place->is_fresh &= !takes;
    return is_fresh;
}
