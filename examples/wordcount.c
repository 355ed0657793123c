/*
 * wordcount FILE...
 *
 * Counts words in a hash table that is spread over the ranks. Its output is that of
 *
 *     export LC_ALL=C; tr -s '[:space:]' '\n' <FILE | grep -a . | sort | uniq -c
 *
 * Each rank reads a share of every file, and opens that text to the others. A slot of the table
 * holds no word, but the place of one in some rank's text. So a word may have any length, and one
 * compare-and-swap both claims a slot and fills it: nobody waits for a slot that is half written.
 *
 * It shows: passive-target epochs, compare-and-swap, accumulate, and a window on existing memory.
 */
#include <inttypes.h>
#include <string.h>

#include "example.h"
#include "text.h"

struct word {
    const char *bytes;
    size_t length;
    uint64_t count;
};

struct slot {
    uint64_t place; /* 0 while the slot is free. See place_of(). */
    uint64_t count;
    uint64_t length; /* Put by the rank that claims the slot, and read only at the end. */
};

struct table {
    farside_win_t *slots;
    farside_win_t *texts;
    size_t slots_per_rank;
    uint64_t ranks;
};

/* A rank and an offset in its text, as one integer that is never 0. */
static uint64_t place_of(const struct table *table, int rank, size_t offset)
{
    return (offset + 1) * table->ranks + (uint64_t)rank;
}

static int rank_at(const struct table *table, uint64_t place)
{
    return (int)(place % table->ranks);
}

static size_t offset_at(const struct table *table, uint64_t place)
{
    return place / table->ranks - 1;
}

/* FNV-1a. */
static uint64_t hash(const struct word *word)
{
    uint64_t value = 0xcbf29ce484222325U;
    for (size_t i = 0; i < word->length; i++)
        value = (value ^ (unsigned char)word->bytes[i]) * 0x100000001b3U;
    return value;
}

static int compare_words(const void *left, const void *right)
{
    const struct word *a = left, *b = right;
    int order = memcmp(a->bytes, b->bytes, a->length < b->length ? a->length : b->length);
    return order != 0 ? order : (a->length > b->length) - (a->length < b->length);
}

static struct text read_share(int files, char **paths)
{
    struct text text = {0};
    for (int i = 0; i < files; i++) {
        const char *trouble =
            text_append(&text, paths[i], (size_t)farside_rank(), (size_t)farside_ranks());
        char complaint[4200] = "";
        if (trouble != NULL)
            snprintf(complaint, sizeof complaint, "cannot read %.4096s: %s", paths[i], trouble);
        stop_if_any(trouble != NULL ? complaint : NULL);
    }
    return text;
}

/* Lists each word of this rank's text once, with its count, and returns how many there are. */
static size_t count_locally(const struct text *text, struct word *words)
{
    const char *next = text->bytes;
    for (size_t i = 0; i < text->words; i++) {
        const char *end = memchr(next, '\n', text->length - (size_t)(next - text->bytes));
        words[i] = (struct word){next, (size_t)(end - next), 1};
        next = end + 1;
    }
    qsort(words, text->words, sizeof *words, compare_words);

    size_t distinct = 0;
    for (size_t i = 0; i < text->words; i++) {
        if (distinct > 0 && compare_words(&words[distinct - 1], &words[i]) == 0)
            words[distinct - 1].count++;
        else
            words[distinct++] = words[i];
    }
    return distinct;
}

/* Whether the word at `place` is this one. The line feed after each is compared too. */
static bool is_at(const struct table *table, const struct word *word, uint64_t place)
{
    int rank = rank_at(table, place);
    size_t offset = offset_at(table, place), bytes = word->length + 1;
    farside_segment_t text = {.size = sizeof text};
    check(farside_win_query(table->texts, rank, &text));
    if (bytes > text.bytes - offset)
        return false;

    char *other = allocate(bytes, 1);
    check(farside_get(table->texts, rank, offset, other, bytes));
    check(farside_win_flush_local(table->texts, rank));
    bool same = memcmp(other, word->bytes, bytes) == 0;
    free(other);
    return same;
}

