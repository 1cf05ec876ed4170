/* Makes one value of a kernel's many shapes, for kernels whose shapes are too many to follow one by
 * one, or seldom repeat.
 *
 * The pool knows the usual value of each shape, and of each class of sizes. An observation's index
 * is its values over those, so a change in the mix of shapes does not move it. */
#ifndef BANKWATCH_DETECT_POOL_H
#define BANKWATCH_DETECT_POOL_H

#include "evidence.h"

/* Past this it keeps those with the lowest keys, which are a fair sample. */
#define POOL_MAX_USUALS 8192

#define POOL_MAX_LEAPS 4

/* Of a shape or a class, at an index of 1. */
struct usual {
    int64_t key;
    double value, size;
    int64_t count;
};

struct usuals {
    struct usual *items; /* owned; by rising key */
    size_t count, capacity;
};

/* Of one measure. Zero-initialised is empty. */
struct pool {
    struct usuals shapes, classes;
    double scale[FAMILY_COUNT]; /* the first mean value, which an index is shown as a multiple of */
    double index[FAMILY_COUNT]; /* the latest that was sure */
    double novelty;             /* the share of recent observations that had no known shape */
    double overlap;             /* ... and that was also in the one before */
    int64_t observations;
    uint64_t latest[8]; /* a Bloom filter of the latest observation's shapes */
};

/* An observation with one item for each family, whose value is scale times index. */
struct pooled {
    struct evidence items[FAMILY_COUNT];
    size_t count;
    struct leap {
        const struct evidence *item;
        double usual;
    } leaps[POOL_MAX_LEAPS]; /* known shapes whose degree jumped, while the index did not */
    size_t leap_count;
    double noise; /* from standing in for shapes that were not known */
    bool is_mix;  /* it has several shapes or new ones, so a jump is not one known shape's */
};

/* False without memory. */
bool pool_observe(struct pool *pool, enum measure measure, const struct observation *observation,
                  struct pooled *pooled);

/* Whether the pool says more of the kernel than its single shapes do. */
bool pool_is_needed(const struct pool *pool, bool input_varies);

void pool_free(struct pool *pool);

#endif
