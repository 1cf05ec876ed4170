/* What a fuzz target provides, to the seeded mutator or to libFuzzer. */
#ifndef BANKWATCH_TESTS_FUZZ_H
#define BANKWATCH_TESTS_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

/* Valid inputs to start from, and words worth putting into them. Both end with NULL. */
extern const char *const fuzz_samples[];
extern const char *const fuzz_words[];

/* Aborts if a property does not hold. Returns whether the input was accepted. */
bool fuzz_one(const char *bytes, size_t length);

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);                        \
            abort();                                                                               \
        }                                                                                          \
    } while (false)

#endif
