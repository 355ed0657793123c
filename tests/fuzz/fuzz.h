/*
 * Harnesses for libFuzzer. An ordinary build replays their corpus. To search for more:
 *
 *     CC=clang meson setup build-fuzz -Db_sanitize=address,undefined -Db_lundef=false \
 *         -Dc_args='-fsanitize=fuzzer-no-link -fno-sanitize-recover=all'
 *     ninja -C build-fuzz tests/fuzz/fuzz-datatype
 *     export ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=64
 *     build-fuzz/tests/fuzz/fuzz-datatype -max_total_time=60 \
 *         $(mktemp -d) tests/fuzz/corpus/datatype
 */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "../support/basics.h"

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_failed(__FILE__, __LINE__, #condition))

static inline _Noreturn void fuzz_failed(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: %s is false\n", file, line, condition);
    abort();
}

/* Returns 0, or aborts if the library misbehaves on this input. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A harness may define this, to fail a replay whose inputs no longer reach what they are for. */
__attribute__((weak)) bool fuzz_corpus_has_worked(void);

#endif
