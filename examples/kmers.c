/*
 * kmers K FILE...
 *
 * Counts the forward k-mers of FASTA or FASTQ files, for K from 1 to 1024, in a hash table that is
 * spread over the ranks. A k-mer lies within one record, and is skipped if it has a letter other
 * than A, C, G and T. The output has the form of wordcount's. sequence.h describes the input.
 *
 * Each rank reads a share of every file, and for each k-mer calls a function on the rank that its
 * hash picks. Only that rank touches its part of the table, so the part is ordinary memory, and can
 * grow at any time. Rank 0 then fetches the parts with calls that have results.
 *
 * It shows: a service, remote calls with and without an answer, and quiescence.
 */
#include <inttypes.h>
#include <string.h>

#include "example.h"
#include "sequence.h"

enum {
    MOST_K = 1024,
    ENTRIES_PER_FETCH = 4096
};

/* The functions of the service. */
enum {
    ADD,
    FETCH,
    FUNCTIONS
};

/*
 * A k-mer is a number of `words` words, with the highest first and two bits for each letter. So the
 * numbers sort as the letters do. An entry is a k-mer, and then a word for its count.
 */
struct table {
    size_t k, words;
    uint64_t *entries;
    size_t used, capacity;
    size_t *slots; /* There are two for each entry. One holds 0, or an entry's index plus 1. */
};

static size_t entry_bytes(const struct table *table)
{
    return (table->words + 1) * sizeof(uint64_t);
}

static uint64_t *entry_at(const struct table *table, size_t index)
{
    return &table->entries[index * (table->words + 1)];
}

static uint64_t hash(const struct table *table, const uint64_t *kmer)
{
    uint64_t value = 0;
    for (size_t i = 0; i < table->words; i++)
        value = scramble(value ^ kmer[i]);
    return value;
}

static int compare(const struct table *table, const uint64_t *a, const uint64_t *b)
{
    for (size_t i = 0; i < table->words; i++) {
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    }
    return 0;
}

/* Returns the k-mer's slot, or the free one where it belongs. */
static size_t *find_slot(const struct table *table, const uint64_t *kmer)
{
    for (uint64_t probe = hash(table, kmer);; probe++) {
        size_t *slot = &table->slots[probe & (2 * table->capacity - 1)];
        if (*slot == 0 || compare(table, entry_at(table, *slot - 1), kmer) == 0)
            return slot;
    }
}

static void grow(struct table *table)
{
    uint64_t *old = table->entries;
    table->capacity = table->capacity > 0 ? 2 * table->capacity : 64;
    table->entries = allocate(table->capacity, entry_bytes(table));
    if (old != NULL)
        memcpy(table->entries, old, table->used * entry_bytes(table));
    free(old);

    free(table->slots);
    table->slots = allocate(2 * table->capacity, sizeof *table->slots);
    for (size_t i = 0; i < table->used; i++)
        *find_slot(table, entry_at(table, i)) = i + 1;
}

/* Counts the k-mer that is its argument. A rank runs one function at a time, so it has no lock. */
static void add(void *arg, const farside_call_t *call)
{
    struct table *table = arg;
    if (table->used == table->capacity)
        grow(table);
    size_t *slot = find_slot(table, call->arguments);
    if (*slot == 0) {
        memcpy(entry_at(table, table->used), call->arguments, call->argument_bytes);
        *slot = ++table->used;
    }
    entry_at(table, *slot - 1)[table->words]++;
}

/* Answers with entries, from the one whose index is its argument. */
static void fetch(void *arg, const farside_call_t *call)
{
    const uint64_t *first = call->arguments;
    memcpy(call->result, entry_at(arg, *first), call->result_bytes);
}

static struct sequence read_share(size_t k, int files, char **paths)
{
    struct sequence sequence = {0};
    for (int i = 0; i < files; i++) {
        const char *trouble = sequence_append(&sequence, paths[i], (size_t)farside_rank(),
                                              (size_t)farside_ranks(), k - 1);
        char complaint[4400] = "";
        if (trouble != NULL)
            snprintf(complaint, sizeof complaint, "cannot read %.4096s: %s", paths[i], trouble);
        stop_if_any(trouble != NULL ? complaint : NULL);
    }
    return sequence;
}

/* Sends each k-mer to its owner, and returns the sum of their hashes. */
static uint64_t send_kmers(farside_service_t *service, const struct table *table,
                           const struct sequence *sequence)
{
    /* These are the letters' values plus 1, which leaves 0 for all other letters. */
    static const uint8_t codes[256] = {
        ['A'] = 1, ['C'] = 2, ['G'] = 3, ['T'] = 4, ['a'] = 1, ['c'] = 2, ['g'] = 3, ['t'] = 4};
    uint64_t kmer[MOST_K / 32] = {0}, sum = 0, ranks = (uint64_t)farside_ranks();
    size_t words = table->words, run = 0;

    for (size_t at = 0; at < sequence->length; at++) {
        uint64_t code = codes[(unsigned char)sequence->letters[at]];
        if (code == 0) {
            run = 0;
            continue;
        }
        for (size_t i = 0; i + 1 < words; i++)
            kmer[i] = kmer[i] << 2 | kmer[i + 1] >> 62;
        kmer[words - 1] = kmer[words - 1] << 2 | (code - 1);
        kmer[0] &= UINT64_MAX >> (64 * words - 2 * table->k);
        if (++run < table->k)
            continue;

        /* The high bits pick the rank, and the low bits the slot. Farside batches the calls. */
        uint64_t value = hash(table, kmer);
        int owner = (int)((value >> 32) * ranks >> 32);
        check(farside_service_call(service, owner, ADD, kmer, words * sizeof *kmer, NULL, 0, NULL));
        sum += value;
    }
    return sum;
}

