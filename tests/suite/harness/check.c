#include "check.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "mirror.h"
#include "suite.h"

#define MAX_REPORTS 8 /* For one case on one rank. The first few say it all. */
#define TEXT_LENGTH 768
#define CHUNK 4096
#define STUMBLE_US 1500

static const char *case_title = "start-up";
static atomic_int failures;
static _Thread_local const char *last_call = "no call yet";
static _Thread_local uint64_t calls; /* In this case. */
static _Thread_local char last_note[256];
static _Thread_local char stale_error[TEXT_LENGTH];

void check_begin(const char *title)
{
    case_title = title;
    last_note[0] = '\0';
    failures = 0;
    calls = 0;
}

int check_failures(void)
{
    return failures;
}

const char *check_title(void)
{
    return case_title;
}

const char *check_last_call(void)
{
    return last_call;
}

const char *check_last_note(void)
{
    return last_note;
}

void note(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(last_note, sizeof last_note, format, args);
    va_end(args);
}

__attribute__((format(printf, 2, 0))) static void report(const char *place, const char *format,
                                                         va_list args)
{
    char text[TEXT_LENGTH];
    vsnprintf(text, sizeof text, format, args);
    fprintf(stderr, "# rank %d, %s%s%s\n#   %s\n#   %s\n", suite.rank, case_title,
            last_note[0] != '\0' ? ", " : "", last_note, place, text);
}

bool check_fail(const char *place, const char *format, ...)
{
    if (failures++ < MAX_REPORTS) {
        va_list args;
        va_start(args, format);
        report(place, format, args);
        va_end(args);
    }
    return false;
}

void bail_out(const char *place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    report(place, format, args);
    va_end(args);
    printf("Bail out! Rank %d cannot go on with %s\n", suite.rank, case_title);
    _exit(EXIT_FAILURE);
}

void check_enter(const char *place)
{
    last_call = place;
    mirrors_close();
}

void check_must(const char *place, farside_status_t status)
{
    if (status != FARSIDE_OK)
        bail_out(place, "gave %s: %s", farside_status_name(status), farside_last_error());
    mirrors_close();

    /* The chance falls as a case goes on, so that a long loop does not take much longer. */
    if (suite.stumbles && mix(nanoseconds(), 0) % (2 + calls++ / 8) == 0)
        dawdle(STUMBLE_US);
}

/* Provokes an unrelated error, so that an earlier message cannot pass for the next call's. */
void check_enter_refusal(const char *place)
{
    check_enter(place);
    farside_type_restore("stale", 5, &(farside_type_t *){NULL});
    snprintf(stale_error, sizeof stale_error, "%s", farside_last_error());
}

bool check_refused(const char *place, farside_status_t actual, farside_status_t expected)
{
    mirrors_close();
    if (actual != expected)
        return check_fail(place, "gave %s, not %s: %s", farside_status_name(actual),
                          farside_status_name(expected),
                          actual == FARSIDE_OK ? "no error" : farside_last_error());
    return strcmp(farside_last_error(), stale_error) != 0 ||
           check_fail(place, "failed without a message");
}

bool check_mentions(const char *place, const char *format, ...)
{
    char word[128];
    va_list args;
    va_start(args, format);
    vsnprintf(word, sizeof word, format, args);
    va_end(args);

    const char *message = farside_last_error();
    for (const char *hit = message; (hit = strcasestr(hit, word)) != NULL; hit++) {
        if ((hit == message || !isalnum((unsigned char)hit[-1])) &&
            !isalnum((unsigned char)hit[strlen(word)]))
            return true;
    }
    return check_fail(place, "lacks \"%s\": %s", word, message);
}

bool check_equal(const char *place, int64_t actual, int64_t expected)
{
    return actual == expected ||
           check_fail(place, "is %" PRId64 ", not %" PRId64, actual, expected);
}

bool check_text(const char *place, const char *actual, const char *expected)
{
    return (actual != NULL && strcmp(actual, expected) == 0) ||
           check_fail(place, "is \"%s\", not \"%s\"", actual != NULL ? actual : "(null)", expected);
}

/* Compares a part, which starts at `offset`, of `total` bytes. */
static bool check_part(const char *place, const unsigned char *actual,
                       const unsigned char *expected, size_t bytes, size_t offset, size_t total)
{
    if (bytes == 0 || memcmp(actual, expected, bytes) == 0)
        return true;

    for (size_t i = 0; i < bytes; i++) {
        unsigned char byte = actual[i];
        if (byte != expected[i])
            return check_fail(place, "byte %zu of %zu is 0x%02x, not 0x%02x", offset + i, total,
                              byte, expected[i]);
    }
    return check_fail(place, "was wrong, and was still changing");
}

bool check_bytes(const char *place, const void *actual, const void *expected, size_t bytes)
{
    return check_part(place, actual, expected, bytes, 0, bytes);
}

bool check_each_byte(const char *place, const void *actual, int byte, size_t bytes)
{
    unsigned char expected[CHUNK];
    memset(expected, byte, smaller(bytes, CHUNK));
    for (size_t done = 0; done < bytes; done += CHUNK) {
        if (!check_part(place, (const unsigned char *)actual + done, expected,
                        smaller(bytes - done, CHUNK), done, bytes))
            return false;
    }
    return true;
}

bool check_each_word(const char *place, const int64_t *actual, int64_t word, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int64_t found = actual[i];
        if (found != word)
            return check_fail(place, "word %zu of %zu is %" PRId64 ", not %" PRId64, i, count,
                              found, word);
    }
    return true;
}

bool check_filled(const char *place, const void *actual, size_t bytes, uint64_t tag)
{
    unsigned char expected[CHUNK];
    struct dice dice = dice_for(tag);
    for (size_t done = 0; done < bytes; done += CHUNK) {
        size_t part = smaller(bytes - done, CHUNK);
        roll_bytes(&dice, expected, part);
        if (!check_part(place, (const unsigned char *)actual + done, expected, part, done, bytes))
            return false;
    }
    return true;
}
