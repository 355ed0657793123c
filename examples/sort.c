/*
 * sort KEYS
 *
 * Sorts KEYS pseudo-random 32-bit keys a rank. The range of the keys is cut into one bucket for
 * each rank. The ranks tell each other how many keys to expect, exchange them, and sort what they
 * get. A scan then gives each the index of its first key in the whole, which locates the median.
 *
 * It shows: all-to-all with equal and with unequal parts, and scans.
 */
#include <inttypes.h>

#include "example.h"

struct keys {
    uint32_t *values;
    size_t count;
};

/* A key depends only on its index in the job, so any number of ranks can make the same ones. */
static struct keys generate(size_t count)
{
    struct keys keys = {allocate(count, sizeof(uint32_t)), count};
    for (size_t i = 0; i < count; i++)
        keys.values[i] = (uint32_t)(scramble((uint64_t)farside_rank() * count + i) >> 32);
    return keys;
}

static size_t bucket_of(uint32_t key, size_t ranks)
{
    return (uint64_t)key * ranks >> 32;
}

/* Collective. Sends each key to the rank of its bucket, and returns the keys of this rank's. */
static struct keys exchange(const struct keys *keys)
{
    farside_team_t *world = farside_team_world();
    size_t ranks = (size_t)farside_ranks();
    size_t *sent = allocate(3 * ranks, sizeof *sent);
    size_t *received = sent + ranks, *next = received + ranks;

    for (size_t i = 0; i < keys->count; i++)
        sent[bucket_of(keys->values[i], ranks)] += sizeof(uint32_t);
    check(farside_team_alltoall(world, sent, sizeof *sent, received));

    uint32_t *grouped = allocate(keys->count, sizeof *grouped);
    for (size_t rank = 1; rank < ranks; rank++)
        next[rank] = next[rank - 1] + sent[rank - 1] / sizeof(uint32_t);
    for (size_t i = 0; i < keys->count; i++)
        grouped[next[bucket_of(keys->values[i], ranks)]++] = keys->values[i];

    struct keys bucket = {0};
    for (size_t rank = 0; rank < ranks; rank++)
        bucket.count += received[rank] / sizeof(uint32_t);
    bucket.values = allocate(bucket.count, sizeof(uint32_t));
    check(farside_team_alltoallv(world, grouped, sent, bucket.values, received));
    free(grouped);
    free(sent);
    return bucket;
}

/* A radix sort, from the lowest byte to the highest. */
static void sort_locally(struct keys *keys)
{
    uint32_t *from = keys->values, *to = allocate(keys->count, sizeof *to);
    for (unsigned shift = 0; shift < 32; shift += 8) {
        size_t next[257] = {0};
        for (size_t i = 0; i < keys->count; i++)
            next[(from[i] >> shift & 255) + 1]++;
        for (size_t digit = 1; digit < 256; digit++)
            next[digit] += next[digit - 1];
        for (size_t i = 0; i < keys->count; i++)
            to[next[from[i] >> shift & 255]++] = from[i];

        uint32_t *sorted = to;
        to = from;
        from = sorted;
    }
    keys->values = from;
    free(to);
}

/* Collective. It is the same for the same keys, in any order and on any ranks. */
static uint64_t checksum(const struct keys *keys)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < keys->count; i++)
        sum += scramble(keys->values[i]);
    return sum_of_all(sum);
}

/* Collective. Whether no key is below one before it, on its own rank or on a lower one. */
static bool is_in_order(const struct keys *keys)
{
    uint32_t last = keys->count > 0 ? keys->values[keys->count - 1] : 0, before = 0;
    check(farside_team_exscan(farside_team_world(), &last, 1, FARSIDE_UINT32, FARSIDE_OP_MAX,
                              &before));
    uint64_t descents = 0;
    for (size_t i = 0; i < keys->count; i++) {
        descents += keys->values[i] < before;
        before = keys->values[i];
    }
    return sum_of_all(descents) == 0;
}

int main(int argc, char **argv)
{
    check(farside_init(NULL));
    stop_if_any(argc != 2 ? "usage: sort KEYS" : NULL);
    farside_team_t *world = farside_team_world();
    struct keys keys = generate(parse_count("KEYS", argv[1], UINT32_MAX));
    uint64_t total = keys.count * (uint64_t)farside_ranks(), expected = checksum(&keys);

    double start = seconds();
    struct keys bucket = exchange(&keys);
    free(keys.values);
    sort_locally(&bucket);
    uint64_t count = bucket.count, first = 0;
    check(farside_team_exscan(world, &count, 1, FARSIDE_UINT64, FARSIDE_OP_SUM, &first));
    check(farside_team_barrier(world));
    double elapsed = seconds() - start;

    bool has_median = first <= total / 2 && total / 2 < first + count;
    uint64_t median = sum_of_all(has_median ? bucket.values[total / 2 - first] : 0);

    /* All ranks get the same answers, so all make the same calls. */
    const char *trouble = NULL;
    if (sum_of_all(count) != total || checksum(&bucket) != expected)
        trouble = "the keys are not those that were made";
    else if (!is_in_order(&bucket))
        trouble = "the keys are out of order";
    else if (sum_of_all(farside_rank() == farside_ranks() - 1 ? first + count : 0) != total)
        trouble = "the indices do not end at the number of keys";
    free(bucket.values);
    stop_if_any(trouble);

    if (farside_rank() == 0)
        printf("%" PRIu64 " keys on %d ranks sorted in %.3f s, with the median %" PRIu64 "\n",
               total, farside_ranks(), elapsed, median);
    check(farside_finalize());
    return EXIT_SUCCESS;
}