/* Returns a table with the entries of all ranks, and no slots. */
static struct table fetch_all(farside_service_t *service, const struct table *table,
                              const uint64_t *sizes)
{
    struct table all = {.k = table->k, .words = table->words};
    for (int rank = 0; rank < farside_ranks(); rank++)
        all.capacity += sizes[rank];
    all.entries = allocate(all.capacity, entry_bytes(&all));

    for (int rank = 0; rank < farside_ranks(); rank++) {
        for (uint64_t first = 0; first < sizes[rank]; first += ENTRIES_PER_FETCH) {
            size_t left = sizes[rank] - first;
            size_t count = left < ENTRIES_PER_FETCH ? left : ENTRIES_PER_FETCH;
            check(farside_service_call(service, rank, FETCH, &first, sizeof first,
                                       entry_at(&all, all.used), count * entry_bytes(&all), NULL));
            all.used += count;
        }
        check(farside_service_flush(service));
    }
    return all;
}

/* The k-mer's bits from the one of weight 2^`bit` up to the top of that word. */
static uint64_t bits_from(const struct table *table, const uint64_t *kmer, size_t bit)
{
    return kmer[table->words - 1 - bit / 64] >> bit % 64;
}

/* A radix sort of entries that differ only in their lowest `bytes` bytes. */
static void sort_entries(const struct table *table, const uint64_t **list, const uint64_t **spare,
                         size_t count, size_t bytes)
{
    if (count < 32 || bytes == 0) {
        for (size_t i = 1; i < count; i++) {
            const uint64_t *entry = list[i];
            size_t to = i;
            for (; to > 0 && compare(table, list[to - 1], entry) > 0; to--)
                list[to] = list[to - 1];
            list[to] = entry;
        }
        return;
    }

    size_t starts[257] = {0}, bit = 8 * (bytes - 1);
    for (size_t i = 0; i < count; i++)
        starts[bits_from(table, list[i], bit) & 255]++;
    for (size_t digit = 1; digit <= 256; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        spare[--starts[bits_from(table, list[i], bit) & 255]] = list[i];
    memcpy(list, spare, count * sizeof *list);
    for (size_t digit = 0; digit < 256; digit++)
        sort_entries(table, list + starts[digit], spare, starts[digit + 1] - starts[digit],
                     bytes - 1);
}

static bool print_entry(const struct table *table, const uint64_t *entry)
{
    char letters[MOST_K + 1];
    for (size_t i = 0; i < table->k; i++)
        letters[i] = "ACGT"[bits_from(table, entry, 2 * (table->k - 1 - i)) & 3];
    letters[table->k] = '\0';
    return printf("%7" PRIu64 " %s\n", entry[table->words], letters) > 0;
}

/* Prints the table if it matches what the ranks sent. Returns null, or what went wrong. */
static const char *print_table(const struct table *all, uint64_t expected)
{
    const uint64_t **list = allocate(2 * all->used, sizeof *list);
    uint64_t sum = 0;
    for (size_t i = 0; i < all->used; i++) {
        list[i] = entry_at(all, i);
        sum += hash(all, list[i]) * list[i][all->words];
    }
    sort_entries(all, list, list + all->used, all->used, (all->k + 3) / 4);

    bool right = sum == expected, written = true;
    for (size_t i = 1; i < all->used; i++)
        right = right && compare(all, list[i - 1], list[i]) < 0;
    for (size_t i = 0; i < all->used && right && written; i++)
        written = print_entry(all, list[i]);
    free(list);

    if (!right)
        return "the table does not hold the k-mers that were read";
    return written && fflush(stdout) == 0 ? NULL : "cannot write the counts";
}

int main(int argc, char **argv)
{
    check(farside_init(NULL));
    stop_if_any(argc < 3 ? "usage: kmers K FILE..." : NULL);
    farside_team_t *world = farside_team_world();
    size_t k = parse_count("K", argv[1], MOST_K);
    struct sequence sequence = read_share(k, argc - 2, argv + 2);

    static farside_function_t *const functions[FUNCTIONS] = {[ADD] = add, [FETCH] = fetch};
    struct table table = {.k = k, .words = (k + 31) / 32};
    farside_service_t *service;
    check(farside_service_open(world, "kmers", FUNCTIONS, functions, &table, 0, &service));
    uint64_t sent = send_kmers(service, &table, &sequence);
    check(farside_service_quiesce(service));
    free(sequence.letters);
    free(table.slots);

    uint64_t expected = sum_of_all(sent), used = table.used;
    uint64_t *sizes = allocate((size_t)farside_ranks(), sizeof *sizes);
    check(farside_team_allgather(world, &used, sizeof used, sizes));

    /* The other ranks answer while they wait for the service to close. */
    struct table all = {0};
    if (farside_rank() == 0)
        all = fetch_all(service, &table, sizes);
    check(farside_service_close(service));
    free(table.entries);
    free(sizes);

    const char *trouble = all.entries != NULL ? print_table(&all, expected) : NULL;
    free(all.entries);
    stop_if_any(trouble);
    check(farside_finalize());
    return EXIT_SUCCESS;
}
