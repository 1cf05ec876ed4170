/* Tries paddings and XOR swizzles of one array against all of its requests. Each keeps together,
 * and aligned, the bytes of the array's widest access. */
#ifndef BANKWATCH_LAYOUT_SEARCH_H
#define BANKWATCH_LAYOUT_SEARCH_H

#include "shared_arrays.h"

struct weighted_request {
    const struct bank_request *request;
    double weight;
};

struct array_use {
    struct shared_array array;
    const struct weighted_request *requests;
    size_t count;
};

/* Where a request goes once the array has that layout. */
struct bank_request layout_move(const struct batch_layout *layout, const struct shared_array *array,
                                const struct bank_request *request);

double layout_wavefronts(const struct batch_layout *layout, const struct array_use *use);
int64_t layout_added_bytes(const struct batch_layout *layout, const struct shared_array *array);

/* Each gives the one with the fewest wavefronts, and of those the smallest or simplest. If none is
 * better than the array as it is, the result is all zero, which moves nothing. */
struct batch_layout layout_best_padding(const struct array_use *use);
struct batch_layout layout_best_swizzle(const struct array_use *use);

#endif