/* Probes slot after slot, across the ranks, for the word or for a free one. */
static void insert(const struct table *table, const struct word *word, uint64_t place)
{
    static const uint64_t vacant = 0;
    for (uint64_t probe = hash(word) >> 1;; probe++) {
        uint64_t index = probe % (table->slots_per_rank * table->ranks);
        int rank = (int)(index / table->slots_per_rank);
        uint64_t slot = index % table->slots_per_rank * sizeof(struct slot);

        uint64_t found;
        check(farside_compare_and_swap(table->slots, rank, slot + offsetof(struct slot, place),
                                       &vacant, &place, FARSIDE_UINT64, &found));
        check(farside_win_flush_local(table->slots, rank));
        if (found != vacant && !is_at(table, word, found))
            continue;

        /* These need no flush: `word` outlives the epoch. */
        if (found == vacant)
            check(farside_put(table->slots, rank, slot + offsetof(struct slot, length),
                              &word->length, sizeof word->length));
        check(farside_accumulate(table->slots, rank, slot + offsetof(struct slot, count),
                                 &word->count, 1, FARSIDE_UINT64, FARSIDE_OP_SUM));
        return;
    }
}

/* Fetches the table, and returns its `*count` words in order. One block holds their bytes too. */
static struct word *fetch_words(const struct table *table, size_t *count)
{
    size_t per_rank = table->slots_per_rank, total = per_rank * table->ranks;
    struct slot *slots = allocate(total, sizeof *slots);
    for (size_t rank = 0; rank < table->ranks; rank++)
        check(farside_get(table->slots, (int)rank, 0, &slots[rank * per_rank],
                          per_rank * sizeof *slots));
    check(farside_win_flush_local_all(table->slots));

    size_t used = 0, bytes = 0;
    for (size_t i = 0; i < total; i++) {
        bytes += slots[i].length;
        if (slots[i].place != 0)
            slots[used++] = slots[i];
    }

    struct word *words = allocate(used * sizeof *words + bytes, 1);
    char *next = (char *)(words + used);
    for (size_t i = 0; i < used; i++) {
        check(farside_get(table->texts, rank_at(table, slots[i].place),
                          offset_at(table, slots[i].place), next, slots[i].length));
        words[i] = (struct word){next, slots[i].length, slots[i].count};
        next += slots[i].length;
    }
    check(farside_win_flush_local_all(table->texts));
    free(slots);

    qsort(words, used, sizeof *words, compare_words);
    *count = used;
    return words;
}

/* It is the same for any two lists that have the same counts, however those are split up. */
static uint64_t checksum(const struct word *words, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += hash(&words[i]) * words[i].count;
    return sum;
}

/* Prints the table if it matches what the ranks put in. Returns null, or what went wrong. */
static const char *print_table(const struct table *table, uint64_t expected)
{
    size_t count;
    struct word *words = fetch_words(table, &count);
    bool right = checksum(words, count) == expected;
    for (size_t i = 1; i < count; i++)
        right = right && compare_words(&words[i - 1], &words[i]) != 0;

    bool written = true;
    for (size_t i = 0; i < count && right && written; i++) {
        written = printf("%7" PRIu64 " ", words[i].count) > 0 &&
                  fwrite(words[i].bytes, words[i].length, 1, stdout) == 1 && putchar('\n') != EOF;
    }
    free(words);

    if (!right)
        return "the table does not hold the words that were read";
    return written && fflush(stdout) == 0 ? NULL : "cannot write the counts";
}

int main(int argc, char **argv)
{
    check(farside_init(NULL));
    stop_if_any(argc < 2 ? "usage: wordcount FILE..." : NULL);
    farside_team_t *world = farside_team_world();

    struct text text = read_share(argc - 1, argv + 1);
    struct word *words = allocate(text.words, sizeof *words);
    size_t distinct = count_locally(&text, words);
    uint64_t expected = sum_of_all(checksum(words, distinct));

    /* The table stays at least half empty, even if no two ranks have a word in common. */
    struct table table = {.ranks = (uint64_t)farside_ranks()};
    table.slots_per_rank = 2 * sum_of_all(distinct) / table.ranks + 1;
    void *slots;
    check(farside_win_allocate(world, table.slots_per_rank * sizeof(struct slot), 1, NULL, &slots,
                               &table.slots));
    check(farside_win_create(world, text.bytes, text.length, 1, NULL, &table.texts));
    check(farside_win_lock_all(table.slots, 0));
    check(farside_win_lock_all(table.texts, 0));

    for (size_t i = 0; i < distinct; i++) {
        size_t offset = (size_t)(words[i].bytes - text.bytes);
        insert(&table, &words[i], place_of(&table, farside_rank(), offset));
    }
    check(farside_win_flush_all(table.slots));
    check(farside_team_barrier(world));
    const char *trouble = farside_rank() == 0 ? print_table(&table, expected) : NULL;

    check(farside_win_unlock_all(table.texts));
    check(farside_win_unlock_all(table.slots));
    check(farside_win_free(table.texts));
    check(farside_win_free(table.slots));
    free(words);
    free(text.bytes);
    stop_if_any(trouble);
    check(farside_finalize());
    return EXIT_SUCCESS;
}
